/* SPDX-License-Identifier: BSD-3-Clause
 * The engine's iWARP link against a scripted peer.
 */

#include "check.h"

#include <errno.h>
#include <sys/socket.h>

#include <rte_common.h>

#include "base/clock.h"
#include "iwarp_end.h"
#include "wire/rdmap.h"

#define STREAM_ROOM 4096
/* In an FPDU. */
#define DDP_AT      2
#define RDMAP_AT    3
#define STAG_AT     4
#define QUEUE_AT    8
#define MSN_AT      12
#define OFFSET_AT   16
#define UNTAGGED_AT 20 /* the body */

struct stream {
	uint8_t bytes[STREAM_ROOM];
	size_t length;
};

static struct end *
open_end(bool initiator, enum mpa_rtr rtr)
{
	struct end *end = end_open((struct eng_iwarp_conf){.initiator = initiator,
							   .rtr = rtr,
							   .crc = true,
							   .atomics = true,
							   .max_ulpdu = 128});

	for (size_t i = 0; i < END_MEMORY; i++)
		end->memory[i] = (uint8_t)(i * (initiator ? 7 : 13) + i / 256);
	return end;
}

static struct stream
output(struct end *end)
{
	struct stream stream;

	stream.length = end_output(end, stream.bytes, sizeof(stream.bytes));
	return stream;
}

static size_t
pass(struct end *from, struct end *to)
{
	struct stream stream = output(from);

	end_feed(to, stream.bytes, stream.length);
	return stream.length;
}

static struct rnic_wr
request(uint8_t opcode, uint32_t local, uint32_t remote, uint32_t length)
{
	return (struct rnic_wr){.opcode = opcode,
				.sge = end_buf(local, length),
				.remote_addr = END_BASE + remote,
				.rkey = END_KEY,
				.imm = 0x11223344,
				.compare_add = 5};
}

static void
post_one_of_each(struct end *a, struct end *b)
{
	end_post_recv(b, 0, 300);
	end_post_recv(b, 0, 0);
	end_post(a, request(RNIC_OP_SEND, 0, 0, 251));
	end_post(a, request(RNIC_OP_WRITE_IMM, 300, 400, 130));
	end_post(a, request(RNIC_OP_READ, 600, 700, 249));
	end_post(a, request(RNIC_OP_FETCH_ADD, 1000, 1008, 8));
}

static void
feed_split(struct end *end, const struct stream *stream, size_t split)
{
	split = RTE_MIN(split, stream->length);
	end_feed(end, stream->bytes, split);
	end_feed(end, stream->bytes + split, RTE_MIN(stream->length - split, (size_t)1));
	if (split < stream->length)
		end_feed(end, stream->bytes + split + 1, stream->length - split - 1);
}

static void
streams_may_be_split_at_any_offset(void **state)
{
	(void)state;
	for (size_t split = 0, longest = 1; split <= longest; split++) {
		struct end *a = open_end(true, MPA_RTR_WRITE), *b = open_end(false, MPA_RTR_WRITE);
		uint64_t before, after;
		struct stream stream;

		memcpy(&before, b->memory + 1008, 8);
		post_one_of_each(a, b);
		stream = output(a);
		longest = stream.length;
		feed_split(b, &stream, split);
		stream = output(b);
		feed_split(a, &stream, split);

		assert_int_equal(a->closures + b->closures, 0);
		assert_int_equal(a->completions, 4);
		assert_int_equal(b->completions, 2);
		assert_int_equal(b->wc[0].length, 251);
		assert_int_equal(b->wc[1].length, 130);
		assert_int_equal(b->wc[1].imm, 0x11223344);
		assert_memory_equal(b->memory, a->memory, 251);
		assert_memory_equal(b->memory + 400, a->memory + 300, 130);
		assert_memory_equal(b->memory + 700, a->memory + 600, 249);
		assert_memory_equal(&before, a->memory + 1000, 8);
		memcpy(&after, b->memory + 1008, 8);
		assert_int_equal(after, before + 5);
		end_close(a);
		end_close(b);
	}
}

