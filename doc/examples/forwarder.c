/* SPDX-License-Identifier: BSD-3-Clause
 * Forwards frames from an ethdev port into a ring in another process, with RDMA WRITEs straight
 * from the mbufs.
 *
 *   forwarder --no-pci --vdev rnic_soft0 -- sink :7000 &
 *   forwarder --no-pci --vdev rnic_soft0 --vdev net_null0 -- source :7000 100000
 *
 * Each frame's WRITE carries its length as immediate data, which takes one of the sink's receives.
 * The sink posts that receive again when it is done with the slot, so a slow sink holds the source
 * back and no slot is overwritten early. That needs a device that retries when no receive is there.
 */

#include <endian.h>
#include <stdlib.h>

#include <rte_ethdev.h>

#include <rnic.h>
#include <rnic_mbuf.h>

#define SLOTS       128
#define SLOT_SIZE   2048
#define BURST       32
#define PORT        0
#define PORT_DEPTH  512
#define CHECK(call) ((call) < 0 ? rte_exit(1, "%s failed\n", #call) : (void)0)

/* The sink's private data, big-endian. */
struct ring_location {
	uint64_t addr;
	uint32_t rkey;
	uint32_t unused;
};

static struct rnic_dev *dev;
static struct rnic_pd *pd;
static struct rnic_cq *cq;
static struct rnic_qp *qp;

static void
offer_slot(void)
{
	struct rnic_recv_wr wr;

	rnic_prep_recv(&wr, 0, rnic_buf(NULL, NULL, 0));
	rnic_recv_burst(qp, &wr, 1);
}

static void
sink(const char *address)
{
	uint8_t(*ring)[SLOT_SIZE] = rnic_mem_alloc(dev, (size_t)SLOTS * SLOT_SIZE);
	struct rnic_conn_param param = rnic_conn_defaults();
	uint64_t frames = 0, bytes = 0, multicast = 0;
	struct rnic_listener *listener;
	struct ring_location location;
	const struct rnic_mr *mr;
	struct rnic_event event;
	struct rnic_wc wc;

	CHECK(rnic_mr_reg(pd, ring, (size_t)SLOTS * SLOT_SIZE, RNIC_ACCESS_REMOTE_WRITE, &mr));
	/* One receive fewer than slots: a WRITE may land before it finds that it has none. */
	for (int i = 0; i < SLOTS - 1; i++)
		offer_slot();
	location = (struct ring_location){htobe64((uintptr_t)ring), htobe32(mr->rkey), 0};
	param.private_data = &location;
	param.private_data_len = sizeof(location);
	CHECK(rnic_listen(dev, address, NULL, &listener));
	CHECK(rnic_listener_event_get(listener, &event, RNIC_FOREVER));
	CHECK(rnic_accept(event.request, qp, &param));
	while (rnic_poll_wait(cq, &wc, 1, RNIC_FOREVER) == 1 && wc.status == RNIC_STATUS_OK) {
		multicast += ring[frames++ % SLOTS][0] & RTE_ETHER_GROUP_ADDR;
		bytes += wc.imm;
		offer_slot();
	}
	printf("%ju frames, %ju bytes, %ju multicast\n", frames, bytes, multicast);
}

static struct rte_mempool *
start_port(void)
{
	struct rte_mempool *pool = rte_pktmbuf_pool_create(
		"frames", 4095, BURST, 0, SLOT_SIZE + RTE_PKTMBUF_HEADROOM, SOCKET_ID_ANY);

	CHECK(pool ? 0 : -1);
	CHECK(rte_eth_dev_configure(PORT, 1, 1, &(struct rte_eth_conf){0}));
	CHECK(rte_eth_rx_queue_setup(PORT, 0, PORT_DEPTH, SOCKET_ID_ANY, NULL, pool));
	CHECK(rte_eth_tx_queue_setup(PORT, 0, PORT_DEPTH, SOCKET_ID_ANY, NULL));
	CHECK(rte_eth_dev_start(PORT));
	return pool;
}

/* Frees the mbufs whose WRITEs are done, and returns how many. */
static uint16_t
reap(void)
{
	struct rnic_wc wc[BURST];
	uint16_t count = rnic_poll_burst(cq, wc, BURST);

	for (uint16_t i = 0; i < count; i++) {
		if (wc[i].status != RNIC_STATUS_OK)
			rte_exit(1, "a WRITE failed: %s\n", rnic_status_name(wc[i].status));
		rte_pktmbuf_free(rnic_mbuf_from_wc(&wc[i]));
	}
	return count;
}

static void
source(const char *address, uint64_t total)
{
	struct rnic_mempool *pool;
	struct ring_location ring;
	struct rnic_event event;
	uint64_t sent = 0, done = 0;

	CHECK(rnic_mempool_reg(pd, start_port(), 0, &pool));
	CHECK(rnic_connect(qp, address, NULL));
	CHECK(rnic_wait_connected(qp, &event));
	memcpy(&ring, event.private_data, sizeof(ring));
	for (; done < total; done += reap()) {
		uint16_t room =
			RTE_MIN(RTE_MIN(total - sent, SLOTS - (sent - done)), (uint64_t)BURST);
		struct rte_mbuf *frames[BURST];
		struct rnic_sge sges[BURST];
		struct rnic_wr wr[BURST];
		uint16_t count = rte_eth_rx_burst(PORT, 0, frames, room);

		for (uint16_t i = 0; i < count; i++) {
			rnic_prep_write(&wr[i], 0, rnic_buf(NULL, NULL, 0),
					be64toh(ring.addr) + sent++ % SLOTS * SLOT_SIZE,
					be32toh(ring.rkey), 0);
			rnic_wr_set_imm(&wr[i], frames[i]->pkt_len);
			CHECK(rnic_wr_set_mbuf(&wr[i], pool, frames[i], &sges[i]));
		}
		if (rnic_send_burst(qp, wr, count) != count)
			rte_exit(1, "cannot post: %s\n", strerror(errno));
	}
	CHECK(rnic_qp_drain(qp));
	CHECK(rnic_mempool_dereg(pool));
	CHECK(rte_eth_dev_stop(PORT));
}

int
main(int argc, char **argv)
{
	const uint64_t needed = RNIC_CAP_WRITE_IMM | RNIC_CAP_RNR_RETRY;
	struct rnic_dev_info info = {.size = sizeof(info)};
	int consumed = rnic_eal_init(argc, argv);
	struct rnic_qp_conf conf;

	CHECK(consumed);
	argc -= consumed;
	argv += consumed;
	dev = rnic_dev_get(0);
	if (!dev || rnic_dev_info(dev, &info) < 0 || (info.caps & needed) != needed)
		rte_exit(2,
			 "name a device with immediate data and RNR retries: --vdev rnic_soft0\n");
	CHECK(rnic_pd_create(dev, &pd));
	CHECK(rnic_cq_create(dev, NULL, &cq));
	conf = rnic_qp_defaults(cq);
	conf.send_depth = conf.recv_depth = SLOTS;
	CHECK(rnic_qp_create(pd, &conf, &qp));
	if (argc == 3 && strcmp(argv[1], "sink") == 0)
		sink(argv[2]);
	else if (argc == 4 && strcmp(argv[1], "source") == 0)
		source(argv[2], strtoull(argv[3], NULL, 10));
	else
		rte_exit(2,
			 "usage: forwarder EAL_OPTIONS -- sink ADDRESS | source ADDRESS FRAMES\n");
	rnic_eal_cleanup();
	return 0;
}
