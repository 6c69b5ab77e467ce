/* SPDX-License-Identifier: BSD-3-Clause
 * What the two ends say to each other, as pure functions on bytes.
 */

#include "message.h"

#include <endian.h>

#include <rte_common.h>

#include "error.h"

/* Far more than can happen, and small enough to add and to print as a JSON integer. */
#define MAX_COUNT (UINT64_C(1) << 61)

struct wire {
	char greeting[PERF_GREETING_SIZE];
	uint64_t type;
	uint64_t body[PERF_BODY_SIZE / 8];
};

_Static_assert(sizeof(struct wire) == PERF_MESSAGE_SIZE, "a message has no padding");

/* Between host order and the wire's. */
static void
copy_body(uint64_t *to, const uint64_t *from, enum perf_message_type type)
{
	for (size_t i = 0; i < PERF_BODY_SIZE / 8; i++)
		to[i] = type < PERF_ENDPOINT ? htole64(from[i]) : from[i];
}

void
perf_message_encode(const struct perf_message *message, uint8_t bytes[PERF_MESSAGE_SIZE])
{
	struct wire wire = {.type = htole64(message->type)};

	memcpy(wire.greeting, PERF_GREETING, sizeof(wire.greeting));
	copy_body(wire.body, message->numbers, message->type);
	memcpy(bytes, &wire, sizeof(wire));
}

static void
make_printable(char text[PERF_BODY_SIZE])
{
	text[PERF_BODY_SIZE - 1] = '\0';
	for (; *text; text++) {
		if (*text < ' ' || *text > '~')
			*text = '?';
	}
}

static int
check_body(struct perf_message *message)
{
	const struct perf_offer *offer = &message->offer;
	const struct perf_result *result = &message->result;

	switch (message->type) {
	case PERF_ROUND:
		return perf_config_check_resolved(&message->config);
	case PERF_OFFER:
		if (offer->rkey > UINT32_MAX || offer->emulated > 1)
			return PERF_FAIL("the peer's offer is out of range");
		return 0;
	case PERF_RESULT:
		if (result->sent > MAX_COUNT || result->received > MAX_COUNT ||
		    result->window_ns > MAX_COUNT || (result->sent > 0 && result->window_ns == 0))
			return PERF_FAIL("the peer's result is out of range");
		return 0;
	case PERF_ABORT:
	case PERF_LISTENING:
		make_printable(message->text);
		return 0;
	default:
		return 0;
	}
}

int
perf_message_decode(const uint8_t *bytes, size_t length, struct perf_message *message)
{
	struct wire wire;
	uint64_t type;

	if (length < PERF_GREETING_SIZE ||
	    memcmp(bytes, PERF_GREETING, PERF_GREETING_SIZE - 1) != 0)
		return PERF_FAIL("the peer is not rnic-perf");
	if (length != sizeof(wire) || memcmp(bytes, PERF_GREETING, PERF_GREETING_SIZE) != 0)
		return PERF_FAIL("the peer is another version of rnic-perf; use one at both ends");
	memcpy(&wire, bytes, sizeof(wire));
	type = le64toh(wire.type);
	if (type < PERF_ROUND || type > PERF_LISTENING)
		return PERF_FAIL("the peer sent a message of an unknown type");
	message->type = (enum perf_message_type)type;
	copy_body(message->numbers, wire.body, message->type);
	return check_body(message);
}
