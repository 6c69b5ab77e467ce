/* SPDX-License-Identifier: BSD-3-Clause
 * CQEs that report a failure, and CQEs that make no sense.
 *
 * After a failure the card writes a CQE for each request that is left. We drop those and let the
 * library flush, which it must be able to do anyway, for a card that has died.
 */

#include "datapath.h"

static const struct failure {
	enum rnic_status status;
	const char *reason;
} failures[] = {
	[MTHCA_SYNDROME_LOCAL_LENGTH] = {RNIC_STATUS_LOCAL_LENGTH,
					 "a message did not fit its receive"},
	[MTHCA_SYNDROME_LOCAL_QP_OP] = {RNIC_STATUS_LOCAL_OPERATION, "the card refused a request"},
	[MTHCA_SYNDROME_LOCAL_PROTECTION] = {RNIC_STATUS_LOCAL_PROTECTION,
					     "a request has a wrong lkey, or a buffer that its "
					     "region does not allow"},
	[MTHCA_SYNDROME_BAD_RESPONSE] = {RNIC_STATUS_BAD_RESPONSE,
					 "the peer's response did not fit our request"},
	[MTHCA_SYNDROME_LOCAL_ACCESS] = {RNIC_STATUS_LOCAL_ACCESS,
					 "the peer's WRITE broke a region's rules"},
	[MTHCA_SYNDROME_REMOTE_INVALID_REQUEST] = {RNIC_STATUS_REMOTE_INVALID,
						   "the peer found a request invalid; check its "
						   "receives' sizes and its responder depth"},
	[MTHCA_SYNDROME_REMOTE_ACCESS] = {RNIC_STATUS_REMOTE_ACCESS,
					  "the peer refused a request's rkey, right or range"},
	[MTHCA_SYNDROME_REMOTE_OP] = {RNIC_STATUS_REMOTE_OPERATION,
				      "the peer could not carry out a request"},
	[MTHCA_SYNDROME_RETRY_EXCEEDED] = {RNIC_STATUS_RETRY_EXCEEDED,
					   "the peer did not answer; check that its QP is "
					   "connected, and its LID"},
	[MTHCA_SYNDROME_RNR_RETRY_EXCEEDED] = {RNIC_STATUS_RNR_RETRY_EXCEEDED,
					       "the peer had no receive posted"},
};

static struct failure
explain(uint32_t syndrome)
{
	if (syndrome < RTE_DIM(failures) && failures[syndrome].reason)
		return failures[syndrome];
	return (struct failure){RNIC_STATUS_GENERAL, "a request failed with an unknown syndrome"};
}

/* The silent sends before the one that the CQE names have succeeded. */
static void
retire_silent_sends(struct mthca_queue_pair *qp, const struct mthca_cqe *cqe)
{
	struct rnic_wq *wq = &qp->hw.wq[RNIC_SIDE_SEND];
	uint64_t named = wq->tail + mthca_cqe_distance(&qp->ring[RNIC_SIDE_SEND], wq, cqe);

	while (named < wq->head && wq->tail < named &&
	       rnic_wq_entry(wq, wq->tail)->span == MTHCA_SILENT)
		rnic_wq_set_tail(wq, wq->tail + 1);
}

/* A failed receive is the oldest, whatever its CQE says: firmware 5.1.400 may name a wrong WQE. */
static bool
take_failure(struct mthca_queue_pair *qp, const struct mthca_cqe *cqe, struct rnic_wc *wc)
{
	uint32_t syndrome = mthca_get(cqe, MTHCA_CQE_SYNDROME);
	struct failure failure = explain(syndrome);
	enum rnic_side side = mthca_cqe_side(cqe);
	struct rnic_wq *wq = &qp->hw.wq[side];
	const struct rnic_wq_entry *entry;

	if (qp->ring[side].stopped)
		return false;
	qp->ring[side].stopped = true;
	if (side == RNIC_SIDE_SEND)
		retire_silent_sends(qp, cqe);
	if (syndrome == MTHCA_SYNDROME_FLUSHED) {
		/* The reason is in an event, or in the other CQ. */
		rnic_hw_qp_abort_later(&qp->hw);
		return false;
	}
	rnic_hw_qp_fault(&qp->hw, failure.status, failure.reason);
	if (rnic_wq_outstanding(wq) == 0)
		return false;

	entry = rnic_wq_entry(wq, wq->tail);
	*wc = (struct rnic_wc){
		.id = entry->id,
		.qp_num = qp->hw.qp.num,
		.status = failure.status,
		.opcode = side == RNIC_SIDE_SEND ? entry->opcode : RNIC_OP_RECV,
		.vendor_error = mthca_get(cqe, MTHCA_CQE_VENDOR_ERROR),
	};
	rnic_wq_set_tail(wq, wq->tail + 1);
	__atomic_store_n(&qp->hw.failed, qp->hw.failed + 1, __ATOMIC_RELAXED);
	return true;
}

int
mthca_take_odd_cqe(struct mthca_completion_queue *cq, struct mthca_queue_pair *qp,
		   const struct mthca_cqe *cqe, struct rnic_wc *wc)
{
	if (qp && mthca_cqe_failed(cqe))
		return take_failure(qp, cqe, wc);
	/* A closed QP's requests may have been flushed already, and it may have been destroyed. */
	if (qp ? rnic_qp_state(&qp->hw.qp) == RNIC_QP_CLOSED
	       : rnic_hw_cqe_is_stale(&cq->hw, mthca_get(cqe, MTHCA_CQE_QPN)))
		return 0;
	rnic_hw_distrust(container_of(cq->hw.cq.dev, struct rnic_hw_dev, dev),
			 "the card wrote a CQE that fits no outstanding request");
	return -1;
}
