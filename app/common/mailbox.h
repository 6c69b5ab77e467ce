/* SPDX-License-Identifier: BSD-3-Clause
 * A 32-bit value that a peer WRITEs into our memory, such as a credit. It travels beside its
 * complement, so neither zeroed memory nor a half-written word passes for one.
 */

#ifndef APP_MAILBOX_H
#define APP_MAILBOX_H

#include <stdbool.h>
#include <stdint.h>

static inline uint64_t
app_mailbox_word(uint32_t value)
{
	return (uint64_t)~value << 32 | value;
}

static inline bool
app_mailbox_read(const uint64_t *place, uint32_t *value)
{
	/* Acquire: what the value allows, such as using a buffer again, happens after this. */
	uint64_t word = __atomic_load_n(place, __ATOMIC_ACQUIRE);

	*value = (uint32_t)word;
	return word == app_mailbox_word(*value);
}

#endif
