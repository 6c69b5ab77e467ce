/* SPDX-License-Identifier: BSD-3-Clause
 * Posting. A request with one buffer, or a little inline data, takes one slot and is built where
 * it stays. Longer ones, which may wrap at the ring's end, and invalid ones go out of line.
 */

#include "datapath.h"

#include "base/wr.h"

#define DATA_OFFSET  sizeof(struct fw_ri_send_wr) /* a WRITE's data starts there too */
#define SLOT_INLINE  (SGE_EQ_IDXSIZE - DATA_OFFSET)
#define MAX_DOORBELL T4_MAX(DB_PIDX)
#define ONE_SGE_WQE  (DATA_OFFSET + sizeof(struct fw_ri_sge))
#define LIST_PADDING 8 /* makes a SEND or WRITE whole units of 16 bytes */
#define ONE_SGE_RECV (sizeof(struct fw_ri_recv_wr) + sizeof(struct fw_ri_sge))

_Static_assert(sizeof(struct fw_ri_rdma_write_wr) == DATA_OFFSET, "SEND and WRITE share code");

#define CARD_FLAGS(flags)                                         \
	(((flags)&RNIC_WR_FENCE ? FW_RI_READ_FENCE_FLAG : 0) |    \
	 ((flags)&RNIC_WR_SIGNALED ? FW_RI_COMPLETION_FLAG : 0) | \
	 ((flags)&RNIC_WR_SOLICITED ? FW_RI_SOLICITED_EVENT_FLAG : 0))
#define CARD_FLAGS_FROM(n) CARD_FLAGS(n), CARD_FLAGS(n + 1), CARD_FLAGS(n + 2), CARD_FLAGS(n + 3)

static const uint8_t card_flags[RNIC_WR_ALL_FLAGS + 1] = {
	CARD_FLAGS_FROM(0),
	CARD_FLAGS_FROM(4),
	CARD_FLAGS_FROM(8),
	CARD_FLAGS_FROM(12),
};

/* Writes a fw_ri_wqe_hdr with one store. `position` comes back in the CQE. */
static __rte_always_inline void
put_header(union cxgb4_slot *wqe, unsigned int opcode, unsigned int flags, uint64_t position,
	   uint32_t bytes)
{
	uint64_t header = htole64(opcode | flags << 8 | (uint32_t)(position << 16) |
				  (uint64_t)T4_LEN16(bytes) << 56);

	memcpy(&wqe->hdr, &header, sizeof(header));
}

/* Writes a fw_ri_data with one store. */
static __rte_always_inline void
put_data_header(struct fw_ri_data *data, uint64_t op, uint64_t nsge, uint32_t immdlen)
{
	uint64_t header = htobe64(op << 56 | nsge << 32 | immdlen);

	memcpy(data, &header, sizeof(header));
}

static __rte_always_inline void
put_sge(void *to, const struct rnic_sge *sge)
{
	struct fw_ri_sge *out = to;

	out->stag = htobe32(sge->lkey);
	out->len = htobe32(sge->length);
	out->to = htobe64((uintptr_t)sge->addr);
}

/* Up to SLOT_INLINE bytes, by copies that overlap, and zeros after them. */
static __rte_always_inline void
put_short_data(uint8_t *to, const uint8_t *from, size_t length)
{
	if (length == 8) {
		memcpy(to, from, 8);
		return;
	}
	memset(to, 0, SLOT_INLINE);
	if (length >= 16) {
		memcpy(to, from, 16);
		memcpy(to + length - 8, from + length - 8, 8);
	} else if (length > 8) {
		memcpy(to, from, 8);
		memcpy(to + length - 8, from + length - 8, 8);
	} else if (length >= 4) {
		memcpy(to, from, 4);
		memcpy(to + length - 4, from + length - 4, 4);
	} else if (length) {
		to[0] = from[0];
		to[length >> 1] = from[length >> 1];
		to[length - 1] = from[length - 1];
	}
}

