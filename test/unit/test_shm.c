/* SPDX-License-Identifier: BSD-3-Clause
 * What is particular to the shm link, with both ends in this process.
 */

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "../../drivers/soft/shm.h"
#include "engine/shm/internal.h"
#include "needs_madvise.h"
#include "shm_end.h"

static struct end a, b;

static void
open_both(enum memory memory, enum rnic_qp_type type)
{
	end_open(&a, memory, type);
	end_open(&b, memory, type);
}

static int
close_both(void **state __rte_unused)
{
	end_close(&a);
	end_close(&b);
	return 0;
}

static void
send_across(struct end *from, struct end *to, uint32_t length)
{
	post_recv(to, length);
	post_send(from, length);
	assert_int_equal(expect(to, RNIC_STATUS_OK).length, length);
	expect(from, RNIC_STATUS_OK);
}

static void
a_lid_or_a_gid_alone_reaches_a_peer_that_connects_late(void **state __rte_unused)
{
	struct rnic_endpoint of_a, of_b;
	struct rnic_wc wc;

	open_both(HEAP, RNIC_QP_RC);
	of_a = end_endpoint(&a);
	of_b = end_endpoint(&b);
	of_a.lid = 0;
	memset(of_b.gid, 0, sizeof(of_b.gid));
	assert_fails(rnic_connect_endpoint(a.qp, &(struct rnic_endpoint){.qp_num = 16}, NULL),
		     EINVAL, "neither the GID nor the LID");
	assert_int_equal(rnic_connect_endpoint(a.qp, &of_b, NULL), 0);
	memcpy(a.bytes, "early", 6);
	post_recv(&b, 6);
	post_send(&a, 6);
	EVENTUALLY(dev_counter(&b, "rings") == 1);
	assert_int_equal(rnic_poll_burst(b.cq, &wc, 1), 0);
	assert_int_equal(rnic_connect_endpoint(b.qp, &of_a, NULL), 0);
	expect(&b, RNIC_STATUS_OK);
	expect(&a, RNIC_STATUS_OK);
	assert_string_equal((char *)b.bytes, "early");
	send_across(&b, &a, 8);
}

static void
a_peer_that_never_connects_back_times_out(void **state __rte_unused)
{
	struct rnic_conn_param param = rnic_conn_defaults();
	struct rnic_endpoint of_b;

	open_both(HEAP, RNIC_QP_RC);
	of_b = end_endpoint(&b);
	param.ack_timeout = 1;
	assert_int_equal(rnic_connect_endpoint(a.qp, &of_b, &param), 0);
	post_send(&a, 8);
	expect(&a, RNIC_STATUS_RETRY_EXCEEDED);
}

static void
ends_may_be_reset_one_after_the_other(void **state __rte_unused)
{
	struct end *ends[] = {&a, &b};

	open_both(HEAP, RNIC_QP_RC);
	ends_connect(&a, &b);
	/* Both ways: a ring that the reset QP had not yet heard of would wait for it, and stay. */
	send_across(&a, &b, 8);
	send_across(&b, &a, 8);
	for (int i = 0; i < 2; i++) {
		struct rnic_endpoint peer = end_endpoint(ends[!i]);

		assert_int_equal(rnic_qp_reset(ends[i]->qp), 0);
		EVENTUALLY(dev_counter(ends[!i], "rings") == 0);
		assert_int_equal(rnic_connect_endpoint(ends[i]->qp, &peer, NULL), 0);
		send_across(ends[i], ends[!i], 8);
		send_across(ends[!i], ends[i], 8);
	}
}

