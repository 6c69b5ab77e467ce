/* SPDX-License-Identifier: BSD-3-Clause
 * The send doorbell, and WQEs as the engine's requests.
 *
 * A WQE that is malformed, or that the card has already run, becomes an ENG_OP_LOCAL with its
 * outcome in `imm`, so that it completes in its turn.
 */

#include "infinihost.h"
#include "layouts.h"
#include "smp.h"
#include "wire/roce_fields.h"

#define RC        (1 << MTHCA_SERVICE_RC)
#define CONNECTED (RC | 1 << MTHCA_SERVICE_UC)
#define ALL       (CONNECTED | 1 << MTHCA_SERVICE_UD | 1 << MTHCA_SERVICE_MLX)

const struct ih_operation ih_operations[] = {
	[MTHCA_OP_NOP] = {"NOP", ENG_OP_LOCAL, ALL},
	[MTHCA_OP_SEND] = {"SEND", RNIC_OP_SEND, ALL},
	[MTHCA_OP_SEND_IMM] = {"SEND_IMM", RNIC_OP_SEND_IMM, ALL},
	[MTHCA_OP_WRITE] = {"WRITE", RNIC_OP_WRITE, CONNECTED, true, false, MTHCA_QPC_SEND_WRITE},
	[MTHCA_OP_WRITE_IMM] = {"WRITE_IMM", RNIC_OP_WRITE_IMM, CONNECTED, true, false,
				MTHCA_QPC_SEND_WRITE},
	[MTHCA_OP_READ] = {"READ", RNIC_OP_READ, RC, true, false, MTHCA_QPC_SEND_READ},
	[MTHCA_OP_CMP_SWAP] = {"CMP_SWAP", RNIC_OP_CMP_SWAP, RC, true, true, MTHCA_QPC_SEND_ATOMIC},
	[MTHCA_OP_FETCH_ADD] = {"FETCH_ADD", RNIC_OP_FETCH_ADD, RC, true, true,
				MTHCA_QPC_SEND_ATOMIC},
};

/* What a doorbell or the WQE before says of a WQE. */
struct link {
	uint8_t opcode, size;
	bool fence;
};

struct work {
	struct ih_qp *qp;
	uint32_t slot;
	uint8_t wqe[IH_MAX_WQE_SIZE];
	size_t size;
	struct rnic_wr wr;
	struct rnic_sge sges[IH_MAX_SEGMENTS];
	uint64_t inlined; /* a bit for each of them */
	uint64_t length;
};

size_t
ih_data_offset(const struct ih_qp *qp, const struct ih_operation *operation)
{
	size_t offset = sizeof(struct mthca_next_seg);

	if (qp->service == MTHCA_SERVICE_UD)
		return offset + sizeof(struct mthca_ud_seg);
	return offset + operation->remote * sizeof(struct mthca_raddr_seg) +
	       operation->atomic * sizeof(struct mthca_atomic_seg);
}

size_t
ih_segment_size(const uint8_t *segment)
{
	if (!GET(segment, DATA_INLINE))
		return sizeof(struct mthca_data_seg);
	return RTE_ALIGN_CEIL(MTHCA_INLINE_HEADER + GET(segment, DATA_LENGTH), MTHCA_WQE_UNIT);
}

struct rnic_sge
ih_data_segment(const uint8_t *segment)
{
	return (struct rnic_sge){(void *)(uintptr_t)GET(segment, DATA_ADDRESS),
				 GET(segment, DATA_LENGTH), GET(segment, DATA_LKEY)};
}

/* For what no application can cause through a correct driver. */
static enum eng_fault
malformed(const struct work *work, const char *how)
{
	emu_fault(work->qp->card->dev, "WQE %u of QP %u %s", work->slot, work->qp->number, how);
	return ENG_FAULT_PROTOCOL;
}

