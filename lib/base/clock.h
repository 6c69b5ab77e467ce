/* SPDX-License-Identifier: BSD-3-Clause
 * Monotonic time in nanoseconds. A deadline is such a time.
 */

#ifndef RNIC_CLOCK_H
#define RNIC_CLOCK_H

#include <stdint.h>
#include <time.h>

#define RNIC_NS_PER_US UINT64_C(1000)
#define RNIC_NS_PER_MS UINT64_C(1000000)
#define RNIC_NS_PER_S  UINT64_C(1000000000)
#define RNIC_NEVER     UINT64_MAX

static inline uint64_t
rnic_now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * RNIC_NS_PER_S + (uint64_t)now.tv_nsec;
}

/* A negative timeout gives RNIC_NEVER. */
static inline uint64_t
rnic_deadline_ms(int64_t timeout_ms)
{
	return timeout_ms < 0 ? RNIC_NEVER : rnic_now_ns() + (uint64_t)timeout_ms * RNIC_NS_PER_MS;
}

static inline struct timespec
rnic_timespec(uint64_t ns)
{
	return (struct timespec){(time_t)(ns / RNIC_NS_PER_S), (long)(ns % RNIC_NS_PER_S)};
}

/* What is left until `deadline`, as ppoll() takes it. */
static inline struct timespec
rnic_time_left(uint64_t deadline)
{
	uint64_t now = rnic_now_ns();

	return rnic_timespec(deadline > now ? deadline - now : 0);
}

#endif
