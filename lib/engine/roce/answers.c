/* SPDX-License-Identifier: BSD-3-Clause
 * The responder's sending half: READ responses, the results of atomics, ACKs and NAKs.
 *
 * They leave in the order of their PSNs, since a requester takes anything else for a loss. So the
 * one ACK or NAK that is owed waits until the queue of answers is empty.
 */

#include "internal.h"

#define MAX_READ_LENGTH (1U << 31)

static struct eng_roce_answer *
answer_at(const struct eng_roce_responder *responder, uint32_t position)
{
	return &responder->answers[position & responder->mask];
}

/* A repeat that is still queued when the requester has moved on is not needed. */
static bool
make_room(struct eng_roce *link)
{
	struct eng_roce_responder *responder = &link->responder;

	if (!responder->answers)
		return false;
	if (responder->tail - responder->head <= responder->mask)
		return true;
	if (!answer_at(responder, responder->head)->repeat)
		return false;
	responder->head++;
	return true;
}

static struct eng_roce_answer
read_answer(const struct eng_roce *link, const struct roce_input *in, uint32_t psn)
{
	const struct rnic_reth *reth = (const struct rnic_reth *)(in->bth + 1);

	return (struct eng_roce_answer){
		.value = be64toh(reth->addr),
		.rkey = be32toh(reth->rkey),
		.length = be32toh(reth->length),
		.psn = psn,
		.end_psn = psn + roce_packets(link, be32toh(reth->length)),
		.msn = link->responder.msn,
	};
}

static enum eng_fault
run_atomic(struct eng_roce *link, const struct roce_input *in, struct eng_roce_answer *answer)
{
	const struct rnic_atomic_eth *header = (const struct rnic_atomic_eth *)(in->bth + 1);
	bool swap = in->bth->opcode == RNIC_IB_CMP_SWAP;
	struct rnic_wr wr = {
		.opcode = swap ? RNIC_OP_CMP_SWAP : RNIC_OP_FETCH_ADD,
		.remote_addr = be64toh(header->addr),
		.rkey = be32toh(header->rkey),
		.compare_add = be64toh(swap ? header->compare : header->swap_add),
		.swap = be64toh(header->swap_add),
	};
	uint32_t psn = link->responder.psn;

	*answer = (struct eng_roce_answer){.psn = psn, .end_psn = psn + 1, .atomic = true};
	return eng_remote_atomic(link->qp, &wr, &answer->value);
}

enum eng_fault
roce_take_fetch(struct eng_roce *link, const struct roce_input *in)
{
	struct eng_roce_responder *responder = &link->responder;
	struct eng_roce_answer answer;
	enum eng_fault fault;

	if (!in->traits || in->length)
		return ENG_FAULT_PROTOCOL;
	if (responder->message)
		return ENG_FAULT_SEQUENCE;
	if (!make_room(link))
		return ENG_FAULT_READ_DEPTH;
	if (in->traits & RNIC_IB_IS_ATOMIC) {
		fault = run_atomic(link, in, &answer);
	} else {
		answer = read_answer(link, in, responder->psn);
		fault = answer.length > MAX_READ_LENGTH
				? ENG_FAULT_PROTOCOL
				: eng_remote_check(link->qp, answer.rkey, answer.value,
						   answer.length, RNIC_ACCESS_REMOTE_READ);
	}
	if (fault)
		return fault;
	answer.msn = ++responder->msn;
	responder->psn = answer.end_psn;
	*answer_at(responder, responder->tail++) = answer;
	if (answer.atomic)
		responder->atomics[responder->atomic_count++ & responder->mask] = answer;
	return ENG_FAULT_NONE;
}

static bool
find_atomic(const struct eng_roce_responder *responder, uint32_t psn,
	    struct eng_roce_answer *answer)
{
	for (uint32_t i = 0; i <= responder->mask; i++) {
		*answer = responder->atomics[i];
		if (answer->atomic && answer->psn == psn)
			return true;
	}
	return false;
}

/* A READ is carried out again. An atomic gets the result that it had. */
void
roce_repeat_fetch(struct eng_roce *link, const struct roce_input *in, uint32_t psn)
{
	struct eng_roce_responder *responder = &link->responder;
	struct eng_roce_answer answer = read_answer(link, in, psn);

	if (!responder->answers ||
	    (in->traits & RNIC_IB_IS_ATOMIC ? !find_atomic(responder, psn, &answer)
					    : answer.end_psn - psn > responder->psn - psn)) {
		roce_drop(link, ENG_ROCE_DROP_DUPLICATE);
		return;
	}
	/* The requester has gone back, and will ask again for all that follows. */
	while (responder->tail != responder->head &&
	       (int32_t)(answer_at(responder, responder->tail - 1)->end_psn - psn) > 0)
		responder->tail--;
	answer.repeat = true;
	if (make_room(link))
		*answer_at(responder, responder->tail++) = answer;
	else
		roce_drop(link, ENG_ROCE_DROP_DUPLICATE);
}

