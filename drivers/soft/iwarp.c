/* SPDX-License-Identifier: BSD-3-Clause
 * link=iwarp: the device, and QPs while they run.
 */

#include "iwarp.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <unistd.h>

#define EVENT_BATCH 64
/* Polls that may pass without a look at the epoll set, while there is better to do. */
#define MAX_SKIPPED  8
#define ETHERNET_MTU 1500

static struct iwarp_cq *
iwarp_cq(struct soft_cq *cq)
{
	return (struct iwarp_cq *)cq;
}

static bool
progress(struct soft_cq *base)
{
	struct iwarp_cq *cq = iwarp_cq(base);
	struct epoll_event events[EVENT_BATCH];
	int count;

	if (cq->running == 0 || (eng_cq_satisfied(&base->eng) && ++cq->skipped < MAX_SKIPPED))
		return false;
	/*
	 * Reading the only socket unasked saves a system call when its message comes. It leaves
	 * stale events in the set, so it is not for a CQ that may be about to sleep.
	 */
	if (cq->only && !base->adopted && !base->special && ++cq->skipped < MAX_SKIPPED) {
		eng_iwarp_ready(cq->only, EPOLLIN);
		return false;
	}
	cq->skipped = 0;
	if (base->worker.timers.earliest)
		eng_worker_tick(&base->worker, rnic_now_ns());
	count = epoll_wait(base->wakeup.fd, events, EVENT_BATCH, 0);
	for (int i = 0; i < count; i++)
		eng_iwarp_ready(events[i].data.ptr, events[i].events);
	if (count > 0 && cq->running == 1)
		cq->only = events[0].data.ptr;
	return count > 0;
}

static uint16_t
poll_burst(struct rnic_cq *cq, struct rnic_wc *wc, uint16_t n)
{
	n = soft_poll(cq, wc, n, progress);
	if (n == 0)
		soft_make_way(soft_cq(cq));
	return n;
}

static int
cq_init(struct soft_cq *cq)
{
	cq->cq.poll = poll_burst;
	cq->wakeup.fd = epoll_create1(EPOLL_CLOEXEC);
	if (cq->wakeup.fd < 0)
		return RNIC_FAIL(errno, "%s: cannot make a CQ's epoll set: %m",
				 cq->cq.dev->info.name);
	return 0;
}

static void
cq_fini(struct soft_cq *cq)
{
	eng_iwarp_buffers_destroy(iwarp_cq(cq)->buffers);
	close(cq->wakeup.fd);
}

/* An FPDU fits one TCP segment (RFC 5044 section 4.5), which is what a card expects. */
static uint32_t
max_ulpdu(int fd)
{
	int mss = 0;

	if (getsockopt(fd, IPPROTO_TCP, TCP_MAXSEG, &mss, &(socklen_t){sizeof(mss)}) < 0)
		return 0;
	return mss - mss % 4 - MPA_LENGTH_SIZE - MPA_CRC_SIZE;
}

static int
start(struct iwarp_socket *socket, const struct mpa_terms *terms, bool initiator)
{
	struct soft_qp *qp = &socket->qp->qp;
	struct iwarp_cq *home = iwarp_cq(qp->home);
	struct eng_iwarp_conf conf = {
		.fd = socket->watch.fd,
		.initiator = initiator,
		.rtr = terms->rtr,
		.crc = terms->crc,
		.atomics = true,
		.max_ulpdu = max_ulpdu(socket->watch.fd),
		.clock = rnic_now_ns,
	};
	struct epoll_event event = {.events = ENG_IWARP_EVENTS};
	int ret;

	conf.buffers = home->buffers = home->buffers ?: eng_iwarp_buffers_create();
	if (!conf.buffers)
		return -ENOMEM;
	qp->qp.initiator_depth = terms->initiator_depth;
	qp->qp.responder_depth = terms->responder_depth;
	soft_qp_agree(qp);
	ret = eng_iwarp_start(&qp->eng, &conf, &socket->stream);
	if (ret < 0)
		return ret;
	home->running++;
	home->only = NULL;
	event.data.ptr = socket->stream;
	return epoll_ctl(home->cq.wakeup.fd, EPOLL_CTL_ADD, conf.fd, &event) < 0 ? -errno : 0;
}

/* Nothing congests within a host, and an algorithm that paces, such as BBR, only costs time. */
static void
tune_for_loopback(int fd)
{
	static const char simplest[] = "reno";

	setsockopt(fd, IPPROTO_TCP, TCP_CONGESTION, simplest, sizeof(simplest) - 1);
}

