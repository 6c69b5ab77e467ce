/* SPDX-License-Identifier: BSD-3-Clause
 * Polling and arming CQs. A CQE is believed only as far as it agrees with what was posted: its QP
 * is found by number and not by its cookie, and its index must be that of an outstanding WQE.
 */

#include "datapath.h"
#include "pmd/burst.h"
#include "wire/ib.h"

/* What makes a CQE the plain success of one WQE. */
#define DECISIVE                                                              \
	(IRDMA_VALID | IRDMA_MASK(IRDMA_CQ_SQ) | IRDMA_MASK(IRDMA_CQ_ERROR) | \
	 IRDMA_MASK(IRDMA_CQ_EXTCQE) | IRDMA_MASK(IRDMA_CQ_WQEIDX))
/* Such an error on a datagram's send means only that it may be lost (rdma-core, uk.c). */
#define IS_CONGESTION_DROP(major) ((major) >> 12 == 0xe)
#define DISCARDED                 UINT64_MAX

static struct rnic_hw_dev *
device_of(const struct irdma_completion_queue *cq)
{
	return container_of(cq->hw.cq.dev, struct rnic_hw_dev, dev);
}

static __rte_always_inline uint32_t
qp_num_in(const struct irdma_slot *cqe)
{
	return IRDMA_GET(IRDMACQ_QPID, irdma_load(&cqe->word[IRDMA_WORD(IRDMACQ_QPID)]));
}

static __rte_always_inline struct rnic_hw_qp *
find_qp(const struct irdma_completion_queue *cq, const struct irdma_slot *cqe, enum rnic_side side)
{
	return rnic_qp_table_find(&cq->qps, qp_num_in(cqe), side, &cq->hw);
}

static __rte_always_inline enum rnic_side
side_in(uint64_t header)
{
	return IRDMA_GET(IRDMA_CQ_SQ, header) ? RNIC_SIDE_SEND : RNIC_SIDE_RECV;
}

static __rte_cold __rte_noinline void
fault(struct rnic_hw_qp *qp, const char *reason)
{
	/* The device is of no use without the connection manager's QP. */
	if (qp->qp.num == RNIC_IB_QP_GSI)
		rnic_hw_distrust(container_of(qp->qp.dev, struct rnic_hw_dev, dev), reason);
	else
		rnic_hw_qp_fault(qp, RNIC_STATUS_GENERAL, reason);
}

/* The position of the outstanding request whose WQE is at `index`; the head if there is none. */
static uint64_t
find_request(const struct rnic_wq *wq, uint32_t index)
{
	uint64_t position = wq->tail;

	while (position != wq->head && rnic_wq_entry(wq, position)->span != index)
		position++;
	return position;
}

static __rte_cold __rte_noinline void
refuse_send(struct rnic_hw_qp *qp, uint32_t index)
{
	/* The opening WQE asks for no CQE, but Linux allows for one. */
	if (index != 0 || qp->wq[RNIC_SIDE_SEND].tail != 0 ||
	    irdma_queue_pair(&qp->qp)->generation != IRDMA_GEN_1)
		fault(qp, "the card completed a send out of order, or one that is not outstanding");
}

/* The complete_*() and take_*() give at most one completion, and return the place for the next. */

/* A signalled request always has a CQE of its own, so none is passed over. */
static __rte_always_inline struct rnic_wc *
complete_send(struct rnic_hw_qp *qp, uint64_t header, struct rnic_wc *wc)
{
	struct rnic_wq *wq = &qp->wq[RNIC_SIDE_SEND];
	uint16_t index = IRDMA_GET(IRDMA_CQ_WQEIDX, header);

	for (uint64_t position = wq->tail; likely(position != wq->head);) {
		const struct rnic_wq_entry *entry = rnic_wq_entry(wq, position++);
		bool signalled = entry->flags & RNIC_WR_SIGNALED;

		if (entry->span == index) {
			rnic_wq_set_tail(wq, position);
			if (likely(signalled))
				rnic_wc_succeed(wc++, entry->id, qp->qp.num, entry->opcode,
						entry->length);
			return wc;
		}
		if (unlikely(signalled))
			break;
	}
	refuse_send(qp, index);
	return wc;
}

