/* SPDX-License-Identifier: BSD-3-Clause
 * Protection domains, regions, and the buffers of rings, which are regions too (Linux: mthca_mr.c).
 */

#include <stdlib.h>

#include "mthca.h"
#include "pmd/pages.h"

#define LOG_PDS        15 /* as Linux's */
#define SEGMENT        8  /* a page list is made of groups of this many entries */
#define MAX_PAGE_SHIFT 31

/* What a key is to cover. */
struct extent {
	uint64_t start; /* as requests name it */
	uint64_t iova, length;
	const struct rnic_pd *pd;
	unsigned int access;
};

int
mthca_memory_init(struct mthca_hca *hca)
{
	const struct mthca_table *mtt = &hca->tables[MTHCA_TABLE_MTT];
	uint32_t pds = mthca_limit_pow2(hca, MTHCA_LIM_LOG_PDS, LOG_PDS);
	uint32_t first_pd = RTE_MIN(mthca_limit(hca, MTHCA_LIM_RSVD_PDS), pds - 1);

	hca->own_pd.pd.dev = &hca->hw.dev;
	return rnic_ids_init(&hca->pd_numbers, first_pd, pds - first_pd)
		?: rnic_slots_init(&hca->keys, 1U << hca->tables[MTHCA_TABLE_MPT].log_entries)
		?: rnic_ranges_add(&hca->mtt, mtt->reserved, (1U << mtt->log_entries) - mtt->reserved)
		?: mthca_pd_create(&hca->own_pd.pd);
}

void
mthca_memory_fini(struct mthca_hca *hca)
{
	rnic_ranges_fini(&hca->mtt);
	rnic_slots_fini(&hca->keys);
	rnic_ids_fini(&hca->pd_numbers);
}

/* To the card a domain is only a number, which a QP and a region must share. */
int
mthca_pd_create(struct rnic_pd *pd)
{
	struct mthca_hca *hca = mthca_hca(pd->dev);

	if (rnic_ids_take(&hca->pd_numbers, &container_of(pd, struct mthca_pd, pd)->number) == 0)
		return 0;
	return MTHCA_FAIL(hca, ENOSPC, "all %u protection domains are in use",
			  hca->pd_numbers.count);
}

void
mthca_pd_destroy(struct rnic_pd *pd)
{
	rnic_ids_give(&mthca_hca(pd->dev)->pd_numbers, mthca_pd_number(pd));
}

/* The list is in our memory, so it needs no command. */
static int
write_page_list(struct mthca_hca *hca, const struct extent *extent, unsigned int shift,
		struct mthca_key *key)
{
	uint64_t pages = rnic_hw_page_count(extent->iova, extent->length, shift);
	uint64_t first = extent->iova >> shift;
	int ret = rnic_ranges_take(&hca->mtt, RTE_ALIGN_CEIL(pages, SEGMENT), SEGMENT, &key->mtt);

	if (ret == -ENOSPC)
		return MTHCA_FAIL(hca, ENOSPC,
				  "the card has no room for a list of %ju pages; deregister other "
				  "regions",
				  (uintmax_t)pages);
	if (ret < 0)
		return ret;
	key->mtt_count = RTE_ALIGN_CEIL(pages, SEGMENT);
	ret = mthca_table_back(hca, MTHCA_TABLE_MTT, key->mtt, key->mtt_count);
	for (uint64_t i = 0; ret == 0 && i < pages; i++)
		*(__be64 *)mthca_table_entry(hca, MTHCA_TABLE_MTT, key->mtt + i) =
			htobe64((first + i) << shift | MTHCA_MTT_PRESENT);
	return ret;
}

/* Both the entry and the bits above its index are random, so that a peer cannot guess a key. */
static int
write_entry(struct mthca_hca *hca, const struct extent *extent, unsigned int shift,
	    struct mthca_key *key)
{
	uint32_t first = RTE_MAX(hca->tables[MTHCA_TABLE_MPT].reserved,
				 mthca_key_to_index(MTHCA_INVALID_LKEY) + 1);
	void *entry = mthca_new_inbox(hca);
	uint32_t slot, index;
	int ret;