static void
a_send_has_the_bytes_of_rfc_5040(void **state)
{
	static const uint8_t expected[] = {0, 21, 0x41, 0x45, 0, 0, 0, 0, 0,   0,   0,   0,
					   0, 0,  0,    1,    0, 0, 0, 0, 'a', 'b', 'c', 0};
	struct end *a = open_end(true, MPA_RTR_NONE);
	struct rnic_wr wr = {0};
	struct stream stream;

	(void)state;
	rnic_prep_send(&wr, 0, rnic_buf(NULL, "abc", 3), RNIC_WR_INLINE | RNIC_WR_SOLICITED);
	end_post(a, wr);
	stream = output(a);
	assert_int_equal(stream.length, sizeof(expected) + MPA_CRC_SIZE);
	assert_memory_equal(stream.bytes, expected, sizeof(expected));
	end_close(a);
}

static void
the_responder_waits_for_each_kind_of_rtr(void **state)
{
	(void)state;
	for (enum mpa_rtr rtr = MPA_RTR_SEND; rtr <= MPA_RTR_READ; rtr <<= 1) {
		struct end *a = open_end(true, rtr), *b = open_end(false, rtr);

		end_post_recv(a, 0, 8);
		end_post_recv(b, 0, 8);
		end_post(b, request(RNIC_OP_SEND, 8, 0, 8));
		assert_int_equal(output(b).length, 0);
		end_post(a, request(RNIC_OP_READ, 16, 16, 8));
		end_post(a, request(RNIC_OP_SEND, 8, 0, 7));
		while (pass(a, b) + pass(b, a))
			;
		assert_int_equal(a->closures + b->closures, 0);
		assert_int_equal(a->completions, 3);
		assert_int_equal(b->completions, 2);
		assert_memory_equal(a->memory + 16, b->memory + 16, 8);
		assert_memory_equal(a->memory + 8, b->memory, 7);
		end_close(a);
		end_close(b);
	}
}

/* One byte of a good FPDU is changed. */
static const struct damage {
	uint8_t opcode, at, flip;
	uint16_t cause;
} damages[] = {
	{RNIC_OP_SEND, UNTAGGED_AT, 1, RDMAP_TERM_CRC},
	{RNIC_OP_SEND, 1, 26 ^ 17, RDMAP_TERM_DDP_LOCAL},
	{RNIC_OP_SEND, DDP_AT, 3, RDMAP_TERM_UNTAGGED_VERSION},
	{RNIC_OP_SEND, DDP_AT, DDP_TAGGED, RDMAP_TERM_OPCODE},
	{RNIC_OP_SEND, RDMAP_AT, 0xc0, RDMAP_TERM_VERSION},
	{RNIC_OP_SEND, RDMAP_AT, RDMAP_SEND ^ 15, RDMAP_TERM_OPCODE},
	{RNIC_OP_SEND, RDMAP_AT, RDMAP_SEND ^ RDMAP_WRITE, RDMAP_TERM_OPCODE},
	{RNIC_OP_SEND, QUEUE_AT + 3, 1, RDMAP_TERM_QUEUE},
	{RNIC_OP_SEND, QUEUE_AT, 0x80, RDMAP_TERM_QUEUE},
	{RNIC_OP_SEND, MSN_AT + 3, 3, RDMAP_TERM_MSN},
	{RNIC_OP_SEND, OFFSET_AT + 3, 4, RDMAP_TERM_OFFSET},
	{RNIC_OP_SEND, 1, 26 ^ 27, RDMAP_TERM_TOO_LONG},
	{RNIC_OP_WRITE, DDP_AT, 3, RDMAP_TERM_TAGGED_VERSION},
	{RNIC_OP_WRITE, STAG_AT + 3, 1, RDMAP_TERM_TAGGED_STAG},
	{RNIC_OP_WRITE, STAG_AT, 1, RDMAP_TERM_TAGGED_STAG},
	{RNIC_OP_WRITE, STAG_AT + 9, 1, RDMAP_TERM_TAGGED_BOUNDS},
	{RNIC_OP_WRITE, RDMAP_AT, RDMAP_READ_RESPONSE, RDMAP_TERM_TAGGED_STAG},
	{RNIC_OP_READ, DDP_AT, DDP_LAST, RDMAP_TERM_UNSPECIFIED},
	{RNIC_OP_READ, 1, 46 ^ 45, RDMAP_TERM_UNSPECIFIED},
	{RNIC_OP_READ, UNTAGGED_AT + 12, 0x80, RDMAP_TERM_BOUNDS},
	{RNIC_OP_READ, UNTAGGED_AT + 19, 1, RDMAP_TERM_STAG},
	{RNIC_OP_FETCH_ADD, UNTAGGED_AT + 3, 1, RDMAP_TERM_OPCODE},
	{RNIC_OP_FETCH_ADD, UNTAGGED_AT + 19, 4, RDMAP_TERM_STREAM_FAILED},
	{RNIC_OP_FETCH_ADD, UNTAGGED_AT + 35, 1, RDMAP_TERM_OPCODE},
};

