/* SPDX-License-Identifier: BSD-3-Clause
 * A connection while software has it. The peer sends a SYN, an MPA frame and perhaps a FIN, and
 * repeats what software has not acknowledged. What follows the frame waits in the socket for a QP.
 */

#include <unistd.h>

#include "x722.h"

#define PEER_START      0xfffff000 /* its sequence numbers wrap soon, as real ones may */
#define PEER_SCALE      2
#define DEFAULT_MSS     536
#define FIRST_RETRY_MS  200
#define MAX_DOUBLINGS   4
#define MAX_SYN_RETRIES 12 /* 32 seconds */

static void
send_to_host(struct x722_rdma *rdma, const struct rnic_tcp_segment *segment)
{
	struct x722_tuple tuple = {segment->dst, segment->src};
	const struct x722_filter *filter = x722_match(rdma, &tuple, segment->flags == RNIC_TCP_SYN);
	struct pe_qp *qp = filter != NULL ? x722_uda_qp(&rdma->pe, filter->qp_id) : NULL;

	if (qp != NULL)
		x722_deliver(qp, segment);
}

uint32_t
x722_mpa_end(const struct x722_conn *conn)
{
	return PEER_START + 1 + (conn->has_mpa ? conn->mpa_length : 0);
}

static uint32_t
peer_next(const struct x722_conn *conn)
{
	return x722_mpa_end(conn) + conn->peer_fin;
}

static void
send_flags(struct x722_conn *conn, uint32_t seq, uint8_t flags)
{
	struct rnic_tcp_segment segment = x722_segment(conn, seq);

	segment.flags |= flags;
	send_to_host(conn->rdma, &segment);
}

static void
reset_both_ends(struct x722_conn *conn)
{
	send_flags(conn, peer_next(conn), RNIC_TCP_RST);
	x722_conn_destroy(conn, true);
}

static void
send_unacknowledged(struct x722_conn *conn)
{
	struct rnic_tcp_segment segment = x722_segment(conn, conn->acked);

	if (conn->acked == peer_next(conn))
		return;
	if (conn->acked == PEER_START) {
		segment.flags = RNIC_TCP_SYN | (conn->active ? RNIC_TCP_ACK : 0);
		segment.mss = conn->peer_mss;
		segment.scales = true;
		segment.scale = PEER_SCALE;
		send_to_host(conn->rdma, &segment);
	} else if (conn->acked != x722_mpa_end(conn)) {
		segment.flags |= RNIC_TCP_PSH;
		segment.data = conn->mpa + (conn->acked - PEER_START - 1);
		segment.length = x722_mpa_end(conn) - conn->acked;
		send_to_host(conn->rdma, &segment);
	}
	if (conn->peer_fin)
		send_flags(conn, x722_mpa_end(conn), RNIC_TCP_FIN);
	x722_conn_wake_in(conn,
			  FIRST_RETRY_MS << RTE_MIN(conn->retries, (unsigned int)MAX_DOUBLINGS));
}

/* Linux needs the frame in one segment. What is no frame is passed on for the driver to refuse. */
static void
read_socket(struct x722_conn *conn)
{
	ssize_t got = 1;
	uint8_t byte;

	while (!conn->has_mpa && got > 0) {
		struct mpa_frame frame;
		const char *why;
		int wanted =
			mpa_frame_parse(conn->mpa, conn->mpa_length, conn->active, &frame, &why);

		conn->has_mpa = wanted <= (int)conn->mpa_length;
		if (!conn->has_mpa)
			got = recv(conn->watch.fd, conn->mpa + conn->mpa_length,
				   wanted - conn->mpa_length, 0);
		conn->mpa_length += conn->has_mpa || got < 0 ? 0 : got;
	}
	if (conn->has_mpa)
		got = recv(conn->watch.fd, &byte, 1, MSG_PEEK);
	conn->broken |= got < 0 && errno != EAGAIN;
	conn->peer_fin |= got == 0 && !conn->broken;
	conn->has_mpa |= conn->peer_fin;
}

void
x722_open_run(struct x722_conn *conn)
{
	bool repeats = conn->timed_out;
	uint32_t sent = peer_next(conn);

	conn->timed_out = false;
	conn->retries += repeats && conn->acked != sent;
	if (!conn->far_end_ready) {
		if (conn->hung_up)
			reset_both_ends(conn);
		return;
	}
	if (conn->acked == PEER_START && conn->retries > MAX_SYN_RETRIES) {
		x722_conn_destroy(conn, true);
		return;
	}
	if (conn->acked != PEER_START)
		read_socket(conn);
	if (repeats || !conn->has_sent_syn || peer_next(conn) != sent)
		send_unacknowledged(conn);
	conn->has_sent_syn = true;
	if (conn->broken)
		reset_both_ends(conn);
	else if (conn->host_fin && conn->peer_fin && conn->acked == peer_next(conn))
		x722_conn_destroy(conn, false);
}

