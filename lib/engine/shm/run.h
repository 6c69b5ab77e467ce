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

/* The length of a request's list, if that is plain and its buffers are good; else UINT64_MAX. */
static inline uint64_t
check_list(const struct eng_qp *qp, const struct rnic_wr *wr, uint32_t access)
{
	const bool inlined = wr->flags & RNIC_WR_INLINE;
	uint64_t length = 0;

	if (wr->list_len > qp->conf.max_send_sge ||
	    wr->flags & ~(RNIC_WR_SIGNALED | RNIC_WR_INLINE))
		return UINT64_MAX;
	for (const struct rnic_sge *sge = wr->list; sge < wr->list + wr->list_len; sge++) {
		if (!inlined && sge->length &&
		    !eng_region_check(qp, sge->lkey, (uintptr_t)sge->addr, sge->length, access))
			return UINT64_MAX;
		length += sge->length;
	}
	return inlined && (access || length > qp->conf.max_inline) ? UINT64_MAX : length;
}

/* Copies a checked list's buffers, in order, to `bytes` or else from there. */
static inline void
copy_list(const struct rnic_wr *wr, uint8_t *bytes, const bool gathers)
{
	for (const struct rnic_sge *sge = wr->list, *end = sge + wr->list_len; sge < end; sge++) {
		shm_copy(gathers ? bytes : sge->addr, gathers ? sge->addr : bytes, sge->length);
		bytes += sge->length;
	}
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
