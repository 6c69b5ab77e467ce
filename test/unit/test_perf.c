/* SPDX-License-Identifier: BSD-3-Clause
 * rnic-perf's statistics, reports, patterns and handshake, and the programs' NUMA warning.
 */

#include <stdlib.h>
#include <unistd.h>

#include <jansson.h>
#include <numa.h>

#include "check.h"
#include "common/emulator.h"
#include "common/worker.h"
#include "perf/error.h"
#include "perf/pattern.h"
#include "perf/report.h"

enum {
	SEND_LAT = 0,
	WRITE_BW = 3,
	READ_LAT = 4,
};

static const struct rnic_dev_info device = {
	.name = "made \"up\"",
	.caps = RNIC_CAP_RC | RNIC_CAP_CONNECT,
	.max_qps = 100,
	.max_send_depth = 1024,
	.max_cq_depth = 65536,
	.max_inline = 64,
	.max_message = 1 << 20,
};

static struct perf_samples samples;
static char text[4096];

static union perf_config
resolved(uint64_t test, uint64_t size)
{
	union perf_config config;

	memset(&config, 0xff, sizeof(config));
	config.test = test;
	config.size = size;
	perf_config_resolve(&config, &device);
	return config;
}

static const char *
printed(void (*print)(const struct perf_report *, FILE *), const struct perf_report *report)
{
	FILE *out = fmemopen(text, sizeof(text), "w");

	assert_int_equal(perf_report_check(report), 0);
	print(report, out);
	fclose(out);
	return text;
}

static void
add(unsigned int count, uint64_t ticks)
{
	while (count-- > 0)
		perf_samples_add(&samples, ticks);
}

static int
reset(void **state __attribute__((unused)))
{
	memset(&samples, 0, sizeof(samples));
	perf_error = (struct perf_error){0};
	srandom(1);
	return 0;
}

static void
count_time_and_rate_agree(void **state __attribute__((unused)))
{
	struct perf_report report = {resolved(WRITE_BW, 4096), &device};
	json_t *json;

	report.config.duration_us = 60000000;
	report.results[APP_CLIENT] = (struct perf_result){6000000000, 0, 30000000000};
	assert_contains(printed(perf_report_row, &report),
			"6000000000   30.0000  200.000000   6553.600");
	json = json_loads(printed(perf_report_json, &report), JSON_REJECT_DUPLICATES, NULL);
	assert_true(json_real_value(json_object_get(json, "seconds")) == 30);
	assert_true(json_real_value(json_object_get(json, "mmsg_per_s")) == 200);
	assert_true(json_real_value(json_object_get(json, "gbit_per_s")) == 6553.6);
	assert_true(json_is_null(json_object_get(json, "latency_ns")));
	assert_true(json_is_null(json_object_get(json, "received")));
	assert_string_equal(json_string_value(json_object_get(json, "device")), device.name);
	json_decref(json);
}

static void
the_deviation_keeps_its_fraction(void **state __attribute__((unused)))
{
	struct perf_latency latency;

	add(500, 1000);
	add(500, 1500);
	latency = perf_samples_summary(&samples, 1);
	assert_int_equal(latency.mean, 1250000);
	assert_int_equal(latency.stddev, 250000);
}

static void
the_slowest_sample_counts(void **state __attribute__((unused)))
{
	struct perf_report report = {resolved(SEND_LAT, 8), &device, .samples = &samples,
				     .ns_per_tick = 1};
	struct perf_latency latency;

	add(999, 1000);
	add(1, 1000000);
	latency = perf_samples_summary(&samples, 1);
	assert_int_equal(latency.p50, 1000000);
	assert_int_equal(latency.mean, 1999000);
	assert_int_equal(latency.max, 1000000000);

	report.results[APP_CLIENT] = (struct perf_result){1000, 0, 1, latency};
	assert_contains(printed(perf_report_histogram, &report), "1000.0        999");
	assert_contains(text, "1000000.0          1");
	assert_contains(printed(perf_report_heading, &report), "one-way");
	report.config.test = READ_LAT;
	assert_contains(printed(perf_report_heading, &report), "round-trip");
}

static int
ascending(const void *a, const void *b)
{
	return (*(const uint64_t *)a > *(const uint64_t *)b) -
	       (*(const uint64_t *)a < *(const uint64_t *)b);
}

static void
percentiles_of_merged_samples_match_a_sort(void **state __attribute__((unused)))
{
	static struct perf_samples other;
	static uint64_t all[5000];

	for (unsigned int i = 0; i < 5000; i++) {
		all[i] = (uint64_t)random() << 10 >> random() % 41;
		perf_samples_add(i % 3 ? &samples : &other, all[i]);
	}
	perf_samples_merge(&samples, &other);
	qsort(all, 5000, sizeof(all[0]), ascending);
	for (unsigned int per_mille = 1; per_mille <= 1000; per_mille++) {
		uint64_t exact = all[5 * per_mille - 1];

		assert_in_range(perf_samples_percentile(&samples, per_mille), exact,
				exact < 4096 ? exact : exact + exact / 2048);
	}
	assert_int_equal(samples.min, all[0]);
	assert_int_equal(perf_samples_up_to(&samples, all[4999]), 5000);
	assert_int_equal(perf_bucket(UINT64_MAX), PERF_BUCKETS - 1);
}

