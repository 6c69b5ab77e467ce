/* SPDX-License-Identifier: BSD-3-Clause
 * Interrupts, delivered on the client's eventfds as vfio-pci would.
 */
#include "device.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <rte_common.h>

uint32_t
emu_irq_count(const struct emu_dev *dev, uint32_t index)
{
	switch (index) {
	case VFIO_PCI_INTX_IRQ_INDEX:
		return dev->pci.intx;
	case VFIO_PCI_MSI_IRQ_INDEX:
		return dev->pci.msi_vectors;
	case VFIO_PCI_MSIX_IRQ_INDEX:
		return dev->pci.msix.vectors;
	default:
		return 0;
	}
}

void
emu_irqs_init(struct emu_dev *dev)
{
	for (unsigned int index = 0; index < RTE_DIM(dev->irqs); index++)
		for (unsigned int vector = 0; vector < EMU_MAX_MSIX; vector++)
			dev->irqs[index].fd[vector] = -1;
}

static void
replace_fd(int *slot, int fd)
{
	if (*slot >= 0)
		close(*slot);
	/* Whatever the client sent, writing to it must not stop the server. */
	if (fd >= 0)
		fcntl(fd, F_SETFL, O_NONBLOCK);
	*slot = fd;
}

static void
disable(struct emu_dev *dev, uint32_t index)
{
	for (uint32_t vector = 0; vector < emu_irq_count(dev, index); vector++)
		replace_fd(&dev->irqs[index].fd[vector], -1);
	dev->irqs[index].enabled = false;
	if (index == VFIO_PCI_INTX_IRQ_INDEX)
		dev->intx_masked = false;
}

void
emu_irqs_clear(struct emu_dev *dev)
{
	for (uint32_t index = 0; index < RTE_DIM(dev->irqs); index++)
		disable(dev, index);
}

enum emu_irq_mode
emu_irq_mode(const struct emu_dev *dev)
{
	if (dev->irqs[VFIO_PCI_MSIX_IRQ_INDEX].enabled)
		return EMU_IRQ_MSIX;
	if (dev->irqs[VFIO_PCI_MSI_IRQ_INDEX].enabled)
		return EMU_IRQ_MSI;
	return dev->irqs[VFIO_PCI_INTX_IRQ_INDEX].enabled ? EMU_IRQ_INTX : EMU_IRQ_NONE;
}

static void
signal_vector(const struct emu_dev *dev, uint32_t index, uint32_t vector)
{
	if (vector < EMU_MAX_MSIX && dev->irqs[index].fd[vector] >= 0)
		eventfd_write(dev->irqs[index].fd[vector], 1);
}

/* A message is a DMA write, and so needs bus mastering. */
void
emu_irq_raise(struct emu_dev *dev, unsigned int vector)
{
	bool msix = emu_irq_mode(dev) == EMU_IRQ_MSIX;

	if (emu_config_command(&dev->config, PCI_COMMAND_MASTER))
		signal_vector(dev, msix ? VFIO_PCI_MSIX_IRQ_INDEX : VFIO_PCI_MSI_IRQ_INDEX, vector);
}

/* The line masks itself when it fires, until the client has served it. */
void
emu_intx_set(struct emu_dev *dev, bool asserted)
{
	dev->intx_asserted = asserted;
	emu_config_set_intx_status(&dev->config, asserted);
	if (asserted && !dev->intx_masked && emu_irq_mode(dev) == EMU_IRQ_INTX &&
	    !emu_config_command(&dev->config, PCI_COMMAND_INTX_DISABLE)) {
		dev->intx_masked = true;
		signal_vector(dev, VFIO_PCI_INTX_IRQ_INDEX, 0);
	}
}

/* With no descriptors, the vectors lose theirs. */
static int
set_eventfds(struct emu_dev *dev, const struct vfio_irq_set *set, struct rnic_vfu_fds *fds)
{
	struct emu_irqs *irqs = &dev->irqs[set->index];

	if (fds->count != 0 && fds->count != set->count)
		return -EINVAL;
	for (uint32_t i = 0; i < set->count; i++)
		replace_fd(&irqs->fd[set->start + i], fds->count ? fds->fd[i] : -1);
	fds->count = 0;
	irqs->enabled = true;
	return 0;
}

int
emu_irqs_set(struct emu_dev *dev, const struct vfio_irq_set *set, struct rnic_vfu_fds *fds)
{
	uint32_t count = emu_irq_count(dev, set->index);
	int ret = 0;

	if (set->start >= count || set->count > count - set->start)
		return -EINVAL;
	switch (set->flags) {
	case VFIO_IRQ_SET_ACTION_TRIGGER | VFIO_IRQ_SET_DATA_EVENTFD:
		ret = set_eventfds(dev, set, fds);
		break;
	case VFIO_IRQ_SET_ACTION_TRIGGER | VFIO_IRQ_SET_DATA_NONE:
		if (set->count == 0)
			disable(dev, set->index);
		for (uint32_t i = 0; i < set->count; i++)
			signal_vector(dev, set->index, set->start + i);
		break;
	case VFIO_IRQ_SET_ACTION_MASK | VFIO_IRQ_SET_DATA_NONE:
	case VFIO_IRQ_SET_ACTION_UNMASK | VFIO_IRQ_SET_DATA_NONE:
		if (set->index != VFIO_PCI_INTX_IRQ_INDEX)
			return -ENOTSUP;
		dev->intx_masked = set->flags & VFIO_IRQ_SET_ACTION_MASK;
		break;
	default:
		return -ENOTSUP;
	}
	emu_intx_set(dev, dev->intx_asserted); /* the change may have let it through */
	return ret;
}
