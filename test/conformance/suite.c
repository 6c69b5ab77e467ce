/* SPDX-License-Identifier: BSD-3-Clause
 * Runs one case: its deadline, its verdict and the objects that it owns.
 */

#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "base/clock.h"
#include "common/cli.h"
#include "ends.h"

#define MAX_THREADS 8

struct owned {
	void *object;
	int (*destroy)(void *object);
	struct owned *older;
};

struct worker {
	pthread_t thread;
	void (*body)(void *shared, unsigned int index);
	void *shared;
	unsigned int index;
};

struct suite suite;

static struct outcome *current;
static atomic_bool decided;
static uint64_t deadline;
static struct owned *newest;
static _Thread_local jmp_buf way_out;
static _Thread_local char current_step[MESSAGE_SIZE / 4];
static _Thread_local bool is_worker;

/* The first verdict stands: later failures are its consequences. */
static void
decide(enum verdict verdict, const char *reason)
{
	if (atomic_exchange(&decided, true))
		return;
	current->verdict = verdict;
	snprintf(current->reason, sizeof(current->reason), "%s", reason);
}

void
fail_at(const char *file, int line, const char *format, ...)
{
	char what[MESSAGE_SIZE / 2], reason[MESSAGE_SIZE];
	va_list args;

	va_start(args, format);
	vsnprintf(what, sizeof(what), format, args);
	va_end(args);
	snprintf(reason, sizeof(reason), "%s%s%s (%s:%d)", current_step, *current_step ? ": " : "",
		 what, basename(file), line);
	decide(VERDICT_FAILED, reason);
	longjmp(way_out, 1);
}

void
skip(const char *format, ...)
{
	char reason[MESSAGE_SIZE];
	va_list args;

	va_start(args, format);
	vsnprintf(reason, sizeof(reason), format, args);
	va_end(args);
	decide(VERDICT_SKIPPED, reason);
	longjmp(way_out, 1);
}

void
check_equal_at(const char *file, int line, const char *what, int64_t actual, int64_t expected)
{
	if (actual != expected)
		fail_at(file, line, "%s is %" PRId64 ", not %" PRId64, what, actual, expected);
}

void
check_ok_at(const char *file, int line, const char *call, int result)
{
	if (result < 0)
		fail_at(file, line, "%s gave %s: %s", call, strerrorname_np(-result),
			rnic_last_error());
}

void
check_refused_at(const char *file, int line, const char *call, int result, int error)
{
	if (result >= 0)
		fail_at(file, line, "%s was not refused", call);
	if (error != 0 && result != -error)
		fail_at(file, line, "%s gave %s, not %s: %s", call, strerrorname_np(-result),
			strerrorname_np(error), rnic_last_error());
	if (*rnic_last_error() == '\0')
		fail_at(file, line, "%s was refused without a message", call);
}

void
step(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(current_step, sizeof(current_step), format, args);
	va_end(args);
}

int
ms_left(void)
{
	uint64_t now = rnic_now_ns();

	if (app_interrupted())
		decide(VERDICT_SKIPPED, "interrupted");
	return decided || now >= deadline ? 0 : (int)((deadline - now) / RNIC_NS_PER_MS) + 1;
}

static void *
work(void *argument)
{
	const struct worker *worker = argument;

	is_worker = true;
	if (setjmp(way_out) == 0)
		worker->body(worker->shared, worker->index);
	return NULL;
}

void
run_threads(void (*body)(void *shared, unsigned int index), void *shared, unsigned int count)
{
	struct worker workers[MAX_THREADS];
	unsigned int started;

	CHECK(count <= MAX_THREADS);
	for (started = 0; started < count; started++) {
		struct worker *worker = &workers[started];

		*worker = (struct worker){.body = body, .shared = shared, .index = started};
		if (pthread_create(&worker->thread, NULL, work, worker) != 0) {
			decide(VERDICT_SKIPPED, "no thread could be started");
			break;
		}
	}
	while (started > 0)
		pthread_join(workers[--started].thread, NULL);
	if (decided)
		longjmp(way_out, 1);
}

bool
on_main_thread(void)
{
	return !is_worker;
}

void *
own(void *object, int (*destroy)(void *object))
{
	struct owned *entry = malloc(sizeof(*entry));

	if (entry == NULL) {
		destroy(object);
		skip("out of memory");
	}
	*entry = (struct owned){object, destroy, newest};
	newest = entry;
	return object;
}

static struct owned
take(const void *object)
{
	for (struct owned **link = &newest; *link != NULL; link = &(*link)->older) {
		struct owned entry = **link;

		if (entry.object == object) {
			free(*link);
			*link = entry.older;
			return entry;
		}
	}
	FAIL("the case does not own %p", object);
}

void
release(const void *object)
{
	struct owned entry = take(object);

	check_ok_at(__FILE__, __LINE__, "destroying an object", entry.destroy(entry.object));
}

void
disown(const void *object)
{
	take(object);
}

static int
free_scratch(void *memory)
{
	free(memory);
	return 0;
}

void *
scratch(size_t count, size_t size)
{
	void *memory = calloc(MAX(count, 1), size);

	if (memory == NULL)
		skip("out of memory");
	return own(memory, free_scratch);
}

static void
clean_up(void)
{
	step("cleaning up");
	/* A failure comes back here, and goes on with the next object. */
	(void)setjmp(way_out);
	while (newest != NULL)
		release(newest->object);
}

void
run_case(const struct test_case *test, struct outcome *outcome)
{
	const uint64_t start = rnic_now_ns();

	*outcome = (struct outcome){.verdict = VERDICT_PASSED};
	current = outcome;
	decided = false;
	deadline = start + suite.timeout_s * RNIC_NS_PER_S;
	current_step[0] = '\0';
	suite.variant = test->variant;

	if (setjmp(way_out) == 0) {
		test->run();
		step("after the case");
		expect_no_stray_completions();
	} else if (suite.verbose) {
		dump_ends(stderr);
	}
	clean_up();
	outcome->seconds = (double)(rnic_now_ns() - start) / RNIC_NS_PER_S;
}
