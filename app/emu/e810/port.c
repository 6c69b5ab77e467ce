/* SPDX-License-Identifier: BSD-3-Clause
 * The port: a 100 Gbit/s PHY on a copper cable.
 */

#include "e810.h"

#define PHY_100GBASE_CR4 (UINT64_C(1) << 51)

static void
describe_phy(uint8_t *phy)
{
	irdma_put(phy, ICE_PHY_TYPE_LOW, PHY_100GBASE_CR4);
	irdma_put(phy, ICE_PHY_EN_LINK, 1);
}

void
e810_describe_link(const struct intel *card, struct intel_command *command)
{
	uint8_t *status = command->buffer;

	command->length = ICE_LINK_STATUS_SIZE;
	irdma_put(status, ICE_MEDIA_AVAILABLE, 1);
	irdma_put(status, ICE_LINK_MAX_FRAME_SIZE, card->board.max_frame);
	if (!intel_has_link(card))
		return;
	irdma_put(status, ICE_LINK_UP, 1);
	irdma_put(status, ICE_LINK_UP_PORT, 1);
	irdma_put(status, ICE_SIGNAL_DETECT, 1);
	irdma_put(status, ICE_LINK_SPEED, ICE_AQ_LINK_SPEED_100GB);
	irdma_put(status, ICE_LINK_PHY_TYPE_LOW, PHY_100GBASE_CR4);
}

enum ice_aq_err
e810_read_mac(struct intel *card, struct intel_command *command)
{
	if (!intel_answer(card, command, ICE_MAN_MAC_SIZE))
		return ICE_AQ_RC_ENOMEM;
	irdma_put(command->desc, ICE_AQC_MAN_MAC_LAN_ADDR_VALID, 1);
	irdma_put(command->desc, ICE_AQC_MAN_MAC_NUM_ADDR, 1);
	irdma_put(command->buffer, ICE_MAN_MAC_ADDR_TYPE, ICE_MAN_MAC_ADDR_TYPE_LAN);
	memcpy(command->buffer + ICE_MAN_MAC_ADDR_AT, card->mac, sizeof(card->mac));
	return ICE_AQ_RC_OK;
}

enum ice_aq_err
e810_get_phy_caps(struct intel *card, struct intel_command *command)
{
	if (!intel_answer(card, command, ICE_PHY_CAPS_SIZE))
		return ICE_AQ_RC_ENOMEM;
	describe_phy(command->buffer);
	if (irdma_get(command->desc, ICE_AQC_PHY_REPORT_MODE) == ICE_REPORT_ACTIVE_CFG)
		irdma_put(command->buffer, ICE_PHY_EN_LINK, !card->board.link_disabled);
	return ICE_AQ_RC_OK;
}

static enum ice_aq_err
enable_link(struct intel *card, bool enabled)
{
	intel_change_link(card, &card->board.link_disabled, !enabled);
	return ICE_AQ_RC_OK;
}

enum ice_aq_err
e810_set_phy_config(struct intel *card, struct intel_command *command)
{
	bool enabled = irdma_get(command->buffer, ICE_PHY_EN_LINK);

	if (enabled && !(irdma_get(command->buffer, ICE_PHY_TYPE_LOW) & PHY_100GBASE_CR4))
		return INTEL_REFUSE(card, EINVAL, "SET_PHY_CFG allows no type that the PHY has");
	return enable_link(card, enabled);
}

enum ice_aq_err
e810_restart_link(struct intel *card, struct intel_command *command)
{
	return enable_link(card, irdma_get(command->desc, ICE_AQC_RESTART_AN_LINK_ENABLE));
}

enum ice_aq_err
e810_get_link_status(struct intel *card, struct intel_command *command)
{
	return intel_answer(card, command, ICE_LINK_STATUS_SIZE)
		       ? intel_get_link_status(card, command)
		       : ICE_AQ_RC_ENOMEM;
}
