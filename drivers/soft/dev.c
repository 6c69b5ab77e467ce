/* SPDX-License-Identifier: BSD-3-Clause
 * The soft device: probing, protection domains and regions.
 */

#include <stdlib.h>

#include "base/addr.h"
#include "base/text.h"
#include "core.h"

#define MAX_PDS        (1U << 20)
#define MAX_CQS        (1U << 16)
#define MAX_DEPTH      (1U << 16)
#define MAX_CQ_DEPTH   (1U << 22)
#define MAX_INLINE     1024
#define MAX_READ_DEPTH 128
#define MAX_MESSAGE    (1U << 31)
/* An id rests while this many others are freed. Reuse then keeps the tables small. */
#define QUARANTINE (1U << 14)

/* The first is the default. */
static const struct soft_link *const links[] = {
	&soft_shm_link,
	&soft_iwarp_link,
	&soft_roce_link,
};

/* The core's own, and then those that only some links take. */
#define CORE_ARG_COUNT 2
static const char *const arg_names[] = {"link",   "progress",         "ethdev",
					"queues", RNIC_NET_ARG_NAMES, NULL};

static int
pd_create(struct rnic_pd *pd)
{
	if (rnic_ids_take(&soft_dev(pd->dev)->pd_ids, &((struct soft_pd *)pd)->num) < 0)
		return RNIC_FAIL(ENOSPC, "%s has no room for more than %u protection domains",
				 pd->dev->info.name, MAX_PDS);
	return 0;
}

static void
pd_destroy(struct rnic_pd *pd)
{
	rnic_ids_give(&soft_dev(pd->dev)->pd_ids, soft_pd_num(pd));
}

static void
hide_region(struct soft_dev *dev, const struct rnic_region *region)
{
	eng_region_remove(&dev->eng, region->mr.lkey);
	soft_gates_quiesce(&dev->gates);
}

static int
publish_region(struct soft_dev *dev, struct rnic_region *region)
{
	int ret;

	eng_region_add(&dev->eng, &(struct eng_region){.start = (uintptr_t)region->mr.addr,
						       .length = region->mr.length,
						       .access = region->access,
						       .key = region->mr.lkey,
						       .pd = soft_pd_num(region->pd)});
	ret = dev->link->region_add ? dev->link->region_add(region) : 0;
	if (ret < 0)
		hide_region(dev, region);
	return ret;
}

static int
withdraw_region(struct soft_dev *dev, struct rnic_region *region, bool force)
{
	int ret = 0;

	/* A failed mr_rebind() has withdrawn it already. */
	if (!eng_region_find(&dev->eng, region->mr.lkey))
		return 0;
	if (dev->link->region_remove)
		ret = dev->link->region_remove(region, force);
	if (ret == 0 || force)
		hide_region(dev, region);
	return ret;
}

static int
mr_reg(struct rnic_region *region)
{
	struct soft_dev *dev = soft_dev(region->pd->dev);
	uint32_t index, key;
	int ret;

	if (rnic_ids_take(&dev->region_ids, &index) < 0)
		return RNIC_FAIL(ENOSPC, "%s: no key is left", dev->dev.info.name);
	/* The bits around the index are random, and differ from those of its last use. */
	do
		key = index << 8 | (arc4random() & ~((SOFT_MAX_REGIONS - 1) << 8));
	while (key == eng_region_slot(&dev->eng, key)->key);
	region->mr.lkey = region->mr.rkey = key;
	ret = publish_region(dev, region);
	if (ret < 0)
		rnic_ids_give(&dev->region_ids, index);
	return ret;
}

static int
mr_dereg(struct rnic_region *region, bool force)
{
	struct soft_dev *dev = soft_dev(region->pd->dev);
	int ret = withdraw_region(dev, region, force);

	if (ret == 0 || force)
		rnic_ids_give(&dev->region_ids, (region->mr.lkey >> 8) % SOFT_MAX_REGIONS);
	return ret;
}

static int
mr_rebind(struct rnic_region *region, const struct rnic_mr *mr, unsigned int access)
{
	struct soft_dev *dev = soft_dev(region->pd->dev);
	int ret = withdraw_region(dev, region, false);

	if (ret < 0)
		return ret;
	region->mr = *mr;
	region->access = access;
	return publish_region(dev, region);
}

static void
dev_counters(struct rnic_dev *handle, struct rnic_counter_list *list)
{
	const struct soft_dev *dev = soft_dev(handle);

	rnic_counter_add(list, "progress_takeovers", dev->adoptions);
	if (dev->link->ops.dev_counters)
		dev->link->ops.dev_counters(handle, list);
}

static void
qp_counters(struct rnic_qp *qp, struct rnic_counter_list *list)
{
	soft_hold(soft_qp(qp)->home);
	soft_dev(qp->dev)->link->ops.qp_counters(qp, list);
	soft_release(soft_qp(qp)->home);
}

static void
close_core(struct soft_dev *dev)
{
	soft_progress_fini(dev);
	rnic_ids_fini(&dev->qp_ids);
	rnic_ids_fini(&dev->region_ids);
	rnic_ids_fini(&dev->pd_ids);
	eng_fini(&dev->eng);
}

static void
dev_close(struct rnic_dev *handle)
{
	struct soft_dev *dev = soft_dev(handle);

	dev->link->close(dev);
	close_core(dev);
}

