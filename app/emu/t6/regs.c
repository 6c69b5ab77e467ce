/* SPDX-License-Identifier: BSD-3-Clause
 * BAR0 and BAR2. A register that is not named here is plain storage.
 */

#include <rte_bitops.h>

#include "t6.h"

#define MAILBOX_DATA PF_REG(CXGB4_UNIFIED_PF, CIM_PF_MAILBOX_DATA_A)
#define MAILBOX_CTRL PF_REG(CXGB4_UNIFIED_PF, CIM_PF_MAILBOX_CTRL_A)
#define OUR_NIBBLE   SGE_PF_NIBBLE(CXGB4_UNIFIED_PF)
#define FLASH_ID     0x150201 /* a Spansion S25FL032P, of 4 MiB */

void
t6_regs_preset(struct t6 *card)
{
	/* 1492 is there because Linux's cold start replaces it. */
	static const uint32_t mtus[NMTUS] = {88,   256,  512,  576,  808,  1024, 1280, 1492,
					     1500, 2002, 2048, 4096, 4352, 8192, 9000, 9600};
	bool t5 = t6_is_t5(card);

	memcpy(card->chip.mtus, mtus, sizeof(mtus));
	card->chip.tp_pio[0] = TP_FT_FCOE | TP_FT_PORT | TP_FT_VLAN | TP_FT_PROTOCOL;
	*t6_reg(card, PL_WHOAMI_A) =
		t5 ? T4_SET(SOURCEPF, CXGB4_UNIFIED_PF) : T4_SET(T6_SOURCEPF, CXGB4_UNIFIED_PF);
	*t6_reg(card, PL_INT_ENABLE_A) = PL_INT_CIM;
	*t6_reg(card, MPS_CMN_CTL_A) = T4_SET(NUMPORTS, rte_log2_u32(T6_PORTS));
	*t6_reg(card, SGE_CONTROL_A) = RXPKTCPLMODE;
	*t6_reg(card, SGE_CONM_CTRL_A) =
		t5 ? T4_SET(EGRTHRESHOLDPACKING, 4) : T4_SET(T6_EGRTHRESHOLDPACKING, 4);
	*t6_reg(card, SGE_FL_BUFFER_SIZE_A(2)) = 1536;
	*t6_reg(card, SGE_FL_BUFFER_SIZE_A(3)) = 9216;
	*t6_reg(card, LE_DB_CONFIG_A) = ASLIPCOMPEN;
	*t6_reg(card, LE_DB_ACTIVE_TABLE_START_INDEX_A) = card->tids.first;
}

void
t6_regs_preset_host(struct t6 *card)
{
	*t6_reg(card, SGE_HOST_PAGE_SIZE_A) =
		T4_SET(OUR_NIBBLE, T4_MIN_PAGE_SHIFT - SGE_HOST_PAGE_SHIFT);
	*t6_reg(card, SGE_FL_BUFFER_SIZE_A(0)) = 1U << T4_MIN_PAGE_SHIFT;
	*t6_reg(card, SGE_CONTROL_A) |= T4_SET(PKTSHIFT, 2);
	*t6_reg(card, SGE_CONTROL2_A) = T4_SET(INGPACKBOUNDARY, 1);
}

unsigned int
t6_page_shift(struct t6 *card)
{
	return T4_GET(OUR_NIBBLE, *t6_reg(card, SGE_HOST_PAGE_SIZE_A)) + SGE_HOST_PAGE_SHIFT;
}

void
t6_interrupt(struct t6 *card, unsigned int vector)
{
	if (emu_irq_mode(card->dev) == EMU_IRQ_INTX)
		emu_intx_set(card->dev, true);
	else
		emu_irq_raise(card->dev, vector);
}

