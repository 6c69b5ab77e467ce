/* SPDX-License-Identifier: BSD-3-Clause
 * The port: its address, its link, and priority flow control (Linux: ice_common.c, ice_dcb.c).
 */

#include "hw/ice_dcb.h"
#include "ice.h"
#include "wire/bytes.h"

#define MAC_ADDRESSES 2

static struct irdma_admin_command
port_command(const struct ice_card *ice, void *buffer, size_t length)
{
	struct irdma_admin_command command = {.buffer = buffer, .length = length};

	irdma_put(command.desc, ICE_AQC_LPORT_NUM, ice->port);
	return command;
}

int
ice_read_link(struct irdma_card *card, bool events, bool *up, uint32_t *mbit)
{
	struct ice_card *ice = ice_card(card);
	static const uint32_t speeds[] = {10,    100,   1000,  2500,  5000,  10000,
					  20000, 25000, 40000, 50000, 100000};
	uint8_t status[ICE_LINK_STATUS_SIZE] = {0};
	struct irdma_admin_command command = port_command(ice, status, sizeof(status));
	int ret;

	irdma_put(command.desc, ICE_AQC_LSE, events ? ICE_AQ_LSE_ENA : ICE_AQ_LSE_DIS);
	ret = ice_run(ice, ICE_AQC_OPC_GET_LINK_STATUS, &command, "tell the state of its link");
	*up = irdma_get(status, ICE_LINK_UP);
	*mbit = 0;
	for (size_t i = 0; *up && i < RTE_DIM(speeds); i++)
		if (irdma_get(status, ICE_LINK_SPEED) >> i & 1)
			*mbit = speeds[i];
	return ret;
}

static int
read_address(struct ice_card *ice)
{
	uint8_t list[MAC_ADDRESSES][ICE_MAN_MAC_SIZE] = {0};
	struct irdma_admin_command command = {.buffer = list, .length = sizeof(list)};
	int ret = ice_run(ice, ICE_AQC_OPC_MANAGE_MAC_READ, &command, "tell its MAC address");

	for (size_t i = 0; ret == 0 && i < RTE_DIM(list); i++) {
		const uint8_t *mac = list[i] + ICE_MAN_MAC_ADDR_AT;

		if (irdma_get(command.desc, ICE_AQC_MAN_MAC_LAN_ADDR_VALID) &&
		    irdma_get(list[i], ICE_MAN_MAC_ADDR_TYPE) == ICE_MAN_MAC_ADDR_TYPE_LAN &&
		    rnic_mac_is_unicast(mac)) {
			memcpy(ice_common(ice)->hw.dev.info.mac, mac, RNIC_MAC_SIZE);
			return 0;
		}
	}
	return ret ?: ICE_FAIL(ice, EIO, "the card has no MAC address; restore its NVM");
}

/* The command also sets the pause timers, so it is given those that the port has. */
static int
allow_long_frames(struct ice_card *ice)
{
	struct irdma_admin_command command = {0};

	irdma_put(command.desc, ICE_AQC_MAC_MAX_FRAME_SIZE, ICE_MAX_FRAME_SIZE);
	irdma_put(command.desc, ICE_AQC_MAC_TX_TMR_VALUE, ice_read(ice, PRTMAC_LINK_PAUSE_QUANTA));
	irdma_put(command.desc, ICE_AQC_MAC_FC_REFRESH_THRESHOLD,
		  ice_read(ice, PRTMAC_LINK_PAUSE_REFRESH_TIMER));
	return ice_run(ice, ICE_AQC_OPC_SET_MAC_CFG, &command, "set its frame size");
}

int
ice_port_query(struct ice_card *ice)
{
	struct rnic_dev_info *info = &ice_common(ice)->hw.dev.info;
	bool up;

	return ice_read_link(ice_common(ice), false, &up, &info->link_mbit) ?: read_address(ice) ?: allow_long_frames(ice);
}

static int
read_phy(struct ice_card *ice, uint32_t mode, uint8_t phy[ICE_PHY_CAPS_SIZE])
{
	struct irdma_admin_command command = port_command(ice, phy, ICE_PHY_CAPS_SIZE);

	irdma_put(command.desc, ICE_AQC_PHY_REPORT_MODE, mode);
	return ice_try(ice, ICE_AQC_OPC_GET_PHY_CAPS, &command, "describe its PHY");
}

/*
 * An earlier driver may have left the link off. A configuration has the form of the first bytes of
 * the capabilities. As for Linux, a refusal is no failure: the port may have no module yet.
 */
static int
enable_phy(struct ice_card *ice)
{
	uint8_t phy[ICE_PHY_CAPS_SIZE] = {0};
	struct irdma_admin_command command = port_command(ice, phy, ICE_PHY_CFG_SIZE);
	int ret = read_phy(ice, ICE_REPORT_ACTIVE_CFG, phy);

	if (ret == 0 && irdma_get(phy, ICE_PHY_EN_LINK))
		return 0;
	ret = ret ?: read_phy(ice, ICE_REPORT_TOPO_MEDIA, phy);
	irdma_put(phy, ICE_PHY_CAPS, irdma_get(phy, ICE_PHY_CAPS) & ICE_PHY_AUTO_FEC);
	irdma_put(phy, ICE_PHY_EN_LINK, 1);
	irdma_put(phy, ICE_PHY_AUTO_LINK_UPDT, 1);
	command.gives = true;
	ret = ret ?: ice_try(ice, ICE_AQC_OPC_SET_PHY_CFG, &command, "turn its link on");
	return ret < 0 ? ret : 0;
}

