/* SPDX-License-Identifier: BSD-3-Clause
 * Pointers by number.
 */

#include <stdlib.h>

#include "base/log.h"
#include "internal.h"

int
shm_roster_put(struct shm_roster *roster, uint32_t number, void *item)
{
	if (number >= roster->size) {
		uint32_t size = RTE_MAX(number + 1, 2 * roster->size);
		void **items = reallocarray(roster->items, size, sizeof(*items));

		if (!items)
			return RNIC_FAIL(ENOMEM, "out of memory for a table of %u entries", size);
		memset(items + roster->size, 0, (size - roster->size) * sizeof(*items));
		roster->items = items;
		roster->size = size;
	}
	roster->items[number] = item;
	return 0;
}

int
shm_roster_add(struct shm_roster *roster, void *item, uint32_t *number)
{
	while (shm_roster_get(roster, roster->first_free))
		roster->first_free++;
	*number = roster->first_free;
	return shm_roster_put(roster, *number, item);
}

void
shm_roster_remove(struct shm_roster *roster, uint32_t number)
{
	roster->items[number] = NULL;
	roster->first_free = RTE_MIN(roster->first_free, number);
}

void
shm_roster_fini(struct shm_roster *roster)
{
	free(roster->items);
	*roster = (struct shm_roster){0};
}
