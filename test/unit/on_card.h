/* SPDX-License-Identifier: BSD-3-Clause
 * For tests of a hardware PMD on its emulated card: starting, opening and stopping the card.
 */

#ifndef ON_CARD_H
#define ON_CARD_H

#include <stdbool.h>
#include <sys/types.h>

#include "session.h"

#define CARD_WAIT_MS SESSION_WAIT_MS

struct card {
	pid_t pid; /* 0 once it has stopped */
	int lifeline;
	unsigned int number;
	char socket[64];
	struct rnic_dev *dev; /* NULL unless it is open */
};

/* cmocka's group set-up and tear-down: the EAL, and a network that only our cards are on. */
int cards_set_up(void **state);
int cards_tear_down(void **state);

/* The format gives rnic-emu's arguments, such as "t6 --warm". */
void card_start(struct card *card, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Returns what rnic_dev_probe() does. `args` are the driver's own. */
int card_open(struct card *card, const char *args);
void card_close(struct card *card);
/* Closes the device. Returns whether the card found no fault with its driver. */
bool card_stop(struct card *card);

uint64_t card_counter(const struct card *card, const char *name);

/* Skips other events, and asserts that the reason has those words. */
void expect_event(struct card *card, enum rnic_event_type type, const char *words);

/*
 * Opens two cards with each pair of arguments in turn, and runs a session each way. `common` is
 * appended to them all.
 */
void connect_with_each_setting(const char *one_model, const char *other_model,
			       const char *const settings[][2], size_t count, const char *common);

/*
 * For a driver that must ask for the link's state after an event, and counts its `commands`. The
 * firmware refuses to tell that the link has come back.
 */
void link_returns_despite_a_refusal(const char *model, const char *args);

#endif
