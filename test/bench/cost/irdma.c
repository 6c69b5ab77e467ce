/* SPDX-License-Identifier: BSD-3-Clause
 * An E810 for the irdma PMD and for libirdma.
 */

#include <rdma/irdma-abi.h>

#include "irdma_rig.h"
#include "irdma_uverbs.h"

#define RECEIVE_QUANTA 4 /* for COST_MAX_SGE buffers */
#define BTH_SEND_ONLY  4

static struct {
	struct rig_ring queues[RNIC_SIDES], cq;
	uint32_t qp_num;
} cards[COST_SIDES];

static void
attach(struct rnic_qp *qp, struct rnic_cq *cq)
{
	for (int side = 0; side < RNIC_SIDES; side++)
		cards[COST_OURS].queues[side] = *rig_queue(qp, side);
	cards[COST_OURS].cq = *rig_cq_ring(cq);
	cards[COST_OURS].qp_num = rnic_qp_num(qp);
}

static void
attach_vendor(void)
{
	const uint32_t per_page = IRDMA_PAGE / IRDMA_QUANTUM;
	struct irdma_slot *sq = irdma_made.queues;
	uint32_t sq_quanta = irdma_made.sq_pages * per_page;

	cards[COST_VENDOR].queues[RNIC_SIDE_SEND] = rig_ring(sq, sq_quanta, 0);
	cards[COST_VENDOR].queues[RNIC_SIDE_RECV] =
		rig_ring(sq + sq_quanta, irdma_made.rq_pages * per_page, RECEIVE_QUANTA);
	cards[COST_VENDOR].cq = rig_ring(irdma_made.cq, irdma_made.cq_slots, 0);
	cards[COST_VENDOR].qp_num = IRDMA_QP_NUM;
}

/* Neither library writes the bytes that inline data leaves over. The place and padding count too.
 */
static void
note(enum cost_side side, struct rig_wqe *wqe)
{
	uint32_t length = irdma_get(wqe->quantum, IRDMAQPSQ_INLINEDATALEN);
	uint8_t *bytes = (uint8_t *)wqe->quantum;

	if (irdma_get(bytes, IRDMAQPSQ_INLINEDATAFLAG)) {
		uint32_t spare =
			IRDMA_INLINE_FIRST + (wqe->quanta - 1) * IRDMA_INLINE_PER_QUANTUM - length;
		uint32_t end = wqe->quanta == 1 ? IRDMA_INLINE_OFFSET + IRDMA_INLINE_FIRST
						: wqe->quanta * IRDMA_QUANTUM - 1;

		irdma_put(bytes, IRDMAQPSQ_IMMDATA, 0);
		memset(bytes + end - spare, 0, spare);
	}
	cost_note_wqe(side, wqe, sizeof(*wqe));
}

static void
complete(enum cost_side side, const struct cost_workload *workload)
{
	enum rnic_side queue = workload->opcode == RNIC_OP_RECV ? RNIC_SIDE_RECV : RNIC_SIDE_SEND;

	if (!cards[COST_VENDOR].qp_num)
		attach_vendor();
	for (unsigned int i = 0; i < COST_ROUND; i++) {
		struct irdma_slot cqe;
		struct rig_wqe wqe;

		if (!rig_take_wqe(&cards[side].queues[queue], &wqe))
			cost_fail("%s: WQE %u is not valid", workload->name, i);
		cqe = rig_cqe(cards[side].qp_num, queue, wqe.index, workload->size);
		irdma_put(&cqe, IRDMA_CQ_QPCTX, irdma_made.cookie);
		irdma_put(&cqe, IRDMACQ_OP,
			  queue == RNIC_SIDE_RECV ? BTH_SEND_ONLY
						  : irdma_get(wqe.quantum, IRDMAQPSQ_OPCODE));
		if (queue == RNIC_SIDE_RECV || irdma_get(wqe.quantum, IRDMAQPSQ_SIGCOMPL))
			rig_put_cqe(&cards[side].cq, cqe);
		note(side, &wqe);
	}
}

const struct cost_card cost_card = {
	.device = "rnic_rig0",
	.attach = attach,
	.modalias = IRDMA_MODALIAS,
	.abi_version = IRDMA_ABI_VER,
	.answer = irdma_answer,
	.map = irdma_map,
	.complete = complete,
};
