/* SPDX-License-Identifier: BSD-3-Clause
 * A session's requests, and the checks on their completions.
 *
 * A message is a SEND or a WRITE with immediate, and the receiver checks it. Between messages go
 * atomics, whose old values are known, and WRITEs that are read back.
 */

#include "session.h"

#include <errno.h>
#include <inttypes.h>

#include <rte_common.h>

#include "perf/pattern.h"

#define MAX_INLINE   32
#define SIGNAL_EVERY 4 /* at the least */

/* A request's id is its session's address, and below that its queue and its number. */
#define ID_SHIFT   16
#define ID_RECEIVE 0x8000u
#define ID_NUMBER  0x7fffu

static uint64_t
make_id(const struct session *session, uint32_t queue, uint32_t number)
{
	return (uint64_t)(uintptr_t)session << ID_SHIFT | queue | (number & ID_NUMBER);
}

struct session *
session_of(const struct rnic_wc *wc)
{
	return (struct session *)(uintptr_t)(wc->id >> ID_SHIFT);
}

/* Messages and WRITEs in each direction have patterns and lengths of their own. */
static uint32_t
stream(const struct session *session, bool ours, bool messages)
{
	return (uint32_t)session->seed << 2 | (session->outgoing == ours) << 1 | messages;
}

static uint32_t
length_of(const struct session *session, uint32_t in_stream, uint32_t number)
{
	uint64_t dice = session_mix(in_stream) + number;

	return session_roll(&dice, (session->max_length >> session_roll(&dice, 3) * 3) + 1);
}

/* Cuts a buffer into 1 to `most` pieces, and returns how many. */
static uint16_t
cut(struct session *session, struct rnic_sge whole, uint32_t most, struct rnic_sge *pieces)
{
	uint16_t count = 1 + session_roll(&session->dice, RTE_MIN(most, (uint32_t)SESSION_MAX_SGE));

	for (uint16_t i = 0; i + 1 < count; i++) {
		pieces[i] = whole;
		pieces[i].length = session_roll(&session->dice, whole.length + 1);
		whole.addr = (uint8_t *)whole.addr + pieces[i].length;
		whole.length -= pieces[i].length;
	}
	pieces[count - 1] = whole;
	return count;
}

static void
check_taken(const struct session *session, uint16_t taken, uint16_t offered)
{
	if (taken < offered && errno != ENOTCONN)
		session_fail(session, "a burst took %u of %u: %s", taken, offered, strerror(errno));
}

void
session_post_receives(struct session *session)
{
	struct rnic_sge pieces[SESSION_WINDOW][SESSION_MAX_SGE];
	struct rnic_recv_wr wr[SESSION_WINDOW];
	uint16_t count = session->recvs_done + SESSION_WINDOW - session->recvs_posted, taken;

	for (uint16_t i = 0; i < count; i++) {
		uint32_t number = session->recvs_posted + i;
		uint8_t *slot = session->memory + session_slot(session, AREA_INBOX, number);
		struct rnic_sge whole = rnic_buf(session->mr, slot, session->max_length);
		uint16_t listed = cut(session, whole, SESSION_MAX_SGE, pieces[i]);

		rnic_prep_recv(&wr[i], make_id(session, ID_RECEIVE, number), whole);
		if (listed > 1)
			rnic_recv_wr_set_list(&wr[i], pieces[i], listed);
	}
	taken = count ? rnic_recv_burst(session->qp, wr, count) : 0;
	check_taken(session, taken, count);
	session->recvs_posted += taken;
}

static void
aim(const struct session *session, struct rnic_wr *wr, enum rnic_opcode opcode, size_t offset)
{
	wr->opcode = opcode;
	wr->remote_addr = session->peer.memory + offset;
	wr->rkey = session->peer.rkey;
}

static void
fill(const struct session *session, struct rnic_wr *wr, bool message, uint32_t number)
{
	wr->sge.length = length_of(session, stream(session, true, message), number);
	perf_pattern_fill(wr->sge.addr, wr->sge.length, stream(session, true, message), number);
}

