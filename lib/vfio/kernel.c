/* SPDX-License-Identifier: BSD-3-Clause
 * Claims a function from the kernel's VFIO, and reaches its regions and interrupts.
 */
#include "kernel.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/log.h"
#include "sysfs.h"

static void
kernel_close(struct rnic_vfio *vfio)
{
	const struct rnic_vfio_kernel *kernel = rnic_vfio_kernel(vfio);
	const int fds[] = {kernel->device, kernel->group, kernel->container};

	for (unsigned int i = 0; i < RTE_DIM(fds); i++)
		if (fds[i] >= 0)
			close(fds[i]);
}

static int
kernel_reset(struct rnic_vfio *vfio)
{
	return ioctl(rnic_vfio_kernel(vfio)->device, VFIO_DEVICE_RESET) < 0 ? -errno : 0;
}

static int
kernel_open_bar(struct rnic_vfio *vfio, struct rnic_bar *bar)
{
	const struct rnic_vfio_kernel *kernel = rnic_vfio_kernel(vfio);
	const struct vfio_region_info *region = &kernel->regions[bar->index];
	void *mapped;

	bar->size = region->size;
	if (!(region->flags & VFIO_REGION_INFO_FLAG_MMAP))
		return 0;
	mapped = mmap(NULL, region->size, PROT_READ | PROT_WRITE, MAP_SHARED, kernel->device,
		      (off_t)region->offset);
	if (mapped == MAP_FAILED)
		return -errno;
	bar->mapped = mapped;
	return 0;
}

static int
transfer_status(ssize_t done, size_t length)
{
	if (done < 0)
		return -errno;
	return (size_t)done == length ? 0 : -EIO;
}

static int
kernel_read(struct rnic_vfio *vfio, unsigned int region, uint64_t offset, void *data, size_t length)
{
	const struct rnic_vfio_kernel *kernel = rnic_vfio_kernel(vfio);
	off_t position = (off_t)(kernel->regions[region].offset + offset);

	return transfer_status(pread(kernel->device, data, length, position), length);
}

static int
kernel_write(struct rnic_vfio *vfio, unsigned int region, uint64_t offset, const void *data,
	     size_t length)
{
	const struct rnic_vfio_kernel *kernel = rnic_vfio_kernel(vfio);
	off_t position = (off_t)(kernel->regions[region].offset + offset);

	return transfer_status(pwrite(kernel->device, data, length, position), length);
}

static int
set_irqs(struct rnic_vfio *vfio, unsigned int index, unsigned int count, const int *eventfds)
{
	size_t size = sizeof(struct vfio_irq_set) + count * sizeof(int);
	struct vfio_irq_set *set = malloc(size);
	int ret;

	if (!set)
		return -ENOMEM;
	*set = (struct vfio_irq_set){
		.argsz = size,
		.flags = VFIO_IRQ_SET_DATA_EVENTFD | VFIO_IRQ_SET_ACTION_TRIGGER,
		.index = index,
		.count = count,
	};
	memcpy(set->data, eventfds, count * sizeof(int));
	ret = ioctl(rnic_vfio_kernel(vfio)->device, VFIO_DEVICE_SET_IRQS, set);
	/* A positive result is the smaller number of vectors that the kernel could have given. */
	if (ret != 0)
		ret = ret < 0 ? -errno : -ENOSPC;
	free(set);
	return ret;
}

static int
kernel_set_msix(struct rnic_vfio *vfio, unsigned int count, const int *eventfds)
{
	return set_irqs(vfio, VFIO_PCI_MSIX_IRQ_INDEX, count, eventfds);
}

static const struct rnic_vfio_ops kernel_ops = {
	.close = kernel_close,
	.reset = kernel_reset,
	.open_bar = kernel_open_bar,
	.read = kernel_read,
	.write = kernel_write,
	.dma_map = rnic_kernel_iommu_map,
	.dma_unmap = rnic_kernel_iommu_unmap,
	.set_msix = kernel_set_msix,
};

