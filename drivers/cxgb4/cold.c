/* SPDX-License-Identifier: BSD-3-Clause
 * Starting firmware that no driver has initialised (Linux: adap_init0_config()). The configuration
 * is the one in the card's flash, or else the firmware's own.
 */

#include <linux/pci_regs.h>
#include <unistd.h>

#include <rte_bitops.h>

#include "cxgb4.h"

#define FRAME_SHIFT 2 /* aligns the IP header */

/* Memory that a T6 borrows: at most 16K pages of 16 KiB (Linux: adap_config_hma()). */
#define HMA_PAGE_SIZE (16 * 1024)
#define HMA_MAX_MIB   256

#define FREE_LIST_SMALL_MTU 2
#define FREE_LIST_LARGE_MTU 3

static void
set_field(struct cxgb4_adapter *adapter, uint32_t reg, uint32_t mask, uint32_t value)
{
	cxgb4_write(adapter, reg, (cxgb4_read(adapter, reg) & ~mask) | value);
}

static int
reset(struct cxgb4_adapter *adapter)
{
	struct fw_reset_cmd cmd = {
		.hdr = CXGB4_CMD(fw_reset_cmd, FW_RESET_CMD, FW_CMD_WRITE, 0),
		.val = htobe32(PIORSTMODE | PIORST),
	};

	return cxgb4_command(adapter, &cmd, sizeof(cmd), "reset the card");
}

static int
read_configuration(struct cxgb4_adapter *adapter, struct fw_caps_config_cmd *cmd, uint32_t source)
{
	*cmd = (struct fw_caps_config_cmd){
		.hdr = CXGB4_CMD(fw_caps_config_cmd, FW_CAPS_CONFIG_CMD, FW_CMD_READ, source),
	};
	return cxgb4_try_command(adapter, cmd, sizeof(*cmd));
}

static int
configure(struct cxgb4_adapter *adapter)
{
	uint32_t flash = FW_CAPS_CONFIG_CMD_CFVALID |
			 T4_SET(FW_CAPS_CONFIG_CMD_MEMTYPE_CF, FW_MEMTYPE_CF_FLASH) |
			 T4_SET(FW_CAPS_CONFIG_CMD_MEMADDR64K_CF, FLASH_CFG_START >> 16);
	struct fw_caps_config_cmd cmd;
	int ret = read_configuration(adapter, &cmd, flash);

	if (ret == ENOENT)
		ret = read_configuration(adapter, &cmd, 0);
	if (ret != 0)
		return cxgb4_required(adapter, ret, "read its configuration");
	cmd.hdr = (struct fw_cmd_hdr)CXGB4_CMD(fw_caps_config_cmd, FW_CAPS_CONFIG_CMD, FW_CMD_WRITE,
					       0);
	return cxgb4_command(adapter, &cmd, sizeof(cmd), "take its configuration");
}

/* PCI Express's maximum payload size; the least there is, if the card does not tell. */
static uint32_t
pcie_payload_size(const struct rnic_hw_dev *dev)
{
	uint16_t control = 0;
	uint32_t express;

	if (rnic_hw_find_express(dev, &express) == 0 && express &&
	    rnic_vfio_config_read(dev->dev.pci, express + PCI_EXP_DEVCTL, &control,
				  sizeof(control)) < 0)
		control = 0;
	return 128U << T4_GET(PCI_EXP_DEVCTL_PAYLOAD, le16toh(control));
}

/* Linux: t4_fixup_host_params() and adap_init0_tweaks(). */
static void
describe_host(struct cxgb4_adapter *adapter)
{
	uint32_t page_size = getpagesize();
	uint32_t page_shift = rte_log2_u32(page_size);
	uint32_t align = pcie_payload_size(&adapter->hw);
	uint32_t every_function = 0x11111111;

	cxgb4_write(adapter, SGE_HOST_PAGE_SIZE_A,
		    (page_shift - SGE_HOST_PAGE_SHIFT) * every_function);
	/* A padding boundary of 0 is the chip's least. */
	set_field(adapter, SGE_CONTROL_A, INGPADBOUNDARY | EGRSTATUSPAGESIZE | PKTSHIFT,
		  T4_SET(EGRSTATUSPAGESIZE, RTE_CACHE_LINE_SIZE > SGE_EQ_IDXSIZE) |
			  T4_SET(PKTSHIFT, FRAME_SHIFT));
	set_field(adapter, SGE_CONTROL2_A, INGPACKBOUNDARY,
		  T4_SET(INGPACKBOUNDARY, rte_log2_u32(align) - INGPACKBOUNDARY_SHIFT));
	cxgb4_write(adapter, SGE_FL_BUFFER_SIZE_A(0), page_size);
	for (int size = FREE_LIST_SMALL_MTU; size <= FREE_LIST_LARGE_MTU; size++)
		cxgb4_write(adapter, SGE_FL_BUFFER_SIZE_A(size),
			    RTE_ALIGN_CEIL(cxgb4_read(adapter, SGE_FL_BUFFER_SIZE_A(size)), align));
	cxgb4_write(adapter, ULP_RX_TDDP_PSZ_A, T4_SET(HPZ0, page_shift - 12));

	cxgb4_write(adapter, TP_PIO_ADDR_A, TP_INGRESS_CONFIG_A);
	set_field(adapter, TP_PIO_DATA_A, CSUM_HAS_PSEUDO_HDR, 0);
}

