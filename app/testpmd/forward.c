/* SPDX-License-Identifier: BSD-3-Clause
 * Commands that set, start and stop the traffic, and show its rates.
 */

#include <inttypes.h>
#include <unistd.h>

#include "base/clock.h"
#include "shell.h"

#define DRAIN_MS  5000
#define SETTLE_US 20000
#define ROW_SIZE  160

static const char *
heading(char row[ROW_SIZE])
{
	snprintf(row, ROW_SIZE, "%4s %-7s %13s %10s %10s %13s %10s %10s %7s", "qp", "mode",
		 "tx messages", "tx Mmsg/s", "tx Gbit/s", "rx messages", "rx Mmsg/s", "rx Gbit/s",
		 "errors");
	return row;
}

/* The counts since they were cleared, and the rates since `from`, which was `ns` ago. */
static const char *
format_row(char row[ROW_SIZE], const struct shell_qp *qp, const struct stream_counts *now,
	   const struct stream_counts *from, uint64_t ns)
{
	const struct stream_counts *cleared = &qp->stream.cleared;
	double per_ns = ns > 0 ? 1 / (double)ns : 0;

	snprintf(row, ROW_SIZE,
		 "%4u %-7s %13" PRIu64 " %10.4f %10.3f %13" PRIu64 " %10.4f %10.3f %7" PRIu64,
		 qp->id, traffic_mode_names[qp->stream.mode],
		 now->tx_messages - cleared->tx_messages,
		 1e3 * per_ns * (double)(now->tx_messages - from->tx_messages),
		 8 * per_ns * (double)(now->tx_bytes - from->tx_bytes),
		 now->rx_messages - cleared->rx_messages,
		 1e3 * per_ns * (double)(now->rx_messages - from->rx_messages),
		 8 * per_ns * (double)(now->rx_bytes - from->rx_bytes),
		 now->errors - cleared->errors);
	return row;
}

/* While traffic runs the rates are those since the last report; afterwards, of the whole run. */
static void
report(struct shell *shell)
{
	struct traffic *traffic = &shell->traffic;
	uint64_t time = rnic_now_ns();
	uint64_t ns = traffic->running ? time - traffic->reported_at : traffic->elapsed_ns;
	bool emulated = false;
	struct shell_qp *qp;
	char row[ROW_SIZE];

	shell_notify(shell, "%s", heading(row));
	TABLE_FOREACH(qp, &shell->qps) {
		struct stream *stream = &qp->stream;
		struct stream_counts now = stream_counts(stream);

		if (!stream->active)
			continue;
		shell_notify(shell, "%s",
			     format_row(row, qp, &now,
					traffic->running ? &stream->reported : &stream->cleared,
					ns));
		stream->reported = now;
		emulated |= app_is_emulated(&qp->dev->info);
	}
	if (emulated)
		shell_notify(shell, "The card is emulated: these rates are not hardware's.");
	traffic->reported_at = time;
}

void
forward_report_periodically(struct shell *shell)
{
	const struct traffic *traffic = &shell->traffic;

	if (traffic->running && traffic->period_ns > 0 &&
	    rnic_now_ns() - traffic->reported_at >= traffic->period_ns)
		report(shell);
}

static int
show_stats(struct shell *shell, const struct args *args __rte_unused)
{
	report(shell);
	return 0;
}

static int
clear_stats(struct shell *shell, const struct args *args __rte_unused)
{
	struct shell_qp *qp;

	TABLE_FOREACH(qp, &shell->qps)
		qp->stream.cleared = qp->stream.reported = stream_counts(&qp->stream);
	shell->traffic.since = shell->traffic.reported_at = rnic_now_ns();
	shell->traffic.elapsed_ns = 0;
	return 0;
}

static bool
can_run(const struct shell_qp *qp)
{
	return qp->connected && !qp->closed;
}

int
forward_start(struct shell *shell, bool tx_first)
{
	struct traffic *traffic = &shell->traffic;
	unsigned int count = 0;
	struct shell_qp *qp;

	TABLE_FOREACH(qp, &shell->qps)
		count++;
	if (count == 0 && shell_create_pair(shell, &(struct args){0}) < 0)
		return -1;
	count = 0;
	TABLE_FOREACH(qp, &shell->qps) {
		if (can_run(qp) && stream_prepare(traffic, qp) < 0)
			return -1;
		count += can_run(qp);
	}
	if (count == 0)
		return APP_FAIL("no QP is connected; see 'connect', 'wait' and 'create pair'");
	TABLE_FOREACH(qp, &shell->qps) {
		qp->stream.active = can_run(qp);
		qp->stream.first_burst =
			tx_first && qp->stream.mode == MODE_ECHO ? traffic->burst : 0;
	}
	clear_stats(shell, NULL);
	if (traffic_launch(shell) < 0)
		return -1;
	traffic->running = true;
	printf("started %u QP%s on %u worker%s: %u bytes, bursts of %u\n", count,
	       count > 1 ? "s" : "", traffic->worker_count, traffic->worker_count > 1 ? "s" : "",
	       traffic->size, traffic->burst);
	fflush(stdout);
	return 0;
}

