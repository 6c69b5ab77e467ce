/* SPDX-License-Identifier: BSD-3-Clause
 * The limits of the data path, and the sizes of its rings (Linux: irdma/uk.c).
 */

#include "datapath.h"
#include "hw/i40iw.h"
#include "hw/icrdma.h"

#define MIN_RING_REQUESTS 8
#define MIN_CQ_DEPTH      4
#define SLOTS_PER_CQE     2 /* with immediate data */

const struct irdma_queue_limits i40iw_queue_limits = {
	.generation = IRDMA_GEN_1,
	.max_sge = I40IW_MAX_FRAGS,
	.max_read_sge = I40IW_MAX_SGE_RD,
	.max_inline = I40IW_MAX_INLINE,
	.max_quanta[RNIC_SIDE_SEND] = I40IW_MAX_SQ_QUANTA,
	.max_quanta[RNIC_SIDE_RECV] = I40IW_MAX_RQ_QUANTA,
	.min_shift[RNIC_SIDE_RECV] = I40IW_MAX_RQ_SHIFT,
	.fits = {{1, 16}, {3, 48}, {3, 48}},
};

const struct irdma_queue_limits icrdma_queue_limits = {
	.generation = IRDMA_GEN_2,
	.max_sge = ICRDMA_MAX_FRAGS,
	.max_read_sge = ICRDMA_MAX_FRAGS,
	.max_inline = ICRDMA_MAX_INLINE,
	.max_quanta = {ICRDMA_MAX_WQ_QUANTA, ICRDMA_MAX_WQ_QUANTA},
	.immediate_sges = 1,
	.fits = {{1, 8}, {3, 39}, {7, 101}, {15, 225}},
};

static uint32_t
reserve(enum rnic_side side)
{
	return side == RNIC_SIDE_SEND ? IRDMA_SQ_RSVD : IRDMA_RQ_RSVD;
}

static uint32_t
shift_for(const struct irdma_queue_limits *limits, enum rnic_side side, uint32_t sges,
	  uint32_t inline_bytes)
{
	uint32_t shift = limits->min_shift[side];

	if (side == RNIC_SIDE_SEND)
		sges += limits->immediate_sges;
	else
		inline_bytes = 0;
	while (sges > limits->fits[shift].sges || inline_bytes > limits->fits[shift].inline_bytes)
		shift++;
	return shift;
}

/*
 * The SQ's padding needs no room of its own: a chunk is padded only once it holds as many WQEs as
 * it would of the longest kind.
 */
bool
irdma_size_ring(const struct irdma_queue_limits *limits, enum rnic_side side, uint32_t depth,
		uint32_t sges, uint32_t inline_bytes, struct irdma_ring_size *size)
{
	if (depth > limits->max_quanta[side] || sges > limits->max_sge ||
	    inline_bytes > limits->max_inline)
		return false;
	size->shift = shift_for(limits, side, sges, inline_bytes);
	size->quanta = RTE_MAX(rte_align32pow2((depth << size->shift) + reserve(side)),
			       (uint32_t)MIN_RING_REQUESTS << size->shift);
	size->usable = (size->quanta - reserve(side)) >> size->shift;
	return size->quanta <= limits->max_quanta[side];
}

static size_t
ring_bytes(const struct irdma_ring_size *size)
{
	return RTE_ALIGN_CEIL((size_t)size->quanta * IRDMA_QUANTUM, IRDMA_PAGE);
}

bool
irdma_lay_out_qp(const struct irdma_queue_limits *limits, const struct rnic_qp_conf *conf,
		 struct irdma_qp_layout *layout)
{
	struct irdma_ring_size *sq = &layout->ring[RNIC_SIDE_SEND];
	struct irdma_ring_size *rq = &layout->ring[RNIC_SIDE_RECV];

	if (!irdma_size_ring(limits, RNIC_SIDE_SEND, conf->send_depth, conf->max_send_sge,
			     conf->max_inline, sq) ||
	    !irdma_size_ring(limits, RNIC_SIDE_RECV, conf->recv_depth, conf->max_recv_sge, 0, rq))
		return false;
	layout->generation = limits->generation;
	layout->rq_offset = ring_bytes(sq);
	layout->shadow_offset = layout->rq_offset + ring_bytes(rq);
	layout->bytes = layout->shadow_offset + IRDMA_SHADOW_AREA_BYTES;
	return true;
}

/* The CQE of a flush needs no room of its own, since it stands for a request that has none. */
uint32_t
irdma_cq_slots(uint32_t depth)
{
	return SLOTS_PER_CQE * (RTE_MAX(depth, (uint32_t)MIN_CQ_DEPTH) + 1);
}

size_t
irdma_cq_bytes(uint32_t slots)
{
	return RTE_ALIGN_CEIL((size_t)slots * IRDMA_CQE_SIZE, 256) + IRDMA_SHADOW_AREA_BYTES;
}

static uint32_t
depth_with_longest_wqes(const struct irdma_queue_limits *limits, enum rnic_side side)
{
	return (limits->max_quanta[side] - reserve(side)) >>
	       shift_for(limits, side, limits->max_sge, limits->max_inline);
}

void
irdma_describe_queues(const struct irdma_queue_limits *limits, struct rnic_dev_info *info)
{
	info->caps = RNIC_CAP_RC | RNIC_CAP_READ | RNIC_CAP_CQ_WAKEUP | RNIC_CAP_SOLICITED;
	if (limits->immediate_sges)
		info->caps |= RNIC_CAP_SEND_IMM | RNIC_CAP_WRITE_IMM;
	info->max_send_depth = depth_with_longest_wqes(limits, RNIC_SIDE_SEND);
	info->max_recv_depth = depth_with_longest_wqes(limits, RNIC_SIDE_RECV);
	info->max_cq_depth = IRDMA_MAX_CQ_SIZE / SLOTS_PER_CQE - 1;
	info->max_send_sge = limits->max_sge;
	info->max_recv_sge = limits->max_sge;
	info->max_read_sge = limits->max_read_sge;
	info->max_inline = limits->max_inline;
	info->max_message = IRDMA_MAX_MSG_SIZE;
}
