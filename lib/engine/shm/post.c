/* SPDX-License-Identifier: BSD-3-Clause
 * The requester's burst loops. They carry out the commonest requests straight from the caller's
 * array, and stop at the first that is anything else, valid or not.
 */

#include "copy.h"

/* A few round trips between distant cores. */
#define PATIENCE_POLLS 256
/* Longer requests are queued, and take turns. */
#define MAX_DIRECT (64U << 10)

/* A request's opcode, flags and list length, to be compared at once. */
static __rte_always_inline uint32_t
form_of(const struct rnic_wr *wr)
{
	uint32_t form;

	memcpy(&form, &wr->opcode, sizeof(form));
	return form;
}

/* Whether it has this opcode, one buffer, and no flags but those. */
static __rte_always_inline bool
has_form(const struct rnic_wr *wr, uint8_t opcode, uint8_t flags)
{
	return (form_of(wr) | form_of(&(struct rnic_wr){.flags = flags})) ==
	       form_of(&(struct rnic_wr){.opcode = opcode, .flags = flags});
}

static __rte_always_inline bool
may_read(struct shm_span *span, const struct eng_qp *qp, const struct rnic_wr *wr, uint32_t length)
{
	if (wr->flags & RNIC_WR_INLINE)
		return length <= qp->conf.max_inline;
	return shm_span_check(span, qp, &wr->sge, length, 0);
}

/* Whether the responder can copy a SEND from its source. `known` is a key for which it can. */
static __rte_always_inline bool
may_refer(struct shm_tx *tx, const struct rnic_wr *wr, uint64_t *known)
{
	if (wr->flags & RNIC_WR_INLINE || wr->sge.length > SHM_MAX_REFERENCE)
		return false;
	if (wr->sge.lkey != *known && !(shm_reliable(tx->end.conn) && shm_offer(&tx->end, wr->sge.lkey)))
		return false;
	*known = wr->sge.lkey;
	return true;
}

static __rte_always_inline void
count_started(struct eng_sq *sq, uint32_t count, bool done)
{
	sq->started = sq->posted += count;
	if (done)
		sq->acked = sq->started;
}

static __rte_always_inline uint32_t
post_sends(struct shm_tx *tx, const struct rnic_wr *wr, uint32_t n)
{
	struct shm_conn *conn = tx->end.conn;
	struct eng_qp *qp = conn->qp;
	const struct eng_sq sq = {.tags = qp->sq.tags, .mask = qp->sq.mask};
	const struct shm_end end = {.ring = tx->end.ring, .mask = tx->end.mask};
	const uint64_t heard = shm_header(0, 0, 0, conn->consumed);
	/* If a reply answered all that we have sent, the next one is likely to as well. */
	bool answered = !qp->sq.fetching && tx->answer_head == tx->answer_tail &&
			shm_reliable(conn) && (tx->patience || tx->acked == tx->end.position) &&
			shm_tx_take_heard(tx);
	uint32_t position = tx->end.position, room = shm_tx_room(tx), size, i;
	uint64_t *const first = shm_record_at(&end, position), *record = first;
	uint64_t first_header = 0, *header = &first_header, index = qp->sq.posted;
	struct shm_span span = {SHM_NO_KEY};
	uint64_t mapped_key = SHM_NO_KEY;

	for (i = 0; i < n; i++, wr++) {
		uint32_t length = wr->sge.length;

		if (unlikely(!has_form(wr, RNIC_OP_SEND, RNIC_WR_SIGNALED | RNIC_WR_INLINE) ||
			     !may_read(&span, qp, wr, length)))
			break;
		if (unlikely(length > SHM_MAX_TINY) && may_refer(tx, wr, &mapped_key)) {
			struct shm_reference reference = {(uintptr_t)wr->sge.addr, wr->sge.lkey,
							  length};

			size = shm_short_size(sizeof(reference));
			if (size > room)
				break;
			memcpy(record + 1, &reference, sizeof(reference));
			*header = heard | shm_header(SHM_MAPPED_SEND, 0, sizeof(reference), 0);
		} else {
			size = shm_short_size(length);
			if (unlikely(length > SHM_MAX_SHORT || size > room))
				break;
			shm_copy(record + 1, wr->sge.addr, length);
			*header = heard | shm_header(SHM_SHORT_SEND, 0, length, 0);
		}
		eng_sq_record(&sq, index + i, wr, length);
		room -= size;
		position += size;
		header = record = shm_record_at(&end, position);
	}
	if (i == 0)
		return 0;
	size = position - tx->end.position;
	tx->end.position = position;
	shm_publish(tx, first, first_header);
	conn->reply_line = answered ? record : NULL;
	/* The next batch may end in another cache line, which would delay it. Write that now. */
	if (answered && size <= room) {
		tx->zeroed = record = shm_record_at(&end, position + size);
		SHM_STORE(*record, 0);
	}
	tx->data_end = position;
	tx->ring_writes = SHM_RING_WRITES;
	tx->patience = answered ? PATIENCE_POLLS : 0;
	count_started(&qp->sq, i, !shm_reliable(conn));
	return i;
}

/* WRITEs or READs with the first one's rkey. All earlier requests have succeeded. */
static __rte_always_inline uint32_t
post_direct(struct shm_tx *tx, const struct rnic_wr *wr, uint32_t n, const uint8_t opcode)
{
	const bool reads = opcode == RNIC_OP_READ;
	const uint32_t rkey = wr->rkey;
	const struct shm_window *window = shm_visit(
		&tx->end, rkey, reads ? RNIC_ACCESS_REMOTE_READ : RNIC_ACCESS_REMOTE_WRITE);
	struct eng_qp *qp = tx->end.conn->qp;
	const struct eng_sq sq = {.tags = qp->sq.tags, .mask = qp->sq.mask};
	uint64_t index = qp->sq.posted, start, size;
	struct shm_span span = {SHM_NO_KEY};
	uint8_t *bytes;
	uint32_t i;

	if (!window) {
		shm_visit_end(&tx->end);
		return 0;
	}
	start = window->start;
	size = window->length;
	bytes = window->bytes;
	for (i = 0; i < n; i++, wr++) {
		uint64_t offset = wr->remote_addr - start;
		uint32_t length = wr->sge.length;

		if (unlikely(!has_form(wr, opcode,
				       RNIC_WR_SIGNALED | (reads ? 0 : RNIC_WR_INLINE)) ||
			     wr->rkey != rkey || length > MAX_DIRECT ||
			     !shm_within(offset, length, size) ||
			     !(reads ? shm_span_check(&span, qp, &wr->sge, length,
						      RNIC_ACCESS_LOCAL_WRITE)
				     : may_read(&span, qp, wr, length))))
			break;
		eng_sq_record(&sq, index + i, wr, length);
		if (reads)
			shm_copy(wr->sge.addr, bytes + offset, length);
		else
			shm_copy(bytes + offset, wr->sge.addr, length);
		/* A later request sees, and lands after, this one. */
		__atomic_thread_fence(__ATOMIC_ACQ_REL);
	}
	shm_visit_end(&tx->end);
	count_started(&qp->sq, i, true);
	return i;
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
			more = post_sends(tx, next, count - taken);
		else if (tx->acked != tx->end.position)
			break;
		else if (next->opcode == RNIC_OP_WRITE)
			more = post_writes(tx, next, count - taken);
		else if (next->opcode == RNIC_OP_READ && qp->opcodes & RNIC_OPS(READ))
			more = post_reads(tx, next, count - taken);
		if (more == 0)
			break;
		taken += more;
	}
	if (taken)
		shm_tx_watch(tx);
	return (uint16_t)taken;
}
