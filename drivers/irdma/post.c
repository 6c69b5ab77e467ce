/* SPDX-License-Identifier: BSD-3-Clause
 * Posting. A burst starts in a loop for the requests that take one quantum, and
 * goes on in a general one at the first that does not.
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

/* The bits that kind_of() may have in a request with one buffer and no immediate data. */
#define SHORT_KINDS (RNIC_OP_WRITE | RNIC_OP_SEND | RNIC_OP_READ | RNIC_WR_ALL_FLAGS << 8)

/* The keys of an opening READ. It moves no byte, but some peers refuse a key of 0. */
#define OPENING_LKEY 0xabcd
#define OPENING_RKEY 0x1234

/* A ring ends with a block. */
static __rte_noinline void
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
	/* On generation 2, each half of a quantum ends with a valid bit. */
#pragma GCC unroll 16
	for (size_t i = 0; i < BLOCK_QUANTA; i++) {
		irdma_store(&block[i].word[IRDMA_WORD(IRDMAQPSQ_FRAG_VALID)], stale);
		irdma_store(&block[i].word[IRDMA_HEADER_WORD], stale);
	}
}

static __rte_noinline void
pad_chunk(struct irdma_work_ring *ring, uint32_t chunk)
{
	while (ring->next & (chunk - 1)) {
		uint64_t *nop = ring->start[ring->next++].word;

		nop[0] = nop[1] = nop[2] = 0;
		irdma_hand_over(&nop[IRDMA_HEADER_WORD],
				IRDMA_SET(IRDMAQPSQ_OPCODE, IRDMAQP_OP_NOP) | ring->valid);
	}
}

/* Takes room for a WQE, and records where. None crosses the end of a chunk. */
static __rte_always_inline struct irdma_slot *
take_quanta(struct irdma_work_ring *ring, uint32_t quanta, struct rnic_wq_entry *entry,
	    enum format format)
{
	uint32_t index;

	if (unlikely(ring->next % chunk_quanta(format) + quanta > chunk_quanta(format)))
		pad_chunk(ring, chunk_quanta(format));
	if (unlikely(ring->next % BLOCK_QUANTA == 0))
		begin_block(ring);
	index = ring->next;
	ring->next = index + quanta;
	entry->span = index;
	return &ring->start[index];
}

/* Returns the header's bit for a completion, which the driver may want if the request does not. */
static __rte_always_inline uint64_t
ask_for_completion(struct irdma_queue_pair *qp, uint64_t position, unsigned int flags)
{
	if (!(flags & RNIC_WR_SIGNALED) && likely(position != qp->signal_due))
		return 0;
	qp->signal_due = position + qp->signal_span;
	return IRDMA_MASK(IRDMAQPSQ_SIGCOMPL);
}

/* A request's opcode, flags and list_len, as one number. */
static __rte_always_inline uint32_t
kind_of(const struct rnic_wr *wr)
{
	return wr->opcode | (uint32_t)wr->flags << 8 | (uint32_t)wr->list_len << 16;
}

/* Returns false, having handed nothing over, if the request is not both short and valid. */
static __rte_always_inline bool
put_short_send(struct irdma_queue_pair *qp, struct irdma_slot *wqe, uint32_t index,
	       uint64_t position, const struct rnic_wr *wr, enum format format)
{
	struct rnic_wq_entry *entry = rnic_wq_entry(&qp->hw.wq[RNIC_SIDE_SEND], position);
	uint32_t kind = kind_of(wr), opcode = (uint8_t)kind, length = wr->sge.length;
	uint64_t header = qp->ring[RNIC_SIDE_SEND].valid;

	if (unlikely(kind & ~SHORT_KINDS || !(qp->hw.qp.opcodes >> opcode & 1) ||
		     (format == GEN2_UD && !wr->ah)))
		return false;
	if (kind & RNIC_WR_INLINE << 8) {
		if (unlikely(length > qp->short_inline || opcode == RNIC_OP_READ))
			return false;
		put_first_inline(wqe, wr->sge.addr, length, format);
		header |= (uint64_t)length << IRDMA_SHIFT(IRDMAQPSQ_INLINEDATALEN);
	} else {
		if (unlikely(length > qp->hw.qp.max_message))
			return false;
		put_fragment(wqe->word, &wr->sge, length, header, format);
	}
	entry->id = wr->id;
	memcpy(&entry->opcode, &wr->opcode, sizeof(entry->opcode) + sizeof(entry->flags));
	entry->span = index;
	entry->length = length;
	header |= header_of(opcode, kind >> 8, format);
	header |= put_destination(wqe, wr, opcode == RNIC_OP_SEND, format);
	header |= ask_for_completion(qp, position, kind >> 8);
	irdma_hand_over(&wqe->word[IRDMA_HEADER_WORD], header);
	return true;
}

