/* SPDX-License-Identifier: BSD-3-Clause
 * Posts requests, and checks their data and completions.
 */

#include "ends.h"

#define HELPER_ID UINT64_C(0xfedcba9876543210) /* of requests that the case does not see */
#define FOLLOWERS 2

static uint8_t
pattern(size_t position, uint32_t seed)
{
	uint8_t byte = (uint32_t)((position + 1) * 0x9e3779b1U + seed * 0x85ebca6bU) >> 24;

	return byte == GUARD ? 0 : byte;
}

void
fill(uint8_t *bytes, size_t length, uint32_t seed)
{
	for (size_t i = 0; i < length; i++)
		bytes[i] = pattern(i, seed);
}

static void
check_byte(const uint8_t *bytes, size_t i, size_t length, uint8_t expected)
{
	if (bytes[i] != expected)
		FAIL("byte %zu of %zu is 0x%02x%s, not 0x%02x%s", i, length, bytes[i],
		     bytes[i] == GUARD ? " (untouched)" : "", expected,
		     expected == GUARD ? " (untouched)" : "");
}

void
expect_filled(const uint8_t *bytes, size_t length, uint32_t seed)
{
	for (size_t i = 0; i < length; i++)
		check_byte(bytes, i, length, pattern(i, seed));
}

void
expect_same(const uint8_t *bytes, const uint8_t *expected, size_t length)
{
	if (memcmp(bytes, expected, length) == 0)
		return;
	for (size_t i = 0; i < length; i++)
		check_byte(bytes, i, length, expected[i]);
	FAIL("memory was still changing");
}

void
expect_untouched(const uint8_t *bytes, size_t length)
{
	for (size_t i = 0; i < length; i++)
		check_byte(bytes, i, length, GUARD);
}

void
aim(struct rnic_wr *wr, const struct rnic_mr *mr, const void *addr)
{
	wr->remote_addr = (uintptr_t)addr;
	wr->rkey = mr->rkey;
}

struct rnic_wr
request(const struct end *end, enum rnic_opcode opcode, uint64_t id, size_t offset, uint32_t length)
{
	struct rnic_wr wr;

	/* What the opcode does not use must be ignored. */
	memset(&wr, 0xee, sizeof(wr));
	rnic_prep_send(&wr, id, buf_at(end, offset, length), SIGNALED);
	wr.opcode = opcode;
	wr.imm = 0x01020304 + (uint32_t)id;
	if (end->peer != NULL && opcode != RNIC_OP_SEND && opcode != RNIC_OP_SEND_IMM)
		aim(&wr, end->peer->mr, end->peer->buf + offset);
	return wr;
}

bool
takes_receive(enum rnic_opcode opcode)
{
	return opcode == RNIC_OP_SEND || opcode == RNIC_OP_SEND_IMM || opcode == RNIC_OP_WRITE_IMM;
}

bool
is_fetch(enum rnic_opcode opcode)
{
	return (cap_of(opcode) & (RNIC_CAP_READ | RNIC_CAP_ATOMIC)) != 0;
}

uint64_t
cap_of(enum rnic_opcode opcode)
{
	switch (opcode) {
	case RNIC_OP_WRITE_IMM:
		return RNIC_CAP_WRITE_IMM;
	case RNIC_OP_SEND_IMM:
		return RNIC_CAP_SEND_IMM;
	case RNIC_OP_READ:
		return RNIC_CAP_READ;
	case RNIC_OP_CMP_SWAP:
	case RNIC_OP_FETCH_ADD:
		return RNIC_CAP_ATOMIC;
	default:
		return 0;
	}
}

static _Noreturn void
fail_post(struct end *end, const struct rnic_wr *wr, int error)
{
	const char *why = error == EINVAL ? rnic_wr_explain(end->qp, wr) : NULL;
	struct rnic_event event;

	if (error == ENOTCONN && rnic_qp_event_get(end->qp, &event, 0) == 0)
		why = event.reason;
	FAIL("%s %" PRIu64 " was refused with %s: %s", rnic_opcode_name(wr->opcode), wr->id,
	     strerrorname_np(error), why ?: "no reason given");
}

