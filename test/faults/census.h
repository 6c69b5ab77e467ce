/* SPDX-License-Identifier: BSD-3-Clause
 * Counts all that a process can leak.
 */

#ifndef TEST_CENSUS_H
#define TEST_CENSUS_H

#include <stdbool.h>
#include <stddef.h>

#define CENSUS_KINDS 5

struct census {
	size_t counts[CENSUS_KINDS];
};

/* First thing in main(). Restarts the program without the C library's caches, which hide frees. */
void census_prepare(char **argv);

struct census census_take(void);

/* Whether the process now has more of something. If so, `what` says of what, and how much. */
bool census_has_grown(const struct census *before, char *what, size_t size);

#endif
