/* SPDX-License-Identifier: BSD-3-Clause
 * The command line. What the cases need of it goes straight into `suite`.
 */

#ifndef SELFTEST_OPTIONS_H
#define SELFTEST_OPTIONS_H

#include "common/setup.h"
#include "suite.h"

#define CASE_NAME_SIZE 64
#define MAX_PATTERNS   1024

struct patterns {
	const char *texts[MAX_PATTERNS];
	unsigned int count;
};

struct options {
	struct app_setup setup;
	struct patterns wanted, excluded;
	uint64_t without; /* capabilities to do without */
	uint64_t repeat;
	const char *transcript;
	bool list, json, stop;
};

/* Returns -1 after saying what is wrong. --help and --version exit. */
int options_parse(struct options *options, int argc, char **argv);

/* Walks the cases that the options select. Start from zeros. */
struct cursor {
	const struct test_group *group;
	const struct test_case *test;
	char name[CASE_NAME_SIZE]; /* GROUP.CASE */
};

bool next_selected(const struct options *options, struct cursor *cursor);

#endif
