/* SPDX-License-Identifier: BSD-3-Clause
 * The requester's side of a lane: turning queued requests into records.
 *
 * RC order holds across the two ways, because a request goes through a window only once the
 * responder has finished all that went through the ring.
 */

#include "batch.h"
#include "copy.h"

/* A small ring that is full of payloads longer than this gives way to the large one. */
#define GROW_PAYLOAD 24U
/* A batch this long is published at once, so that the responder copies while we do. */
#define PUBLISH_BYTES (16U << 10)

static void
emit(struct shm_tx *tx, unsigned int kind, unsigned int flags, uint32_t length)
{
	uint64_t *record = shm_record_at(&tx->end, tx->end.position);
	uint64_t header = shm_header(kind, flags, length, tx->end.conn->consumed);

	if (tx->unpublished) {
		SHM_STORE(*record, header);
		tx->lone = false;
	} else {
		tx->lone = kind != SHM_GROW && shm_tx_converses(tx, length);
		tx->unpublished = record;
		tx->first_header = header;
		tx->batch_start = tx->end.position;
	}
}

static void
publish(struct shm_tx *tx)
{
	uint32_t position = tx->end.position;

	if (!tx->unpublished)
		return;
	shm_fill_finish(&tx->end);
	tx->end.position = shm_publish(tx, tx->unpublished, tx->first_header, tx->batch_start,
				       position, tx->lone);
	if (tx->data_end == position)
		tx->data_end = tx->end.position;
	tx->unpublished = NULL;
}

/* Returns false if the responder has no news, or the QP has closed. */
static bool
catch_up(struct shm_tx *tx)
{
	publish(tx);
	return shm_tx_collect(tx) && shm_running(tx->end.conn);
}

/* Makes room for a request with this payload. If it `grows`, even a short one outgrows a ring. */
static bool
reserve(struct shm_tx *tx, uint32_t length, bool grows)
{
	for (;;) {
		bool small_enough = length <= shm_max_payload(&tx->end);

		if (small_enough && shm_request_size(tx->end.position, length) <= shm_tx_room(tx))
			return true;
		/* If the responder has replied to it all, the ring only seems full. */
		if (small_enough && tx->end.conn->heard == tx->end.position && catch_up(tx))
			continue;
		if (!shm_running(tx->end.conn))
			return false;
		if (!shm_end_is_large(&tx->end) && (grows || length > GROW_PAYLOAD)) {
			emit(tx, SHM_GROW, 0, 0);
			shm_end_grow(&tx->end);
			return true;
		}
		if (!catch_up(tx))
			return false;
	}
}

static unsigned int
record_flags(const struct rnic_wr *wr)
{
	return wr->flags & RNIC_WR_SOLICITED ? SHM_SOLICITED : 0;
}

/* Starts a record in room that is reserved, and returns its payload. */
static uint8_t *
begin_request(struct shm_tx *tx, const struct rnic_wr *wr, uint32_t total, uint32_t length)
{
	uint8_t *record = (uint8_t *)shm_record_at(&tx->end, tx->end.position);
	struct shm_request request = shm_request_of(tx->end.conn->qp, wr, total, tx->offset);

	memcpy(record + SHM_HEADER_SIZE, &request, sizeof(request));
	return record + shm_payload_offset(tx->end.position, length);
}

/* Counts a record of `size` bytes, which stands for `length` bytes of the message. */
static enum shm_step
advance(struct shm_tx *tx, uint32_t size, uint32_t length, uint32_t total)
{
	struct eng_qp *qp = tx->end.conn->qp;

	tx->end.position += size;
	/* A WRITE's immediate data may come alone, and later WRITEs need not wait for that. */
	if (length > 0 || total == 0)
		tx->data_end = tx->end.position;
	tx->offset += length;
	if (tx->offset < total)
		return SHM_STEP_MORE;
	eng_sq_start(qp);
	if (!shm_reliable(tx->end.conn))
		eng_sq_ack(qp, qp->sq.started);
	return SHM_STEP_DONE;
}

