/* SPDX-License-Identifier: BSD-3-Clause
 * The shm link with a peer process that scribbles on what they share, or floods our sockets.
 */

#include <stdlib.h>

#include "../../drivers/soft/shm.h"
#include "engine/shm/internal.h"
#include "shm_peer.h"
#include "shm_script.h"

#define ROUNDS          60
#define STEPS           400
#define SCRIBBLE_ONE_IN 6
#define CALLS           (4 * SHM_MAX_CALLERS)
#define BACKLOG         4
#define EXCHANGES       50

static enum rnic_qp_type type;
static unsigned int seed;

static uint32_t
chance(uint32_t below)
{
	return (uint32_t)rand_r(&seed) % below;
}

static uint32_t
length_near_a_limit(void)
{
	static const uint32_t limits[] = {
		1, 8, SHM_MAX_TINY, SHM_MAX_SHORT, SHM_MTU, SHM_LARGE_PAYLOAD, 65535, REGION_SIZE};

	return limits[chance(RTE_DIM(limits))] + chance(3) - 1;
}

/* A word that often passes a first check, in a place that is soon read. */
static struct step
stray_word(void)
{
	const uint64_t low = length_near_a_limit(), high = length_near_a_limit();
	const uint64_t values[] = {
		low,
		-low,
		high << 32,
		high << 32 | low,
		UINT64_C(1) << chance(64),
		shm_header(chance(12), chance(256), low & UINT16_MAX, high),
	};

	return (struct step){.what = chance(2) ? 0 : chance(256),
			     .how = chance(256),
			     .count = chance(2),
			     .where = chance(chance(2) ? 6 : 200),
			     .value = values[chance(RTE_DIM(values))]};
}

static void
take_step(struct actor *actor, bool scribbles)
{
	struct step step = {.what = chance(256), .count = chance(8), .where = REGION_SIZE};

	step.how = chance(4) ? 0 : chance(256);
	act_receive(actor, &step);
	step.where = length_near_a_limit();
	act_post(actor, &step);
	if (scribbles && chance(SCRIBBLE_ONE_IN) == 0) {
		step = stray_word();
		act_scribble(actor, &step);
	}
	act_poll(actor, &(struct step){.count = chance(256)});
}

/* Gives each process a new QP, and connects the two. */
static struct actor
meet(void)
{
	struct {
		struct rnic_endpoint endpoint;
		struct target target;
	} card;
	struct actor actor = {&end};

	end_new_qp(&end, type);
	memset(&card, 0, sizeof(card));
	card.endpoint = end_endpoint(&end);
	card.target = end_target(&end);
	assert_int_equal(write(line, &card, sizeof(card)), sizeof(card));
	assert_int_equal(read(line, &card, sizeof(card)), sizeof(card));
	actor.target = card.target;
	actor.peer_qp = card.endpoint.qp_num;
	if (type == RNIC_QP_UD)
		assert_int_equal(rnic_ah_create(end.pd, &card.endpoint, &actor.ah), 0);
	else
		assert_int_equal(rnic_connect_endpoint(end.qp, &card.endpoint, NULL), 0);
	tell();
	hear();
	return actor;
}

/* Returns how many requests succeeded. */
static uint64_t
play(bool scribbles)
{
	uint64_t succeeded = 0;

	for (int round = 0; round < ROUNDS; round++) {
		struct actor actor = meet();

		for (int i = 0; i < STEPS && rnic_qp_state(end.qp) != RNIC_QP_CLOSED; i++) {
			take_step(&actor, scribbles);
			/* The two may have one core between them. */
			if (i % 32 == 0)
				usleep(1);
		}
		act_finish(&actor);
		succeeded += actor.succeeded;
	}
	return succeeded;
}

static void
scribble(void)
{
	seed++;
	end_open(&end, SHARED, type);
	play(true);
}

static void
scribbled_memory_harms_only_its_connections(enum rnic_qp_type of_type, enum memory memory)
{
	struct end other;

	type = of_type;
	seed = 10 * type + memory;
	start_peer(scribble, memory);
	invite();
	assert_true(play(false) > 0);
	assert_int_equal(await_peer(0), 0);
	end_new_qp(&end, RNIC_QP_RC);
	end_open(&other, SHARED, RNIC_QP_RC);
	ends_connect(&end, &other);
	post_recv(&end, REGION_SIZE);
	post_send(&other, REGION_SIZE);
	expect(&end, RNIC_STATUS_OK);
	expect(&other, RNIC_STATUS_OK);
	end_close(&other);
}

#define SCRIBBLED(name, type, memory)                                      \
	static void name(void **state __rte_unused)                        \
	{                                                                  \
		scribbled_memory_harms_only_its_connections(type, memory); \
	}

