/* SPDX-License-Identifier: BSD-3-Clause
 * Atomics.
 */

#include "cases.h"

static uint64_t *
words(const struct end *end)
{
	return (uint64_t *)end->buf;
}

/* Acts on the peer's second word. Returns its old value. */
static uint64_t
atomic(struct end *end, enum rnic_opcode opcode, uint64_t compare_add, uint64_t swap)
{
	struct rnic_wr wr = request(end, opcode, 1, 8, 8);

	wr.compare_add = compare_add;
	wr.swap = swap;
	CHECK_EQ(perform(end, wr).length, 8);
	expect_untouched(end->peer->buf, 8);
	expect_untouched(end->peer->buf + 16, 8);
	return words(end)[1];
}

static void
fetch_add(void)
{
	struct pair p = connected_pair(&(struct setup){.heap = suite.variant});

	words(p.b)[1] = 0x01020304fffffffe;
	CHECK_EQ(atomic(p.a, RNIC_OP_FETCH_ADD, 3, 0), 0x01020304fffffffe);
	CHECK_EQ(atomic(p.a, RNIC_OP_FETCH_ADD, 0, 0), 0x0102030500000001);
	CHECK_EQ(atomic(p.a, RNIC_OP_FETCH_ADD, UINT64_MAX, 0), 0x0102030500000001);
	CHECK_EQ(words(p.b)[1], 0x0102030500000000);
}

static void
compare_and_swap(void)
{
	const uint64_t old = 0x1122334455667788, new = 0x0807060504030201;
	struct pair p = connected_pair(&(struct setup){.heap = suite.variant});

	words(p.b)[1] = old;
	CHECK_EQ(atomic(p.a, RNIC_OP_CMP_SWAP, old ^ UINT64_C(1) << 63, new), old);
	CHECK_EQ(atomic(p.a, RNIC_OP_CMP_SWAP, old ^ 1, new), old);
	CHECK_EQ(words(p.b)[1], old);
	CHECK_EQ(atomic(p.a, RNIC_OP_CMP_SWAP, old, new), old);
	CHECK_EQ(words(p.b)[1], new);
}

static void
add_many(void *shared, unsigned int index)
{
	struct end *end = ((struct pair *)shared)[index].a;
	struct rnic_wr wr[DEFAULT_DEPTH];
	uint64_t least = 0;

	for (uint32_t round = 0; round < effort(50, 3); round++) {
		for (uint32_t i = 0; i < DEFAULT_DEPTH; i++) {
			wr[i] = request(end, RNIC_OP_FETCH_ADD, i, 8 * i, 8);
			wr[i].compare_add = 1;
			aim(&wr[i], end->peer->mr, end->peer->buf);
		}
		post_burst(end, wr, DEFAULT_DEPTH);
		for (uint32_t i = 0; i < DEFAULT_DEPTH; i++) {
			expect_sent(end, i, RNIC_OP_FETCH_ADD);
			CHECK(words(end)[i] >= least);
			least = words(end)[i] + 1;
		}
	}
}

static void
no_update_is_lost(void)
{
	struct pair pairs[2];

	pairs[0] = connected_pair(NULL);
	pairs[1].a = new_end(SIDE_A, NULL);
	pairs[1].b = new_end(SIDE_B, &(struct setup){.sibling = pairs[0].b});
	connect_pair(pairs[1]);
	words(pairs[0].b)[0] = 0;
	run_threads(add_many, pairs, COUNT_OF(pairs));
	CHECK_EQ(words(pairs[0].b)[0], COUNT_OF(pairs) * effort(50, 3) * DEFAULT_DEPTH);
}

static void
result_takes_eight_bytes(void)
{
	struct pair p = connected_pair(NULL);
	struct rnic_wr wr = request(p.a, RNIC_OP_FETCH_ADD, 1, 0, 8);

	expect_post_refused(p.a, request(p.a, RNIC_OP_FETCH_ADD, 1, 0, 4), EINVAL);
	expect_post_refused(p.a, request(p.a, RNIC_OP_CMP_SWAP, 1, 0, 16), EINVAL);
	wr.flags |= RNIC_WR_INLINE;
	expect_post_refused(p.a, wr, EINVAL);
	expect_working(p);
}

static void
target_is_aligned(void)
{
	struct pair p = connected_pair(NULL);
	struct rnic_wr wr = request(p.a, RNIC_OP_FETCH_ADD, 1, 0, 8);

	wr.remote_addr += 4;
	expect_remote_failure(p.a, wr, RNIC_STATUS_REMOTE_INVALID);
	expect_untouched(p.b->buf, p.b->length);
}

const struct test_case atomic_cases[] = {
	{"fetch_add", "Fetch-and-add carries and wraps in 64 bits", fetch_add, RNIC_CAP_ATOMIC},
	{"fetch_add_heap", "The same holds for ordinary memory", fetch_add, RNIC_CAP_ATOMIC, true},
	{"cmp_swap", "Compare-and-swap compares all 64 bits", compare_and_swap, RNIC_CAP_ATOMIC},
	{"cmp_swap_heap", "The same holds for ordinary memory", compare_and_swap, RNIC_CAP_ATOMIC,
	 true},
	{"contended", "Two QPs on two threads lose no update", no_update_is_lost, RNIC_CAP_ATOMIC},
	{"length", "A result buffer of another length is refused", result_takes_eight_bytes,
	 RNIC_CAP_ATOMIC},
	{"misaligned", "A misaligned target is never changed", target_is_aligned, RNIC_CAP_ATOMIC},
	{0},
};
