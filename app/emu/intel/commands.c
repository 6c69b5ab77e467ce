/* SPDX-License-Identifier: BSD-3-Clause
 * The admin commands that both cards have, and the port's link.
 */

#include "intel.h"

#define LOCK_MS    3000
#define FLASH_SIZE 0x10000

#define BYTE_OF(field) (IRDMA_FIRST_BIT(field) / CHAR_BIT)

enum ice_aq_err
intel_agree(struct intel *card __rte_unused, struct intel_command *command __rte_unused)
{
	return ICE_AQ_RC_OK;
}

enum ice_aq_err
intel_clear_pxe(struct intel *card, struct intel_command *command)
{
	if (irdma_get(command->desc, ICE_AQC_CLEAR_PXE_RX_CNT) != ICE_CLEAR_PXE_RX_CNT)
		return INTEL_REFUSE(card, EINVAL, "CLEAR_PXE_MODE has the wrong count");
	card->chip->steps |= INTEL_LEFT_PXE;
	return ICE_AQ_RC_OK;
}

bool
intel_holds_lock(const struct intel *card, unsigned int resource)
{
	return resource <= ICE_RES_ID_GLBL_LOCK && card->chip->locks & 1U << resource;
}

enum ice_aq_err
intel_request_lock(struct intel *card, struct intel_command *command)
{
	unsigned int resource = irdma_get(command->desc, ICE_AQC_RES_ID);

	if (resource == 0 || resource > ICE_RES_ID_GLBL_LOCK || intel_holds_lock(card, resource))
		return INTEL_REFUSE(card, EBUSY, "lock %u is unknown or already held", resource);
	card->chip->locks |= 1U << resource;
	irdma_put(command->desc, ICE_AQC_RES_TIMEOUT, LOCK_MS);
	irdma_put(command->desc, ICE_AQC_RES_STATUS, ICE_AQ_RES_GLBL_SUCCESS);
	return ICE_AQ_RC_OK;
}

enum ice_aq_err
intel_release_lock(struct intel *card, struct intel_command *command)
{
	unsigned int resource = irdma_get(command->desc, ICE_AQC_RES_ID);

	if (!intel_holds_lock(card, resource))
		return INTEL_REFUSE(card, EPERM, "lock %u is released but not held", resource);
	card->chip->locks &= ~(1U << resource);
	return ICE_AQ_RC_OK;
}

enum ice_aq_err
intel_list_caps(struct intel *card, struct intel_command *command, const uint32_t (*caps)[3],
		size_t count)
{
	if (!intel_answer(card, command, count * ICE_CAP_SIZE))
		return ICE_AQ_RC_ENOMEM;
	irdma_put(command->desc, ICE_AQC_CAPS_COUNT, count);
	for (size_t i = 0; i < count; i++) {
		irdma_put(command->buffer + i * ICE_CAP_SIZE, ICE_CAP_ID, caps[i][0]);
		irdma_put(command->buffer + i * ICE_CAP_SIZE, ICE_CAP_NUMBER, caps[i][1]);
		irdma_put(command->buffer + i * ICE_CAP_SIZE, ICE_CAP_LOGICAL_ID, caps[i][2]);
	}
	return ICE_AQ_RC_OK;
}

enum ice_aq_err
intel_read_flash(struct intel *card, struct intel_command *command, uint32_t offset,
		 uint32_t length, uint16_t (*word)(uint32_t index))
{
	if (!intel_holds_lock(card, ICE_RES_ID_NVM))
		return INTEL_REFUSE(card, EPERM, "NVM_READ without the flash's lock");
	/* Linux finds the size of the flash by reading past it. */
	if ((uint64_t)offset + length > FLASH_SIZE || !intel_answer(card, command, length))
		return ICE_AQ_RC_EINVAL;
	for (uint32_t at = offset; at < offset + length; at++)
		command->buffer[at - offset] = word(at / 2) >> at % 2 * CHAR_BIT;
	return ICE_AQ_RC_OK;
}

enum ice_aq_err
intel_write_mac(struct intel *card, struct intel_command *command)
{
	memcpy(card->board.mac, command->desc + ICE_AQC_MAN_MAC_WRITE_AT, RNIC_MAC_SIZE);
	return ICE_AQ_RC_OK;
}

enum ice_aq_err
intel_set_mac_config(struct intel *card, struct intel_command *command)
{
	unsigned int size = irdma_get(command->desc, ICE_AQC_MAC_MAX_FRAME_SIZE);

	if (size < RNIC_ETH_MIN_FRAME || size > ICE_MAX_FRAME_SIZE)
		return INTEL_REFUSE(card, EINVAL, "SET_MAC_CFG cannot allow frames of %u bytes",
				    size);
	card->board.max_frame = size;
	return ICE_AQ_RC_OK;
}

void
intel_update_sections(uint8_t *vsi, const uint8_t *update, const uint32_t (*sections)[3],
		      size_t count)
{
	for (size_t i = 0; i < count; i++) {
		size_t at = BYTE_OF(sections[i][1]);

		if (irdma_get(update, sections[i][0]))
			memcpy(vsi + at, update + at, BYTE_OF(sections[i][2]) - at);
	}
}

bool
intel_has_link(const struct intel *card)
{
	return !card->cable_out && !card->board.link_disabled;
}

void
intel_change_link(struct intel *card, bool *obstacle, bool present)
{
	struct intel_chip *chip = card->chip;
	struct intel_command event = {0};
	bool was_up = intel_has_link(card);

	*obstacle = present;
	if (intel_has_link(card) == was_up || !chip->reports_link || chip->halted ||
	    chip->hidden_link_events & ICE_AQ_LINK_EVENT_UPDOWN)
		return;
	chip->reports_link = false;
	card->model->describe_link(card, &event);
	intel_post_admin_event(card, ICE_AQC_OPC_GET_LINK_STATUS, &event);
}

enum ice_aq_err
intel_get_link_status(struct intel *card, struct intel_command *command)
{
	uint64_t events = irdma_get(command->desc, card->model->link_events);

	if (events == ICE_AQ_LSE_ENA || events == ICE_AQ_LSE_DIS)
		card->chip->reports_link = events == ICE_AQ_LSE_ENA;
	irdma_put(command->desc, card->model->link_events,
		  card->chip->reports_link ? ICE_AQ_LSE_IS_ENABLED : 0);
	card->model->describe_link(card, command);
	return ICE_AQ_RC_OK;
}

enum ice_aq_err
intel_set_event_mask(struct intel *card, struct intel_command *command)
{
	card->chip->hidden_link_events = irdma_get(command->desc, ICE_AQC_EVENT_MASK);
	return ICE_AQ_RC_OK;
}
