/* SPDX-License-Identifier: BSD-3-Clause
 * Writes the report. It names no host and no address, so that it can be sent as it is.
 */

#include "report.h"

#include <stdlib.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <jansson.h>
#include <rte_log.h>
#include <rte_version.h>

#include "common/setup.h"

#define LOG_SIZE     4096
#define MAX_COUNTERS 256
#define NAME_WIDTH   36
#define TEXT_WIDTH   96

static const char *const verdict_names[VERDICTS] = {
	[VERDICT_PASSED] = "passed",
	[VERDICT_FAILED] = "failed",
	[VERDICT_SKIPPED] = "skipped",
	[VERDICT_NOT_APPLICABLE] = "not applicable",
};

/* The start of what the library has logged during the case. */
static char log_text[LOG_SIZE];
static FILE *log_stream;

char *
caps_text(uint64_t caps, char text[CAPS_TEXT_SIZE])
{
	size_t used = 0;

	text[0] = '\0';
	for (; caps != 0 && used < CAPS_TEXT_SIZE; caps &= caps - 1)
		used += snprintf(text + used, CAPS_TEXT_SIZE - used, "%s%s", used ? " " : "",
				 rnic_cap_name(caps & -caps));
	return text;
}

static json_t *
caps_json(uint64_t caps)
{
	json_t *names = json_array();

	for (; caps != 0; caps &= caps - 1)
		json_array_append_new(names, json_string(rnic_cap_name(caps & -caps)));
	return names;
}

/* Text from a device or a peer need not be UTF-8. */
static json_t *
text_json(const char *text)
{
	json_t *string = json_string(text);
	char *copy = string ? NULL : strdup(text);

	if (copy == NULL)
		return string;
	for (char *c = copy; *c != '\0'; c++)
		if (*c & 0x80)
			*c = '?';
	string = json_string(copy);
	free(copy);
	return string;
}

static void
print_json(json_t *object)
{
	json_dumpf(object, stdout, JSON_REAL_PRECISION(4));
	putchar('\n');
	json_decref(object);
}

static int
print_scalar(const json_t *value)
{
	if (json_is_string(value))
		return printf("%s", json_string_value(value));
	if (json_is_boolean(value))
		return printf("%s", json_is_true(value) ? "yes" : "no");
	return printf("%" JSON_INTEGER_FORMAT, json_integer_value(value));
}

static int
make_room(int column)
{
	return column < TEXT_WIDTH - 24 ? column + printf(" ") : printf("\n%16s", "") - 1;
}

/* Prints an object whose members are scalars, or arrays or objects of them. */
static void
print_section(const struct report *report, const char *title, json_t *object)
{
	const char *key, *name;
	json_t *value, *item;
	size_t index;

	if (report->json) {
		print_json(json_pack("{so}", title, object));
		return;
	}
	printf("%s\n", title);
	json_object_foreach(object, key, value) {
		int column = printf("  %-13s", key);

		json_array_foreach(value, index, item) {
			column = make_room(column);
			column += print_scalar(item);
		}
		json_object_foreach(value, name, item) {
			column = make_room(column);
			column += printf("%s=", name);
			column += print_scalar(item);
		}
		if (!json_is_array(value) && !json_is_object(value)) {
			putchar(' ');
			print_scalar(value);
		}
		putchar('\n');
	}
	putchar('\n');
	json_decref(object);
}

void
report_case(const struct report *report, const char *name, const struct test_case *test)
{
	char caps[CAPS_TEXT_SIZE];

	if (report->json) {
		print_json(json_pack("{ss ss so so sb}", "case", name, "rule", test->rule, "needs",
				     caps_json(test->needs), "lacks", caps_json(test->lacks),
				     "heavy", test->heavy));
		return;
	}
	printf("%-*s %s", NAME_WIDTH, name, test->rule);
	if (test->needs != 0)
		printf(" [%s]", caps_text(test->needs, caps));
	if (test->lacks != 0)
		printf(" [no %s]", caps_text(test->lacks, caps));
	puts(test->heavy ? " [heavy]" : "");
}

