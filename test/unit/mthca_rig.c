/* SPDX-License-Identifier: BSD-3-Clause */

#include "mthca_rig.h"

#include <stdlib.h>

#include "wire/ib.h"

#define UAR_SIZE 4096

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

static bool
serve(struct rnic_qp *qp, enum rnic_side side, uint32_t length, void *cqe)
{
	struct rig_wqe wqe = rig_take_wqe(&rig_qp(qp)->card[side]);

	*(struct mthca_cqe *)cqe = rig_cqe(qp->num, side, &wqe, length);
	return side == RNIC_SIDE_RECV || mthca_get(wqe.bytes, MTHCA_WQE_SIGNALED);
}

static void
put_cqe(struct rnic_cq *cq, const void *bytes)
{
	struct mthca_cqe cqe = *(const struct mthca_cqe *)bytes;

	cqe.owner &= ~MTHCA_OWNER_HW;
	rig_put_cqe(&rig_cq(cq)->card, cqe);
}

static void
start_cq(struct rnic_cq *base)
{
	struct rig_cq *cq = rig_cq(base);
	uint32_t entries = mthca_cq_entries(base->depth);

	cq->card = (struct rig_cq_ring){rig_cq_memory(base, (size_t)entries * MTHCA_ENTRY_SIZE),
					entries - 1};
	cq->path.uar.bar = rig_dev(base->dev)->bar;
	cq->path.consumer_record = &cq->records[0];
	cq->path.arm_record = &cq->records[1];
	mthca_cq_start(&cq->path, cq->card.start, entries);
}

static void
start_qp(struct rnic_qp *base)
{
	struct rig_qp *qp = rig_qp(base);
	uint8_t *buffer = rig_qp_memory(base, RNIC_SIDE_SEND, mthca_lay_out_rings(&qp->path));

	qp->path.uar.bar = rig_dev(base->dev)->bar;
	for (int side = 0; side < RNIC_SIDES; side++)
		qp->path.ring[side].record = &qp->records[side];
	mthca_qp_start(&qp->path, buffer);
	for (int side = 0; side < RNIC_SIDES; side++)
		qp->card[side] = (struct rig_ring){
			buffer, RTE_PTR_DIFF(mthca_wqe(&qp->path, side, UINT64_MAX), buffer)};
}

static void
stop_qp(struct rnic_qp *qp)
{
	mthca_qp_stop(mthca_queue_pair(qp));
}

static int
probe(struct rnic_dev *dev, const struct rnic_devargs *args __rte_unused)
{
	static const struct rig_model model = {
		.cq_size = sizeof(struct rig_cq),
		.qp_size = sizeof(struct rig_qp),
		.ah_size = sizeof(struct mthca_ah),
		.bar_size = UAR_SIZE,
		.numbers_per_qp = 1,
		.cq_arm = mthca_cq_arm,
		.qp_dump = mthca_qp_dump,
		.start_cq = start_cq,
		.start_qp = start_qp,
		.stop_qp = stop_qp,
		.serve = serve,
		.put_cqe = put_cqe,
		.cqe_size = sizeof(struct mthca_cqe),
	};
	struct rnic_dev_info *info = &dev->info;

	mthca_describe_queues(info, MTHCA_MAX_WQE_SIZE, UINT32_MAX);
	info->caps |= RNIC_CAP_UC | RNIC_CAP_UD | RNIC_CAP_ATOMIC;
	info->max_send_depth = info->max_recv_depth = info->max_cq_depth = MTHCA_MAX_QP_DEPTH;
	return rig_probe(dev, &model);
}

const struct rnic_driver *const rnic_drivers[] = {
	&(const struct rnic_driver){"mthca", .dev_size = sizeof(struct rig_dev), .probe = probe},
	NULL,
};
