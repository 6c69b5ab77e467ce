/* SPDX-License-Identifier: BSD-3-Clause
 * The open devices: finding, describing and closing them.
 */

#include <strings.h>

#include "internal.h"
#include "llqp.h"
#include "vfio/vfio.h"

static pthread_mutex_t list_lock = PTHREAD_MUTEX_INITIALIZER;
static TAILQ_HEAD(, rnic_dev) devices = TAILQ_HEAD_INITIALIZER(devices);

static void
lock_list(void)
{
	pthread_mutex_lock(&list_lock);
}

static void
unlock_list(void)
{
	pthread_mutex_unlock(&list_lock);
}

/* The parent's devices have no control thread in a child, which may open its own instead. */
static void
forget_devices(void)
{
	TAILQ_INIT(&devices);
	unlock_list();
}

RTE_INIT(watch_forks)
{
	pthread_atfork(lock_list, unlock_list, forget_devices);
}

const char *
rnic_version(void)
{
	return RNIC_VERSION;
}

static struct rnic_dev *
find(const char *name)
{
	struct rnic_dev *dev;

	TAILQ_FOREACH(dev, &devices, link)
		if (strcasecmp(dev->info.name, name) == 0)
			break;
	return dev;
}

int
rnic_dev_enter(struct rnic_dev *dev)
{
	bool taken;

	lock_list();
	taken = find(dev->info.name) != NULL;
	if (!taken)
		TAILQ_INSERT_TAIL(&devices, dev, link);
	unlock_list();
	return taken ? RNIC_FAIL(EEXIST, "%s is already open in this process", dev->info.name) : 0;
}

void
rnic_dev_publish(struct rnic_dev *dev)
{
	lock_list();
	dev->published = true;
	unlock_list();
}

struct rnic_dev *
rnic_dev_get(unsigned int index)
{
	struct rnic_dev *dev;

	lock_list();
	TAILQ_FOREACH(dev, &devices, link)
		if (dev->published && index-- == 0)
			break;
	unlock_list();
	return dev;
}

struct rnic_dev *
rnic_dev_find(const char *name)
{
	struct rnic_devargs args;
	struct rnic_dev *dev;

	if (rnic_devargs_parse(name, &args) < 0)
		return NULL;
	lock_list();
	dev = find(args.name);
	if (dev && !dev->published)
		dev = NULL;
	unlock_list();
	rnic_devargs_free(&args);
	return dev;
}

void
rnic_dev_visit(void (*visit)(struct rnic_dev *dev, void *arg), void *arg)
{
	struct rnic_dev *dev;

	lock_list();
	TAILQ_FOREACH(dev, &devices, link)
		if (dev->published)
			visit(dev, arg);
	unlock_list();
}

int
rnic_dev_info(struct rnic_dev *dev, struct rnic_dev_info *info)
{
	int ret;

	rnic_dev_lock(dev);
	ret = RNIC_COPY_OUT(info, &dev->info, max_mr_length);
	rnic_dev_unlock(dev);
	return ret;
}

int
rnic_dev_counters(struct rnic_dev *dev, struct rnic_counter *counters, unsigned int n)
{
	struct rnic_counter_list list = {counters, n};

	rnic_dev_lock(dev);
	if (dev->ops->dev_counters)
		dev->ops->dev_counters(dev, &list);
	rnic_dev_unlock(dev);
	return (int)list.count;
}

void
rnic_dev_free(struct rnic_dev *dev)
{
	if (dev->pci)
		rnic_vfio_close(dev->pci);
	lock_list();
	if (find(dev->info.name) == dev)
		TAILQ_REMOVE(&devices, dev, link);
	unlock_list();
	rnic_loop_destroy(dev->loop);
	rnic_events_fini(dev);
	free(dev);
}

/* Their programs see no completions, so what was sent has to be waited for here. */
static void
flush_llqps(struct rnic_dev *dev)
{
	uint64_t deadline = rnic_deadline_ms(RNIC_DRAIN_MS);
	struct rnic_llqp *llqp;

	TAILQ_FOREACH(llqp, &dev->llqps, link)
		rnic_llqp_flush_until(llqp, deadline);
}

static void
release_objects(struct rnic_dev *dev)
{
	uint64_t deadline = rnic_deadline_ms(RNIC_DRAIN_MS);
	struct rnic_qp *qp;

	while (!TAILQ_EMPTY(&dev->listeners))
		rnic_listener_release(TAILQ_FIRST(&dev->listeners));
	while (!TAILQ_EMPTY(&dev->requests))
		rnic_request_reject(TAILQ_FIRST(&dev->requests), NULL, 0);
	/* All at once, so that silent peers cost one deadline between them. */
	TAILQ_FOREACH(qp, &dev->qps, link)
		rnic_qp_begin_closing(qp);
	while (!TAILQ_EMPTY(&dev->qps))
		rnic_qp_release(TAILQ_FIRST(&dev->qps), deadline);
	while (!TAILQ_EMPTY(&dev->srqs))
		rnic_srq_release(TAILQ_FIRST(&dev->srqs));
	while (!TAILQ_EMPTY(&dev->ahs))
		rnic_ah_release(TAILQ_FIRST(&dev->ahs));
	while (!TAILQ_EMPTY(&dev->cqs))
		rnic_cq_release(TAILQ_FIRST(&dev->cqs));
	while (!TAILQ_EMPTY(&dev->regions))
		rnic_region_release(TAILQ_FIRST(&dev->regions), true);
	while (!TAILQ_EMPTY(&dev->pds))
		rnic_pd_release(TAILQ_FIRST(&dev->pds));
	while (!TAILQ_EMPTY(&dev->llqps))
		rnic_llqp_free(TAILQ_FIRST(&dev->llqps));
}

void
rnic_dev_close(struct rnic_dev *dev)
{
	if (!dev)
		return;
	lock_list();
	dev->published = false;
	unlock_list();
	flush_llqps(dev);
	rnic_dev_lock(dev);
	release_objects(dev);
	rnic_dev_unlock(dev);
	rnic_control_stop(dev);
	rnic_dev_lock(dev);
	dev->ops->close(dev);
	rnic_dev_unlock(dev);
	rnic_dev_free(dev);
}
