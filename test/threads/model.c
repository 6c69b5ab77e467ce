/* SPDX-License-Identifier: BSD-3-Clause
 * The threads are coroutines. Each execution replays the last one's choices but for its final one.
 */

#include "model.h"

#include <assert.h>
#include <string.h>
#include <ucontext.h>

#define THREADS     2
#define MAX_PLACES  16
#define MAX_STORES  32
#define MAX_CHOICES 256
#define STACK_SIZE  65536

/* For each place, the oldest store that may still be loaded. */
struct view {
	uint8_t oldest[MAX_PLACES];
};

static struct place {
	const void *addr;
	unsigned int newest;
	struct store {
		uint64_t value;
		struct view released;
		const struct thread *by;
	} stores[MAX_STORES];
} places[MAX_PLACES];

static struct thread {
	ucontext_t context;
	struct view view;
	const struct place *last_loaded, *awaits_store, *awaits_lock;
	bool is_done;
	char stack[STACK_SIZE];
} threads[THREADS], *current, *next;

static struct {
	unsigned int taken, of;
} choices[MAX_CHOICES];

static unsigned int place_count, choice_count, replayed, removed;
static const struct model_program *program;
static ucontext_t scheduler;
static const char *trouble;
static bool is_starting;

static unsigned int
choose(unsigned int of)
{
	if (of == 1)
		return 0;
	assert(replayed < MAX_CHOICES);
	if (replayed == choice_count)
		choices[choice_count++] = (typeof(*choices)){0, of};
	return choices[replayed++].taken;
}

static bool
next_execution(void)
{
	while (choice_count && ++choices[choice_count - 1].taken == choices[choice_count - 1].of)
		choice_count--;
	return choice_count;
}

static void
join(struct view *view, const struct view *other)
{
	for (int i = 0; i < MAX_PLACES; i++)
		if (view->oldest[i] < other->oldest[i])
			view->oldest[i] = other->oldest[i];
}

static struct place *
find(const void *addr, size_t size)
{
	struct place *place = places;

	while (place < places + place_count && place->addr != addr)
		place++;
	if (place == places + place_count) {
		assert(place_count < MAX_PLACES);
		place_count++;
		place->addr = addr;
		place->newest = 0;
		place->stores[0] = (struct store){0};
		memcpy(&place->stores[0].value, addr, size);
	}
	return place;
}

static uint8_t *
oldest(const struct place *place)
{
	return &current->view.oldest[place - places];
}

static bool
can_run(const struct thread *thread)
{
	const struct place *lock = thread->awaits_lock, *store = thread->awaits_store;

	return !trouble && !thread->is_done && !(lock && lock->stores[lock->newest].value) &&
	       !(store && thread->view.oldest[store - places] == store->newest);
}

static struct thread *
choose_thread(void)
{
	if (!can_run(&threads[0]))
		return can_run(&threads[1]) ? &threads[1] : NULL;
	return &threads[can_run(&threads[1]) && choose(2)];
}

static void
let_other_run(void)
{
	next = is_starting ? NULL : choose_thread();
	if (next != current)
		swapcontext(&current->context, &scheduler);
}

static uint64_t
take(const struct place *place, unsigned int index, bool acquires)
{
	*oldest(place) = index;
	current->last_loaded = place;
	if (acquires)
		join(&current->view, &place->stores[index].released);
	return place->stores[index].value;
}

/* A release lasts through updates, and through its own thread's later stores to the place. */
static void
append(struct place *place, uint64_t value, bool releases, bool is_update)
{
	const struct store *previous = &place->stores[place->newest];
	struct store store = {value, .by = current};

	assert(place->newest + 1 < MAX_STORES);
	*oldest(place) = ++place->newest;
	if (is_update || previous->by == current)
		store.released = previous->released;
	if (releases)
		join(&store.released, &current->view);
	place->stores[place->newest] = store;
}

static bool
acquires(int order)
{
	return order != __ATOMIC_RELAXED && order != __ATOMIC_RELEASE && !(removed & MODEL_ACQUIRE);
}

