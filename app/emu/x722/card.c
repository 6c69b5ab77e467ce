/* SPDX-License-Identifier: BSD-3-Clause
 * The card as the server sees it, and the registers that are the X722's own.
 */

#include "base/text.h"
#include "x722.h"

#define FCOE_FILTERS 4096 /* Linux sizes the protocol engine's filters only if these fit */
#define VF_VECTORS   4

static void
preset(struct intel *card)
{
	uint8_t *vsi = x722_chip(card)->vsi;

	INTEL_REG(card, I40E_PFLAN_QALLOC) = IRDMA_MASK(I40E_PFLAN_QALLOC_VALID) |
					     IRDMA_SET(I40E_PFLAN_QALLOC_LASTQ, INTEL_QUEUES - 1);
	INTEL_REG(card, I40E_GLPCI_CNF2) = IRDMA_SET(I40E_GLPCI_CNF2_MSI_X_PF_N, INTEL_VECTORS) |
					   IRDMA_SET(I40E_GLPCI_CNF2_MSI_X_VF_N, VF_VECTORS);
	INTEL_REG(card, I40E_PRTGL_SAH) = IRDMA_SET(I40E_PRTGL_SAH_MFS, ICE_MAX_FRAME_SIZE);
	INTEL_REG(card, I40E_GLQF_FDEVICTENA1) = I40E_FDEVICT_PCTYPE_DEFAULT;
	INTEL_REG(card, I40E_GLHMC_LANQMAX) = INTEL_QUEUES;
	INTEL_REG(card, I40E_GLHMC_LANTXOBJSZ) = rte_log2_u32(I40E_HMC_OBJ_SIZE_TXQ);
	INTEL_REG(card, I40E_GLHMC_LANRXOBJSZ) = rte_log2_u32(I40E_HMC_OBJ_SIZE_RXQ);
	INTEL_REG(card, I40E_GLHMC_FCOEFMAX) = FCOE_FILTERS;
	for (unsigned int tc = 0; tc < I40E_MAX_TRAFFIC_CLASS; tc++)
		irdma_put(vsi, I40E_VSI_QS_HANDLE(tc),
			  tc == 0 ? X722_QS_HANDLE : I40E_VSI_QS_HANDLE_INVALID);
}

static void
raise_cause(struct intel *card, uint32_t cause)
{
	INTEL_REG(card, I40E_PFINT_ICR0) |= cause;
	if (!(INTEL_REG(card, I40E_PFINT_ICR0_ENA) & cause))
		return;
	INTEL_REG(card, I40E_PFINT_ICR0) |= IRDMA_MASK(I40E_PFINT_ICR0_INTEVENT);
	intel_raise(card, 0);
}

static void
alert(struct intel *card, bool admin_event)
{
	raise_cause(card, admin_event ? IRDMA_MASK(I40E_PFINT_ICR0_ADMINQ)
				      : IRDMA_MASK(I40E_PFINT_ICR0_PE_CRITERR));
}

static void
write_segment(struct intel *card, uint32_t command)
{
	uint32_t entry[] = {htole32(command), 0, htole32(INTEL_REG(card, I40E_PFHMC_SDDATALOW)),
			    htole32(INTEL_REG(card, I40E_PFHMC_SDDATAHIGH))};
	uint32_t index = IRDMA_GET(IRDMA_PFHMC_SDCMD_PMSDIDX, command);

	emu_trace(card->dev, "reg PFHMC_SDCMD pmsdidx=%u pmsdvalid=%" PRIu64, index,
		  irdma_get(entry, IRDMA_PFHMC_SDDATALOW_PMSDVALID));
	if (index >= PE_SEGMENTS || !IRDMA_GET(IRDMA_PFHMC_SDCMD_PMSDWR, command) ||
	    irdma_get(entry, IRDMA_PFHMC_SDDATALOW_PMSDBPCOUNT) != IRDMA_HMC_PD_CNT_IN_SD)
		emu_fault(card->dev, "PFHMC_SDCMD has a malformed entry for segment %u", index);
	else
		memcpy(x722_chip(card)->segments[index], entry, sizeof(entry));
}

static bool
read_context(struct intel *card, unsigned int queue, uint32_t base, uint32_t count, void *context,
	     size_t size)
{
	uint64_t offset = (uint64_t)INTEL_REG(card, base) * IRDMA_FPM_BASE_UNIT + queue * size;
	uint64_t address;

	if (!(card->chip->steps & INTEL_LEFT_PXE))
		return PE_REFUSE(card, "a LAN queue is enabled before CLEAR_PXE_MODE");
	if (queue >= INTEL_REG(card, count))
		return PE_REFUSE(card, "LAN queue %u has no context in the HMC", queue);
	return pe_hmc_address(card->dev, x722_chip(card)->segments, offset, "LAN", &address) &&
	       emu_dma_read(card->dev, address, context, size) == 0;
}

