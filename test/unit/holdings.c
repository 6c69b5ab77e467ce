/* SPDX-License-Identifier: BSD-3-Clause */

#include "holdings.h"

#include <dirent.h>
#include <malloc.h>
#include <stdlib.h>

#include <rte_malloc.h>

#include "check.h"
#include "vfio/vfio.h"

/* glibc's cache for each thread has this many blocks of each size, or fewer. */
#define CACHED_BLOCKS   32
#define CACHED_MAX_SIZE 1032

static size_t dma_maps;

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's names */
__typeof__(rnic_vfio_dma_map) __real_rnic_vfio_dma_map, __wrap_rnic_vfio_dma_map;
__typeof__(rnic_vfio_dma_unmap) __real_rnic_vfio_dma_unmap, __wrap_rnic_vfio_dma_unmap;

int
__wrap_rnic_vfio_dma_map(struct rnic_vfio *vfio, const void *addr, size_t length, bool writable,
			 uint64_t *iova)
{
	int ret = __real_rnic_vfio_dma_map(vfio, addr, length, writable, iova);

	__atomic_fetch_add(&dma_maps, ret == 0, __ATOMIC_RELAXED);
	return ret;
}

/* The map is forgotten even if a card that is gone does not answer. */
int
__wrap_rnic_vfio_dma_unmap(struct rnic_vfio *vfio, uint64_t iova, size_t length)
{
	int ret = __real_rnic_vfio_dma_unmap(vfio, iova, length);

	__atomic_fetch_sub(&dma_maps, ret != -EINVAL, __ATOMIC_RELAXED);
	return ret;
}

/* NULL unless a sanitizer has replaced malloc(). */
size_t __sanitizer_get_current_allocated_bytes(void) __attribute__((weak));
/* NOLINTEND(bugprone-reserved-identifier) */

static size_t
count_entries(const char *path)
{
	DIR *directory = opendir(path);
	size_t count = 0;

	assert_non_null(directory);
	while (readdir(directory))
		count++;
	closedir(directory);
	return count;
}

/* Blocks in the thread's cache count as used, so the cache is filled first. */
static size_t
heap_bytes(void)
{
	struct mallinfo2 info;

	if (__sanitizer_get_current_allocated_bytes)
		return __sanitizer_get_current_allocated_bytes();
	for (size_t size = 24; size <= CACHED_MAX_SIZE; size += 16) {
		void *volatile blocks[CACHED_BLOCKS];

		for (size_t i = 0; i < CACHED_BLOCKS; i++)
			blocks[i] = malloc(size);
		for (size_t i = 0; i < CACHED_BLOCKS; i++)
			free(blocks[i]);
	}
	info = mallinfo2();
	return info.uordblks + info.hblkhd;
}

static size_t
count_rings(void)
{
	struct rte_malloc_socket_stats stats = {0};
	size_t count = 0;

	for (int node = 0; node < RTE_MAX_NUMA_NODES; node++)
		if (rte_malloc_get_socket_stats(node, &stats) == 0)
			count += stats.alloc_count;
	return count;
}

/* A sanitizer maps anonymous memory as it pleases, so there only files count. */
static size_t
mapped_bytes(void)
{
	FILE *maps = fopen("/proc/self/maps", "re");
	char line[BUFSIZ], *rest;
	size_t bytes = 0;

	assert_non_null(maps);
	while (fgets(line, sizeof(line), maps)) {
		size_t start = strtoul(line, &rest, 16), end = strtoul(rest + 1, NULL, 16);

		if (strchr(line, '/') ||
		    (!strchr(line, '[') && !__sanitizer_get_current_allocated_bytes))
			bytes += end - start;
	}
	fclose(maps);
	return bytes;
}

struct holdings
count_holdings(void)
{
	return (struct holdings){
		count_entries("/proc/self/fd"),   heap_bytes(),  count_rings(), dma_maps,
		count_entries("/proc/self/task"), mapped_bytes()};
}

#define HAS_GROWN(member)               \
	(now.member > before->member && \
	 snprintf(what, size, "%zu " #member, now.member - before->member))

bool
holdings_have_grown(const struct holdings *before, char *what, size_t size)
{
	struct holdings now = count_holdings();

	return HAS_GROWN(descriptors) || HAS_GROWN(heap_bytes) || HAS_GROWN(rings) ||
	       HAS_GROWN(dma_maps) || HAS_GROWN(threads) || HAS_GROWN(mapped_bytes);
}

void
assert_holdings(const struct holdings *before)
{
	struct holdings now = count_holdings();

	assert_int_equal(now.descriptors, before->descriptors);
	assert_int_equal(now.heap_bytes, before->heap_bytes);
	assert_int_equal(now.rings, before->rings);
	assert_int_equal(now.dma_maps, before->dma_maps);
}
