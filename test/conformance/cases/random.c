/* SPDX-License-Identifier: BSD-3-Clause
 * Seeded random programs of posts, polls and errors, checked against a model of both memories.
 *
 * A program depends on the seed and the capabilities alone, and each request of a round has bytes
 * of its own. So its transcript is the same on any two correct devices of one transport.
 */

#include <stdarg.h>
#include <stdlib.h>

#include "cases.h"

#define MAX_BURST 12
#define SLOT      (6 * KIB)
#define SLOTS     (SIDES * MAX_BURST)
#define INLINE    32

struct planned {
	struct rnic_wr wr;
	struct rnic_sge list[2];
	uint32_t length;
};

struct program {
	unsigned short state[3];
	struct end *ends[SIDES];
	uint8_t *model[SIDES];
	struct planned plan[SIDES][MAX_BURST];
	uint32_t count[SIDES];
	uint64_t next_id;
};

static uint32_t
below(struct program *program, uint32_t bound)
{
	return (uint32_t)nrand48(program->state) % bound;
}

static __attribute__((format(printf, 1, 2))) void
record(const char *format, ...)
{
	va_list args;

	if (suite.transcript == NULL)
		return;
	va_start(args, format);
	vfprintf(suite.transcript, format, args);
	va_end(args);
}

static void
record_completion(const struct end *end, const struct rnic_wc *wc)
{
	record("%c: %s %" PRIu64 " %s", 'A' + end->side, rnic_opcode_name(wc->opcode), wc->id,
	       rnic_status_name(wc->status));
	if (wc->status == RNIC_STATUS_OK && (wc->opcode >= RNIC_OP_RECV || is_fetch(wc->opcode)))
		record(" length %u", wc->length);
	if (wc->status == RNIC_STATUS_OK && (wc->flags & RNIC_WC_IMM))
		record(" imm 0x%x", wc->imm);
	record("\n");
}

static const struct rnic_wc *
last_seen(const struct completions *list)
{
	return &list->entries[list->taken - 1];
}

static void
check_memory(const struct program *program)
{
	for (int side = 0; side < SIDES; side++) {
		const struct end *end = program->ends[side];
		uint64_t digest = 0;

		for (size_t i = 0; suite.transcript != NULL && i < end->length / 8; i++)
			digest = (digest ^ ((const uint64_t *)end->buf)[i]) * 0x100000001b3 + i;
		record("%c: memory %016" PRIx64 "\n", 'A' + side, digest);
		expect_same(end->buf, program->model[side], end->length);
	}
}

static enum rnic_opcode
choose_opcode(struct program *program)
{
	enum rnic_opcode opcode;

	do
		opcode = below(program, RNIC_OP_FETCH_ADD + 1);
	while (!has(cap_of(opcode)));
	return opcode;
}

static void
model_atomic(struct program *program, struct rnic_wr *wr, uint8_t *local, uint8_t *remote)
{
	uint64_t value;

	memcpy(&value, remote, 8);
	memcpy(local, &value, 8);
	wr->compare_add = value ^ below(program, 2);
	wr->swap = (uint64_t)below(program, INT32_MAX) << 24;
	if (wr->opcode == RNIC_OP_FETCH_ADD)
		value += wr->compare_add;
	else if (value == wr->compare_add)
		value = wr->swap;
	memcpy(remote, &value, 8);
}

/* Chooses a request, posts its receive, and gives it its effect in the model. */
static void
plan_request(struct program *program, enum side side, uint32_t index)
{
	static const uint32_t bounds[] = {2, INLINE + 1, 300, SLOT - 64};
	struct planned *planned = &program->plan[side][index];
	struct end *end = program->ends[side];
	enum rnic_opcode opcode = choose_opcode(program);
	bool atomic = cap_of(opcode) == RNIC_CAP_ATOMIC;
	uint32_t length = atomic ? 8 : below(program, bounds[below(program, COUNT_OF(bounds))]);
	size_t offset = (side * MAX_BURST + index) * SLOT + below(program, 8) * (atomic ? 8 : 7);
	uint8_t *local = program->model[side] + offset, *remote = program->model[!side] + offset;
	uint32_t cut = below(program, length + 1), form = below(program, 3);
	struct rnic_wr *wr = &planned->wr;

	planned->length = length;
	*wr = request(end, opcode, program->next_id++, offset, length);
	wr->flags = below(program, 16) & (RNIC_WR_FENCE | SIGNALED | RNIC_WR_INLINE);
	if (is_fetch(opcode) || length > MIN(INLINE, LIMIT(max_inline)))
		wr->flags &= ~RNIC_WR_INLINE;
	if (form == 0 && !is_fetch(opcode) && LIMIT(max_send_sge) >= 2) {
		planned->list[0] = buf_at(end, offset, cut);
		planned->list[1] = buf_at(end, offset + cut, length - cut);
		rnic_wr_set_list(wr, planned->list, 2);
	}
	if (takes_receive(opcode))
		post_recv(end->peer, wr->id, buf_at(end->peer, offset, length + form));

	if (atomic) {
		model_atomic(program, wr, local, remote);
	} else if (opcode == RNIC_OP_READ) {
		memcpy(local, remote, length);
	} else {
		fill(local, length, wr->id);
		memcpy(end->buf + offset, local, length);
		memcpy(remote, local, length);
	}
}

