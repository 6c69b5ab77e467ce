/* SPDX-License-Identifier: BSD-3-Clause
 * Completion queues: the engine's completions as CQEs, and the events that they raise.
 */

#include "infinihost.h"
#include "layouts.h"

static uint8_t
syndrome_of(const struct rnic_wc *wc)
{
	static const uint8_t syndromes[] = {
		[RNIC_STATUS_LOCAL_LENGTH] = MTHCA_SYNDROME_LOCAL_LENGTH,
		[RNIC_STATUS_LOCAL_OPERATION] = MTHCA_SYNDROME_LOCAL_QP_OP,
		[RNIC_STATUS_LOCAL_PROTECTION] = MTHCA_SYNDROME_LOCAL_PROTECTION,
		[RNIC_STATUS_FLUSHED] = MTHCA_SYNDROME_FLUSHED,
		[RNIC_STATUS_BAD_RESPONSE] = MTHCA_SYNDROME_BAD_RESPONSE,
		[RNIC_STATUS_LOCAL_ACCESS] = MTHCA_SYNDROME_LOCAL_ACCESS,
		[RNIC_STATUS_REMOTE_INVALID] = MTHCA_SYNDROME_REMOTE_INVALID_REQUEST,
		[RNIC_STATUS_REMOTE_ACCESS] = MTHCA_SYNDROME_REMOTE_ACCESS,
		[RNIC_STATUS_REMOTE_OPERATION] = MTHCA_SYNDROME_REMOTE_OP,
		[RNIC_STATUS_RETRY_EXCEEDED] = MTHCA_SYNDROME_RETRY_EXCEEDED,
		[RNIC_STATUS_RNR_RETRY_EXCEEDED] = MTHCA_SYNDROME_RNR_RETRY_EXCEEDED,
	};

	/* The engine calls every WQE that send.c refuses a protection error. */
	if (wc->opcode == ENG_OP_LOCAL && wc->vendor_error == ENG_FAULT_TOO_LONG)
		return MTHCA_SYNDROME_LOCAL_LENGTH;
	if ((wc->opcode == ENG_OP_LOCAL && wc->vendor_error == ENG_FAULT_PROTOCOL) ||
	    wc->status >= RTE_DIM(syndromes))
		return MTHCA_SYNDROME_LOCAL_QP_OP;
	return syndromes[wc->status];
}

/* A receive succeeds only while its last packet is being taken. */
static void
describe_receive(const struct ih_qp *qp, const struct rnic_wc *wc, uint8_t *cqe)
{
	const struct rnic_ib_packet *packet = qp->card->arriving;
	const struct rnic_bth *bth = rnic_ib_bth(packet);
	struct rnic_ib_path back;

	rnic_ib_return_path(packet, &back);
	PUT(cqe, CQE_OPCODE, bth->opcode);
	PUT(cqe, CQE_RQPN,
	    qp->eng.conf.type == RNIC_QP_UD ? wc->src_qp_num : GET(qp->context, QPC_REMOTE_QPN));
	PUT(cqe, CQE_SL, back.sl);
	PUT(cqe, CQE_RLID, back.dst_lid);
	PUT(cqe, CQE_GRH, (wc->flags & RNIC_WC_GRH) != 0);
	if (back.src_lid != RNIC_IB_PERMISSIVE_LID)
		PUT(cqe, CQE_PATH_BITS, back.src_lid - ih_lid(qp->card, 0));
	if (wc->flags & RNIC_WC_IMM)
		PUT(cqe, CQE_IMM, wc->imm);
	else
		PUT(cqe, CQE_PKEY_INDEX, RTE_MAX(ih_find_pkey(qp->card, back.pkey), 0));
}

static void
build_cqe(const struct ih_qp *qp, const struct rnic_wc *wc, uint8_t *cqe)
{
	bool is_send = wc->opcode < RNIC_OP_RECV;

	PUT(cqe, CQE_QPN, qp->number);
	PUT(cqe, CQE_WQE, wc->id);
	if (wc->status != RNIC_STATUS_OK) {
		PUT(cqe, CQE_OPCODE, is_send ? MTHCA_CQE_SEND_ERROR : MTHCA_CQE_RECV_ERROR);
		PUT(cqe, CQE_SYNDROME, syndrome_of(wc));
		PUT(cqe, CQE_VENDOR_ERROR, wc->vendor_error);
		return;
	}
	PUT(cqe, CQE_BYTE_COUNT, wc->length);
	PUT(cqe, CQE_IS_SEND, is_send);
	if (is_send)
		PUT(cqe, CQE_OPCODE, wc->id >> IH_ID_OPCODE_SHIFT);
	else
		describe_receive(qp, wc, cqe);
}

