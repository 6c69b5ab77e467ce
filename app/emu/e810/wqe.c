/* SPDX-License-Identifier: BSD-3-Clause
 * The data of generation 2's WQEs. Each quantum ends with a valid bit, since the chip may fetch a
 * WQE while software still writes it.
 */

#include "e810.h"

#define FRAGS_PER_QUANTUM (IRDMA_QUANTUM / IRDMA_FRAG_SIZE)

unsigned int
e810_wqe_quanta(const void *wqe)
{
	uint64_t opcode = irdma_get(wqe, IRDMAQPSQ_OPCODE);
	unsigned int length = irdma_get(wqe, IRDMAQPSQ_INLINEDATALEN);

	if (opcode == IRDMAQP_OP_FAST_REGISTER || opcode == IRDMAQP_OP_BIND_MW)
		return 1;
	if (irdma_get(wqe, IRDMAQPSQ_INLINEDATAFLAG))
		return 1 + (length + IRDMA_INLINE_PER_QUANTUM - 1 - IRDMA_INLINE_FIRST) /
				   IRDMA_INLINE_PER_QUANTUM;
	return 1 + (irdma_get(wqe, IRDMAQPSQ_ADDFRAGCNT) + 1) / FRAGS_PER_QUANTUM;
}

/* Returns what is wrong with the WQE, or NULL. */
static const char *
check(const struct pe_wq *wq, const uint8_t *wqe)
{
	bool is_inline = irdma_get(wqe, IRDMAQPSQ_INLINEDATAFLAG);

	if (!is_inline && irdma_get(wqe, IRDMAQPSQ_ADDFRAGCNT) % FRAGS_PER_QUANTUM != 0)
		return "an even number of fragments lacks its dummy";
	for (size_t i = 1; i < e810_wqe_quanta(wqe); i++)
		if (irdma_get(wqe + i * IRDMA_QUANTUM, IRDMAQPSQ_VALID) != wq->ring.polarity)
			return "a later quantum is not valid";
	return NULL;
}

static void
take_inline_data(const uint8_t *wqe, struct pe_request *request)
{
	uint8_t *end = mempcpy(request->data, wqe + IRDMA_INLINE_OFFSET, IRDMA_INLINE_FIRST);

	for (size_t i = 1; i < e810_wqe_quanta(wqe); i++)
		end = mempcpy(end, wqe + i * IRDMA_QUANTUM, IRDMA_INLINE_PER_QUANTUM);
	request->wr.flags |= RNIC_WR_INLINE;
	request->wr.sge =
		(struct rnic_sge){request->data, irdma_get(wqe, IRDMAQPSQ_INLINEDATALEN), 0};
}

static uint16_t
take_destination(struct pe_qp *qp, const uint8_t *wqe, struct rnic_wr *wr)
{
	uint64_t index = irdma_get(wqe, IRDMAQPSQ_AHID);
	struct e810_ah *ah = &e810_rdma_of(qp->pe)->ahs[index % PE_AHS];

	if (index >= PE_AHS || !ah->exists)
		return IRDMA_AE_INVALID_AH_ENTRY;
	wr->ah = (void *)&ah->template;
	wr->remote_qkey = irdma_get(wqe, IRDMAQPSQ_DESTQKEY);
	wr->remote_qp_num = irdma_get(wqe, IRDMAQPSQ_DESTQPN);
	return ah->pd == qp->pd ? 0 : IRDMA_AE_UDA_XMIT_BAD_PD;
}

uint16_t
e810_decode_wqe(struct pe_qp *qp, const struct pe_wq *wq, const uint8_t *wqe,
		struct pe_request *request)
{
	const char *problem = check(wq, wqe);

	if (problem != NULL)
		return pe_malformed(qp, wq, problem);
	if (irdma_get(wqe, IRDMAQPSQ_INLINEDATAFLAG))
		take_inline_data(wqe, request);
	else
		pe_take_fragments(qp, wqe, request);
	if (wq == &qp->sq && qp->type == IRDMA_QP_TYPE_ROCE_UD)
		return take_destination(qp, wqe, &request->wr);
	return 0;
}