/* Leaves out empty buffers. Returns the bytes written after `data`. */
static __rte_always_inline uint32_t
put_list(struct fw_ri_data *data, const struct rnic_sge *sges, unsigned int count)
{
	struct fw_ri_sge *out = (struct fw_ri_sge *)(data + 1);
	unsigned int used = 0;

	for (unsigned int i = 0; i < count; i++)
		if (sges[i].length)
			put_sge(&out[used++], &sges[i]);
	put_data_header(data, FW_RI_DATA_ISGL, used, 0);
	return used * sizeof(*out);
}

static __rte_always_inline uint32_t
put_inline(struct fw_ri_data *data, const struct rnic_sge *sges, unsigned int count,
	   uint32_t length)
{
	uint8_t *out = (uint8_t *)(data + 1);

	/* The last 16 bytes of the WQE, so that its padding is zero. */
	memset(out - DATA_OFFSET + (T4_LEN16(DATA_OFFSET + length) - 1) * 16, 0, 16);
	put_data_header(data, FW_RI_DATA_IMMD, 0, length);
	for (unsigned int i = 0; i < count; i++) {
		if (sges[i].length)
			memcpy(out, sges[i].addr, sges[i].length);
		out += sges[i].length;
	}
	return length;
}

static __rte_always_inline void
record(struct rnic_wq_entry *entry, const struct rnic_wr *wr, uint32_t span, uint32_t length)
{
	memcpy(entry, wr, offsetof(struct rnic_wq_entry, span));
	entry->span = (uint16_t)span;
	entry->length = length;
}

_Static_assert(offsetof(struct rnic_wr, flags) == offsetof(struct rnic_wq_entry, flags) &&
		       offsetof(struct rnic_wr, opcode) == offsetof(struct rnic_wq_entry, opcode),
	       "record() copies id, opcode and flags at once");

/* What precedes the data of a SEND or a WRITE, and the request's record. */
static __rte_always_inline void
put_message(struct cxgb4_queue_pair *qp, union cxgb4_slot *wqe, const struct rnic_wr *wr,
	    unsigned int opcode, uint64_t position, uint32_t length, uint32_t bytes)
{
	unsigned int flags = card_flags[wr->flags];
	uint32_t span = qp->silent + 1;

	if ((flags & FW_RI_COMPLETION_FLAG) || span >= qp->max_span) {
		flags |= FW_RI_COMPLETION_FLAG;
		qp->silent = 0;
	} else {
		qp->silent = span;
		span = 0;
	}
	record(rnic_wq_entry(&qp->hw.wq[RNIC_SIDE_SEND], position), wr, span, length);

	if (opcode == RNIC_OP_SEND) {
		put_header(wqe, FW_RI_SEND_WR, flags, position, bytes);
		wqe->send.sendop_pkd = flags & FW_RI_SOLICITED_EVENT_FLAG
					       ? RTE_BE32(FW_RI_SEND_WITH_SE)
					       : RTE_BE32(FW_RI_SEND);
		wqe->send.stag_inv = 0;
		wqe->send.plen = htobe32(length);
		wqe->send.r3 = 0;
		wqe->send.r4 = 0;
		return;
	}
	if (opcode == RNIC_OP_WRITE_IMM)
		flags |= FW_RI_RDMA_WRITE_WITH_IMMEDIATE;
	put_header(wqe, FW_RI_RDMA_WRITE_WR, flags, position, bytes);
	wqe->write.imm_data32 = opcode == RNIC_OP_WRITE_IMM ? htobe32(wr->imm) : 0;
	wqe->write.imm_data_lo = 0;
	wqe->write.plen = htobe32(length);
	wqe->write.stag_sink = htobe32(wr->rkey);
	wqe->write.to_sink = htobe64(wr->remote_addr);
}

