/* SPDX-License-Identifier: BSD-3-Clause
 * The completion event queue, which tells of armed CQs, and the asynchronous event queue, which
 * tells of errors (Linux: irdma/hw.c). The control thread reads both.
 */

#include "irdma.h"

#define AE(code, status, words)                              \
	{                                                    \
		IRDMA_AE_##code, RNIC_STATUS_##status, words \
	}

static const struct meaning {
	enum irdma_ae_code code;
	enum rnic_status status;
	const char *words;
} meanings[] = {
	AE(AMP_UNALLOCATED_STAG, LOCAL_PROTECTION, "the key is of no region"),
	AE(AMP_INVALID_STAG, LOCAL_PROTECTION, "the key is not valid"),
	AE(AMP_BAD_QP, LOCAL_PROTECTION, "the key is another QP's"),
	AE(AMP_BAD_PD, LOCAL_PROTECTION, "the region is in another protection domain"),
	AE(AMP_BAD_STAG_KEY, LOCAL_PROTECTION, "the key is wrong"),
	AE(AMP_BAD_STAG_INDEX, LOCAL_PROTECTION, "the key is out of range"),
	AE(AMP_BOUNDS_VIOLATION, LOCAL_PROTECTION, "the range is outside its region"),
	AE(AMP_RIGHTS_VIOLATION, LOCAL_PROTECTION, "the region lacks the right"),
	AE(AMP_TO_WRAP, LOCAL_PROTECTION, "the range wraps around"),
	AE(PRIV_OPERATION_DENIED, LOCAL_PROTECTION, "the request is for the kernel only"),
	AE(STAG_ZERO_INVALID, LOCAL_PROTECTION, "the key is 0"),
	AE(UDA_XMIT_DGRAM_TOO_LONG, LOCAL_LENGTH, "the datagram is too long"),
	AE(DDP_UBE_DDP_MESSAGE_TOO_LONG_FOR_AVAILABLE_BUFFER, LOCAL_LENGTH,
	   "the message does not fit its receive"),
	AE(UDA_XMIT_BAD_PD, LOCAL_OPERATION, "the address handle is in another protection domain"),
	AE(INVALID_AH_ENTRY, LOCAL_OPERATION, "the address handle is not valid"),
	AE(RDMA_READ_WHILE_ORD_ZERO, LOCAL_OPERATION, "the QP allows no READ"),
	AE(WQE_UNEXPECTED_OPCODE, LOCAL_OPERATION, "the card does not take the opcode"),
	AE(WQE_INVALID_PARAMETER, LOCAL_OPERATION, "the card does not take the request"),
	AE(WQE_INVALID_FRAG_DATA, LOCAL_OPERATION, "the card does not take the buffers"),
	AE(IB_RREQ_AND_Q1_FULL, LOCAL_ACCESS, "it has more READs under way than were agreed"),
	AE(INVALID_REQUEST, LOCAL_ACCESS, "it is invalid"),
	AE(IB_INVALID_REQUEST, REMOTE_INVALID, "the peer found it invalid"),
	AE(IB_REMOTE_ACCESS_ERROR, REMOTE_ACCESS, "the peer refused its rkey, right or range"),
	AE(IB_REMOTE_OP_ERROR, REMOTE_OPERATION, "the peer could not carry it out"),
	AE(ROCE_RSP_LENGTH_ERROR, BAD_RESPONSE, "the response has the wrong length"),
	AE(LLP_TOO_MANY_RETRIES, RETRY_EXCEEDED, "the peer does not answer"),
	AE(LLP_TOO_MANY_RNRS, RNR_RETRY_EXCEEDED, "the peer has no receive posted"),
	AE(DDP_UBE_INVALID_MSN_NO_BUFFER_AVAILABLE, LOCAL_OPERATION,
	   "it found no receive; iWARP needs one posted beforehand"),
	AE(DDP_INVALID_MSN_GAP_IN_MSN, BAD_RESPONSE, "a message is out of sequence"),
	AE(DDP_UBE_INVALID_DDP_VERSION, BAD_RESPONSE, "the peer has another version of DDP"),
	AE(DDP_UBE_INVALID_MO, BAD_RESPONSE, "a segment has a wrong offset"),
	AE(DDP_UBE_INVALID_QN, BAD_RESPONSE, "the peer named an unknown DDP queue"),
	AE(RDMAP_ROE_INVALID_RDMAP_VERSION, BAD_RESPONSE, "the peer has another version of RDMAP"),
	AE(RDMAP_ROE_UNEXPECTED_OPCODE, BAD_RESPONSE,
	   "the peer sent an operation that the card lacks"),
	AE(ROE_INVALID_RDMA_READ_REQUEST, LOCAL_ACCESS, "the QP serves no such READ"),
	AE(ROE_INVALID_RDMA_WRITE_OR_READ_RESP, BAD_RESPONSE, "the QP expects no such data"),
	AE(LLP_RECEIVED_MPA_CRC_ERROR, BAD_RESPONSE, "a segment has a wrong CRC"),
	AE(LLP_SEGMENT_TOO_SMALL, BAD_RESPONSE, "a segment is too short for its headers"),
	AE(LCE_QP_CATASTROPHIC, FATAL, "the card has lost the QP's state"),
};

