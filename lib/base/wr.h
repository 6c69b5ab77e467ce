/* SPDX-License-Identifier: BSD-3-Clause
 * Reading work requests, for drivers and the engine.
 */

#ifndef RNIC_WR_H
#define RNIC_WR_H

#include "rnic.h"

#define RNIC_WR_ALL_FLAGS (RNIC_WR_FENCE | RNIC_WR_SIGNALED | RNIC_WR_SOLICITED | RNIC_WR_INLINE)

/* Sets of send opcodes, as bit masks. */
#define RNIC_OPS(name)  (1U << RNIC_OP_##name)
#define RNIC_OPS_ATOMIC (RNIC_OPS(CMP_SWAP) | RNIC_OPS(FETCH_ADD))
#define RNIC_OPS_FETCH  (RNIC_OPS(READ) | RNIC_OPS_ATOMIC)

/* The buffers of a send or a receive as an array, whichever way they were given. */
#define RNIC_WR_SGES(wr)      ((wr)->list_len ? (wr)->list : &(wr)->sge)
#define RNIC_WR_SGE_COUNT(wr) ((wr)->list_len ? (unsigned int)(wr)->list_len : 1U)

static inline uint64_t
rnic_sges_length(const struct rnic_sge *sges, unsigned int count)
{
	uint64_t length = 0;

	for (unsigned int i = 0; i < count; i++)
		length += sges[i].length;
	return length;
}

#endif
