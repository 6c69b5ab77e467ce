/* SPDX-License-Identifier: BSD-3-Clause
 * Generation 1 of the protocol engine. Its WQEs have no valid bit but the header's.
 */

#include "x722.h"

#define FRAGS_PER_QUANTUM (IRDMA_QUANTUM / IRDMA_FRAG_SIZE)

static unsigned int
wqe_quanta(const void *wqe)
{
	uint64_t opcode = irdma_get(wqe, IRDMAQPSQ_OPCODE);

	if (opcode == IRDMAQP_OP_FAST_REGISTER || opcode == IRDMAQP_OP_BIND_MW)
		return 1;
	if (irdma_get(wqe, IRDMAQPSQ_INLINEDATAFLAG))
		return 1 + (irdma_get(wqe, IRDMAQPSQ_INLINEDATALEN) > I40IW_INLINE_FIRST);
	return 1 + (irdma_get(wqe, IRDMAQPSQ_ADDFRAGCNT) + 1) / FRAGS_PER_QUANTUM;
}

static uint16_t
decode_wqe(struct pe_qp *qp, const struct pe_wq *wq, const uint8_t *wqe, struct pe_request *request)
{
	bool reads = irdma_get(wqe, IRDMAQPSQ_OPCODE) == IRDMAQP_OP_RDMA_READ;

	/* Linux passes an application's immediate data on, so that is no fault. */
	if (irdma_get(wqe, IRDMAQPSQ_IMMDATAFLAG))
		return IRDMA_AE_WQE_INVALID_PARAMETER;
	if (irdma_get(wqe, IRDMAQPSQ_STREAMMODE))
		return pe_malformed(qp, wq, "only an acceptor's first WQE has STREAMMODE");
	if (irdma_get(wqe, IRDMAQPSQ_ADDFRAGCNT) >= (reads ? I40IW_MAX_SGE_RD : I40IW_MAX_FRAGS))
		return pe_malformed(qp, wq, "it has too many fragments");
	if (!irdma_get(wqe, IRDMAQPSQ_INLINEDATAFLAG)) {
		pe_take_fragments(qp, wqe, request);
		if (reads && request->wr.list_len != 0 &&
		    eng_iwarp_sink_forbids_response(&qp->pe->engine, request->sges))
			return IRDMA_AE_AMP_RIGHTS_VIOLATION;
		return 0;
	}
	memcpy(mempcpy(request->data, wqe, I40IW_INLINE_FIRST), wqe + IRDMA_QUANTUM,
	       (size_t)(wqe_quanta(wqe) - 1) * IRDMA_QUANTUM);
	request->wr.flags |= RNIC_WR_INLINE;
	request->wr.sge =
		(struct rnic_sge){request->data, irdma_get(wqe, IRDMAQPSQ_INLINEDATALEN), 0};
	return 0;
}

/* Nothing says what the chip puts here. Linux takes the SEND that it finds for a receive. */
static void
describe_receive(struct pe_qp *qp __rte_unused, const struct rnic_wc *wc __rte_unused, uint8_t *cqe)
{
	irdma_put(cqe, IRDMACQ_OP, IRDMAQP_OP_RDMA_SEND);
}

static bool
accepts_qp(const struct pe_qp *qp, const void *context)
{
	uint32_t rq_shift = irdma_get(context, IRDMAQPC_RQWQESIZE);

	if (qp->type == IRDMA_QP_TYPE_UDA)
		return (irdma_get(context, IRDMAQPC_PRIVEN) &&
			irdma_get(context, IRDMA_UDAQPC_PRIVHDRGENENABLE) &&
			irdma_get(context, IRDMAQPC_QSHANDLE) == X722_QS_HANDLE) ||
		       PE_REFUSE(qp->pe,
				 "UDA QP %u needs PRIVEN, PRIVHDRGENENABLE and its VSI's queue set",
				 qp->id);
	if (qp->type != IRDMA_QP_TYPE_IWARP)
		return PE_REFUSE(qp->pe, "QP %u cannot have type %u", qp->id, qp->type);
	return (qp->sq.ring.entries <= I40IW_MAX_SQ_QUANTA && rq_shift <= I40IW_MAX_RQ_SHIFT &&
		qp->rq.ring.entries << rq_shift <= I40IW_MAX_RQ_QUANTA) ||
	       PE_REFUSE(qp->pe, "QP %u has larger rings or receives than generation 1", qp->id);
}

static const struct pe_generation generation_1 = {
	.version = IRDMA_CQPHC_HW_MAJVER_GEN_1,
	.qp_size = sizeof(struct x722_qp),
	.max_inline = I40IW_MAX_INLINE,
	.sq_chunk = I40IW_SQ_CHUNK,
	.stag_pdid = I40E_CQPSQ_STAG_PDID,
	.cq_cqid = I40E_CQPSQ_CQ_CQID,
	.cq_ceqid = I40E_CQPSQ_CQ_CEQID,
	.frag_len = IRDMAQPSQ_GEN1_FRAG_LEN,
	.frag_stag = IRDMAQPSQ_GEN1_FRAG_STAG,
	.commands[IRDMA_CQP_OP_MODIFY_QP] = {x722_modify_qp, PE_HAS_CCQ},
	.commands[IRDMA_CQP_OP_ALLOCATE_LOC_MAC_TABLE_ENTRY] = {x722_allocate_mac, PE_HAS_CCQ},
	.commands[IRDMA_CQP_OP_MANAGE_LOC_MAC_TABLE] = {x722_manage_mac, PE_HAS_CCQ},
	.commands[IRDMA_CQP_OP_MANAGE_APBVT] = {x722_manage_port, PE_HAS_CCQ},
	.commands[IRDMA_CQP_OP_MANAGE_QUAD_HASH_TABLE_ENTRY] = {x722_manage_filter, PE_HAS_CCQ},
	.layouts = x722_cqp_layouts,
	.qp_context = x722_qp_context,
	.accepts_qp = accepts_qp,
	.send_frame = x722_send_frame,
	.describe_event = x722_describe_event,
	.interrupt = intel_pe_interrupt,
	.closed = x722_qp_closed,
	.release = x722_release_qp,
	.quanta = wqe_quanta,
	.decode = decode_wqe,
	.describe_receive = describe_receive,
};

struct pe *
x722_start_rdma(struct intel *card)
{
	struct x722_rdma *rdma = emu_alloc(card->dev, sizeof(*rdma));

	rdma->card = container_of(card, struct x722, intel);
	rdma->buffers = eng_iwarp_buffers_create();
	if (rdma->buffers == NULL)
		emu_out_of_memory(card->dev);
	TAILQ_INIT(&rdma->busy);
	pe_init(&rdma->pe, card->dev, &card->injector, &generation_1);
	return &rdma->pe;
}

void
x722_stop_rdma(struct pe *pe)
{
	struct x722_rdma *rdma = x722_rdma_of(pe);

	pe_fini(pe);
	while (!LIST_EMPTY(&rdma->conns))
		x722_conn_destroy(LIST_FIRST(&rdma->conns), true);
	x722_remove_filters(rdma);
	eng_iwarp_buffers_destroy(rdma->buffers);
	free(rdma);
}

bool
x722_run_rdma(struct pe *pe)
{
	struct x722_rdma *rdma = x722_rdma_of(pe);

	x722_conns_run(rdma);
	return pe_run(pe) || !TAILQ_EMPTY(&rdma->busy);
}
