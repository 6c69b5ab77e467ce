/* SPDX-License-Identifier: BSD-3-Clause
 * What every hardware PMD does about a card that fails: watching for it, stopping its DMA and
 * flushing its QPs; and the way from a poll that finds a fault to the control thread.
 */

#ifndef RNIC_PMD_DEVICE_H
#define RNIC_PMD_DEVICE_H

#include "queues.h"

struct rnic_hw_dev;

/* Each runs with `dev->lock` held. */
struct rnic_hw_ops {
	/* Four times a second: calls rnic_hw_fail() if the card has stopped. */
	void (*check)(struct rnic_hw_dev *dev);
	/* A poll has closed the QP. Stops the card's work on it, and releases it then. */
	void (*abort_qp)(struct rnic_hw_qp *qp);
};

struct rnic_hw_dev {
	struct rnic_dev dev;
	struct rnic_qp_table qp_table;
	bool dead; /* the card does no DMA and takes no command; needs `dev->lock` */

	const struct rnic_hw_ops *ops;
	struct rnic_watch alarm, removal;
	struct rnic_timer checkup;
	const char *distrust;             /* see rnic_hw_distrust() */
	pthread_mutex_t faulted_lock;     /* taken last */
	TAILQ_HEAD(, rnic_hw_qp) faulted; /* the QPs that polls want aborted */
};

/* Starts the watch. `dev->dev.pci` may be NULL, for a device that is only memory. */
int rnic_hw_dev_init(struct rnic_hw_dev *dev, const struct rnic_hw_ops *ops);
/* Does nothing to a device that rnic_hw_dev_init() has failed on, or never saw. */
void rnic_hw_dev_fini(struct rnic_hw_dev *dev);

/* rnic_hw_fail() for a card whose registers read as all ones. */
int rnic_hw_fail_absent(struct rnic_hw_dev *dev) __attribute__((cold));

/* For a command to a card that is dead: returns -ENODEV, with the reason why it was given up. */
int rnic_hw_refuse(const struct rnic_hw_dev *dev) __attribute__((cold));

/* Sets `*offset` to where PCI Express's capability is in config space, or to 0 if there is none. */
int rnic_hw_find_express(const struct rnic_hw_dev *dev, uint32_t *offset);

/* Takes away the card's right to DMA, so that its memory can be freed whatever its state. */
void rnic_hw_stop_dma(struct rnic_hw_dev *dev);

/*
 * Needs `dev->lock`. Gives the card up: stops its DMA, reports the failure, and releases every QP.
 * Returns -EIO, and leaves the reason for rnic_last_error().
 */
int rnic_hw_fail(struct rnic_hw_dev *dev, const char *format, ...)
	__attribute__((format(printf, 2, 3), cold));

/* Between two looks at a register: sleeps, a little longer each time. `*pause_us` starts as 0. */
void rnic_hw_pause(unsigned int *pause_us);

/* For a poll: has the control thread call rnic_hw_fail(). `reason` must be a literal. */
void rnic_hw_distrust(struct rnic_hw_dev *dev, const char *reason) __attribute__((cold));

/* For a poll: closes the QP with RNIC_EVENT_QP_ERROR, and has the control thread abort it. */
void rnic_hw_qp_fault(struct rnic_hw_qp *qp, enum rnic_status status, const char *reason)
	__attribute__((cold));

/* For a poll that knows no reason: has the control thread abort the QP, which must close it. */
void rnic_hw_qp_abort_later(struct rnic_hw_qp *qp) __attribute__((cold));

/* Needs `dev->lock`, and the QP's owner. Withdraws what the two above have asked for. */
void rnic_hw_qp_forget_fault(struct rnic_hw_qp *qp);

/* Clears the eventfd of an interrupt. Call it before looking for the work that it announces. */
void rnic_hw_acknowledge(const struct rnic_watch *interrupt);

#endif
