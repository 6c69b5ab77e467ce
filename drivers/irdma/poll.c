/* SPDX-License-Identifier: BSD-3-Clause
 * Polling and arming CQs. A CQE is believed only as far as it agrees with what was posted: its QP
 * is found by number and not by its cookie, and its index must be that of an outstanding WQE.
 */

#include "datapath.h"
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

static __rte_always_inline enum rnic_side
side_in(uint64_t header)
{
	return IRDMA_GET(IRDMA_CQ_SQ, header) ? RNIC_SIDE_SEND : RNIC_SIDE_RECV;
}

static __rte_cold void
fault(struct rnic_hw_qp *qp, const char *reason)
{
	/* The connection manager's QP is the driver's own, and the device is of no use without it.
	 */
	if (qp->qp.num == RNIC_IB_QP_GSI)
		rnic_hw_distrust(container_of(qp->qp.dev, struct rnic_hw_dev, dev), reason);
	else
		rnic_hw_qp_fault(qp, RNIC_STATUS_GENERAL, reason);
}

/* The position of the outstanding request whose WQE is at `index`; the head if there is none. */
static __rte_always_inline uint64_t
find_request(const struct rnic_wq *wq, uint32_t index)
{
	uint64_t position = wq->tail;

	while (position != wq->head && rnic_wq_entry(wq, position)->span != index)
		position++;
	return position;
}

static __rte_always_inline void
put_completion(struct rnic_wc *wc, const struct rnic_wq_entry *entry, uint32_t qp_num,
	       uint8_t opcode, uint32_t length)
{
	*wc = (struct rnic_wc){entry->id, qp_num, .opcode = opcode, .length = length};
}

static __rte_always_inline void
put_sender(struct rnic_wc *wc, const struct irdma_slot *cqe)
{
	wc->flags = RNIC_WC_GRH;
	wc->src_qp_num = irdma_get(cqe, IRDMACQ_UDSRCQPN) & RNIC_IB_24_BITS;
}

/* Each of these two returns how many completions it gave: 1, or 0. */

/* A signalled request always has a CQE of its own, so none is passed over. */
static unsigned int
complete_send(struct rnic_hw_qp *qp, uint64_t header, struct rnic_wc *wc)
{
	struct rnic_wq *wq = &qp->wq[RNIC_SIDE_SEND];
	uint16_t index = IRDMA_GET(IRDMA_CQ_WQEIDX, header);

	for (uint64_t position = wq->tail; position != wq->head; position++) {
		const struct rnic_wq_entry *entry = rnic_wq_entry(wq, position);

		if (entry->span == index) {
			rnic_wq_set_tail(wq, position + 1);
			put_completion(wc, entry, qp->qp.num, entry->opcode, entry->length);
			return !!(entry->flags & RNIC_WR_SIGNALED);
		}
		if (unlikely(entry->flags & RNIC_WR_SIGNALED))
			break;
	}
	/* The opening WQE asks for no CQE, but Linux allows for one. */
	if (index == 0 && wq->tail == 0 && irdma_queue_pair(&qp->qp)->generation == IRDMA_GEN_1)
		return 0;
	fault(qp, "the card completed a send out of order, or one that is not outstanding");
	return 0;
}

