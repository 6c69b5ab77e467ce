/* SPDX-License-Identifier: BSD-3-Clause
 * Our station on the card's switch, a VSI, and the rules that lead frames to it (Linux:
 * ice_switch.c, ice_lib.c).
 */

#include "ice.h"

#define SW_CFG_BUFFER   2048
#define SAME_PRIORITIES 076543210 /* a table that maps each to itself */

int
ice_switch_query(struct ice_card *ice)
{
	uint8_t elements[SW_CFG_BUFFER] = {0};
	struct irdma_admin_command command = {.buffer = elements, .length = sizeof(elements)};
	int ret = ice_run(ice, ICE_AQC_OPC_GET_SW_CFG, &command, "describe its switch");
	uint64_t count = RTE_MIN(irdma_get(command.desc, ICE_AQC_SW_CFG_NUM_ELEMS),
				 sizeof(elements) / ICE_SW_CFG_SIZE);

	for (size_t i = 0; ret == 0 && i < count; i++) {
		const uint8_t *element = elements + i * ICE_SW_CFG_SIZE;

		if (irdma_get(element, ICE_SW_CFG_TYPE) <= ICE_SW_CFG_VIRT_PORT) {
			ice->port = (uint8_t)irdma_get(element, ICE_SW_CFG_VSI_PORT_NUM);
			ice->switch_id = irdma_get(element, ICE_SW_CFG_SWID);
			return 0;
		}
	}
	return ret ?: ICE_FAIL(ice, ENODEV, "the firmware gives this function no port");
}

int
ice_vsi_create(struct ice_card *ice)
{
	uint8_t properties[ICE_VSI_PROPS_SIZE] = {0};
	struct irdma_admin_command command = {
		.buffer = properties, sizeof(properties), .gives = true};
	int ret = ice_run(ice, ICE_AQC_OPC_SET_PORT_PARAMS, &(struct irdma_admin_command){0},
			  "set up its port");

	irdma_put(command.desc, ICE_AQC_VSI_TYPE, ICE_AQ_VSI_TYPE_PF);
	irdma_put(properties, ICE_VSI_PROP_SW_VALID, 1);
	irdma_put(properties, ICE_VSI_PROP_VLAN_VALID, 1);
	irdma_put(properties, ICE_VSI_PROP_RXQ_MAP_VALID, 1);
	irdma_put(properties, ICE_VSI_SW_ID, ice->switch_id);
	irdma_put(properties, ICE_VSI_SW_FLAG_ALLOW_LB, 1);
	irdma_put(properties, ICE_VSI_SW_FLAG_SRC_PRUNE, 1);
	irdma_put(properties, ICE_VSI_SW_FLAG_LAN_ENA, 1);
	irdma_put(properties, ICE_VSI_INNER_VLAN_TX_MODE, ICE_VSI_VLAN_TX_MODE_ALL);
	irdma_put(properties, ICE_VSI_INNER_VLAN_EMODE, ICE_VSI_VLAN_EMODE_NOTHING);
	irdma_put(properties, ICE_VSI_INGRESS_TABLE, SAME_PRIORITIES);
	irdma_put(properties, ICE_VSI_EGRESS_TABLE, SAME_PRIORITIES);
	irdma_put(properties, ICE_VSI_OUTER_UP_TABLE, SAME_PRIORITIES);
	irdma_put(properties, ICE_VSI_NUM_RXQS, 1);
	ret = ret ?: ice_run(ice, ICE_AQC_OPC_ADD_VSI, &command, "add a VSI");
	ice->has_vsi = ret == 0;
	ice_common(ice)->vsi = irdma_get(command.desc, ICE_AQC_VSI_NUM);
	return ret;
}

static int
add_mac_rule(struct ice_card *ice, const uint8_t mac[RNIC_MAC_SIZE])
{
	uint8_t rule[ICE_RULE_HDR_AT + ICE_DUMMY_ETH_HDR_LEN] = {0};
	struct irdma_admin_command command = {.buffer = rule, sizeof(rule), .gives = true};
	/* Only its destination counts. The rest is that of Linux's sample. */
	struct rnic_eth sample = {.src = {2}, .type = RNIC_ETH_TYPE_VLAN};
	uint32_t vsi = ice_common(ice)->vsi;

	memcpy(sample.dst, mac, RNIC_MAC_SIZE);
	rnic_eth_build(rule + ICE_RULE_HDR_AT, &sample);
	irdma_put(command.desc, ICE_AQC_NUM_ENTRIES, 1);
	irdma_put(rule, ICE_RULE_TYPE, ICE_SW_RULES_T_LKUP_TX);
	irdma_put(rule, ICE_RULE_RECIPE_ID, ICE_SW_LKUP_MAC);
	irdma_put(rule, ICE_RULE_SRC, vsi);
	irdma_put(rule, ICE_RULE_ACT_VSI_ID, vsi);
	irdma_put(rule, ICE_RULE_ACT_VALID, 1);
	irdma_put(rule, ICE_RULE_ACT_LB_ENABLE, 1);
	irdma_put(rule, ICE_RULE_ACT_LAN_ENABLE, !rnic_mac_is_unicast(mac));
	irdma_put(rule, ICE_RULE_HDR_LEN, ICE_DUMMY_ETH_HDR_LEN);
	return ice_run(ice, ICE_AQC_OPC_ADD_SW_RULES, &command, "add a MAC filter");
}

int
ice_vsi_add_filters(struct ice_card *ice)
{
	const struct irdma_card *card = ice_common(ice);
	uint8_t group[RNIC_MAC_SIZE];

	rnic_arp_group_mac(&card->net.ip, group);
	return add_mac_rule(ice, card->hw.dev.info.mac) ?: add_mac_rule(ice, group);
}

static struct irdma_admin_command
vsi_command(struct ice_card *ice)
{
	struct irdma_admin_command command = {0};

	irdma_put(command.desc, ICE_AQC_VSI_NUM, ice_common(ice)->vsi);
	irdma_put(command.desc, ICE_AQC_VSI_IS_VALID, 1);
	return command;
}

int
ice_vsi_admit_rdma(struct irdma_card *card)
{
	struct ice_card *ice = ice_card(card);
	uint8_t properties[ICE_VSI_PROPS_SIZE] = {0};
	struct irdma_admin_command command = vsi_command(ice);

	command.buffer = properties;
	command.length = sizeof(properties);
	command.gives = true;
	irdma_put(properties, ICE_VSI_PROP_Q_OPT_VALID, 1);
	irdma_put(properties, ICE_VSI_Q_OPT_PE_FLTR_EN, 1);
	return ice_run(ice, ICE_AQC_OPC_UPDATE_VSI, &command, "let RDMA frames in");
}

/* The next driver's reset and CLEAR_PF_CFG take the rules and the scheduler's nodes away. */
void
ice_vsi_destroy(struct ice_card *ice)
{
	struct irdma_admin_command command = vsi_command(ice);

	if (ice->has_vsi)
		ice_undo(ice, ICE_AQC_OPC_FREE_VSI, &command, "free a VSI");
}