static bool
releases(int order)
{
	return order != __ATOMIC_RELAXED && order != __ATOMIC_ACQUIRE && !(removed & MODEL_RELEASE);
}

uint64_t
model_load(const void *addr, size_t size, int order)
{
	const struct place *place;
	uint64_t value = 0;

	if (!current)
		return *(uint64_t *)memcpy(&value, addr, size);
	let_other_run();
	place = find(addr, size);
	return take(place, place->newest - choose(place->newest - *oldest(place) + 1),
		    acquires(order));
}

void
model_store(void *addr, size_t size, uint64_t value, int order)
{
	if (!current) {
		memcpy(addr, &value, size);
		return;
	}
	let_other_run();
	append(find(addr, size), value, releases(order), false);
}

uint64_t
model_update(void *addr, size_t size, const uint64_t *expected, uint64_t operand, int order)
{
	struct place *place;
	uint64_t old;

	if (!current) {
		old = model_load(addr, size, order);
		model_store(addr, size, old + operand, order);
		return old;
	}
	let_other_run();
	place = find(addr, size);
	/* A comparison that fails is only a load, and may be as stale. */
	for (unsigned int i = *oldest(place); expected && i < place->newest; i++)
		if (place->stores[i].value != *expected && choose(2))
			return take(place, i, acquires(order));
	old = take(place, place->newest, acquires(order));
	if (!expected || old == *expected)
		append(place, expected ? operand : (old + operand) & UINT64_MAX >> (64 - 8 * size),
		       releases(order), true);
	return old;
}

void
model_fence(void)
{
	static const char all_fences;
	struct place *place;

	if (removed & MODEL_FENCE)
		return;
	let_other_run();
	place = find(&all_fences, sizeof(all_fences));
	append(place, take(place, place->newest, true), true, true);
}

void
model_membarrier(void)
{
	if (removed & MODEL_MEMBARRIER)
		return;
	let_other_run();
	join(&threads[0].view, &threads[1].view);
	threads[1].view = threads[0].view;
}

void
model_lock(void *mutex)
{
	struct place *place;

	if (!current)
		return;
	current->awaits_lock = place = find(mutex, 0);
	let_other_run();
	current->awaits_lock = NULL;
	take(place, place->newest, true);
	append(place, 1, false, true);
}

void
model_unlock(void *mutex)
{
	if (current)
		append(find(mutex, 0), 0, true, false);
}

void
model_pause(void)
{
	current->awaits_store = current->last_loaded;
	let_other_run();
	++*oldest(current->awaits_store);
	current->awaits_store = NULL;
}

void
model_touch(void *addr)
{
	struct place *place = find(addr, 0);

	let_other_run();
	if (*oldest(place) != place->newest)
		trouble = "a data race";
	append(place, 0, false, false);
}

static void
run_thread(void)
{
	program->threads[current - threads]();
	current->is_done = true;
	next = choose_thread();
}

static void
start(struct thread *thread)
{
	memset(thread, 0, offsetof(struct thread, stack));
	getcontext(&thread->context);
	thread->context.uc_stack = (stack_t){.ss_sp = thread->stack, .ss_size = STACK_SIZE};
	thread->context.uc_link = &scheduler;
	makecontext(&thread->context, run_thread, 0);
}

static void
resume(struct thread *thread)
{
	current = thread;
	swapcontext(&scheduler, &thread->context);
	current = NULL;
}

static void
execute(void)
{
	place_count = replayed = 0;
	program->reset();
	is_starting = true;
	for (int i = 0; i < THREADS; i++) {
		start(&threads[i]);
		resume(&threads[i]);
	}
	is_starting = false;
	for (next = choose_thread(); next;)
		resume(next);
	if (!trouble && !(threads[0].is_done && threads[1].is_done))
		trouble = "a deadlock";
	if (!trouble && program->ends_well && !program->ends_well())
		trouble = "a wrong end";
}

const char *
model_check(const struct model_program *given, unsigned int without, unsigned long *executions)
{
	program = given;
	removed = without;
	trouble = NULL;
	choice_count = *executions = 0;
	do {
		execute();
		++*executions;
	} while (!trouble && next_execution());
	return trouble;
}
