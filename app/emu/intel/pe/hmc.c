/* SPDX-License-Identifier: BSD-3-Clause
 * The host memory cache. The model keeps contexts to itself, and reads only PBLEs from the host.
 */

#include "irdma/hw/i40iw.h"
#include "pe.h"

#define BLOCK         8 /* objects to an entry of a free list */
#define TIMER_BUCKET  64
#define PAGE_SIZE_4K  (1U << IRDMA_HW_PAGE_SHIFT)
#define MAX_SIZE_LOG2 13
/* The PBLEs begin in the middle of a segment, so that Linux makes that one paged. */
#define PBLE_OFFSET   (IRDMA_HMC_DIRECT_BP_SIZE / 2)
#define MAX_EXTRA_SDS 8

/* Smaller than on silicon, so that a guest lends megabytes and not hundreds of them. */
static const struct object {
	const char *name;
	uint32_t most[2]; /* by generation */
	uint8_t size_log2;
	bool is_free_list; /* of the object before it */
} objects[IRDMA_HMC_WORDS] = {
	[IRDMA_HMC_IW_QP] = {"QP", {PE_QPS, PE_QPS}, 9},
	[IRDMA_HMC_IW_CQ] = {"CQ", {PE_CQS, PE_CQS}, 6},
	[IRDMA_HMC_IW_HTE] = {"HTE", {4 * PE_QPS, 4 * PE_QPS}, 5},
	[IRDMA_HMC_IW_ARP] = {"ARP", {PE_ARPS, PE_ARPS}, 4},
	[IRDMA_HMC_IW_APBVT_ENTRY] = {"APBVT", {1, 1}, MAX_SIZE_LOG2},
	[IRDMA_HMC_IW_MR] = {"MR", {PE_MRS, PE_MRS}, 5},
	[IRDMA_HMC_IW_XF] = {"XF", {I40IW_MAX_SQ_QUANTA * PE_QPS, 4 * BLOCK *PE_QPS}, 0},
	[IRDMA_HMC_IW_XFFL] = {"XFFL", {I40IW_MAX_SQ_QUANTA * PE_QPS / BLOCK, 4 * PE_QPS}, 2, true},
	[IRDMA_HMC_IW_Q1] = {"Q1", {128 * PE_QPS, 512 * PE_QPS}, 2},
	[IRDMA_HMC_IW_Q1FL] = {"Q1FL", {128 * PE_QPS / BLOCK, 512 * PE_QPS / BLOCK}, 2, true},
	[IRDMA_HMC_IW_TIMER] = {"TIMER", {4 * TIMER_BUCKET, 4 * TIMER_BUCKET}, 6},
	[IRDMA_HMC_IW_FSIMC] = {"FSIMC", {0, 64}, 6},
	[IRDMA_HMC_IW_FSIAV] = {"FSIAV", {0, PE_AHS}, 6},
	[IRDMA_HMC_IW_PBLE] = {"PBLE", {1 << 21, 1 << 21}, 3},
	[IRDMA_HMC_IW_RRF] = {"RRF", {0, 32 * PE_QPS}, 3},
	[IRDMA_HMC_IW_RRFFL] = {"RRFFL", {0, 32 * PE_QPS / BLOCK}, 2, true},
	[IRDMA_HMC_IW_HDR] = {"HDR", {0, PE_QPS}, 6},
	[IRDMA_HMC_IW_MD] = {"MD", {0, 0}, 6},
	[IRDMA_HMC_IW_OOISC] = {"OOISC", {0, 0}, 5},
	[IRDMA_HMC_IW_OOISCFFL] = {"OOISCFFL", {0, 0}, 2, true},
};

static bool
is_for_us(struct pe *pe, const struct pe_command *command)
{
	uint64_t function = irdma_get(command->wqe, IRDMA_CQPSQ_HMCFNID);

	return function == 0 || PE_REFUSE(pe, "an HMC command names function %" PRIu64, function);
}

