/* SPDX-License-Identifier: BSD-3-Clause
 * The requester's sending half. `requester.next` walks the send queue a packet at a time, and a
 * retry only moves it back.
 *
 * A long READ is asked for in pieces, so that the window governs its responses too. A piece keeps
 * its end when it is repeated, since the responder may remember it.
 */

#include "internal.h"

/* A responder need acknowledge only what asks for it. Within a message, one in this many does. */
#define ACK_SPACING 8U

/* Makes sure that the request at the cursor has started. */
static inline bool
find_request(struct eng_roce *link, struct eng_qp *qp)
{
	struct eng_roce_requester *requester = &link->requester;
	struct eng_roce_cursor *next = &requester->next;
	const struct rnic_wr *wr;

	while (next->index != qp->sq.started) {
		if (likely(eng_sq_tag(&qp->sq, next->index)->opcode != ENG_OP_LOCAL))
			return true;
		next->index++;
	}
	wr = eng_sq_next(qp);
	/* Local requests have been run on the way. */
	if (unlikely(next->index != qp->sq.started)) {
		next->index = qp->sq.started;
		if (requester->unacked.psn == next->psn) {
			requester->unacked = *next;
			eng_sq_ack(qp, next->index);
		}
	}
	if (wr)
		eng_sq_start(qp);
	return wr;
}

/* A SEND's or WRITE's opcode, less its service. */
static inline uint8_t
data_opcode(uint8_t operation, bool first, bool last)
{
	/* By the request's opcode: a middle packet's, the first's, the last's and the only one's.
	 */
	static const uint8_t opcodes[ENG_OP_SEND_INV + 1][4] = {
		[RNIC_OP_WRITE] = {RNIC_IB_WRITE_MIDDLE, RNIC_IB_WRITE_FIRST, RNIC_IB_WRITE_LAST,
				   RNIC_IB_WRITE_ONLY},
		[RNIC_OP_WRITE_IMM] = {RNIC_IB_WRITE_MIDDLE, RNIC_IB_WRITE_FIRST,
				       RNIC_IB_WRITE_LAST_IMM, RNIC_IB_WRITE_ONLY_IMM},
		[RNIC_OP_SEND] = {RNIC_IB_SEND_MIDDLE, RNIC_IB_SEND_FIRST, RNIC_IB_SEND_LAST,
				  RNIC_IB_SEND_ONLY},
		[RNIC_OP_SEND_IMM] = {RNIC_IB_SEND_MIDDLE, RNIC_IB_SEND_FIRST,
				      RNIC_IB_SEND_LAST_IMM, RNIC_IB_SEND_ONLY_IMM},
		[ENG_OP_SEND_INV] = {RNIC_IB_SEND_MIDDLE, RNIC_IB_SEND_FIRST, RNIC_IB_SEND_LAST_INV,
				     RNIC_IB_SEND_ONLY_INV},
	};

	return opcodes[operation][2 * last + first];
}

static inline size_t
put_reth(struct rnic_bth *bth, uint64_t addr, uint32_t rkey, uint32_t length)
{
	*(struct rnic_reth *)(bth + 1) =
		(struct rnic_reth){htobe64(addr), htobe32(rkey), htobe32(length)};
	return sizeof(struct rnic_reth);
}

static __rte_always_inline struct rnic_bth *
begin_datagram(struct eng_roce *link, const struct rnic_wr *wr, uint8_t opcode)
{
	/* 10.2.5: a Q_Key with its top bit set stands for the QP's own. */
	uint32_t qkey = wr->remote_qkey >> 31 ? link->qp->qkey : wr->remote_qkey;
	struct rnic_bth *bth = roce_begin(link->port, RTE_PTR_ADD(wr->ah, link->port->ah_offset),
					  opcode, link->requester.next.psn, false);

	bth->pkey = htobe16(link->pkey);
	bth->qp = htobe32(wr->remote_qp_num & RNIC_IB_24_BITS);
	*(struct rnic_deth *)(bth + 1) =
		(struct rnic_deth){htobe32(qkey), htobe32(link->qp->conf.num)};
	return bth;
}

