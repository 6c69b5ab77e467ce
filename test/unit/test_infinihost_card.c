/* SPDX-License-Identifier: BSD-3-Clause
 * The emulated InfiniHost is strict, has the chip's quirks, and fails on request.
 */
#include "infinihost_host.h"

#include "infinihost/smp.h"

#define rings   host.memory.rings
#define mailbox host.memory.mailbox

static struct rnic_smp *const smp = (struct rnic_smp *)mailbox;

static void
assert_fault(const char *words)
{
	if (strstr(host_faults(), words) == NULL)
		fail_msg("expected \"%s\" in \"%s\"", words, host_faults());
}

static void
assert_event(enum mthca_event type, uint32_t number)
{
	const uint8_t *eqe = host_next_eqe();

	assert_int_equal(GET(eqe, EQE_TYPE), type);
	assert_int_equal(GET(eqe, EQE_QN), number);
}

static void
start_qp(const char *inject)
{
	host_start(inject != NULL ? "inject" : NULL, inject);
	host_bring_up(STEPS);
	assert_event(MTHCA_EVENT_PORT_CHANGE, 0);
}

static void
post(enum mthca_opcode opcode)
{
	host_prepare_send(opcode);
	host_ring(HOST_UAR, MTHCA_SEND_DOORBELL);
}

static void
assert_error(uint8_t opcode, enum mthca_syndrome syndrome)
{
	const uint8_t *cqe = host_next_cqe();

	assert_int_equal(GET(cqe, CQE_OPCODE), opcode);
	assert_int_equal(GET(cqe, CQE_SYNDROME), syndrome);
}

static void
test_correct_driver_moves_data(void **state __rte_unused)
{
	const uint8_t *cqe;

	start_qp(NULL);
	rings.source = 0x1122334455667788;
	host_post_receive();
	post(MTHCA_OP_SEND);
	cqe = host_next_cqe();
	assert_int_equal(GET(cqe, CQE_OPCODE), RNIC_IB_SEND_ONLY);
	assert_int_equal(GET(cqe, CQE_BYTE_COUNT), sizeof(rings.source));
	assert_int_equal(rings.sink, rings.source);
	cqe = host_next_cqe();
	assert_int_equal(GET(cqe, CQE_IS_SEND), 1);
	assert_int_equal(GET(cqe, CQE_WQE), sizeof(rings.rq));
	assert_string_equal(host_faults(), "");
}

static void
test_no_step_may_be_left_out(void **state)
{
	static const struct {
		enum host_step omitted, refused;
		const char *fault;
	} cases[] = {
		{STEP_MAP_FA, STEP_RUN_FW, "MAP_FA has given 0 pages"},
		{STEP_RUN_FW, STEP_SET_ICM_SIZE, "comes before RUN_FW"},
		{STEP_MAP_ICM_AUX, STEP_MAP_ICM, "MAP_ICM_AUX has given 0 pages"},
		{STEP_MAP_ICM, STEP_INIT_HCA, "no ICM is mapped for the reserved QP"},
		{STEP_INIT_HCA, STEP_MPT, "comes before INIT_HCA"},
		{STEP_MPT, STEP_EQ, "does not let PD 0 write the ring"},
		{STEP_EQ, STEP_CQ, "there is no EQ 1"},
		{STEP_CQ, STEP_INIT, "there is no CQ 128"},
		{STEP_RTR, STEP_RTS, "QP 20 is in INIT"},
	};

	for (size_t i = 0; i < RTE_DIM(cases); i++) {
		host_start(NULL, NULL);
		host_bring_up(cases[i].omitted);
		host_prepare(cases[i].refused);
		assert_true(host_run() > 0);
		assert_fault(cases[i].fault);
		host_stop(state);
	}
}

