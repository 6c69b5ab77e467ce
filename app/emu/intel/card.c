/* SPDX-License-Identifier: BSD-3-Clause
 * The card as the server sees it.
 */

#include "intel.h"

#define MSIX_BAR_SIZE   0x10000
#define MSIX_PBA_OFFSET 0x8000

bool
intel_start_rdma(struct intel *card, uint64_t cqp_context)
{
	if (card->pe != NULL || card->lacks_rdma)
		return PE_REFUSE(card, "%s",
				 card->lacks_rdma ? "the CQP is created on a board without RDMA"
						  : "a second CQP is created");
	card->pe = card->model->start_rdma(card);
	if (pe_create_cqp(card->pe, cqp_context))
		return true;
	intel_stop_rdma(card);
	return false;
}

void
intel_stop_rdma(struct intel *card)
{
	if (card->pe != NULL)
		card->model->stop_rdma(card->pe);
	card->pe = NULL;
}

static void
free_function(struct intel *card)
{
	intel_stop_rdma(card);
	free(card->chip);
	free(card->regs);
}

void
intel_reset_function(struct intel *card)
{
	free_function(card);
	card->chip = emu_alloc(card->dev, card->model->chip_size);
	card->regs = emu_alloc(card->dev, card->model->bar_size);
	intel_preset_registers(card);
	card->model->preset(card);
}

void
intel_reset(void *opaque)
{
	struct intel *card = opaque;

	card->board = (struct intel_board){.max_frame = card->model->default_frame};
	memcpy(card->board.mac, card->mac, RNIC_MAC_SIZE);
	intel_reset_function(card);
}

void
intel_destroy(void *opaque)
{
	struct intel *card = opaque;

	free_function(card);
	emu_inject_fini(&card->injector);
	if (card->lan != NULL)
		lan_close(card->lan);
	free(card);
}

static void
inject(struct emu_injector *injector, enum emu_injection_kind kind)
{
	struct intel *card = container_of(injector, struct intel, injector);

	if (kind == EMU_INJECT_LINK_DOWN || kind == EMU_INJECT_LINK_UP) {
		intel_change_link(card, &card->cable_out, kind == EMU_INJECT_LINK_DOWN);
		return;
	}
	card->board.removed |= kind == EMU_INJECT_REMOVE;
	card->chip->halted = true;
	if (card->pe != NULL)
		card->pe->halted = true;
	INTEL_REG(card, PF_FW_ATQLEN) |= IRDMA_MASK(PF_FW_LEN_CRIT);
	INTEL_REG(card, PF_FW_ARQLEN) |= IRDMA_MASK(PF_FW_LEN_CRIT);
	card->model->alert(card, false);
}

struct intel *
intel_create(struct emu_dev *dev, struct emu_pci *pci, const struct intel_model *model)
{
	struct intel *card = emu_alloc(dev, model->card_size);

	card->model = model;
	card->dev = dev;
	card->lacks_rdma = emu_option(dev, "no-rdma") != NULL;
	if (!emu_inject_init(&card->injector, dev, inject) ||
	    (card->lan = lan_open(dev, &model->lan_ops, card)) == NULL) {
		intel_destroy(card);
		return NULL;
	}
	lan_mac(card->lan, 0, card->mac);
	intel_reset(card);
	*pci = model->pci;
	pci->vendor = pci->subsystem_vendor = ICE_VENDOR_ID;
	pci->class_code = 0x020000;
	pci->bar[ICE_BAR_REGS] = (struct emu_bar){model->bar_size, true, true};
	pci->bar[ICE_BAR_MSIX] = (struct emu_bar){MSIX_BAR_SIZE, true, true};
	pci->msix.vectors = INTEL_VECTORS;
	pci->msix.bar = ICE_BAR_MSIX;
	pci->msix.pba_offset = MSIX_PBA_OFFSET;
	pci->express = pci->flr = true;
	return card;
}

bool
intel_take_turn(void *opaque)
{
	struct intel *card = opaque;

	return card->pe != NULL && !card->chip->halted && card->model->run_rdma(card->pe);
}
