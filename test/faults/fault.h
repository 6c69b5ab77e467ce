/* SPDX-License-Identifier: BSD-3-Clause
 * Makes one call of calls.def fail, on whichever thread makes it.
 *
 * A site is a call and the whole stack that leads to it. So a helper's allocation fails once for
 * each of its callers, and a site is found again however the threads interleave.
 */

#ifndef TEST_FAULT_H
#define TEST_FAULT_H

#include <stdbool.h>
#include <stddef.h>

#define FAULT_MAX_FRAMES 48

typedef long fault_fn(long, long, long, long, long, long, long, long);

struct fault_site {
	const char *call;
	int error;
	bool on_main_thread;
	unsigned int count; /* of the calls that were recorded */
	int depth;
	void *frames[FAULT_MAX_FRAMES];
};

/*
 * Each runs `body`, and returns its result. The first lists the sites that it passes, until the
 * next recording. The second fails the site's call number `nth`, counted from 1.
 */
bool fault_record(bool (*body)(void), const struct fault_site **sites, size_t *count);
bool fault_inject(bool (*body)(void), const struct fault_site *site, unsigned int nth);

/* For the body: it has reached the end of what is to be tried. */
void fault_disarm(void);
/* Whether the last injection has made its call fail. */
bool fault_has_fired(void);
/* Whether it has yet to. */
bool fault_may_fire(void);

/* Spares the other threads that exist now, such as the EAL's. */
void fault_spare_threads(void);

/* Puts a mock in the place of the real function; NULL takes it away. */
void fault_mock(const char *call, void (*mock)(void));

/* Prints the site's stack, with addr2line. */
void fault_print(const struct fault_site *site);

#endif
