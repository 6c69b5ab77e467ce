/* SPDX-License-Identifier: BSD-3-Clause
 * The responder's side of a lane. A request that finds no receive waits in the ring.
 */

#include "receive.h"

/* After this many bytes an ack goes out, so that the requester can use the room. */
#define ACK_BYTES       (16U << 10)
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

/* Ends the lane's service. The requester's next message fails with `status`. */
static enum outcome
refuse(struct shm_rx *rx, enum rnic_status status)
{
	shm_rx_acknowledge(rx);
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

void
shm_rx_set_stalled(struct shm_rx *rx, bool stalled)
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
	shm_rx_set_stalled(rx, true);
	return LATER;
}

static enum outcome
claim_receive(struct shm_rx *rx, bool first_of_turn)
{
	struct eng_qp *qp = rx->end.conn->qp;

	/* The next poll takes it faster than the CQ's ring would. A stall must be ended now. */
	if (eng_cq_satisfied(qp->conf.recv_cq) && !rx->stalled)
		return LATER;
	switch (eng_recv_begin(qp)) {
	case ENG_RECV_OK:
		return TAKEN;
	case ENG_RECV_EMPTY:
		return find_no_receive(rx, first_of_turn);
	default:
		shm_rx_set_stalled(rx, true);
		return LATER;
	}
}

static void
complete(struct shm_rx *rx, const struct piece *piece)
{
	struct rnic_wc wc = shm_rx_completion(rx, piece->opcode, piece->request.total);

	if (wc.flags & RNIC_WC_IMM)
		wc.imm = piece->request.imm;
	if (piece->flags & SHM_SOLICITED)
		wc.flags |= ENG_WC_SOLICITED;
	eng_recv_finish(rx->end.conn->qp, &wc);
}

static bool
source_withdrawn(const struct shm_rx *rx, const struct piece *piece)
{
	return piece->flags & SHM_BY_REFERENCE && shm_requester_closed(rx);
}

void
shm_rx_grh(const struct shm_rx *rx, uint32_t length, uint8_t grh[RNIC_GRH_SIZE])
{
	/* The layout of an IPv6 header. */
	const uint8_t start[] = {6 << 4, 0, 0, 0, length >> 8, length, GRH_NEXT_HEADER, 1};

	memcpy(grh, start, sizeof(start));
	shm_gid(rx->end.channel->lid, &grh[8]);
	shm_gid(rx->end.channel->host->lid, &grh[24]);
}

static enum eng_fault
scatter_datagram(const struct shm_rx *rx, const struct piece *piece)
{
	struct eng_qp *qp = rx->end.conn->qp;
	uint8_t grh[RNIC_GRH_SIZE];

	shm_rx_grh(rx, piece->length, grh);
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
	if (fault == ENG_FAULT_TOO_LONG && !shm_reliable(conn)) {
		eng_recv_fail_too_long(qp);
		return DROPPED;
	}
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
answer_read(struct shm_rx *rx, const struct piece *piece)
{
	const struct eng_qp *qp = rx->end.conn->qp;
	const struct shm_request *request = &piece->request;
	const void *from = (void *)(uintptr_t)(request->remote_addr + request->offset);
	enum eng_fault fault = eng_remote_check(qp, request->key, request->remote_addr,
						request->total, RNIC_ACCESS_REMOTE_READ);

	if (fault)
		return fault;
	if (piece->length > SHM_MAX_SHORT)
		shm_fill(&rx->end, piece->payload, from, piece->length);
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
		fault = answer_read(rx, piece);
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

static bool
read_reference(const struct shm_rx *rx, struct piece *piece)
{
	if (piece->length != sizeof(struct shm_reference) || eng_op_fetches(piece->opcode))
		return false;
	piece->bytes = shm_follow_reference(rx, piece->payload, &piece->length);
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

bool
shm_rx_take(struct shm_rx *rx, uint64_t header, uint32_t *moved)
{
	const uint32_t before = *moved;
	bool first_of_turn = before == 0;
	enum outcome outcome;
	struct piece piece;

	shm_prefetch_batch(&rx->end, rx->end.position, header);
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
		shm_rx_set_stalled(rx, false);
	if (piece.last || outcome == DROPPED)
		rx->offset = 0;
	rx->end.conn->heard = SHM_HEARD(header);
	rx->end.position += piece.size;
	rx->finished += piece.last;
	*moved += piece.size + piece.length;
	if (piece.length > SHM_MAX_SHORT)
		rx->end.conn->worker->streamed = true;
	if (*moved / ACK_BYTES != before / ACK_BYTES)
		shm_rx_acknowledge(rx);
	return true;
}