/* Takes up to `n` short requests, which fit the present block. Returns how many it took. */
static __rte_always_inline uint32_t
put_short_sends(struct irdma_queue_pair *qp, uint64_t position, const struct rnic_wr *wr,
		uint32_t n, enum format format)
{
	struct irdma_work_ring *ring = &qp->ring[RNIC_SIDE_SEND];
	uint32_t index = ring->next, end = index + n, taken;
	struct irdma_slot *wqe = &ring->start[index];

	while (index != end && likely(put_short_send(qp, wqe++, index, position++, wr++, format)))
		index++;
	taken = index - ring->next;
	ring->next = index;
	return taken;
}

static __rte_always_inline uint32_t
left_in_block(const struct irdma_queue_pair *qp)
{
	return -qp->ring[RNIC_SIDE_SEND].next % BLOCK_QUANTA;
}

static __rte_noinline const void *
gather(uint8_t *to, const struct rnic_sge *sges, uint32_t count)
{
	for (uint32_t i = 0, done = 0; i < count; done += sges[i++].length)
		if (sges[i].length)
			memcpy(to + done, sges[i].addr, sges[i].length);
	return to;
}

/* Returns the WQE's quanta; or 0, having changed nothing, if the request is invalid. */
static __rte_always_inline uint32_t
put_any_send(struct irdma_queue_pair *qp, uint64_t position, const struct rnic_wr *wr,
	     enum format format)
{
	struct rnic_wq_entry *entry = rnic_wq_entry(&qp->hw.wq[RNIC_SIDE_SEND], position);
	struct irdma_work_ring *ring = &qp->ring[RNIC_SIDE_SEND];
	const struct rnic_qp *base = &qp->hw.qp;
	const struct rnic_sge *sges = RNIC_WR_SGES(wr);
	uint32_t count = RNIC_WR_SGE_COUNT(wr), opcode = wr->opcode, flags = wr->flags, quanta;
	uint8_t gathered[ICRDMA_MAX_INLINE];
	uint64_t length, header;
	struct irdma_slot *wqe;

	if (opcode > RNIC_OP_READ || !(base->opcodes >> opcode & 1) || flags > RNIC_WR_ALL_FLAGS ||
	    count > base->conf.max_send_sge || (format == GEN2_UD && !wr->ah))
		return 0;
	length = count == 1 ? sges->length : rnic_sges_length(sges, count);
	if (flags & RNIC_WR_INLINE) {
		if (length > base->conf.max_inline || opcode == RNIC_OP_READ)
			return 0;
		quanta = inline_quanta(length, format);
		wqe = take_quanta(ring, quanta, entry, format);
		header = put_inline(wqe, count == 1 ? sges->addr : gather(gathered, sges, count),
				    length, ring->valid, format);
	} else {
		if (length > base->max_message ||
		    (format == GEN1_RC && opcode == RNIC_OP_READ && count > I40IW_MAX_SGE_RD))
			return 0;
		quanta = fragment_quanta(has_immediate(opcode, format) + count);
		wqe = take_quanta(ring, quanta, entry, format);
		header = put_fragments(wqe, has_immediate(opcode, format), sges, count, ring->valid,
				       false, format);
	}
	if (has_immediate(opcode, format))
		wqe->word[IRDMA_WORD(IRDMAQPSQ_IMMDATA)] = htole64(wr->imm);
	entry->id = wr->id;
	entry->opcode = opcode;
	entry->flags = flags | (quanta - 1) << IRDMA_SHIFT(IRDMA_EXTRA_QUANTA);
	entry->length = length;
	header |= header_of(opcode, flags, format) | ring->valid;
	header |= put_destination(wqe, wr, (opcode | 1) == RNIC_OP_SEND_IMM, format);
	header |= ask_for_completion(qp, position, flags);
	irdma_hand_over(&wqe->word[IRDMA_HEADER_WORD], header);
	return quanta;
}

static __rte_always_inline void
ring_doorbell(const struct irdma_queue_pair *qp)
{
	rnic_bar_write32(&qp->doorbells.bar, qp->doorbells.page + IRDMA_DB_WQE_ALLOC,
			 qp->hw.qp.num);
}

typedef uint32_t put_shorts_fn(struct irdma_queue_pair *qp, uint64_t position,
			       const struct rnic_wr *wr, uint32_t n);
typedef uint16_t post_any_fn(struct irdma_queue_pair *qp, const struct rnic_wr *wr, uint32_t n,
			     uint32_t taken);

