/* SPDX-License-Identifier: BSD-3-Clause
 * What makes a request invalid. Every driver's bursts refuse exactly these.
 */

#include "base/wr.h"
#include "rnic_driver.h"

static const char *
explain_opcode(const struct rnic_qp *qp, unsigned int opcode)
{
	uint32_t bit = opcode <= RNIC_OP_FETCH_ADD ? 1U << opcode : 0;
	uint64_t fetch_cap = opcode == RNIC_OP_READ ? RNIC_CAP_READ : RNIC_CAP_ATOMIC;

	if (!bit)
		return "the opcode is not one for a send queue";
	if (qp->opcodes & bit)
		return NULL;
	if (qp->conf.type == RNIC_QP_UD && opcode != RNIC_OP_SEND_IMM)
		return "a UD QP takes only SENDs";
	if (!(bit & RNIC_OPS_FETCH))
		return "the device has no immediate data for this opcode";
	if (qp->conf.type != RNIC_QP_RC)
		return "READs and atomics need an RC QP";
	if (qp->dev->info.caps & fetch_cap)
		return "the connection's initiator depth is 0, which rules out READs and atomics";
	return opcode == RNIC_OP_READ ? "the device has no READ" : "the device has no atomics";
}

static const char *
explain_buffers(const struct rnic_qp *qp, const struct rnic_wr *wr)
{
	unsigned int count = RNIC_WR_SGE_COUNT(wr);
	uint32_t bit = 1U << wr->opcode;
	uint64_t length;

	if (count > qp->conf.max_send_sge)
		return "it has more buffers than the QP's max_send_sge";
	if (wr->opcode == RNIC_OP_READ && count > qp->dev->info.max_read_sge)
		return "the READ has more buffers than the device's max_read_sge";
	length = rnic_sges_length(RNIC_WR_SGES(wr), count);
	if (bit & RNIC_OPS_ATOMIC && (count != 1 || length != sizeof(uint64_t)))
		return "an atomic needs one buffer of 8 bytes";
	if (wr->flags & RNIC_WR_INLINE && bit & RNIC_OPS_FETCH)
		return "READs and atomics cannot be inline";
	if (wr->flags & RNIC_WR_INLINE && length > qp->conf.max_inline)
		return "its inline data is longer than the QP's max_inline";
	if (length > qp->max_message)
		return qp->conf.type == RNIC_QP_UD ? "the datagram is longer than the device's MTU"
						   : "it is longer than the device's max_message";
	return NULL;
}

const char *
rnic_wr_explain(const struct rnic_qp *qp, const struct rnic_wr *wr)
{
	const char *fault = explain_opcode(qp, wr->opcode);

	if (fault)
		return fault;
	if (wr->flags & ~RNIC_WR_ALL_FLAGS)
		return "its flags have bits that are not RNIC_WR_*";
	if (qp->conf.type == RNIC_QP_UD && !wr->ah)
		return "the datagram has no address handle; see rnic_wr_set_ud()";
	return explain_buffers(qp, wr);
}

const char *
rnic_recv_wr_explain(const struct rnic_qp *qp, const struct rnic_recv_wr *wr)
{
	if (qp->conf.srq)
		return "the QP takes its receives from an SRQ; post them there";
	if (RNIC_WR_SGE_COUNT(wr) > qp->conf.max_recv_sge)
		return "it has more buffers than the QP's max_recv_sge";
	return NULL;
}