/* The card completes every READ, so it takes no FW_RI_COMPLETION_FLAG. */
static __rte_always_inline void
put_read(struct cxgb4_queue_pair *qp, union cxgb4_slot *wqe, const struct rnic_wr *wr,
	 const struct rnic_sge *sge, uint64_t position)
{
	bool empty = sge->length == 0;
	uint64_t sink = empty ? 0 : (uintptr_t)sge->addr;
	uint64_t source = empty ? 0 : wr->remote_addr;

	record(rnic_wq_entry(&qp->hw.wq[RNIC_SIDE_SEND], position), wr, 0, sge->length);
	qp->silent = 0;
	qp->reads++;
	put_header(wqe, FW_RI_RDMA_READ_WR, card_flags[wr->flags & RNIC_WR_FENCE], position,
		   sizeof(wqe->read));
	wqe->read.r2 = 0;
	wqe->read.stag_sink = htobe32(empty ? T4_STAG_EMPTY_READ : sge->lkey);
	wqe->read.to_sink_hi = htobe32(sink >> 32);
	wqe->read.to_sink_lo = htobe32((uint32_t)sink);
	wqe->read.plen = htobe32(sge->length);
	wqe->read.stag_src = htobe32(empty ? T4_STAG_EMPTY_READ : wr->rkey);
	wqe->read.to_src_hi = htobe32(source >> 32);
	wqe->read.to_src_lo = htobe32((uint32_t)source);
	wqe->read.r5 = 0;
}

/* A SEND or WRITE of one buffer. Returns false, with nothing posted, if one slot will not do. */
static __rte_always_inline bool
put_short_message(struct cxgb4_queue_pair *qp, union cxgb4_slot *wqe, const struct rnic_wr *wr,
		  unsigned int opcode, uint64_t position)
{
	uint32_t length = wr->sge.length;

	if (wr->flags & RNIC_WR_INLINE) {
		if (unlikely(length >= qp->quick_size))
			return false;
		put_message(qp, wqe, wr, opcode, position, length, DATA_OFFSET + length);
		put_data_header(&wqe->send.data, FW_RI_DATA_IMMD, 0, length);
		put_short_data(wqe->bytes + DATA_OFFSET, wr->sge.addr, length);
	} else {
		if (unlikely(length - 1 >= CXGB4_MAX_MESSAGE))
			return false;
		put_message(qp, wqe, wr, opcode, position, length, ONE_SGE_WQE);
		put_data_header(&wqe->send.data, FW_RI_DATA_ISGL, 1, 0);
		put_sge(wqe->bytes + DATA_OFFSET, &wr->sge);
		memset(wqe->bytes + ONE_SGE_WQE, 0, LIST_PADDING);
	}
	return true;
}

static __rte_always_inline bool
put_short_send(struct cxgb4_queue_pair *qp, union cxgb4_slot *wqe, const struct rnic_wr *wr,
	       uint64_t position)
{
	uint32_t shape;

	/* The opcode, with what must be zero above it: unknown flags and `list_len`. */
	memcpy(&shape, &wr->opcode, sizeof(shape));
	shape = le32toh(shape) & ~(RNIC_WR_ALL_FLAGS << 8);

	if (shape == RNIC_OP_WRITE)
		return put_short_message(qp, wqe, wr, RNIC_OP_WRITE, position);
	if (shape == RNIC_OP_SEND)
		return put_short_message(qp, wqe, wr, RNIC_OP_SEND, position);
	if (shape == RNIC_OP_WRITE_IMM && (qp->hw.qp.opcodes & RNIC_OPS(WRITE_IMM)))
		return put_short_message(qp, wqe, wr, RNIC_OP_WRITE_IMM, position);
	if (shape != RNIC_OP_READ || !(qp->hw.qp.opcodes & RNIC_OPS(READ)) ||
	    (wr->flags & RNIC_WR_INLINE) || wr->sge.length > CXGB4_MAX_MESSAGE)
		return false;
	put_read(qp, wqe, wr, &wr->sge, position);
	return true;
}

