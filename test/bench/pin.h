/* SPDX-License-Identifier: BSD-3-Clause
 * Puts the two ends of a benchmark where rnic-perf puts its own.
 */

#ifndef BENCH_PIN_H
#define BENCH_PIN_H

#include <err.h>
#include <sched.h>

/* Pins the caller to the first or the second of its CPUs. */
static inline void
pin(int which)
{
	cpu_set_t cpus;

	if (sched_getaffinity(0, sizeof(cpus), &cpus) < 0 || CPU_COUNT(&cpus) < 2)
		errx(1, "this needs two CPUs");
	for (int cpu = 0, seen = 0; cpu < CPU_SETSIZE; cpu++)
		if (CPU_ISSET(cpu, &cpus) && seen++ != which)
			CPU_CLR(cpu, &cpus);
	if (sched_setaffinity(0, sizeof(cpus), &cpus) < 0)
		err(1, "cannot pin");
}

#endif
