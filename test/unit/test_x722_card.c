/* SPDX-License-Identifier: BSD-3-Clause
 * The emulated X722 is strict about a connection's hand-over, and has the chip's ways with it.
 */
#include <poll.h>
#include <unistd.h>

#include "wire/bytes.h"
#include "x722_host.h"

#define TEXT "fifteen letters"
#define SIZE sizeof(TEXT)

static void
connect_card(const char *option, const char *value)
{
	host_start(option, value);
	host_run(STEP_COUNT, STEP_COUNT);
	assert_string_equal(host_faults(), "");
}

/* The peer sends TEXT. Returns the FPDU's size. */
static size_t
peer_sends(uint8_t fpdu[64], enum rdmap_opcode opcode, uint32_t msn)
{
	struct ddp_untagged header = {.ddp = DDP_VERSION | DDP_LAST,
				      .rdmap = RDMAP_VERSION | opcode,
				      .msn = htobe32(msn)};
	size_t size;

	memcpy(mempcpy(fpdu + MPA_LENGTH_SIZE, &header, sizeof(header)), TEXT, SIZE);
	size = mpa_fpdu_seal(fpdu, sizeof(header) + SIZE, true);
	assert_int_equal(send(conn.peer, fpdu, size, 0), size);
	return size;
}

static void
post_receive(void)
{
	memset(memory.data[0], 0, SIZE);
	host_post_receive(SET({IRDMAQPSQ_GEN1_FRAG_STAG, HOST_STAG}, {IRDMAQPSQ_FRAG_TO, HOST_VA},
			      {IRDMAQPSQ_GEN1_FRAG_LEN, SIZE}));
}

static const uint8_t *
assert_event(uint16_t code, enum irdma_tcp_state tcp_state)
{
	const uint8_t *aeqe = host_next_aeqe();

	assert_int_equal(irdma_get(aeqe, IRDMA_AEQE_AECODE), code);
	assert_int_equal(irdma_get(aeqe, IRDMA_AEQE_TCPSTATE), tcp_state);
	return aeqe;
}

static void
a_skipped_step_is_a_fault(void **state __rte_unused)
{
	static const char *const faults[STEP_COUNT] = {
		[STEP_PF_RESET] = "CLEAR_PXE_MODE before a PF reset",
		[STEP_CLEAR_PXE] = "UPDATE_VSI before CLEAR_PXE_MODE",
		[STEP_CONTROL] = "is rung before the CQP is created",
		[STEP_ILQ] = "an entry of the quad hash needs a UDA QP",
		[STEP_IEQ] = "goes to RTS with no IEQ",
		[STEP_LOCAL_MAC] = "goes to RTS with no valid local MAC entry",
		[STEP_ARP] = "goes to RTS with no valid ARP entry",
		[STEP_QUAD_HASH] = "before the quad hash has its connection",
		[STEP_MPA] = "goes to RTS without having had the peer's MPA frame",
	};

	host_start(NULL, NULL);
	for (enum host_step skip = 0; skip < STEP_COUNT; skip++) {
		if (faults[skip] == NULL)
			continue;
		host_run(STEP_COUNT, skip);
		host_expect_fault(faults[skip]);
		host_reopen_conn();
	}
}

static void
a_segment_is_repeated_until_the_filters_let_it_in(void **state __rte_unused)
{
	static const enum host_step filters[] = {STEP_TCP_ENA, STEP_APBVT};

	host_start(NULL, NULL);
	for (size_t i = 0; i < RTE_DIM(filters); i++) {
		host_run(STEP_MPA, filters[i]);
		assert_int_equal(poll(&(struct pollfd){conn.listener, POLLIN}, 1, 60000), 1);
		host_faults();
		assert_false(host_has_segment(IRDMA_ILQ_ID));
		host_take(filters[i]);
		host_take(STEP_MPA);
		assert_string_equal(host_faults(), "");
		host_reopen_conn();
	}
}

static void
frames_are_dropped_on_request(void **state __rte_unused)
{
	host_start("drop", "1, 3");
	host_run(STEP_MPA, STEP_COUNT);
	assert_int_equal(poll(&(struct pollfd){conn.listener, POLLIN}, 1, 0), 0);
	host_take(STEP_SYN);
	host_take(STEP_MPA);
	assert_string_equal(host_faults(), "");
}

