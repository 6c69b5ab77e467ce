/* SPDX-License-Identifier: BSD-3-Clause
 * The admin commands: a 10 Gbit/s port, and a switch whose one VSI firmware has made.
 */

#include "x722.h"

#define FIRMWARE_MAJOR  5
#define FIRMWARE_MINOR  5
#define API_MINOR       9
#define MAC_SEID        2
#define PF_SEID         16
#define VSI_NUMBER      6
#define RSS_TABLE_SIZE  512
#define RSS_ENTRY_WIDTH 6

/* Words of the shadow RAM (i40e/i40e_type.h). The checksum leaves out all that is not blank. */
#define SR_CONTROL_WORD  0x00
#define SR_CONTROL_VALID 0x40
#define SR_CHECKSUM_WORD 0x3f
#define SR_CHECKSUM_BASE 0xbaba

static enum ice_aq_err
get_version(struct intel *card __rte_unused, struct intel_command *command)
{
	irdma_put(command->desc, I40E_AQC_VER_FW_MAJOR, FIRMWARE_MAJOR);
	irdma_put(command->desc, I40E_AQC_VER_FW_MINOR, FIRMWARE_MINOR);
	irdma_put(command->desc, I40E_AQC_VER_API_MAJOR, I40E_FW_API_VER_MAJOR);
	irdma_put(command->desc, I40E_AQC_VER_API_MINOR, API_MINOR);
	return ICE_AQ_RC_OK;
}

/* Linux begins by releasing a lock that an earlier driver may have held. */
static enum ice_aq_err
release_lock(struct intel *card, struct intel_command *command)
{
	return card->chip->locks == 0 ? ICE_AQ_RC_OK : intel_release_lock(card, command);
}

/* Linux turns iWARP off in a function that has no RSS. */
static enum ice_aq_err
list_caps(struct intel *card, struct intel_command *command)
{
	const uint32_t caps[][3] = {
		{ICE_CAPS_VALID_FUNCTIONS, 1},
		{ICE_CAPS_VSI, 1},
		{ICE_CAPS_RSS, RSS_TABLE_SIZE, RSS_ENTRY_WIDTH},
		{ICE_CAPS_RXQS, INTEL_QUEUES},
		{ICE_CAPS_TXQS, INTEL_QUEUES},
		{ICE_CAPS_MSIX, INTEL_VECTORS},
		{ICE_CAPS_RDMA, !card->lacks_rdma},
	};

	return intel_list_caps(card, command, caps, RTE_DIM(caps));
}

static uint16_t
flash_word(uint32_t index)
{
	if (index == SR_CONTROL_WORD)
		return SR_CONTROL_VALID;
	return index == SR_CHECKSUM_WORD ? SR_CHECKSUM_BASE : 0;
}

static enum ice_aq_err
read_flash(struct intel *card, struct intel_command *command)
{
	return intel_read_flash(card, command, irdma_get(command->desc, I40E_AQC_NVM_OFFSET),
				irdma_get(command->desc, I40E_AQC_NVM_LENGTH), flash_word);
}

static enum ice_aq_err
reach_register(struct intel *card, struct intel_command *command)
{
	uint32_t offset = irdma_get(command->desc, I40E_AQC_RX_CTL_ADDRESS);

	if (offset >= I40IW_DB_ADDR_OFFSET || offset % sizeof(uint32_t) != 0)
		return INTEL_REFUSE(card, EINVAL, "there is no register at %#x", offset);
	if (irdma_get(command->desc, ICE_AQ_OPCODE) == I40E_AQC_OPC_RX_CTL_REG_WRITE)
		INTEL_REG(card, offset) = irdma_get(command->desc, I40E_AQC_RX_CTL_VALUE);
	irdma_put(command->desc, I40E_AQC_RX_CTL_VALUE, INTEL_REG(card, offset));
	return ICE_AQ_RC_OK;
}

static enum ice_aq_err
read_mac(struct intel *card, struct intel_command *command)
{
	if (!intel_answer(card, command, I40E_MAC_READ_SIZE))
		return ICE_AQ_RC_ENOMEM;
	irdma_put(command->desc, ICE_AQC_MAN_MAC_LAN_ADDR_VALID, 1);
	memcpy(command->buffer + I40E_MAC_READ_LAN_AT, card->mac, RNIC_MAC_SIZE);
	return ICE_AQ_RC_OK;
}

