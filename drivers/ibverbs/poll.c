/* SPDX-License-Identifier: BSD-3-Clause
 * Polling: each burst is one verbs call, unless hidden completions took up its room.
 */

#include <rte_branch_prediction.h>
#include <rte_byteorder.h>

#include "cm.h"

static enum rnic_status
status_of(enum ibv_wc_status status)
{
	switch (status) {
	case IBV_WC_LOC_LEN_ERR:
	case IBV_WC_LOC_QP_OP_ERR:
	case IBV_WC_LOC_PROT_ERR:
	case IBV_WC_WR_FLUSH_ERR:
	case IBV_WC_BAD_RESP_ERR:
	case IBV_WC_LOC_ACCESS_ERR:
	case IBV_WC_REM_INV_REQ_ERR:
	case IBV_WC_REM_ACCESS_ERR:
	case IBV_WC_REM_OP_ERR:
	case IBV_WC_RETRY_EXC_ERR:
	case IBV_WC_RNR_RETRY_EXC_ERR:
	case IBV_WC_FATAL_ERR:
		return (enum rnic_status)status;
	default:
		return RNIC_STATUS_GENERAL;
	}
}

/* The QP that took one of an SRQ's receives. */
static inline struct verbs_qp *
taker_of(const struct verbs_slot *slot, uint32_t qp_num)
{
	struct verbs_srq *srq = container_of(slot->queue, struct verbs_srq, queue);
	/* Acquire: another thread may have just added the bucket's first QP. */
	struct verbs_qp *qp =
		__atomic_load_n(&srq->qps[qp_num % VERBS_SRQ_BUCKETS], __ATOMIC_ACQUIRE);

	while (qp && qp->base.num != qp_num)
		qp = qp->next_in_bucket;
	return qp;
}

static inline struct verbs_qp *
retire_shared(const struct ibv_wc *first, const struct ibv_wc *end)
{
	struct verbs_qp *qp = taker_of(verbs_slot_of(first), first->qp_num);

	verbs_srq_retire(first, end);
	if (likely(qp))
		verbs_count(&qp->shared_receives_done, end - first);
	return qp;
}

/*
 * A device raises no event for an error that it reports in a completion. A flush tells of an error
 * too, except on iWARP, where an orderly close flushes before it is announced.
 */
static void
close_on_failure(struct verbs_qp *qp, const struct rnic_wc *wc)
{
	const bool flushed = wc->status == RNIC_STATUS_FLUSHED;
	const struct rnic_closure why = {RNIC_EVENT_QP_ERROR, -EIO,
					 flushed ? RNIC_STATUS_GENERAL : wc->status};
	enum rnic_qp_state state = rnic_qp_state(&qp->base);

	if (state == RNIC_QP_CLOSED || (flushed && verbs_is_iwarp(qp->base.dev)))
		return;
	if (flushed)
		rnic_report_closed(&qp->base, &why, VERBS_UNTOLD_ERROR);
	else
		rnic_report_closed(&qp->base, &why, "a %s failed: %s (vendor error %#x)",
				   rnic_opcode_name(wc->opcode), rnic_status_name(wc->status),
				   wc->vendor_error);
	/* A failed send leaves the receive queue of a UC or UD QP running. */
	verbs_qp_stop(qp);
	/* A responder keeps quiet, or its disconnect might overtake the NAK that tells why. */
	if (state == RNIC_QP_CONNECTED && qp->conn && !flushed && wc->opcode < RNIC_OP_RECV)
		verbs_conn_hang_up(qp->conn);
}

/* Returns whether the program gets a completion. */
static __rte_noinline bool
take_failure(struct rnic_wc *out, struct verbs_slot *slot, const struct ibv_wc *in)
{
	struct verbs_queue *queue = slot->queue;
	struct verbs_qp *qp = queue->qp;

	if (slot->label.kind == VERBS_SHARED_RECEIVE)
		qp = retire_shared(in, in + 1);
	else if (verbs_queue_distance(queue, queue->done, slot->index) < verbs_queue_used(queue))
		verbs_slot_retire(slot);
	else
		return false; /* a drain has already flushed it */
	if (!qp)
		return false;
	*out = (struct rnic_wc){slot->id, qp->base.num, status_of(in->status), slot->label.opcode,
				.vendor_error = in->vendor_err};
	verbs_count(&qp->failed, 1);
	close_on_failure(qp, out);
	return true;
}

static inline uint64_t
word_at(const void *bytes)
{
	uint64_t word;

	memcpy(&word, bytes, sizeof(word));
	return word;
}

/* What a run of completions has to compare and to copy. Each combination gets a loop of its own. */
enum trait {
	HAS_FLAGS = 1 << 0,
	HAS_IMMEDIATE = 1 << 1,
	HAS_SOURCE = 1 << 2,
	IS_SHARED = 1 << 3,
};

