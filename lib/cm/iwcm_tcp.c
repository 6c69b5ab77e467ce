/* SPDX-License-Identifier: BSD-3-Clause
 * As much of TCP as carries one MPA frame each way (RFC 9293, and RFC 5961 against forged resets).
 * Segments out of order are dropped, and come again.
 *
 * Two ends that a forger has put out of step must fall silent. So only a bare SYN is answered with
 * a SYN, and a bare ACK only with the reset that ends its sender.
 */

#include <rte_common.h>

#include "iwcm_conn.h"

#define FIRST_RESEND_NS (200 * RNIC_NS_PER_MS)
#define LAST_RESEND_NS  (2 * RNIC_NS_PER_S)
#define RECV_SCALE      2 /* as Linux's irdma */
#define WINDOW          UINT16_MAX
#define MIN_MSS         152 /* holds the least ULPDU that RFC 5044 allows */
#define IPV4_MSS        536 /* of a peer that tells none */
#define IPV6_MSS        1220

static uint16_t
own_mss(const struct rnic_iwcm *cm)
{
	const struct rnic_net_conf *net = &cm->conf.net;

	return net->mtu - RNIC_TCP_SIZE -
	       (rnic_addr_is_ipv4(&net->ip) ? RNIC_IPV4_SIZE : RNIC_IPV6_SIZE);
}

static void
send_segment(const struct rnic_iwcm_conn *conn, uint8_t flags, uint32_t seq, const uint8_t *data,
	     size_t length)
{
	const struct rnic_iwcm_conf *conf = &conn->cm->conf;
	const struct rnic_tcp_state *tcp = &conn->tcp;
	bool opens = flags & RNIC_TCP_SYN;

	conf->ops->send(conf->arg, &(struct rnic_tcp_segment){
					   .eth = tcp->eth,
					   .src = tcp->local,
					   .dst = tcp->peer,
					   .traffic_class = tcp->traffic_class,
					   .hop_limit = tcp->hop_limit,
					   .flags = flags,
					   .seq = seq,
					   .ack = flags & RNIC_TCP_ACK ? tcp->recv_next : 0,
					   .window = WINDOW,
					   .mss = opens ? own_mss(conn->cm) : 0,
					   .scales = opens && conn->scales,
					   .scale = RECV_SCALE,
					   .length = length,
					   .data = data,
				   });
}

static void
send_ack(const struct rnic_iwcm_conn *conn)
{
	send_segment(conn, RNIC_TCP_ACK, conn->tcp.send_next, NULL, 0);
}

static void
answer(const struct rnic_iwcm_conn *conn, const struct rnic_tcp_segment *segment)
{
	if (segment->length || segment->flags & (RNIC_TCP_SYN | RNIC_TCP_FIN))
		send_ack(conn);
}

void
rnic_iwcm_acknowledge(struct rnic_iwcm_conn *conn, uint32_t seq, uint32_t ack)
{
	conn->tcp.send_next = seq;
	conn->tcp.recv_next = ack;
	send_ack(conn);
}

static void
send_unacked(const struct rnic_iwcm_conn *conn)
{
	size_t at = conn->unacked - conn->first_seq - 1;
	uint8_t last = RNIC_TCP_PSH | (conn->state == IWCM_REJECTING ? RNIC_TCP_FIN : 0);

	if (conn->state <= IWCM_SYN_RECEIVED) {
		send_segment(conn, RNIC_TCP_SYN | (conn->state == IWCM_SYN_SENT ? 0 : RNIC_TCP_ACK),
			     conn->first_seq, NULL, 0);
		return;
	}
	do {
		size_t length = RTE_MIN(conn->out_size - at, (size_t)conn->tcp.mss);

		send_segment(conn, RNIC_TCP_ACK | (at + length == conn->out_size ? last : 0),
			     conn->first_seq + 1 + at, conn->out + at, length);
		at += length;
	} while (at < conn->out_size);
}

static bool
all_acked(const struct rnic_iwcm_conn *conn)
{
	return conn->unacked == conn->tcp.send_next;
}

void
iwcm_tcp_set_timer(struct rnic_iwcm_conn *conn)
{
	const struct rnic_cm_clock *clock = &conn->cm->conf.clock;
	uint64_t now = rnic_cm_now(clock), left = conn->deadline > now ? conn->deadline - now : 0;

	rnic_cm_timer_start(clock, &conn->timer,
			    all_acked(conn) ? left : RTE_MIN(left, conn->resend_ns));
}

static void
start_sending(struct rnic_iwcm_conn *conn, uint32_t count)
{
	conn->tcp.send_next += count;
	conn->resend_ns = FIRST_RESEND_NS;
	send_unacked(conn);
	iwcm_tcp_set_timer(conn);
}

void
iwcm_tcp_open(struct rnic_iwcm_conn *conn)
{
	conn->first_seq = conn->unacked = conn->tcp.send_next = conn->cm->conf.random();
	start_sending(conn, 1);
}

void
iwcm_tcp_write(struct rnic_iwcm_conn *conn)
{
	start_sending(conn, conn->out_size + (conn->state == IWCM_REJECTING));
}