static int
open_node(const char *address, const char *node, int *fd)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/dev/vfio/%s", rnic_vfio_root, node);
	*fd = open(path, O_RDWR | O_CLOEXEC);
	if (*fd >= 0)
		return 0;
	switch (errno) {
	case EBUSY:
		return RNIC_FAIL(
			EBUSY,
			"%s: IOMMU group %s is in use, and serves one device of one process "
			"at a time; \"fuser -v %s\" shows which process to stop",
			address, node, path);
	case EACCES:
		return RNIC_FAIL(EACCES,
				 "%s: this user may not open %s; "
				 "run \"sudo rnic-setup.py bind --user $USER %s\"",
				 address, path, address);
	case ENOENT:
	case EPERM:
		return RNIC_FAIL(errno,
				 "%s: cannot open %s: %m; a container must be given that device",
				 address, path);
	default:
		return RNIC_FAIL(errno, "%s: cannot open %s: %m", address, path);
	}
}

static int
open_group(struct rnic_vfio_kernel *kernel, int group)
{
	const char *address = kernel->vfio.name;
	struct vfio_group_status status = {.argsz = sizeof(status)};
	char node[sizeof("-2147483648")];
	int ret;

	snprintf(node, sizeof(node), "%d", group);
	ret = open_node(address, node, &kernel->group);
	if (ret < 0)
		return ret;
	if (ioctl(kernel->group, VFIO_GROUP_GET_STATUS, &status) < 0)
		return RNIC_FAIL(errno, "%s: cannot query IOMMU group %d: %m", address, group);
	if (!(status.flags & VFIO_GROUP_FLAGS_VIABLE))
		return rnic_sysfs_fail_shared_group(address, group);
	return open_node(address, "vfio", &kernel->container);
}

/* vfio-pci resets the function as it hands it out, and again when it gets it back. */
static int
open_device(struct rnic_vfio_kernel *kernel)
{
	struct rnic_vfio *vfio = &kernel->vfio;
	int ret;

	kernel->device = ioctl(kernel->group, VFIO_GROUP_GET_DEVICE_FD, vfio->name);
	if (kernel->device < 0)
		return RNIC_FAIL(errno, "%s: vfio-pci does not hand it out: %m; see dmesg",
				 vfio->name);
	for (unsigned int i = 0; i < RTE_DIM(kernel->regions); i++) {
		struct vfio_region_info *region = &kernel->regions[i];

		*region = (struct vfio_region_info){.argsz = sizeof(*region), .index = i};
		if (ioctl(kernel->device, VFIO_DEVICE_GET_REGION_INFO, region) < 0)
			return RNIC_FAIL(errno, "%s: cannot query region %u: %m", vfio->name, i);
	}
	ret = set_irqs(vfio, VFIO_PCI_REQ_IRQ_INDEX, 1, &vfio->removal_fd);
	if (ret < 0)
		return RNIC_FAIL(-ret, "%s: cannot ask to be told of its removal: %s", vfio->name,
				 strerror(-ret));
	return 0;
}

int
rnic_vfio_open_kernel(const char *address, struct rnic_vfio **out)
{
	struct rnic_vfio_identity identity;
	struct rnic_vfio_kernel *kernel;
	struct rnic_vfio *vfio;
	int group, ret = rnic_vfio_identify(address, &identity);

	if (ret < 0)
		return ret;
	group = rnic_sysfs_vfio_group(address);
	if (group < 0)
		return group;
	ret = rnic_vfio_create(&kernel_ops, sizeof(*kernel), address, &vfio);
	if (ret < 0)
		return ret;
	vfio->identity = identity;
	kernel = rnic_vfio_kernel(vfio);
	kernel->container = kernel->group = kernel->device = -1;
	ret = open_group(kernel, group);
	if (ret == 0)
		ret = rnic_kernel_iommu_attach(kernel);
	if (ret == 0)
		ret = open_device(kernel);
	return rnic_vfio_finish_open(vfio, ret, out);
}
