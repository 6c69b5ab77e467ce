/* SPDX-License-Identifier: BSD-3-Clause
 * Setting up the DPDK port of a RoCE device, or taking one that the application has set up.
 */

#include <rte_errno.h>
#include <rte_ethdev.h>

#include "base/addr.h"
#include "base/text.h"
#include "roce.h"

#define DESCRIPTORS     1024
#define MBUFS_TO_STEER  4095 /* for inboxes, caches and the two rings */
#define MBUF_CACHE      256
#define FRAME_OVERHEAD  (RNIC_ETH_SIZE + RNIC_VLAN_SIZE + RTE_ETHER_CRC_LEN)
#define RX_BUFFER_UNIT  1024 /* some cards round a buffer's size down to this */
#define PORT_NAMES_SIZE 256

/*
 * A stopped port may still hold mbufs, and so may the application. So a port's pool is kept, for
 * the next device that it fits.
 */
static struct {
	bool in_use;
	bool configured;
	uint32_t running_mtu, running_queues; /* while it runs at our behest */
	unsigned int pool_count;
	struct rte_mempool *pool;
} ports[RTE_MAX_ETHPORTS];

static int
find_port(const struct rnic_devargs *args, uint16_t *id)
{
	const char *name = rnic_devargs_text(args, "ethdev");
	char names[PORT_NAMES_SIZE] = "", each[RTE_ETH_NAME_MAX_LEN];
	uint64_t number;
	uint16_t other;

	if (name && rte_eth_dev_get_port_by_name(name, id) == 0)
		return 0;
	if (name && rnic_parse_number(name, &number) && number < RTE_MAX_ETHPORTS &&
	    rte_eth_dev_is_valid_port((uint16_t)number)) {
		*id = (uint16_t)number;
		return 0;
	}
	RTE_ETH_FOREACH_DEV(other) {
		if (rte_eth_dev_get_name_by_port(other, each) != 0)
			continue;
		/* In any case, and a PCI address without its domain. */
		if (name && (strcasecmp(name, each) == 0 ||
			     (strncmp(each, "0000:", 5) == 0 && strcasecmp(name, each + 5) == 0))) {
			*id = other;
			return 0;
		}
		rnic_append_words(names, sizeof(names), (const char *const[]){each, NULL});
	}
	return RNIC_FAIL(
		name ? ENODEV : EINVAL, "%s: ethdev= must name a DPDK port; %s%s", args->name,
		*names ? "there is " : "there is none: give the EAL one with -a or --vdev", names);
}

static int
make_pool(struct roce_port *port)
{
	/* On memif a power of two would put every frame's start in the same cache set. */
	uint32_t unit = port->is_memif ? RTE_CACHE_LINE_SIZE : RX_BUFFER_UNIT;
	uint32_t room = RTE_PKTMBUF_HEADROOM + RTE_ALIGN(port->mtu + FRAME_OVERHEAD, unit);
	uint32_t count = MBUFS_TO_STEER + 2U * DESCRIPTORS * port->queue_count;
	struct rte_mempool **pool = &ports[port->id].pool;
	char name[RTE_MEMPOOL_NAMESIZE];

	room = RTE_MAX(room, (uint32_t)RTE_MBUF_DEFAULT_BUF_SIZE);
	if (!*pool || (*pool)->size < count || rte_pktmbuf_data_room_size(*pool) < room) {
		snprintf(name, sizeof(name), "rnic_port%u_%u", port->id,
			 ports[port->id].pool_count++);
		*pool = rte_pktmbuf_pool_create(name, count, MBUF_CACHE, 0, (uint16_t)room,
						rte_eth_dev_socket_id(port->id));
	}
	port->pool = *pool;
	if (!port->pool)
		return RNIC_FAIL(ENOMEM,
				 "cannot make %u mbufs of %u bytes (%s); give the EAL more memory",
				 count, room, rte_strerror(rte_errno));
	return 0;
}

static int
set_up_queues(const struct roce_port *port)
{
	uint16_t rx_size = DESCRIPTORS, tx_size = DESCRIPTORS;
	int socket = rte_eth_dev_socket_id(port->id);
	int ret = rte_eth_dev_adjust_nb_rx_tx_desc(port->id, &rx_size, &tx_size);

	for (uint16_t i = 0; ret == 0 && i < port->queue_count; i++)
		ret = rte_eth_rx_queue_setup(port->id, i, rx_size, socket, NULL, port->pool)
			      ?: rte_eth_tx_queue_setup(port->id, i, tx_size, socket, NULL);
	return ret;
}

static void
stop_port(uint16_t id)
{
	if (rte_eth_dev_stop(id) != 0)
		RNIC_LOG(WARNING, "port %u did not stop", id);
	ports[id].running_queues = 0;
}

