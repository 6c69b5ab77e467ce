/* SPDX-License-Identifier: BSD-3-Clause
 * Listeners, and the connections that come to them.
 */

#include "conn.h"
#include "wire/bytes.h"

#define HANDSHAKE_MS  10000 /* for a peer to send its request */
#define LEAST_CALLERS 128U  /* that a listener has room for, however short its backlog */
#define RTR_TAKEN     (MPA_RTR_READ | MPA_RTR_WRITE)

/* Where the source address is in an IP header. */
#define IPV4_SOURCE 12
#define IPV6_SOURCE 8

static struct cxgb4_listener *
cxgb4_listener(struct rnic_listener *listener)
{
	return container_of(listener, struct cxgb4_listener, listener);
}

static uint32_t
server_id(const struct cxgb4_adapter *adapter, const struct cxgb4_listener *listener)
{
	return adapter->res.servers.start + listener->slot * cxgb4_ids_per_listener(adapter);
}

static int
take_address(struct cxgb4_adapter *adapter, struct rnic_addr *addr)
{
	if (!rnic_addr_is_any(addr) && !rnic_addr_same_ip(addr, &adapter->net.ip))
		return CXGB4_FAIL(adapter, EADDRNOTAVAIL,
				  "cannot listen at %s, because the device's address is %s",
				  RNIC_ADDR_TEXT(addr), RNIC_ADDR_TEXT(&adapter->net.ip));
	memcpy(addr->ip, adapter->net.ip.ip, sizeof(addr->ip));
	if (addr->port == 0)
		return cxgb4_take_port(adapter, &addr->port);
	if (rnic_slots_take(&adapter->conns->ports, addr->port))
		return 0;
	return CXGB4_FAIL(adapter, EADDRINUSE, "port %u is in use; choose another, or 0 for any",
			  addr->port);
}

/* Connections that have yet to send their request find no listener, and are rejected. */
static void
forget_listener(struct cxgb4_adapter *adapter, struct cxgb4_listener *listener)
{
	adapter->conns->listeners[listener->slot] = NULL;
	while (!TAILQ_EMPTY(&listener->callers))
		cxgb4_conn_leave_listener(TAILQ_FIRST(&listener->callers));
}

static int
open_server(struct cxgb4_adapter *adapter, struct cxgb4_listener *listener)
{
	struct cxgb4_conns *conns = adapter->conns;
	uint16_t port = listener->listener.addr.port;
	int ret;

	if (rnic_ids_take(&conns->listener_slots, &listener->slot) < 0)
		return CXGB4_FAIL(adapter, ENOSPC, "all %u of the card's listeners are in use",
				  conns->listener_slots.count);
	ret = cxgb4_tcp_listen(adapter, server_id(adapter, listener), port);
	if (ret == 0) {
		TAILQ_INIT(&listener->callers);
		conns->listeners[listener->slot] = listener;
		return 0;
	}
	rnic_ids_give(&conns->listener_slots, listener->slot);
	if (ret < 0)
		return ret;
	return CXGB4_FAIL(adapter, ret == CPL_ERR_CONN_EXIST ? EADDRINUSE : EIO,
			  "the card refused to listen at port %u (status %d); choose another", port,
			  ret);
}

int
cxgb4_listen(struct rnic_listener *listener)
{
	struct cxgb4_adapter *adapter = cxgb4_adapter(listener->dev);
	int ret = take_address(adapter, &listener->addr);

	if (ret < 0)
		return ret;
	ret = open_server(adapter, cxgb4_listener(listener));
	if (ret < 0)
		rnic_slots_give(&adapter->conns->ports, listener->addr.port);
	return ret;
}

