/* SPDX-License-Identifier: BSD-3-Clause
 * The emulator's server with the copy card, on a thread of the test.
 */
#ifndef TEST_COPY_SERVER_H
#define TEST_COPY_SERVER_H

#include "check.h"
#include "copy_card.h"

/* Its abstract socket, which is this process's alone. */
extern char copy_server_path[];

/* cmocka fixtures. Stopping twice is harmless. */
int copy_server_start(void **state);
int copy_server_stop(void **state);

/* Starts it with another card. `option` may be NULL. */
int copy_server_start_card(const struct emu_card *card, const char *option, const char *value);

/* What it has printed since it started. */
const char *copy_server_log(void);

#endif
