/* SPDX-License-Identifier: BSD-3-Clause
 * From `PROGRAM [EAL options --] [--emulate CARD | --link LINK] ...` to open devices.
 *
 *	app_setup_init(&setup, &argc, &argv);
 *	getopt_long() with APP_SETUP_OPTIONS, giving their values to app_setup_option();
 *	app_setup_open(&setup, APP_BOTH_ENDS);   then use setup.dev[]
 *	app_setup_close(&setup);
 *
 * Functions that return int return -1 after saying why.
 */

#ifndef APP_SETUP_H
#define APP_SETUP_H

#include <getopt.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>

#include <rnic.h>

#include "emulator.h"

enum {
	APP_OPTION_EMULATE = 0x1000,
	APP_OPTION_LINK,
};

/* clang-format off */
#define APP_SETUP_OPTIONS \
	{"emulate", required_argument, NULL, APP_OPTION_EMULATE}, \
	{"link", required_argument, NULL, APP_OPTION_LINK}
/* clang-format on */

/* Two processes may open an end each, if they fork before either does and the server is first. */
enum app_end {
	APP_SERVER,
	APP_CLIENT,
	APP_BOTH_ENDS,
};

struct app_setup {
	/* Set by the program, before app_setup_open(). */
	bool telemetry; /* start the EAL even if no device needs it, and its telemetry socket */

	/* From the command line. */
	const char *card; /* --emulate, or NULL */
	const char *link; /* --link, or NULL */
	int eal_argc;     /* with the program's name; 0 if there were no EAL options */
	char **eal_argv;

	/*
	 * By app_end; NULL for an end that was not opened. Both are the same device, unless the
	 * link is roce or the EAL options name a second one.
	 */
	struct rnic_dev *dev[2];
	cpu_set_t cpus; /* those of the EAL options' lcores, or else all that we may use */
	bool eal_started;

	char token[24]; /* names this run's sockets */
	struct app_emulator emulator;
};

/* Takes the EAL's options out of the arguments, which keep the program's name. */
void app_setup_init(struct app_setup *setup, int *argc, char ***argv);

/* Takes the value of one of APP_SETUP_OPTIONS. */
int app_setup_option(struct app_setup *setup, int option, const char *value);

/* Describes APP_SETUP_OPTIONS, for --help. */
void app_setup_usage(FILE *out);

/* Starts what the devices need and opens them. With none named, that is the shm link. */
int app_setup_open(struct app_setup *setup, enum app_end end);

/* Closes every device; call it after a failed open too. Fails if an emulated card saw a fault. */
int app_setup_close(struct app_setup *setup);

/* Whether the link is up, or comes up in time. */
bool app_await_link(struct rnic_dev *dev, int timeout_ms);

/* Whether the device is known to be an emulated card. One that a kernel drives is not. */
bool app_is_emulated(const struct rnic_dev_info *info);

#endif
