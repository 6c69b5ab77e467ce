/* SPDX-License-Identifier: BSD-3-Clause
 * The configuration space of an emulated PCI function.
 */
#ifndef RNIC_EMU_CONFIG_SPACE_H
#define RNIC_EMU_CONFIG_SPACE_H

#include <linux/pci_regs.h>

#include "card.h"

struct emu_config {
	const struct emu_pci *pci;
	uint32_t size;
	uint32_t vpd_cap, express_cap; /* 0 where absent */
	bool was_bus_master;           /* at some time since the last reset */
	uint8_t value[PCI_CFG_SPACE_EXP_SIZE];
	uint8_t writable[PCI_CFG_SPACE_EXP_SIZE];
};

/* Gives every register its power-on value. *pci must outlive the config space. */
void emu_config_reset(struct emu_config *config, const struct emu_pci *pci);

/* The range must lie inside config->size. Returns true if the write asks for an FLR. */
bool emu_config_write(struct emu_config *config, uint32_t offset, const uint8_t *data,
		      uint32_t len);

/* Whether these PCI_COMMAND_* bits are set. */
bool emu_config_command(const struct emu_config *config, uint16_t bits);

void emu_config_set_intx_status(struct emu_config *config, bool asserted);

#endif