/* Sends the packet of a SEND or WRITE that is at the cursor. Returns false if the QP has closed. */
static __rte_always_inline bool
send_data(struct eng_roce *link, uint8_t service, const struct rnic_wr *wr, uint32_t total,
	  bool ack_request)
{
	struct eng_roce_cursor *next = &link->requester.next;
	uint32_t offset = next->packet << link->mtu_shift;
	uint32_t length = RTE_MIN(total - offset, link->mtu);
	bool last = offset + length == total;
	uint8_t opcode = service | data_opcode(wr->opcode, offset == 0, last);
	struct rnic_ib_opcode_info info = rnic_ib_opcodes[opcode];
	enum eng_fault fault;
	struct rnic_bth *bth;
	uint8_t *payload;

	if (service != RNIC_IB_UD) {
		bth = roce_begin(link->port, &link->template, opcode, next->psn,
				 service == RNIC_IB_RC && (last || ack_request));
	} else if (likely(info.traits)) {
		bth = begin_datagram(link, wr, opcode);
	} else {
		eng_sq_fail(link->qp, next->index, RNIC_STATUS_LOCAL_LENGTH, ENG_FAULT_TOO_LONG);
		return false;
	}
	payload = (uint8_t *)(bth + 1) + info.extra_size;
	if ((info.traits & RNIC_IB_IS_WRITE) && offset == 0)
		put_reth(bth, wr->remote_addr, wr->rkey, total);
	if (info.traits & (RNIC_IB_HAS_IMM | RNIC_IB_HAS_IETH))
		rnic_put_be32(payload - sizeof(wr->imm), wr->imm);
	if (unlikely(wr->flags & RNIC_WR_SOLICITED) && last && wr->opcode != RNIC_OP_WRITE)
		bth->flags |= RNIC_BTH_SOLICITED;
	fault = eng_sq_gather(link->qp, wr, offset, payload, length);
	if (unlikely(fault)) {
		eng_sq_fail(link->qp, next->index, RNIC_STATUS_LOCAL_PROTECTION, fault);
		return false;
	}
	roce_end(link, bth, payload, length);
	roce_step(next, 1, last ? next->packet + 1 : 0);
	return true;
}

/* How many of the `left` response packets at the cursor to ask for; 0 to wait. */
static uint32_t
choose_piece(struct eng_roce *link, uint32_t left)
{
	struct eng_roce_requester *requester = &link->requester;
	uint32_t depth = RTE_MIN(link->qp->initiator_depth, (uint32_t)UINT8_MAX);
	uint32_t psn = requester->next.psn, window = requester->window.packets;
	uint32_t count = RTE_MIN(left, depth > 1 ? window / 2 : window);

	for (uint8_t i = requester->first_fetch; i != requester->end_fetch; i++)
		if ((int16_t)(requester->fetch_ends[i] - psn) > 0)
			return (uint16_t)(requester->fetch_ends[i] - psn);
	if ((uint8_t)(requester->end_fetch - requester->first_fetch) >= depth)
		return 0;
	if (psn - requester->unacked.psn + count > window) {
		requester->window.limiting = true;
		return 0;
	}
	requester->window.limiting |= count < left;
	requester->fetch_ends[requester->end_fetch++] = (uint16_t)(psn + count);
	return count;
}

/* Sends the atomic, or the piece of a READ, at the cursor. Returns false if it has to wait. */
static bool
send_fetch(struct eng_roce *link, const struct rnic_wr *wr, uint32_t total)
{
	struct eng_roce_cursor *next = &link->requester.next;
	uint32_t packets = roce_packets(link, total), offset = next->packet << link->mtu_shift;
	uint32_t count = choose_piece(link, packets - next->packet);
	bool swap = wr->opcode == RNIC_OP_CMP_SWAP;
	struct rnic_bth *bth;

	if (count == 0)
		return false;
	bth = roce_begin(link->port, &link->template,
			 wr->opcode == RNIC_OP_READ ? RNIC_IB_READ_REQUEST
			 : swap                     ? RNIC_IB_CMP_SWAP
						    : RNIC_IB_FETCH_ADD,
			 next->psn, true);
	if (wr->opcode == RNIC_OP_READ)
		put_reth(bth, wr->remote_addr + offset, wr->rkey,
			 RTE_MIN(total - offset, count << link->mtu_shift));
	else
		*(struct rnic_atomic_eth *)(bth + 1) =
			(struct rnic_atomic_eth){htobe64(wr->remote_addr), htobe32(wr->rkey),
						 htobe64(swap ? wr->swap : wr->compare_add),
						 htobe64(swap ? wr->compare_add : 0)};
	roce_end(link, bth, (uint8_t *)(bth + 1) + rnic_ib_opcodes[bth->opcode].extra_size, 0);
	roce_step(next, count, packets);
	return true;
}

/* Where a request's bytes are, if it is a SEND or WRITE that may go now as one plain copy. */
static inline const void *
plain_source(const struct eng_qp *qp, const struct rnic_wr *wr, uint32_t mtu)
{
	if ((wr->opcode != RNIC_OP_SEND && wr->opcode != RNIC_OP_WRITE) || wr->list_len ||
	    (wr->flags & (RNIC_WR_FENCE | RNIC_WR_SOLICITED)) || wr->sge.length - 1 >= mtu)
		return NULL;
	if ((wr->flags & RNIC_WR_INLINE) || roce_is_plain_memory(qp, &wr->sge, 0))
		return wr->sge.addr;
	return NULL;
}

/*
 * The common case, with its state in registers: starts and sends new requests of one packet each,
 * as far as the buffers at hand reach. Returns how many, which is at most `most`.
 */
