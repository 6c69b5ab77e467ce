/* SPDX-License-Identifier: BSD-3-Clause
 * See iwcm_net.h.
 */

#include "iwcm_net.h"

#include <stdlib.h>

#include <rte_common.h>

#include "base/addr.h"

#define REPLY_MS    300
#define MAX_REPLIES 30

const uint8_t iw_pattern[RNIC_MAX_PRIVATE_DATA] = {1, 2, 3, 4, 5, [RNIC_MAX_PRIVATE_DATA - 1] = 6};

static unsigned short random_state[3];

/* Half of the numbers are about to wrap. */
uint32_t
iw_random(void)
{
	uint32_t number = jrand48(random_state);

	return number & 1U << 31 ? -(number >> 8 & 0x1ff) : number;
}

static bool
happens(unsigned int percent)
{
	return nrand48(random_state) % 100 < percent;
}

static struct iw_station *
other(const struct iw_station *station)
{
	return &station->net->stations[station == station->net->stations];
}

static void
send_frame(void *arg, const void *bytes, size_t length)
{
	struct iw_station *from = arg;
	struct iw_net *net = from->net;

	for (int copies = !happens(net->loss) + happens(net->repeats);
	     copies && net->tail - net->head < IW_QUEUE; copies--) {
		struct iw_frame *frame = &net->queue[net->tail++ % IW_QUEUE];

		if (net->tail - net->head > 1 && happens(net->swaps)) {
			*frame = net->queue[(net->tail - 2) % IW_QUEUE];
			frame = &net->queue[(net->tail - 2) % IW_QUEUE];
		}
		frame->to = other(from);
		frame->length = length;
		memcpy(frame->bytes, bytes, length);
	}
}

static void
send_segment(void *arg, const struct rnic_tcp_segment *segment)
{
	struct iw_station *from = arg;
	struct rnic_tcp_segment part = *segment;
	uint8_t frame[RNIC_IWCM_MAX_FRAME];
	uint16_t cut = from->net->cut;

	from->last = *segment;
	from->last.data = NULL;
	if (cut && cut < segment->length) {
		part.length = cut;
		part.flags &= ~RNIC_TCP_FIN;
		send_frame(from, frame, rnic_tcp_build(frame, &part));
		part = *segment;
		part.seq += cut;
		part.data += cut;
		part.length -= cut;
	}
	send_frame(from, frame, rnic_tcp_build(frame, &part));
}

static int
steer(void *arg, uint16_t port __rte_unused, const struct rnic_addr *peer __rte_unused, bool on)
{
	((struct iw_station *)arg)->filters += on ? 1 : -1;
	return 0;
}

static int
admit(void *arg, uint16_t port __rte_unused, bool on)
{
	((struct iw_station *)arg)->ports += on ? 1 : -1;
	return 0;
}

static int
take_request(struct rnic_listener *listener, void *conn, const struct rnic_peer *peer)
{
	struct iw_station *station = container_of(listener, struct iw_station, listener);

	if (station->request)
		return -ENOSPC;
	station->request = conn;
	station->requester = *peer;
	station->requests++;
	return 0;
}

static void
send_reply(struct rnic_timer *timer)
{
	struct iw_qp *qp = container_of(timer, struct iw_qp, resend);
	const struct rnic_tcp_state *tcp = &qp->given.tcp;

	send_segment(qp->station, &(struct rnic_tcp_segment){.eth = tcp->eth,
							     .src = tcp->local,
							     .dst = tcp->peer,
							     .flags = RNIC_TCP_ACK,
							     .seq = tcp->send_next,
							     .ack = tcp->recv_next,
							     .length = qp->given.reply_size,
							     .data = qp->reply});
	if (++qp->replies < MAX_REPLIES)
		rnic_cm_timer_start(&qp->station->conf.clock, timer, REPLY_MS * RNIC_NS_PER_MS);
}

static int
start(struct rnic_qp *base, const struct rnic_iwcm_handover *handover, const struct rnic_peer *peer)
{
	struct iw_qp *qp = container_of(base, struct iw_qp, qp);

	if (qp->station->refuses)
		return RNIC_FAIL(EIO, "the card refuses");
	qp->starts++;
	qp->station->filters--;
	qp->given = *handover;
	qp->peer = *peer;
	if (handover->reply) {
		memcpy(qp->reply, handover->reply, handover->reply_size);
		qp->resend.expired = send_reply;
		send_reply(&qp->resend);
	}
	return 0;
}

static void
closed(struct rnic_qp *base, const struct rnic_closure *why, const char *reason __rte_unused)
{
	struct iw_qp *qp = container_of(base, struct iw_qp, qp);

	qp->closures++;
	qp->why = *why;
	if (why->peer)
		qp->peer = *why->peer;
}