static json_t *
limits_json(const struct rnic_dev_info *info)
{
	json_t *limits = json_object();

#define ADD(name) \
	json_object_set_new(limits, #name, json_integer(MIN(info->max_##name + 0ULL, INT64_MAX)))
	ADD(qps);
	ADD(cqs);
	ADD(mrs);
	ADD(send_depth);
	ADD(recv_depth);
	ADD(cq_depth);
	ADD(srq_depth);
	ADD(send_sge);
	ADD(recv_sge);
	ADD(read_sge);
	ADD(inline);
	ADD(initiator_depth);
	ADD(responder_depth);
	ADD(private_data);
	ADD(message);
	ADD(mr_length);
#undef ADD
	return limits;
}

static int
device_count(void)
{
	return suite.dev[SIDE_A] == suite.dev[SIDE_B] ? 1 : SIDES;
}

static void
describe_device(const struct report *report, const struct rnic_dev_info *info)
{
	json_t *device = json_pack(
		"{ss ss so so ss si si si so so}", "name", info->name, "driver", info->driver,
		"model", text_json(info->model), "firmware", text_json(info->firmware), "transport",
		rnic_transport_name(info->transport), "link_mbit", info->link_mbit, "mtu",
		info->mtu, "numa_node", info->numa_node, "capabilities", caps_json(info->caps),
		"limits", limits_json(info));

	if (app_is_emulated(info))
		json_object_set_new(device, "emulated", json_true());
	print_section(report, "device", device);
}

void
report_start(struct report *report)
{
	struct utsname system;

	uname(&system);
	print_section(report, "system",
		      json_pack("{ss ss ss ss si sb ss sI}", "rnic", rnic_version(), "dpdk",
				rte_version(), "kernel", system.release, "machine", system.machine,
				"page_size", getpagesize(), "light", suite.light, "memory",
				suite.heap ? "heap" : "alloc", "seed", (json_int_t)suite.seed));
	for (int side = 0; side < device_count(); side++)
		describe_device(report, &suite.info[side]);
	if (!suite.verbose)
		log_stream = fmemopen(log_text, LOG_SIZE - 1, "w");
	if (log_stream != NULL)
		rte_openlog_stream(log_stream);
}

void
report_running(struct report *report, const char *name)
{
	if (log_stream != NULL) {
		flockfile(log_stream);
		rewind(log_stream);
		memset(log_text, 0, LOG_SIZE);
		funlockfile(log_stream);
	}
	if (!report->json)
		printf("%-*s %s", NAME_WIDTH, name, suite.verbose ? "...\n" : "");
	fflush(stdout);
}

static void
print_outcome(const struct test_case *test, const struct outcome *outcome, char *log)
{
	if (outcome->verdict == VERDICT_PASSED) {
		printf("passed %7.3f s\n", outcome->seconds);
	} else if (outcome->verdict != VERDICT_FAILED) {
		printf("%s: %s\n", verdict_names[outcome->verdict], outcome->reason);
	} else {
		printf("FAILED %7.3f s\n    rule: %s\n    seen: %s\n", outcome->seconds, test->rule,
		       outcome->reason);
		for (char *line = strtok(log, "\n"); line != NULL; line = strtok(NULL, "\n"))
			printf("    log:  %s\n", line);
	}
}

void
report_outcome(struct report *report, const char *name, const struct test_case *test,
	       const struct outcome *outcome)
{
	char log[LOG_SIZE] = "";

	report->counts[outcome->verdict]++;
	if (log_stream != NULL && outcome->verdict == VERDICT_FAILED) {
		flockfile(log_stream);
		fflush(log_stream);
		memcpy(log, log_text, LOG_SIZE);
		funlockfile(log_stream);
	}
	if (report->json)
		print_json(json_pack("{ss ss sf so so}", "case", name, "verdict",
				     verdict_names[outcome->verdict], "seconds", outcome->seconds,
				     "reason", text_json(outcome->reason), "log", text_json(log)));
	else
		print_outcome(test, outcome, log);
	fflush(stdout);
}

static json_t *
counters_json(struct rnic_dev *dev)
{
	struct rnic_counter counters[MAX_COUNTERS];
	int count = rnic_dev_counters(dev, counters, MAX_COUNTERS);
	json_t *object = json_object();

	for (int i = 0; i < MIN(count, MAX_COUNTERS); i++)
		if (counters[i].value != 0)
			json_object_set_new(object, counters[i].name,
					    json_integer((json_int_t)counters[i].value));
	return object;
}

void
report_finish(struct report *report)
{
	json_t *totals = json_object();

	/* The stream stays open, since the library's threads may be writing to it. */
	rte_openlog_stream(stderr);
	if (!report->json)
		putchar('\n');
	for (int side = 0; side < device_count(); side++)
		print_section(report, "counters",
			      json_pack("{ss so}", "device", suite.info[side].name, "not_zero",
					counters_json(suite.dev[side])));
	for (int verdict = 0; verdict < VERDICTS; verdict++) {
		json_object_set_new(totals, verdict_names[verdict],
				    json_integer(report->counts[verdict]));
		if (!report->json)
			printf("%u %s%s", report->counts[verdict], verdict_names[verdict],
			       verdict + 1 < VERDICTS ? ", " : "\n");
	}
	if (report->json)
		print_json(json_pack("{sO}", "totals", totals));
	json_decref(totals);
	fflush(stdout);
}