static enum ice_aq_err
get_phy_abilities(struct intel *card, struct intel_command *command)
{
	if (!intel_answer(card, command, I40E_PHY_ABILITIES_SIZE))
		return ICE_AQ_RC_ENOMEM;
	irdma_put(command->buffer, I40E_PHY_TYPES, 1U << I40E_PHY_TYPE_10GBASE_SR);
	irdma_put(command->buffer, I40E_PHY_SPEEDS, I40E_LINK_SPEED_10GB);
	return ICE_AQ_RC_OK;
}

static enum ice_aq_err
restart_link(struct intel *card, struct intel_command *command)
{
	intel_change_link(card, &card->board.link_disabled,
			  !irdma_get(command->desc, I40E_AQC_RESTART_AN_LINK_ENABLE));
	return ICE_AQ_RC_OK;
}

void
x722_describe_link(const struct intel *card, struct intel_command *command)
{
	bool up = intel_has_link(card);

	irdma_put(command->desc, I40E_AQC_LINK_PHY_TYPE, I40E_PHY_TYPE_10GBASE_SR);
	irdma_put(command->desc, I40E_AQC_MEDIA_AVAILABLE, 1);
	irdma_put(command->desc, I40E_AQC_QUALIFIED_MODULE, 1);
	irdma_put(command->desc, I40E_AQC_LINK_MAX_FRAME_SIZE, card->board.max_frame);
	irdma_put(command->desc, I40E_AQC_LINK_UP, up);
	irdma_put(command->desc, I40E_AQC_LINK_SPEED, up ? I40E_LINK_SPEED_10GB : 0);
}

static enum ice_aq_err
get_switch_config(struct intel *card, struct intel_command *command)
{
	uint8_t *element = command->buffer + I40E_SW_ELEM_SIZE;

	if (!intel_answer(card, command, (size_t)2 * I40E_SW_ELEM_SIZE))
		return ICE_AQ_RC_ENOMEM;
	irdma_put(command->desc, I40E_AQC_SEID, 0);
	irdma_put(command->buffer, I40E_SW_NUM_REPORTED, 1);
	irdma_put(command->buffer, I40E_SW_NUM_TOTAL, 1);
	irdma_put(element, I40E_SW_ELEM_TYPE, I40E_SW_ELEM_TYPE_VSI);
	irdma_put(element, I40E_SW_ELEM_SEID, X722_VSI_SEID);
	irdma_put(element, I40E_SW_ELEM_UPLINK, MAC_SEID);
	irdma_put(element, I40E_SW_ELEM_DOWNLINK, PF_SEID);
	return ICE_AQ_RC_OK;
}

static bool
names_vsi(struct intel *card, const struct intel_command *command, uint32_t field)
{
	uint64_t seid = irdma_get(command->desc, field);

	return seid == X722_VSI_SEID ||
	       PE_REFUSE(card, "%s names SEID %" PRIu64 ", which is no VSI",
			 intel_admin_name(card, command->desc), seid);
}

static enum ice_aq_err
get_vsi(struct intel *card, struct intel_command *command)
{
	if (!names_vsi(card, command, I40E_AQC_SEID) || !intel_answer(card, command, I40E_VSI_SIZE))
		return ICE_AQ_RC_ENOENT;
	irdma_put(command->desc, I40E_AQC_VSI_NUMBER, VSI_NUMBER);
	memcpy(command->buffer, x722_chip(card)->vsi, I40E_VSI_SIZE);
	return ICE_AQ_RC_OK;
}

static enum ice_aq_err
update_vsi(struct intel *card, struct intel_command *command)
{
	static const uint32_t sections[][3] = {
		{I40E_VSI_PROP_VLAN_VALID, I40E_VSI_PVLAN_MODE, I40E_VSI_INGRESS_TABLE},
		{I40E_VSI_PROP_QUEUE_MAP_VALID, I40E_VSI_QUE_MAP_NONCONTIG,
		 I40E_VSI_QUE_OPT_TCP_ENA},
		{I40E_VSI_PROP_QUEUE_OPT_VALID, I40E_VSI_QUE_OPT_TCP_ENA, I40E_VSI_UP_ENABLE_BITS},
	};

	if (!names_vsi(card, command, I40E_AQC_SEID))
		return ICE_AQ_RC_ENOENT;
	if (irdma_get(command->buffer, I40E_VSI_PROP_QUEUE_MAP_VALID) &&
	    irdma_get(command->buffer, I40E_VSI_FIRST_QUEUE) >= INTEL_QUEUES)
		return INTEL_REFUSE(card, EINVAL, "UPDATE_VSI names a queue that does not exist");
	intel_update_sections(x722_chip(card)->vsi, command->buffer, sections, RTE_DIM(sections));
	return ICE_AQ_RC_OK;
}

