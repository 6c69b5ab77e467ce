/* SPDX-License-Identifier: BSD-3-Clause
 * The main thread's part in a round: it starts the lanes, watches them and the peer, and reports.
 */

#include "round.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <rte_cycles.h>

#include "base/clock.h"
#include "common/cli.h"
#include "report.h"

/* Each time it wakes, the main thread may take a lane's CPU for a moment. */
#define WATCH_MS       250
#define BEAT_MS        500
#define CALIBRATION_NS (20 * RNIC_NS_PER_MS)

struct instant {
	uint64_t ticks, ns;
};

/* Both clocks at once: the tightest of a few tries, in case one is preempted. */
static struct instant
now(void)
{
	uint64_t best = UINT64_MAX;
	struct instant instant = {0};

	for (int i = 0; i < 8; i++) {
		uint64_t before = rte_rdtsc_precise(), ns = rnic_now_ns();
		uint64_t spread = rte_rdtsc_precise() - before;

		if (spread < best) {
			best = spread;
			instant = (struct instant){before + spread / 2, ns};
		}
	}
	return instant;
}

static double
ns_per_tick(struct instant from)
{
	struct timespec rest = rnic_time_left(from.ns + CALIBRATION_NS);
	struct instant to;

	nanosleep(&rest, NULL);
	to = now();
	return (double)(to.ns - from.ns) / (double)(to.ticks - from.ticks);
}

static int
lane_cpu(const struct perf_round *round, unsigned int index)
{
	const struct perf_end *end = round->end;
	/* An end that is alone leaves room for a peer on this machine, if CPUs are spare. */
	bool spread = !perf_end_is_alone(end) ||
		      2 * round->config.threads <= (uint64_t)CPU_COUNT(&end->setup->cpus);

	return app_worker_cpu(end->setup, end->info.numa_node,
			      spread ? 2 * index + end->role : index);
}

static void
warn_of_placement(const struct perf_round *round)
{
	const struct perf_end *end = round->end;
	uint64_t threads = round->config.threads * (perf_end_is_alone(end) ? 1 : 2);
	int cpus = CPU_COUNT(&end->setup->cpus);

	/* The last lane is the first to run out of CPUs near the device. */
	app_check_numa(&end->info, lane_cpu(round, round->config.threads - 1), round->memory);
	if (threads > (uint64_t)cpus && perf_end_speaks(end))
		app_note("warning: %" PRIu64 " threads share %d CPU%s, so the figures will be low",
			 threads, cpus, cpus > 1 ? "s" : "");
}

static int
check_lanes(const struct perf_round *round, uint64_t *shown)
{
	*shown = 0;
	for (unsigned int i = 0; i < round->config.threads; i++) {
		const struct perf_lane *lane = &round->lanes[i];

		/* Acquire: the error was written before the flag. */
		if (__atomic_load_n(&lane->failed, __ATOMIC_ACQUIRE))
			return PERF_FAIL("%s", lane->error.text);
		*shown += __atomic_load_n(&lane->shown, __ATOMIC_RELAXED);
	}
	return 0;
}

struct watch {
	uint64_t heard, next_beat;
	bool has_result;
	struct perf_message message; /* the peer's RESULT, once `has_result` */
};

/* Reads what the peer has sent, waiting until `deadline` for the first, and shows that we live. */
static int
hear_peer(struct perf_channel *channel, struct watch *watch, uint64_t deadline)
{
	struct perf_message message;
	int got;

	while ((got = perf_channel_poll(channel, &message, deadline)) > 0) {
		watch->heard = rnic_now_ns();
		deadline = 0;
		if (message.type == PERF_BEAT)
			continue;
		if (message.type != PERF_RESULT || watch->has_result)
			return PERF_FAIL("the peer sent a message out of turn");
		watch->has_result = true;
		watch->message = message;
		/* What follows belongs to the next round. */
		return 0;
	}
	if (got < 0)
		return -1;
	if (rnic_now_ns() - watch->heard > (channel->timeout_ms + BEAT_MS) * RNIC_NS_PER_MS)
		return perf_channel_silent(channel);
	if (rnic_now_ns() < watch->next_beat)
		return 0;
	watch->next_beat = rnic_deadline_ms(BEAT_MS);
	return perf_channel_send(channel, &(struct perf_message){.type = PERF_BEAT});
}

static int
watch_lanes(struct perf_round *round, int finished_fd, struct watch *watch)
{
	struct perf_progress progress = perf_progress_start(perf_end_speaks(round->end));
	struct pollfd finishing = {finished_fd, POLLIN};
	uint64_t finished = 0, shown;
	int result;

	do {
		eventfd_t more = 0;

		if (poll(&finishing, 1, WATCH_MS) > 0)
			eventfd_read(finished_fd, &more);
		finished += more;
		result = app_interrupted() ? PERF_FAIL("interrupted") : check_lanes(round, &shown);
		if (result == 0 && finished < round->config.threads) {
			result = hear_peer(&round->end->channel, watch, 0);
			perf_progress_show(&progress, &round->config, shown);
		}
	} while (result == 0 && finished < round->config.threads);
	perf_progress_clear(&progress);
	return result;
}

