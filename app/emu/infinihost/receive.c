/* SPDX-License-Identifier: BSD-3-Clause
 * Receive queues, a QP's own and shared ones. They have no doorbell, only a record.
 */

#include "infinihost.h"

int
ih_check_work_queue(struct ih *card, const struct ih_ring *ring, const struct ih_record *record)
{
	/* A queue of no entries looks like one of a single entry, and has no memory. */
	struct ih_ring used = *ring;

	if (ring->stride < MTHCA_WQE_ALIGN || ring->stride > IH_MAX_STRIDE ||
	    ring->size > 1U << (IH_LOG_WQES + (record->type == MTHCA_RECORD_SRQ)))
		return ih_refuse(card, MTHCA_STATUS_EXCEED_LIM,
				 "a queue cannot have %u WQEs of %u bytes", ring->size,
				 ring->stride);
	used.size = ring->size == 1 ? 0 : ring->size;
	return ih_check_ring(card, &used, 0) ?: ih_check_record(card, record);
}

/* How many WQEs the driver has posted and the card has not taken; -1 after a fault. */
static int
count_posted(struct ih *card, const struct ih_rq *rq)
{
	uint32_t counter;
	uint16_t count;

	if (!ih_read_record(card, &rq->record, &counter))
		return -1;
	count = counter - rq->taken;
	if (count <= rq->ring.size)
		return count;
	emu_fault(card->dev, "receive queue %u has %u WQEs, and its record counts %u",
		  rq->record.owner, rq->ring.size, count);
	return -1;
}

/* An RQ's WQEs are linked in a ring, and an SRQ's in any order. */
static bool
advance(struct ih *card, struct ih_rq *rq, const uint8_t *wqe)
{
	uint32_t next = GET(wqe, NEXT_ADDRESS) * MTHCA_WQE_ALIGN - (uint32_t)rq->ring.start;
	uint32_t bytes = rq->ring.size * rq->ring.stride;

	if (rq->record.type == MTHCA_RECORD_SRQ ? next >= bytes || next % rq->ring.stride != 0
						: next != (rq->next + rq->ring.stride) % bytes) {
		emu_fault(card->dev, "WQE %u of receive queue %u is not linked to the next",
			  rq->next / rq->ring.stride, rq->record.owner);
		return false;
	}
	rq->next = next;
	rq->taken++;
	return true;
}

/* Gives the engine the next WQE, if there is one. After a fault, the QP takes no more. */
static bool
take_wqe(struct ih_qp *qp)
{
	struct ih_rq *rq = qp->srq != NULL ? &qp->srq->rq : &qp->rq;
	struct rnic_recv_wr wr = {.id = (uint32_t)(rq->ring.start + rq->next)};
	int posted = rq->broken ? -1 : count_posted(qp->card, rq);
	struct rnic_sge sges[IH_MAX_SEGMENTS];
	uint8_t wqe[IH_MAX_STRIDE];

	if (posted == 0)
		return false;
	rq->broken = posted < 0 ||
		     !ih_ring_read(qp->card, &rq->ring, rq->next, wqe, rq->ring.stride) ||
		     !advance(qp->card, rq, wqe);
	if (rq->broken) {
		ih_qp_doom(qp);
		return false;
	}
	for (size_t at = sizeof(struct mthca_next_seg);
	     at < rq->ring.stride && GET(wqe + at, DATA_LKEY) != MTHCA_INVALID_LKEY;
	     at += sizeof(struct mthca_data_seg))
		sges[wr.list_len++] = ih_data_segment(wqe + at);
	if (wr.list_len != 0)
		wr.list = sges;
	ih_trace_receive(qp->card, rq, wqe, wr.list_len);
	return (qp->srq != NULL ? eng_srq_post(&qp->srq->eng, &wr, 1)
				: eng_rq_post(&qp->eng, &wr, 1)) == 1;
}

void
ih_flush_receives(struct ih_qp *qp)
{
	while (qp->srq == NULL && !ih_halted(qp->card) && take_wqe(qp))
		continue;
}

static void
check_limit(struct ih *card, struct ih_srq *srq)
{
	int limit = GET(srq->context, SRQC_LIMIT);

	if (limit != 0 &&
	    count_posted(card, &srq->rq) + (int)(srq->eng.posted - srq->eng.taken) < limit) {
		PUT(srq->context, SRQC_LIMIT, 0);
		ih_queue_event(card, MTHCA_EVENT_SRQ_LIMIT, srq->rq.record.owner);
	}
}

