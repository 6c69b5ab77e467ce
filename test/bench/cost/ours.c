/* SPDX-License-Identifier: BSD-3-Clause
 * A round through rnic's public API.
 */

#include "cost.h"

#define WAITING_CQES 4 /* of each QP that is destroyed */

static struct rnic_cq *cq;
static struct rnic_qp *qps[COST_MAX_QPS];
static struct rnic_qp *qp_of[COST_MAX_ROUND]; /* by request */
static struct rnic_sge sges[COST_MAX_ROUND][COST_MAX_BUFFERS];
static struct rnic_wr sends[COST_MAX_ROUND];
static struct rnic_recv_wr receives[COST_MAX_ROUND];
static struct rnic_wc completions[2 * COST_MAX_ROUND];

struct rnic_qp *
cost_our_qp(unsigned int index)
{
	return qps[index];
}

static void
prepare(const struct cost_workload *workload)
{
	struct rnic_ah *ah = NULL;

	cq = rig_new_cq(RNIC_SIDES * workload->depth * workload->qps);
	if (workload->type == RNIC_QP_UD && rnic_ah_create(rig.pd, &(struct rnic_endpoint){0}, &ah))
		cost_fail("%s", rnic_last_error());
	for (unsigned int i = 0; i < workload->requests; i++) {
		struct cost_request request = cost_request(workload, i);
		unsigned int flags = (request.is_inline ? RNIC_WR_INLINE : 0) |
				     (request.signalled ? RNIC_WR_SIGNALED : 0);

		for (unsigned int j = 0; j < request.buffers; j++)
			sges[i][j] =
				(struct rnic_sge){cost_buffer(i, j), workload->size, COST_LKEY};
		rnic_prep_recv(&receives[i], i, sges[i][0]);
		rnic_prep_write(&sends[i], i, sges[i][0], COST_REMOTE + 8UL * i, COST_RKEY, flags);
		sends[i].opcode = request.opcode;
		sends[i].imm = COST_RKEY;
		sends[i].compare_add = i;
		sends[i].swap = COST_REMOTE;
		if (ah)
			rnic_wr_set_ud(&sends[i], ah, COST_RKEY, COST_RKEY);
		if (request.buffers > 1) {
			rnic_recv_wr_set_list(&receives[i], sges[i], request.buffers);
			rnic_wr_set_list(&sends[i], sges[i], request.buffers);
		}
	}
}

static void
add_qp(const struct cost_workload *workload, unsigned int index)
{
	unsigned int burst = workload->burst;

	qps[index] = rig_new_qp(cq, workload->type, workload->depth, workload->max_sge,
				workload->max_inline);
	for (unsigned int i = index * burst; i < workload->requests; i += workload->qps * burst)
		qp_of[i] = qps[index];
}

static __rte_noinline void
counted_our_post(const struct cost_workload *workload)
{
	size_t burst = workload->burst, requests = workload->requests;

	if (cost_queue(workload) == RNIC_SIDE_RECV) {
		for (size_t i = 0; i < requests; i += burst)
			if (rnic_recv_burst(qp_of[i], &receives[i], burst) != burst)
				cost_fail("the PMD refused a receive");
	} else {
		for (size_t i = 0; i < requests; i += burst)
			if (rnic_send_burst(qp_of[i], &sends[i], burst) != burst)
				cost_fail("the PMD refused a send");
	}
}

static __rte_noinline unsigned int
counted_our_poll(unsigned int burst, unsigned int expected)
{
	unsigned int polled = 0;
	uint16_t got;

	while (polled < expected && (got = rnic_poll_burst(cq, &completions[polled], burst)) > 0)
		polled += got;
	return polled;
}

static uint64_t
completed_id(unsigned int index)
{
	return completions[index].status == RNIC_STATUS_OK ? completions[index].id : UINT64_MAX;
}

const struct cost_library cost_ours = {prepare, add_qp, counted_our_post, counted_our_poll,
				       completed_id};

/* The last QP first, with a poll after each: the worst order for a search of the CQ. */
static __rte_noinline void
counted_destroy(unsigned int count)
{
	while (count--) {
		rnic_qp_destroy(qps[count]);
		rnic_poll_burst(cq, completions, 1);
	}
}

void
cost_destroy_qps(unsigned int count)
{
	uint64_t cqe[RIG_MAX_CQE / sizeof(uint64_t)];

	if (count - 1 >= COST_MAX_QPS)
		cost_fail("give 1 to %d QPs", COST_MAX_QPS);
	cq = rig_new_cq(RNIC_SIDES * WAITING_CQES * count);
	rnic_prep_recv(receives, 0, (struct rnic_sge){cost_buffer(0, 0), 1, COST_LKEY});
	for (unsigned int i = 0; i < count; i++)
		qps[i] = rig_new_qp(cq, RNIC_QP_RC, WAITING_CQES, 1, 0);
	for (unsigned int i = 0; i < WAITING_CQES * count; i++) {
		if (rnic_recv_burst(qps[i % count], receives, 1) != 1)
			cost_fail("the PMD refused a receive");
		rig.model->serve(qps[i % count], RNIC_SIDE_RECV, 1, cqe);
		rig.model->put_cqe(cq, cqe);
	}
	counted_destroy(count);
}