static bool
is_looped(const struct rnic_eth *eth)
{
	return memcmp(eth->src, eth->dst, RNIC_MAC_SIZE) == 0;
}

static bool
reaches(const struct intel *card, const struct lan_syn *syn, const struct x722_filter *filter)
{
	if (!is_looped(&syn->eth) && (!intel_has_link(card) || !x722_steers(card, filter->mac)))
		return false;
	return syn->routed || (memcmp(syn->eth.dst, filter->mac, RNIC_MAC_SIZE) == 0 &&
			       (syn->eth.vlan_tci & RNIC_VLAN_ID_MASK) == filter->vlan);
}

/* Linux sets TCP_ENA some time after it listens, so a SYN waits if only its listener is there. */
void
x722_syn(void *opaque, const struct lan_syn *syn, int fd)
{
	struct intel *card = opaque;
	struct x722_rdma *rdma = card->pe != NULL ? x722_rdma_of(card->pe) : NULL;
	struct x722_tuple tuple = {syn->to, syn->from};
	const struct x722_filter *filter =
		rdma != NULL ? x722_find_filter(rdma, &(struct x722_tuple){.local = syn->to})
			     : NULL;
	struct x722_conn *conn;

	if (filter == NULL || card->chip->halted || !reaches(card, syn, filter) ||
	    x722_conn_find(rdma, &tuple) != NULL) {
		close(fd);
		return;
	}
	conn = x722_conn_create(rdma, &tuple, fd);
	if (conn == NULL)
		return;
	conn->syn = *syn;
	conn->eth = syn->eth;
	if (syn->routed)
		conn->eth.vlan_tci = filter->vlan;
	memcpy(conn->eth.dst, filter->mac, RNIC_MAC_SIZE);
	conn->looped = is_looped(&syn->eth);
	conn->peer_mss = syn->mss;
	conn->acked = PEER_START;
	conn->far_end_ready = true;
	x722_conn_wake(conn);
}

void
x722_accepted(void *opaque, uint64_t cookie, uint16_t mss)
{
	struct intel *card = opaque;
	struct x722_conn *conn = card->pe ? LIST_FIRST(&x722_rdma_of(card->pe)->conns) : NULL;

	while (conn != NULL && (conn->far_end_ready || conn->syn.cookie != cookie))
		conn = LIST_NEXT(conn, link);
	if (conn == NULL)
		return;
	conn->far_end_ready = true;
	conn->peer_mss = mss;
	x722_conn_wake(conn);
}

/* The answer of a peer that has no such connection. */
static void
refuse(struct x722_rdma *rdma, const struct rnic_tcp_segment *segment)
{
	struct rnic_tcp_segment reset = {
		.eth.vlan_tci = segment->eth.vlan_tci,
		.src = segment->dst,
		.dst = segment->src,
		.hop_limit = segment->hop_limit,
		.flags = RNIC_TCP_RST | RNIC_TCP_ACK,
		.seq = segment->ack,
		.ack = segment->seq + segment->length +
		       !!(segment->flags & (RNIC_TCP_SYN | RNIC_TCP_FIN)),
	};

	memcpy(reset.eth.dst, segment->eth.src, RNIC_MAC_SIZE);
	memcpy(reset.eth.src, segment->eth.dst, RNIC_MAC_SIZE);
	send_to_host(rdma, &reset);
}

static void
note_syn(struct x722_conn *conn, const struct rnic_tcp_segment *segment)
{
	conn->host_start = segment->seq;
	conn->host_next = segment->seq + 1;
	conn->host_mss = segment->mss ?: DEFAULT_MSS;
}

