/* SPDX-License-Identifier: BSD-3-Clause
 * The requester's listening half: acknowledgements, responses, timeouts and retries (9.7).
 *
 * `requester.unacked` walks the send queue as packets are acknowledged. Only its own response takes
 * it over a READ or an atomic; an acknowledgement beyond one means that the response was lost.
 *
 * The ACK timeout is hundreds of milliseconds, and a lost NAK or a lost last packet would cost that
 * much. So a silence of a few round trips leads to a probe: a resend that uses up no retry.
 */

#include <errno.h>

#include "internal.h"

#define RNR_RETRY_FOREVER 7
#define MAX_PROBES        24

static uint64_t
timeout_deadline(const struct eng_roce_requester *requester)
{
	return requester->waiting_since + rnic_ib_timeout_ns(requester->conf.ack_timeout);
}

static uint64_t
next_deadline(const struct eng_roce *link)
{
	const struct eng_roce_requester *requester = &link->requester;
	uint64_t patience = eng_window_patience(&requester->window) ?: link->port->patience;
	uint64_t deadline = timeout_deadline(requester);

	if (patience == 0 || requester->conf.retry_count == 0 || requester->probes >= MAX_PROBES)
		return deadline;
	return RTE_MIN(deadline, requester->resent_at + (patience << requester->probes));
}

/* The timer may fire early, which spares moving it for every acknowledgement. */
static void
set_timer(struct eng_roce *link)
{
	struct eng_roce_requester *requester = &link->requester;
	uint64_t deadline = next_deadline(link),
		 review = requester->resent_at + ENG_LOSSLESS_PATIENCE_NS;

	/* By then another QP may have learnt how long to wait. */
	if (requester->window.rtt == 0 && link->port->worker->now < review)
		deadline = RTE_MIN(deadline, review);
	if (requester->conf.ack_timeout &&
	    (!requester->timer.pending || deadline < requester->timer.deadline))
		rnic_timer_set(&link->port->worker->timers, &requester->timer, deadline);
}

void
roce_start_waiting(struct eng_roce *link, uint64_t now)
{
	link->requester.waiting_since = link->requester.resent_at = now;
	set_timer(link);
}

void
roce_note_progress(struct eng_roce *link)
{
	struct eng_roce_requester *requester = &link->requester;
	uint64_t now = roce_now(link);

	requester->progressed = false;
	eng_window_measure(&requester->window, requester->unacked.psn, now);
	if (requester->unacked.psn != requester->fresh_psn && !requester->rnr_waiting)
		roce_start_waiting(link, now);
	eng_sq_retire(link->qp);
}

static void
go_back(struct eng_roce *link, enum eng_roce_count cause, bool cautious)
{
	struct eng_roce_requester *requester = &link->requester;

	link->counts[cause]++;
	requester->next = requester->unacked;
	requester->rewound = true;
	requester->cautious = cautious;
	/* An acknowledgement could now be that of either copy. */
	requester->window.timing = false;
}

/* Uses up a retry, or closes the QP. */
static void
retry(struct eng_roce *link, enum eng_roce_count cause)
{
	struct eng_roce_requester *requester = &link->requester;

	if (requester->retries++ >= requester->conf.retry_count) {
		eng_sq_fail(link->qp, requester->unacked.index, RNIC_STATUS_RETRY_EXCEEDED,
			    ENG_FAULT_NONE);
		return;
	}
	requester->window.lossy = true;
	if (cause != ENG_ROCE_RETRY_TIMEOUT)
		link->port->patience = eng_window_patience(&requester->window);
	eng_window_lost(&requester->window, requester->unacked.psn, requester->fresh_psn);
	go_back(link, cause, cause == ENG_ROCE_RETRY_TIMEOUT);
	roce_start_waiting(link, roce_now(link));
}

/* What was sent before the last retry goes on showing the same gap. */
static void
retry_once(struct eng_roce *link, enum eng_roce_count cause)
{
	if (!link->requester.rewound)
		retry(link, cause);
}