static void
a_wrong_context_is_a_fault(void **state __rte_unused)
{
	static const struct {
		uint32_t field; /* it is given one more */
		const char *fault;
	} cases[] = {
		{IRDMAQPC_SNDNXT, "wrong sequence numbers"},
		{IRDMAQPC_RCVNXT, "wrong sequence numbers"},
		{IRDMAQPC_SNDMSS, "a larger MSS than the peer's"},
		{IRDMAQPC_SRCPORTNUM, "a connection that the quad hash lacks"},
		{IRDMAQPC_QSHANDLE, "without its VSI's queue set"},
		{IRDMAQPC_SNDMARKERS, "with markers"},
		{IRDMAQPC_TCPSTATE, "an established TCP"},
	};

	host_start(NULL, NULL);
	for (size_t i = 0; i < RTE_DIM(cases); i++) {
		host_run(STEP_RTS, STEP_COUNT);
		host_prepare_rts();
		irdma_put(memory.context, cases[i].field,
			  irdma_get(memory.context, cases[i].field) + 1);
		host_modify_qp(IRDMA_QP_STATE_RTS, NULL);
		host_expect_fault(cases[i].fault);
		host_reopen_conn();
	}
}

static void
a_malformed_wqe_is_a_fault(void **state __rte_unused)
{
	connect_card(NULL, NULL);
	host_send_segment(IRDMA_ILQ_ID,
			  &(struct rnic_tcp_segment){.src = rnic_addr_from_ipv4(1, 1),
						     .dst = rnic_addr_from_ipv4(2, 2)},
			  SET({IRDMA_GEN1_UDA_QPSQ_L4LEN, 6}));
	host_expect_fault("not the TCP segment that it describes");
	host_post_send(IRDMAQP_OP_RDMA_SEND, NULL);
	assert_false(irdma_get(host_next_cqe(), IRDMA_CQ_ERROR));
	host_post_send(IRDMAQP_OP_RDMA_SEND, SET({IRDMAQPSQ_ADDFRAGCNT, 1}));
	host_expect_fault("malformed WQE 1 on QP 3: it is too long for its place");
	assert_event(IRDMA_AE_WQE_INVALID_PARAMETER, IRDMA_TCP_STATE_ESTABLISHED);
}

static void
a_read_needs_a_sink_that_the_peer_may_write(void **state __rte_unused)
{
	const uint32_t key = HOST_STAG + 0x100;

	connect_card(NULL, NULL);
	assert_true(host_register(key, SET({IRDMA_CQPSQ_STAG_REMACCENABLED, 0})));
	host_post_send(IRDMAQP_OP_RDMA_READ,
		       SET({IRDMAQPSQ_GEN1_FRAG_STAG, key}, {IRDMAQPSQ_FRAG_TO, HOST_VA},
			   {IRDMAQPSQ_GEN1_FRAG_LEN, SIZE}));
	assert_event(IRDMA_AE_AMP_RIGHTS_VIOLATION, IRDMA_TCP_STATE_ESTABLISHED);
	assert_string_equal(host_faults(), "");
}

static void
a_split_fpdu_goes_through_the_ieq(void **state __rte_unused)
{
	struct rnic_tcp_segment head, tail;
	uint8_t fpdu[64];

	connect_card("split", "1-3");
	for (uint32_t cut = 1; cut <= 3; cut++) {
		size_t size;

		post_receive();
		size = peer_sends(fpdu, RDMAP_SEND, cut);
		head = host_next_segment(IRDMA_IEQ_ID);
		tail = host_next_segment(IRDMA_IEQ_ID);
		assert_int_equal(irdma_get(host_q2(), IRDMA_Q2_FPSN), conn.rcv_nxt);
		assert_int_equal(head.seq, conn.rcv_nxt);
		assert_int_equal(head.length, cut);
		assert_int_equal(tail.seq, conn.rcv_nxt + cut);
		assert_int_equal(tail.length, size - cut);
		assert_memory_equal(tail.data, fpdu + cut, size - cut);
		assert_int_equal(memory.data[0][0], 0);
		head.data = fpdu;
		head.length = size;
		host_send_segment(IRDMA_IEQ_ID, &head, NULL);
		assert_int_equal(irdma_get(host_next_cqe(), IRDMACQ_PAYLDLEN), SIZE);
		assert_string_equal((char *)memory.data[0], TEXT);
		conn.rcv_nxt += size;
	}
	assert_string_equal(host_faults(), "");
	host_send_segment(IRDMA_IEQ_ID, &head, NULL);
	host_expect_fault("but has those from");
	peer_sends(fpdu, RDMAP_SEND, 4);
	head = host_next_segment(IRDMA_IEQ_ID);
	host_send_segment(IRDMA_IEQ_ID, &head, NULL);
	host_expect_fault("a part of an FPDU");
}

