/* SPDX-License-Identifier: BSD-3-Clause
 * Keys, rights and bounds. Whatever is wrong, no byte may change.
 */

#include "cases.h"

/* The region under test lies inside the end's buffer, with room on both sides. */
#define START  ((size_t)4100 + 4)
#define LENGTH (12 * KIB)

enum flaw {
	WRONG_KEY,
	OTHER_DOMAIN,
	NO_RIGHT,
	PAST_THE_END,
	LONG_PAST_THE_END,
	BEFORE_THE_START,
	ADDRESS_WRAPS,
	DEREGISTERED,
	REGISTERED_AGAIN,
};

/* Bytes that a request names, and the keys that it names them by. */
struct access {
	uintptr_t addr;
	uint32_t length;
	uint32_t lkey, rkey;
};

/* An access to the end's memory that is right but for the flaw. `rights` are those it needs. */
static struct access
flawed_access(struct end *end, enum flaw flaw, unsigned int rights)
{
	struct rnic_pd *pd = flaw == OTHER_DOMAIN ? new_pd(end->side) : end->pd;
	unsigned int granted = flaw == NO_RIGHT ? ACCESS_ALL & ~rights : ACCESS_ALL;
	const struct rnic_mr *mr = new_mr(pd, end->buf + START, LENGTH, granted);
	struct access access = {(uintptr_t)mr->addr, 8, mr->lkey, mr->rkey};

	switch (flaw) {
	case WRONG_KEY:
		access.lkey ^= 0x5a5a5a5a;
		access.rkey ^= 0x5a5a5a5a;
		break;
	case PAST_THE_END:
		access.addr += LENGTH - (rights == RNIC_ACCESS_REMOTE_ATOMIC ? 0 : 7);
		break;
	case LONG_PAST_THE_END:
		access.length = LENGTH + 1;
		break;
	case BEFORE_THE_START:
		access.addr -= rights == RNIC_ACCESS_REMOTE_ATOMIC ? 8 : 1;
		break;
	case ADDRESS_WRAPS:
		access.addr = -(uintptr_t)8;
		break;
	case DEREGISTERED:
		release(mr);
		break;
	case REGISTERED_AGAIN:
		release(mr);
		new_mr(pd, end->buf + START, LENGTH, granted);
		break;
	default:
		break;
	}
	return access;
}

static unsigned int
right_for(enum rnic_opcode opcode)
{
	if (opcode == RNIC_OP_READ)
		return RNIC_ACCESS_REMOTE_READ;
	return is_fetch(opcode) ? RNIC_ACCESS_REMOTE_ATOMIC : RNIC_ACCESS_REMOTE_WRITE;
}

static void
flawed_remote(enum rnic_opcode opcode, bool heap)
{
	struct pair p = connected_pair(&(struct setup){.heap = heap});
	struct access access = flawed_access(p.b, suite.variant, right_for(opcode));
	struct rnic_wr wr = request(p.a, opcode, 1, 0, access.length);
	struct end *source = opcode == RNIC_OP_READ ? p.b : p.a, *target = source->peer;

	step("%s of %s memory", rnic_opcode_name(opcode), heap ? "ordinary" : "allocated");
	fill(source->buf, source->length, 1);
	wr.remote_addr = access.addr;
	wr.rkey = access.rkey;
	expect_remote_failure(p.a, wr, RNIC_STATUS_REMOTE_ACCESS);
	/* An iWARP WRITE is checked segment by segment, and a READ may be asked for in pieces. */
	if (suite.variant == LONG_PAST_THE_END && opcode == RNIC_OP_READ)
		memset(target->buf, GUARD, LENGTH);
	else if (suite.variant == LONG_PAST_THE_END && is_iwarp())
		memset(target->buf + START, GUARD, LENGTH);
	expect_untouched(target->buf, target->length);
	expect_filled(source->buf, source->length, 1);
}

static void
remote_write(void)
{
	flawed_remote(RNIC_OP_WRITE, false);
	if (!suite.light)
		flawed_remote(RNIC_OP_WRITE, true);
}