static void
malformed_fpdus_change_nothing_and_are_terminated(void **state)
{
	(void)state;
	for (const struct damage *damage = damages; damage < damages + RTE_DIM(damages); damage++) {
		struct end *a = open_end(true, MPA_RTR_NONE), *b = open_end(false, MPA_RTR_NONE);
		uint8_t before[END_MEMORY];
		struct stream stream;

		memcpy(before, b->memory, END_MEMORY);
		end_post_recv(b, 0, 8);
		end_post(a, request(damage->opcode, 0, 0, 8));
		stream = output(a);
		stream.bytes[damage->at] ^= damage->flip;
		if (damage->cause != RDMAP_TERM_CRC)
			stream.length =
				mpa_fpdu_seal(stream.bytes, mpa_ulpdu_length(stream.bytes), true);
		end_feed(b, stream.bytes, stream.length);
		assert_int_equal(b->closures, 1);
		assert_int_equal(b->why.link_code, damage->cause);
		assert_true(b->why.inbound && !b->why.by_peer);
		assert_memory_equal(before, b->memory, END_MEMORY);
		assert_int_equal(b->completions, 1);
		assert_int_not_equal(b->wc[0].status, RNIC_STATUS_OK);

		pass(b, a);
		assert_int_equal(a->why.type, RNIC_EVENT_QP_ERROR);
		assert_int_equal(a->why.link_code, damage->cause);
		assert_true(a->why.by_peer);
		assert_int_equal(a->completions, 1);
		assert_int_equal(output(a).length, 0);
		end_close(a);
		end_close(b);
	}
}

static void
an_answer_stays_within_its_read(void **state)
{
	/* Too long, too short, another request's, at another offset. */
	static const uint8_t changes[][2] = {
		{1, 22 ^ 23}, {1, 22 ^ 21}, {STAG_AT + 3, 2}, {STAG_AT + 11, 1}};

	(void)state;
	for (size_t i = 0; i < RTE_DIM(changes); i++) {
		struct end *a = open_end(true, MPA_RTR_NONE), *b = open_end(false, MPA_RTR_NONE);
		uint8_t before[END_MEMORY];
		struct stream stream;

		memcpy(before, a->memory, END_MEMORY);
		end_post(a, request(RNIC_OP_READ, 8, 8, 8));
		pass(a, b);
		stream = output(b);
		stream.bytes[changes[i][0]] ^= changes[i][1];
		end_feed(a, stream.bytes,
			 mpa_fpdu_seal(stream.bytes, mpa_ulpdu_length(stream.bytes), true));
		assert_int_equal(a->why.fault, ENG_FAULT_PROTOCOL);
		assert_int_equal(a->wc[0].status, RNIC_STATUS_FLUSHED);
		assert_memory_equal(before, a->memory, END_MEMORY);
		end_close(a);
		end_close(b);
	}
}

