/* SPDX-License-Identifier: BSD-3-Clause
 * The requester's burst loops (run.h) that write short records.
 */

#include "batch.h"
#include "run.h"

#define MAX_QUEUED_BURST 64

/* The records that a loop writes. */
enum loop {
	BARE_SENDS, /* SHM_SHORT_SEND or SHM_MAPPED_SEND */
	REQUESTS,   /* SHM_REQUEST, for WRITEs and for immediate data */
	FETCHES,    /* the same for READs and atomics */
	DATAGRAMS,  /* the same on UD */
};

/* Whether the responder can copy the message from its source. */
static __rte_always_inline bool
may_refer(struct shm_tx *tx, const struct rnic_wr *wr)
{
	return wr->sge.length > SHM_MAX_TINY && wr->sge.length <= SHM_MAX_REFERENCE &&
	       !(wr->flags & RNIC_WR_INLINE) && shm_reliable(tx->end.conn) &&
	       shm_offer(&tx->end, wr->sge.lkey);
}

/* A batch of records as it is being written. */
struct batch {
	const struct rnic_wr *wr, *end;
	struct eng_tag *tag;
	uint64_t *header; /* where the next record's header goes */
	uint32_t position, limit;
};

static __rte_always_inline void
put_payload(void *to, const struct rnic_wr *wr, uint32_t length, const bool refers)
{
	if (refers)
		*(struct shm_reference *)to =
			(struct shm_reference){(uintptr_t)wr->sge.addr, wr->sge.lkey, length};
	else
		shm_copy(to, wr->sge.addr, length);
}

/* Returns false if the ring is full. */
static __rte_always_inline bool
write_run(struct batch *batch, const struct shm_tx *tx, const struct run *run,
	  const enum shm_kind kind)
{
	const struct shm_end end = {.ring = tx->end.ring, .mask = tx->end.mask};
	const uint32_t length = batch->wr->sge.length;
	const uint32_t payload = kind == SHM_SHORT_SEND ? length : sizeof(struct shm_reference);
	const uint64_t header = shm_header(kind, 0, payload, tx->end.conn->consumed);
	const uint32_t size = shm_short_size(payload);
	uint64_t *record = shm_record_at(&end, batch->position);

	do {
		const struct rnic_wr *wr = batch->wr;

		if (unlikely(batch->limit - batch->position < size))
			return false;
		eng_tag_fill(batch->tag++, wr, length);
		put_payload(record + 1, wr, length, kind == SHM_MAPPED_SEND);
		SHM_STORE(*batch->header, header);
		batch->position += size;
		batch->header = record = shm_record_at(&end, batch->position);
	} while (++batch->wr != batch->end && continues(run, batch->wr));
	return true;
}

/* In any other request, `ah` is no pointer. */
static __rte_always_inline bool
is_datagram(const struct rnic_wr *wr)
{
	return (wr->opcode == RNIC_OP_SEND || wr->opcode == RNIC_OP_SEND_IMM) && wr->ah;
}

/* Whether the request is for this lane's ring, as far as its opcode and its target go. */
static __rte_always_inline bool
suits_ring(const struct shm_tx *tx, const struct rnic_wr *wr, const enum loop loop)
{
	if (loop == DATAGRAMS)
		return is_datagram(wr) && shm_destination_of(wr) == tx->destination;
	if (loop == FETCHES)
		return wr->opcode >= RNIC_OP_READ && wr->opcode <= RNIC_OP_FETCH_ADD &&
		       !shm_window_find(tx->end.channel, wr->rkey);
	if (wr->opcode == RNIC_OP_WRITE)
		return !shm_window_find(tx->end.channel, wr->rkey);
	return wr->opcode == RNIC_OP_SEND_IMM || wr->opcode == RNIC_OP_WRITE_IMM;
}

static __rte_always_inline bool
has_same_target(const struct rnic_wr *wr, const struct rnic_wr *first, const enum loop loop)
{
	if (loop == DATAGRAMS)
		return wr->ah == first->ah && wr->remote_qp_num == first->remote_qp_num &&
		       wr->remote_qkey == first->remote_qkey;
	return first->opcode == RNIC_OP_SEND_IMM || wr->rkey == first->rkey;
}