/* The VSI has traffic class 0 alone. The three answers agree as far as they are long. */
static enum ice_aq_err
report_bandwidth(struct intel *card, struct intel_command *command)
{
	uint64_t opcode = irdma_get(command->desc, ICE_AQ_OPCODE);
	bool has_handles = opcode != I40E_AQC_OPC_QUERY_VSI_ETS_SLA;

	if (!names_vsi(card, command, I40E_AQC_SEID) ||
	    !intel_answer(card, command,
			  opcode == I40E_AQC_OPC_QUERY_VSI_BW ? I40E_VSI_BW_SIZE
							      : I40E_VSI_ETS_SLA_SIZE))
		return ICE_AQ_RC_ENOENT;
	irdma_put(command->buffer, I40E_VSI_BW_TC_VALID, 1);
	for (unsigned int tc = 0; tc < I40E_MAX_TRAFFIC_CLASS && has_handles; tc++)
		irdma_put(command->buffer, I40E_VSI_BW_QS_HANDLE(tc),
			  irdma_get(x722_chip(card)->vsi, I40E_VSI_QS_HANDLE(tc)));
	return ICE_AQ_RC_OK;
}

/* Linux removes filters that firmware may have made, so a missing one is no fault. */
static enum ice_aq_err
change_mac_filter(struct x722_chip *chip, uint8_t *entry, bool adds)
{
	struct x722_mac_filter filter = {.vlan = irdma_get(entry, I40E_MACVLAN_VLAN)};
	unsigned int i = 0;

	memcpy(filter.mac, entry, RNIC_MAC_SIZE);
	if (irdma_get(entry, adds ? I40E_MACVLAN_ADD_IGNORE_VLAN : I40E_MACVLAN_DEL_IGNORE_VLAN))
		filter.vlan = UINT16_MAX;
	while (i < chip->mac_count && memcmp(&chip->macs[i], &filter, sizeof(filter)) != 0)
		i++;
	irdma_put(entry, I40E_MACVLAN_RESULT, I40E_MACVLAN_RESULT_NO_RES);
	if (i == (adds ? X722_MAC_FILTERS : chip->mac_count))
		return adds ? ICE_AQ_RC_ENOSPC : ICE_AQ_RC_ENOENT;
	irdma_put(entry, I40E_MACVLAN_RESULT, 0);
	if (!adds)
		chip->macs[i] = chip->macs[--chip->mac_count];
	else if (i == chip->mac_count)
		chip->macs[chip->mac_count++] = filter;
	return ICE_AQ_RC_OK;
}

static enum ice_aq_err
change_mac_filters(struct intel *card, struct intel_command *command)
{
	bool adds = irdma_get(command->desc, ICE_AQ_OPCODE) == I40E_AQC_OPC_ADD_MACVLAN;
	size_t count = irdma_get(command->desc, I40E_AQC_MACVLAN_COUNT);
	enum ice_aq_err status = ICE_AQ_RC_OK;

	if (!names_vsi(card, command, I40E_AQC_MACVLAN_SEID))
		return ICE_AQ_RC_ENOENT;
	if (count * I40E_MACVLAN_SIZE > command->length ||
	    !irdma_get(command->desc, I40E_AQC_MACVLAN_SEID_VALID))
		return INTEL_REFUSE(card, EINVAL, "%s lacks SEID_VALID, or some of its %zu entries",
				    intel_admin_name(card, command->desc), count);
	for (size_t i = 0; i < count; i++)
		status = change_mac_filter(x722_chip(card), command->buffer + i * I40E_MACVLAN_SIZE,
					   adds)
				 ?: status;
	return status;
}

static enum ice_aq_err
set_promiscuous(struct intel *card, struct intel_command *command)
{
	uint16_t valid = irdma_get(command->desc, I40E_AQC_PROMISC_VALID);
	struct x722_chip *chip = x722_chip(card);

	if (!names_vsi(card, command, I40E_AQC_PROMISC_SEID))
		return ICE_AQ_RC_ENOENT;
	chip->promiscuous = (chip->promiscuous & ~valid) |
			    (irdma_get(command->desc, I40E_AQC_PROMISC_MODES) & valid);
	return ICE_AQ_RC_OK;
}

