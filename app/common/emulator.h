/* SPDX-License-Identifier: BSD-3-Clause
 * Runs rnic-emu for as long as this process lives, however it ends.
 */

#ifndef APP_EMULATOR_H
#define APP_EMULATOR_H

#include <stdbool.h>
#include <sys/types.h>

/* The PCI subsystem id of every emulated card, by which a guest can know one: "rn". */
#define APP_EMULATED_SUBSYSTEM 0x726e

/* A format for the name of `firmware`. */
#define APP_FIRMWARE_PATH "/proc/self/fd/%d"

struct app_emulator {
	pid_t pid;    /* 0 unless it runs */
	int lifeline; /* the emulator exits when this closes */
	int firmware; /* a file in memory, or -1 */
};

/*
 * Returns once `card` listens at `socket_name`, or -1 with a message. Unless `firmware_option` is
 * NULL, it makes the card fill `firmware` with a file that its driver loads.
 */
int app_emulator_start(struct app_emulator *emulator, const char *card, const char *socket_name,
		       const char *firmware_option);

/* Returns -1, with a message, if the card saw its driver misbehave or crashed. */
int app_emulator_stop(struct app_emulator *emulator);

/* Whether the PCI function with this directory in sysfs is a card of rnic-emu. */
bool app_emulator_serves(const char *directory);

#endif