static void
fire(struct ih *card, struct ih_cq *cq)
{
	uint8_t eqe[MTHCA_ENTRY_SIZE] = {0};

	cq->armed = 0;
	cq->fired_sn = cq->armed_sn;
	PUT(eqe, EQE_TYPE, MTHCA_EVENT_COMPLETION);
	PUT(eqe, EQE_QN, cq->number);
	ih_eq_post(card, GET(cq->context, CQC_EQN), eqe);
}

/* Returns 0, or the syndrome of the CQ's error. */
static uint8_t
write_cqe(struct ih *card, struct ih_cq *cq, const uint8_t *cqe)
{
	uint32_t consumer;

	if (!ih_read_record(card, &cq->ci_record, &consumer))
		return MTHCA_CQ_ACCESS;
	if ((int32_t)(cq->producer - consumer) < 0) {
		emu_fault(card->dev, "CQ %u has %u consumed of %u CQEs", cq->number, consumer,
			  cq->producer);
		return MTHCA_CQ_OVERRUN;
	}
	if (cq->producer - consumer >= cq->ring.size - 1)
		return MTHCA_CQ_OVERRUN;
	ih_trace(card, "host",
		 GET(cqe, CQE_OPCODE) >= MTHCA_CQE_RECV_ERROR ? &ih_error_cqe_layout
							      : &ih_cqe_layout,
		 cqe, MTHCA_ENTRY_SIZE);
	if (!ih_ring_produce(card, &cq->ring, cq->producer, cqe))
		return MTHCA_CQ_ACCESS;
	cq->producer++;
	return 0;
}

static void
deliver(struct eng_cq *eng, struct eng_qp *eng_qp, const struct rnic_wc *wc)
{
	struct ih_qp *qp = container_of(eng_qp, struct ih_qp, eng);
	struct ih_cq *cq = container_of(eng, struct ih_cq, eng);
	bool solicited = wc->status != RNIC_STATUS_OK || (wc->flags & ENG_WC_SOLICITED);
	uint8_t cqe[MTHCA_ENTRY_SIZE] = {0}, eqe[MTHCA_ENTRY_SIZE] = {0}, syndrome;
	struct ih *card = qp->card;

	emu_inject_count(&card->injector, EMU_TRIGGER_CQE);
	if (ih_halted(card))
		return;
	build_cqe(qp, wc, cqe);
	if (emu_inject_take(&card->injector, EMU_INJECT_CORRUPT_CQE)) {
		PUT(cqe, CQE_BYTE_COUNT, UINT32_MAX);
		PUT(cqe, CQE_WQE, UINT32_MAX);
	}
	if (!cq->broken && (syndrome = write_cqe(card, cq, cqe)) != 0) {
		cq->broken = true;
		PUT(eqe, EQE_QN, cq->number);
		PUT(eqe, EQE_CQ_SYNDROME, syndrome);
		ih_event(card, MTHCA_EVENT_CQ_ERROR, eqe);
	}
	if (cq->broken) {
		ih_qp_doom(qp);
		return;
	}
	if (solicited)
		cq->solicited = cq->producer;
	if (cq->armed == MTHCA_CQ_ARM_NEXT || (cq->armed != 0 && solicited))
		fire(card, cq);
}

void
ih_cq_doorbell(struct ih *card, uint32_t uar, const uint8_t *doorbell)
{
	uint32_t cqn = GET(doorbell, CQ_DB_CQN), consumer = GET(doorbell, CQ_DB_CI), recorded;
	uint8_t command = GET(doorbell, CQ_DB_COMMAND), sn = GET(doorbell, CQ_DB_SN);
	struct ih_cq *cq = ih_find(card, IH_CQ, cqn);

	ih_trace(card, "uar", &ih_cq_doorbell_layout, doorbell, MTHCA_DOORBELL_SIZE);
	if (cq == NULL || cq->arm_record.uar != uar) {
		emu_fault(card->dev, "UAR %u has no CQ %u to arm", uar, cqn);
		return;
	}
	if (command != MTHCA_CQ_ARM_NEXT && command != MTHCA_CQ_ARM_SOLICITED) {
		emu_fault(card->dev, "CQ %u's doorbell has command %u", cqn, command);
		return;
	}
	/* With the number of the last event, the driver has yet to see that event. */
	if (!ih_read_record(card, &cq->arm_record, &recorded) || sn == cq->fired_sn)
		return;
	if ((int32_t)(recorded - consumer) < 0)
		emu_fault(card->dev, "CQ %u's doorbell came before its arm record", cqn);
	cq->armed = RTE_MAX(cq->armed, command);
	cq->armed_sn = sn;
	if ((int32_t)((command == MTHCA_CQ_ARM_NEXT ? cq->producer : cq->solicited) - consumer) > 0)
		fire(card, cq);
}

