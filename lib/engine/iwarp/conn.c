/* SPDX-License-Identifier: BSD-3-Clause
 * The life of an iWARP connection, and its socket.
 */

#include "conn.h"

#include <stdlib.h>
#include <sys/socket.h>

#include <rte_bitops.h>
#include <rte_common.h>

#include "base/log.h"

#define MIN_ULPDU 128U
/* The longest whose FPDU needs no padding. */
#define MAX_ULPDU (MPA_MAX_ULPDU - 2U)

bool
iwarp_backlog_add(struct iwarp_backlog *backlog, const uint8_t *bytes, size_t length)
{
	uint8_t *grown;

	if (length == 0)
		return true;
	grown = realloc(backlog->bytes, backlog->end + length);
	if (!grown)
		return false;
	memcpy(grown + backlog->end, bytes, length);
	backlog->bytes = grown;
	backlog->end += length;
	return true;
}

void
iwarp_backlog_drop(struct iwarp_backlog *backlog, size_t length)
{
	backlog->start += length;
	if (backlog->start == backlog->end) {
		free(backlog->bytes);
		*backlog = (struct iwarp_backlog){0};
	}
}

struct eng_iwarp_buffers *
eng_iwarp_buffers_create(void)
{
	struct eng_iwarp_buffers *buffers = malloc(sizeof(*buffers));

	if (!buffers)
		rnic_log_error(ENOMEM, "out of memory for iWARP buffers");
	return buffers;
}

void
eng_iwarp_buffers_destroy(struct eng_iwarp_buffers *buffers)
{
	free(buffers);
}

/* Takes the whole FPDUs at the start of `bytes`, and returns their size. */
static size_t
take_fpdus(struct eng_iwarp *conn, const uint8_t *bytes, size_t length, bool *held)
{
	size_t taken = 0;

	while (length - taken >= MPA_LENGTH_SIZE && conn->qp && !conn->fault.found) {
		size_t size = mpa_fpdu_size(mpa_ulpdu_length(bytes + taken));

		if (size > length - taken)
			break;
		*held = !iwarp_take_fpdu(conn, bytes + taken);
		if (*held)
			break;
		conn->stats.rx_fpdus++;
		taken += size;
	}
	return taken;
}

static void
end_stream(struct eng_iwarp *conn, int error)
{
	char reason[RNIC_REASON_SIZE] = "the peer closed the connection";

	if (!error && iwarp_backlog_size(&conn->rx.backlog))
		error = ECONNRESET;
	if (error)
		snprintf(reason, sizeof(reason), "the connection broke: %s", strerror(error));
	eng_qp_close(conn->qp, &(struct eng_closure){.type = RNIC_EVENT_DISCONNECTED,
						     .error = -error,
						     .by_peer = true,
						     .reason = reason});
}

/* The backlog holds less than one FPDU. */
static void
read_batch(struct eng_iwarp *conn, bool *held)
{
	struct iwarp_backlog *backlog = &conn->rx.backlog;
	size_t length = iwarp_backlog_size(backlog), taken;
	uint8_t *bytes = conn->conf.buffers->rx;
	ssize_t got = recv(conn->conf.fd, bytes + length, IWARP_BATCH, MSG_DONTWAIT);

	if (got < 0 && errno == EAGAIN && !conn->tx.error) {
		conn->rx.readable = conn->rx.may_have_ended = false;
		return;
	}
	if (got <= 0) {
		end_stream(conn, conn->tx.error ?: got < 0 ? errno : 0);
		return;
	}
	/* A short read has emptied the socket, but the stream's end brings no further event. */
	conn->rx.readable = got == IWARP_BATCH || conn->rx.may_have_ended || conn->tx.error;
	conn->stats.rx_bytes += got;
	if (length) {
		memcpy(bytes, backlog->bytes + backlog->start, length);
		iwarp_backlog_drop(backlog, length);
	}
	length += got;
	taken = take_fpdus(conn, bytes, length, held);
	if (conn->qp && !iwarp_backlog_add(backlog, bytes + taken, length - taken))
		end_stream(conn, ENOMEM);
}

bool
iwarp_receive(struct eng_iwarp *conn)
{
	struct iwarp_backlog *backlog = &conn->rx.backlog;
	bool held = false;

	if (iwarp_backlog_size(backlog))
		iwarp_backlog_drop(backlog, take_fpdus(conn, backlog->bytes + backlog->start,
						       iwarp_backlog_size(backlog), &held));
	for (int reads = 0; conn->qp && conn->rx.readable && !held && !conn->fault.found; reads++) {
		/* The caller can post receives again, and use the data while it is in the cache. */
		if (reads == IWARP_TURN / IWARP_BATCH ||
		    (reads && eng_cq_satisfied(conn->qp->conf.recv_cq)))
			return true;
		read_batch(conn, &held);
	}
	return false;
}

/* The QP's turn reads first, since it may be this process that has been stopped. */
static void
silence_expired(struct rnic_timer *timer)
{
	eng_iwarp_ready(container_of(timer, struct eng_iwarp, silence.timer), EPOLLIN);
}