void
ih_receive(struct ih_qp *qp, const struct rnic_ib_packet *packet)
{
	uint16_t traits = rnic_ib_opcodes[rnic_ib_bth(packet)->opcode].traits;
	bool needs_wqe =
		traits & RNIC_IB_IS_SEND ? traits & RNIC_IB_STARTS : traits & RNIC_IB_HAS_IMM;
	struct ih *card = qp->card;
	bool accepted;

	if (qp->eng.state != ENG_QP_RUNNING)
		return;
	if (needs_wqe && qp->eng.rq->posted == qp->eng.rq->taken)
		take_wqe(qp);
	card->arriving = packet;
	accepted = eng_roce_input(&card->wire.port, &qp->link, packet);
	card->arriving = NULL;
	if (needs_wqe && qp->srq != NULL)
		check_limit(card, qp->srq);
	if (accepted && !qp->established && qp->state == MTHCA_QP_RTR &&
	    qp->eng.conf.type != RNIC_QP_UD) {
		qp->established = true;
		ih_queue_event(card, MTHCA_EVENT_ESTABLISHED, qp->number);
	}
}

int
ih_sw2hw_srq(struct ih *card, struct ih_command *cmd)
{
	const uint8_t *context = cmd->in;
	struct ih_rq rq = {
		.ring = {0, GET(context, SRQC_LKEY), GET(context, SRQC_PD),
			 1U << GET(context, SRQC_LOG_SIZE),
			 MTHCA_WQE_UNIT << GET(context, SRQC_LOG_STRIDE)},
		.record = {GET(context, SRQC_UAR), GET(context, SRQC_RECORD), cmd->modifier,
			   MTHCA_RECORD_SRQ},
	};
	int status = ih_check_free(card, IH_SRQ, cmd->modifier)
			     ?: ih_check_work_queue(card, &rq.ring, &rq.record);
	struct ih_srq *srq;

	if (status != MTHCA_STATUS_OK)
		return status;
	if (GET(context, SRQC_SRQN) != cmd->modifier)
		return IH_BAD_PARAM(card, "the context is not SRQ %u's", cmd->modifier);
	srq = emu_alloc(card->dev, sizeof(*srq));
	memcpy(srq->context, context, sizeof(srq->context));
	srq->rq = rq;
	if (eng_rq_init(&srq->eng, 1, IH_MAX_SEGMENTS) < 0)
		emu_out_of_memory(card->dev);
	ih_insert(card, IH_SRQ, cmd->modifier, srq);
	return MTHCA_STATUS_OK;
}

int
ih_query_srq(struct ih *card, struct ih_command *cmd)
{
	const struct ih_srq *srq = ih_require(card, IH_SRQ, cmd->modifier);

	if (srq == NULL)
		return MTHCA_STATUS_BAD_RES_STATE;
	memcpy(cmd->out, srq->context, sizeof(srq->context));
	return MTHCA_STATUS_OK;
}

int
ih_hw2sw_srq(struct ih *card, struct ih_command *cmd)
{
	struct ih_srq *srq = ih_find(card, IH_SRQ, cmd->modifier);

	if (ih_query_srq(card, cmd) != MTHCA_STATUS_OK)
		return MTHCA_STATUS_BAD_RES_STATE;
	if (srq->users != 0)
		return ih_refuse(card, MTHCA_STATUS_RESOURCE_BUSY, "a QP still uses SRQ %u",
				 cmd->modifier);
	ih_remove(card, IH_SRQ, cmd->modifier);
	eng_rq_fini(&srq->eng);
	free(srq);
	return MTHCA_STATUS_OK;
}

int
ih_arm_srq(struct ih *card, struct ih_command *cmd)
{
	struct ih_srq *srq = ih_require(card, IH_SRQ, cmd->modifier);

	if (srq == NULL)
		return MTHCA_STATUS_BAD_RES_STATE;
	if (cmd->in_param >= srq->rq.ring.size)
		return IH_BAD_PARAM(card, "the limit is beyond the SRQ's size");
	PUT(srq->context, SRQC_LIMIT, cmd->in_param);
	return MTHCA_STATUS_OK;
}