bool
x722_steers(const struct intel *card, const uint8_t mac[RNIC_MAC_SIZE])
{
	static const uint8_t broadcast[RNIC_MAC_SIZE] = {0xff, 0xff, 0xff, 0xff, 0xff, 0xff};
	const struct x722_chip *chip = x722_chip(card);
	uint16_t mode = rnic_mac_is_unicast(mac) ? I40E_PROMISC_UNICAST : I40E_PROMISC_MULTICAST;

	if (memcmp(mac, broadcast, RNIC_MAC_SIZE) == 0)
		mode = I40E_PROMISC_BROADCAST;
	for (unsigned int i = 0; i < chip->mac_count; i++)
		if (memcmp(chip->macs[i].mac, mac, RNIC_MAC_SIZE) == 0)
			return true;
	return chip->promiscuous & (mode | I40E_PROMISC_DEFAULT);
}

#define RESET INTEL_WAS_RESET
#define READY (RESET | INTEL_LEFT_PXE)

const struct intel_handler x722_commands[] = {
	{ICE_AQC_OPC_GET_VER, get_version, RESET},
	{ICE_AQC_OPC_DRIVER_VER, intel_agree, RESET},
	{ICE_AQC_OPC_Q_SHUTDOWN, intel_agree},
	{ICE_AQC_OPC_REQ_RES, intel_request_lock, RESET},
	{ICE_AQC_OPC_RELEASE_RES, release_lock, RESET},
	{ICE_AQC_OPC_LIST_FUNC_CAPS, list_caps, RESET},
	{ICE_AQC_OPC_LIST_DEV_CAPS, list_caps, RESET},
	{ICE_AQC_OPC_NVM_READ, read_flash, RESET},
	{ICE_AQC_OPC_CLEAR_PXE_MODE, intel_clear_pxe, RESET},
	{I40E_AQC_OPC_RX_CTL_REG_READ, reach_register, RESET},
	{I40E_AQC_OPC_RX_CTL_REG_WRITE, reach_register, RESET},

	{ICE_AQC_OPC_MANAGE_MAC_READ, read_mac, RESET},
	{ICE_AQC_OPC_MANAGE_MAC_WRITE, intel_write_mac, RESET},
	{ICE_AQC_OPC_GET_PHY_CAPS, get_phy_abilities, RESET},
	{ICE_AQC_OPC_SET_MAC_CFG, intel_set_mac_config, RESET},
	{ICE_AQC_OPC_RESTART_AN, restart_link, RESET},
	{ICE_AQC_OPC_GET_LINK_STATUS, intel_get_link_status, RESET},
	{ICE_AQC_OPC_SET_EVENT_MASK, intel_set_event_mask, RESET},
	/* Linux sends it when it finds no DCB, and resets the function if it fails. */
	{I40E_AQC_OPC_RESUME_PORT_TX, intel_agree, RESET},
	{ICE_AQC_OPC_LLDP_STOP, intel_agree, RESET},
	{ICE_AQC_OPC_LLDP_START, intel_agree, RESET},

	{ICE_AQC_OPC_GET_SW_CFG, get_switch_config, READY},
	{I40E_AQC_OPC_SET_SWITCH_CONFIG, intel_agree, READY},
	{I40E_AQC_OPC_GET_VSI, get_vsi, READY},
	{ICE_AQC_OPC_UPDATE_VSI, update_vsi, READY, I40E_VSI_SIZE},
	{I40E_AQC_OPC_CONFIG_VSI_BW_LIMIT, intel_agree, READY},
	{I40E_AQC_OPC_CONFIG_VSI_TC_BW, report_bandwidth, READY, I40E_VSI_ETS_SLA_SIZE},
	{I40E_AQC_OPC_QUERY_VSI_BW, report_bandwidth, READY},
	{I40E_AQC_OPC_QUERY_VSI_ETS_SLA, report_bandwidth, READY},
	{I40E_AQC_OPC_ADD_MACVLAN, change_mac_filters, READY, I40E_MACVLAN_SIZE},
	{I40E_AQC_OPC_REMOVE_MACVLAN, change_mac_filters, READY, I40E_MACVLAN_SIZE},
	{I40E_AQC_OPC_SET_VSI_PROMISC, set_promiscuous, READY},
	{I40E_AQC_OPC_ADD_CONTROL_FILTER, intel_agree, READY},
	{I40E_AQC_OPC_SET_RSS_KEY, intel_agree, READY, 1},
	{I40E_AQC_OPC_SET_RSS_LUT, intel_agree, READY, 1},
	{0},
};
