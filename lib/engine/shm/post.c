/* SPDX-License-Identifier: BSD-3-Clause
 * The requester's burst loops. They carry out the commonest requests straight from the caller's
 * array, and stop at the first that is anything else, valid or not.
 */

#include "copy.h"

/* A few round trips between distant cores. */
#define PATIENCE_POLLS 256
/* Longer requests are queued, and take turns. */
#define MAX_DIRECT (64U << 10)

/* The records that a loop writes. */
enum loop {
	BARE_SENDS, /* SHM_SHORT_SEND or SHM_MAPPED_SEND */
	REQUESTS,   /* SHM_REQUEST, for other requests of up to SHM_MAX_TINY bytes */
	DATAGRAMS,  /* the same on UD */
};

/* A request's opcode, flags and list length, to be compared at once. */
static __rte_always_inline uint32_t
form_of(const struct rnic_wr *wr)
{
	uint32_t form;

	memcpy(&form, &wr->opcode, sizeof(form));
	return form;
}

/* What the requests of a run have in common. */
struct run {
	uint32_t form;
	uint64_t shape;
	struct shm_span local;
};

/* The form, as if it were signalled. */
static __rte_always_inline uint32_t
signalled_form(const struct rnic_wr *wr)
{
	return form_of(wr) | form_of(&(struct rnic_wr){.flags = RNIC_WR_SIGNALED});
}

/* Returns false unless it has this opcode, one good buffer, and no unusual flag. */
static __rte_always_inline bool
begin_run(struct run *run, const struct eng_qp *qp, const struct rnic_wr *wr, uint8_t opcode)
{
	const struct rnic_wr plain = {.opcode = opcode};
	const struct rnic_wr inlined = {.opcode = opcode, .flags = RNIC_WR_INLINE};
	const bool reads = opcode == RNIC_OP_READ;

	run->form = signalled_form(wr);
	run->shape = shm_shape(&wr->sge);
	run->local = (struct shm_span){0, UINT64_MAX};
	if (!reads && run->form == signalled_form(&inlined))
		return wr->sge.length <= qp->conf.max_inline;
	return run->form == signalled_form(&plain) &&
	       shm_span_find(&run->local, qp, &wr->sge, reads ? RNIC_ACCESS_LOCAL_WRITE : 0);
}

static __rte_always_inline bool
continues(const struct run *run, const struct rnic_wr *wr)
{
	return signalled_form(wr) == run->form && shm_shape(&wr->sge) == run->shape &&
	       shm_span_holds(run->local, (uintptr_t)wr->sge.addr);
}

/* How many requests may be recorded from `*tag` on: the caller comes back for those that wrap. */
static __rte_always_inline uint32_t
find_tags(const struct eng_sq *sq, uint32_t n, struct eng_tag **tag)
{
	*tag = eng_sq_tag(sq, sq->posted);
	return RTE_MIN(n, sq->mask + 1 - (uint32_t)(sq->posted & sq->mask));
}

static __rte_always_inline void
count_started(struct eng_sq *sq, uint32_t count, bool done)
{
	sq->started = sq->posted += count;
	if (done)
		sq->acked = sq->started;
}

/* Whether the responder can copy a SEND from its source. */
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
		if (kind == SHM_SHORT_SEND)
			shm_copy(record + 1, wr->sge.addr, length);
		else
			*(struct shm_reference *)(record + 1) = (struct shm_reference){
				(uintptr_t)wr->sge.addr, wr->sge.lkey, length};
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
	       const enum loop loop)
{
	const struct shm_end end = {.ring = tx->end.ring, .mask = tx->end.mask};
	const struct rnic_wr first = *batch->wr;
	const uint32_t length = first.sge.length, size = shm_request_size(0, length);
	const uint64_t header =
		shm_header(SHM_REQUEST + first.opcode, 0, length, tx->end.conn->consumed);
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
		shm_copy(request + 1, wr->sge.addr, length);
		SHM_STORE(*batch->header, header);
		batch->position += size;
		batch->header = record = shm_record_at(&end, batch->position);
	} while (++batch->wr != batch->end && continues(run, batch->wr) &&
		 has_same_target(batch->wr, &first, loop));
	return true;
}

