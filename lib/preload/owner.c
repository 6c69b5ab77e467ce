/* SPDX-License-Identifier: BSD-3-Clause */

#include "owner.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/membarrier.h"

#define CACHE_LINE 128
#define OWNER_SIZE ((sizeof(struct owner) + CACHE_LINE - 1) / CACHE_LINE * CACHE_LINE)
/* Unseating a favourite costs about as much as taking the mutex this many times. */
#define FAVOURITE_STREAK 256
#define NAP_US           10

__thread uint64_t owner_thread_mark;

static pthread_mutex_t all_lock = PTHREAD_MUTEX_INITIALIZER; /* taken before an owner's */
static LIST_HEAD(, owner) all;
static bool no_favourites;

struct owner *
owner_create(void)
{
	/* Whole lines, which threads with locks of their own must not share. */
	struct owner *owner = aligned_alloc(CACHE_LINE, OWNER_SIZE);

	if (!owner)
		return NULL;
	*owner = (struct owner){.mutex = PTHREAD_MUTEX_INITIALIZER, .references = 1};
	pthread_mutex_lock(&all_lock);
	if (rnic_membarrier_register(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED) < 0)
		__atomic_store_n(&no_favourites, true, __ATOMIC_RELAXED);
	LIST_INSERT_HEAD(&all, owner, link);
	pthread_mutex_unlock(&all_lock);
	return owner;
}

void
owner_drop(struct owner *owner)
{
	while (owner && --owner->references == 0) {
		struct owner *next = owner->joined_to;

		pthread_mutex_lock(&all_lock);
		LIST_REMOVE(owner, link);
		pthread_mutex_unlock(&all_lock);
		free(owner);
		owner = next;
	}
}

void
owners_renew(void)
{
	struct owner *owner;

	pthread_mutex_init(&all_lock, NULL);
	LIST_FOREACH(owner, &all, link) {
		pthread_mutex_init(&owner->mutex, NULL);
		owner->favourite = 0;
	}
}

/* With the mutex. Returns once the favourite is outside, and will take the mutex next time. */
static void
unseat_favourite(struct owner *owner)
{
	uintptr_t favourite = owner->favourite;

	if (!favourite)
		return;
	__atomic_store_n(&owner->favourite, 0, __ATOMIC_RELAXED);
	rnic_membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED);
	/* Acquire: pairs with owner_unlock(). The favourite's call ends by its own deadline. */
	while (__atomic_load_n(&owner->inside[favourite % OWNER_SEATS], __ATOMIC_ACQUIRE))
		usleep(NAP_US);
}

/* With the mutex. The favourite is this thread, so it has seen all that earlier holders did. */
static void
consider_as_favourite(struct owner *owner, uintptr_t thread)
{
	owner->streak = owner->last_thread == thread ? owner->streak + 1 : 0;
	owner->last_thread = thread;
	if (owner->streak != FAVOURITE_STREAK || __atomic_load_n(&no_favourites, __ATOMIC_RELAXED))
		return;
	for (unsigned int seat = 0; seat < OWNER_SEATS; seat++) {
		if (owner->seated[seat] == thread || owner->seated[seat] == 0) {
			owner->seated[seat] = thread;
			__atomic_store_n(&owner->favourite, thread + seat, __ATOMIC_RELAXED);
			return;
		}
	}
}

struct owner *
owner_lock_mutex(struct owner *owner)
{
	int cancel_state;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	pthread_mutex_lock(&owner->mutex);
	while (owner->joined_to) {
		pthread_mutex_unlock(&owner->mutex);
		owner = owner_root(owner);
		pthread_mutex_lock(&owner->mutex);
	}
	unseat_favourite(owner);
	owner->entered = NULL;
	owner->cancel_state = cancel_state;
	return owner;
}

void
owner_unlock_mutex(struct owner *owner)
{
	int cancel_state = owner->cancel_state;

	consider_as_favourite(owner, owner_thread());
	pthread_mutex_unlock(&owner->mutex);
	pthread_setcancelstate(cancel_state, NULL);
}

/* Union by rank keeps the way to the root short. */
void
owner_join(struct owner *one, struct owner *other)
{
	struct owner *a = owner_root(one), *b = owner_root(other);
	struct owner *upper = a->rank >= b->rank ? a : b, *lower = upper == a ? b : a;

	if (a == b)
		return;
	upper->rank += upper->rank == lower->rank;
	upper->references++;
	pthread_mutex_lock(&lower->mutex);
	unseat_favourite(lower);
	/* Release: whoever follows this sees `upper`, and all that was done under `lower`. */
	__atomic_store_n(&lower->joined_to, upper, __ATOMIC_RELEASE);
	pthread_mutex_unlock(&lower->mutex);
}

static void
end_favourites(void)
{
	struct owner *owner;

	pthread_mutex_lock(&all_lock);
	__atomic_store_n(&no_favourites, true, __ATOMIC_RELAXED);
	LIST_FOREACH(owner, &all, link) {
		pthread_mutex_lock(&owner->mutex);
		unseat_favourite(owner);
		pthread_mutex_unlock(&owner->mutex);
	}
	pthread_mutex_unlock(&all_lock);
}

/* A favourite leaves cancellation on, so a program that cancels a thread can have none. */
int
pthread_cancel(pthread_t th)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	int (*next)(pthread_t thread) = dlsym(RTLD_NEXT, "pthread_cancel");

	pthread_once(&once, end_favourites);
	return next(th);
}
