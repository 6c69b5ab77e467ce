/* SPDX-License-Identifier: BSD-3-Clause
 * What the mthca PMD does with the packets that come to QP0. The test is the emulated card's
 * neighbour on their private network, where a subnet manager would be.
 */

#include <pthread.h>
#include <stdatomic.h>

#include <rte_common.h>

#include "base/clock.h"
#include "device.h"
#include "lan/switch.h"
#include "on_card.h"
#include "wire/roce.h"
#include "wire/smp.h"

#define CARD_STATION 0
#define CARD_LID     1
#define OUR_LID      2
#define TOO_LONG     1024
#define RETRY_MS     50
#define FLOOD_QUEUE  (64 * 1024)

static struct card card;
static struct emu_dev station;
static struct emu_switch *cable;
static atomic_bool flooding;
static uint64_t dropped;
static struct {
	unsigned int count;
	struct rnic_smp smp; /* the last */
	struct rnic_ib_path back;
} heard;

static void
hear(void *context __rte_unused, const void *message, size_t length, int fd __rte_unused)
{
	uint8_t frame[RNIC_IB_FRAME_ROOM(RNIC_MAD_SIZE)];
	struct rnic_ib_packet packet;

	assert_in_range(length, RNIC_MAD_SIZE, sizeof(frame));
	assert_int_equal(rnic_lrh_parse(memcpy(frame, message, length), length, &packet),
			 RNIC_IB_PARSED);
	memcpy(&heard.smp, RTE_PTR_ADD(rnic_ib_bth(&packet) + 1, sizeof(struct rnic_deth)),
	       sizeof(heard.smp));
	rnic_ib_return_path(&packet, &heard.back);
	heard.count++;
}

static int
plug_in(void **state __rte_unused)
{
	static const struct emu_card manager = {.name = "manager"};

	card_start(&card, "infinihost");
	assert_int_equal(card_open(&card, "reset=pci"), 0);
	station = (struct emu_dev){.card = &manager, .log = stderr};
	assert_int_equal(rnic_loop_create(&station.loop), 0);
	cable = switch_open(&station, "ib", hear, NULL);
	assert_non_null(cable);
	assert_int_equal(switch_station(cable), OUR_LID - 1);
	dropped = 0;
	return 0;
}

static int
unplug(void **state __rte_unused)
{
	switch_leave(cable);
	rnic_loop_destroy(station.loop);
	return card_stop(&card) ? 0 : -1;
}

/* The payload is cut, or filled with zeros, to `length` bytes. */
static void
send_sized(const struct rnic_smp *smp, uint16_t from, size_t length)
{
	const struct rnic_ib_path path = {
		.infiniband = true,
		.pkey = RNIC_IB_DEFAULT_PKEY,
		.vl = RNIC_IB_MANAGEMENT_VL,
		.src_lid = from,
		.dst_lid = from == RNIC_IB_PERMISSIVE_LID ? from : CARD_LID,
	};
	uint8_t frame[RNIC_IB_FRAME_ROOM(TOO_LONG)] = {0};
	struct rnic_ib_packet packet;

	rnic_lrh_parse(frame, rnic_mad_frame_build(frame, &path, 0, smp), &packet);
	packet.length += length - RNIC_MAD_SIZE;
	rnic_ib_seal(&packet, 1);
	switch_send(cable, CARD_STATION, frame, packet.length, -1);
}

static void
send_smp(const struct rnic_smp *smp, uint16_t from)
{
	send_sized(smp, from, RNIC_MAD_SIZE);
}

static struct rnic_smp
request(uint8_t method, uint16_t attribute)
{
	static uint64_t transactions;

	return (struct rnic_smp){
		RNIC_SMP_VERSION, RNIC_SMP_LID_ROUTED,           RNIC_SMP_VERSION,
		method,           .transaction = ++transactions, .attribute = htobe16(attribute)};
}