/* The flash is erased but for the start of the firmware's header. */
static uint8_t
flash_byte(const struct t6 *card, uint32_t address)
{
	uint32_t chip = t6_is_t5(card) ? FW_HDR_CHIP_T5 : FW_HDR_CHIP_T6;
	const __be32 header[32] = {htobe32(chip << 16), htobe32(T6_FW_VERSION),
				   htobe32(T6_TP_VERSION)};

	if (!t6_in_range(address, FLASH_FW_START, sizeof(header)))
		return 0xff;
	return ((const uint8_t *)header)[address - FLASH_FW_START];
}

static void
flash_transfer(struct t6 *card, uint32_t op)
{
	struct t6_chip *chip = &card->chip;
	uint32_t *data = t6_reg(card, SF_DATA_A);

	if (op & SF_OP_WRITE) {
		/* A fast read gives one dummy byte first. */
		chip->flash_command = *data & 0xff;
		chip->flash_address = (__builtin_bswap32(*data) & 0xffffff) - 1;
	} else if (chip->flash_command == SF_RD_ID) {
		*data = FLASH_ID;
	} else {
		*data = 0;
		for (uint32_t i = 0; i <= T4_GET(SF_BYTECNT, op); i++)
			*data = *data << 8 | flash_byte(card, chip->flash_address++);
	}
}

static void
run_mailbox(struct t6 *card)
{
	uint32_t *data = t6_reg(card, MAILBOX_DATA);
	union t6_command cmd;

	for (size_t i = 0; i < RTE_DIM(cmd.words); i++)
		cmd.words[i] = htobe64((uint64_t)data[2 * i + 1] << 32 | data[2 * i]);
	*t6_reg(card, MAILBOX_CTRL) = MBMSGVALID | MBOX_OWNER_FW;
	if (!t6_firmware_run(card, &cmd))
		return;
	for (size_t i = 0; i < RTE_DIM(cmd.words); i++) {
		data[2 * i] = (uint32_t)be64toh(cmd.words[i]);
		data[2 * i + 1] = be64toh(cmd.words[i]) >> 32;
	}
	*t6_reg(card, MAILBOX_CTRL) = MBMSGVALID | MBOX_OWNER_DRV;
}

static void
write_mailbox_control(struct t6 *card, uint32_t value)
{
	uint32_t *control = t6_reg(card, MAILBOX_CTRL);
	uint32_t owner = T4_GET(MBOWNER, *control);

	if (value != (MBMSGVALID | MBOX_OWNER_FW))
		*control = owner == MBOX_OWNER_FW ? *control : MBOX_OWNER_NONE;
	else if (owner == MBOX_OWNER_DRV)
		run_mailbox(card);
	else
		emu_fault(card->dev, "a command is sent in a mailbox that the driver does not own");
}

static uint32_t *
tp_pio(struct t6 *card)
{
	uint32_t index = *t6_reg(card, TP_PIO_ADDR_A) - TP_VLAN_PRI_MAP_A;

	return index < RTE_DIM(card->chip.tp_pio) ? &card->chip.tp_pio[index]
						  : t6_reg(card, TP_PIO_DATA_A);
}

static uint32_t
read_register(struct t6 *card, uint32_t address)
{
	uint32_t *reg = address == TP_PIO_DATA_A ? tp_pio(card) : t6_reg(card, address);

	if (address == MAILBOX_CTRL && T4_GET(MBOWNER, *reg) == MBOX_OWNER_NONE)
		*reg = MBOX_OWNER_DRV;
	return *reg;
}

