/* SPDX-License-Identifier: BSD-3-Clause
 * Making and destroying CQs and QPs (Linux: create_cq() and create_qp() of iw_cxgb4).
 */

#include <stdlib.h>

#include <rte_bitops.h>

#include "conn.h"
#include "hw/ri_ctrl.h"

#define RING_ALIGN      4096
#define CQ_PCIE_CHANNEL 2

int
cxgb4_queues_init(struct cxgb4_adapter *adapter)
{
	const struct cxgb4_resources *res = &adapter->res;

	adapter->cqs = calloc(res->qids.size, sizeof(struct cxgb4_cq *));
	if (!adapter->cqs)
		return CXGB4_FAIL(adapter, ENOMEM, "no memory for a table of CQs");
	return rnic_qp_table_init(&adapter->hw.qp_table, res->qids.start, res->qids.size)
		       ?: rnic_ids_init(&adapter->cq_ids, res->qids.start, res->qids.size)
		       ?: rnic_ids_init(&adapter->eq_ids, res->qids.start, res->qids.size)
		       ?: rnic_ranges_add(&adapter->rqt, res->rqt.start, res->rqt.size);
}

void
cxgb4_queues_fini(struct cxgb4_adapter *adapter)
{
	rnic_ranges_fini(&adapter->rqt);
	rnic_ids_fini(&adapter->eq_ids);
	rnic_ids_fini(&adapter->cq_ids);
	free(adapter->cqs);
}

/* Sends the first `count` resources of `wr`, and waits. Linux adds an empty one to a QP's two. */
static int
change_resources(struct cxgb4_adapter *adapter, struct fw_ri_res_wr *wr, unsigned int count,
		 const char *purpose)
{
	size_t size = count == RNIC_SIDES ? sizeof(*wr) : sizeof(wr->wr) + sizeof(wr->res[0]);

	wr->wr.hi = htobe32(T4_SET(FW_WR_OP, FW_RI_RES_WR) | T4_SET(FW_RI_RES_WR_NRES, count));
	wr->wr.lo = htobe32(T4_LEN16(size));
	return cxgb4_required(adapter, cxgb4_call(adapter, &wr->wr, size), purpose);
}

static int
give_card_cq(struct cxgb4_adapter *adapter, const struct cxgb4_cq *cq, uint32_t entries)
{
	uint32_t notify = adapter->iq[CXGB4_IQ_NOTIFY].abs_id;
	struct fw_ri_res_wr wr = {
		.res[0] = {FW_RI_RES_TYPE_CQ, FW_RI_RES_OP_WRITE, .qid = htobe32(cq->id)},
	};

	wr.res[0].iq = (struct fw_iq_ring){
		.type_to_iqandstindex = htobe32(FW_IQ_IQANDST | T4_SET(FW_IQ_IQANDSTINDEX, notify) |
						T4_SET(FW_IQ_IQANUD, SGE_UPDATEDEL_INTR)),
		.iqdroprss_to_iqesize = htobe16(
			FW_IQ_IQDROPRSS | T4_SET(FW_IQ_IQPCIECH, CQ_PCIE_CHANNEL) | FW_IQ_IQO |
			T4_SET(FW_IQ_IQESIZE, rte_log2_u32(sizeof(struct cxgb4_cqe)) - 4)),
		.iqsize = htobe16(entries + 1),
		.iqaddr = htobe64(cq->dma.iova),
	};
	return change_resources(adapter, &wr, 1, "make a CQ");
}

static void
free_cq(struct cxgb4_adapter *adapter, struct cxgb4_cq *cq)
{
	rnic_dma_free(&adapter->hw.dev, &cq->dma);
	rnic_ids_give(&adapter->cq_ids, cq->id);
}

int
cxgb4_cq_create(struct rnic_cq *base)
{
	struct cxgb4_adapter *adapter = cxgb4_adapter(base->dev);
	struct cxgb4_cq *cq = cxgb4_cq(base);
	uint32_t entries = cxgb4_cq_entries(base->depth);
	int ret;

	if (rnic_ids_take(&adapter->cq_ids, &cq->id) < 0)
		return CXGB4_FAIL(adapter, ENOSPC, "all of the card's CQs are in use");
	ret = cxgb4_ingress_doorbell(&adapter->bar2, cq->id, &cq->path.gts)
		      ?: rnic_dma_alloc(base->dev, (entries + 1) * sizeof(struct cxgb4_cqe), 0, &cq->dma)
		      ?: give_card_cq(adapter, cq, entries);
	if (ret < 0) {
		free_cq(adapter, cq);
		return ret;
	}
	cq->room = cxgb4_cq_room(entries);
	cxgb4_cq_start(&cq->path, cq->dma.addr, entries);
	adapter->cqs[cq->id - adapter->res.qids.start] = cq;
	return 0;
}

