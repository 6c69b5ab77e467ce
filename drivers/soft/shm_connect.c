/* SPDX-License-Identifier: BSD-3-Clause
 * link=shm: connections by address and port.
 *
 * A listener is a socket named after its port, which only tells callers its device's LID. The rest
 * goes over the channels between the two devices, so a connection takes no descriptor:
 *
 *   connect  -- SHM_CM_REQUEST ------------>  accept
 *            <-- SHM_OPEN, SHM_CM_ACCEPT ---
 *            -- SHM_OPEN ------------------>
 */

#include <stdlib.h>
#include <unistd.h>

#include <rte_bitops.h>

#include "base/addr.h"
#include "shm.h"

/* IANA's dynamic ports. */
#define FIRST_FREE_PORT 49152
#define LAST_FREE_PORT  65535
#define RETRY_MS        1
#define LAST_WORDS_MS   100

/* The question which device has a port, and the QPs that wait for the answer. */
struct shm_lookup {
	struct rnic_watch watch;
	struct shm_dev *dev;
	uint16_t port;
	struct shm_qps qps;
	LIST_ENTRY(shm_lookup) link;
};

struct shm_attempt {
	struct shm_qp *qp;
	struct rnic_timer deadline, retry;
	uint64_t retry_until; /* while nothing listens */
	struct shm_lookup *lookup;
	struct shm_qps *queue; /* the lookup's, or the device's `asking`; NULL for an acceptor */
	uint16_t lid;
	struct rnic_conn_param param;
	struct shm_message request;
};

/* A request that awaits the program's answer. */
struct shm_caller {
	uint16_t lid;
	uint32_t qp_num, id, path_mtu;
};

static void
close_lookup(struct shm_lookup *lookup)
{
	rnic_loop_remove(lookup->dev->host.loop, &lookup->watch);
	close(lookup->watch.fd);
	LIST_REMOVE(lookup, link);
	free(lookup);
}

/* `queue` may be NULL. */
static void
move_to(struct shm_qp *qp, struct shm_qps *queue)
{
	struct shm_attempt *attempt = qp->attempt;

	if (attempt->queue)
		TAILQ_REMOVE(attempt->queue, qp, waiting);
	if (attempt->lookup && TAILQ_EMPTY(attempt->queue))
		close_lookup(attempt->lookup);
	attempt->lookup = NULL;
	attempt->queue = queue;
	if (queue)
		TAILQ_INSERT_TAIL(queue, qp, waiting);
}

void
shm_end_attempt(struct shm_qp *qp)
{
	if (!qp->attempt)
		return;
	move_to(qp, NULL);
	rnic_loop_cancel_timer(qp->qp.qp.dev->loop, &qp->attempt->deadline);
	rnic_loop_cancel_timer(qp->qp.qp.dev->loop, &qp->attempt->retry);
	free(qp->attempt);
	qp->attempt = NULL;
}

/* `peer` is NULL unless it answered. */
static void
give_up(struct shm_qp *qp, int error, const struct rnic_peer *peer, const char *reason)
{
	const struct rnic_closure why = {
		.type = error == -ECONNREFUSED || error == -ECONNRESET ? RNIC_EVENT_REJECTED
								       : RNIC_EVENT_UNREACHABLE,
		.error = error,
		.peer = peer,
	};

	soft_hold(qp->qp.home);
	shm_end_attempt(qp);
	soft_qp_close(&qp->qp, &why, "%s", reason);
	/* The lanes of a QP that has started are in use further up; an errand ends them. */
	if (!qp->qp.eng.link)
		shm_conn_leave(&qp->conn);
	soft_release(qp->qp.home);
}

static void
timed_out(struct rnic_timer *timer)
{
	give_up(container_of(timer, struct shm_attempt, deadline)->qp, -ETIMEDOUT, NULL,
		"the peer did not answer in time");
}

