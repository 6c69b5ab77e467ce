/* SPDX-License-Identifier: BSD-3-Clause
 * Lays out a type 0 header and its capabilities from a card's description, and serves writes.
 */
#include "config_space.h"

#include <string.h>

#include <rte_common.h>

#include "../common/emulator.h"

#define MSI_64BIT_SIZEOF   16
#define EXPRESS_V2_SIZEOF  60
#define DEFAULT_LINK_GEN   3
#define DEFAULT_LINK_WIDTH 8
#define MAX_PAYLOAD_512    2

/* The end of the capability list while it is being built. */
struct cap_list {
	uint32_t link, free;
};

static void
define(struct emu_config *config, uint32_t offset, size_t size, uint64_t value, uint64_t writable)
{
	memcpy(config->value + offset, &value, size);
	memcpy(config->writable + offset, &writable, size);
}

static uint16_t
read16(const struct emu_config *config, uint32_t offset)
{
	return config->value[offset] | config->value[offset + 1] << 8;
}

static void
define_header(struct emu_config *config, const struct emu_pci *pci)
{
	define(config, PCI_VENDOR_ID, 2, pci->vendor, 0);
	define(config, PCI_DEVICE_ID, 2, pci->device, 0);
	define(config, PCI_COMMAND, 2, 0,
	       PCI_COMMAND_MEMORY | PCI_COMMAND_MASTER | PCI_COMMAND_PARITY | PCI_COMMAND_SERR |
		       PCI_COMMAND_INTX_DISABLE);
	define(config, PCI_CLASS_REVISION, 4, pci->class_code << 8 | pci->revision, 0);
	define(config, PCI_CACHE_LINE_SIZE, 1, 0, UINT8_MAX);
	define(config, PCI_SUBSYSTEM_VENDOR_ID, 2, pci->subsystem_vendor, 0);
	define(config, PCI_SUBSYSTEM_ID, 2, APP_EMULATED_SUBSYSTEM, 0);
	define(config, PCI_INTERRUPT_LINE, 1, 0, UINT8_MAX);
	define(config, PCI_INTERRUPT_PIN, 1, pci->intx, 0);
}

static void
define_bar(struct emu_config *config, unsigned int index, const struct emu_bar *bar)
{
	uint32_t type = (bar->is_64bit ? PCI_BASE_ADDRESS_MEM_TYPE_64 : 0) |
			(bar->prefetchable ? PCI_BASE_ADDRESS_MEM_PREFETCH : 0);

	define(config, PCI_BASE_ADDRESS_0 + 4 * index, bar->is_64bit ? 8 : 4, type,
	       ~(bar->size - 1) & PCI_BASE_ADDRESS_MEM_MASK);
}

static uint32_t
add_cap(struct emu_config *config, struct cap_list *list, uint8_t id, uint32_t size)
{
	uint32_t cap = list->free;

	define(config, PCI_STATUS, 2, PCI_STATUS_CAP_LIST, 0);
	define(config, list->link, 1, cap, 0);
	define(config, cap + PCI_CAP_LIST_ID, 1, id, 0);
	list->link = cap + PCI_CAP_LIST_NEXT;
	list->free = cap + size;
	return cap;
}

static void
add_msi(struct emu_config *config, struct cap_list *list, unsigned int vectors)
{
	uint32_t cap = add_cap(config, list, PCI_CAP_ID_MSI, MSI_64BIT_SIZEOF);

	define(config, cap + PCI_MSI_FLAGS, 2, PCI_MSI_FLAGS_64BIT | __builtin_ctz(vectors) << 1,
	       PCI_MSI_FLAGS_ENABLE | PCI_MSI_FLAGS_QSIZE);
	define(config, cap + PCI_MSI_ADDRESS_LO, 8, 0, ~UINT64_C(3));
	define(config, cap + PCI_MSI_DATA_64, 2, 0, UINT16_MAX);
}

static void
add_msix(struct emu_config *config, struct cap_list *list, const struct emu_pci *pci)
{
	uint32_t cap = add_cap(config, list, PCI_CAP_ID_MSIX, PCI_CAP_MSIX_SIZEOF);

	define(config, cap + PCI_MSIX_FLAGS, 2, pci->msix.vectors - 1,
	       PCI_MSIX_FLAGS_ENABLE | PCI_MSIX_FLAGS_MASKALL);
	define(config, cap + PCI_MSIX_TABLE, 4, pci->msix.table_offset | pci->msix.bar, 0);
	define(config, cap + PCI_MSIX_PBA, 4, pci->msix.pba_offset | pci->msix.bar, 0);
}