static uint32_t
send_plain(struct eng_roce *link, uint32_t most)
{
	struct eng_roce_cursor *next = &link->requester.next;
	struct eng_roce_port *port = link->port;
	struct eng_sq *sq = &link->qp->sq;
	const struct rnic_wr *wrs = sq->wrs;
	const struct rnic_ib_template template = link->template;
	uint32_t index = (uint32_t)next->index, mask = sq->mask, psn = next->psn, mtu = link->mtu;
	uint32_t slot = port->count, shape = 0, count;

	most = RTE_MIN(RTE_MIN(most, port->room - slot), (uint32_t)(sq->posted - sq->started));
	for (count = 0; count < most; count++, slot++) {
		const struct rnic_wr *wr = &wrs[(index + count) & mask];
		const void *source = plain_source(link->qp, wr, mtu);
		bool write = wr->opcode == RNIC_OP_WRITE;
		uint32_t length = wr->sge.length;
		struct rnic_bth *bth;
		uint8_t *payload;

		if (!source)
			break;
		bth = roce_begin_in(port, slot, &template,
				    write ? RNIC_IB_WRITE_ONLY : RNIC_IB_SEND_ONLY, psn + count,
				    true);
		payload = (uint8_t *)(bth + 1);
		if (write)
			payload += put_reth(bth, wr->remote_addr, wr->rkey, length);
		memcpy(payload, source, length);
		roce_end_in(port, slot, bth, payload, length);
		port->out[slot].repeats = shape == 2 * length + write;
		shape = 2 * length + write;
	}
	port->count = slot;
	link->counts[ENG_ROCE_TX_PACKETS] += count;
	next->index = sq->started += count;
	link->requester.fresh_psn = next->psn += count;
	return count;
}

static void
fill_window(struct eng_roce *link, struct eng_qp *qp)
{
	struct eng_roce_requester *requester = &link->requester;
	struct eng_roce_cursor *next = &requester->next;
	uint32_t window = requester->cautious ? 1 : requester->window.packets;
	uint32_t end = requester->unacked.psn + window;
	uint32_t spacing = window >= 4 * ACK_SPACING ? ACK_SPACING : 1;

	for (uint32_t sent = 0, count; next->index != qp->sq.posted; sent += count) {
		const struct rnic_wr *wr;
		uint32_t total;

		if ((int32_t)(end - next->psn) <= 0) {
			requester->window.limiting = true;
			break;
		}
		if (unlikely(sent >= ROCE_TURN_PACKETS)) {
			eng_qp_schedule(qp);
			break;
		}
		if (!roce_has_buffer(link, false))
			break;
		if (next->index == qp->sq.started && (count = send_plain(link, end - next->psn)))
			continue;
		count = 1;
		if (!find_request(link, qp))
			break;
		wr = eng_sq_wr(&qp->sq, next->index);
		total = eng_sq_tag(&qp->sq, next->index)->length;
		if (eng_op_fetches(wr->opcode)
			    ? !send_fetch(link, wr, total)
			    : !send_data(link, RNIC_IB_RC, wr, total,
					 next->psn + 1 == end || (next->psn & (spacing - 1)) == 0))
			break;
		if ((int32_t)(next->psn - requester->fresh_psn) > 0)
			requester->fresh_psn = next->psn;
	}
}

static void
send_reliably(struct eng_roce *link)
{
	struct eng_roce_requester *requester = &link->requester;
	struct eng_window *window = &requester->window;
	uint32_t fresh_psn = requester->fresh_psn;

	if (unlikely(requester->rnr_waiting))
		return;
	window->limiting = false;
	fill_window(link, link->qp);
	if (!link->qp || requester->fresh_psn == fresh_psn || window->timing)
		return;
	/* The frames need not wait for the clock to be read. */
	if (TAILQ_EMPTY(&link->port->touched))
		roce_port_send(link->port);
	window->timing = true;
	window->timed_psn = fresh_psn;
	window->timed_at = roce_now(link);
	if (requester->unacked.psn == fresh_psn)
		roce_start_waiting(link, window->timed_at);
}

/* A request has succeeded once its packets have been built. */
static __rte_always_inline void
send_unreliably(struct eng_roce *link, uint8_t service)
{
	struct eng_roce_requester *requester = &link->requester;
	struct eng_roce_cursor *next = &requester->next;
	struct eng_qp *qp = link->qp;

	for (unsigned int sent = 0; next->index != qp->sq.posted; sent++) {
		if (unlikely(sent == ROCE_TURN_PACKETS)) {
			eng_qp_schedule(qp);
			break;
		}
		if (!find_request(link, qp) || !roce_has_buffer(link, false) || !roce_pace(link) ||
		    !send_data(link, service, eng_sq_wr(&qp->sq, next->index),
			       eng_sq_tag(&qp->sq, next->index)->length, false))
			break;
		requester->unacked.psn = requester->fresh_psn = next->psn;
		eng_sq_ack(qp, next->index);
	}
	if (link->qp)
		eng_sq_retire(qp);
}

void
roce_send_requests(struct eng_roce *link)
{
	if (unlikely(!link->requester.started))
		return;
	if (link->service == RNIC_IB_RC)
		send_reliably(link);
	else if (link->service == RNIC_IB_UC)
		send_unreliably(link, RNIC_IB_UC);
	else
		send_unreliably(link, RNIC_IB_UD);
}
