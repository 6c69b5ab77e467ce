/* SPDX-License-Identifier: BSD-3-Clause
 * Posting. A request with one buffer, or a little inline data, takes one slot. A burst of those is
 * built in place, by a loop that calls nothing and cannot wrap. From the first request that is
 * longer, or invalid, or at the end of a ring, a general loop takes over.
 */

#include "wqe.h"

#define MAX_DOORBELL T4_MAX(DB_PIDX)

/* Where the next request goes. */
struct place {
	union cxgb4_slot *wqe;
	struct rnic_wq_entry *entry;
	uint64_t position;
};

_Static_assert(offsetof(struct rnic_wr, flags) == offsetof(struct rnic_wq_entry, flags) &&
		       offsetof(struct rnic_wr, opcode) == offsetof(struct rnic_wq_entry, opcode) &&
		       offsetof(struct rnic_wr, list_len) == offsetof(struct rnic_wq_entry, span),
	       "a request's record starts as a copy of its first bytes");

/* A SEND or WRITE, less its data. Here it gets its hidden CQE, if one is due. */
static __rte_always_inline void
put_message(struct cxgb4_queue_pair *qp, struct place at, const struct rnic_wr *wr,
	    unsigned int opcode, size_t flags, uint32_t length)
{
	uint32_t span = qp->silent + 1;

	memcpy(at.entry, wr, sizeof(*at.entry));
	if ((flags & RNIC_WR_SIGNALED) || unlikely(span >= qp->max_span)) {
		flags |= RNIC_WR_SIGNALED;
		at.entry->span = (uint16_t)span;
		qp->silent = 0;
	} else {
		at.entry->span = 0;
		qp->silent = span;
	}
	put_start(at.wqe, opcode, flags, at.position);
	put_message_fields(at.wqe, wr, opcode, length);
}

static __rte_always_inline void
begin_read(struct cxgb4_queue_pair *qp, struct place at, const struct rnic_wr *wr, uint32_t length)
{
	memcpy(at.entry, wr, sizeof(*at.entry));
	at.entry->span = 0;
	at.entry->length = length;
	qp->silent = 0;
	qp->reads++;
	put_start(at.wqe, RNIC_OP_READ, wr->flags, at.position);
}

/* The put_short_*() return false, with nothing posted, unless the request is of their kind. */

static __rte_always_inline bool
put_short_message(struct cxgb4_queue_pair *qp, struct place at, const struct rnic_wr *wr,
		  unsigned int opcode)
{
	uint32_t length = wr->sge.length;
	size_t flags = wr->flags;

	if (flags & RNIC_WR_INLINE) {
		if (unlikely(length >= qp->quick_size))
			return false;
		put_message(qp, at, wr, opcode, flags, length);
		at.wqe->hdr.len16 = T4_LEN16(DATA_OFFSET + length);
		put_inline_header(&at.wqe->send.data, length);
		put_short_data(at.wqe->bytes + DATA_OFFSET, wr->sge.addr, length);
	} else {
		if (unlikely(length - 1 >= CXGB4_MAX_MESSAGE))
			return false;
		put_message(qp, at, wr, opcode, flags, length);
		put_list_header(&at.wqe->send.data, 1);
		put_sge(at.wqe->bytes + DATA_OFFSET, &wr->sge, length);
		memset(at.wqe->bytes + ONE_SGE_SEND, 0, LIST_PADDING);
	}
	return true;
}

static __rte_always_inline bool
put_short_send(struct cxgb4_queue_pair *qp, struct place at, const struct rnic_wr *wr)
{
	uint32_t shape;

	/* The opcode, with what must be zero above it: unknown flags and `list_len`. */
	memcpy(&shape, &wr->opcode, sizeof(shape));
	shape = le32toh(shape) & ~(RNIC_WR_ALL_FLAGS << 8);

	if (shape == RNIC_OP_WRITE)
		return put_short_message(qp, at, wr, RNIC_OP_WRITE);
	if (shape == RNIC_OP_SEND)
		return put_short_message(qp, at, wr, RNIC_OP_SEND);
	if (shape == RNIC_OP_WRITE_IMM && (qp->hw.qp.opcodes & RNIC_OPS(WRITE_IMM)))
		return put_short_message(qp, at, wr, RNIC_OP_WRITE_IMM);
	if (shape != RNIC_OP_READ || !(qp->hw.qp.opcodes & RNIC_OPS(READ)) ||
	    (wr->flags & RNIC_WR_INLINE) || wr->sge.length - 1 >= CXGB4_MAX_MESSAGE)
		return false;
	begin_read(qp, at, wr, wr->sge.length);
	put_read_fields(&at.wqe->read, wr->sge, wr->remote_addr, wr->rkey);
	return true;
}

static __rte_always_inline void
record_recv(struct rnic_wq_entry *entry, const struct rnic_recv_wr *wr, uint32_t length)
{
	entry->id = wr->id;
	entry->flags = 0;
	entry->length = length;
}