static enum shm_step
ask_for_piece(struct shm_tx *tx, const struct rnic_wr *wr, uint32_t total)
{
	struct shm_operands operands = {wr->compare_add, wr->swap};
	uint32_t length = RTE_MIN(total - tx->offset, SHM_LARGE_PAYLOAD);
	uint32_t payload_size = wr->opcode == RNIC_OP_READ ? length : sizeof(operands), size;
	uint8_t *payload;

	while (shm_answers_full(tx))
		if (!catch_up(tx))
			return SHM_STEP_BLOCKED;
	if (!reserve(tx, payload_size, false))
		return SHM_STEP_BLOCKED;
	size = shm_request_size(tx->end.position, payload_size);
	payload = begin_request(tx, wr, total, payload_size);
	if (wr->opcode != RNIC_OP_READ)
		memcpy(payload, &operands, sizeof(operands));
	shm_answer_expect(tx, (struct shm_answer){
				      .bytes = payload,
				      .index = tx->end.conn->qp->sq.started,
				      .end = tx->end.position + size,
				      .offset = tx->offset,
				      .length = length,
				      .last = tx->offset + length == total,
				      .count = 1,
			      });
	emit(tx, SHM_REQUEST + wr->opcode, 0, payload_size);
	return advance(tx, size, length, total);
}

static enum shm_step
send_reference(struct shm_tx *tx, const struct rnic_wr *wr, uint32_t total, struct rnic_sge bytes)
{
	struct shm_reference reference = {(uintptr_t)bytes.addr, bytes.lkey,
					  RTE_MIN(bytes.length, SHM_MAX_REFERENCE)};
	uint32_t size = sizeof(reference);

	if (!reserve(tx, size, false))
		return SHM_STEP_BLOCKED;
	memcpy(begin_request(tx, wr, total, size), &reference, size);
	emit(tx, SHM_REQUEST + wr->opcode, record_flags(wr) | SHM_BY_REFERENCE, size);
	return advance(tx, shm_request_size(tx->end.position, size), reference.length, total);
}

/* Past the caches, a line that two buffers share would cost as much as all of a short buffer. */
static __rte_noinline enum eng_fault
fill_from_list(struct shm_tx *tx, const struct rnic_wr *wr, void *payload, uint32_t length)
{
	uint8_t gathered[SHM_LARGE_PAYLOAD] __rte_cache_aligned;
	enum eng_fault fault = eng_sq_gather(tx->end.conn->qp, wr, tx->offset, gathered, length);

	if (!fault)
		shm_fill(&tx->end, payload, gathered, length);
	return fault;
}

static enum shm_step
send_copy(struct shm_tx *tx, const struct rnic_wr *wr, uint32_t total)
{
	struct eng_qp *qp = tx->end.conn->qp;
	uint32_t length = RTE_MIN(total - tx->offset, SHM_LARGE_PAYLOAD), size;
	bool is_short = wr->opcode == RNIC_OP_SEND && total <= SHM_MAX_SHORT && tx->offset == 0 &&
			qp->conf.type != RNIC_QP_UD;
	enum shm_step step;
	const void *bytes = shm_long_piece(wr, tx->offset, length);
	const bool may_stream = length > SHM_MAX_SHORT && (bytes || shm_fill_may_stream(&tx->end));
	enum eng_fault fault = ENG_FAULT_NONE;
	void *payload;

	if (!reserve(tx, length, !is_short))
		return SHM_STEP_BLOCKED;
	if (!may_stream)
		shm_claim_ahead(tx, length + SHM_MAX_OVERHEAD);
	if (is_short) {
		size = shm_short_size(length);
		payload = shm_record_at(&tx->end, tx->end.position) + 1;
	} else {
		size = shm_request_size(tx->end.position, length);
		payload = begin_request(tx, wr, total, length);
	}
	if (bytes)
		shm_fill(&tx->end, payload, bytes, length);
	else if (may_stream)
		fault = fill_from_list(tx, wr, payload, length);
	else
		fault = eng_sq_gather(qp, wr, tx->offset, payload, length);
	if (fault) {
		eng_sq_fail(qp, qp->sq.started, RNIC_STATUS_LOCAL_PROTECTION, fault);
		return SHM_STEP_FAILED;
	}
	emit(tx, is_short ? SHM_SHORT_SEND : SHM_REQUEST + wr->opcode, record_flags(wr), length);
	step = advance(tx, size, length, total);
	if (tx->end.position - tx->batch_start >= PUBLISH_BYTES)
		publish(tx);
	return step;
}

