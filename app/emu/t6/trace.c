/* SPDX-License-Identifier: BSD-3-Clause
 * Decodes by the tables of layouts.c.
 */

#include "t6.h"

const char *
t6_command_name(uint8_t opcode)
{
	return emu_layout_name(&t6_command_layouts[opcode]);
}

void
t6_trace_command(struct t6 *card, const union t6_command *request, int status)
{
	const struct emu_layout *layout = &t6_command_layouts[GET32(FW_CMD_OP, request->hdr.hi)];
	struct emu_line line;

	if (!emu_tracing(card->dev))
		return;
	emu_line_start(&line, "mbox", emu_layout_name(layout), request, sizeof(*request));
	emu_line_fields(&line, t6_command_header, 0, -1);
	emu_line_layout(&line, layout);
	emu_line_rest(&line);
	emu_trace(card->dev, "%s -> %d", line.text, status);
}

static const struct emu_layout *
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
	return emu_layout_name(layout_of(work));
}

static void
show_resources(struct emu_line *line, const struct fw_ri_res_wr *request)
{
	size_t count = GET32(FW_RI_RES_WR_NRES, request->wr.hi);

	for (size_t i = 0; i < RTE_MIN(count, RTE_DIM(request->res)); i++)
		emu_line_fields(line,
				request->res[i].restype == FW_RI_RES_TYPE_CQ ? t6_ri_cq : t6_ri_eq,
				(const uint8_t *)&request->res[i] - line->bytes, (int)i);
}

static void
show_memory(struct emu_line *line, const struct ulp_mem_io *io)
{
	static const struct emu_field page[] = {{"page", 0, 8, EMU_HEX, UINT64_MAX}, {NULL}};
	bool is_stag = GET32(ULP_MEMIO_ADDR, io->lock_addr) < T6_PBL_START / T4_ULPTX_MIN_IO;

	emu_line_append(line, " table=%s", is_stag ? "stag" : "pbl");
	if (is_stag)
		emu_line_fields(line, t6_tpt_entry, sizeof(*io), -1);
	else
		emu_line_entries(line, page, sizeof(*io), sizeof(__be64));
}

/* The data of a WQE, whose fw_ri_data is at `at`. */
static void
show_data(struct emu_line *line, size_t at)
{
	const struct fw_ri_data *data = (const void *)(line->bytes + at);
	size_t count = data->op == FW_RI_DATA_ISGL ? be16toh(data->nsge) : 0;

	emu_line_fields(line, t6_inline_data, at, -1);
	for (size_t i = 0; i < RTE_MIN(count, (size_t)T4_MAX_SEND_SGE); i++)
		emu_line_fields(line, t6_sge, at + sizeof(*data) + i * sizeof(struct fw_ri_sge),
				(int)i);
	emu_line_hide(line, at + sizeof(*data), line->length);
}

void
t6_trace_work(struct t6 *card, const struct t6_work *work)
{
	bool is_wqe = work->eq->kind == T6_EQ_SQ || work->eq->kind == T6_EQ_RQ;
	struct emu_line line;

	if (!emu_tracing(card->dev))
		return;
	emu_line_start(&line, t6_eq_name(work->eq), t6_work_name(work), work->bytes, work->length);
	emu_line_append(&line, " eq=%u", work->eq->id);
	emu_line_fields(&line, is_wqe ? t6_wqe_header : t6_work_header, 0, -1);
	emu_line_layout(&line, layout_of(work));
	switch (work->wqe.opcode) {
	case FW_TP_WR:
		emu_line_hide(&line, sizeof(work->wr) + GET32(FW_WR_IMMDLEN, work->wr.hi),
			      work->length);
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
	emu_line_rest(&line);
	emu_trace(card->dev, "%s", line.text);
}

static void
trace_to_host(struct t6 *card, uint32_t iqid, const struct emu_layout *layout, const void *bytes)
{
	struct emu_line line = {.bytes = bytes, .length = T6_IQ_MAX_ENTRY};

	emu_line_append(&line, "host %s iq=%u", emu_layout_name(layout), iqid);
	emu_line_layout(&line, layout);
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
		trace_to_host(card, iqid, &(struct emu_layout){"CQE", t6_cqe}, cqe);
}
