/* SPDX-License-Identifier: BSD-3-Clause */

#include "dump.h"

#include <inttypes.h>

#define DONE_SHOWN   8
#define INLINE_SHOWN 16

const char *
rnic_side_name(enum rnic_side side)
{
	return side == RNIC_SIDE_SEND ? "SQ" : "RQ";
}

uint64_t
rnic_dump_first(const struct rnic_wq *wq)
{
	uint64_t shown = RTE_MIN(rnic_wq_outstanding(wq) + DONE_SHOWN, wq->depth);

	return wq->head - RTE_MIN(shown, wq->head);
}

void
rnic_dump_request(const struct rnic_wq *wq, uint64_t position, const char *unit, uint32_t place,
		  FILE *out)
{
	fprintf(out, "  %s %-5u %-7s id=%" PRIu64 " ", unit, place,
		position < wq->tail ? "done" : "pending", rnic_wq_entry(wq, position)->id);
}

void
rnic_dump_sge(uint64_t address, uint32_t length, uint32_t key, FILE *out)
{
	fprintf(out, " sge=0x%" PRIx64 "+%u/0x%x", address, length, key);
}

void
rnic_dump_inline(const void *data, uint32_t length, FILE *out)
{
	fputs(" inline=", out);
	for (uint32_t i = 0; i < length && i < INLINE_SHOWN; i++)
		fprintf(out, "%02x", ((const uint8_t *)data)[i]);
	fputs(length > INLINE_SHOWN ? "..." : "", out);
}
