/* SPDX-License-Identifier: BSD-3-Clause
 * Fills requests, and checks what they brought.
 *
 * Without --verify, all of a lane's messages share one source and one sink. With it, message number
 * n has slot n % slots of its flow. A verified WRITE says that it has arrived with an empty SEND
 * behind it or, where the two could be parted, with immediate data.
 */

#include <inttypes.h>

#include "burst.h"
#include "pattern.h"

static uint8_t *
slot(const struct perf_lane *lane, uint8_t *slots, uint64_t number)
{
	return lane->config.verify ? slots + number % lane->slots * lane->slot_size : slots;
}

static uint32_t
header_size(const struct perf_lane *lane)
{
	return lane->config.type == RNIC_QP_UD ? RNIC_GRH_SIZE : 0;
}

static void
fill_request(struct perf_lane *lane, struct perf_flow *flow, struct rnic_wr *wr, uint64_t number)
{
	uint8_t *source = slot(lane, flow->source, number), *sink = slot(lane, flow->sink, number);
	struct rnic_sge from = rnic_buf(lane->mr, source, lane->config.size);
	struct rnic_sge to = rnic_buf(lane->mr, sink, lane->config.size);
	enum perf_op op = perf_op(&lane->config);

	if (op == PERF_SEND)
		rnic_prep_send(wr, 0, from, lane->wr_flags);
	else if (op == PERF_WRITE)
		rnic_prep_write(wr, 0, from, perf_peer_addr(lane, sink), lane->peer_rkey,
				lane->wr_flags);
	else if (op == PERF_READ)
		rnic_prep_read(wr, 0, to, perf_peer_addr(lane, source), lane->peer_rkey, 0);
	else
		rnic_prep_fetch_add(wr, 0, to, perf_peer_addr(lane, &flow->mailbox->counter),
				    lane->peer_rkey, 1, 0);

	if (lane->config.type == RNIC_QP_UD)
		rnic_wr_set_ud(wr, flow->ah, flow->peer_qp_num, PERF_QKEY);
	if (lane->lossy && perf_takes_receives(&lane->config))
		rnic_wr_set_imm(wr, (uint32_t)number);
	if (lane->wrs_per_message == 2)
		rnic_prep_send(wr + 1, 0, rnic_buf(lane->mr, source, 0), 0);
}

uint32_t
perf_requests_fill(struct perf_lane *lane, struct perf_flow *flow, uint32_t n)
{
	const union perf_config *config = &lane->config;
	/* Exactly what fits, so that no message is filled twice and no pair is split. */
	uint32_t room = rnic_qp_send_space(flow->qp) / lane->wrs_per_message;

	n = RTE_MIN(n, room);
	for (uint32_t i = 0; i < n; i++) {
		uint64_t number = flow->posted + i;

		fill_request(lane, flow, &lane->wr[i * lane->wrs_per_message], number);
		if (config->verify && perf_op(config) <= PERF_WRITE)
			perf_pattern_fill(slot(lane, flow->source, number), config->size,
					  flow->stream, number);
		else if (config->verify)
			memset(slot(lane, flow->sink, number), 0xff, config->size);
	}
	return n;
}

void
perf_requests_fill_receives(struct perf_lane *lane, struct perf_flow *flow, uint32_t n)
{
	uint32_t length =
		perf_op(&lane->config) == PERF_SEND ? header_size(lane) + lane->config.size : 0;

	for (uint32_t i = 0; i < n; i++)
		rnic_prep_recv(&lane->recv_wr[i], perf_receive_id(flow),
			       rnic_buf(lane->mr, slot(lane, flow->sink, flow->receives_posted + i),
					length));
}

void
perf_requests_init(struct perf_lane *lane)
{
	const union perf_config *config = &lane->config;

	for (uint32_t i = 0; lane->uniform && i < config->burst; i++)
		fill_request(lane, lane->flows, &lane->wr[i], 0);
	if (!config->verify || perf_op(config) != PERF_READ)
		return;
	for (struct perf_flow *flow = lane->flows; flow < lane->flows + config->qps; flow++) {
		for (uint32_t i = 0; i < lane->slots; i++)
			perf_pattern_fill(slot(lane, flow->source, i), config->size, flow->stream,
					  i);
	}
}

static int
verify(const struct perf_lane *lane, const struct perf_flow *flow, const uint8_t *bytes,
       uint64_t number, uint64_t pattern)
{
	size_t wrong = perf_pattern_check(bytes, lane->config.size, flow->stream ^ 1, pattern);

	if (wrong == lane->config.size)
		return 0;
	return PERF_FAIL("verification failed: message %" PRIu64 " on QP %u is wrong at byte %zu",
			 number, rnic_qp_num(flow->qp), wrong);
}

static int
verify_received(const struct perf_lane *lane, struct perf_flow *flow, const struct rnic_wc *wc,
		uint64_t number)
{
	if (perf_op(&lane->config) == PERF_WRITE)
		return verify(lane, flow, slot(lane, flow->sink, number), number, number);
	if (wc->length != header_size(lane) + lane->config.size)
		return PERF_FAIL("verification failed: message %" PRIu64 " on QP %u has %u bytes",
				 number, rnic_qp_num(flow->qp), wc->length - header_size(lane));
	return verify(lane, flow, slot(lane, flow->sink, flow->received) + header_size(lane),
		      number, number);
}

int
perf_requests_received(struct perf_lane *lane, struct perf_flow *flow, const struct rnic_wc *wc,
		       unsigned int n)
{
	for (; n > 0; n--, wc++, flow->received++) {
		int32_t skipped = lane->lossy ? (int32_t)(wc->imm - (uint32_t)flow->expected) : 0;
		uint64_t number = flow->expected + skipped;

		/* A repeat, or one that has been counted as lost. */
		if (skipped < 0)
			continue;
		if (lane->config.verify && verify_received(lane, flow, wc, number) < 0)
			return -1;
		flow->expected = number + 1;
		flow->measured += number >= lane->config.warmup;
	}
	return 0;
}

int
perf_requests_completed(struct perf_lane *lane, struct perf_flow *flow, uint64_t end)
{
	enum perf_op op = perf_op(&lane->config);

	for (uint64_t number = flow->completed; op >= PERF_READ && number < end; number++) {
		const uint8_t *sink = slot(lane, flow->sink, number);
		uint64_t old;

		if (op == PERF_READ) {
			if (verify(lane, flow, sink, number, number % lane->slots) < 0)
				return -1;
			continue;
		}
		memcpy(&old, sink, sizeof(old));
		if (old != number)
			return PERF_FAIL("verification failed: atomic %" PRIu64
					 " on QP %u returned %" PRIu64,
					 number, rnic_qp_num(flow->qp), old);
	}
	return 0;
}
