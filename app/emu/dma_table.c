/* SPDX-License-Identifier: BSD-3-Clause
 * Keeps a client's DMA maps, and maps each of its files once however many of them share it.
 */
#include "dma_table.h"

#include <errno.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <rte_common.h>

/* A file that has grown is mapped afresh, so its size is part of its identity. */
struct file_key {
	uint64_t device, inode, size, protection;
};

struct emu_dma_file {
	struct file_key key;
	uint8_t *memory;
	size_t users;
};

static int
compare_files(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct file_key));
}

static void
put_file(struct emu_dma_table *table, struct emu_dma_file *file)
{
	if (file == NULL || --file->users > 0)
		return;
	tdelete(file, &table->files, compare_files);
	munmap(file->memory, file->key.size);
	free(file);
}

static int
get_file(struct emu_dma_table *table, const struct file_key *key, int fd, struct emu_dma_file **out)
{
	struct emu_dma_file **known = tfind(key, &table->files, compare_files);
	struct emu_dma_file *file;
	void *memory;

	if (known != NULL) {
		*out = *known;
		(*out)->users++;
		return 0;
	}
	memory = mmap(NULL, key->size, (int)key->protection, MAP_SHARED | MAP_NORESERVE, fd, 0);
	if (memory == MAP_FAILED)
		return -errno;
	file = malloc(sizeof(*file));
	if (file != NULL)
		*file = (struct emu_dma_file){.key = *key, .memory = memory, .users = 1};
	if (file == NULL || tsearch(file, &table->files, compare_files) == NULL) {
		munmap(memory, key->size);
		free(file);
		return -ENOMEM;
	}
	*out = file;
	return 0;
}

static int
attach_file(struct emu_dma_table *table, struct emu_dma_map *map,
	    const struct rnic_vfu_dma_map *request, int fd)
{
	struct file_key key;
	struct stat status;
	int error;

	if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode))
		return -EBADF;
	key = (struct file_key){status.st_dev, status.st_ino, status.st_size, PROT_READ};
	if (request->flags & VFIO_DMA_MAP_FLAG_WRITE)
		key.protection |= PROT_WRITE;
	if (request->offset > key.size || request->size > key.size - request->offset)
		return -EINVAL;
	error = get_file(table, &key, fd, &map->file);
	if (map->file != NULL)
		map->memory = map->file->memory + request->offset;
	return error;
}

int
emu_dma_table_add(struct emu_dma_table *table, const struct rnic_vfu_dma_map *request, int fd)
{
	struct emu_dma_map *map;
	int error = 0;

	if (table->maps.count == EMU_MAX_DMA_MAPS)
		return -ENOSPC;
	map = calloc(1, sizeof(*map));
	if (map == NULL)
		return -ENOMEM;
	map->flags = request->flags;
	if (!rnic_span_init(&map->range, request->iova, request->size))
		error = -EINVAL;
	else if (fd >= 0)
		error = attach_file(table, map, request, fd);
	if (error == 0)
		error = rnic_spans_insert(&table->maps, &map->range);
	if (error != 0) {
		put_file(table, map->file);
		free(map);
	}
	return error;
}

static struct emu_dma_map *
find_overlap(struct emu_dma_table *table, uint64_t first, uint64_t last)
{
	RTE_BUILD_BUG_ON(offsetof(struct emu_dma_map, range) != 0);
	return (struct emu_dma_map *)rnic_spans_find(&table->maps, first, last);
}

struct emu_dma_map *
emu_dma_table_find(struct emu_dma_table *table, uint64_t iova)
{
	const struct emu_dma_map *recent = table->recent;

	if (recent == NULL || iova < recent->range.first || iova > recent->range.last)
		table->recent = find_overlap(table, iova, iova);
	return table->recent;
}

bool
emu_dma_table_splits(struct emu_dma_table *table, const struct rnic_span *range)
{
	const struct emu_dma_map *low = emu_dma_table_find(table, range->first);
	const struct emu_dma_map *high = emu_dma_table_find(table, range->last);

	return (low != NULL && low->range.first != range->first) ||
	       (high != NULL && high->range.last != range->last);
}

void
emu_dma_table_remove(struct emu_dma_table *table, const struct rnic_span *range)
{
	struct emu_dma_map *map;

	table->recent = NULL;
	while ((map = find_overlap(table, range->first, range->last)) != NULL) {
		rnic_spans_remove(&table->maps, &map->range);
		put_file(table, map->file);
		free(map);
	}
}

struct rescue {
	uintptr_t address;
	bool done;
};

static void
rescue_file(const void *node, VISIT visit, void *context)
{
	const struct emu_dma_file *file = *(struct emu_dma_file *const *)node;
	struct rescue *rescue = context;

	if ((visit == postorder || visit == leaf) &&
	    rescue->address - (uintptr_t)file->memory < file->key.size)
		rescue->done = mmap(file->memory, file->key.size, (int)file->key.protection,
				    MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1,
				    0) != MAP_FAILED;
}

bool
emu_dma_table_rescue(struct emu_dma_table *table, const void *address)
{
	struct rescue rescue = {.address = (uintptr_t)address};

	twalk_r(table->files, rescue_file, &rescue);
	return rescue.done;
}
