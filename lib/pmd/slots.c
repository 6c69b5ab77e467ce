/* SPDX-License-Identifier: BSD-3-Clause */

#include "slots.h"

#include <stdlib.h>

#include "base/log.h"

#define WORD_BITS 64

int
rnic_slots_init(struct rnic_slots *slots, uint32_t count)
{
	slots->taken = calloc(count / WORD_BITS + 1, sizeof(*slots->taken));
	if (!slots->taken)
		return RNIC_FAIL(ENOMEM, "no memory for a set of %u numbers", count);
	slots->count = count;
	return 0;
}

void
rnic_slots_fini(struct rnic_slots *slots)
{
	free(slots->taken);
	*slots = (struct rnic_slots){0};
}

bool
rnic_slots_take(struct rnic_slots *slots, uint32_t number)
{
	uint64_t *word = &slots->taken[number / WORD_BITS];
	uint64_t bit = UINT64_C(1) << (number % WORD_BITS);
	bool was_free = !(*word & bit);

	*word |= bit;
	return was_free;
}

/* The first free number from `from` up; `slots->count` or more if there is none. */
static uint64_t
next_free(const struct rnic_slots *slots, uint64_t from)
{
	for (; from < slots->count; from += WORD_BITS - from % WORD_BITS) {
		uint64_t free_bits = ~slots->taken[from / WORD_BITS] >> (from % WORD_BITS);

		if (free_bits)
			return from + __builtin_ctzll(free_bits);
	}
	return from;
}

bool
rnic_slots_take_any(struct rnic_slots *slots, uint32_t first, uint32_t *number)
{
	uint64_t found;

	if (first >= slots->count)
		return false;
	found = next_free(slots, first + arc4random_uniform(slots->count - first));
	if (found >= slots->count)
		found = next_free(slots, first);
	if (found >= slots->count)
		return false;
	*number = (uint32_t)found;
	return rnic_slots_take(slots, *number);
}

void
rnic_slots_give(struct rnic_slots *slots, uint32_t number)
{
	slots->taken[number / WORD_BITS] &= ~(UINT64_C(1) << (number % WORD_BITS));
}