static __rte_always_inline bool
put_short_recv(struct place at, const struct rnic_recv_wr *wr)
{
	uint32_t length = wr->sge.length;

	if (unlikely(wr->list_len || length == 0))
		return false;
	record_recv(at.entry, wr, length);
	put_recv_header(at.wqe, at.position, ONE_SGE_RECV);
	put_list_header(&at.wqe->recv.data, 1);
	put_sge(at.wqe->bytes + sizeof(at.wqe->recv), &wr->sge, length);
	return true;
}

/* The put_any_*() return the WQE's bytes, or 0, with nothing posted, if the request is invalid. */

static __rte_always_inline uint32_t
put_any_read(struct cxgb4_queue_pair *qp, struct place at, const struct rnic_wr *wr)
{
	static const struct rnic_sge nothing = {.lkey = T4_STAG_EMPTY_READ};
	const struct rnic_sge *sink = RNIC_WR_SGES(wr);

	if ((wr->flags & RNIC_WR_INLINE) || wr->list_len > 1 || sink->length > CXGB4_MAX_MESSAGE)
		return 0;
	begin_read(qp, at, wr, sink->length);
	if (sink->length)
		put_read_fields(&at.wqe->read, *sink, wr->remote_addr, wr->rkey);
	else
		put_read_fields(&at.wqe->read, nothing, 0, T4_STAG_EMPTY_READ);
	return sizeof(at.wqe->read);
}

static __rte_always_inline uint32_t
put_any_send(struct cxgb4_queue_pair *qp, struct place at, const struct rnic_wr *wr)
{
	const struct rnic_qp *base = &qp->hw.qp;
	const struct rnic_sge *sges = RNIC_WR_SGES(wr);
	unsigned int count = RNIC_WR_SGE_COUNT(wr), opcode = wr->opcode;
	uint32_t bytes = DATA_OFFSET;
	uint64_t length;

	if (opcode > RNIC_OP_READ || !(base->opcodes >> opcode & 1) ||
	    wr->flags > RNIC_WR_ALL_FLAGS || count > base->conf.max_send_sge)
		return 0;
	if (opcode == RNIC_OP_READ)
		return put_any_read(qp, at, wr);

	if (wr->flags & RNIC_WR_INLINE) {
		length = rnic_sges_length(sges, count);
		if (length > base->conf.max_inline)
			return 0;
		put_inline(at.wqe, sges, count, length);
		bytes += length;
	} else {
		bytes += put_list(&at.wqe->send.data, sges, count, &length);
		if (length > CXGB4_MAX_MESSAGE)
			return 0;
		memset(RTE_PTR_ADD(at.wqe, bytes), 0, LIST_PADDING);
		if (unlikely(length == 0))
			put_inline_header(&at.wqe->send.data, 0);
	}
	put_message(qp, at, wr, opcode, wr->flags, length);
	at.wqe->hdr.len16 = T4_LEN16(bytes);
	return bytes;
}

static __rte_always_inline uint32_t
put_any_recv(const struct cxgb4_queue_pair *qp, struct place at, const struct rnic_recv_wr *wr)
{
	uint32_t bytes = sizeof(at.wqe->recv);
	uint64_t length;

	if (wr->list_len > qp->hw.qp.conf.max_recv_sge)
		return 0;
	bytes += put_list(&at.wqe->recv.data, RNIC_WR_SGES(wr), RNIC_WR_SGE_COUNT(wr), &length);
	record_recv(at.entry, wr, RTE_MIN(length, UINT32_MAX));
	put_recv_header(at.wqe, at.position, bytes);
	return bytes;
}

/* Copies a WQE that was built aside into the ring, where it may wrap. */
static __rte_noinline void
copy_to_ring(struct cxgb4_ring *ring, const union cxgb4_slot *wqe, uint32_t slots)
{
	for (uint32_t i = 0; i < slots; i++) {
		*ring->next = wqe[i];
		if (++ring->next == ring->end)
			ring->next = ring->start;
	}
}

/* One doorbell, unless its field cannot hold the count. */
static void
ring_doorbell(const struct cxgb4_ring *ring, uint32_t slots)
{
	for (; unlikely(slots > MAX_DOORBELL); slots -= MAX_DOORBELL)
		cxgb4_ring(&ring->doorbell, MAX_DOORBELL);
	if (slots)
		cxgb4_ring(&ring->doorbell, slots);
}

static __rte_always_inline const void *
request_at(const void *requests, size_t index, enum rnic_side side)
{
	return RTE_PTR_ADD(requests,
			   index * (side == RNIC_SIDE_SEND ? sizeof(struct rnic_wr)
							   : sizeof(struct rnic_recv_wr)));
}

/* Goes on with a burst whose first `taken` requests are in the ring, in one slot each. */
static __rte_always_inline uint16_t
post_any(struct cxgb4_queue_pair *qp, const void *requests, uint32_t n, uint32_t taken,
	 enum rnic_side side)
{
	struct rnic_wq *wq = &qp->hw.wq[side];
	struct cxgb4_ring *ring = &qp->ring[side];
	uint32_t fitting = RTE_MIN(n, wq->depth - rnic_wq_outstanding(wq));
	union cxgb4_slot aside[T4_SQ_NUM_SLOTS];
	uint32_t slots = taken;

