/* SPDX-License-Identifier: BSD-3-Clause
 * The firmware's mailbox: the order of bring-up, and the commands that concern the whole card.
 */

#include "t6.h"

#define QUEUES_PER_4K_SHIFT 3
#define MAX_HOST_PAGE_SHIFT 16

static const char *const next_step[] = {
	[T6_POWERED] = "RESET",
	[T6_WAS_RESET] = "CAPS_CONFIG with READ",
	[T6_CAPS_READ] = "CAPS_CONFIG with WRITE",
	[T6_CAPS_WRITTEN] = "INITIALIZE",
};

static int
refuse_as_early(struct t6 *card, const char *command)
{
	return T6_REFUSE(card, EPERM, "%s before %s", command, next_step[card->chip.stage]);
}

static void
greet(struct t6 *card)
{
	card->chip.greeted = true;
	*t6_reg(card, PCIE_FW_A) |= PCIE_FW_MASTER_VLD | T4_SET(PCIE_FW_MASTER, CXGB4_UNIFIED_PF);
}

/* The density is chosen so that every queue's doorbell is within BAR2 at any page size. */
static void
finish_initialising(struct t6 *card)
{
	uint32_t density = T4_SET(SGE_PF_NIBBLE(CXGB4_UNIFIED_PF),
				  t6_page_shift(card) - T4_MIN_PAGE_SHIFT + QUEUES_PER_4K_SHIFT);

	*t6_reg(card, SGE_EGRESS_QUEUES_PER_PAGE_PF_A) = density;
	*t6_reg(card, SGE_INGRESS_QUEUES_PER_PAGE_PF_A) = density;
	*t6_reg(card, PCIE_FW_A) |= PCIE_FW_INIT;
	card->chip.stage = T6_INITIALISED;
	t6_rdma_init(card);
}

void
t6_firmware_warm_start(struct t6 *card)
{
	card->chip.ofld_caps = FW_CAPS_CONFIG_OFLD;
	card->chip.rdma_caps = FW_CAPS_CONFIG_RDMA_RDDP | FW_CAPS_CONFIG_RDMA_RDMAC;
	t6_regs_preset_host(card);
	finish_initialising(card);
}

/* What Linux's cim_intr_handler() takes for a crash. Vector 0 is its non-data interrupt. */
void
t6_firmware_crash(struct t6 *card)
{
	*t6_reg(card, PCIE_FW_A) |= PCIE_FW_ERR;
	*t6_reg(card, PL_INT_CAUSE_A) |= PL_INT_CIM;
	*t6_reg(card, CIM_HOST_INT_CAUSE_A) |= TIMER0INT;
	t6_interrupt(card, 0);
}

/* A new driver starts afresh. Only a warm card stays initialised past CLEARINIT. */
static int
hello(struct t6 *card, union t6_command *cmd)
{
	if (card->busy_hellos > 0) {
		card->busy_hellos--;
		return EBUSY;
	}
	if (card->chip.stage == T6_INITIALISED) {
		bool keep =
			card->warm || !GET32(FW_HELLO_CMD_CLEARINIT, cmd->hello.err_to_clearinit);

		t6_reset_chip(card);
		if (keep)
			t6_firmware_warm_start(card);
	}
	greet(card);
	cmd->hello.err_to_clearinit =
		htobe32(T4_SET(FW_HELLO_CMD_INIT, card->chip.stage == T6_INITIALISED) |
			T4_SET(FW_HELLO_CMD_MBMASTER, CXGB4_UNIFIED_PF));
	cmd->hello.fwrev = htobe32(T6_FW_VERSION);
	return 0;
}

static int
bye(struct t6 *card, union t6_command *cmd __rte_unused)
{
	card->chip.greeted = false;
	*t6_reg(card, PCIE_FW_A) &= ~(PCIE_FW_MASTER_VLD | PCIE_FW_MASTER);
	return 0;
}

static int
reset(struct t6 *card, union t6_command *cmd)
{
	if (!GET32(PIORST, cmd->reset.val))
		return T6_REFUSE(card, EINVAL, "RESET without PIORST");
	t6_reset_chip(card);
	greet(card);
	card->chip.stage = T6_WAS_RESET;
	return 0;
}

