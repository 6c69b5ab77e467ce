/* SPDX-License-Identifier: BSD-3-Clause
 * The order in which requests take effect and complete.
 */

#include "cases.h"

#define BLOCK (64 * KIB)

static void
send_follows_write(void)
{
	struct pair p = connected_pair(&(struct setup){.length = 2 * BLOCK, .heap = suite.variant});

	for (uint32_t round = 0; round < effort(20, 3); round++) {
		struct rnic_wr wr[] = {
			request(p.a, RNIC_OP_WRITE, 1, 0, BLOCK),
			request(p.a, RNIC_OP_SEND, 2, BLOCK, 8),
		};

		fill(p.a->buf, BLOCK, round);
		wr[0].flags = 0;
		post_recv(p.b, round, buf_at(p.b, BLOCK, 8));
		post_burst(p.a, wr, COUNT_OF(wr));
		expect_received(p.b, round, 8);
		expect_filled(p.b->buf, BLOCK, round);
		expect_sent(p.a, 2, RNIC_OP_SEND);
	}
}

/* A small WRITE may travel another way than a large one, or than a SEND. */
static void
later_write_wins(void)
{
	struct pair p = connected_pair(&(struct setup){.length = 2 * BLOCK});
	uint8_t *heap = new_memory(SIDE_A, BLOCK, true);
	const struct rnic_mr *heap_mr = new_mr(p.a->pd, heap, BLOCK, 0);
	struct rnic_wr wr[] = {
		request(p.a, RNIC_OP_WRITE, 1, 0, BLOCK),
		request(p.a, RNIC_OP_WRITE, 2, BLOCK, 8),
	};

	fill(heap, BLOCK, 1);
	fill(p.a->buf + BLOCK, 8, 2);
	wr[0].sge = rnic_buf(heap_mr, heap, BLOCK);
	aim(&wr[1], p.b->mr, p.b->buf + BLOCK - 8);
	post_burst(p.a, wr, COUNT_OF(wr));
	expect_sent(p.a, 1, RNIC_OP_WRITE);
	expect_sent(p.a, 2, RNIC_OP_WRITE);
	catch_up(p.a);
	expect_filled(p.b->buf, BLOCK - 8, 1);
	expect_filled(p.b->buf + BLOCK - 8, 8, 2);
}

static void
read_sees_earlier_write(void)
{
	struct pair p = connected_pair(&(struct setup){.length = 2 * BLOCK});

	for (uint32_t length = 1; length <= BLOCK; length *= 16) {
		struct rnic_wr wr[] = {
			request(p.a, RNIC_OP_WRITE, 1, 0, length),
			request(p.a, RNIC_OP_READ, 2, BLOCK, length),
		};

		fill(p.a->buf, length, length);
		wr[0].flags = 0;
		aim(&wr[1], p.b->mr, p.b->buf);
		post_burst(p.a, wr, COUNT_OF(wr));
		expect_sent(p.a, 2, RNIC_OP_READ);
		expect_filled(p.a->buf + BLOCK, length, length);
	}
}

static void
fence_waits_for_read(void)
{
	struct pair p = connected_pair(&(struct setup){.length = 2 * BLOCK});

	for (uint32_t round = 0; round < effort(8, 2); round++) {
		struct rnic_wr wr[] = {
			request(p.a, RNIC_OP_READ, 1, 0, BLOCK),
			request(p.a, suite.variant, 2, 0, BLOCK),
		};

		fill(p.b->buf, BLOCK, round);
		wr[0].flags = 0;
		wr[1].flags |= RNIC_WR_FENCE;
		aim(&wr[1], p.b->mr, p.b->buf + BLOCK);
		if (suite.variant == RNIC_OP_SEND)
			post_recv(p.b, 3, buf_at(p.b, BLOCK, BLOCK));
		post_burst(p.a, wr, COUNT_OF(wr));
		expect_sent(p.a, 2, suite.variant);
		if (suite.variant == RNIC_OP_SEND)
			expect_received(p.b, 3, BLOCK);
		else
			catch_up(p.a);
		expect_filled(p.b->buf + BLOCK, BLOCK, round);
	}
}

/* Each of the 64 patterns says which of the six requests are signalled. */
static void
sends_do_not_overtake_reads(void)
{
	static const enum rnic_opcode opcodes[] = {RNIC_OP_READ, RNIC_OP_SEND, RNIC_OP_WRITE,
						   RNIC_OP_READ, RNIC_OP_READ, RNIC_OP_WRITE};
	struct pair p =
		connected_pair(&(struct setup){.length = 2 * BLOCK, .two_cqs = suite.variant});
	struct rnic_wr wr[COUNT_OF(opcodes)];

	for (uint32_t signals = 0; signals < 1U << COUNT_OF(wr); signals += effort(1, 11)) {
		step("signalling pattern 0x%x", signals);
		fill(p.b->buf, BLOCK, signals);
		post_recv(p.b, signals, buf_at(p.b, BLOCK + 8, 8));
		for (size_t i = 0; i < COUNT_OF(wr); i++) {
			wr[i] = request(p.a, opcodes[i], i, i ? BLOCK + 8 * i : 0, i ? 8 : BLOCK);
			wr[i].flags = signals >> i & 1 ? SIGNALED : 0;
		}
		post_patiently(p.a, wr, COUNT_OF(wr));
		for (size_t i = 0; i < COUNT_OF(wr); i++) {
			if (wr[i].flags & SIGNALED) {
				expect_sent(p.a, i, opcodes[i]);
				expect_filled(p.a->buf, BLOCK, signals);
			}
		}
		expect_received(p.b, signals, 8);
		catch_up(p.a);
		expect_filled(p.a->buf, BLOCK, signals);
	}
}