/* Goes on with a burst whose first `taken` requests are in the ring. */
static __rte_always_inline uint16_t
post_any_sends(struct irdma_queue_pair *qp, const struct rnic_wr *wr, uint32_t n, uint32_t taken,
	       enum format format, put_shorts_fn *put_shorts)
{
	struct rnic_wq *wq = &qp->hw.wq[RNIC_SIDE_SEND];
	uint32_t fitting = RTE_MIN(n, wq->depth - rnic_wq_outstanding(wq));

	while (taken < fitting) {
		uint32_t quanta = put_any_send(qp, wq->head + taken, &wr[taken], format);

		if (quanta == 0)
			break;
		if (++taken < fitting && quanta == 1)
			taken += put_shorts(qp, wq->head + taken, &wr[taken], fitting - taken);
	}
	rnic_wq_set_head(wq, wq->head + taken);
	if (taken)
		ring_doorbell(qp);
	return taken == n ? n : rnic_burst_stopped(taken, taken == fitting ? ENOSPC : EINVAL);
}

static __rte_always_inline uint16_t
post_sends(struct irdma_queue_pair *qp, const struct rnic_wr *wr, uint32_t n, enum format format,
	   post_any_fn *post_any)
{
	struct rnic_wq *wq = &qp->hw.wq[RNIC_SIDE_SEND];
	uint32_t taken;

	if (unlikely(rnic_wq_outstanding(wq) + n > wq->depth || n - 1 >= left_in_block(qp)))
		return post_any(qp, wr, n, 0);
	taken = put_short_sends(qp, wq->head, wr, n, format);
	if (unlikely(taken != n))
		return post_any(qp, wr, n, taken);
	rnic_wq_set_head(wq, wq->head + n);
	ring_doorbell(qp);
	return n;
}

/* Each loop is a function of its own, so that it has the registers to itself. */
#define DEFINE_SEND_BURST(name, format)                                                            \
	static __rte_noinline uint32_t name##_shorts(struct irdma_queue_pair *qp,                  \
						     uint64_t position, const struct rnic_wr *wr,  \
						     uint32_t n)                                   \
	{                                                                                          \
		return put_short_sends(qp, position, wr, RTE_MIN(n, left_in_block(qp)), format);   \
	}                                                                                          \
	static __rte_noinline uint16_t name##_any(                                                 \
		struct irdma_queue_pair *qp, const struct rnic_wr *wr, uint32_t n, uint32_t taken) \
	{                                                                                          \
		return post_any_sends(qp, wr, n, taken, format, name##_shorts);                    \
	}                                                                                          \
	static uint16_t name(struct rnic_qp *qp, const struct rnic_wr *wr, uint16_t n)             \
	{                                                                                          \
		return post_sends(irdma_queue_pair(qp), wr, n, format, name##_any);                \
	}

DEFINE_SEND_BURST(send_gen1, GEN1_RC)
DEFINE_SEND_BURST(send_gen2, GEN2_RC)
DEFINE_SEND_BURST(send_datagrams, GEN2_UD)

/* A receive has a fixed size, and needs no doorbell. */
static __rte_always_inline uint16_t
post_receives(struct rnic_qp *base, const struct rnic_recv_wr *wr, uint16_t n, enum format format)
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
			put_fragment(wqe->word, &wr->sge, entry->length, header, format);
		} else if (wr->list_len <= qp->hw.qp.conf.max_recv_sge) {
			entry->length =
				RTE_MIN(rnic_sges_length(wr->list, wr->list_len), UINT32_MAX);
			header |=
				put_fragments(wqe, 0, wr->list, wr->list_len, header, true, format);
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

	put_fragment(wqe, sge, sge->length, IRDMA_VALID, GEN1_RC);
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
	qp->signal_span = RTE_MAX(base->conf.send_depth / 2, 1U);
	qp->signal_due = qp->signal_span - 1;
	qp->generation = layout->generation;
	if (qp->generation == IRDMA_GEN_1) {
		qp->ring[RNIC_SIDE_SEND].next = 1; /* see irdma_put_opening() */
		qp->short_inline = RTE_MIN(base->conf.max_inline, first_inline_room(GEN1_RC));
		base->connected_send = send_gen1;
		base->bursts.recv = recv_gen1;
	} else {
		qp->short_inline = RTE_MIN(base->conf.max_inline, first_inline_room(GEN2_RC));
		base->connected_send = base->conf.type == RNIC_QP_UD ? send_datagrams : send_gen2;
		base->bursts.recv = recv_gen2;
	}
}
