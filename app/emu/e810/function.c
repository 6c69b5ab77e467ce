/* SPDX-License-Identifier: BSD-3-Clause
 * Admin commands about the function itself: its version, capabilities, locks and flash.
 */

#include "e810.h"

#define FIRMWARE_MAJOR 6
#define FIRMWARE_MINOR 2
#define API_MINOR      7
#define LOCK_MS        3000
#define DEVICE_VSIS    768
#define FLASH_SIZE     0x10000

/* Words of the shadow RAM, with which the flash begins (ice/ice_type.h, ice_nvm.c). */
#define SR_CONTROL_WORD  0x00
#define SR_CONTROL_VALID 0x40
#define SR_FIRST_BANK    0x42 /* a pointer and a size each for the NVM, option ROM and netlist */
#define SR_BANKS         3
#define SR_IN_4K_UNITS   0x8000

enum ice_aq_err
e810_get_version(struct e810 *card __rte_unused, struct e810_command *command)
{
	irdma_put(command->desc, ICE_AQC_VER_FW_MAJOR, FIRMWARE_MAJOR);
	irdma_put(command->desc, ICE_AQC_VER_FW_MINOR, FIRMWARE_MINOR);
	irdma_put(command->desc, ICE_AQC_VER_API_MAJOR, ICE_FW_API_VER_MAJOR);
	irdma_put(command->desc, ICE_AQC_VER_API_MINOR, API_MINOR);
	return ICE_AQ_RC_OK;
}

enum ice_aq_err
e810_clear_config(struct e810 *card, struct e810_command *command __rte_unused)
{
	card->chip->steps |= E810_CLEARED_CONFIG;
	return ICE_AQ_RC_OK;
}

enum ice_aq_err
e810_clear_pxe(struct e810 *card, struct e810_command *command)
{
	if (irdma_get(command->desc, ICE_AQC_CLEAR_PXE_RX_CNT) != ICE_CLEAR_PXE_RX_CNT)
		return E810_REFUSE(card, EINVAL, "CLEAR_PXE_MODE has the wrong count");
	card->chip->steps |= E810_LEFT_PXE;
	return ICE_AQ_RC_OK;
}

bool
e810_holds_lock(const struct e810 *card, unsigned int resource)
{
	return resource <= ICE_RES_ID_GLBL_LOCK && card->chip->locks & 1U << resource;
}

enum ice_aq_err
e810_request_lock(struct e810 *card, struct e810_command *command)
{
	unsigned int resource = irdma_get(command->desc, ICE_AQC_RES_ID);

	if (resource == 0 || resource > ICE_RES_ID_GLBL_LOCK || e810_holds_lock(card, resource))
		return E810_REFUSE(card, EBUSY, "lock %u is unknown or already held", resource);
	if (resource == ICE_RES_ID_GLBL_LOCK && card->board.has_package) {
		irdma_put(command->desc, ICE_AQC_RES_STATUS, ICE_AQ_RES_GLBL_DONE);
		return ICE_AQ_RC_OK;
	}
	card->chip->locks |= 1U << resource;
	irdma_put(command->desc, ICE_AQC_RES_TIMEOUT, LOCK_MS);
	irdma_put(command->desc, ICE_AQC_RES_STATUS, ICE_AQ_RES_GLBL_SUCCESS);
	return ICE_AQ_RC_OK;
}

enum ice_aq_err
e810_release_lock(struct e810 *card, struct e810_command *command)
{
	unsigned int resource = irdma_get(command->desc, ICE_AQC_RES_ID);

	if (!e810_holds_lock(card, resource))
		return E810_REFUSE(card, EPERM, "lock %u is released but not held", resource);
	card->chip->locks &= ~(1U << resource);
	return ICE_AQ_RC_OK;
}

/* The function has all that the device has. */
enum ice_aq_err
e810_list_caps(struct e810 *card, struct e810_command *command)
{
	const uint32_t caps[][2] = {
		{ICE_CAPS_VALID_FUNCTIONS, 1},          {ICE_CAPS_VSI, DEVICE_VSIS},
		{ICE_CAPS_RXQS, E810_QUEUES},           {ICE_CAPS_TXQS, E810_QUEUES},
		{ICE_CAPS_MSIX, E810_VECTORS},          {ICE_CAPS_FD, 0},
		{ICE_CAPS_MAX_MTU, ICE_MAX_FRAME_SIZE}, {ICE_CAPS_RDMA, !card->lacks_rdma},
	};

	if (!e810_answer(card, command, RTE_DIM(caps) * ICE_CAP_SIZE))
		return ICE_AQ_RC_ENOMEM;
	irdma_put(command->desc, ICE_AQC_CAPS_COUNT, RTE_DIM(caps));
	for (size_t i = 0; i < RTE_DIM(caps); i++) {
		irdma_put(command->buffer + i * ICE_CAP_SIZE, ICE_CAP_ID, caps[i][0]);
		irdma_put(command->buffer + i * ICE_CAP_SIZE, ICE_CAP_NUMBER, caps[i][1]);
	}
	return ICE_AQ_RC_OK;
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

enum ice_aq_err
e810_read_flash(struct e810 *card, struct e810_command *command)
{
	uint32_t offset = irdma_get(command->desc, ICE_AQC_NVM_OFFSET);
	uint32_t length = irdma_get(command->desc, ICE_AQC_NVM_LENGTH);

	if (!e810_holds_lock(card, ICE_RES_ID_NVM))
		return E810_REFUSE(card, EPERM, "NVM_READ without the flash's lock");
	/* Linux finds the size of the flash by reading past it. */
	if (offset + length > FLASH_SIZE || !e810_answer(card, command, length))
		return ICE_AQ_RC_EINVAL;
	for (uint32_t at = offset; at < offset + length; at++)
		command->buffer[at - offset] = flash_word(at / 2) >> at % 2 * CHAR_BIT;
	return ICE_AQ_RC_OK;
}
