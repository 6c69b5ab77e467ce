/* SPDX-License-Identifier: BSD-3-Clause
 * Posting. The bursts refuse what rnic_wr_explain() explains.
 *
 * The doorbell rings once for each burst. Linux's kernel driver leaves it out when the shadow area
 * shows the card at work, which has been seen to stall queues (rdma-core, pull request 1062).
 */

#include "wqe.h"

/*
 * The card reads ahead, so the valid bits of the next block are cleared as each one begins. That
 * also keeps the other half of a half-used cache line invalid, as generation 1 needs.
 */
#define BLOCK_QUANTA 128

/* The keys of an opening READ. It moves no byte, but some peers refuse a key of 0. */
#define OPENING_LKEY 0xabcd
#define OPENING_RKEY 0x1234

/* On generation 2, each half of a quantum ends with a valid bit. */
static __rte_always_inline void
invalidate(struct irdma_slot *quantum, uint64_t stale)
{
	irdma_store(&quantum->word[IRDMA_WORD(IRDMAQPSQ_FRAG_VALID)], stale);
	irdma_store(&quantum->word[IRDMA_HEADER_WORD], stale);
}

/* This and pad_chunk() return the next quantum. A ring ends with a block. */
static __rte_noinline uint32_t
begin_block(struct irdma_work_ring *ring)
{
	struct irdma_slot *block;
	uint64_t stale;
	uint32_t ahead;

	if (ring->next == ring->size.quanta) {
		ring->next = 0;
		ring->valid ^= IRDMA_VALID;
	}
	ahead = (ring->next + BLOCK_QUANTA) & (ring->size.quanta - 1);
	stale = ahead ? ring->valid ^ IRDMA_VALID : ring->valid;
	block = &ring->start[ahead];
#pragma GCC unroll 16
	for (size_t i = 0; i < BLOCK_QUANTA; i++)
		invalidate(&block[i], stale);
	return ring->next;
}

static __rte_noinline uint32_t
pad_chunk(struct irdma_work_ring *ring, uint32_t chunk)
{
	while (ring->next & (chunk - 1)) {
		uint64_t *nop = ring->start[ring->next++].word;

		nop[0] = nop[1] = nop[2] = 0;
		irdma_hand_over(&nop[IRDMA_HEADER_WORD],
				IRDMA_SET(IRDMAQPSQ_OPCODE, IRDMAQP_OP_NOP) | ring->valid);
	}
	return ring->next;
}

/* Takes room for a WQE, and returns its index. None crosses the end of a chunk. */
static __rte_always_inline uint32_t
take_quanta(struct irdma_work_ring *ring, uint32_t quanta, enum format format)
{
	uint32_t index = ring->next;

	if (unlikely(index % chunk_quanta(format) + quanta > chunk_quanta(format)))
		index = pad_chunk(ring, chunk_quanta(format));
	if (unlikely(index % BLOCK_QUANTA == 0))
		index = begin_block(ring);
	ring->next = index + quanta;
	return index;
}

/* Undoes take_quanta() for a WQE that was not handed over. */
static __rte_cold __rte_noinline void
give_quanta_back(struct irdma_work_ring *ring, uint32_t index)
{
	while (ring->next != index)
		invalidate(&ring->start[--ring->next], ring->valid ^ IRDMA_VALID);
}

/* Records a request whose data is in its WQE, and hands that over. `header` tells of the data. */
static __rte_always_inline void
finish_send(struct irdma_queue_pair *qp, const struct rnic_wr *wr, uint32_t kind, uint32_t index,
	    struct irdma_slot *wqe, uint32_t length, uint64_t header, enum format format)
{
	struct rnic_wq *wq = &qp->hw.wq[RNIC_SIDE_SEND];
	uint64_t position = wq->head;
	struct rnic_wq_entry *entry = rnic_wq_entry(wq, position);
	size_t flags = wr->flags;

