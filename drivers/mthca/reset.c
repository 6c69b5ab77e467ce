/* SPDX-License-Identifier: BSD-3-Clause
 * The chip's own reset, which wipes its config space too (Linux: mthca_reset.c).
 */

#include <linux/pci_regs.h>

#include "mthca.h"

#define RETURN_MS 10000

struct saved_config {
	uint32_t header[PCI_STD_HEADER_SIZEOF / sizeof(uint32_t)];
	uint32_t express; /* where that capability is; 0 if nowhere */
	uint16_t device_control, link_control;
};

static int
save(const struct rnic_hw_dev *dev, struct saved_config *saved)
{
	struct rnic_vfio *pci = dev->dev.pci;
	int ret = rnic_vfio_config_read(pci, 0, saved->header, sizeof(saved->header))
			  ?: rnic_hw_find_express(dev, &saved->express);

	if (ret < 0 || !saved->express)
		return ret;
	return rnic_vfio_config_read(pci, saved->express + PCI_EXP_DEVCTL, &saved->device_control,
				     2)
		       ?: rnic_vfio_config_read(pci, saved->express + PCI_EXP_LNKCTL,
						&saved->link_control, 2);
}

/* The command register is last. vfio-pci hides the real BARs, and restores them on that write. */
static int
restore(struct rnic_vfio *pci, const struct saved_config *saved)
{
	int ret = 0;

	if (saved->express)
		ret = rnic_vfio_config_write(pci, saved->express + PCI_EXP_DEVCTL,
					     &saved->device_control, 2)
			      ?: rnic_vfio_config_write(pci, saved->express + PCI_EXP_LNKCTL,
							&saved->link_control, 2);
	for (uint32_t at = PCI_CACHE_LINE_SIZE; ret == 0 && at < PCI_STD_HEADER_SIZEOF; at += 4)
		ret = rnic_vfio_config_write(pci, at, &saved->header[at / 4], 4);
	return ret ?: rnic_vfio_config_write(pci, PCI_COMMAND, &saved->header[PCI_COMMAND / 4], 2);
}

/* It reads the class, since vfio-pci answers for the vendor's id by itself. */
static int
await_return(struct mthca_hca *hca)
{
	struct timespec quiet = rnic_timespec(rnic_deadline_ms(MTHCA_RESET_WAIT_MS));
	uint64_t deadline = rnic_deadline_ms(MTHCA_RESET_WAIT_MS + RETURN_MS);
	unsigned int pause_us = 0;

	while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &quiet, NULL) == EINTR)
		;
	for (bool late = false; !late; rnic_hw_pause(&pause_us)) {
		uint32_t class;
		int ret;

		late = rnic_now_ns() >= deadline;
		ret = rnic_vfio_config_read(hca->hw.dev.pci, PCI_CLASS_REVISION, &class,
					    sizeof(class));
		if (ret < 0 || class != UINT32_MAX)
			return ret;
	}
	return MTHCA_FAIL(hca, ETIMEDOUT,
			  "the card did not come back from its reset; power-cycle it, and try "
			  "reset=pci");
}

int
mthca_reset(struct mthca_hca *hca)
{
	struct saved_config saved = {0};
	int ret = save(&hca->hw, &saved);

	if (ret < 0)
		return ret;
	mthca_write(hca, MTHCA_RESET, MTHCA_RESET_VALUE);
	return await_return(hca) ?: restore(hca->hw.dev.pci, &saved);
}