/* A refusal leaves nothing behind, so the right command still succeeds. */
static void
test_wrong_fields_are_refused(void **state)
{
	static const struct {
		enum host_step step;
		struct ih_setting wrong;
		const char *fault;
	} cases[] = {
		{STEP_MAP_FA, {MTHCA_CHUNK_LOG_PAGES, 31}, "not aligned to its size"},
		{STEP_MAP_ICM, {MTHCA_CHUNK_ICM, UINT64_C(1) << 40}, "not on pages of ICM"},
		{STEP_INIT_HCA, {MTHCA_HCA_MPT_BASE, 0}, "tables overlap"},
		{STEP_INIT_HCA, {MTHCA_HCA_EQPC_BASE, 0x6100}, "not aligned to its size"},
		{STEP_INIT_HCA, {MTHCA_HCA_LOG_QPS, 25}, "cannot have 2^25"},
		{STEP_INIT_HCA, {MTHCA_HCA_BIG_ENDIAN_HOST, 1}, "byte order"},
		{STEP_MPT, {MTHCA_MPT_INDEX, HOST_KEY}, "not one of MPT 16"},
		{STEP_MPT, {MTHCA_MPT_MTT, 0x1f000}, "no mapped MTT entry"},
		{STEP_MPT, {MTHCA_MPT_LOCAL_WRITE, 0}, "need LOCAL_WRITE"},
		{STEP_EQ, {MTHCA_EQC_INTERRUPT, 255}, "neither the pin nor a vector"},
		{STEP_INIT_IB, {MTHCA_IB_MTU, 5}, "beyond what QUERY_DEV_LIM gave"},
		{STEP_CQ, {MTHCA_CQC_PD, 9}, "does not let PD 9"},
		{STEP_CQ, {MTHCA_CQC_LOG_SIZE, 8}, "the ring of 256 entries"},
		{STEP_CQ, {MTHCA_CQC_ARM_RECORD, 512}, "not in the mapped context"},
		{STEP_CQ, {MTHCA_CQC_UAR, 0}, "UAR 0 is reserved"},
		{STEP_INIT, {MTHCA_QPC_SERVICE, MTHCA_SERVICE_MLX}, "cannot have service 7"},
		{STEP_INIT, {MTHCA_QPC_LOG_SQ_STRIDE, 1}, "WQEs of 32 bytes"},
		{STEP_INIT, {MTHCA_QPC_PORT, 2}, "no such port"},
		{STEP_RTR, {MTHCA_QPC_MTU, 5}, "no MTU of code 5"},
		{STEP_RTR, {MTHCA_QPC_RDB, 0x1f000}, "RDB entries"},
	};

	for (size_t i = 0; i < RTE_DIM(cases); i++) {
		host_start(NULL, NULL);
		host_bring_up(cases[i].step);
		host_prepare(cases[i].step);
		ih_put_all(mailbox, &cases[i].wrong, 1);
		assert_true(host_run() > 0);
		assert_fault(cases[i].fault);
		host_prepare(cases[i].step);
		assert_int_equal(host_run(), MTHCA_STATUS_OK);
		host_stop(state);
	}
}

static void
test_what_is_in_use_stays(void **state __rte_unused)
{
	start_qp(NULL);
	host_prepare_plain(MTHCA_CMD_HW2SW_CQ, HOST_CQN);
	assert_int_equal(host_run(), MTHCA_STATUS_RESOURCE_BUSY);
	host_prepare_plain(MTHCA_CMD_UNMAP_ICM, 1);
	PUT(host.hcr, HCR_IN_PARAM, (uint64_t)ICM_RDB * MTHCA_PAGE_SIZE);
	assert_int_equal(host_run(), MTHCA_STATUS_RESOURCE_BUSY);
	assert_fault("holds a context in use");
}

static void
test_only_records_may_be_mapped_again(void **state __rte_unused)
{
	start_qp(NULL);
	host_prepare(STEP_MAP_ICM);
	PUT(host.hcr, HCR_IN_MODIFIER, 1);
	assert_int_equal(host_run(), MTHCA_STATUS_BAD_PARAM);
	assert_fault("is mapped already");
	PUT(mailbox, CHUNK_ICM, (uint64_t)ICM_UARS * MTHCA_PAGE_SIZE);
	assert_int_equal(host_run(), MTHCA_STATUS_OK);
}