static int
check_ring(struct ih *card, const struct ih_ring *ring)
{
	if (ring->size > 1U << IH_LOG_CQES)
		return ih_refuse(card, MTHCA_STATUS_EXCEED_LIM, "a CQ cannot have %u entries",
				 ring->size);
	return ih_check_ring(card, ring, RNIC_ACCESS_LOCAL_WRITE);
}

int
ih_sw2hw_cq(struct ih *card, struct ih_command *cmd)
{
	const uint8_t *context = cmd->in;
	uint32_t cqn = cmd->modifier, uar = GET(context, CQC_UAR);
	struct ih_cq *cq,
		plan = {
			.number = cqn,
			.ring = {GET(context, CQC_START), GET(context, CQC_LKEY),
				 GET(context, CQC_PD), 1U << GET(context, CQC_LOG_SIZE),
				 MTHCA_ENTRY_SIZE},
			.ci_record = {uar, GET(context, CQC_CI_RECORD), cqn,
				      MTHCA_RECORD_CQ_SET_CI},
			.arm_record = {uar, GET(context, CQC_ARM_RECORD), cqn, MTHCA_RECORD_CQ_ARM},
		};
	int status;

	if (GET(context, CQC_CQN) != cqn || !GET(context, CQC_TRANSLATE))
		return IH_BAD_PARAM(card, "the context is not CQ %u's, or lacks TRANSLATE", cqn);
	if (ih_require(card, IH_EQ, GET(context, CQC_EQN)) == NULL)
		return MTHCA_STATUS_BAD_RES_STATE;
	status = ih_check_free(card, IH_CQ, cqn) ?: check_ring(card, &plan.ring);
	status = status ?: ih_check_record(card, &plan.ci_record);
	status = status ?: ih_check_record(card, &plan.arm_record);
	if (status != MTHCA_STATUS_OK)
		return status;
	cq = memcpy(emu_alloc(card->dev, sizeof(*cq)), &plan, sizeof(plan));
	memcpy(cq->context, context, sizeof(cq->context));
	if (eng_cq_init(&cq->eng, 0) < 0)
		emu_out_of_memory(card->dev);
	cq->eng.deliver = deliver;
	ih_insert(card, IH_CQ, cqn, cq);
	return MTHCA_STATUS_OK;
}

int
ih_hw2sw_cq(struct ih *card, struct ih_command *cmd)
{
	struct ih_cq *cq = ih_require(card, IH_CQ, cmd->modifier);

	if (cq == NULL)
		return MTHCA_STATUS_BAD_RES_STATE;
	if (cq->users != 0)
		return ih_refuse(card, MTHCA_STATUS_RESOURCE_BUSY, "a QP still uses CQ %u",
				 cq->number);
	memcpy(cmd->out, cq->context, sizeof(cq->context));
	PUT(cmd->out, CQC_PRODUCER, cq->producer);
	ih_remove(card, IH_CQ, cq->number);
	eng_cq_fini(&cq->eng);
	free(cq);
	return MTHCA_STATUS_OK;
}

/* The indices run on, and the driver copies what it has not polled. */
int
ih_resize_cq(struct ih *card, struct ih_command *cmd)
{
	struct ih_cq *cq = ih_require(card, IH_CQ, cmd->modifier);
	struct ih_ring ring;
	uint32_t consumer;

	if (cq == NULL || !ih_read_record(card, &cq->ci_record, &consumer))
		return MTHCA_STATUS_BAD_RES_STATE;
	if (cmd->op_modifier != MTHCA_RESIZE_CQ_OP)
		return ih_refuse(card, MTHCA_STATUS_BAD_OP, "the op modifier is %u",
				 cmd->op_modifier);
	ring = (struct ih_ring){GET(cmd->in, CQC_START), GET(cmd->in, RESIZE_CQ_LKEY), cq->ring.pd,
				1U << GET(cmd->in, RESIZE_CQ_LOG_SIZE), MTHCA_ENTRY_SIZE};
	if (check_ring(card, &ring) != MTHCA_STATUS_OK)
		return MTHCA_STATUS_BAD_PARAM;
	if (cq->producer - consumer >= ring.size)
		return MTHCA_STATUS_BAD_SIZE;
	cq->ring = ring;
	return MTHCA_STATUS_OK;
}
