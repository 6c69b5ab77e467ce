/* SPDX-License-Identifier: BSD-3-Clause
 * The responder's receiving half: the order of packets, and SENDs and WRITEs into memory.
 *
 * RC and UC place a packet alike, and differ in what they do when that fails: RC answers with a
 * NAK, and UC gives up the message.
 */

#include "internal.h"
#include "wire/roce_fields.h"

#define KIND (RNIC_IB_IS_SEND | RNIC_IB_IS_WRITE)

static inline void
finish_receive(struct eng_qp *qp, const struct roce_input *in, struct rnic_wc *wc)
{
	if (in->traits & (RNIC_IB_HAS_IMM | RNIC_IB_HAS_IETH)) {
		wc->flags |= in->traits & RNIC_IB_HAS_IMM ? RNIC_WC_IMM : ENG_WC_INVALIDATED;
		wc->imm = rnic_get_be32(in->payload - sizeof(wc->imm));
	}
	if (in->bth->flags & RNIC_BTH_SOLICITED)
		wc->flags |= ENG_WC_SOLICITED;
	eng_recv_finish(qp, wc);
}

static __rte_always_inline enum eng_fault
place_send(struct eng_roce *link, const struct roce_input *in)
{
	struct eng_qp *qp = link->qp;
	uint32_t offset = link->responder.offset;
	enum eng_fault fault;

	if ((in->traits & RNIC_IB_STARTS) && unlikely(eng_recv_begin(qp) != ENG_RECV_OK))
		return ENG_FAULT_NO_RECEIVE;
	if (unlikely(offset + in->length < offset))
		return ENG_FAULT_TOO_LONG;
	fault = eng_recv_scatter(qp, offset, in->payload, in->length);
	if (unlikely(in->traits & RNIC_IB_HAS_IETH) && !fault)
		fault = eng_remote_invalidate(qp, rnic_get_be32(in->payload - sizeof(uint32_t)));
	if (likely(!fault) && (in->traits & RNIC_IB_ENDS))
		finish_receive(
			qp, in,
			&(struct rnic_wc){.opcode = RNIC_OP_RECV, .length = offset + in->length});
	return fault;
}

static __rte_always_inline enum eng_fault
place_write(struct eng_roce *link, const struct roce_input *in)
{
	struct eng_roce_responder *responder = &link->responder;
	const struct rnic_reth *reth = (const struct rnic_reth *)(in->bth + 1);
	struct eng_qp *qp = link->qp;
	enum eng_fault fault = ENG_FAULT_NONE;
	uint32_t left;

	if (in->traits & RNIC_IB_STARTS) {
		responder->write_addr = be64toh(reth->addr);
		responder->write_rkey = be32toh(reth->rkey);
		responder->write_length = be32toh(reth->length);
		/* A WRITE that would end outside its region changes no byte. */
		if (!(in->traits & RNIC_IB_ENDS))
			fault = eng_remote_check(qp, responder->write_rkey, responder->write_addr,
						 responder->write_length, RNIC_ACCESS_REMOTE_WRITE);
		if (unlikely(fault))
			return fault;
	}
	left = responder->write_length - responder->offset;
	if (unlikely(in->traits & RNIC_IB_ENDS ? in->length != left : in->length >= left))
		return ENG_FAULT_PROTOCOL;
	if ((in->traits & RNIC_IB_HAS_IMM) && unlikely(eng_recv_begin(qp) != ENG_RECV_OK))
		return ENG_FAULT_NO_RECEIVE;
	fault = eng_remote_write(qp, responder->write_rkey,
				 responder->write_addr + responder->offset, in->payload,
				 in->length);
	if (likely(!fault) && (in->traits & RNIC_IB_HAS_IMM))
		finish_receive(qp, in,
			       &(struct rnic_wc){.opcode = RNIC_OP_RECV_WRITE_IMM,
						 .length = responder->write_length});
	return fault;
}

/* Places a packet of a SEND or WRITE. After ENG_FAULT_NO_RECEIVE, the same packet may come again.
 */
static __rte_always_inline enum eng_fault
place(struct eng_roce *link, const struct roce_input *in)
{
	struct eng_roce_responder *responder = &link->responder;
	bool last = in->traits & RNIC_IB_ENDS;
	enum eng_fault fault;

	if (unlikely(responder->message != (in->traits & RNIC_IB_STARTS ? 0 : in->traits & KIND)))
		return ENG_FAULT_SEQUENCE;
	if (unlikely(last ? in->length > link->mtu : in->length != link->mtu))
		return ENG_FAULT_PROTOCOL;
	fault = in->traits & RNIC_IB_IS_SEND ? place_send(link, in) : place_write(link, in);
	if (unlikely(fault))
		return fault;
	responder->message = last ? 0 : in->traits & KIND;
	responder->offset = last ? 0 : responder->offset + in->length;
	responder->msn += last;
	responder->psn++;
	return ENG_FAULT_NONE;
}

