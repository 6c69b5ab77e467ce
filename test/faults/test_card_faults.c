/* SPDX-License-Identifier: BSD-3-Clause
 * Every way in which a card fails, at each moment of a device's life, on every emulated card.
 *
 * A trial probes the card, runs a session and closes the device, with one fault injected. The
 * fault must be reported, each request must complete once, nothing may leak, and the card must
 * then open again and carry traffic.
 *
 *   test_card_faults [--rest] [PATTERN]
 *
 * Some faults are tried at only a few moments; --rest tries them at the others. PATTERN chooses
 * tests by name, as in 't6 timeout*'.
 */

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include <rte_common.h>

#include "base/clock.h"
#include "holdings.h"
#include "on_card.h"

#define IP               "ip=192.0.2.1/24"
#define FIRST_TIMEOUT_MS 25

enum trigger {
	COMMAND,
	REQUEST,
	CQE,
	TRIGGERS
};

static const char *const triggers[] = {"command", "request", "cqe"};

static struct model {
	const char *name;
	const char *args; /* of the device */
	bool needs_package;
	bool names_its_alarm;           /* only its first answer tells where a crash will show */
	unsigned int moments[TRIGGERS]; /* how many a life with no fault has */
} models[] = {
	{"t6", IP},
	{"t5", IP},
	{"e810", IP ",qps=16", true},
	{"x722", IP ",qps=16"},
	{"infinihost", "reset=pci", .names_its_alarm = true},
};

enum outcome {
	SILENCE, /* the device fails, once it has waited for the firmware */
	DEATH,   /* the device fails */
	REFUSAL, /* a call or a connection may fail, or the device if it must have its way */
	LIE,     /* the QP or the device fails */
	FLAP,
};

static const struct fault {
	const char *name;
	enum trigger trigger;
	unsigned int stride; /* between the moments that are tried without --rest */
	enum outcome outcome;
	const char *words; /* of the report */
	const char *then;  /* further injections */
} faults[] = {
	{"timeout", COMMAND, 1, SILENCE, " within "},
	{"error", COMMAND, 1, REFUSAL, ""},
	{"fatal", COMMAND, 13, DEATH, "firmware has stopped"},
	{"fatal", REQUEST, 5, DEATH, "firmware has stopped"},
	{"fatal", CQE, 5, DEATH, "firmware has stopped"},
	{"remove", COMMAND, 13, DEATH, "all ones"},
	{"remove", REQUEST, 5, DEATH, "all ones"},
	{"remove", CQE, 5, DEATH, "all ones"},
	{"kill", COMMAND, 13, DEATH, ""},
	{"kill", REQUEST, 5, DEATH, ""},
	{"kill", CQE, 5, DEATH, ""},
	{"corrupt-cqe", CQE, 3, LIE, ""},
	{"link-down", REQUEST, 5, FLAP, "", ",link-up@after:1"},
	{"link-down", CQE, 5, FLAP, "", ",link-up@after:20"},
};

struct row {
	struct model *model;
	const struct fault *fault;
	char name[64];
};

static bool the_rest;
static char package[] = "/tmp/rnic-ddp-XXXXXX";
static int trace;
static struct card card;
static char under_way[128]; /* what the card was told to inject, until its trial is over */

static void
start(const struct model *model, const char *injections)
{
	card_start(&card, "%s --trace=/dev/fd/%d --inject %s%s%s", model->name, trace, injections,
		   model->needs_package ? " --write-ddp=" : "",
		   model->needs_package ? package : "");
}

static int
open_device(const struct model *model, unsigned int timeout_ms)
{
	char args[160];

	snprintf(args, sizeof(args), "%s,fw_timeout_ms=%u%s%s", model->args, timeout_ms,
		 model->needs_package ? ",ddp=" : "", model->needs_package ? package : "");
	return card_open(&card, args);
}

