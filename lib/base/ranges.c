/* SPDX-License-Identifier: BSD-3-Clause
 * Ranges, as a sorted array of free space. Taking makes room for giving, which so cannot fail.
 */

#include <stdlib.h>
#include <string.h>

#include "ids.h"
#include "log.h"

static int
add_piece(struct rnic_ranges *ranges)
{
	if (ranges->pieces == ranges->room) {
		uint32_t room = ranges->room ? ranges->room * 2 : 16;
		struct rnic_range *grown = reallocarray(ranges->free, room, sizeof(*grown));

		if (!grown)
			return RNIC_FAIL(ENOMEM, "out of memory for a table of %u ranges", room);
		ranges->free = grown;
		ranges->room = room;
	}
	ranges->pieces++;
	return 0;
}

/* The index of the first free range that starts after `start`. */
static uint32_t
find_after(const struct rnic_ranges *ranges, uint64_t start)
{
	uint32_t low = 0, high = ranges->free_count;

	while (low < high) {
		uint32_t middle = low + (high - low) / 2;

		if (ranges->free[middle].start > start)
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

static struct rnic_range
remove_free(struct rnic_ranges *ranges, uint32_t index)
{
	struct rnic_range *slot = &ranges->free[index], range = *slot;

	memmove(slot, slot + 1, (--ranges->free_count - index) * sizeof(*slot));
	return range;
}

static void
insert_free(struct rnic_ranges *ranges, uint64_t start, uint64_t length)
{
	uint32_t index = find_after(ranges, start);
	struct rnic_range *next = &ranges->free[index];
	bool joins_previous = index > 0 && next[-1].start + next[-1].length == start;
	bool joins_next = index < ranges->free_count && start + length == next->start;

	if (length == 0)
		return;
	if (joins_previous) {
		next[-1].length += length + (joins_next ? remove_free(ranges, index).length : 0);
	} else if (joins_next) {
		*next = (struct rnic_range){start, length + next->length};
	} else {
		memmove(next + 1, next, (ranges->free_count++ - index) * sizeof(*next));
		*next = (struct rnic_range){start, length};
	}
}

int
rnic_ranges_add(struct rnic_ranges *ranges, uint64_t start, uint64_t length)
{
	int ret = add_piece(ranges);

	if (ret == 0)
		insert_free(ranges, start, length);
	return ret;
}

void
rnic_ranges_fini(struct rnic_ranges *ranges)
{
	free(ranges->free);
	*ranges = (struct rnic_ranges){0};
}

int
rnic_ranges_take(struct rnic_ranges *ranges, uint64_t length, uint64_t align, uint64_t *start)
{
	for (uint32_t i = 0; i < ranges->free_count; i++) {
		struct rnic_range range = ranges->free[i];
		uint64_t skip = -range.start & (align - 1);
		int ret;

		if (skip > range.length || length > range.length - skip)
			continue;
		ret = add_piece(ranges);
		if (ret < 0)
			return ret;
		*start = range.start + skip;
		if (skip + length < range.length)
			ranges->free[i] =
				(struct rnic_range){*start + length, range.length - skip - length};
		else
			remove_free(ranges, i);
		insert_free(ranges, range.start, skip);
		return 0;
	}
	return -ENOSPC;
}

void
rnic_ranges_give(struct rnic_ranges *ranges, uint64_t start, uint64_t length)
{
	insert_free(ranges, start, length);
	ranges->pieces--;
}
