/* SPDX-License-Identifier: BSD-3-Clause
 * A round's figures, for people and as JSON.
 */

#ifndef PERF_REPORT_H
#define PERF_REPORT_H

#include "message.h"

struct perf_report {
	union perf_config config;
	const struct rnic_dev_info *device;
	bool emulated;                      /* at either end */
	struct perf_result results[2];      /* by app_end */
	const struct perf_samples *samples; /* NULL except at the client of a latency test */
	double ns_per_tick;                 /* of the samples: half a tick, if they are one-way */
};

/* Refuses results that cannot both be true. The rest may be called only if it passes. */
int perf_report_check(const struct perf_report *report);

void perf_report_heading(const struct perf_report *report, FILE *out);
void perf_report_row(const struct perf_report *report, FILE *out);
void perf_report_histogram(const struct perf_report *report, FILE *out);
void perf_report_json(const struct perf_report *report, FILE *out);

/* A line on stderr that is written over, if that is a terminal. */
struct perf_progress {
	bool enabled, visible;
	uint64_t started, time, messages;
};

struct perf_progress perf_progress_start(bool wanted);
void perf_progress_show(struct perf_progress *progress, const union perf_config *config,
			uint64_t messages);
void perf_progress_clear(struct perf_progress *progress);

#endif
