/* SPDX-License-Identifier: BSD-3-Clause */

#include "device.h"

#include <linux/pci_regs.h>
#include <stdarg.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "vfio/vfio.h"

#define CHECKUP_MS       250
#define MAX_PAUSE_US     5000U
#define MAX_CAPABILITIES 48 /* as many as fit, so a list that loops ends too */

void
rnic_hw_pause(unsigned int *pause_us)
{
	*pause_us = RTE_MIN(*pause_us * 2 + 10, MAX_PAUSE_US);
	usleep(*pause_us);
}

void
rnic_hw_acknowledge(const struct rnic_watch *interrupt)
{
	eventfd_t count;

	eventfd_read(interrupt->fd, &count);
}

int
rnic_hw_find_express(const struct rnic_hw_dev *dev, uint32_t *offset)
{
	uint8_t at, capability[2];
	int ret = rnic_vfio_config_read(dev->dev.pci, PCI_CAPABILITY_LIST, &at, sizeof(at));

	*offset = 0;
	for (int i = 0; ret == 0 && at >= PCI_STD_HEADER_SIZEOF && i < MAX_CAPABILITIES; i++) {
		ret = rnic_vfio_config_read(dev->dev.pci, at & ~3, capability, sizeof(capability));
		if (ret < 0)
			break;
		if (capability[PCI_CAP_LIST_ID] == PCI_CAP_ID_EXP) {
			*offset = at & ~3;
			break;
		}
		at = capability[PCI_CAP_LIST_NEXT];
	}
	return ret;
}

void
rnic_hw_stop_dma(struct rnic_hw_dev *dev)
{
	struct rnic_vfio *pci = dev->dev.pci;
	uint16_t command = rte_cpu_to_le_16(PCI_COMMAND_MEMORY);

	/* The read returns only after the writes that the card had begun. */
	if (pci && rnic_vfio_config_write(pci, PCI_COMMAND, &command, sizeof(command)) == 0)
		rnic_vfio_config_read(pci, PCI_COMMAND, &command, sizeof(command));
}

int
rnic_hw_fail(struct rnic_hw_dev *dev, const char *format, ...)
{
	char reason[2 * RNIC_REASON_SIZE];
	struct rnic_qp *qp;
	va_list args;

	va_start(args, format);
	vsnprintf(reason, sizeof(reason), format, args);
	va_end(args);

	if (!dev->dead) {
		dev->dead = true;
		rnic_loop_cancel_timer(dev->dev.loop, &dev->checkup);
		rnic_loop_remove(dev->dev.loop, &dev->removal);
		rnic_hw_stop_dma(dev);
		rnic_report_fatal(&dev->dev, "%s", reason);
		TAILQ_FOREACH(qp, &dev->dev.qps, link)
			rnic_hw_qp_release(container_of(qp, struct rnic_hw_qp, qp));
		rnic_dev_wake(&dev->dev);
	}
	return RNIC_FAIL(EIO, "%s: %s", dev->dev.info.name, reason);
}

int
rnic_hw_fail_absent(struct rnic_hw_dev *dev)
{
	return rnic_hw_fail(dev, "the card's registers read as all ones, so it has left the bus; "
				 "check its slot and its power");
}

int
rnic_hw_refuse(const struct rnic_hw_dev *dev)
{
	return RNIC_FAIL(ENODEV, "%s has failed: %s", dev->dev.info.name,
			 dev->dev.events.fatal_reason);
}

void
rnic_hw_distrust(struct rnic_hw_dev *dev, const char *reason)
{
	if (!__atomic_exchange_n(&dev->distrust, reason, __ATOMIC_RELAXED))
		eventfd_write(dev->alarm.fd, 1);
}

void
rnic_hw_qp_abort_later(struct rnic_hw_qp *qp)
{
	struct rnic_hw_dev *dev = container_of(qp->qp.dev, struct rnic_hw_dev, dev);

	pthread_mutex_lock(&dev->faulted_lock);
	if (!qp->faulted)
		TAILQ_INSERT_TAIL(&dev->faulted, qp, fault_link);
	qp->faulted = true;
	pthread_mutex_unlock(&dev->faulted_lock);
	eventfd_write(dev->alarm.fd, 1);
}