	rnic_wq_record(entry, wr);
	entry->span = index;
	entry->length = length;
	if (has_immediate(kind, format))
		wqe->word[IRDMA_WORD(IRDMAQPSQ_IMMDATA)] = wr->imm;
	header |= header_of(kind, flags, format) | qp->ring[RNIC_SIDE_SEND].valid;
	header |= put_destination(wqe, wr, rnic_kind_is_send(kind), format);
	/* The driver may want a completion if the request does not. */
	if (flags & RNIC_WR_SIGNALED) {
		qp->signal_due = position + qp->signal_span;
	} else if (unlikely(position == qp->signal_due)) {
		qp->signal_due += qp->signal_span;
		header |= IRDMA_MASK(IRDMAQPSQ_SIGCOMPL);
	}
	irdma_hand_over(&wqe->word[IRDMA_HEADER_WORD], header);
	rnic_wq_set_head(wq, position + 1);
}

/* Each put_*_send() returns false, having handed nothing over, if the request is invalid. */

static __rte_always_inline bool
put_inline_send(struct irdma_queue_pair *qp, const struct rnic_wr *wr, uint32_t kind,
		enum format format)
{
	struct irdma_work_ring *ring = &qp->ring[RNIC_SIDE_SEND];
	const struct rnic_qp_conf *conf = &qp->hw.qp.conf;
	uint8_t gathered[ICRDMA_MAX_INLINE];
	const void *data = wr->sge.addr;
	size_t length = wr->sge.length;
	struct irdma_slot *wqe;
	uint32_t index;

	if (kind & RNIC_KIND_LIST) {
		if (unlikely(wr->list_len > conf->max_send_sge))
			return false;
		length = rnic_gather_inline(gathered, wr->list, wr->list_len, conf->max_inline);
		data = gathered;
	}
	if (unlikely(length > conf->max_inline || kind & RNIC_OP_READ))
		return false;
	if (length <= first_inline_room(format)) {
		index = take_quanta(ring, 1, format);
		wqe = &ring->start[index];
		rnic_copy_inline(first_inline(wqe, format), data, length,
				 first_inline_room(format));
	} else {
		index = take_quanta(ring, inline_quanta(length, format), format);
		wqe = &ring->start[index];
		put_long_inline(wqe, data, length, ring->valid, format);
	}
	finish_send(qp, wr, kind, index, wqe, length,
		    length << IRDMA_SHIFT(IRDMAQPSQ_INLINEDATALEN), format);
	return true;
}

static __rte_always_inline bool
put_list_send(struct irdma_queue_pair *qp, const struct rnic_wr *wr, uint32_t kind,
	      enum format format)
{
	struct irdma_work_ring *ring = &qp->ring[RNIC_SIDE_SEND];
	uint32_t count = RNIC_WR_SGE_COUNT(wr), fragments = count + has_immediate(kind, format),
		 index;
	struct irdma_slot *wqe;
	uint64_t length;

	if (unlikely(count > qp->hw.qp.conf.max_send_sge ||
		     (format == GEN1_RC && kind & RNIC_OP_READ && count > I40IW_MAX_SGE_RD)))
		return false;
	index = take_quanta(ring, fragment_quanta(fragments), format);
	wqe = &ring->start[index];
	length = put_fragments(wqe, has_immediate(kind, format), RNIC_WR_SGES(wr), count,
			       ring->valid, format);
	if (unlikely(length > qp->hw.qp.max_message)) {
		give_quanta_back(ring, index);
		return false;
	}
	finish_send(qp, wr, kind, index, wqe, length, fragments_header(fragments, format), format);
	return true;
}

static __rte_always_inline bool
put_short_send(struct irdma_queue_pair *qp, const struct rnic_wr *wr, uint32_t kind,
	       enum format format)
{
	struct irdma_work_ring *ring = &qp->ring[RNIC_SIDE_SEND];
	uint32_t length = wr->sge.length, index;
	struct irdma_slot *wqe;

	if (unlikely(length > qp->hw.qp.max_message))
		return false;
	index = take_quanta(ring, 1, format);
	wqe = &ring->start[index];
	put_fragment(wqe->word, &wr->sge, ring->valid, format);
	finish_send(qp, wr, kind, index, wqe, length, 0, format);
	return true;
}