void
roce_refuse(struct eng_roce *link, enum rnic_opcode opcode, enum eng_fault fault)
{
	struct eng_roce_responder *responder = &link->responder;
	enum rnic_status status = eng_remote_status(opcode, fault);

	responder->owed = status == RNIC_STATUS_REMOTE_ACCESS    ? RNIC_AETH_NAK_ACCESS
			  : status == RNIC_STATUS_REMOTE_INVALID ? RNIC_AETH_NAK_INVALID
								 : RNIC_AETH_NAK_OPERATION;
	responder->refusing = true;
	responder->fault = fault;
	responder->fault_opcode = opcode;
}

/* Starts a response, and returns where its payload goes. */
static uint8_t *
begin_response(struct eng_roce *link, uint8_t opcode, uint32_t psn, uint32_t syndrome, uint32_t msn,
	       struct rnic_bth **bth)
{
	*bth = roce_begin(link->port, &link->template, opcode, psn, false);
	rnic_put_be32(*bth + 1, syndrome << RNIC_AETH_SYNDROME_SHIFT | (msn & RNIC_IB_24_BITS));
	return (uint8_t *)(*bth + 1) + rnic_ib_opcodes[opcode].extra_size;
}

void
roce_send_ack(struct eng_roce *link)
{
	struct eng_roce_responder *responder = &link->responder;
	unsigned int kind = responder->owed & RNIC_AETH_KIND_MASK;
	struct rnic_bth *bth;
	uint8_t *end;

	if (!responder->owed || responder->head != responder->tail || !roce_has_buffer(link, true))
		return;
	/* An ACK names the last packet taken, and a NAK the one that is wanted. */
	end = begin_response(link, RNIC_IB_ACK, responder->psn - (kind == RNIC_AETH_ACK),
			     responder->owed, responder->msn, &bth);
	roce_end(link, bth, end, 0);
	link->counts[ENG_ROCE_TX_NAKS] += kind == RNIC_AETH_NAK;
	link->counts[ENG_ROCE_TX_RNR_NAKS] += kind == RNIC_AETH_RNR_NAK;
	responder->owed = 0;
}

static uint8_t
response_opcode(const struct eng_roce_answer *answer)
{
	bool last = answer->psn + 1 == answer->end_psn;

	if (answer->atomic)
		return RNIC_IB_ATOMIC_ACK;
	if (answer->begun)
		return last ? RNIC_IB_READ_RESPONSE_LAST : RNIC_IB_READ_RESPONSE_MIDDLE;
	return last ? RNIC_IB_READ_RESPONSE_ONLY : RNIC_IB_READ_RESPONSE_FIRST;
}

/* Sends the next packet of the oldest answer. */
static void
send_response(struct eng_roce *link)
{
	struct eng_roce_responder *responder = &link->responder;
	struct eng_roce_answer *answer = answer_at(responder, responder->head);
	uint32_t length = RTE_MIN(answer->length, link->mtu);
	enum eng_fault fault = ENG_FAULT_NONE;
	struct rnic_bth *bth;
	uint8_t *payload = begin_response(link, response_opcode(answer), answer->psn,
					  RNIC_AETH_ACK_NO_CREDITS, answer->msn, &bth);

	if (answer->atomic)
		rnic_put_be64(payload - sizeof(answer->value), answer->value);
	else
		fault = eng_remote_read(link->qp, answer->rkey, answer->value, payload, length);
	if (unlikely(fault)) {
		responder->psn = answer->psn;
		responder->head = responder->tail;
		roce_refuse(link, RNIC_OP_READ, fault);
		return;
	}
	roce_end(link, bth, payload, length);
	answer->value += length;
	answer->length -= length;
	answer->begun = true;
	if (++answer->psn == answer->end_psn)
		responder->head++;
}

void
roce_send_answers(struct eng_roce *link)
{
	struct eng_roce_responder *responder = &link->responder;

	for (unsigned int sent = 0; responder->head != responder->tail; sent++) {
		if (sent == ROCE_TURN_PACKETS) {
			eng_qp_schedule(link->qp);
			return;
		}
		if (!roce_has_buffer(link, false) || !roce_pace(link))
			return;
		send_response(link);
	}
	roce_send_ack(link);
	if (unlikely(responder->fault))
		eng_inbound_fail(link->qp, responder->fault_opcode, responder->fault);
}