static void
set_ops(struct soft_dev *dev)
{
	struct rnic_dev_ops *ops = &dev->ops;

	*ops = dev->link->ops;
	ops->pd_size = RTE_MAX(ops->pd_size, sizeof(struct soft_pd));
	ops->cq_size = RTE_MAX(ops->cq_size, sizeof(struct soft_cq));
	ops->qp_size = RTE_MAX(ops->qp_size, sizeof(struct soft_qp));
	ops->srq_size = sizeof(struct soft_srq);
	ops->close = dev_close;
	ops->dev_counters = dev_counters;
	ops->pd_create = pd_create;
	ops->pd_destroy = pd_destroy;
	ops->mr_reg = mr_reg;
	ops->mr_dereg = mr_dereg;
	ops->mr_rebind = mr_rebind;
	ops->cq_create = soft_cq_create;
	ops->cq_destroy = soft_cq_destroy;
	ops->cq_arm = soft_cq_arm;
	ops->qp_create = soft_qp_create;
	ops->qp_disconnect = soft_qp_disconnect;
	ops->qp_drain = soft_qp_drain;
	ops->qp_destroy = soft_qp_destroy;
	ops->qp_stats = soft_qp_stats;
	ops->qp_counters = ops->qp_counters ? qp_counters : NULL;
	ops->qp_dump = soft_qp_dump;
	ops->qp_set_qkey = soft_qp_set_qkey;
	ops->srq_create = soft_srq_create;
	ops->srq_destroy = soft_srq_destroy;
	ops->srq_arm = soft_srq_arm;
	dev->dev.ops = ops;
}

static void
describe(struct rnic_dev_info *info)
{
	info->caps = RNIC_CAP_SRQ | RNIC_CAP_SRQ_LIMIT | RNIC_CAP_CQ_WAKEUP | RNIC_CAP_SOLICITED |
		     RNIC_CAP_CQ_BACKPRESSURE | RNIC_CAP_MR_REBIND | RNIC_CAP_QP_RESET;
	info->addr = rnic_addr_from_ipv4(htonl(INADDR_LOOPBACK), 0);
	info->link_up = true;
	info->max_qps = SOFT_MAX_QPS;
	info->max_cqs = MAX_CQS;
	info->max_mrs = SOFT_MAX_REGIONS - 1;
	info->max_send_depth = info->max_recv_depth = info->max_srq_depth = MAX_DEPTH;
	info->max_cq_depth = MAX_CQ_DEPTH;
	info->max_send_sge = info->max_recv_sge = info->max_read_sge = SOFT_MAX_SGE;
	info->max_inline = MAX_INLINE;
	info->max_initiator_depth = info->max_responder_depth = MAX_READ_DEPTH;
	info->max_private_data = RNIC_MAX_PRIVATE_DATA;
	info->max_message = MAX_MESSAGE;
	info->max_mr_length = SIZE_MAX;
}

static int
read_args(struct soft_dev *dev, const struct rnic_devargs *args)
{
	static const char *const modes[] = {"auto", "manual", NULL};
	const char *names[RTE_DIM(links) + 1] = {NULL};
	unsigned int link = 0, mode = 0;
	int ret;

	for (size_t i = 0; i < RTE_DIM(links); i++)
		names[i] = links[i]->name;
	ret = rnic_devargs_choice(args, "link", names, &link)
		      ?: rnic_devargs_choice(args, "progress", modes, &mode);
	dev->link = links[link];
	dev->manual = mode == 1;
	for (const char *const *name = arg_names + CORE_ARG_COUNT; ret == 0 && *name; name++)
		if (rnic_devargs_text(args, *name) &&
		    (!dev->link->arg_names || rnic_find_word(*name, dev->link->arg_names) < 0))
			ret = RNIC_FAIL(EINVAL, "%s: link=%s takes no %s=", args->name,
					dev->link->name, *name);
	return ret;
}

static int
probe(struct rnic_dev *handle, const struct rnic_devargs *args)
{
	static const struct eng_ops eng_ops = {
		.closed = soft_qp_closed,
		.last_wqe = soft_qp_last_wqe,
		.srq_limit = soft_srq_limit,
	};
	struct soft_dev *dev = soft_dev(handle);
	int ret = read_args(dev, args);

	if (ret < 0)
		return ret;
	set_ops(dev);
	describe(&handle->info);
	/* No region has index 0, so a key of 0 is never valid. */
	ret = soft_progress_init(dev)
		      ?: eng_init(&dev->eng, &eng_ops, SOFT_MAX_REGIONS)
		      ?: rnic_ids_init(&dev->pd_ids, 1, MAX_PDS)
		      ?: rnic_ids_init(&dev->region_ids, 1, SOFT_MAX_REGIONS - 1)
		      ?: rnic_ids_init(&dev->qp_ids, SOFT_FIRST_QP_NUM, SOFT_MAX_QPS)
		      ?: dev->link->probe(dev, args);
	if (ret < 0) {
		close_core(dev);
		return ret;
	}
	dev->pd_ids.quarantine = dev->region_ids.quarantine = dev->qp_ids.quarantine = QUARANTINE;
	return 0;
}

const struct rnic_driver rnic_soft_driver = {
	.name = "soft",
	.arg_names = arg_names,
	.dev_size = sizeof(struct soft_dev),
	.probe = probe,
};
