/* SPDX-License-Identifier: BSD-3-Clause
 * cxgb4's arithmetic: BAR2 and queue ids for each page size, rings, page lists and MTUs.
 */

#include <rte_bitops.h>

#include "check.h"
#include "cxgb4/conn.h"
#include "internal.h"

#define KIB 1024

static struct cxgb4_bar2
bar2(size_t card_page, uint32_t density)
{
	return (struct cxgb4_bar2){{.size = UINT64_C(1) << 32},
				   rte_log2_u32(card_page),
				   rte_log2_u32(density),
				   rte_log2_u32(density)};
}

static void
mask_covers_a_host_page(void **state __rte_unused)
{
	static const struct {
		uint32_t host_kib, card_kib, density, mask;
	} rows[] = {{4, 4, 1, 0},    {4, 4, 8, 7},   {16, 4, 8, 31},
		    {64, 4, 8, 127}, {64, 64, 8, 7}, {16, 16, 8, 7}};

	for (size_t i = 0; i < RTE_DIM(rows); i++) {
		struct cxgb4_bar2 bar = bar2(rows[i].card_kib * KIB, rows[i].density);
		uint32_t mask;

		assert_int_equal(cxgb4_qid_mask(&bar, rows[i].host_kib * KIB, &mask), 0);
		assert_int_equal(mask, rows[i].mask);
	}
}

static void
unusable_geometry_is_refused(void **state __rte_unused)
{
	struct cxgb4_bar2 large = bar2(64 * KIB, 8), usual = bar2(4 * KIB, 8), uneven = usual;
	struct cxgb4_range ids = {1024, 3072}, usable;

	uneven.ingress_shift++;
	assert_fails(cxgb4_rdma_qids(&large, 4 * KIB, ids, ids, &usable), EINVAL,
		     "pages of 64 KiB");
	assert_fails(cxgb4_rdma_qids(&uneven, 4 * KIB, ids, ids, &usable), EINVAL,
		     "8 QPs but 16 CQs");
	assert_fails(
		cxgb4_rdma_qids(&usual, 4 * KIB, ids, (struct cxgb4_range){1024, 2048}, &usable),
		EINVAL, "ranges of QP and CQ ids differ");
	assert_fails(
		cxgb4_rdma_qids(&usual, 4 * KIB, ids, (struct cxgb4_range){2048, 3072}, &usable),
		EINVAL, "ranges of QP and CQ ids differ");
	ids.size = 100;
	assert_fails(cxgb4_rdma_qids(&usual, 64 * KIB, ids, ids, &usable), EINVAL, "no ids");
}

static void
ids_fill_whole_host_pages(void **state __rte_unused)
{
	static const struct {
		uint32_t host_kib;
		struct cxgb4_range given, usable;
	} rows[] = {
		{4, {1030, 1000}, {1032, 992}},     {16, {1030, 1000}, {1056, 960}},
		{64, {1030, 1000}, {1152, 768}},    {4, {0, 64}, {8, 56}},
		{4, {1024, 100000}, {1024, 64512}}, /* a request has 16 bits for a CQ */
	};
	struct cxgb4_bar2 bar = bar2(4 * KIB, 8);
	struct cxgb4_range usable;

	for (size_t i = 0; i < RTE_DIM(rows); i++) {
		assert_int_equal(cxgb4_rdma_qids(&bar, rows[i].host_kib * KIB, rows[i].given,
						 rows[i].given, &usable),
				 0);
		assert_memory_equal(&usable, &rows[i].usable, sizeof(usable));
	}
	bar.bar.size = 1 << 20;
	assert_int_equal(cxgb4_rdma_qids(&bar, 4 * KIB, rows[4].given, rows[4].given, &usable), 0);
	assert_int_equal(usable.start + usable.size, 2048);
}

