/* SPDX-License-Identifier: BSD-3-Clause
 * Decodes by the tables of layouts.c. A bit that no field explains is shown too, as rest@OFFSET.
 */

#include <arpa/inet.h>
#include <stdarg.h>

#include "t6.h"
#include "wire/bytes.h"

struct line {
	const uint8_t *bytes;
	uint8_t rest[SGE_MAX_WR_LEN]; /* `bytes`, less what has been shown */
	size_t length;
	char text[4096];
	size_t used;
};

static EMU_PRINTF(2) void append(struct line *line, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	line->used += vsnprintf(line->text + line->used, sizeof(line->text) - line->used, format,
				arguments);
	va_end(arguments);
	line->used = RTE_MIN(line->used, sizeof(line->text) - 1);
}

static void
start_line(struct line *line, const char *source, const char *name, const void *bytes,
	   size_t length)
{
	line->bytes = bytes;
	line->length = length;
	line->used = 0;
	memcpy(line->rest, bytes, length);
	append(line, "%s %s", source, name);
}

static void
hide(struct line *line, size_t from, size_t to)
{
	for (size_t at = from; at < RTE_MIN(to, line->length); at++)
		line->rest[at] = 0;
}

static uint64_t
take_number(struct line *line, const struct t6_field *field, size_t at)
{
	uint64_t word = 0;

	for (size_t i = 0; i < field->size; i++) {
		size_t place = field->format == T6_OPAQUE ? i : field->size - 1 - i;

		word |= (uint64_t)line->bytes[at + i] << 8 * place;
		line->rest[at + i] &= ~(field->mask >> 8 * place);
	}
	return T4_GET(field->mask, word);
}

static void
show_value(struct line *line, const struct t6_field *field, size_t at)
{
	char ip[INET6_ADDRSTRLEN];

	if (field->format == T6_DECIMAL) {
		append(line, "%" PRIu64, take_number(line, field, at));
	} else if (field->format == T6_MAC) {
		append(line, "%s", RNIC_MAC_TEXT(line->bytes + at));
		hide(line, at, at + field->size);
	} else if (field->format == T6_IP) {
		append(line, "%s",
		       inet_ntop(field->size == sizeof(struct in_addr) ? AF_INET : AF_INET6,
				 line->bytes + at, ip, sizeof(ip)));
		hide(line, at, at + field->size);
	} else {
		append(line, "0x%" PRIx64, take_number(line, field, at));
	}
}

/* `index` follows each name, unless it is negative. */
static void
show_fields(struct line *line, const struct t6_field *fields, size_t base, int index)
{
	for (const struct t6_field *field = fields; field && field->name; field++) {
		if (base + field->offset + field->size > line->length)
			continue;
		if (field->format == T6_HIDDEN) {
			take_number(line, field, base + field->offset);
			continue;
		}
		if (index < 0)
			append(line, " %s=", field->name);
		else
			append(line, " %s%d=", field->name, index);
		show_value(line, field, base + field->offset);
	}
}

static bool
is_zero(const uint8_t *bytes, size_t length)
{
	return bytes[0] == 0 && memcmp(bytes, bytes + 1, length - 1) == 0;
}

static void
show_entries(struct line *line, const struct t6_field *fields, size_t at, size_t size)
{
	for (int index = 0; at + size <= line->length; at += size, index++)
		if (!is_zero(line->bytes + at, size))
			show_fields(line, fields, at, index);
}

static void
show_layout(struct line *line, const struct t6_layout *layout)
{
	show_fields(line, layout->fields, 0, -1);
	if (layout->entry != NULL)
		show_entries(line, layout->entry, layout->entries_at, layout->entry_size);
	if (layout->payload_at != 0)
		hide(line, layout->payload_at, line->length);
}

static void
show_rest(struct line *line)
{
	for (size_t at = 0; at < line->length; at += sizeof(uint32_t))
		if (!is_zero(line->rest + at, sizeof(uint32_t)))
			append(line, " rest@%zu=0x%08x", at, rnic_get_be32(line->rest + at));
}

static const char *
name_of(const struct t6_layout *layout)
{
	return layout->name != NULL ? layout->name : "UNKNOWN";
}

const char *
t6_command_name(uint8_t opcode)
{
	return name_of(&t6_command_layouts[opcode]);
}

void
t6_trace_command(struct t6 *card, const union t6_command *request, int status)
{
	const struct t6_layout *layout = &t6_command_layouts[GET32(FW_CMD_OP, request->hdr.hi)];
	struct line line;

	if (!emu_tracing(card->dev))
		return;
	start_line(&line, "mbox", name_of(layout), request, sizeof(*request));
	show_fields(&line, t6_command_header, 0, -1);
	show_layout(&line, layout);
	show_rest(&line);
	emu_trace(card->dev, "%s -> %d", line.text, status);
}

