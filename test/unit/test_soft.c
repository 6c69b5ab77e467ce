/* SPDX-License-Identifier: BSD-3-Clause
 * The soft device's core, on each link that needs no EAL: who makes progress, and what that costs.
 */

#include "check.h"

#include <malloc.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/addr.h"
#include "base/clock.h"
#include "rnic_driver.h"

#define PATIENCE_MS 30000
#define ALL_ACCESS  (RNIC_ACCESS_REMOTE_WRITE | RNIC_ACCESS_REMOTE_READ)

struct side {
	struct rnic_dev *dev;
	struct rnic_pd *pd;
	struct rnic_cq *cq;
	struct rnic_qp *qp;
	const struct rnic_mr *mr;
	uint64_t words[8];
};

static struct side a, b;
static const char *link_name;

static struct rnic_cq *
new_cq(const struct side *side)
{
	struct rnic_cq *cq;

	assert_int_equal(rnic_cq_create(side->dev, NULL, &cq), 0);
	return cq;
}

static struct rnic_qp *
new_qp(const struct side *side, struct rnic_cq *send_cq, struct rnic_cq *recv_cq)
{
	struct rnic_qp_conf conf = rnic_qp_defaults(send_cq);
	struct rnic_qp *qp;

	conf.recv_cq = recv_cq;
	assert_int_equal(rnic_qp_create(side->pd, &conf, &qp), 0);
	return qp;
}

static void
open_side(struct side *side, const char *more_args)
{
	char args[128];

	memset(side, 0, sizeof(*side));
	snprintf(args, sizeof(args), "rnic_soft%d,link=%s%s", side == &b, link_name, more_args);
	assert_int_equal(rnic_dev_probe(args, &side->dev), 0);
	assert_int_equal(rnic_pd_create(side->dev, &side->pd), 0);
	assert_int_equal(
		rnic_mr_reg(side->pd, side->words, sizeof(side->words), ALL_ACCESS, &side->mr), 0);
	side->cq = new_cq(side);
	side->qp = new_qp(side, side->cq, NULL);
}

static void
join(struct rnic_qp *of_a, struct rnic_qp *of_b)
{
	struct rnic_listener *listener;
	struct rnic_event event;
	struct rnic_addr addr;

	assert_int_equal(rnic_listen(b.dev, ":0", NULL, &listener), 0);
	addr = rnic_listener_addr(listener);
	assert_int_equal(rnic_connect(of_a, RNIC_ADDR_TEXT(&addr), NULL), 0);
	assert_int_equal(rnic_listener_event_get(listener, &event, PATIENCE_MS), 0);
	assert_int_equal(rnic_accept(event.request, of_b, NULL), 0);
	assert_int_equal(rnic_wait_connected(of_a, NULL), 0);
	assert_int_equal(rnic_wait_connected(of_b, NULL), 0);
	rnic_listener_destroy(listener);
}

static void
open_pair(const char *args_of_b)
{
	open_side(&a, "");
	open_side(&b, args_of_b);
	join(a.qp, b.qp);
}

static int
close_pair(void **state)
{
	(void)state;
	rnic_dev_close(a.dev);
	rnic_dev_close(b.dev);
	a.dev = b.dev = NULL;
	return 0;
}

static struct rnic_sge
word(struct side *side, int index)
{
	return rnic_buf(side->mr, &side->words[index], sizeof(uint64_t));
}

static void
post_read(struct rnic_qp *qp, int index)
{
	struct rnic_wr wr;

	rnic_prep_read(&wr, 0, word(&a, index), (uintptr_t)&b.words[index], b.mr->rkey,
		       RNIC_WR_SIGNALED);
	assert_int_equal(rnic_send_burst(qp, &wr, 1), 1);
}

static void
send_word(struct rnic_qp *from, struct rnic_qp *to)
{
	struct rnic_recv_wr receive;
	struct rnic_wr wr;

	rnic_prep_recv(&receive, 0, word(&b, 0));
	assert_int_equal(rnic_recv_burst(to, &receive, 1), 1);
	rnic_prep_send(&wr, 0, word(&a, 0), RNIC_WR_SIGNALED);
	assert_int_equal(rnic_send_burst(from, &wr, 1), 1);
}

static void
expect_success(struct rnic_cq *cq)
{
	struct rnic_wc wc;

	assert_int_equal(rnic_poll_wait(cq, &wc, 1, PATIENCE_MS), 1);
	assert_int_equal(wc.status, RNIC_STATUS_OK);
}

static uint64_t
takeovers(const struct side *side)
{
	struct rnic_counter counter;

	assert_true(rnic_dev_counters(side->dev, &counter, 1) >= 1);
	assert_string_equal(counter.name, "progress_takeovers");
	return counter.value;
}

static void
the_control_thread_takes_over_each_time(void **state)
{
	struct rnic_wc wc;

	(void)state;
	open_pair("");
	for (uint64_t round = 1; round <= 20; round++) {
		assert_int_equal(rnic_poll_burst(b.cq, &wc, 1), 0);
		b.words[1] = round;
		post_read(a.qp, 1);
		expect_success(a.cq);
		assert_int_equal(a.words[1], round);
	}
}

