/* SPDX-License-Identifier: BSD-3-Clause
 * Posting (libmthca: mthca_arbel_post_send() and mthca_arbel_post_recv()). WQEs are built in place,
 * and have a fixed stride, so none wraps. The bursts refuse what rnic_wr_explain() explains.
 */

#include "base/wr.h"
#include "datapath.h"
#include "wire/ib.h"

#define HAS(flags, name) (!!((flags)&RNIC_WR_##name))
#define CARD_FLAGS(flags)                                                        \
	{                                                                        \
		RTE_BE32(MTHCA_MASK(MTHCA_WQE_ALWAYS) |                          \
			 MTHCA_SET(MTHCA_WQE_SIGNALED, HAS(flags, SIGNALED)) |   \
			 MTHCA_SET(MTHCA_WQE_SOLICITED, HAS(flags, SOLICITED))), \
			RTE_BE32(MTHCA_MASK(MTHCA_NEXT_DBD) |                    \
				 MTHCA_SET(MTHCA_NEXT_FENCE, HAS(flags, FENCE))) \
	}
#define FOUR_CARD_FLAGS(n) \
	CARD_FLAGS(n), CARD_FLAGS((n) + 1), CARD_FLAGS((n) + 2), CARD_FLAGS((n) + 3)

/* By enum rnic_wr_flag: the bits for the request's own WQE, and for the link to it. */
static const struct {
	__be32 own, link;
} card_flags[RNIC_WR_ALL_FLAGS + 1] = {FOUR_CARD_FLAGS(0), FOUR_CARD_FLAGS(4), FOUR_CARD_FLAGS(8),
				       FOUR_CARD_FLAGS(12)};

static const uint8_t card_opcodes[] = {
	[RNIC_OP_WRITE] = MTHCA_OP_WRITE,         [RNIC_OP_WRITE_IMM] = MTHCA_OP_WRITE_IMM,
	[RNIC_OP_SEND] = MTHCA_OP_SEND,           [RNIC_OP_SEND_IMM] = MTHCA_OP_SEND_IMM,
	[RNIC_OP_READ] = MTHCA_OP_READ,           [RNIC_OP_CMP_SWAP] = MTHCA_OP_CMP_SWAP,
	[RNIC_OP_FETCH_ADD] = MTHCA_OP_FETCH_ADD,
};

/* What decides a send's layout. Where its members are constants, the tests of them fold away. */
struct shape {
	unsigned int opcode;
	const struct rnic_sge *sges;
	unsigned int count;
	bool datagram;
};

static __rte_always_inline struct mthca_place
next_place(const struct mthca_queue_pair *qp, enum rnic_side side, struct mthca_place at)
{
	const struct mthca_work_ring *ring = &qp->ring[side];
	void *wqe = RTE_PTR_ADD(at.wqe, ring->stride);

	if (unlikely(wqe == ring->end))
		return (struct mthca_place){(void *)ring->start, qp->hw.wq[side].entries};
	return (struct mthca_place){wqe, at.entry + 1};
}

/* How many of `n` requests the queue has room for. */
static __rte_always_inline uint32_t
fitting(const struct rnic_wq *wq, uint32_t n)
{
	return RTE_MIN(n, wq->depth - rnic_wq_outstanding(wq));
}

/* Each put_*() writes segments at `at`, and returns their end, or NULL if the request is invalid.
 */

static __rte_always_inline void *
put_buffer(struct mthca_data_seg *at, const struct rnic_sge *sge, uint32_t length)
{
	at->byte_count = htobe32(length);
	at->lkey = htobe32(sge->lkey);
	at->addr = htobe64((uintptr_t)sge->addr);
	return at + 1;
}

static __rte_always_inline void *
put_remote_address(struct mthca_raddr_seg *at, const struct rnic_wr *wr)
{
	at->raddr = htobe64(wr->remote_addr);
	/* With the reserved word. */
	rnic_put_be64(&at->rkey, (uint64_t)wr->rkey << 32);
	return at + 1;
}

static __rte_always_inline void *
put_operands(struct mthca_atomic_seg *at, const struct rnic_wr *wr)
{
	if (wr->opcode == RNIC_OP_CMP_SWAP)
		*at = (struct mthca_atomic_seg){htobe64(wr->swap), htobe64(wr->compare_add)};
	else
		*at = (struct mthca_atomic_seg){htobe64(wr->compare_add)};
	return at + 1;
}

