/* SPDX-License-Identifier: BSD-3-Clause
 * Ranges. Free space is a treap, ordered by address, whose nodes know the longest range below them.
 *
 * The nodes lie in one array, where index 0 is the empty tree. Taking makes room for giving, which
 * so cannot fail.
 */

#include <stdbool.h>
#include <stdlib.h>

#include <rte_common.h>

#include "ids.h"
#include "log.h"

#define FIRST_ROOM 16

struct rnic_range_node {
	uint64_t start, length;
	uint64_t longest; /* in this subtree */
	uint32_t below, above;
};

/* A parent's is the greater. Any good hash of the index keeps the tree shallow. */
static uint32_t
priority(uint32_t index)
{
	index *= UINT32_C(0x9e3779b1);
	return (index ^ index >> 15) * UINT32_C(0x85ebca6b);
}

static uint32_t
update(struct rnic_range_node *nodes, uint32_t tree)
{
	struct rnic_range_node *node = &nodes[tree];
	uint64_t of_children = RTE_MAX(nodes[node->below].longest, nodes[node->above].longest);

	node->longest = RTE_MAX(node->length, of_children);
	return tree;
}

/* All of `low` lies before all of `high`. */
static uint32_t
join(struct rnic_range_node *nodes, uint32_t low, uint32_t high)
{
	if (!low || !high)
		return low | high;
	if (priority(low) > priority(high)) {
		nodes[low].above = join(nodes, nodes[low].above, high);
		return update(nodes, low);
	}
	nodes[high].below = join(nodes, low, nodes[high].below);
	return update(nodes, high);
}

/* `*low` gets the ranges that start before `start`, and `*high` the rest. */
static void
split(struct rnic_range_node *nodes, uint32_t tree, uint64_t start, uint32_t *low, uint32_t *high)
{
	if (!tree) {
		*low = *high = 0;
		return;
	}
	if (nodes[tree].start < start) {
		*low = tree;
		split(nodes, nodes[tree].above, start, &nodes[tree].above, high);
	} else {
		*high = tree;
		split(nodes, nodes[tree].below, start, low, &nodes[tree].below);
	}
	update(nodes, tree);
}

static void
recycle(struct rnic_ranges *ranges, uint32_t index)
{
	ranges->nodes[index].above = ranges->spare;
	ranges->spare = index;
}

static int
add_piece(struct rnic_ranges *ranges)
{
	if (ranges->pieces + 1 >= ranges->room) {
		uint32_t room = ranges->room ? ranges->room * 2 : FIRST_ROOM;
		struct rnic_range_node *grown = reallocarray(ranges->nodes, room, sizeof(*grown));

		if (!grown)
			return RNIC_FAIL(ENOMEM, "out of memory for a table of %u ranges", room);
		grown[0] = (struct rnic_range_node){0};
		ranges->nodes = grown;
		for (uint32_t index = room - 1; index >= ranges->room && index > 0; index--)
			recycle(ranges, index);
		ranges->room = room;
	}
	ranges->pieces++;
	return 0;
}

/* The node stays readable until the next insertion. */
static void
remove_free(struct rnic_ranges *ranges, uint32_t index)
{
	struct rnic_range_node *nodes = ranges->nodes;
	uint32_t low, node, high;

	split(nodes, ranges->root, nodes[index].start, &low, &high);
	split(nodes, high, nodes[index].start + 1, &node, &high);
	ranges->root = join(nodes, low, high);
	recycle(ranges, node);
}

/* Merges the range with the free ones that it touches. */
static void
insert_free(struct rnic_ranges *ranges, uint64_t start, uint64_t length)
{
	struct rnic_range_node *nodes = ranges->nodes;
	uint32_t previous = 0, next = 0, low, high, index;

	if (length == 0)
		return;
	for (index = ranges->root; index;) {
		bool is_before = nodes[index].start < start;

		*(is_before ? &previous : &next) = index;
		index = is_before ? nodes[index].above : nodes[index].below;
	}
	if (next && start + length == nodes[next].start) {
		length += nodes[next].length;
		remove_free(ranges, next);
	}
	if (previous && nodes[previous].start + nodes[previous].length == start) {
		start = nodes[previous].start;
		length += nodes[previous].length;
		remove_free(ranges, previous);
	}
	index = ranges->spare;
	ranges->spare = nodes[index].above;
	nodes[index] = (struct rnic_range_node){start, length, length};
	split(nodes, ranges->root, start, &low, &high);
	ranges->root = join(nodes, join(nodes, low, index), high);
}

static uint64_t
padding(uint64_t start, uint64_t align)
{
	return -start & (align - 1);
}

static uint32_t
lowest_fit(const struct rnic_range_node *nodes, uint32_t tree, uint64_t length, uint64_t align)
{
	for (; tree && nodes[tree].longest >= length; tree = nodes[tree].above) {
		const struct rnic_range_node *node = &nodes[tree];
		uint32_t lower = lowest_fit(nodes, node->below, length, align);

		if (lower)
			return lower;
		if (node->length >= length && padding(node->start, align) <= node->length - length)
			return tree;
	}
	return 0;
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
	free(ranges->nodes);
	*ranges = (struct rnic_ranges){0};
}

int
rnic_ranges_take(struct rnic_ranges *ranges, uint64_t length, uint64_t align, uint64_t *start)
{
	uint32_t index = lowest_fit(ranges->nodes, ranges->root, length, align);
	int ret = index ? add_piece(ranges) : -ENOSPC;
	struct rnic_range_node found;
	uint64_t skip;

	if (ret < 0)
		return ret;
	found = ranges->nodes[index];
	skip = padding(found.start, align);
	*start = found.start + skip;
	remove_free(ranges, index);
	insert_free(ranges, found.start, skip);
	insert_free(ranges, *start + length, found.length - skip - length);
	return 0;
}

void
rnic_ranges_give(struct rnic_ranges *ranges, uint64_t start, uint64_t length)
{
	insert_free(ranges, start, length);
	ranges->pieces--;
}
