/* SPDX-License-Identifier: BSD-3-Clause
 * Regions. A key's index may have bits above those that the table needs, which Linux makes random.
 */

#include "pe.h"

#define FIRST_PBLE_LOW_BITS IRDMA_WIDTH(IRDMAQPSQ_FIRSTPMPBLIDXLO)

/* A registration, by command or by WQE. */
struct mapping {
	uint32_t key, rights, page_size, levels;
	uint64_t start, length;
	uint64_t first_page, first_pble;
	bool by_address; /* otherwise requests count from 0 */
};

static uint32_t
slot_of(uint32_t key)
{
	return (key >> IRDMA_STAG_IDX_SHIFT) % PE_KEY_SLOTS;
}

/* Returns what is wrong with it, or NULL. */
static const char *
map(struct pe *pe, const struct mapping *mapping)
{
	struct pe_stag *stag = &pe->stags[slot_of(mapping->key)];
	uint64_t page = UINT64_C(1) << IRDMA_PAGE_SHIFT(mapping->page_size);
	uint32_t rights = mapping->rights;
	bool all_memory = (mapping->start | mapping->length | mapping->first_page) == 0;

	if (mapping->page_size > IRDMA_PAGE_SIZE_1G)
		return "has an unknown page size";
	if (mapping->levels != IRDMA_PBL_NONE && mapping->levels != IRDMA_PBL_ONE_LEVEL &&
	    mapping->levels != IRDMA_PBL_TWO_LEVELS)
		return "has an unknown kind of page list";
	if (mapping->levels == IRDMA_PBL_NONE && mapping->first_page % page != 0)
		return "has a first page that is not aligned to its size";
	if (mapping->length == 0 && !all_memory)
		return "is empty";
	stag->levels = mapping->levels;
	stag->page_shift = IRDMA_PAGE_SHIFT(mapping->page_size);
	stag->first_byte = mapping->start % page;
	stag->pages = mapping->levels == IRDMA_PBL_NONE ? mapping->first_page : mapping->first_pble;
	eng_region_add(&pe->engine, &(struct eng_region){
					    .start = mapping->by_address ? mapping->start : 0,
					    .length = all_memory ? UINT64_MAX : mapping->length,
					    .access = (rights & IRDMA_ACCESS_FLAGS_LOCALWRITE
							       ? RNIC_ACCESS_LOCAL_WRITE
							       : 0) |
						      (rights & IRDMA_ACCESS_FLAGS_REMOTEREAD_ONLY
							       ? RNIC_ACCESS_REMOTE_READ
							       : 0) |
						      (rights & IRDMA_ACCESS_FLAGS_REMOTEWRITE_ONLY
							       ? RNIC_ACCESS_REMOTE_WRITE
							       : 0) |
						      (stag->fast ? ENG_ACCESS_INVALIDATE : 0),
					    .key = mapping->key,
					    .pd = stag->pd,
					    .context = pe,
				    });
	return NULL;
}

static bool
allocate(struct pe *pe, const uint8_t *wqe, bool fast)
{
	uint32_t key = irdma_get(wqe, IRDMA_CQPSQ_STAG_STAG), slot = slot_of(key);

	if (!pe_evict_object(pe, IRDMA_HMC_IW_MR, slot))
		return false;
	if (slot == 0 || pe->stags[slot].allocated)
		return PE_REFUSE(pe, "the index of STag %#x is %s", key,
				 slot ? "in use" : "reserved");
	pe->stags[slot] = (struct pe_stag){
		.allocated = true, .fast = fast, .pd = irdma_get(wqe, pe->generation->stag_pdid)};
	return true;
}

/* The model has no memory windows. */
bool
pe_allocate_stag(struct pe *pe, struct pe_command *command)
{
	return irdma_get(command->wqe, IRDMA_CQPSQ_STAG_MR) && allocate(pe, command->wqe, true);
}

bool
pe_register_mr(struct pe *pe, struct pe_command *command)
{
	const uint8_t *wqe = command->wqe;
	struct mapping mapping = {
		.key = irdma_get(wqe, IRDMA_CQPSQ_STAG_STAG),
		.rights = irdma_get(wqe, IRDMA_CQPSQ_STAG_ARIGHTS),
		.page_size = irdma_get(wqe, IRDMA_CQPSQ_STAG_HPAGESIZE),
		.levels = irdma_get(wqe, IRDMA_CQPSQ_STAG_LPBLSIZE),
		.start = irdma_get(wqe, IRDMA_CQPSQ_STAG_VA_FBO),
		.length = irdma_get(wqe, IRDMA_CQPSQ_STAG_STAGLEN),
		.first_page = irdma_get(wqe, IRDMA_CQPSQ_STAG_PBA),
		.first_pble = irdma_get(wqe, IRDMA_CQPSQ_STAG_FIRSTPMPBLIDX),
		.by_address = irdma_get(wqe, IRDMA_CQPSQ_STAG_VABASEDTO),
	};
	struct pe_stag *stag = &pe->stags[slot_of(mapping.key)];
	const char *problem;

	if (!irdma_get(wqe, IRDMA_CQPSQ_STAG_REMACCENABLED))
		mapping.rights &=
			~(IRDMA_ACCESS_FLAGS_REMOTEREAD_ONLY | IRDMA_ACCESS_FLAGS_REMOTEWRITE_ONLY);
	if (!allocate(pe, wqe, false))
		return false;
	problem =
		irdma_get(wqe, IRDMA_CQPSQ_STAG_MR) ? map(pe, &mapping) : "is not marked as an MR";
	stag->allocated = problem == NULL;
	return problem == NULL || PE_REFUSE(pe, "STag %#x %s", mapping.key, problem);
}

