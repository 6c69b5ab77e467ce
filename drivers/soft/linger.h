/* SPDX-License-Identifier: BSD-3-Clause
 * Whether to spin for a peer before sleeping. That pays if the peer is about to act and has a core
 * of its own, so each try in vain doubles the number of sleeps until the next, up to 255.
 */

#ifndef RNIC_SOFT_LINGER_H
#define RNIC_SOFT_LINGER_H

#include <stdbool.h>

#include "base/clock.h"

/* Long enough for a peer that was asleep itself. */
#define SOFT_LINGER_NS (60 * RNIC_NS_PER_US)

struct soft_linger {
	uint8_t back_off, sleeps_left;
};

static inline bool
soft_linger_is_due(struct soft_linger *linger)
{
	if (linger->sleeps_left == 0)
		return true;
	linger->sleeps_left--;
	return false;
}

static inline void
soft_linger_ended(struct soft_linger *linger, bool paid)
{
	linger->sleeps_left = linger->back_off = paid ? 0 : (uint8_t)(2 * linger->back_off + 1);
}

#endif
