/* SPDX-License-Identifier: BSD-3-Clause
 * Why a thread gave up. The reason is kept, so that it can go to the peer as well as to the user.
 * A function of rnic-perf that returns int returns -1 after recording one.
 */

#ifndef PERF_ERROR_H
#define PERF_ERROR_H

#include <stdbool.h>

struct perf_error {
	char text[400]; /* empty until the first failure; later ones are its consequences */
	bool logged;    /* the library has printed it */
	bool from_peer;
};

extern __thread struct perf_error perf_error;

#define PERF_FAIL(...) (perf_error_set(__VA_ARGS__), -1)

/* Is 0 if a call to the library succeeds, and otherwise -1 with the library's reason recorded. */
#define PERF_CALL(call) ((call) < 0 ? (perf_error_take(), -1) : 0)

void perf_error_set(const char *format, ...) __attribute__((format(printf, 1, 2), cold));
void perf_error_take(void) __attribute__((cold));

#endif