static struct meaning
meaning_of(uint32_t code)
{
	for (size_t i = 0; i < RTE_DIM(meanings); i++)
		if (meanings[i].code == code)
			return meanings[i];
	return (struct meaning){code, RNIC_STATUS_GENERAL, "the card gives no known cause"};
}

void
irdma_report_failure(struct irdma_qp *qp, const struct irdma_qp_event *event)
{
	uint32_t code = event->code;
	uint32_t source = irdma_event_source(event);
	struct meaning meaning = meaning_of(code);
	struct rnic_closure why = {RNIC_EVENT_QP_ERROR, -EIO, meaning.status};
	const char *what = "a request from the peer";

	if (source == IRDMA_AE_SOURCE_SQ || source == IRDMA_AE_SOURCE_RQ) {
		bool sends = source == IRDMA_AE_SOURCE_SQ;
		union irdma_culprit culprit = {
			.index = IRDMA_GET(IRDMA_AEQE_WQDESCIDX, event->entry),
			.code = code,
			.status = meaning.status};

		/* The poll that reads this has first seen the CQE of the flush that follows. */
		__atomic_store_n(
			&qp->path.ring[sends ? RNIC_SIDE_SEND : RNIC_SIDE_RECV].culprit.word,
			culprit.word, __ATOMIC_RELAXED);
		what = sends ? "a request" : "a receive";
	} else if (source == IRDMA_AE_SOURCE_RSVD) {
		what = "the connection";
	} else if (why.status == RNIC_STATUS_LOCAL_PROTECTION) {
		why.status = RNIC_STATUS_LOCAL_ACCESS;
	}
	rnic_report_closed(&qp->path.hw.qp, &why, "%s failed: %s (event 0x%x)", what, meaning.words,
			   code);
}

static void
take_async_event(struct irdma_card *card, uint64_t cookie, uint64_t event)
{
	uint32_t code = IRDMA_GET(IRDMA_AEQE_AECODE, event);
	uint32_t num = IRDMA_GET(IRDMA_AEQE_QPCQID_LOW, event) |
		       IRDMA_GET(IRDMA_AEQE_QPCQID_HI, event) << IRDMA_WIDTH(IRDMA_AEQE_QPCQID_LOW);
	const struct rnic_qp_slot *slot = rnic_qp_table_slot(&card->hw.qp_table, num);

	card->counters.async_events++;
	if (IRDMA_GET(IRDMA_AEQE_OVERFLOW, event))
		rnic_hw_fail(&card->hw, "the card has lost events");
	else if (code == IRDMA_AE_LLP_DOUBT_REACHABILITY || code == IRDMA_AE_RESOURCE_EXHAUSTION ||
		 code == IRDMA_AE_QP_SUSPEND_COMPLETE)
		RNIC_LOG(DEBUG, "%s: QP %u has event 0x%x", card->hw.dev.info.name, num, code);
	else if (code == IRDMA_AE_CQ_OPERATION_ERROR || code == IRDMA_AE_LCE_CQ_CATASTROPHIC)
		rnic_hw_fail(&card->hw, "CQ %u has failed (event 0x%x)", num, code);
	else if (code == IRDMA_AE_LCE_FUNCTION_CATASTROPHIC || !slot ||
		 num < IRDMA_FIRST_USER_QP_ID)
		rnic_hw_fail(&card->hw, "the card has failed (event 0x%x, QP %u); probe it again",
			     code, num);
	else if (slot->qp && irdma_qp(&slot->qp->qp)->serial == cookie && !slot->qp->released)
		card->chip->transport->take_event(irdma_qp(&slot->qp->qp),
						  &(struct irdma_qp_event){code, event});
}