static void
both_ways_at_once(void)
{
	const uint32_t size = effort(256 * KIB, 16 * KIB), count = 8, half = count * size;
	struct pair p = connected_pair(&(struct setup){.length = 2 * half, .heap = true});
	struct end *ends[] = {p.a, p.b};

	for (int e = 0; e < 2; e++) {
		fill(ends[e]->buf, half, e);
		for (uint32_t i = 0; i < count && suite.variant == RNIC_OP_SEND; i++)
			post_recv(ends[e], i, buf_at(ends[e], half + i * size, size));
	}
	for (uint32_t n = 0; n < 2 * count; n++) {
		struct end *end = ends[n % 2];
		uint32_t i = n / 2;
		struct rnic_wr wr = request(end, suite.variant, i, i * size, size);

		if (suite.variant == RNIC_OP_READ)
			wr.sge = buf_at(end, half + i * size, size);
		post(end, wr);
	}
	for (int e = 0; e < 2; e++) {
		for (uint32_t i = 0; i < count; i++) {
			expect_sent(ends[e], i, suite.variant);
			if (suite.variant == RNIC_OP_SEND)
				expect_received(ends[e], i, size);
		}
		expect_filled(ends[e]->buf + half, half, !e);
	}
}

static void
target_need_not_poll(void)
{
	struct pair p = connected_pair(&(struct setup){.heap = suite.variant});
	const volatile uint8_t *last = p.b->buf + KIB - 1;

	p.b->unattended = true;
	fill(p.a->buf, KIB, 1);
	perform(p.a, request(p.a, RNIC_OP_WRITE, 1, 0, KIB));
	for (unsigned int rounds = 0; *last == GUARD || memcmp(p.a->buf, p.b->buf, KIB) != 0;)
		keep_waiting(p.a, &rounds, "the WRITE's bytes");
	if (has(RNIC_CAP_READ))
		transfer(p.a, RNIC_OP_READ, buf_at(p.a, 0, KIB), p.b->mr, p.b->buf);
	if (has(RNIC_CAP_ATOMIC))
		perform(p.a, request(p.a, RNIC_OP_FETCH_ADD, 2, 0, 8));
}

static void
sender_need_not_poll(void)
{
	const uint32_t length = effort(MIB, 128 * KIB);
	struct pair p = connected_pair(&(struct setup){.length = length, .heap = true});

	p.a->unattended = true;
	fill(p.a->buf, length, 1);
	post_recv(p.b, 1, buf_at(p.b, 0, length));
	post(p.a, request(p.a, RNIC_OP_SEND, 2, 0, length));
	expect_received(p.b, 1, length);
	expect_filled(p.b->buf, length, 1);
	expect_sent(p.a, 2, RNIC_OP_SEND);
}

const struct test_case order_cases[] = {
	{"write_send", "A SEND arrives after the WRITE before it", send_follows_write},
	{"write_send_heap", "The same holds for ordinary memory", send_follows_write, 0, true},
	{"write_write", "Of two WRITEs to one place, the later stays", later_write_wins},
	{"write_read", "A READ sees the WRITE before it", read_sees_earlier_write, RNIC_CAP_READ},
	{"fence_send", "A fenced SEND carries what the READ before it fetched",
	 fence_waits_for_read, RNIC_CAP_READ, RNIC_OP_SEND},
	{"fence_write", "A fenced WRITE carries what the READ before it fetched",
	 fence_waits_for_read, RNIC_CAP_READ, RNIC_OP_WRITE},
	{"read_send", "Requests behind a READ complete after it, however they are signalled",
	 sends_do_not_overtake_reads, RNIC_CAP_READ},
	{"read_send_two_cqs", "READs complete on the send queue's CQ", sends_do_not_overtake_reads,
	 RNIC_CAP_READ, true},
	{"both_send", "Large SENDs cross without deadlock", both_ways_at_once, 0, RNIC_OP_SEND},
	{"both_read", "Large READs cross without deadlock", both_ways_at_once, RNIC_CAP_READ,
	 RNIC_OP_READ},
	{"passive_target", "A target that makes no call still serves", target_need_not_poll},
	{"passive_target_heap", "The same holds for ordinary memory", target_need_not_poll, 0,
	 true},
	{"passive_sender", "A posted SEND goes out with no further call", sender_need_not_poll},
	{0},
};