/* A WRITE's length has nothing to do with the buffers of the receive that it takes. */
static __rte_always_inline struct rnic_wc *
complete_receive(struct rnic_hw_qp *qp, const struct irdma_slot *cqe, uint64_t header,
		 bool by_write, struct rnic_wc *wc)
{
	struct rnic_wq *wq = &qp->wq[RNIC_SIDE_RECV];
	uint64_t position = wq->tail;
	const struct rnic_wq_entry *entry = rnic_wq_entry(wq, position);
	uint32_t length = IRDMA_GET(IRDMACQ_PAYLDLEN, irdma_load(&cqe->word[0]));

	if (unlikely(position == wq->head ||
		     entry->span != (uint16_t)IRDMA_GET(IRDMA_CQ_WQEIDX, header) ||
		     (length > entry->length && !by_write))) {
		fault(qp, "the card completed a receive that is not the next, or beyond its end");
		return wc;
	}
	rnic_wq_set_tail(wq, position + 1);
	rnic_wc_succeed(wc, entry->id, qp->qp.num, by_write ? RNIC_OP_RECV_WRITE_IMM : RNIC_OP_RECV,
			length);
	if (unlikely(qp->qp.conf.type == RNIC_QP_UD)) {
		wc->flags = RNIC_WC_GRH;
		wc->src_qp_num = IRDMA_GET(IRDMACQ_UDSRCQPN,
					   irdma_load(&cqe->word[IRDMA_WORD(IRDMACQ_UDSRCQPN)])) &
				 RNIC_IB_24_BITS;
	}
	return wc + 1;
}

/*
 * The card gives one CQE for a whole flush, which lib/pmd makes up from its records. What is left
 * to do is to name the request that failed. The sends before that one have succeeded, so those that
 * want no completion get none; but a READ among them may still have been under way.
 */
static void
note_flush(struct irdma_queue_pair *qp, enum rnic_side side)
{
	struct rnic_wq *wq = &qp->hw.wq[side];
	union irdma_culprit culprit = {
		__atomic_load_n(&qp->ring[side].culprit.word, __ATOMIC_RELAXED)};
	uint64_t position = find_request(wq, culprit.index);

	if (!culprit.word || position == wq->head)
		return;
	rnic_wq_blame(wq, position, culprit.status, culprit.code);
	while (side == RNIC_SIDE_SEND && wq->tail != position) {
		const struct rnic_wq_entry *entry = rnic_wq_entry(wq, wq->tail);

		if (entry->flags & RNIC_WR_SIGNALED || entry->opcode == RNIC_OP_READ)
			break;
		rnic_wq_set_tail(wq, wq->tail + 1);
	}
}

/* For a CQE that reports an error, or names no QP of the CQ. */
static __rte_cold __rte_noinline struct rnic_wc *
take_error(struct irdma_completion_queue *cq, const struct irdma_slot *cqe, uint64_t header,
	   struct rnic_wc *wc)
{
	enum rnic_side side = side_in(header);
	struct rnic_hw_qp *qp = find_qp(cq, cqe, side);
	uint32_t major = IRDMA_GET(IRDMA_CQ_MAJERR, header);

	if (!qp) {
		if (!rnic_hw_cqe_is_stale(&cq->hw, qp_num_in(cqe)))
			rnic_hw_distrust(device_of(cq),
					 "a CQE names a QP that does not use its CQ");
		return wc;
	}
	if (major == IRDMA_FLUSH_MAJOR_ERR) {
		note_flush(irdma_queue_pair(&qp->qp), side);
		/* This does nothing if it was we who asked for the flush. */
		fault(qp, "the card flushed the QP by itself");
		return wc;
	}
	if (IS_CONGESTION_DROP(major) && side == RNIC_SIDE_SEND && qp->qp.conf.type == RNIC_QP_UD)
		return complete_send(qp, header, wc);
	rnic_wq_blame(&qp->wq[side],
		      find_request(&qp->wq[side], IRDMA_GET(IRDMA_CQ_WQEIDX, header)),
		      RNIC_STATUS_GENERAL, IRDMA_GET(IRDMA_CQ_MINERR, header));
	fault(qp, "the card failed a request, with a code that has no known meaning");
	return wc;
}