/* Each record tells how far its writer has read the other lane, which a reset starts afresh. */
static void
an_ack_from_before_a_reset_completes_nothing(void **state __rte_unused)
{
	struct rnic_endpoint of_b;
	struct rnic_wc wc;

	open_both(HEAP, RNIC_QP_RC);
	ends_connect(&a, &b);
	send_across(&a, &b, 8);
	EVENTUALLY(dev_counter(&a, "rings") == 2);
	of_b = end_endpoint(&b);
	assert_int_equal(rnic_qp_reset(a.qp), 0);
	EVENTUALLY(dev_counter(&b, "rings") == 0);
	assert_int_equal(rnic_connect_endpoint(a.qp, &of_b, NULL), 0);
	EVENTUALLY(dev_counter(&b, "rings") == 2);
	post_send(&a, 8);
	post_recv(&a, 8);
	post_send(&b, 8);
	assert_int_equal(expect(&a, RNIC_STATUS_OK).opcode, RNIC_OP_RECV);
	expect(&b, RNIC_STATUS_OK);
	assert_int_equal(rnic_poll_burst(a.cq, &wc, 1), 0);
	post_recv(&b, 8);
	expect(&b, RNIC_STATUS_OK);
	assert_int_equal(expect(&a, RNIC_STATUS_OK).opcode, RNIC_OP_SEND);
}

static void
a_connect_can_wait_for_its_listener(void **state __rte_unused)
{
	struct rnic_conn_param param = rnic_conn_defaults();
	char address[RNIC_ADDR_STRING_SIZE];
	struct rnic_listener *listener;
	struct rnic_event event;
	struct rnic_addr addr;

	open_both(HEAP, RNIC_QP_RC);
	assert_int_equal(rnic_listen(b.dev, ":0", NULL, &listener), 0);
	addr = rnic_listener_addr(listener);
	rnic_listener_destroy(listener);
	param.listener_wait_ms = param.timeout_ms = PATIENCE_MS;
	assert_int_equal(rnic_connect(a.qp, rnic_addr_format(&addr, address), &param), 0);
	assert_int_equal(rnic_listen(b.dev, address, NULL, &listener), 0);
	assert_int_equal(rnic_listener_event_get(listener, &event, PATIENCE_MS), 0);
	assert_int_equal(rnic_accept(event.request, b.qp, NULL), 0);
	assert_int_equal(rnic_wait_connected(a.qp, NULL), 0);
}

static void
heap_memory_is_never_mapped(void **state __rte_unused)
{
	open_both(HEAP, RNIC_QP_RC);
	ends_connect(&a, &b);
	for (int i = 0; i < 20; i++) {
		send_across(&a, &b, REGION_SIZE);
		post_write(&a, REGION_SIZE, end_target(&b));
		expect(&a, RNIC_STATUS_OK);
	}
	assert_int_equal(dev_counter(&a, "mapped_regions") + dev_counter(&b, "mapped_regions"), 0);
}

/* The window outlives the rebind for a moment, and the key is the same. */
static void
a_window_ends_when_its_region_is_rebound(void **state __rte_unused)
{
	struct target old;

	open_both(SHARED, RNIC_QP_RC);
	ends_connect(&a, &b);
	old = end_target(&b);
	open_window(&a, old);
	memset(a.bytes, 1, 8);
	assert_int_equal(rnic_mr_rebind(b.mr, b.bytes + 64, 64, ALL_ACCESS, (uint8_t)old.rkey), 0);
	assert_int_equal(b.mr->rkey, old.rkey);
	post_write(&a, 8, old);
	expect(&a, RNIC_STATUS_REMOTE_ACCESS);
	assert_int_equal(b.bytes[0], 0);
	EVENTUALLY(dev_counter(&a, "mapped_regions") == 0);
}

static void
a_window_is_checked_like_the_responder(void **state __rte_unused)
{
	struct rnic_pd *own_pd;

	open_both(SHARED, RNIC_QP_RC);
	own_pd = b.pd;
	for (int fault = 0; fault < 3; fault++) {
		struct target target = end_target(&b);

		ends_connect(&a, &b);
		open_window(&a, target);
		if (fault == 2) {
			assert_int_equal(rnic_pd_create(b.dev, &b.pd), 0);
			end_new_qp(&a, RNIC_QP_RC);
			end_new_qp(&b, RNIC_QP_RC);
			ends_connect(&a, &b);
			post_write(&a, 0, target);
			expect(&a, RNIC_STATUS_OK);
			b.pd = own_pd;
		} else {
			target.addr += fault ? REGION_SIZE - 7 : UINT64_MAX;
		}
		memset(a.bytes, 1, 8);
		post_write(&a, 8, target);
		expect(&a, RNIC_STATUS_REMOTE_ACCESS);
		assert_null(memchr(b.bytes, 1, REGION_SIZE));
		memset(a.bytes, 0, 8);
		end_new_qp(&a, RNIC_QP_RC);
		end_new_qp(&b, RNIC_QP_RC);
	}
}