void
cxgb4_cq_destroy(struct rnic_cq *base)
{
	struct cxgb4_adapter *adapter = cxgb4_adapter(base->dev);
	struct cxgb4_cq *cq = cxgb4_cq(base);
	struct fw_ri_res_wr wr = {
		.res[0] = {FW_RI_RES_TYPE_CQ, FW_RI_RES_OP_RESET, .qid = htobe32(cq->id)},
	};

	adapter->cqs[cq->id - adapter->res.qids.start] = NULL;
	if (!adapter->hw.dead && change_resources(adapter, &wr, 1, "destroy a CQ") < 0 &&
	    !adapter->hw.dead)
		rnic_hw_fail(&adapter->hw, "the card keeps a CQ whose ring is gone");
	free_cq(adapter, cq);
}

void
cxgb4_cq_notified(struct cxgb4_adapter *adapter, uint32_t id)
{
	uint32_t index = id - adapter->res.qids.start;

	adapter->counters.cq_notifications++;
	if (index < adapter->res.qids.size && adapter->cqs[index])
		rnic_hw_cq_notify(&adapter->cqs[index]->path.hw);
}

static struct cxgb4_cq *
cq_of(const struct cxgb4_qp *qp, enum rnic_side side)
{
	return cxgb4_cq(&qp->path.hw.wq[side].cq->cq);
}

/* A CQE for each request, and one that the card makes up. */
static uint32_t
cq_claim(const struct cxgb4_qp *qp, enum rnic_side side)
{
	return qp->path.hw.wq[side].depth + 1;
}

static int
claim_cq_room(struct cxgb4_adapter *adapter, const struct cxgb4_qp *qp)
{
	struct cxgb4_cq *send = cq_of(qp, RNIC_SIDE_SEND), *recv = cq_of(qp, RNIC_SIDE_RECV);
	uint32_t sends = cq_claim(qp, RNIC_SIDE_SEND), receives = cq_claim(qp, RNIC_SIDE_RECV);

	if (send->room < sends || recv->room < receives + (send == recv ? sends : 0))
		return CXGB4_FAIL(adapter, ENOSPC,
				  "the CQ has no room for the two entries that the card may add "
				  "for each QP; use another CQ");
	send->room -= sends;
	recv->room -= receives;
	return 0;
}

static size_t
ring_size(const struct cxgb4_adapter *adapter, const struct rnic_qp *qp, enum rnic_side side)
{
	return (size_t)(cxgb4_ring_slots(&qp->conf, side) + adapter->sge.status_slots) *
	       SGE_EQ_IDXSIZE;
}

/* The RQ follows the SQ in one block. */
static size_t
rq_offset(const struct cxgb4_adapter *adapter, const struct rnic_qp *qp)
{
	return RTE_ALIGN_CEIL(ring_size(adapter, qp, RNIC_SIDE_SEND), RING_ALIGN);
}

static int
take_resources(struct cxgb4_adapter *adapter, struct cxgb4_qp *qp)
{
	struct rnic_qp *base = &qp->path.hw.qp;
	uint32_t entries =
		rte_align32pow2(RTE_MAX(base->conf.recv_depth + 1, (uint32_t)T4_RQT_MIN_ENTRIES));
	int ret;

	for (int side = RNIC_SIDE_SEND; side >= RNIC_SIDE_RECV; side--) {
		if (rnic_ids_take(&adapter->eq_ids, &qp->ids[side]) < 0)
			return CXGB4_FAIL(adapter, ENOSPC, "all of the card's QPs are in use");
		ret = cxgb4_egress_doorbell(&adapter->bar2, qp->ids[side],
					    &qp->path.ring[side].doorbell);
		if (ret < 0)
			return ret;
	}
	base->num = qp->ids[RNIC_SIDE_SEND];
	ret = rnic_ranges_take(&adapter->rqt, entries * T4_RQT_ENTRY_SIZE,
			       T4_RQT_MIN_ENTRIES * T4_RQT_ENTRY_SIZE, &qp->rqt);
	if (ret == -ENOSPC)
		return CXGB4_FAIL(
			adapter, ENOSPC,
			"the card's memory has no room for %u more receives; use fewer or "
			"shallower QPs",
			entries);
	if (ret < 0)
		return ret;
	qp->rqt_entries = entries;
	return rnic_dma_alloc(base->dev,
			      rq_offset(adapter, base) + ring_size(adapter, base, RNIC_SIDE_RECV),
			      0, &qp->dma);
}