/* The commonest requests get code that is made for them, since their kind is a constant. */
static __rte_always_inline bool
put_any_send(struct irdma_queue_pair *qp, const struct rnic_wr *wr, enum format format)
{
	const uint32_t in_line = RNIC_KIND_FLAG(INLINE);
	uint32_t kind = rnic_wr_kind(wr), shape = kind & ~(RNIC_KIND_FLAGS & ~in_line);
	bool connected = format != GEN2_UD;

	if (unlikely(!connected && !wr->ah))
		return false;
	if (shape == RNIC_OP_SEND)
		return put_short_send(qp, wr, RNIC_OP_SEND, format);
	if (shape == (RNIC_OP_WRITE | in_line) && connected)
		return put_inline_send(qp, wr, RNIC_OP_WRITE, format);
	if (shape == RNIC_OP_READ && qp->hw.qp.opcodes & RNIC_OPS(READ))
		return put_short_send(qp, wr, RNIC_OP_READ, format);
	if (shape == RNIC_OP_WRITE && connected)
		return put_short_send(qp, wr, RNIC_OP_WRITE, format);
	if (shape == (RNIC_OP_SEND | in_line))
		return put_inline_send(qp, wr, RNIC_OP_SEND, format);
	if (unlikely(!rnic_kind_allowed(&qp->hw.qp, kind)))
		return false;
	return kind & in_line ? put_inline_send(qp, wr, kind, format)
			      : put_list_send(qp, wr, kind, format);
}

/* For a burst that has met an invalid request, or whose doorbell is not mapped. */
static __rte_noinline uint16_t
end_sends(struct irdma_queue_pair *qp, uint32_t taken, uint32_t n)
{
	if (taken)
		rnic_bar_write32(&qp->doorbells.bar, qp->doorbells.page + IRDMA_DB_WQE_ALLOC,
				 qp->hw.qp.num);
	return taken == n ? n : rnic_burst_stopped(taken, EINVAL);
}

static __rte_always_inline uint16_t
post_sends(struct rnic_qp *base, const struct rnic_wr *wr, uint32_t n, enum format format)
{
	struct irdma_queue_pair *qp = irdma_queue_pair(base);
	const struct rnic_wr *end = wr + n;

	if (unlikely(!rnic_wq_takes(&qp->hw.wq[RNIC_SIDE_SEND], n)))
		return rnic_send_in_pieces(base, wr, n, n);
	do {
		if (unlikely(!put_any_send(qp, wr, format)))
			return end_sends(qp, n - (end - wr), n);
	} while (++wr != end);
	if (unlikely(!qp->doorbell))
		return end_sends(qp, n, n);
	rte_write32(base->num, qp->doorbell); /* which follows the stores of the WQEs */
	return n;
}

static uint16_t
send_gen1(struct rnic_qp *qp, const struct rnic_wr *wr, uint16_t n)
{
	return post_sends(qp, wr, n, GEN1_RC);
}

static uint16_t
send_gen2(struct rnic_qp *qp, const struct rnic_wr *wr, uint16_t n)
{
	return post_sends(qp, wr, n, GEN2_RC);
}

static uint16_t
send_datagrams(struct rnic_qp *qp, const struct rnic_wr *wr, uint16_t n)
{
	return post_sends(qp, wr, n, GEN2_UD);
}

/* Buffers that hold more than any message are cut to what their field can say. */
static __rte_cold __rte_noinline uint32_t
put_vast_receive(struct irdma_slot *wqe, const struct rnic_recv_wr *wr, uint64_t valid,
		 enum format format)
{
	for (uint32_t i = 0; i < RNIC_WR_SGE_COUNT(wr); i++) {
		struct rnic_sge sge = RNIC_WR_SGES(wr)[i];

		sge.length = RTE_MIN(sge.length, (uint32_t)IRDMA_MAX_MSG_SIZE);
		put_fragment(RTE_PTR_ADD(wqe, IRDMA_FRAG_OFFSET((size_t)i)), &sge, valid, format);
	}
	return IRDMA_MAX_MSG_SIZE;
}

