/* SPDX-License-Identifier: BSD-3-Clause
 * The register of all that the program has made.
 */

#include "preload.h"

static struct objects lists[OBJECT_KINDS];

struct objects *
objects_of(enum object_kind kind)
{
	if (!lists[kind].tqh_last)
		TAILQ_INIT(&lists[kind]);
	return &lists[kind];
}

void
object_add(struct object *object, enum object_kind kind, struct ibv_context *context)
{
	object->kind = kind;
	object->context = context;
	TAILQ_INSERT_HEAD(objects_of(kind), object, link);
}

void
object_remove(struct object *object)
{
	TAILQ_REMOVE(objects_of(object->kind), object, link);
}

void
object_free(struct object *object, void *memory)
{
	/* An event that is never acknowledged keeps its object's memory. */
	if (object->inherited || events_wait_acknowledged(&object->unacked))
		free(memory);
}

/* What has a mailbox goes on working in the child. */
void
objects_inherit(void)
{
	struct object *object;

	for (enum object_kind kind = 0; kind < OBJECT_KINDS; kind++) {
		FOR_EACH_OBJECT(object, kind) {
			if (object->mailbox)
				mailbox_renew(object->mailbox);
			else
				object->inherited = true;
		}
	}
}