	ring->next += taken;
	for (; taken < fitting; taken++) {
		const void *wr = request_at(requests, taken, side);
		struct place at = {ring->next, rnic_wq_entry(wq, wq->head + taken),
				   wq->head + taken};
		uint32_t used;

		if (unlikely(at.wqe >= ring->end - RTE_DIM(aside)))
			at.wqe = aside;
		used = cxgb4_slots(side == RNIC_SIDE_SEND ? put_any_send(qp, at, wr)
							  : put_any_recv(qp, at, wr));
		if (unlikely(used == 0))
			break;
		at.entry->flags |= (used - 1) << T4_SHIFT(CXGB4_EXTRA_SLOTS);
		if (unlikely(at.wqe == aside))
			copy_to_ring(ring, aside, used);
		else
			ring->next += used;
		slots += used;
	}
	rnic_wq_set_head(wq, wq->head + taken);
	ring_doorbell(ring, slots);
	return taken == n ? n : rnic_burst_stopped(taken, taken == fitting ? ENOSPC : EINVAL);
}

static __rte_noinline uint16_t
post_any_sends(struct cxgb4_queue_pair *qp, const void *requests, uint32_t n, uint32_t taken)
{
	return post_any(qp, requests, n, taken, RNIC_SIDE_SEND);
}

static __rte_noinline uint16_t
post_any_receives(struct cxgb4_queue_pair *qp, const void *requests, uint32_t n, uint32_t taken)
{
	return post_any(qp, requests, n, taken, RNIC_SIDE_RECV);
}

/* `side` and `mapped` are constants, so each use is specialised. */
static __rte_always_inline uint16_t
post(struct rnic_qp *base, const void *requests, uint32_t n, enum rnic_side side, bool mapped)
{
	struct cxgb4_queue_pair *qp = cxgb4_queue_pair(base);
	struct rnic_wq *wq = &qp->hw.wq[side];
	struct cxgb4_ring *ring = &qp->ring[side];
	struct place at = {ring->next, NULL, wq->head};
	uint64_t end = at.position + n;
	bool whole = true;
	bool sends = side == RNIC_SIDE_SEND;
	const void *wr = requests;

	/* The loop stops short of the queue's depth, and of the ring's last slot. */
	if (unlikely(end - wq->tail > wq->depth || at.wqe + n >= ring->end)) {
		end = RTE_MIN(wq->tail + wq->depth, at.position + (ring->end - at.wqe) - 1);
		whole = false;
	}
	if (likely(at.position != end)) {
		do {
			at.entry = rnic_wq_entry(wq, at.position);
			if (unlikely(
				    !(sends ? put_short_send(qp, at, wr) : put_short_recv(at, wr))))
				break;
			at.wqe++;
			wr = request_at(wr, 1, side);
		} while (++at.position != end);

		if (likely(at.position == end && whole && mapped)) {
			ring->next = at.wqe;
			rnic_wq_set_head(wq, end);
			cxgb4_ring_mapped(&ring->doorbell, n);
			return n;
		}
	}
	return (sends ? post_any_sends : post_any_receives)(qp, requests, n,
							    at.position - wq->head);
}

_Static_assert(CXGB4_MAX_QP_DEPTH <= MAX_DOORBELL, "a burst of short requests needs one doorbell");

static uint16_t
send_burst(struct rnic_qp *qp, const struct rnic_wr *wr, uint16_t n)
{
	return post(qp, wr, n, RNIC_SIDE_SEND, true);
}

static uint16_t
recv_burst(struct rnic_qp *qp, const struct rnic_recv_wr *wr, uint16_t n)
{
	return post(qp, wr, n, RNIC_SIDE_RECV, true);
}

static uint16_t
send_burst_by_message(struct rnic_qp *qp, const struct rnic_wr *wr, uint16_t n)
{
	return post(qp, wr, n, RNIC_SIDE_SEND, false);
}

static uint16_t
recv_burst_by_message(struct rnic_qp *qp, const struct rnic_recv_wr *wr, uint16_t n)
{
	return post(qp, wr, n, RNIC_SIDE_RECV, false);
}

void
cxgb4_qp_start(struct cxgb4_queue_pair *qp, void *sq_ring, void *rq_ring)
{
	struct rnic_qp *base = &qp->hw.qp;
	bool mapped = qp->ring[RNIC_SIDE_SEND].doorbell.mapped != NULL;

	for (int side = 0; side < RNIC_SIDES; side++) {
		struct cxgb4_ring *ring = &qp->ring[side];

		ring->start = side == RNIC_SIDE_SEND ? sq_ring : rq_ring;
		ring->next = ring->start;
		ring->end = ring->start + cxgb4_ring_slots(&base->conf, side);
	}
	qp->max_span = RTE_MAX(base->conf.send_depth / 2, 1U);
	qp->quick_size = RTE_MIN(base->conf.max_inline, (uint32_t)SLOT_INLINE) + 1;
	base->connected_send = mapped ? send_burst : send_burst_by_message;
	base->bursts.recv = mapped ? recv_burst : recv_burst_by_message;
}
