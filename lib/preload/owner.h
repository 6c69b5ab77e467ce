/* SPDX-License-Identifier: BSD-3-Clause
 * Verbs is thread-safe, and rnic wants one owner for all the queues that QPs tie together. So each
 * CQ and SRQ starts with a lock of its own, and a QP joins those of its queues into one.
 */

#ifndef PRELOAD_OWNER_H
#define PRELOAD_OWNER_H

#include <pthread.h>

struct owner {
	pthread_mutex_t mutex;
	struct owner *joined_to; /* then that one's lock counts */
	unsigned int references;
	unsigned int rank;
	int cancel_state; /* the holder's */
};

/* These three need the process's lock. */
struct owner *owner_create(void);
void owner_drop(struct owner *owner);
void owner_join(struct owner *one, struct owner *other);

/* Returns what to unlock. Meanwhile the thread cannot be cancelled in the middle of a burst. */
static inline struct owner *
owner_lock(struct owner *owner)
{
	int cancel_state;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	pthread_mutex_lock(&owner->mutex);
	while (owner->joined_to) {
		pthread_mutex_unlock(&owner->mutex);
		owner = owner->joined_to;
		pthread_mutex_lock(&owner->mutex);
	}
	owner->cancel_state = cancel_state;
	return owner;
}

static inline void
owner_unlock(struct owner *owner)
{
	int cancel_state = owner->cancel_state;

	pthread_mutex_unlock(&owner->mutex);
	pthread_setcancelstate(cancel_state, NULL);
}

#endif
