/* SPDX-License-Identifier: BSD-3-Clause
 * The event loop.
 */

#include "loop.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <rte_common.h>

#include "log.h"

#define BATCH 64

struct rnic_loop {
	int epoll_fd;
	struct rnic_watch wakeup;
	struct rnic_timers timers;
	uint64_t wake_at; /* the sleeper reads this, so it is never later than the next timer */
	bool dispatching;
	struct epoll_event batch[BATCH];
	int batch_count;
};

static void
clear_wakeup(struct rnic_watch *watch, uint32_t events __rte_unused)
{
	eventfd_t count;

	eventfd_read(watch->fd, &count);
}

int
rnic_loop_create(struct rnic_loop **loop)
{
	struct rnic_loop *created = calloc(1, sizeof(*created));
	int ret;

	if (!created)
		return RNIC_FAIL(ENOMEM, "out of memory for an event loop");
	created->wake_at = RNIC_NEVER;
	created->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	created->wakeup = (struct rnic_watch){eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), clear_wakeup};
	if (created->epoll_fd < 0 || created->wakeup.fd < 0)
		ret = RNIC_FAIL(errno, "cannot make an event loop: %m");
	else
		ret = rnic_loop_add(created, &created->wakeup, EPOLLIN);
	if (ret < 0) {
		rnic_loop_destroy(created);
		return ret;
	}
	*loop = created;
	return 0;
}

void
rnic_loop_destroy(struct rnic_loop *loop)
{
	if (!loop)
		return;
	if (loop->wakeup.fd >= 0)
		close(loop->wakeup.fd);
	if (loop->epoll_fd >= 0)
		close(loop->epoll_fd);
	free(loop);
}

static int
control(struct rnic_loop *loop, int operation, struct rnic_watch *watch, uint32_t events)
{
	struct epoll_event event = {.events = events, .data.ptr = watch};

	if (epoll_ctl(loop->epoll_fd, operation, watch->fd, &event) < 0)
		return RNIC_FAIL(errno, "cannot watch descriptor %d: %m", watch->fd);
	return 0;
}

int
rnic_loop_add(struct rnic_loop *loop, struct rnic_watch *watch, uint32_t epoll_events)
{
	return control(loop, EPOLL_CTL_ADD, watch, epoll_events);
}

int
rnic_loop_modify(struct rnic_loop *loop, struct rnic_watch *watch, uint32_t epoll_events)
{
	return control(loop, EPOLL_CTL_MOD, watch, epoll_events);
}

void
rnic_loop_remove(struct rnic_loop *loop, struct rnic_watch *watch)
{
	epoll_ctl(loop->epoll_fd, EPOLL_CTL_DEL, watch->fd, NULL);
	for (int i = 0; i < loop->batch_count; i++)
		if (loop->batch[i].data.ptr == watch)
			loop->batch[i].data.ptr = NULL;
}

void
rnic_loop_set_timer(struct rnic_loop *loop, struct rnic_timer *timer, uint64_t deadline)
{
	rnic_timer_set(&loop->timers, timer, deadline);
	if (!loop->dispatching && deadline < loop->wake_at) {
		__atomic_store_n(&loop->wake_at, deadline, __ATOMIC_RELAXED);
		rnic_loop_wake(loop);
	}
}

void
rnic_loop_cancel_timer(struct rnic_loop *loop, struct rnic_timer *timer)
{
	rnic_timer_cancel(&loop->timers, timer);
}

int
rnic_loop_dispatch(struct rnic_loop *loop)
{
	int count = epoll_wait(loop->epoll_fd, loop->batch, BATCH, 0);

	loop->dispatching = true;
	loop->batch_count = count;
	for (int i = 0; i < count; i++) {
		struct rnic_watch *watch = loop->batch[i].data.ptr;

		if (watch)
			watch->ready(watch, loop->batch[i].events);
	}
	loop->batch_count = 0;
	if (loop->timers.earliest)
		rnic_timers_run(&loop->timers, rnic_now_ns());
	loop->dispatching = false;
	__atomic_store_n(&loop->wake_at, rnic_timers_next(&loop->timers), __ATOMIC_RELAXED);
	return count > 0 ? count : 0;
}

void
rnic_loop_sleep(struct rnic_loop *loop, uint64_t deadline)
{
	uint64_t wake_at = __atomic_load_n(&loop->wake_at, __ATOMIC_RELAXED);
	struct pollfd pollfd = {.fd = loop->epoll_fd, .events = POLLIN};
	struct timespec left = rnic_time_left(RTE_MIN(deadline, wake_at));

	ppoll(&pollfd, 1, &left, NULL);
}

void
rnic_loop_wake(struct rnic_loop *loop)
{
	eventfd_write(loop->wakeup.fd, 1);
}