static void
remote_read(void)
{
	flawed_remote(RNIC_OP_READ, false);
}

static void
remote_atomic(void)
{
	flawed_remote(RNIC_OP_FETCH_ADD, false);
}

static struct rnic_sge
flawed_buffer(struct end *end)
{
	const unsigned int writable = ACCESS_ALL & ~RNIC_ACCESS_REMOTE_READ;
	struct access access = flawed_access(end, suite.variant, writable);

	return (struct rnic_sge){(void *)access.addr, access.length, access.lkey};
}

static void
flawed_local(enum rnic_opcode opcode)
{
	struct pair p = connected_pair(NULL);
	struct end *source = opcode == RNIC_OP_READ ? p.b : p.a, *target = source->peer;
	struct rnic_wr wr = request(p.a, opcode, 1, 0, 0);

	step("%s", rnic_opcode_name(opcode));
	fill(source->buf, source->length, 1);
	wr.sge = flawed_buffer(p.a);
	post_recv(p.b, 1, buf_at(p.b, 0, p.b->length));
	expect_failure(p.a, wr, RNIC_STATUS_LOCAL_PROTECTION);
	expect_untouched(target->buf, target->length);
}

static void
local_source(void)
{
	flawed_local(RNIC_OP_SEND);
	flawed_local(RNIC_OP_WRITE);
}

static void
local_sink(void)
{
	flawed_local(RNIC_OP_READ);
}

static void
local_receive(void)
{
	struct pair p = connected_pair(NULL);

	fill(p.a->buf, 8, 1);
	post_recv(p.b, 1, flawed_buffer(p.b));
	expect_remote_failure(p.a, request(p.a, RNIC_OP_SEND, 1, 0, 8),
			      RNIC_STATUS_REMOTE_OPERATION);
	expect_receive_failure(p.b, 1, RNIC_STATUS_LOCAL_PROTECTION);
	expect_untouched(p.b->buf, p.b->length);
}

static void
edges_are_inside(void)
{
	struct pair p = connected_pair(NULL);
	uint8_t *local = p.a->buf + START, *remote = p.b->buf + START;
	const struct rnic_mr *ours = new_mr(p.a->pd, local, LENGTH, ACCESS_ALL);
	const struct rnic_mr *theirs = new_mr(p.b->pd, remote, LENGTH, ACCESS_ALL);

	for (int opcode = RNIC_OP_WRITE; opcode <= RNIC_OP_READ; opcode++) {
		if (!has(cap_of(opcode)))
			continue;
		step("%s", rnic_opcode_name(opcode));
		transfer(p.a, opcode, rnic_buf(ours, local, LENGTH), theirs, remote);
		transfer(p.a, opcode, rnic_buf(ours, local + LENGTH - 1, 1), theirs,
			 remote + LENGTH - 1);
	}
}

static void
one_right_is_enough(void)
{
	struct pair p = connected_pair(NULL);
	const struct rnic_mr *source = new_mr(p.a->pd, p.a->buf, 64, 0);
	const struct rnic_mr *mr;

	for (int opcode = RNIC_OP_WRITE; opcode <= RNIC_OP_FETCH_ADD; opcode++) {
		bool sends = opcode == RNIC_OP_SEND || opcode == RNIC_OP_SEND_IMM;
		struct rnic_wr wr = request(p.a, opcode, 1, 0, 8);

		if (!has(cap_of(opcode)))
			continue;
		step("%s", rnic_opcode_name(opcode));
		mr = new_mr(p.b->pd, p.b->buf, 64,
			    sends ? RNIC_ACCESS_LOCAL_WRITE : right_for(opcode));
		aim(&wr, mr, p.b->buf);
		if (cap_of(opcode) == RNIC_CAP_ATOMIC)
			perform(p.a, wr);
		else
			transfer(p.a, opcode,
				 rnic_buf(is_fetch(opcode) ? p.a->mr : source, p.a->buf, 64), mr,
				 p.b->buf);
	}
	step("a receive into a region with the right to remote writes alone");
	mr = new_mr(p.b->pd, p.b->buf, 64, RNIC_ACCESS_REMOTE_WRITE);
	transfer(p.a, RNIC_OP_SEND, buf_at(p.a, 0, 64), mr, p.b->buf);
	if (!has(RNIC_CAP_READ))
		return;
	step("a READ into a region with the right to local writes alone");
	mr = new_mr(p.a->pd, p.a->buf, 64, RNIC_ACCESS_LOCAL_WRITE);
	transfer(p.a, RNIC_OP_READ, rnic_buf(mr, p.a->buf, 64), p.b->mr, p.b->buf);
}

