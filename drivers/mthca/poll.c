/* SPDX-License-Identifier: BSD-3-Clause
 * Polling and arming a CQ (libmthca: cq.c). A CQE counts only if it names a QP of this CQ, and the
 * very request that is due. Whatever else happens is in errors.c.
 */

#include "datapath.h"
#include "wire/ib.h"

#define OPERATION(opcode) ((opcode) & ~RNIC_IB_SERVICE_MASK)
#define HAVE_IMMEDIATE                                               \
	(1U << RNIC_IB_SEND_LAST_IMM | 1U << RNIC_IB_SEND_ONLY_IMM | \
	 1U << RNIC_IB_WRITE_LAST_IMM | 1U << RNIC_IB_WRITE_ONLY_IMM)

enum outcome {
	MISFIT = -1,
	HIDDEN, /* it only freed slots */
	COMPLETION,
};

static __rte_always_inline enum outcome
take_send(struct mthca_queue_pair *qp, const struct mthca_cqe *cqe, struct rnic_wc *wc)
{
	struct rnic_wq *wq = &qp->hw.wq[RNIC_SIDE_SEND];
	uint32_t silent = mthca_cqe_distance(&qp->ring[RNIC_SIDE_SEND], wq, cqe);
	uint64_t position = wq->tail + silent;
	const struct rnic_wq_entry *entry = rnic_wq_entry(wq, position);

	if (unlikely(position >= wq->head || entry->span != silent))
		return MISFIT;
	rnic_wq_set_tail(wq, position + 1);
	if (unlikely(!(entry->flags & RNIC_WR_SIGNALED)))
		return HIDDEN;
	*wc = (struct rnic_wc){entry->id, qp->hw.qp.num, .opcode = entry->opcode,
			       .length = entry->length};
	return COMPLETION;
}

static __rte_always_inline void
describe_sender(const struct mthca_cqe *cqe, struct rnic_wc *wc)
{
	wc->flags |= mthca_get(cqe, MTHCA_CQE_GRH) ? RNIC_WC_GRH : 0;
	wc->sl = mthca_get(cqe, MTHCA_CQE_SL);
	wc->src_qp_num = mthca_get(cqe, MTHCA_CQE_RQPN);
	wc->src_lid = be16toh(cqe->rlid);
}

static __rte_always_inline enum outcome
take_receive(struct mthca_queue_pair *qp, const struct mthca_cqe *cqe, struct rnic_wc *wc)
{
	struct rnic_wq *wq = &qp->hw.wq[RNIC_SIDE_RECV];
	const struct rnic_wq_entry *entry = rnic_wq_entry(wq, wq->tail);
	uint32_t operation = OPERATION(cqe->opcode), length = be32toh(cqe->byte_count);

	if (unlikely(wq->tail == wq->head ||
		     mthca_cqe_distance(&qp->ring[RNIC_SIDE_RECV], wq, cqe)))
		return MISFIT;
	*wc = (struct rnic_wc){entry->id, qp->hw.qp.num, .opcode = RNIC_OP_RECV, .length = length};
	if (HAVE_IMMEDIATE >> operation & 1) {
		wc->flags = RNIC_WC_IMM;
		wc->imm = be32toh(cqe->imm);
		if (operation >= RNIC_IB_WRITE_FIRST)
			wc->opcode = RNIC_OP_RECV_WRITE_IMM;
	}
	/* The program will read that many bytes of its buffer. */
	if (unlikely(length > entry->length) && wc->opcode == RNIC_OP_RECV)
		return MISFIT;
	if (qp->hw.qp.conf.type == RNIC_QP_UD)
		describe_sender(cqe, wc);
	rnic_wq_set_tail(wq, wq->tail + 1);
	return COMPLETION;
}

