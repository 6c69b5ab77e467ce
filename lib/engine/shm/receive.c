/* SPDX-License-Identifier: BSD-3-Clause
 * The responder's side of a lane. A request that finds no receive waits in the ring.
 */

#include "copy.h"

/* After a piece this long the ack goes out at once, so that the requester can use the room. */
#define ACK_PAYLOAD     2048U
#define GRH_NEXT_HEADER 0x1b /* InfiniBand transport */

enum outcome {
	TAKEN,
	DROPPED, /* UC and UD */
	LATER,   /* it stays in the ring */
};

/* A record, checked and copied out of the ring. */
struct piece {
	uint8_t opcode;
	uint8_t flags;
	bool last;
	struct shm_request request;
	uint8_t *payload;
	const uint8_t *bytes; /* the payload, or what it refers to */
	uint32_t length;      /* of `bytes` */
	uint32_t size;        /* of the record */
};

static __rte_always_inline void
acknowledge(struct shm_rx *rx)
{
	struct shm_lane *lane = rx->end.lane;

	rx->end.conn->consumed = rx->end.position;
	rx->task.header = shm_record_at(&rx->end, rx->end.position);
	/* Release: the records have been read, and the answers written. */
	SHM_RELEASE(lane->ack, rx->end.position | (uint64_t)rx->finished << 32);
	/* Keeps that store before this load; who sets it calls shm_barrier_everywhere(). */
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	if (unlikely(SHM_LOAD(lane->requester_naps)))
		shm_wake_requester(rx);
}

/* Ends the lane's service. The requester's next message fails with `status`. */
static enum outcome
refuse(struct shm_rx *rx, enum rnic_status status)
{
	acknowledge(rx);
	rx->refused = true;
	/* Release: the ack that tells which message is meant comes first. */
	SHM_RELEASE(rx->end.lane->verdict, status);
	shm_wake_requester(rx);
	return LATER;
}

static enum outcome
fail(struct shm_rx *rx, uint8_t opcode, enum eng_fault fault)
{
	struct shm_conn *conn = rx->end.conn;

	/* One sender's bad ring does not close a QP that serves many. */
	if (conn->qp->conf.type != RNIC_QP_UD || fault != ENG_FAULT_PROTOCOL)
		eng_inbound_fail(conn->qp, opcode, fault);
	return refuse(rx, eng_remote_status(opcode, fault));
}

static void
set_stalled(struct shm_rx *rx, bool stalled)
{
	if (rx->stalled != stalled)
		SHM_STORE(rx->end.lane->stalled, stalled);
	rx->stalled = stalled;
	if (stalled)
		rx->end.conn->stalled = true;
	else
		rnic_timer_cancel(&rx->end.conn->worker->eng->timers, &rx->rnr);
}

void
shm_rx_rnr_expired(struct rnic_timer *timer)
{
	struct shm_rx *rx = container_of(timer, struct shm_rx, rnr);
	struct shm_conn *conn = rx->end.conn;

	if (shm_running(conn) && !rx->refused && eng_recv_begin(conn->qp) == ENG_RECV_EMPTY)
		refuse(rx, RNIC_STATUS_RNR_RETRY_EXCEEDED);
	else
		shm_task_start(conn->worker, &rx->task);
}

static enum outcome
find_no_receive(struct shm_rx *rx, bool first_of_turn)
{
	struct shm_conn *conn = rx->end.conn;
	const struct eng_cq *cq = conn->qp->conf.recv_cq;
	uint32_t retries = SHM_LOAD(rx->end.lane->rnr_retry);

	if (!shm_reliable(conn)) {
		/* A program that has completions to see is about to post receives. */
		if (first_of_turn && cq->head == cq->tail) {
			conn->dropped.no_receive++;
			return DROPPED;
		}
	} else if (retries == 0) {
		return refuse(rx, RNIC_STATUS_RNR_RETRY_EXCEEDED);
	} else if (retries < SHM_RNR_FOREVER && !rx->rnr.pending) {
		rnic_timer_set(&conn->worker->eng->timers, &rx->rnr,
			       rnic_now_ns() + retries * conn->rnr_delay_ns);
	}
	set_stalled(rx, true);
	return LATER;
}