void
roce_requester_expired(struct rnic_timer *timer)
{
	struct eng_roce *link = container_of(timer, struct eng_roce, requester.timer);
	struct eng_roce_requester *requester = &link->requester;
	uint64_t now = link->port->worker->now;

	if (requester->rnr_waiting) {
		requester->rnr_waiting = false;
		roce_start_waiting(link, now);
	} else if (requester->unacked.psn == requester->fresh_psn || !requester->conf.ack_timeout) {
		return;
	} else if (now < next_deadline(link)) {
		set_timer(link);
		return;
	} else if (now >= timeout_deadline(requester)) {
		retry(link, ENG_ROCE_RETRY_TIMEOUT);
	} else {
		if (requester->window.lossy || requester->window.rtt == 0)
			eng_window_lost(&requester->window, requester->unacked.psn,
					requester->fresh_psn);
		go_back(link, ENG_ROCE_RETRY_PROBE, true);
		requester->probes++;
		requester->resent_at = now;
		set_timer(link);
	}
	if (link->qp)
		eng_qp_schedule(link->qp);
}

/* `requester.unacked` has moved on from `old_psn`. */
static void
moved_on(struct eng_roce *link, uint32_t old_psn)
{
	struct eng_roce_requester *requester = &link->requester;
	const struct eng_roce_cursor *unacked = &requester->unacked;

	eng_sq_ack(link->qp, unacked->index);
	eng_window_acked(&requester->window, unacked->psn, unacked->psn - old_psn);
	if ((int32_t)(unacked->psn - requester->next.psn) >= 0)
		requester->next = *unacked;
	if (unlikely(requester->rnr_waiting))
		rnic_timer_cancel(&link->port->worker->timers, &requester->timer);
	requester->rewound = requester->cautious = requester->rnr_waiting = false;
	requester->retries = requester->rnr_retries = requester->probes = 0;
	requester->progressed = true;
}

/* Moves a cursor towards `psn`, over READs and atomics only if told to. */
static inline void
seek(const struct eng_roce *link, struct eng_roce_cursor *cursor, uint32_t psn, bool over_fetches)
{
	const struct eng_sq *sq = &link->qp->sq;

	while (cursor->index != sq->started) {
		const struct eng_tag *tag = eng_sq_tag(sq, cursor->index);
		uint32_t packets =
			tag->opcode == ENG_OP_LOCAL ? 0 : roce_packets(link, tag->length);

		if ((cursor->psn == psn && packets) ||
		    (eng_op_fetches(tag->opcode) && !over_fetches))
			break;
		roce_step(cursor, RTE_MIN(psn - cursor->psn, packets - cursor->packet), packets);
	}
}

/* The responder has all that precedes `psn`. Returns false if a response among that is missing. */
static bool
acknowledge(struct eng_roce *link, uint32_t psn)
{
	struct eng_roce_requester *requester = &link->requester;
	struct eng_roce_cursor cursor = requester->unacked;
	uint32_t old_psn = cursor.psn;

	if (psn == old_psn)
		return true;
	if (link->qp->sq.fetching == 0 && psn == requester->next.psn)
		cursor = requester->next;
	else
		seek(link, &cursor, psn, false);
	if (cursor.psn != old_psn) {
		requester->unacked = cursor;
		moved_on(link, old_psn);
	}
	return cursor.psn == psn;
}

static void
take_rnr_nak(struct eng_roce *link, unsigned int timer_code)
{
	struct eng_roce_requester *requester = &link->requester;

	if (requester->rnr_waiting)
		return;
	if (requester->conf.rnr_retry != RNR_RETRY_FOREVER &&
	    requester->rnr_retries++ >= requester->conf.rnr_retry) {
		eng_sq_fail(link->qp, requester->unacked.index, RNIC_STATUS_RNR_RETRY_EXCEEDED,
			    ENG_FAULT_NONE);
		return;
	}
	go_back(link, ENG_ROCE_RETRY_RNR, true);
	requester->retries = requester->probes = 0;
	requester->rnr_waiting = true;
	rnic_timer_set(&link->port->worker->timers, &requester->timer,
		       roce_now(link) + rnic_ib_rnr_delay_ns(timer_code));
}

/* The responder has closed, so responses that are missing will not come. */
static void
take_fatal_nak(struct eng_roce *link, uint32_t psn, unsigned int syndrome)
{
	struct eng_roce_cursor cursor = link->requester.unacked;
	struct eng_closure why = {RNIC_EVENT_QP_ERROR, -EREMOTEIO, RNIC_STATUS_REMOTE_OPERATION,
				  .by_peer = true,
				  .reason = "the peer could not carry out a request"};

	if (syndrome == RNIC_AETH_NAK_ACCESS) {
		why.error = -EACCES;
		why.status = RNIC_STATUS_REMOTE_ACCESS;
		why.reason = "the peer refused a request's rkey, rights or range";
	} else if (syndrome == RNIC_AETH_NAK_INVALID) {
		why.error = -EINVAL;
		why.status = RNIC_STATUS_REMOTE_INVALID;
		why.reason = "the peer found a request invalid: too long for its receive, "
			     "misaligned, or beyond its responder depth";
	}
	seek(link, &cursor, psn, true);
	why.opcode = eng_sq_tag(&link->qp->sq, cursor.index)->opcode;
	eng_sq_fail_with(link->qp, cursor.index, &why);
}