	if (!rnic_slots_take_any(&hca->keys, first, &slot))
		return MTHCA_FAIL(hca, ENOSPC, "all of the card's keys are in use");
	index = (arc4random() & -hca->keys.count) | slot;
	mthca_put(entry, MTHCA_MPT_SW_OWNS, UINT32_MAX);
	mthca_put(entry, MTHCA_MPT_MIO, 1);
	mthca_put(entry, MTHCA_MPT_REGION, 1);
	mthca_put(entry, MTHCA_MPT_LOCAL_READ, 1);
	mthca_put(entry, MTHCA_MPT_LOCAL_WRITE, !!(extent->access & RNIC_ACCESS_LOCAL_WRITE));
	mthca_put(entry, MTHCA_MPT_REMOTE_READ, !!(extent->access & RNIC_ACCESS_REMOTE_READ));
	mthca_put(entry, MTHCA_MPT_REMOTE_WRITE, !!(extent->access & RNIC_ACCESS_REMOTE_WRITE));
	mthca_put(entry, MTHCA_MPT_ATOMIC, !!(extent->access & RNIC_ACCESS_REMOTE_ATOMIC));
	mthca_put(entry, MTHCA_MPT_LOG_PAGES, shift - MTHCA_PAGE_SHIFT);
	mthca_put(entry, MTHCA_MPT_INDEX, index);
	mthca_put(entry, MTHCA_MPT_PD, mthca_pd_number(extent->pd));
	mthca_put(entry, MTHCA_MPT_START, extent->start);
	mthca_put(entry, MTHCA_MPT_LENGTH, extent->length);
	mthca_put(entry, MTHCA_MPT_MTT,
		  hca->tables[MTHCA_TABLE_MTT].base + key->mtt * MTHCA_MTT_SIZE);
	ret = MTHCA_CALL(hca, SW2HW_MPT, hca->inbox_iova, .modifier = slot);
	if (ret < 0)
		rnic_slots_give(&hca->keys, slot);
	else
		key->value = mthca_index_to_key(index);
	return ret;
}

/* With `force`, it goes even if the card has to be given up for that. */
static int
destroy_key(struct mthca_hca *hca, struct mthca_key *key, bool force)
{
	struct mthca_call call = {MTHCA_CMD_HW2SW_MPT, "HW2SW_MPT", .op_modifier = MTHCA_NO_OUTBOX,
				  .modifier =
					  mthca_key_to_index(key->value) & (hca->keys.count - 1)};

	if (key->value) {
		int ret = 0;

		if (force || hca->hw.dead)
			mthca_take_back(hca, &call);
		else
			ret = mthca_call(hca, &call);
		if (ret < 0 && !hca->hw.dead)
			return ret;
		rnic_slots_give(&hca->keys, call.modifier);
	}
	if (key->mtt_count)
		rnic_ranges_give(&hca->mtt, key->mtt, key->mtt_count);
	*key = (struct mthca_key){0};
	return 0;
}

static int
create_key(struct mthca_hca *hca, const struct extent *extent, struct mthca_key *key)
{
	unsigned int shift = rnic_hw_page_shift(extent->start, extent->iova, extent->length,
						MAX_PAGE_SHIFT, SEGMENT);

	return write_page_list(hca, extent, shift, key) ?: write_entry(hca, extent, shift, key);
}

int
mthca_mr_reg(struct rnic_region *base)
{
	struct mthca_region *region = container_of(base, struct mthca_region, region);
	struct mthca_hca *hca = mthca_hca(base->pd->dev);
	struct rnic_mr *mr = &base->mr;
	int ret = rnic_vfio_dma_map(hca->hw.dev.pci, mr->addr, mr->length,
				    base->access & RNIC_ACCESS_LOCAL_WRITE, &region->iova);

	if (ret < 0)
		return ret;
	ret = create_key(hca,
			 &(struct extent){(uintptr_t)mr->addr, region->iova, mr->length, base->pd,
					  base->access},
			 &region->key);
	if (ret < 0)
		mthca_mr_dereg(base, true);
	mr->lkey = mr->rkey = region->key.value;
	return ret;
}

int
mthca_mr_dereg(struct rnic_region *base, bool force)
{
	struct mthca_region *region = container_of(base, struct mthca_region, region);
	struct mthca_hca *hca = mthca_hca(base->pd->dev);
	int ret = destroy_key(hca, &region->key, force);

	if (ret == 0)
		rnic_vfio_dma_unmap(hca->hw.dev.pci, region->iova, base->mr.length);
	return ret;
}

int
mthca_buffer_create(struct mthca_hca *hca, const struct rnic_pd *pd, size_t length,
		    unsigned int access, struct mthca_buffer *buffer)
{
	struct rnic_dma *dma = &buffer->dma;

	return rnic_dma_alloc(&hca->hw.dev, length, 0, dma)
		       ?: create_key(hca, &(struct extent){0, dma->iova, dma->length, pd, access},
				     &buffer->key);
}

void
mthca_buffer_destroy(struct mthca_hca *hca, struct mthca_buffer *buffer)
{
	destroy_key(hca, &buffer->key, true);
	rnic_dma_free(&hca->hw.dev, &buffer->dma);
}