static enum outcome
claim_receive(struct shm_rx *rx, bool first_of_turn)
{
	struct eng_qp *qp = rx->end.conn->qp;

	if (eng_cq_satisfied(qp->conf.recv_cq) && !first_of_turn)
		return LATER;
	switch (eng_recv_begin(qp)) {
	case ENG_RECV_OK:
		return TAKEN;
	case ENG_RECV_EMPTY:
		return find_no_receive(rx, first_of_turn);
	default:
		set_stalled(rx, true);
		return LATER;
	}
}

static void
complete(struct shm_rx *rx, const struct piece *piece)
{
	struct eng_qp *qp = rx->end.conn->qp;
	struct rnic_wc wc = {.opcode = RNIC_OP_RECV, .length = piece->request.total};

	if (piece->opcode == RNIC_OP_WRITE_IMM)
		wc.opcode = RNIC_OP_RECV_WRITE_IMM;
	if (piece->opcode != RNIC_OP_SEND) {
		wc.flags = RNIC_WC_IMM;
		wc.imm = piece->request.imm;
	}
	if (piece->flags & SHM_SOLICITED)
		wc.flags |= ENG_WC_SOLICITED;
	if (qp->conf.type == RNIC_QP_UD) {
		wc.flags |= RNIC_WC_GRH;
		wc.length += RNIC_GRH_SIZE;
		wc.src_qp_num = rx->end.peer_qp;
		wc.src_lid = rx->end.channel->lid;
	}
	eng_recv_finish(qp, &wc);
}

/* A requester that has closed has flushed its requests, and may have reused their buffers. */
static bool
requester_closed(const struct shm_rx *rx)
{
	/* Acquire: our copy comes before this load. */
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	return SHM_LOAD(rx->end.lane->requester_closed);
}

static bool
source_withdrawn(const struct shm_rx *rx, const struct piece *piece)
{
	return piece->flags & SHM_BY_REFERENCE && requester_closed(rx);
}

static enum eng_fault
scatter_datagram(const struct shm_rx *rx, const struct piece *piece)
{
	struct eng_qp *qp = rx->end.conn->qp;
	uint8_t grh[RNIC_GRH_SIZE] = {6 << 4, [6] = GRH_NEXT_HEADER, 1};

	/* The layout of an IPv6 header. */
	grh[4] = (uint8_t)(piece->length >> 8);
	grh[5] = (uint8_t)piece->length;
	shm_gid(rx->end.channel->lid, &grh[8]);
	shm_gid(rx->end.channel->host->lid, &grh[24]);
	return eng_recv_scatter(qp, RNIC_GRH_SIZE, piece->bytes, piece->length)
		       ?: eng_recv_scatter(qp, 0, grh, sizeof(grh));
}

static enum outcome
take_send(struct shm_rx *rx, const struct piece *piece, bool first_of_turn)
{
	struct shm_conn *conn = rx->end.conn;
	struct eng_qp *qp = conn->qp;
	enum eng_fault fault;

	if (qp->conf.type == RNIC_QP_UD && piece->request.key != qp->qkey) {
		conn->dropped.bad_qkey++;
		return DROPPED;
	}
	if (piece->request.offset == 0) {
		enum outcome outcome = claim_receive(rx, first_of_turn);

		if (outcome != TAKEN)
			return outcome;
	} else if (piece->request.offset != rx->offset || !qp->receiving) {
		return shm_reliable(conn) ? fail(rx, piece->opcode, ENG_FAULT_PROTOCOL) : DROPPED;
	}
	if (qp->conf.type == RNIC_QP_UD)
		fault = scatter_datagram(rx, piece);
	else
		fault = eng_recv_scatter(qp, piece->request.offset, piece->bytes, piece->length);
	if (fault)
		return fail(rx, piece->opcode, fault);
	if (source_withdrawn(rx, piece))
		return refuse(rx, RNIC_STATUS_LOCAL_PROTECTION);
	rx->offset = piece->request.offset + piece->length;
	if (piece->last)
		complete(rx, piece);
	return TAKEN;
}

