/* SPDX-License-Identifier: BSD-3-Clause
 * The card as the server sees it.
 */

#include "base/loop.h"
#include "e810.h"

#define MSIX_BAR_SIZE   0x10000
#define MSIX_PBA_OFFSET 0x8000

void
e810_reset_function(struct e810 *card)
{
	e810_stop_rdma(card);
	free(card->chip);
	card->chip = emu_alloc(card->dev, sizeof(*card->chip));
	e810_regs_preset(card);
	e810_scheduler_preset(card);
}

static void
reset(void *opaque)
{
	struct e810 *card = opaque;

	card->board = (struct e810_board){0};
	e810_port_preset(card);
	e810_reset_function(card);
}

static void
destroy(void *opaque)
{
	struct e810 *card = opaque;

	e810_stop_rdma(card);
	emu_inject_fini(&card->injector);
	if (card->lan != NULL)
		lan_close(card->lan);
	free(card->chip);
	free(card);
}

static void
inject(struct emu_injector *injector, enum emu_injection_kind kind)
{
	struct e810 *card = container_of(injector, struct e810, injector);

	if (kind == EMU_INJECT_LINK_DOWN || kind == EMU_INJECT_LINK_UP) {
		e810_set_cable(card, kind == EMU_INJECT_LINK_UP);
		return;
	}
	card->board.removed |= kind == EMU_INJECT_REMOVE;
	e810_crash(card);
}

static void *
create(struct emu_dev *dev, struct emu_pci *pci)
{
	static const struct lan_ops lan_ops = {.frame = e810_receive};
	const char *package = emu_option(dev, "write-ddp");
	struct e810 *card = emu_alloc(dev, sizeof(*card));

	card->dev = dev;
	card->lacks_rdma = emu_option(dev, "no-rdma") != NULL;
	if (!emu_inject_init(&card->injector, dev, inject) ||
	    (package != NULL && !e810_write_package(dev, package)) ||
	    (card->lan = lan_open(dev, &lan_ops, card)) == NULL) {
		destroy(card);
		return NULL;
	}
	lan_mac(card->lan, 0, card->mac);
	reset(card);
	*pci = (struct emu_pci){
		.vendor = ICE_VENDOR_ID,
		.device = ICE_DEV_ID_E810C_QSFP,
		.subsystem_vendor = ICE_VENDOR_ID,
		.class_code = 0x020000,
		.revision = 2,
		.bar[ICE_BAR_REGS] = {E810_BAR0_SIZE, true, true},
		.bar[ICE_BAR_MSIX] = {MSIX_BAR_SIZE, true, true},
		.msix = {E810_VECTORS, ICE_BAR_MSIX, 0, MSIX_PBA_OFFSET},
		.express = true,
		.flr = true,
		.link_gen = 4,
		.link_width = 16,
	};
	return card;
}

static bool
take_turn(void *opaque)
{
	struct e810 *card = opaque;

	return card->rdma != NULL && !card->chip->halted && e810_run_rdma(card->rdma);
}

static const struct emu_option options[] = {
	LAN_OPTION,
	LAN_TAP_OPTION,
	{"write-ddp", "FILE", "first write a DDP package that this card takes"},
	{"no-rdma", NULL, "be a board that has RDMA switched off"},
	EMU_INJECT_OPTION,
	{NULL, NULL, NULL},
};

const struct emu_card e810_card = {
	.name = "e810",
	.summary = "Intel E810-C: RoCEv2, one port",
	.options = options,
	.create = create,
	.destroy = destroy,
	.reset = reset,
	.bar_read = e810_bar_read,
	.bar_write = e810_bar_write,
	.poll = take_turn,
};