/* Where to build a WQE of up to `most` slots: in place, unless it might wrap. */
static __rte_always_inline union cxgb4_slot *
workplace(const struct cxgb4_ring *ring, union cxgb4_slot *scratch, unsigned int most)
{
	return ring->end - ring->next > most ? ring->next : scratch;
}

/* Moves the ring past a WQE that was built at `wqe`. Returns its slots. */
static __rte_always_inline uint32_t
commit(struct cxgb4_ring *ring, const union cxgb4_slot *wqe, uint32_t bytes,
       struct rnic_wq_entry *entry)
{
	uint32_t slots = cxgb4_slots(bytes);

	entry->flags |= T4_SET(CXGB4_EXTRA_SLOTS, slots - 1);
	if (likely(wqe == ring->next)) {
		ring->next += slots;
		return slots;
	}
	for (uint32_t i = 0; i < slots; i++) {
		*ring->next = wqe[i];
		if (++ring->next == ring->end)
			ring->next = ring->start;
	}
	return slots;
}

/* Any request, at `ring->next`. Returns its slots, or 0 if it is invalid. */
static __rte_noinline uint32_t
put_long_send(struct cxgb4_queue_pair *qp, const struct rnic_wr *wr, uint64_t position)
{
	const struct rnic_qp *base = &qp->hw.qp;
	struct cxgb4_ring *ring = &qp->ring[RNIC_SIDE_SEND];
	union cxgb4_slot scratch[T4_SQ_NUM_SLOTS];
	union cxgb4_slot *wqe = workplace(ring, scratch, T4_SQ_NUM_SLOTS);
	const struct rnic_sge *sges = RNIC_WR_SGES(wr);
	unsigned int count = RNIC_WR_SGE_COUNT(wr);
	bool is_inline = wr->flags & RNIC_WR_INLINE;
	uint32_t bytes = DATA_OFFSET;
	uint64_t length;

	if (wr->opcode > RNIC_OP_READ || !(base->opcodes & 1U << wr->opcode) ||
	    wr->flags > RNIC_WR_ALL_FLAGS || count > base->conf.max_send_sge)
		return 0;
	length = rnic_sges_length(sges, count);
	if (length > (is_inline ? base->conf.max_inline : CXGB4_MAX_MESSAGE))
		return 0;

	if (wr->opcode == RNIC_OP_READ) {
		if (is_inline || count > 1)
			return 0;
		put_read(qp, wqe, wr, sges, position);
	} else {
		if (is_inline || length == 0) {
			bytes += put_inline(&wqe->send.data, sges, count, length);
		} else {
			bytes += put_list(&wqe->send.data, sges, count);
			memset(RTE_PTR_ADD(wqe, bytes), 0, LIST_PADDING);
		}
		put_message(qp, wqe, wr, wr->opcode, position, length, bytes);
	}
	return commit(ring, wqe, bytes, rnic_wq_entry(&qp->hw.wq[RNIC_SIDE_SEND], position));
}

static __rte_always_inline void
record_recv(struct rnic_wq_entry *entry, const struct rnic_recv_wr *wr, uint32_t length)
{
	entry->id = wr->id;
	entry->flags = 0;
	entry->length = length;
}

static __rte_always_inline bool
put_short_recv(struct cxgb4_queue_pair *qp, union cxgb4_slot *wqe, const struct rnic_recv_wr *wr,
	       uint64_t position)
{
	if (unlikely(wr->list_len || wr->sge.length == 0))
		return false;
	record_recv(rnic_wq_entry(&qp->hw.wq[RNIC_SIDE_RECV], position), wr, wr->sge.length);
	put_header(wqe, FW_RI_RECV_WR, 0, position, ONE_SGE_RECV);
	put_data_header(&wqe->recv.data, FW_RI_DATA_ISGL, 1, 0);
	put_sge(wqe->bytes + sizeof(wqe->recv), &wr->sge);
	return true;
}