SCRIBBLED(scribbles_on_rc_harm_nothing_else, RNIC_QP_RC, HEAP)
SCRIBBLED(scribbles_on_rc_with_windows_harm_nothing_else, RNIC_QP_RC, SHARED)
SCRIBBLED(scribbles_on_uc_harm_nothing_else, RNIC_QP_UC, SHARED)
SCRIBBLED(scribbles_on_ud_harm_nothing_else, RNIC_QP_UD, HEAP)

static int
call(enum shm_name kind, uint16_t number)
{
	int fd;

	EVENTUALLY((fd = shm_socket_connect(kind, number)) != -EAGAIN);
	assert_true(fd >= 0);
	return fd;
}

/* Calls our device and our listener, and says nothing. */
static void
call_and_keep_silent(void)
{
	for (uint32_t i = 0; i < CALLS; i++) {
		call(SHM_NAME_LID, invitation.lid);
		call(SHM_NAME_PORT, invitation.addr.port);
	}
	tell();
	hear();
}

/* Calls and asks to connect until it is killed, and answers nothing. */
static void
flood(void)
{
	struct shm_message request = {.type = SHM_CM_REQUEST, .cm.addr = invitation.addr}, hello;
	int fd = call(SHM_NAME_LID, invitation.lid);

	end_open(&end, HEAP, RNIC_QP_RC);
	hello = shm_host_hello(&shm_dev(end.dev)->host);
	assert_int_equal(shm_socket_send(fd, &hello, shm_dev(end.dev)->host.board_pages.fd), 0);
	for (uint32_t i = 0;; i++) {
		close(call(SHM_NAME_LID, invitation.lid));
		close(call(SHM_NAME_PORT, invitation.addr.port));
		for (int j = 0; j < 16; j++)
			shm_socket_send(fd, &request, -1);
		if (i == CALLS)
			tell();
	}
}

static struct rnic_listener *
listen_and_invite(void)
{
	struct rnic_listen_conf conf = rnic_listen_defaults();
	struct rnic_listener *listener;

	conf.backlog = BACKLOG;
	assert_int_equal(rnic_listen(end.dev, ":0", &conf, &listener), 0);
	invitation.addr = rnic_listener_addr(listener);
	invite();
	hear();
	return listener;
}

/* Our end makes no call, so each WRITE needs the control thread that the rogue keeps busy. */
static void
expect_writes_to_be_served(struct end *other)
{
	for (uint8_t i = 1; i <= EXCHANGES; i++) {
		other->bytes[0] = i;
		post_write(other, 1, end_target(&end));
		expect(other, RNIC_STATUS_OK);
		assert_int_equal(end.bytes[0], i);
	}
}

static void
silent_callers_are_bounded_and_keep_nobody_out(void **state __rte_unused)
{
	struct end other;
	int before;

	start_peer(call_and_keep_silent, HEAP);
	before = count_resources();
	listen_and_invite();
	EVENTUALLY(dev_counter(&end, "silent_callers") >= CALLS - SHM_MAX_CALLERS);
	assert_in_range(dev_counter(&end, "peer_sockets"), 0, SHM_MAX_CALLERS);
	/* The listener's socket, and a socket and a process for each caller. */
	EVENTUALLY(count_resources() <= before + 1 + 2 * (int)SHM_MAX_CALLERS);
	end_open(&other, HEAP, RNIC_QP_RC);
	ends_connect(&end, &other);
	expect_writes_to_be_served(&other);
	end_close(&other);
}

static void
a_flood_is_bounded_and_starves_no_connection(void **state __rte_unused)
{
	struct rnic_listener *listener;
	struct rnic_event event;
	struct end other;

	start_peer(flood, HEAP);
	end_open(&other, HEAP, RNIC_QP_RC);
	ends_connect(&end, &other);
	listener = listen_and_invite();
	expect_writes_to_be_served(&other);
	for (int i = 0; i < BACKLOG; i++)
		assert_int_equal(rnic_listener_event_get(listener, &event, PATIENCE_MS), 0);
	assert_true(rnic_listener_event_get(listener, &event, 0) < 0);
	/* Beyond the callers, a socket each way for each of the two peers. */
	assert_in_range(dev_counter(&end, "peer_sockets"), 2, SHM_MAX_CALLERS + 4);
	end_close(&other);
}

#define CASE(name) cmocka_unit_test_teardown(name, clean_up)

int
main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(scribbles_on_rc_harm_nothing_else),
		CASE(scribbles_on_rc_with_windows_harm_nothing_else),
		CASE(scribbles_on_uc_harm_nothing_else),
		CASE(scribbles_on_ud_harm_nothing_else),
		CASE(silent_callers_are_bounded_and_keep_nobody_out),
		CASE(a_flood_is_bounded_and_starves_no_connection),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
