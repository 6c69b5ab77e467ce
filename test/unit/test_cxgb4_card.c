/* SPDX-License-Identifier: BSD-3-Clause
 * The cxgb4 PMD on emulated cards: each way of starting, each device argument, and cards that fail.
 */

#include <arpa/inet.h>
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <unistd.h>

#include <rte_common.h>

#include "base/clock.h"
#include "on_card.h"

#define IP        "ip=192.0.2.1/24"
#define IMPATIENT IP ",fw_timeout_ms=100"

#define CALLERS 128 /* that a listener with a short backlog keeps */
#define FLOOD   (3 * CALLERS)

static void
every_kind_of_start_works_twice(void **state __rte_unused)
{
	static const char *const cards[] = {"t6", "t6 --warm", "t6 --hma 2", "t5", "t5 --warm"};

	for (size_t i = 0; i < RTE_DIM(cards); i++) {
		struct card card;

		card_start(&card, "%s", cards[i]);
		for (int again = 0; again < 2; again++) {
			assert_int_equal(card_open(&card, IP), 0);
			assert_true(run_session(card.dev, card.dev));
			assert_int_equal(card_counter(&card, "messages_unexpected"), 0);
			card_close(&card);
		}
		assert_true(card_stop(&card));
	}
}

static void
two_cards_connect_with_each_setting(void **state __rte_unused)
{
	static const char *const settings[][2] = {
		{"ip=192.0.2.1,port=1", "ip=192.0.2.2"},
		{"ip=192.0.2.1,mpa=1", "ip=192.0.2.2,port=1"},
		{"ip=192.0.2.1,vlan=7,dscp=46,mtu=9000", "ip=192.0.2.2,vlan=7,mtu=1280"},
		{"ip=192.0.2.1,gateway=192.0.2.254", "ip=198.51.100.2,gateway=198.51.100.254"},
		{"ip=2001:db8::1", "ip=2001:db8::2"},
	};

	connect_with_each_setting("t6", "t5", settings, RTE_DIM(settings), "");
}

static void
wrong_arguments_name_their_cure(void **state __rte_unused)
{
	struct rnic_listener *listener;
	struct card card;

	card_start(&card, "t6");
	assert_fails(card_open(&card, IP ",port=2"), EINVAL, "has 2 ports");
	assert_fails(card_open(&card, IP ",mtu=9601"), EINVAL, "9600");
	assert_fails(card_open(&card, IP ",mpa=3"), EINVAL, "mpa");
	assert_fails(card_open(&card, "port=0"), EINVAL, "ip=");
	assert_int_equal(card_open(&card, IP), 0);
	assert_fails(rnic_listen(card.dev, "192.0.2.9:7000", NULL, &listener), EADDRNOTAVAIL,
		     "the device's address is 192.0.2.1");
	assert_true(card_stop(&card));
}

static void
silent_firmware_has_its_own_message(void **state __rte_unused)
{
	struct card card;

	card_start(&card, "t6 --inject timeout@command:1");
	assert_fails(card_open(&card, IMPATIENT), ETIMEDOUT,
		     "the firmware did not answer command 0x04 within 100 ms; power-cycle");
	assert_true(card_stop(&card));
}

static void
busy_firmware_is_greeted_four_times(void **state __rte_unused)
{
	struct card card;

	card_start(&card, "t6 --busy 7");
	assert_fails(card_open(&card, IP), EBUSY, "the firmware refused to talk to this function");
	assert_int_equal(card_open(&card, IP), 0);
	assert_true(run_session(card.dev, card.dev));
	assert_true(card_stop(&card));
}

/* The lkey takes remote writes, so neither the rkey nor an earlier lkey may lead to it. */
static void
a_local_key_cannot_be_worked_out(void **state __rte_unused)
{
	static uint8_t bytes[64];
	uint32_t lkeys[16], distances[16], tags = 0;
	struct rnic_pd *pd;
	struct card card;
	unsigned int repeats = 0;

	card_start(&card, "t6");
	assert_int_equal(card_open(&card, IP), 0);
	assert_int_equal(rnic_pd_create(card.dev, &pd), 0);
	for (size_t i = 0; i < RTE_DIM(lkeys); i++) {
		const struct rnic_mr *mr;

		assert_int_equal(rnic_mr_reg(pd, bytes, sizeof(bytes),
					     RNIC_ACCESS_LOCAL_WRITE | RNIC_ACCESS_REMOTE_READ,
					     &mr),
				 0);
		lkeys[i] = mr->lkey >> 8;
		distances[i] = lkeys[i] - (mr->rkey >> 8);
		tags |= (mr->lkey ^ mr->rkey) & UINT8_MAX;
		repeats += i > 1 && (distances[i] == distances[i - 1] ||
				     lkeys[i] - lkeys[i - 1] == lkeys[i - 1] - lkeys[i - 2]);
	}
	assert_in_range(repeats, 0, 2);
	assert_int_not_equal(tags, 0);
	assert_true(card_stop(&card));
}