/* Appends a TLV to a zeroed MIB, and returns where its `length` bytes go. */
static uint8_t *
add_tlv(struct irdma_admin_command *mib, uint32_t kind, size_t length)
{
	uint8_t *tlv = RTE_PTR_ADD(mib->buffer, mib->length);

	rnic_put_be16(tlv, ICE_TLV_TYPE_ORG | (sizeof(kind) + length));
	rnic_put_be32(tlv + sizeof(uint16_t), kind);
	mib->length += ICE_TLV_HEADER_SIZE + length;
	return tlv + ICE_TLV_HEADER_SIZE;
}

/* Every priority stays in traffic class 0, which has all of the bandwidth. */
static void
add_bandwidth_tlv(struct irdma_admin_command *mib, uint32_t kind)
{
	uint8_t *body = add_tlv(mib, kind, ICE_ETS_TLV_SIZE);

	body[ICE_ETS_BANDWIDTH_AT] = 100;
	body[ICE_ETS_ALGORITHM_AT] = ICE_IEEE_TSA_ETS;
}

static void
build_mib(const struct ice_card *ice, bool by_dscp, struct irdma_admin_command *mib)
{
	uint8_t *pfc;

	if (by_dscp) {
		uint8_t *map = add_tlv(mib, ICE_TLV_DSCP2UP, ICE_DSCP2UP_TLV_SIZE);

		for (int dscp = 0; dscp < ICE_DSCP_NUM_VAL; dscp++)
			map[dscp] = map[ICE_DSCP_IPV6_OFFSET + dscp] = dscp >> 3;
		add_tlv(mib, ICE_TLV_DSCP_ENFORCE, ICE_DSCP_ENFORCE_TLV_SIZE);
		add_bandwidth_tlv(mib, ICE_TLV_DSCP_TCBW);
	} else {
		add_bandwidth_tlv(mib, ICE_TLV_ETS_CFG);
		add_bandwidth_tlv(mib, ICE_TLV_ETS_REC);
	}
	pfc = add_tlv(mib, by_dscp ? ICE_TLV_DSCP_PFC : ICE_TLV_PFC_CFG, ICE_PFC_TLV_SIZE);
	pfc[ICE_PFC_CAPABILITY_AT] = ICE_MAX_TRAFFIC_CLASS;
	pfc[ICE_PFC_ENABLE_AT] = 1U << ice->pfc;
}

/* Frames without a VLAN tag have their priority in their DSCP. */
static int
start_flow_control(struct ice_card *ice)
{
	bool by_dscp = ice_common(ice)->net.vlan == 0;
	uint32_t wanted = by_dscp ? ICE_PFC_DSCP_BASED : ICE_PFC_VLAN_BASED;
	uint8_t tlvs[ICE_LLDPDU_SIZE] = {0};
	struct irdma_admin_command stop = {0}, mode = {0}, mib = {.buffer = tlvs, .gives = true};
	int ret;

	/* The firmware's LLDP agent would set DCB as the switch says. It may be off already. */
	irdma_put(stop.desc, ICE_AQC_LLDP_COMMAND, ICE_AQ_LLDP_AGENT_SHUTDOWN);
	ret = ice_try(ice, ICE_AQC_OPC_LLDP_STOP, &stop, "stop its LLDP agent");
	if (ret < 0)
		return ret;
	irdma_put(mode.desc, ICE_AQC_PFC_MODE, wanted);
	ret = ice_run(ice, ICE_AQC_OPC_SET_PFC_MODE, &mode,
		      "choose how pfc= finds a frame's priority");
	if (ret == 0 && irdma_get(mode.desc, ICE_AQC_PFC_MODE) != wanted)
		return ICE_FAIL(ice, ENOTSUP,
				"pfc= needs DCB, which is off in the adapter's settings");
	build_mib(ice, by_dscp, &mib);
	irdma_put(mib.desc, ICE_AQC_LOCAL_MIB_LENGTH, mib.length);
	return ret ?: ice_run(ice, ICE_AQC_OPC_LLDP_SET_LOCAL_MIB, &mib, "turn on flow control");
}

int
ice_port_start(struct ice_card *ice)
{
	struct irdma_admin_command mask = port_command(ice, NULL, 0);

	irdma_put(mask.desc, ICE_AQC_EVENT_MASK, ~ICE_AQ_LINK_EVENT_UPDOWN);
	return (ice->pfc == ICE_NO_PFC ? 0 : start_flow_control(ice))
		?: ice_run(ice, ICE_AQC_OPC_SET_EVENT_MASK, &mask, "report its link")
		?: enable_phy(ice);
}
