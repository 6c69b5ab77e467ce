/* SPDX-License-Identifier: BSD-3-Clause
 * link=shm: an attempt to connect by address, as both sides have it.
 */

#include <stdlib.h>
#include <unistd.h>

#include <rte_bitops.h>

#include "base/addr.h"
#include "shm_attempt.h"

void
shm_lookup_close(struct shm_lookup *lookup)
{
	rnic_loop_remove(lookup->dev->host.loop, &lookup->watch);
	close(lookup->watch.fd);
	LIST_REMOVE(lookup, link);
	free(lookup);
}

void
shm_attempt_move(struct shm_qp *qp, struct shm_qps *queue)
{
	struct shm_attempt *attempt = qp->attempt;

	if (attempt->queue)
		TAILQ_REMOVE(attempt->queue, qp, waiting);
	if (attempt->lookup && TAILQ_EMPTY(attempt->queue))
		shm_lookup_close(attempt->lookup);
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
	shm_attempt_move(qp, NULL);
	rnic_loop_cancel_timer(qp->qp.qp.dev->loop, &qp->attempt->deadline);
	rnic_loop_cancel_timer(qp->qp.qp.dev->loop, &qp->attempt->retry);
	free(qp->attempt);
	qp->attempt = NULL;
}

void
shm_give_up(struct shm_qp *qp, int error, const struct rnic_peer *peer, const char *reason)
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
	shm_give_up(container_of(timer, struct shm_attempt, deadline)->qp, -ETIMEDOUT, NULL,
		    "the peer did not answer in time");
}

int
shm_begin_attempt(struct shm_qp *qp, const struct rnic_conn_param *param)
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

void
shm_put_private_data(struct shm_message *message, const void *data, uint32_t length)
{
	message->cm.private_data_len = length;
	if (length)
		memcpy(message->cm.private_data, data, length);
}

struct shm_message
shm_describe(const struct rnic_qp *qp, enum shm_message_type type,
	     const struct rnic_conn_param *param)
{
	struct shm_message message = {.type = type, .from_qp = qp->num};

	message.cm.initiator_depth = qp->initiator_depth;
	message.cm.responder_depth = qp->responder_depth;
	message.cm.path_mtu = qp->path_mtu;
	shm_put_private_data(&message, param->private_data, param->private_data_len);
	return message;
}

struct rnic_peer
shm_read_peer(const struct shm_message *message)
{
	struct rnic_peer peer = {
		.initiator_depth = message->cm.initiator_depth,
		.responder_depth = message->cm.responder_depth,
		.private_data_len = message->cm.private_data_len,
	};

	memcpy(peer.private_data, message->cm.private_data, peer.private_data_len);
	return peer;
}

struct rnic_addr
shm_caller_addr(struct rnic_addr listener, uint32_t qp_num)
{
	listener.port =
		SHM_FIRST_FREE_PORT + qp_num % (SHM_LAST_FREE_PORT - SHM_FIRST_FREE_PORT + 1);
	return listener;
}

void
shm_agree_mtu(struct rnic_qp *qp, uint32_t mtu)
{
	if (mtu >= SHM_MIN_MTU && rte_is_power_of_2(mtu))
		qp->path_mtu = RTE_MIN(qp->path_mtu, mtu);
}

bool
shm_is_local(struct rnic_addr addr)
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

void
shm_take_cm_message(struct shm_host *host, uint16_t lid, const struct shm_message *message)
{
	if (message->type == SHM_CM_REQUEST)
		shm_take_request(container_of(host, struct shm_dev, host), lid, message);
	else
		shm_take_answer(host, lid, message);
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
		shm_give_up(qp, -ECONNRESET, NULL, "the peer no longer wants the connection");
	} else if (qp->by_address) {
		shm_conn_settle(conn);
		soft_qp_close(&qp->qp, &why, "%s",
			      died ? "the peer's process has gone"
				   : "the peer closed the connection");
	}
}
