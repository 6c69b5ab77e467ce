/* SPDX-License-Identifier: BSD-3-Clause
 * The register of all that the program has made.
 */

#include <search.h>

#include "preload.h"

static struct objects lists[OBJECT_KINDS];
static void *keyed; /* a tsearch() tree */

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

static int
compare(const void *one, const void *other)
{
	const struct object *a = one, *b = other;

	return a->kind != b->kind ? (int)a->kind - (int)b->kind
				  : (a->key > b->key) - (a->key < b->key);
}

int
object_set_key(struct object *object, enum object_kind kind, uint32_t key)
{
	object->kind = kind;
	object->key = key;
	object->has_key = tsearch(object, &keyed, compare) != NULL;
	return object->has_key ? 0 : -ENOMEM;
}

struct object *
object_find(enum object_kind kind, uint32_t key)
{
	struct object **found = tfind(&(struct object){.kind = kind, .key = key}, &keyed, compare);

	return found ? *found : NULL;
}

static void
drop_key(struct object *object)
{
	if (object->has_key)
		tdelete(object, &keyed, compare);
	object->has_key = false;
}

void
object_inherit(struct object *object)
{
	drop_key(object);
	object->inherited = true;
}

void
object_remove(struct object *object)
{
	drop_key(object);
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
				object_inherit(object);
		}
	}
}
