/* SPDX-License-Identifier: BSD-3-Clause
 * Protection domains and regions. A region is a page list and an entry of the key table, both
 * written into the card's memory (Linux: iw_cxgb4/mem.c).
 */

#include <stdlib.h>

#include "cxgb4.h"
#include "hw/ri_ctrl.h"
#include "pmd/pages.h"

#define PBL_ALIGN      256 /* as Linux's pool */
#define PAGES_PER_UNIT (T4_ULPTX_MIN_IO / sizeof(__be64))
#define PAGES_PER_WR   (C4IW_MAX_INLINE_SIZE / sizeof(__be64))
/* A long page list is written in pieces, each acknowledged, so that it fills no ring. */
#define PAGES_PER_CALL (128 * PAGES_PER_WR)

static struct cxgb4_region *
cxgb4_region(struct rnic_region *region)
{
	return container_of(region, struct cxgb4_region, region);
}

int
cxgb4_memory_init(struct cxgb4_adapter *adapter)
{
	const struct cxgb4_resources *res = &adapter->res;
	uint32_t stags = res->stags.size / sizeof(struct fw_ri_tpte);

	/* Linux uses neither domain 0 nor index 0, whose keys the card treats specially. */
	return rnic_ids_init(&adapter->pd_ids, 1, T4_MAX_NUM_PD - 1)
		       ?: rnic_slots_init(&adapter->stags, RTE_MIN(stags, T4_MAX(T4_STAG_INDEX) + 1))
		       ?: rnic_ranges_add(&adapter->pbl, res->pbl.start, res->pbl.size);
}

void
cxgb4_memory_fini(struct cxgb4_adapter *adapter)
{
	rnic_ranges_fini(&adapter->pbl);
	rnic_slots_fini(&adapter->stags);
	rnic_ids_fini(&adapter->pd_ids);
}

int
cxgb4_pd_create(struct rnic_pd *pd)
{
	struct cxgb4_adapter *adapter = cxgb4_adapter(pd->dev);

	if (rnic_ids_take(&adapter->pd_ids, &container_of(pd, struct cxgb4_pd, pd)->id) == 0)
		return 0;
	return CXGB4_FAIL(adapter, ENOSPC, "all %u protection domains are in use",
			  adapter->pd_ids.count);
}

void
cxgb4_pd_destroy(struct rnic_pd *pd)
{
	rnic_ids_give(&cxgb4_adapter(pd->dev)->pd_ids, cxgb4_pd_id(pd));
}

/* Writes at most C4IW_MAX_INLINE_SIZE bytes. With `wait`, they and all before have arrived. */
static int
write_card_memory(struct cxgb4_adapter *adapter, uint64_t address, const void *data, size_t length,
		  bool wait)
{
	size_t padded = RTE_ALIGN_CEIL(length, T4_ULPTX_MIN_IO);
	size_t size = RTE_ALIGN_CEIL(sizeof(struct ulp_mem_io) + padded, 16);
	struct {
		struct ulp_mem_io head;
		uint8_t data[C4IW_MAX_INLINE_SIZE + 8];
	} wr = {{
		.wr = {htobe32(T4_SET(FW_WR_OP, FW_ULPTX_WR)), htobe32(T4_LEN16(size))},
		.cmd = htobe32(T4_SET(ULPTX_CMD, ULP_TX_MEM_WRITE) | T5_ULP_MEMIO_IMM),
		.len16 = htobe32(T4_LEN16(size - sizeof(wr.head.wr))),
		.dlen = htobe32(padded / T4_ULPTX_MIN_IO),
		.lock_addr = htobe32(T4_SET(ULP_MEMIO_ADDR, address / T4_ULPTX_MIN_IO)),
		.idata = {htobe32(T4_SET(ULPTX_CMD, ULP_TX_SC_IMM)), htobe32(padded)},
	}};

	memcpy(wr.data, data, length);
	if (wait)
		return cxgb4_required(adapter, cxgb4_call(adapter, &wr.head.wr, size),
				      "write a region's tables");
	cxgb4_post(adapter, CXGB4_EQ_CONTROL, &wr, size);
	return 0;
}

