/* SPDX-License-Identifier: BSD-3-Clause
 * A RoCE device, its CQs, QPs and address handles, and the application's share of its port.
 */

#include <stdlib.h>

#include <rte_ethdev.h>

#include "base/addr.h"
#include "rnic_dpdk.h"
#include "roce.h"

#define APPLICATION_RING 512

static const char *const loss_names[ROCE_LOSSES] = {
	[ROCE_RX_INBOX_FULL] = "rx_drop_cq_not_polled",
	[ROCE_RX_CONTROL_FULL] = "rx_drop_control_busy",
	[ROCE_RX_APPLICATION_FULL] = "rx_drop_foreign_not_taken",
	[ROCE_TX_STALLED] = "tx_drop_port_stalled",
	[ROCE_TX_NO_MBUF] = "tx_drop_no_mbuf",
};

static int
cq_init(struct soft_cq *soft)
{
	struct roce_dev *dev = roce_dev(soft->cq.dev);
	struct roce_cq *cq = roce_cq(soft);

	cq->inbox = roce_ring_create(ROCE_INBOX, RING_F_SC_DEQ);
	if (!cq->inbox)
		return -ENOMEM;
	cq->dev = dev;
	cq->was_busy = true;
	cq->queue = &dev->queues[dev->next_queue++ % dev->port.queue_count];
	roce_tx_init(cq);
	soft->cq.poll = roce_poll;
	LIST_INSERT_HEAD(&dev->cqs, cq, link);
	return 0;
}

static void
cq_fini(struct soft_cq *soft)
{
	struct roce_cq *cq = roce_cq(soft);

	for (unsigned int i = 0; i < ENG_ROCE_DROPS; i++)
		roce_count(&cq->dev->drops[i], cq->port.drops[i]);
	roce_count(&cq->dev->drops[ENG_ROCE_DROP_NO_QP], rte_ring_count(cq->inbox));
	LIST_REMOVE(cq, link);
	roce_ring_destroy(cq->inbox);
}

static int
qp_init(struct soft_qp *soft)
{
	struct roce_cq *home = roce_cq(soft->home);
	struct roce_route *route = &home->dev->routes[soft->qp.num];
	struct roce_qp *qp = roce_qp(&soft->qp);
	int ret;

	if (soft->qp.conf.type == RNIC_QP_UD) {
		ret = eng_roce_start(&qp->link, &soft->eng,
				     &(struct eng_roce_conf){.port = &home->port,
							     .path = home->dev->path,
							     .mtu = soft->qp.dev->info.mtu});
		if (ret < 0)
			return ret;
		eng_roce_start_sending(&qp->link, &(struct eng_roce_sending){.psn = soft->qp.psn});
	}
	soft->qp.connected_send = roce_send_burst;
	route->qp = qp;
	/* Release: pairs with classify(). */
	__atomic_store_n(&route->home, home, __ATOMIC_RELEASE);
	return 0;
}

static void
qp_fini(struct soft_qp *soft)
{
	struct roce_dev *dev = roce_dev(soft->qp.dev);
	struct roce_qp *qp = roce_qp(&soft->qp);

	roce_qp_disconnect(soft);
	__atomic_store_n(&dev->routes[soft->qp.num].home, NULL, __ATOMIC_RELAXED);
	roce_await_steering(dev);
	for (unsigned int i = 0; i < ENG_ROCE_COUNTS; i++)
		dev->counts[i] += qp->link.counts[i];
	eng_roce_fini(&qp->link);
}

static void
qp_endpoint(struct rnic_qp *qp, struct rnic_endpoint *endpoint)
{
	memcpy(endpoint->gid, qp->dev->info.addr.ip, sizeof(endpoint->gid));
}

static int
ah_create(struct rnic_ah *ah)
{
	struct roce_dev *dev = roce_dev(ah->pd->dev);
	struct rnic_ib_path path = dev->path;
	int ret = rnic_roce_find_path(ah->pd->dev, dev->neigh, ah->peer.gid, &path);

	if (ret < 0)
		return ret;
	path.flow_label = rnic_roce_flow_label(0, ah->peer.qp_num);
	roce_tx_use_path(dev, &path);
	rnic_ib_template_init(&container_of(ah, struct roce_ah, ah)->template, &path, 0);
	return 0;
}