static enum eng_fault
parse_data(struct work *work, size_t at)
{
	uint16_t count = 0;

	for (; at < work->size; at += ih_segment_size(work->wqe + at), count++) {
		work->sges[count] = ih_data_segment(work->wqe + at);
		work->length += work->sges[count].length;
		if (GET(work->wqe + at, DATA_INLINE)) {
			work->sges[count].addr = work->wqe + at + MTHCA_INLINE_HEADER;
			work->inlined |= UINT64_C(1) << count;
		}
	}
	if (at != work->size)
		return malformed(work, "has segments beyond its size");
	work->wr.list_len = count;
	if (count != 0)
		work->wr.list = work->sges;
	return ENG_FAULT_NONE;
}

/* An MLX WQE holds a whole packet. The card adds its LID and the ICRC. */
static enum eng_fault
send_packet(struct work *work)
{
	uint8_t frame[RNIC_IB_FRAME_ROOM(IH_MTU)], *at = frame;
	struct ih *card = work->qp->card;
	struct rnic_ib_packet packet;

	if (work->length > sizeof(frame))
		return ENG_FAULT_TOO_LONG;
	for (uint16_t i = 0; i < work->wr.list_len; at += work->sges[i++].length)
		if (work->inlined >> i & 1)
			memcpy(at, work->sges[i].addr, work->sges[i].length);
		else if (!ih_read_by_key(card, work->qp->sq.pd, &work->sges[i], at))
			return ENG_FAULT_KEY;
	if (rnic_lrh_parse(frame, work->length, &packet) != RNIC_IB_PARSED ||
	    packet.length != work->length)
		return malformed(work, "is not one packet from its LRH to its ICRC");
	if (GET(work->wqe, MLX_RLID) != rnic_get_be16(frame + LRH_DST_LID) ||
	    GET(work->wqe, MLX_VL15) != (frame[0] >> 4 == SMP_VL))
		return malformed(work, "disagrees with its LRH on the LID or the VL");
	rnic_put_be16(frame + LRH_SRC_LID,
		      GET(work->wqe, MLX_SLR) ? RNIC_IB_PERMISSIVE_LID
					      : ih_lid(card, rnic_get_be16(frame + LRH_SRC_LID)));
	rnic_ib_seal(&packet, 1);
	ih_transmit(card, frame, packet.length);
	return ENG_FAULT_NONE;
}

static enum eng_fault
parse_destination(struct work *work, const uint8_t *segment)
{
	struct ih_qp *qp = work->qp;
	struct rnic_ib_path path;

	if (!GET(segment, AV_GRH) && GET(segment, AV_DGID_LOW) != MTHCA_AV_NO_DGID)
		return malformed(work, "has no GRH, so its GID must end in 2");
	if (GET(segment, AV_PD) != qp->sq.pd || GET(segment, AV_PORT) != IH_PORT ||
	    GET(segment, AV_GID_INDEX) >= IH_GIDS)
		return ENG_FAULT_PROTOCOL;
	if (work->length > (uint64_t)RNIC_IB_MIN_MTU << GET(segment, AV_MAX_MESSAGE))
		return ENG_FAULT_TOO_LONG;
	path = ih_path(qp->card, segment, GET(qp->context, QPC_PKEY_INDEX));
	rnic_ib_template_init(&qp->paths[work->slot], &path, 0);
	work->wr.ah = (struct rnic_ah *)&qp->paths[work->slot];
	work->wr.remote_qp_num = GET(segment, UD_DQPN);
	work->wr.remote_qkey = GET(segment, UD_QKEY);
	return ENG_FAULT_NONE;
}

