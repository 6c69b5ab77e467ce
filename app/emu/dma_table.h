/* SPDX-License-Identifier: BSD-3-Clause
 * The IOVA ranges that a client has mapped, and where their memory is in this process.
 */
#ifndef RNIC_EMU_DMA_TABLE_H
#define RNIC_EMU_DMA_TABLE_H

#include "base/spans.h"
#include "vfio/user_proto.h"

#define EMU_MAX_DMA_MAPS 1048576

struct emu_dma_file;

struct emu_dma_map {
	struct rnic_span range;
	uint32_t flags;  /* VFIO_DMA_MAP_FLAG_READ and _WRITE */
	uint8_t *memory; /* NULL if it is reached by message */
	struct emu_dma_file *file;
};

/* Empty when zeroed. */
struct emu_dma_table {
	struct rnic_spans maps;
	struct emu_dma_map *recent;
	void *files;
};

/* fd is -1 for memory that is reached by message, and stays the caller's. */
int emu_dma_table_add(struct emu_dma_table *table, const struct rnic_vfu_dma_map *request, int fd);

/* Whether one of the range's ends lies in the middle of a map. */
bool emu_dma_table_splits(struct emu_dma_table *table, const struct rnic_span *range);

/* Removes every map that overlaps the range. */
void emu_dma_table_remove(struct emu_dma_table *table, const struct rnic_span *range);

struct emu_dma_map *emu_dma_table_find(struct emu_dma_table *table, uint64_t iova);

/*
 * For a SIGBUS handler. If the address is in a file that the client has cut short, puts blank
 * memory in that file's place and returns true.
 */
bool emu_dma_table_rescue(struct emu_dma_table *table, const void *address);

#endif
