/* SPDX-License-Identifier: BSD-3-Clause
 * Queued requests that the requester carries out by itself, through a window.
 */

#include "copy.h"

#define TAIL_SIZE 8U

static uint32_t
access_for(uint8_t opcode)
{
	if (opcode == RNIC_OP_READ)
		return RNIC_ACCESS_REMOTE_READ;
	return eng_op_fetches(opcode) ? RNIC_ACCESS_REMOTE_ATOMIC : RNIC_ACCESS_REMOTE_WRITE;
}

/* The last bytes land last. */
static enum eng_fault
write_piece(struct eng_qp *qp, const struct rnic_wr *wr, uint32_t offset, uint8_t *to,
	    uint32_t length)
{
	uint32_t tail_size = RTE_MIN(length, TAIL_SIZE), body = length - tail_size;
	uint8_t tail[TAIL_SIZE];
	enum eng_fault fault = eng_sq_gather(qp, wr, offset + body, tail, tail_size)
				       ?: eng_sq_gather(qp, wr, offset, to, body);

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
	uint32_t access = access_for(wr->opcode);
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
		fault = eng_sq_scatter(qp, wr, 0, &(uint64_t){eng_atomic((uint64_t *)bytes, wr)},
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
