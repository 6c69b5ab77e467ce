/* SPDX-License-Identifier: BSD-3-Clause */

#include "irdma_rig.h"

#include <stdlib.h>

#include "irdma/hw/icrdma.h"
#include "rig.h"

#define FIRST_QP 3
#define QPS      4096

struct rig_dev {
	struct rnic_hw_dev hw;
	struct irdma_doorbells doorbells;
	uint32_t qps_made;
};

struct rig_qp {
	struct irdma_queue_pair path;
	struct rig_ring card[RNIC_SIDES];
};

struct rig_cq {
	struct irdma_completion_queue path;
	struct rig_ring card;
};

struct rig_ring
rig_ring(void *memory, uint32_t slots, uint32_t step)
{
	return (struct rig_ring){memory, slots, step, {0, IRDMA_VALID}};
}

struct rig_ring *
rig_queue(struct rnic_qp *qp, enum rnic_side side)
{
	return &container_of(qp, struct rig_qp, path.hw.qp)->card[side];
}

struct rig_ring *
rig_cq_ring(struct rnic_cq *cq)
{
	return &container_of(cq, struct rig_cq, path.hw.cq)->card;
}

static uint32_t
quanta_of(const struct irdma_slot *wqe)
{
	uint32_t room = IRDMA_INLINE_FIRST, quanta = 1;

	if (!irdma_get(wqe, IRDMAQPSQ_INLINEDATAFLAG))
		return (irdma_get(wqe, IRDMAQPSQ_ADDFRAGCNT) + 1) / 2 + 1;
	for (; room < irdma_get(wqe, IRDMAQPSQ_INLINEDATALEN); room += IRDMA_INLINE_PER_QUANTUM)
		quanta++;
	return quanta;
}

bool
rig_take_wqe(struct rig_ring *ring, struct rig_wqe *wqe)
{
	for (*wqe = (struct rig_wqe){0};; wqe->nops++) {
		const struct irdma_slot *first = &ring->start[ring->next.index];

		wqe->index = ring->next.index;
		wqe->quanta = quanta_of(first);
		if (wqe->index % ICRDMA_SQ_CHUNK + wqe->quanta > ICRDMA_SQ_CHUNK)
			return false;
		for (uint32_t i = 0; i < wqe->quanta; i++) {
			if (irdma_get(&first[i], IRDMAQPSQ_VALID) != (ring->next.valid != 0))
				return false;
			wqe->quantum[i] = first[i];
		}
		for (uint32_t i = 0; i < (ring->step ?: wqe->quanta); i++)
			ring->next = irdma_cursor_after(ring->next, ring->slots);
		if (irdma_get(first, IRDMAQPSQ_OPCODE) != IRDMAQP_OP_NOP)
			return true;
	}
}

struct irdma_slot
rig_cqe(uint32_t qp_num, enum rnic_side side, uint32_t index, uint32_t length)
{
	struct irdma_slot cqe = {0};

	irdma_put(&cqe, IRDMACQ_QPID, qp_num);
	irdma_put(&cqe, IRDMA_CQ_SQ, side == RNIC_SIDE_SEND);
	irdma_put(&cqe, IRDMA_CQ_WQEIDX, index);
	irdma_put(&cqe, IRDMACQ_PAYLDLEN, length);
	return cqe;
}

void
rig_put_cqe(struct rig_ring *ring, struct irdma_slot cqe)
{
	irdma_put(&cqe, IRDMA_CQ_VALID, ring->next.valid != 0);
	ring->start[ring->next.index] = cqe;
	ring->next = irdma_cursor_after(ring->next, ring->slots);
}

static struct rig_dev *
rig_dev(struct rnic_dev *dev)
{
	return container_of(dev, struct rig_dev, hw.dev);
}

static int
cq_create(struct rnic_cq *cq)
{
	uint32_t slots = irdma_cq_slots(cq->depth);
	void *memory = rig_pages(irdma_cq_bytes(slots));

	*rig_cq_ring(cq) = rig_ring(memory, slots, 0);
	irdma_cq_start(irdma_completion_queue(cq), 0, memory, slots, &rig_dev(cq->dev)->doorbells);
	return 0;
}

static void
cq_destroy(struct rnic_cq *cq)
{
	free(rig_cq_ring(cq)->start);
}

static int
qp_create(struct rnic_qp *base)
{
	struct irdma_queue_pair *qp = irdma_queue_pair(base);
	struct rig_dev *dev = rig_dev(base->dev);
	struct irdma_qp_layout layout;

	if (!irdma_lay_out_qp(&icrdma_queue_limits, &base->conf, &layout) ||
	    rnic_hw_qp_init(&qp->hw) < 0)
		abort();
	base->num = FIRST_QP + dev->qps_made++ % (QPS - FIRST_QP);
	irdma_qp_start(qp, &layout, rig_pages(layout.bytes), &dev->doorbells);
	for (int side = 0; side < RNIC_SIDES; side++)
		*rig_queue(base, side) =
			rig_ring(qp->ring[side].start, layout.ring[side].quanta,
				 side == RNIC_SIDE_RECV ? 1U << layout.ring[side].shift : 0);
	rnic_hw_qp_publish(&qp->hw, &dev->hw.qp_table);
	return 0;
}

static void
qp_destroy(struct rnic_qp *qp)
{
	irdma_qp_stop(irdma_queue_pair(qp));
	rnic_hw_qp_fini(&irdma_queue_pair(qp)->hw, &rig_dev(qp->dev)->hw.qp_table);
	free(rig_queue(qp, RNIC_SIDE_SEND)->start);
}

static void
close_dev(struct rnic_dev *dev)
{
	free(rig_dev(dev)->doorbells.bar.mapped);
	rnic_hw_dev_fini(&rig_dev(dev)->hw);
}

static int
probe(struct rnic_dev *base, const struct rnic_devargs *args __rte_unused)
{
	static const struct rnic_hw_ops hw_ops = {.abort_qp = rnic_hw_qp_release};
	static const struct rnic_dev_ops ops = {
		.qp_size = sizeof(struct rig_qp),
		.cq_size = sizeof(struct rig_cq),
		.qp_create = qp_create,
		.qp_destroy = qp_destroy,
		.qp_dump = irdma_dump_rings,
		.cq_create = cq_create,
		.cq_destroy = cq_destroy,
		.connect_endpoint = rig_connect_endpoint,
		.qp_disconnect = rig_disconnect,
		.qp_drain = rig_drain,
		.qp_stats = rnic_hw_qp_stats,
		.close = close_dev,
	};
	struct rig_dev *dev = rig_dev(base);

	base->ops = &ops;
	irdma_describe_queues(&icrdma_queue_limits, &base->info);
	base->info.caps |= RNIC_CAP_CONNECT_ENDPOINT;
	base->info.max_qps = base->info.max_cqs = QPS - FIRST_QP;
	base->info.max_initiator_depth = base->info.max_responder_depth = ICRDMA_MAX_IRD_SIZE;
	dev->doorbells.bar = (struct rnic_bar){rig_pages(IRDMA_PAGE), IRDMA_PAGE};
	return rnic_hw_dev_init(&dev->hw, &hw_ops) ?: rnic_qp_table_init(&dev->hw.qp_table, 0, QPS);
}

const struct rnic_driver *const rnic_drivers[] = {
	&(const struct rnic_driver){"rig", .dev_size = sizeof(struct rig_dev), .probe = probe},
	NULL};
