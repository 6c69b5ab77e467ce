/* SPDX-License-Identifier: BSD-3-Clause
 * What the parts of the RoCE link share: building a frame, and a received packet.
 *
 *   roce.c       a QP's life, its turns, and the checks that every packet passes
 *   port.c       batches of frames
 *   send.c       the requester: requests into packets
 *   acks.c       the requester: acknowledgements, responses, timeouts and retries
 *   receive.c    the responder: packets into memory
 *   answers.c    the responder: READ responses, atomic results, ACKs and NAKs
 */

#ifndef RNIC_ENGINE_ROCE_INTERNAL_H
#define RNIC_ENGINE_ROCE_INTERNAL_H

#include <rte_common.h>

#include "engine/link.h"
#include "roce.h"

/* The most packets of requests, and of answers, that a QP sends in one turn. */
#define ROCE_TURN_PACKETS 128

/* A packet that has passed the common checks. */
struct roce_input {
	const struct rnic_ib_packet *packet;
	const struct rnic_bth *bth; /* its extension headers follow it */
	const uint8_t *payload;
	uint32_t length; /* of the payload, without padding */
	uint32_t psn;    /* with other bits above the low 24 */
	uint32_t traits;
};

/* Sends the frames that have been built. */
void roce_port_send(struct eng_roce_port *port);
/* Sends them and gets more buffers. If there are none, the QP gets a turn later. */
bool roce_port_refill(struct eng_roce *link, bool urgent);

/* Builds what the QP has to send now. */
void roce_take_turn(struct eng_roce *link);

void roce_send_requests(struct eng_roce *link);
void roce_take_response(struct eng_roce *link, const struct roce_input *in);
/* Once for a batch in which requests have been acknowledged. */
void roce_note_progress(struct eng_roce *link);
/* Starts to wait for an acknowledgement. */
void roce_start_waiting(struct eng_roce *link, uint64_t now);
void roce_requester_expired(struct rnic_timer *timer);

void roce_take_request(struct eng_roce *link, const struct roce_input *in);
/* Takes leading RC SEND_ONLY packets of one size, which need no further check. Returns how many. */
unsigned int roce_take_plain_sends(struct eng_roce *link, const struct rnic_ib_packet *packets,
				   unsigned int count);
void roce_take_unreliable(struct eng_roce *link, const struct roce_input *in);
void roce_take_datagram(struct eng_roce *link, const struct roce_input *in);

/* These take a READ or an atomic that is next in sequence, or one that came before. */
enum eng_fault roce_take_fetch(struct eng_roce *link, const struct roce_input *in);
void roce_repeat_fetch(struct eng_roce *link, const struct roce_input *in, uint32_t psn);
/* Refuses the request that has the expected PSN, and closes the QP in its next turn. */
void roce_refuse(struct eng_roce *link, enum rnic_opcode opcode, enum eng_fault fault);
void roce_send_answers(struct eng_roce *link);
/* Sends the ACK or NAK that is owed, unless answers have to go first. */
void roce_send_ack(struct eng_roce *link);

static inline uint64_t
roce_port_now(const struct eng_roce_port *port)
{
	return port->clock ? port->clock() : port->worker->now;
}

static inline uint64_t
roce_now(const struct eng_roce *link)
{
	return roce_port_now(link->port);
}

static inline void
roce_drop(struct eng_roce *link, enum eng_roce_drop reason)
{
	link->port->drops[reason]++;
	link->counts[ENG_ROCE_RX_DROPPED]++;
}

/* A message of no bytes takes one too. */
static inline uint32_t
roce_packets(const struct eng_roce *link, uint32_t length)
{
	return length ? ((length - 1) >> link->mtu_shift) + 1 : 1;
}

/* Whether the pacer lets a packet go. If not, the QP gets a turn when it will. */
static inline bool
roce_pace(struct eng_roce *link)
{
	if (likely(link->pacer.allowance == 0) || eng_pacer_take(&link->pacer, roce_now(link)))
		return true;
	rnic_timer_set(&link->port->worker->timers, &link->pace, link->pacer.period_end);
	return false;
}

static inline bool
roce_has_buffer(struct eng_roce *link, bool urgent)
{
	return likely(link->port->count < link->port->room) || roce_port_refill(link, urgent);
}

/* Whether a buffer is valid, and its address a pointer. */
static inline bool
roce_is_plain_memory(const struct eng_qp *qp, const struct rnic_sge *sge, uint32_t access)
{
	return !qp->eng->ops->read &&
	       eng_region_check(qp, sge->lkey, (uintptr_t)sge->addr, sge->length, access);
}

static __rte_always_inline struct rnic_bth *
roce_begin_in(struct eng_roce_port *port, unsigned int slot,
	      const struct rnic_ib_template *template, uint8_t opcode, uint32_t psn,
	      bool ack_request)
{
	uint8_t *frame = (uint8_t *)port->buffers[slot] + port->headroom;
	struct rnic_bth *bth = (struct rnic_bth *)(frame + template->layout.bth);

	port->out[slot] = (struct rnic_ib_packet){frame, template->layout};
	memcpy(frame, template->bytes, sizeof(template->bytes));
	bth->opcode = opcode;
	bth->psn = htobe32((psn & RNIC_IB_24_BITS) | (ack_request ? RNIC_BTH_ACK_REQUEST : 0));
	return bth;
}

static __rte_always_inline void
roce_end_in(struct eng_roce_port *port, unsigned int slot, struct rnic_bth *bth, uint8_t *payload,
	    uint32_t length)
{
	struct rnic_ib_packet *packet = &port->out[slot];
	uint32_t pad = rnic_ib_pad(length);

	packet->length = (uint16_t)(payload - packet->frame + length + pad + RNIC_ICRC_SIZE);
	if (pad) {
		/* What is not padding is the ICRC's place. */
		memset(payload + length, 0, RNIC_ICRC_SIZE);
		bth->flags |= pad << RNIC_BTH_PAD_SHIFT;
	}
}

/* Starts a frame in the next buffer, which must be there. It is sent only after roce_end(). */
static __rte_always_inline struct rnic_bth *
roce_begin(struct eng_roce_port *port, const struct rnic_ib_template *template, uint8_t opcode,
	   uint32_t psn, bool ack_request)
{
	return roce_begin_in(port, port->count, template, opcode, psn, ack_request);
}

/* The frame's headers end at `payload`, and `length` bytes have been put there. */
static __rte_always_inline void
roce_end(struct eng_roce *link, struct rnic_bth *bth, uint8_t *payload, uint32_t length)
{
	roce_end_in(link->port, link->port->count++, bth, payload, length);
	link->counts[ENG_ROCE_TX_PACKETS]++;
}

/* Moves a cursor on by `count` of its request's `packets`. */
static inline void
roce_step(struct eng_roce_cursor *cursor, uint32_t count, uint32_t packets)
{
	cursor->psn += count;
	cursor->packet += count;
	if (cursor->packet == packets) {
		cursor->packet = 0;
		cursor->index++;
	}
}

#endif
