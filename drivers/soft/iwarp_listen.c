/* SPDX-License-Identifier: BSD-3-Clause
 * link=iwarp: the side that listens.
 *
 * The kernel keeps a connection until its first byte, which nearly always brings the whole request.
 * The others are silent: they have a deadline, and the oldest makes way for a new one.
 */

#include <netinet/tcp.h>
#include <unistd.h>

#include "base/addr.h"
#include "iwarp.h"

#define REQUEST_TIMEOUT_MS 10000
#define ACCEPT_RETRY_MS    100
#define ACCEPT_BATCH       64
#define FIRST_BYTE_S       3
#define MAX_SILENT         16384
#define DESCRIPTOR_SHARE   4 /* the silent ones of a listener get one in so many */

static void
leave_listener(struct iwarp_socket *socket)
{
	struct rnic_loop *loop = socket->dev->dev.loop;

	TAILQ_REMOVE(&socket->listener->silent, socket, silent);
	socket->listener->silent_count--;
	socket->listener = NULL;
	rnic_loop_cancel_timer(loop, &socket->deadline);
	rnic_loop_remove(loop, &socket->watch);
}

static void
drop(struct iwarp_socket *socket, const char *why)
{
	RNIC_LOG(INFO, "%s: dropped a connection: %s", socket->dev->dev.info.name, why);
	iwarp_dev(socket->dev)->bad_requests++;
	leave_listener(socket);
	iwarp_socket_destroy(socket);
}

static void
timed_out(struct rnic_timer *timer)
{
	drop(container_of(timer, struct iwarp_socket, deadline), "no MPA request came in time");
}

/* Returns false if the request is not whole yet. Otherwise the socket has been disposed of. */
static bool
take_request(struct iwarp_socket *socket)
{
	struct rnic_listener *listener = &socket->listener->listener;
	struct iwarp_dev *dev = iwarp_dev(socket->dev);
	struct rnic_peer peer;
	const char *why;
	int ret = iwarp_read_frame(socket, false, &why);

	if (ret == -EAGAIN)
		return false;
	if (ret < 0) {
		drop(socket, why);
		return true;
	}
	leave_listener(socket);
	peer = iwarp_peer(socket);
	why = mpa_check_request(&socket->frame, IWARP_ALL_RTR);
	dev->bad_requests += why != NULL;
	if (why && !dev->warned) {
		RNIC_LOG(WARNING, "%s: rejected %s: %s; bad_mpa_requests counts further ones",
			 listener->dev->info.name, RNIC_ADDR_TEXT(&peer.addr), why);
		dev->warned = true;
	}
	if (why || rnic_report_request(listener, socket, &peer) < 0)
		iwarp_reject(listener->dev, socket, NULL, 0);
	return true;
}

static void
request_ready(struct rnic_watch *watch, uint32_t events __rte_unused)
{
	take_request(container_of(watch, struct iwarp_socket, watch));
}

/* Returns false if none is silent. */
static bool
make_way(struct iwarp_listener *listener)
{
	struct iwarp_socket *oldest = TAILQ_FIRST(&listener->silent);

	if (oldest && !take_request(oldest))
		drop(oldest, "too many have sent no MPA request");
	return oldest;
}

static void
await_request(struct iwarp_listener *listener, int fd)
{
	struct soft_dev *dev = soft_dev(listener->listener.dev);
	struct iwarp_socket *socket;

	if (iwarp_socket_create(dev, fd, &socket) < 0)
		return;
	socket->listener = listener;
	TAILQ_INSERT_TAIL(&listener->silent, socket, silent);
	listener->silent_count++;
	if (take_request(socket))
		return;
	socket->watch.ready = request_ready;
	if (rnic_loop_add(dev->dev.loop, &socket->watch, EPOLLIN) < 0) {
		drop(socket, "it cannot be watched");
		return;
	}
	socket->deadline.expired = timed_out;
	rnic_loop_set_timer(dev->dev.loop, &socket->deadline, rnic_deadline_ms(REQUEST_TIMEOUT_MS));
	if (listener->silent_count >
	    (uint32_t)RTE_MIN(MAX_SILENT, getdtablesize() / DESCRIPTOR_SHARE))
		make_way(listener);
}

static void
retry(struct rnic_timer *timer)
{
	struct iwarp_listener *listener = container_of(timer, struct iwarp_listener, retry);

	rnic_loop_modify(listener->listener.dev->loop, &listener->watch, EPOLLIN);
}

