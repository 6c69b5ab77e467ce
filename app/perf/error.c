/* SPDX-License-Identifier: BSD-3-Clause
 * Why a thread gave up.
 */

#include "error.h"

#include <stdarg.h>

#include <rnic.h>

__thread struct perf_error perf_error;

void
perf_error_set(const char *format, ...)
{
	va_list args;

	if (perf_error.text[0])
		return;
	va_start(args, format);
	vsnprintf(perf_error.text, sizeof(perf_error.text), format, args);
	va_end(args);
}

void
perf_error_take(void)
{
	if (perf_error.text[0])
		return;
	perf_error_set("%s", rnic_last_error());
	perf_error.logged = true;
}
