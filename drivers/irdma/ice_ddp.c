/* SPDX-License-Identifier: BSD-3-Clause
 * The DDP package, which programs the card's packet parser. Without it the card is in safe mode,
 * which has no RDMA. The first function to load one does so for all (Linux: ice_flex_pipe.c).
 */

#include "hw/ice_ddp.h"

#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "ice.h"

#define MAX_FILE_SIZE   (16 << 20) /* Intel's have about 1 MiB */
#define LOCK_TIMEOUT_MS 5000       /* as Linux asks */
#define COUNT_FIELD     IRDMA_U32(0)

#define PACKAGE_CURE                                                                          \
	"install Intel's " ICE_DDP_PKG_FILE " (Debian: firmware-misc-nonfree or "             \
	"firmware-intel-misc; elsewhere: linux-firmware), or name an uncompressed copy with " \
	"ddp=PATH"

struct bytes {
	uint8_t *start;
	size_t size;
};

static const char *
find_file(void)
{
	static const char *const places[] = {"/lib/firmware/updates/" ICE_DDP_PKG_FILE,
					     "/lib/firmware/" ICE_DDP_PKG_FILE};

	for (size_t i = 0; i < RTE_DIM(places); i++)
		if (access(places[i], F_OK) == 0)
			return places[i];
	return NULL;
}

/* The caller frees `file->start`, whatever the result. */
static int
read_file(struct ice_card *ice, const char *path, struct bytes *file)
{
	FILE *stream = fopen(path, "re");
	int error = errno;

	if (stream) {
		file->start = malloc(MAX_FILE_SIZE + 1);
		file->size = file->start ? fread(file->start, 1, MAX_FILE_SIZE + 1, stream) : 0;
		error = !file->start || ferror(stream) ? errno
			: file->size > MAX_FILE_SIZE   ? EFBIG
						       : 0;
		fclose(stream);
	}
	if (error)
		return ICE_FAIL(ice, error, "cannot read the DDP package %s: %s; " PACKAGE_CURE,
				path, strerror(error));
	return 0;
}

static bool
skip(struct bytes *bytes, uint64_t count)
{
	if (count > bytes->size)
		return false;
	bytes->start += count;
	bytes->size -= count;
	return true;
}

/* A table is a count and its entries. */
static bool
take_table(struct bytes *from, size_t entry_size, struct bytes *table)
{
	const uint8_t *count = from->start;

	if (!skip(from, sizeof(uint32_t)))
		return false;
	*table = (struct bytes){from->start, irdma_get(count, COUNT_FIELD) * entry_size};
	return skip(from, table->size);
}

static bool
find_buffers(struct bytes file, struct bytes *buffers)
{
	struct bytes rest = file, offsets;

	if (!skip(&rest, sizeof(uint32_t)) ||
	    irdma_get(file.start, ICE_PKG_FORMAT_VER) != ICE_PKG_FMT_VER ||
	    !take_table(&rest, sizeof(uint32_t), &offsets))
		return false;
	for (; offsets.size; skip(&offsets, sizeof(uint32_t))) {
		struct bytes segment = file, ignored;

		if (!skip(&segment, irdma_get(offsets.start, COUNT_FIELD)) ||
		    segment.size < ICE_SEG_HEADER_SIZE ||
		    irdma_get(segment.start, ICE_SEG_SIZE) > segment.size)
			return false;
		if (irdma_get(segment.start, ICE_SEG_TYPE) != ICE_SEGMENT_TYPE_ICE)
			continue;
		segment.size = irdma_get(segment.start, ICE_SEG_SIZE);
		return skip(&segment, ICE_SEG_HEADER_SIZE) &&
		       take_table(&segment, ICE_SEG_DEVICE_ENTRY_SIZE, &ignored) &&
		       take_table(&segment, ICE_SEG_NVM_ENTRY_SIZE, &ignored) &&
		       take_table(&segment, ICE_PKG_BUF_SIZE, buffers);
	}
	return false;
}

/* Whether the next buffer is for the card. Those that only describe the package come last. */
static bool
is_for_card(struct bytes buffers)
{
	return buffers.size && !(irdma_get(buffers.start, ICE_BUF_SECTION_COUNT) &&
				 irdma_get(buffers.start + ICE_BUF_SECTIONS_AT, ICE_SECTION_TYPE) &
					 ICE_METADATA_BUF);
}