static bool
may_send(const struct session *session)
{
	const struct session_shared *shared = (const void *)session->memory;
	/* Orders the peer's look at a slot before our next WRITE to it. */
	uint8_t checked = __atomic_load_n(&shared->checked, __ATOMIC_ACQUIRE);

	return session->sent < session->messages &&
	       (uint8_t)(session->sent - checked) < SESSION_WINDOW;
}

/* Makes `wr`, whose buffer is its local slot, the next request. Returns what it should bring. */
static uint64_t
choose(struct session *session, struct rnic_wr *wr)
{
	uint64_t caps = session->host->info.caps;
	uint32_t roll = session_roll(&session->dice, 8);

	if (session->reads != session->writes) {
		aim(session, wr, RNIC_OP_READ, session_slot(session, AREA_SCRATCH, session->reads));
		wr->sge.length = length_of(session, stream(session, true, false), session->reads);
		return session->reads++;
	}
	if (session->reported != session->received) {
		aim(session, wr, RNIC_OP_WRITE, offsetof(struct session_shared, checked));
		session->reported = session->received;
		*(uint8_t *)wr->sge.addr = (uint8_t)session->reported;
		wr->sge.length = 1;
	} else if (roll < 5 && may_send(session)) {
		if (roll == 0 && (caps & RNIC_CAP_WRITE_IMM))
			aim(session, wr, RNIC_OP_WRITE_IMM,
			    session_slot(session, AREA_INBOX, session->sent));
		else if (roll == 1 && (caps & RNIC_CAP_SEND_IMM))
			wr->opcode = RNIC_OP_SEND_IMM;
		wr->imm = session->sent;
		fill(session, wr, true, session->sent++);
	} else if (roll >= 6 && (caps & RNIC_CAP_ATOMIC)) {
		uint64_t old = session->peer_counter;

		aim(session, wr, roll == 6 ? RNIC_OP_FETCH_ADD : RNIC_OP_CMP_SWAP,
		    offsetof(struct session_shared, counter));
		wr->sge.length = sizeof(old);
		wr->compare_add = roll == 6 ? session->dice : old;
		wr->swap = session->peer_counter += session->dice;
		return old;
	} else {
		aim(session, wr, RNIC_OP_WRITE,
		    session_slot(session, AREA_SCRATCH, session->writes));
		fill(session, wr, false, session->writes++);
	}
	return 0;
}

static void
prepare(struct session *session, uint32_t number, struct rnic_wr *wr, struct rnic_sge *pieces)
{
	struct session_request *request = &session->requests[number % SESSION_DEPTH];
	uint32_t most_pieces = SESSION_MAX_SGE;
	uint16_t listed;
	bool brings_data;

	request->data = session->memory + session_slot(session, AREA_LOCAL, number);
	rnic_prep_send(wr, make_id(session, 0, number), rnic_buf(session->mr, request->data, 0), 0);
	request->expected = choose(session, wr);
	request->opcode = wr->opcode;
	request->length = wr->sge.length;
	brings_data = wr->opcode >= RNIC_OP_READ;
	request->signalled =
		brings_data || number % SIGNAL_EVERY == 0 || session_roll(&session->dice, 2);
	if (request->signalled)
		wr->flags |= RNIC_WR_SIGNALED;
	if (brings_data)
		most_pieces = wr->opcode == RNIC_OP_READ ? session->host->info.max_read_sge : 1;
	else if (wr->sge.length <= MAX_INLINE && session_roll(&session->dice, 2))
		wr->flags |= RNIC_WR_INLINE;
	listed = cut(session, wr->sge, most_pieces, pieces);
	if (listed > 1)
		rnic_wr_set_list(wr, pieces, listed);
}

void
session_post(struct session *session)
{
	struct rnic_sge pieces[SESSION_DEPTH][SESSION_MAX_SGE];
	struct rnic_wr wr[SESSION_DEPTH];
	uint32_t room = session->done + SESSION_DEPTH - session->posted;
	uint16_t count = session_roll(&session->dice, room + 1), taken;

	session_post_receives(session);
	for (uint16_t i = 0; i < count; i++)
		prepare(session, session->posted + i, &wr[i], pieces[i]);
	taken = count ? rnic_send_burst(session->qp, wr, count) : 0;
	check_taken(session, taken, count);
	session->posted += taken;
	/* What was not taken has been counted as sent, so nothing may follow it. */
	session->closing |= taken < count;
}

