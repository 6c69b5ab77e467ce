/* SPDX-License-Identifier: BSD-3-Clause
 * The send queue: what may be posted, what may start, and what completes.
 */

#include <stdlib.h>

#include <rte_bitops.h>
#include <rte_common.h>

#include "base/log.h"
#include "core.h"

#define NO_REQUEST UINT64_MAX

int
eng_sq_init(struct eng_sq *sq, const struct eng_qp_conf *conf)
{
	uint32_t size = rte_align32pow2(RTE_MAX(conf->send_depth, 1U));
	uint32_t list = conf->max_send_sge > 1 ? conf->max_send_sge * sizeof(struct rnic_sge) : 0;

	*sq = (struct eng_sq){
		.tags = eng_alloc_lines(size * sizeof(*sq->tags)),
		.wrs = eng_alloc_lines(size * sizeof(*sq->wrs)),
		.mask = size - 1,
		.depth = conf->send_depth,
		.extra_size = RTE_ALIGN(RTE_MAX(RTE_MAX(list, conf->max_inline), 1U), 8),
		.failed = NO_REQUEST,
	};
	sq->extra = eng_alloc_lines((size_t)size * sq->extra_size);
	if (sq->tags && sq->wrs && sq->extra)
		return 0;
	return RNIC_FAIL(ENOMEM, "out of memory for a send queue of depth %u", conf->send_depth);
}

void
eng_sq_fini(struct eng_sq *sq)
{
	free(sq->tags);
	free(sq->wrs);
	free(sq->extra);
}

/* The rules of rnic_wr_explain(). */
static inline bool
is_valid(const struct eng_qp *qp, const struct rnic_wr *wr, uint64_t *length)
{
	unsigned int count = RNIC_WR_SGE_COUNT(wr);
	uint32_t bit = wr->opcode < 32 ? 1U << wr->opcode : 0;

	if (!(qp->opcodes & bit) || wr->flags & ~RNIC_WR_ALL_FLAGS ||
	    count > qp->conf.max_send_sge || (qp->conf.type == RNIC_QP_UD && !wr->ah))
		return false;
	*length = rnic_sges_length(RNIC_WR_SGES(wr), count);
	if (bit & RNIC_OPS_ATOMIC && (count != 1 || *length != sizeof(uint64_t)))
		return false;
	if (wr->flags & RNIC_WR_INLINE && (bit & RNIC_OPS_FETCH || *length > qp->conf.max_inline))
		return false;
	return *length <= qp->max_message;
}

static inline void
store(struct eng_sq *sq, const struct rnic_wr *wr, uint32_t length)
{
	size_t slot = sq->posted & sq->mask;
	uint8_t *extra = sq->extra + slot * sq->extra_size;
	struct rnic_wr *copy = &sq->wrs[slot];

	*copy = *wr;
	if (wr->flags & RNIC_WR_INLINE) {
		const struct rnic_sge *sges = RNIC_WR_SGES(wr);

		copy->sge = (struct rnic_sge){extra, length, 0};
		copy->list_len = 0;
		for (unsigned int i = 0; i < RNIC_WR_SGE_COUNT(wr); i++)
			if (sges[i].length)
				extra = mempcpy(extra, sges[i].addr, sges[i].length);
	} else if (wr->list_len == 1) {
		copy->sge = wr->list[0];
		copy->list_len = 0;
	} else if (wr->list_len) {
		copy->list = memcpy(extra, wr->list, wr->list_len * sizeof(*wr->list));
	}
	eng_sq_record(sq, sq->posted, wr, length);
	sq->posted++;
}

uint16_t
eng_sq_append(struct eng_qp *qp, const struct rnic_wr *wr, uint16_t n)
{
	uint16_t room = RTE_MIN((uint32_t)n, eng_sq_space(&qp->sq)), taken;
	uint64_t length;

	for (taken = 0; taken < room && is_valid(qp, &wr[taken], &length); taken++)
		store(&qp->sq, &wr[taken], (uint32_t)length);
	if (unlikely(qp->state == ENG_QP_CLOSED))
		eng_sq_retire(qp);
	if (taken < n)
		errno = taken < room ? EINVAL : ENOSPC;
	return taken;
}

uint16_t
eng_sq_post(struct eng_qp *qp, const struct rnic_wr *wr, uint16_t n)
{
	if (qp->state == ENG_QP_RUNNING)
		eng_qp_schedule(qp);
	return eng_sq_append(qp, wr, n);
}

/* Returns whether the request is out of the way. Like a failure, it waits for those before it. */
static bool
run_local(struct eng_qp *qp, const struct rnic_wr *wr)
{
	struct eng_sq *sq = &qp->sq;
	enum eng_fault fault;

	if (eng_sq_done(sq) != sq->started)
		return false;
	fault = qp->eng->ops->run_local(qp, wr);
	if (fault) {
		eng_sq_fail(qp, sq->started, RNIC_STATUS_LOCAL_PROTECTION, fault);
		return false;
	}
	sq->acked = ++sq->started;
	eng_sq_retire(qp);
	return true;
}

