/* SPDX-License-Identifier: BSD-3-Clause
 * An E810 and an X722 for the irdma PMD and for libirdma.
 */

#include <rdma/irdma-abi.h>

#include "irdma_rig.h"
#include "irdma_uverbs.h"
#include "wire/ib.h"

#define IWARP_RECEIVE 0x3e /* a CQE's opcode */

static struct card_qp {
	struct rig_ring rings[RNIC_SIDES];
	uint32_t num;
	uint64_t cookie;
} qps[COST_SIDES][COST_MAX_QPS];
static struct rig_ring cqs[COST_SIDES];

/* The provider must have sized its rings as the PMD did; irdma_sizes.c checks that. */
static void
attach(unsigned int index, struct rnic_qp *qp)
{
	struct card_qp *ours = &qps[COST_OURS][index], *theirs = &qps[COST_VENDOR][index];

	*ours = (struct card_qp){{*rig_queue(qp, 0), *rig_queue(qp, 1)}, qp->num};
	*theirs = (struct card_qp){
		{ours->rings[0], ours->rings[1]}, irdma_made.qp_num, irdma_made.cookie};
	theirs->rings[RNIC_SIDE_SEND].start = irdma_made.queues;
	theirs->rings[RNIC_SIDE_RECV].start =
		RTE_PTR_ADD(irdma_made.queues, (size_t)irdma_made.sq_pages * IRDMA_PAGE);
	cqs[COST_OURS] = *rig_cq_ring(qp->conf.cq);
	cqs[COST_VENDOR] = rig_ring(irdma_made.cq, irdma_made.cq_slots);
}

/* Neither library writes the bytes that its buffers or its inline data leave over. */
static void
clear_unused(struct rig_wqe *wqe, bool gen1)
{
	uint32_t length = irdma_get(wqe->quantum, IRDMAQPSQ_INLINEDATALEN);
	uint32_t spare = irdma_get(wqe->quantum, IRDMAQPSQ_ADDFRAGCNT) % 2 * IRDMA_FRAG_SIZE;
	uint32_t end = wqe->quanta * IRDMA_QUANTUM;
	uint8_t *bytes = (uint8_t *)wqe->quantum;

	if (irdma_get(bytes, IRDMAQPSQ_INLINEDATAFLAG)) {
		uint32_t first = IRDMA_FRAG_SIZE - (gen1 ? 0 : IRDMA_INLINE_OFFSET);

		spare = first + (wqe->quanta - 1) * (IRDMA_QUANTUM - !gen1) - length;
		end = wqe->quanta == 1 ? IRDMA_FRAG_SIZE : end - !gen1;
		if (!gen1 && !irdma_get(bytes, IRDMAQPSQ_IMMDATAFLAG))
			irdma_put(bytes, IRDMAQPSQ_IMMDATA, 0);
	} else if (irdma_get(bytes, IRDMAQPSQ_IMMDATAFLAG)) {
		memset(bytes + IRDMA_INLINE_OFFSET, 0, IRDMA_INLINE_FIRST);
	}
	memset(bytes + end - spare, 0, spare);
}

static void
put_receive_cqe(struct rig_ring *cq, struct irdma_slot cqe, bool by_write, bool gen1)
{
	struct irdma_slot extension = {0};

	irdma_put(&cqe, IRDMACQ_OP,
		  gen1       ? IWARP_RECEIVE
		  : by_write ? RNIC_IB_WRITE_ONLY_IMM
			     : RNIC_IB_SEND_ONLY);
	irdma_put(&cqe, IRDMA_CQ_EXTCQE, by_write);
	irdma_put(&extension, IRDMA_CQ_IMMVALID, 1);
	rig_put_cqe(cq, cqe);
	if (by_write)
		rig_put_cqe(cq, extension);
}

/* A WQE's place and the padding before it are noted too. */
static void
complete(enum cost_side side, const struct cost_workload *workload,
	 const struct cost_request *request)
{
	struct card_qp *qp = &qps[side][request->qp];
	enum rnic_side queue = cost_queue(workload);
	bool gen1 = qp->rings[queue].generation == IRDMA_GEN_1;
	struct irdma_slot cqe;
	struct rig_wqe wqe;

	if (!rig_take_wqe(&qp->rings[queue], &wqe))
		cost_fail("a WQE of side %d is not valid", side);
	cqe = rig_cqe(qp->num, queue, wqe.index, workload->size);
	irdma_put(&cqe, IRDMA_CQ_QPCTX, qp->cookie);
	irdma_put(&cqe, IRDMACQ_OP, irdma_get(wqe.quantum, IRDMAQPSQ_OPCODE));
	if (queue == RNIC_SIDE_RECV)
		put_receive_cqe(&cqs[side], cqe, request->opcode == RNIC_OP_RECV_WRITE_IMM, gen1);
	else if (irdma_get(wqe.quantum, IRDMAQPSQ_SIGCOMPL))
		rig_put_cqe(&cqs[side], cqe);
	clear_unused(&wqe, gen1);
	cost_note_wqe(side, &wqe, sizeof(wqe));
}

const struct cost_card cost_cards[] = {
	{"e810", E810_MODALIAS, IRDMA_ABI_VER, e810_answer, irdma_map, attach, complete},
	{"x722", X722_MODALIAS, IRDMA_ABI_VER, x722_answer, irdma_map, attach, complete},
	{NULL},
};
