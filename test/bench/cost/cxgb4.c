/* SPDX-License-Identifier: BSD-3-Clause
 * A T6 for the cxgb4 PMD and for libcxgb4, which gets the sizes that iw_cxgb4 would give it.
 */

#include <rdma/cxgb4-abi.h>
#include <rdma/ib_user_verbs.h>

#include "cost.h"
#include "cxgb4_rig.h"

#define PAGE     4096
#define QID_MASK 7
#define QIDS     (1 << 20)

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

struct card_qp {
	struct rig_ring rings[RNIC_SIDES];
	uint32_t num, received;
	struct t4_cqe late; /* a READ's, if it has a header */
};

static struct card_qp qps[COST_SIDES][COST_MAX_QPS], made; /* the provider's last */
static struct rig_cq_ring cqs[COST_SIDES];
static uint32_t next_qid = RIG_FIRST_QP;

static void
attach(unsigned int index, struct rnic_qp *qp)
{
	qps[COST_VENDOR][index] = made;
	qps[COST_OURS][index] =
		(struct card_qp){{rig_qp(qp)->card[0], rig_qp(qp)->card[1]}, qp->num};
	cqs[COST_OURS] = rig_cq(qp->conf.cq)->card;
}

static void
create_cq(const struct ib_uverbs_create_cq *request, struct ib_uverbs_create_cq_resp *core)
{
	uint32_t entries = 2 * RTE_ALIGN_CEIL(request->cqe + 2, 16) - 1;
	size_t size = RTE_ALIGN_CEIL((entries + 1) * sizeof(struct cxgb4_cqe), PAGE);

	cqs[COST_VENDOR] = rig_cq_ring(cost_pages(size), entries);
	*(struct c4iw_create_cq_resp *)(core + 1) = (struct c4iw_create_cq_resp){
		.key = CQ_RING * PAGE,
		.gts_key = DOORBELLS * PAGE,
		.memsize = size,
		.cqid = next_qid++,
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

	made.rings[side] = rig_ring(cost_pages(size), slots);
	return size;
}

static void
create_qp(const struct ib_uverbs_create_qp *request, struct ib_uverbs_create_qp_resp *core)
{
	uint32_t sends = request->max_send_wr + 1, receives = request->max_recv_wr + 1;

	core->qpn = made.num = next_qid;
	next_qid += RNIC_SIDES;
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
		.flags = C4IW_QPF_WRITE_W_IMM,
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
	static struct status_page status = {0, RIG_FIRST_QP, QIDS, RIG_FIRST_QP, QIDS};

	switch (offset / PAGE) {
	case STATUS_PAGE:
		return &status;
	case CQ_RING:
		return cqs[COST_VENDOR].start;
	case SQ_RING:
		return made.rings[RNIC_SIDE_SEND].start;
	case RQ_RING:
		return made.rings[RNIC_SIDE_RECV].start;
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
put_late(enum cost_side side, struct card_qp *qp)
{
	if (qp->late.header)
		rig_put_cqe(&cqs[side], qp->late);
	qp->late.header = 0;
}

/* A READ takes a round trip, so its CQE comes after that of the next send. */
static void
complete(enum cost_side side, const struct cost_workload *workload,
	 const struct cost_request *request)
{
	struct card_qp *qp = &qps[side][request->qp];
	struct rig_wqe wqe = rig_take_wqe(&qp->rings[cost_queue(workload)]);

	if (cost_queue(workload) == RNIC_SIDE_RECV) {
		struct t4_cqe cqe = rig_recv_cqe(qp->num, ++qp->received, workload->size);

		if (request->opcode == RNIC_OP_RECV_WRITE_IMM)
			cqe.header = htobe32(T4_SET(CQE_QPID, qp->num) | FW_RI_WRITE_IMMEDIATE);
		rig_put_cqe(&cqs[side], cqe);
	} else if (request->opcode == RNIC_OP_READ) {
		put_late(side, qp);
		qp->late = rig_send_cqe(qp->num, &wqe);
	} else if (rig_wants_cqe(&wqe)) {
		rig_put_cqe(&cqs[side], rig_send_cqe(qp->num, &wqe));
		put_late(side, qp);
	}
	if (request->last)
		put_late(side, qp);
	note(side, &wqe);
}

const struct cost_card cost_cards[] = {
	{"cxgb4", "pci:v00001425d00006401sv00001425sd00000000bc02sc00i00", C4IW_UVERBS_ABI_VERSION,
	 answer, map, attach, complete},
	{NULL},
};