/* Adds up the lanes. The first one's samples become those of all. */
static struct perf_result
gather(struct perf_round *round, double ns_per_sample_tick, double tick_ns)
{
	const union perf_config *config = &round->config;
	uint64_t started = UINT64_MAX, ended = 0;
	struct perf_result result = {0};

	for (struct perf_lane *lane = round->lanes; lane < round->lanes + config->threads; lane++) {
		result.sent += lane->sent;
		started = RTE_MIN(started, lane->started);
		ended = RTE_MAX(ended, lane->ended);
		for (uint32_t i = 0; lane->window > 0 && i < config->qps; i++) {
			const struct perf_flow *flow = &lane->flows[i];

			result.received +=
				!lane->uniform
					? flow->measured
					: flow->received - RTE_MIN(flow->received, config->warmup);
		}
		if (lane->samples && lane > round->lanes)
			perf_samples_merge(round->lanes->samples, lane->samples);
	}
	if (result.sent > 0)
		result.window_ns =
			RTE_MAX((uint64_t)((double)(ended - started) * tick_ns), UINT64_C(1));
	if (round->lanes->samples)
		result.latency = perf_samples_summary(round->lanes->samples, ns_per_sample_tick);
	return result;
}

/* Runs while the lanes do, and swaps results with the peer. */
static int
measure(struct perf_round *round, int finished_fd, struct instant start, struct perf_report *report)
{
	struct perf_channel *channel = &round->end->channel;
	struct watch watch = {.heard = start.ns, .next_beat = rnic_deadline_ms(BEAT_MS)};
	struct perf_message ours = {.type = PERF_RESULT};
	enum app_end role = round->end->role;
	double tick_ns;

	if (watch_lanes(round, finished_fd, &watch) < 0)
		return -1;
	tick_ns = ns_per_tick(start);
	report->ns_per_tick = perf_is_ping_pong(&round->config) ? tick_ns / 2 : tick_ns;
	report->samples = round->lanes->samples;
	ours.result = report->results[role] = gather(round, report->ns_per_tick, tick_ns);
	if (perf_channel_send(channel, &ours) < 0)
		return -1;
	while (!watch.has_result) {
		if (hear_peer(channel, &watch, rnic_deadline_ms(WATCH_MS)) < 0)
			return -1;
	}
	report->results[!role] = watch.message.result;
	return 0;
}

static int
run_lanes(struct perf_round *round, struct perf_report *report)
{
	int finished_fd = eventfd(0, EFD_CLOEXEC), result = 0;
	struct instant start = now();
	unsigned int started;

	if (finished_fd < 0)
		return PERF_FAIL("cannot make an eventfd: %s", strerror(errno));
	for (started = 0; started < round->config.threads; started++) {
		struct perf_lane *lane = &round->lanes[started];

		lane->finished_fd = finished_fd;
		if (app_worker_start(&lane->worker, round->end->setup, lane_cpu(round, started),
				     perf_lane_main, lane) < 0) {
			result = PERF_FAIL("cannot start a thread");
			break;
		}
	}
	if (result == 0)
		result = measure(round, finished_fd, start, report);
	for (unsigned int i = 0; i < started; i++)
		__atomic_store_n(&round->lanes[i].stop, true, __ATOMIC_RELAXED);
	for (unsigned int i = 0; i < started; i++)
		app_worker_join(&round->lanes[i].worker);
	close(finished_fd);
	return result;
}

static int
print_report(const struct perf_round *round, struct perf_report *report)
{
	const struct perf_end *end = round->end;

	report->emulated = round->offer.emulated || round->peer_offer.emulated;
	if (perf_report_check(report) < 0)
		return -1;
	if (!perf_end_speaks(end))
		return 0;
	if (end->options->json) {
		perf_report_json(report, stdout);
	} else {
		if (end->rounds == 0)
			perf_report_heading(report, stdout);
		perf_report_row(report, stdout);
		if (report->samples && end->options->last_size == end->options->config.size)
			perf_report_histogram(report, stdout);
	}
	if (fflush(stdout) != 0)
		return PERF_FAIL("cannot write the results: %s", strerror(errno));
	return 0;
}

int
perf_round_run(struct perf_end *end, const union perf_config *config)
{
	struct perf_round round = {.end = end, .config = *config};
	struct perf_report report = {.config = *config, .device = &end->info};
	int result = perf_resources_create(&round);

	if (result == 0 && end->rounds == 0)
		warn_of_placement(&round);
	if (result == 0)
		result = perf_round_connect(&round);
	if (result == 0)
		result = run_lanes(&round, &report);
	if (result == 0)
		result = print_report(&round, &report);
	/* The peer should hear the reason before it sees its QPs close. */
	if (result < 0)
		perf_channel_abort(&end->channel);
	perf_resources_destroy(&round);
	end->rounds++;
	return result;
}
