/* SPDX-License-Identifier: BSD-3-Clause
 * Starting and stopping the protocol engine, in the order of Linux's irdma_ctrl_init_hw().
 */

#include <stdlib.h>

#include "irdma.h"

#define CCQ_DEPTH     128
#define MAX_MR_LENGTH (UINT64_C(1) << 45)

static int
make_tables(struct irdma_card *card)
{
	const uint32_t *objects = card->objects;
	uint32_t qps = objects[IRDMA_HMC_IW_QP], cqs = objects[IRDMA_HMC_IW_CQ];
	int ret;

	card->cqs = calloc(cqs, sizeof(struct irdma_cq *));
	if (!card->cqs)
		return IRDMA_FAIL(card, ENOMEM, "no memory for a table of CQs");
	ret = rnic_qp_table_init(&card->hw.qp_table, 0, qps)
		?: rnic_ids_init(&card->qp_ids, IRDMA_FIRST_USER_QP_ID, qps - IRDMA_FIRST_USER_QP_ID)
		?: rnic_ids_init(&card->cq_ids, IRDMA_FIRST_CQ_ID, cqs - IRDMA_FIRST_CQ_ID)
		?: rnic_ids_init(&card->pd_ids, 1, card->chip->max_pd_id)
		?: rnic_slots_init(&card->stags, objects[IRDMA_HMC_IW_MR]);
	if (ret < 0 || objects[IRDMA_HMC_IW_PBLE] == 0)
		return ret;
	return rnic_ranges_add(&card->free_page_entries, 0, objects[IRDMA_HMC_IW_PBLE]);
}

static int
make_ccq(struct irdma_card *card)
{
	int ret;

	card->ccq.path.hw.cq = (struct rnic_cq){.dev = &card->hw.dev, .depth = CCQ_DEPTH};
	ret = irdma_cq_create_numbered(&card->ccq, 0);
	card->has_ccq = ret == 0;
	return ret;
}

static int
query_features(struct irdma_card *card)
{
	struct irdma_command command = {0};
	int ret;

	irdma_put(&command, IRDMA_CQPSQ_PBUFADDR, card->scratch.iova);
	irdma_put(&command, IRDMA_CQPSQ_BUFSIZE, IRDMA_MAX_FEATURES * sizeof(uint64_t));
	ret = irdma_run(card, IRDMA_CQP_OP_QUERY_RDMA_FEATURES, &command, "list its features");
	if (ret == 0)
		RNIC_LOG(INFO, "%s: RDMA firmware %u.%u, with %zu MiB for the contexts of %u QPs",
			 card->hw.dev.info.name,
			 (unsigned int)irdma_get(card->scratch.addr, IRDMA_FW_VER_MAJOR),
			 (unsigned int)irdma_get(card->scratch.addr, IRDMA_FW_VER_MINOR),
			 card->hmc.length >> 20, card->objects[IRDMA_HMC_IW_QP]);
	return ret;
}

int
irdma_engine_start(struct irdma_card *card, int interrupt_fd)
{
	return irdma_cqp_start(card)
		?: irdma_hmc_start(card)
		?: make_tables(card)
		?: make_ccq(card)
		?: (irdma_is_gen_1(card) ? 0 : query_features(card))
		?: irdma_events_start(card, interrupt_fd);
}

/* The contexts and CQ 0 end with the control QP. */
void
irdma_engine_stop(struct irdma_card *card)
{
	irdma_events_stop(card);
	irdma_cqp_stop(card);
}

void
irdma_engine_free(struct irdma_card *card)
{
	struct rnic_dma *const blocks[] = {&card->aeq.dma, &card->ceq.dma,     &card->ccq.dma,
					   &card->hmc,     &card->cqp_context, &card->scratch,
					   &card->cqp.dma};

	for (size_t i = 0; i < RTE_DIM(blocks); i++)
		rnic_dma_free(&card->hw.dev, blocks[i]);
	rnic_ranges_fini(&card->free_page_entries);
	rnic_slots_fini(&card->stags);
	rnic_ids_fini(&card->pd_ids);
	rnic_ids_fini(&card->cq_ids);
	rnic_ids_fini(&card->qp_ids);
	free(card->cqs);
}

void
irdma_describe(struct irdma_card *card)
{
	struct rnic_dev_info *info = &card->hw.dev.info;

	irdma_describe_queues(card->chip->queues, info);
	info->caps |= RNIC_CAP_MR_REBIND | RNIC_CAP_QP_RESET;
	info->addr = card->net.ip;
	info->max_qps = card->qp_ids.count;
	info->max_cqs = card->cq_ids.count;
	info->max_mrs = card->stags.count - 1;
	info->max_initiator_depth = card->chip->max_initiator_depth;
	info->max_responder_depth = card->chip->max_responder_depth;
	info->max_mr_length = MAX_MR_LENGTH;
}

void
irdma_list_counters(struct rnic_dev *dev, struct rnic_counter_list *list)
{
#define ADD(name) rnic_counter_add(list, #name, irdma_card(dev)->counters.name);
	IRDMA_COUNTERS(ADD)
#undef ADD
}
