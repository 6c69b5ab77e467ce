/* SPDX-License-Identifier: BSD-3-Clause
 * The steps that the measured loops are made of.
 *
 * The lower half of a request's id is its flow's index. The upper half is how many of the flow's
 * messages are complete once it is or, with PERF_ID_RECEIVE, which of the flow's slots it has.
 */

#ifndef PERF_BURST_H
#define PERF_BURST_H

#include <errno.h>

#include <rte_cycles.h>

#include "lane.h"

#define PERF_ID_RECEIVE (UINT32_C(1) << 31)

/* A latency test calls this just after each post. Returns whether that ended the last sample. */
static __rte_always_inline bool
perf_sample(struct perf_lane *lane, uint64_t turn)
{
	const union perf_config *config = &lane->config;
	uint64_t now;

	if (unlikely(turn <= config->warmup * config->qps)) {
		if (turn == config->warmup * config->qps)
			perf_lane_start_clock(lane);
		return false;
	}
	now = rte_rdtsc();
	perf_samples_add(lane->samples, now - lane->sampled);
	lane->sampled = now;
	/* PERF_UNSET times any number of QPs is still out of reach. */
	return ++lane->sent == config->iters * config->qps || lane->expired;
}

/* Makes `wr` give a completion which says that the flow's first `count` messages are done. */
static inline void
perf_signal(const struct perf_flow *flow, struct rnic_wr *wr, uint64_t count)
{
	wr->id = count << 32 | flow->index;
	wr->flags |= RNIC_WR_SIGNALED;
}

/* Posts `n` of the lane's requests. Returns how many messages were taken. */
static __rte_always_inline int
perf_post(struct perf_lane *lane, struct perf_flow *flow, uint32_t n, uint32_t wrs_per_message)
{
	uint16_t taken = rnic_send_burst(flow->qp, lane->wr, n * wrs_per_message);

	if (unlikely(taken < n * wrs_per_message) && errno != ENOSPC)
		return perf_lane_refused(flow->qp, &lane->wr[taken]);
	taken /= wrs_per_message;
	flow->posted += taken;
	return taken;
}

/* Posts the first `n` of the lane's receives for the flow. */
static __rte_always_inline int
perf_post_receives(struct perf_lane *lane, struct perf_flow *flow, uint16_t n)
{
	if (unlikely((lane->srq ? rnic_srq_recv_burst(lane->srq, lane->recv_wr, n)
				: rnic_recv_burst(flow->qp, lane->recv_wr, n)) < n))
		return perf_lane_refused(flow->qp, NULL);
	flow->receives_posted += n;
	return 0;
}

/* Fills the flow's window with receives again. */
static __rte_always_inline int
perf_replenish(struct perf_lane *lane, struct perf_flow *flow)
{
	uint64_t missing = flow->received + lane->window - flow->receives_posted;

	while (missing > 0) {
		uint16_t n = RTE_MIN(missing, (uint64_t)PERF_POLL_BATCH);

		if (unlikely(lane->config.verify)) {
			perf_requests_fill_receives(lane, flow, n);
		} else if (lane->config.qps > 1) {
			for (uint16_t i = 0; i < n; i++)
				lane->recv_wr[i].id = PERF_ID_RECEIVE | flow->index;
		}
		if (unlikely(perf_post_receives(lane, flow, n) < 0))
			return -1;
		missing -= n;
	}
	return 0;
}

/* Takes the run of one flow's receives that starts at `wc`. Returns its length. */
static __rte_always_inline int
perf_take_receives(struct perf_lane *lane, const struct rnic_wc *wc, const struct rnic_wc *end,
		   bool streaming)
{
	struct perf_flow *flow = lane->srq ? *perf_flow_by_number(lane, wc->qp_num)
					   : &lane->flows[(uint32_t)wc->id & ~PERF_ID_RECEIVE];
	const struct rnic_wc *next = wc + 1;
	int n;

	if (unlikely(!flow))
		return perf_lane_failed(lane, wc);
	while (next < end && next->qp_num == wc->qp_num && next->id & PERF_ID_RECEIVE &&
	       next->status == RNIC_STATUS_OK)
		next++;
	n = (int)(next - wc);
	if (likely(lane->uniform))
		flow->expected = flow->received += n;
	else if (perf_requests_received(lane, flow, wc, n) < 0)
		return -1;
	if (!streaming)
		return n;
	if (perf_replenish(lane, flow) < 0)
		return -1;
	/* A quarter of the window at a time, which leaves the sender the rest to go on with. */
	if (4 * (flow->expected + lane->window - flow->granted) >= lane->window &&
	    perf_notes_grant(lane, flow) < 0)
		return -1;
	return n;
}

/*
 * Takes a batch of completions and returns how many. When `streaming`, it replaces the receives and
 * grants credit at once; a ping-pong has a better moment for that.
 */
static __rte_always_inline int
perf_poll(struct perf_lane *lane, bool streaming)
{
	struct rnic_wc batch[PERF_POLL_BATCH];
	uint16_t count = rnic_poll_burst(lane->cq, batch, PERF_POLL_BATCH);

	for (const struct rnic_wc *wc = batch, *end = batch + count; wc < end;) {
		struct perf_flow *flow;
		uint64_t completed;

		if (unlikely(wc->status != RNIC_STATUS_OK))
			return perf_lane_failed(lane, wc);
		lane->events++;
		if (wc->id & PERF_ID_RECEIVE) {
			int n = perf_take_receives(lane, wc, end, streaming);

			if (unlikely(n < 0))
				return -1;
			wc += n;
			continue;
		}
		flow = &lane->flows[(uint32_t)wc->id];
		completed = flow->completed + (uint32_t)((wc->id >> 32) - flow->completed);
		if (unlikely(lane->config.verify) &&
		    perf_requests_completed(lane, flow, completed) < 0)
			return -1;
		flow->completed = completed;
		wc++;
	}
	return count;
}

#endif
