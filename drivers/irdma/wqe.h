/* SPDX-License-Identifier: BSD-3-Clause
 * The parts of WQEs, for post.c and dump.c. These check nothing.
 */

#ifndef IRDMA_WQE_H
#define IRDMA_WQE_H

#include "datapath.h"
#include "hw/i40iw.h"
#include "hw/icrdma.h"
#include "pmd/burst.h"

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
header_of(uint32_t kind, size_t flags, enum format format)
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

	return (format == GEN1_RC ? gen1 : gen2)[kind & RNIC_KIND_OPCODE][flags];
}

/* No WQE crosses a multiple of this many quanta. */
static __rte_always_inline uint32_t
chunk_quanta(enum format format)
{
	return format == GEN1_RC ? I40IW_SQ_CHUNK : ICRDMA_SQ_CHUNK;
}

/* For an allowed kind. */
static __rte_always_inline uint32_t
has_immediate(uint32_t kind, enum format format)
{
	return format != GEN1_RC && kind & 1;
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

/* The buffer's length fits its field. Generation 1 has it before the key, as we do. */
static __rte_always_inline void
put_fragment(uint64_t *to, const struct rnic_sge *sge, uint64_t valid, enum format format)
{
	uint64_t both;

	if (format == GEN1_RC) {
		memcpy(to, sge, sizeof(*sge));
		return;
	}
	memcpy(&both, &sge->length, sizeof(both));
	to[0] = (uintptr_t)sge->addr;
	to[1] = (both << 32 | both >> 32) | valid;
}

/* Puts at least one buffer, from fragment number `first` on. Returns their length. */
static __rte_always_inline uint64_t
put_fragments(struct irdma_slot *wqe, bool first, const struct rnic_sge *sges, size_t count,
	      uint64_t valid, enum format format)
{
	const struct rnic_sge *end = sges + count;
	uint64_t *to = wqe[1].word, length = 0;

	if (!first) {
		length = sges->length;
		put_fragment(wqe->word, sges++, valid, format);
	}
#pragma GCC unroll 1
	for (; sges != end; sges++, to += 2) {
		length += sges->length;
		put_fragment(to, sges, valid, format);
	}
	/* The valid bit of a dummy stands for the last quantum. */
	if (format != GEN1_RC && (uintptr_t)to % IRDMA_QUANTUM) {
		to[0] = 0;
		to[1] = valid;
	}
	return length;
}

/* The header's count of further fragments. */
static __rte_always_inline uint64_t
fragments_header(uint32_t fragments, enum format format)
{
	return (uint64_t)(format == GEN1_RC ? fragments - 1 : fragments & ~1U)
	       << IRDMA_SHIFT(IRDMAQPSQ_ADDFRAGCNT);
}

static __rte_always_inline uint32_t
first_inline_room(enum format format)
{
	return format == GEN1_RC ? I40IW_INLINE_FIRST : IRDMA_INLINE_FIRST;
}

static __rte_always_inline void *
first_inline(struct irdma_slot *wqe, enum format format)
{
	return RTE_PTR_ADD(wqe, format == GEN1_RC ? 0 : IRDMA_INLINE_OFFSET);
}

/* Spreads more bytes than the first quantum holds over a WQE. */
static __rte_always_inline void
put_long_inline(struct irdma_slot *wqe, const uint8_t *data, size_t length, uint64_t valid,
		enum format format)
{
	uint8_t *quantum = (uint8_t *)&wqe[1], mark = valid >> 56;

	_Static_assert(IRDMA_VALID >> 56 == IRDMA_INLINE_VALID, "it is a quantum's last bit too");
	memcpy(first_inline(wqe, format), data, first_inline_room(format));
	data += first_inline_room(format);
	length -= first_inline_room(format);
#pragma GCC unroll 1
	for (; format != GEN1_RC && length > IRDMA_INLINE_PER_QUANTUM; quantum += IRDMA_QUANTUM) {
		memcpy(quantum, data, IRDMA_QUANTUM);
		quantum[IRDMA_INLINE_PER_QUANTUM] = mark;
		data += IRDMA_INLINE_PER_QUANTUM;
		length -= IRDMA_INLINE_PER_QUANTUM;
	}
	rnic_copy_inline(quantum, data, length, IRDMA_QUANTUM);
	if (format != GEN1_RC)
		quantum[IRDMA_INLINE_PER_QUANTUM] = mark;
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
