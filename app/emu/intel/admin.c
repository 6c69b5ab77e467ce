/* SPDX-License-Identifier: BSD-3-Clause
 * The admin queue. A command has finished by the time the write to the tail has.
 */

#include "intel.h"

#define RING_ALIGNMENT 64
#define PARAMETERS_AT  16 /* in a descriptor */

/* clang-format off */
static const struct emu_field admin_header[] = {
	PE_DEC("buf", ICE_AQ_FLAG_BUF), PE_DEC("rd", ICE_AQ_FLAG_RD), PE_DEC("lb", ICE_AQ_FLAG_LB),
	PE_DEC("si", ICE_AQ_FLAG_SI), PE_DEC("datalen", ICE_AQ_DATALEN), PE_HIDDEN(ICE_AQ_COOKIE), {NULL}};
static const struct emu_field address_fields[] = {
	PE_HIDDEN(ICE_AQ_ADDR_HIGH), PE_HIDDEN(ICE_AQ_ADDR_LOW), {NULL}};
/* clang-format on */

static const struct intel_admin_layout *
layout_of(const struct intel *card, uint16_t opcode)
{
	static const struct intel_admin_layout unknown = {.name = "UNKNOWN", .is_data = true};

	for (const struct intel_admin_layout *each = card->model->layouts; each->opcode; each++)
		if (each->opcode == opcode)
			return each;
	return &unknown;
}

const char *
intel_admin_name(const struct intel *card, const uint8_t *desc)
{
	return layout_of(card, irdma_get(desc, ICE_AQ_OPCODE))->name;
}

static void
trace(struct intel *card, const struct intel_command *request, enum ice_aq_err status)
{
	static const struct emu_field shown[] = {PE_HEX("opcode", ICE_AQ_OPCODE), {NULL}};
	static const struct emu_field hidden[] = {PE_HIDDEN(ICE_AQ_OPCODE), {NULL}};
	const struct intel_admin_layout *layout =
		layout_of(card, irdma_get(request->desc, ICE_AQ_OPCODE));
	struct emu_line line;

	if (!emu_tracing(card->dev))
		return;
	pe_trace_start(&line, "admin", layout->name, request->desc, sizeof(request->desc));
	emu_line_fields(&line, layout->opcode != 0 ? hidden : shown, 0, -1);
	emu_line_fields(&line, admin_header, 0, -1);
	if (request->length != 0)
		emu_line_fields(&line, address_fields, 0, -1);
	emu_line_fields(&line, layout->descriptor, 0, -1);
	emu_line_rest(&line);
	if (!layout->is_data) {
		emu_line_continue(&line, request->buffer, request->length);
		emu_line_fields(&line, layout->buffer, 0, -1);
		emu_line_rest_as(&line, "buf");
	}
	emu_trace(card->dev, "%s -> %d", line.text, status);
}

bool
intel_answer(struct intel *card, struct intel_command *command, size_t length)
{
	if (length > command->length) {
		emu_fault(card->dev, "%s has a buffer of %zu bytes for an answer of %zu",
			  intel_admin_name(card, command->desc), command->length, length);
		return false;
	}
	command->length = length;
	memset(command->buffer, 0, length);
	return true;
}

/* A command that the model lacks fails, but is no fault. */
static enum ice_aq_err
dispatch(struct intel *card, struct intel_command *command)
{
	static const char *const steps[] = {"a PF reset", "CLEAR_PF_CFG", "CLEAR_PXE_MODE"};
	uint16_t opcode = irdma_get(command->desc, ICE_AQ_OPCODE);
	const struct intel_handler *handler = card->model->commands;
	unsigned int missing;

	while (handler->opcode != opcode && handler->opcode != 0)
		handler++;
	if (handler->opcode == 0)
		return ICE_AQ_RC_ENOSYS;
	missing = handler->needs & ~card->chip->steps;
	if (missing != 0)
		return INTEL_REFUSE(card, EMODE, "%s before %s",
				    intel_admin_name(card, command->desc),
				    steps[__builtin_ctz(missing)]);
	if (handler->input != 0 &&
	    (command->length < handler->input || !irdma_get(command->desc, ICE_AQ_FLAG_RD)))
		return INTEL_REFUSE(card, EINVAL, "%s needs the RD flag and a buffer of %zu bytes",
				    intel_admin_name(card, command->desc), handler->input);
	return handler->run(card, command);
}

