/* SPDX-License-Identifier: BSD-3-Clause
 * The rare side of a gate.
 */

#include "gate.h"

#include <sched.h>
#include <stdlib.h>

#include <rte_pause.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/membarrier.h"

#define SPINS  200
#define NAP_NS (20 * RNIC_NS_PER_US)
/* In `inside`: the owner has not left since soft_gates_quiesce() looked. */
#define STILL_INSIDE 2
/* With more open gates than this, soft_gates_quiesce() closes the idle ones. */
#define FEW_GATES 32

int
soft_gates_init(struct soft_gates *gates)
{
	*gates = (struct soft_gates){.lock = PTHREAD_MUTEX_INITIALIZER};
	if (rnic_membarrier_register(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED) < 0)
		return RNIC_FAIL(errno, "the soft device needs membarrier(2), of Linux 4.14 or "
					"later; allow it in the seccomp filter: %m");
	return 0;
}

void
soft_gate_init(struct soft_gate *gate)
{
	gate->diverted = true;
}

void
soft_gate_fini(struct soft_gates *gates, struct soft_gate *gate)
{
	soft_gate_hold(gates, gate);
	soft_gates_release(gates);
}

/* The gate is held, and so is not open. */
static void
leave_group(struct soft_gate *gate)
{
	if (!gate->group)
		return;
	LIST_REMOVE(gate, in_group);
	if (--gate->group->size == 0)
		free(gate->group);
	gate->group = NULL;
}

static void
move_to_group(struct soft_gate *gate, struct soft_group *group)
{
	leave_group(gate);
	gate->group = group;
	group->size++;
	LIST_INSERT_HEAD(&group->members, gate, in_group);
}

static uint32_t
group_size(const struct soft_gate *gate)
{
	return gate->group ? gate->group->size : 0;
}

int
soft_gate_tie(struct soft_gate *a, struct soft_gate *b)
{
	struct soft_gate *stays = group_size(a) > group_size(b) ? a : b;
	struct soft_gate *moves = stays == a ? b : a;

	if (a == b)
		return 0;
	if (!stays->group) {
		struct soft_group *group = calloc(1, sizeof(*group));

		if (!group)
			return RNIC_FAIL(ENOMEM, "out of memory for a QP");
		move_to_group(stays, group);
	}
	if (moves->group != stays->group) {
		for (struct soft_gate *gate = moves->group ? LIST_FIRST(&moves->group->members)
							   : moves,
				      *next;
		     gate; gate = next) {
			next = gate->group ? LIST_NEXT(gate, in_group) : NULL;
			move_to_group(gate, stays->group);
		}
	}
	a->ties++;
	b->ties++;
	return 0;
}

void
soft_gate_untie(struct soft_gate *a, struct soft_gate *b)
{
	if (a == b)
		return;
	if (--a->ties == 0)
		leave_group(a);
	if (--b->ties == 0)
		leave_group(b);
}

/* A burst is bounded and waits for nothing. Its thread may need our CPU, so we soon sleep. */
static void
wait_while_inside(const struct soft_gate *gate, uint8_t least)
{
	const struct timespec nap = rnic_timespec(NAP_NS);

	/* Acquire: pairs with soft_gate_leave(). */
	for (int spins = 0; __atomic_load_n(&gate->inside, __ATOMIC_ACQUIRE) >= least; spins++) {
		if (spins < SPINS)
			rte_pause();
		else
			nanosleep(&nap, NULL);
	}
}

/* The gate is diverted, and its owner is out and will see that. */
static void
mark_closed(struct soft_gates *gates, struct soft_gate *gate)
{
	gate->is_open = false;
	gates->open_count--;
	LIST_REMOVE(gate, open_in_device);
	if (gate->group)
		LIST_REMOVE(gate, open_in_group);
}

static void
mark_open(struct soft_gates *gates, struct soft_gate *gate)
{
	gate->is_open = true;
	gates->open_count++;
	LIST_INSERT_HEAD(&gates->open, gate, open_in_device);
	if (gate->group)
		LIST_INSERT_HEAD(&gate->group->open, gate, open_in_group);
}