/* Each case spoils one field once a first request has gone well. */
static void
test_wrong_requests_are_faults(void **state)
{
	const struct {
		uint8_t *descriptor;
		struct ih_setting wrong;
		const char *fault;
	} cases[] = {
		{host.doorbell, {MTHCA_SEND_DB_QPN, HOST_QPN + 32}, "no such QP"},
		{host.doorbell, {MTHCA_SEND_DB_HEAD, 2}, "where the last one ended"},
		{host.doorbell, {MTHCA_SEND_DB_COUNT, 9}, "more than the SQ has room for"},
		{host.doorbell, {MTHCA_SEND_DB_FENCE, 1}, "another in its link"},
		{host_record(MTHCA_RECORD_SQ), {MTHCA_RECORD_COUNTER, 1}, "ahead of its record"},
		{host_record(MTHCA_RECORD_SQ), {MTHCA_RECORD_TYPE, MTHCA_RECORD_RQ}, "of type 4"},
		{host_record(MTHCA_RECORD_RQ), {MTHCA_RECORD_COUNTER, 9}, "its record counts 9"},
		{host_record(MTHCA_RECORD_CQ_SET_CI), {MTHCA_RECORD_COUNTER, 5}, "5 consumed of 1"},
		{rings.sq[0], {MTHCA_NEXT_DBD, 0}, "not linked from the WQE before"},
		{rings.sq[1], {MTHCA_WQE_ALWAYS, 0}, "lacks bit 0"},
		{rings.sq[1] + MTHCA_WQE_UNIT, {MTHCA_U32(0), 0x80000020}, "beyond its size"},
		{rings.rq[0], {MTHCA_NEXT_ADDRESS, 0}, "not linked to the next"},
		{rings.cq[1], {MTHCA_CQE_HW_OWNS, 0}, "was not given to the card"},
		{host.memory.icm[ICM_MTT],
		 {MTHCA_U64(IH_RESERVED_MTTS * MTHCA_MTT_SIZE), 0},
		 "not present"},
	};

	for (size_t i = 0; i < RTE_DIM(cases); i++) {
		uint64_t deadline = rnic_now_ns() + 60 * RNIC_NS_PER_S;

		start_qp(NULL);
		post(MTHCA_OP_WRITE);
		host_next_cqe();
		host_post_receive();
		host_prepare_send(MTHCA_OP_SEND);
		ih_put_all(cases[i].descriptor, &cases[i].wrong, 1);
		host_ring(HOST_UAR, MTHCA_SEND_DOORBELL);
		while (*host_faults() == '\0' && rnic_now_ns() < deadline)
			continue;
		assert_fault(cases[i].fault);
		host_stop(state);
	}
}

static void
test_doorbell_belongs_to_its_uar(void **state __rte_unused)
{
	start_qp(NULL);
	host_prepare_send(MTHCA_OP_WRITE);
	host_ring(HOST_UAR + 1, MTHCA_SEND_DOORBELL);
	assert_fault("is in a UAR that has no such QP");
}

static void
test_error_flushes_each_wqe_even_a_later_one(void **state __rte_unused)
{
	start_qp(NULL);
	PUT(host_prepare_send(MTHCA_OP_WRITE) + MTHCA_WQE_UNIT, RADDR_RKEY, HOST_KEY + 1);
	host_ring(HOST_UAR, MTHCA_SEND_DOORBELL);
	assert_event(MTHCA_EVENT_QP_ACCESS, HOST_QPN);
	host_next_cqe();
	PUT(host_prepare_send(MTHCA_OP_SEND), WQE_SIGNALED, 0);
	host_ring(HOST_UAR, MTHCA_SEND_DOORBELL);
	assert_error(MTHCA_CQE_SEND_ERROR, MTHCA_SYNDROME_FLUSHED);
	host_post_receive();
	assert_error(MTHCA_CQE_RECV_ERROR, MTHCA_SYNDROME_FLUSHED);
	assert_string_equal(host_faults(), "");
}

static void
test_cq_holds_one_less_than_its_size(void **state __rte_unused)
{
	start_qp(NULL);
	for (int i = 0; i < HOST_ENTRIES - 1; i++) {
		post(MTHCA_OP_WRITE);
		assert_int_equal(GET(host_next_cqe(), CQE_OPCODE), MTHCA_OP_WRITE);
	}
	post(MTHCA_OP_WRITE);
	assert_event(MTHCA_EVENT_CQ_ERROR, HOST_CQN);
	assert_event(MTHCA_EVENT_QP_FATAL, HOST_QPN);
}

static void
arm(uint32_t sn)
{
	memset(host.doorbell, 0, sizeof(host.doorbell));
	PUT(host.doorbell, CQ_DB_SN, sn);
	PUT(host.doorbell, CQ_DB_COMMAND, MTHCA_CQ_ARM_NEXT);
	PUT(host.doorbell, CQ_DB_CQN, HOST_CQN);
	host_ring(HOST_UAR, MTHCA_CQ_DOORBELL);
}

