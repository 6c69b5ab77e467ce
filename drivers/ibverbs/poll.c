/* SPDX-License-Identifier: BSD-3-Clause
 * Polling: each burst is one verbs call, unless hidden completions took up its room.
 */

#include <rte_branch_prediction.h>
#include <rte_byteorder.h>

#include "cm.h"

#define BLOCK 8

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

/*
 * Few devices raise an event for an error that they report in a completion. irdma does, and its
 * vaguer event may come first. A flush tells of an error too, except on iWARP, where an orderly
 * close flushes before it is announced.
 */
static void
close_on_failure(struct verbs_qp *qp, const struct rnic_wc *wc)
{
	const bool flushed = wc->status == RNIC_STATUS_FLUSHED;
	const struct rnic_closure why = {RNIC_EVENT_QP_ERROR, -EIO,
					 flushed ? RNIC_STATUS_GENERAL : wc->status};
	enum rnic_qp_state state = rnic_qp_state(&qp->base);
	char reason[RNIC_REASON_SIZE] = VERBS_UNTOLD_ERROR;

	if (flushed && (state == RNIC_QP_CLOSED || verbs_is_iwarp(qp->base.dev)))
		return;
	if (!flushed)
		snprintf(reason, sizeof(reason), "a %s failed: %s (vendor error %#x)",
			 rnic_opcode_name(wc->opcode), rnic_status_name(wc->status),
			 wc->vendor_error);
	if (!rnic_report_closed(&qp->base, &why, "%s", reason) && !flushed)
		rnic_report_cause(&qp->base, why.status, reason);
	if (state == RNIC_QP_CLOSED)
		return;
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

	if (slot->label.kind == VERBS_SHARED_RECEIVE) {
		verbs_srq_retire(slot);
		qp = taker_of(slot, in->qp_num);
		if (!qp)
			return false;
		verbs_count(&qp->shared_receives_done, 1);
	} else if (verbs_queue_distance(queue, queue->done, slot->index) <
		   verbs_queue_used(queue)) {
		verbs_slot_retire(slot);
	} else {
		return false; /* a drain has already flushed it */
	}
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

/* The completions that are left to translate, and where the next one goes. */
struct batch {
	const struct ibv_wc *in, *end;
	struct rnic_wc *out;
};

/*
 * What a run of successes has to compare and to copy. Each combination gets a loop of its own, and
 * a run of sends has none of these.
 */
enum trait {
	IS_RECEIVE = 1 << 0,
	IS_SHARED = 1 << 1,
	HAS_IMMEDIATE = 1 << 2,
	HAS_SOURCE = 1 << 3,
};

/* What the completions of a run have in common: their queue, their opcode and their flags. */
struct run {
	uint64_t status_and_opcode;
	uint64_t label; /* a send's own; for a receive, the same 8 bytes of struct rnic_wc */
	uint32_t qp_num, flags;
	struct verbs_slot *top; /* of an SRQ's free slots */
};

static __rte_always_inline bool
take_if_alike(struct run *run, struct rnic_wc *restrict out, const struct ibv_wc *in,
	      unsigned int traits)
{
	struct verbs_slot *slot = verbs_slot_of(in);

	if (word_at(&in->status) != run->status_and_opcode)
		return false;
	if (!(traits & IS_RECEIVE)) {
		if (word_at(&slot->label) != run->label)
			return false;
		memcpy(out, slot, offsetof(struct rnic_wc, length));
	} else {
		if (in->qp_num != run->qp_num || in->wc_flags != run->flags)
			return false;
		out->id = slot->id;
		memcpy(&out->qp_num, &run->label, sizeof(run->label));
	}
	out->length = in->byte_len;
	if (traits & HAS_IMMEDIATE)
		out->imm = rte_be_to_cpu_32(in->imm_data);
	if (traits & HAS_SOURCE) {
		out->src_qp_num = in->src_qp;
		out->src_lid = in->slid;
		out->sl = in->sl;
	}
	if (traits & IS_SHARED)
		run->top = verbs_srq_push(run->top, slot);
	return true;
}

/* Returns how many it took, in blocks so that the bounds are seldom looked at. */
static __rte_always_inline size_t
take_alike(struct run *run, const struct batch *batch, unsigned int traits)
{
	const struct ibv_wc *in = batch->in;
	struct rnic_wc *out = batch->out;

	for (; batch->end - in >= BLOCK; in += BLOCK, out += BLOCK)
		for (size_t i = 0; i < BLOCK; i++)
			if (unlikely(!take_if_alike(run, out + i, in + i, traits)))
				return out - batch->out + i;
	while (in != batch->end && take_if_alike(run, out, in++, traits))
		out++;
	return out - batch->out;
}

static __rte_always_inline void
take_run(struct batch *batch, unsigned int traits)
{
	const struct ibv_wc *in = batch->in;
	struct verbs_slot *slot = verbs_slot_of(in);
	struct run run = {word_at(&in->status), word_at(&slot->label), in->qp_num, in->wc_flags,
			  slot->queue->head};
	size_t count;

	if (traits & IS_RECEIVE)
		run.label = in->qp_num | (uint64_t)(uint8_t)in->opcode << 40 |
			    (uint64_t)(in->wc_flags & (RNIC_WC_GRH | RNIC_WC_IMM)) << 48;
	count = take_alike(&run, batch, traits);
	batch->in += count;
	batch->out += count;
	if (traits & IS_SHARED)
		slot->queue->head = run.top;
	else
		verbs_slot_retire(verbs_slot_of(batch->in - 1));
}

static __rte_always_inline void
take_receives(struct batch *batch, const struct verbs_qp *qp, unsigned int traits)
{
	const bool immediate = batch->in->wc_flags & IBV_WC_WITH_IMM;

	if (qp->base.conf.type != RNIC_QP_UD && !immediate)
		take_run(batch, traits);
	else if (qp->base.conf.type != RNIC_QP_UD)
		take_run(batch, traits | HAS_IMMEDIATE);
	else if (!immediate)
		take_run(batch, traits | HAS_SOURCE);
	else
		take_run(batch, traits | HAS_SOURCE | HAS_IMMEDIATE);
}

static __rte_always_inline void
take_shared_receives(struct batch *batch, struct verbs_slot *slot)
{
	struct verbs_qp *qp = taker_of(slot, batch->in->qp_num);
	const struct rnic_wc *first = batch->out;

	if (unlikely(!qp)) {
		verbs_srq_retire(slot);
		batch->in++;
		return;
	}
	take_receives(batch, qp, IS_RECEIVE | IS_SHARED);
	container_of(slot->queue, struct verbs_srq, queue)->free += batch->out - first;
	verbs_count(&qp->shared_receives_done, batch->out - first);
}

/* Returns how many of the `count` completions the program gets. */
static __rte_always_inline uint16_t
translate(struct rnic_wc *wc, const struct ibv_wc *in, int count)
{
	struct batch batch = {in, in + count, wc};

	while (batch.in != batch.end) {
		struct verbs_slot *slot = verbs_slot_of(batch.in);

		if (unlikely(batch.in->status != IBV_WC_SUCCESS)) {
			batch.out += take_failure(batch.out, slot, batch.in++);
		} else if (slot->label.kind == VERBS_SIGNALED) {
			take_run(&batch, 0);
		} else if (slot->label.kind == VERBS_RECEIVE) {
			take_receives(&batch, slot->queue->qp, IS_RECEIVE);
		} else if (slot->label.kind == VERBS_SHARED_RECEIVE) {
			take_shared_receives(&batch, slot);
		} else {
			verbs_slot_retire(slot);
			batch.in++;
		}
	}
	return batch.out - wc;
}

static __rte_noinline __rte_cold uint16_t
translate_rarely(struct rnic_wc *wc, const struct ibv_wc *in, int count)
{
	return translate(wc, in, count);
}

/* A short count must mean an empty CQ, so what hidden completions took up is polled again. */
static __rte_noinline uint16_t
poll_again(struct verbs_cq *cq, struct rnic_wc *wc, uint16_t n, uint16_t taken)
{
	while (taken < n) {
		int wanted = n - taken, got = verbs_cq_poll_device(cq, wanted, cq->polled);

		taken += translate_rarely(wc + taken, cq->polled, got);
		if (got < wanted)
			break;
	}
	return taken;
}

uint16_t
verbs_poll(struct rnic_cq *base, struct rnic_wc *wc, uint16_t n)
{
	struct verbs_cq *cq = VERBS_CQ(base);
	int got = verbs_cq_poll_device(cq, n, cq->polled);
	uint16_t taken = translate(wc, cq->polled, got);

	return likely(taken == got) || got < n ? taken : poll_again(cq, wc, n, taken);
}

uint16_t
verbs_poll_backlog(struct rnic_cq *base, struct rnic_wc *wc, uint16_t n)
{
	struct verbs_cq *cq = VERBS_CQ(base);
	uint16_t taken = 0;

	while (taken < n && cq->backlog_first < cq->backlog_end) {
		const struct ibv_wc *entry = &cq->backlog[cq->backlog_first++];

		if (verbs_slot_of(entry))
			taken += translate_rarely(wc + taken, entry, 1);
	}
	if (cq->backlog_first == cq->backlog_end)
		rnic_cq_set_poll(base, verbs_poll);
	return poll_again(cq, wc, n, taken);
}
