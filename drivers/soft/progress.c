/* SPDX-License-Identifier: BSD-3-Clause
 * Who makes a CQ's progress: its owner, or the control thread.
 *
 *             no poll for a tick, or an empty poll after arming
 *   watched  --------------------------------------------------->  adopted
 *            <---------------------------------------------------
 *                          the owner's next burst
 *
 * The tick runs only while some CQ is watched, so an idle device sleeps. It is shorter for a CQ
 * where the control thread has just done work that left no completion: an owner who spins on memory
 * for a WRITE, between its own requests, would otherwise wait for it each time.
 *
 * On a link that asks for it, the control thread also stays awake for a moment after such work. It
 * does so by way of its loop, which lets go of every lock in each turn. And until the owner next
 * polls in vain, the peer's next request makes it adopt the CQ at once, with no need of a tick.
 */

#include <sched.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "core.h"

#define TICK_NS       RNIC_NS_PER_MS
#define QUICK_TICK_NS (20 * RNIC_NS_PER_US)
#define QUICK_FOR_NS  (2 * TICK_NS)
/* Far longer than a turn of the loop. */
#define PREEMPTED_NS (10 * RNIC_NS_PER_US)
/* The control thread holds `dev->lock` while it serves, so it looks up this often. */
#define SERVE_ROUNDS 8

static bool
is_adopted(const struct soft_cq *cq)
{
	return __atomic_load_n(&cq->adopted, __ATOMIC_RELAXED);
}

void
soft_cq_kick(struct soft_cq *cq)
{
	struct soft_dev *dev = soft_dev(cq->cq.dev);
	struct soft_cq *top;

	/* Release: whoever clears the flag sees why it was set. Acquire: `next_kicked` is free. */
	if (__atomic_exchange_n(&cq->is_kicked, true, __ATOMIC_ACQ_REL))
		return;
	top = __atomic_load_n(&dev->kicked, __ATOMIC_RELAXED);
	/* Release: whoever takes the stack sees `next_kicked`. */
	do
		cq->next_kicked = top;
	while (!__atomic_compare_exchange_n(&dev->kicked, &top, cq, true, __ATOMIC_RELEASE,
					    __ATOMIC_RELAXED));
	if (!top)
		eventfd_write(dev->kick.fd, 1);
}

void
soft_hold(struct soft_cq *cq)
{
	soft_gate_hold(&soft_dev(cq->cq.dev)->gates, &cq->gate);
}

void
soft_release(struct soft_cq *cq)
{
	if (cq->adopted)
		soft_cq_kick(cq);
	soft_gates_release(&soft_dev(cq->cq.dev)->gates);
}

/* Returns false if there is work. Any thread may change a watch, which is one system call. */
static bool
prepare_to_sleep(struct soft_dev *dev, struct soft_cq *cq)
{
	if (eng_worker_has_work(&cq->worker) || (dev->link->sleep && !dev->link->sleep(cq)))
		return false;
	if (cq->wakeup.fd >= 0)
		rnic_loop_modify(dev->dev.loop, &cq->wakeup, EPOLLIN | EPOLLONESHOT);
	return true;
}

/* Held. The control thread has served a peer's WRITE, READ or atomic, and more may follow. */
static void
expect_more(struct soft_dev *dev, struct soft_cq *cq)
{
	uint64_t now = rnic_now_ns();

	dev->quick_until = cq->expects_until = now + QUICK_FOR_NS;
	__atomic_store_n(&cq->polled_in_vain, false, __ATOMIC_RELAXED);
	__atomic_store_n(&dev->serving_cpu, sched_getcpu(), __ATOMIC_RELAXED);
	__atomic_store_n(&dev->serving_until, now + TICK_NS, __ATOMIC_RELAXED);
}

/* Held. Whether to look again at once, after a look that began at `began`. */
static bool
stays_awake(struct soft_cq *cq, bool served, uint64_t began)
{
	uint64_t now = rnic_now_ns();
	/* Then another thread needs this CPU, and it may be the peer. */
	bool was_preempted = began - cq->looked_at > PREEMPTED_NS;

	cq->looked_at = now;
	if (cq->awake_until) {
		if (!served && !was_preempted && now < cq->awake_until &&
		    cq->eng.head == cq->eng.tail)
			return true;
		soft_linger_ended(&cq->awake, served && !was_preempted);
	}
	cq->awake_until = served && soft_linger_is_due(&cq->awake) ? now + SOFT_LINGER_NS : 0;
	return cq->awake_until;
}

void
soft_make_way(struct soft_cq *cq)
{
	const struct soft_dev *dev = soft_dev(cq->cq.dev);

	__atomic_store_n(&cq->polled_in_vain, true, __ATOMIC_RELAXED);
	if (rnic_now_ns() < __atomic_load_n(&dev->serving_until, __ATOMIC_RELAXED) &&
	    sched_getcpu() == __atomic_load_n(&dev->serving_cpu, __ATOMIC_RELAXED))
		sched_yield();
}