/* As write_run(), for records with a struct shm_request. */
static __rte_always_inline bool
write_requests(struct batch *batch, const struct shm_tx *tx, const struct run *run,
	       const enum loop loop, const bool refers)
{
	const struct shm_end end = {.ring = tx->end.ring, .mask = tx->end.mask};
	const struct rnic_wr first = *batch->wr;
	const uint32_t length = first.sge.length;
	const uint32_t payload = refers ? sizeof(struct shm_reference) : length;
	const uint32_t size = shm_request_size(0, payload);
	const uint64_t header =
		shm_header(SHM_REQUEST + first.opcode, refers ? SHM_BY_REFERENCE : 0, payload,
			   tx->end.conn->consumed);
	const bool writes = loop == REQUESTS && first.opcode != RNIC_OP_SEND_IMM;
	const uint32_t key = shm_request_of(tx->end.conn->qp, &first, length, 0).key;
	uint64_t *record = shm_record_at(&end, batch->position);

	do {
		const struct rnic_wr *wr = batch->wr;
		struct shm_request *request = (struct shm_request *)(record + 1);

		if (unlikely(batch->limit - batch->position < size))
			return false;
		eng_tag_fill(batch->tag++, wr, length);
		*request = (struct shm_request){writes ? wr->remote_addr : 0, key, wr->imm, length};
		put_payload(request + 1, wr, length, refers);
		SHM_STORE(*batch->header, header);
		batch->position += size;
		batch->header = record = shm_record_at(&end, batch->position);
	} while (++batch->wr != batch->end && continues(run, batch->wr) &&
		 has_same_target(batch->wr, &first, loop));
	return true;
}

/* As write_requests(). The run has one answer, so it ends where the ring does. */
static __rte_always_inline bool
write_fetches(struct batch *batch, struct shm_tx *tx, const struct run *run)
{
	const struct rnic_wr *first = batch->wr, *wr = first;
	const uint32_t length = wr->sge.length, rkey = wr->rkey;
	const bool reads = wr->opcode == RNIC_OP_READ;
	const uint32_t payload = reads ? length : sizeof(struct shm_operands);
	const uint32_t size = shm_request_size(0, payload);
	const uint64_t header =
		shm_header(SHM_REQUEST + wr->opcode, 0, payload, tx->end.conn->consumed);
	struct eng_sq *sq = &tx->end.conn->qp->sq;
	struct rnic_wr *kept = &sq->wrs[batch->tag - sq->tags];
	uint64_t *record = shm_record_at(&tx->end, batch->position), *expected;
	struct shm_answer answer = {
		.bytes = (uint8_t *)record + shm_payload_offset(0, payload),
		.index = sq->started + (batch->tag - eng_sq_tag(sq, sq->started)),
		.end = batch->position + size,
		.length = length,
		.size = size,
		.last = true,
	};

	if (shm_answers_full(tx))
		return false;
	while (batch->limit - batch->position >= size) {
		struct shm_request *request = (struct shm_request *)(record + 1);

		eng_tag_fill(batch->tag++, wr, length);
		kept->list_len = 0;
		kept++->sge = wr->sge;
		*request = (struct shm_request){wr->remote_addr, rkey, 0, length};
		if (!reads)
			*(struct shm_operands *)(request + 1) =
				(struct shm_operands){wr->compare_add, wr->swap};
		SHM_STORE(*batch->header, header);
		batch->position += size;
		expected = RTE_PTR_ADD(record, size);
		batch->header = record = shm_record_at(&tx->end, batch->position);
		if (++wr == batch->end || !continues(run, wr) || wr->rkey != rkey ||
		    record != expected)
			break;
	}
	if (wr == first)
		return false;
	batch->wr = wr;
	answer.count = wr - first;
	shm_answer_expect(tx, answer);
	eng_sq_count_fetches(sq, answer.index, answer.count);
	return true;
}

