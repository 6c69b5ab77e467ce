/* SPDX-License-Identifier: BSD-3-Clause
 * The soft device's threads against each other, on each link, for ThreadSanitizer to watch.
 *
 * Each side has a device and a thread of its own. The test's threads share only relaxed flags, so
 * whatever orders their accesses is the library's doing.
 */

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include <rte_common.h>

#include "base/addr.h"
#include "base/clock.h"
#include "check.h"
#include "mempool_order.h"

#define PATIENCE_MS 60000
#define NAP_US      2500 /* long enough for the control thread to take over */
#define ROUNDS      200
#define WINDOW      4
#define REGION_SIZE (128 << 10)
#define POISON      0xee

#define PEEK(flag)        __atomic_load_n(&(flag), __ATOMIC_RELAXED)
#define POKE(flag, value) __atomic_store_n(&(flag), value, __ATOMIC_RELAXED)

#define AWAIT(condition)                                                                  \
	for (uint64_t until = rnic_deadline_ms(PATIENCE_MS); !(condition); sched_yield()) \
	assert_true(rnic_now_ns() < until)

/* The server's QP has two CQs and an SRQ, so that each entry is through another gate. */
static struct side {
	struct rnic_dev *dev;
	struct rnic_pd *pd;
	struct rnic_cq *cq, *recv_cq;
	struct rnic_srq *srq;
	struct rnic_qp *qp;
	const struct rnic_mr *mr;
	struct {
		uint64_t in;
		uint8_t bulk[REGION_SIZE];
	} memory;
} client, server;

static const char *link_name;
static bool is_over;

const char *__tsan_default_suppressions(void);

/*
 * Two of DPDK's peek at a ring's volatile tails; dequeuing, which is checked, follows. The third
 * tries descriptors that other threads may be opening, and the kernel refuses all but the right
 * one.
 */
const char *
__tsan_default_suppressions(void)
{
	return "race_top:^rte_ring_count$\nrace_top:^rte_ring_empty$\nrace:^find_interrupt_set$\n";
}

static void
open_side(struct side *side, const char *progress)
{
	int i = side == &server;
	char args[128], port[64] = "";

	if (strcmp(link_name, "roce") == 0)
		snprintf(port, sizeof(port), ",ethdev=net_memif%d,ip=192.0.2.%d", i, i + 1);
	snprintf(args, sizeof(args), "rnic_soft%d,link=%s,progress=%s%s", i, link_name, progress,
		 port);
	memset(side, 0, sizeof(*side));
	assert_int_equal(rnic_dev_probe(args, &side->dev), 0);
	assert_int_equal(rnic_pd_create(side->dev, &side->pd), 0);
	assert_int_equal(rnic_mr_reg(side->pd, &side->memory, sizeof(side->memory),
				     RNIC_ACCESS_LOCAL_WRITE | RNIC_ACCESS_REMOTE_READ, &side->mr),
			 0);
	assert_int_equal(rnic_cq_create(side->dev, NULL, &side->cq), 0);
	side->recv_cq = side->cq;
	if (side == &server) {
		assert_int_equal(rnic_cq_create(side->dev, NULL, &side->recv_cq), 0);
		assert_int_equal(rnic_srq_create(side->pd, NULL, &side->srq), 0);
	}
}

static struct rnic_qp *
new_qp(const struct side *side)
{
	struct rnic_qp_conf conf = rnic_qp_defaults(side->cq);
	struct rnic_qp *qp;

	conf.recv_cq = side->recv_cq;
	conf.srq = side->srq;
	assert_int_equal(rnic_qp_create(side->pd, &conf, &qp), 0);
	return qp;
}

static void
connect_qps(struct rnic_qp *of_client, struct rnic_qp *of_server)
{
	struct rnic_conn_param param = rnic_conn_defaults();
	struct rnic_listener *listener;
	struct rnic_event event;
	struct rnic_addr addr;

	param.timeout_ms = PATIENCE_MS;
	param.ack_timeout = 20;
	assert_int_equal(rnic_listen(server.dev, ":0", NULL, &listener), 0);
	addr = rnic_listener_addr(listener);
	assert_int_equal(rnic_connect(of_client, RNIC_ADDR_TEXT(&addr), &param), 0);
	assert_int_equal(rnic_listener_event_get(listener, &event, PATIENCE_MS), 0);
	assert_int_equal(rnic_accept(event.request, of_server, &param), 0);
	assert_int_equal(rnic_wait_connected(of_client, NULL), 0);
	assert_int_equal(rnic_wait_connected(of_server, NULL), 0);
	rnic_listener_destroy(listener);
}

static void
connect_sides(void)
{
	client.qp = new_qp(&client);
	server.qp = new_qp(&server);
	connect_qps(client.qp, server.qp);
	is_over = false;
}

