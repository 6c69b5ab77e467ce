/* SPDX-License-Identifier: BSD-3-Clause
 * The emulated E810 is strict, has the chip's ways, and fails on request.
 */
#include "e810_host.h"

#define SIZE      16 /* of every message */
#define OTHER_KEY 0x5600
#define TEXT      "fifteen letters"

/* clang-format off */
#define FRAGMENT(key, at) {IRDMAQPSQ_FRAG_STAG, key}, {IRDMAQPSQ_FRAG_TO, at}, {IRDMAQPSQ_FRAG_LEN, SIZE}
#define TARGET(key, at)   {IRDMAQPSQ_REMSTAG, key}, {IRDMAQPSQ_REMTO, at}
/* clang-format on */

static void
connect_card(const char *inject)
{
	host_start("inject", inject);
	host_run(STEP_COUNT, STEP_COUNT);
	assert_string_equal(host_faults(), "");
}

static void
write_to(uint32_t key, uint64_t address)
{
	memcpy(memory.data[0], TEXT, SIZE);
	host_post_send(IRDMAQP_OP_RDMA_WRITE,
		       SET(FRAGMENT(HOST_STAG, HOST_VA), TARGET(key, address)));
}

static void
assert_write_works(void)
{
	write_to(HOST_STAG, HOST_VA + SIZE);
	assert_false(irdma_get(host_next_cqe(), IRDMA_CQ_ERROR));
	assert_string_equal((char *)memory.data[0] + SIZE, TEXT);
}

static void
assert_event(uint16_t code, enum irdma_ae_source source, uint32_t index)
{
	const uint8_t *aeqe = host_next_aeqe();

	assert_int_equal(irdma_get(aeqe, IRDMA_AEQE_AECODE), code);
	assert_int_equal(irdma_get(aeqe, IRDMA_AEQE_AESRC), source);
	assert_int_equal(irdma_get(aeqe, IRDMA_AEQE_WQDESCIDX), index);
}

static void
a_skipped_step_is_a_fault(void **state __rte_unused)
{
	static const char *const faults[STEP_COUNT] = {
		[STEP_PF_RESET] = "CLEAR_PF_CFG before a PF reset",
		[STEP_CLEAR_CONFIG] = "ADD_VSI before CLEAR_PF_CFG",
		[STEP_CLEAR_PXE] = "ADD_VSI before CLEAR_PXE_MODE",
		[STEP_LOCK] = "DOWNLOAD_PKG without the global lock",
		[STEP_DOWNLOAD] = "the CQP is created before DOWNLOAD_PKG",
		[STEP_VSI] = "leads to a VSI that does not exist",
		[STEP_MAC_RULE] = "sends before a switch rule leads 02:02:02:02:02:02",
		[STEP_SCHEDULER] = "scheduler node 0 does not exist",
		[STEP_CQP] = "is rung before the CQP is created",
		[STEP_QUERY_FPM] = "COMMIT_FPM_VAL before QUERY_FPM_VAL",
		[STEP_COMMIT_FPM] = "UPDATE_PE_SDS before COMMIT_FPM_VAL",
		[STEP_SEGMENTS] = "HMC segment 0, with QP objects, has no memory",
		[STEP_PAGES_ALLOCATED] = "CREATE_CQ before SHMC_PAGES_ALLOCATED",
		[STEP_CCQ] = "CREATE_CEQ before CQ 0 is created",
		[STEP_CEQ] = "names CEQ 0, which does not exist",
		[STEP_AEQ] = "CREATE_QP before CREATE_AEQ",
		[STEP_WS_NODES] = "is no leaf of the work scheduler",
		[STEP_QSET] = "is used before ADD_RDMA_QSET",
		[STEP_ENABLE_LEAF] = "of no enabled work scheduler leaf",
		[STEP_PE_FILTER] = "sends before its VSI has PE_FLTR_EN",
		[STEP_CQ] = "CREATE_QP names CQ 3, which does not exist",
		[STEP_ARP] = "ARP entry 0 is used but not valid",
		[STEP_QP] = "MODIFY_QP names QP 3, which does not exist",
		[STEP_RTR] = "cannot go from state 1 to 2",
	};

	host_start(NULL, NULL);
	for (enum host_step skip = 0; skip < STEP_COUNT; skip++) {
		if (faults[skip] == NULL)
			continue;
		host_run(STEP_COUNT, skip);
		if (*host_faults() == '\0')
			write_to(HOST_STAG, HOST_VA + SIZE);
		host_expect_fault(faults[skip]);
		assert_int_equal(memory.data[0][SIZE], 0);
		host_reopen();
	}
}