static void
reads_before_a_fault_are_answered(void **state)
{
	struct end *a = open_end(true, MPA_RTR_NONE), *b = open_end(false, MPA_RTR_NONE);

	(void)state;
	a->qp.initiator_depth = 4;
	for (int i = 0; i < 4; i++)
		end_post(a, request(RNIC_OP_READ, 0, 0, 500));
	pass(a, b);
	pass(b, a);
	assert_int_equal(b->why.fault, ENG_FAULT_READ_DEPTH);
	assert_int_equal(a->completions, 4);
	assert_int_equal(a->wc[1].status, RNIC_STATUS_OK);
	assert_int_equal(a->wc[2].status, RNIC_STATUS_REMOTE_INVALID);
	assert_int_equal(a->wc[3].status, RNIC_STATUS_FLUSHED);
	end_close(a);
	end_close(b);
}

static void
a_card_sends_its_own_terminate(void **state)
{
	struct end *a = open_end(true, MPA_RTR_NONE);
	struct end *b = end_open((struct eng_iwarp_conf){.crc = true, .manual_terminate = true});

	(void)state;
	end_post(a, request(RNIC_OP_SEND, 0, 0, 8));
	pass(a, b);
	assert_int_equal(b->why.fault, ENG_FAULT_NO_RECEIVE);
	assert_int_equal(b->why.link_code, RDMAP_TERM_NO_BUFFER);
	assert_int_equal(pass(b, a), 0);
	eng_iwarp_terminate(b->conn, RDMAP_TERM_MSN);
	pass(b, a);
	assert_int_equal(a->why.link_code, RDMAP_TERM_MSN);
	end_close(a);
	end_close(b);
}

static void
a_send_invalidates_only_what_allows_it(void **state)
{
	struct end *a = open_end(true, MPA_RTR_NONE), *b = open_end(false, MPA_RTR_NONE);
	struct rnic_wr wr = request(ENG_OP_SEND_INV, 0, 0, 8);

	(void)state;
	end_post_recv(b, 0, 8);
	end_post_recv(b, 0, 8);
	wr.imm = END_SPARE;
	wr.flags = RNIC_WR_SOLICITED;
	end_post(a, wr);
	wr.imm = END_KEY;
	end_post(a, wr);
	pass(a, b);
	assert_int_equal(b->wc[0].flags, ENG_WC_INVALIDATED | ENG_WC_SOLICITED);
	assert_int_equal(b->wc[0].imm, END_SPARE);
	assert_null(eng_region_find(&b->eng, END_SPARE));
	assert_non_null(eng_region_find(&b->eng, END_KEY));
	assert_int_equal(b->why.link_code, RDMAP_TERM_INVALIDATE);
	end_close(a);
	end_close(b);
}

static void
a_local_request_runs_in_its_turn(void **state)
{
	struct end *a = open_end(true, MPA_RTR_NONE), *b = open_end(false, MPA_RTR_NONE);

	(void)state;
	end_post(a, request(RNIC_OP_READ, 0, 0, 8));
	end_post(a, (struct rnic_wr){.opcode = ENG_OP_LOCAL, .imm = END_KEY});
	end_post(a, request(RNIC_OP_WRITE, 0, 0, 8));
	pass(a, b);
	assert_int_equal(a->local_requests, 0);
	pass(b, a);
	assert_int_equal(a->local_requests, 1);
	assert_int_equal(a->completions, 3);
	assert_int_equal(a->wc[1].status, RNIC_STATUS_OK);
	assert_int_equal(a->wc[2].status, RNIC_STATUS_LOCAL_PROTECTION);
	assert_int_equal(a->wc[2].vendor_error, ENG_FAULT_KEY);
	end_close(a);
	end_close(b);
}

