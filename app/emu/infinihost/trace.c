/* SPDX-License-Identifier: BSD-3-Clause
 * Decodes by the tables of layouts.c.
 */

#include <ctype.h>

#include "infinihost.h"
#include "layouts.h"

/* The tables have their names from the headers' macros, and lines show them in lower case. */
static const char *
finish(struct emu_line *line)
{
	emu_line_rest(line);
	for (char *at = strchr(strchr(line->text, ' ') + 1, ' '); at != NULL && *at != '\0'; at++)
		*at = (char)tolower(*at);
	return line->text;
}

void
ih_trace_command(struct ih *card, const struct emu_layout *layout, int status)
{
	const struct ih_command *cmd = &card->command;
	struct emu_line line;

	if (!emu_tracing(card->dev))
		return;
	emu_line_start(&line, "hcr", cmd->name, cmd->in, cmd->in_size);
	emu_line_append(&line, " op_modifier=%u modifier=0x%x", cmd->op_modifier, cmd->modifier);
	if (cmd->in_size == 0)
		emu_line_append(&line, " param=0x%" PRIx64, cmd->in_param);
	emu_line_layout(&line, layout);
	if (cmd->opcode == MTHCA_CMD_MAD_IFC)
		emu_line_hide(&line, 0, MTHCA_MAD_SIZE);
	emu_trace(card->dev, "%s -> %d", finish(&line), status);
}

void
ih_trace(struct ih *card, const char *source, const struct emu_layout *layout, const void *bytes,
	 size_t length)
{
	struct emu_line line;

	if (!emu_tracing(card->dev))
		return;
	emu_line_start(&line, source, layout->name, bytes, length);
	emu_line_layout(&line, layout);
	emu_trace(card->dev, "%s", finish(&line));
}

static void
show_data(struct emu_line *line, size_t at)
{
	for (int index = 0; at < line->length; index++) {
		const uint8_t *segment = line->bytes + at;
		size_t end = at + ih_segment_size(segment);

		emu_line_fields(line, GET(segment, DATA_INLINE) ? ih_inline_fields : ih_data_fields,
				at, index);
		emu_line_hide(line, at, end);
		at = end;
	}
}

void
ih_trace_send(struct ih_qp *qp, uint8_t opcode, bool fence, const uint8_t *wqe, size_t length)
{
	const struct ih_operation *operation = &ih_operations[opcode];
	size_t at = sizeof(struct mthca_next_seg);
	struct emu_line line;

	if (!emu_tracing(qp->card->dev))
		return;
	emu_line_start(&line, "sq", operation->name ?: "UNKNOWN", wqe, length);
	emu_line_append(&line, " qpn=%u fence=%d", qp->number, fence);
	emu_line_fields(&line, ih_wqe_fields, 0, -1);
	if (qp->service == MTHCA_SERVICE_MLX)
		emu_line_fields(&line, ih_mlx_fields, 0, -1);
	else if (opcode == MTHCA_OP_SEND_IMM || opcode == MTHCA_OP_WRITE_IMM)
		emu_line_fields(&line, ih_imm_fields, 0, -1);
	/* The links are the next WQE's business, and an unused immediate is left from an old one.
	 */
	emu_line_hide(&line, 0, offsetof(struct mthca_next_seg, flags));
	emu_line_hide(&line, offsetof(struct mthca_next_seg, imm), at);
	if (qp->service == MTHCA_SERVICE_UD) {
		emu_line_fields(&line, ih_ud_fields, at, -1);
		emu_line_hide(&line, at + offsetof(struct mthca_ud_seg, reserved),
			      at + sizeof(struct mthca_ud_seg));
	} else if (operation->remote) {
		emu_line_fields(&line, ih_raddr_fields, at, -1);
		if (operation->atomic)
			emu_line_fields(&line, ih_atomic_fields,
					at + sizeof(struct mthca_raddr_seg), -1);
	}
	show_data(&line, ih_data_offset(qp, operation));
	emu_trace(qp->card->dev, "%s", finish(&line));
}

void
ih_trace_receive(struct ih *card, const struct ih_rq *rq, const uint8_t *wqe, size_t count)
{
	size_t header = sizeof(struct mthca_next_seg);
	struct emu_line line;

	if (!emu_tracing(card->dev))
		return;
	emu_line_start(&line, "rq", "RECV", wqe, header + count * sizeof(struct mthca_data_seg));
	emu_line_append(&line, " %s=%u", rq->record.type == MTHCA_RECORD_SRQ ? "srqn" : "qpn",
			rq->record.owner);
	emu_line_fields(&line, ih_next_fields, 0, -1);
	/* Linux keeps an SRQ's free list here. */
	emu_line_hide(&line, offsetof(struct mthca_next_seg, imm), header);
	show_data(&line, header);
	emu_trace(card->dev, "%s", finish(&line));
}
