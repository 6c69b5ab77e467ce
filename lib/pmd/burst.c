/* SPDX-License-Identifier: BSD-3-Clause */

#include "burst.h"

static uint16_t
fitting(struct rnic_qp *qp, enum rnic_side side, uint32_t n)
{
	const struct rnic_wq *wq = &container_of(qp, struct rnic_hw_qp, qp)->wq[side];

	return RTE_MIN(n, wq->depth - rnic_wq_outstanding(wq));
}

uint16_t
rnic_send_in_pieces(struct rnic_qp *qp, const struct rnic_wr *wr, uint16_t n, uint16_t most)
{
	uint16_t room = fitting(qp, RNIC_SIDE_SEND, n), taken = 0;

	while (taken < room) {
		uint16_t piece = RTE_MIN(room - taken, most);
		uint16_t took = qp->connected_send(qp, wr + taken, piece);

		taken += took;
		if (took < piece)
			return taken;
	}
	return taken == n ? n : rnic_burst_stopped(taken, ENOSPC);
}

uint16_t
rnic_recv_what_fits(struct rnic_qp *qp, const struct rnic_recv_wr *wr, uint16_t n)
{
	uint16_t room = fitting(qp, RNIC_SIDE_RECV, n);
	uint16_t taken = room ? rnic_recv_burst(qp, wr, room) : 0;

	return taken < room || n == 0 ? taken : rnic_burst_stopped(taken, ENOSPC);
}

uint16_t
rnic_burst_stopped(uint16_t taken, int error)
{
	errno = error;
	return taken;
}
