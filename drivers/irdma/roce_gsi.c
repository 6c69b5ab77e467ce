/* SPDX-License-Identifier: BSD-3-Clause
 * QP 1, which carries the connection manager's datagrams. It runs on the ordinary data path, and
 * whoever holds `dev->lock` is its owner.
 */

#include "base/addr.h"
#include "roce.h"

#define RECEIVES     1023
#define RECEIVE_SIZE (RNIC_GRH_SIZE + RNIC_MAD_SIZE)
/* Every receive goes on here, since a datagram that did not fit would close the QP. */
#define SPILL_SIZE 4096
#define SENDS_AT   SPILL_SIZE
#define RECEIVE_AT (SENDS_AT + IRDMA_MADS_UNDER_WAY * RNIC_MAD_SIZE)
/* A card that its link holds up loses datagrams after this long. The protocol sends them again. */
#define SLOT_WAIT_MS 20

static struct rnic_qp *
qp_of(struct irdma_gsi *gsi)
{
	return &gsi->qp.qp.path.hw.qp;
}

static struct rnic_cq *
cq_of(struct irdma_gsi *gsi, enum rnic_side side)
{
	return &gsi->cq[side].path.hw.cq;
}

static struct rnic_sge
buffer_at(const struct irdma_gsi *gsi, size_t offset, uint32_t length)
{
	return (struct rnic_sge){(void *)(uintptr_t)(gsi->buffers.iova + offset), length, 0};
}

/* A receive's id is the offset of its buffer. */
static void
post_receive(struct irdma_gsi *gsi, size_t offset)
{
	struct rnic_sge list[] = {buffer_at(gsi, offset, RECEIVE_SIZE),
				  buffer_at(gsi, 0, SPILL_SIZE)};
	struct rnic_recv_wr wr = {.id = offset};

	rnic_recv_wr_set_list(&wr, list, RTE_DIM(list));
	rnic_recv_burst(qp_of(gsi), &wr, 1);
}

static bool
take_mad(struct irdma_roce *roce, const struct rnic_wc *wc)
{
	const struct irdma_completion_queue *cq = &roce->gsi.cq[RNIC_SIDE_RECV].path;
	const uint8_t *buffer = RTE_PTR_ADD(roce->gsi.buffers.addr, wc->id);
	struct rnic_ib_path from = roce->path;
	struct rnic_endpoint sender;
	uint8_t mad[RNIC_MAD_SIZE];

	if (wc->length != RECEIVE_SIZE || !rnic_mac_is_unicast(cq->source_mac) ||
	    (cq->source_tci & RNIC_VLAN_ID_MASK) != roce->card.net.vlan)
		return false;
	rnic_endpoint_from_wc(wc, buffer, &sender);
	memcpy(from.dst.ip, sender.gid, sizeof(from.dst.ip));
	memcpy(from.dst_mac, cq->source_mac, RNIC_MAC_SIZE);
	memcpy(mad, buffer + RNIC_GRH_SIZE, sizeof(mad));
	return rnic_addr_is_ipv4(&from.dst) == rnic_addr_is_ipv4(&from.src) &&
	       rnic_ibcm_input(roce->cm, &from, mad, sizeof(mad));
}

/* Armed first, so that whatever this leaves unread comes with a notification. */
static void
take_mads(struct irdma_card *card)
{
	struct irdma_roce *roce = irdma_roce(&card->hw.dev);
	struct rnic_cq *cq = cq_of(&roce->gsi, RNIC_SIDE_RECV);
	struct rnic_wc wc;

	irdma_cq_arm(cq, false);
	for (int left = RECEIVES; left && !card->hw.dead && rnic_poll_burst(cq, &wc, 1); left--) {
		/* A peer that refuses a request disconnects next, and the refusal says more. */
		irdma_take_async_events(card);
		if (take_mad(roce, &wc))
			roce->mads_received++;
		else
			roce->mads_dropped++;
		post_receive(&roce->gsi, wc.id);
	}
}

static bool
find_free_slot(struct irdma_gsi *gsi, unsigned int *slot)
{
	uint64_t deadline = rnic_deadline_ms(SLOT_WAIT_MS);
	unsigned int pause_us = 0;

	for (;; rnic_hw_pause(&pause_us)) {
		struct rnic_wc wc;

		while (rnic_poll_burst(cq_of(gsi, RNIC_SIDE_SEND), &wc, 1))
			gsi->busy_slots &= ~RTE_BIT64(wc.id);
		if (~gsi->busy_slots) {
			*slot = rte_bsf64(~gsi->busy_slots);
			return true;
		}
		if (rnic_now_ns() >= deadline)
			return false;
	}
}

