/* SPDX-License-Identifier: BSD-3-Clause
 * Making, stopping and destroying CQs and QPs (Linux: irdma/verbs.c, ctrl.c).
 */

#include "irdma.h"

static struct irdma_doorbells
doorbells_of(const struct irdma_card *card)
{
	return (struct irdma_doorbells){card->regs, card->chip->doorbell_page};
}

static struct irdma_command
cq_command(const struct irdma_card *card, const struct irdma_cq *cq)
{
	const struct irdma_completion_queue *path = &cq->path;
	struct irdma_command command = {0};

	irdma_put(&command, card->chip->fields.cq_id, path->id);
	irdma_put(&command, IRDMA_CQPSQ_CQ_CQSIZE, path->hw.ring_entries);
	irdma_put(&command, IRDMA_CQPSQ_CQ_CQCTX, path->id);
	irdma_put(&command, IRDMA_CQPSQ_CQ_CEQIDVALID, 1);
	irdma_put(&command, IRDMA_CQPSQ_CQ_ENCEQEMASK, cq != &card->ccq);
	irdma_put(&command, IRDMA_CQPSQ_CQ_SHADOWADDR,
		  cq->dma.iova + RTE_PTR_DIFF(path->shadow, path->start));
	return command;
}

int
irdma_cq_create_numbered(struct irdma_cq *cq, uint32_t id)
{
	struct rnic_cq *base = &cq->path.hw.cq;
	struct irdma_card *card = irdma_card(base->dev);
	struct irdma_doorbells doorbells = doorbells_of(card);
	uint32_t slots = irdma_cq_slots(base->depth);
	struct irdma_command command;
	int ret = rnic_dma_alloc(base->dev, irdma_cq_bytes(slots), 0, &cq->dma);

	if (ret < 0)
		return ret;
	irdma_cq_start(&cq->path, id, cq->dma.addr, slots, &doorbells);
	command = cq_command(card, cq);
	irdma_put(&command, IRDMA_CQPSQ_Q_ADDR, cq->dma.iova);
	irdma_put(&command, IRDMA_CQPSQ_CQ_SHADOW_READ_THRESHOLD,
		  RTE_MIN(slots / 2, IRDMA_MAX(IRDMA_CQPSQ_CQ_SHADOW_READ_THRESHOLD)));
	irdma_put(&command, IRDMA_CQPSQ_CQ_CHKOVERFLOW, 1);
	irdma_put(&command, IRDMA_CQPSQ_VSIIDX, card->vsi);
	return irdma_run(card, IRDMA_CQP_OP_CREATE_CQ, &command, "make a CQ");
}

int
irdma_cq_create(struct rnic_cq *base)
{
	struct irdma_card *card = irdma_card(base->dev);
	struct irdma_cq *cq = irdma_cq(base);
	uint32_t id;
	int ret;

	if (rnic_ids_take(&card->cq_ids, &id) < 0)
		return IRDMA_FAIL(card, ENOSPC, "all of the card's CQs are in use");
	ret = irdma_cq_create_numbered(cq, id);
	if (ret < 0) {
		rnic_dma_free(base->dev, &cq->dma);
		rnic_ids_give(&card->cq_ids, id);
		return ret;
	}
	card->cqs[id] = cq;
	return 0;
}

void
irdma_cq_destroy_numbered(struct irdma_cq *cq)
{
	struct irdma_card *card = irdma_card(cq->path.hw.cq.dev);
	struct irdma_command command = cq_command(card, cq);

	card->cqs[cq->path.id] = NULL;
	irdma_insist(card, IRDMA_CQP_OP_DESTROY_CQ, &command, "destroy a CQ");
	rnic_dma_free(&card->hw.dev, &cq->dma);
}

void
irdma_cq_destroy(struct rnic_cq *base)
{
	irdma_cq_destroy_numbered(irdma_cq(base));
	rnic_ids_give(&irdma_card(base->dev)->cq_ids, irdma_cq(base)->path.id);
}

