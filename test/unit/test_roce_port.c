/* SPDX-License-Identifier: BSD-3-Clause
 * link=roce on its DPDK port: sharing it, steering among threads, and what is counted as dropped.
 *
 * Two memif ports in this process are joined. The test starts port 0 as an application would, and
 * leaves port 1 to its device.
 */

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include <rte_alarm.h>
#include <rte_ethdev.h>

#include "base/addr.h"
#include "base/clock.h"
#include "check.h"
#include "rnic_dpdk.h"
#include "wire/arp.h"
#include "wire/roce.h"

#define DEADLINE_MS 60000
#define QUEUES      2
#define THREADS     3
#define MESSAGES    200
#define SIZE        3000
#define VLAN        7

struct end {
	struct rnic_cq *cq;
	struct rnic_qp *qp;
	const struct rnic_mr *mr;
	uint8_t bytes[MESSAGES][SIZE];
};

static struct rnic_dev *devs[2];
static struct rte_mempool *pool;

static void
open_device(int port)
{
	char args[128];

	snprintf(args, sizeof(args),
		 "rnic_soft%d,link=roce,ethdev=NET_memif%d,vlan=%d,ip=2001:db8::%d%s", port, port,
		 VLAN, port + 1, port ? ",queues=2" : "");
	assert_int_equal(rnic_dev_probe(args, &devs[port]), 0);
}

static int
start(void **state __rte_unused)
{
	char memif[2][96];
	const char *argv[] = {"test",           "--no-huge", "--no-pci",
			      "--no-telemetry", memif[0],    memif[1]};
	cpu_set_t cpus;

	for (int i = 0; i < 2; i++)
		snprintf(memif[i], sizeof(memif[i]),
			 "--vdev=net_memif%d,role=%s,socket=rnic-test-%d", i,
			 i ? "client" : "server", getpid());
	sched_getaffinity(0, sizeof(cpus), &cpus);
	assert_true(rnic_eal_init(RTE_DIM(argv), (char **)argv) >= 0);
	sched_setaffinity(0, sizeof(cpus), &cpus);
	pool = rte_pktmbuf_pool_create("test", 8191, 0, 0, RTE_MBUF_DEFAULT_BUF_SIZE,
				       SOCKET_ID_ANY);
	assert_int_equal(rte_eth_dev_configure(0, QUEUES, QUEUES, &(struct rte_eth_conf){0}), 0);
	for (uint16_t i = 0; i < QUEUES; i++) {
		assert_int_equal(rte_eth_rx_queue_setup(0, i, 1024, SOCKET_ID_ANY, NULL, pool), 0);
		assert_int_equal(rte_eth_tx_queue_setup(0, i, 1024, SOCKET_ID_ANY, NULL), 0);
	}
	assert_int_equal(rte_eth_dev_start(0), 0);
	open_device(0);
	open_device(1);
	return 0;
}

#define AWAIT(condition)                                                                   \
	for (uint64_t deadline = rnic_deadline_ms(DEADLINE_MS); !(condition); usleep(100)) \
	assert_true(rnic_now_ns() < deadline)

static uint64_t
counter(struct rnic_dev *dev, const char *name)
{
	struct rnic_counter counters[64];
	int count = rnic_dev_counters(dev, counters, RTE_DIM(counters));

	for (int i = 0; i < count; i++)
		if (strcmp(counters[i].name, name) == 0)
			return counters[i].value;
	fail_msg("there is no counter %s", name);
	return 0;
}

/* From device 1's application. */
static void
send_frame(const void *frame, size_t length)
{
	struct rte_mbuf *mbuf = rte_pktmbuf_alloc(pool);

	memcpy(rte_pktmbuf_append(mbuf, (uint16_t)length), frame, length);
	AWAIT(rnic_eth_tx_burst(devs[1], &mbuf, 1) == 1);
}

