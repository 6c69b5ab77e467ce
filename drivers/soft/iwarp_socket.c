/* SPDX-License-Identifier: BSD-3-Clause
 * link=iwarp: a socket before and after the life of its QP.
 *
 * Closing a socket with unread input resets the connection, and drops output that the peer has not
 * acknowledged. A socket therefore lingers: it is shut for writing and read to its end.
 */

#include <linux/sockios.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/addr.h"
#include "iwarp.h"

#define LINGER_NS       (30 * RNIC_NS_PER_S)
#define DEVICE_CLOSE_MS 2000
#define DISCARD_SIZE    (64 << 20)

/* A peer whose host has gone silent, or that takes none of our bytes, is given up after two
 * minutes. */
static const struct {
	int level, name, value;
} options[] = {
	{IPPROTO_TCP, TCP_NODELAY, 1},
	{SOL_SOCKET, SO_KEEPALIVE, 1},
	{IPPROTO_TCP, TCP_KEEPIDLE, 60},
	{IPPROTO_TCP, TCP_KEEPINTVL, 10},
	{IPPROTO_TCP, TCP_USER_TIMEOUT, ENG_IWARP_SILENCE_MS},
	{SOL_SOCKET, SO_REUSEADDR, 1},
};

/* Accepted sockets inherit the options. */
int
iwarp_open(const struct soft_dev *dev, const struct sockaddr_storage *address)
{
	int fd = socket(address->ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	if (fd < 0)
		return RNIC_FAIL(errno, "%s: cannot make a TCP socket: %m%s", dev->dev.info.name,
				 errno == EMFILE ? "; each QP takes one, so raise `ulimit -n`"
						 : "");
	for (size_t i = 0; i < RTE_DIM(options); i++)
		setsockopt(fd, options[i].level, options[i].name, &options[i].value, sizeof(int));
	return fd;
}

int
iwarp_socket_create(struct soft_dev *dev, int fd, struct iwarp_socket **out)
{
	struct iwarp_socket *socket = calloc(1, sizeof(*socket));

	if (!socket) {
		close(fd);
		return RNIC_FAIL(ENOMEM, "%s: out of memory for a connection", dev->dev.info.name);
	}
	socket->dev = dev;
	socket->watch.fd = fd;
	LIST_INSERT_HEAD(&iwarp_dev(dev)->sockets, socket, link);
	*out = socket;
	return 0;
}

static void
close_descriptor(struct iwarp_socket *socket)
{
	rnic_loop_cancel_timer(socket->dev->dev.loop, &socket->deadline);
	if (socket->watch.fd < 0)
		return;
	rnic_loop_remove(socket->dev->dev.loop, &socket->watch);
	/* A forked child may hold a copy, which would keep the connection open. */
	shutdown(socket->watch.fd, SHUT_WR);
	close(socket->watch.fd);
	socket->watch.fd = -1;
}

void
iwarp_socket_destroy(struct iwarp_socket *socket)
{
	close_descriptor(socket);
	if (socket->qp)
		socket->qp->socket = NULL;
	LIST_REMOVE(socket, link);
	eng_iwarp_destroy(socket->stream);
	free(socket);
}

/* Returns false if the connection has broken. */
static bool
shut_when_written(struct iwarp_socket *socket)
{
	int ret = socket->stream && !socket->shut ? eng_iwarp_flush(socket->stream) : 0;

	if (ret == 0 && !socket->shut) {
		shutdown(socket->watch.fd, SHUT_WR);
		socket->shut = true;
	}
	return ret == 0 || ret == -EAGAIN;
}

ssize_t
iwarp_socket_discard_input(struct iwarp_socket *socket)
{
	/* With MSG_TRUNC, TCP discards what it reads. */
	return recv(socket->watch.fd, NULL, DISCARD_SIZE, MSG_TRUNC);
}

/* Returns true when there is nothing more to wait for. */
static bool
linger_step(struct iwarp_socket *socket)
{
	ssize_t got;

	if (!shut_when_written(socket))
		return true;
	got = iwarp_socket_discard_input(socket);
	/* One more read finds an end behind it. */
	if (got > 0)
		got = iwarp_socket_discard_input(socket);
	return got < 0 ? errno != EAGAIN : got == 0 && socket->shut;
}

static void
end_lingering(struct rnic_timer *timer)
{
	struct iwarp_socket *socket = container_of(timer, struct iwarp_socket, deadline);

	if (socket->qp)
		close_descriptor(socket);
	else
		iwarp_socket_destroy(socket);
}

void
iwarp_socket_linger(struct iwarp_socket *socket)
{
	if (socket->watch.fd < 0 || linger_step(socket)) {
		end_lingering(&socket->deadline);
	} else if (!socket->lingering) {
		socket->lingering = true;
		socket->deadline.expired = end_lingering;
		rnic_loop_set_timer(socket->dev->dev.loop, &socket->deadline,
				    rnic_now_ns() + LINGER_NS);
	}
}

static void
lingering_ready(struct rnic_watch *watch, uint32_t events __rte_unused)
{
	struct iwarp_socket *socket = container_of(watch, struct iwarp_socket, watch);

	/* The burst call that closed the QP may not have returned yet. */
	if (socket->qp && !socket->lingering) {
		soft_hold(socket->qp->qp.home);
		soft_release(socket->qp->qp.home);
	}
	iwarp_socket_linger(socket);
}

void
iwarp_socket_hand_back(struct iwarp_socket *socket)
{
	shut_when_written(socket);
	socket->watch.ready = lingering_ready;
	/* If this fails, the socket lingers blindly from when its QP is destroyed. */
	rnic_loop_add(socket->dev->dev.loop, &socket->watch, ENG_IWARP_EVENTS);
}

static bool
is_delivered(struct iwarp_socket *socket)
{
	int unacknowledged = 0;

	if (linger_step(socket))
		return true;
	ioctl(socket->watch.fd, SIOCOUTQ, &unacknowledged);
	/* The FIN counts as one. */
	return socket->shut && unacknowledged <= 1;
}

void
iwarp_sockets_finish(struct soft_dev *dev)
{
	const struct timespec nap = rnic_timespec(RNIC_NS_PER_MS);
	uint64_t deadline = rnic_deadline_ms(DEVICE_CLOSE_MS);
	struct iwarp_socket *socket, *next;

	for (;;) {
		bool late = rnic_now_ns() >= deadline;

		for (socket = LIST_FIRST(&iwarp_dev(dev)->sockets); socket; socket = next) {
			next = LIST_NEXT(socket, link);
			if (is_delivered(socket) || late)
				iwarp_socket_destroy(socket);
		}
		if (LIST_EMPTY(&iwarp_dev(dev)->sockets))
			return;
		nanosleep(&nap, NULL);
	}
}

int
iwarp_send_frame(struct iwarp_socket *socket, const uint8_t *bytes, size_t length)
{
	ssize_t written = send(socket->watch.fd, bytes, length, MSG_NOSIGNAL);

	/* An empty socket takes far more than a frame. */
	if (written < 0)
		return -errno;
	return (size_t)written == length ? 0 : -ENOBUFS;
}

int
iwarp_read_frame(struct iwarp_socket *socket, bool is_reply, const char **why)
{
	for (;;) {
		int size = mpa_frame_parse(socket->bytes, socket->length, is_reply, &socket->frame,
					   why);
		ssize_t got;

		if (size < 0 || (size_t)size <= socket->length)
			return RTE_MIN(size, 0);
		got = recv(socket->watch.fd, socket->bytes + socket->length, size - socket->length,
			   0);
		if (got <= 0) {
			int error = got < 0 ? errno : ECONNRESET;

			*why = error == ECONNRESET ? "the peer closed the connection before its "
						     "MPA frame was whole"
						   : strerror(error);
			return -error;
		}
		socket->length += got;
	}
}

struct rnic_peer
iwarp_peer(const struct iwarp_socket *socket)
{
	struct sockaddr_storage local = {0}, remote = {0};
	struct rnic_peer peer;

	getsockname(socket->watch.fd, (struct sockaddr *)&local, &(socklen_t){sizeof(local)});
	getpeername(socket->watch.fd, (struct sockaddr *)&remote, &(socklen_t){sizeof(remote)});
	peer = (struct rnic_peer){rnic_addr_from_sockaddr(&local),
				  rnic_addr_from_sockaddr(&remote)};
	mpa_peer(&socket->frame, socket->dev->dev.info.max_initiator_depth, &peer);
	return peer;
}

struct mpa_offer
iwarp_offer(const struct rnic_conn_param *param)
{
	return (struct mpa_offer){
		.revision = 2,
		.crc = true,
		.rtr = IWARP_ALL_RTR,
		.initiator_depth = param->initiator_depth,
		.responder_depth = param->responder_depth,
		.private_data = param->private_data,
		.private_data_len = param->private_data_len,
	};
}
