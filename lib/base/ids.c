/* SPDX-License-Identifier: BSD-3-Clause
 * Single ids: the freed ones are a list, whose links are indexed by id.
 */

#include "ids.h"

#include <stdlib.h>

#include "log.h"

int
rnic_ids_init(struct rnic_ids *ids, uint32_t first, uint32_t count)
{
	*ids = (struct rnic_ids){.first = first, .count = count, .quarantine = count};
	ids->next_freed = calloc((size_t)count + 1, sizeof(*ids->next_freed));
	if (!ids->next_freed)
		return RNIC_FAIL(ENOMEM, "out of memory for a table of %u ids", count);
	return 0;
}

void
rnic_ids_fini(struct rnic_ids *ids)
{
	free(ids->next_freed);
	*ids = (struct rnic_ids){0};
}

int
rnic_ids_take(struct rnic_ids *ids, uint32_t *id)
{
	if (ids->fresh < ids->count && ids->freed_count <= ids->quarantine) {
		*id = ids->first + ids->fresh++;
		return 0;
	}
	if (ids->freed_count == 0)
		return -ENOSPC;
	*id = ids->first + ids->oldest;
	ids->oldest = ids->next_freed[ids->oldest];
	ids->freed_count--;
	return 0;
}

void
rnic_ids_give(struct rnic_ids *ids, uint32_t id)
{
	uint32_t *link = ids->freed_count++ ? &ids->next_freed[ids->newest] : &ids->oldest;

	ids->newest = *link = id - ids->first;
}