void
cxgb4_unlisten(struct rnic_listener *base)
{
	struct cxgb4_adapter *adapter = cxgb4_adapter(base->dev);
	struct cxgb4_listener *listener = cxgb4_listener(base);

	forget_listener(adapter, listener);
	/* If the card refuses, it still has the id and the port, and we refuse its SYNs. */
	if (adapter->hw.dead || cxgb4_tcp_unlisten(adapter, server_id(adapter, listener)) != 0)
		return;
	rnic_ids_give(&adapter->conns->listener_slots, listener->slot);
	rnic_slots_give(&adapter->conns->ports, base->addr.port);
}

static struct cxgb4_listener *
find_listener(const struct cxgb4_adapter *adapter, const struct cpl_pass_accept_req *syn)
{
	uint32_t index = T4_GET(PASS_OPEN_TID, be32toh(syn->tos_stid)) - adapter->res.servers.start;

	if (index >= adapter->res.servers.size ||
	    T4_GET(SYN_INTF, be16toh(syn->l2info)) % L2T_LOOPBACK_PORT != adapter->port.index)
		return NULL;
	return adapter->conns->listeners[index / cxgb4_ids_per_listener(adapter)];
}

/* The SYN's own headers follow the message. */
static bool
read_peer(const struct cxgb4_adapter *adapter, const struct cxgb4_message *message,
	  struct rnic_addr *peer)
{
	uint32_t lengths = be32toh(message->syn.hdr_len);
	bool t6 = adapter->chip == CHELSIO_T6, ipv4 = rnic_addr_is_ipv4(&adapter->net.ip);
	size_t ip_at = sizeof(message->syn) +
		       (t6 ? T4_GET(T6_ETH_HDR_LEN, lengths) : T4_GET(T5_ETH_HDR_LEN, lengths));
	size_t ip_size = t6 ? T4_GET(T6_IP_HDR_LEN, lengths) : T4_GET(T5_IP_HDR_LEN, lengths);
	const uint8_t *ip = message->bytes + ip_at;

	if (ip_size < (ipv4 ? RNIC_IPV4_SIZE : RNIC_IPV6_SIZE) ||
	    ip_at + ip_size + sizeof(peer->port) > message->length || ip[0] >> 4 != (ipv4 ? 4 : 6))
		return false;
	if (ipv4)
		*peer = rnic_addr_from_ipv4(htobe32(rnic_get_be32(ip + IPV4_SOURCE)), 0);
	else
		memcpy(peer->ip, ip + IPV6_SOURCE, sizeof(peer->ip));
	peer->port = rnic_get_be16(ip + ip_size);
	return true;
}

static void
routed(struct cxgb4_route *route, int error)
{
	struct cxgb4_conn *conn = container_of(route, struct cxgb4_conn, route);

	if (error) {
		conn->adapter->counters.connections_refused++;
		cxgb4_conn_bury(conn);
		return;
	}
	/* The card has its own timer for the peer's ACK. */
	cxgb4_conn_enter(conn, CXGB4_CONN_ACCEPTING, RNIC_FOREVER);
	cxgb4_tcp_accept(conn);
}

/*
 * A listener's oldest caller makes way for a new one, unless the card is still in TCP's handshake
 * with it. All that the program has not accepted leave half of the card's connections to the rest.
 */
static bool
make_room(struct cxgb4_adapter *adapter, struct cxgb4_listener *listener)
{
	uint32_t most = RTE_MAX(listener->listener.backlog, LEAST_CALLERS);

	most = RTE_MIN(most, adapter->res.tids.size / 4 + 1);
	if (listener->caller_count >= most)
		cxgb4_conn_abort(TAILQ_FIRST(&listener->callers));
	return listener->caller_count < most &&
	       adapter->conns->strangers < adapter->res.tids.size / 2;
}

