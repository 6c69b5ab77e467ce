/* SPDX-License-Identifier: BSD-3-Clause
 * A device's control thread, and the lock that it shares with the program's control calls.
 */

#include <sys/prctl.h>

#include "base/thread.h"
#include "internal.h"
#include "vfio/vfio.h"

#define TIMER_SLACK_NS 1000UL /* Linux's own 50 us is longer than some of our timers */

static cpu_set_t initial_cpus;

/* Before main(), and so before any EAL pins its caller. */
RTE_INIT(remember_initial_cpus)
{
	sched_getaffinity(0, sizeof(initial_cpus), &initial_cpus);
}

void
rnic_cond_init(pthread_cond_t *cond)
{
	pthread_condattr_t attr;

	pthread_condattr_init(&attr);
	pthread_condattr_setclock(&attr, CLOCK_MONOTONIC);
	pthread_cond_init(cond, &attr);
	pthread_condattr_destroy(&attr);
}

bool
rnic_cond_wait(pthread_cond_t *cond, pthread_mutex_t *lock, uint64_t deadline)
{
	struct timespec until = rnic_timespec(deadline);

	if (rnic_now_ns() >= deadline)
		return false;
	pthread_cond_timedwait(cond, lock, &until);
	return true;
}

/* The count orders nothing: it only asks the control thread to pause, and the lock does the rest.
 */
static void
begin_contending(struct rnic_dev *dev)
{
	__atomic_fetch_add(&dev->control.contenders, 1, __ATOMIC_RELAXED);
}

/* With the lock held. */
static void
end_contending(struct rnic_dev *dev)
{
	__atomic_fetch_sub(&dev->control.contenders, 1, __ATOMIC_RELAXED);
	pthread_cond_signal(&dev->control.served);
}

void
rnic_dev_lock(struct rnic_dev *dev)
{
	begin_contending(dev);
	pthread_mutex_lock(&dev->lock);
	end_contending(dev);
}

void
rnic_dev_unlock(struct rnic_dev *dev)
{
	pthread_mutex_unlock(&dev->lock);
}

bool
rnic_dev_wait(struct rnic_dev *dev, uint64_t deadline)
{
	bool in_time;

	begin_contending(dev);
	in_time = rnic_cond_wait(&dev->control.ran, &dev->lock, deadline);
	end_contending(dev);
	return in_time;
}

void
rnic_dev_wake(struct rnic_dev *dev)
{
	pthread_cond_broadcast(&dev->control.ran);
}

static void *
run(void *arg)
{
	struct rnic_dev *dev = arg;

	prctl(PR_SET_TIMERSLACK, TIMER_SLACK_NS);
	pthread_mutex_lock(&dev->lock);
	while (dev->control.running) {
		rnic_loop_dispatch(dev->loop);
		rnic_dev_wake(dev);
		/* A mutex is not fair: a loop that is never idle would keep callers out. */
		if (__atomic_load_n(&dev->control.contenders, __ATOMIC_RELAXED))
			pthread_cond_wait(&dev->control.served, &dev->lock);
		pthread_mutex_unlock(&dev->lock);
		rnic_loop_sleep(dev->loop, RNIC_NEVER);
		pthread_mutex_lock(&dev->lock);
	}
	pthread_mutex_unlock(&dev->lock);
	return NULL;
}

int
rnic_control_start(struct rnic_dev *dev, uint32_t cpu)
{
	cpu_set_t cpus = initial_cpus;
	int ret;

	dev->control.running = true;
	ret = rnic_thread_start(&dev->control.thread, "rnic-control", run, dev);
	if (ret < 0) {
		dev->control.running = false;
		return RNIC_FAIL(-ret, "%s: cannot start the control thread: %s", dev->info.name,
				 strerror(-ret));
	}
	if (cpu != RNIC_AUTO) {
		CPU_ZERO(&cpus);
		CPU_SET(cpu, &cpus);
	}
	if (pthread_setaffinity_np(dev->control.thread, sizeof(cpus), &cpus) && cpu != RNIC_AUTO)
		return RNIC_FAIL(EINVAL, "%s: ctrl_cpu=%u is not a CPU that this process may use",
				 dev->info.name, cpu);
	if (dev->pci)
		rnic_vfio_set_cpus(dev->pci, &cpus);
	return 0;
}

void
rnic_control_stop(struct rnic_dev *dev)
{
	if (!dev->control.running)
		return;
	rnic_dev_lock(dev);
	dev->control.running = false;
	rnic_dev_unlock(dev);
	rnic_loop_wake(dev->loop);
	pthread_join(dev->control.thread, NULL);
}
