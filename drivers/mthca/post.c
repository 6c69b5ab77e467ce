/* SPDX-License-Identifier: BSD-3-Clause
 * Posting (libmthca: mthca_arbel_post_send() and mthca_arbel_post_recv()). WQEs are built in place,
 * and have a fixed stride, so none wraps. The bursts refuse what rnic_wr_explain() explains.
 */

#include "base/wr.h"
#include "datapath.h"
#include "wire/ib.h"

#define CARD_FLAGS(flags)                                                      \
	RTE_BE32(MTHCA_MASK(MTHCA_WQE_ALWAYS) |                                \
		 MTHCA_SET(MTHCA_WQE_SIGNALED, !!((flags)&RNIC_WR_SIGNALED)) | \
		 MTHCA_SET(MTHCA_WQE_SOLICITED, !!((flags)&RNIC_WR_SOLICITED)))
#define FOUR_CARD_FLAGS(n) \
	CARD_FLAGS(n), CARD_FLAGS((n) + 1), CARD_FLAGS((n) + 2), CARD_FLAGS((n) + 3)

/* By enum rnic_wr_flag. */
static const __be32 card_flags[RNIC_WR_ALL_FLAGS + 1] = {FOUR_CARD_FLAGS(0), FOUR_CARD_FLAGS(4),
							 FOUR_CARD_FLAGS(8), FOUR_CARD_FLAGS(12)};

static const uint8_t card_opcodes[] = {
	[RNIC_OP_WRITE] = MTHCA_OP_WRITE,         [RNIC_OP_WRITE_IMM] = MTHCA_OP_WRITE_IMM,
	[RNIC_OP_SEND] = MTHCA_OP_SEND,           [RNIC_OP_SEND_IMM] = MTHCA_OP_SEND_IMM,
	[RNIC_OP_READ] = MTHCA_OP_READ,           [RNIC_OP_CMP_SWAP] = MTHCA_OP_CMP_SWAP,
	[RNIC_OP_FETCH_ADD] = MTHCA_OP_FETCH_ADD,
};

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
	*at = (struct mthca_raddr_seg){htobe64(wr->remote_addr), htobe32(wr->rkey)};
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
put_inline(void *at, const struct rnic_qp *qp, const struct rnic_sge *sges, unsigned int count)
{
	uint64_t length = rnic_sges_length(sges, count);
	uint8_t *to = RTE_PTR_ADD(at, MTHCA_INLINE_HEADER);

	if (unlikely(length > qp->conf.max_inline || length > qp->max_message))
		return NULL;
	*(__be32 *)at = htobe32(MTHCA_MASK(MTHCA_DATA_INLINE) | length);
	for (unsigned int i = 0; i < count; to += sges[i++].length)
		copy_inline(to, sges[i].addr, sges[i].length);
	return RTE_PTR_ALIGN_CEIL(to, MTHCA_WQE_UNIT);
}

/* The card would take an empty buffer for one of 2 GiB, so those are left out. */
static __rte_always_inline void *
put_buffers(void *at, const struct rnic_qp *qp, const struct rnic_sge *sges, unsigned int count,
	    struct rnic_wq_entry *entry)
{
	uint64_t length = 0;

	for (unsigned int i = 0; i < count; i++) {
		uint32_t part = sges[i].length;

		if (likely(part))
			at = put_buffer(at, &sges[i], part);
		length += part;
	}
	entry->length = (uint32_t)length;
	return likely(length <= qp->max_message) ? at : NULL;
}

static __rte_always_inline void *
put_data(void *at, const struct rnic_qp *qp, const struct rnic_wr *wr, struct rnic_wq_entry *entry)
{
	bool is_inline = wr->flags & RNIC_WR_INLINE;

	/* With a constant count, the loops fold away. */
	if (likely(wr->list_len == 0))
		return is_inline ? put_inline(at, qp, &wr->sge, 1)
				 : put_buffers(at, qp, &wr->sge, 1, entry);
	if (wr->list_len > qp->conf.max_send_sge)
		return NULL;
	return is_inline ? put_inline(at, qp, wr->list, wr->list_len)
			 : put_buffers(at, qp, wr->list, wr->list_len, entry);
}

/* All that follows the next segment. The opcode is one that the QP allows. */
static __rte_always_inline void *
put_segments(void *at, const struct rnic_qp *qp, const struct rnic_wr *wr,
	     struct rnic_wq_entry *entry, bool datagram)
{
	unsigned int opcode = wr->opcode;