void
irdma_take_async_events(struct irdma_card *card)
{
	struct irdma_ring *ring = &card->aeq;
	uint32_t taken = 0;

	for (; taken < ring->entries && !card->hw.dead; taken++) {
		const uint64_t *entry =
			RTE_PTR_ADD(ring->dma.addr, (size_t)ring->next.index * IRDMA_AEQE_SIZE);
		uint64_t event;

		if (!irdma_is_new(&entry[IRDMA_WORD(IRDMA_AEQE_VALID)], ring->next.valid, &event))
			break;
		ring->next = irdma_cursor_after(ring->next, ring->entries);
		take_async_event(card, irdma_load(&entry[IRDMA_WORD(IRDMA_AEQE_COMPCTX)]), event);
	}
	if (taken && !card->hw.dead)
		irdma_write(card, card->chip->regs.aeq_alloc, taken);
}

/* A CQ's cookie is its number. */
static void
take_completion_events(struct irdma_card *card)
{
	struct irdma_ring *ring = &card->ceq;
	const uint64_t *entries = ring->dma.addr;
	uint64_t event;

	for (uint32_t taken = 0; taken < ring->entries && !card->hw.dead &&
				 irdma_is_new(&entries[ring->next.index], ring->next.valid, &event);
	     taken++) {
		uint64_t id = IRDMA_GET(IRDMA_CEQE_CQCTX, event);
		struct irdma_cq *cq = id < card->objects[IRDMA_HMC_IW_CQ] ? card->cqs[id] : NULL;

		ring->next = irdma_cursor_after(ring->next, ring->entries);
		card->counters.cq_notifications++;
		if (!cq)
			continue;
		irdma_write(card, card->chip->regs.cq_ack, id);
		if (cq->notified)
			cq->notified(card);
		else
			rnic_hw_cq_notify(&cq->path.hw);
	}
}

void
irdma_take_events(struct irdma_card *card)
{
	irdma_take_async_events(card);
	take_completion_events(card);
}

static void
interrupted(struct rnic_watch *watch, uint32_t epoll_events __rte_unused)
{
	struct irdma_card *card = container_of(watch, struct irdma_card, events);

	rnic_hw_acknowledge(watch);
	irdma_take_events(card);
	if (!card->hw.dead)
		irdma_unmask(card, IRDMA_VECTOR_ENGINE);
}

static struct irdma_command
queue_command(const struct irdma_ring *ring, uint32_t size_field)
{
	struct irdma_command command = {0};

	irdma_put(&command, size_field, ring->entries);
	return command;
}

int
irdma_events_start(struct irdma_card *card, int interrupt_fd)
{
	uint32_t cqs = card->objects[IRDMA_HMC_IW_CQ];
	uint32_t qp_events = card->objects[IRDMA_HMC_IW_QP] * card->chip->transport->events_per_qp;
	int ret = irdma_ring_alloc(card, &card->ceq, cqs, IRDMA_CEQE_SIZE)
			  ?: irdma_ring_alloc(card, &card->aeq, qp_events + cqs, IRDMA_AEQE_SIZE);
	struct irdma_command ceq = queue_command(&card->ceq, IRDMA_CQPSQ_CEQ_CEQSIZE);
	struct irdma_command aeq = queue_command(&card->aeq, IRDMA_CQPSQ_AEQ_AEQECNT);

	irdma_put(&ceq, IRDMA_CQPSQ_Q_ADDR, card->ceq.dma.iova);
	irdma_put(&ceq, IRDMA_CQPSQ_VSIIDX, card->vsi);
	irdma_put(&aeq, IRDMA_CQPSQ_Q_ADDR, card->aeq.dma.iova);
	ret = ret ?: irdma_run(card, IRDMA_CQP_OP_CREATE_CEQ, &ceq, "make an event queue");
	card->has_ceq = ret == 0;
	ret = ret ?: irdma_run(card, IRDMA_CQP_OP_CREATE_AEQ, &aeq, "make an event queue");
	card->has_aeq = ret == 0;
	if (ret < 0)
		return ret;
	card->events = (struct rnic_watch){interrupt_fd, interrupted};
	irdma_unmask(card, IRDMA_VECTOR_ENGINE);
	return rnic_loop_add(card->hw.dev.loop, &card->events, EPOLLIN);
}

void
irdma_events_stop(struct irdma_card *card)
{
	struct irdma_command ceq = queue_command(&card->ceq, IRDMA_CQPSQ_CEQ_CEQSIZE);
	struct irdma_command aeq = queue_command(&card->aeq, IRDMA_CQPSQ_AEQ_AEQECNT);

	if (card->has_aeq) {
		rnic_loop_remove(card->hw.dev.loop, &card->events);
		irdma_insist(card, IRDMA_CQP_OP_DESTROY_AEQ, &aeq, "destroy an event queue");
	}
	if (card->has_ceq)
		irdma_insist(card, IRDMA_CQP_OP_DESTROY_CEQ, &ceq, "destroy an event queue");
}
