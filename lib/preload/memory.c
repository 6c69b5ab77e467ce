/* SPDX-License-Identifier: BSD-3-Clause
 * Protection domains and regions.
 */

#include "preload.h"

#define RIGHTS                                                                       \
	(IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ | \
	 IBV_ACCESS_REMOTE_ATOMIC)
/* These need nothing of the device. */
#define HINTS (IBV_ACCESS_MW_BIND | IBV_ACCESS_HUGETLB | IBV_ACCESS_OPTIONAL_RANGE)

_Static_assert(RIGHTS == (RNIC_ACCESS_LOCAL_WRITE | RNIC_ACCESS_REMOTE_WRITE |
			  RNIC_ACCESS_REMOTE_READ | RNIC_ACCESS_REMOTE_ATOMIC),
	       "rnic numbers rights as verbs does");

struct ibv_pd *
ibv_alloc_pd(struct ibv_context *context)
{
	struct pd *pd = calloc(1, sizeof(*pd));
	PROCESS_LOCKED;
	int ret = pd ? process_open() ?: rnic_pd_create(process.dev, &pd->pd) : -ENOMEM;

	if (ret == 0) {
		pd->pub.context = context;
		object_add(&pd->object, OBJECT_PD, context);
	}
	return as_pointer(pd, ret);
}

int
pd_resolve(struct ibv_pd *pd, struct rnic_pd **out)
{
	struct pd *self = (struct pd *)pd;
	int ret = self ? 0 : -EINVAL;

	if (ret == 0 && self->object.inherited)
		ret = process_open() ?: rnic_pd_create(process.dev, &self->pd);
	if (ret < 0)
		return ret;
	self->object.inherited = false;
	*out = self->pd;
	return 0;
}

int
ibv_dealloc_pd(struct ibv_pd *pd)
{
	struct pd *self = (struct pd *)pd;
	PROCESS_LOCKED;
	int ret = self->object.inherited ? 0 : rnic_pd_destroy(self->pd);

	if (ret == 0) {
		object_remove(&self->object);
		free(self);
	}
	return as_errno(ret);
}

static int
register_region(struct ibv_pd *pub, void *addr, size_t length, unsigned int access,
		const struct rnic_mr **region)
{
	struct rnic_pd *pd;

	if (access & ~(RIGHTS | HINTS))
		return -EOPNOTSUPP;
	if (access & (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC) &&
	    !(access & IBV_ACCESS_LOCAL_WRITE))
		return -EINVAL;
	return pd_resolve(pub, &pd) ?: rnic_mr_reg(pd, addr, length, access & RIGHTS, region);
}

static void
show(struct mr *mr, struct ibv_pd *pd, const struct rnic_mr *region, unsigned int access)
{
	mr->mr = region;
	mr->access = access;
	mr->pub = (struct ibv_mr){pd->context,          pd,
				  region->addr,         region->length,
				  .lkey = region->lkey, .rkey = region->rkey};
}

struct ibv_mr *
ibv_reg_mr_iova2(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova, unsigned int access)
{
	struct mr *mr = calloc(1, sizeof(*mr));
	const struct rnic_mr *region;
	PROCESS_LOCKED;
	int ret = iova == (uintptr_t)addr ? 0 : -EOPNOTSUPP;

	if (ret == 0)
		ret = mr ? register_region(pd, addr, length, access, &region) : -ENOMEM;
	if (ret == 0) {
		show(mr, pd, region, access);
		object_add(&mr->object, OBJECT_MR, pd->context);
	}
	return as_pointer(mr, ret);
}

#undef ibv_reg_mr_iova
struct ibv_mr *
ibv_reg_mr_iova(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova, int access)
{
	return ibv_reg_mr_iova2(pd, addr, length, iova, access);
}

#undef ibv_reg_mr
struct ibv_mr *
ibv_reg_mr(struct ibv_pd *pd, void *addr, size_t length, int access)
{
	return ibv_reg_mr_iova2(pd, addr, length, (uintptr_t)addr, access);
}

/* Keeps the keys, which peers may hold, where the device can. */
static int
change(struct mr *mr, struct ibv_pd *pd, void *addr, size_t length, unsigned int access)
{
	const struct rnic_mr *region;
	int ret = register_region(pd, addr, length, access, &region);

	if (ret < 0)
		return ret;
	if (pd == mr->pub.pd && process.info.caps & RNIC_CAP_MR_REBIND) {
		rnic_mr_dereg(region);
		region = mr->mr;
		ret = rnic_mr_rebind(region, addr, length, access & RIGHTS, (uint8_t)region->rkey);
	} else if ((ret = rnic_mr_dereg(mr->mr)) < 0) {
		rnic_mr_dereg(region);
	}
	if (ret == 0)
		show(mr, pd, region, access);
	return ret;
}

int
ibv_rereg_mr(struct ibv_mr *mr, int flags, struct ibv_pd *pd, void *addr, size_t length, int access)
{
	bool moves = flags & IBV_REREG_MR_CHANGE_TRANSLATION;
	struct mr *self = (struct mr *)mr;
	PROCESS_LOCKED;
	int ret = flags & ~IBV_REREG_MR_FLAGS_SUPPORTED ? -EINVAL : object_usable(&self->object);

	if (ret == 0 && self->windows)
		ret = -EBUSY;
	if (ret == 0)
		ret = change(self, flags & IBV_REREG_MR_CHANGE_PD ? pd : mr->pd,
			     moves ? addr : mr->addr, moves ? length : mr->length,
			     flags & IBV_REREG_MR_CHANGE_ACCESS ? (unsigned int)access
								: self->access);
	return as_errno(ret) ? IBV_REREG_MR_ERR_INPUT : 0;
}

int
ibv_dereg_mr(struct ibv_mr *mr)
{
	struct mr *self = (struct mr *)mr;
	PROCESS_LOCKED;
	int ret = self->windows ? -EBUSY : 0;

	if (ret == 0 && !self->object.inherited)
		ret = rnic_mr_dereg(self->mr);
	if (ret == 0) {
		object_remove(&self->object);
		free(self);
	}
	return as_errno(ret);
}
