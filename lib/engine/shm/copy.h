/* SPDX-License-Identifier: BSD-3-Clause
 * What the shm link's burst loops do for each message: check its buffer, and copy it.
 */

#ifndef RNIC_SHM_COPY_H
#define RNIC_SHM_COPY_H

#include "internal.h"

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

/* What is left of the buffer that holds a message's byte at `offset`. */
static inline struct rnic_sge
shm_bytes_from(const struct rnic_wr *wr, uint32_t offset)
{
	const struct rnic_sge *sge = RNIC_WR_SGES(wr);

	for (; offset >= sge->length; sge++)
		offset -= sge->length;
	return (struct rnic_sge){RTE_PTR_ADD(sge->addr, offset), sge->length - offset, sge->lkey};
}

/* Where a long piece of a request lies, if that is in one buffer; else NULL. It checks no key. */
static inline const void *
shm_long_piece(const struct rnic_wr *wr, uint32_t offset, uint32_t length)
{
	struct rnic_sge bytes;

	if (length <= SHM_MAX_SHORT)
		return NULL;
	bytes = shm_bytes_from(wr, offset);
	return bytes.length >= length ? bytes.addr : NULL;
}

#endif