static void
unmapped_memory_is_a_fault(void **state __rte_unused)
{
	connect_card(NULL);
	assert_true(host_register(OTHER_KEY, SET({IRDMA_CQPSQ_STAG_PBA, HOST_UNMAPPED})));
	host_post_send(IRDMAQP_OP_RDMA_SEND, SET(FRAGMENT(OTHER_KEY, HOST_VA)));
	assert_event(IRDMA_AE_LCE_QP_CATASTROPHIC, IRDMA_AE_SOURCE_SQ, 0);
	host_expect_fault("0x7fff00000000");
}

static void
a_malformed_wqe_is_a_fault(void **state __rte_unused)
{
	const struct {
		uint32_t index;
		uint8_t opcode;
		const struct setting *settings;
		const char *fault;
	} cases[] = {
		{1, 0x3f, NULL, "it cannot have opcode 0x3f"},
		{1, IRDMAQP_OP_RDMA_SEND, SET({IRDMAQPSQ_ADDFRAGCNT, 1}), "lacks its dummy"},
		{1, IRDMAQP_OP_RDMA_SEND, SET({IRDMAQPSQ_ADDFRAGCNT, 2}),
		 "a later quantum is not valid"},
		{7, IRDMAQP_OP_RDMA_SEND, SET({IRDMAQPSQ_ADDFRAGCNT, 2}), "too long for its place"},
		{1, IRDMAQP_OP_RDMA_READ, SET({IRDMAQPSQ_INLINEDATAFLAG, 1}), "that inline data"},
		{1, IRDMAQP_OP_RDMA_SEND,
		 SET({IRDMAQPSQ_INLINEDATAFLAG, 1}, {IRDMAQPSQ_INLINEDATALEN, 102}),
		 "that inline data"},
	};

	host_start(NULL, NULL);
	for (size_t i = 0; i < RTE_DIM(cases); i++) {
		host_run(STEP_COUNT, STEP_COUNT);
		while (host.sq_head < cases[i].index)
			assert_write_works();
		host_post_send(cases[i].opcode, cases[i].settings);
		assert_event(i == 0 ? IRDMA_AE_WQE_UNEXPECTED_OPCODE
				    : IRDMA_AE_WQE_INVALID_PARAMETER,
			     IRDMA_AE_SOURCE_SQ, cases[i].index);
		host_expect_fault(cases[i].fault);
		host_reopen();
	}
}

static uint64_t
flush(void)
{
	assert_true(host_cqp(IRDMA_CQP_OP_FLUSH_WQES,
			     SET({IRDMA_CQPSQ_QP_QPID, HOST_QP}, {IRDMA_CQPSQ_FWQE_FLUSHSQ, 1},
				 {IRDMA_CQPSQ_FWQE_FLUSHRQ, 1}, {IRDMA_CQPSQ_FWQE_USERFLCODE, 1},
				 {IRDMA_CQPSQ_FWQE_SQMNERR, 5}, {IRDMA_CQPSQ_FWQE_RQMNERR, 6})));
	return irdma_get(host_last_ccq_entry(), IRDMA_CQ_MINERR);
}

static void
an_error_gives_an_event_and_a_flush_one_cqe_for_each_queue(void **state __rte_unused)
{
	connect_card(NULL);
	assert_write_works();
	host_post_send(IRDMAQP_OP_RDMA_SEND, SET(FRAGMENT(HOST_STAG, HOST_VA + HOST_PAGE)));
	host_post_send(IRDMAQP_OP_RDMA_SEND, NULL);
	assert_event(IRDMA_AE_AMP_BOUNDS_VIOLATION, IRDMA_AE_SOURCE_SQ, 1);
	assert_false(irdma_get(memory.cq[1], IRDMA_CQ_VALID));

	assert_true(host_move_qp(IRDMA_QP_STATE_ERROR));
	assert_int_equal(flush(), IRDMA_CQP_COMPL_SQ_WQE_FLUSHED);
	assert_int_equal(irdma_get(host_next_cqe(), IRDMA_CQ_MINERR), 5);
	host_post_receive(NULL);
	host_post_receive(NULL);
	assert_int_equal(flush(), IRDMA_CQP_COMPL_RQ_WQE_FLUSHED);
	assert_int_equal(irdma_get(host_next_cqe(), IRDMA_CQ_MINERR), 6);
	assert_int_equal(flush(), 0);
	assert_false(irdma_get(memory.cq[3], IRDMA_CQ_VALID));
	assert_string_equal(host_faults(), "");
}

