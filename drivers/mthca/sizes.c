/* SPDX-License-Identifier: BSD-3-Clause
 * The sizes of rings (Linux: mthca_alloc_wqe_buf()).
 */

#include "datapath.h"

#define SEGMENT sizeof(struct mthca_data_seg)

void
mthca_describe_queues(struct rnic_dev_info *info, uint32_t max_wqe_size, uint32_t max_sge)
{
	/* A datagram has the most before its data. */
	uint32_t room = max_wqe_size - sizeof(struct mthca_next_seg) - sizeof(struct mthca_ud_seg);

	info->transport = RNIC_TRANSPORT_INFINIBAND;
	info->caps = RNIC_CAP_RC | RNIC_CAP_READ | RNIC_CAP_SEND_IMM | RNIC_CAP_WRITE_IMM |
		     RNIC_CAP_CQ_WAKEUP | RNIC_CAP_SOLICITED | RNIC_CAP_CONNECT_ENDPOINT |
		     RNIC_CAP_RNR_RETRY;
	info->max_send_sge = RTE_MIN(max_sge, (uint32_t)(room / SEGMENT));
	info->max_recv_sge = info->max_send_sge;
	info->max_read_sge = info->max_send_sge;
	info->max_inline = RTE_ALIGN_FLOOR(room, MTHCA_WQE_UNIT) - MTHCA_INLINE_HEADER;
	info->max_message = MTHCA_MAX_MESSAGE;
}

/* What follows the next segment in the QP's longest send. An RC atomic fits the least WQE. */
static size_t
longest_send(const struct rnic_qp_conf *conf)
{
	size_t data = RTE_MAX(conf->max_send_sge * SEGMENT,
			      (size_t)conf->max_inline + MTHCA_INLINE_HEADER);

	return data + (conf->type == RNIC_QP_UD ? sizeof(struct mthca_ud_seg)
						: sizeof(struct mthca_raddr_seg));
}

static uint32_t
wqe_shift(size_t segments)
{
	return rte_log2_u32(
		RTE_MAX(sizeof(struct mthca_next_seg) + segments, (size_t)MTHCA_WQE_ALIGN));
}

size_t
mthca_lay_out_rings(struct mthca_queue_pair *qp)
{
	struct mthca_work_ring *sq = &qp->ring[RNIC_SIDE_SEND], *rq = &qp->ring[RNIC_SIDE_RECV];
	const struct rnic_qp_conf *conf = &qp->hw.qp.conf;

	rq->shift = wqe_shift(conf->max_recv_sge * SEGMENT);
	rq->offset = 0;
	sq->shift = wqe_shift(longest_send(conf));
	sq->offset =
		RTE_ALIGN_CEIL((qp->hw.wq[RNIC_SIDE_RECV].mask + 1) << rq->shift, 1U << sq->shift);
	return sq->offset + ((size_t)(qp->hw.wq[RNIC_SIDE_SEND].mask + 1) << sq->shift);
}

/* One is spare, so that the card can tell a full ring from an empty one. */
uint32_t
mthca_cq_entries(uint32_t depth)
{
	return rte_align32pow2(depth + 1);
}
