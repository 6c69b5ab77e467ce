/* SPDX-License-Identifier: BSD-3-Clause
 * The shm link's burst loops check each request of a run, and not only its first.
 */

#include <errno.h>

#include <rte_common.h>

#include "shm_end.h"

#define BURST  8
#define ODD    5 /* the request that differs */
#define LENGTH 13
#define SLOT   64

static struct end a, b;
static struct rnic_wr wrs[BURST];

static int
close_both(void **state __rte_unused)
{
	end_close(&a);
	end_close(&b);
	return 0;
}

/* Request n has the bytes n + 1, the immediate data n, and slot n at `b` as its target. */
static void
prepare_on(enum memory memory, enum rnic_qp_type type, enum rnic_opcode opcode)
{
	struct rnic_endpoint of_b;
	struct rnic_ah *ah = NULL;

	end_open(&a, memory, type);
	end_open(&b, memory, type);
	of_b = end_endpoint(&b);
	if (type == RNIC_QP_UD)
		assert_int_equal(rnic_ah_create(a.pd, &of_b, &ah), 0);
	else
		ends_connect(&a, &b);
	for (uint32_t i = 0; i < BURST; i++) {
		uint8_t *bytes = memset(a.bytes + i * SLOT, (int)i + 1, SLOT);

		rnic_prep_write(&wrs[i], i, rnic_buf(a.mr, bytes, LENGTH),
				(uintptr_t)b.bytes + i * SLOT, b.mr->rkey, RNIC_WR_SIGNALED);
		wrs[i].opcode = opcode;
		wrs[i].imm = i;
		if (ah)
			rnic_wr_set_ud(&wrs[i], ah, of_b.qp_num, 0);
	}
	/* The first datagram opens the lane. */
	if (ah) {
		post_recv(&b, SLOT);
		post(&a, &wrs[0]);
		expect(&a, RNIC_STATUS_OK);
		expect(&b, RNIC_STATUS_OK);
		memset(b.bytes, 0, SLOT);
	}
}

static void
prepare(enum rnic_qp_type type, enum rnic_opcode opcode)
{
	prepare_on(HEAP, type, opcode);
}

static void
post_receives(uint32_t odd_length)
{
	for (uint32_t i = 0; i < BURST; i++) {
		struct rnic_recv_wr wr;

		rnic_prep_recv(&wr, i,
			       rnic_buf(b.mr, b.bytes + i * SLOT, i == ODD ? odd_length : SLOT));
		assert_int_equal(rnic_recv_burst(b.qp, &wr, 1), 1);
	}
}

/* Only a poll's array takes runs, so `b` first takes its CQ back from the control thread. */
static void
exchange(struct rnic_wc *wc, int count)
{
	assert_int_equal(rnic_poll_burst(b.cq, wc, 1), 0);
	assert_int_equal(rnic_send_burst(a.qp, wrs, BURST), BURST);
	for (int got = 0, more; got < count; got += more) {
		more = rnic_poll_wait(b.cq, wc + got, (uint16_t)(count - got), PATIENCE_MS);
		assert_true(more > 0);
	}
}

static void
assert_slot_holds(uint32_t slot, uint32_t offset, uint32_t request)
{
	assert_memory_equal(b.bytes + slot * SLOT + offset, a.bytes + request * SLOT, LENGTH);
	assert_int_equal(b.bytes[slot * SLOT + offset + LENGTH], 0);
}

static void
expect_writes_to_stop_at_the_odd_one(enum rnic_status status)
{
	assert_int_equal(rnic_send_burst(a.qp, wrs, BURST), BURST);
	for (uint32_t i = 0; i < ODD; i++) {
		expect(&a, RNIC_STATUS_OK);
		assert_slot_holds(i, 0, i);
	}
	assert_int_equal(expect(&a, status).id, ODD);
	for (uint32_t i = ODD; i < BURST; i++)
		assert_null(memchr(b.bytes, (int)i + 1, REGION_SIZE));
}

static void
a_write_out_of_bounds_ends_its_run(void **state __rte_unused)
{
	prepare(RNIC_QP_RC, RNIC_OP_WRITE);
	wrs[ODD].remote_addr = (uintptr_t)b.bytes + REGION_SIZE - LENGTH + 1;
	expect_writes_to_stop_at_the_odd_one(RNIC_STATUS_REMOTE_ACCESS);
}

