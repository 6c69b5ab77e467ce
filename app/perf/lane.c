/* SPDX-License-Identifier: BSD-3-Clause
 * A lane's thread, and what its loops do rarely: look at the clock, rest, and explain a failure.
 */

#include <poll.h>
#include <sys/eventfd.h>

#include <rte_cycles.h>

#include "base/clock.h"
#include "burst.h"

#define NAP_NS        (20 * RNIC_NS_PER_US)
#define AUDIT_NS      (250 * RNIC_NS_PER_MS)
#define EVENT_WAIT_MS 200
/* The peer's last note gives no completion, so a sleeper has to look for it. */
#define SLEEP_MS 10

/* The reason of the event that closed the QP, in `event`. */
static const char *
closing_reason(struct rnic_qp *qp, struct rnic_event *event)
{
	while (rnic_qp_event_get(qp, event, EVENT_WAIT_MS) == 0) {
		if (event->type != RNIC_EVENT_ESTABLISHED)
			return event->reason[0] ? event->reason : rnic_event_name(event->type);
	}
	return "the device gave no reason";
}

int
perf_lane_failed(struct perf_lane *lane, const struct rnic_wc *wc)
{
	struct perf_flow *flow = lane->flows;
	struct rnic_event event;

	/* If it is none of the flows, it is the QP of the notes, which follows them. */
	while (flow < lane->flows + lane->config.qps && rnic_qp_num(flow->qp) != wc->qp_num)
		flow++;
	return PERF_FAIL("a %s on QP %u ended with '%s': %s", rnic_opcode_name(wc->opcode),
			 wc->qp_num, rnic_status_name(wc->status),
			 flow->qp ? closing_reason(flow->qp, &event) : "the QP is not ours");
}

int
perf_lane_refused(struct rnic_qp *qp, const struct rnic_wr *wr)
{
	int error = errno;
	const char *invalid = wr && error == EINVAL ? rnic_wr_explain(qp, wr) : NULL;
	struct rnic_event event;

	if (error == ENOTCONN)
		return PERF_FAIL("QP %u has closed: %s", rnic_qp_num(qp),
				 closing_reason(qp, &event));
	return PERF_FAIL("QP %u refused a request: %s", rnic_qp_num(qp),
			 invalid ? invalid : strerror(error));
}

static void
nap(void)
{
	struct timespec length = rnic_timespec(NAP_NS);

	nanosleep(&length, NULL);
}

static bool
is_stopped(const struct perf_lane *lane)
{
	return __atomic_load_n(&lane->stop, __ATOMIC_RELAXED);
}

int
perf_lane_tick(struct perf_lane *lane)
{
	bool idle = lane->events == lane->events_seen;
	uint64_t now = rnic_now_ns();

	if (is_stopped(lane))
		return PERF_FAIL("stopped");
	lane->budget = lane->full_budget;
	lane->events_seen = lane->events;
	lane->expired = now >= lane->deadline;
	if (!idle)
		lane->idle_since = now;
	if (lane->started)
		__atomic_store_n(&lane->shown, lane->sent, __ATOMIC_RELAXED);
	if (lane->lossy && now >= lane->next_audit && perf_takes_receives(&lane->config) &&
	    !perf_is_latency(&lane->config)) {
		lane->next_audit = now + AUDIT_NS;
		if (perf_notes_audit(lane, idle) < 0)
			return -1;
	}
	/* A lane that only serves waits while the peer's main thread shows signs of life. */
	if (lane->sends && !lane->ended && now - lane->idle_since > lane->timeout_ns)
		return PERF_FAIL("nothing has moved for %g s%s; --timeout sets that limit",
				 (double)lane->timeout_ns / RNIC_NS_PER_S,
				 lane->lossy ? ", so a message may have been lost" : "");
	if (idle && now - lane->idle_since >= lane->nap_after_ns)
		nap();
	return 0;
}

int
perf_lane_sleep(struct perf_lane *lane)
{
	struct pollfd wakeup = {rnic_cq_fd(lane->cq), POLLIN};

	if (PERF_CALL(wakeup.fd) < 0)
		return -1;
	lane->armed = !lane->armed;
	if (lane->armed)
		return PERF_CALL(rnic_cq_arm(lane->cq, false));
	if (poll(&wakeup, 1, SLEEP_MS) <= 0)
		lane->budget = 0;
	return 0;
}

void
perf_lane_start_clock(struct perf_lane *lane)
{
	if (lane->config.duration_us != PERF_UNSET)
		lane->deadline = rnic_now_ns() + lane->config.duration_us * RNIC_NS_PER_US;
	lane->sent = 0;
	lane->sampled = lane->started = rte_rdtsc();
}

int
perf_lane_finish(struct perf_lane *lane)
{
	bool streaming = !perf_is_latency(&lane->config);

	for (struct perf_flow *flow = lane->flows; flow < lane->flows + lane->config.qps;) {
		int posted = perf_notes_announce(lane, flow, true);

		if (posted < 0 || perf_poll(lane, streaming) < 0 || perf_lane_spend(lane, 0) < 0)
			return -1;
		flow += posted;
	}
	return 0;
}

static int
run(struct perf_lane *lane)
{
	const union perf_config *config = &lane->config;

	if (config->llqp)
		return perf_llqp_run(lane);
	if (lane->sends) {
		if ((perf_is_latency(config) ? perf_ping(lane) : perf_send_stream(lane)) < 0 ||
		    perf_lane_finish(lane) < 0)
			return -1;
	}
	if (!lane->serves)
		return 0;
	return perf_is_ping_pong(config) ? perf_pong(lane) : perf_serve_stream(lane);
}

void
perf_lane_main(void *argument)
{
	struct perf_lane *lane = argument;
	struct rnic_wc ignored[PERF_POLL_BATCH];
	struct rnic_msg unwanted;

	lane->idle_since = rnic_now_ns();
	lane->deadline = RNIC_NEVER;
	if (run(lane) < 0) {
		lane->error = perf_error;
		/* Release: whoever sees the flag sees the error. */
		__atomic_store_n(&lane->failed, true, __ATOMIC_RELEASE);
	}
	/* A system call, which orders the results before the main thread's reading of them. */
	eventfd_write(lane->finished_fd, 1);

	/* A software device does its work in these polls, and the peer may still need that. */
	while (!is_stopped(lane)) {
		for (int i = 0; i < lane->full_budget; i++) {
			if (lane->llqp)
				rnic_llqp_recv_burst(lane->llqp, &unwanted, 1);
			else
				rnic_poll_burst(lane->cq, ignored, PERF_POLL_BATCH);
		}
		nap();
	}
}
