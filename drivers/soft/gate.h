/* SPDX-License-Identifier: BSD-3-Clause
 * A gate is a lock that costs its owner two plain stores and a load.
 *
 * The owner stores `inside` and then loads `diverted`. Another thread stores `diverted`, calls
 * membarrier(2) and then loads `inside`. That call is a full barrier in every running thread of
 * the process, so at least one of the two sees the other's store.
 *
 * Each CQ and SRQ has a gate. Those that QPs tie together are a group. Their owner enters only one
 * of them, and any other thread holds them all. A gate is open from its owner's entry to the next
 * hold, which so has only the open ones to visit, however large the group.
 */

#ifndef RNIC_SOFT_GATE_H
#define RNIC_SOFT_GATE_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/queue.h>

/*
 * A gate leaves its group with its last tie. So a group may be larger than the ties demand, which
 * only makes a hold stop more owners than it must.
 */
struct soft_group {
	LIST_HEAD(, soft_gate) members, open;
	uint32_t size;
};

struct soft_gate {
	uint8_t inside;
	bool diverted;
	bool is_open;
	uint32_t ties;
	struct soft_group *group; /* NULL while it has no ties */
	LIST_ENTRY(soft_gate) in_group, open_in_group, open_in_device;
};

/* All the gates of a device. Threads other than owners serialise their calls. */
struct soft_gates {
	pthread_mutex_t lock; /* taken while any gate is held; it guards the lists and groups */
	uint32_t waiting;     /* owners that want it */
	uint32_t holds;
	uint32_t open_count;
	LIST_HEAD(, soft_gate) open;
};

int soft_gates_init(struct soft_gates *gates);
/* For a zeroed gate. */
void soft_gate_init(struct soft_gate *gate);
void soft_gate_fini(struct soft_gates *gates, struct soft_gate *gate);

/* Both are held. Tying a gate to itself does nothing. */
int soft_gate_tie(struct soft_gate *a, struct soft_gate *b);
void soft_gate_untie(struct soft_gate *a, struct soft_gate *b);

/* Holds nest, and the last release lets go of every gate. */
void soft_gate_hold(struct soft_gates *gates, struct soft_gate *gate);
void soft_gates_release(struct soft_gates *gates);

/* Returns once every owner that was inside has left. It stops nobody who keeps entering. */
void soft_gates_quiesce(struct soft_gates *gates);

/* For an owner that soft_gate_try_enter() turned away. */
void soft_gate_enter_diverted(struct soft_gates *gates, struct soft_gate *gate);

static inline bool
soft_gate_try_enter(struct soft_gate *gate)
{
	__atomic_store_n(&gate->inside, 1, __ATOMIC_RELAXED);
	/* Keeps the store before all later loads; the other side's membarrier does the rest. */
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	return !__atomic_load_n(&gate->diverted, __ATOMIC_RELAXED);
}

/* For the owner, inside: its next entry takes the slow way, and a hold needs no membarrier. */
static inline void
soft_gate_divert(struct soft_gate *gate)
{
	/* Release: whoever sees this sees that the owner is, or was, inside. */
	__atomic_store_n(&gate->diverted, true, __ATOMIC_RELEASE);
}

static inline void
soft_gate_leave(struct soft_gate *gate)
{
	/* Release: whoever sees the owner outside sees all that it did inside. */
	__atomic_store_n(&gate->inside, 0, __ATOMIC_RELEASE);
}

#endif