static bool
start_rxq(struct intel *card, unsigned int queue)
{
	uint8_t context[I40E_HMC_OBJ_SIZE_RXQ];

	return read_context(card, queue, I40E_GLHMC_LANRXBASE(0), I40E_GLHMC_LANRXCNT(0), context,
			    sizeof(context)) &&
	       intel_start_rxq(card, queue, context);
}

static bool
start_txq(struct intel *card, unsigned int queue)
{
	uint8_t context[I40E_HMC_OBJ_SIZE_TXQ];
	struct intel_txq txq = {0};

	if (!read_context(card, queue, I40E_GLHMC_LANTXBASE(0), I40E_GLHMC_LANTXCNT(0), context,
			  sizeof(context)))
		return false;
	pe_trace(card->dev, "reg", &x722_txq_context, context, sizeof(context));
	if (INTEL_REG(card, I40E_QTX_CTL(queue)) != I40E_QTX_CTL_PF_QUEUE ||
	    !(x722_chip(card)->allowed_txqs >> queue & 1) ||
	    !irdma_get(context, I40E_TXQ_CTX_NEW_CONTEXT) ||
	    irdma_get(context, I40E_TXQ_CTX_RDYLIST) != X722_QS_HANDLE)
		return PE_REFUSE(card,
				 "transmit queue %u needs QTX_CTL, CLEAR_QDIS, NEW_CONTEXT and its "
				 "VSI's queue set",
				 queue);
	txq.base = irdma_get(context, I40E_TXQ_CTX_BASE) * ICE_LAN_UNIT;
	txq.entries = irdma_get(context, I40E_TXQ_CTX_QLEN);
	if (irdma_get(context, I40E_TXQ_CTX_HEAD_WB_ENA))
		txq.head_address = irdma_get(context, I40E_TXQ_CTX_HEAD_WB_ADDR);
	return intel_start_txq(card, queue, &txq);
}

/* Its two commands do not read back. */
static void
prepare_txq(struct intel *card, uint32_t value)
{
	uint64_t queue = IRDMA_GET(I40E_TXPRE_QDIS_QINDX, value);
	uint64_t bit = queue < INTEL_QUEUES ? UINT64_C(1) << queue : 0;

	INTEL_REG(card, I40E_GLLAN_TXPRE_QDIS(0)) = queue;
	if (IRDMA_GET(I40E_TXPRE_QDIS_SET_QDIS, value))
		x722_chip(card)->allowed_txqs &= ~bit;
	else if (IRDMA_GET(I40E_TXPRE_QDIS_CLEAR_QDIS, value))
		x722_chip(card)->allowed_txqs |= bit;
}

static void
write_register(struct intel *card, uint32_t offset, uint32_t value)
{
	struct intel_chip *chip = card->chip;
	unsigned int index;

	if (offset == I40E_PFINT_DYN_CTL0) {
		intel_control_vector(card, 0, value);
	} else if (intel_is_among(offset, I40E_PFINT_DYN_CTLN(1), INTEL_VECTORS - 1, &index)) {
		intel_control_vector(card, index + 1, value);
	} else if (intel_is_among(offset, QRX_CTRL(0), INTEL_QUEUES, &index)) {
		intel_switch_queue(card, offset, index, &chip->rxqs[index].entries, start_rxq);
	} else if (intel_is_among(offset, I40E_QTX_ENA(0), INTEL_QUEUES, &index)) {
		intel_switch_queue(card, offset, index, &chip->txqs[index].entries, start_txq);
	} else if (offset == I40E_GLLAN_TXPRE_QDIS(0)) {
		prepare_txq(card, value);
	} else if (offset == I40E_PFHMC_SDCMD) {
		write_segment(card, value);
	} else if (offset == I40E_GLGEN_RTRIG && value != 0) {
		/* The PF reset with which a driver answers this does the rest. */
		INTEL_REG(card, offset) = 0;
		raise_cause(card, IRDMA_MASK(I40E_PFINT_ICR0_GRST));
	}
}