/* From the other end of the cable. */
static struct rnic_smp
directed_request(void)
{
	struct rnic_smp smp = request(RNIC_SMP_GET, RNIC_SMP_NODE_INFO);

	smp.class = RNIC_SMP_DIRECTED;
	smp.hop_count = smp.hop_pointer = 1;
	smp.directed_slid = smp.directed_dlid = RNIC_IB_PERMISSIVE_LID;
	return smp;
}

static bool
hears_of(const struct rnic_smp *smp, int timeout_ms)
{
	uint64_t deadline = rnic_deadline_ms(timeout_ms);

	while (heard.smp.transaction != smp->transaction && rnic_now_ns() < deadline) {
		rnic_loop_sleep(station.loop, deadline);
		rnic_loop_dispatch(station.loop);
	}
	return heard.smp.transaction == smp->transaction;
}

static void
ask(struct rnic_smp smp, uint16_t from)
{
	send_smp(&smp, from);
	assert_true(hears_of(&smp, CARD_WAIT_MS));
}

/* A manager repeats a request that was lost. */
static void
ask_until_answered(void)
{
	struct rnic_smp smp = request(RNIC_SMP_GET, RNIC_SMP_NODE_INFO);
	uint64_t deadline = rnic_deadline_ms(CARD_WAIT_MS);

	do {
		assert_true(rnic_now_ns() < deadline);
		send_smp(&smp, OUR_LID);
	} while (!hears_of(&smp, RETRY_MS));
}

/* Packets are taken in order, so the answer to a later one shows that the last has had none. */
static void
assert_last_was_dropped(void)
{
	unsigned int count = heard.count;

	ask(request(RNIC_SMP_GET, RNIC_SMP_NODE_INFO), OUR_LID);
	assert_int_equal(heard.count, count + 1);
	assert_int_equal(card_counter(&card, "smps_dropped"), ++dropped);
}

static void
both_kinds_of_route_are_answered(void **state __rte_unused)
{
	ask(request(RNIC_SMP_GET, RNIC_SMP_NODE_INFO), OUR_LID);
	assert_int_equal(heard.smp.method, RNIC_SMP_RESPONSE);
	assert_int_equal(heard.smp.status, 0);
	assert_int_equal(heard.back.dst_lid, CARD_LID);

	ask(directed_request(), RNIC_IB_PERMISSIVE_LID);
	assert_int_equal(be16toh(heard.smp.status), RNIC_SMP_RETURNING);
	assert_int_equal(heard.smp.hop_pointer, 1);
	assert_int_equal(heard.smp.return_path[1], 1);
	assert_int_equal(heard.back.dst_lid, RNIC_IB_PERMISSIVE_LID);

	ask(request(RNIC_SMP_GET, RNIC_SMP_SM_INFO), OUR_LID);
	assert_int_equal(be16toh(heard.smp.status), RNIC_SMP_UNSUPPORTED);
}

#define CHANGE(member, value)                            \
	{                                                \
		offsetof(struct rnic_smp, member), value \
	}

static void
malformed_packets_are_dropped(void **state __rte_unused)
{
	static const uint8_t changes[][2] = {
		CHANGE(base_version, 2),
		CHANGE(class, 3),
		CHANGE(method, RNIC_SMP_RESPONSE),
		CHANGE(method, 0x7f),
		CHANGE(status, RNIC_SMP_RETURNING >> 8),
		CHANGE(hop_pointer, 0),
		CHANGE(hop_pointer, 3),
		CHANGE(hop_count, 2), /* for a switch to pass on */
		CHANGE(hop_count, UINT8_MAX),
		CHANGE(directed_dlid, 0),
	};
	struct rnic_smp smp;

	for (size_t i = 0; i < RTE_DIM(changes); i++) {
		smp = directed_request();
		((uint8_t *)&smp)[changes[i][0]] = changes[i][1];
		send_smp(&smp, RNIC_IB_PERMISSIVE_LID);
		assert_last_was_dropped();
	}
	/* Its last step would be written past the return path. */
	smp = directed_request();
	smp.hop_count = smp.hop_pointer = RNIC_SMP_MAX_HOPS;
	send_smp(&smp, RNIC_IB_PERMISSIVE_LID);
	assert_last_was_dropped();

	smp = request(RNIC_SMP_GET, RNIC_SMP_NODE_INFO);
	send_sized(&smp, OUR_LID, RNIC_MAD_SIZE - 4);
	assert_last_was_dropped();
	send_sized(&smp, OUR_LID, RNIC_MAD_SIZE + 4);
	assert_last_was_dropped();
}