void
iwarp_establish(struct iwarp_socket *socket, const struct mpa_terms *terms, bool initiator)
{
	const struct rnic_peer peer = iwarp_peer(socket);
	struct soft_qp *qp = &socket->qp->qp;
	int ret = start(socket, terms, initiator);

	rnic_loop_cancel_timer(socket->dev->dev.loop, &socket->deadline);
	if (ret < 0) {
		soft_qp_close(qp, &(struct rnic_closure){RNIC_EVENT_UNREACHABLE, ret},
			      "cannot start the connection: %s", strerror(-ret));
		return;
	}
	if (rnic_addr_is_loopback(&peer.addr))
		tune_for_loopback(socket->watch.fd);
	rnic_report_established(&qp->qp, &peer);
	/* The responder waits for our ready-to-receive message. */
	if (initiator)
		qp->eng.link->run(&qp->eng);
}

static int
qp_init(struct soft_qp *qp __rte_unused)
{
	return 0;
}

static void
qp_disconnect(struct soft_qp *qp)
{
	const struct iwarp_socket *socket = ((struct iwarp_qp *)qp)->socket;

	if (socket && socket->stream)
		eng_iwarp_push(socket->stream);
}

static void
qp_closed(struct soft_qp *qp)
{
	struct iwarp_socket *socket = ((struct iwarp_qp *)qp)->socket;

	if (!socket)
		return;
	/* Until the QP runs, only holders of `dev->lock` close it. */
	if (!socket->stream) {
		iwarp_socket_destroy(socket);
		return;
	}
	epoll_ctl(qp->home->wakeup.fd, EPOLL_CTL_DEL, socket->watch.fd, NULL);
	iwarp_cq(qp->home)->running--;
	iwarp_cq(qp->home)->only = NULL;
	iwarp_socket_hand_back(socket);
}

static void
qp_fini(struct soft_qp *qp)
{
	struct iwarp_socket *socket = ((struct iwarp_qp *)qp)->socket;

	if (socket) {
		socket->qp = NULL;
		iwarp_socket_linger(socket);
	}
}

static void
qp_counters(struct rnic_qp *qp, struct rnic_counter_list *list)
{
	const struct iwarp_socket *socket = ((struct iwarp_qp *)qp)->socket;
	struct eng_iwarp_stats stats = {0};

	if (socket && socket->stream)
		stats = *eng_iwarp_stats(socket->stream);
	rnic_counter_add(list, "tx_bytes", stats.tx_bytes);
	rnic_counter_add(list, "rx_bytes", stats.rx_bytes);
	rnic_counter_add(list, "tx_fpdus", stats.tx_fpdus);
	rnic_counter_add(list, "rx_fpdus", stats.rx_fpdus);
	rnic_counter_add(list, "tx_system_calls", stats.tx_calls);
	rnic_counter_add(list, "tx_socket_full", stats.tx_stalls);
}

static void
dev_counters(struct rnic_dev *dev, struct rnic_counter_list *list)
{
	rnic_counter_add(list, "bad_mpa_requests", iwarp_dev(soft_dev(dev))->bad_requests);
}

static int
probe(struct soft_dev *dev, const struct rnic_devargs *args __rte_unused)
{
	struct rnic_dev_info *info = &dev->dev.info;

	dev->link_state = calloc(1, sizeof(struct iwarp_dev));
	if (!dev->link_state)
		return RNIC_FAIL(ENOMEM, "%s: out of memory", info->name);
	snprintf(info->model, sizeof(info->model), "iWARP on kernel TCP");
	info->transport = RNIC_TRANSPORT_IWARP;
	info->caps |= RNIC_CAP_RC | RNIC_CAP_READ | RNIC_CAP_ATOMIC | RNIC_CAP_WRITE_IMM |
		      RNIC_CAP_CONNECT | RNIC_CAP_IPV6;
	info->mtu = ETHERNET_MTU;
	return 0;
}

static void
close_link(struct soft_dev *dev)
{
	iwarp_sockets_finish(dev);
	free(dev->link_state);
}

const struct soft_link soft_iwarp_link = {
	.name = "iwarp",
	.ops.cq_size = sizeof(struct iwarp_cq),
	.ops.qp_size = sizeof(struct iwarp_qp),
	.ops.listener_size = sizeof(struct iwarp_listener),
	.ops.dev_counters = dev_counters,
	.ops.qp_counters = qp_counters,
	.ops.listen = iwarp_listen,
	.ops.unlisten = iwarp_unlisten,
	.ops.connect = iwarp_connect,
	.ops.accept = iwarp_accept,
	.ops.reject = iwarp_reject,
	.stays_awake = true,
	.probe = probe,
	.close = close_link,
	.cq_init = cq_init,
	.cq_fini = cq_fini,
	.progress = progress,
	.qp_init = qp_init,
	.qp_disconnect = qp_disconnect,
	.qp_closed = qp_closed,
	.qp_fini = qp_fini,
};
