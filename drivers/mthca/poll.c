/* SPDX-License-Identifier: BSD-3-Clause
 * Polling and arming a CQ (libmthca: cq.c). A CQE counts only if it names a QP of this CQ, and the
 * very request that is due. Whatever else happens is in errors.c.
 */

#include "datapath.h"
#include "pmd/burst.h"
#include "wire/ib.h"

#define OPERATION(opcode) ((opcode) & ~RNIC_IB_SERVICE_MASK)
#define HAVE_IMMEDIATE                                               \
	(1U << RNIC_IB_SEND_LAST_IMM | 1U << RNIC_IB_SEND_ONLY_IMM | \
	 1U << RNIC_IB_WRITE_LAST_IMM | 1U << RNIC_IB_WRITE_ONLY_IMM)

/* Where a poll has got to. */
struct cursor {
	struct mthca_cqe *cqe;
	uint32_t consumed;
	struct rnic_wc *wc, *end;
};

/* The take_*() return false, and take nothing, unless the CQE fits the queue's oldest requests. */

static __rte_always_inline bool
take_send(struct mthca_queue_pair *qp, struct cursor *at)
{
	struct rnic_wq *wq = &qp->hw.wq[RNIC_SIDE_SEND];
	uint32_t silent = mthca_cqe_distance(&qp->ring[RNIC_SIDE_SEND], wq, at->cqe);
	uint64_t position = wq->tail + silent;
	const struct rnic_wq_entry *entry = rnic_wq_entry(wq, position);

	if (unlikely(position >= wq->head || entry->span != (uint16_t)silent))
		return false;
	rnic_wq_set_tail(wq, position + 1);
	/* A hidden CQE only frees slots. */
	if (likely(entry->flags & RNIC_WR_SIGNALED))
		rnic_wc_succeed(at->wc++, entry->id, qp->hw.qp.num, entry->opcode, entry->length);
	return true;
}

static __rte_always_inline void
describe_message(const struct mthca_queue_pair *qp, const struct mthca_cqe *cqe, struct rnic_wc *wc)
{
	if (HAVE_IMMEDIATE >> OPERATION(cqe->opcode) & 1) {
		wc->flags = RNIC_WC_IMM;
		wc->imm = be32toh(cqe->imm);
		if (OPERATION(cqe->opcode) >= RNIC_IB_WRITE_FIRST)
			wc->opcode = RNIC_OP_RECV_WRITE_IMM;
	}
	if (qp->hw.qp.conf.type == RNIC_QP_UD) {
		wc->flags |= mthca_get(cqe, MTHCA_CQE_GRH) ? RNIC_WC_GRH : 0;
		wc->sl = mthca_get(cqe, MTHCA_CQE_SL);
		wc->src_qp_num = mthca_get(cqe, MTHCA_CQE_RQPN);
		wc->src_lid = be16toh(cqe->rlid);
	}
}

/* A `plain` message has neither immediate data nor a sender to tell of. */
static __rte_always_inline bool
take_receive(struct mthca_queue_pair *qp, struct cursor *at, bool plain)
{
	struct rnic_wq *wq = &qp->hw.wq[RNIC_SIDE_RECV];
	uint64_t position = wq->tail;
	const struct rnic_wq_entry *entry = rnic_wq_entry(wq, position);
	uint32_t length = be32toh(__atomic_load_n(&at->cqe->byte_count, __ATOMIC_RELAXED));

	if (unlikely(position == wq->head ||
		     mthca_cqe_distance(&qp->ring[RNIC_SIDE_RECV], wq, at->cqe)))
		return false;
	rnic_wc_succeed(at->wc, entry->id, qp->hw.qp.num, RNIC_OP_RECV, length);
	if (!plain)
		describe_message(qp, at->cqe, at->wc);
	/* The program will read that many bytes of its buffer. */
	if (unlikely(length > entry->length) && (plain || at->wc->opcode == RNIC_OP_RECV))
		return false;
	rnic_wq_set_tail(wq, position + 1);
	at->wc++;
	return true;
}

static __rte_always_inline void
advance(const struct mthca_completion_queue *cq, struct cursor *at)
{
	mthca_entry_give_back(at->cqe);
	at->cqe = &cq->ring[++at->consumed & cq->mask];
}

/* The opcode, the side and the owner. */
static __rte_always_inline uint32_t
last_word(const struct mthca_cqe *cqe)
{
	return __atomic_load_n((const uint32_t *)&cqe->opcode, __ATOMIC_RELAXED);
}

/* Takes CQEs while they are like the first, so that those share its look-up and its tests. */
static __rte_always_inline bool
take_run(struct mthca_completion_queue *cq, struct mthca_queue_pair *qp, struct cursor *at,
	 enum rnic_side side, bool plain)
{
	uint32_t kind = last_word(at->cqe), qpn = at->cqe->qpn;

	do {
		if (!(side == RNIC_SIDE_SEND ? take_send(qp, at) : take_receive(qp, at, plain)))
			return false;
		advance(cq, at);
		if (at->wc == at->end || last_word(at->cqe) != kind)
			break;
		/* The rest of the CQE, and the data that it announces, are read after its owner. */
		rte_io_rmb();
	} while (at->cqe->qpn == qpn);
	return true;
}

static __rte_always_inline struct mthca_queue_pair *
find_qp(struct mthca_completion_queue *cq, const struct mthca_cqe *cqe, enum rnic_side side)
{
	const struct rnic_hw_dev *dev = container_of(cq->hw.cq.dev, struct rnic_hw_dev, dev);
	struct mthca_queue_pair *qp = cq->recent[side];

	if (likely(qp && qp->hw.qp.num == be32toh(cqe->qpn)))
		return qp;
	/* The library's part is first, so NULL stays NULL. */
	cq->recent[side] = (struct mthca_queue_pair *)rnic_qp_table_find(
		&dev->qp_table, MTHCA_GET(MTHCA_CQE_QPN, be32toh(cqe->qpn)), side, &cq->hw);
	return cq->recent[side];
}