static int
read_caps(struct t6 *card, struct fw_caps_config_cmd *caps)
{
	struct t6_chip *chip = &card->chip;

	/* The flash holds no configuration file, so a driver falls back on the default one. */
	if (GET32(FW_CAPS_CONFIG_CMD_CFVALID, caps->hdr.lo) &&
	    GET32(FW_CAPS_CONFIG_CMD_MEMTYPE_CF, caps->hdr.lo) == FW_MEMTYPE_CF_FLASH)
		return ENOENT;
	if (chip->stage == T6_WAS_RESET) {
		chip->ofld_caps = FW_CAPS_CONFIG_OFLD;
		chip->rdma_caps = FW_CAPS_CONFIG_RDMA_RDDP | FW_CAPS_CONFIG_RDMA_RDMAC;
		chip->stage = T6_CAPS_READ;
	}
	*caps = (struct fw_caps_config_cmd){.hdr = caps->hdr,
					    .niccaps = htobe16(FW_CAPS_CONFIG_NIC),
					    .ofldcaps = htobe16(chip->ofld_caps),
					    .rdmacaps = htobe16(chip->rdma_caps)};
	return 0;
}

static int
configure_caps(struct t6 *card, union t6_command *cmd)
{
	struct t6_chip *chip = &card->chip;

	if (!GET32(FW_CMD_WRITE, cmd->hdr.hi))
		return read_caps(card, &cmd->caps);
	if (chip->stage < T6_CAPS_READ)
		return refuse_as_early(card, "CAPS_CONFIG with WRITE");
	if (chip->stage == T6_INITIALISED)
		return T6_REFUSE(card, EPERM, "CAPS_CONFIG with WRITE after INITIALIZE");
	chip->ofld_caps &= be16toh(cmd->caps.ofldcaps);
	chip->rdma_caps &= be16toh(cmd->caps.rdmacaps);
	chip->stage = T6_CAPS_WRITTEN;
	return 0;
}

static int
initialize(struct t6 *card, union t6_command *cmd __rte_unused)
{
	unsigned int shift = t6_page_shift(card);

	if (card->chip.stage == T6_INITIALISED)
		return T6_REFUSE(card, EEXIST, "INITIALIZE on firmware that is initialised");
	if (shift < T4_MIN_PAGE_SHIFT || shift > MAX_HOST_PAGE_SHIFT ||
	    *t6_reg(card, SGE_FL_BUFFER_SIZE_A(0)) == 0)
		return T6_REFUSE(card, EPERM,
				 "INITIALIZE before SGE_HOST_PAGE_SIZE and SGE_FL_BUFFER_SIZE0 "
				 "hold the host's page size");
	finish_initialising(card);
	return 0;
}

/* The firmware keeps no log. */
static int
describe_log(struct t6 *card __rte_unused, union t6_command *cmd)
{
	memset(&cmd->words[1], 0, sizeof(*cmd) - sizeof(cmd->hdr));
	return 0;
}

/* Drivers reach what this refuses through the indirect registers. */
static int
load_or_store(struct t6 *card, union t6_command *cmd)
{
	uint32_t index = be32toh(cmd->ldst.addr) - TP_VLAN_PRI_MAP_A;

	if (GET32(FW_LDST_CMD_ADDRSPACE, cmd->hdr.hi) != FW_LDST_ADDRSPC_TP_PIO ||
	    index >= RTE_DIM(card->chip.tp_pio))
		return EINVAL;
	if (GET32(FW_CMD_WRITE, cmd->hdr.hi))
		card->chip.tp_pio[index] = be32toh(cmd->ldst.val);
	cmd->ldst.val = htobe32(card->chip.tp_pio[index]);
	return 0;
}

static int
describe_function(struct t6 *card __rte_unused, union t6_command *cmd)
{
	if (GET32(FW_CMD_WRITE, cmd->hdr.hi))
		return EPERM;
	cmd->pfvf = (struct fw_pfvf_cmd){
		.hdr = cmd->hdr,
		.niqflint_niq = htobe32(T4_SET(FW_PFVF_CMD_NIQFLINT, T6_IQS)),
		.type_to_neq = htobe32(T4_SET(FW_PFVF_CMD_PMASK, (1 << T6_PORTS) - 1) |
				       T4_SET(FW_PFVF_CMD_NEQ, T6_EQS)),
		.tc_to_nexactf = htobe32(T4_SET(FW_PFVF_CMD_NVI, T6_PORTS) |
					 T4_SET(FW_PFVF_CMD_NEXACTF, T6_PORTS * T6_MACS)),
		.r_caps_to_nethctrl = htobe32(T4_SET(FW_PFVF_CMD_NETHCTRL, T6_EQS / 2)),
	};
	return 0;
}

