/* SPDX-License-Identifier: BSD-3-Clause
 * The Ethernet of cm_net.h. Frames take no time, and arrive in net_run().
 */

#include "cm_net.h"

#include <stdlib.h>

#include <rte_common.h>

static void
send_frame(void *arg, const void *bytes, size_t length)
{
	struct net_station *from = arg;
	struct net *net = from->net;
	uint64_t bit = net->sent < 64 ? UINT64_C(1) << net->sent : 0;
	int copies = net->losses & bit ? 0 : net->repeats & bit ? 2 : 1;

	net->sent++;
	for (; copies && net->tail - net->head < NET_QUEUE; copies--) {
		struct net_frame *frame = &net->queue[net->tail++ % NET_QUEUE];

		frame->from = from;
		frame->length = length;
		memcpy(frame->bytes, bytes, length);
	}
}

static void
send_mad(void *arg, const struct rnic_ib_path *path, const uint8_t mad[RNIC_MAD_SIZE])
{
	uint8_t frame[RNIC_IB_FRAME_ROOM(RNIC_MAD_SIZE)];

	send_frame(arg, frame, rnic_mad_frame_build(frame, path, 0, mad));
}

static int
request(struct rnic_listener *listener, void *conn, const struct rnic_peer *peer)
{
	struct net_station *station = container_of(listener, struct net_station, listener);

	if (station->request)
		return -ENOSPC;
	station->request = conn;
	station->requester = *peer;
	station->requests++;
	return 0;
}

static int
start(struct rnic_qp *handle, const struct rnic_ib_agreement *agreed)
{
	struct net_qp *qp = container_of(handle, struct net_qp, qp);

	qp->agreed = *agreed;
	qp->starts++;
	return 0;
}

static void
established(struct rnic_qp *handle, const struct rnic_peer *peer)
{
	struct net_qp *qp = container_of(handle, struct net_qp, qp);

	qp->peer = *peer;
	qp->establishments++;
}

static void
closed(struct rnic_qp *handle, const struct rnic_closure *why, const char *reason __rte_unused)
{
	struct net_qp *qp = container_of(handle, struct net_qp, qp);

	qp->why = *why;
	if (why->peer)
		qp->peer = *why->peer;
	qp->closures++;
}

struct net_station *
net_add(struct net *net, const char *settings, uint32_t mtu)
{
	static const struct rnic_ibcm_ops ops = {send_mad, request, start, established, closed};
	struct net_station *station = &net->stations[net->station_count++];
	struct rnic_neigh_conf *conf = &station->conf;
	struct rnic_devargs args;
	char text[128];

	station->net = net;
	station->listener.addr.port = NET_PORT;
	*conf = (struct rnic_neigh_conf){.mac = {2, 0, 0, 0, 0, net->station_count},
					 .clock = {NULL, &net->timers, &net->now},
					 .send = send_frame,
					 .arg = station};
	snprintf(text, sizeof(text), "station,%s", settings);
	if (rnic_devargs_parse(text, &args) || rnic_devargs_net(&args, &conf->net) ||
	    rnic_neigh_create(conf, &station->neigh) ||
	    rnic_ibcm_create(&(struct rnic_ibcm_conf){&ops, station, conf->clock, station->neigh,
						      rnic_roce_own_path(&conf->net, conf->mac),
						      mtu},
			     &station->cm) ||
	    rnic_ibcm_listen(station->cm, &station->listener))
		abort();
	rnic_devargs_free(&args);
	return station;
}

void
net_fini(struct net *net)
{
	for (unsigned int i = 0; i < net->station_count; i++) {
		rnic_ibcm_destroy(net->stations[i].cm);
		rnic_neigh_destroy(net->stations[i].neigh);
	}
	if (net->timers.earliest)
		abort();
	memset(net, 0, sizeof(*net));
}

void
net_deliver(struct net_station *station, void *frame, size_t length)
{
	struct rnic_ib_packet packet;
	struct rnic_ib_path from;
	const void *mad;

	if (length < RNIC_MAC_SIZE ||
	    (rnic_mac_is_unicast(frame) && memcmp(frame, station->conf.mac, RNIC_MAC_SIZE) != 0))
		return;
	if (rnic_roce_parse(frame, length, &packet) != RNIC_IB_PARSED) {
		rnic_neigh_input(station->neigh, frame, length);
	} else if ((mad = rnic_mad_frame_payload(&packet))) {
		rnic_ib_return_path(&packet, &from);
		rnic_ibcm_input(station->cm, &from, mad, RNIC_MAD_SIZE);
	}
}

void
net_run(struct net *net, uint64_t ms)
{
	uint64_t end = net->now + ms * RNIC_NS_PER_MS;

	do {
		for (; net->head != net->tail; net->head++) {
			struct net_frame *frame = &net->queue[net->head % NET_QUEUE];

			for (unsigned int i = 0; i < net->station_count; i++)
				if (&net->stations[i] != frame->from)
					net_deliver(&net->stations[i], frame->bytes, frame->length);
		}
		net->now = RTE_MIN(end, rnic_timers_next(&net->timers));
		rnic_timers_run(&net->timers, net->now);
	} while (net->now < end || net->head != net->tail);
}

static struct rnic_conn_param
prepare(struct net_qp *qp, uint32_t num, const struct rnic_conn_param *given)
{
	struct rnic_conn_param param = given ? *given : rnic_conn_defaults();

	*qp = (struct net_qp){
		.qp = {.num = num, .path_mtu = RTE_MIN(param.path_mtu, (uint32_t)RNIC_IB_MAX_MTU)}};
	param.initiator_depth &= UINT8_MAX;
	param.responder_depth &= UINT8_MAX;
	param.send_psn &= RNIC_IB_24_BITS;
	return param;
}

int
net_connect(struct net_station *station, struct net_qp *qp, const char *address,
	    const struct rnic_conn_param *given)
{
	struct rnic_conn_param param = prepare(qp, 0x111111, given);
	struct rnic_addr peer;

	return rnic_addr_parse(address, &peer)
		       ?: rnic_ibcm_connect(station->cm, &qp->qp, &qp->conn, &peer, &param);
}

int
net_accept(struct net_station *station, struct net_qp *qp, const struct rnic_conn_param *given)
{
	struct rnic_conn_param param = prepare(qp, 0x222222, given);
	struct rnic_ibcm_conn *conn = station->request;

	station->request = NULL;
	return conn ? rnic_ibcm_accept(conn, &qp->qp, &qp->conn, &param) : -ENOENT;
}
