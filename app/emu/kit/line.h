/* SPDX-License-Identifier: BSD-3-Clause
 * A line of --trace, "SOURCE NAME field=value ...", decoded from a descriptor by a card's tables.
 */
#ifndef RNIC_EMU_LINE_H
#define RNIC_EMU_LINE_H

#include "card.h"

#define EMU_LINE_MAX_BYTES 4096

enum emu_format {
	EMU_DECIMAL,
	EMU_HEX,
	EMU_OPAQUE, /* a number in the host's byte order */
	EMU_MAC,
	EMU_IP,
	EMU_MAC_REVERSED, /* back to front */
	EMU_IP_REVERSED,
	EMU_HIDDEN, /* the line's name shows it */
};

struct emu_field {
	const char *name;
	uint16_t offset;
	uint8_t size;
	uint8_t format; /* enum emu_format */
	uint64_t mask;
};

/* Lists of fields end with a NULL name. */
struct emu_layout {
	const char *name;
	const struct emu_field *fields;
	/* Entries that follow from `entries_at` to the end. Those that are zero are left out. */
	const struct emu_field *entry;
	uint16_t entries_at, entry_size;
	uint16_t payload_at; /* bytes from here on are data, and are left out; or 0 */
};

struct emu_line {
	const uint8_t *bytes;
	size_t length;
	bool little_endian;               /* set it after emu_line_start() */
	uint8_t rest[EMU_LINE_MAX_BYTES]; /* `bytes`, less what has been shown */
	char text[4096];
	size_t used;
};

/* "UNKNOWN" for a layout with no name. */
const char *emu_layout_name(const struct emu_layout *layout);

void emu_line_start(struct emu_line *line, const char *source, const char *name, const void *bytes,
		    size_t length);
/* Goes on with other bytes, such as a buffer that the descriptor points to. */
void emu_line_continue(struct emu_line *line, const void *bytes, size_t length);

void emu_line_append(struct emu_line *line, const char *format, ...) EMU_PRINTF(2);
/* Fields of a structure at byte `base`. `index` follows each name, unless it is negative. */
void emu_line_fields(struct emu_line *line, const struct emu_field *fields, size_t base, int index);
void emu_line_entries(struct emu_line *line, const struct emu_field *fields, size_t at,
		      size_t size);
void emu_line_layout(struct emu_line *line, const struct emu_layout *layout);

void emu_line_hide(struct emu_line *line, size_t from, size_t to);
/* Shows, as rest@OFFSET, each 32-bit word with a bit that has been neither shown nor hidden. */
void emu_line_rest(struct emu_line *line);
/* The same under another name. */
void emu_line_rest_as(struct emu_line *line, const char *name);

#endif