static __rte_always_inline struct mthca_queue_pair *
find_qp(struct mthca_completion_queue *cq, const struct mthca_cqe *cqe, enum rnic_side side)
{
	const struct rnic_hw_dev *dev = container_of(cq->hw.cq.dev, struct rnic_hw_dev, dev);

	/* The library's part is first, so NULL stays NULL. */
	return (struct mthca_queue_pair *)rnic_qp_table_find(
		&dev->qp_table, mthca_get(cqe, MTHCA_CQE_QPN), side, &cq->hw);
}

static __rte_always_inline enum outcome
take_cqe(struct mthca_completion_queue *cq, const struct mthca_cqe *cqe, struct rnic_wc *wc)
{
	struct mthca_queue_pair *qp;
	enum outcome outcome;

	if (unlikely(mthca_cqe_failed(cqe))) {
		qp = find_qp(cq, cqe, mthca_cqe_side(cqe));
		outcome = qp ? (enum outcome)mthca_take_failure(qp, cqe, wc) : MISFIT;
	} else if (mthca_cqe_side(cqe) == RNIC_SIDE_SEND) {
		qp = find_qp(cq, cqe, RNIC_SIDE_SEND);
		outcome = likely(qp) ? take_send(qp, cqe, wc) : MISFIT;
	} else {
		qp = find_qp(cq, cqe, RNIC_SIDE_RECV);
		outcome = likely(qp) ? take_receive(qp, cqe, wc) : MISFIT;
	}
	return unlikely(outcome == MISFIT) && mthca_excuse_cqe(cq, qp) ? HIDDEN : outcome;
}

static __rte_noinline uint16_t
take_cqes(struct mthca_completion_queue *cq, struct rnic_wc *completions, uint16_t n)
{
	struct rnic_wc *wc = completions, *end = wc + n;
	uint32_t consumed = cq->consumed;

	while (wc != end) {
		struct mthca_cqe *cqe = &cq->ring[consumed & cq->mask];
		enum outcome outcome;

		if (!mthca_entry_is_ours(cqe))
			break;
		outcome = take_cqe(cq, cqe, wc);
		if (unlikely(outcome == MISFIT))
			break;
		wc += outcome;
		mthca_entry_give_back(cqe);
		consumed++;
	}
	mthca_cq_consume(cq, consumed);
	return wc - completions;
}

/* Most polls find nothing, and those save no registers and write no memory. */
static uint16_t
poll_burst(struct rnic_cq *base, struct rnic_wc *wc, uint16_t n)
{
	struct mthca_completion_queue *cq = mthca_completion_queue(base);

	return mthca_entry_is_ours(&cq->ring[cq->consumed & cq->mask]) ? take_cqes(cq, wc, n) : 0;
}

void
mthca_cq_start(struct mthca_completion_queue *cq, void *ring, uint32_t entries)
{
	cq->ring = ring;
	cq->mask = entries - 1;
	for (uint32_t i = 0; i < entries; i++)
		mthca_entry_give_back(&cq->ring[i]);
	rnic_hw_cq_init(&cq->hw, poll_burst, entries);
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

/* The other QPs' CQEs move up over the gaps, towards the newest, and keep their order. */
static void
remove_cqes(struct mthca_completion_queue *cq, uint32_t qp_num)
{
	uint32_t from = cq->consumed, to;

	while (from - cq->consumed < cq->mask && mthca_entry_is_ours(&cq->ring[from & cq->mask]))
		from++;
	for (to = from; from != cq->consumed;) {
		const struct mthca_cqe *cqe = &cq->ring[--from & cq->mask];

		if (mthca_get(cqe, MTHCA_CQE_QPN) != qp_num)
			cq->ring[--to & cq->mask] = *cqe;
	}
	for (; from != to; from++)
		mthca_entry_give_back(&cq->ring[from & cq->mask]);
	mthca_cq_consume(cq, to);
}

void
mthca_qp_stop(const struct mthca_queue_pair *qp)
{
	const struct rnic_qp *base = &qp->hw.qp;

	remove_cqes(mthca_completion_queue(base->conf.cq), base->num);
	if (base->conf.recv_cq != base->conf.cq)
		remove_cqes(mthca_completion_queue(base->conf.recv_cq), base->num);
}