/* Returns 0 with the lock, 1 if a package has been loaded meanwhile, or a negative errno. */
static int
lock(struct ice_card *ice)
{
	uint64_t deadline = rnic_deadline_ms(ice_common(ice)->timeout_ms);
	unsigned int pause_us = 0;

	for (;; rnic_hw_pause(&pause_us)) {
		struct irdma_admin_command command = {0};
		uint32_t status;
		int ret;

		irdma_put(command.desc, ICE_AQC_RES_ID, ICE_RES_ID_GLBL_LOCK);
		irdma_put(command.desc, ICE_AQC_RES_ACCESS_TYPE, ICE_RES_ACCESS_WRITE);
		irdma_put(command.desc, ICE_AQC_RES_TIMEOUT, LOCK_TIMEOUT_MS);
		ret = ice_try(ice, ICE_AQC_OPC_REQ_RES, &command, "give its lock");
		status = irdma_get(command.desc, ICE_AQC_RES_STATUS);
		if (ret < 0 || (ret == 0 && status == ICE_AQ_RES_GLBL_SUCCESS))
			return ret;
		if (status == ICE_AQ_RES_GLBL_DONE)
			return 1;
		if (status != ICE_AQ_RES_GLBL_IN_PROG)
			return ICE_FAIL(ice, EIO,
					"the firmware refused to give its lock (error %d)", ret);
		if (rnic_now_ns() >= deadline)
			return ICE_FAIL(
				ice, EBUSY,
				"another function began to load a DDP package, and did not finish; "
				"unbind its driver");
	}
}

static int
download(struct ice_card *ice, struct bytes buffers, const char *path)
{
	struct irdma_admin_command release = {0};
	int ret = lock(ice);

	if (ret)
		return ret < 0 ? ret : 0;
	while (ret == 0 && is_for_card(buffers)) {
		struct irdma_admin_command command = {
			.buffer = buffers.start, ICE_PKG_BUF_SIZE, .gives = true};

		skip(&buffers, ICE_PKG_BUF_SIZE);
		irdma_put(command.desc, ICE_AQC_DOWNLOAD_PKG_LAST_BUF, !is_for_card(buffers));
		ret = ice_try(ice, ICE_AQC_OPC_DOWNLOAD_PKG, &command, "take the DDP package");
	}
	irdma_put(release.desc, ICE_AQC_RES_ID, ICE_RES_ID_GLBL_LOCK);
	ice_undo(ice, ICE_AQC_OPC_RELEASE_RES, &release, "take its lock back");
	if (ret > 0)
		return ICE_FAIL(
			ice, EINVAL,
			"the firmware refused the DDP package %s (error %d), which is damaged, "
			"unsigned or too old for it; " PACKAGE_CURE,
			path, ret);
	return ret;
}

/* Gives the major and minor version of the package that a driver has loaded; 0 if there is none. */
static int
loaded_version(struct ice_card *ice, uint16_t *version)
{
	uint8_t list[ICE_PKG_INFO_AT + ICE_PKG_CNT * ICE_PKG_INFO_SIZE] = {0};
	struct irdma_admin_command command = {.buffer = list, .length = sizeof(list)};
	int ret = ice_run(ice, ICE_AQC_OPC_GET_PKG_INFO_LIST, &command, "list its DDP packages");

	*version = 0;
	for (size_t i = 0; i < ICE_PKG_CNT && i < irdma_get(list, ICE_PKG_INFO_COUNT); i++) {
		const uint8_t *entry = list + ICE_PKG_INFO_AT + i * ICE_PKG_INFO_SIZE;

		if (irdma_get(entry, ICE_PKG_INFO_IS_ACTIVE) &&
		    !irdma_get(entry, ICE_PKG_INFO_IS_IN_NVM))
			*version = irdma_get(entry, ICE_META_VER);
	}
	return ret;
}

static int
load_file(struct ice_card *ice, const char *path)
{
	struct bytes file = {0}, buffers;
	int ret;

	if (!path)
		return ICE_FAIL(ice, ENOENT,
				"the card has no RDMA without a DDP package, and /lib/firmware has "
				"none; " PACKAGE_CURE);
	ret = read_file(ice, path, &file);
	if (ret == 0 && find_buffers(file, &buffers) && is_for_card(buffers))
		ret = download(ice, buffers, path);
	else if (ret == 0)
		ret = ICE_FAIL(ice, EINVAL, "%s is not a DDP package for the E810; " PACKAGE_CURE,
			       path);
	free(file.start);
	return ret;
}

int
ice_load_package(struct ice_card *ice, const char *path)
{
	uint16_t version;
	int ret = loaded_version(ice, &version);

	/* A card that has a package needs no file, but one that was named must be good. */
	path = path ?: find_file();
	if (ret == 0 && (path || !version))
		ret = load_file(ice, path) ?: loaded_version(ice, &version);
	if (ret == 0 && version != ICE_PKG_SUPP_VER)
		return ICE_FAIL(
			ice, ENOTSUP,
			"the card runs DDP package %u.%u, and this driver needs 1.3; unbind the "
			"card's other functions, and " PACKAGE_CURE,
			version & UINT8_MAX, version >> 8);
	return ret;
}