/* Whether the application's next frame is this one. The devices' announcements come here too. */
static bool
takes_frame(struct rnic_dev *dev, const void *frame, size_t length)
{
	struct rte_mbuf *mbuf;
	bool same;

	if (rnic_eth_rx_burst(dev, &mbuf, 1) == 0)
		return false;
	same = mbuf->pkt_len == length &&
	       memcmp(rte_pktmbuf_mtod(mbuf, void *), frame, length) == 0;
	rte_pktmbuf_free(mbuf);
	return same;
}

static struct rnic_ib_path
path_to_device_0(void)
{
	struct rnic_dev_info from = {sizeof(from)}, to = from;
	struct rnic_ib_path path = {.pkey = RNIC_IB_DEFAULT_PKEY, .vlan_tci = VLAN};

	assert_int_equal(rnic_dev_info(devs[1], &from) | rnic_dev_info(devs[0], &to), 0);
	path.src = from.addr;
	path.dst = to.addr;
	memcpy(path.src_mac, from.mac, RNIC_MAC_SIZE);
	memcpy(path.dst_mac, to.mac, RNIC_MAC_SIZE);
	return path;
}

static void
other_frames_reach_the_application(void **state __rte_unused)
{
	uint8_t frame[RNIC_IB_FRAME_ROOM(RNIC_MAD_SIZE)], mad[RNIC_MAD_SIZE] = {0};

	assert_int_equal(rnic_eth_port(devs[1]), 1);
	/* RoCE for another address, station or VLAN, and UDP for another port. */
	for (int kind = 0; kind < 5; kind++) {
		struct rnic_ib_path path = path_to_device_0();
		size_t length;

		path.dst.ip[15] ^= kind == 0 ? 0x80 : 0;
		path.dst_mac[5] ^= kind == 1;
		path.vlan_tci = kind == 2 ? 0 : VLAN + (kind == 3);
		length = rnic_mad_frame_build(frame, &path, 0, mad);
		frame[RNIC_IB_MAX_PREFIX - 5] ^= kind == 4;
		send_frame(frame, length);
		AWAIT(takes_frame(devs[0], frame, length));
	}
}

static void
application_and_device_share_neighbour_discovery(void **state __rte_unused)
{
	struct rnic_ib_path path = path_to_device_0();
	struct rnic_arp arp = {.eth.vlan_tci = VLAN, .sender = path.src, .target = path.dst};
	uint8_t frame[RNIC_ARP_MAX_FRAME];
	size_t length;

	memcpy(arp.mac, path.src_mac, RNIC_MAC_SIZE);
	rnic_arp_group_mac(&arp.target, arp.eth.dst);
	send_frame(frame, rnic_arp_build(frame, &arp));
	arp.target.ip[15] = 9;
	length = rnic_arp_build(frame, &arp);
	send_frame(frame, length);
	AWAIT(takes_frame(devs[0], frame, length));
	/* The first was answered, and the answer is for the application that asked. */
	arp = (struct rnic_arp){.eth.vlan_tci = VLAN, .is_reply = true, path.dst, path.src};
	memcpy(arp.mac, path.dst_mac, RNIC_MAC_SIZE);
	memcpy(arp.eth.src, path.dst_mac, RNIC_MAC_SIZE);
	memcpy(arp.eth.dst, path.src_mac, RNIC_MAC_SIZE);
	length = rnic_arp_build(frame, &arp);
	AWAIT(takes_frame(devs[1], frame, length));
}