static int
begin_attempt(struct shm_qp *qp, const struct rnic_conn_param *param)
{
	struct rnic_dev *dev = qp->qp.qp.dev;

	qp->attempt = calloc(1, sizeof(*qp->attempt));
	if (!qp->attempt)
		return RNIC_FAIL(ENOMEM, "%s: out of memory for a connection", dev->info.name);
	qp->attempt->qp = qp;
	qp->attempt->param = *param;
	qp->attempt->deadline.expired = timed_out;
	rnic_loop_set_timer(dev->loop, &qp->attempt->deadline, rnic_deadline_ms(param->timeout_ms));
	return 0;
}

static void
put_private_data(struct shm_message *message, const void *data, uint32_t length)
{
	message->cm.private_data_len = length;
	if (length)
		memcpy(message->cm.private_data, data, length);
}

static struct shm_message
describe(const struct rnic_qp *qp, enum shm_message_type type, const struct rnic_conn_param *param)
{
	struct shm_message message = {.type = type, .from_qp = qp->num};

	message.cm.initiator_depth = qp->initiator_depth;
	message.cm.responder_depth = qp->responder_depth;
	message.cm.path_mtu = qp->path_mtu;
	put_private_data(&message, param->private_data, param->private_data_len);
	return message;
}

static struct rnic_peer
read_peer(const struct shm_message *message)
{
	struct rnic_peer peer = {
		.initiator_depth = message->cm.initiator_depth,
		.responder_depth = message->cm.responder_depth,
		.private_data_len = message->cm.private_data_len,
	};

	memcpy(peer.private_data, message->cm.private_data, peer.private_data_len);
	return peer;
}

/* The end that connects has no port of its own, so its QP's number stands in for one. */
static struct rnic_addr
caller_addr(struct rnic_addr listener, uint32_t qp_num)
{
	listener.port = FIRST_FREE_PORT + qp_num % (LAST_FREE_PORT - FIRST_FREE_PORT + 1);
	return listener;
}

static void
agree_mtu(struct rnic_qp *qp, uint32_t mtu)
{
	if (mtu >= SHM_MIN_MTU && rte_is_power_of_2(mtu))
		qp->path_mtu = RTE_MIN(qp->path_mtu, mtu);
}

/* The side that connects */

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
			give_up(qp, -EPROTO, NULL, "the listener runs another release of rnic");
		} else if (ret < 0) {
			give_up(qp, -ECONNREFUSED, NULL, "nothing listens there any more");
		} else {
			int error;

			qp->attempt->lid = (uint16_t)hello.hello.lid;
			move_to(qp, &dev->asking);
			error = shm_host_send(&dev->host, qp->attempt->lid, &qp->attempt->request);
			if (error < 0)
				give_up(qp, error, NULL, strerror(-error));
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
		close_lookup(lookup);
	else
		*out = lookup;
	return ret;
}

/* Whether the address is this host's, which it is if the kernel lets a socket have it. */
static bool
is_local(struct rnic_addr addr)
{
	struct sockaddr_storage sockaddr;
	socklen_t size;
	bool local;
	int fd;

	if (rnic_addr_is_any(&addr) || rnic_addr_is_loopback(&addr))
		return true;
	addr.port = 0;
	size = rnic_addr_to_sockaddr(&addr, &sockaddr);
	fd = socket(sockaddr.ss_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	if (fd < 0)
		return false;
	local = bind(fd, (struct sockaddr *)&sockaddr, size) == 0;
	close(fd);
	return local;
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
		move_to(qp, &lookup->qps);
		attempt->lookup = lookup;
	} else if (ret == -EAGAIN ||
		   (ret == -ECONNREFUSED && rnic_now_ns() < attempt->retry_until)) {
		rnic_loop_set_timer(dev->host.loop, retry, rnic_deadline_ms(RETRY_MS));
	} else if (ret == -ECONNREFUSED || ret == -EACCES) {
		give_up(qp, -ECONNREFUSED, NULL, "no process of this user listens there");
	} else {
		give_up(qp, ret, NULL, strerror(-ret));
	}
}

