/* SPDX-License-Identifier: BSD-3-Clause
 * What each FPDU from the peer does. TCP keeps them in order, so a gap is a fault.
 */

#include "conn.h"

/* A segment whose header is known to be whole. */
struct segment {
	const uint8_t *fpdu;
	const void *header;
	const void *body;
	uint32_t length; /* of the body */
	enum rdmap_opcode opcode;
	bool last;
};

static void
malformed(struct eng_iwarp *conn, const uint8_t *fpdu, uint16_t cause)
{
	bool sequence = cause == RDMAP_TERM_MSN || cause == RDMAP_TERM_OFFSET;

	iwarp_fault(conn, fpdu, RNIC_OP_RECV, sequence ? ENG_FAULT_SEQUENCE : ENG_FAULT_PROTOCOL,
		    cause);
}

static void
take_write(struct eng_iwarp *conn, const struct segment *segment)
{
	const struct ddp_tagged *header = segment->header;
	enum eng_fault fault =
		eng_remote_write(conn->qp, rte_be_to_cpu_32(header->stag),
				 rte_be_to_cpu_64(header->offset), segment->body, segment->length);

	if (unlikely(fault))
		iwarp_refuse(conn, segment->fpdu, RNIC_OP_WRITE, fault);
	conn->rx.write_length = (conn->rx.writing ? conn->rx.write_length : 0) + segment->length;
	conn->rx.writing = !segment->last;
}

/* Our oldest unanswered request, if `id` names it and it is one of `opcodes`. */
static const struct rnic_wr *
answered_request(const struct eng_iwarp *conn, uint32_t id, uint32_t opcodes)
{
	const struct eng_sq *sq = &conn->qp->sq;
	const struct rnic_wr *wr = eng_sq_wr(sq, sq->oldest_fetch);

	return sq->fetching && id == conn->rx.fetch_msn && (opcodes >> wr->opcode) & 1 ? wr : NULL;
}

static void
place_answer(struct eng_iwarp *conn, const struct rnic_wr *wr, const void *bytes, uint32_t length,
	     bool last)
{
	struct eng_qp *qp = conn->qp;
	enum eng_fault fault = eng_sq_scatter(qp, wr, conn->rx.fetch_offset, bytes, length);

	if (unlikely(fault)) {
		eng_sq_fail(qp, qp->sq.oldest_fetch, RNIC_STATUS_LOCAL_PROTECTION, fault);
	} else if (last) {
		conn->rx.fetch_offset = 0;
		conn->rx.fetch_msn++;
		eng_sq_fetched(qp);
	} else {
		conn->rx.fetch_offset += length;
	}
}

static void
take_read_response(struct eng_iwarp *conn, const struct segment *segment)
{
	const struct ddp_tagged *header = segment->header;
	const struct eng_sq *sq = &conn->qp->sq;
	const struct rnic_wr *wr =
		answered_request(conn, rte_be_to_cpu_32(header->stag), RNIC_OPS(READ));
	uint32_t left;

	if (unlikely(conn->rx.rtr_answer_due) && segment->length == 0 && segment->last) {
		conn->rx.rtr_answer_due = false;
		conn->rx.fetch_msn++;
		return;
	}
	if (!wr) {
		malformed(conn, segment->fpdu, RDMAP_TERM_TAGGED_STAG);
		return;
	}
	left = eng_sq_tag(sq, sq->oldest_fetch)->length - conn->rx.fetch_offset;
	if (rte_be_to_cpu_64(header->offset) != conn->rx.fetch_offset || segment->length > left ||
	    (segment->last && segment->length != left))
		malformed(conn, segment->fpdu, RDMAP_TERM_TAGGED_BOUNDS);
	else
		place_answer(conn, wr, segment->body, segment->length, segment->last);
}

