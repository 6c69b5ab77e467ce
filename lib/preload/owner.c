/* SPDX-License-Identifier: BSD-3-Clause */

#include "owner.h"

#include <stdlib.h>

#define CACHE_LINE 128

struct owner *
owner_create(void)
{
	struct owner *owner = aligned_alloc(CACHE_LINE, CACHE_LINE);

	_Static_assert(sizeof(*owner) <= CACHE_LINE, "threads must not share a lock's line");
	if (owner)
		*owner = (struct owner){PTHREAD_MUTEX_INITIALIZER, .references = 1};
	return owner;
}

void
owner_drop(struct owner *owner)
{
	while (owner && --owner->references == 0) {
		struct owner *next = owner->joined_to;

		free(owner);
		owner = next;
	}
}

static struct owner *
root(struct owner *owner)
{
	while (owner->joined_to)
		owner = owner->joined_to;
	return owner;
}

/* Union by rank keeps the way to the root short. */
void
owner_join(struct owner *one, struct owner *other)
{
	struct owner *a = root(one), *b = root(other);
	struct owner *upper = a->rank >= b->rank ? a : b, *lower = upper == a ? b : a;

	if (a == b)
		return;
	upper->rank += upper->rank == lower->rank;
	upper->references++;
	pthread_mutex_lock(&lower->mutex);
	lower->joined_to = upper;
	pthread_mutex_unlock(&lower->mutex);
}
