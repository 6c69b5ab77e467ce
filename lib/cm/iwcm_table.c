/* SPDX-License-Identifier: BSD-3-Clause
 * The ports, listeners and connections of iWARP's connection manager, and the card's filters for
 * them.
 */

#include <stdlib.h>

#include <rte_jhash.h>

#include "iwcm_conn.h"

#define FIRST_LOCAL_PORT 32768U
#define LOCAL_PORTS      32768U

struct iwcm_port *
iwcm_port_find(struct rnic_iwcm *cm, uint16_t number)
{
	struct iwcm_port *port;

	LIST_FOREACH(port, &cm->ports[number % IWCM_BUCKETS], link)
		if (port->number == number)
			break;
	return port;
}

static int
choose_port(struct rnic_iwcm *cm, uint16_t *number)
{
	uint32_t start = cm->conf.random();

	for (uint32_t i = 0; i < LOCAL_PORTS; i++) {
		*number = FIRST_LOCAL_PORT + (start + i) % LOCAL_PORTS;
		if (!iwcm_port_find(cm, *number))
			return 0;
	}
	return RNIC_FAIL(EADDRNOTAVAIL, "all %u local TCP ports are in use", LOCAL_PORTS);
}

/* For the connection to `peer`, or without one for a listener. It has no user yet. */
static int
open_port(struct rnic_iwcm *cm, uint16_t number, const struct rnic_addr *peer,
	  struct iwcm_port **out)
{
	const struct rnic_iwcm_conf *conf = &cm->conf;
	struct iwcm_port *port = malloc(sizeof(*port));
	int ret;

	if (!port)
		return RNIC_FAIL(ENOMEM, "no memory for a TCP port");
	ret = conf->ops->steer(conf->arg, number, peer, true);
	if (ret == 0) {
		ret = conf->ops->admit(conf->arg, number, true);
		if (ret < 0)
			conf->ops->steer(conf->arg, number, peer, false);
	}
	if (ret != 0) {
		free(port);
		return ret;
	}
	*port = (struct iwcm_port){.number = number, .passive = !peer};
	LIST_INSERT_HEAD(&cm->ports[number % IWCM_BUCKETS], port, link);
	*out = port;
	return 0;
}

static void
leave_port(struct rnic_iwcm *cm, struct iwcm_port *port)
{
	const struct rnic_iwcm_conf *conf = &cm->conf;

	if (--port->users)
		return;
	conf->ops->admit(conf->arg, port->number, false);
	if (port->passive)
		conf->ops->steer(conf->arg, port->number, NULL, false);
	LIST_REMOVE(port, link);
	free(port);
}

int
rnic_iwcm_listen(struct rnic_iwcm *cm, struct rnic_listener *listener)
{
	struct rnic_addr *addr = &listener->addr;
	struct iwcm_port *port;
	int ret;

	if (!rnic_addr_is_any(addr) && !rnic_addr_same_ip(addr, &cm->conf.net.ip))
		return RNIC_FAIL(EADDRNOTAVAIL,
				 "cannot listen at %s, because the device's address is %s",
				 RNIC_ADDR_TEXT(addr), RNIC_ADDR_TEXT(&cm->conf.net.ip));
	memcpy(addr->ip, cm->conf.net.ip.ip, sizeof(addr->ip));
	ret = addr->port ? 0 : choose_port(cm, &addr->port);
	if (ret < 0)
		return ret;
	port = iwcm_port_find(cm, addr->port);
	if (port && (port->listener || !port->passive))
		return RNIC_FAIL(EADDRINUSE, "port %u is in use; choose another, or 0 for any",
				 addr->port);
	ret = port ? 0 : open_port(cm, addr->port, NULL, &port);
	if (ret == 0) {
		port->listener = listener;
		port->users++;
	}
	return ret;
}

/* Connections that have yet to send their request find no listener, and are rejected. */
void
rnic_iwcm_unlisten(struct rnic_iwcm *cm, struct rnic_listener *listener)
{
	struct iwcm_port *port = iwcm_port_find(cm, listener->addr.port);

	port->listener = NULL;
	leave_port(cm, port);
}

/* Keyed, so that a peer cannot choose the bucket. */
static struct iwcm_bucket *
bucket_of(struct rnic_iwcm *cm, uint16_t port, const struct rnic_addr *peer)
{
	uint32_t key[sizeof(peer->ip) / sizeof(uint32_t) + 1] = {(uint32_t)port << 16 | peer->port};

	memcpy(&key[1], peer->ip, sizeof(peer->ip));
	return &cm->conns[rte_jhash_32b(key, RTE_DIM(key), cm->hash_key) % IWCM_BUCKETS];
}

struct rnic_iwcm_conn *
iwcm_conn_find(struct rnic_iwcm *cm, const struct rnic_tcp_segment *segment)
{
	struct rnic_iwcm_conn *conn;

	LIST_FOREACH(conn, bucket_of(cm, segment->dst.port, &segment->src), link)
		if (conn->tcp.local.port == segment->dst.port &&
		    conn->tcp.peer.port == segment->src.port &&
		    rnic_addr_same_ip(&conn->tcp.peer, &segment->src))
			break;
	return conn;
}

