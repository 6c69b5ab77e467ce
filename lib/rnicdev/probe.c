/* SPDX-License-Identifier: BSD-3-Clause
 * From device arguments to a driver, and an open device.
 */

#include "internal.h"
#include "vfio/vfio.h"

#define VDEV_PREFIX "rnic_"
#define VFIO_USER   "vfio_user"

static const char *const common_args[] = {"class", "ctrl_cpu", NULL};
static const char *const vfio_user_args[] = {"path", "class", "ctrl_cpu", NULL};

/* What the arguments turn out to name. */
struct target {
	const struct rnic_driver *driver;
	const struct rnic_pci_id *pci_id;
	struct rnic_vfio *pci; /* a vfio-user function has to be open to be identified */
	int numa_node;
};

static const struct rnic_pci_id *
pci_id_at(unsigned int index, const struct rnic_driver **driver)
{
	for (const struct rnic_driver *const *each = rnic_drivers; *each; each++) {
		*driver = *each;
		for (const struct rnic_pci_id *id = (*each)->pci_ids; id && id->vendor; id++)
			if (index-- == 0)
				return id;
	}
	return NULL;
}

const struct rnic_pci_id *
rnic_pci_id_get(unsigned int index, const char **driver_name)
{
	const struct rnic_driver *driver;
	const struct rnic_pci_id *id = pci_id_at(index, &driver);

	if (id && driver_name)
		*driver_name = driver->name;
	return id;
}

static int
match_function(const char *name, const struct rnic_vfio_identity *identity, struct target *target)
{
	const struct rnic_pci_id *id;

	for (unsigned int i = 0; (id = pci_id_at(i, &target->driver)); i++) {
		if (id->vendor != identity->vendor || identity->device < id->first_device ||
		    identity->device > id->last_device)
			continue;
		target->pci_id = id;
		target->numa_node = identity->numa_node;
		return 0;
	}
	return RNIC_FAIL(
		ENODEV,
		"%s: no driver serves the PCI id %04x:%04x. \"rnic-setup.py status\" lists "
		"the functions that have one; any other RDMA card works through its kernel "
		"driver, as rnic_ibverbs0,dev=NAME",
		name, identity->vendor, identity->device);
}

/* Whether the name is "rnic_", `kind` and a number. */
static bool
is_vdev(const char *name, const char *kind)
{
	size_t prefix = strlen(VDEV_PREFIX), length = strlen(kind);

	if (strncmp(name, VDEV_PREFIX, prefix) != 0 || strncmp(name + prefix, kind, length) != 0)
		return false;
	name += prefix + length;
	return name[strspn(name, "0123456789")] == '\0';
}

static int
match_vdev(const char *name, struct target *target)
{
	char known[RNIC_REASON_SIZE] = "";

	for (const struct rnic_driver *const *each = rnic_drivers; *each; each++) {
		size_t used = strlen(known);

		if ((*each)->pci_ids)
			continue;
		target->driver = *each;
		if (is_vdev(name, (*each)->name))
			return 0;
		snprintf(known + used, sizeof(known) - used, VDEV_PREFIX "%s0, ", (*each)->name);
	}
	return RNIC_FAIL(ENODEV,
			 "there is no device \"%s\"; write %s" VDEV_PREFIX VFIO_USER
			 "0 or a PCI address such as 0000:01:00.4",
			 name, known);
}

static int
find_target(const struct rnic_devargs *args, struct target *target)
{
	const char *path = rnic_devargs_text(args, "path");
	struct rnic_vfio_identity identity;

	if (args->is_pci)
		return rnic_vfio_identify(args->name, &identity)
			       ?: match_function(args->name, &identity, target);
	if (!is_vdev(args->name, VFIO_USER))
		return match_vdev(args->name, target);
	if (!path)
		return RNIC_FAIL(EINVAL, "%s needs the server's socket: add path=SOCKET",
				 args->name);
	return rnic_vfio_open_user(path, &target->pci)
		       ?: match_function(args->name, rnic_vfio_identity(target->pci), target);
}

static int
check_args(const struct rnic_devargs *args, const struct target *target, uint32_t *cpu)
{
	static const char *const classes[] = {"rdma", NULL};
	static const char *const none[] = {NULL};
	unsigned int class;

	return rnic_devargs_check(args, target->pci ? vfio_user_args : common_args,
				  target->driver->arg_names ?: none)
		       ?: rnic_devargs_choice(args, "class", classes, &class)
		       ?: rnic_devargs_uint(args, "ctrl_cpu", 0, CPU_SETSIZE - 1, cpu)
		       ?: (target->pci_id ? rnic_eal_require(args->name) : 0);
}

/* The device takes over the target's open function. */
static struct rnic_dev *
create(const char *name, struct target *target)
{
	struct rnic_dev *dev = rnic_object_alloc(target->driver->dev_size, sizeof(*dev));

	if (!dev)
		return NULL;
	snprintf(dev->info.name, sizeof(dev->info.name), "%s", name);
	snprintf(dev->info.driver, sizeof(dev->info.driver), "%s", target->driver->name);
	if (target->pci_id)
		snprintf(dev->info.model, sizeof(dev->info.model), "%s", target->pci_id->model);
	dev->info.numa_node = target->numa_node;
	dev->pci_id = target->pci_id;
	dev->pci = target->pci;
	target->pci = NULL;
	pthread_mutex_init(&dev->lock, NULL);
	rnic_cond_init(&dev->control.ran);
	rnic_cond_init(&dev->control.served);
	TAILQ_INIT(&dev->pds);
	TAILQ_INIT(&dev->regions);
	TAILQ_INIT(&dev->cqs);
	TAILQ_INIT(&dev->qps);
	TAILQ_INIT(&dev->srqs);
	TAILQ_INIT(&dev->ahs);
	TAILQ_INIT(&dev->listeners);
	TAILQ_INIT(&dev->requests);
	TAILQ_INIT(&dev->llqps);
	return dev;
}

static int
start_driver(struct rnic_dev *dev, const struct rnic_driver *driver,
	     const struct rnic_devargs *args)
{
	int ret = rnic_events_init(dev) ?: rnic_dev_enter(dev) ?: rnic_loop_create(&dev->loop);

	if (ret == 0 && args->is_pci)
		ret = rnic_vfio_open_kernel(args->name, &dev->pci);
	if (ret)
		return ret;
	rnic_dev_lock(dev);
	ret = driver->probe(dev, args);
	rnic_dev_unlock(dev);
	return ret;
}

static int
open_target(const struct rnic_devargs *args, struct target *target, struct rnic_dev **out)
{
	uint32_t cpu = RNIC_AUTO;
	struct rnic_dev *dev;
	int ret = check_args(args, target, &cpu);

	if (ret)
		return ret;
	dev = create(args->name, target);
	if (!dev)
		return -ENOMEM;
	ret = start_driver(dev, target->driver, args);
	if (ret < 0) {
		rnic_dev_free(dev);
		return ret;
	}
	ret = rnic_control_start(dev, cpu);
	if (ret) {
		rnic_dev_close(dev);
		return ret;
	}
	rnic_dev_publish(dev);
	*out = dev;
	return 0;
}

int
rnic_dev_probe(const char *devargs, struct rnic_dev **dev)
{
	struct target target = {.numa_node = -1};
	struct rnic_devargs args;
	int ret = rnic_devargs_parse(devargs, &args);

	if (ret)
		return ret;
	ret = find_target(&args, &target) ?: open_target(&args, &target, dev);
	if (target.pci)
		rnic_vfio_close(target.pci);
	rnic_devargs_free(&args);
	return ret;
}
