/* SPDX-License-Identifier: BSD-3-Clause
 * A QP on the RoCE link: its life, its turns, and the checks that every packet passes.
 */

#include <inttypes.h>
#include <stdlib.h>

#include <rte_bitops.h>

#include "base/log.h"
#include "internal.h"
#include "wire/roce_fields.h"

/* A17.9.3 leaves the least time between two CNPs open; this is DCQCN's. */
#define CNP_INTERVAL_NS (50 * RNIC_NS_PER_US)

const char *const eng_roce_drop_names[ENG_ROCE_DROPS] = {
	[ENG_ROCE_DROP_MALFORMED] = "rx_drop_malformed",
	[ENG_ROCE_DROP_CHECKSUM] = "rx_drop_bad_icrc",
	[ENG_ROCE_DROP_NO_QP] = "rx_drop_no_qp",
	[ENG_ROCE_DROP_SENDER] = "rx_drop_wrong_sender",
	[ENG_ROCE_DROP_PKEY] = "rx_drop_wrong_pkey",
	[ENG_ROCE_DROP_QKEY] = "rx_drop_wrong_qkey",
	[ENG_ROCE_DROP_OPCODE] = "rx_drop_wrong_opcode",
	[ENG_ROCE_DROP_SEQUENCE] = "rx_drop_out_of_sequence",
	[ENG_ROCE_DROP_DUPLICATE] = "rx_drop_duplicate",
	[ENG_ROCE_DROP_NO_RECEIVE] = "rx_drop_no_receive",
	[ENG_ROCE_DROP_TOO_LONG] = "rx_drop_too_long",
	[ENG_ROCE_DROP_ACCESS] = "rx_drop_no_access",
	[ENG_ROCE_DROP_INVALID] = "rx_drop_invalid_request",
};

const char *const eng_roce_count_names[ENG_ROCE_COUNTS] = {
	[ENG_ROCE_TX_PACKETS] = "tx_packets",
	[ENG_ROCE_RX_PACKETS] = "rx_packets",
	[ENG_ROCE_RX_DROPPED] = "rx_dropped",
	[ENG_ROCE_RETRY_NAK] = "retry_nak",
	[ENG_ROCE_RETRY_LOST_RESPONSE] = "retry_lost_response",
	[ENG_ROCE_RETRY_PROBE] = "retry_probe",
	[ENG_ROCE_RETRY_TIMEOUT] = "retry_timeout",
	[ENG_ROCE_RETRY_RNR] = "retry_rnr",
	[ENG_ROCE_TX_NAKS] = "tx_naks",
	[ENG_ROCE_TX_RNR_NAKS] = "tx_rnr_naks",
	[ENG_ROCE_RX_ECN_MARKS] = "rx_ecn_marks",
	[ENG_ROCE_TX_CNPS] = "tx_cnps",
	[ENG_ROCE_RX_CNPS] = "rx_cnps",
};

/* Each step may close the QP. */
void
roce_take_turn(struct eng_roce *link)
{
	const struct eng_roce_responder *responder = &link->responder;

	if (link->requester.progressed)
		roce_note_progress(link);
	if (link->qp && (responder->owed || responder->head != responder->tail))
		roce_send_answers(link);
	if (link->qp && link->requester.next.index != link->qp->sq.posted)
		roce_send_requests(link);
}

static void
run(struct eng_qp *qp)
{
	struct eng_roce *link = qp->conn;

	roce_take_turn(link);
	roce_port_send(link->port);
}

void
eng_roce_flush(struct eng_roce_port *port)
{
	struct eng_wait *wait;

	while ((wait = TAILQ_FIRST(&port->touched))) {
		eng_wait_leave(wait);
		roce_take_turn(container_of(wait, struct eng_roce, touched));
	}
	roce_port_send(port);
}

static void
stop(struct eng_qp *qp, const struct eng_closure *why __rte_unused)
{
	struct eng_roce *link = qp->conn;
	struct eng_roce_port *port = link->port;

	if (!link->qp)
		return;
	roce_send_ack(link);
	roce_port_send(port);
	rnic_timer_cancel(&port->worker->timers, &link->requester.timer);
	rnic_timer_cancel(&port->worker->timers, &link->pace);
	eng_wait_leave(&link->touched);
	eng_wait_leave(&link->blocked);
	if (TAILQ_EMPTY(&port->blocked))
		rnic_timer_cancel(&port->worker->timers, &port->unblock);
	link->qp = NULL;
}

static void
pace_expired(struct rnic_timer *timer)
{
	eng_qp_schedule(container_of(timer, struct eng_roce, pace)->qp);
}