static void
a_write_with_another_key_ends_its_run(void **state __rte_unused)
{
	prepare(RNIC_QP_RC, RNIC_OP_WRITE);
	wrs[ODD].rkey ^= 1;
	expect_writes_to_stop_at_the_odd_one(RNIC_STATUS_REMOTE_ACCESS);
}

static void
each_write_has_its_own_immediate_data(void **state __rte_unused)
{
	struct rnic_wc wc[BURST];

	prepare(RNIC_QP_RC, RNIC_OP_WRITE_IMM);
	post_receives(0);
	exchange(wc, BURST);
	for (uint32_t i = 0; i < BURST; i++) {
		const struct rnic_wc right = {i,
					      end_endpoint(&b).qp_num,
					      .opcode = RNIC_OP_RECV_WRITE_IMM,
					      .flags = RNIC_WC_IMM,
					      .length = LENGTH,
					      .imm = i};

		assert_memory_equal(&wc[i], &right, sizeof(right));
		assert_slot_holds(i, 0, i);
	}
}

static void
a_short_receive_ends_a_run_of_sends(void **state __rte_unused)
{
	struct rnic_wc wc[BURST];

	prepare(RNIC_QP_RC, RNIC_OP_SEND_IMM);
	post_receives(LENGTH - 1);
	exchange(wc, BURST);
	for (uint32_t i = 0; i < ODD; i++) {
		assert_int_equal(wc[i].imm, i);
		assert_slot_holds(i, 0, i);
	}
	assert_int_equal(wc[ODD].status, RNIC_STATUS_LOCAL_LENGTH);
	assert_null(memchr(b.bytes, ODD + 1, REGION_SIZE));
}

static void
expect_all_datagrams_but_the_odd_one(void)
{
	struct rnic_wc wc[BURST];

	post_receives(SLOT);
	exchange(wc, BURST - 1);
	for (uint32_t i = 0; i < BURST - 1; i++) {
		assert_int_equal(wc[i].imm, i + (i >= ODD));
		assert_int_equal(wc[i].length, RNIC_GRH_SIZE + LENGTH);
		assert_int_equal(wc[i].src_qp_num, end_endpoint(&a).qp_num);
		assert_memory_equal(b.bytes + i * SLOT + 8, end_endpoint(&a).gid, 16);
		assert_slot_holds(i, RNIC_GRH_SIZE, wc[i].imm);
	}
}

static void
a_datagram_with_another_qkey_is_dropped_from_its_run(void **state __rte_unused)
{
	prepare(RNIC_QP_UD, RNIC_OP_SEND_IMM);
	wrs[ODD].remote_qkey = 1;
	expect_all_datagrams_but_the_odd_one();
}

static void
a_datagram_for_another_qp_leaves_its_run(void **state __rte_unused)
{
	prepare(RNIC_QP_UD, RNIC_OP_SEND_IMM);
	wrs[ODD].remote_qp_num++;
	expect_all_datagrams_but_the_odd_one();
}

static void
a_write_among_datagrams_is_refused(void **state __rte_unused)
{
	prepare(RNIC_QP_UD, RNIC_OP_SEND);
	rnic_prep_write(&wrs[ODD], 0, wrs[0].sge, 8, 0, 0);
	assert_int_equal(rnic_send_burst(a.qp, wrs, BURST), ODD);
	assert_int_equal(errno, EINVAL);
}

/* Slot n of `b` holds 100 + n, which request n fetches into slot n of `a`. */
static void
prepare_fetches(enum memory memory, enum rnic_opcode opcode)
{
	prepare_on(memory, RNIC_QP_RC, opcode);
	if (memory == SHARED)
		open_window(&a, end_target(&b));
	for (uint32_t i = 0; i < BURST; i++) {
		*(uint64_t *)(b.bytes + i * SLOT) = 100 + i;
		wrs[i].sge.length = sizeof(uint64_t);
		wrs[i].compare_add = opcode == RNIC_OP_CMP_SWAP ? 100 + i : 1000;
		wrs[i].swap = 1100 + i;
	}
}

