/* SPDX-License-Identifier: BSD-3-Clause
 * Making and destroying CQs and QPs (Linux: mthca_init_cq() and mthca_alloc_qp()). Each needs a
 * number, memory behind its entries in the card's tables, two doorbell records and a ring.
 */

#include <stdlib.h>

#include "mthca.h"

#define SPECIAL_QPS (2 * MTHCA_SPECIAL_QPS)

uint32_t
mthca_first_special_qp(const struct mthca_hca *hca)
{
	return RTE_ALIGN_CEIL(hca->tables[MTHCA_TABLE_QPC].reserved, 2);
}

int
mthca_queues_init(struct mthca_hca *hca)
{
	uint32_t first_cq = hca->tables[MTHCA_TABLE_CQC].reserved;
	uint32_t first_qp = mthca_first_special_qp(hca) + SPECIAL_QPS;
	uint32_t cqs = 1U << hca->tables[MTHCA_TABLE_CQC].log_entries;
	uint32_t qps = 1U << hca->tables[MTHCA_TABLE_QPC].log_entries;

	hca->cqs = calloc(cqs, sizeof(struct mthca_cq *));
	if (!hca->cqs)
		return MTHCA_FAIL(hca, ENOMEM, "no memory for a table of CQs");
	return rnic_qp_table_init(&hca->hw.qp_table, first_qp, qps - first_qp)
		?: rnic_ids_init(&hca->qp_numbers, first_qp, qps - first_qp)
		?: rnic_ids_init(&hca->cq_numbers, first_cq, cqs - first_cq);
}

void
mthca_queues_fini(struct mthca_hca *hca)
{
	rnic_ids_fini(&hca->cq_numbers);
	rnic_ids_fini(&hca->qp_numbers);
	free(hca->cqs);
}

static int
give_card_cq(struct mthca_hca *hca, struct mthca_cq *cq, uint32_t entries)
{
	struct mthca_completion_queue *path = &cq->path;
	void *context = mthca_new_inbox(hca);

	path->uar = hca->uar;
	path->arm_record =
		mthca_record_init(hca, cq->records.low, MTHCA_RECORD_CQ_ARM, path->number);
	path->consumer_record =
		mthca_record_init(hca, cq->records.high, MTHCA_RECORD_CQ_SET_CI, path->number);
	mthca_cq_start(path, cq->buffer.dma.addr, entries);

	mthca_put(context, MTHCA_CQC_TRANSLATE, 1);
	mthca_put(context, MTHCA_CQC_LOG_SIZE, rte_log2_u32(entries));
	mthca_put(context, MTHCA_CQC_UAR, hca->uar_index);
	mthca_put(context, MTHCA_CQC_ERROR_EQN, hca->eq.number);
	mthca_put(context, MTHCA_CQC_EQN, hca->eq.number);
	mthca_put(context, MTHCA_CQC_PD, hca->own_pd.number);
	mthca_put(context, MTHCA_CQC_LKEY, cq->buffer.key.value);
	mthca_put(context, MTHCA_CQC_CQN, path->number);
	mthca_put(context, MTHCA_CQC_CI_RECORD, cq->records.high);
	mthca_put(context, MTHCA_CQC_ARM_RECORD, cq->records.low);
	return MTHCA_CALL(hca, SW2HW_CQ, hca->inbox_iova, .modifier = path->number);
}

int
mthca_cq_create(struct rnic_cq *base)
{
	struct mthca_cq *cq = container_of(base, struct mthca_cq, path.hw.cq);
	struct mthca_hca *hca = mthca_hca(base->dev);
	uint32_t entries = mthca_cq_entries(base->depth);
	int ret;

	if (rnic_ids_take(&hca->cq_numbers, &cq->path.number) < 0)
		return MTHCA_FAIL(hca, ENOSPC, "all of the card's CQs are in use");
	ret = mthca_table_back(hca, MTHCA_TABLE_CQC, cq->path.number, 1)
		?: mthca_records_take(hca, &cq->records)
		?: mthca_buffer_create(hca, &hca->own_pd.pd, (size_t)entries * MTHCA_ENTRY_SIZE,
				       RNIC_ACCESS_LOCAL_WRITE, &cq->buffer)
		?: give_card_cq(hca, cq, entries);
	if (ret < 0) {
		mthca_cq_destroy(base);
		return ret;
	}
	cq->on_card = true;
	hca->cqs[cq->path.number] = cq;
	return 0;
}

