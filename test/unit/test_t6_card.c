/* SPDX-License-Identifier: BSD-3-Clause
 * The emulated T6 is strict, has the chip's quirks, and fails on request.
 */
#include "t6_host.h"

#include <unistd.h>

#include "wire/rdmap.h"

#define SIZE 8 /* of every message */
#define DDP  (DDP_LAST | DDP_VERSION)

struct send_wqe {
	struct fw_ri_send_wr wr;
	struct fw_ri_sge sge;
};

static struct fw_ri_sge
page_sge(void)
{
	return (struct fw_ri_sge){htobe32(HOST_STAG), htobe32(SIZE), htobe64(HOST_VA)};
}

static struct send_wqe
good_send(uint16_t wrid)
{
	return (struct send_wqe){{.hdr = {FW_RI_SEND_WR, FW_RI_COMPLETION_FLAG, wrid,
					  .len16 = T4_LEN16(sizeof(struct send_wqe))},
				  .sendop_pkd = htobe32(FW_RI_SEND),
				  .plen = htobe32(SIZE),
				  .data = {FW_RI_DATA_ISGL, .nsge = htobe16(1)}},
				 page_sge()};
}

static void
post_send(uint16_t wrid)
{
	struct send_wqe wqe = good_send(wrid);

	host_post(&host.sq, &wqe, sizeof(wqe));
}

static void
post_read(void)
{
	struct fw_ri_rdma_read_wr wqe = {
		.hdr = {FW_RI_RDMA_READ_WR, .len16 = T4_LEN16(sizeof(wqe))},
		.stag_sink = htobe32(HOST_STAG),
		.to_sink_lo = htobe32(HOST_VA),
		.plen = htobe32(SIZE)};

	host_post(&host.sq, &wqe, sizeof(wqe));
}

static void
post_receive(uint16_t sges)
{
	struct {
		struct fw_ri_recv_wr wr;
		struct fw_ri_sge sge;
	} wqe = {{{FW_RI_RECV_WR, .len16 = T4_LEN16(sizeof(wqe))},
		  {FW_RI_DATA_ISGL, .nsge = htobe16(sges)}},
		 page_sge()};

	host_post(&host.rq, &wqe, sizeof(wqe));
}

static void
peer_send_message(void)
{
	struct {
		struct ddp_untagged header;
		char data[SIZE];
	} ulpdu = {{.ddp = DDP, .rdmap = RDMAP_VERSION | RDMAP_SEND, .msn = htobe32(1)}, "message"};

	peer_send(&ulpdu, sizeof(ulpdu));
}

static uint32_t
header_of(bool is_send, enum fw_ri_wr_opcode opcode, enum t4_cqe_status status)
{
	return htobe32(T4_SET(CQE_QPID, host.sq.id) | T4_SET(CQE_TYPE, is_send) |
		       T4_SET(CQE_STATUS, status) | opcode);
}

/* An error is a firmware message, and never a CQE. */
static const struct t4_cqe *
expect_error(bool is_send, enum t4_cqe_status status)
{
	const struct t4_cqe *error = host_next_message(FW6_TYPE_CQE);

	assert_int_equal(error->header, header_of(is_send, FW_RI_SEND, status));
	assert_false(host_has_cqe());
	return error;
}

static void
expect_working_card(void)
{
	host_connect();
	memcpy(host.page, "working", SIZE);
	post_send(7);
	assert_memory_equal((const struct ddp_untagged *)peer_receive() + 1, "working", SIZE);
	assert_int_equal(host_next_cqe()->cidx, 7);
}

static void
each_skipped_step_is_a_fault(void **state)
{
	static const char *const faults[STEP_COUNT] = {
		[STEP_HELLO] = "RESET before HELLO",
		[STEP_RESET] = "CAPS_CONFIG before RESET",
		[STEP_READ_CAPS] = "CAPS_CONFIG with WRITE before CAPS_CONFIG with READ",
		[STEP_WRITE_CAPS] = "INITIALIZE before CAPS_CONFIG with WRITE",
		[STEP_PAGE_SIZE] = "INITIALIZE before SGE_HOST_PAGE_SIZE",
		[STEP_INITIALIZE] = "VI before INITIALIZE",
		[STEP_VI] = "has not been allocated",
		[STEP_IQ] = "an egress queue names ingress queue",
		[STEP_EGRESS_QUEUES] = "doorbell for egress queue",
		[STEP_VI_MAC] = "ACT_OPEN_REQ before VI_MAC",
		[STEP_VI_ENABLE] = "ACT_OPEN_REQ before VI_ENABLE",
		[STEP_RDMA_QUEUES] = "names no fresh SQ and RQ",
		[STEP_L2T] = "ACT_OPEN_REQ before L2T_WRITE_REQ",
		[STEP_OPEN] = "FLOWC for connection 0, which does not exist",
		[STEP_FLOWC] = "TX_DATA before FLOWC",
		[STEP_MPA] = "does not follow the peer's MPA frame",
	};

	for (enum host_step skip = 0; skip < STEP_COUNT; skip++) {
		if (faults[skip] == NULL)
			continue;
		host_start(NULL);
		host_run(STEP_COUNT, skip);
		assert_contains(host_faults(), faults[skip]);
		host_stop(state);
	}
}

