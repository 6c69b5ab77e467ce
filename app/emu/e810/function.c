/* SPDX-License-Identifier: BSD-3-Clause
 * The admin commands, and those about the function itself: its version, capabilities and flash.
 */

#include "e810.h"

#define FIRMWARE_MAJOR 6
#define FIRMWARE_MINOR 2
#define API_MINOR      7
#define DEVICE_VSIS    768

/* Words of the shadow RAM, with which the flash begins (ice/ice_type.h, ice_nvm.c). */
#define SR_CONTROL_WORD  0x00
#define SR_CONTROL_VALID 0x40
#define SR_FIRST_BANK    0x42 /* a pointer and a size each for the NVM, option ROM and netlist */
#define SR_BANKS         3
#define SR_IN_4K_UNITS   0x8000

static enum ice_aq_err
get_version(struct intel *card __rte_unused, struct intel_command *command)
{
	irdma_put(command->desc, ICE_AQC_VER_FW_MAJOR, FIRMWARE_MAJOR);
	irdma_put(command->desc, ICE_AQC_VER_FW_MINOR, FIRMWARE_MINOR);
	irdma_put(command->desc, ICE_AQC_VER_API_MAJOR, ICE_FW_API_VER_MAJOR);
	irdma_put(command->desc, ICE_AQC_VER_API_MINOR, API_MINOR);
	return ICE_AQ_RC_OK;
}

static enum ice_aq_err
clear_config(struct intel *card, struct intel_command *command __rte_unused)
{
	card->chip->steps |= INTEL_CLEARED_CONFIG;
	return ICE_AQ_RC_OK;
}

static enum ice_aq_err
request_lock(struct intel *card, struct intel_command *command)
{
	if (irdma_get(command->desc, ICE_AQC_RES_ID) != ICE_RES_ID_GLBL_LOCK ||
	    !e810_of(card)->has_package)
		return intel_request_lock(card, command);
	irdma_put(command->desc, ICE_AQC_RES_STATUS, ICE_AQ_RES_GLBL_DONE);
	return ICE_AQ_RC_OK;
}

/* The function has all that the device has. */
static enum ice_aq_err
list_caps(struct intel *card, struct intel_command *command)
{
	const uint32_t caps[][3] = {
		{ICE_CAPS_VALID_FUNCTIONS, 1},          {ICE_CAPS_VSI, DEVICE_VSIS},
		{ICE_CAPS_RXQS, INTEL_QUEUES},          {ICE_CAPS_TXQS, INTEL_QUEUES},
		{ICE_CAPS_MSIX, INTEL_VECTORS},         {ICE_CAPS_FD, 0},
		{ICE_CAPS_MAX_MTU, ICE_MAX_FRAME_SIZE}, {ICE_CAPS_RDMA, !card->lacks_rdma},
	};

	return intel_list_caps(card, command, caps, RTE_DIM(caps));
}

/* Each bank has two copies of one page. They are blank. */
static uint16_t
flash_word(uint32_t index)
{
	uint32_t bank_word = index - SR_FIRST_BANK;

	if (bank_word < 2 * SR_BANKS)
		return bank_word % 2 == 0 ? SR_IN_4K_UNITS | (1 + bank_word) : 1;
	return index == SR_CONTROL_WORD ? SR_CONTROL_VALID : 0;
}

static enum ice_aq_err
read_flash(struct intel *card, struct intel_command *command)
{
	return intel_read_flash(card, command, irdma_get(command->desc, ICE_AQC_NVM_OFFSET),
				irdma_get(command->desc, ICE_AQC_NVM_LENGTH), flash_word);
}

#define RESET   INTEL_WAS_RESET
#define CLEARED (RESET | INTEL_CLEARED_CONFIG)
#define READY   (CLEARED | INTEL_LEFT_PXE)

