/* SPDX-License-Identifier: BSD-3-Clause
 * An event loop for descriptors and timers, on epoll.
 *
 * Any thread may call rnic_loop_add(), rnic_loop_modify(), rnic_loop_sleep() and rnic_loop_wake().
 * The caller serialises the rest. So other threads may change a loop under a mutex that its own
 * thread holds except while it sleeps. A callback may remove and free any watch or timer.
 */

#ifndef RNIC_LOOP_H
#define RNIC_LOOP_H

#include <sys/epoll.h>

#include "timer.h"

struct rnic_loop;

/* Embed it and set `fd` and `ready`, which finds its object with container_of(). */
struct rnic_watch {
	int fd;
	void (*ready)(struct rnic_watch *watch, uint32_t epoll_events);
};

int rnic_loop_create(struct rnic_loop **loop);
void rnic_loop_destroy(struct rnic_loop *loop);

int rnic_loop_add(struct rnic_loop *loop, struct rnic_watch *watch, uint32_t epoll_events);
int rnic_loop_modify(struct rnic_loop *loop, struct rnic_watch *watch, uint32_t epoll_events);
/* Call it before closing the descriptor. Does nothing to a watch that was not added. */
void rnic_loop_remove(struct rnic_loop *loop, struct rnic_watch *watch);

/* `deadline` is rnic_now_ns() time. */
void rnic_loop_set_timer(struct rnic_loop *loop, struct rnic_timer *timer, uint64_t deadline);
void rnic_loop_cancel_timer(struct rnic_loop *loop, struct rnic_timer *timer);

/* Runs the callbacks that are due, and never waits. Returns how many descriptors were ready. */
int rnic_loop_dispatch(struct rnic_loop *loop);

/* Sleeps until a callback is due, rnic_loop_wake() is called, or `deadline` passes. */
void rnic_loop_sleep(struct rnic_loop *loop, uint64_t deadline);
/* Safe in a signal handler too. */
void rnic_loop_wake(struct rnic_loop *loop);

#endif
