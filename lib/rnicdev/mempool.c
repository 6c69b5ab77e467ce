/* SPDX-License-Identifier: BSD-3-Clause
 * Registering a mempool.
 */

#include <rte_mempool.h>

#include "internal.h"
#include "rnic_mbuf.h"

/* In the order of their addresses. */
struct rnic_mempool {
	unsigned int count;
	const struct rnic_mr *mrs[];
};

struct extents {
	unsigned int count;
	struct extent {
		uint8_t *start;
		size_t length;
	} each[];
};

static void
add_chunk(struct rte_mempool *mempool __rte_unused, void *arg, struct rte_mempool_memhdr *chunk,
	  unsigned int index __rte_unused)
{
	struct extents *extents = arg;

	extents->each[extents->count++] = (struct extent){chunk->addr, chunk->len};
}

static int
compare_starts(const void *left, const void *right)
{
	const struct extent *a = left, *b = right;

	return (a->start > b->start) - (a->start < b->start);
}

/* A mempool has a chunk for each page where IOVAs are physical. Neighbours share one region. */
static void
merge(struct extents *extents)
{
	struct extent *last = extents->each;

	qsort(extents->each, extents->count, sizeof(*last), compare_starts);
	for (unsigned int i = 1; i < extents->count; i++) {
		if (extents->each[i].start == last->start + last->length)
			last->length += extents->each[i].length;
		else
			*++last = extents->each[i];
	}
	extents->count = last - extents->each + 1;
}

int
rnic_mempool_reg(struct rnic_pd *pd, struct rte_mempool *mempool, unsigned int access,
		 struct rnic_mempool **pool)
{
	size_t chunks = mempool->nb_mem_chunks;
	struct rnic_mempool *created;
	struct extents *extents;
	int ret = 0;

	if (chunks == 0)
		return RNIC_FAIL(EINVAL, "the mempool %s is not populated", mempool->name);
	extents = calloc(1, sizeof(*extents) + chunks * sizeof(struct extent));
	created = calloc(1, sizeof(*created) + chunks * sizeof(void *));
	if (!extents || !created) {
		free(extents);
		free(created);
		return RNIC_FAIL(ENOMEM, "out of memory to register the mempool %s", mempool->name);
	}
	rte_mempool_mem_iter(mempool, add_chunk, extents);
	merge(extents);
	while (ret == 0 && created->count < extents->count) {
		const struct extent *extent = &extents->each[created->count];

		ret = rnic_mr_reg(pd, extent->start, extent->length,
				  access | RNIC_ACCESS_LOCAL_WRITE, &created->mrs[created->count]);
		created->count += ret == 0;
	}
	free(extents);
	if (ret == 0)
		*pool = created;
	else if (rnic_mempool_dereg(created) < 0)
		free(created);
	return ret;
}

int
rnic_mempool_dereg(struct rnic_mempool *pool)
{
	for (; pool->count > 0; pool->count--) {
		int ret = rnic_mr_dereg(pool->mrs[pool->count - 1]);

		if (ret < 0)
			return ret;
	}
	free(pool);
	return 0;
}

const struct rnic_mr *
rnic_mempool_mr(const struct rnic_mempool *pool, const void *addr, uint32_t length)
{
	const struct rnic_mr *const *first = pool->mrs;
	size_t offset;

	for (unsigned int count = pool->count; count > 1; count -= count / 2)
		if ((uintptr_t)first[count / 2]->addr <= (uintptr_t)addr)
			first += count / 2;
	offset = RTE_PTR_DIFF(addr, (*first)->addr);
	return offset <= (*first)->length && length <= (*first)->length - offset ? *first : NULL;
}