/* The connection stays in the kernel's queue, and would wake us again at once. */
static void
pause_accepting(struct iwarp_listener *listener)
{
	struct rnic_dev *dev = listener->listener.dev;

	if (!listener->starved)
		RNIC_LOG(ERR, "%s: cannot take a connection: %m%s", dev->info.name,
			 errno == EMFILE ? "; each QP takes a socket, so raise `ulimit -n`" : "");
	listener->starved = true;
	rnic_loop_modify(dev->loop, &listener->watch, 0);
	rnic_loop_set_timer(dev->loop, &listener->retry, rnic_deadline_ms(ACCEPT_RETRY_MS));
}

static void
listener_ready(struct rnic_watch *watch, uint32_t events __rte_unused)
{
	struct iwarp_listener *listener = container_of(watch, struct iwarp_listener, watch);

	for (int i = 0; i < ACCEPT_BATCH; i++) {
		int fd = accept4(watch->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);

		/* Linux looks for a descriptor first, so only the first call proves a connection.
		 */
		if (fd < 0 && errno == EMFILE && (i > 0 || make_way(listener)))
			return;
		if (fd < 0) {
			if (errno != EAGAIN && errno != ECONNABORTED)
				pause_accepting(listener);
			return;
		}
		listener->starved = false;
		await_request(listener, fd);
	}
}

int
iwarp_listen(struct rnic_listener *handle)
{
	struct iwarp_listener *listener = (struct iwarp_listener *)handle;
	struct sockaddr_storage address;
	socklen_t size = rnic_addr_to_sockaddr(&handle->addr, &address);
	int fd = iwarp_open(soft_dev(handle->dev), &address);
	int ret;

	if (fd < 0)
		return fd;
	listener->watch = (struct rnic_watch){fd, listener_ready};
	listener->retry.expired = retry;
	TAILQ_INIT(&listener->silent);
	setsockopt(fd, IPPROTO_TCP, TCP_DEFER_ACCEPT, &(int){FIRST_BYTE_S}, sizeof(int));
	if (bind(fd, (struct sockaddr *)&address, size) < 0 || listen(fd, MAX_SILENT) < 0 ||
	    getsockname(fd, (struct sockaddr *)&address, &size) < 0)
		ret = RNIC_FAIL(errno, "%s: cannot listen on %s: %m", handle->dev->info.name,
				RNIC_ADDR_TEXT(&handle->addr));
	else
		ret = rnic_loop_add(handle->dev->loop, &listener->watch, EPOLLIN);
	if (ret < 0)
		close(fd);
	else
		handle->addr = rnic_addr_from_sockaddr(&address);
	return ret;
}

void
iwarp_unlisten(struct rnic_listener *handle)
{
	struct iwarp_listener *listener = (struct iwarp_listener *)handle;

	for (struct iwarp_socket *socket = TAILQ_FIRST(&listener->silent), *next; socket;
	     socket = next) {
		next = TAILQ_NEXT(socket, silent);
		iwarp_socket_destroy(socket);
	}
	rnic_loop_cancel_timer(handle->dev->loop, &listener->retry);
	rnic_loop_remove(handle->dev->loop, &listener->watch);
	/* A forked child may hold a copy, which would go on listening. */
	shutdown(listener->watch.fd, SHUT_RDWR);
	close(listener->watch.fd);
}

int
iwarp_accept(struct rnic_qp *handle, void *conn, const struct rnic_conn_param *param)
{
	const struct mpa_offer offer = iwarp_offer(param);
	struct iwarp_qp *qp = (struct iwarp_qp *)handle;
	struct iwarp_socket *socket = conn;
	uint8_t reply[MPA_MAX_FRAME];
	struct mpa_terms terms;
	size_t length = mpa_accept(&socket->frame, &offer, &terms, reply);
	/* A peer that has given up has closed its end. */
	bool gone = recv(socket->watch.fd, &(char){0}, 1, MSG_PEEK) == 0;
	int ret = gone ? -ECONNRESET : iwarp_send_frame(socket, reply, length);

	soft_hold(qp->qp.home);
	socket->qp = qp;
	qp->socket = socket;
	if (ret == 0) {
		iwarp_establish(socket, &terms, false);
	} else {
		iwarp_socket_destroy(socket);
		soft_qp_close(&qp->qp, &(struct rnic_closure){RNIC_EVENT_UNREACHABLE, ret},
			      "cannot send the MPA reply: %s",
			      gone ? "the peer has withdrawn its request" : strerror(-ret));
	}
	soft_release(qp->qp.home);
	return 0;
}

void
iwarp_reject(struct rnic_dev *dev __rte_unused, void *conn, const void *private_data,
	     uint32_t length)
{
	struct iwarp_socket *socket = conn;
	uint8_t reply[MPA_MAX_FRAME];

	iwarp_send_frame(socket, reply, mpa_reject(&socket->frame, private_data, length, reply));
	/* A peer sends nothing before it has the reply, so the kernel can finish by itself. */
	iwarp_socket_discard_input(socket);
	iwarp_socket_destroy(socket);
}
