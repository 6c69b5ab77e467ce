/* SPDX-License-Identifier: BSD-3-Clause
 * An shm end whose peer is a child process.
 */

#include "shm_peer.h"

#include <dirent.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include <rte_common.h>

struct end end;
struct invitation invitation;
pid_t peer;
int line;

void
tell(void)
{
	assert_int_equal(write(line, "", 1), 1);
}

void
hear(void)
{
	assert_int_equal(read(line, &(char){0}, 1), 1);
}

void
start_peer(void (*life)(void), enum memory memory)
{
	const struct timeval patience = {PATIENCE_MS / 1000};
	int pair[2];

	assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, pair), 0);
	peer = fork();
	assert_true(peer >= 0);
	line = pair[peer == 0];
	close(pair[peer != 0]);
	setsockopt(line, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
	if (peer == 0) {
		setenv("CMOCKA_TEST_ABORT", "1", 1);
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		assert_int_equal(read(line, &invitation, sizeof(invitation)), sizeof(invitation));
		life();
		_exit(0);
	}
	end_open(&end, memory, RNIC_QP_RC);
}

void
invite(void)
{
	invitation.target = end_target(&end);
	invitation.lid = end_endpoint(&end).lid;
	assert_int_equal(write(line, &invitation, sizeof(invitation)), sizeof(invitation));
}

void
accept_peer(uint8_t ack_timeout)
{
	struct rnic_conn_param param = rnic_conn_defaults();
	struct rnic_listener *listener;
	struct rnic_event event;

	assert_int_equal(rnic_listen(end.dev, ":0", NULL, &listener), 0);
	invitation.addr = rnic_listener_addr(listener);
	invite();
	assert_int_equal(rnic_listener_event_get(listener, &event, PATIENCE_MS), 0);
	param.ack_timeout = ack_timeout;
	assert_int_equal(rnic_accept(event.request, end.qp, &param), 0);
	assert_int_equal(rnic_wait_connected(end.qp, NULL), 0);
	rnic_listener_destroy(listener);
}

void
join(void)
{
	struct rnic_conn_param param = rnic_conn_defaults();
	char address[RNIC_ADDR_STRING_SIZE];

	end_open(&end, SHARED, RNIC_QP_RC);
	param.ack_timeout = 0;
	assert_int_equal(rnic_connect(end.qp, rnic_addr_format(&invitation.addr, address), &param),
			 0);
	assert_int_equal(rnic_wait_connected(end.qp, NULL), 0);
}

int
await_peer(int options)
{
	int status = 0;

	EVENTUALLY(waitpid(peer, &status, options | WNOHANG) == peer);
	if (!WIFSTOPPED(status))
		peer = 0;
	return status;
}

int
clean_up(void **state __rte_unused)
{
	if (peer > 0) {
		kill(peer, SIGKILL);
		await_peer(0);
	}
	close(line);
	end_close(&end);
	return 0;
}

int
count_resources(void)
{
	FILE *maps = fopen("/proc/self/maps", "re");
	DIR *descriptors = opendir("/proc/self/fd");
	char text[512];
	int count = 0;

	assert_non_null(maps);
	assert_non_null(descriptors);
	while (fgets(text, sizeof(text), maps))
		count += strstr(text, "memfd:rnic") != NULL;
	while (readdir(descriptors))
		count++;
	fclose(maps);
	closedir(descriptors);
	return count;
}