static void
each_drop_is_counted_under_its_reason(void **state __rte_unused)
{
	uint8_t frame[RNIC_IB_FRAME_ROOM(RNIC_MAD_SIZE)], mad[RNIC_MAD_SIZE] = {0};
	struct rnic_ib_path path = path_to_device_0();
	size_t length = rnic_mad_frame_build(frame, &path, 0, mad);

	send_frame(frame, length);
	AWAIT(counter(devs[0], "rx_drop_wrong_opcode") == 1);
	send_frame(frame, length - 1);
	AWAIT(counter(devs[0], "rx_drop_malformed") == 1);
	frame[length - 1] ^= 1;
	send_frame(frame, length);
	AWAIT(counter(devs[0], "rx_drop_bad_icrc") == 1);
	frame[RNIC_IB_MAX_PREFIX + offsetof(struct rnic_bth, qp) + 1] = 0xff;
	send_frame(frame, length);
	AWAIT(counter(devs[0], "rx_drop_no_qp") == 1);
	frame[0] ^= 4;
	for (int i = 0; i < 600; i++)
		send_frame(frame, length);
	AWAIT(counter(devs[0], "rx_drop_foreign_not_taken") >= 600 - 511);
}

static struct end *
make_end(struct rnic_dev *dev)
{
	struct end *end = calloc(1, sizeof(*end));
	struct rnic_qp_conf conf;
	struct rnic_pd *pd;

	assert_int_equal(rnic_pd_create(dev, &pd) | rnic_cq_create(dev, NULL, &end->cq), 0);
	conf = rnic_qp_defaults(end->cq);
	conf.send_depth = conf.recv_depth = MESSAGES;
	assert_int_equal(rnic_qp_create(pd, &conf, &end->qp), 0);
	assert_int_equal(
		rnic_mr_reg(pd, end->bytes, sizeof(end->bytes), RNIC_ACCESS_LOCAL_WRITE, &end->mr),
		0);
	return end;
}

/* Sends from the first end to the second. Returns NULL unless all arrives whole and in order. */
static void *
exchange(void *arg)
{
	struct end **pair = arg, *from = pair[0], *to = pair[1];
	struct rnic_recv_wr recv;
	struct rnic_wr wr;
	struct rnic_wc wc;

	for (uint64_t i = 0; i < MESSAGES; i++) {
		memset(from->bytes[i], (int)(i + rnic_qp_num(from->qp)), SIZE);
		rnic_prep_recv(&recv, i, rnic_buf(to->mr, to->bytes[i], SIZE));
		rnic_prep_send(&wr, i, rnic_buf(from->mr, from->bytes[i], SIZE), RNIC_WR_SIGNALED);
		if (!rnic_recv_burst(to->qp, &recv, 1) || !rnic_send_burst(from->qp, &wr, 1))
			return NULL;
	}
	for (uint64_t i = 0; i < 2 * MESSAGES; i++)
		if (rnic_poll_wait(pair[i < MESSAGES]->cq, &wc, 1, DEADLINE_MS) != 1 || wc.status ||
		    wc.id != i % MESSAGES)
			return NULL;
	return memcmp(from->bytes, to->bytes, sizeof(to->bytes)) == 0 ? arg : NULL;
}

/* The last thread's QPs are both on device 0, so their frames never reach the port. */
static void
threads_get_their_own_frames_in_order(void **state __rte_unused)
{
	struct end *pairs[THREADS][2];
	struct rnic_listener *listener;
	pthread_t threads[THREADS];
	struct rnic_event event;
	void *result;

	assert_int_equal(rnic_listen(devs[0], ":7000", NULL, &listener), 0);
	for (int i = 0; i < THREADS; i++) {
		pairs[i][0] = make_end(devs[i < THREADS - 1]);
		pairs[i][1] = make_end(devs[0]);
		assert_int_equal(rnic_connect(pairs[i][0]->qp, "[2001:db8::1]:7000", NULL), 0);
		assert_int_equal(rnic_listener_event_get(listener, &event, DEADLINE_MS), 0);
		assert_int_equal(rnic_accept(event.request, pairs[i][1]->qp, NULL), 0);
		assert_int_equal(rnic_wait_connected(pairs[i][0]->qp, NULL), 0);
	}
	for (int i = 0; i < THREADS; i++)
		assert_int_equal(pthread_create(&threads[i], NULL, exchange, pairs[i]), 0);
	for (int i = 0; i < THREADS; i++) {
		assert_int_equal(pthread_join(threads[i], &result), 0);
		assert_non_null(result);
	}
	for (int i = 0; i < 2; i++) {
		assert_int_equal(counter(devs[i], "rx_drop_out_of_sequence"), 0);
		rnic_dev_close(devs[i]);
		open_device(i);
	}
	for (int i = 0; i < 2 * THREADS; i++)
		free(pairs[i / 2][i % 2]);
}