static __rte_noinline uint32_t
put_long_recv(struct cxgb4_queue_pair *qp, const struct rnic_recv_wr *wr, uint64_t position)
{
	struct rnic_wq_entry *entry = rnic_wq_entry(&qp->hw.wq[RNIC_SIDE_RECV], position);
	struct cxgb4_ring *ring = &qp->ring[RNIC_SIDE_RECV];
	union cxgb4_slot scratch[T4_RQ_NUM_SLOTS];
	union cxgb4_slot *wqe = workplace(ring, scratch, T4_RQ_NUM_SLOTS);
	const struct rnic_sge *sges = RNIC_WR_SGES(wr);
	unsigned int count = RNIC_WR_SGE_COUNT(wr);
	uint64_t length;
	uint32_t bytes;

	if (count > qp->hw.qp.conf.max_recv_sge)
		return 0;
	length = rnic_sges_length(sges, count);
	record_recv(entry, wr, RTE_MIN(length, UINT32_MAX));
	bytes = sizeof(wqe->recv) + put_list(&wqe->recv.data, sges, count);
	put_header(wqe, FW_RI_RECV_WR, 0, position, bytes);
	return commit(ring, wqe, bytes, entry);
}

/* Ends any burst: one that fell short or took nothing, or has too many slots for one doorbell. */
static __rte_noinline uint16_t
finish_burst(const struct cxgb4_ring *ring, uint32_t slots, uint16_t taken, int error)
{
	while (slots) {
		uint32_t part = RTE_MIN(slots, MAX_DOORBELL);

		cxgb4_ring(&ring->doorbell, part);
		slots -= part;
	}
	return error ? rnic_burst_stopped(taken, error) : taken;
}

/* `requests` are those of `side`. It and `mapped` are constants, so each use is specialised. */
static __rte_always_inline uint16_t
post(struct rnic_qp *base, const void *requests, uint16_t n, enum rnic_side side, bool mapped)
{
	struct cxgb4_queue_pair *qp = cxgb4_queue_pair(base);
	struct rnic_wq *wq = &qp->hw.wq[side];
	struct cxgb4_ring *ring = &qp->ring[side];
	bool sends = side == RNIC_SIDE_SEND;
	size_t stride = sends ? sizeof(struct rnic_wr) : sizeof(struct rnic_recv_wr);
	uint64_t position = wq->head;
	uint64_t end = RTE_MIN(position + n, wq->tail + wq->depth);
	union cxgb4_slot *wqe = ring->next;
	uint32_t extra_slots = 0;
	uint32_t taken;

	for (const void *wr = requests; position != end; position++, wr = RTE_PTR_ADD(wr, stride)) {
		uint32_t slots;

		if (likely(sends ? put_short_send(qp, wqe, wr, position)
				 : put_short_recv(qp, wqe, wr, position))) {
			if (unlikely(++wqe == ring->end))
				wqe = ring->start;
			continue;
		}
		ring->next = wqe;
		slots = sends ? put_long_send(qp, wr, position) : put_long_recv(qp, wr, position);
		if (unlikely(slots == 0))
			break;
		wqe = ring->next;
		extra_slots += slots - 1;
	}
	ring->next = wqe;
	taken = (uint32_t)(position - wq->head);
	rnic_wq_set_head(wq, position);

	if (unlikely(taken != n))
		return finish_burst(ring, taken + extra_slots, taken,
				    position == end ? ENOSPC : EINVAL);
	if (!mapped || unlikely(taken + extra_slots - 1 >= MAX_DOORBELL))
		return finish_burst(ring, taken + extra_slots, taken, 0);
	cxgb4_ring_mapped(&ring->doorbell, taken + extra_slots);
	return n;
}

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
