/* SPDX-License-Identifier: BSD-3-Clause
 * A T6 for the cxgb4 PMD and for libcxgb4, which gets the sizes that iw_cxgb4 would give it.
 */

#include <rdma/cxgb4-abi.h>
#include <rdma/ib_user_verbs.h>

#include "cost.h"
#include "cxgb4_rig.h"

#define PAGE     4096
#define QID_MASK 7

/* What the provider maps, as pages of the device. */
enum {
	STATUS_PAGE = 1,
	DOORBELLS,
	CQ_RING,
	SQ_RING,
	RQ_RING
};

/* iw_cxgb4's t4_dev_status_page. */
struct status_page {
	uint64_t flags, qp_start, qp_size, cq_start, cq_size;
};

static struct {
	struct rig_ring queues[RNIC_SIDES];
	struct rig_cq_ring cq;
	uint32_t qp_num, received;
} cards[COST_SIDES];

static void
attach(struct rnic_qp *qp, struct rnic_cq *cq)
{
	memcpy(cards[COST_OURS].queues, rig_qp(qp)->card, sizeof(cards[COST_OURS].queues));
	cards[COST_OURS].cq = rig_cq(cq)->card;
	cards[COST_OURS].qp_num = rnic_qp_num(qp);
}

static void
create_cq(const struct ib_uverbs_create_cq *request, struct ib_uverbs_create_cq_resp *core)
{
	uint32_t entries = 2 * RTE_ALIGN_CEIL(request->cqe + 2, 16) - 1;
	size_t size = RTE_ALIGN_CEIL((entries + 1) * sizeof(struct cxgb4_cqe), PAGE);

	cards[COST_VENDOR].cq = rig_cq_ring(cost_pages(size), entries);
	*(struct c4iw_create_cq_resp *)(core + 1) = (struct c4iw_create_cq_resp){
		.key = CQ_RING * PAGE,
		.gts_key = DOORBELLS * PAGE,
		.memsize = size,
		.cqid = RIG_FIRST_QID,
		.size = entries,
		.qid_mask = QID_MASK,
		.flags = C4IW_64B_CQE,
	};
}

/* Returns the size of the ring's memory, which has room for its status page. */
static size_t
create_ring(enum rnic_side side, uint32_t slots)
{
	size_t size = RTE_ALIGN_CEIL(slots * sizeof(union cxgb4_slot), PAGE) + PAGE;

	cards[COST_VENDOR].queues[side] = rig_ring(cost_pages(size), slots);
	return size;
}

static void
create_qp(const struct ib_uverbs_create_qp *request, struct ib_uverbs_create_qp_resp *core)
{
	uint32_t sends = request->max_send_wr + 1, receives = request->max_recv_wr + 1;

	core->qpn = cards[COST_VENDOR].qp_num = RIG_FIRST_QID;
	*(struct c4iw_create_qp_resp *)(core + 1) = (struct c4iw_create_qp_resp){
		.sq_key = SQ_RING * PAGE,
		.rq_key = RQ_RING * PAGE,
		.sq_db_gts_key = DOORBELLS * PAGE,
		.rq_db_gts_key = DOORBELLS * PAGE,
		.sq_memsize = create_ring(RNIC_SIDE_SEND, sends * T4_SQ_NUM_SLOTS),
		.rq_memsize = create_ring(RNIC_SIDE_RECV, receives * T4_RQ_NUM_SLOTS),
		.sqid = core->qpn,
		.rqid = core->qpn + 1,
		.sq_size = sends,
		.rq_size = receives,
		.qid_mask = QID_MASK,
	};
}

static void
answer(uint32_t command, const void *request, void *response)
{
	struct ib_uverbs_get_context_resp *context = response;

	if (command == IB_USER_VERBS_CMD_GET_CONTEXT)
		*(struct c4iw_alloc_ucontext_resp *)(context + 1) =
			(struct c4iw_alloc_ucontext_resp){STATUS_PAGE * PAGE, PAGE};
	else if (command == IB_USER_VERBS_CMD_QUERY_DEVICE)
		((struct ib_uverbs_query_device_resp *)response)->vendor_part_id = 0x6401;
	else if (command == IB_USER_VERBS_CMD_CREATE_CQ)
		create_cq(request, response);
	else if (command == IB_USER_VERBS_CMD_CREATE_QP)
		create_qp(request, response);
}

static void *
map(uint64_t offset, size_t length)
{
	static struct status_page status = {0, RIG_FIRST_QID, RIG_QIDS, RIG_FIRST_QID, RIG_QIDS};

	switch (offset / PAGE) {
	case STATUS_PAGE:
		return &status;
	case CQ_RING:
		return cards[COST_VENDOR].cq.start;
	case SQ_RING:
		return cards[COST_VENDOR].queues[RNIC_SIDE_SEND].start;
	case RQ_RING:
		return cards[COST_VENDOR].queues[RNIC_SIDE_RECV].start;
	default:
		return cost_pages(length);
	}
}

/* The index is only echoed, and libcxgb4 leaves half of a WRITE's immediate data unset. */
static void
note(enum cost_side side, struct rig_wqe *wqe)
{
	union cxgb4_slot *first = &wqe->slots[0];

	first->hdr.wrid = 0;
	if (first->hdr.opcode == FW_RI_RDMA_WRITE_WR)
		first->write.imm_data_lo = 0;
	cost_note_wqe(side, wqe->slots, wqe->size);
}

static void
complete(enum cost_side side, const struct cost_workload *workload)
{
	bool receives = workload->opcode == RNIC_OP_RECV;
	struct rig_ring *ring = &cards[side].queues[receives ? RNIC_SIDE_RECV : RNIC_SIDE_SEND];
	uint32_t qp_num = cards[side].qp_num;

	for (unsigned int i = 0; i < COST_ROUND; i++) {
		struct rig_wqe wqe = rig_take_wqe(ring);

		if (receives)
			rig_put_cqe(&cards[side].cq,
				    rig_recv_cqe(qp_num, ++cards[side].received, workload->size));
		else if (rig_wants_cqe(&wqe))
			rig_put_cqe(&cards[side].cq, rig_send_cqe(qp_num, &wqe));
		note(side, &wqe);
	}
}

const struct cost_card cost_card = {
	.device = "rnic_rig0",
	.attach = attach,
	.modalias = "pci:v00001425d00006401sv00001425sd00000000bc02sc00i00",
	.abi_version = C4IW_UVERBS_ABI_VERSION,
	.answer = answer,
	.map = map,
	.complete = complete,
};