static void
an_idle_card_is_watched(void **state __rte_unused)
{
	static const char *const faults[][2] = {
		{"fatal", "the firmware has stopped"},
		{"remove", "read as all ones"},
	};
	struct rnic_listener *listener;
	struct rnic_pd *pd;
	struct card card;

	for (size_t i = 0; i < RTE_DIM(faults); i++) {
		card_start(&card, "t6 --inject %s@request:1", faults[i][0]);
		assert_int_equal(card_open(&card, IP), 0);
		assert_true(rnic_listen(card.dev, ":0", NULL, &listener) < 0);
		expect_event(&card, RNIC_EVENT_DEVICE_FATAL, faults[i][1]);
		assert_int_equal(rnic_pd_create(card.dev, &pd), -ENODEV);
		card_stop(&card);
	}

	card_start(&card, "t6");
	assert_int_equal(card_open(&card, IP), 0);
	assert_int_equal(kill(card.pid, SIGKILL), 0);
	expect_event(&card, RNIC_EVENT_DEVICE_FATAL, "the card");
	card_stop(&card);
}

static void
a_link_flap_gives_events_and_the_device_goes_on(void **state __rte_unused)
{
	struct rnic_dev_info info = {sizeof(info)};
	struct rnic_cq *cq;
	struct card card;

	card_start(&card, "t6 --inject link-down@request:1,link-up@request:2");
	assert_int_equal(card_open(&card, IP), 0);
	assert_int_equal(rnic_cq_create(card.dev, NULL, &cq), 0);
	expect_event(&card, RNIC_EVENT_LINK_DOWN, "");
	assert_int_equal(rnic_cq_destroy(cq), 0);
	expect_event(&card, RNIC_EVENT_LINK_UP, "");
	assert_int_equal(rnic_dev_info(card.dev, &info), 0);
	assert_true(info.link_up && info.link_mbit == 25000);
	assert_true(run_session(card.dev, card.dev));
	assert_true(card_stop(&card));
}

/* The emulator's gateway shows a listener at 192.0.2.1 on this address, with a port that is free.
 */
static struct sockaddr_in
listen_for_sockets(struct card *card, struct rnic_listener **listener)
{
	struct sockaddr_in where = {AF_INET, .sin_addr.s_addr = inet_addr("127.0.2.1")};
	struct rnic_listen_conf conf = rnic_listen_defaults();
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	socklen_t size = sizeof(where);
	char address[16];

	assert_int_equal(bind(fd, (struct sockaddr *)&where, size), 0);
	assert_int_equal(getsockname(fd, (struct sockaddr *)&where, &size), 0);
	close(fd);
	snprintf(address, sizeof(address), ":%u", ntohs(where.sin_port));
	conf.backlog = 1;
	assert_int_equal(rnic_listen(card->dev, address, &conf, listener), 0);
	return where;
}

/* Returns once the driver has the connection. */
static int
call(struct card *card, const struct sockaddr_in *where)
{
	uint64_t opened = card_counter(card, "connections_opened");
	uint64_t deadline = rnic_deadline_ms(CARD_WAIT_MS);
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

	assert_int_equal(connect(fd, (const struct sockaddr *)where, sizeof(*where)), 0);
	for (; card_counter(card, "connections_opened") == opened; usleep(100))
		assert_true(rnic_now_ns() < deadline);
	return fd;
}

/* Half of them say nothing. The others ask for markers, are refused, and then do not close. */
static void
callers_that_stall_make_way_and_starve_nobody(void **state __rte_unused)
{
	static const char with_markers[20] = "MPA ID Req Frame\xc0\x01";
	static struct session old;
	struct rnic_listener *listener;
	struct sockaddr_in where;
	struct rnic_event event;
	struct card card;
	int fds[FLOOD];

	card_start(&card, "t6");
	assert_int_equal(card_open(&card, IP), 0);
	assert_true(session_connect(&old, card.dev, card.dev));
	where = listen_for_sockets(&card, &listener);
	for (int i = 0; i < FLOOD; i++) {
		fds[i] = call(&card, &where);
		if (i % 2)
			assert_int_equal(write(fds[i], with_markers, sizeof(with_markers)),
					 sizeof(with_markers));
		if (i == FLOOD / 2)
			assert_true(session_exchange(&old));
	}
	/* A slow machine may have had more of them time out. */
	assert_in_range(card_counter(&card, "connections_aborted"), FLOOD - CALLERS, FLOOD);
	assert_int_equal(poll(&(struct pollfd){fds[0], POLLRDHUP}, 1, CARD_WAIT_MS), 1);
	assert_int_equal(rnic_listener_event_get(listener, &event, 0), -ETIMEDOUT);

	close(fds[0]);
	fds[0] = call(&card, &where);
	assert_int_equal(write(fds[0], "MPA ID Req Frame\x40\x01\0\0", 20), 20);
	assert_int_equal(rnic_listener_event_get(listener, &event, CARD_WAIT_MS), 0);
	assert_true(run_session(card.dev, card.dev));
	session_finish(&old);
	for (int i = 0; i < FLOOD; i++)
		close(fds[i]);
	assert_true(card_stop(&card));
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_kind_of_start_works_twice),
		cmocka_unit_test(two_cards_connect_with_each_setting),
		cmocka_unit_test(wrong_arguments_name_their_cure),
		cmocka_unit_test(silent_firmware_has_its_own_message),
		cmocka_unit_test(busy_firmware_is_greeted_four_times),
		cmocka_unit_test(a_local_key_cannot_be_worked_out),
		cmocka_unit_test(an_idle_card_is_watched),
		cmocka_unit_test(a_link_flap_gives_events_and_the_device_goes_on),
		cmocka_unit_test(callers_that_stall_make_way_and_starve_nobody),
	};

	return cmocka_run_group_tests(tests, cards_set_up, cards_tear_down);
}
