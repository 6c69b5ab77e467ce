/* SPDX-License-Identifier: BSD-3-Clause
 * Messages between the emulators of one user on one named network.
 *
 * Each emulator is a numbered station with an abstract Unix socket, so nothing is left behind and
 * a network namespace confines the network. Both ends of a connection check the other's user.
 */
#ifndef RNIC_EMU_SWITCH_H
#define RNIC_EMU_SWITCH_H

#include <stddef.h>

#include "base/loop.h"
#include "card.h"

#define SWITCH_STATIONS    128
#define SWITCH_EVERYONE    SWITCH_STATIONS /* as a destination; includes the sender */
#define SWITCH_MAX_NAME    64
#define SWITCH_MAX_MESSAGE 10240

struct emu_switch;

/* `fd` is -1 or now belongs to the callee. */
typedef void switch_receive_fn(void *context, const void *message, size_t length, int fd);

/*
 * Takes the lowest free station on the network that --network or $RNIC_EMU_NETWORK names. Cards
 * meet only those with the same `medium`, a short word. Returns NULL after emu_error().
 */
struct emu_switch *switch_open(struct emu_dev *dev, const char *medium, switch_receive_fn *receive,
			       void *context);
void switch_leave(struct emu_switch *sw);

unsigned int switch_station(const struct emu_switch *sw);
/* The bytes that wait for stations to read them. */
size_t switch_backlog(const struct emu_switch *sw);

/*
 * Sends a message, and a copy of `fd` unless that is -1. It is lost if the station is absent or has
 * stopped reading. It never waits, and never calls back.
 */
void switch_send(struct emu_switch *sw, unsigned int station, const void *message, size_t length,
		 int fd);

#endif
