/* SPDX-License-Identifier: BSD-3-Clause
 * Latency samples, in constant memory.
 */

#include "stats.h"

#include <math.h>

void
perf_samples_merge(struct perf_samples *into, const struct perf_samples *from)
{
	if (from->count == 0)
		return;
	if (into->count == 0 || from->min < into->min)
		into->min = from->min;
	if (from->max > into->max)
		into->max = from->max;
	into->count += from->count;
	into->sum += from->sum;
	into->sum_of_squares += from->sum_of_squares;
	for (unsigned int i = perf_bucket(from->min); i <= perf_bucket(from->max); i++)
		into->buckets[i] += from->buckets[i];
}

static uint64_t
bucket_top(unsigned int bucket)
{
	unsigned int group = bucket >> PERF_PRECISION_BITS;
	unsigned int shift = group > 0 ? group - 1 : 0;

	return ((uint64_t)(bucket - (shift << PERF_PRECISION_BITS) + 1) << shift) - 1;
}

uint64_t
perf_samples_percentile(const struct perf_samples *samples, unsigned int per_mille)
{
	uint64_t rank = (samples->count * per_mille + 999) / 1000, seen = 0;

	for (unsigned int i = perf_bucket(samples->min); i < perf_bucket(samples->max); i++) {
		seen += samples->buckets[i];
		if (seen >= rank)
			return bucket_top(i);
	}
	return samples->max;
}

uint64_t
perf_samples_up_to(const struct perf_samples *samples, uint64_t ticks)
{
	uint64_t count = 0;

	for (unsigned int i = perf_bucket(samples->min); i <= perf_bucket(ticks); i++)
		count += samples->buckets[i];
	return count;
}

struct perf_latency
perf_samples_summary(const struct perf_samples *samples, double ns_per_tick)
{
	long double ps = 1000.0L * ns_per_tick;
	long double mean = (long double)samples->sum / samples->count;
	long double variance = (long double)samples->sum_of_squares / samples->count - mean * mean;

	return (struct perf_latency){
		.min = llroundl(ps * samples->min),
		.p50 = llroundl(ps * perf_samples_percentile(samples, 500)),
		.p99 = llroundl(ps * perf_samples_percentile(samples, 990)),
		.p999 = llroundl(ps * perf_samples_percentile(samples, 999)),
		.max = llroundl(ps * samples->max),
		.mean = llroundl(ps * mean),
		.stddev = llroundl(ps * sqrtl(fmaxl(variance, 0))),
	};
}
