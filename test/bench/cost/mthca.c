/* SPDX-License-Identifier: BSD-3-Clause
 * A mem-free InfiniHost for the mthca PMD and for libmthca, which allocates its rings by itself and
 * registers them.
 */

#include <rdma/ib_user_verbs.h>
#include <rdma/mthca-abi.h>

#include "cost.h"
#include "mthca_rig.h"

#define QP_TABLE_SIZE (1 << 16)
#define UARC_SIZE     (1 << 18)

static struct {
	struct rig_ring queues[RNIC_SIDES];
	struct rig_cq_ring cq;
} cards[COST_SIDES];

static void
attach(struct rnic_qp *qp, struct rnic_cq *cq)
{
	memcpy(cards[COST_OURS].queues, rig_qp(qp)->card, sizeof(cards[COST_OURS].queues));
	cards[COST_OURS].cq = rig_cq(cq)->card;
}

static void
answer(uint32_t command, const void *request, void *response)
{
	static struct ib_uverbs_reg_mr ring;
	void *start = (void *)(uintptr_t)ring.start;
	struct ib_uverbs_get_context_resp *context = response;

	if (command == IB_USER_VERBS_CMD_GET_CONTEXT) {
		*(struct mthca_alloc_ucontext_resp *)(context + 1) =
			(struct mthca_alloc_ucontext_resp){QP_TABLE_SIZE, UARC_SIZE};
	} else if (command == IB_USER_VERBS_CMD_REG_MR) {
		memcpy(&ring, request, sizeof(ring));
	} else if (command == IB_USER_VERBS_CMD_CREATE_CQ) {
		cards[COST_VENDOR].cq =
			(struct rig_cq_ring){start, ring.length / MTHCA_ENTRY_SIZE - 1};
	} else if (command == IB_USER_VERBS_CMD_CREATE_QP) {
		((struct ib_uverbs_create_qp_resp *)response)->qpn = RIG_FIRST_QP;
		/* It must have laid them out as the PMD did. */
		for (int side = 0; side < RNIC_SIDES; side++)
			cards[COST_VENDOR].queues[side] =
				(struct rig_ring){start, cards[COST_OURS].queues[side].last};
	}
}

static void *
map(uint64_t offset __rte_unused, size_t length)
{
	return cost_pages(length);
}

/* A WQE's link is in the one before it. */
static void
complete(enum cost_side side, const struct cost_workload *workload)
{
	enum rnic_side queue = workload->opcode == RNIC_OP_RECV ? RNIC_SIDE_RECV : RNIC_SIDE_SEND;
	const size_t link = offsetof(struct mthca_next_seg, flags);
	struct rig_ring *ring = &cards[side].queues[queue];

	for (unsigned int i = 0; i < COST_ROUND; i++) {
		struct rig_wqe wqe;

		cost_note_wqe(side, ring->buffer + ring->last, link);
		wqe = rig_take_wqe(ring);
		cost_note_wqe(side, wqe.bytes + link, wqe.size - link);
		if (queue == RNIC_SIDE_RECV || mthca_get(wqe.bytes, MTHCA_WQE_SIGNALED))
			rig_put_cqe(&cards[side].cq,
				    rig_cqe(RIG_FIRST_QP, queue, &wqe, workload->size));
	}
}

const struct cost_card cost_card = {
	.device = "rnic_rig0",
	.attach = attach,
	.modalias = "pci:v000015B3d00006282sv000015B3sd00006282bc0Csc06i00",
	.abi_version = MTHCA_UVERBS_ABI_VERSION,
	.answer = answer,
	.map = map,
	.complete = complete,
};