static int
address_slot(struct irdma_roce *roce, struct irdma_roce_ah *ah, const struct rnic_ib_path *path)
{
	if (ah->live && rnic_addr_same_ip(&ah->path.dst, &path->dst) &&
	    memcmp(ah->path.dst_mac, path->dst_mac, RNIC_MAC_SIZE) == 0)
		return 0;
	irdma_ah_close(roce, ah);
	ah->address.ah.pd = &roce->gsi.pd.pd;
	ah->path = roce->path;
	ah->path.dst = path->dst;
	memcpy(ah->path.dst_mac, path->dst_mac, RNIC_MAC_SIZE);
	return irdma_ah_open(roce, ah);
}

void
irdma_send_mad(void *arg, const struct rnic_ib_path *path, const uint8_t mad[RNIC_MAD_SIZE])
{
	struct irdma_roce *roce = arg;
	struct irdma_gsi *gsi = &roce->gsi;
	unsigned int slot;
	struct rnic_wr wr;
	size_t offset;

	if (roce->card.hw.dead || !find_free_slot(gsi, &slot) ||
	    address_slot(roce, &gsi->ahs[slot], path) < 0) {
		roce->mads_dropped++;
		return;
	}
	offset = SENDS_AT + (size_t)slot * RNIC_MAD_SIZE;
	memcpy(RTE_PTR_ADD(gsi->buffers.addr, offset), mad, RNIC_MAD_SIZE);
	rnic_prep_send(&wr, slot, buffer_at(gsi, offset, RNIC_MAD_SIZE), RNIC_WR_SIGNALED);
	rnic_wr_set_ud(&wr, &gsi->ahs[slot].address.ah, RNIC_IB_QP_GSI, RNIC_IB_GSI_QKEY);
	if (qp_of(gsi)->connected_send(qp_of(gsi), &wr, 1)) {
		gsi->busy_slots |= RTE_BIT64(slot);
		roce->mads_sent++;
	}
}

static int
make_cq(struct irdma_roce *roce, enum rnic_side side, uint32_t depth)
{
	struct rnic_cq *cq = cq_of(&roce->gsi, side);
	int ret;

	*cq = (struct rnic_cq){.dev = &roce->card.hw.dev, .depth = depth};
	ret = irdma_cq_create(cq);
	roce->gsi.cqs_made += ret == 0;
	return ret;
}

static int
make_qp(struct irdma_roce *roce)
{
	struct irdma_gsi *gsi = &roce->gsi;
	struct rnic_qp *qp = qp_of(gsi);

	*qp = (struct rnic_qp){
		.num = RNIC_IB_QP_GSI,
		.conf = {.type = RNIC_QP_UD,
			 .cq = cq_of(gsi, RNIC_SIDE_SEND),
			 .recv_cq = cq_of(gsi, RNIC_SIDE_RECV),
			 .send_depth = IRDMA_MADS_UNDER_WAY,
			 .recv_depth = RECEIVES,
			 .max_send_sge = 1,
			 .max_recv_sge = 2,
			 .qkey = RNIC_IB_GSI_QKEY},
		.dev = &roce->card.hw.dev,
		.pd = &gsi->pd.pd,
		.opcodes = 1U << RNIC_OP_SEND,
		.max_message = RNIC_MAD_SIZE,
	};
	return irdma_qp_create_numbered(&gsi->qp.qp);
}

int
irdma_gsi_start(struct irdma_roce *roce)
{
	struct irdma_gsi *gsi = &roce->gsi;
	struct rnic_dev *dev = &roce->card.hw.dev;
	int ret;

	gsi->pd.pd.dev = dev;
	ret = irdma_pd_create(&gsi->pd.pd)
		?: rnic_dma_alloc(dev, RECEIVE_AT + RECEIVES * RECEIVE_SIZE, 0, &gsi->buffers)
		?: make_cq(roce, RNIC_SIDE_RECV, RECEIVES)
		?: make_cq(roce, RNIC_SIDE_SEND, IRDMA_MADS_UNDER_WAY)
		?: make_qp(roce);
	if (ret < 0)
		return ret;
	gsi->has_qp = true;
	for (size_t i = 0; i < RECEIVES; i++)
		post_receive(gsi, RECEIVE_AT + i * RECEIVE_SIZE);
	gsi->cq[RNIC_SIDE_RECV].notified = take_mads;
	return irdma_cq_arm(cq_of(gsi, RNIC_SIDE_RECV), false);
}

void
irdma_gsi_stop(struct irdma_roce *roce)
{
	struct irdma_gsi *gsi = &roce->gsi;

	if (gsi->has_qp) {
		if (!roce->card.hw.dead)
			irdma_qp_abort(&gsi->qp.qp.path.hw);
		irdma_qp_destroy_numbered(&gsi->qp.qp);
	}
	for (size_t slot = 0; slot < RTE_DIM(gsi->ahs); slot++)
		irdma_ah_close(roce, &gsi->ahs[slot]);
	for (unsigned int side = 0; side < gsi->cqs_made; side++)
		irdma_cq_destroy(cq_of(gsi, side));
	rnic_dma_free(&roce->card.hw.dev, &gsi->buffers);
}
