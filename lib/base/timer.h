/* SPDX-License-Identifier: BSD-3-Clause
 * One-shot timers on a clock that the caller reads, so it may be a virtual one.
 *
 * Nothing allocates or locks. Setting and cancelling take amortised logarithmic time.
 */

#ifndef RNIC_TIMER_H
#define RNIC_TIMER_H

#include <stdbool.h>
#include <stdint.h>

#include "clock.h"

/* Embed it, zero it and set `expired`, which finds its object with container_of(). */
struct rnic_timer {
	void (*expired)(struct rnic_timer *timer);
	uint64_t deadline;
	bool pending;
	struct rnic_timer *child, *next, *previous;
};

/* Empty when zeroed. */
struct rnic_timers {
	struct rnic_timer *earliest;
};

/* A pending timer is moved. */
void rnic_timer_set(struct rnic_timers *timers, struct rnic_timer *timer, uint64_t deadline);
/* Does nothing to a timer that is not pending. */
void rnic_timer_cancel(struct rnic_timers *timers, struct rnic_timer *timer);
/* Fires, earliest first, each timer whose deadline is `now` or before. */
void rnic_timers_run(struct rnic_timers *timers, uint64_t now);

static inline uint64_t
rnic_timers_next(const struct rnic_timers *timers)
{
	return timers->earliest ? timers->earliest->deadline : RNIC_NEVER;
}

#endif
