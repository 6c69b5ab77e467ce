/* SPDX-License-Identifier: BSD-3-Clause
 * The admin queue: commands to the firmware, one at a time, and its events (Linux: ice_controlq.c).
 */

#include "ice.h"

#define ENTRIES    32
#define BUFFERS_AT IRDMA_PAGE

static void *
descriptor(const struct ice_ring *ring, uint32_t index)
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
ice_try(struct ice_card *ice, enum ice_adminq_opc opcode, struct ice_command *command,
	const char *purpose)
{
	struct ice_ring *ring = &ice->commands;
	void *desc = descriptor(ring, ring->next),
	     *buffer = RTE_PTR_ADD(ring->dma.addr, BUFFERS_AT);
	int ret;

	if (ice_common(ice)->hw.dead)
		return ICE_FAIL(ice, ENODEV, "cannot %s, since the card has failed", purpose);
	memcpy(desc, command->desc, ICE_AQ_DESC_SIZE);
	irdma_put(desc, ICE_AQ_OPCODE, opcode);
	irdma_put(desc, ICE_AQ_FLAG_SI, 1);
	irdma_put(desc, ICE_AQ_FLAG_RD, command->gives);
	if (command->length) {
		memcpy(buffer, command->buffer, command->length);
		attach_buffer(desc, ring->dma.iova + BUFFERS_AT, command->length);
	}
	ring->next = (ring->next + 1) % ENTRIES;
	ice_write(ice, PF_FW_ATQT, ring->next);
	ice_common(ice)->counters.commands++;
	/* The read that sees the head move comes before those of the answer. */
	ret = irdma_await(ice_common(ice), PF_FW_ATQH, UINT32_MAX, ring->next, purpose);
	if (ret < 0)
		return ret;
	memcpy(command->desc, desc, ICE_AQ_DESC_SIZE);
	if (command->length)
		memcpy(command->buffer, buffer, command->length);
	return (uint8_t)irdma_get(command->desc, ICE_AQ_RETVAL);
}

int
ice_run(struct ice_card *ice, enum ice_adminq_opc opcode, struct ice_command *command,
	const char *purpose)
{
	int ret = ice_try(ice, opcode, command, purpose);

	if (ret > 0)
		return ICE_FAIL(ice, EIO, "the firmware refused to %s (command 0x%04x, error %d)",
				purpose, opcode, ret);
	return ret;
}

void
ice_undo(struct ice_card *ice, enum ice_adminq_opc opcode, struct ice_command *command,
	 const char *purpose)
{
	int ret = ice_common(ice)->hw.dead ? 0 : ice_try(ice, opcode, command, purpose);

	if (ret > 0)
		RNIC_LOG(WARNING, "%s: the firmware refused to %s (error %d)",
			 ice_common(ice)->hw.dev.info.name, purpose, ret);
}

static void
offer_event_buffer(const struct ice_ring *ring, uint32_t index)
{
	attach_buffer(memset(descriptor(ring, index), 0, ICE_AQ_DESC_SIZE),
		      ring->dma.iova + BUFFERS_AT + (uint64_t)index * ICE_AQ_MAX_BUF_LEN,
		      ICE_AQ_MAX_BUF_LEN);
}

bool
ice_take_events(struct ice_card *ice)
{
	struct ice_ring *ring = &ice->events;
	uint32_t head = ice_read(ice, PF_FW_ARQH);

	if (head >= ENTRIES || head == ring->next)
		return false;
	for (; ring->next != head; ring->next = (ring->next + 1) % ENTRIES)
		offer_event_buffer(ring, ring->next);
	ice_write(ice, PF_FW_ARQT, (head + ENTRIES - 1) % ENTRIES);
	return true;
}

/* The event ring's registers lie at the same distance from each of the command ring's. */
static void
place_ring(struct ice_card *ice, uint32_t offset, uint64_t iova)
{
	ice_write(ice, PF_FW_ATQH + offset, 0);
	ice_write(ice, PF_FW_ATQT + offset, 0);
	ice_write(ice, PF_FW_ATQLEN + offset, iova ? ENTRIES | IRDMA_MASK(PF_FW_LEN_ENABLE) : 0);
	ice_write(ice, PF_FW_ATQBAL + offset, (uint32_t)iova);
	ice_write(ice, PF_FW_ATQBAH + offset, iova >> 32);
}

int
ice_adminq_start(struct ice_card *ice)
{
	struct rnic_dev *dev = &ice_common(ice)->hw.dev;
	int ret = rnic_dma_alloc(dev, BUFFERS_AT + ICE_AQ_MAX_BUF_LEN, 0, &ice->commands.dma)
			  ?: rnic_dma_alloc(dev, BUFFERS_AT + ENTRIES * ICE_AQ_MAX_BUF_LEN, 0,
					    &ice->events.dma);

	if (ret < 0)
		return ret;
	for (uint32_t i = 0; i < ENTRIES; i++)
		offer_event_buffer(&ice->events, i);
	place_ring(ice, 0, ice->commands.dma.iova);
	place_ring(ice, PF_FW_ARQH - PF_FW_ATQH, ice->events.dma.iova);
	ice_write(ice, PF_FW_ARQT, ENTRIES - 1);
	ice->has_adminq = true;
	return 0;
}

void
ice_adminq_stop(struct ice_card *ice)
{
	struct ice_command command = {0};

	if (!ice->has_adminq || ice_common(ice)->hw.dead)
		return;
	irdma_put(command.desc, ICE_AQC_DRIVER_UNLOADING, 1);
	ice_undo(ice, ICE_AQC_OPC_Q_SHUTDOWN, &command, "close its queue");
	place_ring(ice, 0, 0);
	place_ring(ice, PF_FW_ARQH - PF_FW_ATQH, 0);
}
