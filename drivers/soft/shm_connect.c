/* SPDX-License-Identifier: BSD-3-Clause
 * link=shm: the side that connects by address.
 */

#include <stdlib.h>
#include <unistd.h>

#include "base/addr.h"
#include "shm_attempt.h"

#define RETRY_MS      1
#define LAST_WORDS_MS 100

static void
lookup_ready(struct rnic_watch *watch, uint32_t events __rte_unused)
{
	struct shm_lookup *lookup = container_of(watch, struct shm_lookup, watch);
	struct shm_dev *dev = lookup->dev;
	struct shm_message hello;
	int fd, ret = shm_socket_receive(watch->fd, &hello, &fd);

	if (fd >= 0)
		close(fd);
	if (ret == -EAGAIN)
		return;
	/* The last QP to leave frees the lookup. */
	for (struct shm_qp *qp = TAILQ_FIRST(&lookup->qps), *next; qp; qp = next) {
		next = TAILQ_NEXT(qp, waiting);
		if (ret == -EPROTO || (ret == 0 && hello.hello.version != SHM_VERSION)) {
			shm_give_up(qp, -EPROTO, NULL, "the listener runs another release of rnic");
		} else if (ret < 0) {
			shm_give_up(qp, -ECONNREFUSED, NULL, "nothing listens there any more");
		} else {
			int error;

			qp->attempt->lid = (uint16_t)hello.hello.lid;
			shm_attempt_move(qp, &dev->asking);
			error = shm_host_send(&dev->host, qp->attempt->lid, &qp->attempt->request);
			if (error < 0)
				shm_give_up(qp, error, NULL, strerror(-error));
		}
	}
}

static int
look_up(struct shm_dev *dev, uint16_t port, struct shm_lookup **out)
{
	struct shm_lookup *lookup;
	int ret;

	LIST_FOREACH(*out, &dev->lookups, link)
		if ((*out)->port == port)
			return 0;
	lookup = calloc(1, sizeof(*lookup));
	if (!lookup)
		return -ENOMEM;
	lookup->watch = (struct rnic_watch){shm_socket_connect(SHM_NAME_PORT, port), lookup_ready};
	if (lookup->watch.fd < 0) {
		ret = lookup->watch.fd;
		free(lookup);
		return ret;
	}
	lookup->dev = dev;
	lookup->port = port;
	TAILQ_INIT(&lookup->qps);
	LIST_INSERT_HEAD(&dev->lookups, lookup, link);
	ret = rnic_loop_add(dev->host.loop, &lookup->watch, EPOLLIN);
	if (ret < 0)
		shm_lookup_close(lookup);
	else
		*out = lookup;
	return ret;
}

static void
find_listener_device(struct rnic_timer *retry)
{
	struct shm_attempt *attempt = container_of(retry, struct shm_attempt, retry);
	struct shm_qp *qp = attempt->qp;
	struct shm_dev *dev = shm_dev(qp->qp.qp.dev);
	struct shm_lookup *lookup;
	int ret = look_up(dev, attempt->request.cm.addr.port, &lookup);

	if (ret == 0) {
		shm_attempt_move(qp, &lookup->qps);
		attempt->lookup = lookup;
	} else if (ret == -EAGAIN ||
		   (ret == -ECONNREFUSED && rnic_now_ns() < attempt->retry_until)) {
		rnic_loop_set_timer(dev->host.loop, retry, rnic_deadline_ms(RETRY_MS));
	} else if (ret == -ECONNREFUSED || ret == -EACCES) {
		shm_give_up(qp, -ECONNREFUSED, NULL, "no process of this user listens there");
	} else {
		shm_give_up(qp, ret, NULL, strerror(-ret));
	}
}

int
shm_connect(struct rnic_qp *handle, const struct rnic_addr *peer,
	    const struct rnic_conn_param *param)
{
	struct shm_qp *qp = shm_qp(handle);
	int ret = shm_begin_attempt(qp, param);

	if (ret < 0)
		return ret;
	qp->by_address = true;
	qp->attempt->request = shm_describe(handle, SHM_CM_REQUEST, param);
	qp->attempt->request.id = arc4random();
	qp->attempt->request.cm.addr = *peer;
	qp->attempt->retry.expired = find_listener_device;
	qp->attempt->retry_until = rnic_deadline_ms(param->listener_wait_ms);
	if (shm_is_local(*peer))
		find_listener_device(&qp->attempt->retry);
	else
		shm_give_up(qp, -EHOSTUNREACH, NULL,
			    "link=shm reaches only this host; use link=iwarp or link=roce");
	return 0;
}

static void
take_accept(struct shm_qp *qp, const struct shm_message *message)
{
	struct rnic_qp *handle = &qp->qp.qp;
	const struct shm_attempt attempt = *qp->attempt;
	struct rnic_peer peer = shm_read_peer(message);
	int ret;

	peer.addr = attempt.request.cm.addr;
	peer.local = shm_caller_addr(peer.addr, handle->num);
	soft_hold(qp->qp.home);
	shm_end_attempt(qp);
	handle->initiator_depth = RTE_MIN(handle->initiator_depth, peer.responder_depth);
	shm_agree_mtu(handle, message->cm.path_mtu);
	soft_qp_agree(&qp->qp);
	ret = shm_conn_connect(&qp->conn, attempt.lid, message->from_qp, &attempt.param);
	if (ret < 0)
		shm_give_up(qp, ret, NULL, strerror(-ret));
	else
		rnic_report_established(handle, &peer);
	/* The acceptor's lane came first, so it has been closed again. */
	if (ret == 0 && !qp->conn.joined)
		shm_peer_left(&qp->conn, false);
	soft_release(qp->qp.home);
}

void
shm_take_answer(struct shm_host *host, uint16_t lid, const struct shm_message *message)
{
	struct shm_conn *conn = shm_host_find(host, message->to_qp);
	struct shm_qp *qp = conn ? container_of(conn, struct shm_qp, conn) : NULL;
	struct rnic_peer peer = shm_read_peer(message);

	if (!qp || !qp->attempt || qp->attempt->lid != lid ||
	    qp->attempt->request.id != message->id)
		return;
	if (message->type == SHM_CM_ACCEPT)
		take_accept(qp, message);
	else if (message->type == SHM_CM_REJECT)
		shm_give_up(qp, -ECONNREFUSED, &peer, "the peer rejected the request");
	else
		shm_give_up(qp, -ECONNREFUSED, NULL,
			    "nothing listens there, or its backlog is full");
}

static void
listener_gone(struct rnic_timer *timer)
{
	shm_give_up(container_of(timer, struct shm_attempt, deadline)->qp, -ECONNRESET, NULL,
		    "the listener went away without an answer");
}

/* An answer that the peer sent before it went may still be unread, on its own channel. */
void
shm_host_lost(struct shm_host *host, uint16_t lid)
{
	struct shm_dev *dev = container_of(host, struct shm_dev, host);
	struct shm_qp *qp;

	TAILQ_FOREACH(qp, &dev->asking, waiting) {
		if (qp->attempt->lid == lid) {
			qp->attempt->deadline.expired = listener_gone;
			rnic_loop_set_timer(host->loop, &qp->attempt->deadline,
					    rnic_deadline_ms(LAST_WORDS_MS));
		}
	}
}
