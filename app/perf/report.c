/* SPDX-License-Identifier: BSD-3-Clause
 * A round's figures, for people and as JSON.
 */

#include "report.h"

#include <inttypes.h>
#include <math.h>
#include <unistd.h>

#include <jansson.h>
#include <rte_common.h>

#include "base/clock.h"
#include "common/setup.h"
#include "error.h"

#define HISTOGRAM_ROWS 12
#define BAR_WIDTH      40

/* Both directions together. */
struct totals {
	uint64_t sent;
	bool counted; /* the receivers counted the messages, and the rates are of those */
	uint64_t received;
	double seconds, mmsg_per_s, gbit_per_s;
};

static struct totals
add_up(const struct perf_report *report)
{
	const struct perf_result *server = &report->results[APP_SERVER];
	const struct perf_result *client = &report->results[APP_CLIENT];
	struct totals totals = {
		.sent = server->sent + client->sent,
		.counted =
			perf_takes_receives(&report->config) && !perf_is_latency(&report->config),
		.received = server->received + client->received,
		.seconds = (double)RTE_MAX(server->window_ns, client->window_ns) / RNIC_NS_PER_S,
	};
	double messages = (double)(totals.counted ? totals.received : totals.sent);

	totals.mmsg_per_s = messages / totals.seconds / 1e6;
	totals.gbit_per_s = messages * (double)report->config.size * 8 / totals.seconds / 1e9;
	return totals;
}

int
perf_report_check(const struct perf_report *report)
{
	struct totals totals;

	if (report->results[APP_CLIENT].sent == 0)
		return PERF_FAIL("the client measured no message");
	totals = add_up(report);
	if (totals.counted && (report->config.type == RNIC_QP_RC ? totals.received != totals.sent
								 : totals.received > totals.sent))
		return PERF_FAIL("%" PRIu64 " messages were sent, but %" PRIu64 " received",
				 totals.sent, totals.received);
	if (totals.counted && totals.received == 0)
		return PERF_FAIL("all %" PRIu64 " messages were lost", totals.sent);
	return 0;
}

static const char *
latency_kind(const struct perf_report *report)
{
	return perf_is_ping_pong(&report->config) ? "one-way" : "round-trip";
}

static bool
shows_losses(const struct perf_report *report)
{
	return report->config.type != RNIC_QP_RC && add_up(report).counted;
}

void
perf_report_heading(const struct perf_report *report, FILE *out)
{
	const union perf_config *config = &report->config;

	fprintf(out, "%s on %s (%s): %s, %" PRIu64 " QP%s, %" PRIu64 " thread%s%s%s%s",
		perf_test_name(config), report->device->name, report->device->model,
		rnic_qp_type_name(config->type), config->qps * config->threads,
		config->qps * config->threads > 1 ? "s" : "", config->threads,
		config->threads > 1 ? "s" : "", config->bidirectional ? ", both ways summed" : "",
		config->memory != PERF_MEMORY_RNIC ? ", heap memory" : "",
		config->verify ? ", every byte verified" : "");
	if (config->sge > 1)
		fprintf(out, ", %" PRIu64 " buffers", config->sge);
	if (config->offset > 0)
		fprintf(out, ", offset %" PRIu64, config->offset);
	fprintf(out, "%s%s%s%s%s\n", config->atomic == PERF_CMP_SWAP ? ", compare-and-swap" : "",
		config->imm ? ", immediate data" : "", config->srq ? ", SRQ" : "",
		config->llqp ? ", low-latency QP" : "", config->sleep ? ", sleeping" : "");
	if (report->emulated)
		fprintf(out, "The card is emulated: these figures are the emulator's, not "
			     "hardware's.\n");
	if (perf_is_latency(config)) {
		fprintf(out, "Times are %s, in ns%s.\n", latency_kind(report),
			perf_is_ping_pong(config) ? " (half of a round trip)" : "");
		fprintf(out, "%10s %10s %10s %10s %10s %10s %11s %10s %10s\n", "bytes", "samples",
			"min", "p50", "p99", "p99.9", "max", "mean", "stddev");
		return;
	}
	fprintf(out, "%10s %6s %6s %12s %9s %11s %10s%s\n", "bytes", "burst", "depth", "messages",
		"seconds", "Mmsg/s", "Gbit/s", shows_losses(report) ? "       lost" : "");
}

static double
ns(uint64_t picoseconds)
{
	return (double)picoseconds / 1000;
}

void
perf_report_row(const struct perf_report *report, FILE *out)
{
	const struct perf_latency *latency = &report->results[APP_CLIENT].latency;
	const union perf_config *config = &report->config;
	struct totals totals = add_up(report);

	fprintf(out, "%10" PRIu64, config->size);
	if (perf_is_latency(config))
		fprintf(out, " %10" PRIu64 " %10.1f %10.1f %10.1f %10.1f %11.1f %10.1f %10.1f",
			totals.sent, ns(latency->min), ns(latency->p50), ns(latency->p99),
			ns(latency->p999), ns(latency->max), ns(latency->mean),
			ns(latency->stddev));
	else
		fprintf(out, " %6" PRIu64 " %6" PRIu64 " %12" PRIu64 " %9.4f %11.6f %10.3f",
			config->burst, config->depth, totals.sent, totals.seconds,
			totals.mmsg_per_s, totals.gbit_per_s);
	if (shows_losses(report))
		fprintf(out, " %10" PRIu64, totals.sent - totals.received);
	fputc('\n', out);
}