static void
the_peers_close_may_be_answered_without_fini(void **state __rte_unused)
{
	host_connect();
	assert_int_equal(shutdown(host.peer, SHUT_WR), 0);
	host_next_cpl(CPL_PEER_CLOSE);
	host_post_cpl(&host.ofld, &(struct cpl_req){0}, sizeof(struct cpl_req), CPL_CLOSE_CON_REQ,
		      host.tid);
	host_next_cpl(CPL_CLOSE_CON_RPL);
	assert_string_equal(host_faults(), "");
}

static void
closing_without_fini_is_a_fault(void **state __rte_unused)
{
	host_connect();
	host_post_cpl(&host.ofld, &(struct cpl_req){0}, sizeof(struct cpl_req), CPL_CLOSE_CON_REQ,
		      host.tid);
	assert_contains(host_faults(), "CLOSE_CON_REQ before RI_FINI");
}

static void
an_orderly_close_is_no_fault(void **state __rte_unused)
{
	struct cpl_req request = {0};
	char byte;

	host_connect();
	host_ri(FW_RI_TYPE_FINI);
	host_post_cpl(&host.ofld, &request, sizeof(request), CPL_CLOSE_CON_REQ, host.tid);
	host_next_cpl(CPL_CLOSE_CON_RPL);
	assert_int_equal(recv(host.peer, &byte, 1, 0), 0);
	shutdown(host.peer, SHUT_WR);
	host_next_cpl(CPL_PEER_CLOSE);
	host_post_cpl(&host.ctrl, &request, sizeof(request), CPL_TID_RELEASE, host.tid);
	assert_string_equal(host_faults(), "");
}

static void
an_unmapped_ring_is_refused(void **state __rte_unused)
{
	host_run(STEP_IQ, STEP_COUNT);
	assert_int_equal(host_allocate_iq(HOST_UNMAPPED), EFAULT);
	assert_contains(host_faults(), "0x7fff00000000");
}

static void
an_unmapped_page_fails_its_request(void **state __rte_unused)
{
	host_connect();
	host_register(HOST_UNMAPPED, FW_RI_MEM_ACCESS_LOCAL_READ);
	post_send(3);
	assert_int_equal(expect_error(true, T4_ERR_INTERNAL_ERR)->cidx, 3);
	assert_contains(host_faults(), "0x7fff00000000");
}

static void
a_malformed_send_is_a_fault(void **state)
{
	static const struct {
		size_t offset;
		uint8_t value;
		const char *fault;
	} flaws[] = {
		{offsetof(struct send_wqe, wr.hdr.opcode), 0x77, "lacks its opcode"},
		{offsetof(struct send_wqe, wr.hdr.flags), 0x80, "a flag that this card lacks"},
		{offsetof(struct send_wqe, wr.hdr.len16), 0, "it has 0 bytes"},
		{offsetof(struct send_wqe, wr.hdr.len16), 2, "it is cut short"},
		{offsetof(struct send_wqe, wr.sendop_pkd) + 3, FW_RI_READ_REQ, "its kind of SEND"},
		{offsetof(struct send_wqe, wr.plen), 1, "plen is not the length of its data"},
		{offsetof(struct send_wqe, wr.data.op), 0, "its data is of an unknown kind"},
		{offsetof(struct send_wqe, wr.data.nsge) + 1, 2, "its list is too long"},
	};

	for (size_t i = 0; i < RTE_DIM(flaws); i++) {
		struct send_wqe wqe = good_send(0);

		host_start(NULL);
		host_connect();
		((uint8_t *)&wqe)[flaws[i].offset] = flaws[i].value;
		host_post(&host.sq, &wqe, sizeof(wqe));
		post_send(1);
		expect_error(true, T4_ERR_OPCODE);
		assert_contains(host_faults(), flaws[i].fault);
		host_stop(state);
	}
}

