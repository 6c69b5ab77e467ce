/* SPDX-License-Identifier: BSD-3-Clause
 * Requests and answers become FPDUs. The two take turns, a whole message at a time.
 *
 * A READ or atomic names its own sequence number as the place for the answer, with offset 0. So
 * the peer learns no key or address of ours, and a READ may scatter.
 */

#include <sys/socket.h>

#include <rte_common.h>

#include "base/log.h"
#include "conn.h"

static inline void *
next_ulpdu(const struct eng_iwarp *conn)
{
	return conn->conf.buffers->tx + conn->tx.staged + MPA_LENGTH_SIZE;
}

static inline void
seal(struct eng_iwarp *conn, size_t ulpdu_length)
{
	conn->tx.staged += mpa_fpdu_seal(conn->conf.buffers->tx + conn->tx.staged,
					 (uint16_t)ulpdu_length, conn->conf.crc);
	conn->stats.tx_fpdus++;
}

/* A message of one segment. */
static void
stage_short(struct eng_iwarp *conn, enum rdmap_opcode opcode, enum ddp_queue queue,
	    const void *body, size_t length)
{
	struct ddp_untagged *header = next_ulpdu(conn);

	*header = iwarp_untagged(opcode, queue, conn->tx.msn[queue]++, 0, true);
	memcpy(header + 1, body, length);
	seal(conn, sizeof(*header) + length);
}

static inline struct ddp_tagged
tagged(enum rdmap_opcode opcode, uint32_t stag, uint64_t offset, bool last)
{
	return (struct ddp_tagged){
		.ddp = DDP_TAGGED | DDP_VERSION | (last ? DDP_LAST : 0),
		.rdmap = RDMAP_VERSION | opcode,
		.stag = rte_cpu_to_be_32(stag),
		.offset = rte_cpu_to_be_64(offset),
	};
}

/* How much of a message of `length` bytes goes in its next segment. */
static inline uint32_t
next_piece(const struct eng_iwarp *conn, uint32_t length, uint32_t header_size, bool *last)
{
	uint32_t left = length - conn->tx.offset;
	uint32_t piece = RTE_MIN(left, conn->conf.max_ulpdu - header_size);

	*last = piece == left;
	return piece;
}

static inline void
advance(struct eng_iwarp *conn, uint32_t piece, bool last)
{
	conn->tx.offset += piece;
	if (last) {
		conn->tx.last_sent = conn->tx.sending;
		conn->tx.sending = IWARP_SENDING_NOTHING;
		conn->tx.offset = 0;
	}
}

static void
stage_read(struct eng_iwarp *conn, uint32_t rkey, uint64_t addr, uint32_t length)
{
	const struct rdmap_read_request request = {
		.sink_stag = rte_cpu_to_be_32(conn->tx.msn[DDP_QUEUE_REQUEST]),
		.length = rte_cpu_to_be_32(length),
		.source_stag = rte_cpu_to_be_32(rkey),
		.source_offset = rte_cpu_to_be_64(addr),
	};

	stage_short(conn, RDMAP_READ_REQUEST, DDP_QUEUE_REQUEST, &request, sizeof(request));
}

static void
stage_atomic(struct eng_iwarp *conn, const struct rnic_wr *wr)
{
	bool swap = wr->opcode == RNIC_OP_CMP_SWAP;
	const struct rdmap_atomic_request request = {
		.opcode = rte_cpu_to_be_32(swap ? RDMAP_ATOMIC_CMP_SWAP : RDMAP_ATOMIC_FETCH_ADD),
		.id = rte_cpu_to_be_32(conn->tx.msn[DDP_QUEUE_REQUEST]),
		.stag = rte_cpu_to_be_32(wr->rkey),
		.offset = rte_cpu_to_be_64(wr->remote_addr),
		.operand = rte_cpu_to_be_64(swap ? wr->swap : wr->compare_add),
		.operand_mask = swap ? UINT64_MAX : 0,
		.compare = rte_cpu_to_be_64(swap ? wr->compare_add : 0),
		.compare_mask = UINT64_MAX,
	};

	stage_short(conn, RDMAP_ATOMIC_REQUEST, DDP_QUEUE_REQUEST, &request, sizeof(request));
}

static void
stage_rtr(struct eng_iwarp *conn)
{
	/* A key of 0 is reserved, even in an empty message. */
	const uint32_t any_key = 1;

	conn->tx.rtr_due = false;
	if (conn->conf.rtr == MPA_RTR_READ) {
		stage_read(conn, any_key, 0, 0);
		conn->rx.rtr_answer_due = true;
	} else if (conn->conf.rtr == MPA_RTR_WRITE) {
		*(struct ddp_tagged *)next_ulpdu(conn) = tagged(RDMAP_WRITE, any_key, 0, true);
		seal(conn, sizeof(struct ddp_tagged));
	} else {
		stage_short(conn, RDMAP_SEND, DDP_QUEUE_SEND, "", 0);
	}
}

