/* SPDX-License-Identifier: BSD-3-Clause
 * A round through rnic's public API.
 */

#include <rte_common.h>

#include "cost.h"

static struct rnic_qp *qp;
static struct rnic_cq *cq;
static struct rnic_sge sges[COST_ROUND][COST_MAX_SGE];
static struct rnic_wr sends[COST_ROUND];
static struct rnic_recv_wr receives[COST_ROUND];
static struct rnic_wc completions[2 * COST_ROUND];

static void
open_device(void)
{
	struct rnic_cq_conf cq_conf = {sizeof(cq_conf), 2 * COST_DEPTH};
	struct rnic_qp_conf conf;
	struct rnic_dev *dev;
	struct rnic_pd *pd;

	if (rnic_dev_probe(cost_card.device, &dev) < 0 || rnic_pd_create(dev, &pd) < 0 ||
	    rnic_cq_create(dev, &cq_conf, &cq) < 0)
		cost_fail("%s", rnic_last_error());
	conf = rnic_qp_defaults(cq);
	conf.send_depth = conf.recv_depth = COST_DEPTH;
	conf.max_send_sge = conf.max_recv_sge = COST_MAX_SGE;
	conf.max_inline = COST_MAX_INLINE;
	if (rnic_qp_create(pd, &conf, &qp) < 0 ||
	    rnic_connect_endpoint(qp, &(struct rnic_endpoint){0}, NULL) < 0)
		cost_fail("%s", rnic_last_error());
	cost_card.attach(qp, cq);
}

static void
prepare(const struct cost_workload *workload, unsigned int burst __rte_unused)
{
	for (unsigned int i = 0; i < COST_ROUND; i++) {
		unsigned int flags = (workload->is_inline ? RNIC_WR_INLINE : 0) |
				     (cost_is_signalled(workload, i) ? RNIC_WR_SIGNALED : 0);

		for (unsigned int j = 0; j < workload->buffers; j++)
			sges[i][j] =
				(struct rnic_sge){cost_buffer(i, j), workload->size, COST_LKEY};
		rnic_prep_recv(&receives[i], i, sges[i][0]);
		rnic_prep_write(&sends[i], i, sges[i][0], COST_REMOTE + i, COST_RKEY, flags);
		sends[i].opcode = workload->opcode;
		if (workload->buffers > 1) {
			rnic_recv_wr_set_list(&receives[i], sges[i], workload->buffers);
			rnic_wr_set_list(&sends[i], sges[i], workload->buffers);
		}
	}
}

static __rte_noinline void
counted_our_post(const struct cost_workload *workload, unsigned int burst)
{
	if (workload->opcode == RNIC_OP_RECV) {
		for (unsigned int i = 0; i < COST_ROUND; i += burst)
			if (rnic_recv_burst(qp, &receives[i], burst) != burst)
				cost_fail("%s: the PMD refused a request", workload->name);
	} else {
		for (unsigned int i = 0; i < COST_ROUND; i += burst)
			if (rnic_send_burst(qp, &sends[i], burst) != burst)
				cost_fail("%s: the PMD refused a request", workload->name);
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

const struct cost_library cost_ours = {open_device, prepare, counted_our_post, counted_our_poll,
				       completed_id};
