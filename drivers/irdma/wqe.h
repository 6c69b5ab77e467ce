/* SPDX-License-Identifier: BSD-3-Clause
 * The parts of WQEs, for post.c. These check nothing.
 */

#ifndef IRDMA_WQE_H
#define IRDMA_WQE_H

#include "base/wr.h"
#include "datapath.h"
#include "hw/i40iw.h"
#include "hw/icrdma.h"

/* The forms of a WQE. An argument of this type is a constant, so each gets code of its own. */
enum format {
	GEN1_RC,
	GEN2_RC,
	GEN2_UD,
};

#define BIT_IF(flags, flag, field) ((flags)&RNIC_WR_##flag ? IRDMA_MASK(IRDMAQPSQ_##field) : 0)
#define HEADER(flags, plain, solicited, immediate)                                               \
	(IRDMA_SET(IRDMAQPSQ_OPCODE,                                                             \
		   IRDMAQP_OP_##plain + !!((flags)&RNIC_WR_SOLICITED) *                          \
						(IRDMAQP_OP_##solicited - IRDMAQP_OP_##plain)) | \
	 IRDMA_SET(IRDMAQPSQ_IMMDATAFLAG, immediate) | BIT_IF(flags, FENCE, READFENCE) |         \
	 BIT_IF(flags, SIGNALED, SIGCOMPL) | BIT_IF(flags, INLINE, INLINEDATAFLAG))
#define FOUR_HEADERS(flags, ...)                                      \
	HEADER(flags, __VA_ARGS__), HEADER((flags) + 1, __VA_ARGS__), \
		HEADER((flags) + 2, __VA_ARGS__), HEADER((flags) + 3, __VA_ARGS__)
#define HEADERS(...)                                                                \
	{                                                                           \
		FOUR_HEADERS(0, __VA_ARGS__), FOUR_HEADERS(4, __VA_ARGS__),         \
			FOUR_HEADERS(8, __VA_ARGS__), FOUR_HEADERS(12, __VA_ARGS__) \
	}

/* What a request's opcode and flags put in its header. */
static __rte_always_inline uint64_t
header_of(uint32_t opcode, uint32_t flags, enum format format)
{
	static const uint64_t gen1[RNIC_OP_READ + 1][RNIC_WR_ALL_FLAGS + 1] = {
		[RNIC_OP_WRITE] = HEADERS(RDMA_WRITE, RDMA_WRITE, 0),
		[RNIC_OP_SEND] = HEADERS(RDMA_SEND, RDMA_SEND_SOL_EVENT, 0),
		[RNIC_OP_READ] = HEADERS(RDMA_READ, RDMA_READ, 0),
	};
	static const uint64_t gen2[RNIC_OP_READ + 1][RNIC_WR_ALL_FLAGS + 1] = {
		[RNIC_OP_WRITE] = HEADERS(RDMA_WRITE, RDMA_WRITE_SOL, 0),
		[RNIC_OP_WRITE_IMM] = HEADERS(RDMA_WRITE, RDMA_WRITE_SOL, 1),
		[RNIC_OP_SEND] = HEADERS(RDMA_SEND, RDMA_SEND_SOL_EVENT, 0),
		[RNIC_OP_SEND_IMM] = HEADERS(RDMA_SEND, RDMA_SEND_SOL_EVENT, 1),
		[RNIC_OP_READ] = HEADERS(RDMA_READ, RDMA_READ, 0),
	};

	return (format == GEN1_RC ? gen1 : gen2)[opcode][flags];
}

/* No WQE crosses a multiple of this many quanta. */
static __rte_always_inline uint32_t
chunk_quanta(enum format format)
{
	return format == GEN1_RC ? I40IW_SQ_CHUNK : ICRDMA_SQ_CHUNK;
}

/* For an opcode up to RNIC_OP_READ. */
static __rte_always_inline uint32_t
has_immediate(uint32_t opcode, enum format format)
{
	return format != GEN1_RC && opcode & 1;
}

_Static_assert(RNIC_OP_WRITE_IMM == (RNIC_OP_WRITE | 1) && RNIC_OP_SEND_IMM == (RNIC_OP_SEND | 1),
	       "immediate data is an opcode's low bit");

static __rte_always_inline uint32_t
fragment_quanta(uint32_t fragments)
{
	return fragments / 2 + 1;
}

static __rte_always_inline uint32_t
inline_quanta(uint32_t length, enum format format)
{
	if (format == GEN1_RC)
		return 1 + (length > I40IW_INLINE_FIRST);
	return 1 + (length + IRDMA_INLINE_PER_QUANTUM - 1 - IRDMA_INLINE_FIRST) /
			   IRDMA_INLINE_PER_QUANTUM;
}

/* `length` fits its field. */
static __rte_always_inline void
put_fragment(uint64_t *to, const struct rnic_sge *sge, uint32_t length, uint64_t valid,
	     enum format format)
{
	to[0] = htole64((uintptr_t)sge->addr);
	to[1] = htole64(format == GEN1_RC ? IRDMA_SET(IRDMAQPSQ_GEN1_FRAG_STAG, sge->lkey) | length
					  : (uint64_t)length << IRDMA_SHIFT(IRDMAQPSQ_FRAG_LEN) |
						    sge->lkey | valid);
}

/* Only a receive's buffer can be longer than any message. */
static __rte_always_inline uint32_t
usable_length(const struct rnic_sge *sge)
{
	return RTE_MIN(sge->length, (uint32_t)IRDMA_MAX_MSG_SIZE);
}

/* Puts buffers from fragment number `first` on. Returns their part of the header. */
static __rte_always_inline uint64_t
put_fragments(struct irdma_slot *wqe, uint32_t first, const struct rnic_sge *sges, uint32_t count,
	      uint64_t valid, bool receives, enum format format)
{
	static const struct rnic_sge dummy;
	uint32_t fragments = first + count;
	uint64_t *to = wqe[1].word;

	if (first == 0) {
		put_fragment(wqe->word, sges, receives ? usable_length(sges) : sges->length, valid,
			     format);
		sges++;
	}
#pragma GCC unroll 1
	for (uint32_t i = 1; i < fragments; i++, sges++, to += 2)
		put_fragment(to, sges, receives ? usable_length(sges) : sges->length, valid,
			     format);
	if (format == GEN1_RC)
		return IRDMA_SET(IRDMAQPSQ_ADDFRAGCNT, fragments - 1);
	/* The valid bit of a dummy stands for the last quantum. */
	if (fragments % 2 == 0)
		put_fragment(to, &dummy, 0, valid, format);
	return IRDMA_SET(IRDMAQPSQ_ADDFRAGCNT, fragments & ~1U);
}

/* Copies `size` to twice `size` bytes with two moves, which overlap. */
static __rte_always_inline void
copy_ends(uint8_t *to, const uint8_t *from, size_t length, size_t size)
{
	memcpy(to, from, size);
	memcpy(to + length - size, from + length - size, size);
}

/* Copies up to 8 bytes without a call, and reads none beyond them. */
static __rte_always_inline void
copy_up_to_8(void *to, const void *from, size_t length)
{
	if (likely(length == 8))
		memcpy(to, from, 8);
	else if (length >= 4)
		copy_ends(to, from, length, 4);
	else if (length >= 2)
		copy_ends(to, from, length, 2);
	else if (length)
		memcpy(to, from, 1);
}

static __rte_always_inline void
copy_up_to_16(void *to, const void *from, size_t length)
{
	if (likely(length >= 8))
		copy_ends(to, from, length, 8);
	else
		copy_up_to_8(to, from, length);
}

static __rte_always_inline void
copy_up_to_32(void *to, const void *from, size_t length)
{
	if (length > 16)
		copy_ends(to, from, length, 16);
	else
		copy_up_to_16(to, from, length);
}

/* Puts no more inline bytes than the first quantum holds. */
static __rte_always_inline void
put_first_inline(struct irdma_slot *wqe, const void *data, uint32_t length, enum format format)
{
	if (format == GEN1_RC)
		copy_up_to_16(wqe, data, length);
	else
		copy_up_to_8(RTE_PTR_ADD(wqe, IRDMA_INLINE_OFFSET), data, length);
}

static __rte_always_inline uint32_t
first_inline_room(enum format format)
{
	return format == GEN1_RC ? I40IW_INLINE_FIRST : IRDMA_INLINE_FIRST;
}

/* Spreads `length` bytes over a WQE's quanta. Returns their part of the header. */
static __rte_always_inline uint64_t
put_inline(struct irdma_slot *wqe, const uint8_t *data, uint32_t length, uint64_t valid,
	   enum format format)
{
	uint32_t done = RTE_MIN(length, first_inline_room(format));

	put_first_inline(wqe, data, done, format);
	if (format == GEN1_RC && done < length)
		copy_up_to_32(&wqe[1], data + done, length - done);
	for (; format != GEN1_RC && done < length; done += IRDMA_INLINE_PER_QUANTUM) {
		uint8_t *quantum = (uint8_t *)++wqe;

		copy_up_to_32(quantum, data + done,
			      RTE_MIN(length - done, (uint32_t)IRDMA_INLINE_PER_QUANTUM));
		quantum[IRDMA_INLINE_PER_QUANTUM] = valid ? IRDMA_INLINE_VALID : 0;
	}
	return IRDMA_SET(IRDMAQPSQ_INLINEDATALEN, length);
}

/* Says where a request goes. Returns that part of the header. */
static __rte_always_inline uint64_t
put_destination(struct irdma_slot *wqe, const struct rnic_wr *wr, bool sends, enum format format)
{
	uint64_t *word = &wqe->word[IRDMA_WORD(IRDMAQPSQ_REMTO)];

	if (format == GEN2_UD) {
		*word = htole64(wr->remote_qkey | IRDMA_SET(IRDMAQPSQ_DESTQPN, wr->remote_qp_num));
		return container_of(wr->ah, struct irdma_address, ah)->id;
	}
	*word = sends ? 0 : htole64(wr->remote_addr);
	return sends ? 0 : wr->rkey;
}

#endif