void
post_burst(struct end *end, const struct rnic_wr *wr, uint16_t n)
{
	uint16_t taken = rnic_send_burst(end->qp, wr, n);

	if (taken < n)
		fail_post(end, &wr[taken], errno);
	CHECK_EQ(taken, n);
}

void
post(struct end *end, struct rnic_wr wr)
{
	post_burst(end, &wr, 1);
}

void
post_patiently(struct end *end, const struct rnic_wr *wr, uint16_t n)
{
	unsigned int rounds = 0;
	uint16_t taken = 0;

	while ((taken += rnic_send_burst(end->qp, wr + taken, n - taken)) < n) {
		if (errno != ENOSPC)
			fail_post(end, &wr[taken], errno);
		keep_waiting(end, &rounds, "room in the send queue");
	}
}

void
post_recv_wr(struct end *end, struct rnic_recv_wr wr)
{
	if (rnic_recv_burst(end->qp, &wr, 1) != 1)
		FAIL("receive %" PRIu64 " was refused with %s", wr.id, strerrorname_np(errno));
}

void
post_recv(struct end *end, uint64_t id, struct rnic_sge buf)
{
	struct rnic_recv_wr wr;

	rnic_prep_recv(&wr, id, buf);
	post_recv_wr(end, wr);
}

static void
check_refusal(uint16_t taken, int error, int expected)
{
	if (taken != 0)
		FAIL("a request was taken that must be refused with %s", strerrorname_np(expected));
	if (error != expected)
		FAIL("a request was refused with %s, not %s", strerrorname_np(error),
		     strerrorname_np(expected));
}

void
expect_post_refused(struct end *end, struct rnic_wr wr, int error)
{
	uint16_t taken;

	errno = 0;
	taken = rnic_send_burst(end->qp, &wr, 1);
	check_refusal(taken, errno, error);
	CHECK(error != EINVAL || rnic_wr_explain(end->qp, &wr) != NULL);
}

void
expect_recv_refused(struct end *end, struct rnic_recv_wr wr, int error)
{
	uint16_t taken;

	errno = 0;
	taken = rnic_recv_burst(end->qp, &wr, 1);
	check_refusal(taken, errno, error);
	CHECK(error != EINVAL || rnic_recv_wr_explain(end->qp, &wr) != NULL);
}

void
check_completion(const struct rnic_wc *wc, uint64_t id, enum rnic_opcode opcode,
		 enum rnic_status status)
{
	if (wc->id != id || wc->opcode != opcode || wc->status != status)
		FAIL("expected the completion (%s %" PRIu64 ", %s) but got (%s %" PRIu64 ", %s)",
		     rnic_opcode_name(opcode), id, rnic_status_name(status),
		     rnic_opcode_name(wc->opcode), wc->id, rnic_status_name(wc->status));
}

struct rnic_wc
expect_sent(struct end *end, uint64_t id, enum rnic_opcode opcode)
{
	struct rnic_wc wc = next_sent(end);

	check_completion(&wc, id, opcode, RNIC_STATUS_OK);
	return wc;
}

struct rnic_wc
expect_received(struct end *end, uint64_t id, uint32_t length)
{
	struct rnic_wc wc = next_received(end);

	check_completion(&wc, id, RNIC_OP_RECV, RNIC_STATUS_OK);
	CHECK_EQ(wc.length, length);
	CHECK_EQ(wc.flags & RNIC_WC_IMM, 0);
	return wc;
}

void
expect_delivery(struct end *end, uint64_t id, const struct rnic_wr *wr, uint32_t length)
{
	struct rnic_wc wc;

	if (wr->opcode == RNIC_OP_SEND) {
		expect_received(end, id, length);
		return;
	}
	wc = next_received(end);
	check_completion(&wc, id,
			 wr->opcode == RNIC_OP_WRITE_IMM ? RNIC_OP_RECV_WRITE_IMM : RNIC_OP_RECV,
			 RNIC_STATUS_OK);
	CHECK_EQ(wc.length, length);
	CHECK_EQ(wc.flags & RNIC_WC_IMM, RNIC_WC_IMM);
	CHECK_EQ(wc.imm, wr->imm);
}