void
iwcm_tcp_reset(struct rnic_iwcm_conn *conn)
{
	if (conn->state <= IWCM_SYN_SENT || conn->state >= IWCM_WITHDRAWN)
		return;
	conn->cm->stats.resets_sent++;
	send_segment(conn, RNIC_TCP_RST | RNIC_TCP_ACK, conn->tcp.send_next, NULL, 0);
}

void
iwcm_tcp_expired(struct rnic_timer *timer)
{
	struct rnic_iwcm_conn *conn = container_of(timer, struct rnic_iwcm_conn, timer);
	struct rnic_iwcm *cm = conn->cm;

	if (rnic_cm_now(&cm->conf.clock) >= conn->deadline) {
		if (conn->state == IWCM_SYN_SENT)
			rnic_neigh_forget(cm->conf.neigh, &conn->tcp.peer);
		cm->stats.strangers_dropped += !conn->qp;
		iwcm_give_up(conn, -ETIMEDOUT, "the peer did not answer in time");
		return;
	}
	if (!all_acked(conn)) {
		cm->stats.retransmissions++;
		conn->resend_ns = RTE_MIN(2 * conn->resend_ns, LAST_RESEND_NS);
		send_unacked(conn);
	}
	iwcm_tcp_set_timer(conn);
}

/* Answers a segment that belongs to no connection. */
static void
refuse(struct rnic_iwcm *cm, const struct rnic_tcp_segment *segment)
{
	bool acks = segment->flags & RNIC_TCP_ACK;
	struct rnic_tcp_segment reset = {
		.eth.vlan_tci = cm->conf.net.vlan,
		.src = segment->dst,
		.dst = segment->src,
		.hop_limit = IWCM_HOP_LIMIT,
		.flags = RNIC_TCP_RST | (acks ? 0 : RNIC_TCP_ACK),
		.seq = acks ? segment->ack : 0,
		.ack = segment->seq + segment->length + !!(segment->flags & RNIC_TCP_SYN) +
		       !!(segment->flags & RNIC_TCP_FIN),
	};

	if (segment->flags & RNIC_TCP_RST)
		return;
	memcpy(reset.eth.src, cm->conf.mac, RNIC_MAC_SIZE);
	memcpy(reset.eth.dst, segment->eth.src, RNIC_MAC_SIZE);
	cm->stats.resets_sent++;
	cm->conf.ops->send(cm->conf.arg, &reset);
}

static void
learn_from_syn(struct rnic_iwcm_conn *conn, const struct rnic_tcp_segment *syn)
{
	struct rnic_tcp_state *tcp = &conn->tcp;
	uint16_t mss = syn->mss ?: rnic_addr_is_ipv4(&syn->src) ? IPV4_MSS : IPV6_MSS;

	mss = RTE_MAX(mss, (uint16_t)MIN_MSS);
	conn->scales = syn->scales;
	tcp->mss = RTE_MIN(mss, own_mss(conn->cm));
	tcp->send_scale = syn->scales ? syn->scale : 0;
	tcp->recv_scale = syn->scales ? RECV_SCALE : 0;
	tcp->send_window = syn->window;
	tcp->recv_window = (uint32_t)WINDOW << tcp->recv_scale;
	tcp->recv_next = syn->seq + 1;
}

/* Answers go to the station that the SYN came from, so a flood causes no search for neighbours. */
static void
take_syn(struct rnic_iwcm *cm, struct iwcm_port *port, const struct rnic_tcp_segment *syn)
{
	struct rnic_iwcm_conn *conn;

	if (cm->stranger_count >= RNIC_IWCM_MAX_STRANGERS) {
		cm->stats.strangers_dropped++;
		rnic_iwcm_release(TAILQ_FIRST(&cm->strangers));
	}
	conn = iwcm_conn_create(cm, &syn->src);
	if (!conn || iwcm_conn_join(conn, port) < 0) {
		cm->stats.strangers_dropped++;
		rnic_iwcm_release(conn);
		return;
	}
	memcpy(conn->tcp.eth.dst, syn->eth.src, RNIC_MAC_SIZE);
	learn_from_syn(conn, syn);
	iwcm_conn_enter(conn, IWCM_SYN_RECEIVED);
	iwcm_tcp_open(conn);
}

/* Nobody connects to the port that we connect from, so a bare SYN means nothing. */
static void
take_answer_to_syn(struct rnic_iwcm_conn *conn, const struct rnic_tcp_segment *segment)
{
	if (!(segment->flags & RNIC_TCP_ACK))
		return;
	if (segment->ack != conn->tcp.send_next) {
		refuse(conn->cm, segment);
	} else if (segment->flags & RNIC_TCP_RST) {
		iwcm_peer_left(conn);
	} else if (segment->flags & RNIC_TCP_SYN) {
		conn->unacked = segment->ack;
		learn_from_syn(conn, segment);
		send_ack(conn);
		iwcm_opened(conn);
	}
}

