/* SPDX-License-Identifier: BSD-3-Clause
 * Posting, for generation 2. A burst starts in a loop for the requests that take one quantum, and
 * goes on in a general one at the first that does not.
 *
 * The doorbell rings once for each burst. Linux's kernel driver leaves it out when the shadow area
 * shows the card at work, which has been seen to stall queues (rdma-core, pull request 1062).
 */

#include "hw/icrdma.h"
#include "wqe.h"

/* The card reads ahead, so the valid bits of the next block are cleared as each one begins. */
#define BLOCK_QUANTA 128

#define OPS_SHORT (RNIC_OPS(WRITE) | RNIC_OPS(SEND) | RNIC_OPS(READ))

/* May be repeated. A ring ends with a block. */
static __rte_noinline void
begin_block(struct irdma_work_ring *ring)
{
	uint32_t ahead;

	if (ring->next == ring->size.quanta) {
		ring->next = 0;
		ring->valid ^= IRDMA_VALID;
	}
	ahead = (ring->next + BLOCK_QUANTA) & (ring->size.quanta - 1);
	memset(&ring->start[ahead], (ring->valid != 0) == (ahead != 0) ? 0 : 0xff,
	       BLOCK_QUANTA * sizeof(struct irdma_slot));
}

/* Takes room for a WQE. None crosses the end of a chunk, so NOPs may come first. */
static __rte_always_inline uint32_t
take_quanta(struct irdma_work_ring *ring, uint32_t quanta)
{
	uint32_t index;

	while (unlikely(ring->next % ICRDMA_SQ_CHUNK + quanta > ICRDMA_SQ_CHUNK)) {
		uint64_t *nop = ring->start[ring->next++].word;

		nop[0] = nop[1] = nop[2] = 0;
		irdma_hand_over(&nop[IRDMA_HEADER_WORD],
				IRDMA_SET(IRDMAQPSQ_OPCODE, IRDMAQP_OP_NOP) | ring->valid);
	}
	if (unlikely(ring->next % BLOCK_QUANTA == 0))
		begin_block(ring);
	index = ring->next;
	ring->next += quanta;
	return index;
}

/* Records a send. Returns the header's bit for a completion that only the driver wants. */
static __rte_always_inline uint64_t
record_send(struct irdma_queue_pair *qp, uint64_t position, const struct rnic_wr *wr,
	    uint32_t index, uint32_t quanta, uint32_t length)
{
	*rnic_wq_entry(&qp->hw.wq[RNIC_SIDE_SEND], position) = (struct rnic_wq_entry){
		wr->id, wr->opcode, wr->flags | IRDMA_SET(IRDMA_EXTRA_QUANTA, quanta - 1), index,
		length};
	if (!(wr->flags & RNIC_WR_SIGNALED) && likely(position != qp->signal_due))
		return 0;
	qp->signal_due = position + qp->signal_span;
	return IRDMA_MASK(IRDMAQPSQ_SIGCOMPL);
}

static __rte_always_inline bool
has_valid_kind(const struct rnic_wr *wr, uint32_t opcodes, bool datagram)
{
	return wr->opcode <= RNIC_OP_READ && opcodes >> wr->opcode & 1 &&
	       wr->flags <= RNIC_WR_ALL_FLAGS && (!datagram || wr->ah);
}

/* Returns false, having handed nothing over, if the request is not both short and valid. */
static __rte_always_inline bool
put_short_send(struct irdma_queue_pair *qp, uint64_t position, uint32_t index,
	       const struct rnic_wr *wr, bool datagram)
{
	const struct irdma_work_ring *ring = &qp->ring[RNIC_SIDE_SEND];
	struct irdma_slot *wqe = &ring->start[index];
	uint32_t length = wr->sge.length;
	uint64_t header;

	if (unlikely(wr->list_len || !has_valid_kind(wr, qp->hw.qp.opcodes & OPS_SHORT, datagram)))
		return false;
	header = wqe_headers[wr->opcode][wr->flags] | ring->valid;
	if (wr->flags & RNIC_WR_INLINE) {
		if (unlikely(length > qp->short_inline || wr->opcode == RNIC_OP_READ))
			return false;
		copy_up_to_8(RTE_PTR_ADD(wqe, IRDMA_INLINE_OFFSET), wr->sge.addr, length);
		header |= (uint64_t)length << IRDMA_SHIFT(IRDMAQPSQ_INLINEDATALEN);
	} else {
		if (unlikely(length > qp->hw.qp.max_message))
			return false;
		put_fragment(wqe->word, &wr->sge, length, ring->valid);
	}
	header |= put_destination(wqe, wr, wr->opcode == RNIC_OP_SEND, datagram);
	header |= record_send(qp, position, wr, index, 1, length);
	irdma_hand_over(&wqe->word[IRDMA_HEADER_WORD], header);
	return true;
}