/* The host's page size has no part in an address. */
static void
doorbells_follow_the_cards_pages(void **state __rte_unused)
{
	static const struct {
		uint32_t card_kib, density, qid, segment, field;
	} rows[] = {
		{4, 8, 1033, 0x81080, 0},       {4, 64, 1055, 0x10f80, 0},
		{4, 64, 1056, 0x10000, 32},     {4, 1, 1033, 0x409000, 0},
		{16, 8, 1033, 0x204080, 0},     {16, 256, 1152, 0x10000, 128},
		{64, 8, 1033, 0x810080, 0},     {64, 1024, 1535, 0x1ff80, 0},
		{64, 1024, 1536, 0x10000, 512},
	};
	struct cxgb4_doorbell db;
	struct cxgb4_bar2 bar;

	for (size_t i = 0; i < RTE_DIM(rows); i++) {
		bar = bar2(rows[i].card_kib * KIB, rows[i].density);
		assert_int_equal(cxgb4_egress_doorbell(&bar, rows[i].qid, &db), 0);
		assert_int_equal(db.offset, rows[i].segment + 8);
		assert_int_equal(db.qid, rows[i].field << 15);
		assert_int_equal(cxgb4_ingress_doorbell(&bar, rows[i].qid, &db), 0);
		assert_int_equal(db.offset, rows[i].segment + 20);
		assert_int_equal(db.qid, rows[i].field << 16);
	}
	bar.bar.size = 0x10000;
	assert_fails(cxgb4_egress_doorbell(&bar, 1024, &db), ERANGE, "outside the card's BAR2");
}

static void
rings_hold_their_depth_and_fit_the_card(void **state __rte_unused)
{
	struct rnic_qp_conf conf = {.max_send_sge = T4_MAX_SEND_SGE,
				    .max_recv_sge = T4_MAX_RECV_SGE};

	for (uint32_t depth = 1; depth <= CXGB4_MAX_QP_DEPTH; depth++) {
		conf.send_depth = conf.recv_depth = depth;
		assert_in_range(cxgb4_ring_slots(&conf, RNIC_SIDE_SEND),
				depth * T4_SQ_NUM_SLOTS + 1, SGE_MAX_EQ_SIZE - 2);
		assert_in_range(cxgb4_ring_slots(&conf, RNIC_SIDE_RECV),
				depth * T4_RQ_NUM_SLOTS + 1, SGE_MAX_EQ_SIZE - 2);
	}
	for (uint32_t depth = 1; depth <= CXGB4_MAX_CQ_DEPTH; depth++) {
		uint32_t entries = cxgb4_cq_entries(depth);

		assert_int_equal((entries + 1) % 16, 0);
		assert_in_range(entries + 1, 64, SGE_MAX_IQ_SIZE);
		assert_in_range(cxgb4_cq_credit_batch(entries), 1, T4_MAX(GTS_CIDXINC));
		assert_true(cxgb4_cq_room(entries) >= RTE_MIN(2 * depth + 1, depth + 4000));
	}
}

/* Everything that the library and the driver allocate for a connected QP, but for its rings. */
static void
qp_costs_4_kib_and_32_bytes_an_entry(void **state __rte_unused)
{
	static const uint32_t depths[] = {1, 2, 127, 128, 129, 1025, 4097, CXGB4_MAX_QP_DEPTH};
	size_t fixed = sizeof(struct cxgb4_qp) + sizeof(struct rnic_qp_history) +
		       sizeof(struct cxgb4_conn) + sizeof(struct rnic_qp_slot) * RNIC_SIDES;
	size_t allocator = 3 * 2 * RTE_CACHE_LINE_SIZE; /* the most that those three can waste */
	struct rnic_hw_cq cq = {0};

	for (size_t i = 0; i < RTE_DIM(depths); i++) {
		struct rnic_hw_qp qp = {.qp.conf = rnic_qp_defaults(&cq.cq)};
		size_t records;

		qp.qp.conf.recv_cq = &cq.cq;
		qp.qp.conf.send_depth = qp.qp.conf.recv_depth = depths[i];
		assert_int_equal(rnic_hw_qp_init(&qp), 0);
		records = (qp.wq[0].mask + 1 + qp.wq[1].mask + 1) * sizeof(struct rnic_wq_entry);
		assert_in_range(fixed + allocator + records, 0, 4 * KIB + 32 * 2 * depths[i]);
		rnic_hw_qp_fini(&qp, &(struct rnic_qp_table){0});
	}
}

