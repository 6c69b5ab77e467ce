/* SPDX-License-Identifier: BSD-3-Clause
 * The socket on which a card waits for its client. Only the server's own user gets in.
 */
#ifndef RNIC_EMU_LISTENER_H
#define RNIC_EMU_LISTENER_H

#include "device.h"

struct emu_listener {
	struct rnic_watch watch;
	struct emu_dev *dev;
	const char *path;
};

/* "@name" is an abstract socket. Returns false after saying why it could not listen. */
bool emu_listener_open(struct emu_listener *listener, struct emu_dev *dev, const char *path);
/* Removes the socket's file too. */
void emu_listener_close(struct emu_listener *listener);

#endif
