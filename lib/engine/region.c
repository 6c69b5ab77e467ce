/* SPDX-License-Identifier: BSD-3-Clause
 * The table of regions, and every access to their bytes.
 */

#include <sys/mman.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include <rte_common.h>

#include "base/log.h"
#include "core.h"

int
eng_init(struct eng *eng, const struct eng_ops *ops, uint32_t max_regions)
{
	/* Only the pages in use take memory. */
	void *table = mmap(NULL, max_regions * sizeof(struct eng_region), PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (table == MAP_FAILED)
		return RNIC_FAIL(errno, "cannot map a table of %u regions: %m", max_regions);
	*eng = (struct eng){table, max_regions - 1, ops};
	return 0;
}

void
eng_fini(struct eng *eng)
{
	if (eng->regions)
		munmap(eng->regions, (eng->region_mask + (size_t)1) * sizeof(struct eng_region));
	eng->regions = NULL;
}

void
eng_region_add(struct eng *eng, const struct eng_region *region)
{
	struct eng_region *slot = eng_region_slot(eng, region->key);

	slot->start = region->start;
	slot->length = region->length;
	slot->access = region->access;
	slot->key = region->key;
	slot->pd = region->pd;
	slot->context = region->context;
	/* Release: whoever finds the tag finds the members above. */
	__atomic_store_n(&slot->tag, eng_pd_tag(region->pd) | region->key, __ATOMIC_RELEASE);
}

void
eng_region_remove(struct eng *eng, uint32_t key)
{
	__atomic_store_n(&eng_region_slot(eng, key)->tag, 0, __ATOMIC_RELAXED);
}

const struct eng_region *
eng_region_find(const struct eng *eng, uint32_t key)
{
	const struct eng_region *region = eng_region_slot(eng, key);
	/* Acquire: as in eng_region_check(). */
	uint64_t tag = __atomic_load_n(&region->tag, __ATOMIC_ACQUIRE);

	return tag && (uint32_t)tag == key ? region : NULL;
}

enum eng_fault
eng_region_fault(const struct eng_qp *qp, uint32_t key, uint64_t addr, uint64_t length,
		 uint32_t access)
{
	const struct eng_region *region = eng_region_find(qp->eng, key);

	if (!region)
		return ENG_FAULT_KEY;
	if (eng_pd_tag(region->pd) != qp->pd_tag)
		return ENG_FAULT_PD;
	if ((region->access & access) != access)
		return ENG_FAULT_RIGHTS;
	return length && addr + (length - 1) < addr ? ENG_FAULT_WRAP : ENG_FAULT_BOUNDS;
}

void
eng_stream(void *to, const void *from, size_t length)
{
	size_t done = 0;

#ifdef __SSE2__
	done = -(uintptr_t)to % RTE_CACHE_LINE_SIZE;
	memcpy(to, from, done);
	for (; done + RTE_CACHE_LINE_SIZE <= length; done += RTE_CACHE_LINE_SIZE)
		for (size_t i = done; i < done + RTE_CACHE_LINE_SIZE; i += sizeof(__m128i))
			_mm_stream_si128(RTE_PTR_ADD(to, i), _mm_loadu_si128(RTE_PTR_ADD(from, i)));
#endif
	memcpy(RTE_PTR_ADD(to, done), RTE_PTR_ADD(from, done), length - done);
}

void
eng_stream_fence(void)
{
#ifdef __SSE2__
	_mm_sfence();
#endif
}

static enum eng_fault
copy(const struct eng_qp *qp, const struct eng_region *region, uint64_t addr, void *bytes,
     uint32_t length, bool to_region)
{
	const struct eng_ops *ops = qp->eng->ops;
	uint64_t offset = addr - region->start;
	int ret = 0;

	if (ops->read && to_region)
		ret = ops->write(region, offset, bytes, length);
	else if (ops->read)
		ret = ops->read(region, offset, bytes, length);
	else if (to_region)
		memcpy((void *)(uintptr_t)addr, bytes, length);
	else
		memcpy(bytes, (const void *)(uintptr_t)addr, length);
	return ret < 0 ? ENG_FAULT_MEMORY : ENG_FAULT_NONE;
}

static inline enum eng_fault
find_local(const struct eng_qp *qp, uint32_t key, uint64_t addr, uint64_t length, uint32_t access,
	   const struct eng_region **region)
{
	*region = eng_region_check(qp, key, addr, length, access);
	if (likely(*region != NULL))
		return ENG_FAULT_NONE;
	return eng_region_fault(qp, key, addr, length, access);
}

enum eng_fault
eng_sges_check(const struct eng_qp *qp, const struct rnic_sge *sges, unsigned int count,
	       uint32_t access)
{
	const struct eng_region *region;
	enum eng_fault fault = ENG_FAULT_NONE;

	for (const struct rnic_sge *sge = sges; sge < sges + count && !fault; sge++)
		if (sge->length)
			fault = find_local(qp, sge->lkey, (uintptr_t)sge->addr, sge->length, access,
					   &region);
	return fault;
}

enum eng_fault
eng_sges_copy(const struct eng_qp *qp, const struct rnic_sge *sges, unsigned int count,
	      uint32_t offset, void *bytes, uint32_t length, uint32_t access)
{
	const bool streams = access && offset >= ENG_CACHED_BYTES && !qp->eng->ops->read;
	uint8_t *at = bytes;

	for (const struct rnic_sge *sge = sges; length && sge < sges + count; sge++) {
		uint64_t addr = (uintptr_t)sge->addr;
		const struct eng_region *region;
		enum eng_fault fault;
		uint32_t piece;

		if (offset >= sge->length) {
			offset -= sge->length;
			continue;
		}
		piece = RTE_MIN(length, sge->length - offset);
		fault = find_local(qp, sge->lkey, addr, sge->length, access, &region);
		if (fault)
			return fault;
		if (unlikely(streams) && piece >= ENG_MIN_STREAM) {
			eng_stream((void *)(uintptr_t)(addr + offset), at, piece);
			eng_stream_fence();
		} else {
			fault = copy(qp, region, addr + offset, at, piece, access != 0);
		}
		if (fault)
			return fault;
		at += piece;
		length -= piece;
		offset = 0;
	}
	return length ? ENG_FAULT_TOO_LONG : ENG_FAULT_NONE;
}

static inline enum eng_fault
find_remote(const struct eng_qp *qp, uint32_t key, uint64_t addr, uint64_t length, uint32_t access,
	    const struct eng_region **region)
{
	if ((qp->remote_access & access) != access)
		return ENG_FAULT_RIGHTS;
	return find_local(qp, key, addr, length, access, region);
}

enum eng_fault
eng_remote_check(const struct eng_qp *qp, uint32_t key, uint64_t addr, uint64_t length,
		 uint32_t access)
{
	const struct eng_region *region;

	return length ? find_remote(qp, key, addr, length, access, &region) : ENG_FAULT_NONE;
}

enum eng_fault
eng_remote_read(struct eng_qp *qp, uint32_t key, uint64_t addr, void *to, uint32_t length)
{
	const struct eng_region *region;

	if (length == 0)
		return ENG_FAULT_NONE;
	return find_remote(qp, key, addr, length, RNIC_ACCESS_REMOTE_READ, &region)
		       ?: copy(qp, region, addr, to, length, false);
}

enum eng_fault
eng_remote_write(struct eng_qp *qp, uint32_t key, uint64_t addr, const void *from, uint32_t length)
{
	const struct eng_region *region;
	enum eng_fault fault;

	if (length == 0)
		return ENG_FAULT_NONE;
	fault = find_remote(qp, key, addr, length, RNIC_ACCESS_REMOTE_WRITE, &region);
	if (fault)
		return fault;
	if (qp->eng->ops->write)
		return copy(qp, region, addr, (void *)(uintptr_t)from, length, true);
	eng_place((void *)(uintptr_t)addr, from, length);
	return ENG_FAULT_NONE;
}

/* A card's atomics are atomic only among themselves, as on silicon. */
static enum eng_fault
atomic_by_callback(const struct eng_qp *qp, const struct eng_region *region,
		   const struct rnic_wr *wr, uint64_t *old)
{
	enum eng_fault fault = copy(qp, region, wr->remote_addr, old, sizeof(*old), false);
	uint64_t value;

	if (fault || (wr->opcode == RNIC_OP_CMP_SWAP && *old != wr->compare_add))
		return fault;
	value = wr->opcode == RNIC_OP_CMP_SWAP ? wr->swap : *old + wr->compare_add;
	return copy(qp, region, wr->remote_addr, &value, sizeof(value), true);
}

enum eng_fault
eng_remote_atomic(struct eng_qp *qp, const struct rnic_wr *wr, uint64_t *old)
{
	const struct eng_region *region;
	enum eng_fault fault;

	if (wr->remote_addr % sizeof(*old))
		return ENG_FAULT_ALIGNMENT;
	fault = find_remote(qp, wr->rkey, wr->remote_addr, sizeof(*old), RNIC_ACCESS_REMOTE_ATOMIC,
			    &region);
	if (fault)
		return fault;
	if (qp->eng->ops->read)
		return atomic_by_callback(qp, region, wr, old);
	*old = eng_atomic((uint64_t *)(uintptr_t)wr->remote_addr, wr->opcode, wr->compare_add,
			  wr->swap);
	return ENG_FAULT_NONE;
}

enum eng_fault
eng_remote_invalidate(struct eng_qp *qp, uint32_t key)
{
	const struct eng_region *region = eng_region_find(qp->eng, key);

	if (!region || eng_pd_tag(region->pd) != qp->pd_tag ||
	    !(region->access & ENG_ACCESS_INVALIDATE))
		return ENG_FAULT_INVALIDATE;
	eng_region_remove(qp->eng, key);
	if (qp->eng->ops->invalidated)
		qp->eng->ops->invalidated(region);
	return ENG_FAULT_NONE;
}