static void
a_full_socket_holds_completions_back(void **state)
{
	struct end *a = open_end(true, MPA_RTR_NONE), *b = open_end(false, MPA_RTR_NONE);

	(void)state;
	assert_int_equal(setsockopt(a->fd, SOL_SOCKET, SO_SNDBUF, &(int){1}, sizeof(int)), 0);
	for (int i = 0; i < END_DEPTH; i++)
		end_post(a, request(RNIC_OP_WRITE, 0, 0, END_MEMORY));
	end_run(a);
	assert_int_equal(a->completions, 0);
	while (pass(a, b))
		;
	assert_int_equal(a->completions, END_DEPTH);
	assert_int_equal(b->closures, 0);
	assert_memory_equal(a->memory, b->memory, END_MEMORY);
	assert_true(eng_iwarp_stats(a->conn)->tx_stalls > 0);
	end_close(a);
	end_close(b);
}

static void
a_burst_is_one_system_call(void **state)
{
	struct end *a = open_end(true, MPA_RTR_NONE);

	(void)state;
	for (int i = 0; i < END_DEPTH; i++)
		end_post(a, request(i % 2 ? RNIC_OP_SEND : RNIC_OP_WRITE, 0, 0, 64));
	end_run(a);
	assert_int_equal(a->completions, END_DEPTH);
	assert_int_equal(eng_iwarp_stats(a->conn)->tx_calls, 1);
	end_close(a);
}

static struct end *timed;
static uint64_t idle_us;

/* Each write takes 10 us, and nothing else takes any time. */
static uint64_t
clock_of_writes(void)
{
	return (eng_iwarp_stats(timed->conn)->tx_calls * 10 + idle_us) * RNIC_NS_PER_US;
}

/* Each with a turn of its own. Returns how many writes there have been. */
static uint64_t
post_singly(unsigned int count, unsigned int gap_us, unsigned int polls)
{
	while (count--) {
		idle_us += gap_us;
		end_post(timed, request(RNIC_OP_WRITE, 0, 0, 8));
		for (unsigned int turn = 0; turn <= polls; turn++)
			eng_worker_run(&timed->worker);
	}
	return eng_iwarp_stats(timed->conn)->tx_calls;
}

static void
only_posts_in_a_rush_share_a_write(void **state __rte_unused)
{
	timed = end_open((struct eng_iwarp_conf){.initiator = true, .clock = clock_of_writes});
	assert_int_equal(post_singly(3, 6, 0), 3);
	assert_int_equal(post_singly(1, 0, 0), 4);
	/* They wait through one poll each, and go with the second. */
	assert_int_equal(post_singly(8, 0, 1), 4);
	assert_int_equal(timed->completions, 4);
	assert_int_equal(post_singly(1, 0, 2), 5);
	assert_int_equal(timed->completions, 13);
	/* Or when the queue is full, when the oldest has waited 50 us, or before a sleep. */
	assert_int_equal(post_singly(END_DEPTH, 0, 0), 6);
	assert_int_equal(post_singly(3, 20, 0), 6);
	assert_int_equal(post_singly(1, 20, 0), 7);
	assert_int_equal(post_singly(2, 0, 0), 7);
	timed->cq.armed = ENG_ARM_SOLICITED;
	eng_worker_run(&timed->worker);
	timed->cq.armed = ENG_ARM_NONE;
	/* A pause ends the rush. */
	assert_int_equal(post_singly(1, 50, 0), 9);
	assert_int_equal(timed->completions, timed->qp.sq.posted);
	end_close(timed);
}

static void
wait_ms(uint64_t ms)
{
	idle_us += ms * 1000;
	eng_worker_tick(&timed->worker, clock_of_writes());
	eng_worker_run(&timed->worker);
}