/* A receive has a fixed size, and needs no doorbell. */
static __rte_always_inline uint16_t
post_receives(struct rnic_qp *base, const struct rnic_recv_wr *wr, uint32_t n, enum format format)
{
	struct irdma_queue_pair *qp = irdma_queue_pair(base);
	struct rnic_wq *wq = &qp->hw.wq[RNIC_SIDE_RECV];
	struct irdma_work_ring *ring = &qp->ring[RNIC_SIDE_RECV];
	uint64_t position = wq->head, end = position + n;
	uint32_t index = ring->next;

	if (unlikely(!rnic_wq_takes(wq, n)))
		return rnic_recv_what_fits(base, wr, n);
	do {
		struct irdma_slot *wqe = &ring->start[index];
		uint64_t header = ring->valid, length = wr->sge.length;
		struct rnic_wq_entry *entry;

		if (likely(wr->list_len == 0)) {
			put_fragment(wqe->word, &wr->sge, header, format);
		} else if (likely(wr->list_len <= base->conf.max_recv_sge)) {
			length = put_fragments(wqe, 0, wr->list, wr->list_len, header, format);
			header |= fragments_header(wr->list_len, format);
		} else {
			n = rnic_burst_stopped(position - wq->head, EINVAL);
			break;
		}
		if (unlikely(length > IRDMA_MAX_MSG_SIZE))
			length = put_vast_receive(wqe, wr, ring->valid, format);
		irdma_hand_over(&wqe->word[IRDMA_HEADER_WORD], header);
		entry = rnic_wq_entry(wq, position);
		entry->id = wr++->id;
		entry->span = index;
		entry->length = length;
		index += qp->receive_quanta;
		if (unlikely(index == ring->size.quanta)) {
			index = 0;
			ring->valid ^= IRDMA_VALID;
		}
	} while (++position != end);
	ring->next = index;
	rnic_wq_set_head(wq, position);
	return n;
}

static uint16_t
recv_gen1(struct rnic_qp *qp, const struct rnic_recv_wr *wr, uint16_t n)
{
	return post_receives(qp, wr, n, GEN1_RC);
}

static uint16_t
recv_gen2(struct rnic_qp *qp, const struct rnic_recv_wr *wr, uint16_t n)
{
	return post_receives(qp, wr, n, GEN2_RC);
}

/* Linux: irdma/ctrl.c, irdma_sc_send_lsmm() and irdma_sc_send_rtt(). */
void
irdma_put_opening(struct irdma_queue_pair *qp, enum irdma_opening opening,
		  const struct rnic_sge *reply)
{
	static const uint64_t headers[] = {
		[IRDMA_OPEN_LSMM] = IRDMA_SET(IRDMAQPSQ_OPCODE, IRDMAQP_OP_RDMA_SEND) |
				    IRDMA_MASK(IRDMAQPSQ_STREAMMODE) |
				    IRDMA_MASK(IRDMAQPSQ_WAITFORRCVPDU),
		[IRDMA_OPEN_READ] =
			IRDMA_SET(IRDMAQPSQ_OPCODE, IRDMAQP_OP_RDMA_READ) | OPENING_RKEY,
		[IRDMA_OPEN_WRITE] = IRDMA_SET(IRDMAQPSQ_OPCODE, IRDMAQP_OP_RDMA_WRITE),
		[IRDMA_OPEN_NOP] = IRDMA_SET(IRDMAQPSQ_OPCODE, IRDMAQP_OP_NOP),
	};
	struct rnic_sge empty = {.lkey = opening == IRDMA_OPEN_READ ? OPENING_LKEY : 0};
	const struct rnic_sge *sge = opening == IRDMA_OPEN_LSMM ? reply : &empty;
	uint64_t *wqe = qp->ring[RNIC_SIDE_SEND].start->word;

	put_fragment(wqe, sge, IRDMA_VALID, GEN1_RC);
	irdma_hand_over(&wqe[IRDMA_HEADER_WORD], headers[opening] | IRDMA_VALID);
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
	qp->doorbell = doorbells->bar.mapped
			       ? doorbells->bar.mapped + doorbells->page + IRDMA_DB_WQE_ALLOC
			       : NULL;
	qp->receive_quanta = 1U << layout->ring[RNIC_SIDE_RECV].shift;
	qp->signal_span = RTE_MAX(base->conf.send_depth / 2, 1U);
	qp->signal_due = qp->signal_span - 1;
	qp->generation = layout->generation;
	if (qp->generation == IRDMA_GEN_1) {
		qp->ring[RNIC_SIDE_SEND].next = 1; /* see irdma_put_opening() */
		base->connected_send = send_gen1;
		base->bursts.recv = recv_gen1;
	} else {
		base->connected_send = base->conf.type == RNIC_QP_UD ? send_datagrams : send_gen2;
		base->bursts.recv = recv_gen2;
	}
}
