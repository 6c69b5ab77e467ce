/* SPDX-License-Identifier: BSD-3-Clause
 * The admin queue: commands to the firmware, one at a time, and its events (Linux: ice_controlq.c,
 * i40e_adminq.c).
 */

#include "port.h"

#define ENTRIES    32
#define BUFFERS_AT IRDMA_PAGE

static void *
descriptor(const struct irdma_lan_ring *ring, uint32_t index)
{
	return RTE_PTR_ADD(ring->dma.addr, (size_t)index * ICE_AQ_DESC_SIZE);
}

static void
attach_buffer(void *desc, uint64_t iova, size_t length)
{
	irdma_put(desc, ICE_AQ_FLAG_BUF, 1);
	irdma_put(desc, ICE_AQ_FLAG_LB, length > ICE_AQ_LG_BUF);
	irdma_put(desc, ICE_AQ_DATALEN, length);
	irdma_put(desc, ICE_AQ_ADDR_HIGH, iova >> 32);
	irdma_put(desc, ICE_AQ_ADDR_LOW, iova);
}

int
irdma_admin_try(struct irdma_card *card, uint16_t opcode, struct irdma_admin_command *command,
		const char *purpose)
{
	struct irdma_lan_ring *ring = &card->commands;
	void *desc = descriptor(ring, ring->next),
	     *buffer = RTE_PTR_ADD(ring->dma.addr, BUFFERS_AT);
	int ret;

	if (card->hw.dead)
		return rnic_hw_refuse(&card->hw);
	memcpy(desc, command->desc, ICE_AQ_DESC_SIZE);
	irdma_put(desc, ICE_AQ_OPCODE, opcode);
	irdma_put(desc, ICE_AQ_FLAG_SI, 1);
	irdma_put(desc, ICE_AQ_FLAG_RD, command->gives);
	if (command->length) {
		memcpy(buffer, command->buffer, command->length);
		attach_buffer(desc, ring->dma.iova + BUFFERS_AT, command->length);
	}
	ring->next = (ring->next + 1) % ENTRIES;
	irdma_write(card, PF_FW_ATQT, ring->next);
	card->counters.commands++;
	/* The read that sees the head move comes before those of the answer. */
	ret = irdma_await(card, PF_FW_ATQH, UINT32_MAX, ring->next, purpose);
	if (ret < 0)
		return ret;
	memcpy(command->desc, desc, ICE_AQ_DESC_SIZE);
	if (command->length)
		memcpy(command->buffer, buffer, command->length);
	return (uint8_t)irdma_get(command->desc, ICE_AQ_RETVAL);
}

int
irdma_admin_run(struct irdma_card *card, uint16_t opcode, struct irdma_admin_command *command,
		const char *purpose)
{
	int ret = irdma_admin_try(card, opcode, command, purpose);

	if (ret > 0)
		return IRDMA_FAIL(card, EIO,
				  "the firmware refused to %s (command 0x%04x, error %d)", purpose,
				  opcode, ret);
	return ret;
}

void
irdma_admin_undo(struct irdma_card *card, uint16_t opcode, struct irdma_admin_command *command,
		 const char *purpose)
{
	int ret = card->hw.dead ? 0 : irdma_admin_try(card, opcode, command, purpose);

	if (ret > 0)
		RNIC_LOG(WARNING, "%s: the firmware refused to %s (error %d)",
			 card->hw.dev.info.name, purpose, ret);
}

static void
offer_event_buffer(const struct irdma_lan_ring *ring, uint32_t index)
{
	attach_buffer(memset(descriptor(ring, index), 0, ICE_AQ_DESC_SIZE),
		      ring->dma.iova + BUFFERS_AT + (uint64_t)index * ICE_AQ_MAX_BUF_LEN,
		      ICE_AQ_MAX_BUF_LEN);
}

static bool
tells_of_lost_link(const struct irdma_card *card, uint32_t index)
{
	const struct irdma_lan_ring *ring = &card->admin_events;
	const void *desc = descriptor(ring, index);
	const void *buffer =
		RTE_PTR_ADD(ring->dma.addr, BUFFERS_AT + (size_t)index * ICE_AQ_MAX_BUF_LEN);

	return irdma_get(desc, ICE_AQ_OPCODE) == ICE_AQC_OPC_GET_LINK_STATUS &&
	       !card->chip->port->link_is_up(desc, buffer);
}

/* The read that sees the head move comes before those of the events. */
bool
irdma_take_admin_events(struct irdma_card *card)
{
	struct irdma_lan_ring *ring = &card->admin_events;
	uint32_t head = irdma_read(card, PF_FW_ARQH);

	if (head >= ENTRIES || head == ring->next)
		return false;
	for (; ring->next != head; ring->next = (ring->next + 1) % ENTRIES) {
		/* The link may be back by the time that the caller asks. */
		if (tells_of_lost_link(card, ring->next))
			rnic_report_link(&card->hw.dev, false, 0);
		offer_event_buffer(ring, ring->next);
	}
	irdma_write(card, PF_FW_ARQT, (head + ENTRIES - 1) % ENTRIES);
	return true;
}

/* The event ring's registers lie at the same distance from each of the command ring's. */
static void
place_ring(struct irdma_card *card, uint32_t offset, uint64_t iova)
{
	irdma_write(card, PF_FW_ATQH + offset, 0);
	irdma_write(card, PF_FW_ATQT + offset, 0);
	irdma_write(card, PF_FW_ATQLEN + offset, iova ? ENTRIES | IRDMA_MASK(PF_FW_LEN_ENABLE) : 0);
	irdma_write(card, PF_FW_ATQBAL + offset, (uint32_t)iova);
	irdma_write(card, PF_FW_ATQBAH + offset, iova >> 32);
}

int
irdma_adminq_start(struct irdma_card *card)
{
	struct rnic_dev *dev = &card->hw.dev;
	int ret = rnic_dma_alloc(dev, BUFFERS_AT + ICE_AQ_MAX_BUF_LEN, 0, &card->commands.dma)
			  ?: rnic_dma_alloc(dev, BUFFERS_AT + ENTRIES * ICE_AQ_MAX_BUF_LEN, 0,
					    &card->admin_events.dma);

	if (ret < 0)
		return ret;
	for (uint32_t i = 0; i < ENTRIES; i++)
		offer_event_buffer(&card->admin_events, i);
	place_ring(card, 0, card->commands.dma.iova);
	place_ring(card, PF_FW_ARQH - PF_FW_ATQH, card->admin_events.dma.iova);
	irdma_write(card, PF_FW_ARQT, ENTRIES - 1);
	card->has_adminq = true;
	return 0;
}

void
irdma_adminq_stop(struct irdma_card *card)
{
	struct irdma_admin_command command = {0};

	if (!card->has_adminq || card->hw.dead)
		return;
	irdma_put(command.desc, ICE_AQC_DRIVER_UNLOADING, 1);
	irdma_admin_undo(card, ICE_AQC_OPC_Q_SHUTDOWN, &command, "close its queue");
	place_ring(card, 0, 0);
	place_ring(card, PF_FW_ARQH - PF_FW_ATQH, 0);
}
