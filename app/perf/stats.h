/* SPDX-License-Identifier: BSD-3-Clause
 * Latency samples, in constant memory. Every sample counts. The least, the greatest, the mean and
 * the deviation are exact; so are percentiles below 4096 ticks, and above that they are within
 * 0.05%.
 */

#ifndef PERF_STATS_H
#define PERF_STATS_H

#include <stdint.h>

#define PERF_PRECISION_BITS 11
#define PERF_BUCKETS        ((64 - PERF_PRECISION_BITS + 1) << PERF_PRECISION_BITS)

/* All zeros is empty. */
struct perf_samples {
	uint64_t count;
	uint64_t min, max;
	uint64_t sum;
	unsigned __int128 sum_of_squares;
	uint64_t buckets[PERF_BUCKETS];
};

/* In picoseconds, so that it can go to the peer as integers. */
struct perf_latency {
	uint64_t min, p50, p99, p999, max, mean, stddev;
};

static inline unsigned int
perf_bucket(uint64_t ticks)
{
	unsigned int top = 63 - __builtin_clzll(ticks | UINT64_C(1) << PERF_PRECISION_BITS);
	unsigned int shift = top - PERF_PRECISION_BITS;

	return (shift << PERF_PRECISION_BITS) + (unsigned int)(ticks >> shift);
}

static inline void
perf_samples_add(struct perf_samples *samples, uint64_t ticks)
{
	if (samples->count++ == 0 || ticks < samples->min)
		samples->min = ticks;
	if (ticks > samples->max)
		samples->max = ticks;
	samples->sum += ticks;
	samples->sum_of_squares += (unsigned __int128)ticks * ticks;
	samples->buckets[perf_bucket(ticks)]++;
}

void perf_samples_merge(struct perf_samples *into, const struct perf_samples *from);

/* The least sample that `per_mille` thousandths of them do not exceed. */
uint64_t perf_samples_percentile(const struct perf_samples *samples, unsigned int per_mille);

/* How many samples are at most `ticks`. */
uint64_t perf_samples_up_to(const struct perf_samples *samples, uint64_t ticks);

/* There must be a sample. */
struct perf_latency perf_samples_summary(const struct perf_samples *samples, double ns_per_tick);

#endif