const struct intel_handler e810_commands[] = {
	{ICE_AQC_OPC_GET_VER, get_version, RESET},
	{ICE_AQC_OPC_DRIVER_VER, intel_agree, RESET},
	{ICE_AQC_OPC_Q_SHUTDOWN, intel_agree},
	{ICE_AQC_OPC_REQ_RES, request_lock, RESET},
	{ICE_AQC_OPC_RELEASE_RES, intel_release_lock, RESET},
	{ICE_AQC_OPC_LIST_FUNC_CAPS, list_caps, RESET},
	{ICE_AQC_OPC_LIST_DEV_CAPS, list_caps, RESET},
	{ICE_AQC_OPC_NVM_READ, read_flash, RESET},
	{ICE_AQC_OPC_CLEAR_PF_CFG, clear_config, RESET},
	{ICE_AQC_OPC_CLEAR_PXE_MODE, intel_clear_pxe, RESET},
	{ICE_AQC_OPC_DOWNLOAD_PKG, e810_download_package, RESET, ICE_PKG_BUF_SIZE},
	{ICE_AQC_OPC_GET_PKG_INFO_LIST, e810_list_packages, RESET},

	{ICE_AQC_OPC_MANAGE_MAC_READ, e810_read_mac, RESET},
	{ICE_AQC_OPC_MANAGE_MAC_WRITE, intel_write_mac, RESET},
	{ICE_AQC_OPC_GET_PHY_CAPS, e810_get_phy_caps, RESET},
	{ICE_AQC_OPC_SET_PHY_CFG, e810_set_phy_config, RESET, ICE_PHY_CFG_SIZE},
	{ICE_AQC_OPC_SET_MAC_CFG, intel_set_mac_config, RESET},
	{ICE_AQC_OPC_RESTART_AN, e810_restart_link, RESET},
	{ICE_AQC_OPC_GET_LINK_STATUS, e810_get_link_status, RESET},
	{ICE_AQC_OPC_SET_EVENT_MASK, intel_set_event_mask, RESET},
	/* The model's wire loses nothing to congestion, so it never pauses. */
	{ICE_AQC_OPC_SET_PFC_MODE, intel_agree, RESET},
	{ICE_AQC_OPC_LLDP_STOP, intel_agree, RESET},
	{ICE_AQC_OPC_LLDP_START, intel_agree, RESET},
	{ICE_AQC_OPC_LLDP_SET_LOCAL_MIB, intel_agree, RESET, 1},

	{ICE_AQC_OPC_GET_SW_CFG, e810_get_switch_config, CLEARED},
	{ICE_AQC_OPC_SET_PORT_PARAMS, e810_set_port_params, CLEARED},
	{ICE_AQC_OPC_ALLOC_RES, e810_allocate_resources, CLEARED, ICE_RES_ELEMS_AT},
	{ICE_AQC_OPC_FREE_RES, intel_agree, CLEARED, ICE_RES_ELEMS_AT},
	{ICE_AQC_OPC_ADD_VSI, e810_add_vsi, READY, ICE_VSI_PROPS_SIZE},
	{ICE_AQC_OPC_UPDATE_VSI, e810_update_vsi, READY, ICE_VSI_PROPS_SIZE},
	{ICE_AQC_OPC_FREE_VSI, e810_free_vsi, READY},
	{ICE_AQC_OPC_ADD_SW_RULES, e810_add_rules, READY, 1},
	{ICE_AQC_OPC_UPDATE_SW_RULES, e810_update_rules, READY, 1},
	{ICE_AQC_OPC_REMOVE_SW_RULES, e810_remove_rules, READY, 1},

	{ICE_AQC_OPC_QUERY_SCHED_RES, e810_query_scheduler, CLEARED},
	{ICE_AQC_OPC_GET_DFLT_TOPO, e810_get_topology, CLEARED},
	{ICE_AQC_OPC_ADD_SCHED_ELEMS, e810_add_nodes, CLEARED, ICE_GROUP_SIZE},
	{ICE_AQC_OPC_GET_SCHED_ELEMS, e810_get_nodes, CLEARED, ICE_NODE_SIZE},
	{ICE_AQC_OPC_MOVE_SCHED_ELEMS, e810_move_nodes, CLEARED, ICE_MOVE_GROUP_SIZE},
	{ICE_AQC_OPC_SUSPEND_SCHED_ELEMS, e810_suspend_nodes, CLEARED, sizeof(uint32_t)},
	{ICE_AQC_OPC_RESUME_SCHED_ELEMS, e810_suspend_nodes, CLEARED, sizeof(uint32_t)},
	{ICE_AQC_OPC_DELETE_SCHED_ELEMS, e810_delete_nodes, CLEARED, ICE_GROUP_SIZE},
	{ICE_AQC_OPC_ADD_TXQS, e810_add_txqs, READY, ICE_GROUP_SIZE},
	{ICE_AQC_OPC_ADD_RDMA_QSET, e810_add_qsets, READY, ICE_GROUP_SIZE},
	{ICE_AQC_OPC_DIS_TXQS, e810_disable_leaves, READY, ICE_GROUP_SIZE},
	{0},
};