static __rte_noinline void
note_source(struct irdma_completion_queue *cq, const struct irdma_slot *extension, uint64_t present)
{
	if (IRDMA_GET(IRDMA_CQ_UDSMACVALID, present))
		irdma_reverse(cq->source_mac, &extension->word[IRDMA_WORD(IRDMA_CQ_UDSMAC)],
			      IRDMA_MAC_SIZE);
	cq->source_tci = IRDMA_GET(IRDMA_CQ_UDVLANVALID, present)
				 ? irdma_get(extension, IRDMA_CQ_UDVLAN)
				 : 0;
}

/* `present` is the extension's last word. */
static __rte_always_inline struct rnic_wc *
complete_extended_receive(struct irdma_completion_queue *cq, struct rnic_hw_qp *qp,
			  const struct irdma_slot *cqe, uint64_t header,
			  const struct irdma_slot *extension, uint64_t present, struct rnic_wc *wc)
{
	const uint64_t writes =
		UINT64_C(1) << RNIC_IB_WRITE_LAST_IMM | UINT64_C(1) << RNIC_IB_WRITE_ONLY_IMM;
	bool immediate = IRDMA_GET(IRDMA_CQ_IMMVALID, present);
	struct rnic_wc *next;

	if (qp->qp.conf.type == RNIC_QP_UD) {
		note_source(cq, extension, present);
		next = complete_receive(qp, cqe, header, false, wc);
	} else {
		next = complete_receive(qp, cqe, header,
					immediate && writes >> IRDMA_GET(IRDMACQ_OP, header) & 1,
					wc);
	}
	if (next != wc && immediate) {
		wc->flags |= RNIC_WC_IMM;
		wc->imm = IRDMA_GET(IRDMA_CQ_IMMDATALOW32, irdma_load(&extension->word[0]));
	}
	return next;
}

/* `extension` is NULL, as a constant, or the CQE's second slot. */
static __rte_always_inline struct rnic_wc *
take_cqe(struct irdma_completion_queue *cq, const struct irdma_slot *cqe, uint64_t header,
	 const struct irdma_slot *extension, uint64_t present, struct rnic_wc *wc)
{
	struct rnic_hw_qp *qp;

	if (unlikely(IRDMA_GET(IRDMA_CQ_ERROR, header)))
		return take_error(cq, cqe, header, wc);
	if (side_in(header) == RNIC_SIDE_SEND) {
		qp = find_qp(cq, cqe, RNIC_SIDE_SEND);
		return likely(qp) ? complete_send(qp, header, wc) : take_error(cq, cqe, header, wc);
	}
	qp = find_qp(cq, cqe, RNIC_SIDE_RECV);
	if (unlikely(!qp))
		return take_error(cq, cqe, header, wc);
	return extension ? complete_extended_receive(cq, qp, cqe, header, extension, present, wc)
			 : complete_receive(qp, cqe, header, false, wc);
}

/* Returns NULL if the card has not written the second slot yet. */
static __rte_noinline struct rnic_wc *
take_extended(struct irdma_completion_queue *cq, const struct irdma_slot *cqe, uint64_t header,
	      struct rnic_wc *wc)
{
	bool wraps = cqe + 1 == cq->end;
	const struct irdma_slot *extension = unlikely(wraps) ? cq->start : cqe + 1;
	uint64_t present;

	if (!irdma_is_new(&extension->word[IRDMA_HEADER_WORD],
			  cq->next.valid ^ (wraps ? IRDMA_VALID : 0), &present))
		return NULL;
	return take_cqe(cq, cqe, header, extension, present, wc);
}

static __rte_always_inline const struct irdma_slot *
advance(struct irdma_completion_queue *cq, const struct irdma_slot *cqe)
{
	if (likely(++cqe != cq->end))
		return cqe;
	cq->next.valid ^= IRDMA_VALID;
	return cq->start;
}

