/* SPDX-License-Identifier: BSD-3-Clause
 * Requests that are invalid, or that the peer cannot take.
 */

#include "cases.h"

#define LIST_ROOM 256

static void
invalid_requests_are_refused(void)
{
	struct pair p = connected_pair(NULL);
	const struct rnic_qp_info info = info_of(p.a);
	const struct rnic_wr good = request(p.a, RNIC_OP_WRITE, 1, 0, 8);
	struct rnic_sge list[LIST_ROOM];
	struct rnic_wr wr = good;

	CHECK(rnic_wr_explain(p.a->qp, &good) == NULL);
	for (unsigned int opcode = 0x20; opcode <= UINT8_MAX; opcode += 0x20) {
		step("opcode %u", opcode);
		wr.opcode = opcode;
		expect_post_refused(p.a, wr, EINVAL);
	}

	step("an unknown flag");
	wr = good;
	wr.flags |= 0x80;
	expect_post_refused(p.a, wr, EINVAL);

	step("too much inline data");
	wr = request(p.a, RNIC_OP_SEND, 1, 0, info.max_inline + 1);
	wr.flags |= RNIC_WR_INLINE;
	expect_post_refused(p.a, wr, EINVAL);

	step("an inline READ");
	wr = request(p.a, RNIC_OP_READ, 1, 0, 8);
	wr.flags |= RNIC_WR_INLINE;
	expect_post_refused(p.a, wr, EINVAL);

	step("too many buffers");
	for (size_t i = 0; i < LIST_ROOM; i++)
		list[i] = buf_at(p.a, i, 1);
	wr = good;
	rnic_wr_set_list(&wr, list, info.max_send_sge + 1);
	expect_post_refused(p.a, wr, EINVAL);

	step("afterwards");
	CHECK_EQ(stats_of(p.a).sends_posted, 0);
	expect_working(p);
}

static void
overlong_messages_are_refused(void)
{
	const uint32_t most = suite.info[SIDE_A].max_message, sges = MIN(LIMIT(max_send_sge), 2);
	struct pair p = connected_pair(&(struct setup){.send_sges = sges});
	struct rnic_sge list[] = {buf_at(p.a, 0, UINT32_MAX), buf_at(p.a, 0, 9)};
	struct rnic_wr wr = request(p.a, RNIC_OP_WRITE, 1, 0, most + 1);

	if (most < UINT32_MAX)
		expect_post_refused(p.a, wr, EINVAL);
	step("lengths whose sum wraps in 32 bits");
	rnic_wr_set_list(&wr, list, sges);
	if (sges == 2) {
		expect_post_refused(p.a, wr, EINVAL);
		wr.flags |= RNIC_WR_INLINE;
		expect_post_refused(p.a, wr, EINVAL);
	}
	expect_working(p);
}

static void
burst_stops_at_the_invalid_request(void)
{
	struct pair p = connected_pair(NULL);
	struct rnic_sge list[LIST_ROOM] = {0};
	struct rnic_recv_wr receives[4];
	struct rnic_wr wr[4];

	for (uint32_t i = 0; i < 4; i++) {
		rnic_prep_recv(&receives[i], i, buf_at(p.b, 8 * i, 8));
		wr[i] = request(p.a, RNIC_OP_SEND, i, 8 * i, 8);
	}
	rnic_recv_wr_set_list(&receives[2], list, info_of(p.b).max_recv_sge + 1);
	wr[2].opcode = RNIC_OP_RECV;

	errno = 0;
	CHECK_EQ(rnic_recv_burst(p.b->qp, receives, 4), 2);
	CHECK_EQ(errno, EINVAL);
	expect_recv_refused(p.b, receives[2], EINVAL);
	errno = 0;
	CHECK_EQ(rnic_send_burst(p.a->qp, wr, 4), 2);
	CHECK_EQ(errno, EINVAL);
	for (uint32_t i = 0; i < 2; i++) {
		expect_sent(p.a, i, RNIC_OP_SEND);
		expect_received(p.b, i, 8);
	}
	expect_quiet(p.a);
	expect_working(p);
}

static void
idle_qp_takes_only_receives(void)
{
	struct pair p = idle_pair(NULL);

	expect_post_refused(p.a, request(p.a, RNIC_OP_SEND, 1, 0, 8), ENOTCONN);
	post_recv(p.b, 2, buf_at(p.b, 0, 8));
	connect_pair(p);
	perform(p.a, request(p.a, RNIC_OP_SEND, 3, 0, 8));
	expect_received(p.b, 2, 8);
}