bool
pe_query_fpm(struct pe *pe, struct pe_command *command)
{
	uint8_t buffer[IRDMA_FPM_BUF_SIZE] = {0};

	for (unsigned int i = 0; i < IRDMA_HMC_WORDS; i++) {
		if (objects[i].name == NULL || i == IRDMA_HMC_IW_APBVT_ENTRY)
			continue;
		irdma_put(buffer, IRDMA_QUERY_FPM_MAX_CNT(i),
			  objects[i].most[pe->generation->version]);
		irdma_put(buffer, IRDMA_QUERY_FPM_SIZE(i),
			  objects[i].is_free_list ? BLOCK : objects[i].size_log2);
	}
	irdma_put(buffer, IRDMA_QUERY_FPM_MAX_PE_SDS, PE_SEGMENTS);
	irdma_put(buffer, IRDMA_QUERY_FPM_MAX_CEQS, PE_CEQS);
	irdma_put(buffer, IRDMA_QUERY_FPM_HTMULTIPLIER, 1);
	irdma_put(buffer, IRDMA_QUERY_FPM_TIMERBUCKET, TIMER_BUCKET);
	if (!is_for_us(pe, command) ||
	    emu_dma_write(pe->dev, irdma_get(command->wqe, IRDMA_CQPSQ_PBUFADDR), buffer,
			  sizeof(buffer)) < 0)
		return false;
	pe->stage = RTE_MAX(pe->stage, PE_QUERIED);
	return true;
}

static bool
counts_agree(struct pe *pe, const uint8_t *buffer)
{
	for (unsigned int i = 0; i < IRDMA_HMC_WORDS; i++) {
		uint64_t count = irdma_get(buffer, IRDMA_COMMIT_FPM_CNT(i));
		bool is_optional = objects[i].most[pe->generation->version] == 0 ||
				   i == IRDMA_HMC_IW_PBLE || i == IRDMA_HMC_IW_FSIMC ||
				   i == IRDMA_HMC_IW_FSIAV;

		if (objects[i].name == NULL)
			continue;
		if (count > objects[i].most[pe->generation->version] ||
		    (count == 0 && !is_optional) ||
		    (objects[i].is_free_list &&
		     count != irdma_get(buffer, IRDMA_COMMIT_FPM_CNT(i - 1)) / BLOCK))
			return PE_REFUSE(pe, "COMMIT_FPM_VAL cannot have %" PRIu64 " %s objects",
					 count, objects[i].name);
	}
	return true;
}

static uint64_t
end_of(const struct pe *pe, unsigned int object)
{
	return pe->objects[object].base +
	       ((uint64_t)pe->objects[object].count << objects[object].size_log2);
}

/* Returns where the next may begin. */
static uint64_t
place(struct pe *pe, uint8_t *buffer, unsigned int object, uint64_t base)
{
	pe->objects[object].base = base;
	pe->objects[object].count = irdma_get(buffer, IRDMA_COMMIT_FPM_CNT(object));
	irdma_put(buffer, IRDMA_COMMIT_FPM_BASE(object), base / IRDMA_FPM_BASE_UNIT);
	return RTE_ALIGN_CEIL(end_of(pe, object), (uint64_t)PAGE_SIZE_4K);
}

bool
pe_commit_fpm(struct pe *pe, struct pe_command *command)
{
	uint64_t address = irdma_get(command->wqe, IRDMA_CQPSQ_PBUFADDR), base = 0;
	uint8_t buffer[IRDMA_FPM_BUF_SIZE];

	if (pe->stage > PE_COMMITTED)
		return PE_REFUSE(pe, "COMMIT_FPM_VAL after SHMC_PAGES_ALLOCATED");
	if (!is_for_us(pe, command) || emu_dma_read(pe->dev, address, buffer, sizeof(buffer)) < 0)
		return false;
	memcpy(command->context, buffer, sizeof(buffer));
	irdma_put(buffer, IRDMA_COMMIT_FPM_CNT(IRDMA_HMC_IW_APBVT_ENTRY), 1);
	if (!counts_agree(pe, buffer))
		return false;
	for (unsigned int i = 0; i < IRDMA_HMC_WORDS; i++)
		if (objects[i].name != NULL && i != IRDMA_HMC_IW_PBLE)
			base = place(pe, buffer, i, base);
	place(pe, buffer, IRDMA_HMC_IW_PBLE,
	      RTE_ALIGN_CEIL(base, (uint64_t)IRDMA_HMC_DIRECT_BP_SIZE) + PBLE_OFFSET);
	pe->stage = PE_COMMITTED;
	return emu_dma_write(pe->dev, address, buffer, sizeof(buffer)) == 0;
}

