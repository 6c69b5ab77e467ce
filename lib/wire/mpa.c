/* SPDX-License-Identifier: BSD-3-Clause
 * MPA frames and FPDUs.
 */

#include "mpa.h"

#include <errno.h>

#include <isa-l/crc.h>

#include "bytes.h"

#define KEY_SIZE       16
#define FLAGS_AT       16
#define REVISION_AT    17
#define PRIVATE_LEN_AT 18
#define DEPTHS_SIZE    4

#define FLAG_MARKERS  0x80
#define FLAG_CRC      0x40
#define FLAG_REJECTED 0x20
#define FLAG_ENHANCED 0x10

/* The control flags above each depth (RFC 6581 section 9). */
#define IRD_PEER_TO_PEER 0x8000
#define IRD_RTR_SEND     0x4000
#define ORD_RTR_WRITE    0x8000
#define ORD_RTR_READ     0x4000

static const char *
key(bool is_reply)
{
	return is_reply ? "MPA ID Rep Frame" : "MPA ID Req Frame";
}

size_t
mpa_frame_build(const struct mpa_frame *frame, uint8_t out[MPA_MAX_FRAME])
{
	uint8_t *at = out + MPA_HEADER_SIZE;

	memcpy(out, key(frame->is_reply), KEY_SIZE);
	out[FLAGS_AT] = (frame->markers ? FLAG_MARKERS : 0) | (frame->crc ? FLAG_CRC : 0) |
			(frame->rejected ? FLAG_REJECTED : 0) |
			(frame->enhanced ? FLAG_ENHANCED : 0);
	out[REVISION_AT] = frame->revision;
	if (frame->enhanced) {
		rnic_put_be16(at, (frame->ird & MPA_MAX_DEPTH) |
					  (frame->peer_to_peer ? IRD_PEER_TO_PEER : 0) |
					  (frame->rtr & MPA_RTR_SEND ? IRD_RTR_SEND : 0));
		rnic_put_be16(at + 2, (frame->ord & MPA_MAX_DEPTH) |
					      (frame->rtr & MPA_RTR_WRITE ? ORD_RTR_WRITE : 0) |
					      (frame->rtr & MPA_RTR_READ ? ORD_RTR_READ : 0));
		at += DEPTHS_SIZE;
	}
	if (frame->private_data_len)
		at = mempcpy(at, frame->private_data, frame->private_data_len);
	rnic_put_be16(out + PRIVATE_LEN_AT, (uint16_t)(at - out - MPA_HEADER_SIZE));
	return (size_t)(at - out);
}

static void
take_depths(struct mpa_frame *frame)
{
	const uint8_t *at = frame->private_data;
	uint16_t ird = rnic_get_be16(at), ord = rnic_get_be16(at + 2);

	frame->ird = ird & MPA_MAX_DEPTH;
	frame->ord = ord & MPA_MAX_DEPTH;
	frame->peer_to_peer = ird & IRD_PEER_TO_PEER;
	frame->rtr = (ird & IRD_RTR_SEND ? MPA_RTR_SEND : 0) |
		     (ord & ORD_RTR_WRITE ? MPA_RTR_WRITE : 0) |
		     (ord & ORD_RTR_READ ? MPA_RTR_READ : 0);
	frame->private_data = at + DEPTHS_SIZE;
	frame->private_data_len -= DEPTHS_SIZE;
}

static int
malformed(const char **why, const char *text)
{
	*why = text;
	return -EPROTO;
}

int
mpa_frame_parse(const void *bytes, size_t length, bool is_reply, struct mpa_frame *frame,
		const char **why)
{
	const uint8_t *in = bytes;
	int size;

	if (length && memcmp(in, key(is_reply), length < KEY_SIZE ? length : KEY_SIZE) != 0)
		return malformed(why, "the peer does not speak iWARP's MPA");
	if (length < MPA_HEADER_SIZE)
		return MPA_HEADER_SIZE;
	*frame = (struct mpa_frame){
		.is_reply = is_reply,
		.markers = in[FLAGS_AT] & FLAG_MARKERS,
		.crc = in[FLAGS_AT] & FLAG_CRC,
		.rejected = is_reply && in[FLAGS_AT] & FLAG_REJECTED,
		.revision = in[REVISION_AT],
		.enhanced = in[REVISION_AT] >= 2 && in[FLAGS_AT] & FLAG_ENHANCED,
		.private_data_len = rnic_get_be16(in + PRIVATE_LEN_AT),
		.private_data = in + MPA_HEADER_SIZE,
	};
	if (frame->private_data_len > MPA_MAX_PRIVATE_DATA)
		return malformed(why, "the peer's MPA frame has over 512 bytes of private data");
	if (frame->enhanced && frame->private_data_len < DEPTHS_SIZE)
		return malformed(why,
				 "the peer's MPA frame lacks the read depths that it announces");
	size = MPA_HEADER_SIZE + frame->private_data_len;
	if (length >= (size_t)size && frame->enhanced)
		take_depths(frame);
	return size;
}

/* CRC32c, which goes on the wire low byte first, as in iSCSI. */
static uint32_t
wire_crc(const uint8_t *bytes, size_t length)
{
	return htole32(~crc32_iscsi((unsigned char *)(uintptr_t)bytes, (int)length, UINT32_MAX));
}

size_t
mpa_fpdu_seal(uint8_t *fpdu, uint16_t ulpdu_length, bool crc)
{
	size_t covered = mpa_fpdu_size(ulpdu_length) - MPA_CRC_SIZE;
	uint32_t value = 0;

	rnic_put_be16(fpdu, ulpdu_length);
	/* The padding, and some of the CRC's place. */
	memcpy(fpdu + MPA_LENGTH_SIZE + ulpdu_length, &value, sizeof(value));
	if (crc)
		value = wire_crc(fpdu, covered);
	memcpy(fpdu + covered, &value, sizeof(value));
	return covered + MPA_CRC_SIZE;
}

bool
mpa_fpdu_intact(const uint8_t *fpdu)
{
	size_t covered = mpa_fpdu_size(mpa_ulpdu_length(fpdu)) - MPA_CRC_SIZE;
	uint32_t value = wire_crc(fpdu, covered);

	return memcmp(fpdu + covered, &value, sizeof(value)) == 0;
}