static void
post_round(struct program *program)
{
	uint32_t posted[SIDES] = {0};

	while (posted[SIDE_A] < program->count[SIDE_A] || posted[SIDE_B] < program->count[SIDE_B]) {
		enum side side = below(program, SIDES);
		uint32_t n = below(program, program->count[side] - posted[side] + 1);
		struct rnic_wr wr[MAX_BURST];

		for (uint32_t i = 0; i < n; i++)
			wr[i] = program->plan[side][posted[side]++].wr;
		post_patiently(program->ends[side], wr, n);
		if (below(program, 2))
			attend(program->ends[below(program, SIDES)]);
	}
}

static void
run_round(struct program *program)
{
	for (int side = 0; side < SIDES; side++) {
		program->count[side] = below(program, MAX_BURST + 1);
		for (uint32_t i = 0; i < program->count[side]; i++)
			plan_request(program, side, i);
	}
	post_round(program);

	for (int side = 0; side < SIDES; side++) {
		struct end *end = program->ends[side];

		for (uint32_t i = 0; i < program->count[side]; i++) {
			const struct planned *planned = &program->plan[side][i];

			if (planned->wr.flags & SIGNALED) {
				expect_sent(end, planned->wr.id, planned->wr.opcode);
				record_completion(end, last_seen(&end->sent));
			}
			if (takes_receive(planned->wr.opcode)) {
				expect_delivery(end->peer, planned->wr.id, &planned->wr,
						planned->length);
				record_completion(end->peer, last_seen(&end->peer->received));
			}
		}
	}
	catch_up(program->ends[SIDE_A]);
	catch_up(program->ends[SIDE_B]);
	check_memory(program);
}

/* Which requests beat an iWARP Terminate is a race, so only the receives are recorded. */
static void
end_in_error(struct program *program)
{
	struct end *end = program->ends[below(program, SIDES)];
	uint32_t receives = 1 + below(program, 5), flaw = suite.orderly ? 3 : below(program, 4);
	bool reads = (below(program, 2) || flaw == 2) && has(RNIC_CAP_READ);
	struct rnic_wr wr = request(end, reads ? RNIC_OP_READ : RNIC_OP_WRITE, 0, 0, 64);

	for (uint32_t n = 0; n < SIDES * receives; n++)
		post_recv(program->ends[n % SIDES], n / SIDES,
			  buf_at(program->ends[n % SIDES], 0, 8));
	record("%c: ends with flaw %u in a %s\n", 'A' + end->side, flaw,
	       rnic_opcode_name(wr.opcode));
	if (flaw == 0)
		wr.rkey ^= 0x5a5a5a5a;
	else if (flaw == 1)
		wr.remote_addr += end->length - 63;
	else if (flaw == 2)
		wr.sge.lkey ^= 0x5a5a5a5a;

	if (flaw < 2)
		expect_remote_failure(end, wr, RNIC_STATUS_REMOTE_ACCESS);
	else if (flaw == 2)
		expect_failure(end, wr, RNIC_STATUS_LOCAL_PROTECTION);
	for (int side = 0; side < SIDES; side++) {
		end = program->ends[side];
		OK(rnic_qp_drain(end->qp));
		for (uint32_t i = 0; i < receives; i++) {
			expect_recvs_flushed(end, i, 1);
			record_completion(end, last_seen(&end->received));
		}
	}
	check_memory(program);
}

static void
run_connection(struct program *program, uint32_t number)
{
	struct setup setup = {
		.send_depth = 1 + below(program, 2 * MAX_BURST),
		.send_sges = MIN(LIMIT(max_send_sge), 2),
		.length = SLOTS * SLOT,
	};
	struct pair p;

	setup.send_depth = MAX(setup.send_depth, 3);
	setup.two_cqs = below(program, 2);
	setup.heap = below(program, 2);
	p = connected_pair(&setup);
	program->ends[SIDE_A] = p.a;
	program->ends[SIDE_B] = p.b;
	for (int side = 0; side < SIDES; side++) {
		fill(program->model[side], setup.length, side);
		memcpy(program->ends[side]->buf, program->model[side], setup.length);
	}
	for (uint32_t round = 0; round < effort(25, 6); round++) {
		step("seed %" PRIu64 ", connection %u, round %u", suite.seed, number, round);
		record("connection %u, round %u\n", number, round);
		run_round(program);
	}
	step("seed %" PRIu64 ", the end of connection %u", suite.seed, number);
	end_in_error(program);
	release(p.b);
	release(p.a);
}

static void
random_program(void)
{
	struct program *program = scratch(1, sizeof(*program));

	program->state[0] = suite.seed >> 32;
	program->state[1] = suite.seed >> 16;
	program->state[2] = suite.seed;
	for (int side = 0; side < SIDES; side++)
		program->model[side] = scratch(SLOTS, SLOT);
	for (uint32_t number = 0; number < 6; number++)
		run_connection(program, number);
}

const struct test_case random_cases[] = {
	{"program", "Random posts, polls and errors give the completions and memory of a model",
	 random_program},
	{0},
};