static __rte_always_inline void *
put_destination(struct mthca_ud_seg *at, const struct rnic_wr *wr)
{
	memcpy(at->av, container_of(wr->ah, struct mthca_ah, ah)->av, sizeof(at->av));
	at->dqpn = htobe32(wr->remote_qp_num & RNIC_IB_24_BITS);
	at->qkey = htobe32(wr->remote_qkey);
	return at + 1;
}

/* The commonest sizes take two copies that overlap, and no call. */
static __rte_always_inline void
copy_inline(uint8_t *to, const uint8_t *from, size_t length)
{
	if (length >= 8 && length <= 16) {
		memcpy(to, from, 8);
		memcpy(to + length - 8, from + length - 8, 8);
	} else if (length) {
		memcpy(to, from, length);
	}
}

static __rte_always_inline void *
put_inline(void *at, const struct rnic_qp *qp, struct shape shape)
{
	uint64_t length = rnic_sges_length(shape.sges, shape.count);
	uint8_t *to = RTE_PTR_ADD(at, MTHCA_INLINE_HEADER);

	if (unlikely(shape.opcode >= RNIC_OP_READ || length > qp->conf.max_inline ||
		     (shape.datagram && length > qp->max_message)))
		return NULL;
	for (unsigned int i = 0; i < shape.count; to += shape.sges[i++].length)
		copy_inline(to, shape.sges[i].addr, shape.sges[i].length);
	*(__be32 *)at = htobe32(MTHCA_MASK(MTHCA_DATA_INLINE) | length);
	return (uint8_t *)at + RTE_ALIGN_CEIL(MTHCA_INLINE_HEADER + length, MTHCA_WQE_UNIT);
}

/* The card would take an empty buffer for one of 2 GiB, so those are left out. */
static __rte_always_inline void *
put_buffers(void *at, const struct rnic_qp *qp, struct shape shape, struct rnic_wq_entry *entry)
{
	uint64_t length = 0;

	for (unsigned int i = 0; i < shape.count; i++) {
		uint32_t part = shape.sges[i].length;

		if (likely(part))
			at = put_buffer(at, &shape.sges[i], part);
		length += part;
	}
	if (shape.opcode >= RNIC_OP_READ)
		entry->length = (uint32_t)length;
	return likely(length <= (shape.datagram ? qp->max_message : MTHCA_MAX_MESSAGE)) ? at : NULL;
}

/* What comes between the next segment and the data. */
static __rte_always_inline void *
put_target(void *at, const struct rnic_wr *wr, struct shape shape)
{
	if (shape.datagram)
		return likely(wr->ah) ? put_destination(at, wr) : NULL;
	if (shape.opcode == RNIC_OP_SEND || shape.opcode == RNIC_OP_SEND_IMM)
		return at;
	at = put_remote_address(at, wr);
	if (shape.opcode <= RNIC_OP_READ)
		return at;
	return shape.count == 1 && shape.sges->length == sizeof(uint64_t) ? put_operands(at, wr)
									  : NULL;
}

/* Describes the WQE that ends at `end` in the one before it, which the card may be reading. */
static __rte_always_inline void
link_wqe(const struct mthca_queue_pair *qp, struct mthca_next_seg *previous,
	 const struct mthca_next_seg *wqe, const void *end, uint32_t opcode, size_t flags)
{
	previous->nda_op = htobe32(RTE_PTR_DIFF(wqe, qp->buffer) | opcode);
	/* The size makes the link valid, so the card must see the whole WQE and its address first.
	 */
	rte_io_wmb();
	previous->ee_nds =
		card_flags[flags].link | htobe32(RTE_PTR_DIFF(end, wqe) / MTHCA_WQE_UNIT);
}

/* Announces `count` more WQEs, which end with `last`. The doorbell repeats the link to the first.
 */
