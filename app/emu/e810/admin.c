/* SPDX-License-Identifier: BSD-3-Clause
 * The admin queue. A command has finished by the time the write to the tail has.
 */

#include "e810.h"

#define RING_ALIGNMENT 64

#define RESET   E810_WAS_RESET
#define CLEARED (RESET | E810_CLEARED_CONFIG)
#define READY   (CLEARED | E810_LEFT_PXE)

/* For what changes nothing that the model has. */
static enum ice_aq_err
agree(struct e810 *card __rte_unused, struct e810_command *command __rte_unused)
{
	return ICE_AQ_RC_OK;
}

static const struct handler {
	uint16_t opcode;
	e810_admin_fn *run;
	unsigned int needs; /* bits of enum e810_step */
	size_t input;       /* the least that its buffer gives */
} handlers[] = {
	{ICE_AQC_OPC_GET_VER, e810_get_version, RESET},
	{ICE_AQC_OPC_DRIVER_VER, agree, RESET},
	{ICE_AQC_OPC_Q_SHUTDOWN, agree},
	{ICE_AQC_OPC_REQ_RES, e810_request_lock, RESET},
	{ICE_AQC_OPC_RELEASE_RES, e810_release_lock, RESET},
	{ICE_AQC_OPC_LIST_FUNC_CAPS, e810_list_caps, RESET},
	{ICE_AQC_OPC_LIST_DEV_CAPS, e810_list_caps, RESET},
	{ICE_AQC_OPC_NVM_READ, e810_read_flash, RESET},
	{ICE_AQC_OPC_CLEAR_PF_CFG, e810_clear_config, RESET},
	{ICE_AQC_OPC_CLEAR_PXE_MODE, e810_clear_pxe, RESET},
	{ICE_AQC_OPC_DOWNLOAD_PKG, e810_download_package, RESET, ICE_PKG_BUF_SIZE},
	{ICE_AQC_OPC_GET_PKG_INFO_LIST, e810_list_packages, RESET},

	{ICE_AQC_OPC_MANAGE_MAC_READ, e810_read_mac, RESET},
	{ICE_AQC_OPC_MANAGE_MAC_WRITE, e810_write_mac, RESET},
	{ICE_AQC_OPC_GET_PHY_CAPS, e810_get_phy_caps, RESET},
	{ICE_AQC_OPC_SET_PHY_CFG, e810_set_phy_config, RESET, ICE_PHY_CFG_SIZE},
	{ICE_AQC_OPC_SET_MAC_CFG, e810_set_mac_config, RESET},
	{ICE_AQC_OPC_RESTART_AN, e810_restart_link, RESET},
	{ICE_AQC_OPC_GET_LINK_STATUS, e810_get_link_status, RESET},
	{ICE_AQC_OPC_SET_EVENT_MASK, e810_set_event_mask, RESET},
	/* The model's wire loses nothing to congestion, so it never pauses. */
	{ICE_AQC_OPC_SET_PFC_MODE, agree, RESET},
	{ICE_AQC_OPC_LLDP_STOP, agree, RESET},
	{ICE_AQC_OPC_LLDP_START, agree, RESET},
	{ICE_AQC_OPC_LLDP_SET_LOCAL_MIB, agree, RESET, 1},

	{ICE_AQC_OPC_GET_SW_CFG, e810_get_switch_config, CLEARED},
	{ICE_AQC_OPC_SET_PORT_PARAMS, e810_set_port_params, CLEARED},
	{ICE_AQC_OPC_ALLOC_RES, e810_allocate_resources, CLEARED, ICE_RES_ELEMS_AT},
	{ICE_AQC_OPC_FREE_RES, agree, CLEARED, ICE_RES_ELEMS_AT},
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
};

bool
e810_answer(struct e810 *card, struct e810_command *command, size_t length)
{
	if (length > command->length) {
		emu_fault(card->dev, "%s has a buffer of %zu bytes for an answer of %zu",
			  e810_admin_name(irdma_get(command->desc, ICE_AQ_OPCODE)), command->length,
			  length);
		return false;
	}
	command->length = length;
	memset(command->buffer, 0, length);
	return true;
}

/* A command that the model lacks fails, but is no fault. */
static enum ice_aq_err
dispatch(struct e810 *card, struct e810_command *command)
{
	static const char *const steps[] = {"a PF reset", "CLEAR_PF_CFG", "CLEAR_PXE_MODE"};
	uint16_t opcode = irdma_get(command->desc, ICE_AQ_OPCODE);
	const struct handler *handler = handlers;
	unsigned int missing;

	while (handler->opcode != opcode)
		if (++handler == handlers + RTE_DIM(handlers))
			return ICE_AQ_RC_ENOSYS;
	missing = handler->needs & ~card->chip->steps;
	if (missing != 0)
		return E810_REFUSE(card, EMODE, "%s before %s", e810_admin_name(opcode),
				   steps[__builtin_ctz(missing)]);
	if (handler->input != 0 &&
	    (command->length < handler->input || !irdma_get(command->desc, ICE_AQ_FLAG_RD)))
		return E810_REFUSE(card, EINVAL, "%s needs the RD flag and a buffer of %zu bytes",
				   e810_admin_name(opcode), handler->input);
	return handler->run(card, command);
}

static uint64_t
buffer_address(const uint8_t *desc)
{
	return irdma_get(desc, ICE_AQ_ADDR_HIGH) << 32 | irdma_get(desc, ICE_AQ_ADDR_LOW);
}