/* The last card's trace from the line that starts so, or NULL. */
static const char *
find_in_trace(const char *words)
{
	static char text[1 << 20] = "\n";
	ssize_t length = pread(trace, text + 1, sizeof(text) - 2, 0);
	char line[64];

	assert_in_range(length, 0, sizeof(text) - 3);
	text[length + 1] = '\0';
	snprintf(line, sizeof(line), "\n%s", words);
	return strstr(text, line);
}

static bool
has_fired(void)
{
	return find_in_trace("inject ") != NULL;
}

static void
assert_card_works(const struct model *model)
{
	if (open_device(model, CARD_WAIT_MS) < 0)
		fail_msg("%s", rnic_last_error());
	assert_true(run_session(card.dev, card.dev));
}

static void
count_moments(struct model *model)
{
	const char *counts;

	start(model, "fatal@command:1000000");
	assert_card_works(model);
	assert_true(card_stop(&card));
	counts = find_in_trace("counted ");
	assert_non_null(counts);
	for (int trigger = 0; trigger < TRIGGERS; trigger++) {
		counts = strchr(counts, '=') + 1;
		model->moments[trigger] = strtoul(counts, NULL, 10);
		assert_true(model->moments[trigger] >= SESSION_REQUESTS);
	}
}

static void
await_link(void)
{
	struct rnic_dev_info info = {sizeof(info)};

	assert_int_equal(rnic_dev_info(card.dev, &info), 0);
	if (!info.link_up)
		expect_event(&card, RNIC_EVENT_LINK_UP, "");
}

static bool
has_failed(void)
{
	struct rnic_pd *pd;
	int ret = rnic_pd_create(card.dev, &pd);

	assert_int_equal(ret ?: rnic_pd_destroy(pd), ret ? -ENODEV : 0);
	return ret != 0;
}

/* The fault has come by the end of the session, and after the probe unless `early`. */
static void
check_report(const struct fault *fault, bool early)
{
	struct rnic_cq *cq;

	/* Nobody may have waited for the request that the firmware stopped at. */
	if (fault->outcome == SILENCE)
		assert_true(rnic_cq_create(card.dev, NULL, &cq) < 0);
	if (fault->outcome == SILENCE || fault->outcome == DEATH ||
	    (fault->outcome != FLAP && has_failed())) {
		expect_event(&card, RNIC_EVENT_DEVICE_FATAL, fault->words);
		assert_true(has_failed());
	} else if (fault->outcome == FLAP) {
		if (!early)
			expect_event(&card, RNIC_EVENT_LINK_DOWN, "");
		await_link();
		assert_true(run_session(card.dev, card.dev));
	}
}

/* Returns whether the program was told of a failure. */
static bool
live_once(const struct row *row, unsigned int timeout_ms)
{
	static struct session session;
	const struct fault *fault = row->fault;
	bool early, whole;

	if (open_device(row->model, timeout_ms) < 0) {
		assert_true(fault->outcome != FLAP && (fault->outcome == SILENCE || has_fired()));
		assert_contains(rnic_last_error(), fault->words);
		return true;
	}
	early = has_fired();
	whole = session_connect(&session, card.dev, card.dev) && session_exchange(&session);
	session_finish(&session);
	if (!whole && !has_failed())
		assert_true(session.complaint[0]);
	if (!whole && fault->outcome == FLAP)
		print_message("# %s ended the session: %s\n", under_way, session.complaint);
	if (has_fired())
		check_report(fault, early);
	else if (fault->outcome != SILENCE)
		assert_true(whole);
	whole &= !has_failed();
	card_close(&card);
	return !whole;
}

static void
check_recovery(const struct row *row)
{
	/* Like Linux, irdma goes on if this fails, and the card then objects to a later step. */
	bool excused =
		row->fault->outcome == REFUSAL && find_in_trace("inject error\nadmin CLEAR_PXE");

	if (strcmp(row->fault->name, "kill") == 0) {
		assert_false(card_stop(&card));
		start(row->model, "fatal@command:1000000");
	} else if (row->fault->outcome == FLAP) {
		for (uint64_t deadline = rnic_deadline_ms(CARD_WAIT_MS);
		     !find_in_trace("inject link-up"); usleep(1000))
			assert_true(rnic_now_ns() < deadline);
	}
	assert_card_works(row->model);
	assert_true(card_stop(&card) || excused);
}

