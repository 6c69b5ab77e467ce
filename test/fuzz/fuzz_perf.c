/* SPDX-License-Identifier: BSD-3-Clause
 * rnic-perf's handshake: a peer's messages, and all that an end makes of them before traffic flows.
 * A round that is small enough gets its buffers, QPs and requests on a real device.
 */
#include <ctype.h>

#include <jansson.h>

#include "fuzz.h"
#include "perf/report.h"
#include "perf/round.h"

#define SMALL_BYTES    (1 << 20)
#define SMALL_REQUESTS 4096
#define SMALL_QPS      6

static struct perf_end end = {
	.options = &(struct perf_options){.timeout_ms = 1000},
	.setup = &(struct app_setup){0},
	.info.size = sizeof(end.info),
};

static void
build(const union perf_config *config, const struct perf_offer *offer)
{
	struct perf_round round = {.end = &end, .config = *config};
	uint64_t qps = config->qps * config->threads;

	if (qps > SMALL_QPS || qps * config->depth > SMALL_REQUESTS ||
	    qps * config->depth * config->size > SMALL_BYTES)
		return;
	if (perf_resources_create(&round) == 0) {
		for (unsigned int i = 0; i < config->threads; i++) {
			struct perf_lane *lane = &round.lanes[i];

			lane->peer_offset = offer->addr - (uintptr_t)round.memory;
			perf_requests_init(lane);
			if (!lane->uniform && !lane->llqp)
				perf_requests_fill(lane, &lane->flows[config->qps - 1],
						   config->burst);
		}
	}
	perf_resources_destroy(&round);
}

/* Whatever the figures, a report that passes its check is valid JSON. */
static void
print(const struct perf_report *report)
{
	char text[4096] = "";
	json_t *json;
	FILE *out;

	if (perf_report_check(report) < 0)
		return;
	out = fmemopen(text, sizeof(text), "w");
	perf_report_json(report, out);
	perf_report_heading(report, out);
	perf_report_row(report, out);
	fclose(out);
	json = json_loads(text, JSON_DISABLE_EOF_CHECK, NULL);
	FUZZ_CHECK(json_is_real(json_object_get(json, "gbit_per_s")));
	json_decref(json);
}

static void
check_round_trip(const struct perf_message *message)
{
	uint8_t bytes[PERF_MESSAGE_SIZE];
	struct perf_message again;

	perf_message_encode(message, bytes);
	FUZZ_CHECK(perf_message_decode(bytes, sizeof(bytes), &again) == 0);
	FUZZ_CHECK(again.type == message->type &&
		   memcmp(again.text, message->text, PERF_BODY_SIZE) == 0);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct perf_report report = {.device = &end.info};
	struct perf_offer offer = {0};
	struct perf_message message;
	bool has_round = false;
	char text[32];

	if (!end.dev)
		FUZZ_CHECK(rnic_dev_probe("rnic_soft0", &end.dev) == 0 &&
			   rnic_dev_info(end.dev, &end.info) == 0);
	perf_error = (struct perf_error){0};
	end.role = APP_SERVER;
	for (size_t at = 0; at < size; at += PERF_MESSAGE_SIZE) {
		if (perf_message_decode(data + at, RTE_MIN(size - at, (size_t)PERF_MESSAGE_SIZE),
					&message) < 0) {
			FUZZ_CHECK(perf_error.text[0]);
			break;
		}
		check_round_trip(&message);
		if (message.type == PERF_ROUND) {
			for (unsigned int i = 0; i < PERF_SETTINGS; i++)
				perf_setting_format(i, message.config.values[i], text);
			report.config = message.config;
			has_round = perf_config_check_device(&message.config, &end.info) == 0;
		} else if (message.type == PERF_OFFER) {
			offer = message.offer;
		} else if (message.type == PERF_RESULT) {
			/* One that follows another is the other end's. */
			end.role = !end.role;
			report.results[end.role] = message.result;
		} else if (message.type >= PERF_ABORT) {
			for (const char *c = message.text; *c; c++)
				FUZZ_CHECK(isprint((unsigned char)*c));
		}
	}
	if (has_round) {
		build(&report.config, &offer);
		print(&report);
	}
	return 0;
}