/* Returns false at an odd CQE. */
static __rte_always_inline bool
take_successes(struct mthca_completion_queue *cq, struct cursor *at)
{
	struct mthca_queue_pair *qp;

	if (unlikely(mthca_cqe_failed(at->cqe)))
		return false;
	if (mthca_cqe_side(at->cqe) == RNIC_SIDE_SEND) {
		qp = find_qp(cq, at->cqe, RNIC_SIDE_SEND);
		return likely(qp) && take_run(cq, qp, at, RNIC_SIDE_SEND, false);
	}
	qp = find_qp(cq, at->cqe, RNIC_SIDE_RECV);
	if (unlikely(!qp))
		return false;
	if (HAVE_IMMEDIATE >> OPERATION(at->cqe->opcode) & 1 || qp->hw.qp.conf.type == RNIC_QP_UD)
		return take_run(cq, qp, at, RNIC_SIDE_RECV, false);
	return take_run(cq, qp, at, RNIC_SIDE_RECV, true);
}

/* The first CQE is ours, and `n` is not 0. */
static __rte_noinline uint16_t
take_cqes(struct mthca_completion_queue *cq, struct rnic_wc *wc, size_t n, struct mthca_cqe *first)
{
	struct cursor at = {first, cq->consumed, wc, wc + n};

	do {
		int given;

		if (likely(take_successes(cq, &at)))
			continue;
		given = mthca_take_odd_cqe(cq, find_qp(cq, at.cqe, mthca_cqe_side(at.cqe)), at.cqe,
					   at.wc);
		if (given < 0)
			break;
		at.wc += given;
		advance(cq, &at);
	} while (at.wc != at.end && mthca_entry_is_ours(at.cqe));
	mthca_cq_consume(cq, at.consumed);
	return at.wc - wc;
}

/* Most polls find nothing, and those save no registers and write no memory. */
static uint16_t
poll_burst(struct rnic_cq *base, struct rnic_wc *wc, uint16_t n)
{
	struct mthca_completion_queue *cq = mthca_completion_queue(base);
	struct mthca_cqe *first = &cq->ring[cq->consumed & cq->mask];

	return mthca_entry_is_ours(first) && n ? take_cqes(cq, wc, n, first) : 0;
}

/* The other QPs' CQEs move up over the gaps, towards the newest, and keep their order. */
static void
purge(struct rnic_hw_cq *hw)
{
	struct mthca_completion_queue *cq = mthca_completion_queue(&hw->cq);
	uint32_t from = cq->consumed, to;

	while (from - cq->consumed < cq->mask && mthca_entry_is_ours(&cq->ring[from & cq->mask]))
		from++;
	for (to = from; from != cq->consumed;) {
		const struct mthca_cqe *cqe = &cq->ring[--from & cq->mask];

		if (!rnic_hw_cqe_is_stale(hw, mthca_get(cqe, MTHCA_CQE_QPN)))
			cq->ring[--to & cq->mask] = *cqe;
	}
	for (; from != to; from++)
		mthca_entry_give_back(&cq->ring[from & cq->mask]);
	mthca_cq_consume(cq, to);
}

void
mthca_cq_start(struct mthca_completion_queue *cq, void *ring, uint32_t entries)
{
	cq->ring = ring;
	cq->mask = entries - 1;
	for (uint32_t i = 0; i < entries; i++)
		mthca_entry_give_back(&cq->ring[i]);
	rnic_hw_cq_init(&cq->hw, poll_burst, purge, entries);
}

/*
 * The card ignores a request whose sequence number misses an event. The control thread has then
 * yet to count that event, and wakes the owner when it does.
 */
int
mthca_cq_arm(struct rnic_cq *base, bool solicited_only)
{
	struct mthca_completion_queue *cq = mthca_completion_queue(base);
	uint32_t command = solicited_only ? MTHCA_CQ_ARM_SOLICITED : MTHCA_CQ_ARM_NEXT;
	uint32_t sequence, request;

	rnic_hw_cq_arm(&cq->hw);
	sequence = __atomic_load_n(&cq->events, __ATOMIC_RELAXED) + 1;
	request = MTHCA_SET(MTHCA_RECORD_QN, cq->number) |
		  MTHCA_SET(MTHCA_RECORD_TYPE, MTHCA_RECORD_CQ_ARM) |
		  MTHCA_SET(MTHCA_RECORD_ARM_SN, sequence) |
		  MTHCA_SET(MTHCA_RECORD_ARM_COMMAND, command);
	/* One store, since the card may read the record at any time. */
	__atomic_store_n((__be64 *)cq->arm_record, htobe64((uint64_t)cq->consumed << 32 | request),
			 __ATOMIC_RELAXED);
	mthca_ring_doorbell(&cq->uar, MTHCA_CQ_DOORBELL,
			    MTHCA_SET(MTHCA_CQ_DB_SN, sequence) |
				    MTHCA_SET(MTHCA_CQ_DB_COMMAND, command) | cq->number,
			    cq->consumed);
	return 0;
}

void
mthca_qp_stop(const struct mthca_queue_pair *qp)
{
	const struct rnic_qp *base = &qp->hw.qp;

	mthca_completion_queue(base->conf.cq)->recent[RNIC_SIDE_SEND] = NULL;
	mthca_completion_queue(base->conf.recv_cq)->recent[RNIC_SIDE_RECV] = NULL;
	rnic_hw_qp_disown_cqes(base);
}
