/* SPDX-License-Identifier: BSD-3-Clause
 * Requests that the requester carries out by itself, through a window.
 */

#include "run.h"

#define TAIL_SIZE 8U
/* Longer requests are queued, and take turns. */
#define MAX_IN_RUN (64U << 10)

/* The last bytes land last. */
static enum eng_fault
write_piece(struct eng_qp *qp, const struct rnic_wr *wr, uint32_t offset, uint8_t *to,
	    uint32_t length)
{
	uint32_t tail_size = RTE_MIN(length, TAIL_SIZE), body = length - tail_size;
	uint8_t tail[TAIL_SIZE];
	const void *bytes = offset >= ENG_CACHED_BYTES ? shm_long_piece(wr, offset, body) : NULL;
	enum eng_fault fault = eng_sq_gather(qp, wr, offset + body, tail, tail_size);

	if (!fault && bytes) {
		eng_stream(to, bytes, body);
		eng_stream_fence();
	} else if (!fault) {
		fault = eng_sq_gather(qp, wr, offset, to, body);
	}
	/* Release: the body lands before the tail. */
	__atomic_thread_fence(__ATOMIC_RELEASE);
	if (!fault)
		shm_copy(to + body, tail, tail_size);
	return fault;
}

/* A request that breaks a rule finds no window. It goes to the responder, which judges it. */
enum shm_step
shm_direct(struct shm_tx *tx, const struct rnic_wr *wr, uint32_t total)
{
	struct eng_qp *qp = tx->end.conn->qp;
	uint32_t access = eng_op_access(wr->opcode);
	uint32_t length = RTE_MIN(total - tx->offset, SHM_TURN_BYTES);
	const struct shm_window *window = shm_visit(&tx->end, wr->rkey, access);
	enum eng_fault fault;
	uint8_t *bytes = NULL;

	if (window && shm_within(wr->remote_addr - window->start, total, window->length))
		bytes = window->bytes + (wr->remote_addr - window->start) + tx->offset;
	if (!bytes ||
	    (access == RNIC_ACCESS_REMOTE_ATOMIC && (uintptr_t)bytes % sizeof(uint64_t))) {
		shm_visit_end(&tx->end);
		return SHM_STEP_NO_WINDOW;
	}
	if (access == RNIC_ACCESS_REMOTE_WRITE)
		fault = write_piece(qp, wr, tx->offset, bytes, length);
	else if (access == RNIC_ACCESS_REMOTE_READ)
		fault = eng_sq_scatter(qp, wr, tx->offset, bytes, length);
	else
		fault = eng_sq_scatter(qp, wr, 0,
				       &(uint64_t){eng_atomic((uint64_t *)bytes, wr->opcode,
							      wr->compare_add, wr->swap)},
				       length);
	shm_visit_end(&tx->end);
	/* As between any two requests: a later one sees, and lands after, this one. */
	__atomic_thread_fence(__ATOMIC_ACQ_REL);
	if (fault) {
		eng_sq_fail(qp, qp->sq.started, RNIC_STATUS_LOCAL_PROTECTION, fault);
		return SHM_STEP_FAILED;
	}
	tx->offset += length;
	if (tx->offset < total || wr->opcode == RNIC_OP_WRITE_IMM)
		return SHM_STEP_MORE;
	eng_sq_start(qp);
	if (eng_op_fetches(wr->opcode))
		eng_sq_fetched(qp);
	else
		eng_sq_ack(qp, qp->sq.started);
	return SHM_STEP_DONE;
}