static bool
may_start(struct eng_qp *qp, const struct rnic_wr *wr)
{
	struct eng_sq *sq = &qp->sq;
	bool fetches = eng_op_fetches(wr->opcode);
	enum rnic_status status = RNIC_STATUS_LOCAL_PROTECTION;
	enum eng_fault fault = ENG_FAULT_NONE;

	if (sq->fetching &&
	    (wr->flags & RNIC_WR_FENCE || (fetches && sq->fetching >= qp->initiator_depth)))
		return false;
	if (fetches && qp->initiator_depth == 0) {
		status = RNIC_STATUS_LOCAL_OPERATION;
		fault = ENG_FAULT_READ_DEPTH;
	} else if (!(wr->flags & RNIC_WR_INLINE)) {
		fault = eng_sges_check(qp, RNIC_WR_SGES(wr), RNIC_WR_SGE_COUNT(wr),
				       fetches ? RNIC_ACCESS_LOCAL_WRITE : 0);
	}
	if (fault && eng_sq_done(sq) == sq->started)
		eng_sq_fail(qp, sq->started, status, fault);
	return !fault;
}

const struct rnic_wr *
eng_sq_next(struct eng_qp *qp)
{
	while (qp->sq.started != qp->sq.posted && qp->state == ENG_QP_RUNNING) {
		const struct rnic_wr *wr = eng_sq_wr(&qp->sq, qp->sq.started);

		if (likely(wr->opcode != ENG_OP_LOCAL))
			return may_start(qp, wr) ? wr : NULL;
		if (!run_local(qp, wr))
			break;
	}
	return NULL;
}

enum eng_fault
eng_sq_gather(struct eng_qp *qp, const struct rnic_wr *wr, uint32_t offset, void *to,
	      uint32_t length)
{
	if (wr->flags & RNIC_WR_INLINE) {
		memcpy(to, (const uint8_t *)wr->sge.addr + offset, length);
		return ENG_FAULT_NONE;
	}
	return eng_sges_copy(qp, RNIC_WR_SGES(wr), RNIC_WR_SGE_COUNT(wr), offset, to, length, 0);
}

enum eng_fault
eng_sq_scatter(struct eng_qp *qp, const struct rnic_wr *wr, uint32_t offset, const void *from,
	       uint32_t length)
{
	return eng_sges_copy(qp, RNIC_WR_SGES(wr), RNIC_WR_SGE_COUNT(wr), offset,
			     (void *)(uintptr_t)from, length, RNIC_ACCESS_LOCAL_WRITE);
}

void
eng_sq_fetched(struct eng_qp *qp)
{
	struct eng_sq *sq = &qp->sq;

	eng_sq_ack(qp, ++sq->oldest_fetch);
	if (--sq->fetching)
		while (!eng_op_fetches(eng_sq_tag(sq, sq->oldest_fetch)->opcode))
			sq->oldest_fetch++;
}

/* Returns false if the CQ has no room. */
static inline bool
complete(struct eng_qp *qp, const struct eng_tag *tag, uint8_t status, uint8_t fault)
{
	struct eng_cq *cq = qp->conf.send_cq;
	struct rnic_wc for_ring, *wc;

	if (unlikely(!eng_cq_has_room(cq))) {
		eng_wait_join(&qp->send_room, &cq->waiters);
		return false;
	}
	/* It is built in place: a copy would stall on the members that were just stored. */
	wc = likely(cq->direct != cq->direct_end) ? cq->direct++ : &for_ring;
	*wc = (struct rnic_wc){.id = tag->id,
			       .qp_num = qp->conf.num,
			       .status = status,
			       .opcode = tag->opcode,
			       .length = status ? 0 : tag->length,
			       .vendor_error = fault};
	if (wc == &for_ring)
		eng_cq_push_ring(cq, qp, wc);
	return true;
}

static void
flush(struct eng_qp *qp)
{
	struct eng_sq *sq = &qp->sq;

	for (; sq->retired < sq->posted; sq->retired++) {
		bool culprit = sq->retired == sq->failed;

		if (!complete(qp, eng_sq_tag(sq, sq->retired),
			      culprit ? sq->failure : RNIC_STATUS_FLUSHED, culprit ? sq->fault : 0))
			break;
		qp->failed++;
	}
}

void
eng_sq_retire(struct eng_qp *qp)
{
	struct eng_sq *sq = &qp->sq;
	uint64_t index = sq->retired, done = eng_sq_done(sq);

	for (; index < done; index++) {
		const struct eng_tag *tag = eng_sq_tag(sq, index);

		if (tag->flags & RNIC_WR_SIGNALED && !complete(qp, tag, RNIC_STATUS_OK, 0))
			break;
	}
	sq->retired = index;
	if (unlikely(qp->state == ENG_QP_CLOSED) && index >= done)
		flush(qp);
}
