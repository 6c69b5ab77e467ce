/* SPDX-License-Identifier: BSD-3-Clause
 * A round through libibverbs and the installed provider. A burst is one list of requests.
 */

#include <infiniband/verbs.h>

#include "cost.h"

static struct ibv_cq *cq;
static struct ibv_qp *qp_of[COST_MAX_ROUND]; /* by request */
static struct ibv_sge sges[COST_MAX_ROUND][COST_MAX_BUFFERS];
static struct ibv_send_wr sends[COST_MAX_ROUND];
static struct ibv_recv_wr receives[COST_MAX_ROUND];
static struct ibv_wc completions[2 * COST_MAX_ROUND];

static void
set_target(struct ibv_send_wr *wr, struct ibv_ah *ah)
{
	uint64_t remote = COST_REMOTE + 8 * wr->wr_id;

	if (ah)
		wr->wr.ud = (typeof(wr->wr.ud)){ah, COST_RKEY, COST_RKEY};
	else if (wr->opcode > IBV_WR_RDMA_READ)
		wr->wr.atomic = (typeof(wr->wr.atomic)){remote, wr->wr_id, COST_REMOTE, COST_RKEY};
	else
		wr->wr.rdma = (typeof(wr->wr.rdma)){remote, COST_RKEY};
}

static void
prepare(const struct cost_workload *workload)
{
	bool datagrams = workload->type == RNIC_QP_UD;
	struct ibv_ah *ah =
		datagrams ? ibv_create_ah(cost_vendor_pd, &(struct ibv_ah_attr){.port_num = 1})
			  : NULL;

	cq = ibv_create_cq(cost_vendor_pd->context,
			   (int)(RNIC_SIDES * workload->depth * workload->qps), NULL, NULL, 0);
	if (!cq || (datagrams && !ah))
		cost_fail("the provider cannot make a CQ or an address handle: %m");
	for (unsigned int i = 0; i < workload->requests; i++) {
		struct cost_request request = cost_request(workload, i);
		bool last = (i + 1) % workload->burst == 0;

		for (unsigned int j = 0; j < request.buffers; j++)
			sges[i][j] = (struct ibv_sge){(uintptr_t)cost_buffer(i, j), workload->size,
						      COST_LKEY};
		receives[i] = (struct ibv_recv_wr){i, last ? NULL : &receives[i + 1], sges[i],
						   (int)request.buffers};
		sends[i] = (struct ibv_send_wr){
			.wr_id = i,
			.next = last ? NULL : &sends[i + 1],
			.sg_list = sges[i],
			.num_sge = (int)request.buffers,
			.opcode = (enum ibv_wr_opcode)request.opcode, /* the numbers agree */
			.send_flags = (request.is_inline ? IBV_SEND_INLINE : 0) |
				      (request.signalled ? IBV_SEND_SIGNALED : 0),
		};
		if (request.opcode == RNIC_OP_SEND_IMM || request.opcode == RNIC_OP_WRITE_IMM)
			sends[i].imm_data = htobe32(COST_RKEY);
		if (datagrams ||
		    (request.opcode != RNIC_OP_SEND && request.opcode != RNIC_OP_SEND_IMM))
			set_target(&sends[i], ah);
	}
}

static void
add_qp(const struct cost_workload *workload, unsigned int index)
{
	static const enum ibv_qp_type types[] = {
		[RNIC_QP_RC] = IBV_QPT_RC, [RNIC_QP_UC] = IBV_QPT_UC, [RNIC_QP_UD] = IBV_QPT_UD};
	struct ibv_qp_init_attr attr = {
		.send_cq = cq,
		.recv_cq = cq,
		.cap = {workload->depth, workload->depth, workload->max_sge,
			RTE_MIN(workload->max_sge, rig.dev->info.max_recv_sge),
			workload->max_inline},
		.qp_type = types[workload->type],
	};
	struct ibv_qp *qp = ibv_create_qp(cost_vendor_pd, &attr);
	unsigned int burst = workload->burst;

	if (!qp)
		cost_fail("the provider cannot make a QP: %m");
	for (unsigned int i = index * burst; i < workload->requests; i += workload->qps * burst)
		qp_of[i] = qp;
}

static __rte_noinline void
counted_vendor_post(const struct cost_workload *workload)
{
	size_t burst = workload->burst, requests = workload->requests;
	struct ibv_recv_wr *bad_receive;
	struct ibv_send_wr *bad_send;

	if (cost_queue(workload) == RNIC_SIDE_RECV) {
		for (size_t i = 0; i < requests; i += burst)
			if (ibv_post_recv(qp_of[i], &receives[i], &bad_receive) != 0)
				cost_fail("the provider refused a receive");
	} else {
		for (size_t i = 0; i < requests; i += burst)
			if (ibv_post_send(qp_of[i], &sends[i], &bad_send) != 0)
				cost_fail("the provider refused a send");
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

const struct cost_library cost_vendor = {prepare, add_qp, counted_vendor_post, counted_vendor_poll,
					 completed_id};