void
expect_recvs_flushed(struct end *end, uint64_t first_id, uint32_t count)
{
	for (uint32_t i = 0; i < count; i++) {
		struct rnic_wc wc = next_received(end);

		check_completion(&wc, first_id + i, RNIC_OP_RECV, RNIC_STATUS_FLUSHED);
	}
}

struct rnic_wc
perform(struct end *end, struct rnic_wr wr)
{
	post_patiently(end, &wr, 1);
	return expect_sent(end, wr.id, wr.opcode);
}

void
catch_up(struct end *end)
{
	post_recv(end->peer, HELPER_ID, buf_at(end->peer, 0, 0));
	perform(end, request(end, RNIC_OP_SEND, HELPER_ID, 0, 0));
	expect_received(end->peer, HELPER_ID, 0);
}

void
transfer(struct end *end, enum rnic_opcode opcode, struct rnic_sge local,
	 const struct rnic_mr *remote_mr, uint8_t *remote)
{
	static _Thread_local uint32_t seed;
	struct rnic_wr wr = request(end, opcode, ++seed, 0, 0);
	bool reads = opcode == RNIC_OP_READ;
	uint8_t *target = reads ? local.addr : remote;
	struct rnic_wc wc;

	wr.sge = local;
	aim(&wr, remote_mr, remote);
	fill(reads ? remote : local.addr, local.length, seed);
	memset(target, GUARD, local.length);
	if (takes_receive(opcode))
		post_recv(end->peer, seed,
			  rnic_buf(remote_mr, remote,
				   opcode == RNIC_OP_WRITE_IMM ? 0 : local.length));

	wc = perform(end, wr);
	if (reads)
		CHECK_EQ(wc.length, local.length);
	else if (takes_receive(opcode))
		expect_delivery(end->peer, seed, &wr, local.length);
	else
		catch_up(end);
	expect_filled(target, local.length, seed);
}

void
expect_working(struct pair pair)
{
	transfer(pair.a, RNIC_OP_SEND, buf_at(pair.a, 0, 100), pair.b->mr, pair.b->buf);
	transfer(pair.b, RNIC_OP_SEND, buf_at(pair.b, 0, 100), pair.a->mr, pair.a->buf);
}

static bool
is_local(enum rnic_status status)
{
	return status == RNIC_STATUS_LOCAL_PROTECTION || status == RNIC_STATUS_LOCAL_LENGTH;
}

struct rnic_event
expect_failure(struct end *end, struct rnic_wr wr, enum rnic_status status)
{
	bool may_succeed = is_iwarp() && !is_local(status) && !is_fetch(wr.opcode);
	struct rnic_wr burst[1 + FOLLOWERS] = {wr};
	struct rnic_event event;
	uint16_t taken;

	for (int i = 1; i <= FOLLOWERS; i++)
		burst[i] = request(end, is_fetch(wr.opcode) ? RNIC_OP_READ : RNIC_OP_WRITE,
				   wr.id + i, 0, 0);
	taken = rnic_send_burst(end->qp, burst, COUNT_OF(burst));
	if (taken == 0 || (taken < COUNT_OF(burst) && errno != ENOTCONN))
		fail_post(end, &burst[taken], errno);

	for (uint16_t i = 0; i < taken; i++) {
		enum rnic_status expected = i == 0 ? status : RNIC_STATUS_FLUSHED;
		struct rnic_wc wc = next_sent(end);

		may_succeed = may_succeed && wc.status == RNIC_STATUS_OK;
		if (may_succeed)
			expected = RNIC_STATUS_OK;
		else if (is_iwarp() && (wc.status == RNIC_STATUS_FLUSHED || wc.status == status))
			expected = wc.status;
		check_completion(&wc, burst[i].id, burst[i].opcode, expected);
	}
	event = expect_closed(end);
	if (!is_iwarp() || is_local(status))
		CHECK_EQ(event.type, RNIC_EVENT_QP_ERROR);
	return event;
}

void
expect_remote_failure(struct end *end, struct rnic_wr wr, enum rnic_status status)
{
	struct rnic_event ours = expect_failure(end, wr, status);
	struct rnic_event theirs = expect_closed(end->peer);

	CHECK(ours.type == RNIC_EVENT_QP_ERROR || theirs.type == RNIC_EVENT_QP_ERROR);
}