void
iw_start(struct iw_net *net, bool ipv6, uint8_t mpa_revision, uint64_t seed)
{
	static const struct rnic_iwcm_ops ops = {send_segment, steer, admit,
						 take_request, start, closed};

	memset(net, 0, offsetof(struct iw_net, queue));
	net->head = net->tail = 0;
	seed *= UINT64_C(0x9e3779b97f4a7c15);
	memcpy(random_state, &seed, sizeof(random_state));
	for (uint8_t i = 0; i < 2; i++) {
		struct iw_station *station = &net->stations[i];
		struct rnic_neigh_conf neigh = {{.prefix_len = 120, .mtu = 1500},
						{2, 0, 0, 0, 0, i},
						{NULL, &net->timers, &net->now},
						send_frame,
						station};

		rnic_addr_read(ipv6 ? "2001:db8::1" : "192.0.2.1", &neigh.net.ip);
		neigh.net.ip.ip[sizeof(neigh.net.ip.ip) - 1] += i;
		station->net = net;
		station->conf =
			(struct rnic_iwcm_conf){&ops, station,   neigh.clock,        iw_random,
						NULL, neigh.net, {2, 0, 0, 0, 0, i}, mpa_revision,
						63};
		station->listener.addr.port = IW_PORT;
		station->listening = true;
		if (rnic_neigh_create(&neigh, &station->conf.neigh) ||
		    rnic_iwcm_create(&station->conf, &station->cm) ||
		    rnic_iwcm_listen(station->cm, &station->listener))
			abort();
	}
}

bool
iw_stop(struct iw_net *net)
{
	bool clean = true;

	for (struct iw_station *station = net->stations; station < net->stations + 2; station++) {
		if (station->request)
			iw_reject(station, 0);
		if (station->listening)
			rnic_iwcm_unlisten(station->cm, &station->listener);
		rnic_iwcm_destroy(station->cm);
		rnic_neigh_destroy(station->conf.neigh);
		clean &= station->filters == 0 && station->ports == 0;
	}
	return clean && !net->timers.earliest;
}

void
iw_deliver(struct iw_station *station, const void *frame, size_t length)
{
	struct rnic_tcp_segment segment;

	if (!rnic_neigh_input(station->conf.neigh, frame, length) &&
	    rnic_tcp_parse(frame, length, &segment))
		rnic_iwcm_input(station->cm, &segment);
}

/* A frame takes a microsecond, so that even an endless exchange lets the time run out. */
void
iw_run(struct iw_net *net, uint64_t ms)
{
	uint64_t end = net->now + ms * RNIC_NS_PER_MS;

	while (net->now < end) {
		if (net->head != net->tail) {
			struct iw_frame frame = net->queue[net->head++ % IW_QUEUE];

			net->now += RNIC_NS_PER_US;
			iw_deliver(frame.to, frame.bytes, frame.length);
		} else {
			net->now = RTE_MIN(end, rnic_timers_next(&net->timers));
		}
		rnic_timers_run(&net->timers, net->now);
	}
}

struct rnic_tcp_segment
iw_segment(const struct iw_station *station, uint16_t from, uint16_t to, uint8_t flags)
{
	struct rnic_tcp_segment segment = {
		.src = other(station)->conf.net.ip, .dst = station->conf.net.ip, .flags = flags};

	memcpy(segment.eth.src, other(station)->conf.mac, RNIC_MAC_SIZE);
	memcpy(segment.eth.dst, station->conf.mac, RNIC_MAC_SIZE);
	segment.src.port = from;
	segment.dst.port = to;
	return segment;
}

static struct rnic_conn_param
param_with(uint32_t length, uint32_t initiator_depth, uint32_t responder_depth)
{
	struct rnic_conn_param param = rnic_conn_defaults();

	param.private_data = iw_pattern;
	param.private_data_len = length;
	param.initiator_depth = initiator_depth;
	param.responder_depth = responder_depth;
	param.timeout_ms = 60000;
	return param;
}

int
iw_connect(struct iw_station *station, struct iw_qp *qp, uint16_t port, uint32_t length)
{
	struct rnic_conn_param param = param_with(length, 16, 2);
	struct rnic_addr peer = other(station)->conf.net.ip;

	*qp = (struct iw_qp){.station = station};
	peer.port = port;
	return rnic_iwcm_connect(station->cm, &qp->qp, &qp->conn, &peer, &param);
}

int
iw_accept(struct iw_station *station, struct iw_qp *qp, uint32_t length)
{
	struct rnic_conn_param param = param_with(length, 8, 4);
	int ret;

	*qp = (struct iw_qp){.station = station};
	ret = rnic_iwcm_accept(station->request, &qp->qp, &qp->conn, &param);
	if (ret < 0)
		iw_reject(station, 0);
	station->request = NULL;
	return ret;
}

void
iw_reject(struct iw_station *station, uint32_t length)
{
	rnic_iwcm_reject(station->request, iw_pattern, length);
	station->request = NULL;
}

void
iw_release(struct iw_qp *qp)
{
	if (qp->station)
		rnic_cm_timer_stop(&qp->station->conf.clock, &qp->resend);
	rnic_iwcm_release(qp->conn);
}