void
rnic_hw_qp_forget_fault(struct rnic_hw_qp *qp)
{
	struct rnic_hw_dev *dev;

	if (!qp->faulted)
		return;
	dev = container_of(qp->qp.dev, struct rnic_hw_dev, dev);
	pthread_mutex_lock(&dev->faulted_lock);
	TAILQ_REMOVE(&dev->faulted, qp, fault_link);
	qp->faulted = false;
	pthread_mutex_unlock(&dev->faulted_lock);
}

static struct rnic_hw_qp *
take_faulted(struct rnic_hw_dev *dev)
{
	struct rnic_hw_qp *qp;

	pthread_mutex_lock(&dev->faulted_lock);
	qp = TAILQ_FIRST(&dev->faulted);
	if (qp) {
		TAILQ_REMOVE(&dev->faulted, qp, fault_link);
		qp->faulted = false;
	}
	pthread_mutex_unlock(&dev->faulted_lock);
	return qp;
}

void
rnic_hw_qp_fault(struct rnic_hw_qp *qp, enum rnic_status status, const char *reason)
{
	struct rnic_closure why = {.type = RNIC_EVENT_QP_ERROR, .error = -EIO, .status = status};

	if (rnic_report_closed(&qp->qp, &why, "%s", reason))
		rnic_hw_qp_abort_later(qp);
}

static void
alarm_raised(struct rnic_watch *watch, uint32_t events __rte_unused)
{
	struct rnic_hw_dev *dev = container_of(watch, struct rnic_hw_dev, alarm);
	struct rnic_hw_qp *qp;
	const char *distrust;

	rnic_hw_acknowledge(watch);
	distrust = __atomic_load_n(&dev->distrust, __ATOMIC_RELAXED);
	if (distrust && !dev->dead)
		rnic_hw_fail(dev, "%s", distrust);
	while ((qp = take_faulted(dev)))
		if (!qp->released)
			dev->ops->abort_qp(qp);
}

static void
card_removed(struct rnic_watch *watch, uint32_t events __rte_unused)
{
	rnic_hw_fail(container_of(watch, struct rnic_hw_dev, removal),
		     "the card is gone, or the kernel has asked for it back");
}

static void
checkup_due(struct rnic_timer *timer)
{
	struct rnic_hw_dev *dev = container_of(timer, struct rnic_hw_dev, checkup);

	rnic_loop_set_timer(dev->dev.loop, timer, rnic_deadline_ms(CHECKUP_MS));
	dev->ops->check(dev);
}

int
rnic_hw_dev_init(struct rnic_hw_dev *dev, const struct rnic_hw_ops *ops)
{
	struct rnic_loop *loop = dev->dev.loop;
	int ret;

	dev->alarm = (struct rnic_watch){eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC), alarm_raised};
	if (dev->alarm.fd < 0)
		return RNIC_FAIL(errno, "cannot make an eventfd: %m");
	dev->ops = ops;
	pthread_mutex_init(&dev->faulted_lock, NULL);
	TAILQ_INIT(&dev->faulted);
	dev->removal = (struct rnic_watch){-1, card_removed};
	dev->checkup.expired = checkup_due;

	ret = rnic_loop_add(loop, &dev->alarm, EPOLLIN);
	if (ret == 0 && dev->dev.pci) {
		dev->removal.fd = rnic_vfio_removal_fd(dev->dev.pci);
		ret = rnic_loop_add(loop, &dev->removal, EPOLLIN);
		rnic_loop_set_timer(loop, &dev->checkup, rnic_deadline_ms(CHECKUP_MS));
	}
	if (ret < 0)
		rnic_hw_dev_fini(dev);
	return ret;
}

void
rnic_hw_dev_fini(struct rnic_hw_dev *dev)
{
	if (!dev->ops)
		return;
	rnic_loop_cancel_timer(dev->dev.loop, &dev->checkup);
	rnic_loop_remove(dev->dev.loop, &dev->removal);
	rnic_loop_remove(dev->dev.loop, &dev->alarm);
	close(dev->alarm.fd);
	pthread_mutex_destroy(&dev->faulted_lock);
	rnic_qp_table_fini(&dev->qp_table);
	dev->ops = NULL;
}