static void
manual_progress_waits_for_a_poll_unless_armed(void **state)
{
	struct pollfd wakeup = {.events = POLLIN};
	struct rnic_wc wc;

	(void)state;
	open_pair(",progress=manual");
	a.words[0] = 7;
	send_word(a.qp, b.qp);
	poll(NULL, 0, 20);
	assert_int_equal(b.words[0], 0);
	assert_int_equal(takeovers(&b), 0);
	while (rnic_poll_burst(b.cq, &wc, 1) == 0)
		sched_yield();
	assert_int_equal(b.words[0], 7);

	/* With no poll after arming, and a burst in between. */
	wakeup.fd = rnic_cq_fd(b.cq);
	assert_int_equal(rnic_cq_arm(b.cq, false), 0);
	send_word(a.qp, b.qp);
	assert_int_equal(poll(&wakeup, 1, PATIENCE_MS), 1);
}

static long
context_switches(void)
{
	struct rusage usage;

	getrusage(RUSAGE_SELF, &usage);
	return usage.ru_nvcsw + usage.ru_nivcsw;
}

static void
an_idle_device_stops_waking(void **state)
{
	uint64_t deadline = rnic_deadline_ms(PATIENCE_MS);
	clock_t used;
	long before;

	(void)state;
	open_pair("");
	send_word(a.qp, b.qp);
	expect_success(b.cq);
	expect_success(a.cq);
	/* The control thread serves these, and may linger for more. */
	for (int i = 0; i < 100; i++) {
		post_read(a.qp, 1);
		expect_success(a.cq);
	}
	/* Until this thread's own sleep is the only one, and no thread spins. */
	do {
		assert_true(rnic_now_ns() < deadline);
		before = context_switches();
		used = clock();
		poll(NULL, 0, 50);
	} while (context_switches() - before > 1 || clock() - used > CLOCKS_PER_SEC / 200);
}

static void
an_idle_qp_takes_at_most_64_kib(void **state)
{
	const size_t pairs = 32;
	size_t before;

	(void)state;
	open_pair("");
	before = mallinfo2().uordblks;
	for (size_t i = 0; i < pairs; i++)
		join(new_qp(&a, a.cq, NULL), new_qp(&b, b.cq, NULL));
	assert_in_range((mallinfo2().uordblks - before) / (2 * pairs), 0, 64 << 10);
}

static void
either_cq_of_a_qp_makes_its_progress(void **state)
{
	struct rnic_cq *shared;
	struct rnic_wc wc;

	(void)state;
	open_pair(",progress=manual");
	shared = new_cq(&b);
	/* The first is at home in its own CQ, and the others in the shared one. */
	for (int i = 0; i < 3; i++) {
		struct rnic_cq *own = new_cq(&b);
		struct rnic_qp *from = new_qp(&a, a.cq, NULL), *to = new_qp(&b, shared, own);

		join(from, to);
		send_word(from, to);
		expect_success(own);
		expect_success(a.cq);
		post_read(from, 1);
		while (rnic_poll_burst(a.cq, &wc, 1) == 0)
			assert_int_equal(rnic_poll_burst(shared, &wc, 1), 0);
		assert_int_equal(wc.status, RNIC_STATUS_OK);
	}
}

static void
await_word(const uint64_t *word, uint64_t value)
{
	for (uint64_t deadline = rnic_deadline_ms(PATIENCE_MS);
	     __atomic_load_n(word, __ATOMIC_RELAXED) != value; poll(NULL, 0, 1))
		assert_true(rnic_now_ns() < deadline);
}

static void
room_that_a_destroyed_qp_leaves_is_used_unpolled(void **state)
{
	struct rnic_qp *filler, *waiter, *to_filler, *to_waiter;
	struct rnic_cq *tiny;

	(void)state;
	open_pair("");
	assert_int_equal(rnic_cq_create(b.dev,
					&(struct rnic_cq_conf){sizeof(struct rnic_cq_conf), 1},
					&tiny),
			 0);
	/* It is at home in b.cq, which has more QPs. */
	waiter = new_qp(&b, b.cq, tiny);
	filler = new_qp(&b, tiny, NULL);
	join(to_waiter = new_qp(&a, a.cq, NULL), waiter);
	join(to_filler = new_qp(&a, a.cq, NULL), filler);
	a.words[0] = 1;
	send_word(to_filler, filler);
	await_word(&b.words[0], 1);
	a.words[0] = 2;
	send_word(to_waiter, waiter);
	await_word(&b.words[0], 2);
	/* This one cannot land while the completion of the last has no room. */
	a.words[0] = 3;
	send_word(to_waiter, waiter);
	poll(NULL, 0, 20);
	assert_int_equal(rnic_qp_destroy(filler), 0);
	await_word(&b.words[0], 3);
}

static bool stop_churning;