static struct fw_ri_res
describe_ring(const struct cxgb4_adapter *adapter, const struct cxgb4_qp *qp, enum rnic_side side)
{
	const struct rnic_qp *base = &qp->path.hw.qp;
	bool sends = side == RNIC_SIDE_SEND;
	uint32_t slots = ring_size(adapter, base, side) / SGE_EQ_IDXSIZE;

	return (struct fw_ri_res){
		.restype = sends ? FW_RI_RES_TYPE_SQ : FW_RI_RES_TYPE_RQ,
		.op = FW_RI_RES_OP_WRITE,
		.qid = htobe32(qp->ids[side]),
		.eq.fetchszm_to_iqid = htobe32(T4_SET(FW_EQ_IQID, cq_of(qp, side)->id)),
		.eq.dcaen_to_eqsize = htobe32(T4_SET(FW_EQ_FBMIN, FETCHBURSTMIN_64B) |
					      T4_SET(FW_EQ_FBMAX, FETCHBURSTMAX_512B) |
					      T4_SET(FW_EQ_EQSIZE, slots)),
		.eq.eqaddr = htobe64(qp->dma.iova + (sends ? 0 : rq_offset(adapter, base))),
	};
}

static int
give_card_qp(struct cxgb4_adapter *adapter, const struct cxgb4_qp *qp)
{
	struct fw_ri_res_wr wr = {
		.res = {describe_ring(adapter, qp, RNIC_SIDE_SEND),
			describe_ring(adapter, qp, RNIC_SIDE_RECV)},
	};

	return change_resources(adapter, &wr, RNIC_SIDES, "make a QP");
}

/* No id is 0. The card needs no request: it drops a QP's rings when the QP leaves RDMA mode. */
static void
free_qp(struct cxgb4_adapter *adapter, struct cxgb4_qp *qp)
{
	for (int side = 0; side < RNIC_SIDES; side++) {
		cq_of(qp, side)->room += cq_claim(qp, side);
		if (qp->ids[side])
			rnic_ids_give(&adapter->eq_ids, qp->ids[side]);
	}
	if (qp->rqt_entries)
		rnic_ranges_give(&adapter->rqt, qp->rqt, qp->rqt_entries * T4_RQT_ENTRY_SIZE);
	rnic_dma_free(&adapter->hw.dev, &qp->dma);
	rnic_hw_qp_fini(&qp->path.hw, &adapter->hw.qp_table);
}

int
cxgb4_qp_create(struct rnic_qp *base)
{
	struct cxgb4_adapter *adapter = cxgb4_adapter(base->dev);
	struct cxgb4_qp *qp = cxgb4_qp(base);
	int ret = rnic_hw_qp_init(&qp->path.hw) ?: claim_cq_room(adapter, qp);

	if (ret < 0) {
		rnic_hw_qp_fini(&qp->path.hw, &adapter->hw.qp_table);
		return ret;
	}
	ret = take_resources(adapter, qp) ?: give_card_qp(adapter, qp);
	if (ret < 0) {
		free_qp(adapter, qp);
		return ret;
	}
	cxgb4_qp_start(&qp->path, qp->dma.addr,
		       RTE_PTR_ADD(qp->dma.addr, rq_offset(adapter, base)));
	rnic_hw_qp_publish(&qp->path.hw, &adapter->hw.qp_table);
	return 0;
}

void
cxgb4_qp_destroy(struct rnic_qp *base)
{
	struct cxgb4_qp *qp = cxgb4_qp(base);

	cxgb4_qp_stop(&qp->path);
	free_qp(cxgb4_adapter(base->dev), qp);
}