/* The VSI receives on its first queue. */
static void
receive(void *opaque, const uint8_t *frame, size_t length)
{
	struct intel *card = opaque;
	const uint8_t *vsi = x722_chip(card)->vsi;
	uint8_t done[ICE_RX_DESC_SIZE] = {0};
	struct rnic_eth eth;

	if (intel_hears(card, frame, length, &eth) && x722_steers(card, eth.dst))
		intel_deliver(card, irdma_get(vsi, I40E_VSI_FIRST_QUEUE), frame, length,
			      irdma_get(vsi, I40E_VSI_PVLAN_EMOD) != I40E_VSI_PVLAN_EMOD_NOTHING,
			      done);
}

static const struct intel_model model = {
	.pci = {.device = I40E_DEV_ID_SFP_X722, .revision = 9},
	.card_size = sizeof(struct x722),
	.chip_size = sizeof(struct x722_chip),
	.bar_size = 4 << 20,
	.default_frame = ICE_MAX_FRAME_SIZE,
	.regs.pf_control = I40E_PFGEN_CTRL,
	.regs.other_causes = I40E_PFINT_ICR0,
	.regs.txq_head = I40E_QTX_HEAD(0),
	.regs.txq_tail = I40E_QTX_TAIL(0),
	.regs.txq_interrupt = I40E_QINT_TQCTL(0),
	.regs.rxq_tail = I40E_QRX_TAIL(0),
	.regs.rxq_interrupt = I40E_QINT_RQCTL(0),
	.regs.ceq_interrupt = I40E_PFINT_CEQCTL(0),
	.regs.doorbell_page = I40IW_DB_ADDR_OFFSET,
	INTEL_PE_REGISTERS(I40E_),
	.vector = I40E_INT_CTL_MSIX_INDX,
	.link_events = I40E_AQC_LSE,
	.rx_length = I40E_RXD_PKT_LEN,
	.rx_tag = I40E_RXD_L2TAG1,
	.rx_has_tag = I40E_RXD_L2TAG1P,
	.commands = x722_commands,
	.layouts = x722_admin_layouts,
	.lan_ops = {receive, x722_syn, x722_accepted},
	.preset = preset,
	.write_register = write_register,
	.alert = alert,
	.describe_link = x722_describe_link,
	.start_rdma = x722_start_rdma,
	.stop_rdma = x722_stop_rdma,
	.run_rdma = x722_run_rdma,
};

/* Returns how many positive numbers the option has, or -1 if it is no such list. */
static int
read_numbers(const char *text, const char *separator, uint64_t *numbers, int most)
{
	char copy[256], *rest = copy;
	int count = 0;

	if (text == NULL)
		return 0;
	if (snprintf(copy, sizeof(copy), "%s", text) >= (int)sizeof(copy))
		return -1;
	for (; rest != NULL; count++)
		if (count == most ||
		    !rnic_parse_number(strsep(&rest, separator), &numbers[count]) ||
		    numbers[count] == 0)
			return -1;
	return count;
}

static bool
read_options(struct x722 *card, struct emu_dev *dev)
{
	const char *split = emu_option(dev, "split"), *drop = emu_option(dev, "drop");
	uint64_t range[2] = {0};
	int count = read_numbers(split, "-", range, RTE_DIM(range));

	if (count < 0 || (count == 2 && range[0] > range[1])) {
		emu_error(dev, "--split takes BYTES or FIRST-LAST, each from 1, not \"%s\"", split);
		return false;
	}
	card->segment_size = count == 1 ? range[0] : UINT16_MAX;
	card->first_cut = count == 2 ? range[0] : UINT64_MAX;
	card->last_cut = range[1];
	if (read_numbers(drop, ",", card->drops, X722_MAX_DROPS) >= 0)
		return true;
	emu_error(dev, "--drop takes up to %d numbers of frames, each from 1, not \"%s\"",
		  X722_MAX_DROPS, drop);
	return false;
}

static void *
create(struct emu_dev *dev, struct emu_pci *pci)
{
	struct intel *card = intel_create(dev, pci, &model);

	if (card == NULL || read_options(container_of(card, struct x722, intel), dev))
		return card;
	intel_destroy(card);
	return NULL;
}

static const struct emu_option options[] = {
	LAN_OPTION,
	{"split", "BYTES|FIRST-LAST",
	 "cut arriving FPDUs into segments, or at each offset in turn"},
	{"drop", "N,...", "lose these frames of the ILQ, counting both directions"},
	INTEL_NO_RDMA_OPTION,
	EMU_INJECT_OPTION,
	{NULL, NULL, NULL},
};

const struct emu_card x722_card = {
	.name = "x722",
	.summary = "Intel X722: iWARP, one port",
	.options = options,
	.create = create,
	.destroy = intel_destroy,
	.reset = intel_reset,
	.bar_read = intel_bar_read,
	.bar_write = intel_bar_write,
	.poll = intel_take_turn,
};
