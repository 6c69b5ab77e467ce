/* SPDX-License-Identifier: BSD-3-Clause
 * Shared receive queues.
 */

#include "core.h"

static struct soft_gates *
gates(const struct rnic_srq *srq)
{
	return &soft_dev(srq->pd->dev)->gates;
}

static uint16_t
recv_burst(struct rnic_srq *handle, const struct rnic_recv_wr *wr, uint16_t n)
{
	struct soft_srq *srq = soft_srq(handle);
	struct eng_wait *wait;

	if (unlikely(!soft_gate_try_enter(&srq->gate)))
		soft_gate_enter_diverted(gates(handle), &srq->gate);
	/* These QPs are about to be scheduled. */
	TAILQ_FOREACH(wait, &srq->eng.waiters, link)
		if (soft_qp_of(wait->qp)->home->adopted)
			soft_cq_kick(soft_qp_of(wait->qp)->home);
	n = eng_srq_post(&srq->eng, wr, n);
	soft_gate_leave(&srq->gate);
	return n;
}

int
soft_srq_create(struct rnic_srq *handle)
{
	struct soft_srq *srq = soft_srq(handle);
	int ret = eng_rq_init(&srq->eng, handle->depth, handle->max_sge);

	if (ret < 0)
		return ret;
	handle->recv = recv_burst;
	soft_gate_init(&srq->gate);
	return 0;
}

void
soft_srq_destroy(struct rnic_srq *handle)
{
	soft_gate_fini(gates(handle), &soft_srq(handle)->gate);
	eng_rq_fini(&soft_srq(handle)->eng);
}

int
soft_srq_arm(struct rnic_srq *handle, uint32_t limit)
{
	soft_gate_hold(gates(handle), &soft_srq(handle)->gate);
	soft_srq(handle)->eng.limit = limit;
	soft_gates_release(gates(handle));
	return 0;
}

void
soft_srq_limit(struct eng_rq *eng)
{
	rnic_report_srq_limit(&container_of(eng, struct soft_srq, eng)->srq);
}