struct rnic_qp *
rnic_iwcm_find_qp(struct rnic_iwcm *cm, const struct rnic_tcp_segment *segment)
{
	const struct rnic_iwcm_conn *conn = iwcm_conn_find(cm, segment);

	return conn && conn->state == IWCM_OFFLOADED ? conn->qp : NULL;
}

struct rnic_iwcm_conn *
iwcm_conn_create(struct rnic_iwcm *cm, const struct rnic_addr *peer)
{
	const struct rnic_net_conf *net = &cm->conf.net;
	struct rnic_iwcm_conn *conn = calloc(1, sizeof(*conn));

	if (!conn) {
		rnic_log_error(ENOMEM, "no memory for a connection");
		return NULL;
	}
	conn->cm = cm;
	conn->timer.expired = iwcm_tcp_expired;
	conn->tcp = (struct rnic_tcp_state){
		.local = net->ip,
		.peer = *peer,
		/* A DSCP's high bits are its priority. */
		.eth.vlan_tci = net->vlan ? net->vlan | net->dscp >> 3 << 13 : 0,
		.traffic_class = net->dscp << 2,
		.hop_limit = IWCM_HOP_LIMIT,
	};
	memcpy(conn->tcp.eth.src, cm->conf.mac, RNIC_MAC_SIZE);
	return conn;
}

static void
insert(struct rnic_iwcm_conn *conn, struct iwcm_port *port)
{
	port->users++;
	conn->port = port;
	conn->steered = true;
	conn->tcp.local.port = port->number;
	LIST_INSERT_HEAD(bucket_of(conn->cm, port->number, &conn->tcp.peer), conn, link);
}

int
iwcm_conn_join(struct rnic_iwcm_conn *conn, struct iwcm_port *port)
{
	const struct rnic_iwcm_conf *conf = &conn->cm->conf;
	int ret = conf->ops->steer(conf->arg, port->number, &conn->tcp.peer, true);

	if (ret == 0)
		insert(conn, port);
	return ret;
}

int
iwcm_conn_bind(struct rnic_iwcm_conn *conn)
{
	struct iwcm_port *port;
	uint16_t number;
	int ret = choose_port(conn->cm, &number);

	if (ret == 0)
		ret = open_port(conn->cm, number, &conn->tcp.peer, &port);
	if (ret != 0)
		return ret;
	insert(conn, port);
	return 0;
}

void
iwcm_conn_unbind(struct rnic_iwcm_conn *conn)
{
	const struct rnic_iwcm_conf *conf = &conn->cm->conf;

	if (!conn->port)
		return;
	if (conn->steered)
		conf->ops->steer(conf->arg, conn->port->number, &conn->tcp.peer, false);
	LIST_REMOVE(conn, link);
	leave_port(conn->cm, conn->port);
	conn->port = NULL;
	conn->steered = false;
}

static bool
is_stranger(enum iwcm_state state)
{
	return state == IWCM_SYN_RECEIVED || state == IWCM_AWAITING_REQUEST ||
	       state == IWCM_REJECTING;
}

void
iwcm_conn_enter(struct rnic_iwcm_conn *conn, enum iwcm_state state)
{
	struct rnic_iwcm *cm = conn->cm;

	if (is_stranger(conn->state)) {
		TAILQ_REMOVE(&cm->strangers, conn, stranger_link);
		cm->stranger_count--;
	}
	conn->state = state;
	if (is_stranger(state)) {
		TAILQ_INSERT_TAIL(&cm->strangers, conn, stranger_link);
		cm->stranger_count++;
		conn->deadline =
			rnic_cm_now(&cm->conf.clock) + RNIC_IWCM_STRANGER_MS * RNIC_NS_PER_MS;
	} else if (state > IWCM_AWAITING_REQUEST) {
		conn->deadline = RNIC_NEVER;
		rnic_cm_timer_stop(&cm->conf.clock, &conn->timer);
	}
}

void
iwcm_conn_free(struct rnic_iwcm_conn *conn)
{
	iwcm_conn_enter(conn, IWCM_WITHDRAWN);
	iwcm_conn_unbind(conn);
	rnic_neigh_cancel(&conn->query);
	if (conn->handle)
		*conn->handle = NULL;
	free(conn);
}

int
rnic_iwcm_create(const struct rnic_iwcm_conf *conf, struct rnic_iwcm **out)
{
	struct rnic_iwcm *cm = calloc(1, sizeof(*cm));

	if (!cm)
		return RNIC_FAIL(ENOMEM, "no memory for a connection manager");
	cm->conf = *conf;
	cm->hash_key = conf->random();
	TAILQ_INIT(&cm->strangers);
	*out = cm;
	return 0;
}

void
rnic_iwcm_destroy(struct rnic_iwcm *cm)
{
	if (!cm)
		return;
	for (struct rnic_iwcm_conn *conn = TAILQ_FIRST(&cm->strangers), *next; conn; conn = next) {
		next = TAILQ_NEXT(conn, stranger_link);
		rnic_iwcm_release(conn);
	}
	free(cm);
}

const struct rnic_iwcm_stats *
rnic_iwcm_stats(const struct rnic_iwcm *cm)
{
	return &cm->stats;
}

bool
rnic_iwcm_is_rejecting(const struct rnic_iwcm *cm)
{
	const struct rnic_iwcm_conn *conn;

	TAILQ_FOREACH(conn, &cm->strangers, stranger_link)
		if (conn->state == IWCM_REJECTING)
			return true;
	return false;
}