static enum rnic_opcode
operation_of(const struct roce_input *in)
{
	if (in->traits & RNIC_IB_IS_SEND)
		return RNIC_OP_SEND;
	if (in->traits & RNIC_IB_IS_READ)
		return RNIC_OP_READ;
	if (in->traits & RNIC_IB_IS_ATOMIC)
		return in->bth->opcode == RNIC_IB_CMP_SWAP ? RNIC_OP_CMP_SWAP : RNIC_OP_FETCH_ADD;
	return RNIC_OP_WRITE;
}

static void
count_fault(struct eng_roce *link, enum eng_fault fault)
{
	if (fault == ENG_FAULT_NO_RECEIVE)
		roce_drop(link, ENG_ROCE_DROP_NO_RECEIVE);
	else if (fault == ENG_FAULT_TOO_LONG)
		roce_drop(link, ENG_ROCE_DROP_TOO_LONG);
	else if (fault == ENG_FAULT_SEQUENCE)
		roce_drop(link, ENG_ROCE_DROP_SEQUENCE);
	else if (eng_remote_status(RNIC_OP_WRITE, fault) == RNIC_STATUS_REMOTE_ACCESS)
		roce_drop(link, ENG_ROCE_DROP_ACCESS);
	else
		roce_drop(link, ENG_ROCE_DROP_INVALID);
}

static __rte_noinline void
take_unexpected(struct eng_roce *link, const struct roce_input *in)
{
	struct eng_roce_responder *responder = &link->responder;
	int32_t ahead = rnic_psn_diff(in->psn, responder->psn);

	if (ahead >= 0 || responder->fault) {
		roce_drop(link, ENG_ROCE_DROP_SEQUENCE);
		if (!responder->refusing)
			responder->owed = RNIC_AETH_NAK_SEQUENCE;
		responder->refusing = true;
	} else if (in->traits & (RNIC_IB_IS_READ | RNIC_IB_IS_ATOMIC)) {
		roce_repeat_fetch(link, in, responder->psn + ahead);
	} else {
		roce_drop(link, ENG_ROCE_DROP_DUPLICATE);
		if (!responder->owed)
			responder->owed = RNIC_AETH_ACK_NO_CREDITS;
	}
}

void
roce_take_request(struct eng_roce *link, const struct roce_input *in)
{
	struct eng_roce_responder *responder = &link->responder;
	enum eng_fault fault;

	if (unlikely(((in->psn ^ responder->psn) & RNIC_IB_24_BITS) || responder->fault)) {
		take_unexpected(link, in);
		return;
	}
	fault = likely(in->traits & KIND) ? place(link, in) : roce_take_fetch(link, in);
	if (likely(!fault)) {
		responder->refusing = false;
		/* The answer to a READ or an atomic acknowledges all before it. */
		if (!(in->traits & KIND))
			responder->owed = 0;
		else if (responder->owed || (in->psn & RNIC_BTH_ACK_REQUEST))
			responder->owed = RNIC_AETH_ACK_NO_CREDITS;
		return;
	}
	count_fault(link, fault);
	if (fault == ENG_FAULT_NO_RECEIVE) {
		responder->owed = RNIC_AETH_RNR_NAK | responder->rnr_timer;
		responder->refusing = true;
	} else {
		roce_refuse(link, operation_of(in), fault);
	}
}