/* Writes one short request with a list of buffers. Returns false if it is none, or has no room. */
static __rte_noinline bool
write_list(struct batch *batch, const struct shm_tx *tx, enum loop loop)
{
	const struct rnic_wr *wr = batch->wr;
	const struct eng_qp *qp = tx->end.conn->qp;
	const uint64_t length = check_list(qp, wr, 0);
	const bool bare = loop == BARE_SENDS;
	const uint32_t size = bare ? shm_short_size(length) : shm_request_size(0, length);
	uint64_t *record = shm_record_at(&tx->end, batch->position);
	struct shm_request *request = (struct shm_request *)(record + 1);

	if (length > SHM_MAX_SHORT || batch->limit - batch->position < size ||
	    (bare && wr->opcode != RNIC_OP_SEND))
		return false;
	eng_tag_fill(batch->tag++, wr, length);
	if (!bare)
		*request = shm_request_of(qp, wr, length, 0);
	copy_list(wr, (uint8_t *)(request + !bare), true);
	SHM_STORE(*batch->header, shm_header(bare ? SHM_SHORT_SEND : SHM_REQUEST + wr->opcode, 0,
					     length, tx->end.conn->consumed));
	batch->position += size;
	batch->header = shm_record_at(&tx->end, batch->position);
	batch->wr++;
	return true;
}

/* Writes the run that starts at `batch->wr`. Returns false if the batch must end. */
static __rte_always_inline bool
write_next_run(struct batch *batch, struct shm_tx *tx, const enum loop loop)
{
	const struct rnic_wr *wr = batch->wr;
	struct run run;

	if (loop != BARE_SENDS && !suits_ring(tx, wr, loop))
		return false;
	if (loop != FETCHES && unlikely(wr->list_len)) {
		/* A copy, or the common loop would have to keep the batch in memory. */
		struct batch copy = *batch;
		bool written = write_list(&copy, tx, loop);

		*batch = copy;
		return written;
	}
	if (!begin_run(&run, tx->end.conn->qp, wr, loop == BARE_SENDS ? RNIC_OP_SEND : wr->opcode))
		return false;
	if (loop == BARE_SENDS && unlikely(may_refer(tx, wr)))
		return write_run(batch, tx, &run, SHM_MAPPED_SEND);
	if (loop == REQUESTS && wr->sge.length > SHM_MAX_TINY) {
		if (wr->sge.length <= SHM_MAX_RUN_REFERENCE && may_refer(tx, wr))
			return write_requests(batch, tx, &run, loop, true);
		if (wr->opcode == RNIC_OP_WRITE_IMM && shm_window_find(tx->end.channel, wr->rkey))
			return false;
	}
	if (wr->sge.length > SHM_MAX_SHORT)
		return false;
	if (loop == BARE_SENDS)
		return write_run(batch, tx, &run, SHM_SHORT_SEND);
	return loop == FETCHES ? write_fetches(batch, tx, &run)
			       : write_requests(batch, tx, &run, loop, false);
}

/* Asks for all the lines of a batch at once, supposing that its requests are like the first. */
static __rte_always_inline void
claim_lines(const struct shm_tx *tx, const struct rnic_wr *wr, uint32_t count, const enum loop loop)
{
	uint32_t length = unlikely(wr->list_len) ? SHM_LINE : wr->sge.length;
	bool refers = loop != DATAGRAMS && length > SHM_MAX_TINY &&
		      shm_is_shareable(tx->end.channel->host, wr->sge.lkey);
	uint32_t payload = (refers ? sizeof(struct shm_reference) : length) +
			   (loop == BARE_SENDS ? 0 : sizeof(struct shm_request));

	if (refers || length <= SHM_MAX_SHORT)
		shm_claim_ahead(tx, count * shm_short_size(payload));
}

static __rte_always_inline uint32_t
post_records(struct shm_tx *tx, const struct rnic_wr *wr, uint32_t n, const enum loop loop)
{
	struct shm_conn *conn = tx->end.conn;
	struct eng_qp *qp = conn->qp;
	const uint32_t start = tx->end.position;
	struct batch batch = {wr, .position = start, .limit = start + shm_tx_room(tx)};
	uint64_t first_header = 0;
	const bool lone = n == 1 && shm_tx_converses(tx, SHM_MAX_SHORT);
	uint32_t position;
	bool answered;

	batch.end = wr + find_tags(&qp->sq, n, &batch.tag);
	batch.header = &first_header;
	if (loop != FETCHES && !lone && (n > 1 || wr->list_len || wr->sge.length > SHM_LINE / 2))
		claim_lines(tx, wr, batch.end - wr, loop);
	while (write_next_run(&batch, tx, loop) && batch.wr != batch.end)
		;
	if (batch.wr == wr)
		return 0;
	position = shm_publish(tx, shm_record_at(&tx->end, start), first_header, start,
			       batch.position, lone);
	answered = shm_tx_answered(tx);
	tx->data_end = tx->end.position = position;
	tx->ring_writes = SHM_RING_WRITES;
	shm_tx_prepare_next(tx, position - start, answered);
	count_started(&qp->sq, batch.wr - wr, !shm_reliable(conn));
	return batch.wr - wr;
}

