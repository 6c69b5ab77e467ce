/* SPDX-License-Identifier: BSD-3-Clause
 * rnic-emu's command line.
 */
#ifndef RNIC_EMU_OPTIONS_H
#define RNIC_EMU_OPTIONS_H

#include "device.h"

struct emu_options {
	const char *socket;
	const char *trace; /* a file, "" for standard error, or NULL */
	int parent_fd;     /* or -1 */
};

/* Also sets the device's card and its options. Exits after --help, and with 2 on a mistake. */
void emu_options_parse(int argc, char **argv, struct emu_options *options, struct emu_dev *dev);

#endif
