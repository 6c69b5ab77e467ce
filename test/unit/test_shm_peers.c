/* SPDX-License-Identifier: BSD-3-Clause
 * The shm link with a peer process that is killed, stopped, or another user's.
 */

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <rte_common.h>

#include "shm_peer.h"

#define NOBODY 65534
#define MARKER 0xee

static void
send_and_linger(void)
{
	join();
	open_window(&end, invitation.target);
	post_send(&end, REGION_SIZE);
	expect(&end, RNIC_STATUS_OK);
	tell();
	hear();
}

/* The child holds the sockets open after its parent has died. */
static void
send_fork_and_linger(void)
{
	join();
	if (fork() == 0)
		_exit((int)read(line, &(char){0}, 1));
	post_send(&end, REGION_SIZE);
	expect(&end, RNIC_STATUS_OK);
	tell();
	hear();
}

static void
a_killed_peer_is_noticed_and_leaves_nothing(void **state)
{
	struct rnic_event event;
	int before;

	start_peer(*state ? send_fork_and_linger : send_and_linger, SHARED);
	before = count_resources();
	post_recv(&end, REGION_SIZE);
	post_recv(&end, REGION_SIZE);
	accept_peer(0);
	hear();
	post_send(&end, 8);
	assert_true(count_resources() > before);
	kill(peer, SIGKILL);
	assert_int_equal(rnic_qp_event_get(end.qp, &event, PATIENCE_MS), 0);
	assert_int_equal(event.type, RNIC_EVENT_DISCONNECTED);
	assert_int_equal(event.error, -ECONNRESET);
	EVENTUALLY(count_resources() == before);
	assert_int_equal(dev_counter(&end, "rings") + dev_counter(&end, "peer_sockets"), 0);
	expect(&end, RNIC_STATUS_OK);
	expect(&end, RNIC_STATUS_FLUSHED);
	expect(&end, RNIC_STATUS_FLUSHED);
	assert_int_equal(rnic_mr_dereg(end.mr), 0);
}

static void
stop_on_fault(int signal __rte_unused)
{
	raise(SIGSTOP);
	mprotect(end.bytes, getpagesize(), PROT_READ);
}

/* Its WRITE faults on the source, and so stops inside our region. */
static void
stop_inside(void)
{
	join();
	open_window(&end, invitation.target);
	memset(end.bytes, 1, REGION_SIZE);
	sigaction(SIGSEGV, &(struct sigaction){.sa_handler = stop_on_fault}, NULL);
	assert_int_equal(mprotect(end.bytes, getpagesize(), PROT_NONE), 0);
	post_write(&end, 64, invitation.target);
	expect(&end, RNIC_STATUS_OK);
	post_write(&end, 128, invitation.target);
	expect(&end, RNIC_STATUS_OK);
	tell();
	hear();
}

static void
a_peer_stopped_inside_a_region_keeps_it_registered(void **state)
{
	start_peer(stop_inside, SHARED);
	accept_peer(0);
	assert_true(WIFSTOPPED(await_peer(WUNTRACED)));
	if (*state) {
		kill(peer, SIGKILL);
		await_peer(0);
	} else {
		assert_fails(rnic_mr_dereg(end.mr), EBUSY, "stays registered");
		kill(peer, SIGCONT);
		hear();
		assert_int_equal(end.bytes[127], 1);
	}
	assert_int_equal(rnic_mr_dereg(end.mr), 0);
}

static void
stop_outside(void)
{
	join();
	open_window(&end, invitation.target);
	memset(end.bytes, 1, 8);
	raise(SIGSTOP);
	post_write(&end, 8, invitation.target);
	expect(&end, RNIC_STATUS_REMOTE_ACCESS);
}

static void
a_peer_stopped_elsewhere_holds_nothing_up(void **state __rte_unused)
{
	start_peer(stop_outside, SHARED);
	accept_peer(0);
	assert_true(WIFSTOPPED(await_peer(WUNTRACED)));
	assert_int_equal(rnic_mr_dereg(end.mr), 0);
	kill(peer, SIGCONT);
	assert_int_equal(await_peer(0), 0);
	assert_int_equal(end.bytes[0], 0);
}

static void
a_request_to_a_stopped_peer_times_out(void **state __rte_unused)
{
	start_peer(stop_outside, SHARED);
	accept_peer(1);
	assert_true(WIFSTOPPED(await_peer(WUNTRACED)));
	post_send(&end, 8);
	expect(&end, RNIC_STATUS_RETRY_EXCEEDED);
}

static void
write_until_refused(void)
{
	struct rnic_wc wc = {0};

	join();
	memset(end.bytes, 1, REGION_SIZE);
	for (int i = 0; wc.status == RNIC_STATUS_OK; i++) {
		post_write(&end, i % 2 ? REGION_SIZE : 4096, invitation.target);
		assert_int_equal(rnic_poll_wait(end.cq, &wc, 1, PATIENCE_MS), 1);
		if (i == 50)
			tell();
	}
	assert_int_equal(wc.status, RNIC_STATUS_REMOTE_ACCESS);
}

static void
no_byte_changes_after_deregistration(void **state)
{
	int ret;

	start_peer(write_until_refused, *state ? SHARED : HEAP);
	accept_peer(0);
	hear();
	/* On a busy machine, a peer may lose its CPU for the whole second. */
	EVENTUALLY((ret = rnic_mr_dereg(end.mr)) != -EBUSY);
	assert_int_equal(ret, 0);
	memset(end.bytes, MARKER, REGION_SIZE);
	assert_int_equal(await_peer(0), 0);
	assert_null(memchr(end.bytes, 1, REGION_SIZE));
}

static void
call_as_nobody(void)
{
	struct sockaddr_un name = {AF_UNIX};
	int length = snprintf(name.sun_path + 1, sizeof(name.sun_path) - 1, "rnic/%u/lid/%u",
			      geteuid(), invitation.lid);
	int fd = socket(AF_UNIX, SOCK_SEQPACKET, 0);

	assert_int_equal(setuid(NOBODY), 0);
	assert_int_equal(connect(fd, (void *)&name, sizeof(name.sun_family) + 1 + length), 0);
	assert_int_equal(read(fd, &(char){0}, 1), 0);
}

static void
another_user_is_told_nothing(void **state __rte_unused)
{
	start_peer(call_as_nobody, HEAP);
	if (geteuid() != 0) {
		print_message("# only root can become another user\n");
		skip();
	}
	invite();
	assert_int_equal(await_peer(0), 0);
	assert_int_equal(dev_counter(&end, "refused_other_user"), 1);
}

#define CASE(name) cmocka_unit_test_teardown(name, clean_up)
#define VARIANT(name, suffix)                            \
	{                                                \
#name suffix, name, NULL, clean_up, &end \
	}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(a_killed_peer_is_noticed_and_leaves_nothing),
		VARIANT(a_killed_peer_is_noticed_and_leaves_nothing, "_despite_its_child"),
		CASE(a_peer_stopped_inside_a_region_keeps_it_registered),
		VARIANT(a_peer_stopped_inside_a_region_keeps_it_registered, "_until_it_dies"),
		CASE(a_peer_stopped_elsewhere_holds_nothing_up),
		CASE(a_request_to_a_stopped_peer_times_out),
		CASE(no_byte_changes_after_deregistration),
		VARIANT(no_byte_changes_after_deregistration, "_of_a_mapped_region"),
		CASE(another_user_is_told_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
