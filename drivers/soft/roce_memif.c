/* SPDX-License-Identifier: BSD-3-Clause
 * Keeps DPDK's memif driver from unmapping its rings under a burst.
 *
 * The driver does that on the EAL's interrupt thread as soon as its peer goes, with no lock and no
 * notice. So that thread waits in a callback of ours, where it can do no harm, and memif queues are
 * open only meanwhile. The callback watches the thread's own epoll set. When any other event comes
 * it pauses the queues and returns, and it is called again once the event has been handled.
 */

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <rte_interrupts.h>

#include "roce.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, roce_dev) guarded;
/* An eventfd that summons the callback. It stays registered for the life of the process. */
static int summons = -1;

/* With `lock`. The queues' own locks wait for the bursts that are under way. */
static void
set_paused(struct roce_dev *dev, bool paused)
{
	for (struct roce_queue *queue = dev->queues; queue < dev->queues + dev->port.queue_count;
	     queue++) {
		roce_lock(&queue->rx_lock);
		queue->rx_paused = paused;
		rte_spinlock_unlock(&queue->rx_lock);
		roce_lock(&queue->tx_lock);
		queue->tx_paused = paused;
		rte_spinlock_unlock(&queue->tx_lock);
	}
}

/* Returns whether any device is guarded. */
static bool
set_all_paused(bool paused)
{
	struct roce_dev *dev;
	bool any;

	pthread_mutex_lock(&lock);
	LIST_FOREACH(dev, &guarded, guard_link)
		set_paused(dev, paused);
	any = !LIST_EMPTY(&guarded);
	pthread_mutex_unlock(&lock);
	return any;
}

/*
 * The EAL makes its set anew whenever a callback comes or goes. Only that set holds our eventfd, so
 * it alone accepts this change, which changes nothing.
 */
static int
find_interrupt_set(void)
{
	struct epoll_event same = {EPOLLIN | EPOLLPRI | EPOLLRDHUP | EPOLLHUP, {.fd = summons}};

	for (int fd = 0, end = getdtablesize(); fd < end; fd++)
		if (epoll_ctl(fd, EPOLL_CTL_MOD, summons, &same) == 0)
			return fd;
	return -1;
}

static void
hold_interrupts(void *arg __rte_unused)
{
	struct pollfd set = {find_interrupt_set(), POLLIN};
	eventfd_t count;

	eventfd_read(summons, &count);
	if (!set_all_paused(false))
		return;
	if (set.fd < 0) {
		RNIC_LOG(WARNING, "this EAL's interrupts cannot be held, so a memif peer that dies "
				  "may crash this process");
		return;
	}
	poll(&set, 1, -1);
	set_all_paused(true);
	eventfd_write(summons, 1);
}

/* With `lock`. */
static int
register_callback(void)
{
	struct rte_intr_handle *handle = rte_intr_instance_alloc(RTE_INTR_INSTANCE_F_PRIVATE);
	int ret = -ENOMEM;

	if (handle) {
		summons = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
		ret = summons < 0 ? -errno
				  : rte_intr_fd_set(handle, summons)
					    ?: rte_intr_type_set(handle, RTE_INTR_HANDLE_EXT)
					    ?: rte_intr_callback_register(handle, hold_interrupts, NULL);
		/* The EAL keeps a copy. */
		rte_intr_instance_free(handle);
	}
	if (ret == 0)
		return 0;
	if (summons >= 0)
		close(summons);
	summons = -1;
	return RNIC_FAIL(-ret, "cannot watch the EAL's interrupts: %s", strerror(-ret));
}

int
roce_memif_guard(struct roce_dev *dev)
{
	int ret;

	pthread_mutex_lock(&lock);
	ret = summons < 0 ? register_callback() : 0;
	if (ret == 0) {
		set_paused(dev, true);
		dev->guarded = true;
		LIST_INSERT_HEAD(&guarded, dev, guard_link);
		eventfd_write(summons, 1);
	}
	pthread_mutex_unlock(&lock);
	return ret;
}

void
roce_memif_unguard(struct roce_dev *dev)
{
	if (!dev->guarded)
		return;
	pthread_mutex_lock(&lock);
	LIST_REMOVE(dev, guard_link);
	/* With no device left, the callback lets the thread go. */
	eventfd_write(summons, 1);
	pthread_mutex_unlock(&lock);
}