static enum eng_fault
parse_remote(struct work *work, const struct ih_operation *operation, const uint8_t *segment)
{
	const uint8_t *atomic = segment + sizeof(struct mthca_raddr_seg);
	struct rnic_wr *wr = &work->wr;

	wr->remote_addr = GET(segment, RADDR_ADDRESS);
	wr->rkey = GET(segment, RADDR_RKEY);
	if (work->inlined != 0 && (operation->atomic || wr->opcode == RNIC_OP_READ))
		return ENG_FAULT_PROTOCOL;
	if (!operation->atomic)
		return ENG_FAULT_NONE;
	wr->swap = GET(atomic, ATOMIC_SWAP_ADD);
	wr->compare_add = wr->opcode == RNIC_OP_CMP_SWAP ? GET(atomic, ATOMIC_COMPARE) : wr->swap;
	return wr->list_len == 1 && work->length == sizeof(uint64_t) ? ENG_FAULT_NONE
								     : ENG_FAULT_TOO_LONG;
}

static enum eng_fault
parse(struct work *work, const struct ih_operation *operation)
{
	const uint8_t *segment = work->wqe + sizeof(struct mthca_next_seg);
	const struct ih_qp *qp = work->qp;
	enum eng_fault fault;

	if (operation->name == NULL)
		return malformed(work, "has an unknown opcode");
	if (!(operation->services >> qp->service & 1) ||
	    (operation->enable != 0 && !mthca_get(qp->context, operation->enable)))
		return ENG_FAULT_PROTOCOL;
	if (operation->opcode == ENG_OP_LOCAL)
		return ENG_FAULT_NONE;
	fault = parse_data(work, ih_data_offset(qp, operation));
	if (fault != ENG_FAULT_NONE)
		return fault;
	if (qp->service == MTHCA_SERVICE_MLX)
		return send_packet(work);
	if (!GET(work->wqe, WQE_ALWAYS))
		return malformed(work, "lacks bit 0 of its flags");
	if (work->inlined != 0 && __builtin_popcountll(work->inlined) != work->wr.list_len)
		return ENG_FAULT_PROTOCOL;
	if (work->length > UINT64_C(1) << GET(qp->context, QPC_LOG_MAX_MESSAGE))
		return ENG_FAULT_TOO_LONG;
	work->wr.opcode = operation->opcode;
	work->wr.imm = GET(work->wqe, WQE_IMM);
	work->wr.flags |= GET(work->wqe, WQE_SOLICITED) * RNIC_WR_SOLICITED |
			  (work->inlined != 0) * RNIC_WR_INLINE;
	if (qp->service == MTHCA_SERVICE_UD)
		return parse_destination(work, segment);
	return operation->remote ? parse_remote(work, operation, segment) : ENG_FAULT_NONE;
}

static enum eng_fault
fetch(struct work *work, struct link link)
{
	struct ih_qp *qp = work->qp;

	work->size = (size_t)link.size * MTHCA_WQE_UNIT;
	if (work->size == 0 || work->size > qp->sq.stride)
		return malformed(work, "is empty or longer than the stride");
	if (!ih_ring_read(qp->card, &qp->sq, (uint64_t)work->slot * qp->sq.stride, work->wqe,
			  work->size))
		return ENG_FAULT_MEMORY;
	ih_trace_send(qp, link.opcode, link.fence, work->wqe, work->size);
	if (GET(work->wqe, WQE_SIGNALED) || GET(qp->context, QPC_SIGNAL_ALL_SENDS))
		work->wr.flags |= RNIC_WR_SIGNALED;
	return qp->state == MTHCA_QP_ERROR ? ENG_FAULT_NONE
					   : parse(work, &ih_operations[link.opcode]);
}

/* Reads what the WQE before says of this one. */
static enum eng_fault
follow_link(const struct work *work, uint32_t address, struct link *link)
{
	const struct ih_ring *sq = &work->qp->sq;
	struct mthca_next_seg next;

	if (!ih_ring_read(work->qp->card, sq,
			  (uint64_t)((work->slot - 1) & (sq->size - 1)) * sq->stride, &next,
			  sizeof(next)))
		return ENG_FAULT_MEMORY;
	if (GET(&next, NEXT_ADDRESS) * MTHCA_WQE_ALIGN != address || !GET(&next, NEXT_DBD))
		return malformed(work, "is not linked from the WQE before it");
	*link = (struct link){GET(&next, NEXT_OPCODE), GET(&next, NEXT_SIZE),
			      GET(&next, NEXT_FENCE)};
	return ENG_FAULT_NONE;
}

