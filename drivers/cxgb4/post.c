/* SPDX-License-Identifier: BSD-3-Clause
 * Posting. A request with one buffer, or a little inline data, takes one slot, and a burst of those
 * has a loop of its own. WQEs are built in place, but for long ones near the end of a ring, which
 * may wrap. The bursts refuse what rnic_wr_explain() explains.
 */

#include "wqe.h"

#define MAX_DOORBELL T4_MAX(DB_PIDX)

/* Where the next request goes. */
struct place {
	union cxgb4_slot *wqe;
	struct rnic_wq_entry *entry;
	uint64_t position;
};

/* A SEND or WRITE, less its data. Here it gets its hidden CQE, if one is due. */
static __rte_always_inline void
put_message(struct cxgb4_queue_pair *qp, struct place at, const struct rnic_wr *wr,
	    unsigned int opcode, size_t flags, uint32_t length)
{
	uint32_t span = qp->silent + 1;

	rnic_wq_record(at.entry, wr);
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

/* The put_*() below return the WQE's bytes, or 0, with nothing posted, if the request is invalid.
 */

static __rte_always_inline uint32_t
put_read(struct cxgb4_queue_pair *qp, struct place at, const struct rnic_wr *wr,
	 const struct rnic_sge *sink)
{
	static const struct rnic_sge nothing = {.lkey = T4_STAG_EMPTY_READ};
	uint32_t length = sink->length;

	if (unlikely((wr->flags & RNIC_WR_INLINE) || length > CXGB4_MAX_MESSAGE))
		return 0;
	rnic_wq_record(at.entry, wr);
	at.entry->span = 0;
	at.entry->length = length;
	qp->silent = 0;
	qp->reads++;
	put_start(at.wqe, RNIC_OP_READ, wr->flags, at.position);
	if (likely(length))
		put_read_fields(&at.wqe->read, *sink, wr->remote_addr, wr->rkey);
	else
		put_read_fields(&at.wqe->read, nothing, 0, T4_STAG_EMPTY_READ);
	return sizeof(at.wqe->read);
}

/* Where `opcode` and `count` are constants, the tests of them fold away. */
static __rte_always_inline uint32_t
put_send(struct cxgb4_queue_pair *qp, struct place at, const struct rnic_wr *wr,
	 unsigned int opcode, const struct rnic_sge *sges, size_t count)
{
	uint32_t bytes = DATA_OFFSET;
	size_t flags = wr->flags;
	uint64_t length;

	if (flags & RNIC_WR_INLINE) {
		length = put_inline(at.wqe, sges, count, qp->hw.qp.conf.max_inline);
		if (unlikely(length == SIZE_MAX))
			return 0;
		bytes += length;
	} else {
		bytes += put_list(&at.wqe->send.data, sges, count, &length);
		if (unlikely(length > CXGB4_MAX_MESSAGE))
			return 0;
		memset(RTE_PTR_ADD(at.wqe, bytes), 0, LIST_PADDING);
		if (unlikely(length == 0))
			put_inline_header(&at.wqe->send.data, 0);
	}
	put_message(qp, at, wr, opcode, flags, length);
	at.wqe->hdr.len16 = T4_LEN16(bytes);
	return bytes;
}

static __rte_always_inline uint32_t
put_any_send(struct cxgb4_queue_pair *qp, struct place at, const struct rnic_wr *wr)
{
	uint32_t kind = rnic_wr_kind(wr);

	if (unlikely(!rnic_kind_allowed(&qp->hw.qp, kind)))
		return 0;
	if (wr->opcode == RNIC_OP_READ)
		return wr->list_len <= 1 ? put_read(qp, at, wr, RNIC_WR_SGES(wr)) : 0;
	if (!(kind & RNIC_KIND_LIST))
		return put_send(qp, at, wr, wr->opcode, &wr->sge, 1);
	if (unlikely(wr->list_len > qp->hw.qp.conf.max_send_sge))
		return 0;
	return put_send(qp, at, wr, wr->opcode, wr->list, wr->list_len);
}

static __rte_always_inline uint32_t
put_recv(struct place at, const struct rnic_recv_wr *wr, const struct rnic_sge *sges, size_t count)
{
	uint64_t length;
	uint32_t bytes = sizeof(at.wqe->recv) + put_list(&at.wqe->recv.data, sges, count, &length);

	at.entry->id = wr->id;
	at.entry->flags = 0;
	at.entry->length = RTE_MIN(length, UINT32_MAX);
	put_recv_header(at.wqe, at.position, bytes);
	return bytes;
}

/* Returns the WQE's slots, or 0. `side` is a constant, so each use is specialised. */
static __rte_always_inline uint32_t
put_request(struct cxgb4_queue_pair *qp, union cxgb4_slot *wqe, uint64_t position,
	    const void *request, enum rnic_side side)
{
	struct place at = {wqe, rnic_wq_entry(&qp->hw.wq[side], position), position};
	const struct rnic_recv_wr *wr = request;
	uint32_t bytes = 0;

	if (side == RNIC_SIDE_SEND)
		bytes = put_any_send(qp, at, request);
	else if (likely(wr->list_len == 0))
		bytes = put_recv(at, wr, &wr->sge, 1);
	else if (likely(wr->list_len <= qp->hw.qp.conf.max_recv_sge))
		bytes = put_recv(at, wr, wr->list, wr->list_len);
	if (bytes <= sizeof(*wqe))
		return bytes != 0;
	at.entry->flags |= (cxgb4_slots(bytes) - 1) << T4_SHIFT(CXGB4_EXTRA_SLOTS);
	return cxgb4_slots(bytes);
}

/* The put_short_*() return false, with nothing posted, unless the request is of their kind. */

static __rte_always_inline bool
put_short_message(struct cxgb4_queue_pair *qp, struct place at, const struct rnic_wr *wr,
		  unsigned int opcode)
{
	uint8_t *data = at.wqe->bytes + DATA_OFFSET;
	uint32_t length = wr->sge.length;
	size_t flags = wr->flags;

	if (flags & RNIC_WR_INLINE) {
		if (unlikely(length >= qp->quick_size))
			return false;
		put_message(qp, at, wr, opcode, flags, length);
		at.wqe->hdr.len16 = T4_LEN16(DATA_OFFSET + length);
		put_inline_header(&at.wqe->send.data, length);
		if (length != 8)
			memset(data, 0, SLOT_INLINE);
		rnic_copy_inline(data, wr->sge.addr, length, SLOT_INLINE);
	} else {
		if (unlikely(length - 1 >= CXGB4_MAX_MESSAGE))
			return false;
		put_message(qp, at, wr, opcode, flags, length);
		put_list_header(&at.wqe->send.data, 1);
		rnic_put_be_sge(data, &wr->sge, true);
		memset(at.wqe->bytes + ONE_SGE_SEND, 0, LIST_PADDING);
	}
	return true;
}

static __rte_always_inline bool
put_short_send(struct cxgb4_queue_pair *qp, struct place at, const struct rnic_wr *wr)
{
	uint32_t shape = rnic_wr_kind(wr) & ~RNIC_KIND_FLAGS;

	if (shape == RNIC_OP_WRITE)
		return put_short_message(qp, at, wr, RNIC_OP_WRITE);
	if (shape == RNIC_OP_SEND)
		return put_short_message(qp, at, wr, RNIC_OP_SEND);
	if (shape == RNIC_OP_WRITE_IMM && (qp->hw.qp.opcodes & RNIC_OPS(WRITE_IMM)))
		return put_short_message(qp, at, wr, RNIC_OP_WRITE_IMM);
	return shape == RNIC_OP_READ && (qp->hw.qp.opcodes & RNIC_OPS(READ)) &&
	       put_read(qp, at, wr, &wr->sge);
}

static __rte_always_inline bool
put_short_recv(struct place at, const struct rnic_recv_wr *wr)
{
	const struct rnic_sge sge = wr->sge;

	return likely(wr->list_len == 0 && sge.length) && put_recv(at, wr, &sge, 1);
}

/* For a burst that has met an invalid request, or needs more than one store to a doorbell. */
static __rte_noinline uint16_t
end_burst(const struct cxgb4_ring *ring, uint32_t slots, uint32_t taken, uint32_t n)
{
	for (; slots > MAX_DOORBELL; slots -= MAX_DOORBELL)
		cxgb4_ring(&ring->doorbell, MAX_DOORBELL);
	if (slots)
		cxgb4_ring(&ring->doorbell, slots);
	return taken == n ? n : rnic_burst_stopped(taken, EINVAL);
}

static __rte_always_inline uint16_t
ring_doorbell(const struct cxgb4_ring *ring, uint32_t slots, uint32_t n)
{
	if (unlikely(slots > MAX_DOORBELL || !ring->doorbell.mapped))
		return end_burst(ring, slots, n, n);
	cxgb4_ring_mapped(&ring->doorbell, slots);
	return n;
}

static __rte_always_inline size_t
request_size(enum rnic_side side)
{
	return side == RNIC_SIDE_SEND ? sizeof(struct rnic_wr) : sizeof(struct rnic_recv_wr);
}

/* Builds a WQE aside and copies it into the ring, where it may wrap. Returns its slots, or 0. */
static __rte_noinline uint32_t
put_near_end(struct cxgb4_queue_pair *qp, const void *request, enum rnic_side side)
{
	struct cxgb4_ring *ring = &qp->ring[side];
	union cxgb4_slot aside[T4_SQ_NUM_SLOTS];
	uint32_t slots = put_request(qp, aside, qp->hw.wq[side].head, request, side);

	for (uint32_t i = 0; i < slots; i++) {
		*ring->next = aside[i];
		if (++ring->next == ring->end)
			ring->next = ring->start;
	}
	return slots;
}

/* Posts the last `left` requests of a burst, for which there is room. The others took a slot each.
 */
static __rte_always_inline uint16_t
post_any(struct cxgb4_queue_pair *qp, const void *wr, uint32_t n, uint32_t left,
	 enum rnic_side side)
{
	struct rnic_wq *wq = &qp->hw.wq[side];
	struct cxgb4_ring *ring = &qp->ring[side];
	uint32_t slots = n - left;

	do {
		union cxgb4_slot *wqe = ring->next;
		uint64_t position = wq->head;
		uint32_t used;

		if (likely(wqe < ring->brink)) {
			used = put_request(qp, wqe, position, wr, side);
			ring->next = wqe + used;
		} else {
			used = put_near_end(qp, wr, side);
			position = wq->head;
		}
		if (unlikely(used == 0))
			return end_burst(ring, slots, n - left, n);
		rnic_wq_set_head(wq, position + 1);
		slots += used;
		wr = RTE_PTR_ADD(wr, request_size(side));
	} while (--left);
	return ring_doorbell(ring, slots, n);
}

static __rte_noinline uint16_t
post_any_sends(struct cxgb4_queue_pair *qp, const void *wr, uint32_t n, uint32_t left)
{
	return post_any(qp, wr, n, left, RNIC_SIDE_SEND);
}

static __rte_noinline uint16_t
post_any_receives(struct cxgb4_queue_pair *qp, const void *wr, uint32_t n, uint32_t left)
{
	return post_any(qp, wr, n, left, RNIC_SIDE_RECV);
}

/* There is room for the burst. It goes on in the general loop from the first long request. */
static __rte_always_inline uint16_t
post_short(struct cxgb4_queue_pair *qp, const void *wr, uint32_t n, enum rnic_side side)
{
	struct rnic_wq *wq = &qp->hw.wq[side];
	struct cxgb4_ring *ring = &qp->ring[side];
	struct place at = {ring->next, NULL, wq->head};
	bool sends = side == RNIC_SIDE_SEND;
	/* The loop stops short of the ring's last slot. */
	uint64_t end = at.position + RTE_MIN((size_t)n, (size_t)(ring->end - at.wqe - 1));
	uint32_t left;

	for (; at.position != end; at.position++, at.wqe++) {
		at.entry = rnic_wq_entry(wq, at.position);
		if (unlikely(!(sends ? put_short_send(qp, at, wr) : put_short_recv(at, wr))))
			break;
		wr = RTE_PTR_ADD(wr, request_size(side));
	}
	left = n - (at.position - wq->head);
	ring->next = at.wqe;
	rnic_wq_set_head(wq, at.position);
	if (unlikely(left))
		return (sends ? post_any_sends : post_any_receives)(qp, wr, n, left);
	return ring_doorbell(ring, n, n);
}

static __rte_noinline uint16_t
post_short_sends(struct cxgb4_queue_pair *qp, const void *wr, uint32_t n)
{
	return post_short(qp, wr, n, RNIC_SIDE_SEND);
}

static uint16_t
send_burst(struct rnic_qp *base, const struct rnic_wr *wr, uint16_t n)
{
	struct cxgb4_queue_pair *qp = cxgb4_queue_pair(base);

	if (unlikely(!rnic_wq_takes(&qp->hw.wq[RNIC_SIDE_SEND], n)))
		return rnic_send_in_pieces(base, wr, n, n);
	if (wr->list_len || (wr->flags & RNIC_WR_INLINE && wr->sge.length > SLOT_INLINE))
		return post_any_sends(qp, wr, n, n);
	return post_short_sends(qp, wr, n);
}

static uint16_t
recv_burst(struct rnic_qp *base, const struct rnic_recv_wr *wr, uint16_t n)
{
	struct cxgb4_queue_pair *qp = cxgb4_queue_pair(base);

	if (unlikely(!rnic_wq_takes(&qp->hw.wq[RNIC_SIDE_RECV], n)))
		return rnic_recv_what_fits(base, wr, n);
	return wr->list_len ? post_any_receives(qp, wr, n, n)
			    : post_short(qp, wr, n, RNIC_SIDE_RECV);
}

void
cxgb4_qp_start(struct cxgb4_queue_pair *qp, void *sq_ring, void *rq_ring)
{
	struct rnic_qp *base = &qp->hw.qp;

	for (int side = 0; side < RNIC_SIDES; side++) {
		struct cxgb4_ring *ring = &qp->ring[side];

		ring->start = side == RNIC_SIDE_SEND ? sq_ring : rq_ring;
		ring->next = ring->start;
		ring->end = ring->start + cxgb4_ring_slots(&base->conf, side);
		ring->brink = ring->end - cxgb4_longest_wqe(&base->conf, side);
	}
	qp->max_span = RTE_MAX(base->conf.send_depth / 2, 1U);
	qp->quick_size = RTE_MIN(base->conf.max_inline, (uint32_t)SLOT_INLINE) + 1;
	base->connected_send = send_burst;
	base->bursts.recv = recv_burst;
}
