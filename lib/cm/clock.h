/* SPDX-License-Identifier: BSD-3-Clause
 * The time on which connection set-up runs: an event loop's, or a virtual one in tests.
 */

#ifndef RNIC_CM_CLOCK_H
#define RNIC_CM_CLOCK_H

#include "base/loop.h"

/* Set either `loop` or the other two. */
struct rnic_cm_clock {
	struct rnic_loop *loop;
	struct rnic_timers *timers;
	const uint64_t *now;
};

static inline uint64_t
rnic_cm_now(const struct rnic_cm_clock *clock)
{
	return clock->loop ? rnic_now_ns() : *clock->now;
}

static inline void
rnic_cm_timer_start(const struct rnic_cm_clock *clock, struct rnic_timer *timer, uint64_t delay_ns)
{
	uint64_t deadline = rnic_cm_now(clock) + delay_ns;

	if (clock->loop)
		rnic_loop_set_timer(clock->loop, timer, deadline);
	else
		rnic_timer_set(clock->timers, timer, deadline);
}

static inline void
rnic_cm_timer_stop(const struct rnic_cm_clock *clock, struct rnic_timer *timer)
{
	if (clock->loop)
		rnic_loop_cancel_timer(clock->loop, timer);
	else
		rnic_timer_cancel(clock->timers, timer);
}

#endif