static __rte_always_inline void
ring_send_doorbell(struct mthca_queue_pair *qp, struct mthca_next_seg *last, uint32_t count)
{
	const struct mthca_next_seg *previous = qp->last_send;
	struct rnic_wq *wq = &qp->hw.wq[RNIC_SIDE_SEND];
	uint32_t link = be32toh(previous->ee_nds);
	uint64_t head = wq->head;

	qp->last_send = last;
	rnic_wq_set_head(wq, head + count);
	mthca_record_set(qp->ring[RNIC_SIDE_SEND].record, (uint16_t)(head + count));
	mthca_ring_doorbell(
		&qp->uar, MTHCA_SEND_DOORBELL,
		MTHCA_SET(MTHCA_SEND_DB_COUNT, count) | MTHCA_SET(MTHCA_SEND_DB_HEAD, head) |
			MTHCA_SET(MTHCA_SEND_DB_FENCE, MTHCA_GET(MTHCA_NEXT_FENCE, link)) |
			MTHCA_SET(MTHCA_SEND_DB_OPCODE, be32toh(previous->nda_op)),
		qp->hw.qp.num << MTHCA_SHIFT(MTHCA_SEND_DB_QPN) |
			MTHCA_SET(MTHCA_SEND_DB_SIZE, link));
}

/* Completes the WQE that ends at `end`. Here it gets its hidden CQE, if one is due. */
static __rte_always_inline bool
finish_send(struct mthca_queue_pair *qp, struct mthca_next_seg *previous, struct mthca_place at,
	    const void *end, unsigned int opcode, size_t flags)
{
	uint32_t silent = qp->silent;

	if (unlikely(!end))
		return false;
	if (flags & RNIC_WR_SIGNALED || unlikely(silent == qp->max_silent)) {
		at.wqe->flags = card_flags[flags].own | card_flags[RNIC_WR_SIGNALED].own;
		at.entry->span = (uint16_t)silent;
		qp->silent = 0;
	} else {
		at.wqe->flags = card_flags[flags].own;
		at.entry->span = MTHCA_SILENT;
		qp->silent = silent + 1;
	}
	link_wqe(qp, previous, at.wqe, end, card_opcodes[opcode], flags);
	return true;
}

_Static_assert(offsetof(struct rnic_wr, opcode) == offsetof(struct rnic_wq_entry, opcode) &&
		       offsetof(struct rnic_wr, flags) == offsetof(struct rnic_wq_entry, flags),
	       "a request's record starts as a copy of its first bytes");

/* The QP allows the opcode, the flags and that many buffers. Returns false if the rest is invalid.
 */
static __rte_always_inline bool
put_send(struct mthca_queue_pair *qp, struct mthca_next_seg *previous, struct mthca_place at,
	 const struct rnic_wr *wr, struct shape shape)
{
	const struct rnic_qp *base = &qp->hw.qp;
	size_t flags = wr->flags;
	void *data = put_target(at.wqe + 1, wr, shape);

	if (unlikely(!data) && (shape.datagram || shape.opcode > RNIC_OP_READ))
		return false;
	memcpy(at.entry, wr, sizeof(*at.entry));
	if (shape.opcode == RNIC_OP_SEND_IMM || shape.opcode == RNIC_OP_WRITE_IMM)
		at.wqe->imm = htobe32(wr->imm);
	if (flags & RNIC_WR_INLINE)
		return finish_send(qp, previous, at, put_inline(data, base, shape), shape.opcode,
				   flags);
	return finish_send(qp, previous, at, put_buffers(data, base, shape, at.entry), shape.opcode,
			   flags);
}

static __rte_noinline bool
put_any_send(struct mthca_queue_pair *qp, struct mthca_next_seg *previous, struct mthca_place at,
	     const struct rnic_wr *wr)
{
	const struct rnic_qp *base = &qp->hw.qp;

	return wr->opcode <= RNIC_OP_FETCH_ADD && (base->opcodes >> wr->opcode & 1) &&
	       wr->flags <= RNIC_WR_ALL_FLAGS && wr->list_len <= base->conf.max_send_sge &&
	       put_send(qp, previous, at, wr,
			(struct shape){wr->opcode, RNIC_WR_SGES(wr), RNIC_WR_SGE_COUNT(wr),
				       base->conf.type == RNIC_QP_UD});
}