int
shm_connect(struct rnic_qp *handle, const struct rnic_addr *peer,
	    const struct rnic_conn_param *param)
{
	struct shm_qp *qp = shm_qp(handle);
	int ret = begin_attempt(qp, param);

	if (ret < 0)
		return ret;
	qp->by_address = true;
	qp->attempt->request = describe(handle, SHM_CM_REQUEST, param);
	qp->attempt->request.id = arc4random();
	qp->attempt->request.cm.addr = *peer;
	qp->attempt->retry.expired = find_listener_device;
	qp->attempt->retry_until = rnic_deadline_ms(param->listener_wait_ms);
	if (is_local(*peer))
		find_listener_device(&qp->attempt->retry);
	else
		give_up(qp, -EHOSTUNREACH, NULL,
			"link=shm reaches only this host; use link=iwarp or link=roce");
	return 0;
}

static void
take_accept(struct shm_qp *qp, const struct shm_message *message)
{
	struct rnic_qp *handle = &qp->qp.qp;
	const struct shm_attempt attempt = *qp->attempt;
	struct rnic_peer peer = read_peer(message);
	int ret;

	peer.addr = attempt.request.cm.addr;
	peer.local = caller_addr(peer.addr, handle->num);
	soft_hold(qp->qp.home);
	shm_end_attempt(qp);
	handle->initiator_depth = RTE_MIN(handle->initiator_depth, peer.responder_depth);
	agree_mtu(handle, message->cm.path_mtu);
	soft_qp_agree(&qp->qp);
	ret = shm_conn_connect(&qp->conn, attempt.lid, message->from_qp, &attempt.param);
	if (ret < 0)
		give_up(qp, ret, NULL, strerror(-ret));
	else
		rnic_report_established(handle, &peer);
	/* The acceptor's lane came first, so it has been closed again. */
	if (ret == 0 && !qp->conn.joined)
		shm_peer_left(&qp->conn, false);
	soft_release(qp->qp.home);
}

static void
take_answer(struct shm_host *host, uint16_t lid, const struct shm_message *message)
{
	struct shm_conn *conn = shm_host_find(host, message->to_qp);
	struct shm_qp *qp = conn ? container_of(conn, struct shm_qp, conn) : NULL;
	struct rnic_peer peer = read_peer(message);

	if (!qp || !qp->attempt || qp->attempt->lid != lid ||
	    qp->attempt->request.id != message->id)
		return;
	if (message->type == SHM_CM_ACCEPT)
		take_accept(qp, message);
	else if (message->type == SHM_CM_REJECT)
		give_up(qp, -ECONNREFUSED, &peer, "the peer rejected the request");
	else
		give_up(qp, -ECONNREFUSED, NULL, "nothing listens there, or its backlog is full");
}

