/* SPDX-License-Identifier: BSD-3-Clause
 * Runs a list of steps again and again, each time with another call failing, and judges the result.
 */

#ifndef TEST_SWEEP_H
#define TEST_SWEEP_H

#include "fault.h"

struct step {
	const char *name;
	int (*run)(int side); /* fails as rnic's calls do, and may then be run again */
	int side;
	bool has_peer; /* a fault at the other end shows only in the log */
};

/* clang-format off */
#define STEP(step, ...) {#step, step, __VA_ARGS__}
/* clang-format on */

struct plan {
	const struct step *steps; /* ended by one with no name */
	/* Optional. Whether the device has reported its own end, so that no step can succeed. */
	bool (*is_dead)(void);
	/* Destroys whatever the steps have made. */
	void (*undo)(void);
};

/* Whether a failure there breaks the connection with a vfio-user server. */
bool site_breaks_link(const struct fault_site *site);

/*
 * Fails, one at a time, the first two calls and the last of each site that `wanted` (if not NULL)
 * takes. Each time, the steps must succeed, or one must fail with a message that names the cause
 * and then succeed. Nothing may be left over.
 *
 * If the plan `is_slow`, only a site's first call fails, a run ends once that step has succeeded,
 * and messages to a card are sampled. With RNIC_FAULTS=all in the environment every call fails in
 * turn, and every run is whole.
 */
void sweep(const struct plan *given, bool (*wanted)(const struct fault_site *site), bool is_slow);

#endif