static void
expect_fetches_to_stop_at_the_odd_one(enum rnic_status status)
{
	assert_int_equal(rnic_send_burst(a.qp, wrs, BURST), BURST);
	for (uint32_t i = 0; i < ODD; i++) {
		assert_int_equal(expect(&a, RNIC_STATUS_OK).id, i);
		assert_int_equal(*(uint64_t *)(a.bytes + i * SLOT), 100 + i);
	}
	assert_int_equal(expect(&a, status).id, ODD);
	for (uint32_t i = 0; i < BURST; i++) {
		bool changed = i < ODD && wrs[i].opcode != RNIC_OP_READ;

		assert_int_equal(*(uint64_t *)(b.bytes + i * SLOT), 100 + i + 1000 * changed);
		assert_true(i < ODD || a.bytes[i * SLOT] == i + 1);
	}
}

static void
a_read_out_of_bounds_ends_its_run(void **state)
{
	prepare_fetches(*state ? SHARED : HEAP, RNIC_OP_READ);
	wrs[ODD].remote_addr = (uintptr_t)b.bytes + REGION_SIZE - 7;
	expect_fetches_to_stop_at_the_odd_one(RNIC_STATUS_REMOTE_ACCESS);
}

static void
an_unaligned_atomic_ends_its_run(void **state)
{
	prepare_fetches(*state ? SHARED : HEAP, RNIC_OP_FETCH_ADD);
	wrs[ODD].remote_addr += 4;
	expect_fetches_to_stop_at_the_odd_one(RNIC_STATUS_REMOTE_INVALID);
}

static void
an_atomic_with_another_key_ends_its_run(void **state)
{
	prepare_fetches(*state ? SHARED : HEAP, RNIC_OP_CMP_SWAP);
	wrs[ODD].rkey ^= 1;
	expect_fetches_to_stop_at_the_odd_one(RNIC_STATUS_REMOTE_ACCESS);
}

/* The second buffer of the odd one runs past its region. */
static void
a_list_is_checked_to_its_end(void **state)
{
	struct rnic_sge lists[BURST][2];

	prepare_on(*state ? SHARED : HEAP, RNIC_QP_RC, RNIC_OP_WRITE);
	if (*state)
		open_window(&a, end_target(&b));
	for (uint32_t i = 0; i < BURST; i++) {
		lists[i][0] = rnic_buf(a.mr, wrs[i].sge.addr, LENGTH - 2);
		lists[i][1] =
			rnic_buf(a.mr, i == ODD ? a.bytes + REGION_SIZE - 1 : wrs[i].sge.addr, 2);
		rnic_wr_set_list(&wrs[i], lists[i], 2);
	}
	expect_writes_to_stop_at_the_odd_one(RNIC_STATUS_LOCAL_PROTECTION);
}

/* More than the ring holds, so most are taken from the send queue, across the ends of both. */
static void
queued_reads_each_get_their_own_bytes(void **state __rte_unused)
{
	const uint32_t length = 1000, count = REGION_SIZE / length;

	prepare(RNIC_QP_RC, RNIC_OP_READ);
	for (uint32_t i = 0; i < REGION_SIZE; i++)
		b.bytes[i] = (uint8_t)(i % 251);
	for (uint32_t posted = 0, done = 0; done < count; done++) {
		do {
			rnic_prep_read(
				wrs, posted, rnic_buf(a.mr, a.bytes + posted * length, length),
				(uintptr_t)b.bytes + posted * length, b.mr->rkey, RNIC_WR_SIGNALED);
		} while (posted < count && rnic_send_burst(a.qp, wrs, 1) && ++posted);
		assert_int_equal(expect(&a, RNIC_STATUS_OK).id, done);
	}
	assert_memory_equal(a.bytes, b.bytes, count * length);
}

#define ON_BOTH(name)                                            \
	CASE(name),                                              \
	{                                                        \
#name "_in_a_window", name, NULL, close_both, &a \
	}
#define CASE(name) cmocka_unit_test_teardown(name, close_both)

int
main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(a_write_out_of_bounds_ends_its_run),
		CASE(a_write_with_another_key_ends_its_run),
		CASE(each_write_has_its_own_immediate_data),
		CASE(a_short_receive_ends_a_run_of_sends),
		CASE(a_datagram_with_another_qkey_is_dropped_from_its_run),
		CASE(a_datagram_for_another_qp_leaves_its_run),
		CASE(a_write_among_datagrams_is_refused),
		ON_BOTH(a_read_out_of_bounds_ends_its_run),
		ON_BOTH(an_unaligned_atomic_ends_its_run),
		ON_BOTH(an_atomic_with_another_key_ends_its_run),
		ON_BOTH(a_list_is_checked_to_its_end),
		CASE(queued_reads_each_get_their_own_bytes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
