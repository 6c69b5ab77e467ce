/* SPDX-License-Identifier: BSD-3-Clause */

#include "cxgb4_rig.h"

#include <stdlib.h>

#define PAGE_SHIFT    12
#define DENSITY_SHIFT 3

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

static bool
serve(struct rnic_qp *qp, enum rnic_side side, uint32_t length, void *cqe)
{
	struct rig_wqe wqe = rig_take_wqe(&rig_qp(qp)->card[side]);

	*(struct t4_cqe *)cqe = side == RNIC_SIDE_SEND
					? rig_send_cqe(qp->num, &wqe)
					: rig_recv_cqe(qp->num, ++rig_qp(qp)->received, length);
	return side == RNIC_SIDE_RECV || rig_wants_cqe(&wqe);
}

static void
put_cqe(struct rnic_cq *cq, const void *cqe)
{
	rig_put_cqe(&rig_cq(cq)->card, *(const struct t4_cqe *)cqe);
}

/* A doorbell keeps only `bar`, which lasts as long as the device. */
static void
find_doorbell(struct rnic_dev *dev, uint32_t qid, bool egress, struct cxgb4_doorbell *doorbell)
{
	struct cxgb4_bar2 bar2 = {rig_dev(dev)->bar, PAGE_SHIFT, DENSITY_SHIFT, DENSITY_SHIFT};

	if ((egress ? cxgb4_egress_doorbell : cxgb4_ingress_doorbell)(&bar2, qid, doorbell) < 0)
		abort();
	doorbell->bar = &rig_dev(dev)->bar;
}

static void
start_cq(struct rnic_cq *base)
{
	struct rig_cq *cq = rig_cq(base);
	uint32_t entries = cxgb4_cq_entries(base->depth);

	find_doorbell(base->dev, RIG_FIRST_QP, false, &cq->path.gts);
	cq->card = rig_cq_ring(rig_cq_memory(base, entries * sizeof(struct cxgb4_cqe)), entries);
	cxgb4_cq_start(&cq->path, cq->card.start, entries);
}

static void
start_qp(struct rnic_qp *base)
{
	struct rig_qp *qp = rig_qp(base);

	for (int side = 0; side < RNIC_SIDES; side++) {
		uint32_t slots = cxgb4_ring_slots(&base->conf, side);

		find_doorbell(base->dev, base->num + (side == RNIC_SIDE_RECV), true,
			      &qp->path.ring[side].doorbell);
		qp->card[side] = rig_ring(
			rig_qp_memory(base, side, slots * sizeof(union cxgb4_slot)), slots);
	}
	cxgb4_qp_start(&qp->path, qp->card[RNIC_SIDE_SEND].start, qp->card[RNIC_SIDE_RECV].start);
}

static void
stop_qp(struct rnic_qp *qp)
{
	cxgb4_qp_stop(&rig_qp(qp)->path);
}

static void
qp_dump(struct rnic_qp *qp, FILE *out)
{
	cxgb4_dump_rings(&rig_qp(qp)->path, out);
}

static int
probe(struct rnic_dev *dev, const struct rnic_devargs *args __rte_unused)
{
	static const struct rig_model model = {
		.cq_size = sizeof(struct rig_cq),
		.qp_size = sizeof(struct rig_qp),
		.bar_size = (RIG_FIRST_QP + RIG_QP_NUMBERS) >> DENSITY_SHIFT << PAGE_SHIFT,
		.numbers_per_qp = RNIC_SIDES,
		.cq_arm = cxgb4_cq_arm,
		.qp_dump = qp_dump,
		.start_cq = start_cq,
		.start_qp = start_qp,
		.stop_qp = stop_qp,
		.serve = serve,
		.put_cqe = put_cqe,
		.cqe_size = sizeof(struct t4_cqe),
	};

	cxgb4_describe_queues(&dev->info);
	dev->info.caps |= RNIC_CAP_WRITE_IMM;
	return rig_probe(dev, &model);
}

const struct rnic_driver *const rnic_drivers[] = {
	&(const struct rnic_driver){"cxgb4", .dev_size = sizeof(struct rig_dev), .probe = probe},
	NULL,
};
