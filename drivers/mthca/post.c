/* SPDX-License-Identifier: BSD-3-Clause
 * Posting (libmthca: mthca_arbel_post_send() and mthca_arbel_post_recv()). WQEs are built in place,
 * and have a fixed stride, so none wraps. The bursts refuse what rnic_wr_explain() explains.
 */

#include "datapath.h"
#include "pmd/burst.h"
#include "wire/ib.h"

#define HAS(flags, name) (!!((flags)&RNIC_WR_##name))
#define CARD_FLAGS(flags)                                                      \
	{                                                                      \
		MTHCA_MASK(MTHCA_WQE_ALWAYS) |                                 \
			MTHCA_SET(MTHCA_WQE_SIGNALED, HAS(flags, SIGNALED)) |  \
			MTHCA_SET(MTHCA_WQE_SOLICITED, HAS(flags, SOLICITED)), \
			MTHCA_MASK(MTHCA_NEXT_DBD) |                           \
				MTHCA_SET(MTHCA_NEXT_FENCE, HAS(flags, FENCE)) \
	}
#define FOUR_CARD_FLAGS(n) \
	CARD_FLAGS(n), CARD_FLAGS((n) + 1), CARD_FLAGS((n) + 2), CARD_FLAGS((n) + 3)

/* Of the first three words of a send, only this byte ever changes. */
#define LOW_BYTE(word) (((uint8_t *)&(word))[sizeof(__be32) - 1])

