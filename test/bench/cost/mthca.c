/* SPDX-License-Identifier: BSD-3-Clause
 * A mem-free InfiniHost for the mthca PMD and for libmthca, which allocates its rings by itself and
 * registers them.
 */

#include <rdma/ib_user_verbs.h>
#include <rdma/mthca-abi.h>

#include "cost.h"
#include "mthca_rig.h"
#include "wire/ib.h"

#define QP_TABLE_SIZE (1 << 16)
#define UARC_SIZE     (1 << 18)

static struct card_qp {
	struct rig_ring rings[RNIC_SIDES];
	uint32_t num;
} qps[COST_SIDES][COST_MAX_QPS];
static struct rig_cq_ring cqs[COST_SIDES];

/* The provider's last ring, and its last QP. */
static struct ib_uverbs_reg_mr ring;
static uint32_t qp_num = RIG_FIRST_QP;

/* The provider must have laid its rings out as the PMD did. */
static void
attach(unsigned int index, struct rnic_qp *qp)
{
	qps[COST_OURS][index].num = qp->num;
	qps[COST_VENDOR][index].num = qp_num;
	for (int side = 0; side < RNIC_SIDES; side++) {
		struct rig_ring ours = rig_qp(qp)->card[side];

		qps[COST_OURS][index].rings[side] = ours;
		qps[COST_VENDOR][index].rings[side] =
			(struct rig_ring){(void *)(uintptr_t)ring.start, ours.last};
	}
	cqs[COST_OURS] = rig_cq(qp->conf.cq)->card;
}

static void
answer(uint32_t command, const void *request, void *response)
{
	struct ib_uverbs_get_context_resp *context = response;

	if (command == IB_USER_VERBS_CMD_GET_CONTEXT) {
		*(struct mthca_alloc_ucontext_resp *)(context + 1) =
			(struct mthca_alloc_ucontext_resp){QP_TABLE_SIZE, UARC_SIZE};
	} else if (command == IB_USER_VERBS_CMD_REG_MR) {
		memcpy(&ring, request, sizeof(ring));
	} else if (command == IB_USER_VERBS_CMD_CREATE_CQ) {
		cqs[COST_VENDOR] = (struct rig_cq_ring){(void *)(uintptr_t)ring.start,
							ring.length / MTHCA_ENTRY_SIZE - 1};
	} else if (command == IB_USER_VERBS_CMD_CREATE_QP) {
		struct ib_uverbs_create_qp_resp *qp = response;

		qp->qpn = ++qp_num;
		qp->max_send_wr = rte_align32pow2(qp->max_send_wr);
		qp->max_recv_wr = rte_align32pow2(qp->max_recv_wr);
	}
}

static void *
map(uint64_t offset __rte_unused, size_t length)
{
	return cost_pages(length);
}

/* The rig's address vector is empty. */
static void
note(enum cost_side side, const struct rig_wqe *wqe, bool datagram)
{
	size_t start = offsetof(struct mthca_next_seg, flags), data = sizeof(struct mthca_next_seg);

	cost_note_wqe(side, wqe->bytes + start, data - start);
	if (datagram)
		data += offsetof(struct mthca_ud_seg, dqpn);
	cost_note_wqe(side, wqe->bytes + data, wqe->size - data);
}

/* A WQE's link is in the one before it. */
static void
complete(enum cost_side side, const struct cost_workload *workload,
	 const struct cost_request *request)
{
	struct card_qp *qp = &qps[side][request->qp];
	enum rnic_side queue = cost_queue(workload);
	struct rig_ring *place = &qp->rings[queue];
	struct mthca_cqe cqe;
	struct rig_wqe wqe;

	cost_note_wqe(side, place->buffer + place->last, offsetof(struct mthca_next_seg, flags));
	wqe = rig_take_wqe(place);
	note(side, &wqe, queue == RNIC_SIDE_SEND && workload->type == RNIC_QP_UD);
	cqe = rig_cqe(qp->num, queue, &wqe, workload->size);
	if (request->opcode == RNIC_OP_RECV_WRITE_IMM)
		cqe.opcode = RNIC_IB_WRITE_ONLY_IMM;
	if (queue == RNIC_SIDE_RECV || mthca_get(wqe.bytes, MTHCA_WQE_SIGNALED))
		rig_put_cqe(&cqs[side], cqe);
}

const struct cost_card cost_cards[] = {
	{"mthca", "pci:v000015B3d00006282sv000015B3sd00006282bc0Csc06i00", MTHCA_UVERBS_ABI_VERSION,
	 answer, map, attach, complete},
	{NULL},
};