/* A WRITE's length has nothing to do with the buffers of the receive that it takes. */
static __rte_always_inline unsigned int
complete_receive(struct rnic_hw_qp *qp, const struct irdma_slot *cqe, uint64_t header,
		 bool by_write, struct rnic_wc *wc)
{
	struct rnic_wq *wq = &qp->wq[RNIC_SIDE_RECV];
	const struct rnic_wq_entry *entry = rnic_wq_entry(wq, wq->tail);
	uint32_t length = IRDMA_GET(IRDMACQ_PAYLDLEN, irdma_load(&cqe->word[0]));

	if (unlikely(wq->tail == wq->head || entry->span != IRDMA_GET(IRDMA_CQ_WQEIDX, header) ||
		     (length > entry->length && !by_write))) {
		fault(qp, "the card completed a receive that is not the next, or beyond its end");
		return 0;
	}
	rnic_wq_set_tail(wq, wq->tail + 1);
	put_completion(wc, entry, qp->qp.num, by_write ? RNIC_OP_RECV_WRITE_IMM : RNIC_OP_RECV,
		       length);
	if (qp->qp.conf.type == RNIC_QP_UD)
		put_sender(wc, cqe);
	return 1;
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

static __rte_cold unsigned int
take_error(struct rnic_hw_qp *qp, uint64_t header, struct rnic_wc *wc)
{
	enum rnic_side side = side_in(header);
	struct rnic_wq *wq = &qp->wq[side];
	uint32_t major = IRDMA_GET(IRDMA_CQ_MAJERR, header);

	if (major == IRDMA_FLUSH_MAJOR_ERR) {
		note_flush(irdma_queue_pair(&qp->qp), side);
		/* This does nothing if it was we who asked for the flush. */
		fault(qp, "the card flushed the QP by itself");
		return 0;
	}
	if (IS_CONGESTION_DROP(major) && side == RNIC_SIDE_SEND && qp->qp.conf.type == RNIC_QP_UD)
		return complete_send(qp, header, wc);
	rnic_wq_blame(wq, find_request(wq, IRDMA_GET(IRDMA_CQ_WQEIDX, header)), RNIC_STATUS_GENERAL,
		      IRDMA_GET(IRDMA_CQ_MINERR, header));
	fault(qp, "the card failed a request, with a code that has no known meaning");
	return 0;
}

static unsigned int
complete_extended_receive(struct irdma_completion_queue *cq, struct rnic_hw_qp *qp,
			  const struct irdma_slot *cqe, uint64_t header,
			  const struct irdma_slot *extension, struct rnic_wc *wc)
{
	uint64_t present = irdma_load(&extension->word[IRDMA_HEADER_WORD]);
	uint32_t opcode = IRDMA_GET(IRDMACQ_OP, header);
	bool immediate = IRDMA_GET(IRDMA_CQ_IMMVALID, present);
	bool by_write = immediate && qp->qp.conf.type == RNIC_QP_RC &&
			(opcode == RNIC_IB_WRITE_LAST_IMM || opcode == RNIC_IB_WRITE_ONLY_IMM);

	if (!complete_receive(qp, cqe, header, by_write, wc))
		return 0;
	if (immediate) {
		wc->flags |= RNIC_WC_IMM;
		wc->imm = irdma_get(extension, IRDMA_CQ_IMMDATALOW32);
	}
	if (IRDMA_GET(IRDMA_CQ_UDSMACVALID, present))
		irdma_reverse(cq->source_mac, &extension->word[IRDMA_WORD(IRDMA_CQ_UDSMAC)],
			      IRDMA_MAC_SIZE);
	cq->source_tci = IRDMA_GET(IRDMA_CQ_UDVLANVALID, present)
				 ? irdma_get(extension, IRDMA_CQ_UDVLAN)
				 : 0;
	return 1;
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

/* Takes a CQE of any kind. Returns how many completions it gave, or -1 if it is not whole yet. */
static __rte_noinline int
take_any(struct irdma_completion_queue *cq, struct rnic_wc *wc)
{
	const struct irdma_slot *cqe = &cq->start[cq->next.index];
	struct irdma_slot *last_slot;
	struct rnic_hw_qp *qp;
	uint64_t header;

	if (!pass_cqe(cq, &cq->next, &header, &last_slot))
		return -1;
	qp = rnic_qp_table_find(&device_of(cq)->qp_table, qp_num_in(cqe), side_in(header), &cq->hw);
	if (!qp) {
		if (!cq->hw.stale)
			rnic_hw_distrust(device_of(cq),
					 "a CQE names a QP that does not use its CQ");
		return 0;
	}
	if (IRDMA_GET(IRDMA_CQ_ERROR, header))
		return (int)take_error(qp, header, wc);
	if (side_in(header) == RNIC_SIDE_SEND)
		return (int)complete_send(qp, header, wc);
	if (last_slot == cqe)
		return (int)complete_receive(qp, cqe, header, false, wc);
	return (int)complete_extended_receive(cq, qp, cqe, header, last_slot, wc);
}

/*
 * Takes the CQEs, up to the end of the ring, that each complete the next request of one queue in
 * the plainest way. Returns how many. `side` and `datagram` are constants.
 */
static __rte_always_inline uint32_t
take_run(struct irdma_completion_queue *cq, struct rnic_hw_qp *qp, struct rnic_wc *wc, uint32_t n,
	 enum rnic_side side, bool datagram)
{
	struct rnic_wq *wq = &qp->wq[side];
	const struct irdma_slot *cqe = &cq->start[cq->next.index];
	uint64_t plain = cq->next.valid | IRDMA_SET(IRDMA_CQ_SQ, side == RNIC_SIDE_SEND);
	uint64_t position = wq->tail, end;
	uint32_t qp_num = qp->qp.num, taken;

	end = RTE_MIN(wq->head, position + RTE_MIN(n, cq->hw.ring_entries - cq->next.index));
	for (; position != end; position++, cqe++, wc++) {
		const struct rnic_wq_entry *entry = rnic_wq_entry(wq, position);
		uint32_t length;

		if ((irdma_load(&cqe->word[IRDMA_HEADER_WORD]) & DECISIVE) !=
		    (plain | (uint64_t)entry->span << IRDMA_SHIFT(IRDMA_CQ_WQEIDX)))
			break;
		rte_io_rmb(); /* the valid bit, before the rest of the CQE and the data that it
				 reports */
		length = side == RNIC_SIDE_SEND ? entry->length
						: (uint32_t)irdma_load(&cqe->word[0]);
		if (qp_num_in(cqe) != qp_num ||
		    (side == RNIC_SIDE_SEND ? !(entry->flags & RNIC_WR_SIGNALED)
					    : length > entry->length))
			break;
		put_completion(wc, entry, qp_num,
			       side == RNIC_SIDE_SEND ? entry->opcode : RNIC_OP_RECV, length);
		if (datagram)
			put_sender(wc, cqe);
	}
	taken = position - wq->tail;
	rnic_wq_set_tail(wq, position);
	cq->next.index += taken;
	if (unlikely(cq->next.index == cq->hw.ring_entries))
		cq->next = (struct irdma_cq_cursor){0, cq->next.valid ^ IRDMA_VALID};
	return taken;
}

/* The next CQE is there. */
static __rte_always_inline uint32_t
take_plain(struct irdma_completion_queue *cq, uint64_t header, struct rnic_wc *wc, uint32_t n)
{
	const struct rnic_qp_table *table = &device_of(cq)->qp_table;
	uint32_t qp_num = qp_num_in(&cq->start[cq->next.index]);
	struct rnic_hw_qp *qp;

	if (side_in(header) == RNIC_SIDE_SEND) {
		qp = rnic_qp_table_find(table, qp_num, RNIC_SIDE_SEND, &cq->hw);
		return likely(qp) ? take_run(cq, qp, wc, n, RNIC_SIDE_SEND, false) : 0;
	}
	qp = rnic_qp_table_find(table, qp_num, RNIC_SIDE_RECV, &cq->hw);
	if (unlikely(!qp))
		return 0;
	return qp->qp.conf.type == RNIC_QP_UD ? take_run(cq, qp, wc, n, RNIC_SIDE_RECV, true)
					      : take_run(cq, qp, wc, n, RNIC_SIDE_RECV, false);
}

static __rte_always_inline bool
has_cqe(const struct irdma_completion_queue *cq, uint64_t *header)
{
	return irdma_is_new(&cq->start[cq->next.index].word[IRDMA_HEADER_WORD], cq->next.valid,
			    header);
}

/* Goes on with a poll that has `taken` completions, at a CQE that ended a run. */
static __rte_noinline uint16_t
take_rest(struct irdma_completion_queue *cq, struct rnic_wc *wc, uint32_t n, uint32_t taken)
{
	uint64_t header;

	while (taken < n) {
		int given = take_any(cq, wc + taken);

		if (given < 0)
			break;
		taken += given;
		if (taken < n && has_cqe(cq, &header))
			taken += take_plain(cq, header, wc + taken, n - taken);
	}
	irdma_give_slots_back(cq);
	return taken;
}

static __rte_noinline uint16_t
take_cqes(struct irdma_completion_queue *cq, struct rnic_wc *wc, uint32_t n, uint64_t header)
{
	uint32_t taken = take_plain(cq, header, wc, n);

	if (taken != n && has_cqe(cq, &header))
		return take_rest(cq, wc, n, taken);
	irdma_give_slots_back(cq);
	return taken;
}

static uint16_t
poll_burst(struct rnic_cq *base, struct rnic_wc *wc, uint16_t n)
{
	struct irdma_completion_queue *cq = irdma_completion_queue(base);
	uint64_t header;

	return has_cqe(cq, &header) ? take_cqes(cq, wc, n, header) : 0;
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
			rnic_hw_cq_serves(hw, qp_num_in(cqe)) ? 0 : DISCARDED;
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
	cq->start = memory;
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