static enum ice_aq_err
read_buffer(struct e810 *card, struct e810_command *command)
{
	const uint8_t *desc = command->desc;
	size_t length = irdma_get(desc, ICE_AQ_FLAG_BUF) ? irdma_get(desc, ICE_AQ_DATALEN) : 0;

	if (length > (irdma_get(desc, ICE_AQ_FLAG_LB) ? ICE_AQ_MAX_BUF_LEN : ICE_AQ_LG_BUF))
		return E810_REFUSE(card, EINVAL,
				   "%s cannot have a buffer of %zu bytes with its flags",
				   e810_admin_name(irdma_get(desc, ICE_AQ_OPCODE)), length);
	command->length = length;
	if (length != 0 && irdma_get(desc, ICE_AQ_FLAG_RD) &&
	    emu_dma_read(card->dev, buffer_address(desc), command->buffer, length) < 0)
		return ICE_AQ_RC_EINVAL;
	return ICE_AQ_RC_OK;
}

/* Its flags say that it is done, so they land last. */
static void
write_back(struct e810 *card, uint64_t address, uint8_t *desc)
{
	irdma_put(desc, ICE_AQ_FLAG_DD, 1);
	irdma_put(desc, ICE_AQ_FLAG_CMP, 1);
	if (emu_dma_write(card->dev, address + sizeof(uint64_t), desc + sizeof(uint64_t),
			  ICE_AQ_DESC_SIZE - sizeof(uint64_t)) == 0)
		emu_dma_write(card->dev, address, desc, sizeof(uint64_t));
}

/* Returns false if the queue has stopped. */
static bool
run_command(struct e810 *card, uint64_t address)
{
	struct e810_command request = {0}, reply;
	enum ice_aq_err status;

	emu_inject_count(&card->injector, EMU_TRIGGER_COMMAND);
	if (card->chip->halted || emu_inject_take(&card->injector, EMU_INJECT_TIMEOUT) ||
	    emu_dma_read(card->dev, address, request.desc, sizeof(request.desc)) < 0)
		return false;
	status = read_buffer(card, &request);
	reply = request;
	if (status == ICE_AQ_RC_OK)
		status = emu_inject_take(&card->injector, EMU_INJECT_ERROR)
				 ? ICE_AQ_RC_ENOMEM
				 : dispatch(card, &reply);
	e810_trace_admin(card, &request, status);
	if (status == ICE_AQ_RC_OK && reply.length != 0) {
		emu_dma_write(card->dev, buffer_address(request.desc), reply.buffer, reply.length);
		irdma_put(reply.desc, ICE_AQ_DATALEN, reply.length);
	}
	irdma_put(reply.desc, ICE_AQ_RETVAL, status);
	irdma_put(reply.desc, ICE_AQ_FLAG_ERR, status != ICE_AQ_RC_OK);
	write_back(card, address, reply.desc);
	return true;
}

struct ring {
	uint64_t base;
	uint32_t entries, *head, tail;
};

/* The event ring's registers lie `offset` after the command ring's. Returns whether it has work. */
static bool
load_ring(struct e810 *card, uint32_t offset, struct ring *ring)
{
	uint32_t length = E810_REG(card, PF_FW_ATQLEN + offset);

	*ring = (struct ring){
		.base = (uint64_t)E810_REG(card, PF_FW_ATQBAH + offset) << 32 |
			E810_REG(card, PF_FW_ATQBAL + offset),
		.entries =
			IRDMA_GET(PF_FW_LEN_ENABLE, length) ? IRDMA_GET(PF_FW_LEN_LEN, length) : 0,
		.head = &E810_REG(card, PF_FW_ATQH + offset),
		.tail = E810_REG(card, PF_FW_ATQT + offset),
	};
	if (*ring->head == ring->tail)
		return false;
	if (RTE_MAX(*ring->head, ring->tail) < ring->entries && ring->base % RING_ALIGNMENT == 0)
		return true;
	emu_fault(card->dev, "an admin ring of %u entries at %#" PRIx64 " has head %u and tail %u",
		  ring->entries, ring->base, *ring->head, ring->tail);
	return false;
}

void
e810_run_admin_queue(struct e810 *card)
{
	struct ring ring;

	while (!card->chip->admin_hangs && load_ring(card, 0, &ring)) {
		card->chip->admin_hangs =
			!run_command(card, ring.base + (uint64_t)*ring.head * ICE_AQ_DESC_SIZE);
		if (!card->chip->admin_hangs)
			*ring.head = (*ring.head + 1) % ring.entries;
	}
}

void
e810_post_admin_event(struct e810 *card, enum ice_adminq_opc opcode, const void *data,
		      size_t length)
{
	uint8_t desc[ICE_AQ_DESC_SIZE];
	struct ring ring;
	uint64_t address;

	if (!load_ring(card, PF_FW_ARQBAL - PF_FW_ATQBAL, &ring)) {
		E810_REG(card, PF_FW_ARQLEN) |= IRDMA_MASK(PF_FW_LEN_OVFL);
		return;
	}
	address = ring.base + (uint64_t)*ring.head * ICE_AQ_DESC_SIZE;
	if (emu_dma_read(card->dev, address, desc, sizeof(desc)) < 0)
		return;
	if (!irdma_get(desc, ICE_AQ_FLAG_BUF) || irdma_get(desc, ICE_AQ_DATALEN) < length) {
		emu_fault(card->dev, "entry %u of the admin event ring has no buffer", *ring.head);
		return;
	}
	emu_trace(card->dev, "host %s", e810_admin_name(opcode));
	emu_dma_write(card->dev, buffer_address(desc), data, length);
	irdma_put(desc, ICE_AQ_OPCODE, opcode);
	irdma_put(desc, ICE_AQ_DATALEN, length);
	write_back(card, address, desc);
	*ring.head = (*ring.head + 1) % ring.entries;
	e810_interrupt(card, PFINT_FW_CTL);
}