	if (datagram) {
		if (unlikely(!wr->ah))
			return NULL;
		at = put_destination(at, wr);
	} else if (opcode <= RNIC_OP_WRITE_IMM) {
		at = put_remote_address(at, wr);
	} else if (opcode >= RNIC_OP_READ) {
		if (unlikely(wr->flags & RNIC_WR_INLINE))
			return NULL;
		at = put_remote_address(at, wr);
		if (opcode != RNIC_OP_READ) {
			if (wr->list_len > 1 || RNIC_WR_SGES(wr)->length != sizeof(uint64_t))
				return NULL;
			at = put_operands(at, wr);
		}
	}
	return put_data(at, qp, wr, entry);
}

/* Describes the WQE that ends at `end` in the one before it, which the card may be reading. */
static __rte_always_inline void
link_wqe(const struct mthca_work_ring *sq, struct mthca_next_seg *previous,
	 const struct mthca_next_seg *wqe, const void *end, uint32_t opcode, bool fence)
{
	previous->nda_op = htobe32((RTE_PTR_DIFF(wqe, sq->start) + sq->offset) | opcode);
	/* The size makes the link valid, so the card must see the whole WQE and its address first.
	 */
	rte_io_wmb();
	previous->ee_nds = htobe32(MTHCA_MASK(MTHCA_NEXT_DBD) | MTHCA_SET(MTHCA_NEXT_FENCE, fence) |
				   RTE_PTR_DIFF(end, wqe) / MTHCA_WQE_UNIT);
}

/* Announces `count` WQEs from `head` on. The doorbell repeats the link to the first. */
static __rte_always_inline void
ring_send_doorbell(struct mthca_queue_pair *qp, const struct mthca_next_seg *previous,
		   uint64_t head, uint32_t count)
{
	uint32_t link = be32toh(previous->ee_nds);

	mthca_record_set(qp->ring[RNIC_SIDE_SEND].record, (uint16_t)(head + count));
	mthca_ring_doorbell(
		&qp->uar, MTHCA_SEND_DOORBELL,
		MTHCA_SET(MTHCA_SEND_DB_COUNT, count) | MTHCA_SET(MTHCA_SEND_DB_HEAD, head) |
			MTHCA_SET(MTHCA_SEND_DB_FENCE, MTHCA_GET(MTHCA_NEXT_FENCE, link)) |
			MTHCA_SET(MTHCA_SEND_DB_OPCODE, be32toh(previous->nda_op)),
		qp->hw.qp.num << MTHCA_SHIFT(MTHCA_SEND_DB_QPN) |
			MTHCA_SET(MTHCA_SEND_DB_SIZE, link));
}

/* Returns the flags for the card, which include a hidden completion if one is due. */
static __rte_always_inline unsigned int
record_send(struct mthca_queue_pair *qp, struct rnic_wq_entry *entry, const struct rnic_wr *wr)
{
	entry->id = wr->id;
	entry->opcode = wr->opcode;
	entry->flags = wr->flags;
	if ((wr->flags & RNIC_WR_SIGNALED) || unlikely(qp->silent == qp->max_silent)) {
		entry->span = (uint16_t)qp->silent;
		qp->silent = 0;
		return wr->flags | RNIC_WR_SIGNALED;
	}
	entry->span = MTHCA_SILENT;
	qp->silent++;
	return wr->flags;
}

