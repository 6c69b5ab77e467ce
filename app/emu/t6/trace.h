/* SPDX-License-Identifier: BSD-3-Clause
 * --trace: one line for each command, request, CPL and CQE, with its fields by name.
 */
#ifndef RNIC_EMU_T6_TRACE_H
#define RNIC_EMU_T6_TRACE_H

#include <stddef.h>
#include <stdint.h>

struct t4_cqe;
struct t6;
struct t6_work;
union t6_command;

enum t6_format {
	T6_DECIMAL,
	T6_HEX,
	T6_OPAQUE, /* a number in the host's byte order */
	T6_MAC,
	T6_IP,
	T6_HIDDEN, /* the line's name shows it */
};

struct t6_field {
	const char *name;
	uint16_t offset;
	uint8_t size;
	uint8_t format; /* enum t6_format */
	uint64_t mask;
};

/* Lists of fields end with a NULL name. */
struct t6_layout {
	const char *name;
	const struct t6_field *fields;
	/* Entries that follow from `entries_at` to the end. Those that are zero are left out. */
	const struct t6_field *entry;
	uint16_t entries_at, entry_size;
	uint16_t payload_at; /* bytes from here on are data, and are left out; or 0 */
};

/* layouts.c. Each is indexed by opcode. */
extern const struct t6_layout t6_command_layouts[256], t6_work_layouts[256], t6_cpl_layouts[256];
/* By enum fw_ri_type. */
extern const struct t6_layout t6_ri_layouts[3];
extern const struct t6_field t6_command_header[], t6_work_header[], t6_wqe_header[], t6_cqe[];
extern const struct t6_field t6_ri_cq[], t6_ri_eq[], t6_tpt_entry[], t6_inline_data[], t6_sge[];

const char *t6_command_name(uint8_t opcode);
const char *t6_work_name(const struct t6_work *work);

void t6_trace_command(struct t6 *card, const union t6_command *request, int status);
void t6_trace_work(struct t6 *card, const struct t6_work *work);
void t6_trace_cpl(struct t6 *card, uint32_t iqid, const void *cpl);
void t6_trace_cqe(struct t6 *card, uint32_t iqid, const struct t4_cqe *cqe);

#endif
