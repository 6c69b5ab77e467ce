/* SPDX-License-Identifier: BSD-3-Clause
 * The pieces that the PMDs' burst functions share. None of the inline ones makes a call, so a loop
 * that is built from them keeps its state in registers.
 */

#ifndef RNIC_PMD_BURST_H
#define RNIC_PMD_BURST_H

#include <rte_atomic.h>
#include <rte_byteorder.h>

#include "base/wr.h"
#include "queues.h"

_Static_assert(RTE_BYTE_ORDER == RTE_LITTLE_ENDIAN, "neighbouring members are moved as one word");
_Static_assert(offsetof(struct rnic_wr, opcode) == offsetof(struct rnic_wq_entry, opcode) &&
		       offsetof(struct rnic_wr, flags) == offsetof(struct rnic_wq_entry, flags),
	       "a request's record starts as a copy of its first bytes");

/* A send's kind is its opcode, flags and `list_len` as one number, so that one test covers all. */
#define RNIC_KIND_FLAG(name) (RNIC_WR_##name << 8)
#define RNIC_KIND_FLAGS      RNIC_KIND_FLAG(ALL_FLAGS)
#define RNIC_KIND_LIST       0xffff0000U
#define RNIC_KIND_OPCODE     7U

static __rte_always_inline uint32_t
rnic_wr_kind(const struct rnic_wr *wr)
{
	uint32_t kind;

	memcpy(&kind, &wr->opcode, sizeof(kind));
	return kind;
}

/* Whether the QP allows the opcode and the flags. */
static __rte_always_inline bool
rnic_kind_allowed(const struct rnic_qp *qp, uint32_t kind)
{
	return !(kind & ~(RNIC_KIND_OPCODE | RNIC_KIND_FLAGS | RNIC_KIND_LIST)) &&
	       (qp->opcodes >> (kind & 31) & 1);
}

/* For an allowed kind. */
static __rte_always_inline bool
rnic_kind_is_send(uint32_t kind)
{
	return (kind & (RNIC_KIND_OPCODE & ~1U)) == RNIC_OP_SEND;
}

/* Sets the record's id, opcode and flags, and leaves nonsense in the rest. */
static __rte_always_inline void
rnic_wq_record(struct rnic_wq_entry *entry, const struct rnic_wr *wr)
{
	memcpy(entry, wr, sizeof(*entry));
}

/* Whether a burst is neither empty nor longer than the queue's room. */
static __rte_always_inline bool
rnic_wq_takes(const struct rnic_wq *wq, uint32_t n)
{
	return n - 1 < wq->depth - rnic_wq_outstanding(wq);
}

/* For the other bursts: these post what fits through the QP's own function, `most` at a time. */
uint16_t rnic_send_in_pieces(struct rnic_qp *qp, const struct rnic_wr *wr, uint16_t n,
			     uint16_t most);
uint16_t rnic_recv_what_fits(struct rnic_qp *qp, const struct rnic_recv_wr *wr, uint16_t n);

/* Ends a burst that took only `taken` requests: sets errno, and returns `taken`. */
uint16_t rnic_burst_stopped(uint16_t taken, int error) __attribute__((cold));

/* Copies `size` to twice `size` bytes with two moves, which overlap. */
static __rte_always_inline void
rnic_copy_ends(uint8_t *to, const uint8_t *from, size_t length, size_t size)
{
	memcpy(to, from, size);
	memcpy(to + length - size, from + length - size, size);
}

/* Touches no byte beyond `length`, which is no more than the constant `most`. */
static __rte_always_inline void
rnic_copy_inline(void *destination, const void *source, size_t length, size_t most)
{
	const uint8_t *from = source;
	uint8_t *to = destination;

	if (most > 16 && length > 16) {
		if (most <= 32 || length <= 32) {
			rnic_copy_ends(to, from, length, 16);
			return;
		}
		memcpy(to, from, 32);
		for (size_t done = 32; done + 32 < length; done += 32) {
			memcpy(to + done, from + done, 32);
			rte_compiler_barrier(); /* or the loop becomes a call of memcpy() */
		}
		memcpy(to + length - 32, from + length - 32, 32);
	} else if (length >= 8) {
		rnic_copy_ends(to, from, most == 8 ? 8 : length, 8);
	} else if (length >= 4) {
		rnic_copy_ends(to, from, length, 4);
	} else if (length >= 2) {
		rnic_copy_ends(to, from, length, 2);
	} else if (length) {
		*to = *from;
	}
}

/* Copies at least one buffer. Returns their length, or SIZE_MAX if that is more than `room`. */
static __rte_always_inline size_t
rnic_gather_inline(uint8_t *to, const struct rnic_sge *sges, size_t count, size_t room)
{
	const struct rnic_sge *end = sges + count;
	size_t length = 0;

	do {
		size_t part = sges->length, done = length;

		length += part;
		if (unlikely(length > room))
			return SIZE_MAX;
		rnic_copy_inline(to + done, sges->addr, part, SIZE_MAX);
	} while (++sges != end);
	return length;
}

#ifdef __clang__
#define RNIC_SHUFFLE(bytes, ...) __builtin_shufflevector(bytes, bytes, __VA_ARGS__)
#else
#define RNIC_SHUFFLE(bytes, ...) __builtin_shuffle(bytes, (typeof(bytes)){__VA_ARGS__})
#endif

/*
 * Writes a buffer's address, length and key as a big-endian card wants them: the two words first,
 * the key before the length or after it.
 */
static __rte_always_inline void
rnic_put_be_sge(void *to, const struct rnic_sge *sge, bool key_first)
{
	uint8_t __attribute__((vector_size(16))) in, out;

	memcpy(&in, sge, sizeof(in));
	out = key_first ? RNIC_SHUFFLE(in, 15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0)
			: RNIC_SHUFFLE(in, 11, 10, 9, 8, 15, 14, 13, 12, 7, 6, 5, 4, 3, 2, 1, 0);
	memcpy(to, &out, sizeof(out));
}

/* The same for at least one buffer, less the empty ones. Returns the end, and their length. */
static __rte_always_inline void *
rnic_put_be_sges(void *to, const struct rnic_sge *sges, size_t count, bool key_first,
		 uint64_t *length)
{
	const struct rnic_sge *end = sges + count;

	*length = 0;
	do {
		uint32_t part = sges->length;

		if (likely(part)) {
			rnic_put_be_sge(to, sges, key_first);
			to = RTE_PTR_ADD(to, sizeof(*sges));
			*length += part;
		}
	} while (++sges != end);
	return to;
}

/* A success, in few stores. */
static __rte_always_inline void
rnic_wc_succeed(struct rnic_wc *wc, uint64_t id, uint32_t qp_num, uint8_t opcode, uint32_t length)
{
	const uint64_t words[] = {id, qp_num, length, 0};

	for (size_t i = 0; i < RTE_DIM(words); i++)
		memcpy(RTE_PTR_ADD(wc, i * sizeof(*words)), &words[i], sizeof(*words));
	wc->opcode = opcode;
}

#endif