static void
take_atomic_response(struct eng_iwarp *conn, const struct segment *segment)
{
	const struct rdmap_atomic_response *response = segment->body;
	const struct rnic_wr *wr =
		answered_request(conn, rte_be_to_cpu_32(response->id), RNIC_OPS_ATOMIC);
	uint64_t original = rte_be_to_cpu_64(response->original);

	if (wr)
		place_answer(conn, wr, &original, sizeof(original), true);
	else
		malformed(conn, segment->fpdu, RDMAP_TERM_NO_BUFFER);
}

/* Where the next answer goes; NULL if the peer has exceeded `depth`. */
static struct iwarp_answer *
free_answer(struct eng_iwarp *conn, uint32_t depth)
{
	if (iwarp_answers_due(conn) >= depth || iwarp_answers_due(conn) > conn->answer_mask)
		return NULL;
	return &conn->answers[conn->answer_tail & conn->answer_mask];
}

static void
take_read_request(struct eng_iwarp *conn, const struct segment *segment)
{
	const struct rdmap_read_request *request = segment->body;
	/* An empty READ may be the RTR, which needs no depth. */
	struct iwarp_answer *answer =
		free_answer(conn, conn->qp->responder_depth + !request->length);
	enum eng_fault fault = ENG_FAULT_READ_DEPTH;

	if (answer) {
		*answer = (struct iwarp_answer){
			.sink_stag = rte_be_to_cpu_32(request->sink_stag),
			.sink_offset = rte_be_to_cpu_64(request->sink_offset),
			.key = rte_be_to_cpu_32(request->source_stag),
			.length = rte_be_to_cpu_32(request->length),
			.addr = rte_be_to_cpu_64(request->source_offset),
		};
		fault = eng_remote_check(conn->qp, answer->key, answer->addr, answer->length,
					 RNIC_ACCESS_REMOTE_READ);
	}
	if (fault)
		iwarp_refuse(conn, segment->fpdu, RNIC_OP_READ, fault);
	else
		conn->answer_tail++;
}

static void
take_atomic_request(struct eng_iwarp *conn, const struct segment *segment)
{
	const struct rdmap_atomic_request *request = segment->body;
	uint32_t opcode = rte_be_to_cpu_32(request->opcode) & RDMAP_ATOMIC_OPCODE_MASK;
	bool add = opcode == RDMAP_ATOMIC_FETCH_ADD && request->operand_mask == 0;
	bool swap = opcode == RDMAP_ATOMIC_CMP_SWAP &&
		    (request->operand_mask & request->compare_mask) == UINT64_MAX;
	struct iwarp_answer *answer = free_answer(conn, conn->qp->responder_depth);
	const struct rnic_wr wr = {
		.opcode = swap ? RNIC_OP_CMP_SWAP : RNIC_OP_FETCH_ADD,
		.remote_addr = rte_be_to_cpu_64(request->offset),
		.rkey = rte_be_to_cpu_32(request->stag),
		.compare_add = rte_be_to_cpu_64(swap ? request->compare : request->operand),
		.swap = rte_be_to_cpu_64(request->operand),
	};
	enum eng_fault fault = ENG_FAULT_READ_DEPTH;

	/* Verbs have no masked atomics. */
	if (!conn->conf.atomics || !(add || swap)) {
		malformed(conn, segment->fpdu, RDMAP_TERM_OPCODE);
		return;
	}
	if (answer) {
		answer->is_atomic = true;
		answer->sink_stag = rte_be_to_cpu_32(request->id);
		fault = eng_remote_atomic(conn->qp, &wr, &answer->addr);
	}
	if (fault)
		iwarp_refuse(conn, segment->fpdu, wr.opcode, fault);
	else
		conn->answer_tail++;
}

static enum eng_fault
finish_send(struct eng_iwarp *conn, const struct segment *segment)
{
	const struct ddp_untagged *header = segment->header;
	enum rdmap_opcode opcode = segment->opcode;
	struct rnic_wc wc = {.opcode = RNIC_OP_RECV, .length = conn->rx.send_offset};

	if (opcode == RDMAP_SEND_SE || opcode == RDMAP_SEND_SE_INV)
		wc.flags = ENG_WC_SOLICITED;
	if (unlikely(opcode == RDMAP_SEND_INV || opcode == RDMAP_SEND_SE_INV)) {
		wc.flags |= ENG_WC_INVALIDATED;
		wc.imm = rte_be_to_cpu_32(header->invalidate_stag);
		if (eng_remote_invalidate(conn->qp, wc.imm))
			return ENG_FAULT_INVALIDATE;
	}
	conn->rx.send_offset = 0;
	eng_recv_finish(conn->qp, &wc);
	return ENG_FAULT_NONE;
}

