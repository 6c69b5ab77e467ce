/* SPDX-License-Identifier: BSD-3-Clause
 * --trace: one line for each command, request, CPL and CQE, with its fields by name.
 */
#ifndef RNIC_EMU_T6_TRACE_H
#define RNIC_EMU_T6_TRACE_H

#include "kit/line.h"

struct t4_cqe;
struct t6;
struct t6_work;
union t6_command;

/* layouts.c. Each is indexed by opcode. */
extern const struct emu_layout t6_command_layouts[256], t6_work_layouts[256], t6_cpl_layouts[256];
/* By enum fw_ri_type. */
extern const struct emu_layout t6_ri_layouts[3];
extern const struct emu_field t6_command_header[], t6_work_header[], t6_wqe_header[], t6_cqe[];
extern const struct emu_field t6_ri_cq[], t6_ri_eq[], t6_tpt_entry[], t6_inline_data[], t6_sge[];

const char *t6_command_name(uint8_t opcode);
const char *t6_work_name(const struct t6_work *work);

void t6_trace_command(struct t6 *card, const union t6_command *request, int status);
void t6_trace_work(struct t6 *card, const struct t6_work *work);
void t6_trace_cpl(struct t6 *card, uint32_t iqid, const void *cpl);
void t6_trace_cqe(struct t6 *card, uint32_t iqid, const struct t4_cqe *cqe);

#endif