static bool
run_trial(const struct row *row, unsigned int moment)
{
	const struct fault *fault = row->fault;
	struct holdings before = count_holdings();
	unsigned int timeout_ms = fault->outcome == SILENCE ? FIRST_TIMEOUT_MS : CARD_WAIT_MS;
	bool told;

	snprintf(under_way, sizeof(under_way), "%s@%s:%u%s", fault->name, triggers[fault->trigger],
		 moment, fault->then ?: "");
	/* On a busy machine an earlier command may time out. Then the trial is repeated. */
	for (;; timeout_ms *= 4) {
		start(row->model, under_way);
		told = live_once(row, timeout_ms);
		if (has_fired())
			break;
		card_stop(&card);
		if (!told)
			return false; /* this life had fewer moments */
	}
	check_recovery(row);
	assert_holdings(&before);
	return told;
}

static bool
try_moment(struct row row, unsigned int moment)
{
	static const struct fault unseen = {"fatal", COMMAND, 1, SILENCE, " within "};

	if (row.model->names_its_alarm && moment == 1 && row.fault->trigger == COMMAND &&
	    strcmp(row.fault->name, unseen.name) == 0)
		row.fault = &unseen;
	return run_trial(&row, moment);
}

static void
try_moments(void **state)
{
	const struct row *row = *state;
	const struct fault *fault = row->fault;
	unsigned int *moments = &row->model->moments[fault->trigger], tried = 0, told = 0;
	/* The rows that have a stride meet different moments. */
	size_t phase = (fault - faults) + (row->model - models);

	if (*moments == 0)
		count_moments(row->model);
	for (unsigned int moment = 1; moment <= *moments; moment++) {
		if (((moment + phase) % fault->stride != 0) != the_rest)
			continue;
		told += try_moment(*row, moment);
		tried++;
	}
	under_way[0] = '\0';
	print_message("# %s: %u of %u moments, %u with a failure\n", row->name, tried, *moments,
		      told);
	/* The others are in closing, or at commands that a driver can do without. */
	if (fault->outcome != FLAP && tried >= SESSION_REQUESTS)
		assert_true(told >= tried / 2);
}

static int
clear_up(void **state __rte_unused)
{
	if (under_way[0]) {
		const char *fault = find_in_trace("inject ");

		print_error("with --inject %s:%.600s\n", under_way, fault ?: " it has not fired");
		under_way[0] = '\0';
	}
	if (card.pid)
		card_stop(&card);
	return 0;
}

static int
set_up(void **state)
{
	trace = memfd_create("trace", 0);
	return trace < 0 || close(mkstemp(package)) != 0 ? -1 : cards_set_up(state);
}

static int
tear_down(void **state)
{
	unlink(package);
	close(trace);
	return cards_tear_down(state);
}

int
main(int argc, char **argv)
{
	static struct row rows[RTE_DIM(models) * RTE_DIM(faults)];
	static struct CMUnitTest tests[RTE_DIM(rows)];
	size_t count = 0;

	setvbuf(stdout, NULL, _IOLBF, 0);
	the_rest = argc > 1 && strcmp(argv[1], "--rest") == 0;
	cmocka_set_test_filter(argv[1 + the_rest]);
	for (size_t i = 0; i < RTE_DIM(rows); i++) {
		struct row *row = &rows[i];

		*row = (struct row){&models[i / RTE_DIM(faults)], &faults[i % RTE_DIM(faults)]};
		snprintf(row->name, sizeof(row->name), "%s %s@%s", row->model->name,
			 row->fault->name, triggers[row->fault->trigger]);
		if (!the_rest || row->fault->stride > 1)
			tests[count++] =
				(struct CMUnitTest){row->name, try_moments, NULL, clear_up, row};
	}
	return _cmocka_run_group_tests("faults", tests, count, set_up, tear_down);
}