static void
write_register(struct t6 *card, uint32_t address, uint32_t value)
{
	switch (address) {
	case MAILBOX_CTRL:
		write_mailbox_control(card, value);
		break;
	case MYPF_REG(SGE_PF_KDOORBELL_A):
		if (!t6_halted(card))
			t6_doorbell(card, T4_GET(DB_QID, value), T4_GET(DB_PIDX, value));
		break;
	case MYPF_REG(SGE_PF_GTS_A):
		if (!t6_halted(card))
			t6_gts(card, T4_GET(GTS_INGRESSQID, value), value);
		break;
	case MYPF_REG(PCIE_PF_CLI_A):
		emu_intx_set(card->dev, false);
		break;
	case SF_OP_A:
		flash_transfer(card, value);
		break;
	case TP_MTU_TABLE_A:
		if (T4_GET(MTUINDEX, value) == T4_MAX(MTUINDEX))
			*t6_reg(card, address) = card->chip.mtus[value % NMTUS];
		else
			card->chip.mtus[T4_GET(MTUINDEX, value) % NMTUS] = value & ~MTUINDEX;
		break;
	case TP_PIO_DATA_A:
		*tp_pio(card) = value;
		break;
	case PL_INT_CAUSE_A:
	case CIM_HOST_INT_CAUSE_A:
		*t6_reg(card, address) &= ~value;
		break;
	case PL_WHOAMI_A:
	case PCIE_FW_A:
		break;
	default:
		*t6_reg(card, address) = value;
	}
}

/* The inverse of t4_hw.c's t4_bar2_sge_qregs(). */
static void
write_doorbell_page(struct t6 *card, uint32_t offset, unsigned int size, uint32_t value)
{
	uint32_t reg = offset % SGE_UDB_SIZE, shift = t6_page_shift(card);
	uint32_t density = T4_GET(
		OUR_NIBBLE, *t6_reg(card, reg == SGE_UDB_GTS ? SGE_INGRESS_QUEUES_PER_PAGE_PF_A
							     : SGE_EGRESS_QUEUES_PER_PAGE_PF_A));
	uint32_t first = offset >> shift << density;
	uint32_t segment = offset % (1U << shift) / SGE_UDB_SIZE;
	uint32_t named = reg == SGE_UDB_GTS         ? T4_GET(GTS_INGRESSQID, value)
			 : reg == SGE_UDB_KDOORBELL ? T4_GET(DB_QID, value)
						    : 0;

	if ((segment != 0 && named != 0) || (segment + named) >> density != 0)
		emu_fault(card->dev, "BAR2 offset %#x with queue id %u names no queue of its page",
			  offset, named);
	else if (reg >= SGE_UDB_WCDOORBELL)
		t6_push(card, first + segment, size);
	else if (reg == SGE_UDB_KDOORBELL && size == sizeof(value))
		t6_doorbell(card, first + segment + named, T4_GET(DB_PIDX, value));
	else if (reg == SGE_UDB_GTS && size == sizeof(value))
		t6_gts(card, first + segment + named, value);
	else
		emu_fault(card->dev, "a write of %u bytes at BAR2 offset %#x is no doorbell", size,
			  offset);
}

static bool
is_register_access(struct t6 *card, unsigned int bar, uint64_t offset, unsigned int size)
{
	if (bar == T4_BAR_REGS && size < sizeof(uint32_t))
		emu_fault(card->dev, "an access of %u bytes to register %#" PRIx64, size, offset);
	return bar == T4_BAR_REGS && size >= sizeof(uint32_t);
}

uint64_t
t6_bar_read(void *opaque, unsigned int bar, uint64_t offset, unsigned int size)
{
	struct t6 *card = opaque;
	uint64_t value;

	if (card->chip.removed)
		return UINT64_MAX;
	if (!is_register_access(card, bar, offset, size))
		return 0;
	value = read_register(card, offset);
	if (size == sizeof(value))
		value |= (uint64_t)read_register(card, offset + sizeof(uint32_t)) << 32;
	return value;
}

void
t6_bar_write(void *opaque, unsigned int bar, uint64_t offset, unsigned int size, uint64_t value)
{
	struct t6 *card = opaque;

	if (bar == T4_BAR_DOORBELLS && !t6_halted(card)) {
		write_doorbell_page(card, offset, size, value);
	} else if (!card->chip.removed && is_register_access(card, bar, offset, size)) {
		write_register(card, offset, value);
		if (size == sizeof(value))
			write_register(card, offset + sizeof(uint32_t), value >> 32);
	}
}