static void
only_a_silent_peer_fails_a_read(void **state __rte_unused)
{
	struct end *peer = open_end(false, MPA_RTR_NONE);
	struct stream answer;

	timed = end_open(
		(struct eng_iwarp_conf){.initiator = true, .crc = true, .clock = clock_of_writes});
	end_post(timed, request(RNIC_OP_READ, 0, 0, 8));
	pass(timed, peer);
	answer = output(peer);
	/* An answer that waits to be read is no silence. */
	assert_int_equal(send(timed->wire, answer.bytes, answer.length, 0), answer.length);
	wait_ms(2 * ENG_IWARP_SILENCE_MS);
	assert_true(timed->completions == 1 && timed->wc[0].status == RNIC_STATUS_OK);
	assert_null(timed->worker.timers.earliest);
	wait_ms(2 * ENG_IWARP_SILENCE_MS);
	end_post(timed, request(RNIC_OP_READ, 0, 0, 8));
	end_run(timed);
	wait_ms(ENG_IWARP_SILENCE_MS - 1);
	assert_int_equal(timed->closures, 0);
	wait_ms(1);
	assert_true(timed->closures == 1 && timed->wc[1].status == RNIC_STATUS_RETRY_EXCEEDED);
	assert_null(timed->worker.timers.earliest);
	end_close(timed);
	end_close(peer);
}

/* As when a debugger has held this process, whose next call is a post. */
static void
our_own_stop_is_no_silence(void **state __rte_unused)
{
	struct end *peer = open_end(false, MPA_RTR_NONE);
	struct stream answer;

	timed = end_open(
		(struct eng_iwarp_conf){.initiator = true, .crc = true, .clock = clock_of_writes});
	end_post(timed, request(RNIC_OP_READ, 0, 0, 8));
	pass(timed, peer);
	answer = output(peer);
	assert_int_equal(send(timed->wire, answer.bytes, answer.length, 0), answer.length);
	idle_us += 2 * ENG_IWARP_SILENCE_MS * 1000;
	post_singly(1, 0, 0);
	wait_ms(0);
	assert_int_equal(timed->closures, 0);
	assert_int_equal(timed->completions, 2);
	end_close(timed);
	end_close(peer);
}

static void
only_an_end_between_fpdus_is_orderly(void **state)
{
	(void)state;
	for (size_t cut = 0; cut < 2; cut++) {
		struct end *a = open_end(true, MPA_RTR_WRITE), *b = open_end(false, MPA_RTR_WRITE);
		struct stream stream = output(a);

		end_feed(b, stream.bytes, stream.length - cut);
		shutdown(b->wire, SHUT_WR);
		end_run(b);
		assert_int_equal(b->closures, 1);
		assert_int_equal(b->why.type, RNIC_EVENT_DISCONNECTED);
		assert_int_equal(b->why.error, cut ? -ECONNRESET : 0);
		end_close(a);
		end_close(b);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(streams_may_be_split_at_any_offset),
		cmocka_unit_test(a_send_has_the_bytes_of_rfc_5040),
		cmocka_unit_test(the_responder_waits_for_each_kind_of_rtr),
		cmocka_unit_test(malformed_fpdus_change_nothing_and_are_terminated),
		cmocka_unit_test(an_answer_stays_within_its_read),
		cmocka_unit_test(reads_before_a_fault_are_answered),
		cmocka_unit_test(a_card_sends_its_own_terminate),
		cmocka_unit_test(a_send_invalidates_only_what_allows_it),
		cmocka_unit_test(a_local_request_runs_in_its_turn),
		cmocka_unit_test(a_full_socket_holds_completions_back),
		cmocka_unit_test(a_burst_is_one_system_call),
		cmocka_unit_test(only_posts_in_a_rush_share_a_write),
		cmocka_unit_test(only_a_silent_peer_fails_a_read),
		cmocka_unit_test(our_own_stop_is_no_silence),
		cmocka_unit_test(only_an_end_between_fpdus_is_orderly),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