/* The commonest requests get a copy of put_send() that is made for them. */
static __rte_always_inline bool
put_request(struct mthca_queue_pair *qp, struct mthca_next_seg *previous, struct mthca_place at,
	    const struct rnic_wr *wr, bool datagram)
{
	/* A copy, which no store to the ring can change. */
	const struct rnic_sge sge = wr->sge;
	uint32_t opcode;

	/* With what must be zero above it: unknown flags and `list_len`. */
	memcpy(&opcode, &wr->opcode, sizeof(opcode));
	opcode = le32toh(opcode) & ~(RNIC_WR_ALL_FLAGS << 8);

	if (likely((int32_t)sge.length > 0)) {
		if (opcode == RNIC_OP_SEND)
			return put_send(qp, previous, at, wr,
					(struct shape){RNIC_OP_SEND, &sge, 1, datagram});
		if (opcode == RNIC_OP_WRITE && !datagram)
			return put_send(qp, previous, at, wr,
					(struct shape){RNIC_OP_WRITE, &sge, 1});
		if (opcode == RNIC_OP_READ && !datagram && (qp->hw.qp.opcodes & RNIC_OPS(READ)))
			return put_send(qp, previous, at, wr,
					(struct shape){RNIC_OP_READ, &sge, 1});
	}
	return put_any_send(qp, previous, at, wr);
}

/* Posts as many as one doorbell can count. `datagram` is a constant, so each use is specialised. */
static __rte_always_inline uint16_t
post_sends(struct rnic_qp *base, const struct rnic_wr *wr, uint32_t n, bool datagram)
{
	struct mthca_queue_pair *qp = mthca_queue_pair(base);
	struct rnic_wq *wq = &qp->hw.wq[RNIC_SIDE_SEND];
	struct mthca_place at = qp->ring[RNIC_SIDE_SEND].next;
	struct mthca_next_seg *previous = qp->last_send;
	uint32_t room = fitting(wq, n), left = room, taken;

	for (; left && likely(put_request(qp, previous, at, wr, datagram)); left--, wr++) {
		previous = at.wqe;
		at = next_place(qp, RNIC_SIDE_SEND, at);
	}
	qp->ring[RNIC_SIDE_SEND].next = at;
	taken = room - left;
	if (likely(taken))
		ring_send_doorbell(qp, previous, taken);
	return likely(taken == n) ? n : rnic_burst_stopped(taken, left ? EINVAL : ENOSPC);
}

static __rte_noinline uint16_t
send_in_pieces(struct rnic_qp *qp, const struct rnic_wr *wr, uint16_t n)
{
	uint16_t taken = 0, piece, took;

	do {
		piece = RTE_MIN(n - taken, MTHCA_MAX_WQES_PER_DOORBELL);
		took = qp->connected_send(qp, wr + taken, piece);
		taken += took;
	} while (took == piece && taken < n);
	return taken;
}

static uint16_t
send_burst(struct rnic_qp *qp, const struct rnic_wr *wr, uint16_t n)
{
	return likely(n <= MTHCA_MAX_WQES_PER_DOORBELL) ? post_sends(qp, wr, n, false)
							: send_in_pieces(qp, wr, n);
}

static uint16_t
send_datagram_burst(struct rnic_qp *qp, const struct rnic_wr *wr, uint16_t n)
{
	return likely(n <= MTHCA_MAX_WQES_PER_DOORBELL) ? post_sends(qp, wr, n, true)
							: send_in_pieces(qp, wr, n);
}

/* Returns the bytes that the buffers hold, up to the longest message. */
static __rte_always_inline uint32_t
put_receive(struct mthca_next_seg *wqe, const struct rnic_sge *sges, unsigned int count,
	    size_t max_sge)
{
	struct mthca_data_seg *first = (void *)(wqe + 1), *at = first;
	uint32_t length = 0;

	for (unsigned int i = 0; i < count; i++) {
		uint32_t part = RTE_MIN(sges[i].length, MTHCA_MAX_MESSAGE - length);

		if (likely(part))
			at = put_buffer(at, &sges[i], part);
		length += part;
	}
	if (at != first + max_sge)
		*at = (struct mthca_data_seg){.lkey = htobe32(MTHCA_INVALID_LKEY)};
	return length;
}