/* Waits until our requests have completed, and what they caused here has arrived. */
static void
drain(struct shell *shell)
{
	uint64_t deadline = rnic_deadline_ms(DRAIN_MS), before, under_way, received = UINT64_MAX;

	__atomic_store_n(&shell->traffic.draining, true, __ATOMIC_RELAXED);
	do {
		const struct shell_qp *qp;

		usleep(SETTLE_US);
		before = received;
		received = under_way = 0;
		TABLE_FOREACH(qp, &shell->qps) {
			if (!qp->stream.active ||
			    __atomic_load_n(&qp->stream.failed, __ATOMIC_RELAXED))
				continue;
			under_way += __atomic_load_n(&qp->stream.under_way, __ATOMIC_RELAXED);
			/* Another shell's messages may never stop. */
			received += qp->paired ? stream_counts(&qp->stream).rx_messages : 0;
		}
	} while ((under_way > 0 || received != before) && rnic_now_ns() < deadline);
}

void
forward_stop(struct shell *shell)
{
	struct traffic *traffic = &shell->traffic;

	if (!traffic->running)
		return;
	traffic->elapsed_ns = rnic_now_ns() - traffic->since;
	drain(shell);
	traffic_halt(shell);
	traffic->running = false;
	printf("stopped after %.3f s\n", (double)traffic->elapsed_ns / RNIC_NS_PER_S);
	report(shell);
}

static int
start(struct shell *shell, const struct args *args)
{
	if (shell->traffic.running)
		return APP_FAIL("traffic is running already");
	return forward_start(shell, args_find(args, "tx_first"));
}

static int
stop(struct shell *shell, const struct args *args __rte_unused)
{
	if (!shell->traffic.running)
		printf("no traffic is running\n");
	forward_stop(shell);
	return 0;
}

static int
set_mode(struct shell *shell, const struct args *args)
{
	enum traffic_mode mode = args_choice(args, traffic_mode_names[0]);
	struct shell_qp *qp;

	if (args_find(args, "qp")) {
		qp = table_get(&shell->qps, args, "qp");
		if (qp)
			qp->stream.mode = mode;
		return qp ? 0 : -1;
	}
	shell->traffic.mode = mode;
	TABLE_FOREACH(qp, &shell->qps)
		qp->stream.mode = mode;
	return 0;
}

static int
set_number(struct shell *shell, const struct args *args)
{
	struct traffic *traffic = &shell->traffic;
	const struct {
		uint32_t *value;
		uint32_t min, max;
	} settings[] = {
		{&traffic->size, 0, TRAFFIC_MAX_SIZE},
		{&traffic->burst, 1, TRAFFIC_MAX_BURST},
		{&traffic->workers_wanted, 1, CPU_COUNT(&shell->setup.cpus)},
	};
	unsigned int which = args_choice(args, "size");
	uint64_t value;

	if (app_parse_number(args_text(args, "size"), args_text(args, "N"), settings[which].min,
			     settings[which].max, &value) < 0)
		return -1;
	*settings[which].value = value;
	return 0;
}

static int
set_period(struct shell *shell, const struct args *args)
{
	shell->traffic.period_ns = args_number(args, "SECONDS", 0) * RNIC_NS_PER_US;
	return 0;
}

static int
show_config(struct shell *shell, const struct args *args __rte_unused)
{
	const struct traffic *traffic = &shell->traffic;

	printf("fwd %s, size %u, burst %u, nbcore %u, stats-period %g; traffic is %s\n",
	       traffic_mode_names[traffic->mode], traffic->size, traffic->burst,
	       traffic->workers_wanted, (double)traffic->period_ns / RNIC_NS_PER_S,
	       traffic->running ? "running" : "stopped");
	return 0;
}

const struct command forward_commands[] = {
	{"set fwd " TRAFFIC_MODES " [qp QP]", "Choose the traffic mode of one QP, or of all.",
	 set_mode, NEEDS_STOP},
	{"set size|burst|nbcore N",
	 "Set the bytes of a message, the requests of a burst, or the number of workers.",
	 set_number, NEEDS_STOP},
	{"set stats-period SECONDS", "Print the rates this often while traffic runs; 0 never does.",
	 set_period},
	{"show config", "Show what 'set' has set.", show_config},
	{"start [tx_first]",
	 "Run traffic on every connected QP, or on a new pair. With tx_first, echo QPs send a "
	 "burst.",
	 start},
	{"stop", "Stop the traffic, and show its totals.", stop},
	{"show fwd stats [all]",
	 "Show the traffic's counts, and its rates since they were last shown.", show_stats},
	{"clear fwd stats [all]", "Count the traffic from zero.", clear_stats},
	{0},
};
