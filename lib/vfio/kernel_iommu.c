/* SPDX-License-Identifier: BSD-3-Clause
 * The kernel's type 1 IOMMU: which IOVAs it takes, and maps of memory that it pins.
 */
#include "kernel.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "base/log.h"

/* A null or small address that reaches the card by mistake must fault. */
#define FIRST_IOVA (UINT64_C(1) << 20)
/* For an IOMMU that states no ranges: below x86's window for interrupt messages. */
#define ASSUMED_LAST_IOVA UINT64_C(0xfedfffff)
#define KIB               1024

static int
add_iovas(struct rnic_vfio *vfio, uint64_t first, uint64_t last)
{
	first = RTE_MAX(first, FIRST_IOVA);
	last = RTE_MIN(last, (uint64_t)INT64_MAX);
	return first > last ? 0 : rnic_ranges_add(&vfio->free_iovas, first, last - first + 1);
}

/* Linux before 6.6 does not align the capabilities, so they are copied out. */
static int
add_valid_iovas(struct rnic_vfio *vfio, const struct vfio_iommu_type1_info *info)
{
	struct vfio_iommu_type1_info_cap_iova_range cap = {.header.next = info->cap_offset};
	const uint8_t *at;
	int ret = 0;

	do {
		if (cap.header.next == 0)
			return add_iovas(vfio, 0, ASSUMED_LAST_IOVA);
		at = (const uint8_t *)info + cap.header.next;
		memcpy(&cap.header, at, sizeof(cap.header));
	} while (cap.header.id != VFIO_IOMMU_TYPE1_INFO_CAP_IOVA_RANGE);
	memcpy(&cap, at, sizeof(cap));
	for (uint32_t i = 0; i < cap.nr_iovas && ret == 0; i++) {
		struct vfio_iova_range range;

		memcpy(&range, at + sizeof(cap) + i * sizeof(range), sizeof(range));
		ret = add_iovas(vfio, range.start, range.end);
	}
	return ret;
}

static int
learn_iovas(struct rnic_vfio_kernel *kernel)
{
	struct vfio_iommu_type1_info sized = {.argsz = sizeof(sized)}, *info = NULL;
	int ret = ioctl(kernel->container, VFIO_IOMMU_GET_INFO, &sized);

	if (ret == 0)
		info = calloc(1, sized.argsz);
	if (info) {
		info->argsz = sized.argsz;
		ret = ioctl(kernel->container, VFIO_IOMMU_GET_INFO, info);
	}
	if (info && ret == 0)
		ret = add_valid_iovas(&kernel->vfio, info);
	else
		ret = RNIC_FAIL(errno, "%s: cannot query its IOMMU: %m", kernel->vfio.name);
	free(info);
	return ret;
}

int
rnic_kernel_iommu_attach(struct rnic_vfio_kernel *kernel)
{
	const char *address = kernel->vfio.name;
	int has_type1 =
		ioctl(kernel->container, VFIO_CHECK_EXTENSION, (unsigned long)VFIO_TYPE1v2_IOMMU);

	if (has_type1 < 0)
		return RNIC_FAIL(errno, "%s: cannot query VFIO: %m", address);
	if (!has_type1)
		return RNIC_FAIL(ENOTSUP,
				 "%s: VFIO has no type 1 IOMMU driver; "
				 "run \"modprobe vfio_iommu_type1\" as root",
				 address);
	if (ioctl(kernel->group, VFIO_GROUP_SET_CONTAINER, &kernel->container) < 0)
		return RNIC_FAIL(errno, "%s: cannot claim its IOMMU group: %m", address);
	if (ioctl(kernel->container, VFIO_SET_IOMMU, (unsigned long)VFIO_TYPE1v2_IOMMU) < 0)
		return RNIC_FAIL(errno, "%s: VFIO refuses its IOMMU: %m; dmesg says why%s", address,
				 errno == EPERM ? ", and most often interrupt remapping must be "
						  "turned on in the firmware"
						: "");
	return learn_iovas(kernel);
}

static int
fail_to_pin(const struct rnic_vfio *vfio, const struct rnic_vfio_map *map)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_MEMLOCK, &limit) < 0 || limit.rlim_cur == RLIM_INFINITY)
		return RNIC_FAIL(ENOMEM, "%s: the machine has no memory to pin %zu KiB more",
				 vfio->name, map->length / KIB);
	return RNIC_FAIL(ENOMEM,
			 "%s: cannot pin %zu KiB more: this device then needs %" PRIu64 " KiB, and "
			 "the process's locked-memory limit (RLIMIT_MEMLOCK) is %" PRIu64 " KiB; "
			 "raise it with \"ulimit -l unlimited\", memlock in "
			 "/etc/security/limits.conf, or LimitMEMLOCK=infinity for a service",
			 vfio->name, map->length / KIB, (vfio->mapped_bytes + map->length) / KIB,
			 (uint64_t)limit.rlim_cur / KIB);
}

int
rnic_kernel_iommu_map(struct rnic_vfio *vfio, const struct rnic_vfio_map *map)
{
	struct vfio_iommu_type1_dma_map request = {
		.argsz = sizeof(request),
		.flags = map->flags,
		.vaddr = (uintptr_t)map->addr,
		.iova = map->iovas.first,
		.size = map->length,
	};

	/*
	 * Before Linux 6.2 a read-only pin may take a page that the process's next store replaces,
	 * such as the zero page. This makes the copy now, and fails on memory that needs none.
	 */
	if (!(map->flags & VFIO_DMA_MAP_FLAG_WRITE))
		madvise(map->addr, map->length, MADV_POPULATE_WRITE);
	if (ioctl(rnic_vfio_kernel(vfio)->container, VFIO_IOMMU_MAP_DMA, &request) == 0)
		return 0;
	switch (errno) {
	case ENOMEM:
		return fail_to_pin(vfio, map);
	case EFAULT:
		return rnic_vfio_fail_bad_memory(vfio, map);
	case ENOSPC:
		return RNIC_FAIL(ENOSPC,
				 "%s: VFIO allows no more than these %zu DMA maps; register fewer "
				 "regions, or raise "
				 "/sys/module/vfio_iommu_type1/parameters/dma_entry_limit",
				 vfio->name, vfio->maps.count - 1);
	default:
		return RNIC_FAIL(errno, "%s: cannot map %zu bytes at %p for DMA: %m", vfio->name,
				 map->length, map->addr);
	}
}

int
rnic_kernel_iommu_unmap(struct rnic_vfio *vfio, const struct rnic_vfio_map *map)
{
	struct vfio_iommu_type1_dma_unmap request = {
		.argsz = sizeof(request),
		.iova = map->iovas.first,
		.size = map->length,
	};

	if (ioctl(rnic_vfio_kernel(vfio)->container, VFIO_IOMMU_UNMAP_DMA, &request) < 0)
		return -errno;
	return request.size == map->length ? 0 : -EIO;
}