/* Whether the responder has yet to finish something that this request must not overtake. */
static bool
is_behind_ring(const struct shm_tx *tx, const struct rnic_wr *wr)
{
	uint32_t outstanding = tx->end.position - tx->acked;

	if (wr->opcode == RNIC_OP_WRITE_IMM)
		return tx->end.position - tx->data_end < outstanding;
	return outstanding > 0;
}

static enum shm_step
try_window(struct shm_tx *tx, const struct rnic_wr *wr, uint32_t total)
{
	bool is_short = total <= SHM_MAX_TINY;

	if (tx->offset == total || (is_short && wr->opcode == RNIC_OP_WRITE_IMM) ||
	    !shm_window_find(tx->end.channel, wr->rkey))
		return SHM_STEP_NO_WINDOW;
	if (is_short && wr->opcode == RNIC_OP_WRITE && tx->ring_writes && is_behind_ring(tx, wr)) {
		tx->ring_writes--;
		return SHM_STEP_NO_WINDOW;
	}
	while (is_behind_ring(tx, wr))
		if (!catch_up(tx))
			return SHM_STEP_BLOCKED;
	return shm_direct(tx, wr, total);
}

static enum shm_step
take_step(struct shm_tx *tx, const struct rnic_wr *wr, uint32_t total)
{
	enum shm_step step = SHM_STEP_NO_WINDOW;

	if (wr->opcode == RNIC_OP_SEND || wr->opcode == RNIC_OP_SEND_IMM)
		tx->ring_writes = SHM_RING_WRITES;
	else
		step = try_window(tx, wr, total);
	if (step != SHM_STEP_NO_WINDOW)
		return step;
	if (eng_op_fetches(wr->opcode))
		return ask_for_piece(tx, wr, total);
	/* An unreliable request completes at once, so the ring must hold its data. */
	if (total - tx->offset > SHM_MAX_TINY && !(wr->flags & RNIC_WR_INLINE) &&
	    shm_reliable(tx->end.conn)) {
		struct rnic_sge bytes = shm_bytes_from(wr, tx->offset);

		if (bytes.length > SHM_MAX_TINY && shm_offer(&tx->end, bytes.lkey))
			return send_reference(tx, wr, total, bytes);
	}
	return send_copy(tx, wr, total);
}

void
shm_transmit_drop(struct shm_conn *conn)
{
	conn->dropped.unreachable++;
	eng_sq_start(conn->qp);
	eng_sq_ack(conn->qp, conn->qp->sq.started);
}

