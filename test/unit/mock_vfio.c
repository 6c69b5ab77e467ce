/* SPDX-License-Identifier: BSD-3-Clause
 * Answers VFIO's ioctls as Linux does.
 */
#include "mock_vfio.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include <rte_common.h>

#include "vfio/sysfs.h"

int __real_open64(const char *path, int flags, ...);
int __wrap_open64(const char *path, int flags, ...);
int __wrap_ioctl(int fd, unsigned long request, ...);

struct mock_vfio mock_vfio;

static char root[sizeof("/tmp/rnic-sysfs-XXXXXX")];

void
mock_sysfs(const char *command)
{
	char line[BUFSIZ];

	snprintf(line, sizeof(line),
		 "set -e; mkdir -p %s/sys/bus/pci/devices; cd %s/sys/bus/pci/devices; %s", root,
		 root, command);
	assert_int_equal(system(line), 0);
}

int
mock_vfio_setup(void **state __rte_unused)
{
	mock_vfio = (struct mock_vfio){
		.valid = {{0, 0xfedfffff}, {0xfef00000, (UINT64_C(1) << 39) - 1}}};
	memcpy(root, "/tmp/rnic-sysfs-XXXXXX", sizeof(root));
	rnic_vfio_root = mkdtemp(root);
	assert_non_null(rnic_vfio_root);
	mock_sysfs("mkdir -p ../../../../dev/vfio; touch ../../../../dev/vfio/vfio "
		   "../../../../dev/vfio/7;"
		   "for f in " MOCK_CARD " " MOCK_SIBLING "; do"
		   "  mkdir -p $f ../../../kernel/iommu_groups/7/devices/$f;"
		   "  echo 0x1425 >$f/vendor; echo 0x6401 >$f/device; echo -1 >$f/numa_node;"
		   "  ln -s ../../drivers/vfio-pci $f/driver;"
		   "  ln -s ../../../../kernel/iommu_groups/7 $f/iommu_group;"
		   "done");
	return 0;
}

int
mock_vfio_teardown(void **state __rte_unused)
{
	char command[PATH_MAX];

	snprintf(command, sizeof(command), "rm -r %s", root);
	return system(command);
}

static int
fail_with(int error)
{
	errno = error;
	return error ? -1 : 0;
}

int
__wrap_open64(const char *path, int flags, ...)
{
	assert_memory_equal(path, root, strlen(root));
	return fail_with(mock_vfio.open_error) ?: __real_open64(path, flags);
}

void *
mock_vfio_translate(uint64_t iova)
{
	for (unsigned int i = 0; i < mock_vfio.map_count; i++)
		if (iova - mock_vfio.maps[i].iova < mock_vfio.maps[i].size)
			return (void *)(uintptr_t)(mock_vfio.maps[i].vaddr + iova -
						   mock_vfio.maps[i].iova);
	return NULL;
}

static int
map_dma(const struct vfio_iommu_type1_dma_map *map)
{
	uint64_t last = map->iova + map->size - 1;
	bool valid = false;

	for (unsigned int i = 0; i < RTE_DIM(mock_vfio.valid); i++)
		valid |= map->iova >= mock_vfio.valid[i].start && last <= mock_vfio.valid[i].end;
	if (!valid || (map->iova | map->size | map->vaddr) % getpagesize() != 0)
		return EINVAL;
	for (unsigned int i = 0; i < mock_vfio.map_count; i++)
		if (map->iova < mock_vfio.maps[i].iova + mock_vfio.maps[i].size &&
		    last >= mock_vfio.maps[i].iova)
			return EEXIST;
	if (mock_vfio.map_count == MOCK_MAX_MAPS)
		return ENOSPC;
	if (!mock_vfio.map_error)
		mock_vfio.maps[mock_vfio.map_count++] = *map;
	return mock_vfio.map_error;
}