static void
take_send(struct eng_iwarp *conn, const struct segment *segment)
{
	enum eng_fault fault = ENG_FAULT_TOO_LONG;

	if (likely(segment->length <= UINT32_MAX - conn->rx.send_offset))
		fault = eng_recv_scatter(conn->qp, conn->rx.send_offset, segment->body,
					 segment->length);
	conn->rx.send_offset += segment->length;
	if (!fault && segment->last)
		fault = finish_send(conn, segment);
	if (unlikely(fault))
		iwarp_refuse(conn, segment->fpdu, RNIC_OP_SEND, fault);
}

static void
take_immediate(struct eng_iwarp *conn, const struct segment *segment)
{
	const struct rdmap_immediate *immediate = segment->body;
	struct rnic_wc wc = {
		.opcode = RNIC_OP_RECV_WRITE_IMM,
		.flags = RNIC_WC_IMM |
			 (segment->opcode == RDMAP_IMMEDIATE_SE ? ENG_WC_SOLICITED : 0),
		.length = conn->rx.write_length,
		.imm = rte_be_to_cpu_32(immediate->value),
	};

	conn->rx.write_length = 0;
	eng_recv_finish(conn->qp, &wc);
}

static void
take_terminate(struct eng_iwarp *conn, const struct segment *segment)
{
	iwarp_take_terminate(conn, segment->body, segment->length);
}

/* An opcode with no `take` is tagged, or unknown. */
static const struct untagged_rule {
	void (*take)(struct eng_iwarp *conn, const struct segment *segment);
	uint8_t queue;
	uint8_t size; /* of the message's one segment, or 0 for any */
} untagged_rules[RDMAP_OPCODE_MASK + 1] = {
	[RDMAP_READ_REQUEST] = {take_read_request, DDP_QUEUE_REQUEST,
				sizeof(struct rdmap_read_request)},
	[RDMAP_SEND] = {take_send, DDP_QUEUE_SEND, 0},
	[RDMAP_SEND_INV] = {take_send, DDP_QUEUE_SEND, 0},
	[RDMAP_SEND_SE] = {take_send, DDP_QUEUE_SEND, 0},
	[RDMAP_SEND_SE_INV] = {take_send, DDP_QUEUE_SEND, 0},
	[RDMAP_TERMINATE] = {take_terminate, DDP_QUEUE_TERMINATE, 0},
	[RDMAP_IMMEDIATE] = {take_immediate, DDP_QUEUE_SEND, sizeof(struct rdmap_immediate)},
	[RDMAP_IMMEDIATE_SE] = {take_immediate, DDP_QUEUE_SEND, sizeof(struct rdmap_immediate)},
	[RDMAP_ATOMIC_REQUEST] = {take_atomic_request, DDP_QUEUE_REQUEST,
				  sizeof(struct rdmap_atomic_request)},
	[RDMAP_ATOMIC_RESPONSE] = {take_atomic_response, DDP_QUEUE_ATOMIC_RESPONSE,
				   sizeof(struct rdmap_atomic_response)},
};