/* Its owner may be adding to it. */
static uint64_t
read_counter(const uint64_t *counter)
{
	return __atomic_load_n(counter, __ATOMIC_RELAXED);
}

static void
qp_counters(struct rnic_qp *qp, struct rnic_counter_list *list)
{
	for (unsigned int i = 0; i < ENG_ROCE_COUNTS; i++)
		rnic_counter_add(list, eng_roce_count_names[i],
				 read_counter(&roce_qp(qp)->link.counts[i]));
}

static void
qp_dump(struct rnic_qp *qp, FILE *out)
{
	eng_roce_dump(&roce_qp(qp)->link, out);
}

static void
dev_counters(struct rnic_dev *handle, struct rnic_counter_list *list)
{
	const struct roce_dev *dev = roce_dev(handle);
	struct rte_eth_stats stats = {0};
	struct roce_cq *cq;
	struct rnic_qp *qp;

	for (unsigned int i = 0; i < ENG_ROCE_COUNTS; i++) {
		uint64_t sum = dev->counts[i];

		TAILQ_FOREACH(qp, &handle->qps, link)
			sum += read_counter(&roce_qp(qp)->link.counts[i]);
		if (i != ENG_ROCE_RX_DROPPED)
			rnic_counter_add(list, eng_roce_count_names[i], sum);
	}
	for (unsigned int i = 0; i < ENG_ROCE_DROPS; i++) {
		uint64_t sum = read_counter(&dev->drops[i]);

		LIST_FOREACH(cq, &dev->cqs, link)
			sum += read_counter(&cq->port.drops[i]);
		rnic_counter_add(list, eng_roce_drop_names[i], sum);
	}
	for (unsigned int i = 0; i < ROCE_LOSSES; i++)
		rnic_counter_add(list, loss_names[i], read_counter(&dev->losses[i]));
	rte_eth_stats_get(dev->port.id, &stats);
	rnic_counter_add(list, "rx_drop_port_full", stats.imissed + stats.rx_nombuf);
	rnic_counter_add(list, "rx_drop_port_error", stats.ierrors);
}

static void
close_dev(struct soft_dev *soft)
{
	struct roce_dev *dev = soft->link_state;

	roce_control_fini(dev);
	roce_memif_unguard(dev);
	for (unsigned int i = 0; i < ROCE_MAX_QUEUES; i++)
		rte_pktmbuf_free_bulk(dev->queues[i].backlog, dev->queues[i].backlog_count);
	roce_ring_destroy(dev->application_ring);
	roce_port_close(&dev->port);
	free(dev->routes);
	free(dev);
}

static int
describe(const struct roce_dev *dev, struct rnic_dev_info *info)
{
	char port[RTE_ETH_NAME_MAX_LEN] = "";

	rte_eth_dev_get_name_by_port(dev->port.id, port);
	snprintf(info->model, sizeof(info->model), "RoCEv2 on %s", port);
	info->transport = RNIC_TRANSPORT_ROCE;
	info->caps |= RNIC_CAP_RC | RNIC_CAP_UC | RNIC_CAP_UD | RNIC_CAP_READ | RNIC_CAP_ATOMIC |
		      RNIC_CAP_SEND_IMM | RNIC_CAP_WRITE_IMM | RNIC_CAP_CONNECT |
		      RNIC_CAP_CONNECT_ENDPOINT | RNIC_CAP_IPV6 | RNIC_CAP_RNR_RETRY;
	info->numa_node = RTE_MAX(rte_eth_dev_socket_id(dev->port.id), -1);
	info->addr = dev->net.ip;
	memcpy(info->mac, dev->port.mac, RNIC_MAC_SIZE);
	info->max_private_data = RNIC_IBCM_REQ_PRIVATE;
	info->mtu = rnic_roce_path_mtu(dev->port.mtu, dev->is_ipv4);
	if (info->mtu == 0)
		return RNIC_FAIL(EINVAL,
				 "%s: an MTU of %u has no room for RoCE; give a larger mtu=",
				 info->name, dev->port.mtu);
	return 0;
}

