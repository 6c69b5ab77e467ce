/* SPDX-License-Identifier: BSD-3-Clause
 * Protection domains, regions and address handles.
 */

#include "verbs.h"

int
verbs_pd_create(struct rnic_pd *base)
{
	struct verbs_pd *pd = VERBS_PD(base);

	pd->pd = ibv_alloc_pd(VERBS_DEV(base->dev)->context);
	return pd->pd ? 0 : verbs_fail(base->dev, errno, "make a protection domain");
}

void
verbs_pd_destroy(struct rnic_pd *base)
{
	verbs_dispose(VERBS_DEV(base->dev), VERBS_OBJECT_PD, VERBS_PD(base)->pd);
}

static int
register_bytes(const struct rnic_region *base, unsigned int access, struct ibv_mr **mr)
{
	char what[64];

	*mr = ibv_reg_mr(VERBS_PD(base->pd)->pd, base->mr.addr, base->mr.length, access);
	if (*mr)
		return 0;
	snprintf(what, sizeof(what), "register %zu bytes", base->mr.length);
	return verbs_fail(base->pd->dev, errno, what);
}

/*
 * iWARP answers a READ with a tagged write, so its target needs the right to remote writes. A
 * second region provides that, and its key serves as the lkey alone.
 */
static bool
needs_sink(const struct rnic_region *base)
{
	return verbs_is_iwarp(base->pd->dev) &&
	       (base->access & (RNIC_ACCESS_LOCAL_WRITE | RNIC_ACCESS_REMOTE_WRITE)) ==
		       RNIC_ACCESS_LOCAL_WRITE;
}

int
verbs_mr_reg(struct rnic_region *base)
{
	struct verbs_region *region = container_of(base, struct verbs_region, base);
	int ret = register_bytes(base, base->access, &region->mr);

	if (ret < 0)
		return ret;
	if (needs_sink(base))
		ret = register_bytes(base, IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE,
				     &region->sink);
	if (ret < 0) {
		ibv_dereg_mr(region->mr);
		return ret;
	}
	base->mr.lkey = (region->sink ?: region->mr)->lkey;
	base->mr.rkey = region->mr->rkey;
	return 0;
}

int
verbs_mr_dereg(struct rnic_region *base, bool force __rte_unused)
{
	struct verbs_region *region = container_of(base, struct verbs_region, base);
	int error = region->sink ? ibv_dereg_mr(region->sink) : 0;

	if (!error) {
		region->sink = NULL;
		error = ibv_dereg_mr(region->mr);
	}
	return error ? verbs_fail(base->pd->dev, error, "deregister a region") : 0;
}

int
verbs_ah_create(struct rnic_ah *base)
{
	struct ibv_ah_attr path = verbs_path_to(VERBS_DEV(base->pd->dev), &base->peer);
	struct verbs_ah *ah = VERBS_AH(base);

	ah->ah = ibv_create_ah(VERBS_PD(base->pd)->pd, &path);
	return ah->ah ? 0 : verbs_fail(base->pd->dev, errno, "find a path to the peer");
}

void
verbs_ah_destroy(struct rnic_ah *base)
{
	ibv_destroy_ah(VERBS_AH(base)->ah);
}
