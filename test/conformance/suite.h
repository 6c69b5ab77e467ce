/* SPDX-License-Identifier: BSD-3-Clause
 * What a case is, and how it passes judgement.
 *
 * A check that fails leaves the case at once. Whatever the case made through this header or ends.h
 * is destroyed after it, in reverse order, so a case never cleans up.
 */

#ifndef SELFTEST_SUITE_H
#define SELFTEST_SUITE_H

#include <errno.h>
#include <inttypes.h>
#include <stdbool.h>
#include <sys/param.h>

#include <rnic.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define KIB             ((size_t)1 << 10)
#define MIB             ((size_t)1 << 20)
#define GIB             ((size_t)1 << 30)
#define MESSAGE_SIZE    1024

struct test_case {
	const char *name; /* within its group */
	const char *rule; /* what must hold */
	void (*run)(void);
	uint64_t needs; /* capabilities that both devices must have */
	int variant;    /* for a function that serves several cases; see suite.variant */
	uint64_t lacks; /* capabilities that rule the case out */
	bool heavy;     /* left out of a light run */
};

struct test_group {
	const char *name;
	const struct test_case *cases; /* ended by one without a name */
};

/* A connects, and makes most requests. B listens. They may be the same device. */
enum side {
	SIDE_A,
	SIDE_B,
	SIDES,
};

struct suite {
	struct rnic_dev *dev[SIDES];
	struct rnic_dev_info info[SIDES];
	uint64_t caps;       /* those that both devices have, less those that the user left out */
	const char *address; /* where B listens */
	bool light;
	bool orderly; /* the random program makes no errors */
	bool heap;    /* buffers are ordinary memory, not rnic_mem_alloc()'s */
	bool verbose;
	uint64_t seed;
	uint64_t timeout_s;
	FILE *transcript; /* of the random programs; may be NULL */
	int variant;      /* the running case's */
};

extern struct suite suite;

/* The lesser of the two devices' values for a member of rnic_dev_info. */
#define LIMIT(member) MIN(suite.info[SIDE_A].member, suite.info[SIDE_B].member)

static inline bool
has(uint64_t caps)
{
	return (suite.caps & caps) == caps;
}

static inline bool
is_iwarp(void)
{
	return suite.info[SIDE_A].transport == RNIC_TRANSPORT_IWARP;
}

/* How much of something to do. */
static inline uint32_t
effort(uint32_t full, uint32_t light)
{
	return suite.light ? light : full;
}

enum verdict {
	VERDICT_PASSED,
	VERDICT_FAILED,
	VERDICT_SKIPPED,        /* this machine cannot run the case */
	VERDICT_NOT_APPLICABLE, /* the devices' capabilities rule it out */
	VERDICTS,
};

struct outcome {
	enum verdict verdict;
	char reason[MESSAGE_SIZE];
	double seconds;
};

void run_case(const struct test_case *test, struct outcome *outcome);

#define FAIL(...) fail_at(__FILE__, __LINE__, __VA_ARGS__)

#define CHECK(condition) ((condition) ? (void)0 : FAIL("not true: %s", #condition))

#define CHECK_EQ(actual, expected) \
	check_equal_at(__FILE__, __LINE__, #actual, (int64_t)(actual), (int64_t)(expected))

/* A library call must succeed. */
#define OK(call) check_ok_at(__FILE__, __LINE__, #call, call)

/* A library call must fail and say why. `error` is the errno that it must give, or 0 for any. */
#define REFUSED(call, error) check_refused_at(__FILE__, __LINE__, #call, call, error)

_Noreturn void fail_at(const char *file, int line, const char *format, ...)
	__attribute__((format(printf, 3, 4)));
void check_equal_at(const char *file, int line, const char *what, int64_t actual, int64_t expected);
void check_ok_at(const char *file, int line, const char *call, int result);
void check_refused_at(const char *file, int line, const char *call, int result, int error);

_Noreturn void skip(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Says what the case is doing, for the message of a failure. */
void step(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* What is left of the case's time; 0 once it is up, or another of its threads has failed. */
int ms_left(void);

/* Runs `body` on `count` threads, and returns when all have. They may check but not own. */
void run_threads(void (*body)(void *shared, unsigned int index), void *shared, unsigned int count);
bool on_main_thread(void);

/* Has `destroy` called on `object` when the case ends. It returns 0 or a negative errno. */
void *own(void *object, int (*destroy)(void *object));

/* Destroys an owned object now, which must succeed. */
void release(const void *object);

/* Forgets an object that the case destroyed by itself. */
void disown(const void *object);

/* Zeroed memory that the case owns. */
void *scratch(size_t count, size_t size);

#endif
