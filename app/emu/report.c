/* SPDX-License-Identifier: BSD-3-Clause
 * Faults, errors and the trace.
 */
#include "device.h"

#include <stdarg.h>
#include <stdlib.h>

/* A driver that is stuck in a loop must not fill the disk. */
#define MAX_PRINTED_FAULTS 1000

static void
print_line(FILE *out, const char *format, va_list args)
{
	vfprintf(out, format, args);
	fputc('\n', out);
	fflush(out);
}

void
emu_fault(struct emu_dev *dev, const char *format, ...)
{
	va_list args;

	/* The card has read zeros in place of what the driver wrote. */
	if (dev->blind && !emu_config_command(&dev->config, PCI_COMMAND_MASTER))
		return;
	if (++dev->faults > MAX_PRINTED_FAULTS)
		return;
	fprintf(dev->log, "rnic-emu: %s: fault: ", dev->card->name);
	va_start(args, format);
	print_line(dev->log, format, args);
	va_end(args);
	if (dev->faults == MAX_PRINTED_FAULTS)
		emu_error(dev, "further faults are not shown");
}

void
emu_error(struct emu_dev *dev, const char *format, ...)
{
	va_list args;

	fprintf(dev->log, "rnic-emu: %s: ", dev->card->name);
	va_start(args, format);
	print_line(dev->log, format, args);
	va_end(args);
}

void
emu_out_of_memory(struct emu_dev *dev)
{
	emu_error(dev, "out of memory");
	exit(EXIT_FAILURE);
}

void *
emu_alloc(struct emu_dev *dev, size_t size)
{
	void *memory = calloc(1, size);

	if (memory == NULL)
		emu_out_of_memory(dev);
	return memory;
}

void
emu_trace(struct emu_dev *dev, const char *format, ...)
{
	va_list args;

	if (!dev->trace)
		return;
	va_start(args, format);
	print_line(dev->trace, format, args);
	va_end(args);
}

bool
emu_tracing(const struct emu_dev *dev)
{
	return dev->trace != NULL;
}
