/* SPDX-License-Identifier: BSD-3-Clause
 * Single ids: first the unused ones, then the freed ones in the order of their freeing.
 */

#include "ids.h"

#include <stdlib.h>

#include "log.h"

int
rnic_ids_init(struct rnic_ids *ids, uint32_t first, uint32_t count)
{
	*ids = (struct rnic_ids){.first = first, .count = count};
	ids->freed = calloc((size_t)count + 1, sizeof(*ids->freed));
	if (!ids->freed)
		return RNIC_FAIL(ENOMEM, "out of memory for a table of %u ids", count);
	return 0;
}

void
rnic_ids_fini(struct rnic_ids *ids)
{
	free(ids->freed);
	*ids = (struct rnic_ids){0};
}

int
rnic_ids_take(struct rnic_ids *ids, uint32_t *id)
{
	if (ids->fresh < ids->count) {
		*id = ids->first + ids->fresh++;
		return 0;
	}
	if (ids->freed_count == 0)
		return -ENOSPC;
	*id = ids->freed[ids->head];
	ids->head = (ids->head + 1) % ids->count;
	ids->freed_count--;
	return 0;
}

void
rnic_ids_give(struct rnic_ids *ids, uint32_t id)
{
	ids->freed[((uint64_t)ids->head + ids->freed_count++) % ids->count] = id;
}
