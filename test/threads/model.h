/* SPDX-License-Identifier: BSD-3-Clause
 * Runs two small threads in every order, on memory as weak as arm64's.
 *
 * A load may return any store that its thread has not been made to see past, so stores seem to be
 * buffered and loads to run early. Release and acquire pass on what a thread has seen. A plain
 * access that has not seen the previous one is a race. The stores to one place keep the order in
 * which they ran.
 */

#ifndef TEST_MODEL_H
#define TEST_MODEL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The kinds of barrier that a check can take out. */
enum model_barrier {
	MODEL_MEMBARRIER = 1 << 0,
	MODEL_FENCE = 1 << 1,
	MODEL_RELEASE = 1 << 2,
	MODEL_ACQUIRE = 1 << 3,
};

struct model_program {
	void (*reset)(void); /* atomics are plain accesses here */
	void (*threads[2])(void);
	bool (*ends_well)(void); /* optional */
};

/* NULL, or what goes wrong in some execution. `without` is bits of enum model_barrier. */
const char *model_check(const struct model_program *given, unsigned int without,
			unsigned long *executions);

/* For the threads. `order` is an __ATOMIC_* value. */

uint64_t model_load(const void *addr, size_t size, int order);
void model_store(void *addr, size_t size, uint64_t value, int order);
/* Adds `operand` or, if `expected` is not NULL, stores it if that is there. Returns the old value.
 */
uint64_t model_update(void *addr, size_t size, const uint64_t *expected, uint64_t operand,
		      int order);
void model_fence(void);
void model_membarrier(void);
void model_lock(void *mutex);
void model_unlock(void *mutex);
/* Waits until there is something newer to load than what the thread loaded last. */
void model_pause(void);
/* A plain write to the data that the barriers protect. */
void model_touch(void *addr);

#endif
