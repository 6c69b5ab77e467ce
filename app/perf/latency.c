/* SPDX-License-Identifier: BSD-3-Clause
 * The loops of the latency tests: one message under way, on each flow in turn.
 *
 * A sample runs from one post to the next, so no time goes unseen. The clock is read, the sample
 * stored and the receive replaced just after a post, while the message travels.
 */

#include "burst.h"

/* How an end learns that a message has arrived. */
enum arrival {
	BY_RECEIVE,
	BY_LAST_BYTE,
	BY_COMPLETION,
};

static enum arrival
arrival_of(const struct perf_lane *lane)
{
	if (!perf_is_ping_pong(&lane->config))
		return BY_COMPLETION;
	return lane->window > 0 ? BY_RECEIVE : BY_LAST_BYTE;
}

/* What the lane's message number `turn` ends with. Never that of the one before, nor 0. */
static inline uint8_t
marker(uint64_t turn)
{
	return 0x80 | (uint8_t)turn;
}

static __rte_always_inline int
post(struct perf_lane *lane, struct perf_flow *flow, uint64_t turn, enum arrival arrival)
{
	if (arrival == BY_LAST_BYTE)
		flow->source[lane->config.size - 1] = marker(turn);
	for (;;) {
		int taken = likely(lane->uniform) ? 1 : (int)perf_requests_fill(lane, flow, 1);

		if (arrival == BY_COMPLETION)
			perf_signal(flow, lane->wr, flow->posted + 1);
		if (likely(lane->uniform))
			taken = perf_post(lane, flow, 1, 1);
		else if (taken > 0)
			taken = perf_post(lane, flow, 1, lane->wrs_per_message);
		if (likely(taken != 0))
			return taken;
		if (perf_poll(lane, false) < 0 || perf_lane_spend(lane, 0) < 0)
			return -1;
	}
}

/* Waits for the flow's message number `count`. Returns 1, or 0 if the peer has finished. */
static __rte_always_inline int
await(struct perf_lane *lane, struct perf_flow *flow, uint64_t count, uint64_t turn,
      enum arrival arrival)
{
	const uint8_t *last_byte = &flow->sink[lane->config.size - 1];

	for (;;) {
		int taken = perf_poll(lane, false);

		if (unlikely(taken < 0))
			return -1;
		if (arrival == BY_RECEIVE ? flow->received >= count
		    : arrival == BY_COMPLETION
			    ? flow->completed >= count
			    : __atomic_load_n(last_byte, __ATOMIC_RELAXED) == marker(turn))
			return 1;
		if (unlikely(lane->config.sleep) && taken == 0 && perf_lane_sleep(lane) < 0)
			return -1;
		if (likely(--lane->budget > 0))
			continue;
		if (perf_lane_tick(lane) < 0)
			return -1;
		if (lane->serves && perf_notes_all_arrived(lane, flow))
			return 0;
	}
}

/* What is left to do once a message is on its way. */
static __rte_always_inline int
tidy(struct perf_lane *lane, struct perf_flow *flow, enum arrival arrival)
{
	lane->events++;
	if (arrival == BY_RECEIVE && perf_replenish(lane, flow) < 0)
		return -1;
	return perf_lane_spend(lane, 1);
}

static inline struct perf_flow *
next_flow(struct perf_lane *lane, struct perf_flow *flow)
{
	return flow->index + 1 < lane->config.qps ? flow + 1 : lane->flows;
}

static __rte_always_inline int
ping(struct perf_lane *lane, enum arrival arrival)
{
	const union perf_config *config = &lane->config;
	const uint64_t first = config->warmup * config->qps;
	struct perf_flow *flow = lane->flows;

	/* The post that ends the last sample starts one more exchange, which is not measured. */
	for (uint64_t turn = 0;; turn++, flow = next_flow(lane, flow)) {
		if (post(lane, flow, turn, arrival) < 0)
			return -1;
		if (unlikely(perf_sample(lane, turn)))
			break;
		if (tidy(lane, flow, arrival) < 0 ||
		    await(lane, flow, flow->posted, turn, arrival) < 0)
			return -1;
	}
	if (tidy(lane, flow, arrival) < 0 ||
	    await(lane, flow, flow->posted, first + lane->sent, arrival) < 0)
		return -1;
	lane->ended = lane->sampled;
	return 0;
}

static __rte_always_inline int
pong(struct perf_lane *lane, enum arrival arrival)
{
	struct perf_flow *flow = lane->flows;

	for (uint64_t turn = 0;; turn++, flow = next_flow(lane, flow)) {
		int arrived = await(lane, flow, flow->posted + 1, turn, arrival);

		if (unlikely(arrived <= 0))
			return arrived;
		if (post(lane, flow, turn, arrival) < 0 || tidy(lane, flow, arrival) < 0)
			return -1;
	}
}

/* Each kind of arrival gets a loop of its own. */
int
perf_ping(struct perf_lane *lane)
{
	switch (arrival_of(lane)) {
	case BY_RECEIVE:
		return ping(lane, BY_RECEIVE);
	case BY_LAST_BYTE:
		return ping(lane, BY_LAST_BYTE);
	default:
		return ping(lane, BY_COMPLETION);
	}
}

int
perf_pong(struct perf_lane *lane)
{
	return arrival_of(lane) == BY_RECEIVE ? pong(lane, BY_RECEIVE) : pong(lane, BY_LAST_BYTE);
}
