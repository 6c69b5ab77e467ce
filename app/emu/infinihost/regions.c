/* SPDX-License-Identifier: BSD-3-Clause
 * Regions, their translation through the MTT, and the rings that lie in them.
 */

#include <errno.h>

#include "infinihost.h"

#define MAX_PAGE_SHIFT 31

struct ih_region {
	struct ih *card;
	uint8_t mpt[MTHCA_MPT_SIZE];
};

static int
check_mtt(struct ih *card, uint64_t address)
{
	if (address % MTHCA_MTT_SIZE != 0 || !ih_icm_is_mapped(card, address, MTHCA_MTT_SIZE) ||
	    address < card->chip.mtt_base + (uint64_t)IH_RESERVED_MTTS * MTHCA_MTT_SIZE)
		return IH_BAD_PARAM(card,
				    "ICM at 0x%" PRIx64 " is no mapped MTT entry of the driver's",
				    address);
	return MTHCA_STATUS_OK;
}

static int
check_mpt(struct ih *card, const struct ih_command *cmd)
{
	const uint8_t *mpt = cmd->in;
	uint64_t start = GET(mpt, MPT_START), length = GET(mpt, MPT_LENGTH);

	if ((GET(mpt, MPT_INDEX) & (card->chip.tables[IH_MPT].count - 1)) != cmd->modifier)
		return IH_BAD_PARAM(card, "the key is not one of MPT %u", cmd->modifier);
	if (GET(mpt, MPT_SW_OWNS) != MTHCA_MAX(MTHCA_MPT_SW_OWNS) || !GET(mpt, MPT_REGION) ||
	    !GET(mpt, MPT_LOCAL_READ))
		return IH_BAD_PARAM(card, "the entry lacks SW_OWNS, REGION or LOCAL_READ");
	if ((GET(mpt, MPT_REMOTE_WRITE) || GET(mpt, MPT_ATOMIC)) && !GET(mpt, MPT_LOCAL_WRITE))
		return IH_BAD_PARAM(card, "remote writes and atomics need LOCAL_WRITE");
	if (length != 0 && start + (length - 1) < start)
		return IH_BAD_PARAM(card, "the region wraps round");
	if (GET(mpt, MPT_PHYSICAL))
		return MTHCA_STATUS_OK;
	if (GET(mpt, MPT_LOG_PAGES) + MTHCA_PAGE_SHIFT > MAX_PAGE_SHIFT)
		return IH_BAD_PARAM(card, "a page has at most 2 GiB");
	return check_mtt(card, GET(mpt, MPT_MTT));
}

int
ih_sw2hw_mpt(struct ih *card, struct ih_command *cmd)
{
	int status = ih_check_free(card, IH_MPT, cmd->modifier) ?: check_mpt(card, cmd);
	const uint8_t *mpt = cmd->in;
	struct ih_region *region;

	if (status != MTHCA_STATUS_OK)
		return status;
	region = emu_alloc(card->dev, sizeof(*region));
	region->card = card;
	memcpy(region->mpt, mpt, sizeof(region->mpt));
	ih_insert(card, IH_MPT, cmd->modifier, region);
	eng_region_add(&card->eng,
		       &(struct eng_region){
			       .start = GET(mpt, MPT_START),
			       .length = GET(mpt, MPT_LENGTH),
			       .access = GET(mpt, MPT_LOCAL_WRITE) * RNIC_ACCESS_LOCAL_WRITE |
					 GET(mpt, MPT_REMOTE_WRITE) * RNIC_ACCESS_REMOTE_WRITE |
					 GET(mpt, MPT_REMOTE_READ) * RNIC_ACCESS_REMOTE_READ |
					 GET(mpt, MPT_ATOMIC) * RNIC_ACCESS_REMOTE_ATOMIC,
			       .key = mthca_index_to_key(GET(mpt, MPT_INDEX)),
			       .pd = GET(mpt, MPT_PD),
			       .context = region,
		       });
	return MTHCA_STATUS_OK;
}

int
ih_hw2sw_mpt(struct ih *card, struct ih_command *cmd)
{
	struct ih_region *region = ih_require(card, IH_MPT, cmd->modifier);

	if (region == NULL)
		return MTHCA_STATUS_BAD_RES_STATE;
	memcpy(cmd->out, region->mpt, sizeof(region->mpt));
	eng_region_remove(&card->eng, mthca_index_to_key(cmd->modifier));
	ih_remove(card, IH_MPT, cmd->modifier);
	free(region);
	return MTHCA_STATUS_OK;
}

int
ih_write_mtt(struct ih *card, struct ih_command *cmd)
{
	uint64_t entry = GET(cmd->in, WRITE_MTT_ADDRESS), address;

	if (cmd->modifier % 2 != 0)
		return IH_BAD_PARAM(card, "the count of entries is odd");
	for (size_t at = MTHCA_WRITE_MTT_ENTRIES; at < cmd->in_size; at += MTHCA_MTT_SIZE) {
		if (check_mtt(card, entry) != MTHCA_STATUS_OK)
			return MTHCA_STATUS_BAD_PARAM;
		if (!ih_icm_locate(card, entry, "an MTT entry", &address) ||
		    emu_dma_write(card->dev, address, cmd->in + at, MTHCA_MTT_SIZE) < 0)
			return MTHCA_STATUS_INTERNAL_ERR;
		entry += MTHCA_MTT_SIZE;
	}
	return MTHCA_STATUS_OK;
}

