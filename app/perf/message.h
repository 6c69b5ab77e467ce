/* SPDX-License-Identifier: BSD-3-Clause
 * What the two ends say to each other, as pure functions on bytes.
 *
 * For each size the client sends ROUND. The ends then swap OFFER, an ENDPOINT for each QP that
 * connects out of band, and READY; send BEAT while their threads run; and swap RESULT. The client
 * ends with BYE. Either may send ABORT at any time.
 *
 * Every message is PERF_MESSAGE_SIZE bytes: PERF_GREETING, the type, and the body. Numbers are 64
 * bits and little-endian.
 */

#ifndef PERF_MESSAGE_H
#define PERF_MESSAGE_H

#include "common/oob.h"
#include "config.h"
#include "stats.h"

#define PERF_GREETING      "rnicprf2" /* the digit is the protocol's version */
#define PERF_GREETING_SIZE 8
#define PERF_BODY_SIZE     496
#define PERF_MESSAGE_SIZE  (PERF_GREETING_SIZE + 8 + PERF_BODY_SIZE)

enum perf_message_type {
	PERF_ROUND = 1,
	PERF_OFFER,
	PERF_READY,
	PERF_BEAT,
	PERF_RESULT,
	PERF_BYE,
	/* The bodies from here on are bytes, not numbers. */
	PERF_ENDPOINT,
	PERF_ABORT,     /* the reason */
	PERF_LISTENING, /* from a server that this program started: its address */
};

/* An end's buffers, which both lay out alike. */
struct perf_offer {
	uint64_t addr;
	uint64_t rkey;
	uint64_t responder_depth;
	uint64_t emulated;
	uint64_t token; /* plus a QP's number, this is the private data of its connection */
};

/* What one end saw, without the warm-up. */
struct perf_result {
	uint64_t sent;
	uint64_t received; /* only messages that take a receive */
	uint64_t window_ns;
	struct perf_latency latency;
};

struct perf_message {
	enum perf_message_type type;
	union {
		union perf_config config;
		struct perf_offer offer;
		struct perf_result result;
		uint8_t endpoint[APP_ENDPOINT_SIZE];
		char text[PERF_BODY_SIZE];
		uint64_t numbers[PERF_BODY_SIZE / 8];
	};
};

void perf_message_encode(const struct perf_message *message, uint8_t bytes[PERF_MESSAGE_SIZE]);

/*
 * Takes any bytes. On success a configuration is resolved and consistent, numbers are in range,
 * and text is terminated and printable.
 */
int perf_message_decode(const uint8_t *bytes, size_t length, struct perf_message *message);

#endif
