/* SPDX-License-Identifier: BSD-3-Clause
 * The port: a 100 Gbit/s PHY on a copper cable.
 */

#include "e810.h"

#define PHY_100GBASE_CR4 (UINT64_C(1) << 51)
#define DEFAULT_FRAME    1522

static void
describe_phy(uint8_t *phy)
{
	irdma_put(phy, ICE_PHY_TYPE_LOW, PHY_100GBASE_CR4);
	irdma_put(phy, ICE_PHY_EN_LINK, 1);
}

void
e810_port_preset(struct e810 *card)
{
	memcpy(card->board.mac, card->mac, RNIC_MAC_SIZE);
	describe_phy(card->board.phy);
	card->board.max_frame = DEFAULT_FRAME;
}

bool
e810_has_link(const struct e810 *card)
{
	return !card->cable_out && irdma_get(card->board.phy, ICE_PHY_EN_LINK);
}

static void
describe_link(const struct e810 *card, uint8_t *status)
{
	irdma_put(status, ICE_MEDIA_AVAILABLE, 1);
	irdma_put(status, ICE_LINK_MAX_FRAME_SIZE, card->board.max_frame);
	if (!e810_has_link(card))
		return;
	irdma_put(status, ICE_LINK_UP, 1);
	irdma_put(status, ICE_LINK_UP_PORT, 1);
	irdma_put(status, ICE_SIGNAL_DETECT, 1);
	irdma_put(status, ICE_LINK_SPEED, ICE_AQ_LINK_SPEED_100GB);
	irdma_put(status, ICE_LINK_PHY_TYPE_LOW, PHY_100GBASE_CR4);
}

static void
announce_link(struct e810 *card, bool was_up)
{
	uint8_t status[ICE_LINK_STATUS_SIZE] = {0};
	struct e810_chip *chip = card->chip;

	if (e810_has_link(card) == was_up || !chip->reports_link || chip->halted ||
	    chip->hidden_link_events & ICE_AQ_LINK_EVENT_UPDOWN)
		return;
	chip->reports_link = false;
	describe_link(card, status);
	e810_post_admin_event(card, ICE_AQC_OPC_GET_LINK_STATUS, status, sizeof(status));
}

void
e810_set_cable(struct e810 *card, bool plugged)
{
	bool was_up = e810_has_link(card);

	card->cable_out = !plugged;
	announce_link(card, was_up);
}

enum ice_aq_err
e810_read_mac(struct e810 *card, struct e810_command *command)
{
	if (!e810_answer(card, command, ICE_MAN_MAC_SIZE))
		return ICE_AQ_RC_ENOMEM;
	irdma_put(command->desc, ICE_AQC_MAN_MAC_LAN_ADDR_VALID, 1);
	irdma_put(command->desc, ICE_AQC_MAN_MAC_NUM_ADDR, 1);
	irdma_put(command->buffer, ICE_MAN_MAC_ADDR_TYPE, ICE_MAN_MAC_ADDR_TYPE_LAN);
	memcpy(command->buffer + ICE_MAN_MAC_ADDR_AT, card->mac, sizeof(card->mac));
	return ICE_AQ_RC_OK;
}

enum ice_aq_err
e810_write_mac(struct e810 *card, struct e810_command *command)
{
	memcpy(card->board.mac, command->desc + ICE_AQC_MAN_MAC_WRITE_AT, RNIC_MAC_SIZE);
	return ICE_AQ_RC_OK;
}

enum ice_aq_err
e810_get_phy_caps(struct e810 *card, struct e810_command *command)
{
	if (!e810_answer(card, command, ICE_PHY_CAPS_SIZE))
		return ICE_AQ_RC_ENOMEM;
	describe_phy(command->buffer);
	if (irdma_get(command->desc, ICE_AQC_PHY_REPORT_MODE) == ICE_REPORT_ACTIVE_CFG)
		irdma_put(command->buffer, ICE_PHY_EN_LINK,
			  irdma_get(card->board.phy, ICE_PHY_EN_LINK));
	return ICE_AQ_RC_OK;
}

static enum ice_aq_err
enable_link(struct e810 *card, bool enabled)
{
	bool was_up = e810_has_link(card);

	irdma_put(card->board.phy, ICE_PHY_EN_LINK, enabled ? 1 : 0);
	announce_link(card, was_up);
	return ICE_AQ_RC_OK;
}

enum ice_aq_err
e810_set_phy_config(struct e810 *card, struct e810_command *command)
{
	bool enabled = irdma_get(command->buffer, ICE_PHY_EN_LINK);

	if (enabled && !(irdma_get(command->buffer, ICE_PHY_TYPE_LOW) & PHY_100GBASE_CR4))
		return E810_REFUSE(card, EINVAL, "SET_PHY_CFG allows no type that the PHY has");
	return enable_link(card, enabled);
}

enum ice_aq_err
e810_restart_link(struct e810 *card, struct e810_command *command)
{
	return enable_link(card, irdma_get(command->desc, ICE_AQC_RESTART_AN_LINK_ENABLE));
}

enum ice_aq_err
e810_set_mac_config(struct e810 *card, struct e810_command *command)
{
	unsigned int size = irdma_get(command->desc, ICE_AQC_MAC_MAX_FRAME_SIZE);

	if (size < RNIC_ETH_MIN_FRAME || size > ICE_MAX_FRAME_SIZE)
		return E810_REFUSE(card, EINVAL, "SET_MAC_CFG cannot allow frames of %u bytes",
				   size);
	card->board.max_frame = size;
	return ICE_AQ_RC_OK;
}

enum ice_aq_err
e810_get_link_status(struct e810 *card, struct e810_command *command)
{
	uint64_t events = irdma_get(command->desc, ICE_AQC_LSE);

	if (!e810_answer(card, command, ICE_LINK_STATUS_SIZE))
		return ICE_AQ_RC_ENOMEM;
	if (events == ICE_AQ_LSE_ENA || events == ICE_AQ_LSE_DIS)
		card->chip->reports_link = events == ICE_AQ_LSE_ENA;
	irdma_put(command->desc, ICE_AQC_LSE, card->chip->reports_link ? ICE_AQ_LSE_IS_ENABLED : 0);
	describe_link(card, command->buffer);
	return ICE_AQ_RC_OK;
}

enum ice_aq_err
e810_set_event_mask(struct e810 *card, struct e810_command *command)
{
	card->chip->hidden_link_events = irdma_get(command->desc, ICE_AQC_EVENT_MASK);
	return ICE_AQ_RC_OK;
}
