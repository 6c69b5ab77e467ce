/* SPDX-License-Identifier: BSD-3-Clause
 * link=iwarp: the side that connects.
 */

#include "base/addr.h"
#include "iwarp.h"

/* `peer` is NULL unless it answered. */
static void
give_up(struct iwarp_socket *socket, int error, const struct rnic_peer *peer, const char *reason)
{
	const struct rnic_closure why = {
		.type = error == -ECONNREFUSED || error == -ECONNRESET ? RNIC_EVENT_REJECTED
								       : RNIC_EVENT_UNREACHABLE,
		.error = error,
		.peer = peer,
	};
	struct soft_qp *qp = &socket->qp->qp;

	soft_hold(qp->home);
	iwarp_socket_destroy(socket);
	soft_qp_close(qp, &why, "%s", reason);
	soft_release(qp->home);
}

static void
timed_out(struct rnic_timer *timer)
{
	give_up(container_of(timer, struct iwarp_socket, deadline), -ETIMEDOUT, NULL,
		"the peer did not answer in time");
}

static void
reply_ready(struct rnic_watch *watch, uint32_t events __rte_unused)
{
	struct iwarp_socket *socket = container_of(watch, struct iwarp_socket, watch);
	struct soft_cq *home = socket->qp->qp.home;
	struct mpa_terms terms;
	const char *why;
	int ret = iwarp_read_frame(socket, true, &why);

	if (ret == -EAGAIN)
		return;
	if (ret < 0) {
		give_up(socket, ret, NULL, why);
	} else if (socket->frame.rejected) {
		struct rnic_peer peer = iwarp_peer(socket);

		give_up(socket, -ECONNREFUSED, &peer, "the peer rejected the request");
	} else if ((why = mpa_conclude(&socket->offer, &socket->frame, &terms))) {
		give_up(socket, -EPROTO, NULL, why);
	} else {
		rnic_loop_remove(socket->dev->dev.loop, watch);
		soft_hold(home);
		iwarp_establish(socket, &terms, true);
		soft_release(home);
	}
}

static void
tcp_failed(struct iwarp_socket *socket, int error)
{
	give_up(socket, error, NULL,
		error == -ECONNREFUSED ? "nothing listens there" : strerror(-error));
}

static void
tcp_ready(struct rnic_watch *watch, uint32_t events __rte_unused)
{
	struct iwarp_socket *socket = container_of(watch, struct iwarp_socket, watch);
	/* If connecting has failed, this says why. */
	int ret = iwarp_send_frame(socket, socket->bytes, socket->length)
			  ?: rnic_loop_modify(socket->dev->dev.loop, watch, EPOLLIN);

	socket->length = 0;
	watch->ready = reply_ready;
	if (ret < 0)
		tcp_failed(socket, ret);
}

int
iwarp_connect(struct rnic_qp *handle, const struct rnic_addr *peer,
	      const struct rnic_conn_param *param)
{
	struct iwarp_qp *qp = (struct iwarp_qp *)handle;
	struct soft_dev *dev = soft_dev(handle->dev);
	struct sockaddr_storage address;
	socklen_t size = rnic_addr_to_sockaddr(peer, &address);
	struct iwarp_socket *socket;
	int fd = iwarp_open(dev, &address);
	int ret = fd < 0 ? fd : iwarp_socket_create(dev, fd, &socket);

	if (ret < 0)
		return ret;
	socket->qp = qp;
	qp->socket = socket;
	socket->offer = iwarp_offer(param);
	socket->length = mpa_request(&socket->offer, socket->bytes);
	if (connect(fd, (struct sockaddr *)&address, size) < 0 && errno != EINPROGRESS) {
		tcp_failed(socket, -errno);
		return 0;
	}
	socket->watch.ready = tcp_ready;
	ret = rnic_loop_add(dev->dev.loop, &socket->watch, EPOLLOUT);
	if (ret < 0) {
		iwarp_socket_destroy(socket);
		return ret;
	}
	socket->deadline.expired = timed_out;
	rnic_loop_set_timer(dev->dev.loop, &socket->deadline, rnic_deadline_ms(param->timeout_ms));
	return 0;
}