/* Posts as many as one doorbell can count. `datagram` is a constant, so each use is specialised. */
static __rte_always_inline uint16_t
post_sends(struct rnic_qp *base, const struct rnic_wr *requests, uint32_t n, bool datagram)
{
	struct mthca_queue_pair *qp = mthca_queue_pair(base);
	struct rnic_wq *wq = &qp->hw.wq[RNIC_SIDE_SEND];
	uint64_t head = wq->head, position = head, end = RTE_MIN(head + n, wq->tail + wq->depth);
	struct mthca_next_seg *first = mthca_wqe(qp, RNIC_SIDE_SEND, head - 1), *previous = first;
	uint32_t taken;

	for (const struct rnic_wr *wr = requests; position != end; wr++, position++) {
		struct mthca_next_seg *wqe = mthca_wqe(qp, RNIC_SIDE_SEND, position);
		struct rnic_wq_entry *entry = rnic_wq_entry(wq, position);
		void *wqe_end;

		if (unlikely(wr->opcode > RNIC_OP_FETCH_ADD || !(base->opcodes >> wr->opcode & 1) ||
			     wr->flags > RNIC_WR_ALL_FLAGS))
			break;
		wqe_end = put_segments(wqe + 1, base, wr, entry, datagram);
		if (unlikely(!wqe_end))
			break;
		wqe->flags = card_flags[record_send(qp, entry, wr)];
		wqe->imm = htobe32(wr->imm);
		link_wqe(&qp->ring[RNIC_SIDE_SEND], previous, wqe, wqe_end,
			 card_opcodes[wr->opcode], wr->flags & RNIC_WR_FENCE);
		previous = wqe;
	}
	taken = position - head;
	if (likely(taken)) {
		rnic_wq_set_head(wq, position);
		ring_send_doorbell(qp, first, head, taken);
	}
	return likely(taken == n) ? n
				  : rnic_burst_stopped(taken, position == end ? ENOSPC : EINVAL);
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
put_receive(struct mthca_data_seg *at, const struct rnic_sge *sges, unsigned int count,
	    uint32_t max_sge)
{
	const struct mthca_data_seg *end = at + max_sge;
	uint32_t length = 0;

	for (unsigned int i = 0; i < count; i++) {
		uint32_t part = RTE_MIN(sges[i].length, MTHCA_MAX_MESSAGE - length);

		if (likely(part))
			at = put_buffer(at, &sges[i], part);
		length += part;
	}
	if (at != end)
		*at = (struct mthca_data_seg){.lkey = htobe32(MTHCA_INVALID_LKEY)};
	return length;
}

/* Receives have no doorbell: the card reads the record when a message comes. */
static uint16_t
recv_burst(struct rnic_qp *base, const struct rnic_recv_wr *wr, uint16_t n)
{
	struct mthca_queue_pair *qp = mthca_queue_pair(base);
	struct rnic_wq *wq = &qp->hw.wq[RNIC_SIDE_RECV];
	uint64_t head = wq->head, position = head, end = RTE_MIN(head + n, wq->tail + wq->depth);
	uint32_t max_sge = base->conf.max_recv_sge, taken;

	for (; position != end; wr++, position++) {
		struct mthca_data_seg *at = (void *)(mthca_wqe(qp, RNIC_SIDE_RECV, position) + 1);
		struct rnic_wq_entry *entry = rnic_wq_entry(wq, position);

		if (likely(wr->list_len == 0))
			entry->length = put_receive(at, &wr->sge, 1, max_sge);
		else if (wr->list_len <= max_sge)
			entry->length = put_receive(at, wr->list, wr->list_len, max_sge);
		else
			break;
		entry->id = wr->id;
	}
	rnic_wq_set_head(wq, position);
	mthca_record_set(qp->ring[RNIC_SIDE_RECV].record, (uint16_t)position);
	taken = position - head;
	return likely(taken == n) ? n
				  : rnic_burst_stopped(taken, position == end ? ENOSPC : EINVAL);
}

void
mthca_post_packet(struct mthca_queue_pair *qp, uint64_t word, const struct rnic_sge parts[2])
{
	struct rnic_wq *wq = &qp->hw.wq[RNIC_SIDE_SEND];
	struct mthca_next_seg *previous = mthca_wqe(qp, RNIC_SIDE_SEND, wq->head - 1);
	struct mthca_next_seg *wqe = mthca_wqe(qp, RNIC_SIDE_SEND, wq->head);
	struct mthca_data_seg *at = (void *)(wqe + 1);

	rnic_put_be64(&wqe->flags, word);
	for (int i = 0; i < 2; i++)
		at = put_buffer(at, &parts[i], parts[i].length);
	*at = (struct mthca_data_seg){htobe32(MTHCA_MASK(MTHCA_DATA_INLINE) | RNIC_ICRC_SIZE)};
	link_wqe(&qp->ring[RNIC_SIDE_SEND], previous, wqe, at + 1, MTHCA_OP_SEND, false);
	ring_send_doorbell(qp, previous, wq->head++, 1);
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
		for (uint32_t j = 1; j < (1U << ring->shift) / MTHCA_WQE_UNIT; j++)
			segments[j].lkey = htobe32(MTHCA_INVALID_LKEY);
	}
}

void
mthca_qp_start(struct mthca_queue_pair *qp, void *buffer)
{
	struct rnic_qp *base = &qp->hw.qp;

	for (int side = 0; side < RNIC_SIDES; side++) {
		qp->ring[side].start = RTE_PTR_ADD(buffer, qp->ring[side].offset);
		link_ring(qp, side);
	}
	qp->max_silent = RTE_MAX(base->conf.send_depth / 2, 1U) - 1;
	base->connected_send = base->conf.type == RNIC_QP_UD ? send_datagram_burst : send_burst;
	base->bursts.recv = recv_burst;
}