/* The card stores nothing there, but each page must be within its reach. */
static int
take_host_memory(struct t6 *card, union t6_command *cmd)
{
	uint32_t count = GET32(FW_HMA_CMD_NADDR, cmd->hma.naddr_size);
	uint64_t page = (uint64_t)GET32(FW_HMA_CMD_ADDR_SIZE, cmd->hma.addr_size_pkd) << 12;
	uint8_t byte;

	if (card->hma_mib == 0 || GET32(FW_HMA_CMD_SIZE, cmd->hma.naddr_size) != card->hma_mib ||
	    count == 0 || count > RTE_DIM(cmd->hma.phy_address) || page == 0)
		return T6_REFUSE(card, EINVAL,
				 "HMA does not describe the %u MiB that were asked for",
				 card->hma_mib);
	for (uint32_t i = 0; i < count; i++)
		if (emu_dma_read(card->dev, be64toh(cmd->hma.phy_address[i]) + page - 1, &byte, 1))
			return EFAULT;
	return 0;
}

static int
clip_index(const struct t6 *card, const uint8_t ip[16])
{
	for (int i = 0; i < T6_CLIPS; i++)
		if (memcmp(card->chip.clip[i], ip, sizeof(card->chip.clip[i])) == 0)
			return i;
	return -1;
}

bool
t6_clip_has(const struct t6 *card, const struct rnic_addr *addr)
{
	return clip_index(card, addr->ip) >= 0;
}

static int
change_clip(struct t6 *card, union t6_command *cmd)
{
	static const uint8_t unused[16];
	bool adds = GET32(FW_CMD_ALLOC, cmd->hdr.lo);
	int index = clip_index(card, cmd->clip.ip);

	if (adds && index < 0)
		index = clip_index(card, unused);
	if (index < 0)
		return adds ? ENOMEM : ENOENT;
	memcpy(card->chip.clip[index], adds ? cmd->clip.ip : unused, sizeof(unused));
	return 0;
}

static int
run_clock(struct t6 *card, union t6_command *cmd)
{
	if (cmd->ptp.sc == FW_PTP_SC_INIT_TIMER || cmd->ptp.sc == FW_PTP_SC_SET_TIME)
		card->chip.clock_offset = be64toh(cmd->ptp.tm) - rnic_now_ns();
	else if (cmd->ptp.sc == FW_PTP_SC_GET_TIME)
		cmd->ptp.tm = htobe64(card->chip.clock_offset + rnic_now_ns());
	else
		return EOPNOTSUPP;
	return 0;
}

enum {
	BEFORE_HELLO = 1 << 0,
	NAMES_FUNCTION = 1 << 1, /* it has FW_CMD_PFN and FW_CMD_VFN */
};

static const struct command {
	t6_command_fn *run;
	size_t min_size;
	enum t6_stage stage; /* the earliest */
	unsigned int flags;
} commands[] = {
	[FW_HELLO_CMD] = {hello, sizeof(struct fw_hello_cmd), T6_POWERED, BEFORE_HELLO},
	[FW_DEVLOG_CMD] = {describe_log, sizeof(struct fw_devlog_cmd), T6_POWERED, BEFORE_HELLO},
	[FW_BYE_CMD] = {bye, sizeof(struct fw_bare_cmd), T6_POWERED},
	[FW_RESET_CMD] = {reset, sizeof(struct fw_reset_cmd), T6_POWERED},
	[FW_LDST_CMD] = {load_or_store, 16, T6_POWERED},
	[FW_PARAMS_CMD] = {t6_params_cmd, 16, T6_POWERED, NAMES_FUNCTION},
	[FW_CAPS_CONFIG_CMD] = {configure_caps, sizeof(struct fw_caps_config_cmd), T6_WAS_RESET},
	[FW_HMA_CMD] = {take_host_memory, sizeof(struct fw_hma_cmd), T6_CAPS_WRITTEN},
	[FW_INITIALIZE_CMD] = {initialize, sizeof(struct fw_bare_cmd), T6_CAPS_WRITTEN},
	[FW_PFVF_CMD] = {describe_function, 32, T6_INITIALISED, NAMES_FUNCTION},
	[FW_CLIP_CMD] = {change_clip, sizeof(struct fw_clip_cmd), T6_INITIALISED},
	[FW_PTP_CMD] = {run_clock, sizeof(struct fw_ptp_cmd), T6_INITIALISED},
	[FW_IQ_CMD] = {t6_iq_cmd, sizeof(struct fw_iq_cmd), T6_INITIALISED, NAMES_FUNCTION},
	[FW_EQ_CTRL_CMD] = {t6_eq_cmd, sizeof(struct fw_eq_cmd), T6_INITIALISED, NAMES_FUNCTION},
	[FW_EQ_OFLD_CMD] = {t6_eq_cmd, sizeof(struct fw_eq_cmd), T6_INITIALISED, NAMES_FUNCTION},
	[FW_EQ_ETH_CMD] = {t6_eq_cmd, sizeof(struct fw_eq_eth_cmd), T6_INITIALISED, NAMES_FUNCTION},
	[FW_PORT_CMD] = {t6_port_cmd, sizeof(struct fw_port_cmd), T6_INITIALISED},
	[FW_VI_CMD] = {t6_vi_cmd, sizeof(struct fw_vi_cmd), T6_INITIALISED, NAMES_FUNCTION},
	[FW_VI_MAC_CMD] = {t6_vi_mac_cmd, 16, T6_INITIALISED},
	[FW_VI_RXMODE_CMD] = {t6_vi_rxmode_cmd, sizeof(struct fw_vi_rxmode_cmd), T6_INITIALISED},
	[FW_VI_ENABLE_CMD] = {t6_vi_enable_cmd, sizeof(struct fw_vi_enable_cmd), T6_INITIALISED},
	[FW_RSS_IND_TBL_CMD] = {t6_rss_table_cmd, MBOX_LEN, T6_INITIALISED},
	[FW_RSS_VI_CONFIG_CMD] = {t6_rss_config_cmd, 32, T6_INITIALISED},
};

