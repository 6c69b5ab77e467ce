/* SPDX-License-Identifier: BSD-3-Clause
 * Sleeping until a CQ has a completion.
 */

#include <poll.h>
#include <sys/eventfd.h>

#include "internal.h"

#define SPIN_NS (50 * RNIC_NS_PER_US)  /* a few times what a sleep and a wake-up cost */
#define NAP_NS  (100 * RNIC_NS_PER_US) /* between polls, on a device that cannot wake us */

int
rnic_cq_fd(struct rnic_cq *cq)
{
	int fd = cq->wakeup_fd;

	if (fd >= 0)
		return fd;
	fd = rnic_check_cap(cq->dev, RNIC_CAP_CQ_WAKEUP);
	if (fd < 0)
		return fd;
	fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (fd < 0)
		return RNIC_FAIL(errno, "%s: cannot make a CQ's descriptor: %m",
				 cq->dev->info.name);
	/* The driver's arming orders this before any wake-up. */
	__atomic_store_n(&cq->wakeup_fd, fd, __ATOMIC_RELAXED);
	return fd;
}

void
rnic_cq_set_waker(struct rnic_cq *cq, void (*wake)(void *arg), void *arg)
{
	cq->wake = wake;
	cq->wake_arg = arg;
}

static int
clear_fd(struct rnic_cq *cq)
{
	int fd = rnic_cq_fd(cq);
	eventfd_t count;

	if (fd < 0)
		return fd;
	eventfd_read(fd, &count);
	return 0;
}

int
rnic_cq_arm(struct rnic_cq *cq, int solicited_only)
{
	return rnic_check_cap(cq->dev, solicited_only ? RNIC_CAP_SOLICITED : RNIC_CAP_CQ_WAKEUP)
		       ?: (cq->wake ? 0 : clear_fd(cq))
		       ?: cq->dev->ops->cq_arm(cq, solicited_only);
}

void
rnic_report_cq_wakeup(struct rnic_cq *cq)
{
	int fd = __atomic_load_n(&cq->wakeup_fd, __ATOMIC_RELAXED);

	if (cq->wake)
		cq->wake(cq->wake_arg);
	else if (fd >= 0)
		eventfd_write(fd, 1);
}

/* Returns what a last poll before sleeping took, or 0 after a sleep. */
static int
sleep_once(struct rnic_cq *cq, struct rnic_wc *wc, uint16_t n, uint64_t deadline)
{
	struct pollfd wakeup = {.fd = -1, .events = POLLIN};
	struct timespec left;
	int ret;

	if (cq->dev->info.caps & RNIC_CAP_CQ_WAKEUP && !cq->wake) {
		ret = rnic_cq_arm(cq, false) ?: rnic_poll_burst(cq, wc, n);
		if (ret != 0)
			return ret;
		wakeup.fd = cq->wakeup_fd;
	} else {
		deadline = RTE_MIN(deadline, rnic_now_ns() + NAP_NS);
	}
	left = rnic_time_left(deadline);
	ppoll(&wakeup, 1, &left, NULL);
	return 0;
}

int
rnic_poll_wait(struct rnic_cq *cq, struct rnic_wc *wc, uint16_t n, int timeout_ms)
{
	uint64_t deadline, spin_until;
	int ret = rnic_poll_burst(cq, wc, n);

	if (ret != 0 || n == 0 || timeout_ms == 0)
		return ret;
	deadline = rnic_deadline_ms(timeout_ms);
	spin_until = rnic_now_ns() + SPIN_NS;
	while ((ret = rnic_poll_burst(cq, wc, n)) == 0) {
		uint64_t now = rnic_now_ns();

		if (now >= deadline)
			break;
		if (now >= spin_until && (ret = sleep_once(cq, wc, n, deadline)) != 0)
			break;
	}
	return ret;
}