bool
cxgb4_take_syn(struct cxgb4_adapter *adapter, uint32_t tid, const struct cxgb4_message *message)
{
	struct cxgb4_listener *listener = find_listener(adapter, &message->syn);
	uint32_t segment = be16toh(message->syn.mss);
	struct cxgb4_conn *conn = NULL;
	struct rnic_addr peer;
	int ret;

	if (listener && read_peer(adapter, message, &peer) && make_room(adapter, listener))
		conn = cxgb4_conn_create(adapter, &peer);
	if (!conn) {
		adapter->counters.connections_refused++;
		cxgb4_tcp_release(adapter, tid);
		return true;
	}
	if (!cxgb4_conn_set_tid(conn, tid))
		return false;
	cxgb4_conn_join_listener(conn, listener);
	conn->local.port = listener->listener.addr.port;
	if (segment)
		conn->mtu = RTE_MIN(conn->mtu, segment + cxgb4_tcp_headers(adapter));
	conn->route.ready = routed;
	cxgb4_conn_enter(conn, CXGB4_CONN_ROUTING, HANDSHAKE_MS);
	ret = cxgb4_route_open(adapter, &peer, &conn->route);
	if (ret != -EINPROGRESS)
		routed(&conn->route, ret);
	return true;
}

bool
cxgb4_passive_established(struct cxgb4_conn *conn, const struct cpl_establish *news)
{
	if (conn->state != CXGB4_CONN_ACCEPTING)
		return false;
	cxgb4_tcp_start(conn, news);
	cxgb4_conn_enter(conn, CXGB4_CONN_AWAITING_REQUEST, HANDSHAKE_MS);
	return true;
}

static void
refuse(struct cxgb4_conn *conn, const void *private_data, uint32_t length)
{
	uint8_t reply[MPA_MAX_FRAME];

	conn->adapter->counters.connections_refused++;
	cxgb4_tcp_send(conn, reply,
		       mpa_reject(&conn->handshake->frame, private_data, length, reply));
	cxgb4_conn_close(conn);
}

void
cxgb4_take_mpa_request(struct cxgb4_conn *conn)
{
	struct cxgb4_listener *listener = conn->listener;
	struct rnic_peer peer;

	cxgb4_describe_peer(conn, &peer);
	conn->held = listener && !mpa_check_request(&conn->handshake->frame, RTR_TAKEN) &&
		     rnic_report_request(&listener->listener, conn, &peer) == 0;
	if (!conn->held) {
		refuse(conn, NULL, 0);
		return;
	}
	cxgb4_conn_leave_listener(conn);
	cxgb4_conn_enter(conn, CXGB4_CONN_REQUESTED, RNIC_FOREVER);
}

/* The card enters RDMA mode first, and the reply goes out only then. */
int
cxgb4_accept(struct rnic_qp *qp, void *request, const struct rnic_conn_param *param)
{
	struct cxgb4_conn *conn = request;
	struct cxgb4_handshake *handshake = conn->handshake;
	struct mpa_offer offer = {
		.crc = true,
		.rtr = RTR_TAKEN,
		.initiator_depth = param->initiator_depth,
		.responder_depth = param->responder_depth,
		.private_data = param->private_data,
		.private_data_len = param->private_data_len,
	};
	int ret;

	if (conn->state != CXGB4_CONN_REQUESTED)
		return CXGB4_FAIL(conn->adapter, ECONNRESET, "%s has withdrawn its request",
				  RNIC_ADDR_TEXT(&conn->peer));
	handshake->out_size =
		mpa_accept(&handshake->frame, &offer, &handshake->terms, handshake->out);
	ret = cxgb4_reserve_ird(conn);
	if (ret < 0)
		return ret;
	conn->held = false;
	cxgb4_conn_attach(conn, cxgb4_qp(qp));
	cxgb4_conn_enter(conn, CXGB4_CONN_REQUESTED, param->timeout_ms);
	cxgb4_rdma_init(conn);
	return 0;
}

void
cxgb4_reject(struct rnic_dev *dev __rte_unused, void *request, const void *private_data,
	     uint32_t length)
{
	struct cxgb4_conn *conn = request;

	conn->held = false;
	if (conn->state == CXGB4_CONN_REQUESTED)
		refuse(conn, private_data, length);
	else if (conn->state == CXGB4_CONN_DEAD)
		cxgb4_conn_bury(conn);
}