static void
take_ack(struct eng_roce *link, uint32_t psn, unsigned int syndrome)
{
	unsigned int kind = syndrome & RNIC_AETH_KIND_MASK;
	bool whole;

	if (unlikely(kind != RNIC_AETH_ACK && kind != RNIC_AETH_RNR_NAK && kind != RNIC_AETH_NAK)) {
		roce_drop(link, ENG_ROCE_DROP_MALFORMED);
		return;
	}
	whole = acknowledge(link, psn + (kind == RNIC_AETH_ACK));
	if (kind == RNIC_AETH_NAK && syndrome != RNIC_AETH_NAK_SEQUENCE)
		take_fatal_nak(link, psn, syndrome);
	else if (unlikely(!whole))
		retry_once(link, ENG_ROCE_RETRY_LOST_RESPONSE);
	else if (kind == RNIC_AETH_RNR_NAK)
		take_rnr_nak(link, syndrome & RNIC_AETH_CODE_MASK);
	else if (kind == RNIC_AETH_NAK)
		retry_once(link, ENG_ROCE_RETRY_NAK);
}

/*
 * Takes the response that `requester.unacked` awaits. Its PSN says where it belongs, so one that
 * starts again with FIRST or ONLY is as good as any.
 */
static void
take_result(struct eng_roce *link, const struct roce_input *in)
{
	struct eng_roce_requester *requester = &link->requester;
	struct eng_roce_cursor *unacked = &requester->unacked;
	struct eng_qp *qp = link->qp;
	const struct rnic_wr *wr = eng_sq_wr(&qp->sq, unacked->index);
	uint32_t total = eng_sq_tag(&qp->sq, unacked->index)->length;
	uint32_t packets = roce_packets(link, total), offset = unacked->packet << link->mtu_shift;
	enum eng_fault fault;

	if ((in->traits & RNIC_IB_IS_ATOMIC) && ((RNIC_OPS_ATOMIC >> wr->opcode) & 1)) {
		uint64_t old = rnic_get_be64(in->payload - sizeof(old));

		fault = eng_sq_scatter(qp, wr, 0, &old, sizeof(old));
	} else if ((in->traits & RNIC_IB_IS_READ) && wr->opcode == RNIC_OP_READ &&
		   in->length == RTE_MIN(total - offset, link->mtu)) {
		fault = eng_sq_scatter(qp, wr, offset, in->payload, in->length);
	} else {
		eng_sq_fail(qp, unacked->index, RNIC_STATUS_BAD_RESPONSE, ENG_FAULT_PROTOCOL);
		return;
	}
	if (unlikely(fault)) {
		eng_sq_fail(qp, unacked->index, RNIC_STATUS_LOCAL_PROTECTION, fault);
		return;
	}
	if ((uint16_t)(unacked->psn + 1) == requester->fetch_ends[requester->first_fetch])
		requester->first_fetch++;
	if (unacked->packet + 1 == packets)
		eng_sq_fetched(qp);
	roce_step(unacked, 1, packets);
	seek(link, unacked, unacked->psn, false);
	moved_on(link, unacked->psn - 1);
}

void
roce_take_response(struct eng_roce *link, const struct roce_input *in)
{
	const struct eng_roce_requester *requester = &link->requester;
	int32_t ahead = rnic_psn_diff(in->psn, requester->unacked.psn);
	uint32_t psn = requester->unacked.psn + ahead;

	if (unlikely((uint32_t)ahead >= requester->fresh_psn - requester->unacked.psn)) {
		roce_drop(link, ahead < 0 ? ENG_ROCE_DROP_DUPLICATE : ENG_ROCE_DROP_SEQUENCE);
	} else if (in->bth->opcode == RNIC_IB_ACK) {
		take_ack(link, psn, in->payload[-RNIC_AETH_SIZE] & 0x7f);
	} else if (likely(acknowledge(link, psn))) {
		take_result(link, in);
	} else {
		roce_drop(link, ENG_ROCE_DROP_SEQUENCE);
		retry_once(link, ENG_ROCE_RETRY_LOST_RESPONSE);
	}
}