static int
open_dev(struct roce_dev *dev, const struct rnic_devargs *args)
{
	int ret = rnic_devargs_net(args, &dev->net) ?: roce_port_open(&dev->port, args, &dev->net);

	if (ret < 0)
		return ret;
	dev->is_ipv4 = rnic_addr_is_ipv4(&dev->net.ip);
	dev->path = rnic_roce_own_path(&dev->net, dev->port.mac);
	for (uint16_t i = 0; i < dev->port.queue_count; i++)
		dev->queues[i].id = i;
	dev->routes = calloc(ROCE_QP_NUMS, sizeof(*dev->routes));
	dev->application_ring = roce_ring_create(APPLICATION_RING, 0);
	if (!dev->routes || !dev->application_ring)
		return RNIC_FAIL(ENOMEM, "%s: out of memory", args->name);
	if (dev->port.is_memif)
		ret = roce_memif_guard(dev);
	return ret ?: describe(dev, &dev->soft->dev.info) ?: roce_control_init(dev);
}

static int
probe(struct soft_dev *soft, const struct rnic_devargs *args)
{
	struct roce_dev *dev = aligned_alloc(RTE_CACHE_LINE_SIZE, sizeof(*dev));
	int ret;

	if (!dev)
		return RNIC_FAIL(ENOMEM, "%s: out of memory", args->name);
	memset(dev, 0, sizeof(*dev));
	pthread_mutex_init(&dev->closed_lock, NULL);
	dev->soft = soft;
	dev->alarm.fd = -1;
	soft->link_state = dev;
	ret = open_dev(dev, args);
	if (ret < 0)
		close_dev(soft);
	return ret;
}

const struct soft_link soft_roce_link = {
	.name = "roce",
	.arg_names = (const char *const[]){"ethdev", "queues", RNIC_NET_ARG_NAMES, NULL},
	.ops =
		{
			.cq_size = sizeof(struct roce_cq),
			.qp_size = sizeof(struct roce_qp),
			.ah_size = sizeof(struct roce_ah),
			.dev_counters = dev_counters,
			.qp_counters = qp_counters,
			.qp_dump = qp_dump,
			.listen = roce_listen,
			.unlisten = roce_unlisten,
			.connect = roce_connect,
			.accept = roce_accept,
			.reject = roce_reject,
			.qp_endpoint = qp_endpoint,
			.connect_endpoint = roce_connect_endpoint,
			.start_sending = roce_start_sending,
			.ah_create = ah_create,
		},
	.probe = probe,
	.close = close_dev,
	.cq_init = cq_init,
	.cq_fini = cq_fini,
	.progress = roce_progress,
	.sleep = roce_sleep,
	.resume = roce_resume,
	.qp_init = qp_init,
	.qp_disconnect = roce_qp_disconnect,
	.qp_closed = roce_qp_closed,
	.qp_fini = qp_fini,
};

/* NULL, with errno set, for any other device. */
static struct roce_dev *
shared_dev(struct rnic_dev *dev)
{
	if (dev->ops->connect == roce_connect)
		return roce_dev(dev);
	errno = ENOTSUP;
	return NULL;
}

int
rnic_eth_port(struct rnic_dev *dev)
{
	const struct roce_dev *roce = shared_dev(dev);

	if (!roce)
		return RNIC_FAIL(ENOTSUP, "%s has no DPDK port; only link=roce has one",
				 dev->info.name);
	return roce->port.id;
}

uint16_t
rnic_eth_rx_burst(struct rnic_dev *dev, struct rte_mbuf **mbufs, uint16_t n)
{
	struct roce_dev *roce = shared_dev(dev);

	if (!roce)
		return 0;
	if (rte_ring_count(roce->application_ring) < n)
		for (unsigned int i = 0; i < roce->port.queue_count; i++)
			roce_steer_queue(roce, &roce->queues[i]);
	return (uint16_t)rte_ring_dequeue_burst(roce->application_ring, (void **)mbufs, n, NULL);
}

uint16_t
rnic_eth_tx_burst(struct rnic_dev *dev, struct rte_mbuf **mbufs, uint16_t n)
{
	struct roce_dev *roce = shared_dev(dev);

	return roce ? roce_tx_shared(roce, mbufs, n) : 0;
}