/* Receives have no doorbell: the card reads the record when a message comes. */
static uint16_t
recv_burst(struct rnic_qp *base, const struct rnic_recv_wr *wr, uint16_t n)
{
	struct mthca_queue_pair *qp = mthca_queue_pair(base);
	struct rnic_wq *wq = &qp->hw.wq[RNIC_SIDE_RECV];
	struct mthca_place at = qp->ring[RNIC_SIDE_RECV].next;
	uint32_t max_sge = base->conf.max_recv_sge, room = fitting(wq, n), left = room, taken;

	for (; left; left--, wr++) {
		if (likely(wr->list_len == 0))
			at.entry->length = put_receive(at.wqe, &wr->sge, 1, max_sge);
		else if (wr->list_len <= max_sge)
			at.entry->length = put_receive(at.wqe, wr->list, wr->list_len, max_sge);
		else
			break;
		at.entry->id = wr->id;
		at = next_place(qp, RNIC_SIDE_RECV, at);
	}
	qp->ring[RNIC_SIDE_RECV].next = at;
	taken = room - left;
	rnic_wq_set_head(wq, wq->head + taken);
	mthca_record_set(qp->ring[RNIC_SIDE_RECV].record, (uint16_t)wq->head);
	return likely(taken == n) ? n : rnic_burst_stopped(taken, left ? EINVAL : ENOSPC);
}

void
mthca_post_packet(struct mthca_queue_pair *qp, uint64_t word, const struct rnic_sge parts[2])
{
	struct mthca_work_ring *sq = &qp->ring[RNIC_SIDE_SEND];
	struct mthca_next_seg *wqe = sq->next.wqe;
	struct mthca_data_seg *at = (void *)(wqe + 1);

	rnic_put_be64(&wqe->flags, word);
	for (int i = 0; i < 2; i++)
		at = put_buffer(at, &parts[i], parts[i].length);
	*at = (struct mthca_data_seg){htobe32(MTHCA_MASK(MTHCA_DATA_INLINE) | RNIC_ICRC_SIZE)};
	link_wqe(qp, qp->last_send, wqe, at + 1, MTHCA_OP_SEND, 0);
	sq->next = next_place(qp, RNIC_SIDE_SEND, sq->next);
	ring_send_doorbell(qp, wqe, 1);
}

/* The card follows these links ahead of what is posted, so each ring is a circle from the start. */
static void
link_ring(struct mthca_queue_pair *qp, enum rnic_side side)
{
	const struct mthca_work_ring *ring = &qp->ring[side];
	uint32_t mask = qp->hw.wq[side].mask, max_sge = qp->hw.qp.conf.max_recv_sge;

	for (uint32_t i = 0; i <= mask; i++) {
		struct mthca_next_seg *wqe = mthca_wqe(qp, side, i);
		struct mthca_data_seg *segments = (void *)wqe;

		wqe->nda_op = htobe32(ring->offset + (((i + 1) & mask) << ring->shift));
		if (side == RNIC_SIDE_SEND)
			continue;
		wqe->ee_nds = htobe32(1 + max_sge);
		for (uint32_t j = 1; j < ring->stride / MTHCA_WQE_UNIT; j++)
			segments[j].lkey = htobe32(MTHCA_INVALID_LKEY);
	}
}

void
mthca_qp_start(struct mthca_queue_pair *qp, void *buffer)
{
	struct rnic_qp *base = &qp->hw.qp;

	qp->buffer = buffer;
	for (int side = 0; side < RNIC_SIDES; side++) {
		struct mthca_work_ring *ring = &qp->ring[side];

		ring->stride = (size_t)1 << ring->shift;
		ring->start = qp->buffer + ring->offset;
		ring->end = ring->start + (qp->hw.wq[side].mask + 1) * ring->stride;
		ring->next = (struct mthca_place){(void *)ring->start, qp->hw.wq[side].entries};
		link_ring(qp, side);
	}
	qp->last_send = mthca_wqe(qp, RNIC_SIDE_SEND, UINT64_MAX);
	qp->max_silent = RTE_MAX(base->conf.send_depth / 2, 1U) - 1;
	base->connected_send = base->conf.type == RNIC_QP_UD ? send_datagram_burst : send_burst;
	base->bursts.recv = recv_burst;
}