static int
lend_memory(struct cxgb4_adapter *adapter)
{
	struct rnic_dma *memory = &adapter->lent_memory;
	uint32_t mib = 0, pages;
	int ret = cxgb4_get_optional_param(adapter, FW_PARAM_DEV(HMA_SIZE), &mib);

	if (ret < 0 || mib == 0)
		return ret;
	if (mib > HMA_MAX_MIB)
		return CXGB4_FAIL(adapter, EINVAL,
				  "the firmware asks for %u MiB of host memory; set hma_size to at "
				  "most %d in its configuration file",
				  mib, HMA_MAX_MIB);
	pages = (mib << 20) / HMA_PAGE_SIZE;
	ret = rnic_dma_alloc(&adapter->hw.dev, (size_t)mib << 20, HMA_PAGE_SIZE, memory);

	for (uint32_t page = 0; ret == 0 && page < pages;) {
		struct fw_hma_cmd cmd = {
			.hdr = CXGB4_CMD(fw_hma_cmd, FW_HMA_CMD, FW_CMD_WRITE, 0),
			.addr_size_pkd = htobe32(T4_SET(FW_HMA_CMD_ADDR_SIZE, HMA_PAGE_SIZE >> 12)),
		};
		uint32_t count = RTE_MIN(pages - page, (uint32_t)RTE_DIM(cmd.phy_address));

		cmd.mode_to_pcie_params =
			htobe32(FW_HMA_CMD_MODE | T4_SET(FW_HMA_CMD_SOC, page == 0) |
				T4_SET(FW_HMA_CMD_EOC, page + count == pages));
		cmd.naddr_size =
			htobe32(T4_SET(FW_HMA_CMD_NADDR, count) | T4_SET(FW_HMA_CMD_SIZE, mib));
		for (uint32_t i = 0; i < count; i++, page++)
			cmd.phy_address[i] = htobe64(memory->iova + (uint64_t)page * HMA_PAGE_SIZE);
		ret = cxgb4_command(adapter, &cmd, sizeof(cmd), "take host memory");
	}
	return ret;
}

/* Each of these changes how a T6 divides its memory, so they are set as Linux sets them. */
static int
prepare_t6(struct cxgb4_adapter *adapter)
{
	uint32_t pods_on_chip = 0;
	int ret = lend_memory(adapter)
			  ?: cxgb4_optional(cxgb4_set_param(adapter,
							    FW_PARAM_DEV(HPFILTER_REGION_SUPPORT), 0))
			  ?: cxgb4_get_optional_param(adapter, FW_PARAM_DEV(PPOD_EDRAM), &pods_on_chip);

	if (ret < 0 || pods_on_chip != 1)
		return ret;
	return cxgb4_optional(cxgb4_set_param(adapter, FW_PARAM_DEV(PPOD_EDRAM), 1));
}

int
cxgb4_cold_start(struct cxgb4_adapter *adapter)
{
	struct fw_bare_cmd initialize = {
		.hdr = CXGB4_CMD(fw_bare_cmd, FW_INITIALIZE_CMD, FW_CMD_WRITE, 0),
	};
	uint32_t name = FW_PARAM_DEV(CF), place;
	int ret = cxgb4_required(adapter, cxgb4_get_params(adapter, &name, &place, 1),
				 "use configuration files")
			  ?: reset(adapter)
			  ?: cxgb4_optional(cxgb4_set_param(adapter, FW_PARAM_DEV(HASHFILTER_WITH_OFLD), 0))
			  ?: configure(adapter);

	if (ret < 0)
		return ret;
	describe_host(adapter);
	if (adapter->chip == CHELSIO_T6)
		ret = prepare_t6(adapter);
	return ret
		       ?: cxgb4_command(adapter, &initialize, sizeof(initialize),
					"initialise the card");
}

/* As Linux does: with 1488 in place of 1492, a segment's payload can be a multiple of 8 bytes. */
void
cxgb4_align_mtus(struct cxgb4_adapter *adapter)
{
	for (uint32_t i = 0; i < NMTUS; i++) {
		if (adapter->res.mtus[i] != 1492)
			continue;
		adapter->res.mtus[i] = 1488;
		cxgb4_write(adapter, TP_MTU_TABLE_A,
			    T4_SET(MTUINDEX, i) | T4_SET(MTUWIDTH, 10) | T4_SET(MTUVALUE, 1488));
		return;
	}
}
