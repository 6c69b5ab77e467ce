/* SPDX-License-Identifier: BSD-3-Clause
 * Protection domains, regions and the program's buffers.
 */

#include "base/mapped.h"
#include "base/pages.h"
#include "internal.h"

#define ALL_ACCESS                                                                      \
	(RNIC_ACCESS_LOCAL_WRITE | RNIC_ACCESS_REMOTE_WRITE | RNIC_ACCESS_REMOTE_READ | \
	 RNIC_ACCESS_REMOTE_ATOMIC)

void *
rnic_mem_alloc(struct rnic_dev *dev, size_t length)
{
	void *addr = NULL;
	int ret = rnic_pages_alloc(length, dev ? dev->info.numa_node : -1, &addr);

	if (ret < 0)
		errno = -ret;
	return addr;
}

void
rnic_mem_free(void *addr)
{
	if (addr)
		rnic_pages_free(addr);
}

int
rnic_pd_create(struct rnic_dev *dev, struct rnic_pd **pd)
{
	struct rnic_pd *created = rnic_object_alloc(dev->ops->pd_size, sizeof(*created));
	int ret;

	if (!created)
		return -ENOMEM;
	created->dev = dev;
	rnic_dev_lock(dev);
	ret = rnic_check_alive(dev);
	if (ret == 0 && dev->ops->pd_create)
		ret = dev->ops->pd_create(created);
	if (ret == 0) {
		TAILQ_INSERT_TAIL(&dev->pds, created, link);
		*pd = created;
	} else {
		free(created);
	}
	rnic_dev_unlock(dev);
	return ret;
}

void
rnic_pd_release(struct rnic_pd *pd)
{
	TAILQ_REMOVE(&pd->dev->pds, pd, link);
	if (pd->dev->ops->pd_destroy)
		pd->dev->ops->pd_destroy(pd);
	free(pd);
}

int
rnic_pd_destroy(struct rnic_pd *pd)
{
	struct rnic_dev *dev = pd->dev;
	int ret = 0;

	rnic_dev_lock(dev);
	if (pd->users)
		ret = RNIC_FAIL(EBUSY,
				"%s: the protection domain still holds %u regions, QPs, SRQs or "
				"address handles",
				dev->info.name, pd->users);
	else
		rnic_pd_release(pd);
	rnic_dev_unlock(dev);
	return ret;
}

/* A device that pins nothing would fault later, on a peer's request. */
static int
check_mapped(const struct rnic_dev *dev, void *addr, size_t length, bool writable)
{
	if (rnic_memory_looks_accessible(addr, length, writable))
		return 0;
	return RNIC_FAIL(EFAULT, "%s: the %zu bytes at %p are not all mapped and %s: %m",
			 dev->info.name, length, addr, writable ? "writable" : "readable");
}

static unsigned int
effective_access(const struct rnic_dev *dev, unsigned int access)
{
	if (access & (RNIC_ACCESS_REMOTE_WRITE | RNIC_ACCESS_REMOTE_ATOMIC))
		access |= RNIC_ACCESS_LOCAL_WRITE;
	if (!(dev->info.caps & RNIC_CAP_ATOMIC))
		access &= ~RNIC_ACCESS_REMOTE_ATOMIC;
	if (!(dev->info.caps & RNIC_CAP_READ))
		access &= ~RNIC_ACCESS_REMOTE_READ;
	return access;
}

/* Also makes `*access` what the region will have. */
static int
check_region(const struct rnic_dev *dev, void *addr, size_t length, unsigned int *access)
{
	if (*access & ~ALL_ACCESS)
		return RNIC_FAIL(EINVAL, "%s: the access %#x has bits that are not RNIC_ACCESS_*",
				 dev->info.name, *access);
	*access = effective_access(dev, *access);
	return rnic_check_range(dev, "a region's length", length, 1, dev->info.max_mr_length)
		       ?: check_mapped(dev, addr, length, *access & RNIC_ACCESS_LOCAL_WRITE);
}

int
rnic_mr_reg(struct rnic_pd *pd, void *addr, size_t length, unsigned int access,
	    const struct rnic_mr **mr)
{
	struct rnic_dev *dev = pd->dev;
	struct rnic_region *region;
	int ret = check_region(dev, addr, length, &access);

	if (ret < 0)
		return ret;
	region = rnic_object_alloc(dev->ops->region_size, sizeof(*region));
	if (!region)
		return -ENOMEM;
	*region = (struct rnic_region){.mr = {addr, length}, .pd = pd, .access = access};
	rnic_dev_lock(dev);
	ret = rnic_check_room(dev, "regions", dev->region_count, dev->info.max_mrs)
		      ?: dev->ops->mr_reg(region);
	if (ret == 0) {
		TAILQ_INSERT_TAIL(&dev->regions, region, link);
		dev->region_count++;
		pd->users++;
		*mr = &region->mr;
	} else {
		free(region);
	}
	rnic_dev_unlock(dev);
	return ret;
}

int
rnic_mr_rebind(const struct rnic_mr *mr, void *addr, size_t length, unsigned int access,
	       uint8_t key_tag)
{
	struct rnic_region *region = container_of(mr, struct rnic_region, mr);
	struct rnic_mr moved = {addr, length, (mr->lkey & ~UINT8_MAX) | key_tag,
				(mr->rkey & ~UINT8_MAX) | key_tag};
	struct rnic_dev *dev = region->pd->dev;
	int ret =
		rnic_check_cap(dev, RNIC_CAP_MR_REBIND) ?: check_region(dev, addr, length, &access);

	if (ret < 0)
		return ret;
	rnic_dev_lock(dev);
	ret = rnic_check_alive(dev) ?: dev->ops->mr_rebind(region, &moved, access);
	rnic_dev_unlock(dev);
	return ret;
}

int
rnic_region_release(struct rnic_region *region, bool force)
{
	struct rnic_dev *dev = region->pd->dev;
	int ret = dev->ops->mr_dereg(region, force);

	if (ret < 0 && !force)
		return ret;
	TAILQ_REMOVE(&dev->regions, region, link);
	dev->region_count--;
	region->pd->users--;
	free(region);
	return 0;
}

int
rnic_mr_dereg(const struct rnic_mr *mr)
{
	struct rnic_region *region = container_of(mr, struct rnic_region, mr);
	struct rnic_dev *dev = region->pd->dev;
	int ret;

	rnic_dev_lock(dev);
	ret = rnic_region_release(region, false);
	rnic_dev_unlock(dev);
	return ret;
}