static void
add_express(struct emu_config *config, struct cap_list *list, const struct emu_pci *pci)
{
	uint32_t cap = add_cap(config, list, PCI_CAP_ID_EXP, EXPRESS_V2_SIZEOF);
	uint32_t gen = pci->link_gen != 0 ? pci->link_gen : DEFAULT_LINK_GEN;
	uint32_t width = pci->link_width != 0 ? pci->link_width : DEFAULT_LINK_WIDTH;
	uint32_t link = gen | width << PCI_EXP_LNKSTA_NLW_SHIFT;

	config->express_cap = cap;
	config->size = PCI_CFG_SPACE_EXP_SIZE;
	define(config, cap + PCI_EXP_FLAGS, 2, 2 | PCI_EXP_TYPE_ENDPOINT << 4, 0);
	define(config, cap + PCI_EXP_DEVCAP, 4,
	       MAX_PAYLOAD_512 | PCI_EXP_DEVCAP_RBER | (pci->flr ? PCI_EXP_DEVCAP_FLR : 0), 0);
	define(config, cap + PCI_EXP_DEVCTL, 2,
	       PCI_EXP_DEVCTL_RELAX_EN | PCI_EXP_DEVCTL_NOSNOOP_EN | PCI_EXP_DEVCTL_READRQ_512B,
	       pci->flr ? UINT16_MAX : UINT16_MAX & ~PCI_EXP_DEVCTL_BCR_FLR);
	define(config, cap + PCI_EXP_LNKCAP, 4, link, 0);
	define(config, cap + PCI_EXP_LNKCTL, 2, 0,
	       PCI_EXP_LNKCTL_ASPMC | PCI_EXP_LNKCTL_RCB | PCI_EXP_LNKCTL_CCC | PCI_EXP_LNKCTL_ES);
	define(config, cap + PCI_EXP_LNKSTA, 2, link, 0);
	define(config, cap + PCI_EXP_DEVCTL2, 2, 0, UINT16_MAX);
	define(config, cap + PCI_EXP_LNKCAP2, 4, ((1U << gen) - 1) << 1, 0);
	define(config, cap + PCI_EXP_LNKCTL2, 2, gen, PCI_EXP_LNKCTL2_TLS);
	if (pci->serial_number != 0) {
		define(config, PCI_CFG_SPACE_SIZE, 4, PCI_EXT_CAP_ID_DSN | 1 << 16, 0);
		define(config, PCI_CFG_SPACE_SIZE + 4, 8, pci->serial_number, 0);
	}
}

static void
add_vpd(struct emu_config *config, struct cap_list *list)
{
	config->vpd_cap = add_cap(config, list, PCI_CAP_ID_VPD, PCI_CAP_VPD_SIZEOF);
	define(config, config->vpd_cap + PCI_VPD_ADDR, 2, 0, UINT16_MAX);
	define(config, config->vpd_cap + PCI_VPD_DATA, 4, 0, UINT32_MAX);
}

void
emu_config_reset(struct emu_config *config, const struct emu_pci *pci)
{
	struct cap_list list = {.link = PCI_CAPABILITY_LIST, .free = PCI_STD_HEADER_SIZEOF};

	*config = (struct emu_config){.pci = pci, .size = PCI_CFG_SPACE_SIZE};
	define_header(config, pci);
	for (unsigned int i = 0; i < EMU_BARS; i++)
		if (pci->bar[i].size != 0)
			define_bar(config, i, &pci->bar[i]);
	if (pci->msi_vectors != 0)
		add_msi(config, &list, pci->msi_vectors);
	if (pci->express)
		add_express(config, &list, pci);
	if (pci->msix.vectors != 0)
		add_msix(config, &list, pci);
	if (pci->vpd_size != 0)
		add_vpd(config, &list);
}

/* Flipping the flag ends the transfer. A write ends too, and changes nothing. */
static void
transfer_vpd(struct emu_config *config)
{
	const struct emu_pci *pci = config->pci;
	uint16_t request = read16(config, config->vpd_cap + PCI_VPD_ADDR);
	uint32_t data = 0;

	if (!(request & PCI_VPD_ADDR_F)) {
		if (request < pci->vpd_size)
			memcpy(&data, pci->vpd + request,
			       RTE_MIN(sizeof(data), pci->vpd_size - request));
		define(config, config->vpd_cap + PCI_VPD_DATA, 4, data, UINT32_MAX);
	}
	define(config, config->vpd_cap + PCI_VPD_ADDR, 2, request ^ PCI_VPD_ADDR_F, UINT16_MAX);
}

bool
emu_config_write(struct emu_config *config, uint32_t offset, const uint8_t *data, uint32_t len)
{
	uint32_t vpd_flag_byte = config->vpd_cap + PCI_VPD_ADDR + 1;

	for (uint32_t i = 0; i < len; i++) {
		uint8_t *value = &config->value[offset + i];

		*value ^= (*value ^ data[i]) & config->writable[offset + i];
	}
	config->was_bus_master |= emu_config_command(config, PCI_COMMAND_MASTER);
	if (config->vpd_cap != 0 && vpd_flag_byte - offset < len)
		transfer_vpd(config);
	return config->express_cap != 0 &&
	       read16(config, config->express_cap + PCI_EXP_DEVCTL) & PCI_EXP_DEVCTL_BCR_FLR;
}

bool
emu_config_command(const struct emu_config *config, uint16_t bits)
{
	return (read16(config, PCI_COMMAND) & bits) == bits;
}

void
emu_config_set_intx_status(struct emu_config *config, bool asserted)
{
	config->value[PCI_STATUS] = asserted ? PCI_STATUS_INTERRUPT : 0;
}
