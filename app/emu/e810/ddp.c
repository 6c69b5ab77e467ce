/* SPDX-License-Identifier: BSD-3-Clause
 * The DDP package. The model has no parser to program, so it needs only the section that names a
 * package, and it can write one that has little else. Silicon needs Intel's.
 */

#include <stdio.h>

#include "e810.h"

#define PACKAGE_NAME "rnic-emu stub"
#define COUNT_SIZE   sizeof(uint32_t)

/* One segment with no devices, no flash versions and two buffers. */
#define BUFFERS      2
#define SEGMENT_AT   (ICE_PKG_SEG_OFFSET_AT + sizeof(uint32_t))
#define BUFFER_AT    (SEGMENT_AT + ICE_SEG_HEADER_SIZE + 3 * COUNT_SIZE)
#define PACKAGE_SIZE (BUFFER_AT + (size_t)BUFFERS * ICE_PKG_BUF_SIZE)

/* Adds the next of a buffer's `count` sections, and returns its bytes. */
static uint8_t *
add_section(uint8_t *buffer, size_t count, uint32_t type, size_t size)
{
	size_t index = irdma_get(buffer, ICE_BUF_SECTION_COUNT);
	size_t at = index == 0 ? ICE_BUF_SECTIONS_AT + count * ICE_SECTION_ENTRY_SIZE
			       : irdma_get(buffer, ICE_BUF_DATA_END);
	uint8_t *entry = buffer + ICE_BUF_SECTIONS_AT + index * ICE_SECTION_ENTRY_SIZE;

	irdma_put(entry, ICE_SECTION_TYPE, type);
	irdma_put(entry, ICE_SECTION_OFFSET, at);
	irdma_put(entry, ICE_SECTION_SIZE, size);
	irdma_put(buffer, ICE_BUF_SECTION_COUNT, index + 1);
	irdma_put(buffer, ICE_BUF_DATA_END, RTE_ALIGN_CEIL(at + size, sizeof(uint32_t)));
	return buffer + at;
}

static void
name_package(uint8_t *buffer)
{
	uint8_t *metadata = add_section(buffer, 1, ICE_SID_METADATA, ICE_META_SIZE);

	irdma_put(metadata, ICE_META_VER, ICE_PKG_SUPP_VER);
	memcpy(metadata + ICE_META_NAME_AT, PACKAGE_NAME, sizeof(PACKAGE_NAME));
}

/*
 * A buffer for the driver alone. Linux's udp_tunnel, which rxe needs, will not load beside an
 * interface whose package has no entry for a tunnel's port.
 */
static void
name_tunnel(uint8_t *buffer)
{
	static const char name[] = "TNL_VXLAN_PF0";
	uint8_t *labels =
		add_section(buffer, 2, ICE_SID_LBL_RXPARSER_TMEM, ICE_LABEL_SECTION_SIZE(1));
	uint8_t *boosts =
		add_section(buffer, 2, ICE_SID_RXPARSER_BOOST_TCAM, ICE_BOOST_SECTION_SIZE(1));

	irdma_put(labels, IRDMA_U16(0), 1);
	memcpy(labels + ICE_FIRST_LABEL_NAME_AT, name, sizeof(name));
	irdma_put(boosts, IRDMA_U16(0), 1);
}

bool
e810_write_package(struct emu_dev *dev, const char *path)
{
	uint8_t package[PACKAGE_SIZE] = {0}, *segment = package + SEGMENT_AT;
	FILE *file = fopen(path, "we");
	bool written;

	irdma_put(package, ICE_PKG_FORMAT_VER, ICE_PKG_FMT_VER);
	irdma_put(package, ICE_PKG_SEG_COUNT, 1);
	irdma_put(package, IRDMA_U32(ICE_PKG_SEG_OFFSET_AT), SEGMENT_AT);
	irdma_put(segment, ICE_SEG_TYPE, ICE_SEGMENT_TYPE_ICE);
	irdma_put(segment, ICE_SEG_FORMAT_VER, ICE_PKG_FMT_VER);
	irdma_put(segment, ICE_SEG_SIZE, PACKAGE_SIZE - SEGMENT_AT);
	memcpy(segment + ICE_SEG_NAME_AT, PACKAGE_NAME, sizeof(PACKAGE_NAME));
	irdma_put(package + BUFFER_AT - COUNT_SIZE, IRDMA_U32(0), BUFFERS);
	name_package(package + BUFFER_AT);
	name_tunnel(package + BUFFER_AT + ICE_PKG_BUF_SIZE);

	written = file != NULL && fwrite(package, sizeof(package), 1, file) == 1;
	if (file != NULL && fclose(file) == 0 && written)
		return true;
	emu_error(dev, "cannot write a DDP package to \"%s\": %m", path);
	return false;
}

enum ice_aq_err
e810_download_package(struct intel *card, struct intel_command *command)
{
	const uint8_t *buffer = command->buffer;
	uint64_t count = irdma_get(buffer, ICE_BUF_SECTION_COUNT);
	uint64_t end = irdma_get(buffer, ICE_BUF_DATA_END);

	if (!intel_holds_lock(card, ICE_RES_ID_GLBL_LOCK))
		return INTEL_REFUSE(card, EPERM, "DOWNLOAD_PKG without the global lock");
	/* A damaged file is not the driver's fault. */
	if (count == 0 || end > ICE_PKG_BUF_SIZE ||
	    ICE_BUF_SECTIONS_AT + count * ICE_SECTION_ENTRY_SIZE > end)
		return ICE_AQ_RC_EBADBUF;
	for (uint64_t i = 0; i < count; i++) {
		const uint8_t *section = buffer + ICE_BUF_SECTIONS_AT + i * ICE_SECTION_ENTRY_SIZE;
		uint64_t type = irdma_get(section, ICE_SECTION_TYPE);
		uint64_t offset = irdma_get(section, ICE_SECTION_OFFSET);
		uint64_t size = irdma_get(section, ICE_SECTION_SIZE);

		if (i == 0 && type & ICE_METADATA_BUF)
			return INTEL_REFUSE(card, EBADBUF,
					    "DOWNLOAD_PKG of a buffer for the driver");
		if (offset + size > end)
			return ICE_AQ_RC_EBADBUF;
		if (type == ICE_SID_METADATA && size >= ICE_META_SIZE)
			memcpy(e810_of(card)->package, buffer + offset, ICE_META_SIZE);
	}
	if (!irdma_get(command->desc, ICE_AQC_DOWNLOAD_PKG_LAST_BUF))
		return ICE_AQ_RC_OK;
	e810_of(card)->has_package = irdma_get(e810_of(card)->package, ICE_META_VER) != 0;
	return e810_of(card)->has_package ? ICE_AQ_RC_OK : ICE_AQ_RC_EBADMAN;
}

enum ice_aq_err
e810_list_packages(struct intel *card, struct intel_command *command)
{
	uint8_t *info = command->buffer + ICE_PKG_INFO_AT;
	unsigned int count = e810_of(card)->has_package;

	if (!intel_answer(card, command, ICE_PKG_INFO_AT + count * ICE_PKG_INFO_SIZE))
		return ICE_AQ_RC_ENOMEM;
	irdma_put(command->buffer, ICE_PKG_INFO_COUNT, count);
	if (count != 0) {
		memcpy(info, e810_of(card)->package, ICE_META_SIZE);
		irdma_put(info, ICE_PKG_INFO_IS_ACTIVE, 1);
	}
	return ICE_AQ_RC_OK;
}