static void
a_malformed_receive_is_a_fault(void **state __rte_unused)
{
	host_connect();
	post_receive(T4_MAX_RECV_SGE + 1);
	expect_error(false, T4_ERR_OPCODE);
	assert_contains(host_faults(), "its list is too long");
}

static void
a_send_overtakes_a_read(void **state __rte_unused)
{
	const struct rdmap_read_request *request;
	const struct t4_cqe *cqe;
	struct {
		struct ddp_tagged header;
		char data[SIZE];
	} response = {{.ddp = DDP | DDP_TAGGED, .rdmap = RDMAP_VERSION | RDMAP_READ_RESPONSE},
		      "fetched"};

	host_connect();
	post_read();
	post_send(1);
	cqe = host_next_cqe();
	assert_int_equal(cqe->header, header_of(true, FW_RI_SEND, T4_ERR_SUCCESS));
	assert_int_equal(cqe->cidx, 1);

	request = (const void *)((const struct ddp_untagged *)peer_receive() + 1);
	response.header.stag = request->sink_stag;
	response.header.offset = request->sink_offset;
	peer_send(&response, sizeof(response));
	cqe = host_next_cqe();
	assert_int_equal(cqe->header, header_of(false, FW_RI_READ_RESP, T4_ERR_SUCCESS));
	assert_int_equal(be32toh(cqe->stag), HOST_STAG);
	assert_string_equal((char *)host.page, "fetched");

	post_send(2);
	assert_int_equal(host_next_cqe()->cidx, 2);
}

static void
a_read_needs_a_sink_that_the_peer_may_write(void **state __rte_unused)
{
	host_connect();
	host_register(0, FW_RI_MEM_ACCESS_LOCAL_READ | FW_RI_MEM_ACCESS_LOCAL_WRITE);
	post_read();
	expect_error(true, T4_ERR_ACCESS);
}

static void
a_send_fills_a_receive(void **state __rte_unused)
{
	const struct t4_cqe *cqe;

	host_connect();
	post_receive(1);
	host_faults();
	peer_send_message();
	cqe = host_next_cqe();
	assert_int_equal(cqe->header, header_of(false, FW_RI_SEND, T4_ERR_SUCCESS));
	assert_int_equal(be32toh(cqe->len), SIZE);
	assert_int_equal(be32toh(cqe->msn), 1);
	assert_string_equal((char *)host.page, "message");
}

static void
a_send_with_no_receive_ends_in_a_terminate(void **state __rte_unused)
{
	const struct ddp_untagged *terminate;

	host_connect();
	peer_send_message();
	expect_error(false, T4_ERR_OUT_OF_RQE);
	host_ri(FW_RI_TYPE_TERMINATE);
	terminate = peer_receive();
	assert_int_equal(terminate->rdmap, RDMAP_VERSION | RDMAP_TERMINATE);
	assert_string_equal(host_faults(), "");
}

static void
a_client_that_vanishes_resets_its_peers(void **state __rte_unused)
{
	int peer;
	char byte;

	host_connect();
	peer = host.peer;
	host_reopen();
	assert_int_equal(recv(peer, &byte, 1, 0), -1);
	assert_int_equal(errno, ECONNRESET);
	close(peer);
	expect_working_card();
}

/* Mostly zeros and small numbers, which get further than noise does. */
static void
scramble(void *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		((uint8_t *)bytes)[i] = random() % 3 ? 0 : random() % (random() % 2 ? 8 : 256);
}

static void
send_nonsense(void)
{
	static const uint8_t commands[] = {FW_PARAMS_CMD, FW_IQ_CMD,   FW_EQ_OFLD_CMD,
					   FW_EQ_ETH_CMD, FW_VI_CMD,   FW_VI_MAC_CMD,
					   FW_PORT_CMD,   FW_CLIP_CMD, FW_RSS_IND_TBL_CMD};
	/* FW_TP_WR is left out, since it could open a connection to some port of this machine. */
	static const uint8_t opcodes[] = {FW_ULPTX_WR,        FW_FLOWC_WR,   FW_OFLD_TX_DATA_WR,
					  FW_RI_RES_WR,       FW_RI_INIT_WR, FW_RI_RDMA_WRITE_WR,
					  FW_RI_RDMA_READ_WR, FW_RI_SEND_WR, FW_RI_RECV_WR};
	struct host_ring *rings[] = {&host.ctrl, &host.ofld, &host.sq, &host.rq};
	struct fw_ri_wr request;
	union t6_command cmd;

	scramble(&cmd, sizeof(cmd));
	host_command(&cmd, commands[random() % RTE_DIM(commands)],
		     random() % 2 ? host.viid : T4_SET(FW_CMD_PFN, CXGB4_UNIFIED_PF),
		     (uint32_t)random() << 16, sizeof(cmd));
	scramble(&request, sizeof(request));
	*(uint8_t *)&request = opcodes[random() % RTE_DIM(opcodes)];
	request.wr.lo = htobe32(T4_SET(FW_WR_FLOWID, host.tid) | T4_LEN16(sizeof(request)));
	host_post(rings[random() % RTE_DIM(rings)], &request, sizeof(request));
	rnic_bar_write32(&host.regs, random() % T6_BAR0_SIZE / 4 * 4, random());
	rnic_bar_write32(&host.doorbells, random() % T6_BAR2_SIZE / 4 * 4, random());
}

