/* SPDX-License-Identifier: BSD-3-Clause
 * Allocators of numbers: single ids, and aligned ranges. The caller serialises calls.
 */

#ifndef RNIC_IDS_H
#define RNIC_IDS_H

#include <stdint.h>

/* Ids from `first` to `first + count - 1`. Freed ones are reused in the order of their freeing. */
struct rnic_ids {
	uint32_t first, count;
	/*
	 * An unused id is preferred while no more than this many freed ones wait. It starts as
	 * `count`; lowering it keeps the ids, and the tables that they index, dense.
	 */
	uint32_t quarantine;
	uint32_t fresh; /* how many have ever been taken */
	uint32_t *next_freed, oldest, newest, freed_count;
};

int rnic_ids_init(struct rnic_ids *ids, uint32_t first, uint32_t count);
/* Does nothing to a zeroed allocator. */
void rnic_ids_fini(struct rnic_ids *ids);
/* Returns -ENOSPC, and logs nothing, when none is left. */
int rnic_ids_take(struct rnic_ids *ids, uint32_t *id);
void rnic_ids_give(struct rnic_ids *ids, uint32_t id);

/*
 * A space of addresses, such as a card's memory. Free space is merged, and taken lowest first, in
 * logarithmic time, but for the gaps that an alignment makes too small.
 */
struct rnic_ranges {
	struct rnic_range_node *nodes;
	uint32_t root, spare, room;
	uint32_t pieces; /* added or taken: the most that can be free at once */
};

/* A zeroed allocator is empty. This adds space to it. */
int rnic_ranges_add(struct rnic_ranges *ranges, uint64_t start, uint64_t length);
void rnic_ranges_fini(struct rnic_ranges *ranges);
/* `align` is a power of two. Returns -ENOSPC, and logs nothing, when no range is long enough. */
int rnic_ranges_take(struct rnic_ranges *ranges, uint64_t length, uint64_t align, uint64_t *start);
/* Takes what one rnic_ranges_take() was given and returned. */
void rnic_ranges_give(struct rnic_ranges *ranges, uint64_t start, uint64_t length);

#endif
