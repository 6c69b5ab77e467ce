/* SPDX-License-Identifier: BSD-3-Clause
 * What the requester's burst loops share. A run is a row of requests that differ only in their
 * addresses, so most checks are made once.
 *
 * A loop takes requests from the caller's array or from the send queue. The first becomes request
 * `sq.started`, and the loop stops at any that it does not know, valid or not.
 */

#ifndef RNIC_SHM_RUN_H
#define RNIC_SHM_RUN_H

#include "copy.h"

/* A request's opcode, flags and list length, to be compared at once. */
static __rte_always_inline uint32_t
form_of(const struct rnic_wr *wr)
{
	uint32_t form;

	memcpy(&form, &wr->opcode, sizeof(form));
	return form;
}

/* What the requests of a run have in common. */
struct run {
	uint32_t form;
	uint64_t shape;
	struct shm_span local;
};

/* The form, as if it were signalled. */
static __rte_always_inline uint32_t
signalled_form(const struct rnic_wr *wr)
{
	return form_of(wr) | form_of(&(struct rnic_wr){.flags = RNIC_WR_SIGNALED});
}

/* Returns false unless it has this opcode, one good buffer, and no unusual flag. */
static __rte_always_inline bool
begin_run(struct run *run, const struct eng_qp *qp, const struct rnic_wr *wr, uint8_t opcode)
{
	const struct rnic_wr plain = {.opcode = opcode};
	const struct rnic_wr inlined = {.opcode = opcode, .flags = RNIC_WR_INLINE};
	const bool fetches = eng_op_fetches(opcode);

	run->form = signalled_form(wr);
	run->shape = shm_shape(&wr->sge);
	run->local = (struct shm_span){0, UINT64_MAX};
	if (fetches && (!(qp->opcodes >> opcode & 1) ||
			(opcode != RNIC_OP_READ && wr->sge.length != sizeof(uint64_t))))
		return false;
	if (!fetches && run->form == signalled_form(&inlined))
		return wr->sge.length <= qp->conf.max_inline;
	return run->form == signalled_form(&plain) &&
	       shm_span_find(&run->local, qp, &wr->sge, fetches ? RNIC_ACCESS_LOCAL_WRITE : 0);
}

static __rte_always_inline bool
continues(const struct run *run, const struct rnic_wr *wr)
{
	return signalled_form(wr) == run->form && shm_shape(&wr->sge) == run->shape &&
	       shm_span_holds(run->local, (uintptr_t)wr->sge.addr);
}

/* How many requests may be recorded from `*tag` on: the caller comes back for those that wrap. */
static __rte_always_inline uint32_t
find_tags(const struct eng_sq *sq, uint32_t n, struct eng_tag **tag)
{
	*tag = eng_sq_tag(sq, sq->started);
	return RTE_MIN(n, sq->mask + 1 - (uint32_t)(sq->started & sq->mask));
}

static __rte_always_inline void
count_started(struct eng_sq *sq, uint32_t count, bool done)
{
	sq->started += count;
	if (done)
		sq->acked = sq->started;
}

/*
 * Carries out WRITEs, READs or atomics that are like the first through its window, and returns how
 * many. All earlier requests have succeeded.
 */
uint32_t shm_post_direct(struct shm_tx *tx, const struct rnic_wr *wr, uint32_t n);

#endif