/* Goes on with a poll that has filled `first` up to `wc`. It has room, and the CQE is new. */
static __rte_noinline uint16_t
take_each(struct irdma_completion_queue *cq, struct rnic_wc *wc, const struct rnic_wc *end,
	  const struct irdma_slot *cqe, uint64_t header, const struct rnic_wc *first)
{
	do {
		if (unlikely(IRDMA_GET(IRDMA_CQ_EXTCQE, header))) {
			struct rnic_wc *next = take_extended(cq, cqe, header, wc);

			if (!next)
				break;
			wc = next;
			cqe = advance(cq, cqe);
		} else {
			wc = take_cqe(cq, cqe, header, NULL, 0, wc);
		}
		cqe = advance(cq, cqe);
	} while (wc != end && irdma_is_new(&cqe->word[IRDMA_HEADER_WORD], cq->next.valid, &header));
	cq->next.index = cqe - cq->start;
	irdma_give_slots_back(cq);
	return wc - first;
}

/*
 * Takes up to `n` CQEs that each complete the next request of one queue in the plainest way, and
 * returns how many. `side` is a constant.
 */
static __rte_always_inline size_t
take_run(const struct irdma_completion_queue *cq, const struct irdma_slot *cqe, struct rnic_wc *wc,
	 size_t n, enum rnic_side side)
{
	uint64_t plain = cq->next.valid | IRDMA_SET(IRDMA_CQ_SQ, side == RNIC_SIDE_SEND);
	struct rnic_hw_qp *qp = find_qp(cq, cqe, side);
	uint64_t start, position, end;
	struct rnic_wq *wq;
	uint32_t qp_num;

	if (unlikely(!qp || (side == RNIC_SIDE_RECV && qp->qp.conf.type == RNIC_QP_UD)))
		return 0;
	wq = &qp->wq[side];
	qp_num = qp->qp.num;
	start = wq->tail;
	end = RTE_MIN(wq->head, start + n);
	for (position = start; position != end; position++, cqe++, wc++) {
		const struct rnic_wq_entry *entry = rnic_wq_entry(wq, position);
		uint32_t length;

		if ((irdma_load(&cqe->word[IRDMA_HEADER_WORD]) & DECISIVE) !=
		    (plain | (uint64_t)entry->span << IRDMA_SHIFT(IRDMA_CQ_WQEIDX)))
			break;
		rte_io_rmb(); /* the valid bit, before the rest of the CQE and its data */
		length = side == RNIC_SIDE_SEND ? entry->length
						: (uint32_t)irdma_load(&cqe->word[0]);
		if (qp_num_in(cqe) != qp_num ||
		    (side == RNIC_SIDE_SEND ? !(entry->flags & RNIC_WR_SIGNALED)
					    : length > entry->length))
			break;
		rnic_wc_succeed(wc, entry->id, qp_num,
				side == RNIC_SIDE_SEND ? entry->opcode : RNIC_OP_RECV, length);
	}
	rnic_wq_set_tail(wq, position);
	return position - start;
}

/* The CQE is new. A run stops before the ring's last slot, so it need not wrap. */
static __rte_noinline uint16_t
take_cqes(struct irdma_completion_queue *cq, struct rnic_wc *wc, size_t n,
	  const struct irdma_slot *cqe, uint64_t header)
{
	size_t most = RTE_MIN(n, (size_t)(cq->end - cqe - 1));
	size_t taken = side_in(header) == RNIC_SIDE_SEND
			       ? take_run(cq, cqe, wc, most, RNIC_SIDE_SEND)
			       : take_run(cq, cqe, wc, most, RNIC_SIDE_RECV);

	cqe += taken;
	if (taken != n && irdma_is_new(&cqe->word[IRDMA_HEADER_WORD], cq->next.valid, &header))
		return take_each(cq, wc + taken, wc + n, cqe, header, wc);
	cq->next.index += taken;
	irdma_give_slots_back(cq);
	return taken;
}

/* Most polls find nothing, and those save no registers and write no memory. */
static uint16_t
poll_burst(struct rnic_cq *base, struct rnic_wc *wc, uint16_t n)
{
	struct irdma_completion_queue *cq = irdma_completion_queue(base);
	const struct irdma_slot *cqe = &cq->start[cq->next.index];
	uint64_t header;

	if (!irdma_is_new(&cqe->word[IRDMA_HEADER_WORD], cq->next.valid, &header) || n == 0)
		return 0;
	return n == 1 ? take_each(cq, wc, wc + 1, cqe, header, wc)
		      : take_cqes(cq, wc, n, cqe, header);
}