/* These list the open gates among `gate` and the rest of its group. */

static struct soft_gate *
first_open(struct soft_gate *gate)
{
	if (gate->group)
		return LIST_FIRST(&gate->group->open);
	return gate->is_open ? gate : NULL;
}

static struct soft_gate *
next_open(const struct soft_gate *gate)
{
	return gate->group ? LIST_NEXT(gate, open_in_group) : NULL;
}

static void
lock(struct soft_gates *gates)
{
	if (gates->holds++)
		return;
	/* A mutex is not fair, and an owner who is back must not be starved. */
	while (__atomic_load_n(&gates->waiting, __ATOMIC_RELAXED))
		sched_yield();
	pthread_mutex_lock(&gates->lock);
}

void
soft_gate_hold(struct soft_gates *gates, struct soft_gate *gate)
{
	struct soft_gate *open;
	bool all_diverted = true;

	lock(gates);
	for (open = first_open(gate); open; open = next_open(open)) {
		/* Acquire: pairs with soft_gate_divert(). */
		if (!__atomic_load_n(&open->diverted, __ATOMIC_ACQUIRE)) {
			__atomic_store_n(&open->diverted, true, __ATOMIC_RELAXED);
			all_diverted = false;
		}
	}
	if (!all_diverted)
		rnic_membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED);
	while ((open = first_open(gate))) {
		wait_while_inside(open, 1);
		mark_closed(gates, open);
	}
}

void
soft_gates_release(struct soft_gates *gates)
{
	/* The gates stay diverted, so holding them again is cheap until their owner is back. */
	if (--gates->holds == 0)
		pthread_mutex_unlock(&gates->lock);
}

static void
await_leaving(struct soft_gate *gate)
{
	uint8_t inside = 1;

	/*
	 * The owner's next store ends the wait, even if it enters again at once. That store follows
	 * the release in soft_gate_leave() on the same byte, to which this acquire so is ordered.
	 */
	if (__atomic_compare_exchange_n(&gate->inside, &inside, STILL_INSIDE, false,
					__ATOMIC_ACQUIRE, __ATOMIC_ACQUIRE))
		wait_while_inside(gate, STILL_INSIDE);
}

void
soft_gates_quiesce(struct soft_gates *gates)
{
	struct soft_gate *gate, *next;

	lock(gates);
	/* Or each call would visit every CQ that was ever polled. */
	if (gates->open_count > FEW_GATES)
		LIST_FOREACH(gate, &gates->open, open_in_device)
			if (!__atomic_load_n(&gate->inside, __ATOMIC_RELAXED))
				__atomic_store_n(&gate->diverted, true, __ATOMIC_RELAXED);
	/* An owner that enters from here on sees the caller's stores, and one inside shows it. */
	if (gates->open_count)
		rnic_membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED);
	for (gate = LIST_FIRST(&gates->open); gate; gate = next) {
		next = LIST_NEXT(gate, open_in_device);
		/* Acquire: pairs with soft_gate_divert(). */
		if (__atomic_load_n(&gate->diverted, __ATOMIC_ACQUIRE)) {
			wait_while_inside(gate, 1);
			mark_closed(gates, gate);
		} else {
			await_leaving(gate);
		}
	}
	soft_gates_release(gates);
}

void
soft_gate_enter_diverted(struct soft_gates *gates, struct soft_gate *gate)
{
	soft_gate_leave(gate);
	__atomic_fetch_add(&gates->waiting, 1, __ATOMIC_RELAXED);
	pthread_mutex_lock(&gates->lock);
	__atomic_fetch_sub(&gates->waiting, 1, __ATOMIC_RELAXED);
	if (!gate->is_open)
		mark_open(gates, gate);
	__atomic_store_n(&gate->diverted, false, __ATOMIC_RELAXED);
	__atomic_store_n(&gate->inside, 1, __ATOMIC_RELAXED);
	pthread_mutex_unlock(&gates->lock);
}