int
eng_roce_start(struct eng_roce *link, struct eng_qp *qp, const struct eng_roce_conf *conf)
{
	static const struct eng_link_ops ops = {run, stop};
	static const uint8_t services[] = {
		[RNIC_QP_RC] = RNIC_IB_RC, [RNIC_QP_UC] = RNIC_IB_UC, [RNIC_QP_UD] = RNIC_IB_UD};
	struct eng_roce_responder *responder = &link->responder;
	struct rnic_ib_path path = conf->path;

	memset(link, 0, sizeof(*link));
	if (!rte_is_power_of_2(conf->mtu) || conf->mtu < RNIC_IB_MIN_MTU ||
	    conf->mtu > RNIC_IB_MAX_MTU)
		return RNIC_FAIL(EINVAL, "%u is not a path MTU", conf->mtu);
	if (qp->conf.type == RNIC_QP_RC && qp->responder_depth) {
		uint32_t size = rte_align32pow2(qp->responder_depth);

		responder->answers = calloc(2UL * size, sizeof(*responder->answers));
		if (!responder->answers)
			return RNIC_FAIL(ENOMEM, "no memory to answer %u READs", size);
		responder->atomics = responder->answers + size;
		responder->mask = size - 1;
	}
	responder->psn = conf->recv_psn;
	responder->rnr_timer = conf->rnr_timer & RNIC_AETH_CODE_MASK;
	if (!path.infiniband)
		path.traffic_class = (path.traffic_class & ~RNIC_ECN_MASK) | RNIC_ECN_CAPABLE;
	rnic_ib_template_init(&link->template, &path, conf->peer_qp_num);
	link->service = services[qp->conf.type];
	link->pkey = path.pkey;
	link->mtu = conf->mtu;
	link->mtu_shift = (uint8_t)rte_log2_u32(conf->mtu);
	link->port = conf->port;
	link->qp = link->touched.qp = link->blocked.qp = qp;
	link->requester.timer.expired = roce_requester_expired;
	link->pace.expired = pace_expired;
	eng_qp_start(qp, &ops, link);
	return 0;
}

void
eng_roce_start_sending(struct eng_roce *link, const struct eng_roce_sending *sending)
{
	struct eng_roce_requester *requester = &link->requester;
	struct eng_qp *qp = link->qp;

	requester->conf = *sending;
	if (requester->started || !qp)
		return;
	requester->started = true;
	requester->next = (struct eng_roce_cursor){qp->sq.started, 0, sending->psn};
	requester->unacked = requester->next;
	requester->fresh_psn = sending->psn;
	eng_window_init(&requester->window, sending->psn);
	eng_qp_schedule(qp);
}

void
eng_roce_fini(struct eng_roce *link)
{
	free(link->responder.answers);
	memset(link, 0, sizeof(*link));
}

static void
slow_requests(struct eng_roce_requester *requester)
{
	if (requester->started && requester->unacked.psn != requester->fresh_psn)
		eng_window_marked(&requester->window, requester->unacked.psn, requester->fresh_psn);
}

static __rte_noinline void
take_cnp(struct eng_roce *link)
{
	link->counts[ENG_ROCE_RX_CNPS]++;
	slow_requests(&link->requester);
	eng_pacer_slow(&link->pacer, roce_now(link));
}

/* Our own datagrams are not ECN-capable, and a peer's are left to themselves. */
static __rte_noinline void
take_mark(struct eng_roce *link, uint32_t traits)
{
	uint64_t now = roce_now(link);
	struct rnic_bth *bth;

	link->counts[ENG_ROCE_RX_ECN_MARKS]++;
	if (link->service == RNIC_IB_UD || !(traits & RNIC_IB_HAS_PAYLOAD))
		return;
	if (traits & RNIC_IB_IS_RESPONSE)
		slow_requests(&link->requester);
	if (now < link->next_cnp || !roce_has_buffer(link, true))
		return;
	link->next_cnp = now + CNP_INTERVAL_NS;
	link->counts[ENG_ROCE_TX_CNPS]++;
	bth = roce_begin(link->port, &link->template, RNIC_IB_CNP, 0, false);
	bth->flags = 0;
	bth->qp |= htobe32(RNIC_BTH_BECN);
	memset(bth + 1, 0, RNIC_CNP_RESERVED_SIZE);
	roce_end(link, bth, (uint8_t *)(bth + 1), RNIC_CNP_RESERVED_SIZE);
}

/* 10.9.3: the same partition, of which at least one is a full member. */
static inline bool
pkey_matches(const struct eng_roce *link, uint16_t pkey)
{
	return (((pkey ^ link->pkey) & ~RNIC_IB_PKEY_FULL) == 0 &&
		((pkey | link->pkey) & RNIC_IB_PKEY_FULL)) ||
	       link->qp->conf.num == RNIC_IB_QP_SMI;
}