static enum outcome
take_write(struct shm_rx *rx, const struct piece *piece, bool first_of_turn)
{
	const struct shm_request *request = &piece->request;
	struct shm_conn *conn = rx->end.conn;
	bool takes_receive = piece->last && piece->opcode == RNIC_OP_WRITE_IMM;
	enum eng_fault fault = ENG_FAULT_NONE;

	/* No byte changes unless all of the message may be written. */
	if (piece->length != request->total)
		fault = eng_remote_check(conn->qp, request->key, request->remote_addr,
					 request->total, RNIC_ACCESS_REMOTE_WRITE);
	if (!fault && takes_receive) {
		enum outcome outcome = claim_receive(rx, first_of_turn);

		if (outcome != TAKEN)
			return outcome;
	}
	if (!fault)
		fault = eng_remote_write(conn->qp, request->key,
					 request->remote_addr + request->offset, piece->bytes,
					 piece->length);
	if (fault && !shm_reliable(conn)) {
		conn->dropped.refused += piece->last;
		return DROPPED;
	}
	if (fault)
		return fail(rx, piece->opcode, fault);
	if (source_withdrawn(rx, piece))
		return refuse(rx, RNIC_STATUS_LOCAL_PROTECTION);
	if (takes_receive)
		complete(rx, piece);
	if (piece->length)
		shm_offer(&rx->end, request->key);
	return TAKEN;
}

static enum eng_fault
answer_read(const struct eng_qp *qp, const struct piece *piece)
{
	const struct shm_request *request = &piece->request;
	const void *from = (void *)(uintptr_t)(request->remote_addr + request->offset);
	enum eng_fault fault = eng_remote_check(qp, request->key, request->remote_addr,
						request->total, RNIC_ACCESS_REMOTE_READ);

	if (fault)
		return fault;
	if (piece->length >= SHM_MIN_STREAM)
		shm_stream(piece->payload, from, piece->length);
	else
		shm_copy(piece->payload, from, piece->length);
	return ENG_FAULT_NONE;
}

static enum eng_fault
answer_atomic(struct eng_qp *qp, const struct piece *piece)
{
	struct rnic_wr wr = {.opcode = piece->opcode, .rkey = piece->request.key};
	struct shm_operands operands;
	enum eng_fault fault;
	uint64_t old;

	memcpy(&operands, piece->payload, sizeof(operands));
	wr.remote_addr = piece->request.remote_addr;
	wr.compare_add = operands.compare_add;
	wr.swap = operands.swap;
	fault = eng_remote_atomic(qp, &wr, &old);
	if (!fault)
		memcpy(piece->payload, &old, sizeof(old));
	return fault;
}

static enum outcome
take_fetch(struct shm_rx *rx, const struct piece *piece)
{
	const struct shm_request *request = &piece->request;
	struct eng_qp *qp = rx->end.conn->qp;
	enum eng_fault fault;

	if (qp->responder_depth == 0)
		fault = ENG_FAULT_READ_DEPTH;
	else if (piece->opcode != RNIC_OP_READ)
		fault = answer_atomic(qp, piece);
	else
		fault = answer_read(qp, piece);
	if (fault)
		return fail(rx, piece->opcode, fault);
	if (piece->length)
		shm_offer(&rx->end, request->key);
	return TAKEN;
}

static uint32_t
allowed_opcodes(enum rnic_qp_type type)
{
	uint32_t opcodes = RNIC_OPS(SEND) | RNIC_OPS(SEND_IMM);

	if (type != RNIC_QP_UD)
		opcodes |= RNIC_OPS(WRITE) | RNIC_OPS(WRITE_IMM);
	return type == RNIC_QP_RC ? opcodes | RNIC_OPS_FETCH : opcodes;
}

/* NULL if the bytes are not in a window: their region has been deregistered. */
static __rte_always_inline const uint8_t *
follow_reference(const struct shm_rx *rx, const void *payload, uint32_t *length)
{
	const struct shm_reference *reference = payload;
	const struct shm_window *window = shm_window_find(rx->end.channel, SHM_LOAD(reference->key));
	uint64_t addr = SHM_LOAD(reference->addr);

	*length = SHM_LOAD(reference->length);
	if (!window || !shm_within(addr - window->start, *length, window->length))
		return NULL;
	return window->bytes + (addr - window->start);
}

