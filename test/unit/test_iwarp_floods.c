/* SPDX-License-Identifier: BSD-3-Clause
 * A listener of link=iwarp, on loopback, among callers that say nothing, trickle or never leave.
 *
 * The callers are in a child process, so that the descriptors counted here are the listener's.
 */

#include "check.h"

#include <dirent.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <rte_common.h>

#include "base/addr.h"
#include "base/clock.h"
#include "wire/mpa.h"

#define PATIENCE_MS 30000
#define DESCRIPTORS 128
#define CALLERS     (3 * DESCRIPTORS)

static struct side {
	struct rnic_dev *dev;
	struct rnic_pd *pd;
	struct rnic_cq *cq;
} client, server;
static struct rnic_listener *listener;
static struct rnic_qp *established[2];
static struct rlimit usual_limit;
static pid_t child;

static void
open_side(struct side *side, const char *args)
{
	assert_int_equal(rnic_dev_probe(args, &side->dev), 0);
	assert_int_equal(rnic_pd_create(side->dev, &side->pd), 0);
	assert_int_equal(rnic_cq_create(side->dev, NULL, &side->cq), 0);
}

static void
connect_pair(struct rnic_qp *qps[2])
{
	const struct rnic_addr addr = rnic_listener_addr(listener);
	struct rnic_event event;

	for (int i = 0; i < 2; i++) {
		const struct side *side = i ? &server : &client;
		struct rnic_qp_conf conf = rnic_qp_defaults(side->cq);

		assert_int_equal(rnic_qp_create(side->pd, &conf, &qps[i]), 0);
	}
	assert_int_equal(rnic_connect(qps[0], RNIC_ADDR_TEXT(&addr), NULL), 0);
	assert_int_equal(rnic_listener_event_get(listener, &event, PATIENCE_MS), 0);
	assert_int_equal(rnic_accept(event.request, qps[1], NULL), 0);
	assert_int_equal(rnic_wait_connected(qps[0], NULL), 0);
}

static void
round_trip(struct rnic_qp *qp)
{
	const struct rnic_wr read = {.opcode = RNIC_OP_READ, .flags = RNIC_WR_SIGNALED};
	struct rnic_wc wc;

	assert_int_equal(rnic_send_burst(qp, &read, 1), 1);
	assert_int_equal(rnic_poll_wait(client.cq, &wc, 1, PATIENCE_MS), 1);
	assert_int_equal(wc.status, RNIC_STATUS_OK);
}

static int
begin(void **state __rte_unused)
{
	getrlimit(RLIMIT_NOFILE, &usual_limit);
	open_side(&client, "rnic_soft0,link=iwarp");
	open_side(&server, "rnic_soft1,link=iwarp");
	assert_int_equal(rnic_listen(server.dev, ":0", NULL, &listener), 0);
	connect_pair(established);
	round_trip(established[0]);
	return setrlimit(RLIMIT_NOFILE, &(struct rlimit){DESCRIPTORS, usual_limit.rlim_max});
}

static int
finish(void **state __rte_unused)
{
	if (child > 0 && kill(child, SIGKILL) == 0)
		waitpid(child, NULL, 0);
	child = 0;
	rnic_dev_close(client.dev);
	rnic_dev_close(server.dev);
	return setrlimit(RLIMIT_NOFILE, &usual_limit);
}

/* Returns once each caller has sent `length` bytes of a request for markers, which we reject. */
static void
flood(size_t length)
{
	const struct rnic_addr addr = rnic_listener_addr(listener);
	struct sockaddr_storage address;
	socklen_t size = rnic_addr_to_sockaddr(&addr, &address);
	uint8_t request[MPA_MAX_FRAME];
	int status;

	mpa_frame_build(&(struct mpa_frame){.markers = true, .revision = 1}, request);
	child = fork();
	if (child == 0) {
		setrlimit(RLIMIT_NOFILE, &usual_limit);
		for (int i = 0; i < CALLERS; i++) {
			int fd = socket(address.ss_family, SOCK_STREAM, 0);

			if (connect(fd, (struct sockaddr *)&address, size) < 0 ||
			    send(fd, request, length, MSG_NOSIGNAL) < 0)
				_exit(1);
		}
		_exit(raise(SIGSTOP));
	}
	assert_int_equal(waitpid(child, &status, WUNTRACED), child);
	assert_true(WIFSTOPPED(status));
}

static int
open_descriptors(void)
{
	DIR *directory = opendir("/proc/self/fd");
	int count = 0;

	assert_non_null(directory);
	while (readdir(directory))
		count++;
	closedir(directory);
	return count;
}

static void
survive(size_t length, int kept_at_most)
{
	int before = open_descriptors();
	struct rnic_qp *newcomer[2];

	flood(length);
	round_trip(established[0]);
	/* Its connection is behind all the others. */
	connect_pair(newcomer);
	round_trip(newcomer[0]);
	assert_in_range(open_descriptors() - before, 2, 3 + kept_at_most);
}

static void
callers_that_say_nothing_are_bounded(void **state __rte_unused)
{
	survive(0, DESCRIPTORS / 4);
}

static void
callers_that_trickle_are_bounded(void **state __rte_unused)
{
	survive(MPA_HEADER_SIZE - 1, DESCRIPTORS / 4);
}

static void
rejected_callers_that_stay_cost_nothing(void **state __rte_unused)
{
	survive(MPA_HEADER_SIZE, 0);
}

static void
silent_callers_give_up_the_last_descriptors(void **state __rte_unused)
{
	const struct rnic_addr addr = rnic_listener_addr(listener);
	struct sockaddr_storage address;
	socklen_t size = rnic_addr_to_sockaddr(&addr, &address);
	int newcomer = socket(address.ss_family, SOCK_STREAM, 0);
	uint8_t request[MPA_MAX_FRAME];
	struct rnic_event event;

	assert_int_equal(setrlimit(RLIMIT_NOFILE,
				   &(struct rlimit){open_descriptors() + 2, usual_limit.rlim_max}),
			 0);
	flood(1);
	assert_int_equal(connect(newcomer, (struct sockaddr *)&address, size), 0);
	assert_int_equal(write(newcomer, request,
			       mpa_frame_build(&(struct mpa_frame){.revision = 1}, request)),
			 MPA_HEADER_SIZE);
	assert_int_equal(rnic_listener_event_get(listener, &event, PATIENCE_MS), 0);
	assert_int_equal(event.type, RNIC_EVENT_CONNECT_REQUEST);
	close(newcomer);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(callers_that_say_nothing_are_bounded, begin,
						finish),
		cmocka_unit_test_setup_teardown(callers_that_trickle_are_bounded, begin, finish),
		cmocka_unit_test_setup_teardown(rejected_callers_that_stay_cost_nothing, begin,
						finish),
		cmocka_unit_test_setup_teardown(silent_callers_give_up_the_last_descriptors, begin,
						finish),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
