/* SPDX-License-Identifier: BSD-3-Clause
 * The linker's wrappers, and the choice of the call that fails.
 */

#include "fault.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

#include <rte_common.h>
#include <rte_errno.h>

#define MAX_SITES   4096
#define MAX_THREADS 64

struct call {
	const char *name;
	long result;
	int error;
	fault_fn *real, *mock;
};

static _Atomic enum {
	OFF,
	RECORDING,
	INJECTING
} mode;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* for the rest, while the mode is on */
static struct fault_site recorded[MAX_SITES];
static size_t recorded_count;
static const struct fault_site *target;
static unsigned int countdown;
static atomic_bool fired;
static int outer_frames; /* the main thread's, from the body's caller outwards */
static pid_t spared[MAX_THREADS];

/* What a wrapped function calls in its turn never fails. */
static __thread bool is_nested;

static bool
is_spared(pid_t thread)
{
	for (size_t i = 0; i < MAX_THREADS && spared[i]; i++)
		if (spared[i] == thread)
			return true;
	return false;
}

void
fault_spare_threads(void)
{
	DIR *tasks = opendir("/proc/self/task");
	const struct dirent *task;
	size_t count = 0;

	memset(spared, 0, sizeof(spared));
	while (count < MAX_THREADS && (task = readdir(tasks))) {
		pid_t thread = (pid_t)strtol(task->d_name, NULL, 10);

		if (thread > 0 && thread != getpid())
			spared[count++] = thread;
	}
	closedir(tasks);
}

static bool
is_same(const struct fault_site *a, const struct fault_site *b)
{
	return a->call == b->call && a->depth == b->depth &&
	       memcmp(a->frames, b->frames, a->depth * sizeof(*a->frames)) == 0;
}

static void
record(const struct fault_site *here)
{
	size_t i = 0;

	while (i < recorded_count && !is_same(&recorded[i], here))
		i++;
	if (i == MAX_SITES)
		abort();
	if (i == recorded_count)
		recorded[recorded_count++] = *here;
	recorded[i].count++;
}

static __rte_noinline bool
must_fail(const struct call *call)
{
	struct fault_site here = {call->name, call->error, gettid() == getpid()};
	bool fails = false;

	if (is_spared(gettid()))
		return false;
	here.depth = backtrace(here.frames, FAULT_MAX_FRAMES);
	here.depth -= here.on_main_thread ? outer_frames : 0;
	pthread_mutex_lock(&lock);
	if (mode == RECORDING)
		record(&here);
	if (mode == INJECTING && is_same(&here, target) && --countdown == 0) {
		fired = fails = true;
		mode = OFF;
	}
	pthread_mutex_unlock(&lock);
	return fails;
}

/* The mode is read once: another thread may end a recording, which has no target. */
static bool
is_of_interest(const struct call *call, const long *arg)
{
	const int now = mode;

	/* Leaving an epoll set allocates nothing, so the kernel never refuses it. */
	if (now == OFF || (strcmp(call->name, "epoll_ctl") == 0 && (int)arg[1] == EPOLL_CTL_DEL))
		return false;
	return now == RECORDING || target->call == call->name;
}

static __rte_noinline long
intercept(const struct call *call, const long *arg)
{
	bool was_nested = is_nested;
	int saved_errno = errno;
	long result = call->result;

	is_nested = true;
	if (!was_nested && is_of_interest(call, arg) && must_fail(call)) {
		errno = rte_errno = call->error;
	} else {
		errno = saved_errno;
		result = (call->mock ?: call->real)(arg[0], arg[1], arg[2], arg[3], arg[4], arg[5],
						    arg[6], arg[7]);
	}
	is_nested = was_nested;
	return result;
}

/* On x86-64 and arm64 Linux, one prototype passes on any integer arguments, variadic or not. */
#define CALL(name, result, error)                                                          \
	fault_fn __real_##name, __wrap_##name;                                             \
	static struct call call_##name = {#name, result, error, __real_##name};            \
	long __wrap_##name(long a, long b, long c, long d, long e, long f, long g, long h) \
	{                                                                                  \
		return intercept(&call_##name, (long[]){a, b, c, d, e, f, g, h});          \
	}
#include "calls.def"
#undef CALL

void
fault_mock(const char *call, void (*mock)(void))
{
#define CALL(name, result, error) &call_##name,
	static struct call *const calls[] = {
#include "calls.def"
	};

	for (size_t i = 0; i < RTE_DIM(calls); i++)
		if (strcmp(calls[i]->name, call) == 0)
			calls[i]->mock = (fault_fn *)mock;
}

void
fault_disarm(void)
{
	pthread_mutex_lock(&lock);
	mode = OFF;
	pthread_mutex_unlock(&lock);
}

static __rte_noinline bool
run(bool (*body)(void), int new_mode)
{
	void *frames[FAULT_MAX_FRAMES];
	bool result;

	outer_frames = backtrace(frames, FAULT_MAX_FRAMES);
	fired = false;
	mode = new_mode;
	result = body();
	fault_disarm();
	return result;
}

bool
fault_record(bool (*body)(void), const struct fault_site **sites, size_t *count)
{
	bool result;

	recorded_count = 0;
	result = run(body, RECORDING);
	*sites = recorded;
	*count = recorded_count;
	return result;
}

bool
fault_inject(bool (*body)(void), const struct fault_site *site, unsigned int nth)
{
	target = site;
	countdown = nth;
	return run(body, INJECTING);
}

bool
fault_has_fired(void)
{
	return fired;
}

bool
fault_may_fire(void)
{
	return mode == INJECTING;
}

void
fault_print(const struct fault_site *site)
{
	char command[BUFSIZ];
	int used = snprintf(command, sizeof(command), "addr2line -sfpie /proc/%d/exe", getpid());
	Dl_info program, frame;

	dladdr(recorded, &program);
	for (int i = 0; i < site->depth; i++)
		if (dladdr(site->frames[i], &frame) && frame.dli_fbase == program.dli_fbase)
			used += snprintf(command + used, sizeof(command) - used, " %#tx",
					 (char *)site->frames[i] - 1 - (char *)frame.dli_fbase);
	snprintf(command + used, sizeof(command) - used,
		 " | sed '/ at fault.c:/d; s/^ (inlined by) //; s/^/#     /'");
	fflush(stdout);
	if (system(command) != 0)
		printf("#     addr2line failed\n");
}