/* Carries out a run, and returns the request after it. */
static __rte_always_inline const struct rnic_wr *
take_run(const struct shm_window *window, const struct run *run, struct eng_tag *tag,
	 const struct rnic_wr *wr, const struct rnic_wr *end, const uint8_t opcode)
{
	const uint32_t length = wr->sge.length, rkey = wr->rkey;
	const struct shm_span remote = {window->start, window->length - length};
	uint8_t *start = window->bytes;

	do {
		uint64_t addr = wr->remote_addr;
		void *bytes;

		if (unlikely(wr->rkey != rkey || !shm_span_holds(remote, addr)))
			break;
		bytes = start + (addr - remote.start);
		if (opcode == RNIC_OP_WRITE) {
			shm_copy(bytes, wr->sge.addr, length);
		} else if (opcode == RNIC_OP_READ) {
			shm_copy(wr->sge.addr, bytes, length);
		} else if ((uintptr_t)bytes % sizeof(uint64_t) == 0) {
			uint64_t old = eng_atomic(bytes, opcode, wr->compare_add, wr->swap);

			memcpy(wr->sge.addr, &old, sizeof(old));
		} else {
			break;
		}
		eng_tag_fill(tag++, wr, length);
		/* A later request sees, and lands after, this one. */
		__atomic_thread_fence(__ATOMIC_ACQ_REL);
	} while (++wr != end && continues(run, wr));
	return wr;
}

static __rte_always_inline uint32_t
take_runs(struct shm_tx *tx, const struct rnic_wr *first, uint32_t n, const uint8_t opcode)
{
	const uint32_t rkey = first->rkey;
	const struct shm_window *window = shm_visit(&tx->end, rkey, eng_op_access(opcode));
	struct eng_qp *qp = tx->end.conn->qp;
	struct eng_tag *tags;
	const struct rnic_wr *wr = first, *end = first + find_tags(&qp->sq, n, &tags), *last = NULL;
	struct run run;

	while (window && wr != end && wr != last && begin_run(&run, qp, wr, opcode) &&
	       wr->rkey == rkey && wr->sge.length <= RTE_MIN(window->length, MAX_IN_RUN)) {
		last = wr;
		wr = take_run(window, &run, tags + (wr - first), wr, end, opcode);
	}
	shm_visit_end(&tx->end);
	count_started(&qp->sq, wr - first, true);
	return wr - first;
}

/* One WRITE or READ with a list of buffers. */
static __rte_noinline uint32_t
take_list(struct shm_tx *tx, const struct rnic_wr *wr)
{
	struct eng_qp *qp = tx->end.conn->qp;
	const bool writes = wr->opcode == RNIC_OP_WRITE;
	uint64_t length = check_list(qp, wr, writes ? 0 : RNIC_ACCESS_LOCAL_WRITE);
	const struct shm_window *window;
	bool fits;

	if (length > MAX_IN_RUN ||
	    !(writes || (wr->opcode == RNIC_OP_READ && qp->opcodes & RNIC_OPS(READ))))
		return 0;
	window = shm_visit(&tx->end, wr->rkey, eng_op_access(wr->opcode));
	fits = window && shm_within(wr->remote_addr - window->start, length, window->length);
	if (fits) {
		copy_list(wr, window->bytes + (wr->remote_addr - window->start), writes);
		eng_sq_record(&qp->sq, qp->sq.started, wr, length);
		count_started(&qp->sq, 1, true);
	}
	/* A later request sees, and lands after, this one. */
	__atomic_thread_fence(__ATOMIC_ACQ_REL);
	shm_visit_end(&tx->end);
	return fits;
}

uint32_t
shm_post_direct(struct shm_tx *tx, const struct rnic_wr *wr, uint32_t n)
{
	if (unlikely(wr->list_len))
		return take_list(tx, wr);
	if (wr->opcode == RNIC_OP_WRITE)
		return take_runs(tx, wr, n, RNIC_OP_WRITE);
	if (wr->opcode == RNIC_OP_READ)
		return take_runs(tx, wr, n, RNIC_OP_READ);
	if (wr->opcode == RNIC_OP_FETCH_ADD)
		return take_runs(tx, wr, n, RNIC_OP_FETCH_ADD);
	return wr->opcode == RNIC_OP_CMP_SWAP ? take_runs(tx, wr, n, RNIC_OP_CMP_SWAP) : 0;
}