static bool
update_segment(struct pe *pe, const uint8_t *entry)
{
	uint64_t index = irdma_get(entry, IRDMA_PFHMC_SDCMD_PMSDIDX);

	if (index >= PE_SEGMENTS || !irdma_get(entry, IRDMA_PFHMC_SDCMD_PMSDWR) ||
	    !irdma_get(entry, IRDMA_PFHMC_SDCMD_PMSDPARTSEL) ||
	    irdma_get(entry, IRDMA_PFHMC_SDDATALOW_PMSDBPCOUNT) != IRDMA_HMC_PD_CNT_IN_SD)
		return PE_REFUSE(pe, "UPDATE_PE_SDS has a malformed entry for segment %" PRIu64,
				 index);
	memcpy(pe->segments[index], entry, IRDMA_SD_ENTRY_SIZE);
	return true;
}

bool
pe_update_sds(struct pe *pe, struct pe_command *command)
{
	uint64_t count = irdma_get(command->wqe, IRDMA_CQPSQ_UPESD_ENTRY_COUNT);
	uint64_t address = irdma_get(command->wqe, IRDMA_CQPSQ_UPESD_BUF) << IRDMA_UPESD_BUF_SHIFT;
	uint8_t extra[MAX_EXTRA_SDS][IRDMA_SD_ENTRY_SIZE];
	bool good = is_for_us(pe, command);

	if (count > MAX_EXTRA_SDS)
		return PE_REFUSE(pe, "UPDATE_PE_SDS has %" PRIu64 " entries in its buffer", count);
	for (unsigned int i = 0; i < IRDMA_UPESD_INLINE && good; i++) {
		const uint8_t *entry = command->wqe + IRDMA_UPESD_OFFSET(i);

		if (i == 0 || irdma_get(entry, IRDMA_CQPSQ_UPESD_ENTRY_VALID))
			good = update_segment(pe, entry);
	}
	if (count != 0 && emu_dma_read(pe->dev, address, extra, count * IRDMA_SD_ENTRY_SIZE) < 0)
		return false;
	for (unsigned int i = 0; i < count && good; i++)
		good = update_segment(pe, extra[i]);
	return good;
}

static bool
read_word(struct emu_dev *dev, uint64_t address, uint64_t *word)
{
	int error = emu_dma_read(dev, address, word, sizeof(*word));

	*word = le64toh(*word);
	return error == 0;
}

bool
pe_hmc_address(struct emu_dev *dev, uint8_t (*segments)[IRDMA_SD_ENTRY_SIZE], uint64_t offset,
	       const char *objects_name, uint64_t *address)
{
	uint64_t index = offset / IRDMA_HMC_DIRECT_BP_SIZE;
	uint64_t within = offset % IRDMA_HMC_DIRECT_BP_SIZE, start, page;

	if (index >= PE_SEGMENTS || !irdma_get(segments[index], IRDMA_PFHMC_SDDATALOW_PMSDVALID)) {
		emu_fault(dev, "HMC segment %" PRIu64 ", with %s objects, has no memory", index,
			  objects_name);
		return false;
	}
	start = irdma_get(segments[index], IRDMA_PFHMC_SDDATA_PAGE) << IRDMA_HW_PAGE_SHIFT;
	*address = start + within;
	if (irdma_get(segments[index], IRDMA_PFHMC_SDDATALOW_PMSDTYPE))
		return true;
	if (!read_word(dev, start + within / PAGE_SIZE_4K * sizeof(page), &page))
		return false;
	*address = RTE_ALIGN_FLOOR(page, (uint64_t)PAGE_SIZE_4K) + within % PAGE_SIZE_4K;
	if (!(page & IRDMA_HMC_PD_VALID))
		emu_fault(dev, "page %" PRIu64 " of HMC segment %" PRIu64 " has no memory",
			  within / PAGE_SIZE_4K, index);
	return page & IRDMA_HMC_PD_VALID;
}