/* Moves past a CQE. Returns false if it is absent, or the card has written only half of it. */
static bool
pass_cqe(const struct irdma_completion_queue *cq, struct irdma_cq_cursor *at, uint64_t *header,
	 struct irdma_slot **last_slot)
{
	struct irdma_cq_cursor last = *at;
	uint64_t second;

	if (!irdma_is_new(&cq->start[last.index].word[IRDMA_HEADER_WORD], last.valid, header))
		return false;
	if (IRDMA_GET(IRDMA_CQ_EXTCQE, *header)) {
		last = irdma_cursor_after(last, cq->hw.ring_entries);
		if (!irdma_is_new(&cq->start[last.index].word[IRDMA_HEADER_WORD], last.valid,
				  &second))
			return false;
	}
	*last_slot = &cq->start[last.index];
	*at = irdma_cursor_after(last, cq->hw.ring_entries);
	return true;
}

static struct irdma_cq_cursor
cursor_before(struct irdma_cq_cursor at, uint32_t entries)
{
	if (at.index == 0)
		return (struct irdma_cq_cursor){entries - 1, at.valid ^ IRDMA_VALID};
	at.index--;
	return at;
}

/*
 * The CQEs are marked first, since only a walk from the front tells a CQE from an extension. The
 * others then move up over the gaps, towards the newest.
 */
static void
purge(struct rnic_hw_cq *hw)
{
	struct irdma_completion_queue *cq = irdma_completion_queue(&hw->cq);
	const unsigned int mark = IRDMA_WORD(IRDMA_CQ_QPCTX);
	uint32_t entries = cq->hw.ring_entries, slots = 0;
	struct irdma_cq_cursor from = cq->next, to;

	while (slots < entries - 1) {
		struct irdma_slot *cqe = &cq->start[from.index], *last_slot;
		uint64_t header;

		if (!pass_cqe(cq, &from, &header, &last_slot))
			break;
		cqe->word[mark] = last_slot->word[mark] =
			rnic_hw_cqe_is_stale(hw, qp_num_in(cqe)) ? DISCARDED : 0;
		slots += last_slot == cqe ? 1 : 2;
	}
	for (to = from; slots; slots--) {
		struct irdma_slot slot;

		from = cursor_before(from, entries);
		slot = cq->start[from.index];
		if (slot.word[mark] == DISCARDED)
			continue;
		to = cursor_before(to, entries);
		irdma_put(&slot, IRDMA_CQ_VALID, to.valid != 0);
		cq->start[to.index] = slot;
	}
	cq->next = to;
	rte_io_wmb(); /* our marks, before the card may write their slots */
	irdma_give_slots_back(cq);
}

void
irdma_cq_start(struct irdma_completion_queue *cq, uint32_t id, void *memory, uint32_t slots,
	       const struct irdma_doorbells *doorbells)
{
	rnic_hw_cq_init(&cq->hw, poll_burst, purge, slots);
	cq->id = id;
	cq->qps = device_of(cq)->qp_table;
	cq->start = memory;
	cq->end = cq->start + slots;
	cq->shadow = RTE_PTR_ADD(memory, irdma_cq_bytes(slots) - IRDMA_SHADOW_AREA_BYTES);
	cq->next = (struct irdma_cq_cursor){0, IRDMA_VALID};
	cq->doorbells = *doorbells;
}

int
irdma_cq_arm(struct rnic_cq *base, bool solicited_only)
{
	struct irdma_completion_queue *cq = irdma_completion_queue(base);

	rnic_hw_cq_arm(&cq->hw);
	irdma_store(&cq->shadow[IRDMA_WORD(IRDMA_CQ_DBSA_ARM_NEXT)],
		    IRDMA_SET(IRDMA_CQ_DBSA_ARM_SEQ_NUM, ++cq->armings) |
			    IRDMA_MASK(IRDMA_CQ_DBSA_ARM_NEXT_SE) |
			    IRDMA_SET(IRDMA_CQ_DBSA_ARM_NEXT, !solicited_only));
	rnic_bar_write32(&cq->doorbells.bar, cq->doorbells.page + IRDMA_DB_CQ_ARM, cq->id);
	return 0;
}

void
irdma_qp_stop(struct irdma_queue_pair *qp)
{
	rnic_hw_qp_disown_cqes(&qp->hw.qp);
}