static void
an_immediate_takes_a_second_slot_that_may_wrap(void **state __rte_unused)
{
	const uint8_t *cqe;

	connect_card(NULL);
	while (host.cqes < HOST_CQES - 1)
		assert_write_works();
	host_post_receive(NULL);
	host_post_send(IRDMAQP_OP_RDMA_WRITE,
		       SET({IRDMAQPSQ_IMMDATAFLAG, 1}, {IRDMAQPSQ_IMMDATA, 77}));
	cqe = host_next_cqe();
	assert_true(irdma_get(cqe, IRDMA_CQ_EXTCQE));
	assert_int_equal(irdma_get(cqe, IRDMACQ_OP), RNIC_IB_WRITE_ONLY_IMM);
	assert_int_equal(irdma_get(host_next_cqe(), IRDMA_CQ_IMMDATALOW32), 77);
}

/* The region's pages 511 and 512 are in different leaves, and in memory the other way round. */
static void
a_page_list_has_two_levels(void **state __rte_unused)
{
	const uint64_t edge = HOST_VA + IRDMA_PBLE_PER_PAGE * HOST_PAGE;

	connect_card(NULL);
	memory.pbles[1] = htole64(0);
	memory.pbles[2] = htole64(3);
	memory.pbles[511] = htole64(host_iova(memory.data[1]));
	memory.pbles[3] = htole64(host_iova(memory.data[0]));
	assert_true(
		host_register(OTHER_KEY, SET({IRDMA_CQPSQ_STAG_LPBLSIZE, IRDMA_PBL_TWO_LEVELS},
					     {IRDMA_CQPSQ_STAG_FIRSTPMPBLIDX, 1},
					     {IRDMA_CQPSQ_STAG_STAGLEN, 2 * (edge - HOST_VA)})));
	write_to(OTHER_KEY, edge - SIZE / 2);
	host_next_cqe();
	assert_memory_equal(memory.data[1] + HOST_PAGE - SIZE / 2, TEXT, SIZE / 2);
	assert_memory_equal(memory.data[0], &TEXT[SIZE / 2], SIZE / 2);
	assert_string_equal(host_faults(), "");

	write_to(OTHER_KEY, edge + (edge - HOST_VA) - SIZE);
	host_next_aeqe();
	host_expect_fault("of HMC segment");
}

static void
register_fast(void)
{
	host_post_send(IRDMAQP_OP_FAST_REGISTER,
		       SET({IRDMAQPSQ_REMSTAG, OTHER_KEY}, {IRDMAQPSQ_STAGLEN, HOST_PAGE},
			   {IRDMAQPSQ_PBLADDR, host_iova(memory.data[1]) / HOST_PAGE},
			   {IRDMAQPSQ_STAGRIGHTS, IRDMA_ACCESS_FLAGS_REMOTEWRITE_ONLY}));
}

static void
a_fast_region_lasts_until_either_end_invalidates_it(void **state __rte_unused)
{
	connect_card(NULL);
	assert_true(host_cqp(IRDMA_CQP_OP_ALLOC_STAG,
			     SET({IRDMA_CQPSQ_STAG_STAG, OTHER_KEY}, {IRDMA_CQPSQ_STAG_MR, 1},
				 {ICRDMA_CQPSQ_STAG_PDID, HOST_PD})));
	register_fast();
	write_to(OTHER_KEY, 0);
	host_post_send(IRDMAQP_OP_LOCAL_INVALIDATE, SET({IRDMAQPSQ_FRAG_STAG, OTHER_KEY}));
	register_fast();
	for (uint64_t i = 0; i < 4; i++)
		assert_int_equal(irdma_get(host_next_cqe(), IRDMA_CQ_WQEIDX), i);
	assert_string_equal((char *)memory.data[1], TEXT);

	host_post_receive(NULL);
	host_post_send(IRDMAQP_OP_RDMA_SEND_INV, SET({IRDMAQPSQ_REMSTAG, OTHER_KEY}));
	assert_int_equal(irdma_get(host_next_cqe(), IRDMACQ_INVSTAG), OTHER_KEY);
	host_next_cqe();
	write_to(OTHER_KEY, 0);
	assert_event(IRDMA_AE_AMP_INVALID_STAG, IRDMA_AE_SOURCE_IN_RR_WR, 0);
}

