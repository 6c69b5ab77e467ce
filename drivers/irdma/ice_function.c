/* SPDX-License-Identifier: BSD-3-Clause
 * Resetting the function, and finding out whether it can do RDMA (Linux: ice_init_hw()).
 */

#include "hw/icrdma.h"
#include "ice.h"

#define MAX_RDMA_FUNCTIONS 4

#define RDMA_CURE                                                                                \
	"turn RDMA on in the adapter's settings in the system's firmware set-up, or update the " \
	"adapter's NVM"

static int
reset(struct ice_card *ice)
{
	struct irdma_card *card = ice_common(ice);
	uint32_t request = IRDMA_MASK(PFGEN_CTRL_PFSWR);
	int ret = irdma_await(card, GLGEN_RSTAT, IRDMA_MASK(GLGEN_RSTAT_DEVSTATE), 0,
			      "finish a reset")
			  ?: irdma_await(card, GLNVM_ULD, GLNVM_ULD_RESET_DONE,
					 GLNVM_ULD_RESET_DONE, "load its settings");

	if (ret < 0)
		return ret;
	card->function = IRDMA_GET(PF_FUNC_RID_FUNC_NUM, ice_read(ice, PF_FUNC_RID));
	ice_write(ice, PFGEN_CTRL, ice_read(ice, PFGEN_CTRL) | request);
	/* The check also clears the causes that an earlier driver has left. */
	return irdma_await(card, PFGEN_CTRL, request, 0, "reset its function")
		       ?: card->chip->check(card);
}

static int
read_version(struct ice_card *ice)
{
	struct rnic_dev_info *info = &ice_common(ice)->hw.dev.info;
	struct ice_command command = {0};
	int ret = ice_run(ice, ICE_AQC_OPC_GET_VER, &command, "tell its version");
	unsigned int api = irdma_get(command.desc, ICE_AQC_VER_API_MAJOR);

	if (ret < 0)
		return ret;
	snprintf(info->firmware, sizeof(info->firmware), "%u.%u.%u",
		 (unsigned int)irdma_get(command.desc, ICE_AQC_VER_FW_MAJOR),
		 (unsigned int)irdma_get(command.desc, ICE_AQC_VER_FW_MINOR),
		 (unsigned int)irdma_get(command.desc, ICE_AQC_VER_FW_PATCH));
	if (api != ICE_FW_API_VER_MAJOR)
		return ICE_FAIL(
			ice, ENOTSUP,
			"firmware %s speaks version %u of the admin commands, and this driver "
			"version %d; install an NVM that has that",
			info->firmware, api, ICE_FW_API_VER_MAJOR);
	return 0;
}

/* The firmware answers with an error if the mode was off already. */
static int
leave_pxe_mode(struct ice_card *ice)
{
	struct ice_command command = {0};
	int ret;

	irdma_put(command.desc, ICE_AQC_CLEAR_PXE_RX_CNT, ICE_CLEAR_PXE_RX_CNT);
	ret = ice_try(ice, ICE_AQC_OPC_CLEAR_PXE_MODE, &command, "leave its boot mode");
	return ret < 0 ? ret : 0;
}

/* The number of a capability in a list; 0 if it is not there. */
static uint32_t
capability(const struct ice_command *list, enum ice_cap id)
{
	uint64_t count =
		RTE_MIN(irdma_get(list->desc, ICE_AQC_CAPS_COUNT), list->length / ICE_CAP_SIZE);

	for (size_t i = 0; i < count; i++) {
		const void *entry = RTE_PTR_ADD(list->buffer, i * ICE_CAP_SIZE);

		if (irdma_get(entry, ICE_CAP_ID) == id)
			return irdma_get(entry, ICE_CAP_NUMBER);
	}
	return 0;
}

static int
check_capabilities(struct ice_card *ice)
{
	uint8_t buffers[2][ICE_AQ_MAX_BUF_LEN] = {0};
	struct ice_command device = {.buffer = buffers[0], .length = sizeof(buffers[0])};
	struct ice_command function = {.buffer = buffers[1], .length = sizeof(buffers[1])};
	int ret = ice_run(ice, ICE_AQC_OPC_LIST_DEV_CAPS, &device, "list its capabilities")
			  ?: ice_run(ice, ICE_AQC_OPC_LIST_FUNC_CAPS, &function,
				     "list its capabilities");
	int functions = __builtin_popcount(capability(&device, ICE_CAPS_VALID_FUNCTIONS));

	if (ret < 0)
		return ret;
	if (capability(&function, ICE_CAPS_RDMA) != 1)
		return ICE_FAIL(ice, ENOTSUP, "RDMA is switched off on this board; " RDMA_CURE);
	if (functions > MAX_RDMA_FUNCTIONS)
		return ICE_FAIL(
			ice, ENOTSUP,
			"the card has no RDMA while it is split into %d ports; choose at most %d "
			"with \"devlink port split\" or Intel's epct",
			functions, MAX_RDMA_FUNCTIONS);
	if (capability(&function, ICE_CAPS_MSIX) < ICE_VECTORS ||
	    !capability(&function, ICE_CAPS_RXQS) || !capability(&function, ICE_CAPS_TXQS))
		return ICE_FAIL(ice, ENOSPC,
				"the function has no LAN queues, or too few interrupts");
	return 0;
}

int
ice_function_start(struct ice_card *ice)
{
	return reset(ice)
		?: ice_adminq_start(ice)
		?: read_version(ice)
		?: ice_run(ice, ICE_AQC_OPC_CLEAR_PF_CFG, &(struct ice_command){0}, "clear the function")
		?: leave_pxe_mode(ice)
		?: check_capabilities(ice);
}

int
ice_await_engine(struct ice_card *ice)
{
	uint32_t doorbells = IRDMA_GET(GLPCI_LBARCTRL_PE_DB_SIZE, ice_read(ice, GLPCI_LBARCTRL));
	int ret = 0;

	if (doorbells != IRDMA_PE_DB_SIZE_4M && doorbells != IRDMA_PE_DB_SIZE_8M)
		return ice_common(ice)->chip->check(ice_common(ice))
			       ?: ICE_FAIL(ice, ENOTSUP,
					   "RDMA is switched off on this board, which has no "
					   "doorbells; " RDMA_CURE);
	for (int cpu = 0; ret == 0 && cpu < GLPE_CPUS; cpu++)
		ret = irdma_await(ice_common(ice), GLPE_CPUSTATUS(cpu), UINT32_MAX,
				  GLPE_CPUSTATUS_READY, "start its RDMA firmware");
	return ret;
}