/* The common case: each is in order, finds one plain buffer, and completes in a poll's array. */
unsigned int
roce_take_plain_sends(struct eng_roce *link, const struct rnic_ib_packet *packets,
		      unsigned int count)
{
	struct eng_roce_responder *responder = &link->responder;
	uint32_t pad = (rnic_ib_bth(packets)->flags & RNIC_BTH_PAD_MASK) >> RNIC_BTH_PAD_SHIFT;
	uint32_t length = packets->length - packets->layout.bth - sizeof(struct rnic_bth) - pad -
			  RNIC_ICRC_SIZE;
	struct eng_qp *qp = link->qp;
	struct eng_cq *cq = qp->conf.recv_cq;
	struct eng_rq *rq = qp->rq;
	uint32_t taken, requests = 0;

	if (eng_cq_window(cq) == 0 || responder->message || responder->refusing || qp->receiving ||
	    qp->holding || rq->limit || length - 1 >= link->mtu)
		return 0;
	count = RTE_MIN(RTE_MIN(count, eng_rq_count(rq)), eng_cq_window(cq));
	for (taken = 0; taken < count; taken++) {
		const struct rnic_recv_wr *recv = eng_rq_entry(rq, rq->taken + taken);
		const struct rnic_bth *bth = rnic_ib_bth(&packets[taken]);
		uint32_t psn = be32toh(bth->psn);

		if (!packets[taken].verified || rnic_psn_diff(psn, responder->psn + taken) != 0 ||
		    recv->list_len || length > recv->sge.length ||
		    !roce_is_plain_memory(qp, &recv->sge, RNIC_ACCESS_LOCAL_WRITE))
			break;
		requests |= psn;
		cq->direct[taken] = (struct rnic_wc){.id = recv->id,
						     .qp_num = qp->conf.num,
						     .opcode = RNIC_OP_RECV,
						     .length = length};
		memcpy(recv->sge.addr, bth + 1, length);
	}
	cq->direct += taken;
	rq->taken += taken;
	responder->psn += taken;
	responder->msn += taken;
	link->counts[ENG_ROCE_RX_PACKETS] += taken;
	if (requests & RNIC_BTH_ACK_REQUEST)
		responder->owed = RNIC_AETH_ACK_NO_CREDITS;
	return taken;
}

static void
drop_unreliable(struct eng_roce *link, const struct roce_input *in, enum eng_fault fault)
{
	count_fault(link, fault);
	if (fault == ENG_FAULT_TOO_LONG)
		eng_recv_fail_too_long(link->qp);
	else if ((in->traits & RNIC_IB_IS_SEND) &&
		 eng_remote_status(RNIC_OP_SEND, fault) == RNIC_STATUS_REMOTE_OPERATION)
		eng_inbound_fail(link->qp, RNIC_OP_SEND, fault);
}

/* 9.8.3: a gap ends the message under way, and the next first packet starts afresh. */
void
roce_take_unreliable(struct eng_roce *link, const struct roce_input *in)
{
	struct eng_roce_responder *responder = &link->responder;
	enum eng_fault fault;

	if ((in->traits & RNIC_IB_STARTS) || rnic_psn_diff(in->psn, responder->psn) != 0)
		responder->message = responder->offset = 0;
	responder->psn = in->psn;
	fault = in->traits ? place(link, in) : ENG_FAULT_PROTOCOL;
	if (unlikely(fault)) {
		responder->message = responder->offset = 0;
		drop_unreliable(link, in, fault);
	}
}

void
roce_take_datagram(struct eng_roce *link, const struct roce_input *in)
{
	const struct rnic_deth *deth = (const struct rnic_deth *)(in->bth + 1);
	struct rnic_wc wc = {.opcode = RNIC_OP_RECV, .length = RNIC_GRH_SIZE + in->length};
	const uint8_t *lrh = in->packet->frame;
	struct eng_qp *qp = link->qp;
	uint8_t grh[RNIC_GRH_SIZE];
	enum eng_fault fault;

	if (unlikely(!in->traits)) {
		roce_drop(link, ENG_ROCE_DROP_OPCODE);
		return;
	}
	if (unlikely(be32toh(deth->qkey) != qp->qkey) && qp->conf.num != RNIC_IB_QP_SMI) {
		roce_drop(link, ENG_ROCE_DROP_QKEY);
		return;
	}
	wc.src_qp_num = be32toh(deth->src_qp) & RNIC_IB_24_BITS;
	wc.flags = rnic_ib_grh(in->packet, grh) ? RNIC_WC_GRH : 0;
	if (rnic_ib_has_lrh(in->packet->layout)) {
		wc.sl = lrh[1] >> 4;
		wc.src_lid = rnic_get_be16(lrh + LRH_SRC_LID);
	}
	fault = eng_recv_begin(qp) != ENG_RECV_OK
			? ENG_FAULT_NO_RECEIVE
			: eng_recv_scatter(qp, RNIC_GRH_SIZE, in->payload, in->length);
	if (likely(!fault))
		fault = eng_recv_scatter(qp, 0, grh, sizeof(grh));
	if (likely(!fault))
		finish_receive(qp, in, &wc);
	else
		drop_unreliable(link, in, fault);
}
