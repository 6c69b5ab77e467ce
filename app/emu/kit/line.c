/* SPDX-License-Identifier: BSD-3-Clause */

#include "line.h"

#include <arpa/inet.h>
#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

#include <rte_common.h>

#include "wire/ether.h"

const char *
emu_layout_name(const struct emu_layout *layout)
{
	return layout->name != NULL ? layout->name : "UNKNOWN";
}

void
emu_line_append(struct emu_line *line, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	line->used += vsnprintf(line->text + line->used, sizeof(line->text) - line->used, format,
				arguments);
	va_end(arguments);
	line->used = RTE_MIN(line->used, sizeof(line->text) - 1);
}

void
emu_line_continue(struct emu_line *line, const void *bytes, size_t length)
{
	line->bytes = bytes;
	line->length = RTE_MIN(length, sizeof(line->rest));
	memcpy(line->rest, bytes, line->length);
}

void
emu_line_start(struct emu_line *line, const char *source, const char *name, const void *bytes,
	       size_t length)
{
	line->used = 0;
	line->little_endian = false;
	emu_line_continue(line, bytes, length);
	emu_line_append(line, "%s %s", source, name);
}

void
emu_line_hide(struct emu_line *line, size_t from, size_t to)
{
	for (size_t at = from; at < RTE_MIN(to, line->length); at++)
		line->rest[at] = 0;
}

static uint64_t
take_number(struct emu_line *line, const struct emu_field *field, size_t at)
{
	bool little_endian = line->little_endian || field->format == EMU_OPAQUE;
	uint64_t word = 0;

	for (size_t i = 0; i < field->size; i++) {
		size_t place = little_endian ? i : field->size - 1 - i;

		word |= (uint64_t)line->bytes[at + i] << 8 * place;
		line->rest[at + i] &= ~(field->mask >> 8 * place);
	}
	return (word & field->mask) >> __builtin_ctzll(field->mask);
}

static void
show_address(struct emu_line *line, const struct emu_field *field, size_t at)
{
	bool reversed = field->format == EMU_MAC_REVERSED || field->format == EMU_IP_REVERSED;
	uint8_t address[sizeof(struct in6_addr)] = {0};
	char text[INET6_ADDRSTRLEN];

	for (size_t i = 0; i < field->size; i++)
		address[i] = line->bytes[at + (reversed ? field->size - 1 - i : i)];
	if (field->size == RNIC_MAC_SIZE)
		rnic_mac_format(address, text);
	else
		inet_ntop(field->size == sizeof(struct in_addr) ? AF_INET : AF_INET6, address, text,
			  sizeof(text));
	emu_line_append(line, "%s", text);
	emu_line_hide(line, at, at + field->size);
}

void
emu_line_fields(struct emu_line *line, const struct emu_field *fields, size_t base, int index)
{
	for (const struct emu_field *field = fields; field && field->name; field++) {
		size_t at = base + field->offset;

		if (at + field->size > line->length)
			continue;
		if (field->format == EMU_HIDDEN) {
			take_number(line, field, at);
			continue;
		}
		if (index < 0)
			emu_line_append(line, " %s=", field->name);
		else
			emu_line_append(line, " %s%d=", field->name, index);
		if (field->format == EMU_DECIMAL)
			emu_line_append(line, "%" PRIu64, take_number(line, field, at));
		else if (field->format == EMU_HEX || field->format == EMU_OPAQUE)
			emu_line_append(line, "0x%" PRIx64, take_number(line, field, at));
		else
			show_address(line, field, at);
	}
}

static bool
is_zero(const uint8_t *bytes, size_t length)
{
	return bytes[0] == 0 && memcmp(bytes, bytes + 1, length - 1) == 0;
}

void
emu_line_entries(struct emu_line *line, const struct emu_field *fields, size_t at, size_t size)
{
	for (int index = 0; at + size <= line->length; at += size, index++)
		if (!is_zero(line->bytes + at, size))
			emu_line_fields(line, fields, at, index);
}

void
emu_line_layout(struct emu_line *line, const struct emu_layout *layout)
{
	emu_line_fields(line, layout->fields, 0, -1);
	if (layout->entry != NULL)
		emu_line_entries(line, layout->entry, layout->entries_at, layout->entry_size);
	if (layout->payload_at != 0)
		emu_line_hide(line, layout->payload_at, line->length);
}

void
emu_line_rest_as(struct emu_line *line, const char *name)
{
	for (size_t at = 0; at < line->length; at += sizeof(uint32_t)) {
		uint32_t word = 0;

		memcpy(&word, line->rest + at, RTE_MIN(sizeof(word), line->length - at));
		if (word != 0)
			emu_line_append(line, " %s@%zu=0x%08x", name, at,
					line->little_endian ? le32toh(word) : be32toh(word));
	}
}

void
emu_line_rest(struct emu_line *line)
{
	emu_line_rest_as(line, "rest");
}