void
expect_receive_failure(struct end *end, uint64_t id, enum rnic_status status)
{
	struct rnic_wc wc = next_received(end);

	/* A T6 has one error code for leaving the receive and for leaving its region. */
	if (is_iwarp() &&
	    (wc.status == RNIC_STATUS_FLUSHED || wc.status == RNIC_STATUS_LOCAL_LENGTH))
		status = wc.status;
	check_completion(&wc, id, RNIC_OP_RECV, status);
}

static void
message_exceeds_its_receive(void)
{
	const uint32_t room = suite.variant;
	struct pair p = connected_pair(NULL);

	fill(p.a->buf, room + 1, 1);
	post_recv(p.b, 1, buf_at(p.b, 0, room));
	post_recv(p.b, 2, buf_at(p.b, 16 * KIB, 16 * KIB));
	expect_remote_failure(p.a, request(p.a, RNIC_OP_SEND, 1, 0, room + 1),
			      RNIC_STATUS_REMOTE_INVALID);
	expect_receive_failure(p.b, 1, RNIC_STATUS_LOCAL_LENGTH);
	expect_recvs_flushed(p.b, 2, 1);
	expect_untouched(p.b->buf + room, p.b->length - room);
}

static void
missing_receive_is_fatal(void)
{
	struct pair p = connected_pair(NULL);

	expect_remote_failure(p.a, request(p.a, RNIC_OP_SEND, 1, 0, 8),
			      RNIC_STATUS_REMOTE_OPERATION);
}

static void
rnr_retries_run_out(void)
{
	struct pair p = idle_pair(NULL);

	p.a->param.rnr_retry = p.b->param.rnr_retry = suite.variant;
	connect_pair(p);
	expect_failure(p.a, request(p.a, RNIC_OP_SEND, 1, 0, 8), RNIC_STATUS_RNR_RETRY_EXCEEDED);
}

static void
rnr_retries_go_on(void)
{
	struct pair p = connected_pair(NULL);
	struct rnic_wr wr[2];

	fill(p.a->buf, 10000, 1);
	for (uint32_t i = 0; i < 2; i++)
		wr[i] = request(p.a, suite.variant, i, 5000 * i, 5000);
	post_burst(p.a, wr, 2);
	for (uint32_t i = 0; i < 2; i++) {
		expect_quiet(p.b);
		settle();
		post_recv(p.b, i, buf_at(p.b, 5000 * i, 5000));
		expect_delivery(p.b, i, &wr[i], 5000);
		expect_sent(p.a, i, suite.variant);
	}
	expect_filled(p.b->buf, 10000, 1);
	post_recv(p.b, 2, buf_at(p.b, 0, 5000));
	expect_quiet(p.b);
}

static struct rnic_wr
bad_write(const struct end *end, uint64_t id)
{
	struct rnic_wr wr = request(end, RNIC_OP_WRITE, id, 0, 8);

	wr.remote_addr += end->peer->length;
	return wr;
}

static void
failure_is_reported_at_both_ends(void)
{
	struct pair p = connected_pair(NULL), other = connected_pair(NULL);
	struct rnic_event event;

	for (uint32_t i = 0; i < 3; i++) {
		post_recv(p.a, i, buf_at(p.a, 0, 8));
		post_recv(p.b, i, buf_at(p.b, 0, 8));
	}
	event = expect_failure(p.a, bad_write(p.a, 1), RNIC_STATUS_REMOTE_ACCESS);
	CHECK_EQ(event.type, RNIC_EVENT_QP_ERROR);
	CHECK(is_iwarp() ? event.status != RNIC_STATUS_OK
			 : event.status == RNIC_STATUS_REMOTE_ACCESS);
	event = expect_event(p.b, RNIC_EVENT_QP_ERROR);
	CHECK(event.status != RNIC_STATUS_OK);
	expect_recvs_flushed(p.a, 0, 3);
	expect_recvs_flushed(p.b, 0, 3);
	expect_post_refused(p.a, request(p.a, RNIC_OP_SEND, 9, 0, 8), ENOTCONN);
	expect_no_event(p.a);
	expect_no_event(p.b);
	expect_working(other);
}

/* A READ, since only it cannot succeed early on iWARP. */
static void
unsignalled_failure_completes(void)
{
	struct pair p = connected_pair(NULL);
	struct rnic_wr wr = bad_write(p.a, 2);

	wr.opcode = RNIC_OP_READ;
	wr.flags = 0;
	perform(p.a, request(p.a, RNIC_OP_WRITE, 1, 0, 8));
	expect_remote_failure(p.a, wr, RNIC_STATUS_REMOTE_ACCESS);
	expect_quiet(p.a);
}

