/* SPDX-License-Identifier: BSD-3-Clause
 * Answering the subnet manager, which alone gives a port its LID and makes it active. The agent
 * that it talks to is in the firmware, but its packets come to QP0, so the control thread carries
 * them there and back (Linux: mthca_process_mad(), and core/smi.c for directed routes).
 */

#include "mthca.h"
#include "wire/roce.h"
#include "wire/smp.h"

#define DEPTH       64U
#define TURN        16U  /* CQEs, most of which cost a command */
#define SLOT_SIZE   512U /* the receives' slots come first, then the sends' */
#define HEADER_SIZE (RNIC_LRH_SIZE + sizeof(struct rnic_bth) + sizeof(struct rnic_deth))

static struct rnic_sge
slot(const struct mthca_agent *agent, enum rnic_side side, uint64_t position)
{
	uintptr_t offset = (side * DEPTH + position % DEPTH) * SLOT_SIZE;

	return (struct rnic_sge){(void *)offset, SLOT_SIZE, agent->packets.key.value};
}

static uint8_t *
slot_bytes(const struct mthca_agent *agent, struct rnic_sge sge)
{
	return RTE_PTR_ADD(agent->packets.dma.addr, (uintptr_t)sge.addr);
}

static void
post_receives(struct mthca_agent *agent)
{
	struct rnic_hw_qp *qp = &agent->qp.path.hw;
	struct rnic_recv_wr wr;

	do
		rnic_prep_recv(&wr, 0, slot(agent, RNIC_SIDE_RECV, qp->wq[RNIC_SIDE_RECV].head));
	while (rnic_recv_burst(&qp->qp, &wr, 1));
}

/* QP0 takes whole packets. The card adds the port's LID to ours, and the checksums. */
static void
send_smp(struct mthca_hca *hca, const struct rnic_smp *smp, uint16_t lid, uint8_t sl)
{
	struct mthca_agent *agent = &hca->agent;
	const struct rnic_wq *sq = &agent->qp.path.hw.wq[RNIC_SIDE_SEND];
	bool permissive = lid == RNIC_IB_PERMISSIVE_LID;
	struct rnic_ib_path path = {.infiniband = true,
				    .pkey = RNIC_IB_DEFAULT_PKEY,
				    .sl = sl,
				    .vl = RNIC_IB_MANAGEMENT_VL,
				    .src_lid = permissive ? lid : 0,
				    .dst_lid = lid};
	struct rnic_sge packet = slot(agent, RNIC_SIDE_SEND, sq->head);
	const struct rnic_sge parts[] = {
		{packet.addr, HEADER_SIZE, packet.lkey},
		{RTE_PTR_ADD(packet.addr, HEADER_SIZE), sizeof(*smp), packet.lkey},
	};
	uint64_t flags = MTHCA_MASK(MTHCA_WQE_SIGNALED) | MTHCA_MASK(MTHCA_MLX_VL15) |
			 MTHCA_SET(MTHCA_MLX_SLR, permissive) | MTHCA_SET(MTHCA_MLX_SL, sl);

	if (rnic_wq_outstanding(sq) == DEPTH) {
		hca->counters.smps_dropped++;
		return;
	}
	rnic_mad_frame_build(slot_bytes(agent, packet), &path, (uint32_t)sq->head, smp);
	mthca_post_packet(&agent->qp.path, flags << 32 | MTHCA_SET(MTHCA_MLX_RLID, lid), parts);
	hca->counters.smps_sent++;
}

/* We are no switch, so a directed route must end here. This takes its last step. */
static bool
arrive(struct rnic_smp *smp, uint8_t port)
{
	if (be16toh(smp->status) & RNIC_SMP_RETURNING || smp->hop_count >= RNIC_SMP_MAX_HOPS)
		return false;
	if (smp->hop_pointer == smp->hop_count && smp->directed_dlid == RNIC_IB_PERMISSIVE_LID) {
		if (smp->hop_count)
			smp->return_path[smp->hop_count] = port;
		smp->hop_pointer++;
	}
	return smp->hop_pointer == smp->hop_count + 1;
}

