/* SPDX-License-Identifier: BSD-3-Clause
 * Verbs is thread-safe, and rnic wants one owner for all the queues that QPs tie together. So each
 * CQ and SRQ starts with a lock of its own, and a QP joins those of its queues into one.
 *
 * An atomic instruction would wait for the last message's stores, which takes longer than sending
 * it. So a thread that keeps taking the mutex becomes the favourite, and needs none: it stores its
 * `inside` and then loads `favourite`. Any other thread clears `favourite`, calls membarrier(2) and
 * then loads that `inside`, so at least one of the two sees the other's store.
 */

#ifndef PRELOAD_OWNER_H
#define PRELOAD_OWNER_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/queue.h>

/* Threads that can ever be an owner's favourite. A past one may still store to its own seat. */
#define OWNER_SEATS 8

struct owner {
	struct owner *joined_to; /* then that one's lock counts */
	uintptr_t favourite;     /* its owner_thread() plus its seat, or 0 */
	bool inside[OWNER_SEATS];
	bool *entered; /* the holder's `inside`, or NULL if it has the mutex */

	pthread_mutex_t mutex; /* guards the next four */
	uintptr_t seated[OWNER_SEATS];
	uintptr_t last_thread;
	unsigned int streak;
	int cancel_state;

	unsigned int references;
	unsigned int rank;
	LIST_ENTRY(owner) link;
};

/* These need the process's lock. */
struct owner *owner_create(void);
void owner_drop(struct owner *owner);
void owner_join(struct owner *one, struct owner *other);
/* In a forked child, where the threads that held locks are gone. */
void owners_renew(void);

struct owner *owner_lock_mutex(struct owner *owner);
void owner_unlock_mutex(struct owner *owner);

extern __thread uint64_t owner_thread_mark
	__attribute__((aligned(OWNER_SEATS), tls_model("initial-exec"), visibility("hidden")));

static inline uintptr_t
owner_thread(void)
{
	return (uintptr_t)&owner_thread_mark;
}

static inline struct owner *
owner_root(struct owner *owner)
{
	/* Acquire: pairs with owner_join(), so the owner that it leads to is whole. */
	for (struct owner *next; (next = __atomic_load_n(&owner->joined_to, __ATOMIC_ACQUIRE));)
		owner = next;
	return owner;
}

/* Returns what to unlock. Meanwhile the thread cannot be cancelled in the middle of a burst. */
static inline struct owner *
owner_lock(struct owner *owner)
{
	uintptr_t favourite, seat;

	owner = owner_root(owner);
	favourite = __atomic_load_n(&owner->favourite, __ATOMIC_RELAXED);
	seat = favourite - owner_thread();
	if (seat >= OWNER_SEATS)
		return owner_lock_mutex(owner);
	__atomic_store_n(&owner->inside[seat], true, __ATOMIC_RELAXED);
	/* Keeps the store before all later loads; the other side's membarrier does the rest. */
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	if (__atomic_load_n(&owner->favourite, __ATOMIC_RELAXED) == favourite) {
		owner->entered = &owner->inside[seat];
		return owner;
	}
	/* Release: as in owner_unlock(), since this may be the store that a waiter sees. */
	__atomic_store_n(&owner->inside[seat], false, __ATOMIC_RELEASE);
	return owner_lock_mutex(owner);
}

static inline void
owner_unlock(struct owner *owner)
{
	/* Release: whoever sees the favourite outside sees all that it did inside. */
	if (owner->entered)
		__atomic_store_n(owner->entered, false, __ATOMIC_RELEASE);
	else
		owner_unlock_mutex(owner);
}

#endif
