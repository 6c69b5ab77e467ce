/* SPDX-License-Identifier: BSD-3-Clause
 * Protection domains and regions (Linux: irdma/verbs.c, pble.c). Every region is contiguous on the
 * bus, so like Linux we give the card only its first page, unless page_lists=on asks for a list.
 */

#include <stdlib.h>

#include "irdma.h"
#include "pmd/pages.h"

static struct irdma_region *
irdma_region(struct rnic_region *region)
{
	return container_of(region, struct irdma_region, region);
}

int
irdma_pd_create(struct rnic_pd *pd)
{
	struct irdma_card *card = irdma_card(pd->dev);

	if (rnic_ids_take(&card->pd_ids, &container_of(pd, struct irdma_pd, pd)->id) == 0)
		return 0;
	return IRDMA_FAIL(card, ENOSPC, "all %u protection domains are in use", card->pd_ids.count);
}

void
irdma_pd_destroy(struct rnic_pd *pd)
{
	rnic_ids_give(&irdma_card(pd->dev)->pd_ids, irdma_pd_id(pd));
}

/* The card takes an offset within a page from the virtual address, so the two must agree in it. */
static enum irdma_page_size
page_size_for(uint64_t va, uint64_t iova, uint64_t length)
{
	uint64_t huge = UINT64_C(1) << IRDMA_PAGE_SHIFT(IRDMA_PAGE_SIZE_2M);

	return length >= huge && (va ^ iova) % huge == 0 ? IRDMA_PAGE_SIZE_2M : IRDMA_PAGE_SIZE_4K;
}

static int
describe_pages(struct irdma_card *card, struct irdma_region *region, struct irdma_command *command)
{
	const struct rnic_mr *mr = &region->region.mr;
	enum irdma_page_size size = page_size_for((uintptr_t)mr->addr, region->iova, mr->length);
	unsigned int shift = IRDMA_PAGE_SHIFT(size);
	uint64_t first = region->iova >> shift;
	uint64_t pages = rnic_hw_page_count(region->iova, mr->length, shift);
	int ret;

	irdma_put(command, IRDMA_CQPSQ_STAG_HPAGESIZE, size);
	if (!card->page_lists || pages == 1) {
		irdma_put(command, IRDMA_CQPSQ_STAG_PBA, first << shift);
		return 0;
	}
	ret = rnic_ranges_take(&card->free_page_entries, pages, 1, &region->first_entry);
	if (ret == -ENOSPC)
		return IRDMA_FAIL(card, ENOSPC,
				  "the card has no room for a list of %ju pages; deregister other "
				  "regions, or leave out page_lists=on",
				  (uintmax_t)pages);
	if (ret < 0)
		return ret;
	region->entries = pages;
	for (uint64_t i = 0; i < pages; i++)
		card->page_entries[region->first_entry + i] = htole64((first + i) << shift);
	irdma_put(command, IRDMA_CQPSQ_STAG_LPBLSIZE, IRDMA_PBL_ONE_LEVEL);
	irdma_put(command, IRDMA_CQPSQ_STAG_FIRSTPMPBLIDX, region->first_entry);
	return 0;
}

static struct irdma_command
key_command(const struct irdma_card *card, const struct rnic_region *region)
{
	struct irdma_command command = {0};

	irdma_put(&command, card->chip->fields.stag_pd_id, irdma_pd_id(region->pd));
	irdma_put(&command, IRDMA_CQPSQ_STAG_MR, 1);
	return command;
}

static void
unmap(struct irdma_card *card, struct irdma_region *region)
{
	if (region->entries)
		rnic_ranges_give(&card->free_page_entries, region->first_entry, region->entries);
	rnic_vfio_dma_unmap(card->hw.dev.pci, region->iova, region->region.mr.length);
	region->entries = 0;
	region->live = false;
}

/* Index 0 has the key that stands for no translation. */
static int
take_key(struct irdma_card *card, uint8_t tag, uint32_t *key)
{
	uint32_t index;

	if (!rnic_slots_take_any(&card->stags, 1, &index))
		return IRDMA_FAIL(card, ENOSPC, "all of the card's keys are in use");
	*key = index << IRDMA_STAG_IDX_SHIFT | tag;
	return 0;
}

static void
give_key(struct irdma_card *card, uint32_t key)
{
	rnic_slots_give(&card->stags, key >> IRDMA_STAG_IDX_SHIFT);
}

/* `command` describes the region's bytes. */
static int
write_key(struct irdma_card *card, struct irdma_command command, uint32_t key, unsigned int access)
{
	uint32_t remote =
		(access & RNIC_ACCESS_REMOTE_READ ? IRDMA_ACCESS_FLAGS_REMOTEREAD_ONLY : 0) |
		(access & RNIC_ACCESS_REMOTE_WRITE ? IRDMA_ACCESS_FLAGS_REMOTEWRITE_ONLY : 0);

	irdma_put(&command, IRDMA_CQPSQ_STAG_STAG, key);
	irdma_put(&command, IRDMA_CQPSQ_STAG_REMACCENABLED, remote != 0);
	irdma_put(&command, IRDMA_CQPSQ_STAG_ARIGHTS,
		  IRDMA_ACCESS_FLAGS_LOCALREAD | remote |
			  (access & RNIC_ACCESS_LOCAL_WRITE ? IRDMA_ACCESS_FLAGS_LOCALWRITE : 0));
	return irdma_run(card, IRDMA_CQP_OP_REG_MR, &command, "register a region");
}