static void
every_wrong_byte_is_found(void **state __attribute__((unused)))
{
	uint8_t bytes[80];

	for (size_t length = 1; length < sizeof(bytes); length++) {
		perf_pattern_fill(bytes + 1, length, 2, 7);
		assert_int_equal(perf_pattern_check(bytes + 1, length, 2, 7), length);
		assert_true(perf_pattern_check(bytes + 1, length, 3, 7) < length);
		assert_true(perf_pattern_check(bytes + 1, length, 2, 8) < length);
		for (size_t i = 0; i < length; i++) {
			bytes[1 + i] ^= 0x10;
			assert_int_equal(perf_pattern_check(bytes + 1, length, 2, 7), i);
			bytes[1 + i] ^= 0x10;
		}
	}
}

static void
a_missing_capability_is_named(void **state __attribute__((unused)))
{
	union perf_config config = resolved(READ_LAT, 8);

	assert_int_equal(perf_config_check_device(&config, &device), -1);
	assert_contains(perf_error.text, rnic_cap_name(RNIC_CAP_READ));
}

static void
no_message_of_a_peer_gets_past_the_checks(void **state __attribute__((unused)))
{
	struct perf_message sent = {PERF_ROUND, .config = resolved(WRITE_BW, 4096)}, got;
	uint8_t good[PERF_MESSAGE_SIZE], bytes[PERF_MESSAGE_SIZE];
	unsigned int passed = 0;

	perf_message_encode(&sent, good);
	assert_int_equal(perf_message_decode(good, sizeof(good), &got), 0);
	assert_memory_equal(&got.config, &sent.config, sizeof(sent.config));
	for (size_t length = 0; length < sizeof(good); length++)
		assert_int_equal(perf_message_decode(good, length, &got), -1);

	for (int round = 0; round < 50000; round++) {
		memcpy(bytes, good, sizeof(bytes));
		memset(bytes + random() % 144, random() % 2 ? -(random() % 2) : random() % 12,
		       1 + random() % 8);
		if (perf_message_decode(bytes, sizeof(bytes), &got) < 0 || got.type != PERF_ROUND)
			continue;
		passed++;
		assert_in_range(got.config.test, 0, 7);
		assert_in_range(got.config.type, RNIC_QP_RC, RNIC_QP_UD);
		assert_in_range(got.config.size, 0, PERF_MAX_SIZE);
		assert_in_range(got.config.burst, 1, PERF_MAX_BURST);
		assert_in_range(got.config.signal, 1, got.config.depth);
		assert_in_range(got.config.qps * got.config.threads, 1, 1 << 24);
		assert_true(got.config.iters != PERF_UNSET || got.config.duration_us != PERF_UNSET);
	}
	assert_in_range(passed, 1000, 49000);
}

static void
a_peers_text_cannot_steer_the_terminal(void **state __attribute__((unused)))
{
	struct perf_message message = {PERF_ABORT};
	uint8_t bytes[PERF_MESSAGE_SIZE];

	memset(message.text, 'x', sizeof(message.text));
	memcpy(message.text, "\033[2J\n\x9b", 6);
	perf_message_encode(&message, bytes);
	assert_int_equal(perf_message_decode(bytes, sizeof(bytes), &message), 0);
	assert_memory_equal(message.text, "?[2J??x", 7);
	assert_int_equal(strlen(message.text), PERF_BODY_SIZE - 1);
}

static const char *
numa_warnings(int device_node)
{
	struct rnic_dev_info info = {.name = "card", .numa_node = device_node};
	int saved = dup(STDERR_FILENO);
	FILE *file = tmpfile();

	dup2(fileno(file), STDERR_FILENO);
	app_check_numa(&info, sched_getcpu(), &info);
	dup2(saved, STDERR_FILENO);
	close(saved);
	rewind(file);
	text[fread(text, 1, sizeof(text) - 1, file)] = '\0';
	fclose(file);
	return text;
}

static void
a_far_card_gets_a_warning(void **state __attribute__((unused)))
{
	assert_string_equal(numa_warnings(-1), "");
	/* Containers and emulators may refuse the NUMA system calls. */
	if (numa_available() < 0)
		skip();
	assert_contains(numa_warnings(1000), "numactl --cpunodebind=1000");
	assert_contains(text, "numactl --membind=1000");
}

static void
a_guest_knows_an_emulated_card(void **state __attribute__((unused)))
{
	char directory[] = "/tmp/rnic-sysfs-XXXXXX";

	assert_non_null(mkdtemp(directory));
	assert_false(app_emulator_serves(directory));
	snprintf(text, sizeof(text), "%s/subsystem_device", directory);
	for (int emulated = 0; emulated <= 1; emulated++) {
		FILE *file = fopen(text, "w");

		fputs(emulated ? "0x726e\n" : "0x0000\n", file);
		fclose(file);
		assert_int_equal(app_emulator_serves(directory), emulated);
	}
	unlink(text);
	rmdir(directory);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(count_time_and_rate_agree, reset),
		cmocka_unit_test_setup(the_deviation_keeps_its_fraction, reset),
		cmocka_unit_test_setup(the_slowest_sample_counts, reset),
		cmocka_unit_test_setup(percentiles_of_merged_samples_match_a_sort, reset),
		cmocka_unit_test_setup(every_wrong_byte_is_found, reset),
		cmocka_unit_test_setup(a_missing_capability_is_named, reset),
		cmocka_unit_test_setup(no_message_of_a_peer_gets_past_the_checks, reset),
		cmocka_unit_test_setup(a_peers_text_cannot_steer_the_terminal, reset),
		cmocka_unit_test_setup(a_far_card_gets_a_warning, reset),
		cmocka_unit_test_setup(a_guest_knows_an_emulated_card, reset),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
