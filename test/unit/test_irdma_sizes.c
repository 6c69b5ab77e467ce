/* SPDX-License-Identifier: BSD-3-Clause
 * The sizes of the E810's queues, by the rules of Linux's irdma/uk.c. test/bench/cost/irdma_sizes.c
 * compares them with libirdma's over the whole range.
 */

#include "check.h"
#include "irdma/datapath.h"

#define SQ RNIC_SIDE_SEND
#define RQ RNIC_SIDE_RECV

static bool
size_ring(enum rnic_side side, uint32_t depth, uint32_t sges, uint32_t inline_bytes,
	  struct irdma_ring_size *size)
{
	return irdma_size_ring(&icrdma_queue_limits, side, depth, sges, inline_bytes, size);
}

static void
rings_have_the_sizes_of_linux(void **state __rte_unused)
{
	static const struct {
		enum rnic_side side;
		uint32_t depth, sges, inline_bytes;
		struct irdma_ring_size size; /* zero if it is refused */
	} rows[] = {
		{SQ, 1, 1, 0, {1, 512, 127}},
		{SQ, 128, 1, 0, {1, 1024, 383}},
		{SQ, 128, 1, 40, {2, 1024, 191}},
		{SQ, 128, 7, 0, {3, 2048, 223}},
		{SQ, 16255, 1, 0, {1, 32768, 16255}},
		{SQ, 16256, 1, 0},
		{RQ, 1, 1, 0, {0, 8, 7}},
		{RQ, 128, 1, 0, {0, 256, 255}},
		{RQ, 32767, 1, 0, {0, 32768, 32767}},
		{RQ, 32768, 1, 0},
		{SQ, 1, 14, 0},
		{RQ, 1, 14, 0},
		{SQ, 1, 1, 102},
		/* These would wrap to a small ring if they were shifted first. */
		{SQ, 0x80000001, 1, 0},
		{SQ, 0x20000000, 13, 0},
		{RQ, UINT32_MAX, 1, 0},
	};

	for (size_t i = 0; i < RTE_DIM(rows); i++) {
		struct irdma_ring_size size;
		bool granted = size_ring(rows[i].side, rows[i].depth, rows[i].sges,
					 rows[i].inline_bytes, &size);

		assert_int_equal(granted, rows[i].size.quanta != 0);
		if (granted)
			assert_memory_equal(&size, &rows[i].size, sizeof(size));
	}
}

static void
the_shift_follows_buffers_and_inline_bytes(void **state __rte_unused)
{
	static const uint32_t rows[][4] = {
		/* buffers, inline bytes, the SQ's shift, the RQ's */
		{0, 8, 0, 0},  {0, 9, 1, 0}, {1, 0, 1, 0},    {2, 39, 1, 1},
		{2, 40, 2, 1}, {3, 0, 2, 1}, {4, 0, 2, 2},    {6, 101, 2, 2},
		{7, 0, 3, 2},  {8, 0, 3, 3}, {13, 101, 3, 3},
	};

	for (size_t i = 0; i < RTE_DIM(rows); i++) {
		struct irdma_ring_size sq, rq;

		assert_true(size_ring(SQ, 1, rows[i][0], rows[i][1], &sq));
		assert_true(size_ring(RQ, 1, rows[i][0], rows[i][1], &rq));
		assert_int_equal(sq.shift, rows[i][2]);
		assert_int_equal(rq.shift, rows[i][3]);
	}
}

static void
one_block_holds_both_rings_and_the_shadow_area(void **state __rte_unused)
{
	struct rnic_qp_conf conf = {
		.send_depth = 128, .recv_depth = 1, .max_send_sge = 1, .max_recv_sge = 1};
	struct irdma_qp_layout layout;

	assert_true(irdma_lay_out_qp(&icrdma_queue_limits, &conf, &layout));
	assert_int_equal(layout.rq_offset, 1024 * 32);
	assert_int_equal(layout.shadow_offset, 1024 * 32 + 4096);
	assert_int_equal(layout.bytes, layout.shadow_offset + 64);
}

static void
the_reported_limits_hold_together(void **state __rte_unused)
{
	struct rnic_dev_info info = {0};
	struct irdma_ring_size size;

	irdma_describe_queues(&icrdma_queue_limits, &info);
	assert_true(size_ring(SQ, info.max_send_depth, info.max_send_sge, info.max_inline, &size));
	assert_int_equal(size.usable, info.max_send_depth);
	assert_true(size_ring(RQ, info.max_recv_depth, info.max_recv_sge, 0, &size));
	assert_int_equal(size.usable, info.max_recv_depth);
	assert_in_range(irdma_cq_slots(info.max_cq_depth), IRDMA_MAX_CQ_SIZE - 1,
			IRDMA_MAX_CQ_SIZE);
}

static void
a_cq_has_two_slots_for_each_entry_and_a_spare(void **state __rte_unused)
{
	assert_int_equal(irdma_cq_slots(1), 10);
	assert_int_equal(irdma_cq_slots(4), 10);
	assert_int_equal(irdma_cq_slots(1024), 2050);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(rings_have_the_sizes_of_linux),
		cmocka_unit_test(the_shift_follows_buffers_and_inline_bytes),
		cmocka_unit_test(one_block_holds_both_rings_and_the_shadow_area),
		cmocka_unit_test(the_reported_limits_hold_together),
		cmocka_unit_test(a_cq_has_two_slots_for_each_entry_and_a_spare),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