static int
unmap_dma(const struct vfio_iommu_type1_dma_unmap *unmap)
{
	for (unsigned int i = 0; i < mock_vfio.map_count; i++) {
		if (mock_vfio.maps[i].iova == unmap->iova &&
		    mock_vfio.maps[i].size == unmap->size) {
			mock_vfio.maps[i] = mock_vfio.maps[--mock_vfio.map_count];
			return 0;
		}
	}
	return EINVAL;
}

/* Another capability comes first, and its size leaves the ranges unaligned. */
static void
describe_iommu(struct vfio_iommu_type1_info *info)
{
	const uint32_t ranges_at = sizeof(*info) + sizeof(struct vfio_iommu_type1_info_dma_avail);
	struct vfio_iommu_type1_info_dma_avail avail = {
		{VFIO_IOMMU_TYPE1_INFO_DMA_AVAIL, 1, ranges_at}, MOCK_MAX_MAPS};
	struct vfio_iommu_type1_info_cap_iova_range ranges = {
		{VFIO_IOMMU_TYPE1_INFO_CAP_IOVA_RANGE, 1, 0}, RTE_DIM(mock_vfio.valid)};
	const uint32_t size = ranges_at + sizeof(ranges) + sizeof(mock_vfio.valid);
	void *next = info + 1;

	info->flags = VFIO_IOMMU_INFO_CAPS;
	if (info->argsz < size) {
		info->argsz = size;
		return;
	}
	info->cap_offset = sizeof(*info);
	next = mempcpy(next, &avail, sizeof(avail));
	next = mempcpy(next, &ranges, sizeof(ranges));
	memcpy(next, mock_vfio.valid, sizeof(mock_vfio.valid));
}

/* The regions lie in one file. Only BAR0 can be mapped, and BAR1 is absent. */
static void
describe_region(struct vfio_region_info *region)
{
	region->offset = region->index * MOCK_BAR_SIZE;
	region->size = region->index == 1 ? 0 : MOCK_BAR_SIZE;
	region->flags = region->index == 0 ? VFIO_REGION_INFO_FLAG_MMAP : 0;
}

static int
open_device(const char *name)
{
	int fd = memfd_create(name, MFD_CLOEXEC);

	assert_string_equal(name, MOCK_CARD);
	assert_int_equal(ftruncate(fd, VFIO_PCI_NUM_REGIONS * MOCK_BAR_SIZE), 0);
	return fd;
}

int
__wrap_ioctl(int fd __rte_unused, unsigned long request, ...)
{
	const struct vfio_irq_set *irqs;
	va_list args;
	void *arg;

	va_start(args, request);
	irqs = arg = va_arg(args, void *);
	va_end(args);
	switch (request) {
	case VFIO_GROUP_GET_STATUS:
		((struct vfio_group_status *)arg)->flags =
			mock_vfio.group_is_shared ? 0 : VFIO_GROUP_FLAGS_VIABLE;
		return 0;
	case VFIO_CHECK_EXTENSION:
		return (uintptr_t)arg == VFIO_TYPE1v2_IOMMU;
	case VFIO_GROUP_SET_CONTAINER:
		return 0;
	case VFIO_SET_IOMMU:
		assert_int_equal((uintptr_t)arg, VFIO_TYPE1v2_IOMMU);
		return fail_with(mock_vfio.set_iommu_error);
	case VFIO_IOMMU_GET_INFO:
		describe_iommu(arg);
		return 0;
	case VFIO_GROUP_GET_DEVICE_FD:
		return open_device(arg);
	case VFIO_DEVICE_GET_REGION_INFO:
		describe_region(arg);
		return 0;
	case VFIO_DEVICE_SET_IRQS:
		if (irqs->index == VFIO_PCI_REQ_IRQ_INDEX)
			memcpy(&mock_vfio.request_fd, irqs->data, sizeof(int));
		return irqs->count > 2 ? 2 : 0;
	case VFIO_IOMMU_MAP_DMA:
		return fail_with(map_dma(arg));
	case VFIO_IOMMU_UNMAP_DMA:
		return fail_with(unmap_dma(arg));
	default:
		return fail_with(ENOTTY);
	}
}
