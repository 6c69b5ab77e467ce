/* SPDX-License-Identifier: BSD-3-Clause
 * What every transport's QPs have in their contexts and commands (Linux: irdma/ctrl.c).
 */

#include "hw/qpc.h"
#include "irdma.h"

static uint32_t
size_code(const struct irdma_ring_size *size)
{
	return rte_log2_u32(size->quanta / IRDMA_WQ_QUANTA(0));
}

static enum irdma_ird_size
responder_code(uint32_t depth)
{
	static const uint32_t served[] = {2, 8, 32, 64};
	enum irdma_ird_size code = IRDMA_IRD_HW_SIZE_4;

	while (code < IRDMA_IRD_HW_SIZE_256 && depth > served[code])
		code++;
	return code;
}

static size_t
context_offset(const struct irdma_qp *qp)
{
	return RTE_ALIGN_CEIL(qp->layout.bytes, IRDMA_QP_CTX_SIZE);
}

size_t
irdma_qp_buffer(const struct irdma_qp *qp)
{
	return context_offset(qp) + IRDMA_QP_CTX_SIZE;
}

void
irdma_mark_failed_receive(const struct irdma_qp *qp)
{
	union irdma_culprit receive = qp->path.ring[RNIC_SIDE_RECV].culprit;
	void *context = RTE_PTR_ADD(qp->dma.addr, context_offset(qp));

	irdma_put(context, IRDMAQPC_ERR_RQ_IDX_VALID, receive.word != 0);
	irdma_put(context, IRDMAQPC_ERR_RQ_IDX, receive.index);
}

void *
irdma_begin_context(const struct irdma_qp *qp)
{
	const struct rnic_qp *base = &qp->path.hw.qp;
	const struct irdma_card *card = irdma_card(base->dev);
	const struct irdma_qp_layout *layout = &qp->layout;
	void *context = memset(RTE_PTR_ADD(qp->dma.addr, context_offset(qp)), 0, IRDMA_QP_CTX_SIZE);

	irdma_put(context, IRDMAQPC_SQADDR, qp->dma.iova);
	irdma_put(context, IRDMAQPC_RQADDR, qp->dma.iova + layout->rq_offset);
	irdma_put(context, IRDMAQPC_SQSIZE, size_code(&layout->ring[RNIC_SIDE_SEND]));
	irdma_put(context, IRDMAQPC_RQSIZE, size_code(&layout->ring[RNIC_SIDE_RECV]));
	irdma_put(context, IRDMAQPC_RQWQESIZE, layout->ring[RNIC_SIDE_RECV].shift);
	irdma_put(context, IRDMAQPC_TXCQNUM, irdma_cq(base->conf.cq)->path.id);
	irdma_put(context, IRDMAQPC_RXCQNUM, irdma_cq(base->conf.recv_cq)->path.id);
	irdma_put(context, IRDMAQPC_PDIDX, irdma_pd_id(base->pd));
	irdma_put(context, IRDMAQPC_QPCOMPCTX, qp->serial);
	irdma_put(context, IRDMAQPC_QSHANDLE, card->qset_handle);
	irdma_mark_failed_receive(qp);
	return context;
}

void
irdma_put_read_depths(void *context, uint32_t initiator_depth, uint32_t responder_depth)
{
	/* Linux never gives 0. The library refuses READs then. */
	irdma_put(context, IRDMAQPC_ORDSIZE, RTE_MAX(initiator_depth, 1U));
	irdma_put(context, IRDMAQPC_IRDSIZE, responder_code(responder_depth));
	irdma_put(context, IRDMAQPC_RDOK, responder_depth != 0);
	irdma_put(context, IRDMAQPC_WRRDRSPOK, 1);
}

struct irdma_command
irdma_qp_command(const struct irdma_qp *qp)
{
	struct irdma_command command = {0};

	irdma_put(&command, IRDMA_CQPSQ_QP_QPID, qp->path.hw.qp.num);
	irdma_put(&command, IRDMA_CQPSQ_QP_QPTYPE, qp->type);
	irdma_put(&command, IRDMA_CQPSQ_QP_QPCTX, qp->dma.iova + context_offset(qp));
	irdma_put(&command, IRDMA_CQPSQ_QP_DBSHADOWADDR, qp->dma.iova + qp->layout.shadow_offset);
	return command;
}

int
irdma_qp_enter(struct irdma_qp *qp, enum irdma_qp_state state, struct irdma_command *command,
	       const char *purpose)
{
	bool makes = state == IRDMA_QP_STATE_IDLE;
	bool starts = state == IRDMA_QP_STATE_RTR || state == IRDMA_QP_STATE_RTS;
	int ret;

	irdma_put(command, IRDMA_CQPSQ_QP_NEXTIWSTATE, state);
	irdma_put(command, IRDMA_CQPSQ_QP_MACVALID, makes);
	irdma_put(command, IRDMA_CQPSQ_QP_CQNUMVALID, makes || starts);
	irdma_put(command, IRDMA_CQPSQ_QP_ARPTABIDXVALID, starts);
	irdma_put(command, IRDMA_CQPSQ_QP_ORDVALID, state == IRDMA_QP_STATE_RTS);
	ret = irdma_run(irdma_card(qp->path.hw.qp.dev),
			makes ? IRDMA_CQP_OP_CREATE_QP : IRDMA_CQP_OP_MODIFY_QP, command, purpose);
	if (ret == 0)
		qp->state = state;
	return ret;
}