/* The list should be one unit of the card's memory. */
unsigned int
cxgb4_page_shift(uint64_t va, uint64_t iova, uint64_t length)
{
	return rnic_hw_page_shift(va, iova, length, T4_MAX_PAGE_SHIFT, PAGES_PER_UNIT);
}

static int
write_page_list(struct cxgb4_adapter *adapter, const struct cxgb4_region *region, uint64_t pages)
{
	uint64_t first = region->iova >> region->page_shift;
	int ret = 0;

	for (uint64_t page = 0; ret == 0 && page < pages;) {
		uint64_t address = region->pbl + page * sizeof(__be64);
		__be64 list[PAGES_PER_WR];
		size_t count = 0;

		while (count < PAGES_PER_WR && page < pages)
			list[count++] = htobe64((first + page++) << region->page_shift);
		ret = write_card_memory(adapter, address, list, count * sizeof(*list),
					page == pages || page % PAGES_PER_CALL == 0);
	}
	return ret;
}

static int
write_key(struct cxgb4_adapter *adapter, uint32_t stag, const struct fw_ri_tpte *entry)
{
	uint64_t address = adapter->res.stags.start + T4_GET(T4_STAG_INDEX, stag) * sizeof(*entry);

	return write_card_memory(adapter, address, entry, sizeof(*entry), true);
}

static int
make_key(struct cxgb4_adapter *adapter, const struct cxgb4_region *region, uint32_t rights,
	 uint32_t *stag)
{
	const struct rnic_mr *mr = &region->region.mr;
	uint32_t index, key = T4_SET(T4_STAG_KEY, arc4random());
	struct fw_ri_tpte entry = {
		.valid_to_pdid = htobe32(FW_RI_TPTE_VALID | T4_SET(FW_RI_TPTE_STAGKEY, key) |
					 FW_RI_TPTE_STAGSTATE |
					 T4_SET(FW_RI_TPTE_STAGTYPE, FW_RI_STAG_NSMR) |
					 T4_SET(FW_RI_TPTE_PDID, cxgb4_pd_id(region->region.pd))),
		.locread_to_qpid =
			htobe32(T4_SET(FW_RI_TPTE_PERM, rights) | FW_RI_TPTE_ADDRTYPE |
				T4_SET(FW_RI_TPTE_PS, region->page_shift - T4_MIN_PAGE_SHIFT)),
		.nosnoop_pbladdr =
			htobe32(T4_SET(FW_RI_TPTE_PBLADDR,
				       (region->pbl - adapter->res.pbl.start) / sizeof(__be64))),
		.len_lo = htobe32((uint32_t)mr->length),
		.va_hi = htobe32((uint64_t)(uintptr_t)mr->addr >> 32),
		.va_lo_fbo = htobe32((uint32_t)(uintptr_t)mr->addr),
		.len_hi = htobe32((uint64_t)mr->length >> 32),
	};
	int ret;

	if (!rnic_slots_take_any(&adapter->stags, 1, &index))
		return CXGB4_FAIL(adapter, ENOSPC, "all of the card's keys are in use");
	ret = write_key(adapter, T4_SET(T4_STAG_INDEX, index), &entry);
	if (ret < 0)
		rnic_slots_give(&adapter->stags, index);
	else
		*stag = T4_SET(T4_STAG_INDEX, index) | key;
	return ret;
}

/* A dead card does no DMA, which is as good. */
static int
erase_key(struct cxgb4_adapter *adapter, uint32_t stag)
{
	static const struct fw_ri_tpte invalid;
	int ret = stag && !adapter->hw.dead ? write_key(adapter, stag, &invalid) : 0;

	return adapter->hw.dead ? 0 : ret;
}