static void
arm(uint32_t flag)
{
	host_fill(memory.cq_shadow, IRDMA_SHADOW_AREA_BYTES,
		  SET({IRDMA_CQ_DBSA_CQEIDX, host.cqes}, {flag, 1}));
	rnic_bar_write32(&host.regs, PFPE_CQARM, HOST_CQ);
	host_faults();
}

static void
a_cq_notifies_of_what_is_unread_once_it_is_acknowledged(void **state __rte_unused)
{
	connect_card(NULL);
	write_to(HOST_STAG, HOST_VA + SIZE);
	host_await(memory.cq[0], IRDMA_CQ_VALID, 1);
	arm(IRDMA_CQ_DBSA_ARM_NEXT_SE);
	assert_false(irdma_get(memory.ceq[0], IRDMA_CEQE_VALID));
	arm(IRDMA_CQ_DBSA_ARM_NEXT);
	assert_int_equal(irdma_get(memory.ceq[0], IRDMA_CEQE_CQCTX), HOST_CQ);
	arm(IRDMA_CQ_DBSA_ARM_NEXT);
	assert_false(irdma_get(memory.ceq[1], IRDMA_CEQE_VALID));
	rnic_bar_write32(&host.regs, PFPE_CQACK, HOST_CQ);
	host_await(memory.ceq[1], IRDMA_CEQE_VALID, 1);
}

static void
a_cq_that_overflows_is_a_fault(void **state __rte_unused)
{
	connect_card(NULL);
	for (int i = 0; i < HOST_CQES; i++)
		host_post_send(IRDMAQP_OP_NOP, NULL);
	assert_event(IRDMA_AE_CQ_OPERATION_ERROR, IRDMA_AE_SOURCE_CQ, 0);
	host_expect_fault("CQ 3 overflows");
	assert_int_equal(irdma_get(memory.qp_shadow, IRDMA_QP_DBSA_HW_SQ_TAIL), HOST_CQES);
}

static void
a_drained_qp_holds_its_requests(void **state __rte_unused)
{
	connect_card(NULL);
	assert_true(host_move_qp(IRDMA_QP_STATE_SQD));
	assert_event(IRDMA_AE_QP_SUSPEND_COMPLETE, IRDMA_AE_SOURCE_RSVD, 0);
	host_post_send(IRDMAQP_OP_NOP, NULL);
	assert_int_equal(irdma_get(memory.qp_shadow, IRDMA_QP_DBSA_HW_SQ_TAIL), 0);
	assert_true(host_move_qp(IRDMA_QP_STATE_RTS));
	host_next_cqe();
}

/* Mostly small numbers, which name what exists. */
static uint64_t
nonsense(unsigned int *seed)
{
	uint64_t word = 0;

	for (int i = 0; i < 8; i++)
		word = word << 8 |
		       (rand_r(seed) % 3 ? 0 : rand_r(seed) % (rand_r(seed) % 2 ? 6 : 256));
	return word;
}

static void
talk_nonsense(unsigned int *seed)
{
	static const uint16_t opcodes[] = {0x008, 0x009, 0x208, 0x210, 0x211, 0x213, 0x2a0, 0x2a1,
					   0x2a2, 0x400, 0x401, 0x404, 0x408, 0x409, 0x40f, 0x601,
					   0x603, 0x701, 0xc30, 0xc31, 0xc33, 0xc40, 0xc43};
	struct setting words[IRDMA_CQP_WQE_BYTES / sizeof(uint64_t) + 1] = {0};

	for (size_t i = 0; i + 1 < RTE_DIM(words); i++)
		words[i] = (struct setting){IRDMA_U64(8 * i), nonsense(seed)};
	host_fill(memory.buffer, sizeof(memory.buffer), words);
	host_admin(opcodes[rand_r(seed) % RTE_DIM(opcodes)], rand_r(seed) % 2 ? 128 : 4096,
		   SET({IRDMA_U64(16), nonsense(seed)}));
	host_cqp(rand_r(seed) % 0x30, words);
	words[IRDMA_QUANTUM / sizeof(uint64_t)].field = 0;
	host_post_receive(words);
	host_post_send(rand_r(seed) % 0x10, words);
}

