/* SPDX-License-Identifier: BSD-3-Clause
 * MPA: the request and reply that open a connection (RFC 5044 section 7, and RFC 6581 for
 * revision 2), and the FPDUs that follow (RFC 5044 section 4), without markers.
 */

#ifndef RNIC_WIRE_MPA_H
#define RNIC_WIRE_MPA_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MPA_HEADER_SIZE      20
#define MPA_MAX_PRIVATE_DATA 512 /* revision 2 uses four of these for the read depths */
#define MPA_MAX_FRAME        (MPA_HEADER_SIZE + MPA_MAX_PRIVATE_DATA)
#define MPA_MAX_DEPTH        0x3fff

#define MPA_LENGTH_SIZE 2
#define MPA_CRC_SIZE    4
#define MPA_MAX_ULPDU   64768 /* that may be sent */
#define MPA_MAX_FPDU    65544 /* that the length field allows */

/* The empty message with which an initiator says that it is ready to receive. */
enum mpa_rtr {
	MPA_RTR_NONE = 0,
	MPA_RTR_SEND = 1 << 0,
	MPA_RTR_WRITE = 1 << 1,
	MPA_RTR_READ = 1 << 2,
};

/* A request or a reply. */
struct mpa_frame {
	bool is_reply;
	bool markers, crc, rejected;
	uint8_t revision;
	bool enhanced; /* the next four members are there */
	bool peer_to_peer;
	uint8_t rtr;       /* bits of enum mpa_rtr */
	uint16_t ird, ord; /* the sender's responder depth and initiator depth */
	uint16_t private_data_len;
	const void *private_data; /* the application's; it points into a parsed frame */
};

/* Returns the frame's size. Its private data must fit MPA_MAX_PRIVATE_DATA. */
size_t mpa_frame_build(const struct mpa_frame *frame, uint8_t out[MPA_MAX_FRAME]);

/*
 * Reads the start of a stream, which should be a reply or else a request. Returns:
 *
 *   at most `length`   the size of the frame, which is now in `frame`
 *   more than that     how many bytes to have before trying again; never more than the frame's
 *   -EPROTO            it is no such frame, and `*why` says so in words
 */
int mpa_frame_parse(const void *bytes, size_t length, bool is_reply, struct mpa_frame *frame,
		    const char **why);

static inline size_t
mpa_fpdu_size(size_t ulpdu_length)
{
	return ((MPA_LENGTH_SIZE + ulpdu_length + 3) & ~(size_t)3) + MPA_CRC_SIZE;
}

/* From an FPDU's first MPA_LENGTH_SIZE bytes. */
static inline uint16_t
mpa_ulpdu_length(const uint8_t *fpdu)
{
	return (uint16_t)(fpdu[0] << 8 | fpdu[1]);
}

/* Puts length, padding and CRC around the ULPDU at `fpdu + MPA_LENGTH_SIZE`. Returns the size. */
size_t mpa_fpdu_seal(uint8_t *fpdu, uint16_t ulpdu_length, bool crc);

/* Whether a whole FPDU has the right CRC. */
bool mpa_fpdu_intact(const uint8_t *fpdu);

#endif