static bool
read_reference(const struct shm_rx *rx, struct piece *piece)
{
	if (piece->length != sizeof(struct shm_reference) || eng_op_fetches(piece->opcode))
		return false;
	piece->bytes = follow_reference(rx, piece->payload, &piece->length);
	return piece->length <= SHM_MAX_REFERENCE;
}

/* Returns false if no requester would write this record. */
static bool
read_piece(const struct shm_rx *rx, uint64_t header, struct piece *piece)
{
	enum rnic_qp_type type = rx->end.conn->qp->conf.type;
	uint8_t *record = (uint8_t *)shm_record_at(&rx->end, rx->end.position);
	const struct shm_request *request = &piece->request;
	uint32_t length = SHM_PAYLOAD(header);

	piece->flags = SHM_FLAGS(header);
	piece->length = length;
	if (SHM_KIND(header) == SHM_SHORT_SEND || SHM_KIND(header) == SHM_MAPPED_SEND) {
		piece->opcode = RNIC_OP_SEND;
		piece->last = true;
		piece->bytes = piece->payload = record + SHM_HEADER_SIZE;
		piece->size = shm_short_size(length);
		piece->flags &= SHM_SOLICITED;
		if (SHM_KIND(header) == SHM_MAPPED_SEND) {
			piece->flags |= SHM_BY_REFERENCE;
			if (!read_reference(rx, piece))
				return false;
		}
		piece->request = (struct shm_request){.total = piece->length};
		return length <= SHM_MAX_SHORT && type != RNIC_QP_UD;
	}
	piece->opcode = SHM_KIND(header) - SHM_REQUEST;
	if (piece->opcode > RNIC_OP_FETCH_ADD || !(allowed_opcodes(type) >> piece->opcode & 1) ||
	    length > shm_max_payload(&rx->end))
		return false;
	memcpy(&piece->request, record + SHM_HEADER_SIZE, sizeof(piece->request));
	/* Keeps the compiler from loading the members again. */
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	piece->bytes = piece->payload = record + shm_payload_offset(rx->end.position, length);
	piece->size = shm_request_size(rx->end.position, length);
	if (piece->flags & SHM_BY_REFERENCE && !read_reference(rx, piece))
		return false;
	if (RNIC_OPS_ATOMIC >> piece->opcode & 1) {
		piece->last = true;
		return length == sizeof(struct shm_operands);
	}
	piece->last = (uint64_t)request->offset + piece->length == request->total;
	if (type == RNIC_QP_UD)
		return request->offset == 0 && piece->last && piece->length <= SHM_MTU;
	return shm_within(request->offset, piece->length, request->total);
}

/* Takes any record, and adds the bytes that it moved. */
static __rte_noinline bool
take_record(struct shm_rx *rx, uint64_t header, uint32_t *moved)
{
	bool first_of_turn = *moved == 0;
	enum outcome outcome;
	struct piece piece;

	if (SHM_KIND(header) == SHM_GROW && !shm_end_is_large(&rx->end)) {
		shm_end_grow(&rx->end);
		*moved += SHM_HEADER_SIZE;
		return true;
	}
	if (!read_piece(rx, header, &piece))
		outcome = fail(rx, RNIC_OP_WRITE, ENG_FAULT_PROTOCOL);
	else if (!piece.bytes || source_withdrawn(rx, &piece))
		outcome = refuse(rx, RNIC_STATUS_LOCAL_PROTECTION);
	else if (piece.opcode == RNIC_OP_SEND || piece.opcode == RNIC_OP_SEND_IMM)
		outcome = take_send(rx, &piece, first_of_turn);
	else if (eng_op_fetches(piece.opcode))
		outcome = take_fetch(rx, &piece);
	else
		outcome = take_write(rx, &piece, first_of_turn);
	if (outcome == LATER)
		return false;
	if (rx->stalled)
		set_stalled(rx, false);
	if (piece.last || outcome == DROPPED)
		rx->offset = 0;
	rx->end.conn->heard = SHM_HEARD(header);
	rx->end.position += piece.size;
	rx->finished += piece.last;
	*moved += piece.size + piece.length;
	if (piece.length >= ACK_PAYLOAD)
		acknowledge(rx);
	return true;
}

/* A lone message that fills its cache line goes up before we wait for the next line. */
static __rte_always_inline bool
ends_line(uint32_t position)
{
	return position % 64 == 0;
}

