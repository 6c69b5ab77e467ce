/* SPDX-License-Identifier: BSD-3-Clause
 * For tests of a hardware PMD on its emulated card: starting the card, and a short session that
 * holds whatever fails on the way.
 */

#ifndef ON_CARD_H
#define ON_CARD_H

#include <stdbool.h>
#include <sys/types.h>

#include "check.h"

#define CARD_WAIT_MS     60000
#define SESSION_REQUESTS 8 /* sends, and as many receives at the peer */

struct card {
	pid_t pid;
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

/*
 * Connects a QP of `client` to one of `server`, which may be the same device, moves checked data,
 * and destroys what it made. Whatever fails, it asserts that each request which was posted
 * completes exactly once. Returns whether everything succeeded.
 */
bool run_session(struct rnic_dev *client, struct rnic_dev *server);

/* Skips other events, and asserts that the reason has those words. */
void expect_event(struct card *card, enum rnic_event_type type, const char *words);

/* How often `counter` counts in a probe and a session that meet no fault. */
unsigned int count_in_session(const char *model, const char *args, const char *counter);

/*
 * Probes and runs a session on a card that has the fault injected. Asserts that no ring is left
 * behind and that the card works again. Returns whether the fault made something fail.
 */
bool card_survives(const char *model, const char *args, const char *fault, const char *trigger,
		   unsigned int at);

#endif