/* Turns a request into its answer. With the sender named, the firmware checks the M_Key. */
static bool
ask_firmware(struct mthca_hca *hca, struct rnic_smp *smp, const struct mthca_cqe *cqe)
{
	uint16_t attribute = be16toh(smp->attribute);
	void *inbox = mthca_new_inbox(hca);

	if (attribute == RNIC_SMP_SM_INFO || attribute >= RNIC_SMP_FIRST_VENDOR_ATTRIBUTE) {
		smp->method = RNIC_SMP_RESPONSE;
		smp->status = htobe16(RNIC_SMP_UNSUPPORTED);
		return true;
	}
	memcpy(inbox, smp, sizeof(*smp));
	mthca_put(inbox, MTHCA_MAD_RQPN, mthca_get(cqe, MTHCA_CQE_RQPN));
	mthca_put(inbox, MTHCA_MAD_SL, mthca_get(cqe, MTHCA_CQE_SL));
	mthca_put(inbox, MTHCA_MAD_PATH_BITS, mthca_get(cqe, MTHCA_CQE_PATH_BITS));
	mthca_put(inbox, MTHCA_MAD_RLID, be16toh(cqe->rlid));
	if (MTHCA_CALL(hca, MAD_IFC, hca->inbox_iova, hca->outbox_iova,
		       MTHCA_SET(MTHCA_MAD_IFC_SLID, be16toh(cqe->rlid)) | hca->port.number,
		       MTHCA_MAD_HAS_SENDER, MTHCA_STATUS_BAD_PKT) != 0)
		return false;
	memcpy(smp, hca->outbox, sizeof(*smp));
	return true;
}

/* Returns false if the packet is dropped. */
static bool
relay(struct mthca_hca *hca, struct rnic_smp smp, const struct mthca_cqe *cqe)
{
	bool directed = smp.class == RNIC_SMP_DIRECTED;
	bool sets_port = smp.method == RNIC_SMP_SET && be16toh(smp.attribute) == RNIC_SMP_PORT_INFO;
	uint8_t method = smp.method;

	if (smp.base_version != RNIC_SMP_VERSION ||
	    !(directed ? arrive(&smp, hca->port.number) : smp.class == RNIC_SMP_LID_ROUTED))
		return false;
	/* The firmware's own traps come from LID 0, and are for the manager. */
	if (method == RNIC_SMP_TRAP && cqe->rlid == 0 && hca->port.manager_lid) {
		send_smp(hca, &smp, hca->port.manager_lid, hca->port.manager_sl);
		return true;
	}
	if ((method != RNIC_SMP_GET && method != RNIC_SMP_SET && method != RNIC_SMP_TRAP_REPRESS) ||
	    !ask_firmware(hca, &smp, cqe))
		return false;
	if (directed) {
		smp.status |= htobe16(RNIC_SMP_RETURNING);
		smp.hop_pointer = smp.hop_count;
	}
	if (method != RNIC_SMP_TRAP_REPRESS)
		send_smp(hca, &smp, be16toh(cqe->rlid), mthca_get(cqe, MTHCA_CQE_SL));
	/* A new LID gives no event. */
	if (sets_port)
		mthca_port_refresh(hca);
	return true;
}

static int
start_qp(struct mthca_hca *hca)
{
	struct mthca_agent *agent = &hca->agent;
	struct rnic_cq *cq = &agent->cq.path.hw.cq;
	struct rnic_qp *qp = &agent->qp.path.hw.qp;
	int ret;

	agent->qp = (struct mthca_qp){.service = MTHCA_SERVICE_MLX};
	qp->dev = &hca->hw.dev;
	qp->pd = &hca->own_pd.pd;
	qp->num = mthca_first_special_qp(hca) + hca->port.number - 1;
	qp->conf = rnic_qp_defaults(cq);
	qp->conf.recv_cq = cq;
	qp->conf.send_depth = qp->conf.recv_depth = DEPTH;
	ret = mthca_qp_build(hca, &agent->qp)
		?: mthca_connect_endpoint(qp, NULL, NULL)
		?: (hca->port.started ? 0 : mthca_port_start(hca))
		?: mthca_start_sending(qp, NULL);
	if (ret == 0)
		post_receives(agent);
	return ret;
}

/* Returns false if the CQ is empty. */
static bool
next_cqe(struct mthca_agent *agent, struct mthca_cqe *cqe)
{
	struct mthca_completion_queue *cq = &agent->cq.path;
	struct mthca_cqe *next = &cq->ring[cq->consumed & cq->mask];

	if (!mthca_entry_is_ours(next))
		return false;
	*cqe = *next;
	mthca_entry_give_back(next);
	mthca_cq_consume(cq, cq->consumed + 1);
	return true;
}