int
irdma_qp_create_numbered(struct irdma_qp *qp)
{
	struct rnic_qp *base = &qp->path.hw.qp;
	struct irdma_card *card = irdma_card(base->dev);
	struct irdma_doorbells doorbells = doorbells_of(card);
	int ret;

	if (!irdma_lay_out_qp(card->chip->queues, &base->conf, &qp->layout))
		return IRDMA_FAIL(card, EINVAL, "the QP's queues are too large for the card");
	qp->serial = ++card->qps_made;
	ret = rnic_hw_qp_init(&qp->path.hw)
		      ?: rnic_dma_alloc(base->dev,
					irdma_qp_buffer(qp) + card->chip->transport->qp_buffer_size,
					0, &qp->dma);
	if (ret == 0) {
		irdma_qp_start(&qp->path, &qp->layout, qp->dma.addr, &doorbells);
		rnic_hw_qp_publish(&qp->path.hw, &card->hw.qp_table);
		ret = card->chip->transport->create_qp(qp);
	}
	if (ret < 0)
		irdma_qp_destroy_numbered(qp);
	return ret;
}

void
irdma_qp_destroy_numbered(struct irdma_qp *qp)
{
	struct irdma_card *card = irdma_card(qp->path.hw.qp.dev);

	if (qp->state != IRDMA_QP_STATE_INVALID) {
		struct irdma_command command = irdma_qp_command(qp);

		irdma_put(&command, IRDMA_CQPSQ_QP_REMOVEHASHENTRY, 1);
		irdma_insist(card, IRDMA_CQP_OP_DESTROY_QP, &command, "destroy a QP");
	}
	/* Only then is it the CQs' owner who calls. */
	if (qp->path.hw.released)
		irdma_qp_stop(&qp->path);
	card->chip->transport->forget_qp(qp);
	rnic_dma_free(&card->hw.dev, &qp->dma);
	rnic_hw_qp_fini(&qp->path.hw, &card->hw.qp_table);
}

int
irdma_qp_create(struct rnic_qp *qp)
{
	struct irdma_card *card = irdma_card(qp->dev);
	int ret;

	if (!qp->resetting && rnic_ids_take(&card->qp_ids, &qp->num) < 0)
		return IRDMA_FAIL(card, ENOSPC, "all of the card's QPs are in use");
	ret = irdma_qp_create_numbered(irdma_qp(qp));
	if (ret < 0)
		rnic_ids_give(&card->qp_ids, qp->num);
	return ret;
}

void
irdma_qp_destroy(struct rnic_qp *qp)
{
	irdma_qp_destroy_numbered(irdma_qp(qp));
	if (!qp->resetting)
		rnic_ids_give(&irdma_card(qp->dev)->qp_ids, qp->num);
}

void
irdma_qp_abort(struct rnic_hw_qp *hw)
{
	struct irdma_card *card = irdma_card(hw->qp.dev);
	struct irdma_command flush = {0};

	if (hw->released)
		return;
	if (card->chip->transport->halt_qp(irdma_qp(&hw->qp)) < 0 && !card->hw.dead)
		rnic_hw_fail(&card->hw, "the card refused to stop a QP; probe the device again");
	irdma_put(&flush, IRDMA_CQPSQ_QP_QPID, hw->qp.num);
	irdma_put(&flush, IRDMA_CQPSQ_FWQE_FLUSHSQ, 1);
	irdma_put(&flush, IRDMA_CQPSQ_FWQE_FLUSHRQ, 1);
	irdma_put(&flush, IRDMA_CQPSQ_FWQE_USERFLCODE, 1);
	irdma_put(&flush, IRDMA_CQPSQ_FWQE_SQMJERR, IRDMA_FLUSH_MAJOR_ERR);
	irdma_put(&flush, IRDMA_CQPSQ_FWQE_SQMNERR, IRDMA_FLUSH_GENERAL_ERR);
	irdma_put(&flush, IRDMA_CQPSQ_FWQE_RQMJERR, IRDMA_FLUSH_MAJOR_ERR);
	irdma_put(&flush, IRDMA_CQPSQ_FWQE_RQMNERR, IRDMA_FLUSH_GENERAL_ERR);
	irdma_insist(card, IRDMA_CQP_OP_FLUSH_WQES, &flush, "flush a QP");
	rnic_hw_qp_release(hw);
}
