/* SPDX-License-Identifier: BSD-3-Clause
 * The card as the server sees it.
 */

#include "infinihost.h"
#include "lan/lan.h"
#include "lan/switch.h"

#define MSIX_TABLE 0x82000
#define MSIX_PBA   0x82200

void
ih_reset(void *opaque)
{
	struct ih *card = opaque;

	ih_release_objects(card);
	free(card->chip.icm);
	memset(&card->chip, 0, sizeof(card->chip));
	ih_port_reset(card);
	emu_intx_set(card->dev, false);
}

static void
destroy(void *opaque)
{
	struct ih *card = opaque;

	ih_release_objects(card);
	free(card->chip.icm);
	rnic_loop_cancel_timer(emu_loop(card->dev), &card->wake);
	emu_inject_fini(&card->injector);
	if (card->sw != NULL)
		switch_leave(card->sw);
	free(card);
}

static void
inject(struct emu_injector *injector, enum emu_injection_kind kind)
{
	struct ih *card = container_of(injector, struct ih, injector);

	if (kind == EMU_INJECT_FATAL) {
		card->chip.crashed = true;
	} else if (kind == EMU_INJECT_REMOVE) {
		card->chip.removed = true;
	} else if (card->cable_out != (kind == EMU_INJECT_LINK_DOWN)) {
		card->cable_out = !card->cable_out;
		ih_port_retrain(card);
	}
}

/* The turn that follows every event does the work. */
static void
wake(struct rnic_timer *timer __rte_unused)
{
}

static void *
create(struct emu_dev *dev, struct emu_pci *pci)
{
	struct ih *card = emu_alloc(dev, sizeof(*card));

	card->dev = dev;
	card->waits_for_sm = emu_option(dev, "wait-for-sm") != NULL;
	card->wake.expired = wake;
	card->sweep.expired = ih_sweep;
	eng_worker_init(&card->worker);
	if (!emu_inject_init(&card->injector, dev, inject) || !ih_port_open(card)) {
		destroy(card);
		return NULL;
	}
	*pci = (struct emu_pci){
		.vendor = MTHCA_VENDOR_MELLANOX,
		.device = MTHCA_DEVICE_ARBEL,
		.subsystem_vendor = MTHCA_VENDOR_MELLANOX,
		.class_code = 0x0c0600,
		.revision = IH_REVISION,
		.bar[MTHCA_BAR_REGS] = {MTHCA_REGS_SIZE, true},
		.bar[MTHCA_BAR_UAR] = {IH_UAR_BAR_SIZE, true, true},
		.intx = true,
		.msix = {IH_VECTORS, MTHCA_BAR_REGS, MSIX_TABLE, MSIX_PBA},
		.express = true,
		.link_gen = 1,
		.link_width = 8,
	};
	return card;
}

static bool
take_turn(void *opaque)
{
	struct ih *card = opaque;
	uint64_t next;
	bool more;

	if (ih_halted(card))
		return false;
	/* Acknowledgements that have come count before any timeout. */
	eng_roce_flush(&card->wire.port);
	eng_worker_tick(&card->worker, rnic_now_ns());
	more = eng_worker_run(&card->worker);
	next = rnic_timers_next(&card->worker.timers);
	if (next != RNIC_NEVER)
		rnic_loop_set_timer(emu_loop(card->dev), &card->wake, next);
	return more;
}

static const struct emu_option options[] = {
	LAN_OPTION,
	{"wait-for-sm", NULL, "the port stays in INIT until a subnet manager activates it"},
	EMU_INJECT_OPTION,
	{NULL, NULL, NULL},
};

const struct emu_card infinihost_card = {
	.name = "infinihost",
	.summary = "Mellanox InfiniHost III Ex, mem-free: InfiniBand, one port",
	.options = options,
	.create = create,
	.destroy = destroy,
	.reset = ih_reset,
	.bar_read = ih_bar_read,
	.bar_write = ih_bar_write,
	.poll = take_turn,
};