static int
start_port(struct roce_port *port, const struct rte_eth_dev_info *info,
	   const struct rnic_devargs *args)
{
	struct rte_eth_conf conf = {.rxmode.mtu = port->is_memif ? 0 : port->mtu};
	uint32_t most = RTE_MIN(info->max_rx_queues, info->max_tx_queues), queues = 1;
	int ret = rnic_devargs_uint(args, "queues", 1, RTE_MIN(most, (uint32_t)ROCE_MAX_QUEUES),
				    &queues);

	port->queue_count = (uint16_t)queues;
	if (ret < 0 || (ret = make_pool(port)) < 0)
		return ret;
	/* The UDP source port tells connections apart. */
	conf.rx_adv_conf.rss_conf.rss_hf =
		queues > 1 ? info->flow_type_rss_offloads & RTE_ETH_RSS_UDP : 0;
	if (conf.rx_adv_conf.rss_conf.rss_hf)
		conf.rxmode.mq_mode = RTE_ETH_MQ_RX_RSS;
	if (ports[port->id].running_queues == queues && ports[port->id].running_mtu == port->mtu)
		return 0;
	if (ports[port->id].running_queues)
		stop_port(port->id);
	ports[port->id].configured = true;
	ret = rte_eth_dev_configure(port->id, port->queue_count, port->queue_count, &conf)
		      ?: set_up_queues(port)
		      ?: rte_eth_dev_start(port->id);
	if (ret != 0)
		return RNIC_FAIL(
			ret < -1 ? -ret : EIO,
			"%s: port %u did not start with an MTU of %u and %u queues (%s); its "
			"driver's log above says more",
			args->name, port->id, port->mtu, queues, strerror(ret < -1 ? -ret : EIO));
	/* A memif client never connects again, so a stop would cut off the peer for good. */
	port->started = !port->is_memif;
	ports[port->id].running_queues = queues;
	ports[port->id].running_mtu = port->mtu;
	return 0;
}

static int
share_port(struct roce_port *port, const struct rte_eth_dev_info *info,
	   const struct rnic_devargs *args, uint16_t present_mtu)
{
	struct rte_eth_conf conf;

	if (rnic_devargs_text(args, "queues") || (port->mtu > present_mtu && !port->is_memif))
		return RNIC_FAIL(
			EINVAL,
			"%s: the program has configured port %u, so set its queues and its "
			"MTU (now %u) there",
			args->name, port->id, present_mtu);
	if (info->nb_rx_queues > RTE_MIN(info->nb_tx_queues, ROCE_MAX_QUEUES) ||
	    rte_eth_dev_conf_get(port->id, &conf) != 0 ||
	    (conf.txmode.offloads & RTE_ETH_TX_OFFLOAD_MBUF_FAST_FREE) ||
	    (conf.rxmode.offloads & RTE_ETH_RX_OFFLOAD_VLAN_STRIP))
		return RNIC_FAIL(
			EINVAL,
			"%s: to be shared, port %u needs at most %d receive queues, as many "
			"transmit queues, and neither MBUF_FAST_FREE nor VLAN_STRIP",
			args->name, port->id, ROCE_MAX_QUEUES);
	port->queue_count = info->nb_rx_queues;
	return make_pool(port);
}

/* Some drivers report queues from the outset, but only a configured port can be started. */
static bool
starts_as_it_is(uint16_t id)
{
	int level = rte_log_get_level(rte_eth_dev_logtype), ret;

	/* ethdev would remark on either answer. */
	rte_log_set_level(rte_eth_dev_logtype, RTE_MIN((uint32_t)level, RTE_LOG_WARNING));
	ret = rte_eth_dev_start(id);
	rte_log_set_level(rte_eth_dev_logtype, (uint32_t)level);
	return ret == 0;
}

int
roce_port_open(struct roce_port *port, const struct rnic_devargs *args,
	       const struct rnic_net_conf *net)
{
	struct rte_eth_dev_info info;
	struct rte_ether_addr mac;
	uint16_t present_mtu;
	int ret = rnic_eal_require("link=roce") ?: find_port(args, &port->id);

	if (ret < 0)
		return ret;
	/* Acquire, and the release in roce_port_close(): the entry passes between devices. */
	if (__atomic_exchange_n(&ports[port->id].in_use, true, __ATOMIC_ACQUIRE))
		return RNIC_FAIL(EBUSY, "%s: port %u serves another device", args->name, port->id);
	port->claimed = true;
	ret = rte_eth_dev_info_get(port->id, &info) ?: rte_eth_dev_get_mtu(port->id, &present_mtu) ?: rte_eth_macaddr_get(port->id, &mac);
	if (ret != 0)
		return RNIC_FAIL(-ret, "%s: port %u does not describe itself: %s", args->name,
				 port->id, strerror(-ret));
	memcpy(port->mac, &mac, RNIC_MAC_SIZE);
	/* It reports the MTU of a plain Ethernet, but carries frames of any length. */
	port->is_memif = strcmp(info.driver_name, "net_memif") == 0;
	port->mtu = net->mtu ?: present_mtu;
	if (info.nb_rx_queues && !ports[port->id].configured && starts_as_it_is(port->id))
		ret = share_port(port, &info, args, present_mtu);
	else
		ret = start_port(port, &info, args);
	/* For neighbour solicitations. A port that cannot filter groups lets them all in anyway. */
	if (ret == 0 && !rnic_addr_is_ipv4(&net->ip))
		rte_eth_allmulticast_enable(port->id);
	return ret;
}

void
roce_port_close(struct roce_port *port)
{
	if (port->started)
		stop_port(port->id);
	if (port->claimed)
		__atomic_store_n(&ports[port->id].in_use, false, __ATOMIC_RELEASE);
}