static void
a_fin_comes_after_the_data_and_software_closes(void **state __rte_unused)
{
	uint8_t fpdu[64];

	connect_card(NULL, NULL);
	post_receive();
	peer_sends(fpdu, RDMAP_SEND, 1);
	shutdown(conn.peer, SHUT_WR);
	assert_event(IRDMA_AE_LLP_FIN_RECEIVED, IRDMA_TCP_STATE_CLOSE_WAIT);
	assert_string_equal((char *)memory.data[0], TEXT);
	assert_false(host_has_segment(IRDMA_IEQ_ID));
	assert_true(host_modify_qp(IRDMA_QP_STATE_CLOSING, NULL));
	assert_event(IRDMA_AE_LLP_CLOSE_COMPLETE, IRDMA_TCP_STATE_CLOSED);
	assert_int_equal(recv(conn.peer, fpdu, 1, 0), 0);
	assert_string_equal(host_faults(), "");
}

static void
either_end_resets(void **state __rte_unused)
{
	uint8_t byte;

	connect_card(NULL, NULL);
	assert_true(host_modify_qp(IRDMA_QP_STATE_ERROR, SET({IRDMA_CQPSQ_QP_RESETCON, 1})));
	assert_event(IRDMA_AE_RESET_SENT, IRDMA_TCP_STATE_CLOSED);
	assert_int_equal(recv(conn.peer, &byte, 1, 0), -1);
	assert_int_equal(errno, ECONNRESET);
	host_reopen_conn();
	host_run(STEP_COUNT, STEP_COUNT);
	lan_reset(conn.peer);
	conn.peer = -1;
	assert_event(IRDMA_AE_LLP_CONNECTION_RESET, IRDMA_TCP_STATE_CLOSED);
	assert_string_equal(host_faults(), "");
}

static void
an_error_quotes_its_fpdu_and_software_terminates(void **state __rte_unused)
{
	static const uint16_t cases[][2] = {
		{RDMAP_SEND, IRDMA_AE_DDP_UBE_INVALID_MSN_NO_BUFFER_AVAILABLE},
		{RDMAP_IMMEDIATE, IRDMA_AE_RDMAP_ROE_UNEXPECTED_OPCODE},
	};
	const size_t cause_at = MPA_LENGTH_SIZE + sizeof(struct ddp_untagged);
	struct rnic_tcp_segment quoted;
	uint8_t fpdu[64];

	host_start(NULL, NULL);
	for (size_t i = 0; i < RTE_DIM(cases); i++) {
		const uint8_t *aeqe;
		size_t size;

		host_run(STEP_COUNT, STEP_COUNT);
		size = peer_sends(fpdu, cases[i][0], 1);
		aeqe = assert_event(cases[i][1], IRDMA_TCP_STATE_ESTABLISHED);
		assert_int_equal(irdma_get(aeqe, IRDMA_AEQE_IWSTATE), IRDMA_QP_STATE_RTS);
		assert_true(irdma_get(aeqe, IRDMA_AEQE_Q2DATA));
		assert_true(rnic_tcp_parse(host_q2() + IRDMA_Q2_BAD_FRAME_OFFSET,
					   IRDMA_Q2_BUF_SIZE - IRDMA_Q2_BAD_FRAME_OFFSET, &quoted));
		assert_memory_equal(quoted.data, fpdu, size);
		assert_int_equal(recv(conn.peer, fpdu, 1, MSG_DONTWAIT), -1);
		rnic_put_be16(memory.spare[0], RDMAP_TERM_UNSPECIFIED);
		assert_true(host_modify_qp(IRDMA_QP_STATE_TERMINATE, NULL));
		assert_event(IRDMA_AE_TERMINATE_SENT, IRDMA_TCP_STATE_ESTABLISHED);
		assert_true(recv(conn.peer, fpdu, sizeof(fpdu), MSG_WAITALL) > (ssize_t)cause_at);
		assert_int_equal(fpdu[MPA_LENGTH_SIZE + 1], RDMAP_VERSION | RDMAP_TERMINATE);
		assert_int_equal(rnic_get_be16(fpdu + cause_at), RDMAP_TERM_UNSPECIFIED);
		assert_string_equal(host_faults(), "");
		host_reopen_conn();
	}
}

int
main(void)
{
#define TEST(name) cmocka_unit_test_teardown(name, host_stop_conn)
	const struct CMUnitTest tests[] = {
		TEST(a_skipped_step_is_a_fault),
		TEST(a_segment_is_repeated_until_the_filters_let_it_in),
		TEST(frames_are_dropped_on_request),
		TEST(a_wrong_context_is_a_fault),
		TEST(a_malformed_wqe_is_a_fault),
		TEST(a_read_needs_a_sink_that_the_peer_may_write),
		TEST(a_split_fpdu_goes_through_the_ieq),
		TEST(a_fin_comes_after_the_data_and_software_closes),
		TEST(either_end_resets),
		TEST(an_error_quotes_its_fpdu_and_software_terminates),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
