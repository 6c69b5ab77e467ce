/* SPDX-License-Identifier: BSD-3-Clause
 * The irdma PMD on an emulated X722, whose peer is a socket of the test's that breaks the rules.
 */

#include <errno.h>
#include <netinet/in.h>
#include <unistd.h>

#include <rte_common.h>

#include "on_card.h"
#include "wire/bytes.h"
#include "wire/mpa.h"
#include "wire/rdmap.h"

#define MTU 1500

static struct card card;
static struct rnic_cq *cq;
static struct rnic_qp *qp;
static int peer;
static uint8_t buffer[2 * MTU], fpdu[MPA_MAX_FPDU];

static void
read_exactly(void *bytes, size_t length)
{
	assert_int_equal(recv(peer, bytes, length, MSG_WAITALL), length);
}

/* Returns its RDMAP opcode. */
static int
read_fpdu(void)
{
	read_exactly(fpdu, MPA_LENGTH_SIZE);
	read_exactly(fpdu + MPA_LENGTH_SIZE,
		     mpa_fpdu_size(mpa_ulpdu_length(fpdu)) - MPA_LENGTH_SIZE);
	assert_true(mpa_fpdu_intact(fpdu));
	return fpdu[MPA_LENGTH_SIZE + 1] & RDMAP_OPCODE_MASK;
}

/* The card finds this host at .254 of its subnet. */
static void
connect_to_peer(void)
{
	static const struct timeval patience = {.tv_sec = CARD_WAIT_MS / 1000};
	struct sockaddr_in address = {AF_INET, 0, {htobe32(INADDR_LOOPBACK)}};
	struct mpa_frame reply = {.is_reply = true, .crc = true, .revision = 1};
	int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	socklen_t size = sizeof(address);
	char text[RNIC_ADDR_STRING_SIZE];

	setsockopt(listener, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
	assert_int_equal(bind(listener, (struct sockaddr *)&address, size), 0);
	assert_int_equal(listen(listener, 1), 0);
	assert_int_equal(getsockname(listener, (struct sockaddr *)&address, &size), 0);
	snprintf(text, sizeof(text), "192.0.2.254:%u", be16toh(address.sin_port));
	assert_int_equal(rnic_connect(qp, text, NULL), 0);
	peer = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
	close(listener);
	read_exactly(fpdu, MPA_HEADER_SIZE);
	assert_int_equal(send(peer, fpdu, mpa_frame_build(&reply, fpdu), 0), MPA_HEADER_SIZE);
	assert_int_equal(rnic_wait_connected(qp, NULL), 0);
	assert_int_equal(read_fpdu(), RDMAP_WRITE);
}

/* Every FPDU arrives in pieces, and one receive is posted. */
static int
set_up(void **state __rte_unused)
{
	const struct rnic_mr *mr;
	struct rnic_qp_conf conf;
	struct rnic_recv_wr wr;
	struct rnic_pd *pd;

	card_start(&card, "x722 --split 16");
	assert_int_equal(card_open(&card, "ip=192.0.2.1/24,qps=16,mpa=1,mtu=" RTE_STR(MTU)), 0);
	assert_int_equal(rnic_pd_create(card.dev, &pd), 0);
	assert_int_equal(rnic_mr_reg(pd, buffer, sizeof(buffer), RNIC_ACCESS_LOCAL_WRITE, &mr), 0);
	assert_int_equal(rnic_cq_create(card.dev, NULL, &cq), 0);
	conf = rnic_qp_defaults(cq);
	assert_int_equal(rnic_qp_create(pd, &conf, &qp), 0);
	rnic_prep_recv(&wr, 1, rnic_buf(mr, buffer, sizeof(buffer)));
	assert_int_equal(rnic_recv_burst(qp, &wr, 1), 1);
	connect_to_peer();
	return 0;
}

static int
tear_down(void **state __rte_unused)
{
	close(peer);
	return !card_stop(&card);
}

static void
peer_sends(uint16_t length, bool intact)
{
	struct ddp_untagged header = {.ddp = DDP_VERSION | DDP_LAST,
				      .rdmap = RDMAP_VERSION | RDMAP_SEND,
				      .msn = htobe32(1)};
	size_t size;

	memset(mempcpy(fpdu + MPA_LENGTH_SIZE, &header, sizeof(header)), 'x', length);
	size = mpa_fpdu_seal(fpdu, sizeof(header) + length, true);
	fpdu[size - 1] ^= !intact;
	assert_int_equal(send(peer, fpdu, size, 0), size);
}

/* The peer gets a FIN and never answers it, so only the driver's timer can flush the QP. */
static void
expect_flush_without_the_peer(void)
{
	struct rnic_wc wc;

	assert_int_equal(recv(peer, fpdu, 1, 0), 0);
	assert_int_equal(rnic_poll_wait(cq, &wc, 1, CARD_WAIT_MS), 1);
	assert_int_equal(wc.status, RNIC_STATUS_FLUSHED);
	assert_int_equal(buffer[0], 0);
}

static void
expect_terminate(const char *words)
{
	expect_event(&card, RNIC_EVENT_QP_ERROR, words);
	assert_int_equal(read_fpdu(), RDMAP_TERMINATE);
	assert_int_equal(rnic_get_be16(fpdu + MPA_LENGTH_SIZE + sizeof(struct ddp_untagged)),
			 RDMAP_TERM_CRC);
	expect_flush_without_the_peer();
	assert_int_equal(card_counter(&card, "terminates_sent"), 1);
}

static void
a_wrong_crc_ends_in_a_terminate(void **state __rte_unused)
{
	peer_sends(100, false);
	expect_terminate("has a wrong CRC");
}

static void
an_fpdu_above_the_mtu_ends_in_a_terminate(void **state __rte_unused)
{
	peer_sends(MTU, true);
	expect_terminate("give both ends the same MTU");
}

static void
a_peer_that_never_closes_is_given_up(void **state __rte_unused)
{
	assert_int_equal(rnic_disconnect(qp), 0);
	expect_flush_without_the_peer();
}

static void
a_fin_inside_an_fpdu_completes_nothing(void **state __rte_unused)
{
	assert_int_equal(send(peer, "\0\x40\x41\x43", 4, 0), 4);
	shutdown(peer, SHUT_WR);
	expect_event(&card, RNIC_EVENT_DISCONNECTED, "");
	expect_flush_without_the_peer();
}

int
main(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
	const struct CMUnitTest tests[] = {
		TEST(a_wrong_crc_ends_in_a_terminate),
		TEST(an_fpdu_above_the_mtu_ends_in_a_terminate),
		TEST(a_peer_that_never_closes_is_given_up),
		TEST(a_fin_inside_an_fpdu_completes_nothing),
	};

	return cmocka_run_group_tests(tests, cards_set_up, cards_tear_down);
}