/*
 * `rung` is NULL but for a doorbell's first WQE. A chip that is still busy comes to that one by its
 * link too, so both must agree.
 */
static void
take_wqe(struct ih_qp *qp, const struct link *rung)
{
	struct work work = {
		.qp = qp, .slot = qp->eng.sq.posted & (qp->sq.size - 1), .wr.opcode = ENG_OP_LOCAL};
	uint32_t address = qp->sq.start + (uint64_t)work.slot * qp->sq.stride;
	struct link link = rung != NULL ? *rung : (struct link){0};
	enum eng_fault fault =
		qp->eng.sq.posted == 0 ? ENG_FAULT_NONE : follow_link(&work, address, &link);

	if (rung != NULL && memcmp(rung, &link, sizeof(link)) != 0)
		fault = malformed(
			&work,
			"has one opcode, size or fence in its doorbell and another in its link");
	fault = fault ?: fetch(&work, link);
	/* The engine wants an address for whatever a UD QP posts. */
	if (fault != ENG_FAULT_NONE || work.wr.opcode == ENG_OP_LOCAL)
		work.wr = (struct rnic_wr){.opcode = ENG_OP_LOCAL,
					   .flags = work.wr.flags & RNIC_WR_SIGNALED,
					   .imm = fault,
					   .ah = (struct rnic_ah *)qp};
	work.wr.id = (uint64_t)link.opcode << IH_ID_OPCODE_SHIFT | address;
	work.wr.flags |= link.fence * RNIC_WR_FENCE;
	eng_sq_post(&qp->eng, &work.wr, 1);
}

enum eng_fault
ih_run_local(struct eng_qp *eng __rte_unused, const struct rnic_wr *wr)
{
	return wr->imm;
}

/* What is wrong with a doorbell, or NULL. */
static const char *
judge_doorbell(struct ih_qp *qp, uint16_t head, uint32_t count)
{
	const struct eng_sq *sq = &qp->eng.sq;
	uint32_t recorded;

	if (qp->state != MTHCA_QP_RTS && qp->state != MTHCA_QP_ERROR)
		return "comes before RTS";
	if (head != (uint16_t)sq->posted)
		return "does not start where the last one ended";
	if (count == 0 || sq->posted + count - sq->retired > qp->sq.size)
		return "counts no WQE, or more than the SQ has room for";
	if (!ih_read_record(qp->card, &qp->sq_record, &recorded) ||
	    (int16_t)(recorded - head - count) < 0)
		return "is ahead of its record";
	return NULL;
}

void
ih_send_doorbell(struct ih *card, uint32_t uar, const uint8_t *doorbell)
{
	uint32_t qpn = GET(doorbell, SEND_DB_QPN), count = GET(doorbell, SEND_DB_COUNT);
	struct link first = {GET(doorbell, SEND_DB_OPCODE), GET(doorbell, SEND_DB_SIZE),
			     GET(doorbell, SEND_DB_FENCE)};
	struct ih_qp *qp = ih_find(card, IH_QP, qpn);
	const char *wrong = "is in a UAR that has no such QP";

	ih_trace(card, "uar", &ih_send_doorbell_layout, doorbell, MTHCA_DOORBELL_SIZE);
	if (qp != NULL && qp->sq_record.uar == uar)
		wrong = judge_doorbell(qp, GET(doorbell, SEND_DB_HEAD), count);
	if (wrong != NULL) {
		emu_fault(card->dev, "the doorbell for QP %u %s", qpn, wrong);
		return;
	}
	for (uint32_t i = 0; i < count; i++) {
		emu_inject_count(&card->injector, EMU_TRIGGER_REQUEST);
		if (ih_halted(card))
			return;
		take_wqe(qp, i == 0 ? &first : NULL);
	}
}