/* Anyone on the subnet can stop QP0 with a packet that is too long, so it is made anew. */
static void
restart_qp(struct mthca_hca *hca)
{
	struct mthca_agent *agent = &hca->agent;
	struct mthca_cqe old;

	hca->counters.qp0_restarts++;
	mthca_qp_dismantle(hca, &agent->qp);
	for (uint32_t i = 0; i < agent->cq.path.mask && next_cqe(agent, &old); i++)
		;
	if (start_qp(hca) < 0 && !hca->hw.dead)
		rnic_hw_fail(&hca->hw, "QP0 cannot be restarted to answer the subnet manager");
}

/* Every request of QP0 gets a CQE, in order. Returns false for a failure. */
static bool
take_cqe(struct mthca_hca *hca, const struct mthca_cqe *cqe)
{
	struct mthca_agent *agent = &hca->agent;
	enum rnic_side side = mthca_cqe_side(cqe);
	struct rnic_wq *wq = &agent->qp.path.hw.wq[side];
	const uint8_t *packet = slot_bytes(agent, slot(agent, side, wq->tail));

	if (mthca_cqe_failed(cqe) || rnic_wq_outstanding(wq) == 0)
		return false;
	wq->tail++;
	if (side == RNIC_SIDE_SEND)
		return true;
	hca->counters.smps_received++;
	if (be32toh(cqe->byte_count) != RNIC_GRH_SIZE + RNIC_MAD_SIZE ||
	    !relay(hca, *(const struct rnic_smp *)(packet + RNIC_GRH_SIZE), cqe))
		hca->counters.smps_dropped++;
	post_receives(agent);
	return true;
}

/* Arming with CQEs left brings the next event at once, so a flood cannot keep the lock. */
static void
take_turn(struct rnic_timer *timer)
{
	struct mthca_hca *hca = container_of(timer, struct mthca_hca, agent.turn);
	struct mthca_cqe cqe;

	for (uint32_t i = 0; i < TURN && !hca->hw.dead && next_cqe(&hca->agent, &cqe); i++)
		if (!take_cqe(hca, &cqe))
			restart_qp(hca);
	if (!hca->hw.dead)
		mthca_cq_arm(&hca->agent.cq.path.hw.cq, false);
}

void
mthca_agent_wake(struct mthca_hca *hca)
{
	rnic_loop_set_timer(hca->hw.dev.loop, &hca->agent.turn, rnic_now_ns());
}

/* Nothing here needs QP1, so it is named as in Linux but stays in reset. */
static int
name_special_qps(struct mthca_hca *hca)
{
	int ret = 0;

	hca->agent.configured = true;
	for (uint32_t type = 0; ret == 0 && type < MTHCA_SPECIAL_QPS; type++)
		ret = MTHCA_CALL(hca, CONF_SPECIAL_QP,
				 .modifier = mthca_first_special_qp(hca) + 2 * type,
				 .op_modifier = type);
	return ret;
}

int
mthca_agent_start(struct mthca_hca *hca)
{
	struct mthca_agent *agent = &hca->agent;
	struct rnic_cq *cq = &agent->cq.path.hw.cq;

	agent->turn.expired = take_turn;
	*cq = (struct rnic_cq){.dev = &hca->hw.dev, .depth = RNIC_SIDES * DEPTH};
	return name_special_qps(hca)
		?: mthca_buffer_create(hca, &hca->own_pd.pd, RNIC_SIDES * DEPTH * SLOT_SIZE,
				       RNIC_ACCESS_LOCAL_WRITE, &agent->packets)
		?: mthca_cq_create(cq)
		?: start_qp(hca)
		?: mthca_cq_arm(cq, false)
		?: mthca_port_refresh(hca);
}

void
mthca_agent_stop(struct mthca_hca *hca)
{
	struct mthca_agent *agent = &hca->agent;

	mthca_qp_dismantle(hca, &agent->qp);
	mthca_port_stop(hca);
	if (agent->cq.on_card)
		mthca_cq_destroy(&agent->cq.path.hw.cq);
	rnic_loop_cancel_timer(hca->hw.dev.loop, &agent->turn);
	mthca_buffer_destroy(hca, &agent->packets);
	for (uint32_t type = 0; agent->configured && type < MTHCA_SPECIAL_QPS; type++)
		MTHCA_TAKE_BACK(hca, CONF_SPECIAL_QP, .op_modifier = type);
}
