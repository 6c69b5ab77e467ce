/* SPDX-License-Identifier: BSD-3-Clause
 * The sizes of the E810's and the X722's queues, by the rules of Linux's irdma/uk.c.
 * test/bench/cost/irdma_sizes.c compares them with libirdma's over the whole range.
 */

#include "check.h"
#include "irdma/datapath.h"

#define SQ RNIC_SIDE_SEND
#define RQ RNIC_SIDE_RECV

#define X722 (&i40iw_queue_limits)
#define E810 (&icrdma_queue_limits)

struct row {
	enum rnic_side side;
	uint32_t depth, sges, inline_bytes;
	struct irdma_ring_size size; /* zero if it is refused */
};

static void
check_rows(const struct irdma_queue_limits *limits, const struct row *rows, size_t count)
{
	for (const struct row *row = rows; row < rows + count; row++) {
		struct irdma_ring_size size;
		bool granted = irdma_size_ring(limits, row->side, row->depth, row->sges,
					       row->inline_bytes, &size);

		assert_int_equal(granted, row->size.quanta != 0);
		if (granted)
			assert_memory_equal(&size, &row->size, sizeof(size));
	}
}

static void
the_e810_has_the_sizes_of_linux(void **state __rte_unused)
{
	static const struct row rows[] = {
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

	check_rows(E810, rows, RTE_DIM(rows));
}

static void
the_x722_counts_inline_bytes_towards_its_sq(void **state __rte_unused)
{
	static const struct row rows[] = {
		/* The small entry needs both: one buffer, and at most 16 bytes. */
		{SQ, 3, 1, 16, {0, 512, 254}},
		{SQ, 100, 1, 17, {1, 512, 127}},
		{SQ, 100, 2, 0, {1, 512, 127}},
		{SQ, 100, 3, 48, {1, 512, 127}},
		{SQ, 128, 1, 16, {0, 512, 254}},
		{SQ, 128, 1, 17, {1, 1024, 383}},
		/* Too much is refused, and not clamped. */
		{SQ, 100, 4, 49},
		{SQ, 100, 4, 0},
		{SQ, 100, 1, 49},
		/* The limit is 2,048 quanta, of which 258 are reserved. */
		{SQ, 895, 2, 0, {1, 2048, 895}},
		{SQ, 896, 2, 0},
		{SQ, 896, 1, 17},
		{SQ, 1023, 2, 0},
		{SQ, 1024, 2, 0},
		{SQ, 1790, 1, 16, {0, 2048, 1790}},
		{SQ, 1791, 1, 0},
		{SQ, 2048, 1, 0},
		{SQ, 0x80000001, 2, 0},
		/* Receives are 128 bytes apart, whatever the buffers and the inline bytes. */
		{RQ, 1, 1, 0, {2, 32, 7}},
		{RQ, 100, 1, 48, {2, 512, 127}},
		{RQ, 100, 3, 0, {2, 512, 127}},
		{RQ, 100, 4, 0},
		{RQ, 4095, 3, 0, {2, 16384, 4095}},
		{RQ, 4096, 1, 0},
		{RQ, 0x40000000, 1, 0},
	};

	check_rows(X722, rows, RTE_DIM(rows));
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

		assert_true(irdma_size_ring(E810, SQ, 1, rows[i][0], rows[i][1], &sq));
		assert_true(irdma_size_ring(E810, RQ, 1, rows[i][0], rows[i][1], &rq));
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
the_reported_limits_hold_together(void **state)
{
	const struct irdma_queue_limits *limits = *state;
	struct rnic_dev_info info = {0};
	struct irdma_ring_size size;

	irdma_describe_queues(limits, &info);
	assert_true(irdma_size_ring(limits, SQ, info.max_send_depth, info.max_send_sge,
				    info.max_inline, &size));
	assert_int_equal(size.usable, info.max_send_depth);
	assert_true(irdma_size_ring(limits, RQ, info.max_recv_depth, info.max_recv_sge, 0, &size));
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
		cmocka_unit_test(the_e810_has_the_sizes_of_linux),
		cmocka_unit_test(the_x722_counts_inline_bytes_towards_its_sq),
		cmocka_unit_test(the_shift_follows_buffers_and_inline_bytes),
		cmocka_unit_test(one_block_holds_both_rings_and_the_shadow_area),
		cmocka_unit_test_prestate(the_reported_limits_hold_together, (void *)X722),
		cmocka_unit_test_prestate(the_reported_limits_hold_together, (void *)E810),
		cmocka_unit_test(a_cq_has_two_slots_for_each_entry_and_a_spare),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
