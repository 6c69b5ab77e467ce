/* SPDX-License-Identifier: BSD-3-Clause
 * The handshakes that rest on membarrier(2) or a fence, in every order that a weak memory allows.
 * Each must hold as it is, and must break when one kind of its barriers is taken out.
 *
 * The gate is the product's own source, compiled against the model. The shm link's handshakes are
 * between processes, and are restated here.
 */

#include <pthread.h>
#include <sched.h>
#include <stdlib.h>

#include <rte_common.h>
#include <rte_pause.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/membarrier.h"
#include "check.h"
#include "model.h"

/* NOLINTBEGIN(bugprone-suspicious-include) */
#define __atomic_load_n(addr, order)         model_load(addr, sizeof(*(addr)), order)
#define __atomic_store_n(addr, value, order) model_store(addr, sizeof(*(addr)), value, order)
#define __atomic_fetch_add(addr, n, order)   model_update(addr, sizeof(*(addr)), NULL, n, order)
#define __atomic_fetch_sub(addr, n, order)   __atomic_fetch_add(addr, -(n), order)
#define __atomic_compare_exchange_n(addr, old, new, weak, order, failure_order) \
	(model_update(addr, sizeof(*(addr)), &(uint64_t){*(old)}, new, order) == *(old))
#define pthread_mutex_lock(mutex)   model_lock(mutex)
#define pthread_mutex_unlock(mutex) model_unlock(mutex)
#define rnic_membarrier(command)    model_membarrier()
#define rte_pause()                 model_pause()
#define sched_yield()               model_pause()
#define rnic_log_error(error, ...)  (error)

#include "../../drivers/soft/gate.c"
/* NOLINTEND(bugprone-suspicious-include) */

#define LOAD(place, order)         __atomic_load_n(&(place), __ATOMIC_##order)
#define STORE(place, value, order) __atomic_store_n(&(place), value, __ATOMIC_##order)

static struct soft_gates gates;
static struct soft_gate gate, tied;
static struct {
	uint8_t data, tag, visiting, record, parked, bell, asleep;
	bool found, rang, woke;
} shared;

static void
enter(struct soft_gate *which)
{
	if (!soft_gate_try_enter(which))
		soft_gate_enter_diverted(&gates, which);
}

/* The owner has been in before, so its gate is open. */
static void
reset(void)
{
	free(gate.group);
	gates = (struct soft_gates){0};
	gate = tied = (struct soft_gate){0};
	shared = (typeof(shared)){.tag = 1};
	soft_gate_init(&gate);
	soft_gate_init(&tied);
	soft_gate_tie(&gate, &tied);
	enter(&gate);
	soft_gate_leave(&gate);
}

/* As if soft_gates_quiesce() had many gates to visit. */
static void
reset_among_many(void)
{
	reset();
	gates.open_count += FEW_GATES;
}

static void
poll_once(void)
{
	enter(&gate);
	model_touch(&shared.data);
	soft_gate_leave(&gate);
}

static void
poll_twice(void)
{
	poll_once();
	poll_once();
}

/* As soft_give_up() does before the owner sleeps. */
static void
give_up_and_return(void)
{
	enter(&gate);
	soft_gate_divert(&gate);
	model_touch(&shared.data);
	soft_gate_leave(&gate);
	poll_once();
}

static void
take_over(void)
{
	soft_gate_hold(&gates, &tied);
	model_touch(&shared.data);
	soft_gates_release(&gates);
}

static void
use_region(void)
{
	enter(&gate);
	if (LOAD(shared.tag, ACQUIRE))
		model_touch(&shared.data);
	soft_gate_leave(&gate);
}

static void
use_region_twice(void)
{
	use_region();
	use_region();
}

/* hide_region(), after which the program may use the memory. */
static void
deregister(void)
{
	STORE(shared.tag, 0, RELAXED);
	soft_gates_quiesce(&gates);
	model_touch(&shared.data);
}

/* shm_visit() and shm_visit_end() */
static void
visit_window_twice(void)
{
	for (int i = 0; i < 2; i++) {
		STORE(shared.visiting, 1, RELEASE);
		if (LOAD(shared.tag, RELAXED))
			model_touch(&shared.data);
		STORE(shared.visiting, 0, RELEASE);
	}
}

/* The window's owner, as it deregisters the region. */
static void
close_window(void)
{
	STORE(shared.tag, 0, RELAXED);
	model_membarrier();
	while (LOAD(shared.visiting, ACQUIRE))
		model_pause();
	model_touch(&shared.data);
}

/* shm_publish() and shm_ring_responder() */
static void
publish(void)
{
	model_touch(&shared.data);
	STORE(shared.record, 1, RELEASE);
	if (!LOAD(shared.parked, RELAXED))
		return;
	STORE(shared.bell, 1, RELEASE);
	model_fence();
	shared.woke = LOAD(shared.asleep, RELAXED);
}

static void
look_for_record(void)
{
	shared.found = LOAD(shared.record, ACQUIRE);
	if (shared.found)
		model_touch(&shared.data);
}

/* shm_worker_sleep(): it parks its lanes, looks at them once more, and then at its bell. */
static void
fall_asleep(void)
{
	STORE(shared.parked, 1, RELAXED);
	model_membarrier();
	look_for_record();
	STORE(shared.asleep, 1, RELAXED);
	model_fence();
	if (!shared.found && LOAD(shared.bell, ACQUIRE))
		look_for_record();
}

static bool
is_found_or_woken(void)
{
	return shared.found || shared.woke;
}

struct handshake {
	struct model_program program;
	unsigned int needs;
};

static void
check(void **state)
{
	const struct handshake *handshake = *state;
	unsigned long executions;
	const char *trouble = model_check(&handshake->program, 0, &executions);

	if (trouble)
		fail_msg("execution %lu has %s", executions, trouble);
	print_message("# %lu executions\n", executions);
	for (unsigned int barrier = 1; barrier <= handshake->needs; barrier *= 2)
		if (handshake->needs & barrier &&
		    !model_check(&handshake->program, barrier, &executions))
			fail_msg("it holds without its barriers of kind %#x", barrier);
}

#define ASYMMETRIC (MODEL_MEMBARRIER | MODEL_RELEASE | MODEL_ACQUIRE)

/* clang-format off */
#define HANDSHAKE(name, needs, ...) {name, check, NULL, NULL, &(struct handshake){{__VA_ARGS__}, needs}}
/* clang-format on */

int
main(void)
{
	const struct CMUnitTest tests[] = {
		HANDSHAKE("hand-over", ASYMMETRIC, reset, {poll_twice, take_over}),
		HANDSHAKE("hand-over before sleeping", ASYMMETRIC, reset,
			  {give_up_and_return, take_over}),
		HANDSHAKE("deregistration", ASYMMETRIC, reset, {use_region_twice, deregister}),
		HANDSHAKE("deregistration among many CQs", ASYMMETRIC, reset_among_many,
			  {use_region, deregister}),
		HANDSHAKE("deregistration under a shm peer", ASYMMETRIC, reset,
			  {visit_window_twice, close_window}),
		HANDSHAKE("wake-up by a shm peer", ASYMMETRIC | MODEL_FENCE, reset,
			  {publish, fall_asleep}, is_found_or_woken),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
