/* SPDX-License-Identifier: BSD-3-Clause */

#include "cxgb4_rig.h"

#include <stdlib.h>

#include "rig.h"

#define PAGE_SHIFT    12
#define DENSITY_SHIFT 3
#define BAR2_SIZE     ((RIG_FIRST_QID + RIG_QIDS) >> DENSITY_SHIFT << PAGE_SHIFT)

struct rig_dev {
	struct rnic_hw_dev hw;
	struct cxgb4_bar2 bar2;
	uint32_t cqs, eqs; /* ids that were handed out */
};

struct rig_ring
rig_ring(void *memory, uint32_t slots)
{
	return (struct rig_ring){memory, memory, (union cxgb4_slot *)memory + slots};
}

struct rig_cq_ring
rig_cq_ring(void *memory, uint32_t entries)
{
	return (struct rig_cq_ring){memory, memory, (struct cxgb4_cqe *)memory + entries,
				    CXGB4_GENERATION};
}

struct rig_wqe
rig_take_wqe(struct rig_ring *ring)
{
	struct rig_wqe wqe = {.size = ring->next->hdr.len16 * 16U};

	if (wqe.size == 0 || wqe.size > sizeof(wqe.slots))
		abort();
	for (uint32_t i = 0; i < cxgb4_slots(wqe.size); i++) {
		wqe.slots[i] = *ring->next;
		if (++ring->next == ring->end)
			ring->next = ring->start;
	}
	return wqe;
}

void
rig_put_cqe(struct rig_cq_ring *ring, struct t4_cqe cqe)
{
	ring->next->body = cqe;
	__atomic_store_n(&ring->next->generation, ring->generation, __ATOMIC_RELEASE);
	if (++ring->next == ring->end) {
		ring->next = ring->start;
		ring->generation ^= CXGB4_GENERATION;
	}
}

bool
rig_wants_cqe(const struct rig_wqe *wqe)
{
	const struct fw_ri_wqe_hdr *header = &wqe->slots[0].hdr;

	return header->opcode == FW_RI_RDMA_READ_WR || (header->flags & FW_RI_COMPLETION_FLAG);
}

struct t4_cqe
rig_send_cqe(uint32_t qp_num, const struct rig_wqe *wqe)
{
	const union cxgb4_slot *first = &wqe->slots[0];
	uint32_t header = T4_SET(CQE_QPID, qp_num);

	if (first->hdr.opcode == FW_RI_RDMA_READ_WR)
		return (struct t4_cqe){htobe32(header | FW_RI_READ_RESP),
				       .stag = first->read.stag_sink};
	header |= CQE_TYPE | (first->hdr.opcode == FW_RI_SEND_WR ? FW_RI_SEND : FW_RI_RDMA_WRITE);
	return (struct t4_cqe){htobe32(header), .cidx = first->hdr.wrid};
}

struct t4_cqe
rig_recv_cqe(uint32_t qp_num, uint32_t msn, uint32_t length)
{
	return (struct t4_cqe){htobe32(T4_SET(CQE_QPID, qp_num) | FW_RI_SEND), htobe32(length),
			       .msn = htobe32(msn)};
}

static struct rig_dev *
rig_dev(struct rnic_dev *dev)
{
	return container_of(dev, struct rig_dev, hw.dev);
}

static int
cq_create(struct rnic_cq *base)
{
	struct rig_dev *dev = rig_dev(base->dev);
	struct rig_cq *cq = rig_cq(base);
	uint32_t entries = cxgb4_cq_entries(base->depth);
	int ret = cxgb4_ingress_doorbell(&dev->bar2, RIG_FIRST_QID + dev->cqs++, &cq->path.gts);

	if (ret < 0)
		return ret;
	cq->card = rig_cq_ring(rig_pages(entries * sizeof(struct cxgb4_cqe)), entries);
	cxgb4_cq_start(&cq->path, cq->card.start, entries);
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
	struct cxgb4_ring *rings = qp->path.ring;
	int ret;

	base->num = RIG_FIRST_QID + dev->eqs;
	dev->eqs += RNIC_SIDES;
	ret = cxgb4_egress_doorbell(&dev->bar2, base->num, &rings[RNIC_SIDE_SEND].doorbell)
		      ?: cxgb4_egress_doorbell(&dev->bar2, base->num + 1, &rings[RNIC_SIDE_RECV].doorbell)
		      ?: rnic_hw_qp_init(&qp->path.hw);
	if (ret < 0)
		return ret;
	for (int side = 0; side < RNIC_SIDES; side++) {
		uint32_t slots = cxgb4_ring_slots(&base->conf, side);

		qp->card[side] = rig_ring(rig_pages(slots * sizeof(union cxgb4_slot)), slots);
	}
	cxgb4_qp_start(&qp->path, qp->card[RNIC_SIDE_SEND].start, qp->card[RNIC_SIDE_RECV].start);
	rnic_hw_qp_publish(&qp->path.hw, &dev->hw.qp_table);
	return 0;
}

static void
qp_destroy(struct rnic_qp *base)
{
	struct rig_qp *qp = rig_qp(base);

	cxgb4_qp_stop(&qp->path);
	rnic_hw_qp_fini(&qp->path.hw, &rig_dev(base->dev)->hw.qp_table);
	for (int side = 0; side < RNIC_SIDES; side++)
		free(qp->card[side].start);
}

static void
qp_dump(struct rnic_qp *qp, FILE *out)
{
	cxgb4_dump_rings(&rig_qp(qp)->path, out);
}

static void
close_dev(struct rnic_dev *dev)
{
	rnic_hw_dev_fini(&rig_dev(dev)->hw);
	free(rig_dev(dev)->bar2.bar.mapped);
}

static const struct rnic_dev_ops ops = {
	.cq_size = sizeof(struct rig_cq),
	.qp_size = sizeof(struct rig_qp),
	.close = close_dev,
	.cq_create = cq_create,
	.cq_destroy = cq_destroy,
	.cq_arm = cxgb4_cq_arm,
	.qp_create = qp_create,
	.qp_disconnect = rig_disconnect,
	.qp_drain = rig_drain,
	.qp_destroy = qp_destroy,
	.qp_stats = rnic_hw_qp_stats,
	.qp_dump = qp_dump,
	.connect_endpoint = rig_connect_endpoint,
};

static int
probe(struct rnic_dev *base, const struct rnic_devargs *args __rte_unused)
{
	static const struct rnic_hw_ops hw_ops = {.abort_qp = rnic_hw_qp_release};
	struct rig_dev *dev = rig_dev(base);

	base->ops = &ops;
	cxgb4_describe_queues(&base->info);
	base->info.caps |= RNIC_CAP_WRITE_IMM | RNIC_CAP_CONNECT_ENDPOINT;
	base->info.max_qps = RIG_QIDS / RNIC_SIDES;
	base->info.max_cqs = RIG_QIDS;
	base->info.max_initiator_depth = base->info.max_responder_depth = 16;
	dev->bar2 = (struct cxgb4_bar2){
		{rig_pages(BAR2_SIZE), BAR2_SIZE}, PAGE_SHIFT, DENSITY_SHIFT, DENSITY_SHIFT};
	return rnic_hw_dev_init(&dev->hw, &hw_ops)
		       ?: rnic_qp_table_init(&dev->hw.qp_table, RIG_FIRST_QID, RIG_QIDS);
}

static const struct rnic_driver driver = {"rig", .dev_size = sizeof(struct rig_dev),
					  .probe = probe};

const struct rnic_driver *const rnic_drivers[] = {&driver, NULL};