/* A dead card does no DMA, which is as good. */
static int
erase_key(struct irdma_card *card, const struct irdma_region *region, uint32_t key, bool force)
{
	struct irdma_command command = key_command(card, &region->region);
	int ret = 0;

	irdma_put(&command, IRDMA_CQPSQ_STAG_STAG,
		  key >> IRDMA_STAG_IDX_SHIFT << IRDMA_STAG_IDX_SHIFT);
	if (force || card->hw.dead)
		irdma_insist(card, IRDMA_CQP_OP_DEALLOC_STAG, &command, "deregister a region");
	else
		ret = irdma_run(card, IRDMA_CQP_OP_DEALLOC_STAG, &command, "deregister a region");
	return card->hw.dead ? 0 : ret;
}

/*
 * On iWARP the data of our own READ arrives as a WRITE to the buffer's key (Linux: core/rw.c). A
 * writable region that does not grant remote writes has a second key that does, as its lkey.
 */
static int
write_lkey(struct irdma_card *card, struct irdma_region *region,
	   const struct irdma_command *command, uint8_t tag)
{
	const unsigned int sink = RNIC_ACCESS_LOCAL_WRITE | RNIC_ACCESS_REMOTE_WRITE;
	uint32_t key;
	int ret;

	if (card->hw.dev.info.transport != RNIC_TRANSPORT_IWARP ||
	    (region->region.access & sink) != RNIC_ACCESS_LOCAL_WRITE)
		return 0;
	ret = take_key(card, tag, &key);
	if (ret != 0)
		return ret;
	ret = write_key(card, *command, key, sink);
	region->has_sink = ret == 0;
	if (ret == 0)
		region->region.mr.lkey = key;
	else
		give_key(card, key);
	return ret;
}

static int
unbind_region(struct irdma_card *card, struct irdma_region *region, bool force)
{
	const struct rnic_mr *mr = &region->region.mr;
	int ret;

	if (!region->live)
		return 0;
	if (region->has_sink) {
		ret = erase_key(card, region, mr->lkey, force);
		if (ret < 0)
			return ret;
		give_key(card, mr->lkey);
		region->has_sink = false;
	}
	ret = erase_key(card, region, mr->rkey, force);
	if (ret == 0)
		unmap(card, region);
	return ret;
}

/* Gives the card a region whose rkey is set. `lkey_tag` is for a second key. */
static int
bind_region(struct irdma_card *card, struct irdma_region *region, uint8_t lkey_tag)
{
	struct rnic_mr *mr = &region->region.mr;
	unsigned int access = region->region.access;
	struct irdma_command command = key_command(card, &region->region);
	int ret = rnic_vfio_dma_map(card->hw.dev.pci, mr->addr, mr->length,
				    access & RNIC_ACCESS_LOCAL_WRITE, &region->iova);

	mr->lkey = mr->rkey;
	if (ret < 0)
		return ret;
	irdma_put(&command, IRDMA_CQPSQ_STAG_VA_FBO, (uintptr_t)mr->addr);
	irdma_put(&command, IRDMA_CQPSQ_STAG_STAGLEN, mr->length);
	irdma_put(&command, IRDMA_CQPSQ_STAG_VABASEDTO, 1);
	ret = describe_pages(card, region, &command) ?: write_key(card, command, mr->rkey, access);
	if (ret < 0) {
		unmap(card, region);
		return ret;
	}
	region->live = true;
	ret = write_lkey(card, region, &command, lkey_tag);
	if (ret < 0)
		unbind_region(card, region, true);
	return ret;
}

int
irdma_mr_reg(struct rnic_region *region)
{
	struct irdma_card *card = irdma_card(region->pd->dev);
	uint32_t tags = arc4random();
	int ret = take_key(card, (uint8_t)tags, &region->mr.rkey);

	if (ret < 0)
		return ret;
	ret = bind_region(card, irdma_region(region), (uint8_t)(tags >> 8));
	if (ret < 0)
		give_key(card, region->mr.rkey);
	return ret;
}

int
irdma_mr_dereg(struct rnic_region *region, bool force)
{
	struct irdma_card *card = irdma_card(region->pd->dev);
	int ret = unbind_region(card, irdma_region(region), force);

	if (ret == 0)
		give_key(card, region->mr.rkey);
	return ret;
}

int
irdma_mr_rebind(struct rnic_region *region, const struct rnic_mr *mr, unsigned int access)
{
	struct irdma_card *card = irdma_card(region->pd->dev);
	int ret = unbind_region(card, irdma_region(region), false);

	if (ret < 0)
		return ret;
	region->mr = *mr;
	region->access = access;
	return bind_region(card, irdma_region(region), (uint8_t)mr->lkey);
}