/* Takes whole SENDs of one kind straight into a poll's array. Returns the bytes that it moved. */
static __rte_always_inline uint32_t
take_sends(struct shm_rx *rx, const enum shm_kind kind)
{
	struct eng_qp *qp = rx->end.conn->qp;
	struct eng_cq *cq = qp->conf.recv_cq;
	const struct eng_rq rq = {.ring = qp->rq->ring, .mask = qp->rq->mask};
	const struct shm_end end = {.ring = rx->end.ring, .mask = rx->end.mask};
	const struct rnic_wc blank = {.qp_num = qp->conf.num, .opcode = RNIC_OP_RECV};
	uint32_t position = rx->end.position, count, moved = 0;
	uint64_t taken = qp->rq->taken, last = 0;
	struct rnic_wc *wc = cq->direct;
	struct shm_span span = {SHM_NO_KEY};

	if (unlikely(qp->receiving || qp->holding || qp->rq->limit || qp->conf.type == RNIC_QP_UD))
		return 0;
	for (count = RTE_MIN(eng_cq_window(cq), eng_rq_count(qp->rq)); count > 0; count--) {
		const uint64_t *record = shm_record_at(&end, position);
		const struct rnic_recv_wr *recv = eng_rq_entry(&rq, taken);
		/* Acquire: the payload was written before the header. */
		uint64_t header = SHM_ACQUIRE(*record);
		const uint8_t *bytes = (const uint8_t *)(record + 1);
		uint32_t length = SHM_PAYLOAD(header), size = shm_short_size(length);

		if (kind == SHM_SHORT_SEND) {
			if (unlikely((uint16_t)header != kind || length > SHM_MAX_SHORT))
				break;
		} else if ((uint32_t)header != shm_header(kind, 0, sizeof(struct shm_reference), 0) ||
			   !(bytes = follow_reference(rx, bytes, &length)) ||
			   length > SHM_MAX_REFERENCE || moved >= SHM_TURN_BYTES) {
			break;
		}
		if (unlikely(recv->list_len || length > recv->sge.length ||
			     !shm_span_check(&span, qp, &recv->sge, recv->sge.length,
					     RNIC_ACCESS_LOCAL_WRITE)))
			break;
		shm_copy(recv->sge.addr, bytes, length);
		if (kind == SHM_MAPPED_SEND) {
			if (requester_closed(rx))
				break;
			moved += length;
		}
		*wc = blank;
		wc->id = recv->id;
		wc->length = length;
		wc++;
		position += size;
		taken++;
		last = header;
		if (unlikely(ends_line(position) && wc == cq->direct + 1))
			break;
	}
	if (!last)
		return 0;
	moved += position - rx->end.position;
	rx->end.position = position;
	rx->end.conn->heard = SHM_HEARD(last);
	rx->finished += (uint32_t)(wc - cq->direct);
	qp->rq->taken = taken;
	cq->direct = wc;
	if (unlikely(rx->stalled))
		set_stalled(rx, false);
	return moved;
}

static __rte_noinline uint32_t
take_mapped_sends(struct shm_rx *rx)
{
	return take_sends(rx, SHM_MAPPED_SEND);
}

bool
shm_rx_serve(struct shm_rx *rx)
{
	uint32_t moved = 0, finished = rx->finished;
	uint64_t header;

	if (unlikely(rx->refused))
		return false;
	/* Acquire: the record was written before its header. */
	while (moved < SHM_TURN_BYTES &&
	       (header = SHM_ACQUIRE(*shm_record_at(&rx->end, rx->end.position)))) {
		uint32_t bytes = 0;

		if (SHM_KIND(header) == SHM_SHORT_SEND)
			bytes = take_sends(rx, SHM_SHORT_SEND);
		else if (SHM_KIND(header) == SHM_MAPPED_SEND)
			bytes = take_mapped_sends(rx);
		moved += bytes;
		if (bytes ? eng_cq_satisfied(rx->end.conn->qp->conf.recv_cq) ||
				    (rx->finished == finished + 1 && ends_line(rx->end.position))
			  : !take_record(rx, header, &moved))
			break;
	}
	if (moved && !rx->refused)
		acknowledge(rx);
	return moved > 0;
}
