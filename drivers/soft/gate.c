/* SPDX-License-Identifier: BSD-3-Clause
 * The rare side of a gate.
 */

#include "gate.h"

#include <linux/membarrier.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <rte_pause.h>

#include "base/clock.h"
#include "base/log.h"

#define SPINS  200
#define NAP_NS (20 * RNIC_NS_PER_US)
/* In `inside`: the owner has not left since soft_gates_quiesce() looked. */
#define STILL_INSIDE 2

static struct soft_member *
find_member(const struct soft_set *set, const struct soft_gate *gate)
{
	for (uint32_t i = set->size; i-- > 0;)
		if (set->members[i].gate == gate)
			return &set->members[i];
	return NULL;
}

int
soft_set_add(struct soft_set *set, struct soft_gate *gate)
{
	struct soft_member *member = find_member(set, gate);

	if (member) {
		member->count++;
		return 0;
	}
	member = reallocarray(set->members, set->size + 1, sizeof(*member));
	if (!member)
		return RNIC_FAIL(ENOMEM, "out of memory for a QP");
	member[set->size++] = (struct soft_member){gate, 1};
	set->members = member;
	return 0;
}

void
soft_set_remove(struct soft_set *set, struct soft_gate *gate)
{
	struct soft_member *member = find_member(set, gate);

	if (member && --member->count == 0)
		*member = set->members[--set->size];
	if (set->size == 0) {
		free(set->members);
		set->members = NULL;
	}
}

static long
membarrier(int command)
{
	return syscall(SYS_membarrier, command, 0, 0);
}

int
soft_gates_init(struct soft_gates *gates)
{
	*gates = (struct soft_gates){.lock = PTHREAD_MUTEX_INITIALIZER, .round = 1};
	if (membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED) < 0)
		return RNIC_FAIL(errno, "the soft device needs membarrier(2), of Linux 4.14 or "
					"later; allow it in the seccomp filter: %m");
	return 0;
}

void
soft_gate_init(struct soft_gate *gate, bool is_cq)
{
	gate->diverted = true;
	gate->is_cq = is_cq;
}

void
soft_gate_fini(struct soft_gates *gates, struct soft_gate *gate)
{
	soft_gate_hold(gates, gate);
	soft_gates_release(gates);
}

int
soft_gate_tie(struct soft_gate *a, struct soft_gate *b)
{
	int ret;

	if (a == b)
		return 0;
	ret = soft_set_add(&a->ties, b);
	if (ret == 0 && (ret = soft_set_add(&b->ties, a)) < 0)
		soft_set_remove(&a->ties, b);
	return ret;
}

void
soft_gate_untie(struct soft_gate *a, struct soft_gate *b)
{
	if (a != b) {
		soft_set_remove(&a->ties, b);
		soft_set_remove(&b->ties, a);
	}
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

/* Puts `gate` after `*last` in the chain of held gates. */
static void
chain(struct soft_gates *gates, struct soft_gate *gate, struct soft_gate **last)
{
	if (gate->held_in == gates->round)
		return;
	gate->held_in = gates->round;
	gate->next_held = NULL;
	if (*last)
		(*last)->next_held = gate;
	*last = gate;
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
soft_gate_hold(struct soft_gates *gates, struct soft_gate *first)
{
	struct soft_gate *last = NULL;
	bool all_diverted = true;

	lock(gates);
	chain(gates, first, &last);
	if (!last)
		return;
	for (struct soft_gate *gate = first; gate; gate = gate->next_held) {
		/* Acquire: pairs with soft_gate_divert(). */
		if (!__atomic_load_n(&gate->diverted, __ATOMIC_ACQUIRE)) {
			__atomic_store_n(&gate->diverted, true, __ATOMIC_RELAXED);
			all_diverted = false;
		}
		if (gate->is_open)
			LIST_REMOVE(gate, link);
		gate->is_open = false;
		for (uint32_t i = 0; i < gate->ties.size; i++)
			chain(gates, gate->ties.members[i].gate, &last);
	}
	if (!all_diverted)
		membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED);
	for (struct soft_gate *gate = first; gate; gate = gate->next_held)
		wait_while_inside(gate, 1);
	last->next_held = gates->held;
	gates->held = first;
}

void
soft_gates_release(struct soft_gates *gates)
{
	/* The gates stay diverted, so holding them again is cheap until their owner is back. */
	if (--gates->holds == 0) {
		gates->held = NULL;
		gates->round++;
		pthread_mutex_unlock(&gates->lock);
	}
}

void
soft_gates_quiesce(struct soft_gates *gates)
{
	struct soft_gate *gate;

	lock(gates);
	/* An owner that enters from here on sees the caller's stores, and one inside shows it. */
	if (!LIST_EMPTY(&gates->open))
		membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED);
	LIST_FOREACH(gate, &gates->open, link) {
		uint8_t inside = 1;

		/*
		 * The owner's next store ends the wait, even if it enters again at once. That store
		 * follows the release in soft_gate_leave() on the same byte.
		 */
		if (__atomic_compare_exchange_n(&gate->inside, &inside, STILL_INSIDE, false,
						__ATOMIC_ACQUIRE, __ATOMIC_ACQUIRE))
			wait_while_inside(gate, STILL_INSIDE);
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
		LIST_INSERT_HEAD(&gates->open, gate, link);
	gate->is_open = true;
	__atomic_store_n(&gate->diverted, false, __ATOMIC_RELAXED);
	__atomic_store_n(&gate->inside, 1, __ATOMIC_RELAXED);
	pthread_mutex_unlock(&gates->lock);
}
