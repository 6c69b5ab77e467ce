/* SPDX-License-Identifier: BSD-3-Clause
 * The report on standard output: text for people, or one JSON object a line.
 */

#ifndef SELFTEST_REPORT_H
#define SELFTEST_REPORT_H

#include "suite.h"

#define CAPS_TEXT_SIZE 512

struct report {
	bool json;
	unsigned int counts[VERDICTS];
};

/* The names of the capabilities, with spaces between. */
char *caps_text(uint64_t caps, char text[CAPS_TEXT_SIZE]);

/* For --list. */
void report_case(const struct report *report, const char *name, const struct test_case *test);

/* The machine and the devices. From now on the library's log is kept for the case that fails. */
void report_start(struct report *report);

/* Comes before the case runs, so that a crash shows where it happened. */
void report_running(struct report *report, const char *name);
void report_outcome(struct report *report, const char *name, const struct test_case *test,
		    const struct outcome *outcome);

/* The devices' counters and the totals. */
void report_finish(struct report *report);

#endif
