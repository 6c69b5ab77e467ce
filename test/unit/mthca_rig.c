/* SPDX-License-Identifier: BSD-3-Clause */

#include "mthca_rig.h"

#include <stdlib.h>

#include "rig.h"
#include "wire/ib.h"

#define UAR_SIZE 4096

struct rig_dev {
	struct rnic_hw_dev hw;
	struct mthca_uar uar;
	uint32_t qps; /* numbers that were handed out */
};

struct rig_wqe
rig_take_wqe(struct rig_ring *ring)
{
	const uint8_t *link = ring->buffer + ring->last;

	ring->last = mthca_get(link, MTHCA_NEXT_ADDRESS) * MTHCA_WQE_ALIGN;
	return (struct rig_wqe){ring->buffer + ring->last, ring->last,
				mthca_get(link, MTHCA_NEXT_SIZE) * MTHCA_WQE_UNIT,
				mthca_get(link, MTHCA_NEXT_OPCODE),
				mthca_get(link, MTHCA_NEXT_FENCE)};
}

struct mthca_cqe
rig_cqe(uint32_t qp_num, enum rnic_side side, const struct rig_wqe *wqe, uint32_t length)
{
	struct mthca_cqe cqe = {htobe32(qp_num), .byte_count = htobe32(length),
				.wqe = htobe32(wqe->offset),
				.opcode = side == RNIC_SIDE_SEND ? wqe->opcode : RNIC_IB_SEND_ONLY};

	mthca_put(&cqe, MTHCA_CQE_IS_SEND, side == RNIC_SIDE_SEND);
	return cqe;
}

void
rig_put_cqe(struct rig_cq_ring *ring, struct mthca_cqe cqe)
{
	struct mthca_cqe *entry = &ring->start[ring->written++ & ring->mask];

	if (mthca_entry_is_ours(entry))
		abort();
	*entry = cqe;
}

static struct rig_dev *
rig_dev(struct rnic_dev *dev)
{
	return container_of(dev, struct rig_dev, hw.dev);
}

static int
cq_create(struct rnic_cq *base)
{
	struct rig_cq *cq = rig_cq(base);
	uint32_t entries = mthca_cq_entries(base->depth);

	cq->card = (struct rig_cq_ring){rig_pages((size_t)entries * MTHCA_ENTRY_SIZE), entries - 1};
	cq->path.uar = rig_dev(base->dev)->uar;
	cq->path.consumer_record = &cq->records[0];
	cq->path.arm_record = &cq->records[1];
	mthca_cq_start(&cq->path, cq->card.start, entries);
	return 0;
}

static void
cq_destroy(struct rnic_cq *cq)
{
	free(rig_cq(cq)->card.start);
}

static int
qp_create(struct rnic_qp *base)
{
	struct rig_dev *dev = rig_dev(base->dev);
	struct rig_qp *qp = rig_qp(base);
	int ret = rnic_hw_qp_init(&qp->path.hw);
	uint8_t *buffer;

	if (ret < 0)
		return ret;
	base->num = RIG_FIRST_QP + dev->qps++;
	buffer = rig_pages(mthca_lay_out_rings(&qp->path));
	qp->path.uar = dev->uar;
	mthca_qp_start(&qp->path, buffer);
	for (int side = 0; side < RNIC_SIDES; side++) {
		qp->path.ring[side].record = &qp->records[side];
		qp->card[side] = (struct rig_ring){
			buffer, RTE_PTR_DIFF(mthca_wqe(&qp->path, side, UINT64_MAX), buffer)};
	}
	rnic_hw_qp_publish(&qp->path.hw, &dev->hw.qp_table);
	return 0;
}

static void
qp_destroy(struct rnic_qp *base)
{
	struct mthca_queue_pair *qp = mthca_queue_pair(base);

	mthca_qp_stop(qp);
	rnic_hw_qp_fini(&qp->hw, &rig_dev(base->dev)->hw.qp_table);
	free(qp->ring[RNIC_SIDE_RECV].start);
}

static void
abort_qp(struct rnic_hw_qp *qp)
{
	rig_disconnect(&qp->qp);
}

static void
close_dev(struct rnic_dev *dev)
{
	rnic_hw_dev_fini(&rig_dev(dev)->hw);
	free(rig_dev(dev)->uar.bar.mapped);
}

static int
probe(struct rnic_dev *base, const struct rnic_devargs *args __rte_unused)
{
	static const struct rnic_dev_ops ops = {
		.cq_size = sizeof(struct rig_cq),
		.qp_size = sizeof(struct rig_qp),
		.close = close_dev,
		.cq_create = cq_create,
		.cq_destroy = cq_destroy,
		.qp_create = qp_create,
		.qp_destroy = qp_destroy,
		.qp_dump = mthca_qp_dump,
		.qp_stats = rnic_hw_qp_stats,
		.qp_disconnect = rig_disconnect,
		.qp_drain = rig_drain,
		.connect_endpoint = rig_connect_endpoint,
	};
	static const struct rnic_hw_ops hw_ops = {.abort_qp = abort_qp};
	struct rnic_dev_info *info = &base->info;

	base->ops = &ops;
	mthca_describe_queues(info, MTHCA_MAX_WQE_SIZE, UINT32_MAX);
	info->caps |= RNIC_CAP_UC | RNIC_CAP_UD | RNIC_CAP_ATOMIC;
	info->mtu = 256;
	info->max_qps = info->max_cqs = RIG_QPS;
	info->max_send_depth = info->max_recv_depth = info->max_cq_depth = MTHCA_MAX_QP_DEPTH;
	info->max_initiator_depth = info->max_responder_depth = 16;
	rig_dev(base)->uar.bar = (struct rnic_bar){rig_pages(UAR_SIZE), UAR_SIZE};
	return rnic_hw_dev_init(&rig_dev(base)->hw, &hw_ops)
		       ?: rnic_qp_table_init(&rig_dev(base)->hw.qp_table, RIG_FIRST_QP, RIG_QPS);
}

static const struct rnic_driver driver = {"rig", .dev_size = sizeof(struct rig_dev),
					  .probe = probe};

const struct rnic_driver *const rnic_drivers[] = {&driver, NULL};