static __rte_noinline uint32_t
post_requests(struct shm_tx *tx, const struct rnic_wr *wr, uint32_t n)
{
	return post_records(tx, wr, n, REQUESTS);
}

static __rte_noinline uint32_t
post_fetches(struct shm_tx *tx, const struct rnic_wr *wr, uint32_t n)
{
	return post_records(tx, wr, n, FETCHES);
}

static __rte_always_inline uint32_t
post_connected(struct shm_tx *tx, const struct rnic_wr *wr, uint32_t count)
{
	uint32_t taken = 0;

	while (taken < count) {
		const struct rnic_wr *next = wr + taken;
		uint32_t more;

		if (next->opcode == RNIC_OP_SEND)
			more = post_records(tx, next, count - taken, BARE_SENDS);
		else if (suits_ring(tx, next, REQUESTS))
			more = post_requests(tx, next, count - taken);
		else if (suits_ring(tx, next, FETCHES))
			more = post_fetches(tx, next, count - taken);
		else if (tx->acked == tx->end.position)
			more = shm_post_direct(tx, next, count - taken);
		else
			break;
		/* An unreliable QP learns of room in its ring only by looking. */
		if (more == 0 && (shm_reliable(tx->end.conn) || !shm_tx_collect(tx)))
			break;
		taken += more;
	}
	if (taken)
		shm_tx_watch(tx);
	return taken;
}

static uint32_t
post_datagrams(struct shm_conn *conn, const struct rnic_wr *wr, uint32_t count)
{
	uint32_t taken = 0;

	while (taken < count) {
		const struct rnic_wr *next = wr + taken;
		struct shm_tx *tx = is_datagram(next) ? shm_conn_route(conn, next) : NULL;
		uint32_t more;

		if (!tx || (!next->list_len && next->sge.length > SHM_MAX_SHORT))
			break;
		more = post_records(tx, next, count - taken, DATAGRAMS);
		if (more)
			shm_tx_watch(tx);
		else if (!shm_tx_collect(tx))
			break;
		taken += more;
	}
	return taken;
}

uint16_t
shm_post(struct shm_conn *conn, const struct rnic_wr *wr, uint16_t n)
{
	struct eng_sq *sq = &conn->qp->sq;

	if (unlikely(!conn->tx || !shm_running(conn) || sq->started != sq->posted))
		return 0;
	n = (uint16_t)post_connected(conn->tx, wr, RTE_MIN((uint32_t)n, eng_sq_space(sq)));
	sq->posted += n;
	return n;
}

uint16_t
shm_post_datagrams(struct shm_conn *conn, const struct rnic_wr *wr, uint16_t n)
{
	struct eng_sq *sq = &conn->qp->sq;

	if (unlikely(!shm_running(conn) || sq->started != sq->posted))
		return 0;
	n = (uint16_t)post_datagrams(conn, wr, RTE_MIN((uint32_t)n, eng_sq_space(sq)));
	sq->posted += n;
	return n;
}

uint32_t
shm_post_queued(struct shm_conn *conn)
{
	const struct eng_sq *sq = &conn->qp->sq;
	const struct rnic_wr *wr = eng_sq_wr(sq, sq->started);
	uint32_t count = RTE_MIN(sq->posted - sq->started, (uint64_t)MAX_QUEUED_BURST);
	struct eng_tag *tag;

	count = find_tags(sq, count, &tag);
	if (conn->qp->conf.type == RNIC_QP_UD)
		return post_datagrams(conn, wr, count);
	return post_connected(conn->tx, wr, count);
}
