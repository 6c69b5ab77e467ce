/* SPDX-License-Identifier: BSD-3-Clause
 * The card as the server sees it, and the registers that are the E810's own.
 */

#include "e810.h"

#define FLOW_DIRECTOR_SIZE 0x800080 /* 128 guaranteed filters, and as many shared */

static void
preset(struct intel *card)
{
	INTEL_REG(card, GLQF_FD_SIZE) = FLOW_DIRECTOR_SIZE;
	e810_scheduler_preset(card);
}

static void
alert(struct intel *card, bool admin_event)
{
	if (admin_event) {
		intel_interrupt(card, PFINT_FW_CTL);
		return;
	}
	INTEL_REG(card, PFINT_OICR) |= IRDMA_MASK(PFINT_OICR_PE_CRITERR);
	if (INTEL_REG(card, PFINT_OICR) & INTEL_REG(card, PFINT_OICR_ENA))
		intel_interrupt(card, PFINT_OICR_CTL);
}

bool
e810_start_txq(struct intel *card, unsigned int queue, const uint8_t *context)
{
	struct intel_txq txq = {.base = irdma_get(context, ICE_TLAN_CTX_BASE) * ICE_LAN_UNIT,
				.entries = irdma_get(context, ICE_TLAN_CTX_QLEN)};

	if (e810_vsi(card, irdma_get(context, ICE_TLAN_CTX_SRC_VSI)) == NULL ||
	    irdma_get(context, ICE_TLAN_CTX_VMVF_TYPE) != ICE_TLAN_CTX_VMVF_TYPE_PF)
		return PE_REFUSE(card, "a transmit queue needs a VSI of the PF");
	return intel_start_txq(card, queue, &txq);
}

static uint32_t
descriptor_format(const struct intel *card, unsigned int queue)
{
	return IRDMA_GET(QRXFLXP_CNTXT_RXDID_IDX, INTEL_REG(card, QRXFLXP_CNTXT(queue)));
}

static bool
start_rxq(struct intel *card, unsigned int queue)
{
	uint32_t context[ICE_RXQ_CTX_SIZE_DWORDS];

	for (unsigned int i = 0; i < ICE_RXQ_CTX_SIZE_DWORDS; i++)
		context[i] = htole32(INTEL_REG(card, QRX_CONTEXT(i, queue)));
	if (!irdma_get(context, ICE_RLAN_CTX_DSIZE) ||
	    descriptor_format(card, queue) < ICE_RXDID_FLEX_NIC)
		return PE_REFUSE(card, "receive queue %u needs flexible descriptors of 32 bytes",
				 queue);
	return intel_start_rxq(card, queue, context);
}

static void
write_register(struct intel *card, uint32_t offset, uint32_t value)
{
	unsigned int index;

	if (intel_is_among(offset, GLINT_DYN_CTL(0), INTEL_VECTORS, &index))
		intel_control_vector(card, index, value);
	else if (intel_is_among(offset, QRX_CTRL(0), INTEL_QUEUES, &index))
		intel_switch_queue(card, offset, index, &card->chip->rxqs[index].entries,
				   start_rxq);
}

/* A VSI receives on its first queue. */
static void
receive(void *opaque, const uint8_t *frame, size_t length)
{
	uint8_t done[ICE_RX_DESC_SIZE] = {0};
	struct intel *card = opaque;
	struct rnic_eth eth;
	const uint8_t *vsi;
	unsigned int queue;

	if (!intel_hears(card, frame, length, &eth) || (vsi = e810_steer(card, eth.dst)) == NULL)
		return;
	if (card->pe != NULL && irdma_get(vsi, ICE_VSI_Q_OPT_PE_FLTR_EN) &&
	    e810_roce_receive(e810_rdma_of(card->pe), frame, length))
		return;
	queue = irdma_get(vsi, ICE_VSI_FIRST_RXQ);
	irdma_put(done, ICE_RXD_RXDID, descriptor_format(card, queue));
	intel_deliver(card, queue, frame, length,
		      irdma_get(vsi, ICE_VSI_INNER_VLAN_EMODE) != ICE_VSI_VLAN_EMODE_NOTHING, done);
}

static const struct intel_model model = {
	.pci = {.device = ICE_DEV_ID_E810C_QSFP, .revision = 2, .link_gen = 4, .link_width = 16},
	.card_size = sizeof(struct e810),
	.chip_size = sizeof(struct e810_chip),
	.bar_size = 8 << 20,
	.default_frame = 1522,
	.regs.pf_control = PFGEN_CTRL,
	.regs.other_causes = PFINT_OICR,
	.regs.txq_head = QTX_COMM_HEAD(0),
	.regs.txq_tail = QTX_COMM_DBELL(0),
	.regs.txq_interrupt = QINT_TQCTL(0),
	.regs.rxq_tail = QRX_TAIL(0),
	.regs.rxq_interrupt = QINT_RQCTL(0),
	.regs.ceq_interrupt = GLINT_CEQCTL(0),
	.regs.doorbell_page = ICRDMA_DB_ADDR_OFFSET,
	INTEL_PE_REGISTERS(),
	.vector = ICE_INT_CTL_MSIX_INDX,
	.link_events = ICE_AQC_LSE,
	.rx_length = ICE_RXD_PKT_LEN,
	.rx_tag = ICE_RXD_L2TAG1,
	.rx_has_tag = ICE_RXD_L2TAG1P,
	.commands = e810_commands,
	.layouts = e810_admin_layouts,
	.lan_ops = {.frame = receive},
	.preset = preset,
	.write_register = write_register,
	.alert = alert,
	.describe_link = e810_describe_link,
	.start_rdma = e810_start_rdma,
	.stop_rdma = e810_stop_rdma,
	.run_rdma = e810_run_rdma,
};

static void *
create(struct emu_dev *dev, struct emu_pci *pci)
{
	const char *package = emu_option(dev, "write-ddp");

	if (package != NULL && !e810_write_package(dev, package))
		return NULL;
	return intel_create(dev, pci, &model);
}

static void
reset(void *opaque)
{
	e810_of(opaque)->has_package = false;
	memset(e810_of(opaque)->package, 0, ICE_META_SIZE);
	intel_reset(opaque);
}

static const struct emu_option options[] = {
	LAN_OPTION,
	LAN_TAP_OPTION,
	{"write-ddp", "FILE", "first write a DDP package that this card takes"},
	INTEL_NO_RDMA_OPTION,
	EMU_INJECT_OPTION,
	{NULL, NULL, NULL},
};

const struct emu_card e810_card = {
	.name = "e810",
	.summary = "Intel E810-C: RoCEv2, one port",
	.options = options,
	.create = create,
	.destroy = intel_destroy,
	.reset = reset,
	.bar_read = intel_bar_read,
	.bar_write = intel_bar_write,
	.poll = intel_take_turn,
};