static const struct t6_layout *
layout_of(const struct t6_work *work)
{
	const struct fw_ri_wr *ri = (const void *)work->bytes;

	if (work->wqe.opcode == FW_TP_WR)
		return &t6_cpl_layouts[GET32(CPL_OPCODE, work->cpl.ot)];
	if (work->wqe.opcode == FW_RI_INIT_WR && ri->type < RTE_DIM(t6_ri_layouts))
		return &t6_ri_layouts[ri->type];
	return &t6_work_layouts[work->wqe.opcode];
}

const char *
t6_work_name(const struct t6_work *work)
{
	return name_of(layout_of(work));
}

static void
show_resources(struct line *line, const struct fw_ri_res_wr *request)
{
	size_t count = GET32(FW_RI_RES_WR_NRES, request->wr.hi);

	for (size_t i = 0; i < RTE_MIN(count, RTE_DIM(request->res)); i++)
		show_fields(line,
			    request->res[i].restype == FW_RI_RES_TYPE_CQ ? t6_ri_cq : t6_ri_eq,
			    (const uint8_t *)&request->res[i] - line->bytes, (int)i);
}

static void
show_memory(struct line *line, const struct ulp_mem_io *io)
{
	static const struct t6_field page[] = {{"page", 0, 8, T6_HEX, UINT64_MAX}, {NULL}};
	bool is_stag = GET32(ULP_MEMIO_ADDR, io->lock_addr) < T6_PBL_START / T4_ULPTX_MIN_IO;

	append(line, " table=%s", is_stag ? "stag" : "pbl");
	if (is_stag)
		show_fields(line, t6_tpt_entry, sizeof(*io), -1);
	else
		show_entries(line, page, sizeof(*io), sizeof(__be64));
}

/* The data of a WQE, whose fw_ri_data is at `at`. */
static void
show_data(struct line *line, size_t at)
{
	const struct fw_ri_data *data = (const void *)(line->bytes + at);
	size_t count = data->op == FW_RI_DATA_ISGL ? be16toh(data->nsge) : 0;

	show_fields(line, t6_inline_data, at, -1);
	for (size_t i = 0; i < RTE_MIN(count, (size_t)T4_MAX_SEND_SGE); i++)
		show_fields(line, t6_sge, at + sizeof(*data) + i * sizeof(struct fw_ri_sge),
			    (int)i);
	hide(line, at + sizeof(*data), line->length);
}

void
t6_trace_work(struct t6 *card, const struct t6_work *work)
{
	bool is_wqe = work->eq->kind == T6_EQ_SQ || work->eq->kind == T6_EQ_RQ;
	struct line line;

	if (!emu_tracing(card->dev))
		return;
	start_line(&line, t6_eq_name(work->eq), t6_work_name(work), work->bytes, work->length);
	append(&line, " eq=%u", work->eq->id);
	show_fields(&line, is_wqe ? t6_wqe_header : t6_work_header, 0, -1);
	show_layout(&line, layout_of(work));
	switch (work->wqe.opcode) {
	case FW_TP_WR:
		hide(&line, sizeof(work->wr) + GET32(FW_WR_IMMDLEN, work->wr.hi), work->length);
		break;
	case FW_RI_RES_WR:
		show_resources(&line, (const void *)work->bytes);
		break;
	case FW_ULPTX_WR:
		show_memory(&line, (const void *)work->bytes);
		break;
	case FW_RI_RDMA_WRITE_WR:
	case FW_RI_SEND_WR:
		show_data(&line, offsetof(struct fw_ri_send_wr, data));
		break;
	case FW_RI_RECV_WR:
		show_data(&line, offsetof(struct fw_ri_recv_wr, data));
		break;
	}
	show_rest(&line);
	emu_trace(card->dev, "%s", line.text);
}

static void
trace_to_host(struct t6 *card, uint32_t iqid, const struct t6_layout *layout, const void *bytes)
{
	struct line line = {.bytes = bytes, .length = T6_IQ_MAX_ENTRY};

	append(&line, "host %s iq=%u", name_of(layout), iqid);
	show_layout(&line, layout);
	emu_trace(card->dev, "%s", line.text);
}

void
t6_trace_cpl(struct t6 *card, uint32_t iqid, const void *cpl)
{
	if (emu_tracing(card->dev))
		trace_to_host(card, iqid, &t6_cpl_layouts[*(const uint8_t *)cpl], cpl);
}

void
t6_trace_cqe(struct t6 *card, uint32_t iqid, const struct t4_cqe *cqe)
{
	if (emu_tracing(card->dev))
		trace_to_host(card, iqid, &(struct t6_layout){"CQE", t6_cqe}, cqe);
}