/* Writes the run that starts at `batch->wr`. Returns false if the batch must end. */
static __rte_always_inline bool
write_next_run(struct batch *batch, struct shm_tx *tx, const enum loop loop)
{
	const struct rnic_wr *wr = batch->wr;
	struct run run;

	if (!begin_run(&run, tx->end.conn->qp, wr, loop == BARE_SENDS ? RNIC_OP_SEND : wr->opcode))
		return false;
	if (loop != BARE_SENDS)
		return wr->sge.length <= SHM_MAX_TINY && suits_ring(tx, wr, loop) &&
		       write_requests(batch, tx, &run, loop);
	if (unlikely(may_refer(tx, wr)))
		return write_run(batch, tx, &run, SHM_MAPPED_SEND);
	return wr->sge.length <= SHM_MAX_SHORT && write_run(batch, tx, &run, SHM_SHORT_SEND);
}

/* Asks for all the lines of a batch at once, supposing that its requests are like the first. */
static __rte_always_inline void
claim_lines(const struct shm_tx *tx, const struct rnic_wr *wr, uint32_t count, const enum loop loop)
{
	uint32_t payload =
		(wr->sge.length > SHM_MAX_TINY ? sizeof(struct shm_reference) : wr->sge.length) +
		(loop == BARE_SENDS ? 0 : sizeof(struct shm_request));
	uint32_t bytes = RTE_MIN(count * shm_short_size(payload), SHM_MAX_LINES * SHM_LINE);
	uint32_t first = tx->end.position % SHM_LINE;

	bytes = RTE_MIN(bytes, shm_tx_room(tx));
	for (uint32_t offset = SHM_LINE; offset <= first + bytes; offset += SHM_LINE)
		shm_claim_line(shm_record_at(&tx->end, tx->end.position - first + offset));
}

/* If a reply answered all that we had sent, the next is likely to as well. */
static __rte_always_inline void
prepare_for_reply(struct shm_tx *tx, uint32_t last_size)
{
	uint32_t position = tx->end.position;

	tx->patience = PATIENCE_POLLS;
	tx->end.conn->reply_line = shm_record_at(&tx->end, position);
	/* The next batch may end in another cache line, which would delay it. Write that now. */
	if (last_size <= shm_tx_room(tx)) {
		tx->zeroed = shm_record_at(&tx->end, position + last_size);
		SHM_STORE(*tx->zeroed, 0);
	}
}

static __rte_always_inline uint32_t
post_records(struct shm_tx *tx, const struct rnic_wr *wr, uint32_t n, const enum loop loop)
{
	struct shm_conn *conn = tx->end.conn;
	struct eng_qp *qp = conn->qp;
	const uint32_t start = tx->end.position;
	struct batch batch = {wr, .position = start, .limit = start + shm_tx_room(tx)};
	uint64_t first_header = 0;
	bool answered;

	batch.end = wr + find_tags(&qp->sq, n, &batch.tag);
	batch.header = &first_header;
	if (n > 1 || wr->sge.length > SHM_LINE / 2)
		claim_lines(tx, wr, batch.end - wr, loop);
	while (write_next_run(&batch, tx, loop) && batch.wr != batch.end)
		;
	if (batch.wr == wr)
		return 0;
	shm_publish(tx, shm_record_at(&tx->end, start), first_header, start, batch.position);
	answered = (tx->patience || tx->acked == start) && shm_reliable(conn) &&
		   tx->answer_head == tx->answer_tail && shm_tx_take_heard(tx);
	tx->data_end = tx->end.position = batch.position;
	tx->ring_writes = SHM_RING_WRITES;
	tx->patience = 0;
	conn->reply_line = NULL;
	if (answered)
		prepare_for_reply(tx, batch.position - start);
	count_started(&qp->sq, batch.wr - wr, !shm_reliable(conn));
	return batch.wr - wr;
}

static __rte_noinline uint32_t
post_requests(struct shm_tx *tx, const struct rnic_wr *wr, uint32_t n)
{
	return wr->sge.length <= SHM_MAX_TINY ? post_records(tx, wr, n, REQUESTS) : 0;
}

/* Carries out a run of WRITEs or READs, and returns the request after it. */
static __rte_always_inline const struct rnic_wr *
copy_run(const struct shm_window *window, const struct run *run, struct eng_tag *tag,
	 const struct rnic_wr *wr, const struct rnic_wr *end, const bool reads)
{
	const uint32_t length = wr->sge.length, rkey = wr->rkey;
	const struct shm_span remote = {window->start, window->length - length};
	uint8_t *bytes = window->bytes;

	do {
		uint64_t addr = wr->remote_addr;

		if (unlikely(wr->rkey != rkey || !shm_span_holds(remote, addr)))
			break;
		eng_tag_fill(tag++, wr, length);
		if (reads)
			shm_copy(wr->sge.addr, bytes + (addr - remote.start), length);
		else
			shm_copy(bytes + (addr - remote.start), wr->sge.addr, length);
		/* A later request sees, and lands after, this one. */
		__atomic_thread_fence(__ATOMIC_ACQ_REL);
	} while (++wr != end && continues(run, wr));
	return wr;
}

