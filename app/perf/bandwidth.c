/* SPDX-License-Identifier: BSD-3-Clause
 * The loops of the bandwidth tests. The window runs from the first post after the warm-up to the
 * last completion.
 */

#include <rte_cycles.h>

#include "burst.h"

/* Posts the flow's next `n` messages. The last of all is signalled, to show that they are done. */
static __rte_always_inline int
post_burst(struct perf_lane *lane, struct perf_flow *flow, uint32_t n, uint32_t wrs_per_message)
{
	const uint64_t first = flow->posted, end = first + n;
	struct rnic_wr *last = &lane->wr[n * wrs_per_message - 1];
	uint64_t count;
	int taken;

	if (likely(end < flow->next_signal && end < flow->target))
		return perf_post(lane, flow, n, wrs_per_message);

	for (count = flow->next_signal; count <= end; count += lane->signal)
		perf_signal(flow, last - (end - count) * wrs_per_message, count);
	if (end == flow->target)
		perf_signal(flow, last, end);
	taken = perf_post(lane, flow, n, wrs_per_message);
	last->flags &= ~RNIC_WR_SIGNALED;
	for (count = flow->next_signal; count <= end; count += lane->signal) {
		(last - (end - count) * wrs_per_message)->flags &= ~RNIC_WR_SIGNALED;
		if (count <= flow->posted)
			flow->next_signal = count + lane->signal;
	}
	return taken;
}

/* Posts what the depth, the credit and the target allow. Returns how many messages that was. */
static __rte_always_inline int
top_up(struct perf_lane *lane, struct perf_flow *flow, bool uniform)
{
	const uint64_t first = flow->posted, burst = lane->config.burst;
	uint64_t limit = RTE_MIN(flow->completed + lane->depth, flow->target);

	if (flow->credit < limit) {
		perf_notes_read_credit(flow);
		limit = RTE_MIN(limit, flow->credit);
	}
	while (flow->posted < limit) {
		uint32_t n = RTE_MIN(limit - flow->posted, burst);
		int taken;

		if (!uniform && (n = perf_requests_fill(lane, flow, n)) == 0)
			break;
		taken = post_burst(lane, flow, n, uniform ? 1 : lane->wrs_per_message);
		if (unlikely(taken < 0))
			return -1;
		if ((uint32_t)taken < n)
			break;
	}
	return (int)(flow->posted - first);
}

/* Polls once for each flow, or until the CQ is empty. Returns how many completions it took. */
static __rte_always_inline int
take_completions(struct perf_lane *lane)
{
	uint64_t polls = lane->config.qps;
	int total = 0, count;

	do {
		count = perf_poll(lane, true);
		if (unlikely(count < 0))
			return -1;
		total += count;
	} while (count == PERF_POLL_BATCH && --polls > 0);
	/* Before more data is posted, which would leave the notes no room. */
	if (unlikely(lane->notes_due) && perf_notes_grant_all(lane) < 0)
		return -1;
	return total;
}

/* Sends `count` messages on each flow, or fewer if time runs out, and waits for them. */
static int
stream(struct perf_lane *lane, uint64_t count)
{
	struct perf_flow *const flows = lane->flows, *const end = flows + lane->config.qps, *flow;
	/* Credit comes without a completion. */
	const bool sleeps = lane->config.sleep && !perf_takes_receives(&lane->config);
	bool busy = true;

	for (flow = flows; flow < end; flow++) {
		flow->target = count == PERF_UNSET ? UINT64_MAX : flow->posted + count;
		flow->next_signal = flow->posted + lane->signal;
	}
	while (busy) {
		int taken = take_completions(lane);
		uint64_t posted = 0;

		if (taken < 0)
			return -1;
		busy = false;
		for (flow = flows; flow < end; flow++) {
			int n = lane->uniform ? top_up(lane, flow, true)
					      : top_up(lane, flow, false);

			if (unlikely(n < 0))
				return -1;
			posted += n;
			busy |= flow->completed != flow->target;
		}
		lane->sent += posted;
		lane->events += posted;
		if (unlikely(sleeps) && busy && taken + posted == 0 && perf_lane_sleep(lane) < 0)
			return -1;
		if (perf_lane_spend(lane, posted) < 0)
			return -1;
		/* One more each, since the last must be signalled. */
		for (flow = flows; unlikely(lane->expired) && flow < end; flow++)
			flow->target = RTE_MIN(flow->target, flow->posted + 1);
	}
	return 0;
}

int
perf_send_stream(struct perf_lane *lane)
{
	if (stream(lane, lane->config.warmup) < 0)
		return -1;
	perf_lane_start_clock(lane);
	if (stream(lane, lane->config.iters) < 0)
		return -1;
	lane->ended = rte_rdtsc();
	return 0;
}

int
perf_serve_stream(struct perf_lane *lane)
{
	for (struct perf_flow *flow = lane->flows; flow < lane->flows + lane->config.qps;) {
		int count = take_completions(lane);

		if (count < 0 || perf_lane_spend(lane, count) < 0)
			return -1;
		if (count > 0)
			continue;
		if (perf_notes_all_arrived(lane, flow))
			flow++;
		else if (lane->config.sleep && !lane->notes_due && perf_lane_sleep(lane) < 0)
			return -1;
	}
	return 0;
}
