/* SPDX-License-Identifier: BSD-3-Clause
 * What the shm link's burst loops do for each message: check its buffer, and copy it.
 */

#ifndef RNIC_SHM_COPY_H
#define RNIC_SHM_COPY_H

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "internal.h"

/* Pieces from this length on are worth shm_stream()'s fence. */
#define SHM_MIN_STREAM (8U << 10)

/* The addresses at which a buffer of one length and key may start. */
struct shm_span {
	uint64_t start, slack;
};

/* A buffer's length and key. Bursts tend to repeat them, so a loop checks them once. */
static __rte_always_inline uint64_t
shm_shape(const struct rnic_sge *sge)
{
	uint64_t shape;

	memcpy(&shape, RTE_PTR_ADD(sge, offsetof(struct rnic_sge, length)), sizeof(shape));
	return shape;
}

/* Returns false if the buffer is not in a region that allows `access`. */
static __rte_always_inline bool
shm_span_find(struct shm_span *span, const struct eng_qp *qp, const struct rnic_sge *sge,
	      uint32_t access)
{
	const struct eng_region *region =
		eng_region_check(qp, sge->lkey, (uintptr_t)sge->addr, sge->length, access);

	if (region)
		*span = (struct shm_span){region->start, region->length - sge->length};
	return region != NULL;
}

static __rte_always_inline bool
shm_span_holds(struct shm_span span, uint64_t addr)
{
	return addr - span.start <= span.slack;
}

/* Copies from `size` to twice that many bytes, as a head and a tail that may overlap. */
static __rte_always_inline void
shm_copy_ends(uint8_t *to, const uint8_t *from, size_t length, size_t size)
{
	uint8_t head[16], tail[16];

	memcpy(head, from, size);
	memcpy(tail, from + length - size, size);
	/* A peer may see the last byte and change it, so that must not be stored twice. */
	if (length != size)
		memcpy(to, head, size);
	/* Release: the head lands before the tail. */
	__atomic_thread_fence(__ATOMIC_RELEASE);
	memcpy(to + length - size, tail, size);
}

/* As memmove(), but short lengths need no call, and the last byte lands last and once. */
static __rte_always_inline void
shm_copy(void *to, const void *from, size_t length)
{
	uint8_t tail[8];

	if (likely(length - 8 <= 8)) {
		shm_copy_ends(to, from, length, 8);
	} else if (length > 32) {
		memcpy(tail, (const uint8_t *)from + length - sizeof(tail), sizeof(tail));
		memmove(to, from, length - sizeof(tail));
		/* Release: the rest lands before the tail. */
		__atomic_thread_fence(__ATOMIC_RELEASE);
		memcpy((uint8_t *)to + length - sizeof(tail), tail, sizeof(tail));
	} else if (length > 16) {
		shm_copy_ends(to, from, length, 16);
	} else if (length >= 4) {
		shm_copy_ends(to, from, length, 4);
	} else if (length >= 2) {
		shm_copy_ends(to, from, length, 2);
	} else if (length == 1) {
		shm_copy_ends(to, from, length, 1);
	}
}

/*
 * Copies into a ring, at the start of a cache line, past the caches. Between cores that share no
 * cache, the reader gets lines from memory three times as fast as from the writer.
 */
static inline void
shm_stream(void *to, const void *from, size_t length)
{
	size_t done = 0;

#ifdef __SSE2__
	for (; done + 64 <= length; done += 64)
		for (size_t i = done; i < done + 64; i += sizeof(__m128i))
			_mm_stream_si128(RTE_PTR_ADD(to, i), _mm_loadu_si128(RTE_PTR_ADD(from, i)));
	/* A release does not order such stores before the header or the ack that announces them. */
	_mm_sfence();
#endif
	memcpy(RTE_PTR_ADD(to, done), RTE_PTR_ADD(from, done), length - done);
}

#endif
