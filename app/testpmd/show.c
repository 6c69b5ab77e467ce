/* SPDX-License-Identifier: BSD-3-Clause
 * Commands that show devices, objects and counters.
 */

#include <inttypes.h>
#include <stdlib.h>

#include "shell.h"

#define QP_STATS 5

#define FIELD(name, format, ...) printf("  %-22s " format "\n", name ":", __VA_ARGS__)

static bool
is_set(const struct rnic_addr *addr)
{
	return memcmp(addr->ip, (uint8_t[sizeof(addr->ip)]){0}, sizeof(addr->ip)) != 0;
}

static const char *
address_text(const struct rnic_addr *addr, char text[RNIC_ADDR_STRING_SIZE])
{
	return is_set(addr) ? rnic_addr_format(addr, text) : "none";
}

static int
list_dev(struct shell *shell __rte_unused, void *item)
{
	struct rnic_dev_info info = {sizeof(info)};
	const struct shell_dev *dev = item;

	if (rnic_dev_info(dev->dev, &info) < 0)
		return -1;
	printf("dev %u: %s, %s%s, link %s\n", dev->id, info.name, info.model,
	       app_is_emulated(&info) ? " (emulated)" : "", info.link_up ? "up" : "down");
	return 0;
}

static void
show_limits(const struct rnic_dev_info *info)
{
	FIELD("max objects", "%u QPs, %u CQs, %u regions", info->max_qps, info->max_cqs,
	      info->max_mrs);
	FIELD("max depth", "send %u, recv %u, CQ %u, SRQ %u", info->max_send_depth,
	      info->max_recv_depth, info->max_cq_depth, info->max_srq_depth);
	FIELD("max SGEs", "send %u, recv %u, read %u", info->max_send_sge, info->max_recv_sge,
	      info->max_read_sge);
	FIELD("max READs under way", "initiator %u, responder %u", info->max_initiator_depth,
	      info->max_responder_depth);
	FIELD("max bytes", "message %u, inline %u, private data %u, region %" PRIu64,
	      info->max_message, info->max_inline, info->max_private_data, info->max_mr_length);
}

static int
show_dev(struct shell *shell, void *item)
{
	struct rnic_dev_info info = {sizeof(info)};
	const struct shell_dev *dev = item;
	char text[RNIC_ADDR_STRING_SIZE];
	const uint8_t *mac = info.mac;

	if (list_dev(shell, item) < 0 || rnic_dev_info(dev->dev, &info) < 0)
		return -1;
	FIELD("driver", "%s", info.driver);
	FIELD("transport", "%s", rnic_transport_name(info.transport));
	if (info.firmware[0])
		FIELD("firmware", "%s", info.firmware);
	FIELD("address", "%s", address_text(&info.addr, text));
	if (mac[0] | mac[1] | mac[2] | mac[3] | mac[4] | mac[5])
		FIELD("MAC", "%02x:%02x:%02x:%02x:%02x:%02x", mac[0], mac[1], mac[2], mac[3],
		      mac[4], mac[5]);
	if (info.link_mbit > 0)
		FIELD("link speed", "%g Gbit/s", info.link_mbit / 1e3);
	FIELD("MTU", "%u", info.mtu);
	snprintf(text, sizeof(text), "%d", info.numa_node);
	FIELD("NUMA node", "%s", info.numa_node < 0 ? "any" : text);
	printf("  %-22s", "capabilities:");
	for (uint64_t caps = info.caps; caps; caps &= caps - 1)
		printf(" %s%s", rnic_cap_name(caps & -caps), caps & (caps - 1) ? "," : "");
	putchar('\n');
	show_limits(&info);
	return 0;
}

static int
list_mr(struct shell *shell __rte_unused, void *item)
{
	const struct shell_mr *mr = item;

	printf("mr %u: dev %u, %zu bytes at %p, lkey %#x, rkey %#x, access local%s%s%s\n", mr->id,
	       mr->dev->id, mr->mr->length, mr->mr->addr, mr->mr->lkey, mr->mr->rkey,
	       mr->access & RNIC_ACCESS_REMOTE_READ ? " read" : "",
	       mr->access & RNIC_ACCESS_REMOTE_WRITE ? " write" : "",
	       mr->access & RNIC_ACCESS_REMOTE_ATOMIC ? " atomic" : "");
	return 0;
}

static int
list_cq(struct shell *shell __rte_unused, void *item)
{
	const struct shell_cq *cq = item;

	printf("cq %u: dev %u, depth %u, %u QP%s\n", cq->id, cq->dev->id, rnic_cq_depth(cq->cq),
	       cq->users, cq->users == 1 ? "" : "s");
	return 0;
}

static int
list_qp(struct shell *shell __rte_unused, void *item)
{
	const struct shell_qp *qp = item;
	bool listens = qp->listener || qp->oob_listener >= 0;

	printf("qp %u: %s on dev %u, cq %u, number %u, mode %s, %s%s\n", qp->id,
	       rnic_qp_type_name(qp->type), qp->dev->id, qp->cq->id, rnic_qp_num(qp->qp),
	       traffic_mode_names[qp->stream.mode],
	       listens ? "listening on " : rnic_qp_state_name(rnic_qp_state(qp->qp)),
	       listens ? qp->address : "");
	return 0;
}

static int
show_qp(struct shell *shell, void *item)
{
	struct rnic_qp_info info = {sizeof(info)};
	char text[RNIC_ADDR_STRING_SIZE];
	const struct shell_qp *qp = item;

	if (list_qp(shell, item) < 0 || rnic_qp_info(qp->qp, &info) < 0)
		return -1;
	FIELD("local address", "%s", address_text(&info.local, text));
	FIELD("peer address", "%s", address_text(&info.peer, text));
	FIELD("depth", "send %u, recv %u", info.send_depth, info.recv_depth);
	FIELD("READs under way", "initiator %u, responder %u", info.initiator_depth,
	      info.responder_depth);
	FIELD("inline bytes", "%u", info.max_inline);
	if (info.path_mtu > 0)
		FIELD("path MTU", "%u", info.path_mtu);
	FIELD("buffer bytes", "ours %u, the peer's %u", qp->stream.max_size, qp->stream.peer_size);
	return 0;
}