static _Atomic bool lure, in_burst;
static _Atomic enum {
	NOT_YET,
	BESIDE_A_BURST,
	ALONE
} interrupt;

static void
note_interrupt(void *arg __rte_unused)
{
	interrupt = in_burst ? BESIDE_A_BURST : ALONE;
}

/* Raises an interrupt from within a burst, and gives it time to come. */
static uint16_t
slow_burst(uint16_t port __rte_unused, uint16_t queue __rte_unused,
	   struct rte_mbuf **mbufs __rte_unused, uint16_t count, void *arg __rte_unused)
{
	if (lure) {
		lure = false;
		in_burst = true;
		rte_eal_alarm_set(1, note_interrupt, NULL);
		usleep(100000);
		in_burst = false;
	}
	return count;
}

/* One of them unmaps the rings when the peer dies. */
static void
interrupts_wait_for_a_memif_burst(void **state __rte_unused)
{
	const uint8_t frame[RNIC_ETH_MIN_FRAME] = {2};

	for (uint16_t i = 0; i < QUEUES; i++)
		assert_non_null(rte_eth_add_tx_callback(1, i, slow_burst, NULL));
	lure = true;
	send_frame(frame, sizeof(frame));
	AWAIT(interrupt != NOT_YET);
	assert_int_equal(interrupt, ALONE);
	AWAIT(takes_frame(devs[0], frame, sizeof(frame)));
}

static void
wrong_arguments_are_explained(void **state __rte_unused)
{
	struct rnic_dev *dev;

	assert_fails(rnic_dev_probe("rnic_soft2,link=roce,ip=192.0.2.1", &dev), EINVAL,
		     "net_memif0, net_memif1");
	assert_fails(rnic_dev_probe("rnic_soft2,link=roce,ethdev=eth0,ip=192.0.2.1", &dev), ENODEV,
		     "ethdev=");
	assert_fails(rnic_dev_probe("rnic_soft2,link=roce,ethdev=0", &dev), EINVAL, "ip=");
	assert_fails(rnic_dev_probe("rnic_soft2,link=roce,ethdev=0,ip=192.0.2.1", &dev), EBUSY,
		     "another device");
	rnic_dev_close(devs[0]);
	assert_fails(rnic_dev_probe("rnic_soft2,link=roce,ethdev=0,ip=192.0.2.1,queues=1", &dev),
		     EINVAL, "has configured");
	open_device(0);
	assert_int_equal(rnic_dev_probe("rnic_soft2,link=iwarp", &dev), 0);
	assert_fails(rnic_eth_port(dev), ENOTSUP, "link=roce");
	rnic_dev_close(dev);
}

/* The EAL is left running: memif's interrupt thread does not survive its clean-up. */
static int
finish(void **state __rte_unused)
{
	rnic_dev_close(devs[1]);
	rnic_dev_close(devs[0]);
	return 0;
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(other_frames_reach_the_application),
		cmocka_unit_test(each_drop_is_counted_under_its_reason),
		cmocka_unit_test(threads_get_their_own_frames_in_order),
		cmocka_unit_test(interrupts_wait_for_a_memif_burst),
		cmocka_unit_test(wrong_arguments_are_explained),
		cmocka_unit_test(application_and_device_share_neighbour_discovery),
	};

	return cmocka_run_group_tests(tests, start, finish);
}