static void
open_sides(void **state, const char *progress)
{
	link_name = *state;
	open_side(&client, "auto");
	open_side(&server, progress);
}

static int
close_sides(void **state __rte_unused)
{
	rnic_dev_close(client.dev);
	rnic_dev_close(server.dev);
	return 0;
}

static pthread_t
spawn(void *(*run)(void *arg), void *arg)
{
	pthread_t thread;

	assert_int_equal(pthread_create(&thread, NULL, run, arg), 0);
	return thread;
}

static void
post_receive(struct side *side)
{
	struct rnic_recv_wr wr;

	rnic_prep_recv(&wr, 0, rnic_buf(side->mr, &side->memory.in, sizeof(uint64_t)));
	assert_true(side->srq ? rnic_srq_recv_burst(side->srq, &wr, 1)
			      : rnic_recv_burst(side->qp, &wr, 1));
}

static void
send_number(struct side *side, uint64_t number)
{
	struct rnic_wr wr;

	rnic_prep_send(&wr, 0, rnic_buf(NULL, &number, sizeof(number)), RNIC_WR_INLINE);
	while (!rnic_send_burst(side->qp, &wr, 1)) {
		assert_int_equal(errno, ENOSPC);
		rnic_poll_burst(side->cq, &(struct rnic_wc){0}, 0);
	}
}

/* The ways to wait for a completion. Each returns whether it has taken one. */
typedef bool wait_fn(struct rnic_cq *cq, struct rnic_wc *wc);

static bool
poll_or_nap(struct rnic_cq *cq, struct rnic_wc *wc)
{
	static __thread unsigned int seed = 1;

	if (rand_r(&seed) % 8 == 0)
		usleep(rand_r(&seed) % NAP_US);
	return rnic_poll_burst(cq, wc, 1);
}

/* A wake-up that is lost fails here: nothing else ends the sleep. */
static bool
arm_and_sleep(struct rnic_cq *cq, struct rnic_wc *wc)
{
	assert_int_equal(rnic_cq_arm(cq, false), 0);
	if (rnic_poll_burst(cq, wc, 1))
		return true;
	assert_int_equal(poll(&(struct pollfd){rnic_cq_fd(cq), POLLIN}, 1, PATIENCE_MS), 1);
	return false;
}

static void
expect_number(struct side *side, wait_fn *wait, uint64_t number)
{
	struct rnic_wc wc;

	AWAIT(wait(side->recv_cq, &wc));
	assert_int_equal(wc.status, RNIC_STATUS_OK);
	assert_int_equal(side->memory.in, number);
	side->memory.in = 0;
	post_receive(side);
}

static void *
echo(void *wait)
{
	for (uint64_t round = 1; round <= ROUNDS; round++) {
		expect_number(&server, (wait_fn *)wait, round);
		send_number(&server, round);
	}
	/* With progress=manual, the last answer may need this. */
	AWAIT(!rnic_poll_burst(server.cq, &(struct rnic_wc){0}, 1) && PEEK(is_over));
	return NULL;
}

/* Control calls from a thread that owns nothing, on the CQs of both that do. */
static void *
meddle(void *unused)
{
	for (int made = 0; !PEEK(is_over); made++) {
		struct rnic_qp_info info = {sizeof(info)};
		struct rnic_counter counter;
		const struct rnic_mr *mr;

		if (made < WINDOW)
			connect_qps(new_qp(&client), new_qp(&server));
		assert_int_equal(rnic_mr_reg(server.pd, &info, sizeof(info), 0, &mr), 0);
		assert_int_equal(rnic_mr_dereg(mr), 0);
		assert_int_equal(rnic_srq_arm(server.srq, 0), 0);
		assert_int_equal(rnic_qp_info(server.qp, &info), 0);
		assert_true(rnic_qp_counters(server.qp, &counter, 1) >= 0);
		usleep(NAP_US);
	}
	return unused;
}

static void
play_ping_pong(wait_fn *wait)
{
	pthread_t owner, meddler;

	connect_sides();
	post_receive(&client);
	post_receive(&server);
	owner = spawn(echo, (void *)wait);
	meddler = spawn(meddle, NULL);
	for (uint64_t round = 1; round <= ROUNDS; round++) {
		send_number(&client, round);
		expect_number(&client, wait, round);
	}
	POKE(is_over, true);
	pthread_join(owner, NULL);
	pthread_join(meddler, NULL);
}

static void
hand_over(void **state)
{
	struct rnic_counter takeovers;

	open_sides(state, "auto");
	play_ping_pong(poll_or_nap);
	assert_true(rnic_dev_counters(server.dev, &takeovers, 1) > 0);
	assert_string_equal(takeovers.name, "progress_takeovers");
	assert_true(takeovers.value > 2);
}