/* The Terminate's cause, or 0 if the segment is the one that its queue expects. */
static uint16_t
check_untagged(const struct eng_iwarp *conn, const struct segment *segment,
	       const struct untagged_rule *rule)
{
	const struct ddp_untagged *header = segment->header;
	uint32_t offset = rule->queue == DDP_QUEUE_SEND ? conn->rx.send_offset : 0;

	if (!rule->take)
		return RDMAP_TERM_OPCODE;
	if (rte_be_to_cpu_32(header->queue) != rule->queue)
		return RDMAP_TERM_QUEUE;
	/* A Terminate is never answered with another. */
	if (rule->queue == DDP_QUEUE_TERMINATE)
		return 0;
	if (rte_be_to_cpu_32(header->msn) != conn->rx.msn[rule->queue])
		return RDMAP_TERM_MSN;
	if (rte_be_to_cpu_32(header->offset) != offset)
		return RDMAP_TERM_OFFSET;
	if (rule->size && (segment->length != rule->size || !segment->last || offset))
		return RDMAP_TERM_UNSPECIFIED;
	return 0;
}

static bool
is_send_rtr(const struct eng_iwarp *conn, const struct segment *segment)
{
	return !conn->tx.open && conn->conf.rtr == MPA_RTR_SEND && segment->opcode == RDMAP_SEND &&
	       segment->length == 0 && segment->last;
}

static bool
take_untagged(struct eng_iwarp *conn, const struct segment *segment)
{
	const struct untagged_rule *rule = &untagged_rules[segment->opcode];
	uint16_t cause = check_untagged(conn, segment, rule);
	enum eng_recv_result result = ENG_RECV_OK;

	if (unlikely(cause)) {
		malformed(conn, segment->fpdu, cause);
		return true;
	}
	if (unlikely(is_send_rtr(conn, segment))) {
		conn->rx.msn[DDP_QUEUE_SEND]++;
		return true;
	}
	if (rule->queue == DDP_QUEUE_SEND)
		result = eng_recv_begin(conn->qp);
	if (unlikely(result == ENG_RECV_HELD))
		return false;
	conn->rx.msn[rule->queue] += segment->last;
	if (unlikely(result == ENG_RECV_EMPTY))
		iwarp_refuse(conn, segment->fpdu, rule->size ? RNIC_OP_WRITE_IMM : RNIC_OP_SEND,
			     ENG_FAULT_NO_RECEIVE);
	else
		rule->take(conn, segment);
	return true;
}

bool
iwarp_take_fpdu(struct eng_iwarp *conn, const uint8_t *fpdu)
{
	const uint8_t *ulpdu = fpdu + MPA_LENGTH_SIZE;
	uint32_t length = mpa_ulpdu_length(fpdu);
	/* Even an empty FPDU has two bytes of padding here. */
	bool is_tagged = ulpdu[0] & DDP_TAGGED;
	uint32_t header_size = is_tagged ? sizeof(struct ddp_tagged) : sizeof(struct ddp_untagged);
	const struct segment segment = {
		.fpdu = fpdu,
		.header = ulpdu,
		.body = ulpdu + header_size,
		.length = length - header_size,
		.opcode = ulpdu[1] & RDMAP_OPCODE_MASK,
		.last = ulpdu[0] & DDP_LAST,
	};
	bool taken = true;

	if (conn->conf.crc && unlikely(!mpa_fpdu_intact(fpdu)))
		iwarp_fault(conn, NULL, RNIC_OP_RECV, ENG_FAULT_CRC, RDMAP_TERM_CRC);
	else if (unlikely(length < header_size))
		malformed(conn, NULL, RDMAP_TERM_DDP_LOCAL);
	else if (unlikely((ulpdu[0] & DDP_VERSION_MASK) != DDP_VERSION))
		malformed(conn, fpdu,
			  is_tagged ? RDMAP_TERM_TAGGED_VERSION : RDMAP_TERM_UNTAGGED_VERSION);
	else if (unlikely((ulpdu[1] & RDMAP_VERSION_MASK) != RDMAP_VERSION))
		malformed(conn, fpdu, RDMAP_TERM_VERSION);
	else if (!is_tagged)
		taken = take_untagged(conn, &segment);
	else if (segment.opcode == RDMAP_WRITE)
		take_write(conn, &segment);
	else if (segment.opcode == RDMAP_READ_RESPONSE)
		take_read_response(conn, &segment);
	else
		malformed(conn, fpdu, RDMAP_TERM_OPCODE);
	conn->tx.open = true;
	return taken;
}
