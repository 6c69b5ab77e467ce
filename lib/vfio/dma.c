/* SPDX-License-Identifier: BSD-3-Clause
 * Gives each piece of memory IOVAs of its own, so that maps never overlap and go as a whole.
 */
#include "backend.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/log.h"

/* The largest size of IOMMU page that a range this long could hold. */
static uint64_t
alignment_for(size_t length)
{
	const uint64_t page = getpagesize(), entries = page / sizeof(uint64_t);
	uint64_t align = page;

	for (int level = 0; level < 2 && length >= align * entries; level++)
		align *= entries;
	return align;
}

static int
take_iovas(struct rnic_vfio *vfio, struct rnic_vfio_map *map)
{
	uint64_t align = alignment_for(map->length), start;
	int ret;

	map->lead_in = (uintptr_t)map->addr & (align - 1);
	ret = rnic_ranges_take(&vfio->free_iovas, map->lead_in + map->length, align, &start);
	if (ret == -ENOSPC)
		return RNIC_FAIL(
			ENOSPC,
			"%s: the IOMMU's address space has no room for %zu more bytes, with "
			"%" PRIu64 " mapped; register less memory",
			vfio->name, map->length, vfio->mapped_bytes);
	if (ret == 0)
		rnic_span_init(&map->iovas, start + map->lead_in, map->length);
	return ret;
}

static void
give_iovas(struct rnic_vfio *vfio, const struct rnic_vfio_map *map)
{
	rnic_ranges_give(&vfio->free_iovas, map->iovas.first - map->lead_in,
			 map->lead_in + map->length);
}

static void
unlist(struct rnic_vfio *vfio, struct rnic_vfio_map *map)
{
	pthread_mutex_lock(&vfio->maps_lock);
	rnic_spans_remove(&vfio->maps, &map->iovas);
	pthread_mutex_unlock(&vfio->maps_lock);
}

static int
establish(struct rnic_vfio *vfio, struct rnic_vfio_map *map)
{
	int ret;

	pthread_mutex_lock(&vfio->maps_lock);
	ret = rnic_spans_insert(&vfio->maps, &map->iovas);
	pthread_mutex_unlock(&vfio->maps_lock);
	if (ret < 0)
		return RNIC_FAIL(-ret, "%s: out of memory to record a DMA map", vfio->name);
	ret = vfio->ops->dma_map(vfio, map);
	if (ret < 0)
		unlist(vfio, map);
	return ret;
}

int
rnic_vfio_dma_map(struct rnic_vfio *vfio, const void *addr, size_t length, bool writable,
		  uint64_t *iova)
{
	const size_t page = getpagesize(), offset = (uintptr_t)addr & (page - 1);
	struct rnic_vfio_map *map;
	int ret;

	if (length == 0 || length > INT64_MAX || (uintptr_t)addr + length < length)
		return RNIC_FAIL(EINVAL, "%s: %zu bytes at %p are no range of memory", vfio->name,
				 length, addr);
	map = calloc(1, sizeof(*map));
	if (!map)
		return RNIC_FAIL(ENOMEM, "%s: out of memory to record a DMA map", vfio->name);
	map->addr = RTE_PTR_SUB(addr, offset);
	map->length = RTE_ALIGN_CEIL(offset + length, page);
	map->flags = VFIO_DMA_MAP_FLAG_READ | (writable ? VFIO_DMA_MAP_FLAG_WRITE : 0);
	ret = take_iovas(vfio, map);
	if (ret == 0) {
		ret = establish(vfio, map);
		if (ret < 0)
			give_iovas(vfio, map);
	}
	if (ret != 0) {
		free(map);
		return ret;
	}
	vfio->mapped_bytes += map->length;
	*iova = map->iovas.first + offset;
	return 0;
}

struct rnic_vfio_map *
rnic_vfio_find_map(struct rnic_vfio *vfio, uint64_t iova)
{
	RTE_BUILD_BUG_ON(offsetof(struct rnic_vfio_map, iovas) != 0);
	return (struct rnic_vfio_map *)rnic_spans_find(&vfio->maps, iova, iova);
}

/* IOVAs that may still be mapped are never used again. */
static int
remove_map(struct rnic_vfio *vfio, struct rnic_vfio_map *map)
{
	int ret = vfio->ops->dma_unmap(vfio, map);

	unlist(vfio, map);
	if (ret == 0)
		give_iovas(vfio, map);
	vfio->mapped_bytes -= map->length;
	free(map);
	return ret;
}

int
rnic_vfio_dma_unmap(struct rnic_vfio *vfio, uint64_t iova, size_t length)
{
	const uint64_t page = getpagesize();
	struct rnic_vfio_map *map = rnic_vfio_find_map(vfio, iova);
	int ret;

	if (!map || iova - map->iovas.first >= page ||
	    map->iovas.last - (iova + length - 1) >= page)
		return RNIC_FAIL(EINVAL, "%s: %zu bytes at IOVA %#" PRIx64 " are not one DMA map",
				 vfio->name, length, iova);
	ret = remove_map(vfio, map);
	if (ret < 0)
		return RNIC_FAIL(-ret, "%s: cannot unmap IOVA %#" PRIx64 ": %s", vfio->name, iova,
				 strerror(-ret));
	return 0;
}

void
rnic_vfio_unmap_all(struct rnic_vfio *vfio)
{
	struct rnic_span *span;

	while ((span = rnic_spans_find(&vfio->maps, 0, UINT64_MAX)))
		remove_map(vfio, container_of(span, struct rnic_vfio_map, iovas));
}

int
rnic_vfio_fail_bad_memory(const struct rnic_vfio *vfio, const struct rnic_vfio_map *map)
{
	return RNIC_FAIL(EFAULT,
			 "%s: the %zu bytes at %p are not all %s memory of this process: %m",
			 vfio->name, map->length, map->addr,
			 map->flags & VFIO_DMA_MAP_FLAG_WRITE ? "writable" : "readable");
}
