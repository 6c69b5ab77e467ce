/* SPDX-License-Identifier: BSD-3-Clause
 * rnic-selftest: the conformance suite that every driver runs.
 */

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "common/cli.h"
#include "options.h"
#include "report.h"

/* After its deadline a case still cleans up, and each drain may wait. */
#define HANG_GRACE_S 60

#define EXIT_CASE_FAILED 4

static char hang_message[MESSAGE_SIZE];
static bool device_failed;

/* A case's own waits end at its deadline, so this is for a call that never returns. */
static void
give_up(int signal_number)
{
	(void)signal_number;
	(void)!write(STDERR_FILENO, hang_message, strlen(hang_message));
	_exit(EXIT_FAILURE);
}

static int
await_link(enum side side)
{
	struct rnic_dev_info *info = &suite.info[side];
	bool up = app_await_link(suite.dev[side], (int)suite.timeout_s * 1000);

	info->size = sizeof(*info);
	if (rnic_dev_info(suite.dev[side], info) < 0 || app_interrupted())
		return -1;
	if (!up)
		return APP_FAIL("the link of %s is down; check its cable and its switch port",
				info->name);
	return 0;
}

static int
take_devices(const struct options *options)
{
	suite.dev[SIDE_A] = options->setup.dev[APP_CLIENT];
	suite.dev[SIDE_B] = options->setup.dev[APP_SERVER];
	if (await_link(SIDE_A) < 0 || await_link(SIDE_B) < 0)
		return -1;
	if (suite.info[SIDE_A].transport != suite.info[SIDE_B].transport)
		return APP_FAIL("%s and %s have different transports, so they cannot talk",
				suite.info[SIDE_A].name, suite.info[SIDE_B].name);
	suite.caps = suite.info[SIDE_A].caps & suite.info[SIDE_B].caps & ~options->without;
	return 0;
}

static bool
applies(const struct test_case *test, struct outcome *outcome)
{
	uint64_t surplus = test->lacks & (suite.info[SIDE_A].caps | suite.info[SIDE_B].caps);
	char caps[CAPS_TEXT_SIZE];

	*outcome = (struct outcome){.verdict = VERDICT_NOT_APPLICABLE};
	if (!has(test->needs))
		snprintf(outcome->reason, MESSAGE_SIZE, "needs %s",
			 caps_text(test->needs & ~suite.caps, caps));
	else if (surplus != 0)
		snprintf(outcome->reason, MESSAGE_SIZE, "is for devices without %s",
			 caps_text(surplus, caps));
	else if (test->heavy && suite.light)
		snprintf(outcome->reason, MESSAGE_SIZE, "too heavy for --light");
	else if (device_failed)
		*outcome = (struct outcome){.verdict = VERDICT_SKIPPED,
					    .reason = "the device has failed"};
	return outcome->reason[0] == '\0';
}

/* A case may have taken the event that says so. */
static bool
has_failed(struct rnic_dev *dev)
{
	struct rnic_pd *pd;
	int result = rnic_pd_create(dev, &pd);

	if (result == 0)
		rnic_pd_destroy(pd);
	return result == -ENODEV;
}

static bool
must_stop(const struct options *options, const struct report *report)
{
	return app_interrupted() || (options->stop && report->counts[VERDICT_FAILED] > 0);
}

static void
run_selected(const struct options *options, struct report *report)
{
	struct cursor cursor = {0};
	struct outcome outcome;

	while (!must_stop(options, report) && next_selected(options, &cursor)) {
		report_running(report, cursor.name);
		if (applies(cursor.test, &outcome)) {
			snprintf(hang_message, sizeof(hang_message),
				 "\nrnic-selftest: %s hangs inside the library\n", cursor.name);
			alarm(suite.timeout_s + HANG_GRACE_S);
			run_case(cursor.test, &outcome);
			alarm(0);
		}
		report_outcome(report, cursor.name, cursor.test, &outcome);
		if (outcome.verdict == VERDICT_FAILED)
			device_failed =
				has_failed(suite.dev[SIDE_A]) || has_failed(suite.dev[SIDE_B]);
	}
}

static int
run_suite(struct options *options, struct report *report)
{
	if (app_setup_open(&options->setup, APP_BOTH_ENDS) < 0 || take_devices(options) < 0)
		return -1;
	signal(SIGALRM, give_up);
	report_start(report);
	for (uint64_t i = 0; i < options->repeat && !device_failed && !must_stop(options, report);
	     i++, suite.seed++)
		run_selected(options, report);
	report_finish(report);
	return 0;
}

static int
run(struct options *options, struct report *report)
{
	int result;

	if (options->transcript != NULL) {
		suite.transcript = fopen(options->transcript, "we");
		if (suite.transcript == NULL)
			return APP_FAIL("cannot write %s: %m", options->transcript);
	}
	app_catch_signals();
	result = run_suite(options, report);
	result |= app_setup_close(&options->setup);
	if (suite.transcript != NULL && fclose(suite.transcript) != 0)
		return APP_FAIL("cannot write %s: %m", options->transcript);
	return result;
}

int
main(int argc, char **argv)
{
	static struct options options;
	struct report report = {0};
	int result = 0;

	if (options_parse(&options, argc, argv) < 0)
		return APP_EXIT_USAGE;
	report.json = options.json;
	if (options.list) {
		for (struct cursor cursor = {0}; next_selected(&options, &cursor);)
			report_case(&report, cursor.name, cursor.test);
	} else {
		result = run(&options, &report);
	}
	if (fflush(stdout) != 0 || ferror(stdout))
		result = APP_FAIL("cannot write the report");
	app_reraise();
	if (result < 0)
		return EXIT_FAILURE;
	return report.counts[VERDICT_FAILED] > 0 ? EXIT_CASE_FAILED : EXIT_SUCCESS;
}