/* By enum rnic_wr_flag: the bits for the request's own WQE, and for the link to it. */
static const struct {
	uint8_t own, link;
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
	uint32_t opcode;
	bool datagram;
	const struct rnic_sge *sges;
	size_t count;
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

/* Each put_*() writes segments at `at`, and returns their end. */

static __rte_always_inline void *
put_remote_address(struct mthca_raddr_seg *at, const struct rnic_wr *wr)
{
	uint64_t key = htobe32(wr->rkey); /* with the reserved word */

	at->raddr = htobe64(wr->remote_addr);
	memcpy(&at->rkey, &key, sizeof(key));
	return at + 1;
}

static __rte_always_inline void *
put_operands(struct mthca_atomic_seg *at, const struct rnic_wr *wr, uint32_t opcode)
{
	if (opcode == RNIC_OP_CMP_SWAP)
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

/* What comes between the next segment and the data. */
static __rte_always_inline void *
put_target(void *at, const struct rnic_wr *wr, struct shape shape)
{
	if (shape.datagram)
		return put_destination(at, wr);
	if (rnic_kind_is_send(shape.opcode))
		return at;
	at = put_remote_address(at, wr);
	return shape.opcode > RNIC_OP_READ ? put_operands(at, wr, shape.opcode) : at;
}

/* These two move `*at` to their end, or return false if the request is invalid. */

static __rte_always_inline bool
put_inline(uint8_t **at, const struct rnic_qp *qp, struct shape shape)
{
	size_t room = shape.datagram ? RTE_MIN(qp->conf.max_inline, qp->max_message)
				     : qp->conf.max_inline;
	size_t length;

	if (shape.opcode >= RNIC_OP_READ)
		return false;
	length = rnic_gather_inline(*at + MTHCA_INLINE_HEADER, shape.sges, shape.count, room);
	if (unlikely(length == SIZE_MAX))
		return false;
	*(__be32 *)*at = htobe32(MTHCA_MASK(MTHCA_DATA_INLINE) | length);
	*at += RTE_ALIGN_CEIL(MTHCA_INLINE_HEADER + length, MTHCA_WQE_UNIT);
	return true;
}

/* The card would take an empty buffer for one of 2 GiB, so those are left out. */
static __rte_always_inline bool
put_buffers(uint8_t **at, const struct rnic_qp *qp, struct shape shape, struct rnic_wq_entry *entry)
{
	uint64_t length;

	if (shape.opcode > RNIC_OP_READ &&
	    unlikely(shape.count != 1 || shape.sges->length != sizeof(uint64_t)))
		return false;
	*at = rnic_put_be_sges(*at, shape.sges, shape.count, false, &length);
	if (shape.opcode >= RNIC_OP_READ)
		entry->length = (uint32_t)length;
	return likely(length <= qp->max_message);
}

/* Describes a WQE in the one before it, which the card may be reading. */
static __rte_always_inline void
link_wqe(struct mthca_next_seg *previous, const struct mthca_next_seg *wqe, const void *end,
	 uint8_t opcode, size_t flags)
{
	/* The buffer is aligned, so the WQE's offset ends as its address does. */
	LOW_BYTE(previous->nda_op) = (uint8_t)(uintptr_t)wqe | opcode;
	/* The size makes the link valid, so the card must see the WQE and its opcode first. */
	rte_io_wmb();
	LOW_BYTE(previous->ee_nds) =
		card_flags[flags].link | RTE_PTR_DIFF(end, wqe) / MTHCA_WQE_UNIT;
}

/* Completes the WQE that ends at `end`. Here it gets its hidden CQE, if one is due. */
static __rte_always_inline bool
finish_send(struct mthca_queue_pair *qp, struct mthca_next_seg *previous, struct mthca_place at,
	    const void *end, uint32_t opcode, size_t flags)
{
	uint32_t silent = qp->silent;

	if (flags & RNIC_WR_SIGNALED || unlikely(silent == qp->max_silent)) {
		LOW_BYTE(at.wqe->flags) = card_flags[flags].own | card_flags[RNIC_WR_SIGNALED].own;
		at.entry->span = (uint16_t)silent;
		qp->silent = 0;
	} else {
		LOW_BYTE(at.wqe->flags) = card_flags[flags].own;
		at.entry->span = MTHCA_SILENT;
		qp->silent = silent + 1;
	}
	link_wqe(previous, at.wqe, end, card_opcodes[opcode], flags);
	return true;
}

/* The QP allows the opcode, the flags and that many buffers. Returns false if the rest is invalid.
 */
static __rte_always_inline bool
put_send(struct mthca_queue_pair *qp, struct mthca_next_seg *previous, struct mthca_place at,
	 const struct rnic_wr *wr, struct shape shape)
{
	uint8_t *end = put_target(at.wqe + 1, wr, shape);
	size_t flags = wr->flags;

	rnic_wq_record(at.entry, wr);
	if (shape.opcode == RNIC_OP_SEND_IMM || shape.opcode == RNIC_OP_WRITE_IMM)
		at.wqe->imm = htobe32(wr->imm);
	if (flags & RNIC_WR_INLINE)
		return put_inline(&end, &qp->hw.qp, shape) &&
		       finish_send(qp, previous, at, end, shape.opcode, flags);
	return put_buffers(&end, &qp->hw.qp, shape, at.entry) &&
	       finish_send(qp, previous, at, end, shape.opcode, flags);
}

/* `opcode` is a constant that the QP allows. */
static __rte_always_inline bool
put_operation(struct mthca_queue_pair *qp, struct mthca_next_seg *previous, struct mthca_place at,
	      const struct rnic_wr *wr, uint32_t opcode, bool datagram)
{
	size_t count = wr->list_len;

	if (count == 0)
		return put_send(qp, previous, at, wr,
				(struct shape){opcode, datagram, &wr->sge, 1});
	return likely(count <= qp->hw.qp.conf.max_send_sge) &&
	       put_send(qp, previous, at, wr, (struct shape){opcode, datagram, wr->list, count});
}

/* Each opcode gets a copy of put_send() that is made for it. The commonest come first. */
static __rte_always_inline bool
put_request(struct mthca_queue_pair *qp, struct mthca_next_seg *previous, struct mthca_place at,
	    const struct rnic_wr *wr, bool datagram)
{
	uint32_t kind = rnic_wr_kind(wr);
	uint16_t opcode = kind & ~RNIC_KIND_FLAGS; /* with the unknown flags above it */

#define PUT(name)        put_operation(qp, previous, at, wr, RNIC_OP_##name, datagram)
#define IS_ALLOWED(name) (opcode == RNIC_OP_##name && qp->hw.qp.opcodes & RNIC_OPS(name))
	if (unlikely(datagram && !wr->ah))
		return false;
	if (opcode == RNIC_OP_SEND)
		return PUT(SEND);
	if (datagram)
		return opcode == RNIC_OP_SEND_IMM && PUT(SEND_IMM);
	if (opcode == RNIC_OP_WRITE)
		return PUT(WRITE);
	if (IS_ALLOWED(READ))
		return PUT(READ);
	if (opcode == RNIC_OP_WRITE_IMM)
		return PUT(WRITE_IMM);
	if (opcode == RNIC_OP_SEND_IMM)
		return PUT(SEND_IMM);
	if (IS_ALLOWED(FETCH_ADD))
		return PUT(FETCH_ADD);
	return IS_ALLOWED(CMP_SWAP) && PUT(CMP_SWAP);
}

/* The same for a SEND, WRITE or READ with one buffer; false for any other request. */
static __rte_always_inline bool
put_simple_request(struct mthca_queue_pair *qp, struct mthca_next_seg *previous,
		   struct mthca_place at, const struct rnic_wr *wr)
{
	uint32_t opcode = rnic_wr_kind(wr) & ~RNIC_KIND_FLAGS; /* with all that must be zero */
	const struct rnic_sge *sge = &wr->sge;

	if (unlikely(sge->length == 0))
		return false;
	if (opcode == RNIC_OP_SEND)
		return put_send(qp, previous, at, wr, (struct shape){RNIC_OP_SEND, false, sge, 1});
	if (opcode == RNIC_OP_WRITE)
		return put_send(qp, previous, at, wr, (struct shape){RNIC_OP_WRITE, false, sge, 1});
	return IS_ALLOWED(READ) &&
	       put_send(qp, previous, at, wr, (struct shape){RNIC_OP_READ, false, sge, 1});
}

/* Announces `count` more WQEs, which end with `last`. The doorbell repeats the first one's link. */
static __rte_always_inline uint64_t
announce_sends(struct mthca_queue_pair *qp, struct mthca_next_seg *last, uint32_t count)
{
	struct mthca_next_seg *previous = qp->last_send;
	struct rnic_wq *wq = &qp->hw.wq[RNIC_SIDE_SEND];
	uint32_t link = LOW_BYTE(previous->ee_nds), first;
	uint64_t head = wq->head;

	qp->last_send = last;
	rnic_wq_set_head(wq, head + count);
	mthca_record_set(qp->ring[RNIC_SIDE_SEND].record, (uint16_t)(head + count));
	first = count << MTHCA_SHIFT(MTHCA_SEND_DB_COUNT) | MTHCA_SET(MTHCA_SEND_DB_HEAD, head) |
		MTHCA_SET(MTHCA_SEND_DB_FENCE, MTHCA_GET(MTHCA_NEXT_FENCE, link)) |
		MTHCA_SET(MTHCA_SEND_DB_OPCODE, LOW_BYTE(previous->nda_op));
	return htobe64((uint64_t)first << 32 | qp->hw.qp.num << MTHCA_SHIFT(MTHCA_SEND_DB_QPN) |
		       MTHCA_SET(MTHCA_SEND_DB_SIZE, link));
}

/* For a burst that has met an invalid request, or whose doorbell is not mapped. */
static __rte_noinline uint16_t
end_sends(struct mthca_queue_pair *qp, struct mthca_next_seg *last, uint32_t taken, uint32_t n)
{
	if (taken)
		rnic_bar_write64(&qp->uar.bar, qp->uar.offset + MTHCA_SEND_DOORBELL,
				 announce_sends(qp, last, taken));
	return taken == n ? n : rnic_burst_stopped(taken, EINVAL);
}

/* Each loop is a function of its own, so that it has the registers to itself. */
enum loop {
	SIMPLE, /* gives way to ANY at the first request that it cannot take */
	ANY,
	DATAGRAMS,
};

static uint16_t post_any(struct mthca_queue_pair *qp, const struct rnic_wr *wr,
			 const struct rnic_wr *end, uint32_t n, struct mthca_next_seg *previous);

/* Posts the rest of a burst of `n`, for which there is room. `loop` is a constant. */
static __rte_always_inline uint16_t
post_sends(struct mthca_queue_pair *qp, const struct rnic_wr *wr, const struct rnic_wr *end,
	   uint32_t n, struct mthca_next_seg *previous, enum loop loop)
{
	struct mthca_place at = qp->ring[RNIC_SIDE_SEND].next;

	do {
		if (unlikely(!(loop == SIMPLE
				       ? put_simple_request(qp, previous, at, wr)
				       : put_request(qp, previous, at, wr, loop == DATAGRAMS)))) {
			qp->ring[RNIC_SIDE_SEND].next = at;
			return loop == SIMPLE ? post_any(qp, wr, end, n, previous)
					      : end_sends(qp, previous, n - (end - wr), n);
		}
		previous = at.wqe;
		at = next_place(qp, RNIC_SIDE_SEND, at);
	} while (++wr != end);
	qp->ring[RNIC_SIDE_SEND].next = at;
	if (unlikely(!qp->doorbell))
		return end_sends(qp, previous, n, n);
	rte_write64(announce_sends(qp, previous, n), qp->doorbell); /* which follows the record */
	return n;
}

static __rte_noinline uint16_t
post_simple(struct mthca_queue_pair *qp, const struct rnic_wr *wr, const struct rnic_wr *end,
	    uint32_t n, struct mthca_next_seg *previous)
{
	return post_sends(qp, wr, end, n, previous, SIMPLE);
}

static __rte_noinline uint16_t
post_any(struct mthca_queue_pair *qp, const struct rnic_wr *wr, const struct rnic_wr *end,
	 uint32_t n, struct mthca_next_seg *previous)
{
	return post_sends(qp, wr, end, n, previous, ANY);
}

static __rte_always_inline bool
fits_one_doorbell(const struct mthca_queue_pair *qp, uint32_t n)
{
	return n <= MTHCA_MAX_WQES_PER_DOORBELL && rnic_wq_takes(&qp->hw.wq[RNIC_SIDE_SEND], n);
}

static uint16_t
send_burst(struct rnic_qp *base, const struct rnic_wr *wr, uint16_t n)
{
	struct mthca_queue_pair *qp = mthca_queue_pair(base);

	if (unlikely(!fits_one_doorbell(qp, n)))
		return rnic_send_in_pieces(base, wr, n, MTHCA_MAX_WQES_PER_DOORBELL);
	if (wr->list_len)
		return post_any(qp, wr, wr + n, n, qp->last_send);
	return post_simple(qp, wr, wr + n, n, qp->last_send);
}

static uint16_t
send_datagram_burst(struct rnic_qp *base, const struct rnic_wr *wr, uint16_t n)
{
	struct mthca_queue_pair *qp = mthca_queue_pair(base);

	if (unlikely(!fits_one_doorbell(qp, n)))
		return rnic_send_in_pieces(base, wr, n, MTHCA_MAX_WQES_PER_DOORBELL);
	return post_sends(qp, wr, wr + n, n, qp->last_send, DATAGRAMS);
}

/* Buffers that hold more than any message are cut to that. */
static __rte_cold __rte_noinline struct mthca_data_seg *
put_vast_receive(struct mthca_data_seg *at, const struct rnic_recv_wr *wr)
{
	const struct rnic_sge *sges = RNIC_WR_SGES(wr);

	for (uint32_t left = MTHCA_MAX_MESSAGE; left; sges++) {
		struct rnic_sge part = {sges->addr, RTE_MIN(sges->length, left), sges->lkey};

		if (part.length)
			rnic_put_be_sge(at++, &part, false);
		left -= part.length;
	}
	return at;
}

/* Receives have no doorbell: the card reads the record when a message comes. */
static uint16_t
recv_burst(struct rnic_qp *base, const struct rnic_recv_wr *wr, uint16_t n)
{
	struct mthca_queue_pair *qp = mthca_queue_pair(base);
	struct rnic_wq *wq = &qp->hw.wq[RNIC_SIDE_RECV];
	struct mthca_place at = qp->ring[RNIC_SIDE_RECV].next;
	const struct rnic_recv_wr *end = wr + n;
	size_t max_sge = base->conf.max_recv_sge;

	if (unlikely(!rnic_wq_takes(wq, n)))
		return rnic_recv_what_fits(base, wr, n);
	do {
		struct mthca_data_seg *first = (void *)(at.wqe + 1), *last;
		uint64_t length;

		if (likely(wr->list_len == 0)) {
			last = rnic_put_be_sges(first, &wr->sge, 1, false, &length);
		} else if (likely(wr->list_len <= max_sge)) {
			last = rnic_put_be_sges(first, wr->list, wr->list_len, false, &length);
		} else {
			n = rnic_burst_stopped(n - (end - wr), EINVAL);
			break;
		}
		if (unlikely(length > MTHCA_MAX_MESSAGE)) {
			last = put_vast_receive(first, wr);
			length = MTHCA_MAX_MESSAGE;
		}
		if (last != first + max_sge)
			*last = (struct mthca_data_seg){.lkey = htobe32(MTHCA_INVALID_LKEY)};
		at.entry->id = wr->id;
		at.entry->length = length;
		at = next_place(qp, RNIC_SIDE_RECV, at);
	} while (++wr != end);
	qp->ring[RNIC_SIDE_RECV].next = at;
	rnic_wq_set_head(wq, wq->head + n);
	mthca_record_set(qp->ring[RNIC_SIDE_RECV].record, (uint16_t)wq->head);
	return n;
}

void
mthca_post_packet(struct mthca_queue_pair *qp, uint64_t word, const struct rnic_sge parts[2])
{
	struct mthca_work_ring *sq = &qp->ring[RNIC_SIDE_SEND];
	struct mthca_next_seg *wqe = sq->next.wqe;
	struct mthca_data_seg *at = (void *)(wqe + 1);

	rnic_put_be64(&wqe->flags, word);
	for (int i = 0; i < 2; i++)
		rnic_put_be_sge(at++, &parts[i], false);
	*at = (struct mthca_data_seg){htobe32(MTHCA_MASK(MTHCA_DATA_INLINE) | RNIC_ICRC_SIZE)};
	link_wqe(qp->last_send, wqe, at + 1, MTHCA_OP_SEND, 0);
	sq->next = next_place(qp, RNIC_SIDE_SEND, sq->next);
	end_sends(qp, wqe, 1, 1);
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

	for (int side = 0; side < RNIC_SIDES; side++) {
		struct mthca_work_ring *ring = &qp->ring[side];

		ring->stride = (size_t)1 << ring->shift;
		ring->start = RTE_PTR_ADD(buffer, ring->offset);
		ring->end = ring->start + (qp->hw.wq[side].mask + 1) * ring->stride;
		ring->next = (struct mthca_place){(void *)ring->start, qp->hw.wq[side].entries};
		link_ring(qp, side);
	}
	qp->last_send = mthca_wqe(qp, RNIC_SIDE_SEND, UINT64_MAX);
	qp->doorbell = qp->uar.bar.mapped
			       ? qp->uar.bar.mapped + qp->uar.offset + MTHCA_SEND_DOORBELL
			       : NULL;
	qp->max_silent = RTE_MAX(base->conf.send_depth / 2, 1U) - 1;
	base->connected_send = base->conf.type == RNIC_QP_UD ? send_datagram_burst : send_burst;
	base->bursts.recv = recv_burst;
}
