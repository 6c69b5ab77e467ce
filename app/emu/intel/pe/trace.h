/* SPDX-License-Identifier: BSD-3-Clause
 * --trace: one line for each command, WQE, CQE and event, with its fields by name.
 */
#ifndef RNIC_EMU_PE_TRACE_H
#define RNIC_EMU_PE_TRACE_H

#include "irdma/hw/field.h"
#include "kit/line.h"

/* clang-format off */
/* Entries of a list of fields, from those of the layout headers. `at` is added to the offset. */
#define PE_FIELD(name, field, at, format) { \
	name, (at) + IRDMA_FIRST_BIT(field) / 8, \
	(IRDMA_FIRST_BIT(field) % 8 + IRDMA_WIDTH(field) + 7) / 8, \
	format, IRDMA_MAX(field) << IRDMA_FIRST_BIT(field) % 8}
#define PE_DEC(name, field) PE_FIELD(name, field, 0, EMU_DECIMAL)
#define PE_HEX(name, field) PE_FIELD(name, field, 0, EMU_HEX)
#define PE_HIDDEN(field)    PE_FIELD("", field, 0, EMU_HIDDEN)
#define PE_MAC(name, at)    {name, at, IRDMA_MAC_SIZE, EMU_MAC_REVERSED, 0}
#define PE_IP(name, at)     {name, at, IRDMA_IP_SIZE, EMU_IP_REVERSED, 0}
#define PE_FIELDS(...)      ((const struct emu_field[]){__VA_ARGS__, {NULL}})
/* clang-format on */

struct pe;
struct pe_command;
struct pe_qp;

extern const struct emu_layout pe_cqp_context, pe_cqe, pe_aeqe;

void pe_trace_start(struct emu_line *line, const char *source, const char *name, const void *bytes,
		    size_t length);
void pe_trace(struct emu_dev *dev, const char *source, const struct emu_layout *layout,
	      const void *bytes, size_t length);
void pe_trace_command(struct pe *pe, const struct pe_command *command, bool succeeded);
void pe_trace_wqe(const struct pe_qp *qp, bool is_send, const uint8_t *wqe, unsigned int quanta);

#endif