/*
 * On iWARP the data of our own READ arrives as a WRITE to the buffer's key, which therefore needs
 * the right to be written remotely. A region that does not grant that has a second key as its
 * lkey. No peer learns it, except the one that answers a READ.
 */
static int
make_keys(struct cxgb4_adapter *adapter, struct cxgb4_region *region)
{
	struct rnic_mr *mr = &region->region.mr;
	unsigned int access = region->region.access;
	uint32_t rights = FW_RI_MEM_ACCESS_LOCAL_READ |
			  (access & RNIC_ACCESS_LOCAL_WRITE ? FW_RI_MEM_ACCESS_LOCAL_WRITE : 0) |
			  (access & RNIC_ACCESS_REMOTE_READ ? FW_RI_MEM_ACCESS_REM_READ : 0) |
			  (access & RNIC_ACCESS_REMOTE_WRITE ? FW_RI_MEM_ACCESS_REM_WRITE : 0);
	int ret = make_key(adapter, region, rights, &mr->rkey);

	mr->lkey = mr->rkey;
	if (ret < 0 || !(access & RNIC_ACCESS_LOCAL_WRITE) || (access & RNIC_ACCESS_REMOTE_WRITE))
		return ret;
	return make_key(adapter, region,
			(rights | FW_RI_MEM_ACCESS_REM_WRITE) & ~FW_RI_MEM_ACCESS_REM_READ,
			&mr->lkey);
}

int
cxgb4_mr_reg(struct rnic_region *base)
{
	struct cxgb4_adapter *adapter = cxgb4_adapter(base->pd->dev);
	struct cxgb4_region *region = cxgb4_region(base);
	const struct rnic_mr *mr = &base->mr;
	uint64_t pages, size;
	int ret = rnic_vfio_dma_map(adapter->hw.dev.pci, mr->addr, mr->length,
				    base->access & RNIC_ACCESS_LOCAL_WRITE, &region->iova);

	if (ret < 0)
		return ret;
	region->page_shift = cxgb4_page_shift((uintptr_t)mr->addr, region->iova, mr->length);
	pages = rnic_hw_page_count(region->iova, mr->length, region->page_shift);
	size = RTE_ALIGN_CEIL(pages * sizeof(__be64), PBL_ALIGN);
	ret = rnic_ranges_take(&adapter->pbl, size, PBL_ALIGN, &region->pbl);
	if (ret == 0) {
		region->pbl_size = size;
		ret = write_page_list(adapter, region, pages) ?: make_keys(adapter, region);
	} else if (ret == -ENOSPC) {
		ret = CXGB4_FAIL(adapter, ENOSPC,
				 "the card has no room for a list of %ju pages; deregister "
				 "other regions",
				 (uintmax_t)pages);
	}
	if (ret < 0)
		cxgb4_mr_dereg(base, true);
	return ret;
}

int
cxgb4_mr_dereg(struct rnic_region *base, bool force)
{
	struct cxgb4_adapter *adapter = cxgb4_adapter(base->pd->dev);
	struct cxgb4_region *region = cxgb4_region(base);
	const struct rnic_mr *mr = &base->mr;
	int ret = erase_key(adapter, mr->rkey);

	if (ret == 0 && mr->lkey != mr->rkey)
		ret = erase_key(adapter, mr->lkey);
	if (ret < 0 && !force)
		return ret;
	if (ret < 0)
		rnic_hw_fail(&adapter->hw, "the card keeps a key whose region is gone");

	rnic_slots_give(&adapter->stags, T4_GET(T4_STAG_INDEX, mr->rkey));
	rnic_slots_give(&adapter->stags, T4_GET(T4_STAG_INDEX, mr->lkey));
	if (region->pbl_size)
		rnic_ranges_give(&adapter->pbl, region->pbl, region->pbl_size);
	rnic_vfio_dma_unmap(adapter->hw.dev.pci, region->iova, mr->length);
	return 0;
}