static void
the_card_survives_nonsense_and_a_client_that_leaves(void **state __rte_unused)
{
	unsigned int seed = 810;

	host_start(NULL, NULL);
	for (int client = 0; client < 12; client++) {
		host_run(STEP_COUNT, STEP_COUNT);
		assert_write_works();
		for (int i = 0; i < 20; i++)
			talk_nonsense(&seed);
		host_expect_fault("fault: ");
		host_reopen();
	}
}

static void
a_board_may_lack_rdma(void **state __rte_unused)
{
	host_start("no-rdma", "");
	assert_int_equal(rnic_bar_read32(&host.regs, GLPE_CPUSTATUS(0)), 0);
	host_run(STEP_COUNT, STEP_COUNT);
	host_expect_fault("on a board without RDMA");
}

static void
commands_fail_on_request(void **state __rte_unused)
{
	host_start("inject", "error@command:1,timeout@command:3,fatal@command:4,remove@command:5");
	host_run(STEP_CLEAR_CONFIG, STEP_COUNT);
	assert_int_equal(host_admin(ICE_AQC_OPC_GET_VER, 0, NULL), ICE_AQ_RC_ENOMEM);
	assert_int_equal(host_admin(ICE_AQC_OPC_GET_VER, 0, NULL), ICE_AQ_RC_OK);
	assert_int_equal(host_admin(ICE_AQC_OPC_GET_VER, 0, NULL), -ETIMEDOUT);
	host_reopen();
	assert_int_equal(host_admin(ICE_AQC_OPC_GET_VER, 0, NULL), -ETIMEDOUT);
	assert_int_equal(rnic_bar_read32(&host.regs, PFINT_OICR),
			 IRDMA_MASK(PFINT_OICR_PE_CRITERR));
	host_reopen();
	assert_int_equal(host_admin(ICE_AQC_OPC_GET_VER, 0, NULL), -ETIMEDOUT);
	assert_int_equal(rnic_bar_read32(&host.regs, PF_FUNC_RID), UINT32_MAX);
	host_reopen();
	host_run(STEP_COUNT, STEP_COUNT);
	assert_write_works();
}

static void
a_pulled_cable_gives_an_event_and_a_cqe_is_corrupted_on_request(void **state __rte_unused)
{
	uint64_t buffer;

	connect_card("link-down@request:1,corrupt-cqe@cqe:2");
	buffer = host_iova(memory.data[1]);
	host_fill(memory.events[0], ICE_AQ_DESC_SIZE,
		  SET({ICE_AQ_FLAG_BUF, 1}, {ICE_AQ_DATALEN, HOST_PAGE}, {ICE_AQ_ADDR_LOW, buffer},
		      {ICE_AQ_ADDR_HIGH, buffer >> 32}));
	rnic_bar_write32(&host.regs, PF_FW_ARQT, 1);
	host_admin(ICE_AQC_OPC_GET_LINK_STATUS, ICE_LINK_STATUS_SIZE,
		   SET({ICE_AQC_LSE, ICE_AQ_LSE_ENA}));
	assert_true(irdma_get(memory.buffer, ICE_LINK_UP));

	assert_write_works();
	assert_int_equal(irdma_get(memory.events[0], ICE_AQ_OPCODE), ICE_AQC_OPC_GET_LINK_STATUS);
	assert_true(irdma_get(memory.data[1], ICE_MEDIA_AVAILABLE));
	assert_false(irdma_get(memory.data[1], ICE_LINK_UP));
	host_post_send(IRDMAQP_OP_NOP, NULL);
	assert_int_not_equal(irdma_get(host_next_cqe(), IRDMACQ_QPID), HOST_QP);
}

#define TEST(name) cmocka_unit_test_teardown(name, host_stop)

int
main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_skipped_step_is_a_fault),
		TEST(unmapped_memory_is_a_fault),
		TEST(a_malformed_wqe_is_a_fault),
		TEST(an_error_gives_an_event_and_a_flush_one_cqe_for_each_queue),
		TEST(an_immediate_takes_a_second_slot_that_may_wrap),
		TEST(a_page_list_has_two_levels),
		TEST(a_fast_region_lasts_until_either_end_invalidates_it),
		TEST(a_cq_notifies_of_what_is_unread_once_it_is_acknowledged),
		TEST(a_cq_that_overflows_is_a_fault),
		TEST(a_drained_qp_holds_its_requests),
		TEST(the_card_survives_nonsense_and_a_client_that_leaves),
		TEST(a_board_may_lack_rdma),
		TEST(commands_fail_on_request),
		TEST(a_pulled_cable_gives_an_event_and_a_cqe_is_corrupted_on_request),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
