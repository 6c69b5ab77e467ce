/* SPDX-License-Identifier: BSD-3-Clause
 * Mempools and mbufs, on the software device.
 */

#include <errno.h>

#include <rte_mbuf.h>

#include "check.h"
#include "rnic_mbuf.h"

#define MBUFS      511
#define ROOM       256
#define TIMEOUT_MS 60000

static struct rte_mempool *mempool, *other_mempool;
static struct rnic_mempool *pool;
static struct rnic_qp *sender, *receiver;
static struct rnic_cq *send_cq, *recv_cq;

static struct rte_mempool *
new_mempool(const char *name)
{
	return rte_pktmbuf_pool_create(name, MBUFS, 0, 0, RTE_PKTMBUF_HEADROOM + ROOM,
				       SOCKET_ID_ANY);
}

static int
new_qp(struct rnic_pd *pd, struct rnic_cq **cq, struct rnic_qp **qp)
{
	int ret = rnic_cq_create(rnic_dev_get(0), NULL, cq);
	struct rnic_qp_conf conf = rnic_qp_defaults(*cq);

	conf.max_send_sge = conf.max_recv_sge = 4;
	return ret ?: rnic_qp_create(pd, &conf, qp);
}

static int
start(void **state __rte_unused)
{
	const char *argv[] = {"test_mbuf", "--no-pci", "--no-telemetry", "--vdev=rnic_soft0"};
	char address[RNIC_ADDR_STRING_SIZE];
	struct rnic_listener *listener;
	struct rnic_event event;
	struct rnic_addr addr;
	struct rnic_pd *pd;

	if (rnic_eal_init(RTE_DIM(argv), (char **)argv) < 0 || !(mempool = new_mempool("ours")) ||
	    !(other_mempool = new_mempool("other")) || rnic_pd_create(rnic_dev_get(0), &pd) ||
	    rnic_mempool_reg(pd, mempool, 0, &pool) || new_qp(pd, &send_cq, &sender) ||
	    new_qp(pd, &recv_cq, &receiver) || rnic_listen(rnic_dev_get(0), ":0", NULL, &listener))
		return -1;
	addr = rnic_listener_addr(listener);
	return rnic_connect(sender, rnic_addr_format(&addr, address), NULL) ||
	       rnic_listener_event_get(listener, &event, TIMEOUT_MS) ||
	       rnic_accept(event.request, receiver, NULL) || rnic_wait_connected(sender, NULL) ||
	       rnic_wait_connected(receiver, NULL);
}

static int
stop(void **state __rte_unused)
{
	int ret = rnic_mempool_dereg(pool);

	rnic_eal_cleanup();
	return ret;
}

/* Each segment holds `each` bytes of a count that starts at `first`. */
static struct rte_mbuf *
new_chain(unsigned int segments, uint16_t each, uint8_t first)
{
	struct rte_mbuf *head = NULL;

	while (segments-- > 0) {
		struct rte_mbuf *segment = rte_pktmbuf_alloc(mempool);
		char *data = rte_pktmbuf_append(segment, each);

		for (uint16_t i = 0; i < each; i++)
			data[i] = (char)first++;
		if (head)
			rte_pktmbuf_chain(head, segment);
		else
			head = segment;
	}
	return head;
}

static struct rte_mbuf *
next_mbuf(struct rnic_cq *cq, enum rnic_status status)
{
	struct rnic_wc wc;

	assert_int_equal(rnic_poll_wait(cq, &wc, 1, TIMEOUT_MS), 1);
	assert_int_equal(wc.status, status);
	return rnic_mbuf_from_wc(&wc);
}

static void
chains_cross_whole_whatever_their_cuts(void **state __rte_unused)
{
	enum {
		COUNT = 50
	};
	struct rte_mbuf *out[COUNT], *in[COUNT];

	for (unsigned int i = 0; i < COUNT; i++) {
		out[i] = new_chain(1 + i % 4, i % 5 * 64, i);
		in[i] = new_chain(4, 0, 0);
	}
	assert_int_equal(rnic_mbuf_recv_burst(receiver, pool, in, COUNT), COUNT);
	assert_int_equal(rnic_mbuf_send_burst(sender, pool, out, COUNT), COUNT);
	for (unsigned int i = 0; i < COUNT; i++) {
		uint32_t length = (1 + i % 4) * (i % 5 * 64);
		uint8_t copy[4 * ROOM];
		const uint8_t *bytes;
		const char *reason;

		assert_ptr_equal(next_mbuf(recv_cq, RNIC_STATUS_OK), in[i]);
		assert_int_equal(rte_mbuf_check(in[i], true, &reason), 0);
		assert_int_equal(in[i]->pkt_len, length);
		assert_int_equal(in[i]->nb_segs, length ? (length + ROOM - 1) / ROOM : 1);
		bytes = rte_pktmbuf_read(in[i], 0, length, copy);
		for (uint32_t at = 0; at < length; at++)
			assert_int_equal(bytes[at], (uint8_t)(i + at));
		rte_pktmbuf_free(in[i]);
		rte_pktmbuf_free(next_mbuf(send_cq, RNIC_STATUS_OK));
	}
	assert_int_equal(rte_mempool_avail_count(mempool), MBUFS);
}

static void
a_burst_stops_at_an_mbuf_that_it_cannot_post(void **state __rte_unused)
{
	struct rte_mbuf *mbufs[] = {new_chain(2, 0, 0), rte_pktmbuf_alloc(other_mempool),
				    new_chain(5, 0, 0)};

	assert_int_equal(rnic_mbuf_recv_burst(receiver, pool, mbufs, 3), 1);
	assert_int_equal(errno, EINVAL);
	assert_contains(rnic_last_error(), "outside the registered pool");
	assert_int_equal(rnic_mbuf_recv_burst(receiver, pool, mbufs + 2, 1), 0);
	assert_int_equal(errno, EINVAL);
	rte_pktmbuf_free_bulk(mbufs + 1, 2);
	assert_int_equal(rnic_qp_drain(receiver), 0);
	assert_ptr_equal(next_mbuf(recv_cq, RNIC_STATUS_FLUSHED), mbufs[0]);
	assert_int_equal(mbufs[0]->pkt_len, 0);
	rte_pktmbuf_free(mbufs[0]);
	assert_int_equal(rte_mempool_avail_count(mempool), MBUFS);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(chains_cross_whole_whatever_their_cuts),
		cmocka_unit_test(a_burst_stops_at_an_mbuf_that_it_cannot_post),
	};

	return cmocka_run_group_tests(tests, start, stop);
}
