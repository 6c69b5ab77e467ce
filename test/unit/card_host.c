/* SPDX-License-Identifier: BSD-3-Clause */

#include "card_host.h"

#include <stdlib.h>
#include <unistd.h>

#include "check.h"

static const struct host_card *started;
static struct rnic_vfio *vfio;
static size_t old_faults; /* the length of the log when the client came */

static void
open_card(void)
{
	assert_int_equal(rnic_vfio_open_user(copy_server_path, &vfio), 0);
	old_faults = strlen(copy_server_log());
	started->opened(vfio);
}

void
host_start_card(const struct host_card *card, const char *option, const char *value)
{
	char network[32];

	snprintf(network, sizeof(network), "unit-%d", getpid());
	setenv("RNIC_EMU_NETWORK", network, 1);
	assert_int_equal(copy_server_start_card(card->card, option, value), 0);
	started = card;
	open_card();
}

void
host_reopen(void)
{
	rnic_vfio_close(vfio);
	open_card();
}

int
host_stop(void **state)
{
	if (!vfio)
		return 0;
	rnic_vfio_close(vfio);
	vfio = NULL;
	if (started->stopped)
		started->stopped();
	return copy_server_stop(state);
}

const char *
host_faults(void)
{
	uint16_t vendor;

	assert_int_equal(rnic_vfio_config_read(vfio, 0, &vendor, sizeof(vendor)), 0);
	return copy_server_log() + old_faults;
}