/* Finds the byte at `offset`, and cuts *length at the end of its page. */
static bool
translate(const struct eng_region *eng, uint64_t offset, uint64_t *address, size_t *length)
{
	const struct ih_region *region = eng->context;
	uint64_t page_size = (uint64_t)MTHCA_PAGE_SIZE << GET(region->mpt, MPT_LOG_PAGES);
	uint64_t place = eng->start % page_size + offset, entry;
	struct ih *card = region->card;

	if (GET(region->mpt, MPT_PHYSICAL)) {
		*address = eng->start + offset;
		return true;
	}
	if (!ih_icm_locate(card, GET(region->mpt, MPT_MTT) + place / page_size * MTHCA_MTT_SIZE,
			   "an MTT entry", address) ||
	    emu_dma_read(card->dev, *address, &entry, sizeof(entry)) < 0)
		return false;
	entry = be64toh(entry);
	if (entry % page_size != MTHCA_MTT_PRESENT) {
		emu_fault(card->dev,
			  "MTT entry %" PRIu64 " of key 0x%x, 0x%" PRIx64
			  ", is not present or not aligned to its page",
			  place / page_size, eng->key, entry);
		return false;
	}
	*address = entry - MTHCA_MTT_PRESENT + place % page_size;
	*length = RTE_MIN(*length, page_size - place % page_size);
	return true;
}

static int
move(const struct eng_region *eng, uint64_t offset, uint8_t *bytes, size_t length, bool write)
{
	const struct ih *card = ((const struct ih_region *)eng->context)->card;
	uint64_t address;

	for (size_t done = 0, piece; done < length; done += piece) {
		piece = length - done;
		if (ih_halted(card) || !translate(eng, offset + done, &address, &piece) ||
		    (write ? emu_dma_write(card->dev, address, bytes + done, piece)
			   : emu_dma_read(card->dev, address, bytes + done, piece)) < 0)
			return -EFAULT;
	}
	return 0;
}

int
ih_region_read(const struct eng_region *region, uint64_t offset, void *to, size_t length)
{
	return move(region, offset, to, length, false);
}

int
ih_region_write(const struct eng_region *region, uint64_t offset, const void *from, size_t length)
{
	return move(region, offset, (void *)(uintptr_t)from, length, true);
}

static const struct eng_region *
region_over(const struct ih *card, uint32_t key, uint32_t pd, uint64_t start, uint64_t length)
{
	const struct eng_region *region = eng_region_find(&card->eng, key);

	if (region == NULL || region->pd != pd || start < region->start ||
	    length > region->length || start - region->start > region->length - length)
		return NULL;
	return region;
}

bool
ih_read_by_key(struct ih *card, uint32_t pd, const struct rnic_sge *sge, void *to)
{
	uint64_t start = (uintptr_t)sge->addr;
	const struct eng_region *region = region_over(card, sge->lkey, pd, start, sge->length);

	return region != NULL &&
	       ih_region_read(region, start - region->start, to, sge->length) == 0;
}

static const struct eng_region *
region_of(struct ih *card, const struct ih_ring *ring, uint32_t access)
{
	const struct eng_region *region = region_over(card, ring->lkey, ring->pd, ring->start,
						      (uint64_t)ring->size * ring->stride);

	if (region != NULL && (region->access & access) == access)
		return region;
	emu_fault(card->dev, "key 0x%x does not let PD %u %s the ring of %u entries at 0x%" PRIx64,
		  ring->lkey, ring->pd, access != 0 ? "write" : "read", ring->size, ring->start);
	return NULL;
}

int
ih_check_ring(struct ih *card, const struct ih_ring *ring, uint32_t access)
{
	if (ring->start % ring->stride != 0)
		return IH_BAD_PARAM(card, "the ring at 0x%" PRIx64 " is not aligned to its stride",
				    ring->start);
	return region_of(card, ring, access) != NULL ? MTHCA_STATUS_OK : MTHCA_STATUS_BAD_PARAM;
}

bool
ih_ring_read(struct ih *card, const struct ih_ring *ring, uint64_t offset, void *to, size_t length)
{
	const struct eng_region *region = region_of(card, ring, 0);

	return region != NULL &&
	       ih_region_read(region, ring->start - region->start + offset, to, length) == 0;
}

bool
ih_ring_produce(struct ih *card, const struct ih_ring *ring, uint32_t index, const void *entry)
{
	const struct eng_region *region = region_of(card, ring, RNIC_ACCESS_LOCAL_WRITE);
	uint64_t offset = (uint64_t)(index % ring->size) * MTHCA_ENTRY_SIZE;
	uint8_t owner;

	if (region == NULL || !ih_ring_read(card, ring, offset + MTHCA_ENTRY_SIZE - 1, &owner, 1))
		return false;
	if (!(owner & MTHCA_OWNER_HW))
		emu_fault(card->dev, "entry %u of the ring with key 0x%x was not given to the card",
			  index % ring->size, ring->lkey);
	return ih_region_write(region, ring->start - region->start + offset, entry,
			       MTHCA_ENTRY_SIZE) == 0;
}
