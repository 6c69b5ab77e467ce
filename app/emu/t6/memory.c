/* SPDX-License-Identifier: BSD-3-Clause
 * The card's own memory, which holds the STag table and the page lists (iw_cxgb4/mem.c).
 */

#include "t6.h"

#define MAX_PAGES (T6_PBL_SIZE / sizeof(__be64))

static const struct fw_ri_tpte *
entry_of(const struct t6 *card, uint32_t index)
{
	return (const struct fw_ri_tpte *)card->rdma.memory + index;
}

static const __be64 *
pages_of(const struct t6 *card, const struct fw_ri_tpte *entry)
{
	return (const __be64 *)(card->rdma.memory + (T6_PBL_START - T6_STAG_START)) +
	       GET32(FW_RI_TPTE_PBLADDR, entry->nosnoop_pbladdr);
}

static unsigned int
page_shift_of(const struct fw_ri_tpte *entry)
{
	return T4_MIN_PAGE_SHIFT + GET32(FW_RI_TPTE_PS, entry->locread_to_qpid);
}

/* Returns what is wrong with a region's entry, or NULL. */
static const char *
check_entry(const struct t6 *card, const struct fw_ri_tpte *entry, const struct eng_region *region)
{
	unsigned int shift = page_shift_of(entry);
	uint64_t mask = (UINT64_C(1) << shift) - 1, count;

	if (GET32(FW_RI_TPTE_STAGTYPE, entry->valid_to_pdid) != FW_RI_STAG_NSMR ||
	    !GET32(FW_RI_TPTE_ADDRTYPE, entry->locread_to_qpid))
		return "is a window or is zero-based, which this card lacks";
	if (shift > T4_MAX_PAGE_SHIFT)
		return "has pages of more than 128 MiB";
	if (t6_is_t5(card) && region->length > T5_MAX_MR_SIZE)
		return "is too long for a T5";
	count = ((region->start & mask) + region->length + mask) >> shift;
	if (region->length >> shift > MAX_PAGES ||
	    GET32(FW_RI_TPTE_PBLADDR, entry->nosnoop_pbladdr) + count > MAX_PAGES)
		return "has a page list that leaves the PBL range";
	for (uint64_t i = 0; i < count; i++)
		if (be64toh(pages_of(card, entry)[i]) & mask)
			return "has a page that is not aligned to its size";
	return NULL;
}

static void
load_entry(struct t6 *card, uint32_t index)
{
	const struct fw_ri_tpte *entry = entry_of(card, index);
	uint32_t word = be32toh(entry->valid_to_pdid);
	uint32_t rights = GET32(FW_RI_TPTE_PERM, entry->locread_to_qpid);
	struct eng_region region = {
		.start = (uint64_t)be32toh(entry->va_hi) << 32 | be32toh(entry->va_lo_fbo),
		.length = (uint64_t)be32toh(entry->len_hi) << 32 | be32toh(entry->len_lo),
		.access = (rights & FW_RI_MEM_ACCESS_LOCAL_WRITE ? RNIC_ACCESS_LOCAL_WRITE : 0) |
			  (rights & FW_RI_MEM_ACCESS_REM_WRITE ? RNIC_ACCESS_REMOTE_WRITE : 0) |
			  (rights & FW_RI_MEM_ACCESS_REM_READ ? RNIC_ACCESS_REMOTE_READ : 0),
		.key = T4_SET(T4_STAG_INDEX, index) | T4_GET(FW_RI_TPTE_STAGKEY, word),
		.pd = T4_GET(FW_RI_TPTE_PDID, word),
		.context = card,
	};
	const char *problem;

	eng_region_remove(&card->rdma.engine, region.key);
	if (!(word & FW_RI_TPTE_VALID) || !(word & FW_RI_TPTE_STAGSTATE))
		return;
	problem = check_entry(card, entry, &region);
	if (problem != NULL)
		emu_fault(card->dev, "STag %#x %s", region.key, problem);
	else
		eng_region_add(&card->rdma.engine, &region);
}

static int
write_memory(struct t6 *card, const struct t6_work *work)
{
	const struct ulp_mem_io *io = (const void *)work->bytes;
	uint64_t address = (uint64_t)GET32(ULP_MEMIO_ADDR, io->lock_addr) * T4_ULPTX_MIN_IO;
	uint64_t length = (uint64_t)be32toh(io->dlen) * T4_ULPTX_MIN_IO;

	if (GET32(ULPTX_CMD, io->cmd) != ULP_TX_MEM_WRITE || !GET32(T5_ULP_MEMIO_IMM, io->cmd) ||
	    GET32(ULPTX_CMD, io->idata.cmd_more) != ULP_TX_SC_IMM ||
	    be32toh(io->idata.len) != length || length == 0 || length > C4IW_MAX_INLINE_SIZE ||
	    sizeof(*io) + length > work->length ||
	    be32toh(io->len16) != T4_LEN16(work->length - sizeof(io->wr)))
		return T6_REFUSE(card, EINVAL, "malformed MEM_WRITE: not %d bytes or fewer, inline",
				 C4IW_MAX_INLINE_SIZE);
	if (address < T6_STAG_START || address + length > T6_PBL_START + T6_PBL_SIZE)
		return T6_REFUSE(card, EFAULT,
				 "MEM_WRITE at %#" PRIx64 " is outside the STag and PBL ranges",
				 address);
	memcpy(card->rdma.memory + (address - T6_STAG_START), io + 1, length);
	for (uint64_t at = address; at < RTE_MIN(address + length, (uint64_t)T6_PBL_START);
	     at += sizeof(struct fw_ri_tpte))
		load_entry(card, (at - T6_STAG_START) / sizeof(struct fw_ri_tpte));
	return 0;
}

void
t6_memory_write(struct t6 *card, const struct t6_work *work)
{
	bool refused = GET32(FW_WR_COMPL, work->wr.hi) && t6_firmware_refuses(card);

	t6_work_reply(card, work, work->eq->reply_iqid, refused ? EIO : write_memory(card, work));
}

/* The bus address of a region's byte. *length is cut to the end of its page. */
static uint64_t
translate(const struct eng_region *region, uint64_t offset, size_t *length)
{
	const struct t6 *card = region->context;
	const struct fw_ri_tpte *entry = entry_of(card, T4_GET(T4_STAG_INDEX, region->key));
	unsigned int shift = page_shift_of(entry);
	uint64_t mask = (UINT64_C(1) << shift) - 1, at = (region->start & mask) + offset;

	*length = RTE_MIN(*length, mask + 1 - (at & mask));
	return be64toh(pages_of(card, entry)[at >> shift]) + (at & mask);
}

static int
copy(const struct eng_region *region, uint64_t offset, uint8_t *bytes, size_t length, bool writes)
{
	struct emu_dev *dev = ((const struct t6 *)region->context)->dev;
	int error = 0;

	for (size_t done = 0, part; done < length && error == 0; done += part) {
		uint64_t address;

		part = length - done;
		address = translate(region, offset + done, &part);
		error = writes ? emu_dma_write(dev, address, bytes + done, part)
			       : emu_dma_read(dev, address, bytes + done, part);
	}
	return error;
}

int
t6_region_read(const struct eng_region *region, uint64_t offset, void *to, size_t length)
{
	return copy(region, offset, to, length, false);
}

int
t6_region_write(const struct eng_region *region, uint64_t offset, const void *from, size_t length)
{
	return copy(region, offset, (uint8_t *)(uintptr_t)from, length, true);
}