static uint64_t
buffer_address(const uint8_t *desc)
{
	return irdma_get(desc, ICE_AQ_ADDR_HIGH) << 32 | irdma_get(desc, ICE_AQ_ADDR_LOW);
}

static enum ice_aq_err
read_buffer(struct intel *card, struct intel_command *command)
{
	const uint8_t *desc = command->desc;
	size_t length = irdma_get(desc, ICE_AQ_FLAG_BUF) ? irdma_get(desc, ICE_AQ_DATALEN) : 0;

	if (length > (irdma_get(desc, ICE_AQ_FLAG_LB) ? ICE_AQ_MAX_BUF_LEN : ICE_AQ_LG_BUF))
		return INTEL_REFUSE(card, EINVAL,
				    "%s cannot have a buffer of %zu bytes with its flags",
				    intel_admin_name(card, desc), length);
	command->length = length;
	if (length != 0 && irdma_get(desc, ICE_AQ_FLAG_RD) &&
	    emu_dma_read(card->dev, buffer_address(desc), command->buffer, length) < 0)
		return ICE_AQ_RC_EINVAL;
	return ICE_AQ_RC_OK;
}

/* Its flags say that it is done, so they land last. */
static void
write_back(struct intel *card, uint64_t address, uint8_t *desc)
{
	irdma_put(desc, ICE_AQ_FLAG_DD, 1);
	irdma_put(desc, ICE_AQ_FLAG_CMP, 1);
	if (emu_dma_write(card->dev, address + sizeof(uint64_t), desc + sizeof(uint64_t),
			  ICE_AQ_DESC_SIZE - sizeof(uint64_t)) == 0)
		emu_dma_write(card->dev, address, desc, sizeof(uint64_t));
}

/* Returns false if the queue has stopped. */
static bool
run_command(struct intel *card, uint64_t address)
{
	struct intel_command request = {0}, reply;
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
	trace(card, &request, status);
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
load_ring(struct intel *card, uint32_t offset, struct ring *ring)
{
	uint32_t length = INTEL_REG(card, PF_FW_ATQLEN + offset);

	*ring = (struct ring){
		.base = (uint64_t)INTEL_REG(card, PF_FW_ATQBAH + offset) << 32 |
			INTEL_REG(card, PF_FW_ATQBAL + offset),
		.entries =
			IRDMA_GET(PF_FW_LEN_ENABLE, length) ? IRDMA_GET(PF_FW_LEN_LEN, length) : 0,
		.head = &INTEL_REG(card, PF_FW_ATQH + offset),
		.tail = INTEL_REG(card, PF_FW_ATQT + offset),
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
intel_run_admin_queue(struct intel *card)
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
intel_post_admin_event(struct intel *card, uint16_t opcode, struct intel_command *event)
{
	uint8_t desc[ICE_AQ_DESC_SIZE];
	struct ring ring;
	uint64_t address;

	if (!load_ring(card, PF_FW_ARQBAL - PF_FW_ATQBAL, &ring)) {
		INTEL_REG(card, PF_FW_ARQLEN) |= IRDMA_MASK(PF_FW_LEN_OVFL);
		return;
	}
	address = ring.base + (uint64_t)*ring.head * ICE_AQ_DESC_SIZE;
	if (emu_dma_read(card->dev, address, desc, sizeof(desc)) < 0)
		return;
	if (!irdma_get(desc, ICE_AQ_FLAG_BUF) || irdma_get(desc, ICE_AQ_DATALEN) < event->length) {
		emu_fault(card->dev, "entry %u of the admin event ring has no buffer", *ring.head);
		return;
	}
	emu_trace(card->dev, "host %s", layout_of(card, opcode)->name);
	if (event->length != 0)
		emu_dma_write(card->dev, buffer_address(desc), event->buffer, event->length);
	else
		memcpy(desc + PARAMETERS_AT, event->desc + PARAMETERS_AT,
		       sizeof(desc) - PARAMETERS_AT);
	irdma_put(desc, ICE_AQ_OPCODE, opcode);
	irdma_put(desc, ICE_AQ_DATALEN, event->length);
	write_back(card, address, desc);
	*ring.head = (*ring.head + 1) % ring.entries;
	card->model->alert(card, true);
}
