/* SPDX-License-Identifier: BSD-3-Clause
 * The card as the server sees it.
 */

#include "base/text.h"
#include "t6.h"

#define MSIX_BAR_SIZE   0x2000
#define MSIX_PBA_OFFSET 0x1000
#define MAX_HMA_MIB     128

/* Vital product data (PCI Local Bus 3.0, appendix I). Linux looks at the second copy first. */
#define VPD_SECOND_COPY 0x400
#define VPD_TAG_ID      0x82
#define VPD_TAG_RO      0x90
#define VPD_TAG_END     0x78

static uint8_t *
put_keyword(uint8_t *at, const char *keyword, const char *text)
{
	at = mempcpy(at, keyword, 2);
	*at++ = strlen(text);
	return mempcpy(at, text, strlen(text));
}

static void
build_vpd(struct t6 *card)
{
	const char *name = t6_is_t5(card) ? "emulated T520" : "emulated T6225";
	uint8_t *at = card->vpd, *fields, mac[RNIC_MAC_SIZE], sum = 0;
	char address[2 * RNIC_MAC_SIZE + 1];

	lan_mac(card->lan, 0, mac);
	for (size_t i = 0; i < sizeof(mac); i++)
		snprintf(address + 2 * i, 3, "%02X", mac[i]);
	at[0] = VPD_TAG_ID;
	at[1] = strlen(name);
	fields = (uint8_t *)mempcpy(at + 3, name, at[1]) + 3;
	at = put_keyword(fields, "PN", "rnic-emu");
	at = put_keyword(at, "SN", address);
	at = put_keyword(at, "NA", address);
	at = put_keyword(at, "RV", "?");
	fields[-3] = VPD_TAG_RO;
	fields[-2] = at - fields;
	for (const uint8_t *byte = card->vpd; byte < at - 1; byte++)
		sum += *byte;
	at[-1] = -sum;
	at[0] = VPD_TAG_END;
	memcpy(card->vpd + VPD_SECOND_COPY, card->vpd, VPD_SECOND_COPY);
}

static void
describe(const struct t6 *card, struct emu_pci *pci)
{
	*pci = (struct emu_pci){
		.vendor = PCI_VENDOR_ID_CHELSIO,
		.device = T4_SET(CHELSIO_PCI_ID_VER, card->version) |
			  T4_SET(CHELSIO_PCI_ID_FUNC, CXGB4_UNIFIED_PF) |
			  T4_SET(CHELSIO_PCI_ID_PRODUCT, 1),
		.subsystem_vendor = PCI_VENDOR_ID_CHELSIO,
		.class_code = 0x020000,
		.bar[T4_BAR_REGS] = {T6_BAR0_SIZE, true},
		.bar[T4_BAR_DOORBELLS] = {T6_BAR2_SIZE, true},
		.bar[T4_BAR_MSIX] = {MSIX_BAR_SIZE, true},
		.intx = true,
		.msi_vectors = 1,
		.msix = {T6_VECTORS, T4_BAR_MSIX, 0, MSIX_PBA_OFFSET},
		.express = true,
		.flr = true,
		.vpd = card->vpd,
		.vpd_size = sizeof(card->vpd),
	};
}

static void
release_all(struct t6 *card)
{
	t6_tcp_release_all(card);
	t6_queues_destroy(card);
	t6_rdma_fini(card);
}

void
t6_reset_chip(struct t6 *card)
{
	release_all(card);
	memset(&card->chip, 0, sizeof(card->chip));
	t6_regs_preset(card);
	emu_intx_set(card->dev, false);
}

static void
reset(void *opaque)
{
	struct t6 *card = opaque;

	t6_reset_chip(card);
	if (card->warm)
		t6_firmware_warm_start(card);
}

static void
destroy(void *opaque)
{
	struct t6 *card = opaque;

	release_all(card);
	emu_inject_fini(&card->injector);
	rnic_ids_fini(&card->tids);
	if (card->lan != NULL)
		lan_close(card->lan);
	free(card);
}

static void
inject(struct emu_injector *injector, enum emu_injection_kind kind)
{
	struct t6 *card = container_of(injector, struct t6, injector);

	if (kind == EMU_INJECT_FATAL)
		t6_firmware_crash(card);
	else if (kind == EMU_INJECT_REMOVE)
		card->chip.removed = true;
	else
		t6_set_cable(card, kind == EMU_INJECT_LINK_UP);
}

static bool
read_options(struct t6 *card)
{
	const char *hma = emu_option(card->dev, "hma"), *busy = emu_option(card->dev, "busy");
	uint64_t mib = 0;

	if (hma != NULL && (!rnic_parse_number(hma, &mib) || mib > MAX_HMA_MIB || t6_is_t5(card))) {
		emu_error(card->dev, "--hma is for a T6, and takes 0 to %d MiB", MAX_HMA_MIB);
		return false;
	}
	if (busy != NULL && !rnic_parse_number(busy, &card->busy_hellos)) {
		emu_error(card->dev, "--busy takes a number of HELLO commands");
		return false;
	}
	card->hma_mib = mib;
	card->warm = emu_option(card->dev, "warm") != NULL;
	return emu_inject_init(&card->injector, card->dev, inject);
}

static void *
create(struct emu_dev *dev, struct emu_pci *pci, unsigned int version)
{
	static const struct lan_ops lan_ops = {t6_ethernet_receive, t6_tcp_syn, t6_tcp_accepted};
	struct t6 *card = calloc(1, sizeof(*card));

	if (card == NULL ||
	    rnic_ids_init(&card->tids, version == CHELSIO_T5 ? 0 : T6_HPFILTERS, T6_TIDS) < 0) {
		emu_error(dev, "out of memory");
		free(card);
		return NULL;
	}
	card->dev = dev;
	card->version = version;
	if (!read_options(card) || (card->lan = lan_open(dev, &lan_ops, card)) == NULL) {
		destroy(card);
		return NULL;
	}
	build_vpd(card);
	describe(card, pci);
	t6_regs_preset(card);
	if (card->warm)
		t6_firmware_warm_start(card);
	return card;
}

static void *
create_t5(struct emu_dev *dev, struct emu_pci *pci)
{
	return create(dev, pci, CHELSIO_T5);
}

static void *
create_t6(struct emu_dev *dev, struct emu_pci *pci)
{
	return create(dev, pci, CHELSIO_T6);
}

/* With the cable out, connections stall as TCP would. */
static bool
take_turn(void *opaque)
{
	struct t6 *card = opaque;

	return !t6_halted(card) && !card->cable_out && t6_rdma_run(card);
}

static const struct emu_option options[] = {
	LAN_OPTION,
	{"warm", NULL, "start with the firmware already initialised"},
	{"busy", "N", "answer the first N HELLO commands with EBUSY"},
	{"hma", "MIB", "ask the driver for this much host memory (T6)"},
	EMU_INJECT_OPTION,
	{NULL, NULL, NULL},
};

#define CARD(card_name, card_summary, create_fn)                                                  \
	{                                                                                         \
		.name = card_name, .summary = card_summary, .options = options,                   \
		.create = create_fn, .destroy = destroy, .reset = reset, .bar_read = t6_bar_read, \
		.bar_write = t6_bar_write, .poll = take_turn,                                     \
	}

const struct emu_card t6_card = CARD("t6", "Chelsio T6225-CR: iWARP, two ports", create_t6);
const struct emu_card t5_card = CARD("t5", "Chelsio T520-CR: iWARP, two ports", create_t5);
