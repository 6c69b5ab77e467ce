/* SPDX-License-Identifier: BSD-3-Clause
 * The shell's objects, by number.
 */

#include <inttypes.h>
#include <stdlib.h>

#include "shell.h"

void *
table_add(struct table *table, size_t size)
{
	void **items = reallocarray(table->items, table->count + 1, sizeof(*items));
	unsigned int *item = items ? calloc(1, size) : NULL;

	if (items)
		table->items = items;
	if (!item) {
		app_note("out of memory");
		return NULL;
	}
	*item = table->count;
	return table->items[table->count++] = item;
}

void
table_remove(struct table *table, void *item, bool undo)
{
	unsigned int id = *(unsigned int *)item;

	table->items[id] = NULL;
	if (undo && id + 1 == table->count)
		table->count--;
	free(item);
}

void *
table_get(const struct table *table, const struct args *args, const char *key)
{
	uint64_t id = args_number(args, key, 0);

	if (id < table->count && table->items[id])
		return table->items[id];
	app_note("there is no %s %" PRIu64 "; 'show %s' lists them", table->kind, id, table->kind);
	return NULL;
}

int
table_visit(struct shell *shell, const struct table *table, const struct args *args,
	    const char *key, int (*visit)(struct shell *shell, void *item))
{
	void *item;

	if (args_find(args, key) && args_choice(args, key) == 0) {
		item = table_get(table, args, key);
		return item ? visit(shell, item) : -1;
	}
	TABLE_FOREACH(item, table) {
		if (visit(shell, item) < 0)
			return -1;
	}
	return 0;
}