static void
pages_are_as_large_as_both_addresses_allow(void **state __rte_unused)
{
	const uint64_t mib = 1 << 20, va = UINT64_C(0x7f0040000000);

	assert_int_equal(cxgb4_page_shift(va + 1, 1, 4096), 12);
	assert_int_equal(cxgb4_page_shift(va, 0, 8 * mib), 21);
	assert_int_equal(cxgb4_page_shift(va, 2 * mib, 1024 * mib), 21);
	assert_int_equal(cxgb4_page_shift(va, 4096, 1024 * mib), 12);
	assert_int_equal(cxgb4_page_shift(va, 16 * KIB, 1024 * mib), 14);
	assert_int_equal(cxgb4_page_shift(va, 64 * KIB, 1024 * mib), 16);
	/* A 1 GiB hugepage is more than the card's largest page. */
	assert_int_equal(cxgb4_page_shift(va, 0, 5120 * mib), 27);
}

static void
mtu_is_the_largest_with_aligned_payload(void **state __rte_unused)
{
	static const uint16_t mtus[NMTUS] = {88,   256,  512,  576,  808,  1024, 1280, 1488,
					     1500, 2002, 2048, 4096, 4352, 8192, 9000, 9600};
	static const uint16_t rows[][3] = {{1500, 40, 1488}, {1500, 60, 1500}, {9000, 40, 9000},
					   {9600, 40, 9600}, {2002, 40, 2002}, {68, 40, 88},
					   {1499, 40, 1488}};

	for (size_t i = 0; i < RTE_DIM(rows); i++)
		assert_int_equal(mtus[cxgb4_mtu_index(mtus, rows[i][0], rows[i][1])], rows[i][2]);
}

static void
random_slots_are_each_given_once(void **state __rte_unused)
{
	struct rnic_slots slots;
	bool seen[200] = {false};
	uint32_t number, last = 0, ascending = 0;

	assert_int_equal(rnic_slots_init(&slots, RTE_DIM(seen)), 0);
	assert_true(rnic_slots_take(&slots, 70));
	assert_false(rnic_slots_take(&slots, 70));
	for (uint32_t i = 0; i < RTE_DIM(seen) - 4; i++, last = number) {
		assert_true(rnic_slots_take_any(&slots, 3, &number));
		assert_in_range(number, 3, RTE_DIM(seen) - 1);
		assert_false(seen[number] || number == 70);
		seen[number] = true;
		ascending += number == last + 1;
	}
	assert_in_range(ascending, 0, RTE_DIM(seen) / 2);
	assert_false(rnic_slots_take_any(&slots, 3, &number));
	rnic_slots_give(&slots, 70);
	assert_true(rnic_slots_take_any(&slots, 3, &number));
	assert_int_equal(number, 70);
	rnic_slots_fini(&slots);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(mask_covers_a_host_page),
		cmocka_unit_test(unusable_geometry_is_refused),
		cmocka_unit_test(ids_fill_whole_host_pages),
		cmocka_unit_test(doorbells_follow_the_cards_pages),
		cmocka_unit_test(rings_hold_their_depth_and_fit_the_card),
		cmocka_unit_test(qp_costs_4_kib_and_32_bytes_an_entry),
		cmocka_unit_test(pages_are_as_large_as_both_addresses_allow),
		cmocka_unit_test(mtu_is_the_largest_with_aligned_payload),
		cmocka_unit_test(random_slots_are_each_given_once),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