static __rte_noinline const void *
gather(uint8_t *to, const struct rnic_sge *sges, uint32_t count)
{
	for (uint32_t i = 0, done = 0; i < count; done += sges[i++].length)
		if (sges[i].length)
			memcpy(to + done, sges[i].addr, sges[i].length);
	return to;
}

/* Returns false, having changed nothing, if the request is invalid. */
static __rte_always_inline bool
put_any_send(struct irdma_queue_pair *qp, uint64_t position, const struct rnic_wr *wr)
{
	struct irdma_work_ring *ring = &qp->ring[RNIC_SIDE_SEND];
	const struct rnic_qp *base = &qp->hw.qp;
	const struct rnic_sge *sges = RNIC_WR_SGES(wr);
	uint32_t count = RNIC_WR_SGE_COUNT(wr), immediate, quanta, index;
	bool datagram = base->conf.type == RNIC_QP_UD, is_inline = wr->flags & RNIC_WR_INLINE;
	uint8_t gathered[ICRDMA_MAX_INLINE];
	struct irdma_slot *wqe;
	uint64_t length, header;

	if (!has_valid_kind(wr, base->opcodes, datagram) || count > base->conf.max_send_sge)
		return false;
	length = rnic_sges_length(sges, count);
	if (is_inline ? length > base->conf.max_inline || wr->opcode == RNIC_OP_READ
		      : length > base->max_message)
		return false;

	immediate = OPS_IMMEDIATE >> wr->opcode & 1;
	quanta = is_inline ? inline_quanta(length) : fragment_quanta(immediate + count);
	index = take_quanta(ring, quanta);
	wqe = &ring->start[index];
	header = wqe_headers[wr->opcode][wr->flags] | ring->valid;
	if (immediate)
		wqe->word[IRDMA_WORD(IRDMAQPSQ_IMMDATA)] = htole64(wr->imm);
	if (is_inline)
		header |= put_inline(wqe, count == 1 ? sges->addr : gather(gathered, sges, count),
				     length, ring->valid);
	else
		header |= put_fragments(wqe, immediate, sges, count, ring->valid);
	header |= put_destination(wqe, wr, (wr->opcode | 1) == RNIC_OP_SEND_IMM, datagram);
	header |= record_send(qp, position, wr, index, quanta, length);
	irdma_hand_over(&wqe->word[IRDMA_HEADER_WORD], header);
	return true;
}

static __rte_always_inline void
ring_doorbell(const struct irdma_queue_pair *qp)
{
	rnic_bar_write32(&qp->doorbells.bar, qp->doorbells.page + IRDMA_DB_WQE_ALLOC,
			 qp->hw.qp.num);
}

/* Goes on with a burst whose first `taken` requests are in the ring. */
static __rte_noinline uint16_t
post_any_sends(struct irdma_queue_pair *qp, const struct rnic_wr *wr, uint32_t n, uint32_t taken)
{
	struct rnic_wq *wq = &qp->hw.wq[RNIC_SIDE_SEND];
	uint32_t fitting = RTE_MIN(n, wq->depth - rnic_wq_outstanding(wq));

	while (taken < fitting && put_any_send(qp, wq->head + taken, &wr[taken]))
		taken++;
	rnic_wq_set_head(wq, wq->head + taken);
	if (taken)
		ring_doorbell(qp);
	return taken == n ? n : rnic_burst_stopped(taken, taken == fitting ? ENOSPC : EINVAL);
}

