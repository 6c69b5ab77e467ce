/* SPDX-License-Identifier: BSD-3-Clause
 * The SEND tests on a low-latency QP, which brings its own buffers and credits.
 *
 * It carries no notes, so a message of another length than --size says that all has been sent. The
 * server answers that one in a stream too, which ends the window.
 */

#include "burst.h"
#include "pattern.h"

#define SMALLEST_SLOT UINT64_C(128)

int
perf_llqp_create(struct perf_lane *lane, struct rnic_pd *pd)
{
	struct rnic_llqp_conf conf = rnic_llqp_defaults();

	conf.type = lane->config.type;
	conf.slot_shift = conf.type == RNIC_QP_UD;
	while (SMALLEST_SLOT << conf.slot_shift < lane->config.size)
		conf.slot_shift++;
	conf.send_depth = lane->config.depth;
	conf.recv_depth = RTE_MAX(conf.send_depth, (uint32_t)PERF_MIN_WINDOW);
	conf.qkey = PERF_QKEY;
	if (PERF_CALL(rnic_llqp_create(pd, &conf, &lane->llqp)) < 0)
		return -1;
	lane->cq = rnic_llqp_cq(lane->llqp);
	lane->flows->qp = rnic_llqp_qp(lane->llqp);
	return 0;
}

static struct rnic_msg
message(const struct perf_lane *lane, uint32_t length)
{
	const struct perf_flow *flow = lane->flows;

	return (struct rnic_msg){flow->source, length, flow->peer_qp_num, flow->ah, PERF_QKEY};
}

static __rte_always_inline int
send_all(struct perf_lane *lane, const struct rnic_msg *msg, uint16_t n)
{
	for (;;) {
		uint16_t taken = rnic_llqp_send_burst(lane->llqp, msg, n);

		lane->flows->posted += taken;
		lane->events += taken;
		if (likely(taken == n))
			return 0;
		if (errno != ENOSPC)
			return perf_lane_refused(lane->flows->qp, NULL);
		if (perf_lane_spend(lane, taken) < 0)
			return -1;
		msg += taken;
		n -= taken;
	}
}

/* Sends the next `n` messages. Verified ones go singly, since they share a source. */
static __rte_always_inline int
send_next(struct perf_lane *lane, const struct rnic_msg *msg, uint16_t n)
{
	struct perf_flow *flow = lane->flows;

	if (likely(!lane->config.verify))
		return send_all(lane, msg, n);
	for (; n > 0; n--) {
		perf_pattern_fill(flow->source, lane->config.size, flow->stream, flow->posted);
		if (send_all(lane, msg, 1) < 0)
			return -1;
	}
	return 0;
}

static int
send_last(struct perf_lane *lane)
{
	const struct rnic_msg last = message(lane, lane->config.size == 0);

	return send_all(lane, &last, 1);
}

/* Waits for up to `n` messages. Returns how many, and sets `finished` if the last is among them. */
static __rte_always_inline int
receive(struct perf_lane *lane, struct rnic_msg *msg, uint16_t n, bool *finished)
{
	struct perf_flow *flow = lane->flows;
	uint16_t count, data;

	while ((count = rnic_llqp_recv_burst(lane->llqp, msg, n)) == 0) {
		if ((unlikely(lane->config.sleep) && perf_lane_sleep(lane) < 0) ||
		    perf_lane_spend(lane, 0) < 0)
			return -1;
	}
	*finished = msg[count - 1].length == (lane->config.size == 0);
	data = count - *finished;
	for (uint16_t i = 0; unlikely(lane->config.verify) && i < data; i++) {
		if (perf_requests_verify(lane, flow, msg[i].data, msg[i].length,
					 flow->received + i) < 0)
			return -1;
	}
	flow->received += data;
	lane->events++;
	return count;
}

static __rte_always_inline int
release(struct perf_lane *lane, const struct rnic_msg *msg, uint16_t n)
{
	if (unlikely(PERF_CALL(rnic_llqp_release(lane->llqp, msg, n)) < 0))
		return -1;
	return perf_lane_spend(lane, n);
}

static int
finish(struct perf_lane *lane)
{
	bool finished = false;
	struct rnic_msg msg;

	if (send_last(lane) < 0)
		return -1;
	while (!finished) {
		if (receive(lane, &msg, 1, &finished) < 0 || release(lane, &msg, 1) < 0)
			return -1;
	}
	return 0;
}

/* As on an ordinary QP, a slot is given back while the next message travels. */
static int
ping(struct perf_lane *lane)
{
	const struct rnic_msg ours = message(lane, lane->config.size);
	struct rnic_msg answer;
	bool last = false, finished;

	for (uint64_t turn = 0; !last; turn++) {
		if (send_next(lane, &ours, 1) < 0)
			return -1;
		last = perf_sample(lane, turn);
		if ((turn > 0 && release(lane, &answer, 1) < 0) ||
		    receive(lane, &answer, 1, &finished) < 0)
			return -1;
	}
	if (release(lane, &answer, 1) < 0 || finish(lane) < 0)
		return -1;
	lane->ended = lane->sampled;
	return 0;
}

static int
stream(struct perf_lane *lane, uint64_t count)
{
	struct rnic_msg burst[RNIC_LLQP_MAX_DEPTH];

	for (uint32_t i = 0; i < lane->config.burst; i++)
		burst[i] = message(lane, lane->config.size);
	while (count > 0 && !lane->expired) {
		uint16_t n = RTE_MIN(count, lane->config.burst);

		if (send_next(lane, burst, n) < 0 || perf_lane_spend(lane, n) < 0)
			return -1;
		lane->sent += n;
		count -= n;
	}
	return 0;
}

static int
send_stream(struct perf_lane *lane)
{
	if (stream(lane, lane->config.warmup) < 0)
		return -1;
	perf_lane_start_clock(lane);
	if (stream(lane, lane->config.iters) < 0 || finish(lane) < 0)
		return -1;
	lane->ended = rte_rdtsc();
	return 0;
}

static int
serve(struct perf_lane *lane)
{
	const struct rnic_msg ours = message(lane, lane->config.size);
	const bool answers = perf_is_latency(&lane->config);
	struct perf_flow *flow = lane->flows;
	struct rnic_msg msg[PERF_POLL_BATCH];
	bool finished = false;

	while (!finished) {
		int n = receive(lane, msg, answers ? 1 : PERF_POLL_BATCH, &finished);

		if (n < 0 || (answers && !finished && send_next(lane, &ours, 1) < 0) ||
		    release(lane, msg, n) < 0)
			return -1;
	}
	flow->measured = flow->received - RTE_MIN(flow->received, lane->config.warmup);
	return send_last(lane);
}

int
perf_llqp_run(struct perf_lane *lane)
{
	if (lane->serves)
		return serve(lane);
	return perf_is_latency(&lane->config) ? ping(lane) : send_stream(lane);
}