void
mthca_cq_destroy(struct rnic_cq *base)
{
	struct mthca_cq *cq = container_of(base, struct mthca_cq, path.hw.cq);
	struct mthca_hca *hca = mthca_hca(base->dev);

	hca->cqs[cq->path.number] = NULL;
	if (cq->on_card) {
		MTHCA_TAKE_BACK(hca, HW2SW_CQ, .out = hca->outbox_iova,
				.modifier = cq->path.number);
		/* A last event must not count for the next CQ with this number. */
		mthca_eq_poll(hca);
	}
	mthca_buffer_destroy(hca, &cq->buffer);
	mthca_records_give(hca, &cq->records);
	rnic_ids_give(&hca->cq_numbers, cq->path.number);
}

int
mthca_qp_build(struct mthca_hca *hca, struct mthca_qp *qp)
{
	struct mthca_queue_pair *path = &qp->path;
	uint32_t number = path->hw.qp.num;
	int ret = rnic_hw_qp_init(&path->hw)
		?: mthca_table_back(hca, MTHCA_TABLE_QPC, number, 1)
		?: mthca_table_back(hca, MTHCA_TABLE_EQPC, number, 1)
		?: mthca_table_back(hca, MTHCA_TABLE_RDB, number, 1)
		?: mthca_records_take(hca, &qp->records)
		?: mthca_buffer_create(hca, path->hw.qp.pd, mthca_lay_out_rings(path), 0, &qp->buffer);

	if (ret < 0)
		return ret;
	path->uar = hca->uar;
	path->ring[RNIC_SIDE_SEND].record =
		mthca_record_init(hca, qp->records.low, MTHCA_RECORD_SQ, number);
	path->ring[RNIC_SIDE_RECV].record =
		mthca_record_init(hca, qp->records.high, MTHCA_RECORD_RQ, number);
	mthca_qp_start(path, qp->buffer.dma.addr);
	return mthca_qp_to_init(qp);
}

void
mthca_qp_dismantle(struct mthca_hca *hca, struct mthca_qp *qp)
{
	mthca_qp_to_reset(qp);
	mthca_buffer_destroy(hca, &qp->buffer);
	mthca_records_give(hca, &qp->records);
	rnic_hw_qp_fini(&qp->path.hw, &hca->hw.qp_table);
}

int
mthca_qp_create(struct rnic_qp *base)
{
	static const enum mthca_service services[] = {
		[RNIC_QP_RC] = MTHCA_SERVICE_RC,
		[RNIC_QP_UC] = MTHCA_SERVICE_UC,
		[RNIC_QP_UD] = MTHCA_SERVICE_UD,
	};
	struct mthca_hca *hca = mthca_hca(base->dev);
	struct mthca_qp *qp = mthca_qp(base);
	int ret;

	if (rnic_ids_take(&hca->qp_numbers, &base->num) < 0)
		return MTHCA_FAIL(hca, ENOSPC, "all of the card's QPs are in use");
	qp->service = services[base->conf.type];
	ret = mthca_qp_build(hca, qp);
	if (ret == 0 && qp->service == MTHCA_SERVICE_UD)
		ret = mthca_connect_endpoint(base, NULL, NULL) ?: mthca_start_sending(base, NULL);
	if (ret < 0) {
		mthca_qp_dismantle(hca, qp);
		rnic_ids_give(&hca->qp_numbers, base->num);
		return ret;
	}
	rnic_hw_qp_publish(&qp->path.hw, &hca->hw.qp_table);
	return 0;
}

void
mthca_qp_destroy(struct rnic_qp *base)
{
	struct mthca_hca *hca = mthca_hca(base->dev);

	mthca_qp_stop(mthca_queue_pair(base));
	mthca_qp_dismantle(hca, mthca_qp(base));
	/* A last event must not close the next QP with this number. */
	mthca_eq_poll(hca);
	rnic_ids_give(&hca->qp_numbers, base->num);
}
