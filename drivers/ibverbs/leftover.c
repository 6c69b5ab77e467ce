/* SPDX-License-Identifier: BSD-3-Clause
 * Objects that the program has destroyed but the kernel still needs.
 */

#include <stdlib.h>

#include "verbs.h"

struct verbs_leftover {
	enum verbs_object type;
	void *object;
	TAILQ_ENTRY(verbs_leftover) link;
};

static bool
is_busy(enum verbs_object type, void *object)
{
	if (type == VERBS_OBJECT_PD)
		return ibv_dealloc_pd(object) == EBUSY;
	return (type == VERBS_OBJECT_CQ ? ibv_destroy_cq(object) : ibv_destroy_srq(object)) ==
	       EBUSY;
}

void
verbs_dispose(struct verbs_dev *dev, enum verbs_object type, void *object)
{
	struct verbs_leftover *leftover = is_busy(type, object) ? malloc(sizeof(*leftover)) : NULL;

	/* Without memory to note it, the object stays until the device closes. */
	if (leftover) {
		*leftover = (struct verbs_leftover){type, object};
		TAILQ_INSERT_TAIL(&dev->leftovers, leftover, link);
	}
}

void
verbs_sweep(struct verbs_dev *dev)
{
	struct verbs_leftover *leftover, *next;

	for (leftover = TAILQ_FIRST(&dev->leftovers); leftover; leftover = next) {
		next = TAILQ_NEXT(leftover, link);
		if (!is_busy(leftover->type, leftover->object)) {
			TAILQ_REMOVE(&dev->leftovers, leftover, link);
			free(leftover);
		}
	}
}
