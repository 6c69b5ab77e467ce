/* SPDX-License-Identifier: BSD-3-Clause
 * A round through libibverbs and the installed provider. A burst is one list of requests.
 */

#include <infiniband/verbs.h>

#include <rte_common.h>

#include "cost.h"

static struct ibv_qp *qp;
static struct ibv_cq *cq;
static struct ibv_sge sges[COST_ROUND][COST_MAX_SGE];
static struct ibv_send_wr sends[COST_ROUND];
static struct ibv_recv_wr receives[COST_ROUND];
static struct ibv_wc completions[2 * COST_ROUND];

static void
open_device(void)
{
	struct ibv_qp_init_attr attr = {
		.cap = {COST_DEPTH, COST_DEPTH, COST_MAX_SGE, COST_MAX_SGE, COST_MAX_INLINE},
		.qp_type = IBV_QPT_RC,
	};
	struct ibv_context *context;
	struct ibv_device **list;
	struct ibv_pd *pd;

	cost_kernel_start();
	list = ibv_get_device_list(NULL);
	if (!list || !list[0])
		cost_fail("libibverbs has no provider for the card; install ibverbs-providers");
	context = ibv_open_device(list[0]);
	pd = context ? ibv_alloc_pd(context) : NULL;
	cq = pd ? ibv_create_cq(context, 2 * COST_DEPTH, NULL, NULL, 0) : NULL;
	attr.send_cq = attr.recv_cq = cq;
	qp = cq ? ibv_create_qp(pd, &attr) : NULL;
	if (!qp)
		cost_fail("the provider cannot make a QP: %m");
}

static void
prepare(const struct cost_workload *workload, unsigned int burst)
{
	for (unsigned int i = 0; i < COST_ROUND; i++) {
		bool last = (i + 1) % burst == 0;

		for (unsigned int j = 0; j < workload->buffers; j++)
			sges[i][j] = (struct ibv_sge){(uintptr_t)cost_buffer(i, j), workload->size,
						      COST_LKEY};
		receives[i] = (struct ibv_recv_wr){i, last ? NULL : &receives[i + 1], sges[i],
						   workload->buffers};
		sends[i] = (struct ibv_send_wr){
			.wr_id = i,
			.next = last ? NULL : &sends[i + 1],
			.sg_list = sges[i],
			.num_sge = workload->buffers,
			.opcode = (enum ibv_wr_opcode)workload->opcode, /* the numbers agree */
			.send_flags = (workload->is_inline ? IBV_SEND_INLINE : 0) |
				      (cost_is_signalled(workload, i) ? IBV_SEND_SIGNALED : 0),
			.wr.rdma = {COST_REMOTE + i, COST_RKEY},
		};
	}
}

static __rte_noinline void
counted_vendor_post(const struct cost_workload *workload, unsigned int burst)
{
	struct ibv_recv_wr *bad_receive;
	struct ibv_send_wr *bad_send;

	if (workload->opcode == RNIC_OP_RECV) {
		for (unsigned int i = 0; i < COST_ROUND; i += burst)
			if (ibv_post_recv(qp, &receives[i], &bad_receive) != 0)
				cost_fail("%s: the provider refused a request", workload->name);
	} else {
		for (unsigned int i = 0; i < COST_ROUND; i += burst)
			if (ibv_post_send(qp, &sends[i], &bad_send) != 0)
				cost_fail("%s: the provider refused a request", workload->name);
	}
}

static __rte_noinline unsigned int
counted_vendor_poll(unsigned int burst, unsigned int expected)
{
	unsigned int polled = 0;
	int got;

	while (polled < expected && (got = ibv_poll_cq(cq, (int)burst, &completions[polled])) > 0)
		polled += got;
	return polled;
}

static uint64_t
completed_id(unsigned int index)
{
	return completions[index].status == IBV_WC_SUCCESS ? completions[index].wr_id : UINT64_MAX;
}

const struct cost_library cost_vendor = {open_device, prepare, counted_vendor_post,
					 counted_vendor_poll, completed_id};