/* Control calls from a thread that does not own the CQs. */
static void *
churn(void *side_arg)
{
	struct side *side = side_arg;
	struct rnic_counter counter;
	const struct rnic_mr *mr;

	while (!__atomic_load_n(&stop_churning, __ATOMIC_RELAXED)) {
		if (rnic_mr_reg(side->pd, side->words, 8, ALL_ACCESS, &mr) || rnic_mr_dereg(mr) ||
		    rnic_qp_counters(side->qp, &counter, 1) < 0)
			return side;
		sched_yield();
	}
	return NULL;
}

static void
control_calls_do_not_disturb_the_owner(void **state)
{
	pthread_t thread;
	void *failed;

	(void)state;
	open_pair("");
	stop_churning = false;
	assert_int_equal(pthread_create(&thread, NULL, churn, &b), 0);
	for (uint64_t i = 1; i <= 2000; i++) {
		a.words[0] = i;
		send_word(a.qp, b.qp);
		expect_success(b.cq);
		expect_success(a.cq);
		assert_int_equal(b.words[0], i);
	}
	__atomic_store_n(&stop_churning, true, __ATOMIC_RELAXED);
	pthread_join(thread, &failed);
	assert_null(failed);
}

static void
a_forked_child_opens_devices_of_its_own(void **state)
{
	int status;
	pid_t child;

	open_pair("");
	child = fork();
	if (child == 0) {
		/* A failed assertion must end the child, and not go on to the next test. */
		setenv("CMOCKA_TEST_ABORT", "1", 1);
		the_control_thread_takes_over_each_time(state);
		close_pair(state);
		_exit(0);
	}
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, 0);
	send_word(a.qp, b.qp);
	expect_success(b.cq);
}

static void
arguments_of_other_links_are_refused(void **state)
{
	struct rnic_dev *dev;

	(void)state;
	assert_fails(rnic_dev_probe("rnic_soft0,link=iwarp,ip=192.0.2.1", &dev), EINVAL,
		     "link=iwarp takes no ip=");
	assert_fails(rnic_dev_probe("rnic_soft0,link=tcp", &dev), EINVAL, "iwarp");
}

/* A plain TCP client of a new listener of b, which has sent `bytes`. */
static int
raw_client(const char *bytes, size_t length)
{
	const struct timeval patience = {PATIENCE_MS / 1000, 0};
	struct sockaddr_storage address;
	struct rnic_listener *listener;
	struct rnic_addr addr;
	int fd = socket(AF_INET, SOCK_STREAM, 0);

	assert_int_equal(rnic_listen(b.dev, ":0", NULL, &listener), 0);
	addr = rnic_listener_addr(listener);
	setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
	assert_int_equal(
		connect(fd, (struct sockaddr *)&address, rnic_addr_to_sockaddr(&addr, &address)),
		0);
	assert_int_equal(write(fd, bytes, length), length);
	return fd;
}

static void
expect_reply(int fd, const char *expected, size_t length)
{
	char reply[32];

	assert_int_equal(recv(fd, reply, length, MSG_WAITALL), length);
	assert_memory_equal(reply, expected, length);
	close(fd);
}

static void
only_a_good_mpa_request_is_reported(void **state)
{
	struct rnic_event event;
	int fd;

	(void)state;
	open_side(&b, "");
	fd = raw_client("GET / HTTP/1.0\r\n\r\n", 18);
	assert_int_equal(read(fd, &event, 1), 0);
	close(fd);
	/* This one wants markers. */
	expect_reply(raw_client("MPA ID Req Frame\xc0\x01\0\0", 20), "MPA ID Rep Frame\x60\x01\0\0",
		     20);
	assert_int_equal(rnic_event_get(b.dev, &event, 0), -ETIMEDOUT);

	fd = raw_client("MPA ID Req Frame\x00\x01\0\1!", 21);
	assert_int_equal(rnic_event_get(b.dev, &event, PATIENCE_MS), 0);
	assert_int_equal(event.private_data_len, 1);
	assert_int_equal(rnic_accept(event.request, b.qp, NULL), 0);
	expect_reply(fd, "MPA ID Rep Frame\x40\x01\0\0", 20);
}

static int
use_link(void **state)
{
	link_name = *state;
	return 0;
}

#define ON_LINK(test, link)                                             \
	{                                                               \
#test " on " link, test, use_link, close_pair, (char[]) \
		{                                                       \
			link                                            \
		}                                                       \
	}
#define ON_EACH_LINK(test) ON_LINK(test, "iwarp"), ON_LINK(test, "shm")

int
main(void)
{
	const struct CMUnitTest tests[] = {
		ON_EACH_LINK(the_control_thread_takes_over_each_time),
		ON_EACH_LINK(manual_progress_waits_for_a_poll_unless_armed),
		ON_EACH_LINK(an_idle_device_stops_waking),
		ON_EACH_LINK(an_idle_qp_takes_at_most_64_kib),
		ON_EACH_LINK(either_cq_of_a_qp_makes_its_progress),
		ON_EACH_LINK(room_that_a_destroyed_qp_leaves_is_used_unpolled),
		ON_EACH_LINK(control_calls_do_not_disturb_the_owner),
		ON_EACH_LINK(a_forked_child_opens_devices_of_its_own),
		ON_LINK(only_a_good_mpa_request_is_reported, "iwarp"),
		cmocka_unit_test(arguments_of_other_links_are_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
