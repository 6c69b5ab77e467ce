/* SPDX-License-Identifier: BSD-3-Clause
 * A function's life, registers and interrupts, whichever way it is reached.
 */
#include "backend.h"

#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <unistd.h>

#include <rte_string_fns.h>

#include "base/log.h"

#define MAX_MSIX_VECTORS (PCI_MSIX_FLAGS_QSIZE + 1)

static int
make_eventfd(const struct rnic_vfio *vfio, int *fd)
{
	*fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	return *fd >= 0 ? 0 : RNIC_FAIL(errno, "%s: cannot make an eventfd: %m", vfio->name);
}

int
rnic_vfio_create(const struct rnic_vfio_ops *ops, size_t size, const char *name,
		 struct rnic_vfio **out)
{
	struct rnic_vfio *vfio = calloc(1, size);
	int ret;

	if (!vfio)
		return RNIC_FAIL(ENOMEM, "%s: out of memory", name);
	rte_strscpy(vfio->name, name, sizeof(vfio->name));
	ret = make_eventfd(vfio, &vfio->removal_fd);
	if (ret < 0) {
		free(vfio);
		return ret;
	}
	vfio->ops = ops;
	vfio->owner = getpid();
	vfio->identity.numa_node = -1;
	pthread_mutex_init(&vfio->maps_lock, NULL);
	*out = vfio;
	return 0;
}

static int
change_command(struct rnic_vfio *vfio, uint16_t set, uint16_t clear)
{
	const unsigned int region = VFIO_PCI_CONFIG_REGION_INDEX;
	uint16_t command;
	int ret = vfio->ops->read(vfio, region, PCI_COMMAND, &command, sizeof(command));

	if (ret < 0)
		return ret;
	command = (command | rte_cpu_to_le_16(set)) & ~rte_cpu_to_le_16(clear);
	return vfio->ops->write(vfio, region, PCI_COMMAND, &command, sizeof(command));
}

static int
enable(struct rnic_vfio *vfio)
{
	int ret = change_command(vfio, PCI_COMMAND_MEMORY | PCI_COMMAND_MASTER, 0);

	if (ret < 0)
		return RNIC_FAIL(-ret, "%s: cannot turn on bus mastering: %s", vfio->name,
				 strerror(-ret));
	vfio->started = true;
	return 0;
}

int
rnic_vfio_finish_open(struct rnic_vfio *vfio, int ret, struct rnic_vfio **out)
{
	if (ret == 0)
		ret = enable(vfio);
	if (ret == 0)
		*out = vfio;
	else
		rnic_vfio_close(vfio);
	return ret;
}

static void
close_msix_fds(struct rnic_vfio *vfio)
{
	while (vfio->msix_count > 0)
		close(vfio->msix_fds[--vfio->msix_count]);
	free(vfio->msix_fds);
	vfio->msix_fds = NULL;
}

void
rnic_vfio_close(struct rnic_vfio *vfio)
{
	if (!vfio || vfio->owner != getpid())
		return;
	if (vfio->started)
		change_command(vfio, 0, PCI_COMMAND_MASTER);
	rnic_vfio_unmap_all(vfio);
	for (unsigned int i = 0; i < RTE_DIM(vfio->bars); i++)
		if (vfio->bars[i].mapped)
			munmap(vfio->bars[i].mapped, vfio->bars[i].size);
	vfio->ops->close(vfio);
	close_msix_fds(vfio);
	close(vfio->removal_fd);
	rnic_ranges_fini(&vfio->free_iovas);
	pthread_mutex_destroy(&vfio->maps_lock);
	free(vfio);
}

void
rnic_vfio_set_cpus(struct rnic_vfio *vfio, const cpu_set_t *cpus)
{
	if (vfio->ops->set_cpus)
		vfio->ops->set_cpus(vfio, cpus);
}

const struct rnic_vfio_identity *
rnic_vfio_identity(const struct rnic_vfio *vfio)
{
	return &vfio->identity;
}

int
rnic_vfio_removal_fd(const struct rnic_vfio *vfio)
{
	return vfio->removal_fd;
}

