/* SPDX-License-Identifier: BSD-3-Clause
 * Runs rnic-emu for as long as this process lives, however it ends.
 */

#ifndef APP_EMULATOR_H
#define APP_EMULATOR_H

#include <sys/types.h>

struct app_emulator {
	pid_t pid;    /* 0 unless it runs */
	int lifeline; /* the emulator exits when this closes */
};

/* Returns once `card` listens at `socket_name`, or -1 with a message. */
int app_emulator_start(struct app_emulator *emulator, const char *card, const char *socket_name);

/* Returns -1, with a message, if the card saw its driver misbehave or crashed. */
int app_emulator_stop(struct app_emulator *emulator);

#endif
