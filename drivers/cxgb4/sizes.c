/* SPDX-License-Identifier: BSD-3-Clause
 * The limits of the data path, and the sizes of its rings.
 */

#include "datapath.h"

/* Linux's smallest rings (iw_cxgb4/qp.c, cq.c). */
#define MIN_QP_ENTRIES 8
#define MIN_CQ_ENTRIES 64

#define CQ_ALIGN 16

void
cxgb4_describe_queues(struct rnic_dev_info *info)
{
	info->transport = RNIC_TRANSPORT_IWARP;
	info->caps = RNIC_CAP_RC | RNIC_CAP_READ | RNIC_CAP_CQ_WAKEUP | RNIC_CAP_SOLICITED;
	info->max_send_depth = CXGB4_MAX_QP_DEPTH;
	info->max_recv_depth = CXGB4_MAX_QP_DEPTH;
	info->max_cq_depth = CXGB4_MAX_CQ_DEPTH;
	info->max_send_sge = T4_MAX_SEND_SGE;
	info->max_recv_sge = T4_MAX_RECV_SGE;
	info->max_read_sge = 1;
	info->max_inline = T4_MAX_SEND_INLINE;
	info->max_message = CXGB4_MAX_MESSAGE;
}

uint32_t
cxgb4_longest_wqe(const struct rnic_qp_conf *conf, enum rnic_side side)
{
	uint32_t list = conf->max_send_sge * sizeof(struct fw_ri_sge);

	if (side == RNIC_SIDE_SEND)
		return cxgb4_slots(sizeof(struct fw_ri_send_wr) + RTE_MAX(list, conf->max_inline));
	return cxgb4_slots(sizeof(struct fw_ri_recv_wr) +
			   conf->max_recv_sge * sizeof(struct fw_ri_sge));
}

/*
 * Linux gives each entry room for the longest WQE that the chip has. Room for the longest that
 * this QP allows is enough, and keeps the ring in fewer cache lines.
 */
uint32_t
cxgb4_ring_slots(const struct rnic_qp_conf *conf, enum rnic_side side)
{
	bool sends = side == RNIC_SIDE_SEND;
	uint32_t depth = sends ? conf->send_depth : conf->recv_depth;
	uint32_t least = MIN_QP_ENTRIES * (sends ? T4_SQ_NUM_SLOTS : T4_RQ_NUM_SLOTS);

	/* One entry is spare, because the card would take a full ring for an empty one. */
	return RTE_MAX((depth + 1) * cxgb4_longest_wqe(conf, side), least);
}

/*
 * Beside the completions of its requests, each queue may get one CQE that the card makes up: for
 * the ready-to-receive message, or for a Terminate. Twice the depth covers that for any queues,
 * and an eighth more covers the credits that are held back.
 */
uint32_t
cxgb4_cq_entries(uint32_t depth)
{
	uint32_t wanted = 2 * (depth + 2);
	uint32_t with_status = RTE_ALIGN_CEIL(wanted + wanted / 8 + 1, CQ_ALIGN);

	with_status = RTE_MAX(with_status, (uint32_t)MIN_CQ_ENTRIES);
	return RTE_MIN(with_status, (uint32_t)SGE_MAX_IQ_SIZE) - 1;
}

uint32_t
cxgb4_cq_room(uint32_t entries)
{
	return entries - cxgb4_cq_credit_batch(entries) - 1;
}
