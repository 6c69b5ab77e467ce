/* SPDX-License-Identifier: BSD-3-Clause
 * What the tests' least drivers share: an emulated card on a thread of the test, and being its
 * client.
 */
#ifndef TEST_CARD_HOST_H
#define TEST_CARD_HOST_H

#include "copy_server.h"
#include "vfio/vfio.h"

struct host_card {
	const struct emu_card *card;
	/* Readies the driver for a function that has just been opened. */
	void (*opened)(struct rnic_vfio *vfio);
	void (*stopped)(void); /* optional */
};

/* Starts the card on a network of its own, and opens it. `option` may be NULL. */
void host_start_card(const struct host_card *card, const char *option, const char *value);
/* Leaves with no teardown, and comes back as a new client. */
void host_reopen(void);
/* A cmocka fixture. Stopping twice is harmless. */
int host_stop(void **state);

/* The card's log for this client, once it has dealt with all that was sent. */
const char *host_faults(void);

#endif