/* Sixteen times the same buffer at each end, to spare the machine's memory. */
static void
a_message_may_have_2_gib(void **state __rte_unused)
{
	const uint32_t piece = 1U << 27;
	struct rnic_sge lists[2][16];
	struct end *ends[] = {&a, &b};
	struct rnic_recv_wr recv = {0};
	struct rnic_wr send = {.opcode = RNIC_OP_SEND, .flags = RNIC_WR_SIGNALED};
	const struct rnic_mr *mrs[2];
	uint8_t *bytes[2];
	struct rnic_wc wc;

	open_both(HEAP, RNIC_QP_RC);
	ends_connect(&a, &b);
	for (int i = 0; i < 2; i++) {
		bytes[i] = calloc(1, piece);
		assert_int_equal(rnic_mr_reg(ends[i]->pd, bytes[i], piece, ALL_ACCESS, &mrs[i]), 0);
		for (int j = 0; j < 16; j++)
			lists[i][j] = rnic_buf(mrs[i], bytes[i], piece);
	}
	bytes[0][piece - 1] = 7;
	rnic_wr_set_list(&send, lists[0], 16);
	rnic_recv_wr_set_list(&recv, lists[1], 16);
	assert_int_equal(rnic_recv_burst(b.qp, &recv, 1), 1);
	post(&a, &send);
	/* One thread drives both ends: on a busy machine, two would take turns very slowly. */
	for (uint64_t deadline = rnic_deadline_ms(4 * PATIENCE_MS);
	     !rnic_poll_burst(b.cq, &wc, 1);) {
		rnic_poll_burst(a.cq, &wc, 0);
		assert_true(rnic_now_ns() < deadline);
	}
	assert_int_equal(wc.status, RNIC_STATUS_OK);
	assert_int_equal(wc.length, 1U << 31);
	expect(&a, RNIC_STATUS_OK);
	assert_int_equal(bytes[1][piece - 1], 7);
	for (int i = 0; i < 2; i++) {
		assert_int_equal(rnic_mr_dereg(mrs[i]), 0);
		free(bytes[i]);
	}
}

static size_t
resident_bytes(void *start, size_t length)
{
	unsigned char pages[SHM_LARGE_STRIDE / 4096] = {0};
	size_t count = 0;

	assert_int_equal(mincore(start, length, pages), 0);
	for (size_t i = 0; i < sizeof(pages); i++)
		count += pages[i] & 1;
	return count * (size_t)getpagesize();
}

/* Whether no thread but this one ran for a while. */
static bool
others_sleep(void)
{
	struct rusage before, after;

	getrusage(RUSAGE_SELF, &before);
	usleep(200000);
	getrusage(RUSAGE_SELF, &after);
	return after.ru_nvcsw - before.ru_nvcsw <= 1 && after.ru_nivcsw == before.ru_nivcsw;
}

static void
an_idle_link_gives_back_its_large_ring_and_sleeps(void **state __rte_unused)
{
	void *large;

	open_both(HEAP, RNIC_QP_RC);
	needs_madvise();
	ends_connect(&a, &b);
	large = shm_qp(a.qp)->conn.tx->end.large;
	for (int round = 0; round < 2; round++) {
		memset(a.bytes, round + 1, REGION_SIZE);
		post_send(&a, REGION_SIZE);
		EVENTUALLY(resident_bytes(large, SHM_LARGE_STRIDE) >= SHM_LARGE_RING / 2);
		post_recv(&b, REGION_SIZE);
		expect(&b, RNIC_STATUS_OK);
		expect(&a, RNIC_STATUS_OK);
		assert_memory_equal(a.bytes, b.bytes, REGION_SIZE);
		EVENTUALLY(resident_bytes(large, SHM_LARGE_STRIDE) <= (size_t)getpagesize());
	}
	EVENTUALLY(others_sleep());
}

