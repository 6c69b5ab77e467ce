/* SPDX-License-Identifier: BSD-3-Clause */

#include "irdma_rig.h"

#include <stdlib.h>

#include "irdma/hw/i40iw.h"
#include "irdma/hw/icrdma.h"

struct rig_qp {
	struct irdma_queue_pair path;
	struct rig_ring card[RNIC_SIDES];
};

struct rig_cq {
	struct irdma_completion_queue path;
	struct rig_ring card;
};

struct rig_ring
rig_ring(void *memory, uint32_t slots)
{
	return (struct rig_ring){memory, slots, .next = {0, IRDMA_VALID}};
}

struct rig_ring
rig_work_ring(void *memory, uint32_t slots, uint32_t step, enum irdma_generation generation)
{
	return (struct rig_ring){
		memory, slots, step, {generation == IRDMA_GEN_1 && !step, IRDMA_VALID}, generation};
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
quanta_of(const struct irdma_slot *wqe, bool gen1)
{
	uint32_t room = IRDMA_INLINE_FIRST, quanta = 1;

	if (!irdma_get(wqe, IRDMAQPSQ_INLINEDATAFLAG))
		return (irdma_get(wqe, IRDMAQPSQ_ADDFRAGCNT) + 1) / 2 + 1;
	if (gen1)
		return irdma_get(wqe, IRDMAQPSQ_INLINEDATALEN) > I40IW_INLINE_FIRST ? 2 : 1;
	for (; room < irdma_get(wqe, IRDMAQPSQ_INLINEDATALEN); room += IRDMA_INLINE_PER_QUANTUM)
		quanta++;
	return quanta;
}

bool
rig_take_wqe(struct rig_ring *ring, struct rig_wqe *wqe)
{
	bool gen1 = ring->generation == IRDMA_GEN_1;
	uint32_t chunk = gen1 ? I40IW_SQ_CHUNK : ICRDMA_SQ_CHUNK;

	for (*wqe = (struct rig_wqe){0};; wqe->nops++) {
		const struct irdma_slot *first = &ring->start[ring->next.index];

		wqe->index = ring->next.index;
		wqe->quanta = quanta_of(first, gen1);
		if (wqe->index % chunk + wqe->quanta > chunk)
			return false;
		for (uint32_t i = 0; i < wqe->quanta; i++) {
			if ((i == 0 || !gen1) &&
			    irdma_get(&first[i], IRDMAQPSQ_VALID) != (ring->next.valid != 0))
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

static bool
serve(struct rnic_qp *qp, enum rnic_side side, uint32_t length, void *cqe)
{
	struct rig_wqe wqe;

	if (!rig_take_wqe(rig_queue(qp, side), &wqe))
		abort();
	*(struct irdma_slot *)cqe = rig_cqe(qp->num, side, wqe.index, length);
	return side == RNIC_SIDE_RECV || irdma_get(wqe.quantum, IRDMAQPSQ_SIGCOMPL);
}

static void
put_cqe(struct rnic_cq *cq, const void *cqe)
{
	rig_put_cqe(rig_cq_ring(cq), *(const struct irdma_slot *)cqe);
}

static void
start_cq(struct rnic_cq *cq)
{
	uint32_t slots = irdma_cq_slots(cq->depth);
	void *memory = rig_cq_memory(cq, irdma_cq_bytes(slots));

	*rig_cq_ring(cq) = rig_ring(memory, slots);
	irdma_cq_start(irdma_completion_queue(cq), 0, memory, slots,
		       &(struct irdma_doorbells){rig_dev(cq->dev)->bar});
}

static const struct irdma_queue_limits *
limits_of(const struct rnic_dev *dev)
{
	return dev->info.transport == RNIC_TRANSPORT_IWARP ? &i40iw_queue_limits
							   : &icrdma_queue_limits;
}

static void
start_qp(struct rnic_qp *base)
{
	struct irdma_queue_pair *qp = irdma_queue_pair(base);
	struct irdma_qp_layout layout;

	if (!irdma_lay_out_qp(limits_of(base->dev), &base->conf, &layout))
		abort();
	irdma_qp_start(qp, &layout, rig_qp_memory(base, RNIC_SIDE_SEND, layout.bytes),
		       &(struct irdma_doorbells){rig_dev(base->dev)->bar});
	for (int side = 0; side < RNIC_SIDES; side++)
		*rig_queue(base, side) =
			rig_work_ring(qp->ring[side].start, layout.ring[side].quanta,
				      side == RNIC_SIDE_RECV ? 1U << layout.ring[side].shift : 0,
				      layout.generation);
}

static void
stop_qp(struct rnic_qp *qp)
{
	irdma_qp_stop(irdma_queue_pair(qp));
}

static int
probe(struct rnic_dev *dev, enum rnic_transport transport)
{
	static const struct rig_model model = {
		.cq_size = sizeof(struct rig_cq),
		.qp_size = sizeof(struct rig_qp),
		.ah_size = sizeof(struct irdma_address),
		.bar_size = IRDMA_PAGE,
		.numbers_per_qp = 1,
		.cq_arm = irdma_cq_arm,
		.qp_dump = irdma_dump_rings,
		.start_cq = start_cq,
		.start_qp = start_qp,
		.stop_qp = stop_qp,
		.serve = serve,
		.put_cqe = put_cqe,
		.cqe_size = sizeof(struct irdma_slot),
	};

	dev->info.transport = transport;
	irdma_describe_queues(limits_of(dev), &dev->info);
	if (transport == RNIC_TRANSPORT_ROCE)
		dev->info.caps |= RNIC_CAP_UD;
	return rig_probe(dev, &model);
}

static int
probe_e810(struct rnic_dev *dev, const struct rnic_devargs *args __rte_unused)
{
	return probe(dev, RNIC_TRANSPORT_ROCE);
}

static int
probe_x722(struct rnic_dev *dev, const struct rnic_devargs *args __rte_unused)
{
	return probe(dev, RNIC_TRANSPORT_IWARP);
}

const struct rnic_driver *const rnic_drivers[] = {
	&(const struct rnic_driver){"e810", .dev_size = sizeof(struct rig_dev),
				    .probe = probe_e810},
	&(const struct rnic_driver){"x722", .dev_size = sizeof(struct rig_dev),
				    .probe = probe_x722},
	NULL,
};