static inline struct ddp_untagged
send_header(struct eng_iwarp *conn, const struct rnic_wr *wr, bool last)
{
	bool solicited = wr->flags & RNIC_WR_SOLICITED;
	struct ddp_untagged header =
		iwarp_untagged(solicited ? RDMAP_SEND_SE : RDMAP_SEND, DDP_QUEUE_SEND,
			       conn->tx.msn[DDP_QUEUE_SEND], conn->tx.offset, last);

	if (wr->opcode == ENG_OP_SEND_INV) {
		header.rdmap = RDMAP_VERSION | (solicited ? RDMAP_SEND_SE_INV : RDMAP_SEND_INV);
		header.invalidate_stag = rte_cpu_to_be_32(wr->imm);
	}
	conn->tx.msn[DDP_QUEUE_SEND] += last;
	return header;
}

/* The next segment of a SEND or WRITE. */
static void
stage_data(struct eng_iwarp *conn, const struct rnic_wr *wr, uint64_t index)
{
	bool write = wr->opcode == RNIC_OP_WRITE || wr->opcode == RNIC_OP_WRITE_IMM, last;
	uint32_t header_size = write ? sizeof(struct ddp_tagged) : sizeof(struct ddp_untagged);
	uint32_t piece =
		next_piece(conn, eng_sq_tag(&conn->qp->sq, index)->length, header_size, &last);
	uint8_t *ulpdu = next_ulpdu(conn);
	enum eng_fault fault =
		eng_sq_gather(conn->qp, wr, conn->tx.offset, ulpdu + header_size, piece);

	if (unlikely(fault)) {
		eng_sq_fail(conn->qp, index, RNIC_STATUS_LOCAL_PROTECTION, fault);
		return;
	}
	if (write)
		*(struct ddp_tagged *)ulpdu =
			tagged(RDMAP_WRITE, wr->rkey, wr->remote_addr + conn->tx.offset, last);
	else
		*(struct ddp_untagged *)ulpdu = send_header(conn, wr, last);
	seal(conn, header_size + piece);
	if (last && wr->opcode == RNIC_OP_WRITE_IMM)
		stage_short(conn,
			    wr->flags & RNIC_WR_SOLICITED ? RDMAP_IMMEDIATE_SE : RDMAP_IMMEDIATE,
			    DDP_QUEUE_SEND, &(struct rdmap_immediate){rte_cpu_to_be_32(wr->imm), 0},
			    sizeof(struct rdmap_immediate));
	advance(conn, piece, last);
}

static void
stage_request(struct eng_iwarp *conn)
{
	struct eng_sq *sq = &conn->qp->sq;
	uint64_t index = sq->started - 1;
	const struct rnic_wr *wr = eng_sq_wr(sq, index);

	if (wr->opcode == RNIC_OP_SEND_IMM) {
		eng_sq_fail(conn->qp, index, RNIC_STATUS_LOCAL_OPERATION, ENG_FAULT_NONE);
	} else if (eng_op_fetches(wr->opcode)) {
		if (wr->opcode == RNIC_OP_READ)
			stage_read(conn, wr->rkey, wr->remote_addr, eng_sq_tag(sq, index)->length);
		else
			stage_atomic(conn, wr);
		advance(conn, 0, true);
	} else {
		stage_data(conn, wr, index);
	}
	if (conn->tx.sending == IWARP_SENDING_NOTHING)
		conn->tx.framed = index + 1;
}

static void
stage_answer(struct eng_iwarp *conn)
{
	const struct iwarp_answer *answer = &conn->answers[conn->answer_head & conn->answer_mask];
	struct ddp_tagged *header = next_ulpdu(conn);
	uint32_t piece = 0;
	bool last = true;

	if (answer->is_atomic) {
		const struct rdmap_atomic_response response = {rte_cpu_to_be_32(answer->sink_stag),
							       rte_cpu_to_be_64(answer->addr)};

		stage_short(conn, RDMAP_ATOMIC_RESPONSE, DDP_QUEUE_ATOMIC_RESPONSE, &response,
			    sizeof(response));
	} else {
		enum eng_fault fault;

		piece = next_piece(conn, answer->length, sizeof(*header), &last);
		fault = eng_remote_read(conn->qp, answer->key, answer->addr + conn->tx.offset,
					header + 1, piece);
		if (unlikely(fault)) {
			iwarp_refuse(conn, NULL, RNIC_OP_READ, fault);
			iwarp_close_on_fault(conn);
			return;
		}
		*header = tagged(RDMAP_READ_RESPONSE, answer->sink_stag,
				 answer->sink_offset + conn->tx.offset, last);
		seal(conn, sizeof(*header) + piece);
	}
	conn->answer_head += last;
	advance(conn, piece, last);
}

