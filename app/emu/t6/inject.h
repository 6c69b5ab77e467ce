/* SPDX-License-Identifier: BSD-3-Clause
 * Failures of the card itself, on request. Each happens once in the life of the process.
 */
#ifndef RNIC_EMU_T6_INJECT_H
#define RNIC_EMU_T6_INJECT_H

#include "base/timer.h"

#define T6_MAX_INJECTIONS 16

struct t6;

enum t6_injection_kind {
	/* These wait for t6_inject_take(). */
	T6_INJECT_TIMEOUT,
	T6_INJECT_ERROR,
	T6_INJECT_CORRUPT_CQE,
	/* These act at once. */
	T6_INJECT_LINK_DOWN,
	T6_INJECT_LINK_UP,
	T6_INJECT_FATAL,
	T6_INJECT_REMOVE,
};

enum t6_trigger {
	T6_TRIGGER_COMMAND,
	T6_TRIGGER_REQUEST,
	T6_TRIGGER_CQE,
	T6_TRIGGER_MS,
};

struct t6_injector {
	struct t6_injection {
		struct rnic_timer timer;
		struct t6 *card;
		enum t6_injection_kind kind;
		enum t6_trigger trigger;
		uint64_t at;
	} list[T6_MAX_INJECTIONS];
	unsigned int count;
	uint64_t seen[T6_TRIGGER_MS];
	unsigned int due; /* a bit for each kind */
	bool clock_runs;
};

/* `text` may be NULL. Returns false after emu_error(). */
bool t6_inject_init(struct t6 *card, const char *text);
void t6_inject_fini(struct t6 *card);

/* Call it before the event is acted on. */
void t6_inject_count(struct t6 *card, enum t6_trigger trigger);
/* The first call starts the count of milliseconds. */
void t6_inject_start_clock(struct t6 *card);
bool t6_inject_take(struct t6 *card, enum t6_injection_kind kind);

#endif