/* Held. */
static void
serve_held(struct soft_dev *dev, struct soft_cq *cq)
{
	uint64_t next, began = rnic_now_ns();
	bool busy = true, served = false;

	for (int round = 0; busy && round < SERVE_ROUNDS; round++) {
		bool came;

		eng_worker_tick(&cq->worker, rnic_now_ns());
		came = dev->link->progress(cq);
		busy = eng_worker_run(&cq->worker) || came;
		if (came && cq->eng.head == cq->eng.tail) {
			expect_more(dev, cq);
			served = true;
		}
		if (__atomic_load_n(&dev->gates.waiting, __ATOMIC_RELAXED))
			break;
	}
	if (dev->link->stays_awake)
		busy |= stays_awake(cq, served, began);
	next = busy || !prepare_to_sleep(dev, cq) ? 0 : rnic_timers_next(&cq->worker.timers);
	if (next == RNIC_NEVER)
		rnic_loop_cancel_timer(dev->dev.loop, &cq->resume);
	else /* Never in the past, or the loop would not get to its descriptors. */
		rnic_loop_set_timer(dev->dev.loop, &cq->resume, RTE_MAX(next, rnic_now_ns() + 1));
}

static void
serve(struct soft_cq *cq)
{
	struct soft_dev *dev = soft_dev(cq->cq.dev);

	if (!is_adopted(cq))
		return;
	soft_hold(cq);
	if (cq->adopted)
		serve_held(dev, cq);
	soft_gates_release(&dev->gates);
}

static void
schedule_tick(struct soft_dev *dev)
{
	uint64_t now = rnic_now_ns();

	rnic_loop_set_timer(dev->dev.loop, &dev->tick,
			    now + (now < dev->quick_until ? QUICK_TICK_NS : TICK_NS));
}

static void
watch(struct soft_dev *dev, struct soft_cq *cq)
{
	if (cq->is_watched)
		return;
	__atomic_store_n(&cq->is_watched, true, __ATOMIC_RELAXED);
	__atomic_store_n(&cq->polled, false, __ATOMIC_RELAXED);
	LIST_INSERT_HEAD(&dev->watched, cq, watched);
	if (!dev->tick.pending)
		schedule_tick(dev);
}

/* Held, so that an owner who needs the CQ watched again sees that it is not. */
static void
unwatch(struct soft_cq *cq)
{
	if (cq->is_watched)
		LIST_REMOVE(cq, watched);
	__atomic_store_n(&cq->is_watched, false, __ATOMIC_RELAXED);
}

static bool
is_armed(const struct soft_cq *cq)
{
	return __atomic_load_n(&cq->eng.armed, __ATOMIC_RELAXED);
}

/* Whether the control thread is to make the CQ's progress when the owner does not. */
static bool
needs_cover(const struct soft_dev *dev, struct soft_cq *cq)
{
	const struct soft_pair *pair;

	if (!dev->manual || is_armed(cq))
		return true;
	LIST_FOREACH(pair, &cq->aways, in_aways)
		if (is_armed(pair->away))
			return true;
	return false;
}

/* Held. */
static void
adopt(struct soft_dev *dev, struct soft_cq *cq)
{
	if (cq->adopted || !needs_cover(dev, cq))
		return;
	__atomic_store_n(&cq->adopted, true, __ATOMIC_RELAXED);
	dev->adoptions++;
	serve_held(dev, cq);
}

/* The CQ has work, or the control thread meant to look at it now. */
static void
attend(struct soft_cq *cq)
{
	struct soft_dev *dev = soft_dev(cq->cq.dev);

	if (is_adopted(cq) || !dev->link->stays_awake || rnic_now_ns() >= cq->expects_until) {
		serve(cq);
	} else if (__atomic_load_n(&cq->polled_in_vain, __ATOMIC_RELAXED)) {
		/* The owner may well take it. */
		dev->quick_until = cq->expects_until;
		schedule_tick(dev);
	} else {
		/* It stays watched, so the owner's next burst need not wake us. */
		soft_hold(cq);
		if (cq->adopted)
			serve_held(dev, cq);
		else
			adopt(dev, cq);
		soft_gates_release(&dev->gates);
		dev->quick_until = 0;
	}
}

static void
wakeup_ready(struct rnic_watch *watch, uint32_t events __rte_unused)
{
	attend(container_of(watch, struct soft_cq, wakeup));
}

static void
resume_expired(struct rnic_timer *timer)
{
	attend(container_of(timer, struct soft_cq, resume));
}

static void
check_owner(struct soft_dev *dev, struct soft_cq *cq)
{
	bool active = __atomic_exchange_n(&cq->polled, false, __ATOMIC_RELAXED);

	/* An owner that is inside has only lost its CPU, perhaps to us. */
	if (needs_cover(dev, cq) && (active || __atomic_load_n(&cq->gate.inside, __ATOMIC_RELAXED)))
		return;
	soft_hold(cq);
	unwatch(cq);
	adopt(dev, cq);
	soft_gates_release(&dev->gates);
}