static void
test_arming_needs_a_new_number_and_sees_old_cqes(void **state __rte_unused)
{
	start_qp(NULL);
	post(MTHCA_OP_WRITE);
	host_next_cqe();
	arm(1);
	assert_event(MTHCA_EVENT_COMPLETION, HOST_CQN);
	arm(1);
	assert_int_equal(GET(rings.eq[host.eqes], EQE_HW_OWNS), 1);
	arm(2);
	assert_event(MTHCA_EVENT_COMPLETION, HOST_CQN);
}

/* Returns the MAD's status, or -1 if the agent drops it. The answer is in the mailbox. */
static int
set_port(unsigned int port_state, uint64_t mkey)
{
	const struct ih_setting info[] = {
		{PORT_STATE, port_state}, {PORT_LID, 77}, {PORT_MKEY, 5}, {PORT_NEIGHBOR_MTU, 4}};

	host_prepare_plain(MTHCA_CMD_MAD_IFC, 1);
	*smp = (struct rnic_smp){RNIC_SMP_VERSION,
				 RNIC_SMP_DIRECTED,
				 RNIC_SMP_VERSION,
				 RNIC_SMP_SET,
				 .attribute = htobe16(RNIC_SMP_PORT_INFO),
				 .m_key = htobe64(mkey)};
	ih_put_all(smp->data, info, RTE_DIM(info));
	return host_run() == MTHCA_STATUS_OK ? be16toh(smp->status) : -1;
}

static void
test_manager_activates_a_port_step_by_step(void **state __rte_unused)
{
	host_start("wait-for-sm", "");
	host_bring_up(STEP_CQ);
	assert_int_equal(set_port(PORT_ACTIVE, 0), RNIC_SMP_BAD_VALUE);
	assert_int_equal(mthca_get(smp->data, PORT_STATE), PORT_INIT);
	assert_int_equal(mthca_get(smp->data, PORT_LID), 0);
	assert_int_equal(set_port(PORT_ARMED, 0), 0);
	assert_int_equal(set_port(PORT_ACTIVE, 0), -1);
	assert_int_equal(GET(rings.eq[0], EQE_HW_OWNS), 1);
	assert_int_equal(set_port(PORT_ACTIVE, 5), 0);
	assert_int_equal(mthca_get(smp->data, PORT_LID), 77);
	assert_int_equal(GET(host_next_eqe(), EQE_SUBTYPE), MTHCA_PORT_ACTIVE);
}

static void
test_injected_command_failures_end_with_a_reset(void **state __rte_unused)
{
	host_start("inject", "error@command:1,timeout@command:2,fatal@command:3");
	host_prepare(STEP_MAP_FA);
	assert_int_equal(host_run(), MTHCA_STATUS_INTERNAL_ERR);
	for (int fatal = 0; fatal <= 1; fatal++) {
		assert_int_equal(host_run(), -1);
		assert_int_equal(rnic_bar_read32(&host.regs, IH_CATAS) != 0, fatal);
		rnic_bar_write32(&host.regs, MTHCA_RESET, __builtin_bswap32(MTHCA_RESET_VALUE));
	}
	host_bring_up(STEPS);
}

static void
test_injected_data_path_failures(void **state __rte_unused)
{
	start_qp("corrupt-cqe@cqe:1,link-down@request:2,remove@request:3");
	post(MTHCA_OP_WRITE);
	assert_int_equal(GET(host_next_cqe(), CQE_WQE), UINT32_MAX);
	post(MTHCA_OP_WRITE);
	assert_int_equal(GET(host_next_eqe(), EQE_SUBTYPE), MTHCA_PORT_DOWN);
	post(MTHCA_OP_WRITE);
	assert_int_equal(rnic_bar_read32(&host.regs, MTHCA_HCR), UINT32_MAX);
}

#define TEST(name) cmocka_unit_test_teardown(name, host_stop)

int
main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(test_correct_driver_moves_data),
		TEST(test_no_step_may_be_left_out),
		TEST(test_wrong_fields_are_refused),
		TEST(test_what_is_in_use_stays),
		TEST(test_only_records_may_be_mapped_again),
		TEST(test_wrong_requests_are_faults),
		TEST(test_doorbell_belongs_to_its_uar),
		TEST(test_error_flushes_each_wqe_even_a_later_one),
		TEST(test_cq_holds_one_less_than_its_size),
		TEST(test_arming_needs_a_new_number_and_sees_old_cqes),
		TEST(test_manager_activates_a_port_step_by_step),
		TEST(test_injected_command_failures_end_with_a_reset),
		TEST(test_injected_data_path_failures),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
