/* SPDX-License-Identifier: BSD-3-Clause
 * Two processes answer each other's 8-byte messages on a low-latency QP over shared memory. Prints
 * the mean one-way time in nanoseconds.
 */

#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <rnic.h>

#include "base/clock.h"
#include "pin.h"

#define DURATION_NS (250 * RNIC_NS_PER_MS)
#define BATCH       1000
#define STOP        UINT64_MAX
#define GIVE_UP_S   30
#define CHECK(call) ((call) < 0 ? exit(1) : (void)0) /* the library has logged the cause */

/* The server writes its address to `pipe_ends`, for the client. */
static struct rnic_llqp *
meet(bool serves, const int pipe_ends[2], struct rnic_dev **dev)
{
	char address[RNIC_ADDR_STRING_SIZE] = "";
	struct rnic_listener *listener;
	struct rnic_llqp *llqp;
	struct rnic_event event;
	struct rnic_addr addr;
	struct rnic_pd *pd;

	CHECK(rnic_dev_probe("rnic_soft0", dev));
	CHECK(rnic_pd_create(*dev, &pd));
	CHECK(rnic_llqp_create(pd, NULL, &llqp));
	if (serves) {
		CHECK(rnic_listen(*dev, ":0", NULL, &listener));
		addr = rnic_listener_addr(listener);
		if (write(pipe_ends[1], rnic_addr_format(&addr, address), sizeof(address)) < 0)
			err(1, "cannot tell the address");
		CHECK(rnic_listener_event_get(listener, &event, RNIC_FOREVER));
		CHECK(rnic_accept(event.request, rnic_llqp_qp(llqp), NULL));
	} else {
		if (read(pipe_ends[0], address, sizeof(address)) != sizeof(address))
			err(1, "cannot learn the address");
		CHECK(rnic_connect(rnic_llqp_qp(llqp), address, NULL));
	}
	CHECK(rnic_wait_connected(rnic_llqp_qp(llqp), NULL));
	return llqp;
}

static inline void
send_turn(struct rnic_llqp *llqp, uint64_t turn)
{
	while (rnic_llqp_send_burst(llqp, &(struct rnic_msg){&turn, sizeof(turn)}, 1) == 0)
		;
}

static inline uint64_t
receive_turn(struct rnic_llqp *llqp, struct rnic_msg *msg)
{
	while (rnic_llqp_recv_burst(llqp, msg, 1) == 0)
		;
	return *(const uint64_t *)msg->data;
}

/* As in rnic-perf, a receive is replaced while the next message travels. */
static void
answer(struct rnic_llqp *llqp)
{
	struct rnic_msg msg;

	for (uint64_t turn; (turn = receive_turn(llqp, &msg)) != STOP;) {
		send_turn(llqp, turn);
		CHECK(rnic_llqp_release(llqp, &msg, 1));
	}
}

static void
ask(struct rnic_llqp *llqp)
{
	uint64_t turns = 0, start, elapsed;
	struct rnic_msg msg;

	send_turn(llqp, turns);
	receive_turn(llqp, &msg);
	start = rnic_now_ns();
	do {
		for (int i = 0; i < BATCH; i++) {
			send_turn(llqp, ++turns);
			CHECK(rnic_llqp_release(llqp, &msg, 1));
			if (receive_turn(llqp, &msg) != turns)
				errx(1, "a wrong answer");
		}
	} while ((elapsed = rnic_now_ns() - start) < DURATION_NS);
	send_turn(llqp, STOP);
	wait(NULL);
	printf("%.1f\n", (double)elapsed / (double)(2 * turns));
}

int
main(void)
{
	int pipe_ends[2];
	pid_t child = pipe(pipe_ends) < 0 ? -1 : fork();
	struct rnic_llqp *llqp;
	struct rnic_dev *dev;

	if (child < 0)
		err(1, "cannot start the other end");
	if (child == 0)
		prctl(PR_SET_PDEATHSIG, SIGKILL);
	alarm(GIVE_UP_S);
	llqp = meet(child == 0, pipe_ends, &dev);
	pin(child == 0);
	(child == 0 ? answer : ask)(llqp);
	rnic_dev_close(dev);
	return 0;
}
