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

/* Cuts `buf` into --sge pieces, in the lane's list number `index`. */
static const struct rnic_sge *
cut(const struct perf_lane *lane, struct rnic_sge buf, size_t index)
{
	struct rnic_sge *list = &lane->lists[index * lane->config.sge];

	for (uint32_t i = 0; i < lane->config.sge; i++) {
		list[i] = buf;
		list[i].length /= lane->config.sge - i;
		buf.addr = (uint8_t *)buf.addr + list[i].length;
		buf.length -= list[i].length;
	}
	return list;
}

static void
fill_request(struct perf_lane *lane, struct perf_flow *flow, struct rnic_wr *wr, uint64_t number)
{
	uint8_t *source = slot(lane, flow->source, number), *sink = slot(lane, flow->sink, number);
	struct rnic_sge from = rnic_buf(lane->mr, source, lane->config.size);
	struct rnic_sge to = rnic_buf(lane->mr, sink, lane->config.size);
	uint64_t counter = perf_peer_addr(lane, &flow->mailbox->counter);
	enum perf_op op = perf_op(&lane->config);

	if (op == PERF_SEND)
		rnic_prep_send(wr, 0, from, lane->wr_flags);
	else if (op == PERF_WRITE)
		rnic_prep_write(wr, 0, from, perf_peer_addr(lane, sink), lane->peer_rkey,
				lane->wr_flags);
	else if (op == PERF_READ)
		rnic_prep_read(wr, 0, to, perf_peer_addr(lane, source), lane->peer_rkey, 0);
	else if (lane->config.atomic == PERF_FETCH_ADD)
		rnic_prep_fetch_add(wr, 0, to, counter, lane->peer_rkey, 1, 0);
	else /* Every swap succeeds: unverified, they are all of 0 for 0. */
		rnic_prep_cmp_swap(wr, 0, to, counter, lane->peer_rkey, number,
				   number + lane->config.verify, 0);

	if (lane->config.sge > 1)
		rnic_wr_set_list(wr,
				 cut(lane, wr->sge,
				     PERF_POLL_BATCH + (wr - lane->wr) / lane->wrs_per_message),
				 lane->config.sge);
	if (lane->config.type == RNIC_QP_UD)
		rnic_wr_set_ud(wr, flow->ah, flow->peer_qp_num, PERF_QKEY);
	if (perf_has_imm(&lane->config))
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

static uint8_t *
buffer_of_receive(const struct perf_lane *lane, uint64_t id)
{
	return slot(lane, lane->flows[(uint32_t)id & ~PERF_ID_RECEIVE].sink, id >> 32);
}

static void
fill_receive(struct perf_lane *lane, uint32_t index, uint64_t id)
{
	bool holds_data = perf_op(&lane->config) == PERF_SEND;
	struct rnic_recv_wr *wr = &lane->recv_wr[index];

	rnic_prep_recv(wr, id,
		       rnic_buf(lane->mr, buffer_of_receive(lane, id),
				holds_data ? header_size(lane) + lane->config.size : 0));
	if (holds_data && lane->config.sge > 1)
		rnic_recv_wr_set_list(wr, cut(lane, wr->sge, index), lane->config.sge);
}

void
perf_requests_fill_receives(struct perf_lane *lane, struct perf_flow *flow, uint32_t n)
{
	for (uint32_t i = 0; i < n; i++)
		fill_receive(lane, i,
			     (flow->receives_posted + i) % lane->slots << 32 | PERF_ID_RECEIVE |
				     flow->index);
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

int
perf_requests_verify(const struct perf_lane *lane, const struct perf_flow *flow,
		     const uint8_t *bytes, uint32_t length, uint64_t number)
{
	if (length != lane->config.size)
		return PERF_FAIL("verification failed: message %" PRIu64 " on QP %u has %u bytes",
				 number, flow->qp_num, length);
	return verify(lane, flow, bytes, number, number);
}

static int
verify_received(const struct perf_lane *lane, struct perf_flow *flow, const struct rnic_wc *wc,
		uint64_t number)
{
	if (lane->config.imm && (!(wc->flags & RNIC_WC_IMM) || wc->imm != (uint32_t)number))
		return PERF_FAIL("verification failed: message %" PRIu64
				 " on QP %u has the wrong immediate data",
				 number, flow->qp_num);
	if (perf_op(&lane->config) == PERF_WRITE)
		return verify(lane, flow, slot(lane, flow->sink, number), number, number);
	return perf_requests_verify(lane, flow, buffer_of_receive(lane, wc->id) + header_size(lane),
				    wc->length - header_size(lane), number);
}

int
perf_requests_received(struct perf_lane *lane, struct perf_flow *flow, const struct rnic_wc *wc,
		       unsigned int n)
{
	for (; n > 0; n--, wc++, flow->received++) {
		int32_t skipped = lane->lossy ? (int32_t)(wc->imm - (uint32_t)flow->expected) : 0;
		uint64_t number = flow->expected + skipped;

		/* Otherwise it is a repeat, or has been counted as lost. */
		if (skipped >= 0) {
			if (lane->config.verify && verify_received(lane, flow, wc, number) < 0)
				return -1;
			flow->expected = number + 1;
			flow->measured += number >= lane->config.warmup;
		}
		/* Any flow may have used the slot, so the flow's own next one need not be free. */
		if (lane->srq && lane->config.verify) {
			fill_receive(lane, 0, wc->id);
			if (perf_post_receives(lane, flow, 1) < 0)
				return -1;
		}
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