static void
a_packet_that_is_too_long_only_restarts_qp0(void **state __rte_unused)
{
	struct rnic_smp smp = request(RNIC_SMP_GET, RNIC_SMP_NODE_INFO);

	for (int again = 0; again < 3; again++) {
		send_sized(&smp, OUR_LID, TOO_LONG);
		ask_until_answered();
		assert_int_equal(card_counter(&card, "qp0_restarts"), again + 1);
	}
	assert_true(run_session(card.dev, card.dev));
}

static void
only_the_firmwares_traps_go_to_the_manager(void **state __rte_unused)
{
	struct rnic_smp trap = request(RNIC_SMP_TRAP, 2);
	struct rnic_smp set = request(RNIC_SMP_SET, RNIC_SMP_PORT_INFO);
	struct rnic_port_info *info = (struct rnic_port_info *)set.data;

	/* There is no manager yet. */
	send_smp(&trap, 0);
	assert_last_was_dropped();

	ask(request(RNIC_SMP_GET, RNIC_SMP_PORT_INFO), OUR_LID);
	memcpy(set.data, heard.smp.data, sizeof(set.data));
	info->manager_lid = htobe16(77);
	info->mtu_sl |= 5;
	info->speeds_state = 0; /* no change */
	ask(set, OUR_LID);
	assert_int_equal(heard.smp.status, 0);

	memset(trap.data, 0xa5, sizeof(trap.data));
	ask(trap, 0);
	assert_memory_equal(&heard.smp, &trap, sizeof(trap));
	assert_int_equal(heard.back.src_lid, 77);
	assert_int_equal(heard.back.sl, 5);

	send_smp(&trap, OUR_LID);
	assert_last_was_dropped();
}

static void *
flood(void *argument __rte_unused)
{
	struct rnic_smp smp = request(RNIC_SMP_GET, RNIC_SMP_NODE_INFO);

	for (unsigned int sent = 0; flooding;) {
		for (int i = 0; i < 64 && switch_backlog(cable) < FLOOD_QUEUE; i++)
			send_sized(&smp, OUR_LID, ++sent % 5000 ? RNIC_MAD_SIZE : TOO_LONG);
		if (switch_backlog(cable) >= FLOOD_QUEUE)
			rnic_loop_sleep(station.loop, rnic_deadline_ms(RETRY_MS));
		rnic_loop_dispatch(station.loop);
	}
	return NULL;
}

static void
a_flood_leaves_the_program_its_turn(void **state __rte_unused)
{
	uint64_t deadline = rnic_deadline_ms(CARD_WAIT_MS);
	pthread_t thread;
	bool whole;

	flooding = true;
	assert_int_equal(pthread_create(&thread, NULL, flood, NULL), 0);
	do
		whole = run_session(card.dev, card.dev) && rnic_now_ns() < deadline;
	while (whole && card_counter(&card, "smps_received") < 1000);
	flooding = false;
	pthread_join(thread, NULL);
	assert_true(whole);
	ask_until_answered();
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, plug_in, unplug)

int
main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(both_kinds_of_route_are_answered),
		TEST(malformed_packets_are_dropped),
		TEST(a_packet_that_is_too_long_only_restarts_qp0),
		TEST(only_the_firmwares_traps_go_to_the_manager),
		TEST(a_flood_leaves_the_program_its_turn),
	};

	return cmocka_run_group_tests(tests, cards_set_up, cards_tear_down);
}