static enum iwarp_sending
choose_message(struct eng_iwarp *conn)
{
	struct eng_qp *qp = conn->qp;
	bool answer = iwarp_answers_due(conn);
	/* A READ as RTR takes a place at the peer, which we leave free by waiting for its answer.
	 */
	bool may_request = !conn->fault.found &&
			   !(conn->rx.rtr_answer_due && qp->sq.started != qp->sq.posted &&
			     eng_op_fetches(eng_sq_tag(&qp->sq, qp->sq.started)->opcode));

	if (answer && conn->tx.last_sent != IWARP_SENDING_ANSWER)
		return IWARP_SENDING_ANSWER;
	if (may_request && eng_sq_next(qp)) {
		eng_sq_start(qp);
		return IWARP_SENDING_REQUEST;
	}
	return answer && conn->qp ? IWARP_SENDING_ANSWER : IWARP_SENDING_NOTHING;
}

static void
stage_batch(struct eng_iwarp *conn, size_t size)
{
	if (unlikely(conn->tx.rtr_due))
		stage_rtr(conn);
	while (conn->qp && conn->tx.staged < size) {
		if (conn->tx.sending == IWARP_SENDING_NOTHING)
			conn->tx.sending = choose_message(conn);
		if (conn->tx.sending == IWARP_SENDING_REQUEST)
			stage_request(conn);
		else if (conn->tx.sending == IWARP_SENDING_ANSWER)
			stage_answer(conn);
		else
			break;
	}
}

/* Returns how much the socket took. */
static size_t
write_some(struct eng_iwarp *conn, const uint8_t *bytes, size_t length)
{
	uint64_t start = conn->conf.clock ? conn->conf.clock() : 0;
	ssize_t written = send(conn->conf.fd, bytes, length, MSG_DONTWAIT | MSG_NOSIGNAL);

	conn->stats.tx_calls++;
	if (written < 0 && errno != EAGAIN)
		conn->tx.error = errno;
	if (conn->conf.clock) {
		conn->rush.written_at = conn->conf.clock();
		conn->rush.write_ns = conn->rush.written_at - start;
	}
	written = RTE_MAX(written, 0);
	conn->tx.blocked = (size_t)written < length;
	conn->stats.tx_stalls += conn->tx.blocked;
	conn->stats.tx_bytes += written;
	return written;
}

void
iwarp_unstage(struct eng_iwarp *conn, size_t written)
{
	if (conn->tx.staged > written &&
	    !iwarp_backlog_add(&conn->tx.backlog, conn->conf.buffers->tx + written,
			       conn->tx.staged - written))
		conn->tx.error = ENOMEM;
	conn->tx.staged = 0;
}

int
eng_iwarp_flush(struct eng_iwarp *conn)
{
	struct iwarp_backlog *backlog = &conn->tx.backlog;

	if (iwarp_backlog_size(backlog) && !conn->tx.error)
		iwarp_backlog_drop(backlog, write_some(conn, backlog->bytes + backlog->start,
						       iwarp_backlog_size(backlog)));
	if (conn->tx.error)
		return -conn->tx.error;
	return iwarp_backlog_size(backlog) ? -EAGAIN : 0;
}

/* A short batch gets the peer going early. A long one costs less for each byte. */
bool
iwarp_transmit(struct eng_iwarp *conn)
{
	if (!conn->tx.open || conn->tx.blocked || eng_iwarp_flush(conn) < 0)
		return false;
	for (size_t sent = 0, staged;; sent += staged) {
		size_t size = RTE_MAX(RTE_MIN(conn->tx.streamed, (size_t)IWARP_LONG_BATCH),
				      (size_t)IWARP_BATCH);

		eng_sq_ack(conn->qp, conn->tx.framed);
		if (sent >= IWARP_TURN)
			return true;
		stage_batch(conn, size);
		staged = conn->tx.staged;
		if (staged)
			iwarp_unstage(conn, write_some(conn, conn->conf.buffers->tx, staged));
		conn->tx.streamed = staged && !conn->tx.blocked ? conn->tx.streamed + staged : 0;
		if (conn->tx.streamed == 0)
			return false;
	}
}