static void
nonsense_is_survived(void **state)
{
	srandom(1);
	for (int round = 0; round < 20; round++) {
		host_start(NULL);
		host_connect();
		for (int i = 0; i < 20; i++)
			send_nonsense();
		assert_contains(host_faults(), "fault");
		close(host.peer);
		host_reopen();
		expect_working_card();
		host_stop(state);
	}
}

static int
greet(void)
{
	return host_command(&(union t6_command){0}, FW_HELLO_CMD, FW_CMD_WRITE, 0, MBOX_LEN);
}

static void
the_firmware_fails_once_on_request(void **state __rte_unused)
{
	host_start("error@command:2, Timeout @ command : 3");
	assert_int_equal(greet(), 0);
	assert_int_equal(greet(), EIO);
	assert_int_equal(greet(), ETIMEDOUT);
	host_reopen();
	expect_working_card();
}

static void
a_crash_and_a_removal_last_until_reset(void **state __rte_unused)
{
	host_start("fatal@command:1,remove@command:2");
	assert_int_equal(greet(), ETIMEDOUT);
	assert_true(rnic_bar_read32(&host.regs, PCIE_FW_A) & PCIE_FW_ERR);
	host_reopen();
	assert_int_equal(greet(), ETIMEDOUT);
	assert_int_equal(rnic_bar_read32(&host.regs, PL_WHOAMI_A), UINT32_MAX);
	host_reopen();
	expect_working_card();
}

static void
the_link_flaps_on_request(void **state __rte_unused)
{
	host_start("link-down@ms:1,link-up@ms:2");
	host_run(STEP_VI_ENABLE + 1, STEP_COUNT);
	for (int i = 0; i < 3; i++) {
		const struct fw_port_cmd *event = host_next_message(FW6_TYPE_CMD_RPL);

		assert_int_equal(GET32(FW_PORT_CMD_LSTATUS32, event->info32.lstatus32_to_cbllen32),
				 i != 1);
	}
}

static void
a_cqe_is_corrupted_on_request(void **state __rte_unused)
{
	host_start("corrupt-cqe@cqe:2");
	host_connect();
	for (uint16_t wrid = 1; wrid <= 3; wrid++) {
		post_send(wrid);
		assert_int_equal(host_next_cqe()->cidx, wrid == 2 ? UINT16_MAX : wrid);
	}
}

static int
start(void **state __rte_unused)
{
	host_start(NULL);
	return 0;
}

#define STARTED(test)   cmocka_unit_test_setup_teardown(test, start, host_stop)
#define UNSTARTED(test) cmocka_unit_test_teardown(test, host_stop)

int
main(void)
{
	const struct CMUnitTest tests[] = {
		UNSTARTED(each_skipped_step_is_a_fault),
		STARTED(closing_without_fini_is_a_fault),
		STARTED(the_peers_close_may_be_answered_without_fini),
		STARTED(an_orderly_close_is_no_fault),
		STARTED(an_unmapped_ring_is_refused),
		STARTED(an_unmapped_page_fails_its_request),
		UNSTARTED(a_malformed_send_is_a_fault),
		STARTED(a_malformed_receive_is_a_fault),
		STARTED(a_send_overtakes_a_read),
		STARTED(a_read_needs_a_sink_that_the_peer_may_write),
		STARTED(a_send_fills_a_receive),
		STARTED(a_send_with_no_receive_ends_in_a_terminate),
		STARTED(a_client_that_vanishes_resets_its_peers),
		UNSTARTED(nonsense_is_survived),
		UNSTARTED(the_firmware_fails_once_on_request),
		UNSTARTED(a_crash_and_a_removal_last_until_reset),
		UNSTARTED(the_link_flaps_on_request),
		UNSTARTED(a_cqe_is_corrupted_on_request),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