static void
tick(struct rnic_timer *timer)
{
	struct soft_dev *dev = container_of(timer, struct soft_dev, tick);
	uint64_t now = rnic_now_ns();
	bool for_all = now >= dev->full_tick_at;

	if (for_all)
		dev->full_tick_at = now + TICK_NS;
	for (struct soft_cq *cq = LIST_FIRST(&dev->watched), *next; cq; cq = next) {
		next = LIST_NEXT(cq, watched);
		if (for_all || now < cq->expects_until)
			check_owner(dev, cq);
	}
	if (!LIST_EMPTY(&dev->watched))
		schedule_tick(dev);
}

/* `leaving` is being destroyed, or is NULL. */
static void
take_kicks(struct soft_dev *dev, const struct soft_cq *leaving)
{
	/* Acquire, and the exchange below: pair with soft_cq_kick(). */
	struct soft_cq *cq = __atomic_exchange_n(&dev->kicked, NULL, __ATOMIC_ACQUIRE);

	for (struct soft_cq *next; cq; cq = next) {
		next = cq->next_kicked;
		if (!__atomic_exchange_n(&cq->is_kicked, false, __ATOMIC_ACQ_REL) || cq == leaving)
			continue;
		if (leaving)
			soft_cq_kick(cq);
		else if (is_adopted(cq))
			serve(cq);
		else
			watch(dev, cq);
	}
}

static void
kick_ready(struct rnic_watch *kick, uint32_t events __rte_unused)
{
	eventfd_t count;

	eventfd_read(kick->fd, &count);
	take_kicks(container_of(kick, struct soft_dev, kick), NULL);
}

void
soft_take_back(struct soft_cq *cq)
{
	const struct soft_dev *dev = soft_dev(cq->cq.dev);

	__atomic_store_n(&cq->adopted, false, __ATOMIC_RELAXED);
	if (cq->awake_until)
		soft_linger_ended(&cq->awake, false);
	cq->awake_until = 0;
	if (dev->link->resume)
		dev->link->resume(cq);
	if (!__atomic_load_n(&cq->is_watched, __ATOMIC_RELAXED))
		soft_cq_kick(cq);
}

void
soft_give_up(struct soft_cq *cq)
{
	soft_gate_divert(&cq->gate);
	__atomic_store_n(&cq->adopted, true, __ATOMIC_RELAXED);
	if (!prepare_to_sleep(soft_dev(cq->cq.dev), cq) || cq->worker.timers.earliest)
		soft_cq_kick(cq);
}

void
soft_enter_diverted(struct soft_cq *cq)
{
	soft_gate_enter_diverted(&soft_dev(cq->cq.dev)->gates, &cq->gate);
	if (cq->adopted)
		soft_take_back(cq);
}

int
soft_progress_add(struct soft_cq *cq)
{
	struct soft_dev *dev = soft_dev(cq->cq.dev);
	int ret = 0;

	cq->wakeup.ready = wakeup_ready;
	cq->resume.expired = resume_expired;
	if (cq->wakeup.fd >= 0)
		ret = rnic_loop_add(dev->dev.loop, &cq->wakeup, EPOLLONESHOT);
	if (ret < 0)
		return ret;
	soft_gate_init(&cq->gate);
	watch(dev, cq);
	return 0;
}

void
soft_progress_remove(struct soft_cq *cq)
{
	struct soft_dev *dev = soft_dev(cq->cq.dev);

	/* Another CQ's owner may still be kicking it, for a QP that has just gone. */
	soft_gates_quiesce(&dev->gates);
	if (__atomic_load_n(&cq->is_kicked, __ATOMIC_RELAXED))
		take_kicks(dev, cq);
	unwatch(cq);
	rnic_loop_cancel_timer(dev->dev.loop, &cq->resume);
	if (cq->wakeup.fd >= 0)
		rnic_loop_remove(dev->dev.loop, &cq->wakeup);
	soft_gate_fini(&dev->gates, &cq->gate);
}

int
soft_progress_init(struct soft_dev *dev)
{
	dev->tick.expired = tick;
	dev->kick = (struct rnic_watch){eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), kick_ready};
	if (dev->kick.fd < 0)
		return RNIC_FAIL(errno, "%s: cannot make an eventfd: %m", dev->dev.info.name);
	return soft_gates_init(&dev->gates) ?: rnic_loop_add(dev->dev.loop, &dev->kick, EPOLLIN);
}

void
soft_progress_fini(struct soft_dev *dev)
{
	rnic_loop_cancel_timer(dev->dev.loop, &dev->tick);
	if (dev->kick.fd >= 0) {
		rnic_loop_remove(dev->dev.loop, &dev->kick);
		close(dev->kick.fd);
	}
}
