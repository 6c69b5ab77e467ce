/* SPDX-License-Identifier: BSD-3-Clause
 * Numbers that a peer must not guess, such as the indices of keys and local TCP ports. The caller
 * serialises calls.
 */

#ifndef RNIC_PMD_SLOTS_H
#define RNIC_PMD_SLOTS_H

#include <stdbool.h>
#include <stdint.h>

/* The numbers from 0 to `count - 1`, all free at first. */
struct rnic_slots {
	uint64_t *taken;
	uint32_t count;
};

int rnic_slots_init(struct rnic_slots *slots, uint32_t count);
/* Does nothing to a zeroed set. */
void rnic_slots_fini(struct rnic_slots *slots);

/* Returns false if `number` is taken already. */
bool rnic_slots_take(struct rnic_slots *slots, uint32_t number);
/* Takes a free number from `first` up, at random. Returns false if there is none. */
bool rnic_slots_take_any(struct rnic_slots *slots, uint32_t first, uint32_t *number);
void rnic_slots_give(struct rnic_slots *slots, uint32_t number);

#endif