static void
check_pattern(struct session *session, const char *what, const uint8_t *data, uint32_t length,
	      uint32_t in_stream, uint64_t number)
{
	size_t wrong = perf_pattern_check(data, length, in_stream, number);

	if (wrong < length)
		session_fail(session, "byte %zu of %u is wrong in %s %" PRIu64, wrong, length, what,
			     number);
	session->host->totals.bytes += length;
}

static void
complete_receive(struct session *session, const struct rnic_wc *wc)
{
	uint32_t number = session->recvs_done++, theirs = stream(session, false, true);
	uint32_t length = length_of(session, theirs, number);

	if (number == session->recvs_posted || (wc->id & ID_NUMBER) != (number & ID_NUMBER))
		session_fail(session, "receive %" PRIu64 " completed in place of %u",
			     wc->id & ID_NUMBER, number);
	if (wc->status != RNIC_STATUS_OK) {
		session->recv_failed = true;
		return;
	}
	if (session->recv_failed || number >= session->messages)
		session_fail(session, "receive %u succeeded after a failure, or the end", number);
	if (wc->length != length || ((wc->flags & RNIC_WC_IMM) && wc->imm != number))
		session_fail(session, "message %u has %u bytes for %u, or the wrong operand %u",
			     number, wc->length, length, wc->imm);
	check_pattern(session, "message",
		      session->memory + session_slot(session, AREA_INBOX, number), length, theirs,
		      number);
	session->received++;
}

/* Passes over the requests before `end`, which must be those that succeed in silence. */
static void
check_silent(const struct session *session, uint32_t end)
{
	for (uint32_t number = session->done; number != end; number++) {
		if (session->send_failed || session->requests[number % SESSION_DEPTH].signalled)
			session_fail(session, "request %u gave no completion", number);
	}
}

static void
complete_request(struct session *session, const struct rnic_wc *wc)
{
	uint32_t number = session->done + (((uint32_t)wc->id - session->done) & ID_NUMBER);
	const struct session_request *request = &session->requests[number % SESSION_DEPTH];

	if (number >= session->posted)
		session_fail(session, "request %" PRIu64 " completed, but %u to %u are outstanding",
			     wc->id & ID_NUMBER, session->done, session->posted);
	check_silent(session, number);
	session->host->totals.requests += number + 1 - session->done;
	session->done = number + 1;
	if (wc->opcode != request->opcode)
		session_fail(session, "a %s completed as a %s", rnic_opcode_name(request->opcode),
			     rnic_opcode_name(wc->opcode));
	if (wc->status != RNIC_STATUS_OK) {
		session->send_failed = true;
	} else if (session->send_failed || !request->signalled) {
		session_fail(session, "request %u succeeded after a failure, or unasked", number);
	} else if (request->opcode == RNIC_OP_READ) {
		check_pattern(session, "READ", request->data, request->length,
			      stream(session, true, false), request->expected);
	} else if (request->opcode > RNIC_OP_READ &&
		   memcmp(request->data, &request->expected, sizeof(request->expected)) != 0) {
		session_fail(session, "atomic %u found the wrong value", number);
	}
}

void
session_complete(struct session *session, const struct rnic_wc *wc)
{
	if (!session->qp || wc->qp_num != rnic_qp_num(session->qp))
		session_fail(session, "QP %u gave a completion after it was destroyed", wc->qp_num);
	if (wc->id & ID_RECEIVE)
		complete_receive(session, wc);
	else
		complete_request(session, wc);
}

void
session_check_all_completed(const struct session *session)
{
	check_silent(session, session->posted);
	if (session->recvs_done != session->recvs_posted)
		session_fail(session, "receive %u gave no completion", session->recvs_done);
}