static void
open_connection(struct x722_rdma *rdma, const struct rnic_tcp_segment *segment)
{
	struct lan_syn syn = {.eth = segment->eth,
			      .from = segment->src,
			      .to = segment->dst,
			      .cookie = ++rdma->card->syns,
			      .mss = segment->mss ?: DEFAULT_MSS,
			      .tos = segment->traffic_class};
	int fd = lan_connect(rdma->card->intel.lan, &syn);
	struct x722_conn *conn =
		fd < 0 ? NULL : x722_conn_create(rdma, &(struct x722_tuple){syn.from, syn.to}, fd);

	if (fd < 0 && fd != -ECONNREFUSED)
		emu_error(rdma->pe.dev, "cannot make a connection: %s", strerror(-fd));
	if (conn == NULL) {
		refuse(rdma, segment);
		return;
	}
	conn->active = true;
	conn->syn = syn;
	conn->eth.vlan_tci = syn.eth.vlan_tci;
	memcpy(conn->eth.dst, syn.eth.src, RNIC_MAC_SIZE);
	memcpy(conn->eth.src, syn.eth.dst, RNIC_MAC_SIZE);
	conn->looped = is_looped(&syn.eth);
	conn->peer_mss = LAN_GATEWAY_MSS;
	conn->acked = PEER_START;
	note_syn(conn, segment);
}

/* Returns false if it has ended the connection. */
static bool
take_syn_ack(struct x722_conn *conn, const struct rnic_tcp_segment *segment)
{
	if (conn->acked != PEER_START)
		return true;
	note_syn(conn, segment);
	if (lan_accept(conn->rdma->card->intel.lan, &conn->syn, &segment->eth, conn->host_mss))
		return true;
	reset_both_ends(conn);
	return false;
}

/* Only an MPA frame comes here, which the socket has room for. */
static void
take_data(struct x722_conn *conn, const struct rnic_tcp_segment *segment)
{
	uint32_t known = conn->host_next - segment->seq;
	ssize_t fresh = (ssize_t)segment->length - known;

	if (fresh < 0 || conn->host_fin)
		return;
	if (fresh > 0 && send(conn->watch.fd, segment->data + known, fresh, MSG_NOSIGNAL) != fresh)
		conn->broken = true;
	conn->host_fin = segment->flags & RNIC_TCP_FIN;
	conn->host_next += fresh + conn->host_fin;
	if (conn->host_fin)
		shutdown(conn->watch.fd, SHUT_WR);
}

static void
take_acknowledging(struct x722_conn *conn, const struct rnic_tcp_segment *segment)
{
	bool has_syn = segment->flags & RNIC_TCP_SYN;

	if (!conn->has_sent_syn ||
	    segment->ack - PEER_START - 1 > peer_next(conn) - PEER_START - 1 ||
	    (conn->active ? has_syn : !has_syn && conn->acked == PEER_START)) {
		emu_trace(conn->rdma->pe.dev, "card UNACCEPTABLE seq=%u ack=%u", segment->seq,
			  segment->ack);
		return;
	}
	if (has_syn && !take_syn_ack(conn, segment))
		return;
	if (rnic_tcp_before(conn->acked, segment->ack)) {
		conn->acked = segment->ack;
		conn->retries = 0;
	}
	if (!has_syn)
		take_data(conn, segment);
	if (segment->length != 0 || segment->flags & (RNIC_TCP_SYN | RNIC_TCP_FIN))
		send_flags(conn, peer_next(conn), 0);
	x722_conn_wake(conn);
}

void
x722_host_segment(struct x722_rdma *rdma, const struct rnic_tcp_segment *segment)
{
	struct x722_tuple tuple = {segment->src, segment->dst};
	struct x722_conn *conn = x722_conn_find(rdma, &tuple);
	uint8_t kind = segment->flags & (RNIC_TCP_SYN | RNIC_TCP_ACK | RNIC_TCP_RST);

	if ((!is_looped(&segment->eth) && !intel_has_link(&rdma->card->intel)) ||
	    (conn != NULL && conn->qp != NULL))
		return;
	if ((kind & RNIC_TCP_SYN) && x722_find_filter(rdma, &tuple) == NULL) {
		emu_fault(rdma->pe.dev, "a SYN from %s before the quad hash has its connection",
			  RNIC_ADDR_TEXT(&tuple.local));
		return;
	}
	if (conn != NULL &&
	    ((kind & RNIC_TCP_RST) || (kind == RNIC_TCP_SYN && segment->seq != conn->host_start))) {
		x722_conn_destroy(conn, true);
		conn = NULL;
	}
	if (conn != NULL && (kind & RNIC_TCP_ACK))
		take_acknowledging(conn, segment);
	else if (conn == NULL && kind == RNIC_TCP_SYN)
		open_connection(rdma, segment);
	else if (conn == NULL && !(kind & RNIC_TCP_RST))
		refuse(rdma, segment);
}