static __rte_always_inline uint16_t
post_sends(struct irdma_queue_pair *qp, const struct rnic_wr *wrs, uint32_t n, bool datagram)
{
	struct rnic_wq *wq = &qp->hw.wq[RNIC_SIDE_SEND];
	struct irdma_work_ring *ring = &qp->ring[RNIC_SIDE_SEND];
	uint64_t position = wq->head, end = position + n;
	const struct rnic_wr *wr = wrs;
	uint32_t index = ring->next;

	if (unlikely(end - wq->tail > wq->depth || n == 0))
		return post_any_sends(qp, wrs, n, 0);
	do {
		if (unlikely(index % BLOCK_QUANTA == 0)) {
			ring->next = index;
			begin_block(ring);
			index = ring->next;
		}
		if (unlikely(!put_short_send(qp, position, index, wr, datagram))) {
			ring->next = index;
			return post_any_sends(qp, wrs, n, position - wq->head);
		}
		index++;
		wr++;
	} while (++position != end);
	ring->next = index;
	rnic_wq_set_head(wq, end);
	ring_doorbell(qp);
	return n;
}

static uint16_t
send_burst(struct rnic_qp *qp, const struct rnic_wr *wr, uint16_t n)
{
	return post_sends(irdma_queue_pair(qp), wr, n, false);
}

static uint16_t
send_datagrams(struct rnic_qp *qp, const struct rnic_wr *wr, uint16_t n)
{
	return post_sends(irdma_queue_pair(qp), wr, n, true);
}

/* A receive has a fixed size, and needs no doorbell. */
static uint16_t
recv_burst(struct rnic_qp *base, const struct rnic_recv_wr *wr, uint16_t n)
{
	struct irdma_queue_pair *qp = irdma_queue_pair(base);
	struct rnic_wq *wq = &qp->hw.wq[RNIC_SIDE_RECV];
	struct irdma_work_ring *ring = &qp->ring[RNIC_SIDE_RECV];
	uint64_t position = wq->head, end = RTE_MIN(position + n, wq->tail + wq->depth);
	uint32_t index = ring->next, step = 1U << ring->size.shift, taken;

	for (; position != end; position++, wr++) {
		struct rnic_wq_entry *entry = rnic_wq_entry(wq, position);
		struct irdma_slot *wqe = &ring->start[index];
		uint64_t header = ring->valid;

		if (likely(wr->list_len == 0)) {
			entry->length = usable_length(&wr->sge);
			put_fragment(wqe->word, &wr->sge, entry->length, header);
		} else if (wr->list_len <= qp->hw.qp.conf.max_recv_sge) {
			entry->length =
				RTE_MIN(rnic_sges_length(wr->list, wr->list_len), UINT32_MAX);
			header |= put_fragments(wqe, 0, wr->list, wr->list_len, header);
		} else {
			break;
		}
		entry->id = wr->id;
		entry->span = index;
		irdma_hand_over(&wqe->word[IRDMA_HEADER_WORD], header);
		index += step;
		if (unlikely(index == ring->size.quanta)) {
			index = 0;
			ring->valid ^= IRDMA_VALID;
		}
	}
	ring->next = index;
	taken = position - wq->head;
	rnic_wq_set_head(wq, position);
	return likely(taken == n) ? n
				  : rnic_burst_stopped(taken, position == end ? ENOSPC : EINVAL);
}

void
irdma_qp_start(struct irdma_queue_pair *qp, const struct irdma_qp_layout *layout, void *memory,
	       const struct irdma_doorbells *doorbells)
{
	struct rnic_qp *base = &qp->hw.qp;

	for (int side = 0; side < RNIC_SIDES; side++)
		qp->ring[side] = (struct irdma_work_ring){
			.start =
				RTE_PTR_ADD(memory, side == RNIC_SIDE_SEND ? 0 : layout->rq_offset),
			.valid = IRDMA_VALID,
			.size = layout->ring[side],
		};
	qp->doorbells = *doorbells;
	qp->signal_span = RTE_MAX(base->conf.send_depth / 2, 1U);
	qp->signal_due = qp->signal_span - 1;
	qp->short_inline = RTE_MIN(base->conf.max_inline, (uint32_t)IRDMA_INLINE_FIRST);
	base->connected_send = base->conf.type == RNIC_QP_UD ? send_datagrams : send_burst;
	base->bursts.recv = recv_burst;
}