/* Returns false if the rest of the segment is to be dropped. */
static bool
take_ack(struct rnic_iwcm_conn *conn, const struct rnic_tcp_segment *segment)
{
	struct rnic_tcp_state *tcp = &conn->tcp;

	if (conn->state == IWCM_SYN_RECEIVED && segment->ack != tcp->send_next) {
		refuse(conn->cm, segment);
		return false;
	}
	if (segment->ack - conn->first_seq > tcp->send_next - conn->first_seq) {
		answer(conn, segment);
		return false;
	}
	if (!rnic_tcp_before(segment->ack, conn->unacked)) {
		conn->unacked = segment->ack;
		tcp->send_window = (uint32_t)segment->window << tcp->send_scale;
	}
	if (conn->state == IWCM_SYN_RECEIVED)
		iwcm_conn_enter(conn, IWCM_AWAITING_REQUEST);
	return true;
}

/*
 * Returns 1 when the frame is whole, 0 for not yet, or -EPROTO. What follows it is not taken: the
 * peer sends that again, to the card.
 */
static int
take_bytes(struct rnic_iwcm_conn *conn, const uint8_t *bytes, size_t length, const char **why)
{
	for (;;) {
		int size = mpa_frame_parse(conn->in, conn->in_size,
					   conn->state == IWCM_AWAITING_REPLY, &conn->frame, why);
		size_t count;

		if (size < 0)
			return size;
		if ((size_t)size == conn->in_size || length == 0)
			return (size_t)size == conn->in_size;
		count = RTE_MIN(size - conn->in_size, length);
		memcpy(conn->in + conn->in_size, bytes, count);
		conn->in_size += count;
		conn->tcp.recv_next += count;
		bytes += count;
		length -= count;
	}
}

/* The segment starts at or before the next byte, and does not end before it. */
static void
take_text(struct rnic_iwcm_conn *conn, const struct rnic_tcp_segment *segment)
{
	uint32_t old = conn->tcp.recv_next - segment->seq;
	const char *why = NULL;
	bool closes;
	int whole = 0;

	if (conn->state == IWCM_REJECTING)
		conn->tcp.recv_next += segment->length - old;
	else if (conn->state != IWCM_REQUESTED && all_acked(conn))
		whole = take_bytes(conn, segment->data + old, segment->length - old, &why);
	if (whole < 0) {
		iwcm_give_up(conn, whole, why);
		return;
	}
	closes = !whole && segment->flags & RNIC_TCP_FIN && !conn->peer_closed &&
		 segment->seq + segment->length == conn->tcp.recv_next;
	conn->tcp.recv_next += closes;
	conn->peer_closed |= closes;
	answer(conn, segment);
	if (whole) {
		iwcm_take_frame(conn);
	} else if (conn->state == IWCM_REJECTING) {
		if (conn->peer_closed && all_acked(conn))
			iwcm_conn_free(conn);
	} else if (closes) {
		iwcm_tcp_reset(conn);
		iwcm_peer_left(conn);
	}
}

static void
take_segment(struct rnic_iwcm_conn *conn, const struct rnic_tcp_segment *segment)
{
	uint32_t ahead = segment->seq - conn->tcp.recv_next;

	if (segment->flags & RNIC_TCP_RST) {
		if (ahead == 0)
			iwcm_peer_left(conn);
		else if (ahead < conn->tcp.recv_window)
			send_ack(conn);
	} else if ((segment->flags & (RNIC_TCP_SYN | RNIC_TCP_ACK)) == RNIC_TCP_SYN &&
		   conn->state == IWCM_SYN_RECEIVED) {
		send_unacked(conn);
	} else if (segment->flags & RNIC_TCP_SYN || -ahead > segment->length) {
		answer(conn, segment);
	} else if (segment->flags & RNIC_TCP_ACK && take_ack(conn, segment)) {
		take_text(conn, segment);
	}
}

bool
rnic_iwcm_input(struct rnic_iwcm *cm, const struct rnic_tcp_segment *segment)
{
	const uint8_t kind = RNIC_TCP_SYN | RNIC_TCP_ACK | RNIC_TCP_RST | RNIC_TCP_FIN;
	const struct rnic_net_conf *net = &cm->conf.net;
	struct rnic_iwcm_conn *conn;
	struct iwcm_port *port;

	if (!rnic_addr_same_ip(&segment->dst, &net->ip) || rnic_addr_is_any(&segment->src) ||
	    (segment->eth.vlan_tci & RNIC_VLAN_ID_MASK) != net->vlan ||
	    !rnic_mac_is_unicast(segment->eth.src) || !rnic_mac_is_unicast(segment->eth.dst))
		return false;
	conn = iwcm_conn_find(cm, segment);
	port = iwcm_port_find(cm, segment->dst.port);
	if (!conn && port && port->listener && (segment->flags & kind) == RNIC_TCP_SYN)
		take_syn(cm, port, segment);
	else if (!conn)
		refuse(cm, segment);
	else if (conn->state == IWCM_SYN_SENT)
		take_answer_to_syn(conn, segment);
	else if (conn->state != IWCM_OFFLOADED && conn->state != IWCM_ROUTING)
		take_segment(conn, segment);
	return true;
}