/* Rows of equal ratio up to the 99.9th percentile, and one for the rest. */
void
perf_report_histogram(const struct perf_report *report, FILE *out)
{
	const struct perf_samples *samples = report->samples;
	double low = (double)samples->min + 1;
	double ratio = ((double)perf_samples_percentile(samples, 999) + 1) / low;
	uint64_t edges[HISTOGRAM_ROWS + 1], counts[HISTOGRAM_ROWS + 1], seen = 0, most = 1;
	unsigned int rows = 0;

	for (unsigned int i = 1; i <= HISTOGRAM_ROWS + 1 && seen < samples->count; i++) {
		uint64_t edge =
			i > HISTOGRAM_ROWS
				? samples->max
				: (uint64_t)llround(low * pow(ratio, (double)i / HISTOGRAM_ROWS)) -
					  1;

		if (rows > 0 && edge <= edges[rows - 1])
			continue;
		edges[rows] = edge;
		counts[rows] = perf_samples_up_to(samples, edge) - seen;
		seen += counts[rows];
		most = RTE_MAX(most, counts[rows]);
		rows++;
	}
	fprintf(out, "\n%12s %10s %8s\n", "up to (ns)", "samples", "share");
	for (unsigned int i = 0; i < rows; i++) {
		int width = (int)((counts[i] * BAR_WIDTH + most - 1) / most);

		fprintf(out, "%12.1f %10" PRIu64 " %7.2f%%%s",
			(double)edges[i] * report->ns_per_tick, counts[i],
			100.0 * (double)counts[i] / (double)samples->count, width > 0 ? " " : "");
		while (width-- > 0)
			fputc('#', out);
		fputc('\n', out);
	}
}

static json_t *
setting_json(const struct perf_setting *setting, uint64_t value)
{
	if (value == PERF_UNSET)
		return json_null();
	switch (setting->kind) {
	case PERF_WORD:
		return json_string(setting->words[value]);
	case PERF_FLAG:
		return json_boolean(value);
	case PERF_SECONDS:
		return json_real((double)value / 1e6);
	default:
		return json_integer((json_int_t)value);
	}
}

static json_t *
latency_json(const struct perf_report *report)
{
	const struct perf_latency *latency = &report->results[APP_CLIENT].latency;

	return json_pack("{sf sf sf sf sf sf sf}", "min", ns(latency->min), "p50", ns(latency->p50),
			 "p99", ns(latency->p99), "p999", ns(latency->p999), "max",
			 ns(latency->max), "mean", ns(latency->mean), "stddev",
			 ns(latency->stddev));
}

static json_t *
count_json(bool known, uint64_t count)
{
	return known ? json_integer((json_int_t)count) : json_null();
}

void
perf_report_json(const struct perf_report *report, FILE *out)
{
	const struct rnic_dev_info *device = report->device;
	bool latency = perf_is_latency(&report->config);
	struct totals totals = add_up(report);
	json_t *object = json_object();

	for (unsigned int i = 0; i < PERF_SETTINGS; i++)
		json_object_set_new(object, perf_settings[i].name,
				    setting_json(&perf_settings[i], report->config.values[i]));
	json_object_set_new(object, "device", json_string(device->name));
	json_object_set_new(object, "driver", json_string(device->driver));
	json_object_set_new(object, "model", json_string(device->model));
	json_object_set_new(object, "transport",
			    json_string(rnic_transport_name(device->transport)));
	json_object_set_new(object, "emulated", json_boolean(report->emulated));
	json_object_set_new(object, "version", json_string(rnic_version()));
	json_object_set_new(object, "messages", count_json(true, totals.sent));
	json_object_set_new(object, "received", count_json(totals.counted, totals.received));
	json_object_set_new(object, "lost",
			    count_json(totals.counted, totals.sent - totals.received));
	json_object_set_new(object, "seconds", json_real(totals.seconds));
	json_object_set_new(object, "mmsg_per_s", json_real(totals.mmsg_per_s));
	json_object_set_new(object, "gbit_per_s", json_real(totals.gbit_per_s));
	json_object_set_new(object, "latency_kind",
			    latency ? json_string(latency_kind(report)) : json_null());
	json_object_set_new(object, "latency_ns", latency ? latency_json(report) : json_null());
	json_object_set_new(object, "verified", json_boolean(report->config.verify));
	json_dumpf(object, out, JSON_REAL_PRECISION(10));
	fputc('\n', out);
	json_decref(object);
}

struct perf_progress
perf_progress_start(bool wanted)
{
	uint64_t now = rnic_now_ns();

	return (struct perf_progress){wanted && isatty(STDERR_FILENO), .started = now, .time = now};
}

void
perf_progress_show(struct perf_progress *progress, const union perf_config *config,
		   uint64_t messages)
{
	uint64_t now = rnic_now_ns();

	if (!progress->enabled || now == progress->time)
		return;
	fprintf(stderr, "\r%s, %" PRIu64 " bytes: %.1f s", perf_test_name(config), config->size,
		(double)(now - progress->started) / RNIC_NS_PER_S);
	if (messages > 0)
		fprintf(stderr, ", %" PRIu64 " sent, %.3f Mmsg/s", messages,
			1e3 * (double)(messages - progress->messages) /
				(double)(now - progress->time));
	fputs("\033[K", stderr);
	progress->visible = true;
	progress->time = now;
	progress->messages = messages;
}

void
perf_progress_clear(struct perf_progress *progress)
{
	if (progress->visible)
		fputs("\r\033[K", stderr);
	progress->visible = false;
}