bool
pe_deallocate_stag(struct pe *pe, struct pe_command *command)
{
	uint32_t key = irdma_get(command->wqe, IRDMA_CQPSQ_STAG_STAG);
	struct pe_stag *stag = &pe->stags[slot_of(key)];

	if (!stag->allocated || stag->pd != irdma_get(command->wqe, pe->generation->stag_pdid))
		return PE_REFUSE(pe, "DEALLOC_STAG names STag %#x, which its PD does not have",
				 key);
	stag->allocated = false;
	eng_region_remove(&pe->engine, key);
	return true;
}

static uint16_t
check_fast(const struct pe_qp *qp, uint32_t key)
{
	const struct pe_stag *stag = &qp->pe->stags[slot_of(key)];

	if (!stag->allocated || !stag->fast)
		return IRDMA_AE_AMP_UNALLOCATED_STAG;
	return stag->pd == qp->pd ? 0 : IRDMA_AE_AMP_BAD_PD;
}

uint16_t
pe_fast_register(struct pe_qp *qp, const void *wqe)
{
	struct mapping mapping = {
		.key = irdma_get(wqe, IRDMAQPSQ_REMSTAG),
		.rights = irdma_get(wqe, IRDMAQPSQ_STAGRIGHTS),
		.page_size = irdma_get(wqe, IRDMAQPSQ_HPAGESIZE),
		.levels = irdma_get(wqe, IRDMAQPSQ_LPBLSIZE),
		.start = irdma_get(wqe, IRDMAQPSQ_BASEVA_TO_FBO),
		.length = irdma_get(wqe, IRDMAQPSQ_STAGLEN),
		.first_page = irdma_get(wqe, IRDMAQPSQ_PBLADDR) << IRDMA_HW_PAGE_SHIFT,
		.first_pble = irdma_get(wqe, IRDMAQPSQ_FIRSTPMPBLIDXHI) << FIRST_PBLE_LOW_BITS |
			      irdma_get(wqe, IRDMAQPSQ_FIRSTPMPBLIDXLO),
		.by_address = irdma_get(wqe, IRDMAQPSQ_VABASEDTO),
	};
	uint16_t code =
		qp->registers_fast ? check_fast(qp, mapping.key) : IRDMA_AE_PRIV_OPERATION_DENIED;

	if (code != 0)
		return code;
	if (eng_region_slot(&qp->pe->engine, mapping.key)->tag != 0)
		return IRDMA_AE_AMP_FASTREG_VALID_STAG;
	return map(qp->pe, &mapping) == NULL ? 0 : IRDMA_AE_WQE_INVALID_PARAMETER;
}

uint16_t
pe_invalidate(struct pe_qp *qp, const void *wqe)
{
	uint32_t key = irdma_get(wqe, qp->pe->generation->frag_stag);
	uint16_t code = check_fast(qp, key);

	if (code == 0)
		eng_region_remove(&qp->pe->engine, key);
	return code;
}

static uint32_t
bus_key(const struct pe_qp *qp)
{
	return (PE_MRS + qp->id) << IRDMA_STAG_IDX_SHIFT;
}

uint32_t
pe_local_key(const struct pe_qp *qp, uint32_t key)
{
	return key == 0 && qp->privileged ? bus_key(qp) : key;
}

/* Its slot's zeroed pe_stag maps every offset to itself. */
void
pe_open_bus(struct pe_qp *qp)
{
	eng_region_add(&qp->pe->engine, &(struct eng_region){.length = UINT64_MAX,
							     .access = RNIC_ACCESS_LOCAL_WRITE,
							     .key = bus_key(qp),
							     .pd = qp->pd,
							     .context = qp->pe});
}

void
pe_close_bus(struct pe_qp *qp)
{
	eng_region_remove(&qp->pe->engine, bus_key(qp));
}

/* The bus address of a region's byte. *length is cut to what is contiguous from there. */
static bool
translate(const struct eng_region *region, uint64_t offset, size_t *length, uint64_t *address)
{
	struct pe *pe = region->context;
	const struct pe_stag *stag = &pe->stags[slot_of(region->key)];
	uint64_t at = stag->first_byte + offset, size = UINT64_C(1) << stag->page_shift;
	uint64_t index = at >> stag->page_shift, list = stag->pages, page;

	*address = stag->pages + at;
	if (stag->levels == IRDMA_PBL_NONE)
		return true;
	if (stag->levels == IRDMA_PBL_TWO_LEVELS) {
		if (!pe_read_pble(pe, list + index / IRDMA_PBLE_PER_PAGE, &list))
			return false;
		index %= IRDMA_PBLE_PER_PAGE;
	}
	if (!pe_read_pble(pe, list + index, &page))
		return false;
	*address = page + at % size;
	*length = RTE_MIN(*length, size - at % size);
	return page % size == 0 ||
	       PE_REFUSE(pe, "STag %#x has a page that is not aligned to its size", region->key);
}

static int
copy(const struct eng_region *region, uint64_t offset, uint8_t *bytes, size_t length, bool writes)
{
	struct emu_dev *dev = ((const struct pe *)region->context)->dev;
	uint64_t address;
	int error = 0;

	for (size_t done = 0, part; done < length && error == 0; done += part) {
		part = length - done;
		if (!translate(region, offset + done, &part, &address))
			return -EFAULT;
		error = writes ? emu_dma_write(dev, address, bytes + done, part)
			       : emu_dma_read(dev, address, bytes + done, part);
	}
	return error;
}

int
pe_region_read(const struct eng_region *region, uint64_t offset, void *to, size_t length)
{
	return copy(region, offset, to, length, false);
}

int
pe_region_write(const struct eng_region *region, uint64_t offset, const void *from, size_t length)
{
	return copy(region, offset, (uint8_t *)(uintptr_t)from, length, true);
}