static void
a_datagram_completes_although_its_receiver_has_gone(void **state __rte_unused)
{
	struct rnic_wr wr = {.opcode = RNIC_OP_SEND, .flags = RNIC_WR_SIGNALED};
	struct rnic_endpoint of_b;
	struct rnic_ah *ah;

	open_both(HEAP, RNIC_QP_UD);
	of_b = end_endpoint(&b);
	assert_int_equal(rnic_ah_create(a.pd, &of_b, &ah), 0);
	rnic_wr_set_ud(&wr, ah, of_b.qp_num, 0);
	post_recv(&b, RNIC_GRH_SIZE);
	post(&a, &wr);
	expect(&b, RNIC_STATUS_OK);
	expect(&a, RNIC_STATUS_OK);
	post(&a, &wr);
	end_new_qp(&b, RNIC_QP_UD);
	EVENTUALLY(dev_counter(&a, "rings") == 0);
	expect(&a, RNIC_STATUS_OK);
	post(&a, &wr);
	expect(&a, RNIC_STATUS_OK);
}

static void
send_unreliably(uint32_t length)
{
	struct rnic_endpoint of_b = end_endpoint(&b);
	struct rnic_wr wr = {0};
	struct rnic_ah *ah;

	rnic_prep_send(&wr, 0, rnic_buf(a.mr, a.bytes, length), RNIC_WR_SIGNALED);
	if (a.qp->conf.type == RNIC_QP_UD) {
		assert_int_equal(rnic_ah_create(a.pd, &of_b, &ah), 0);
		rnic_wr_set_ud(&wr, ah, of_b.qp_num, 0);
	}
	post(&a, &wr);
	expect(&a, RNIC_STATUS_OK);
}

static void
overrun_a_receive(enum rnic_qp_type type, uint32_t room, uint32_t length)
{
	open_both(HEAP, type);
	if (type == RNIC_QP_UC)
		ends_connect(&a, &b);
	post_recv(&b, room);
	post_recv(&b, room);
	send_unreliably(length);
	send_unreliably(8);
	expect(&b, RNIC_STATUS_LOCAL_LENGTH);
	assert_int_equal(expect(&b, RNIC_STATUS_OK).length,
			 type == RNIC_QP_UD ? RNIC_GRH_SIZE + 8 : 8);
}

static void
a_long_datagram_fails_only_its_receive(void **state __rte_unused)
{
	overrun_a_receive(RNIC_QP_UD, 100, 100);
}

static void
a_long_uc_message_fails_only_its_receive(void **state __rte_unused)
{
	overrun_a_receive(RNIC_QP_UC, SHM_LARGE_PAYLOAD + 1, 3 * SHM_LARGE_PAYLOAD + 8);
}

/* Each message is a reply, as long as a line or a ring allows, and then a byte longer. */
static void
converse(enum rnic_qp_type type)
{
	static const uint32_t lengths[] = {0, 8, 24, 25, 56, 57, 256, 257, 1024, 1025, 3000};
	const uint32_t grh = type == RNIC_QP_UD ? RNIC_GRH_SIZE : 0;
	struct end *ends[] = {&a, &b};
	struct rnic_ah *ahs[2];

	open_both(HEAP, type);
	if (!grh)
		ends_connect(&a, &b);
	for (int i = 0; i < 2 && grh; i++) {
		struct rnic_endpoint peer = end_endpoint(ends[!i]);

		assert_int_equal(rnic_ah_create(ends[i]->pd, &peer, &ahs[i]), 0);
	}
	for (uint32_t turn = 0; turn < 300; turn++) {
		struct end *from = ends[turn % 2], *to = ends[!(turn % 2)];
		uint32_t length = lengths[turn % RTE_DIM(lengths)];
		struct rnic_wr wr = {0};

		memset(from->bytes, (int)turn, length);
		rnic_prep_send(&wr, 0, rnic_buf(from->mr, from->bytes, length), RNIC_WR_SIGNALED);
		if (turn % 3 == 0)
			rnic_wr_set_imm(&wr, turn);
		if (grh)
			rnic_wr_set_ud(&wr, ahs[turn % 2], to->qp->num, 0);
		post_recv(to, grh + length);
		post(from, &wr);
		assert_int_equal(expect(to, RNIC_STATUS_OK).length, grh + length);
		expect(from, RNIC_STATUS_OK);
		assert_memory_equal(to->bytes + grh, from->bytes, length);
		assert_int_equal(shm_qp(from->qp)->conn.tx->end.position % SHM_LINE, 0);
	}
	assert_false(shm_end_is_large(&shm_qp(a.qp)->conn.tx->end));
}