int
rnic_vfio_reset(struct rnic_vfio *vfio)
{
	int ret = vfio->ops->reset(vfio);

	if (ret < 0)
		return RNIC_FAIL(-ret, "%s: cannot reset the function: %s", vfio->name,
				 strerror(-ret));
	return enable(vfio);
}

static int
check_config_access(const struct rnic_vfio *vfio, int ret, const char *verb, uint32_t offset)
{
	if (ret < 0)
		return RNIC_FAIL(-ret, "%s: cannot %s config space at %#x: %s", vfio->name, verb,
				 offset, strerror(-ret));
	return 0;
}

int
rnic_vfio_config_read(struct rnic_vfio *vfio, uint32_t offset, void *data, size_t length)
{
	int ret = vfio->ops->read(vfio, VFIO_PCI_CONFIG_REGION_INDEX, offset, data, length);

	return check_config_access(vfio, ret, "read", offset);
}

int
rnic_vfio_config_write(struct rnic_vfio *vfio, uint32_t offset, const void *data, size_t length)
{
	int ret = vfio->ops->write(vfio, VFIO_PCI_CONFIG_REGION_INDEX, offset, data, length);

	return check_config_access(vfio, ret, "write", offset);
}

int
rnic_vfio_bar(struct rnic_vfio *vfio, unsigned int index, struct rnic_bar *bar)
{
	if (index >= RTE_DIM(vfio->bars))
		return RNIC_FAIL(EINVAL, "%s: no PCI function has a BAR%u", vfio->name, index);
	if (vfio->bars[index].size == 0) {
		struct rnic_bar opened = {.vfio = vfio, .index = index};
		int ret = vfio->ops->open_bar(vfio, &opened);

		if (ret < 0)
			return RNIC_FAIL(-ret, "%s: cannot map BAR%u: %s", vfio->name, index,
					 strerror(-ret));
		if (opened.size == 0)
			return RNIC_FAIL(ENODEV, "%s: the function has no BAR%u", vfio->name,
					 index);
		vfio->bars[index] = opened;
	}
	*bar = vfio->bars[index];
	return 0;
}

uint64_t
rnic_bar_message_read(const struct rnic_bar *bar, uint64_t offset, unsigned int width)
{
	uint64_t value = 0;

	if (bar->vfio->ops->read(bar->vfio, bar->index, offset, &value, width) < 0)
		memset(&value, UINT8_MAX, width);
	return rte_le_to_cpu_64(value);
}

void
rnic_bar_message_write(const struct rnic_bar *bar, uint64_t offset, uint64_t value,
		       unsigned int width)
{
	value = rte_cpu_to_le_64(value);
	/* Earlier stores to memory before the register write, as rte_write32() has it. */
	rte_io_wmb();
	bar->vfio->ops->write(bar->vfio, bar->index, offset, &value, width);
}

static int
connect_msix(struct rnic_vfio *vfio, unsigned int count)
{
	int ret;

	for (; vfio->msix_count < count; vfio->msix_count++) {
		ret = make_eventfd(vfio, &vfio->msix_fds[vfio->msix_count]);
		if (ret < 0)
			return ret;
	}
	ret = vfio->ops->set_msix(vfio, count, vfio->msix_fds);
	if (ret < 0)
		return RNIC_FAIL(-ret, "%s: cannot turn on %u MSI-X vectors: %s", vfio->name, count,
				 strerror(-ret));
	return 0;
}

int
rnic_vfio_msix_enable(struct rnic_vfio *vfio, unsigned int count, int *eventfds)
{
	int ret;

	if (vfio->msix_fds)
		return RNIC_FAIL(EBUSY, "%s: MSI-X is on already", vfio->name);
	if (count == 0 || count > MAX_MSIX_VECTORS)
		return RNIC_FAIL(EINVAL, "%s: MSI-X has 1 to %u vectors, not %u", vfio->name,
				 MAX_MSIX_VECTORS, count);
	vfio->msix_fds = calloc(count, sizeof(int));
	if (!vfio->msix_fds)
		return RNIC_FAIL(ENOMEM, "%s: out of memory", vfio->name);
	ret = connect_msix(vfio, count);
	if (ret == 0)
		memcpy(eventfds, vfio->msix_fds, count * sizeof(int));
	else
		close_msix_fds(vfio);
	return ret;
}
