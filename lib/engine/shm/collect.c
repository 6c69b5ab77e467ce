/* SPDX-License-Identifier: BSD-3-Clause
 * The requester's side of a lane: acks, answers, and a responder that stays silent.
 */

#include <errno.h>

#include "copy.h"

/* Longer than a worker that polls takes to answer. */
#define NUDGE_NS (5 * RNIC_NS_PER_US)

/* Fails the first request that has not succeeded. */
static void
fail(struct shm_conn *conn, enum rnic_status status, int error, const char *reason)
{
	struct eng_closure why = {
		.type = RNIC_EVENT_QP_ERROR,
		.error = error,
		.status = status,
		.reason = reason,
	};

	eng_sq_fail_with(conn->qp, eng_sq_done(&conn->qp->sq), &why);
}

void
shm_fail_unanswered(struct shm_conn *conn, const char *reason)
{
	fail(conn, RNIC_STATUS_RETRY_EXCEEDED, -ETIMEDOUT, reason);
}

static void
fail_bad_ack(struct shm_conn *conn)
{
	fail(conn, RNIC_STATUS_BAD_RESPONSE, -EPROTO, "the peer wrote a bad ack into the ring");
}

static void
take_verdict(struct shm_conn *conn, uint32_t verdict)
{
	struct eng_qp *qp = conn->qp;

	switch (verdict) {
	case RNIC_STATUS_LOCAL_PROTECTION:
	case RNIC_STATUS_REMOTE_INVALID:
	case RNIC_STATUS_REMOTE_ACCESS:
	case RNIC_STATUS_REMOTE_OPERATION:
	case RNIC_STATUS_RNR_RETRY_EXCEEDED:
		if (eng_sq_done(&qp->sq) != qp->sq.posted) {
			eng_sq_fail(qp, eng_sq_done(&qp->sq), verdict, ENG_FAULT_NONE);
			return;
		}
		/* fallthrough */
	default:
		fail_bad_ack(conn);
	}
}

static enum eng_fault
copy_answer(struct eng_qp *qp, const struct shm_answer *answer)
{
	const struct rnic_wr *wr = eng_sq_wr(&qp->sq, answer->index);
	struct shm_span span;

	if (wr->list_len || wr->sge.length != answer->length ||
	    !shm_span_find(&span, qp, &wr->sge, RNIC_ACCESS_LOCAL_WRITE))
		return eng_sq_scatter(qp, wr, answer->offset, answer->bytes, answer->length);
	shm_copy(wr->sge.addr, answer->bytes, answer->length);
	return ENG_FAULT_NONE;
}

/* Copies out the answers in the next `advance` bytes of the lane. Returns false if that fails. */
static bool
take_answers(struct shm_tx *tx, uint32_t advance)
{
	struct eng_qp *qp = tx->end.conn->qp;

	while (tx->answer_head != tx->answer_tail) {
		struct shm_answer *answer = &tx->answers[tx->answer_head % SHM_MAX_ANSWERS];
		enum eng_fault fault;

		if (answer->end - tx->acked > advance)
			break;
		fault = copy_answer(qp, answer);
		if (fault) {
			eng_sq_ack(qp, answer->index);
			eng_sq_fail(qp, answer->index, RNIC_STATUS_LOCAL_PROTECTION, fault);
			return false;
		}
		if (answer->last)
			eng_sq_fetched(qp);
		answer->bytes += answer->size;
		answer->end += answer->size;
		answer->index++;
		tx->answer_head += --answer->count == 0;
	}
	return true;
}

bool
shm_tx_collect(struct shm_tx *tx)
{
	struct shm_conn *conn = tx->end.conn;
	struct eng_qp *qp = conn->qp;
	/* Acquire: a verdict follows its ack, and an ack the answers and the use of the records. */
	uint32_t verdict = SHM_ACQUIRE(tx->end.lane->verdict);
	uint64_t ack = SHM_ACQUIRE(tx->end.lane->ack);
	uint32_t advance = (uint32_t)ack - tx->acked, outstanding = tx->end.position - tx->acked;
	uint64_t finished = qp->sq.acked + (uint32_t)((ack >> 32) - tx->finished);

	if (!shm_reliable(conn)) {
		if (advance == 0 || advance > outstanding)
			return false;
		tx->acked += advance;
		tx->dropping = false;
		return true;
	}
	if (advance == 0 && !verdict)
		return false;
	if (unlikely(advance > outstanding || finished > qp->sq.started ||
		     (advance == outstanding && finished != qp->sq.started))) {
		fail_bad_ack(conn);
		return true;
	}
	if (!take_answers(tx, advance))
		return true;
	tx->acked += advance;
	tx->finished = (uint32_t)(ack >> 32);
	eng_sq_ack(qp, finished);
	if (unlikely(verdict))
		take_verdict(conn, verdict);
	return true;
}

void
shm_tx_tend(struct shm_tx *tx, uint64_t now)
{
	const struct eng_sq *sq = &tx->end.conn->qp->sq;
	uint32_t acked = tx->acked;
	uint8_t opcode;

	if (acked == tx->end.position || !shm_running(tx->end.conn))
		return;
	if (acked != tx->tended_acked || !tx->nudge_at) {
		tx->tended_acked = acked;
		tx->nudge_at = now + NUDGE_NS;
		return;
	}
	/* The others give a completion, for which their receiver will poll. */
	opcode = eng_sq_tag(sq, eng_sq_done(sq))->opcode;
	if (now >= tx->nudge_at && (opcode == RNIC_OP_WRITE || eng_op_fetches(opcode)) &&
	    acked == (uint32_t)SHM_LOAD(tx->end.lane->ack)) {
		tx->nudge_at = RNIC_NEVER;
		shm_nudge_responder(&tx->end);
	}
}

void
shm_tx_patrol(struct shm_tx *tx, uint64_t now)
{
	struct shm_conn *conn = tx->end.conn;
	const struct shm_lane *lane = tx->end.lane;
	uint32_t acked = (uint32_t)SHM_LOAD(lane->ack);

	if (!shm_running(conn))
		return;
	if (!tx->silent_since || acked != tx->patrol_acked || tx->acked == tx->end.position ||
	    (shm_reliable(conn) && SHM_LOAD(lane->stalled))) {
		tx->patrol_acked = acked;
		tx->silent_since = tx->acked == tx->end.position ? 0 : now;
	} else if (conn->timeout_ns && now - tx->silent_since >= conn->timeout_ns) {
		if (!shm_reliable(conn)) {
			tx->dropping = true;
			eng_qp_schedule(conn->qp);
		} else if (SHM_LOAD(lane->joined)) {
			shm_fail_unanswered(conn, "the peer takes no requests; is it stopped? "
						  "With ack_timeout 0 we wait for ever");
		} else {
			shm_fail_unanswered(conn, "the peer has not connected its QP to ours");
		}
	}
}