static bool
translate(struct pe *pe, unsigned int object, uint64_t offset, uint64_t *address)
{
	return pe_hmc_address(pe->dev, pe->segments, offset, objects[object].name, address);
}

bool
pe_pages_allocated(struct pe *pe, struct pe_command *command)
{
	uint64_t address, word;

	for (unsigned int i = 0; i < IRDMA_HMC_WORDS; i++)
		for (uint64_t at = pe->objects[i].base;
		     at < end_of(pe, i) && i != IRDMA_HMC_IW_PBLE; at += PAGE_SIZE_4K)
			if (!translate(pe, i, at, &address) || !read_word(pe->dev, address, &word))
				return false;
	if (!is_for_us(pe, command))
		return false;
	pe->stage = RTE_MAX(pe->stage, PE_BACKED);
	return true;
}

bool
pe_has_object(struct pe *pe, enum irdma_hmc_object object, uint64_t index)
{
	return index < pe->objects[object].count ||
	       PE_REFUSE(pe, "%s %" PRIu64 " is beyond the %u that were committed",
			 objects[object].name, index, pe->objects[object].count);
}

static bool
locate(struct pe *pe, enum irdma_hmc_object object, uint64_t index, uint64_t *address)
{
	return pe_has_object(pe, object, index) &&
	       translate(pe, object,
			 pe->objects[object].base + (index << objects[object].size_log2), address);
}

bool
pe_evict_object(struct pe *pe, enum irdma_hmc_object object, uint32_t index)
{
	uint8_t opaque[PAGE_SIZE_4K];
	size_t size = RTE_MIN(sizeof(opaque), (size_t)1 << objects[object].size_log2);
	uint64_t address;

	memset(opaque, 0xa5, size);
	return locate(pe, object, index, &address) &&
	       emu_dma_write(pe->dev, address, opaque, size) == 0;
}

bool
pe_read_pble(struct pe *pe, uint64_t index, uint64_t *pble)
{
	uint64_t address;

	return locate(pe, IRDMA_HMC_IW_PBLE, index, &address) && read_word(pe->dev, address, pble);
}

static bool
locate_entry(struct pe *pe, const struct pe_ring *ring, uint64_t *address)
{
	uint64_t offset = (uint64_t)ring->index * ring->entry_size;

	*address = ring->base + offset;
	if (!ring->paged)
		return true;
	if (!pe_read_pble(pe, ring->base + offset / PAGE_SIZE_4K, address))
		return false;
	*address += offset % PAGE_SIZE_4K;
	return true;
}

bool
pe_ring_read(struct pe *pe, const struct pe_ring *ring, void *to, size_t length)
{
	uint64_t address;

	return locate_entry(pe, ring, &address) && emu_dma_read(pe->dev, address, to, length) == 0;
}

bool
pe_ring_write(struct pe *pe, const struct pe_ring *ring, const void *from, size_t length)
{
	uint64_t address;

	return locate_entry(pe, ring, &address) &&
	       emu_dma_write(pe->dev, address, from, length) == 0;
}

void
pe_ring_advance(struct pe_ring *ring, uint32_t count)
{
	ring->index += count;
	if (ring->index >= ring->entries) {
		ring->index -= ring->entries;
		ring->polarity = !ring->polarity;
	}
}