/* Translates successes for as long as they are of the first one's queue and sort. */
static __rte_always_inline const struct ibv_wc *
copy_run(struct rnic_wc *restrict out, const struct ibv_wc *in, const struct ibv_wc *end,
	 unsigned int traits)
{
	const struct verbs_slot *slot = verbs_slot_of(in);
	const uint64_t label = word_at(&slot->label), status_and_opcode = word_at(&in->status);
	const uint32_t qp_num = in->qp_num, flags = in->wc_flags;
	const struct rnic_wc first = {
		.qp_num = qp_num,
		.opcode = traits & HAS_IMMEDIATE ? (uint8_t)in->opcode : slot->label.opcode,
		.flags = traits & HAS_FLAGS ? flags & (RNIC_WC_GRH | RNIC_WC_IMM) : 0,
	};
	const uint64_t start = word_at(&first.qp_num);

	for (; in != end; in++, out++) {
		slot = verbs_slot_of(in);
		if (word_at(&in->status) != status_and_opcode ||
		    (traits & IS_SHARED && in->qp_num != qp_num) ||
		    word_at(&slot->label) != label || (traits & HAS_FLAGS && in->wc_flags != flags))
			break;
		out->id = slot->id;
		memcpy(&out->qp_num, &start, sizeof(start));
		out->length = in->byte_len;
		if (traits & HAS_IMMEDIATE)
			out->imm = rte_be_to_cpu_32(in->imm_data);
		if (traits & HAS_SOURCE) {
			out->src_qp_num = in->src_qp;
			out->src_lid = in->slid;
			out->sl = in->sl;
		}
	}
	return in;
}

static __rte_always_inline const struct ibv_wc *
copy_receives(struct rnic_wc *out, const struct ibv_wc *in, const struct ibv_wc *end,
	      const struct verbs_qp *qp, unsigned int traits)
{
	const bool immediate = in->wc_flags & IBV_WC_WITH_IMM;

	traits |= HAS_FLAGS;
	if (qp && qp->base.conf.type == RNIC_QP_UD)
		return immediate ? copy_run(out, in, end, traits | HAS_SOURCE | HAS_IMMEDIATE)
				 : copy_run(out, in, end, traits | HAS_SOURCE);
	return immediate ? copy_run(out, in, end, traits | HAS_IMMEDIATE)
			 : copy_run(out, in, end, traits);
}

static __rte_always_inline struct rnic_wc *
translate(struct rnic_wc *out, const struct ibv_wc *in, const struct ibv_wc *end)
{
	for (const struct ibv_wc *next; in < end; in = next) {
		struct verbs_slot *slot = verbs_slot_of(in);

		next = in + 1;
		if (unlikely(in->status != IBV_WC_SUCCESS)) {
			out += take_failure(out, slot, in);
		} else if (slot->label.kind == VERBS_UNSIGNALED) {
			verbs_slot_retire(slot);
		} else if (slot->label.kind == VERBS_SHARED_RECEIVE) {
			next = copy_receives(out, in, end, taker_of(slot, in->qp_num), IS_SHARED);
			out += retire_shared(in, next) ? next - in : 0;
		} else {
			next = slot->label.kind == VERBS_SIGNALED
				       ? copy_run(out, in, end, 0)
				       : copy_receives(out, in, end, slot->queue->qp, 0);
			verbs_slot_retire(verbs_slot_of(next - 1));
			out += next - in;
		}
	}
	return out;
}

/* `source` stores up to `n` completions, and returns how many. */
static __rte_always_inline uint16_t
poll_from(struct verbs_cq *cq, struct rnic_wc *wc, uint16_t n,
	  int (*source)(struct verbs_cq *cq, int n, const struct ibv_wc **found))
{
	struct rnic_wc *out = wc;
	int wanted = n, got;

	while (wanted > 0) {
		const struct ibv_wc *in;

		got = source(cq, wanted, &in);
		out = translate(out, in, in + got);
		if (got < wanted)
			break;
		wanted = n - (out - wc);
	}
	return out - wc;
}

static __rte_always_inline int
from_device(struct verbs_cq *cq, int n, const struct ibv_wc **found)
{
	*found = cq->polled;
	return verbs_cq_poll_device(cq, n, cq->polled);
}

static __rte_always_inline int
from_backlog(struct verbs_cq *cq, int n, const struct ibv_wc **found)
{
	n = RTE_MIN((uint32_t)n, cq->backlog_end - cq->backlog_first);
	*found = cq->backlog + cq->backlog_first;
	cq->backlog_first += n;
	return n;
}

uint16_t
verbs_poll(struct rnic_cq *base, struct rnic_wc *wc, uint16_t n)
{
	return poll_from(VERBS_CQ(base), wc, n, from_device);
}

uint16_t
verbs_poll_backlog(struct rnic_cq *base, struct rnic_wc *wc, uint16_t n)
{
	struct verbs_cq *cq = VERBS_CQ(base);
	uint16_t taken = poll_from(cq, wc, n, from_backlog);

	if (cq->backlog_first < cq->backlog_end)
		return taken;
	rnic_cq_set_poll(base, verbs_poll);
	return taken + verbs_poll(base, wc + taken, n - taken);
}