static int
dispatch(struct t6 *card, union t6_command *cmd)
{
	uint32_t hi = be32toh(cmd->hdr.hi), opcode = T4_GET(FW_CMD_OP, hi);
	size_t size = GET32(FW_CMD_LEN16, cmd->hdr.lo) * 16;
	const char *name = t6_command_name(opcode);
	const struct command *command;

	if (opcode >= RTE_DIM(commands) || commands[opcode].run == NULL)
		return T6_REFUSE(card, ENOSYS, "command %#x is unknown to this card", opcode);
	command = &commands[opcode];
	if (!(hi & FW_CMD_REQUEST) || size < command->min_size || size > MBOX_LEN)
		return T6_REFUSE(card, EINVAL, "malformed %s: header %#x, %zu bytes", name, hi,
				 size);
	if (!card->chip.greeted && !(command->flags & BEFORE_HELLO))
		return T6_REFUSE(card, EPERM, "%s before HELLO", name);
	if (card->chip.stage < command->stage)
		return refuse_as_early(card, name);
	if ((command->flags & NAMES_FUNCTION) &&
	    (hi & (FW_CMD_PFN | FW_CMD_VFN)) != T4_SET(FW_CMD_PFN, CXGB4_UNIFIED_PF))
		return T6_REFUSE(card, EPERM, "%s is for another function than PF%d", name,
				 CXGB4_UNIFIED_PF);
	return command->run(card, cmd);
}

bool
t6_firmware_takes(struct t6 *card)
{
	if (t6_halted(card) || card->chip.hung)
		return false;
	emu_inject_count(&card->injector, EMU_TRIGGER_COMMAND);
	card->chip.hung = emu_inject_take(&card->injector, EMU_INJECT_TIMEOUT);
	return !t6_halted(card) && !card->chip.hung;
}

bool
t6_firmware_refuses(struct t6 *card)
{
	return emu_inject_take(&card->injector, EMU_INJECT_ERROR);
}

bool
t6_firmware_run(struct t6 *card, union t6_command *cmd)
{
	size_t size = RTE_MIN(GET32(FW_CMD_LEN16, cmd->hdr.lo) * (size_t)16, sizeof(*cmd));
	union t6_command request;
	int status;

	/* The rest of the mailbox holds an earlier command. */
	if (size != 0)
		memset((uint8_t *)cmd + size, 0, sizeof(*cmd) - size);
	request = *cmd;
	if (!t6_firmware_takes(card)) {
		t6_trace_command(card, &request, ETIMEDOUT);
		return false;
	}
	status = t6_firmware_refuses(card) ? EIO : dispatch(card, cmd);
	t6_trace_command(card, &request, status);
	cmd->hdr.hi &= ~htobe32(FW_CMD_REQUEST);
	cmd->hdr.lo &= ~htobe32(FW_CMD_RETVAL);
	cmd->hdr.lo |= htobe32(T4_SET(FW_CMD_RETVAL, status));
	return true;
}