static void
wake_up(void **state)
{
	open_sides(state, "auto");
	play_ping_pong(arm_and_sleep);
}

static void
wake_up_with_manual_progress(void **state)
{
	open_sides(state, "manual");
	play_ping_pong(arm_and_sleep);
}

static void *
poll_until_over(void *unused)
{
	while (!PEEK(is_over)) {
		poll_or_nap(server.cq, &(struct rnic_wc){0});
		sched_yield();
	}
	return unused;
}

static unsigned int succeeded;

/* WRITEs and READs, of several lengths, until the target is gone. */
static void *
use_target(void *mr)
{
	const struct rnic_mr region = *(struct rnic_mr *)mr;
	struct rnic_wc wc = {0};

	for (unsigned int i = 0; wc.status == RNIC_STATUS_OK; i++) {
		struct rnic_wr wr;

		rnic_prep_write(&wr, i,
				rnic_buf(client.mr, client.memory.bulk, REGION_SIZE >> i % 3 * 6),
				(uintptr_t)region.addr, region.rkey, RNIC_WR_SIGNALED);
		wr.opcode = i % 4 == 3 ? RNIC_OP_READ : RNIC_OP_WRITE;
		if (!rnic_send_burst(client.qp, &wr, 1))
			break;
		if (i >= WINDOW)
			assert_int_equal(rnic_poll_wait(client.cq, &wc, 1, PATIENCE_MS), 1);
		POKE(succeeded, i);
	}
	return NULL;
}

static void
deregister_once(uint8_t *memory, unsigned int after)
{
	pthread_t owner, user;
	const struct rnic_mr *target;
	struct rnic_mr region;

	memset(memory, 0, REGION_SIZE);
	connect_sides();
	assert_int_equal(rnic_mr_reg(server.pd, memory, REGION_SIZE,
				     RNIC_ACCESS_REMOTE_WRITE | RNIC_ACCESS_REMOTE_READ, &target),
			 0);
	region = *target;
	succeeded = 0;
	owner = spawn(poll_until_over, NULL);
	user = spawn(use_target, &region);
	AWAIT(PEEK(succeeded) > after);
	assert_int_equal(rnic_mr_dereg(target), 0);
	memset(memory, POISON, REGION_SIZE);
	pthread_join(user, NULL);
	POKE(is_over, true);
	pthread_join(owner, NULL);
	assert_int_equal(rnic_qp_destroy(client.qp), 0);
	assert_int_equal(rnic_qp_destroy(server.qp), 0);
	/* A shm peer goes through a mapping of its own, where ThreadSanitizer sees no race. */
	assert_true(memory[0] == POISON && !memcmp(memory, memory + 1, REGION_SIZE - 1));
	assert_null(memchr(client.memory.bulk, POISON, REGION_SIZE));
}

static void
deregistration_under_traffic(void **state)
{
	uint8_t *shareable = rnic_mem_alloc(NULL, REGION_SIZE);

	open_sides(state, "auto");
	for (unsigned int round = 0; round < 10; round++)
		deregister_once(round % 2 ? shareable : server.memory.bulk, 2 * WINDOW + round);
	rnic_mem_free(shareable);
}

static int
start_eal(void **state __rte_unused)
{
	char memif[2][96];
	const char *argv[] = {"test",           "--no-huge", "--no-pci",
			      "--no-telemetry", "-m128",     "--log-level=lib.eal:error",
			      memif[0],         memif[1]};
	cpu_set_t cpus;

	for (int i = 0; i < 2; i++)
		snprintf(memif[i], sizeof(memif[i]),
			 "--vdev=net_memif%d,role=%s,socket=rnic-threads-%d", i,
			 i ? "client" : "server", getpid());
	/* The threads must not inherit the one CPU to which the EAL pins us. */
	sched_getaffinity(0, sizeof(cpus), &cpus);
	assert_true(rnic_eal_init(RTE_DIM(argv), (char **)argv) >= 0);
	sched_setaffinity(0, sizeof(cpus), &cpus);
	show_mempool_order();
	return 0;
}

/* clang-format off */
#define ON_LINK(test, link) {#test " on " link, test, NULL, close_sides, (char[]){link}}
/* clang-format on */
#define ON_EACH_LINK(test) ON_LINK(test, "shm"), ON_LINK(test, "iwarp"), ON_LINK(test, "roce")

int
main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		ON_EACH_LINK(hand_over),
		ON_EACH_LINK(deregistration_under_traffic),
		ON_EACH_LINK(wake_up),
		ON_EACH_LINK(wake_up_with_manual_progress),
	};

	/* cmocka cannot unwind from another thread's assertion. */
	setenv("CMOCKA_TEST_ABORT", "1", 1);
	if (argc > 1)
		cmocka_set_test_filter(argv[1]);
	return cmocka_run_group_tests(tests, start_eal, NULL);
}