/* Moves the request as far as the lane and the turn allow. Returns whether all of it has gone. */
static bool
run_request(struct shm_tx *tx, const struct rnic_wr *wr, uint64_t *moved)
{
	struct eng_qp *qp = tx->end.conn->qp;
	uint32_t total = eng_sq_tag(&qp->sq, qp->sq.started)->length;
	const uint32_t start = tx->end.position;
	bool alone = qp->sq.posted - qp->sq.started == 1 && !tx->unpublished && tx->offset == 0;
	bool answered = alone && shm_tx_answered(tx);
	enum shm_step step = SHM_STEP_MORE;

	while (step == SHM_STEP_MORE && *moved < SHM_TURN_BYTES) {
		uint32_t offset = tx->offset;

		step = take_step(tx, wr, total);
		*moved += tx->offset - offset;
	}
	if (step == SHM_STEP_BLOCKED && shm_end_is_large(&tx->end))
		tx->end.conn->worker->streamed = true;
	if (step == SHM_STEP_BLOCKED && tx->dropping) {
		shm_transmit_drop(tx->end.conn);
		step = SHM_STEP_DONE;
	}
	if (step == SHM_STEP_MORE)
		eng_qp_schedule(qp);
	if (step == SHM_STEP_DONE)
		tx->offset = 0;
	tx->blocked = step == SHM_STEP_BLOCKED;
	if (alone)
		publish(tx);
	shm_tx_prepare_next(tx, tx->end.position - start,
			    answered && step == SHM_STEP_DONE && tx->end.position != start &&
				    total <= SHM_MTU);
	shm_tx_watch(tx);
	return step == SHM_STEP_DONE;
}

/* The peer's QP does not exist, or no longer does. */
static void
transmit_to_nobody(struct shm_conn *conn)
{
	struct eng_qp *qp = conn->qp;

	if (!shm_reliable(conn)) {
		while (eng_sq_next(qp))
			shm_transmit_drop(conn);
		eng_sq_retire(qp);
	} else if (eng_sq_done(&qp->sq) != qp->sq.started || eng_sq_next(qp)) {
		shm_fail_unanswered(conn, "the peer's QP has closed, or never existed");
	} else {
		eng_sq_retire(qp);
	}
}

/* Trying them ends the batch that is being written, so a plain no is worth knowing first. */
static bool
may_suit_loops(const struct shm_tx *tx, const struct rnic_wr *wr, uint32_t length)
{
	if (tx->offset || wr->flags & (RNIC_WR_FENCE | RNIC_WR_SOLICITED))
		return false;
	if (!tx->unpublished)
		return true;
	if (wr->list_len)
		return length <= SHM_MAX_SHORT && !eng_op_fetches(wr->opcode);
	if (length <= SHM_MAX_SHORT)
		return true;
	return shm_reliable(tx->end.conn) &&
	       shm_is_shareable(tx->end.channel->host, wr->sge.lkey) && !eng_op_fetches(wr->opcode);
}

/* Gives the burst loops the queued requests. Returns whether they took any. */
static bool
run_burst(struct shm_conn *conn, uint64_t *moved)
{
	const struct eng_sq *sq = &conn->qp->sq;
	const struct rnic_wr *wr = eng_sq_wr(sq, sq->started);
	struct shm_tx *tx = conn->tx;
	uint32_t length = eng_sq_tag(sq, sq->started)->length, count;

	if (!tx || *moved >= SHM_TURN_BYTES || !may_suit_loops(tx, wr, length))
		return false;
	publish(tx);
	count = shm_post_queued(conn);
	if (count == 0)
		return false;
	conn->tx->blocked = false;
	*moved += (uint64_t)count * length;
	return true;
}

void
shm_transmit(struct shm_conn *conn)
{
	struct eng_qp *qp = conn->qp;
	struct shm_tx *tx = conn->tx;
	const struct rnic_wr *wr;
	uint64_t moved = 0;

	if (!shm_running(conn))
		return;
	if (!tx && qp->conf.type != RNIC_QP_UD) {
		transmit_to_nobody(conn);
		return;
	}
	while (shm_running(conn) && qp->sq.started != qp->sq.posted) {
		if (run_burst(conn, &moved)) {
			tx = conn->tx;
			continue;
		}
		wr = eng_sq_next(qp);
		if (wr && qp->conf.type == RNIC_QP_UD) {
			struct shm_tx *next = shm_conn_route(conn, wr);

			if (tx && tx != next)
				publish(tx);
			tx = next;
		}
		if (!wr || !tx || !run_request(tx, wr, &moved))
			break;
	}
	if (tx)
		publish(tx);
}