/* On iWARP the WRITE leaves the card before the READ is refused. */
static void
failed_read_is_not_overtaken(void)
{
	struct pair p = connected_pair(NULL);
	struct rnic_wr wr[] = {bad_write(p.a, 0), request(p.a, RNIC_OP_WRITE, 1, 0, 8)};
	uint16_t taken;

	wr[0].opcode = RNIC_OP_READ;
	taken = rnic_send_burst(p.a->qp, wr, COUNT_OF(wr));
	CHECK(taken > 0);
	settle();
	for (uint16_t i = 0; i < taken; i++) {
		struct rnic_wc wc = next_sent(p.a);

		CHECK_EQ(wc.id, i);
		CHECK(wc.status != RNIC_STATUS_OK);
	}
}

static void
work_before_a_failure_stands(void)
{
	struct pair p = connected_pair(NULL);

	fill(p.a->buf, 8 * KIB, 1);
	post_recv(p.b, 1, buf_at(p.b, 0, 8 * KIB));
	perform(p.a, request(p.a, RNIC_OP_SEND, 1, 0, 8 * KIB));
	expect_remote_failure(p.a, bad_write(p.a, 2), RNIC_STATUS_REMOTE_ACCESS);
	expect_received(p.b, 1, 8 * KIB);
	expect_filled(p.b->buf, 8 * KIB, 1);
}

static void
nothing_runs_after_a_failure(void)
{
	struct pair p = connected_pair(NULL);
	struct rnic_wr wr[] = {
		bad_write(p.a, 0),
		request(p.a, RNIC_OP_WRITE, 1, 0, 64),
		request(p.a, RNIC_OP_SEND, 2, 0, 64),
	};
	uint16_t taken;

	fill(p.a->buf, 64, 1);
	post_recv(p.b, 1, buf_at(p.b, 64, 64));
	taken = rnic_send_burst(p.a->qp, wr, COUNT_OF(wr));
	CHECK(taken > 0);
	for (uint16_t i = 0; i < taken; i++)
		CHECK_EQ(next_sent(p.a).id, i);
	expect_closed(p.b);
	expect_recvs_flushed(p.b, 1, 1);
	expect_untouched(p.b->buf, p.b->length);
}

const struct test_case error_cases[] = {
	{"invalid", "An invalid request is refused and explained", invalid_requests_are_refused},
	{"too_long", "A message past the limit is refused", overlong_messages_are_refused},
	{"short_count", "A burst stops at its first invalid request",
	 burst_stops_at_the_invalid_request},
	{"not_connected", "An idle QP takes receives and refuses sends",
	 idle_qp_takes_only_receives},
	{"receive_too_small", "A SEND one byte too long fails at both ends",
	 message_exceeds_its_receive, 0, 16},
	{"receive_too_small_late", "The same holds when only its last packet is too much",
	 message_exceeds_its_receive, 0, 8192},
	{"no_receive", "A SEND that finds no receive ends the connection", missing_receive_is_fatal,
	 .lacks = RNIC_CAP_RNR_RETRY},
	{"rnr_retry_0", "With no RNR retries, a SEND that finds no receive fails",
	 rnr_retries_run_out, RNIC_CAP_RNR_RETRY, 0},
	{"rnr_retry_2", "Two RNR retries run out", rnr_retries_run_out, RNIC_CAP_RNR_RETRY, 2},
	{"rnr_retry_7", "A SEND waits for its receive, and arrives once", rnr_retries_go_on,
	 RNIC_CAP_RNR_RETRY, RNIC_OP_SEND},
	{"rnr_write_imm", "So does a WRITE with immediate", rnr_retries_go_on,
	 RNIC_CAP_RNR_RETRY | RNIC_CAP_WRITE_IMM, RNIC_OP_WRITE_IMM},
	{"events", "A bad key gives each end one error event, and flushes it",
	 failure_is_reported_at_both_ends},
	{"unsignalled", "An unsignalled request completes if it fails",
	 unsignalled_failure_completes, RNIC_CAP_READ},
	{"overtaken_read", "A WRITE behind a READ that fails does not succeed",
	 failed_read_is_not_overtaken, RNIC_CAP_READ},
	{"earlier_work", "What went before a failure stands", work_before_a_failure_stands},
	{"later_work", "What comes after a failure has no effect", nothing_runs_after_a_failure},
	{0},
};