/* WRITEs or READs with the first one's rkey. All earlier requests have succeeded. */
static __rte_always_inline uint32_t
post_direct(struct shm_tx *tx, const struct rnic_wr *first, uint32_t n, const uint8_t opcode)
{
	const bool reads = opcode == RNIC_OP_READ;
	const uint32_t rkey = first->rkey;
	const struct shm_window *window = shm_visit(
		&tx->end, rkey, reads ? RNIC_ACCESS_REMOTE_READ : RNIC_ACCESS_REMOTE_WRITE);
	struct eng_qp *qp = tx->end.conn->qp;
	struct eng_tag *tags;
	const struct rnic_wr *wr = first, *end = first + find_tags(&qp->sq, n, &tags);
	struct run run;

	while (window && wr != end && begin_run(&run, qp, wr, opcode) && wr->rkey == rkey &&
	       wr->sge.length <= MAX_DIRECT &&
	       shm_within(wr->remote_addr - window->start, wr->sge.length, window->length))
		wr = copy_run(window, &run, tags + (wr - first), wr, end, reads);
	shm_visit_end(&tx->end);
	count_started(&qp->sq, wr - first, true);
	return wr - first;
}

static __rte_noinline uint32_t
post_writes(struct shm_tx *tx, const struct rnic_wr *wr, uint32_t n)
{
	return post_direct(tx, wr, n, RNIC_OP_WRITE);
}

static __rte_noinline uint32_t
post_reads(struct shm_tx *tx, const struct rnic_wr *wr, uint32_t n)
{
	return post_direct(tx, wr, n, RNIC_OP_READ);
}

uint16_t
shm_post(struct shm_conn *conn, const struct rnic_wr *wr, uint16_t n)
{
	const struct eng_qp *qp = conn->qp;
	struct shm_tx *tx = conn->tx;
	uint32_t count = RTE_MIN((uint32_t)n, eng_sq_space(&qp->sq)), taken = 0;

	if (unlikely(!tx || !shm_running(conn) || qp->sq.started != qp->sq.posted))
		return 0;
	while (taken < count) {
		const struct rnic_wr *next = wr + taken;
		uint32_t more = 0;

		if (next->opcode == RNIC_OP_SEND)
			more = post_records(tx, next, count - taken, BARE_SENDS);
		else if (suits_ring(tx, next, REQUESTS))
			more = post_requests(tx, next, count - taken);
		else if (tx->acked != tx->end.position)
			break;
		else if (next->opcode == RNIC_OP_WRITE)
			more = post_writes(tx, next, count - taken);
		else if (next->opcode == RNIC_OP_READ && qp->opcodes & RNIC_OPS(READ))
			more = post_reads(tx, next, count - taken);
		/* An unreliable QP learns of room in its ring only by looking. */
		if (more == 0 && (shm_reliable(conn) || !shm_tx_collect(tx)))
			break;
		taken += more;
	}
	if (taken)
		shm_tx_watch(tx);
	return (uint16_t)taken;
}

uint16_t
shm_post_datagrams(struct shm_conn *conn, const struct rnic_wr *wr, uint16_t n)
{
	const struct eng_qp *qp = conn->qp;
	uint32_t count = RTE_MIN((uint32_t)n, eng_sq_space(&qp->sq)), taken = 0;

	if (unlikely(!shm_running(conn) || qp->sq.started != qp->sq.posted))
		return 0;
	while (taken < count) {
		const struct rnic_wr *next = wr + taken;
		struct shm_tx *tx = is_datagram(next) ? shm_conn_route(conn, next) : NULL;
		uint32_t more;

		if (!tx || next->sge.length > SHM_MAX_TINY)
			break;
		more = post_records(tx, next, count - taken, DATAGRAMS);
		if (more)
			shm_tx_watch(tx);
		else if (!shm_tx_collect(tx))
			break;
		taken += more;
	}
	return (uint16_t)taken;
}
