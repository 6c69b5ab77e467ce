/* SPDX-License-Identifier: BSD-3-Clause
 * The smallest card that uses all of the emulator's server: it copies memory and interrupts.
 */
#ifndef TEST_COPY_CARD_H
#define TEST_COPY_CARD_H

#include "card.h"

#define COPY_VENDOR     0x1234
#define COPY_DEVICE     0x5678
#define COPY_BAR_SIZE   4096
#define COPY_VECTORS    4
#define COPY_MSIX_TABLE 0x800
#define COPY_MAX_LENGTH (4 << 20)
#define COPY_VPD        "copy card"

/* The 64-bit registers of BAR0. */
enum copy_register {
	COPY_SOURCE = 0x00,
	COPY_TARGET = 0x08,
	COPY_LENGTH = 0x10, /* a write starts the copy */
	COPY_ERROR = 0x18,  /* the last copy's errno */
	COPY_COUNT = 0x20,  /* of copies since the last reset */
	COPY_RAISE = 0x28,  /* a write sends that vector */
	COPY_PIN = 0x30,    /* the level of pin A */
	COPY_END = 0x38,
};

extern const struct emu_card copy_card;

#endif
