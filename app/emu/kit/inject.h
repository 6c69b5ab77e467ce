/* SPDX-License-Identifier: BSD-3-Clause
 * Failures of the card itself, on request. Each happens once in the life of the process.
 */
#ifndef RNIC_EMU_INJECT_H
#define RNIC_EMU_INJECT_H

#include "base/timer.h"
#include "card.h"

#define EMU_MAX_INJECTIONS 16

/* For a card's table of options. */
#define EMU_INJECT_OPTION                                                                  \
	{                                                                                  \
		"inject", "FAULT@TRIGGER:N,...", "make the card fail; see doc/emulator.md" \
	}

enum emu_injection_kind {
	/* These wait for emu_inject_take(). */
	EMU_INJECT_TIMEOUT,
	EMU_INJECT_ERROR,
	EMU_INJECT_CORRUPT_CQE,
	/* These go to the card's `act` at once. */
	EMU_INJECT_LINK_DOWN,
	EMU_INJECT_LINK_UP,
	EMU_INJECT_FATAL,
	EMU_INJECT_REMOVE,
	/* The card never hears of this one. */
	EMU_INJECT_KILL,
};

enum emu_trigger {
	EMU_TRIGGER_COMMAND,
	EMU_TRIGGER_REQUEST,
	EMU_TRIGGER_CQE,
	EMU_TRIGGER_MS,
	EMU_TRIGGER_AFTER,
};

struct emu_injector;
typedef void emu_inject_fn(struct emu_injector *injector, enum emu_injection_kind kind);

/* A card embeds it, zeroed. */
struct emu_injector {
	struct emu_dev *dev;
	emu_inject_fn *act;
	struct emu_injection {
		struct rnic_timer timer;
		struct emu_injector *injector;
		enum emu_injection_kind kind;
		enum emu_trigger trigger;
		uint64_t at;
	} list[EMU_MAX_INJECTIONS];
	unsigned int count;
	uint64_t seen[EMU_TRIGGER_MS];
	unsigned int due; /* a bit for each kind */
	bool clock_runs;
};

/* Reads --inject. Returns false after emu_error(). */
bool emu_inject_init(struct emu_injector *injector, struct emu_dev *dev, emu_inject_fn *act);
/* Ends the trace with how far each count has come. */
void emu_inject_fini(struct emu_injector *injector);

/* Call it before the event is acted on. */
void emu_inject_count(struct emu_injector *injector, enum emu_trigger trigger);
/* The first call starts the count of milliseconds. */
void emu_inject_start_clock(struct emu_injector *injector);
bool emu_inject_take(struct emu_injector *injector, enum emu_injection_kind kind);

#endif
