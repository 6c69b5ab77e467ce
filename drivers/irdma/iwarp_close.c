/* SPDX-License-Identifier: BSD-3-Clause
 * The ends of a connection that the card has: orderly, by a Terminate, by a reset from either side,
 * and by a timer (Linux: irdma_process_aeq()).
 */

#include "iwarp.h"

/* For the peer to end its half of the connection, which is then reset. */
#define CLOSE_MS     3000
#define TERMINATE_MS 1000

static void
abort_qp(struct irdma_iwarp_qp *qp)
{
	irdma_qp_abort(&qp->qp.path.hw);
}

static void
waited_enough(struct rnic_timer *timer)
{
	abort_qp(container_of(timer, struct irdma_iwarp_qp, closing));
}

/* The card refuses if the connection has ended meanwhile. */
static void
begin_ending(struct irdma_iwarp_qp *qp, enum irdma_qp_state state, struct irdma_command *command)
{
	if (irdma_qp_enter(&qp->qp, state, command, "end a connection") < 0) {
		abort_qp(qp);
		return;
	}
	qp->closing.expired = waited_enough;
	rnic_loop_set_timer(
		qp->qp.path.hw.qp.dev->loop, &qp->closing,
		rnic_deadline_ms(state == IRDMA_QP_STATE_CLOSING ? CLOSE_MS : TERMINATE_MS));
}

static void
close_in_order(struct irdma_iwarp_qp *qp, const char *reason)
{
	struct irdma_command command = irdma_qp_command(&qp->qp);

	rnic_report_closed(&qp->qp.path.hw.qp, &(struct rnic_closure){RNIC_EVENT_DISCONNECTED},
			   "%s", reason);
	if (qp->qp.state == IRDMA_QP_STATE_RTS)
		begin_ending(qp, IRDMA_QP_STATE_CLOSING, &command);
	else if (qp->qp.state == IRDMA_QP_STATE_IDLE)
		abort_qp(qp);
}

static void
enter_terminate(struct irdma_iwarp_qp *qp, enum irdma_term_action action, size_t length)
{
	struct irdma_command command = irdma_qp_command(&qp->qp);

	irdma_put(&command, IRDMA_CQPSQ_QP_TERMACT, action);
	irdma_put(&command, IRDMA_CQPSQ_QP_TERMLEN, length);
	begin_ending(qp, IRDMA_QP_STATE_TERMINATE, &command);
}

void
irdma_iwarp_terminate(struct irdma_iwarp_qp *qp, enum rdmap_cause cause)
{
	if (qp->qp.state != IRDMA_QP_STATE_RTS) {
		abort_qp(qp);
		return;
	}
	irdma_iwarp(qp->qp.path.hw.qp.dev)->counters.terminates_sent++;
	irdma_mark_failed_receive(&qp->qp);
	enter_terminate(qp, IRDMAQP_TERM_SEND_TERM_ONLY,
			irdma_write_terminate(irdma_iwarp_buffer(qp)->q2, cause));
}

static void
take_terminate(struct irdma_iwarp_qp *qp)
{
	struct rnic_qp *base = &qp->qp.path.hw.qp;
	char reason[RNIC_REASON_SIZE];
	struct rnic_closure why = irdma_read_terminate(irdma_iwarp_buffer(qp)->q2, reason);

	irdma_iwarp(base->dev)->counters.terminates_received++;
	rnic_report_closed(base, &why, "%s", reason);
	abort_qp(qp);
}

static void
lose_connection(struct irdma_iwarp_qp *qp, int error, const char *reason)
{
	rnic_report_closed(&qp->qp.path.hw.qp,
			   &(struct rnic_closure){RNIC_EVENT_DISCONNECTED, error}, "%s", reason);
	abort_qp(qp);
}

static void
take_failure(struct irdma_iwarp_qp *qp, const struct irdma_qp_event *event)
{
	if (qp->qp.state == IRDMA_QP_STATE_TERMINATE)
		return;
	irdma_report_failure(&qp->qp, event);
	if (IRDMA_GET(IRDMA_AEQE_IWSTATE, event->entry) == IRDMA_QP_STATE_RTS)
		irdma_iwarp_terminate(qp, irdma_terminate_cause(event));
	else
		abort_qp(qp);
}

void
irdma_iwarp_take_event(struct irdma_qp *common, const struct irdma_qp_event *event)
{
	struct irdma_iwarp_qp *qp = irdma_iwarp_qp(&common->path.hw.qp);
	uint32_t tcp_state = IRDMA_GET(IRDMA_AEQE_TCPSTATE, event->entry);

	if (tcp_state == IRDMA_TCP_STATE_CLOSED || tcp_state == IRDMA_TCP_STATE_TIME_WAIT)
		qp->tcp_open = false;
	switch (event->code) {
	case IRDMA_AE_RESET_NOT_SENT:
		break;
	case IRDMA_AE_LLP_FIN_RECEIVED:
	case IRDMA_AE_RDMAP_ROE_BAD_LLP_CLOSE: /* a FIN while requests are under way */
		close_in_order(qp, "the peer disconnected");
		break;
	case IRDMA_AE_LLP_CLOSE_COMPLETE:
		lose_connection(qp, 0, "the peer disconnected");
		break;
	case IRDMA_AE_LLP_CONNECTION_RESET:
		lose_connection(qp, -ECONNRESET, "the peer reset the connection");
		break;
	case IRDMA_AE_LLP_TOO_MANY_RETRIES:
		lose_connection(qp, -ETIMEDOUT, "the peer stopped answering");
		break;
	case IRDMA_AE_BAD_CLOSE:
	case IRDMA_AE_RESET_SENT:
		lose_connection(qp, -ECONNABORTED, "the card reset the connection");
		break;
	case IRDMA_AE_LLP_TERMINATE_RECEIVED:
		take_terminate(qp);
		break;
	case IRDMA_AE_TERMINATE_SENT:
		if (common->state == IRDMA_QP_STATE_TERMINATE)
			enter_terminate(qp, IRDMAQP_TERM_SEND_FIN_ONLY, 0);
		break;
	default:
		take_failure(qp, event);
	}
}

void
irdma_iwarp_disconnect(struct rnic_qp *base)
{
	/* A failure that came first is the better reason. */
	irdma_take_async_events(irdma_card(base->dev));
	if (!irdma_qp(base)->path.hw.released)
		close_in_order(irdma_iwarp_qp(base), "this end disconnected");
}

int
irdma_iwarp_drain(struct rnic_qp *base, uint64_t deadline)
{
	struct irdma_iwarp_qp *qp = irdma_iwarp_qp(base);

	while (!qp->qp.path.hw.released && qp->closing.pending &&
	       rnic_dev_wait(base->dev, deadline))
		;
	abort_qp(qp);
	return 0;
}