/* A driver that remembers keys it has seen must forget them. */
static void
used_key_dies_with_its_region(void)
{
	struct pair p = connected_pair(NULL);
	struct end *owner = suite.variant == SIDE_A ? p.a : p.b;
	const struct rnic_mr *mr = new_mr(owner->pd, owner->buf, KIB, ACCESS_ALL);
	struct rnic_wr wr = request(p.a, RNIC_OP_WRITE, 1, 0, KIB);

	if (owner == p.a)
		wr.sge.lkey = mr->lkey;
	else
		wr.rkey = mr->rkey;
	fill(p.a->buf, KIB, 1);
	perform(p.a, wr);
	catch_up(p.a);
	release(mr);
	memset(p.b->buf, GUARD, KIB);
	expect_failure(p.a, wr,
		       owner == p.a ? RNIC_STATUS_LOCAL_PROTECTION : RNIC_STATUS_REMOTE_ACCESS);
	expect_untouched(p.b->buf, p.b->length);
}

/* clang-format off */
#define KEY_FLAWS(name, run, needs) \
	{name "_wrong_key", "A key that names no region fails", run, needs, WRONG_KEY}, \
	{name "_other_domain", "A key of another domain fails", run, needs, OTHER_DOMAIN}, \
	{name "_past_end", "Reaching past the end fails", run, needs, PAST_THE_END}, \
	{name "_before_start", "Reaching before the start fails", run, needs, BEFORE_THE_START}, \
	{name "_deregistered", "A deregistered key fails", run, needs, DEREGISTERED}

#define NEEDS_RIGHT(name, run, needs) \
	KEY_FLAWS(name, run, needs), \
	{name "_no_right", "A region without the right fails", run, needs, NO_RIGHT}

#define REMOTE_FLAWS(name, run, needs) \
	NEEDS_RIGHT(name, run, needs), \
	{name "_wraps", "An address that wraps fails", run, needs, ADDRESS_WRAPS}, \
	{name "_old_key", "An old key fails though its bytes are registered again", run, needs, \
	 REGISTERED_AGAIN}
/* clang-format on */

const struct test_case remote_key_cases[] = {
	{"edges", "A region's first and last bytes can be reached", edges_are_inside},
	{"one_right", "Each operation needs only its own right", one_right_is_enough},
	REMOTE_FLAWS("write", remote_write, 0),
	{"write_long", "A long WRITE that ends one byte too far fails", remote_write, 0,
	 LONG_PAST_THE_END},
	REMOTE_FLAWS("read", remote_read, RNIC_CAP_READ),
	{"read_long", "A long READ that ends one byte too far fails", remote_read, RNIC_CAP_READ,
	 LONG_PAST_THE_END},
	REMOTE_FLAWS("atomic", remote_atomic, RNIC_CAP_ATOMIC),
	{"used_key", "A key that has worked dies with its region", used_key_dies_with_its_region, 0,
	 SIDE_B},
	{0},
};

const struct test_case local_key_cases[] = {
	KEY_FLAWS("source", local_source, 0),
	NEEDS_RIGHT("receive", local_receive, 0),
	NEEDS_RIGHT("read", local_sink, RNIC_CAP_READ),
	{"used_key", "A key that has worked dies with its region", used_key_dies_with_its_region, 0,
	 SIDE_A},
	{0},
};