/* A stopped peer's kernel still acknowledges, so TCP never gives up. This may close the QP. */
static void
watch_silence(struct eng_iwarp *conn)
{
	const uint64_t longest = ENG_IWARP_SILENCE_MS * RNIC_NS_PER_MS;
	uint64_t bytes = conn->stats.rx_bytes, now = conn->conf.clock();
	struct eng_qp *qp = conn->qp;

	/* The answer may lie behind a message that our own full CQ holds back. */
	if (conn->silence.since == 0 || bytes != conn->silence.bytes || conn->tx.blocked ||
	    qp->recv_room.queue) {
		conn->silence.since = now;
		conn->silence.bytes = bytes;
	}
	/* Only the timer's turn is sure to have read the socket. */
	if (conn->silence.timer.pending)
		return;
	if (now - conn->silence.since >= longest)
		eng_sq_fail(qp, qp->sq.oldest_fetch, RNIC_STATUS_RETRY_EXCEEDED, ENG_FAULT_NONE);
	else
		rnic_timer_set(&qp->conf.worker->timers, &conn->silence.timer,
			       conn->silence.since + longest);
}

static void
end_silence(struct eng_iwarp *conn)
{
	conn->silence.since = 0;
	rnic_timer_cancel(&conn->qp->conf.worker->timers, &conn->silence.timer);
}

static void
run(struct eng_qp *qp)
{
	struct eng_iwarp *conn = qp->conn;
	bool more, was_broken = conn->tx.error;

	if (unlikely(!conn->tx.open))
		conn->rx.readable = true;
	more = iwarp_receive(conn);
	if (conn->qp)
		more |= (conn->conf.clock && iwarp_awaits_more(conn)) || iwarp_transmit(conn);
	if (!conn->qp)
		return;
	eng_sq_retire(qp);
	if (unlikely(conn->fault.found) && (!iwarp_answers_due(conn) || conn->tx.error)) {
		iwarp_close_on_fault(conn);
		return;
	}
	/* What the peer sent before it went away may say why. */
	if (unlikely(conn->tx.error) && !was_broken)
		more = conn->rx.readable = true;
	if (more)
		eng_qp_schedule(qp);
	if (qp->sq.fetching && conn->conf.clock)
		watch_silence(conn);
	else if (conn->silence.since)
		end_silence(conn);
}

static void
stop(struct eng_qp *qp, const struct eng_closure *why)
{
	struct eng_iwarp *conn = qp->conn;

	iwarp_unstage(conn, 0);
	end_silence(conn);
	conn->qp = NULL;
	if (why && why->type == RNIC_EVENT_QP_ERROR && !why->by_peer &&
	    !conn->conf.manual_terminate)
		eng_iwarp_terminate(conn, (uint16_t)why->link_code);
}

int
eng_iwarp_start(struct eng_qp *qp, const struct eng_iwarp_conf *conf, struct eng_iwarp **out)
{
	static const struct eng_link_ops link = {run, stop};
	/* A READ as RTR comes on top of the agreed depth. */
	uint32_t answers = rte_align32pow2(qp->responder_depth + 1);
	struct eng_iwarp *conn = eng_alloc_lines(sizeof(*conn) + answers * sizeof(*conn->answers));

	if (!conn)
		return RNIC_FAIL(ENOMEM, "out of memory for an iWARP connection");
	*conn = (struct eng_iwarp){
		.qp = qp, .conf = *conf, .silence.timer.expired = silence_expired};
	conn->conf.max_ulpdu = RTE_MAX(RTE_MIN(conf->max_ulpdu ?: MAX_ULPDU, MAX_ULPDU), MIN_ULPDU);
	conn->answer_mask = answers - 1;
	for (int queue = 0; queue < DDP_QUEUES; queue++)
		conn->tx.msn[queue] = conn->rx.msn[queue] = 1;
	conn->rx.fetch_msn = 1;
	/* The caller may have used up the socket's last event. */
	conn->rx.readable = conn->rx.may_have_ended = true;
	conn->tx.open = conf->initiator;
	conn->tx.rtr_due = conf->initiator && conf->rtr != MPA_RTR_NONE;
	eng_qp_start(qp, &link, conn);
	*out = conn;
	return 0;
}

void
eng_iwarp_ready(struct eng_iwarp *conn, uint32_t events)
{
	if (events & (EPOLLRDHUP | EPOLLHUP | EPOLLERR))
		conn->rx.may_have_ended = true;
	if (events & ~EPOLLOUT)
		conn->rx.readable = true;
	if (events & (EPOLLOUT | EPOLLHUP | EPOLLERR))
		conn->tx.blocked = false;
	if (conn->qp)
		eng_qp_schedule(conn->qp);
}

void
eng_iwarp_push(struct eng_iwarp *conn)
{
	if (conn->qp && conn->rush.holding)
		iwarp_transmit(conn);
}

const struct eng_iwarp_stats *
eng_iwarp_stats(const struct eng_iwarp *conn)
{
	return &conn->stats;
}

void
eng_iwarp_destroy(struct eng_iwarp *conn)
{
	if (!conn)
		return;
	free(conn->tx.backlog.bytes);
	free(conn->rx.backlog.bytes);
	free(conn);
}