static void
listener_gone(struct rnic_timer *timer)
{
	give_up(container_of(timer, struct shm_attempt, deadline)->qp, -ECONNRESET, NULL,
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

/* The side that listens */

static void
tell_lid(struct shm_door *door, int fd)
{
	struct shm_message hello = shm_host_hello(door->host);

	shm_socket_send(fd, &hello, -1);
	close(fd);
}

int
shm_listen(struct rnic_listener *handle)
{
	struct shm_listener *listener = (struct shm_listener *)handle;
	struct shm_dev *dev = shm_dev(handle->dev);
	struct rnic_addr *addr = &handle->addr;
	int ret;

	if (!is_local(*addr))
		ret = -EADDRNOTAVAIL;
	else if (addr->port)
		ret = shm_socket_listen(SHM_NAME_PORT, addr->port);
	else
		ret = shm_socket_listen_any(SHM_NAME_PORT, FIRST_FREE_PORT, LAST_FREE_PORT,
					    &addr->port);
	if (ret < 0)
		return RNIC_FAIL(-ret, "%s: cannot listen on %s: %s", handle->dev->info.name,
				 RNIC_ADDR_TEXT(addr), strerror(-ret));
	listener->door.entered = tell_lid;
	ret = shm_door_open(&listener->door, &dev->host, ret);
	if (ret == 0)
		LIST_INSERT_HEAD(&dev->listeners, listener, link);
	return ret;
}

void
shm_unlisten(struct rnic_listener *handle)
{
	struct shm_listener *listener = (struct shm_listener *)handle;

	shm_door_close(&listener->door);
	LIST_REMOVE(listener, link);
}

static struct rnic_listener *
find_listener(struct shm_dev *dev, const struct rnic_addr *addr)
{
	struct shm_listener *each;

	LIST_FOREACH(each, &dev->listeners, link) {
		const struct rnic_addr *own = &each->listener.addr;

		if (own->port == addr->port &&
		    (rnic_addr_is_any(own) || rnic_addr_same_ip(own, addr)))
			return &each->listener;
	}
	return NULL;
}

static void
take_request(struct shm_dev *dev, uint16_t lid, const struct shm_message *message)
{
	struct shm_message no = {SHM_CM_NO_ENTRY, message->id, .to_qp = message->from_qp};
	struct rnic_listener *listener = find_listener(dev, &message->cm.addr);
	struct shm_caller *caller = listener ? malloc(sizeof(*caller)) : NULL;
	struct rnic_peer peer = read_peer(message);

	peer.local = message->cm.addr;
	peer.addr = caller_addr(peer.local, message->from_qp);
	if (caller) {
		*caller = (struct shm_caller){lid, message->from_qp, message->id,
					      message->cm.path_mtu};
		if (rnic_report_request(listener, caller, &peer) == 0)
			return;
	}
	free(caller);
	shm_host_send(&dev->host, lid, &no);
}

int
shm_accept(struct rnic_qp *handle, void *conn, const struct rnic_conn_param *param)
{
	struct shm_qp *qp = shm_qp(handle);
	struct shm_caller *caller = conn;
	struct shm_message accept;
	int ret = begin_attempt(qp, param);

	if (ret < 0)
		return ret;
	soft_hold(qp->qp.home);
	agree_mtu(handle, caller->path_mtu);
	soft_qp_agree(&qp->qp);
	accept = describe(handle, SHM_CM_ACCEPT, param);
	accept.id = caller->id;
	accept.to_qp = caller->qp_num;
	ret = shm_conn_connect(&qp->conn, caller->lid, caller->qp_num, param);
	qp->by_address = ret == 0;
	if (ret < 0)
		shm_end_attempt(qp);
	else if (!qp->conn.tx || shm_host_send(&shm_dev(handle->dev)->host, caller->lid, &accept))
		shm_peer_left(&qp->conn, true);
	soft_release(qp->qp.home);
	if (ret == 0)
		free(caller);
	return ret;
}

void
shm_reject(struct rnic_dev *dev, void *conn, const void *private_data, uint32_t length)
{
	struct shm_caller *caller = conn;
	struct shm_message reject = {SHM_CM_REJECT, caller->id, .to_qp = caller->qp_num};

	put_private_data(&reject, private_data, length);
	shm_host_send(&shm_dev(dev)->host, caller->lid, &reject);
	free(caller);
}

/* Both sides */

void
shm_take_cm_message(struct shm_host *host, uint16_t lid, const struct shm_message *message)
{
	if (message->type == SHM_CM_REQUEST)
		take_request(container_of(host, struct shm_dev, host), lid, message);
	else
		take_answer(host, lid, message);
}

void
shm_peer_joined(struct shm_conn *conn)
{
	struct shm_qp *qp = container_of(conn, struct shm_qp, conn);

	if (qp->attempt) {
		shm_end_attempt(qp);
		rnic_report_established(&qp->qp.qp, NULL);
	}
}

/* As in verbs, a QP that connected out of band stays open, and its next request fails. */
void
shm_peer_left(struct shm_conn *conn, bool died)
{
	struct shm_qp *qp = container_of(conn, struct shm_qp, conn);
	const struct rnic_closure why = {RNIC_EVENT_DISCONNECTED, died ? -ECONNRESET : 0};

	if (qp->attempt) {
		give_up(qp, -ECONNRESET, NULL, "the peer no longer wants the connection");
	} else if (qp->by_address) {
		shm_conn_settle(conn);
		soft_qp_close(&qp->qp, &why, "%s",
			      died ? "the peer's process has gone"
				   : "the peer closed the connection");
	}
}