static int
dev_counters(void *item, struct rnic_counter *counters, unsigned int n)
{
	return rnic_dev_counters(((struct shell_dev *)item)->dev, counters, n);
}

/* The library's counts, and then the driver's. */
static int
qp_counters(void *item, struct rnic_counter *counters, unsigned int n)
{
	struct rnic_qp *qp = ((struct shell_qp *)item)->qp;
	struct rnic_qp_stats stats = {sizeof(stats)};
	int count;

	if (n < QP_STATS) {
		count = rnic_qp_counters(qp, NULL, 0);
	} else {
		if (rnic_qp_stats(qp, &stats) < 0)
			return -1;
		counters[0] = (struct rnic_counter){"sends_posted", stats.sends_posted};
		counters[1] = (struct rnic_counter){"sends_done", stats.sends_done};
		counters[2] = (struct rnic_counter){"recvs_posted", stats.recvs_posted};
		counters[3] = (struct rnic_counter){"recvs_done", stats.recvs_done};
		counters[4] = (struct rnic_counter){"failed", stats.failed};
		count = rnic_qp_counters(qp, counters + QP_STATS, n - QP_STATS);
	}
	return count < 0 ? -1 : QP_STATS + count;
}

typedef int counters_fn(void *item, struct rnic_counter *counters, unsigned int n);

/* Replaces `into` with the counters as they are now. */
static int
take_counters(counters_fn *get, void *item, struct baseline *into)
{
	int room = get(item, NULL, 0), count;
	struct rnic_counter *counters = room < 0 ? NULL : calloc(room + 1, sizeof(*counters));

	count = counters ? get(item, counters, room) : -1;
	if (count < 0) {
		free(counters);
		return APP_FAIL("cannot read the counters");
	}
	free(into->counters);
	*into = (struct baseline){counters, RTE_MIN(count, room)};
	return 0;
}

static int
show_counters(counters_fn *get, void *item, const struct baseline *cleared)
{
	struct baseline now = {0};

	if (take_counters(get, item, &now) < 0)
		return -1;
	for (unsigned int i = 0; i < now.count; i++) {
		uint64_t value = now.counters[i].value;

		for (unsigned int j = 0; j < cleared->count; j++) {
			if (strcmp(cleared->counters[j].name, now.counters[i].name) == 0)
				value -= RTE_MIN(value, cleared->counters[j].value);
		}
		printf("  %-32s %" PRIu64 "\n", now.counters[i].name, value);
	}
	if (now.count == 0)
		printf("  no counters\n");
	free(now.counters);
	return 0;
}

static int
show_dev_stats(struct shell *shell, void *dev)
{
	list_dev(shell, dev);
	return show_counters(dev_counters, dev, &((struct shell_dev *)dev)->baseline);
}

static int
show_qp_stats(struct shell *shell, void *qp)
{
	list_qp(shell, qp);
	return show_counters(qp_counters, qp, &((struct shell_qp *)qp)->baseline);
}

static int
clear_dev_stats(struct shell *shell __rte_unused, void *dev)
{
	return take_counters(dev_counters, dev, &((struct shell_dev *)dev)->baseline);
}

static int
clear_qp_stats(struct shell *shell __rte_unused, void *qp)
{
	return take_counters(qp_counters, qp, &((struct shell_qp *)qp)->baseline);
}

static int
dump_qp(struct shell *shell, void *qp)
{
	list_qp(shell, qp);
	rnic_qp_dump(((struct shell_qp *)qp)->qp, stdout);
	return 0;
}

static int
list(struct shell *shell, const struct args *args)
{
	const struct table *tables[] = {&shell->devs, &shell->mrs, &shell->cqs, &shell->qps};
	int (*const visits[])(struct shell *, void *) = {list_dev, list_mr, list_cq, list_qp};
	unsigned int kind = args_choice(args, "dev");

	return table_visit(shell, tables[kind], args, "", visits[kind]);
}

static int
on_devs(struct shell *shell, const struct args *args)
{
	return table_visit(shell, &shell->devs, args, "DEV",
			   args_find(args, "clear")  ? clear_dev_stats
			   : args_find(args, "info") ? show_dev
						     : show_dev_stats);
}

static int
on_qps(struct shell *shell, const struct args *args)
{
	return table_visit(shell, &shell->qps, args, "QP",
			   args_find(args, "clear")  ? clear_qp_stats
			   : args_find(args, "dump") ? dump_qp
			   : args_find(args, "info") ? show_qp
						     : show_qp_stats);
}

const struct command show_commands[] = {
	{"show dev|mr|cq|qp", "List the devices, regions, CQs or QPs.", list},
	{"show dev info DEV|all", "Show a device's link, capabilities and limits.", on_devs},
	{"show dev stats DEV|all", "Show a device's counters, with the reason for each drop.",
	 on_devs},
	{"show qp info QP|all", "Show what a QP was granted, and its peer.", on_qps},
	{"show qp stats QP|all", "Show a QP's counters, with the reason for each retry.", on_qps},
	{"clear dev stats DEV|all", "Count from zero.", on_devs},
	{"clear qp stats QP|all", "Count from zero.", on_qps},
	{"dump qp QP|all", "Show a QP's state and its ring entries, decoded.", on_qps,
	 PAUSES_TRAFFIC},
	{0},
};
