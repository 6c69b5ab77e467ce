/* SPDX-License-Identifier: BSD-3-Clause
 * What the programs' command lines share.
 */

#include "cli.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"

static int interrupted;

void
app_note(const char *format, ...)
{
	char text[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	fflush(stdout);
	/* One write, so that the lines of two processes do not mix. */
	fprintf(stderr, "%s: %s\n", program_invocation_short_name, text);
}

int
app_parse_number(const char *name, const char *text, uint64_t min, uint64_t max, uint64_t *value)
{
	uint64_t number;

	if (!rnic_parse_number(text, &number) || number < min || number > max)
		return APP_FAIL("%s takes a number from %" PRIu64 " to %" PRIu64 ", not '%s'", name,
				min, max, text);
	*value = number;
	return 0;
}

int
app_parse_word(const char *name, const char *text, const char *const *words)
{
	int index = rnic_find_word(text, words);
	char list[256] = "";

	if (index < 0)
		return APP_FAIL("%s is one of %s, not '%s'", name,
				rnic_append_words(list, sizeof(list), words), text);
	return index;
}

bool
app_read_seconds(const char *text, uint64_t *us)
{
	static const char *const units[] = {"", "s", "ms", "min", "h", NULL};
	static const double unit_us[] = {1e6, 1e6, 1e3, 60e6, 3600e6};
	char *end;
	double value = strtod(text, &end);
	int unit = rnic_find_word(end, units);

	/* This form also refuses "nan". */
	if (unit < 0 || end == text || !(value >= 0 && value <= UINT32_MAX))
		return false;
	*us = (uint64_t)(value * unit_us[unit] + 0.5);
	return true;
}

int
app_parse_seconds(const char *name, const char *text, uint64_t min_us, uint64_t max_us,
		  uint64_t *us)
{
	if (!app_read_seconds(text, us) || *us < min_us || *us > max_us)
		return APP_FAIL("%s takes seconds, from %g to %.0f, not '%s'", name,
				(double)min_us / 1e6, (double)max_us / 1e6, text);
	return 0;
}

static void
on_signal(int number)
{
	__atomic_store_n(&interrupted, number, __ATOMIC_RELAXED);
}

void
app_catch_signals(void)
{
	static const int stops[] = {SIGINT, SIGTERM, SIGHUP};
	const struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESETHAND};

	for (size_t i = 0; i < sizeof(stops) / sizeof(stops[0]); i++) {
		struct sigaction before;

		/* Under nohup, a hang-up stays ignored. */
		sigaction(stops[i], NULL, &before);
		if (stops[i] != SIGHUP || before.sa_handler != SIG_IGN)
			sigaction(stops[i], &action, NULL);
	}
	signal(SIGPIPE, SIG_IGN);
}

int
app_interrupted(void)
{
	return __atomic_load_n(&interrupted, __ATOMIC_RELAXED);
}

void
app_reraise(void)
{
	if (app_interrupted()) {
		fflush(stdout);
		raise(app_interrupted());
	}
}
