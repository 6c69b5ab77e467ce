/* SPDX-License-Identifier: BSD-3-Clause
 * Opens and closes one port of a kernel device.
 */

#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/text.h"
#include "cm.h"

#define MAX_DSCP 63

int
verbs_explain(const struct rnic_dev *dev, int error, const char *what)
{
	struct rlimit limit;

	error = abs(error) ?: EIO;
	if (error == ENOMEM && getrlimit(RLIMIT_MEMLOCK, &limit) == 0 &&
	    limit.rlim_cur != RLIM_INFINITY)
		return rnic_log_error(
			error,
			"%s: cannot %s: out of memory. The limit on locked memory is %ju "
			"KiB; raise it with \"ulimit -l\" or in /etc/security/limits.conf",
			dev->info.name, what, (uintmax_t)limit.rlim_cur / 1024);
	return rnic_log_error(error, "%s: cannot %s: %s", dev->info.name, what, strerror(error));
}

static int
no_such_device(const struct rnic_dev *dev, struct ibv_device **list, const char *wanted)
{
	char names[RNIC_REASON_SIZE] = "";

	if (!list || !list[0])
		return RNIC_FAIL(
			ENODEV,
			"%s: the kernel has no RDMA device that libibverbs can use; load the "
			"card's driver and ib_uverbs, and install ibverbs-providers",
			dev->info.name);
	for (; *list; list++)
		rnic_append_words(names, sizeof(names), (const char *[]){(*list)->name, NULL});
	if (wanted)
		return RNIC_FAIL(ENODEV, "%s: there is no RDMA device \"%s\"; dev= takes %s",
				 dev->info.name, wanted, names);
	return RNIC_FAIL(EINVAL, "%s: say which RDMA device to use; dev= takes %s", dev->info.name,
			 names);
}

/* With no name given, it must be the only one. */
static struct ibv_device *
pick(struct ibv_device **list, const char *wanted)
{
	if (!wanted)
		return list[0] && !list[1] ? list[0] : NULL;
	while (*list && strcasecmp((*list)->name, wanted) != 0)
		list++;
	return *list;
}

static int
open_context(struct verbs_dev *dev, const char *wanted)
{
	struct ibv_device **list = ibv_get_device_list(NULL);
	struct ibv_device *device = list ? pick(list, wanted) : NULL;
	int ret = 0;

	if (!list && verbs_is_shortage(errno))
		ret = verbs_fail(&dev->base, errno, "list the kernel's RDMA devices");
	else if (!device)
		ret = no_such_device(&dev->base, list, wanted);
	else if (!(dev->context = ibv_open_device(device)))
		ret = RNIC_FAIL(errno, "%s: cannot open %s through /dev/infiniband/%s: %m",
				dev->base.info.name, device->name, device->dev_name);
	if (list)
		ibv_free_device_list(list);
	return ret;
}

static void
close_device(struct rnic_dev *base)
{
	struct verbs_dev *dev = VERBS_DEV(base);

	for (struct verbs_conn *conn = LIST_FIRST(&dev->conns), *next; conn; conn = next) {
		next = LIST_NEXT(conn, link);
		verbs_conn_destroy(conn);
	}
	verbs_unwatch_events(dev);
	if (dev->cm)
		rdma_destroy_event_channel(dev->cm);
	ibv_close_device(dev->context);
}

static void
list_counters(struct rnic_dev *base, struct rnic_counter_list *list)
{
	rnic_counter_add(list, "poll_errors",
			 __atomic_load_n(&VERBS_DEV(base)->poll_errors, __ATOMIC_RELAXED));
}

static const struct rnic_dev_ops ops = {
	.pd_size = sizeof(struct verbs_pd),
	.region_size = sizeof(struct verbs_region),
	.cq_size = sizeof(struct verbs_cq),
	.qp_size = sizeof(struct verbs_qp),
	.srq_size = sizeof(struct verbs_srq),
	.ah_size = sizeof(struct verbs_ah),
	.listener_size = sizeof(struct verbs_listener),
	.close = close_device,
	.dev_counters = list_counters,
	.pd_create = verbs_pd_create,
	.pd_destroy = verbs_pd_destroy,
	.mr_reg = verbs_mr_reg,
	.mr_dereg = verbs_mr_dereg,
	.cq_create = verbs_cq_create,
	.cq_destroy = verbs_cq_destroy,
	.cq_arm = verbs_cq_arm,
	.qp_create = verbs_qp_create,
	.qp_disconnect = verbs_qp_disconnect,
	.qp_drain = verbs_qp_drain,
	.qp_destroy = verbs_qp_destroy,
	.qp_stats = verbs_qp_stats,
	.qp_dump = verbs_qp_dump,
	.srq_create = verbs_srq_create,
	.srq_destroy = verbs_srq_destroy,
	.srq_arm = verbs_srq_arm,
	.listen = verbs_listen,
	.unlisten = verbs_unlisten,
	.connect = verbs_connect,
	.accept = verbs_accept,
	.reject = verbs_reject,
	.qp_endpoint = verbs_qp_endpoint,
	.connect_endpoint = verbs_connect_endpoint,
	.start_sending = verbs_start_sending,
	.qp_set_qkey = verbs_qp_set_qkey,
	.ah_create = verbs_ah_create,
	.ah_destroy = verbs_ah_destroy,
};

static int
probe(struct rnic_dev *base, const struct rnic_devargs *args)
{
	struct verbs_dev *dev = VERBS_DEV(base);
	uint32_t port = 1, dscp = 0, write_imm = 0;
	int ret = rnic_devargs_uint(args, "port", 1, UINT8_MAX, &port)
			  ?: rnic_devargs_uint(args, "dscp", 0, MAX_DSCP, &dscp)
			  ?: rnic_devargs_uint(args, "write_imm", 0, 1, &write_imm)
			  ?: open_context(dev, rnic_devargs_text(args, "dev"));

	if (ret < 0)
		return ret;
	dev->port = port;
	dev->traffic_class = dscp << 2;
	TAILQ_INIT(&dev->leftovers);
	ret = verbs_describe(dev) ?: verbs_find_addresses(dev, args) ?: verbs_watch_events(dev);
	if (ret < 0) {
		close_device(base);
		return ret;
	}
	/* Verbs has no way to ask whether an iWARP card has this extension. */
	if (write_imm)
		base->info.caps |= RNIC_CAP_WRITE_IMM;
	base->ops = &ops;
	return 0;
}

/* libibverbs exports this for its providers, and installs no header that declares it. */
int ibv_dontfork_range(void *base, size_t size);

/*
 * DPDK's mlx4 and mlx5 drivers call ibv_fork_init() as the EAL loads them. Older releases of
 * libibverbs obey even where the kernel copies pinned pages on fork. Every registration then parses
 * /proc/self/smaps, and a child faults on any page that a region touches. Once a range has been
 * marked, ibv_fork_init() declines.
 */
static void
forestall_fork_init(void)
{
	/* Asking the kernel would load its RDMA core, on a host that may have no use for it. */
	if (access("/sys/class/infiniband", F_OK) == 0 &&
	    ibv_is_fork_initialized() == IBV_FORK_UNNEEDED)
		ibv_dontfork_range(NULL, 0);
}

const struct rnic_driver rnic_ibverbs_driver = {
	.name = "ibverbs",
	.arg_names =
		(const char *const[]){"dev", "port", "ip", "gid_index", "dscp", "write_imm", NULL},
	.dev_size = sizeof(struct verbs_dev),
	.probe = probe,
	.before_eal = forestall_fork_init,
};