static void
an_rc_conversation_keeps_to_whole_lines_of_the_small_ring(void **state __rte_unused)
{
	converse(RNIC_QP_RC);
}

static void
a_ud_conversation_keeps_to_whole_lines_of_the_small_ring(void **state __rte_unused)
{
	converse(RNIC_QP_UD);
}

/* The target seems to poll, so its CQ is not taken over. */
static void
a_waiting_write_has_the_control_thread_stand_in(void **state __rte_unused)
{
	uint64_t deadline = rnic_deadline_ms(PATIENCE_MS);
	struct rnic_wc wc;

	open_both(HEAP, RNIC_QP_RC);
	ends_connect(&a, &b);
	send_across(&a, &b, 8);
	assert_int_equal(rnic_poll_burst(b.cq, &wc, 1), 0);
	a.bytes[0] = 1;
	post_write(&a, 1, end_target(&b));
	while (rnic_poll_burst(a.cq, &wc, 1) == 0) {
		__atomic_store_n(&soft_cq(b.cq)->polled, true, __ATOMIC_RELAXED);
		assert_true(rnic_now_ns() < deadline);
	}
	assert_int_equal(wc.status, RNIC_STATUS_OK);
	assert_int_equal(b.bytes[0], 1);
}

static void
a_bad_message_ends_only_its_own_channel(void **state __rte_unused)
{
	const struct shm_message bad[] = {
		{.type = 1000},
		{.type = SHM_OPEN, .id = 5},
		{.type = SHM_SLAB},
		{.type = SHM_LARGE_SLAB},
		{.type = SHM_CLOSED},
		{.type = SHM_GRANT, .grant = {.tag = 1, .length = 2, .map_length = 1}},
		{.type = SHM_CM_REQUEST, .cm.private_data_len = RNIC_MAX_PRIVATE_DATA + 1},
	};
	int unsealed = memfd_create("unsealed", MFD_CLOEXEC);

	open_both(HEAP, RNIC_QP_RC);
	ends_connect(&a, &b);
	assert_int_equal(ftruncate(unsealed, SHM_SLAB_SIZE), 0);
	for (size_t i = 0; i < RTE_DIM(bad); i++) {
		const struct shm_host *host = &shm_dev(a.dev)->host;
		struct shm_message hello = shm_host_hello(host);
		int fd = shm_socket_connect(SHM_NAME_LID, end_endpoint(&b).lid);

		assert_int_equal(shm_socket_send(fd, &hello, host->board_pages.fd), 0);
		assert_int_equal(shm_socket_send(fd, &bad[i], unsealed), 0);
		EVENTUALLY(dev_counter(&b, "bad_peers") == i + 1);
		close(fd);
	}
	close(unsealed);
	send_across(&a, &b, 8);
}

#define CASE(name) cmocka_unit_test_teardown(name, close_both)

int
main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(a_lid_or_a_gid_alone_reaches_a_peer_that_connects_late),
		CASE(a_peer_that_never_connects_back_times_out),
		CASE(ends_may_be_reset_one_after_the_other),
		CASE(an_ack_from_before_a_reset_completes_nothing),
		CASE(a_connect_can_wait_for_its_listener),
		CASE(heap_memory_is_never_mapped),
		CASE(a_window_ends_when_its_region_is_rebound),
		CASE(a_window_is_checked_like_the_responder),
		CASE(a_message_may_have_2_gib),
		CASE(an_idle_link_gives_back_its_large_ring_and_sleeps),
		CASE(a_datagram_completes_although_its_receiver_has_gone),
		CASE(a_long_datagram_fails_only_its_receive),
		CASE(a_long_uc_message_fails_only_its_receive),
		CASE(an_rc_conversation_keeps_to_whole_lines_of_the_small_ring),
		CASE(a_ud_conversation_keeps_to_whole_lines_of_the_small_ring),
		CASE(a_waiting_write_has_the_control_thread_stand_in),
		CASE(a_bad_message_ends_only_its_own_channel),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