/* Returns ENG_ROCE_DROPS if the packet passes. */
static inline enum eng_roce_drop
check(const struct eng_roce *link, const struct rnic_ib_packet *packet, struct roce_input *in)
{
	const struct rnic_bth *bth = rnic_ib_bth(packet);
	struct rnic_ib_opcode_info info = rnic_ib_opcodes[bth->opcode];
	uint32_t start = packet->layout.bth + sizeof(*bth) + info.extra_size;
	uint32_t pad = (bth->flags & RNIC_BTH_PAD_MASK) >> RNIC_BTH_PAD_SHIFT;

	*in = (struct roce_input){
		.packet = packet,
		.bth = bth,
		.payload = packet->frame + start,
		.length = packet->length - RNIC_ICRC_SIZE - start - pad,
		.psn = be32toh(bth->psn),
		.traits = info.traits,
	};
	if (unlikely(!packet->verified) && !rnic_ib_verify(packet))
		return ENG_ROCE_DROP_CHECKSUM;
	if (unlikely((int32_t)in->length < 0 || (in->length + pad) % 4 ||
		     (bth->flags & RNIC_BTH_VERSION_MASK)))
		return ENG_ROCE_DROP_MALFORMED;
	if (link->service != RNIC_IB_UD && unlikely(!rnic_ib_answers(packet, &link->template)))
		return ENG_ROCE_DROP_SENDER;
	if (unlikely(!pkey_matches(link, be16toh(bth->pkey))))
		return ENG_ROCE_DROP_PKEY;
	if (unlikely((bth->opcode & RNIC_IB_SERVICE_MASK) != link->service) &&
	    bth->opcode != RNIC_IB_CNP)
		return ENG_ROCE_DROP_OPCODE;
	return ENG_ROCE_DROPS;
}

bool
eng_roce_input(struct eng_roce_port *port, struct eng_roce *link,
	       const struct rnic_ib_packet *packet)
{
	enum eng_roce_drop reason;
	struct roce_input in;

	if (unlikely(!link->qp)) {
		port->drops[ENG_ROCE_DROP_NO_QP]++;
		return false;
	}
	reason = check(link, packet, &in);
	if (unlikely(reason != ENG_ROCE_DROPS)) {
		roce_drop(link, reason);
		return false;
	}
	link->counts[ENG_ROCE_RX_PACKETS]++;
	eng_wait_join(&link->touched, &port->touched);
	if (unlikely(rnic_roce_is_marked(packet)))
		take_mark(link, in.traits);
	if (in.traits & RNIC_IB_IS_RESPONSE)
		roce_take_response(link, &in);
	else if (unlikely(in.traits & RNIC_IB_IS_CNP))
		take_cnp(link);
	else if (likely(link->service == RNIC_IB_RC))
		roce_take_request(link, &in);
	else if (link->service == RNIC_IB_UC)
		roce_take_unreliable(link, &in);
	else
		roce_take_datagram(link, &in);
	return true;
}

bool
eng_roce_input_run(struct eng_roce_port *port, struct eng_roce *link,
		   const struct rnic_ib_packet *packets, unsigned int count)
{
	bool any = false;

	for (unsigned int i = 0; i < count;) {
		const struct rnic_ib_packet *packet = &packets[i++];

		if (!eng_roce_input(port, link, packet))
			continue;
		any = true;
		/* The checks that this one has passed hold for those that repeat it. */
		if (i < count && rnic_ib_bth(packet)->opcode == (RNIC_IB_RC | RNIC_IB_SEND_ONLY) &&
		    link->qp && !rnic_roce_is_marked(packet))
			i += roce_take_plain_sends(link, packets + i, count - i);
	}
	return any;
}

void
eng_roce_dump(const struct eng_roce *link, FILE *out)
{
	const struct eng_roce_requester *requester = &link->requester;
	const struct eng_roce_responder *responder = &link->responder;

	fprintf(out,
		"requester: PSN %06x unacknowledged, %06x next; window %u, round trip %" PRIu64
		" ns, %u retries used%s\n",
		requester->unacked.psn & RNIC_IB_24_BITS, requester->next.psn & RNIC_IB_24_BITS,
		requester->window.packets, requester->window.rtt, requester->retries,
		requester->rnr_waiting ? "; waits for the peer to post a receive" : "");
	fprintf(out, "responder: PSN %06x expected, MSN %u, %u answers queued%s\n",
		responder->psn & RNIC_IB_24_BITS, responder->msn & RNIC_IB_24_BITS,
		responder->tail - responder->head, responder->refusing ? "; has sent a NAK" : "");
}
