/* SPDX-License-Identifier: BSD-3-Clause
 * The memory that we lend to the card for its contexts. The counts keep the ratios of Linux's
 * irdma_cfg_fpm_val(), which asks for far more QPs and takes gigabytes.
 */

#include "irdma.h"

#define OBJECT(name) IRDMA_HMC_IW_##name

#define MIN_QPS          8
#define MRS_PER_QP       64
#define AHS_PER_QP       16
#define MULTICAST_GROUPS 256        /* we join none; Linux goes no lower */
#define PAGE_ENTRIES     (1U << 20) /* with page_lists=on */
#define GEN_1_XF_PER_QP  2048
#define MAX_SIZE_SHIFT   20

struct plan {
	uint32_t most[IRDMA_HMC_WORDS];
	uint32_t bytes[IRDMA_HMC_WORDS]; /* of one */
	uint32_t block[IRDMA_HMC_WORDS]; /* of a free list: the objects to one of its entries */
	uint32_t count[IRDMA_HMC_WORDS];
	uint32_t segments, hash_multiplier, timer_bucket;
};

static bool
is_free_list(int object)
{
	return object == OBJECT(XFFL) || object == OBJECT(Q1FL) || object == OBJECT(RRFFL) ||
	       object == OBJECT(OOISCFFL);
}

/* Whether a word of the buffers stands for no object of this chip. */
static bool
is_reserved(const struct irdma_card *card, int word)
{
	if (irdma_is_gen_1(card) && word > OBJECT(TIMER))
		return word != OBJECT(PBLE);
	return word == OBJECT(CQ) + 1 || word == OBJECT(PBLE) + 1;
}

static int
run_with_buffer(struct irdma_card *card, enum irdma_cqp_op opcode, const char *purpose)
{
	struct irdma_command command = {0};

	irdma_put(&command, IRDMA_CQPSQ_HMCFNID, card->function);
	irdma_put(&command, IRDMA_CQPSQ_PBUFADDR, card->scratch.iova);
	if (opcode == IRDMA_CQP_OP_COMMIT_FPM_VAL)
		irdma_put(&command, IRDMA_CQPSQ_BUFSIZE, IRDMA_FPM_BUF_SIZE);
	return irdma_run(card, opcode, &command, purpose);
}

static int
query(struct irdma_card *card, struct plan *plan)
{
	const void *buffer = card->scratch.addr;
	int ret = run_with_buffer(card, IRDMA_CQP_OP_QUERY_FPM_VAL, "tell its limits");

	for (int object = 0; ret == 0 && object < IRDMA_HMC_WORDS; object++) {
		uint32_t size = irdma_get(buffer, IRDMA_QUERY_FPM_SIZE(object));

		if (is_reserved(card, object) || object == OBJECT(APBVT_ENTRY))
			continue;
		plan->most[object] = irdma_get(buffer, IRDMA_QUERY_FPM_MAX_CNT(object));
		if (object == OBJECT(PBLE)) {
			plan->bytes[object] = IRDMA_HMC_PBLE_SIZE;
		} else if (is_free_list(object) && (size || !plan->most[object])) {
			plan->bytes[object] = IRDMA_HMC_FREE_LIST_SIZE;
			plan->block[object] = size;
		} else if (!is_free_list(object) && size <= MAX_SIZE_SHIFT) {
			plan->bytes[object] = 1U << size;
		} else {
			ret = IRDMA_FAIL(card, EIO, "the card gives context %d a size of %u",
					 object, size);
		}
	}
	plan->bytes[OBJECT(APBVT_ENTRY)] = IRDMA_HMC_APBVT_SIZE;
	plan->most[OBJECT(QP)] = irdma_get(buffer, IRDMA_QUERY_FPM_MAX_QPS);
	plan->most[OBJECT(CQ)] = irdma_get(buffer, IRDMA_QUERY_FPM_MAX_CQS);
	plan->segments = irdma_get(buffer, IRDMA_QUERY_FPM_MAX_PE_SDS);
	plan->hash_multiplier = irdma_get(buffer, IRDMA_QUERY_FPM_HTMULTIPLIER);
	plan->timer_bucket = irdma_get(buffer, IRDMA_QUERY_FPM_TIMERBUCKET);
	return ret;
}

static void
ask_at_most(struct plan *plan, enum irdma_hmc_object object, uint32_t count)
{
	plan->count[object] = RTE_MIN(count, plan->most[object]);
}

/* Returns whether the card can hold that many QPs. */
static bool
plan_for(const struct irdma_card *card, struct plan *plan, uint32_t qps)
{
	bool gen_1 = irdma_is_gen_1(card);
	uint32_t *count = plan->count;
	uint64_t bytes = IRDMA_HMC_APBVT_SIZE;

	count[OBJECT(QP)] = qps;
	count[OBJECT(HDR)] = gen_1 ? 0 : qps;
	ask_at_most(plan, OBJECT(CQ), 2 * qps);
	ask_at_most(plan, OBJECT(MR), MRS_PER_QP * qps);
	ask_at_most(plan, OBJECT(FSIAV), AHS_PER_QP * qps);
	ask_at_most(plan, OBJECT(ARP), RTE_MIN(AHS_PER_QP * qps, UINT16_MAX + 1U));
	ask_at_most(plan, OBJECT(FSIMC), MULTICAST_GROUPS);
	ask_at_most(plan, OBJECT(PBLE), card->page_lists ? PAGE_ENTRIES : IRDMA_PBLE_PER_PAGE);
	count[OBJECT(HTE)] = rte_align32pow2(RTE_ALIGN_CEIL(qps + count[OBJECT(FSIMC)], 512)) *
			     plan->hash_multiplier;
	count[OBJECT(XF)] = qps * (gen_1 ? GEN_1_XF_PER_QP : 4 * plan->block[OBJECT(XFFL)]);
	count[OBJECT(Q1)] =
		rte_align32pow2(card->chip->max_responder_depth * 2 * qps + (gen_1 ? 0 : 512));
	count[OBJECT(RRF)] = plan->most[OBJECT(RRF)] ? 32 * qps : 0;
	count[OBJECT(OOISC)] = plan->most[OBJECT(OOISC)] ? 32 * qps : 0;
	count[OBJECT(TIMER)] = (RTE_ALIGN_CEIL(qps, 512) / 512 + 1) * plan->timer_bucket;
	for (int object = 0; object < IRDMA_HMC_WORDS; object++) {
		if (plan->block[object] && plan->most[object])
			count[object] = count[object - 1] / plan->block[object];
		bytes += RTE_ALIGN_CEIL((uint64_t)count[object] * plan->bytes[object],
					IRDMA_FPM_BASE_UNIT);
	}
	return qps <= plan->most[OBJECT(QP)] && count[OBJECT(Q1)] <= plan->most[OBJECT(Q1)] &&
	       bytes <= (uint64_t)plan->segments * IRDMA_HMC_DIRECT_BP_SIZE;
}

static int
choose(struct irdma_card *card, struct plan *plan)
{
	for (uint32_t qps = rte_align32pow2(RTE_MAX(card->wanted_qps, (uint32_t)MIN_QPS));
	     qps >= MIN_QPS; qps /= 2)
		if (plan_for(card, plan, qps))
			return 0;
	return IRDMA_FAIL(card, ENOSPC, "the firmware leaves this function no room for QPs");
}

static uint64_t
base_of(const void *buffer, int object)
{
	return irdma_get(buffer, IRDMA_COMMIT_FPM_BASE(object)) * IRDMA_FPM_BASE_UNIT;
}

/* Finds the segments that hold what the card has granted, and takes memory for them. */
static int
commit(struct irdma_card *card, const struct plan *plan, uint32_t *first_segment)
{
	void *buffer = memset(card->scratch.addr, 0, IRDMA_FPM_BUF_SIZE);
	uint64_t start = UINT64_MAX, end = 0, page_entries;
	int ret;

	for (int object = 0; object < IRDMA_HMC_WORDS; object++)
		irdma_put(buffer, IRDMA_COMMIT_FPM_CNT(object), plan->count[object]);
	ret = run_with_buffer(card, IRDMA_CQP_OP_COMMIT_FPM_VAL, "grant its contexts");
	if (ret < 0)
		return ret;
	page_entries = base_of(buffer, OBJECT(PBLE));
	for (int object = 0; object < IRDMA_HMC_WORDS; object++) {
		uint64_t count = object == OBJECT(APBVT_ENTRY)
					 ? 1
					 : irdma_get(buffer, IRDMA_COMMIT_FPM_CNT(object));
		uint64_t base = object == OBJECT(PBLE) ? page_entries : base_of(buffer, object);

		card->objects[object] = RTE_MIN(count, plan->count[object]);
		if (is_reserved(card, object) || (count == 0 && object != OBJECT(PBLE)))
			continue;
		start = RTE_MIN(start, RTE_ALIGN_FLOOR(base, IRDMA_HMC_DIRECT_BP_SIZE));
		end = RTE_MAX(end, base + count * plan->bytes[object]);
	}
	end = RTE_ALIGN_CEIL(end, IRDMA_HMC_DIRECT_BP_SIZE);
	if (card->objects[OBJECT(QP)] < MIN_QPS || card->objects[OBJECT(CQ)] < MIN_QPS ||
	    card->objects[OBJECT(MR)] < MIN_QPS ||
	    (end - start) / IRDMA_HMC_DIRECT_BP_SIZE > plan->segments ||
	    end / IRDMA_HMC_DIRECT_BP_SIZE > IRDMA_MAX(IRDMA_PFHMC_SDCMD_PMSDIDX) + 1)
		return IRDMA_FAIL(card, EIO, "the contexts that the card grants make no sense");
	*first_segment = start / IRDMA_HMC_DIRECT_BP_SIZE;
	ret = rnic_dma_alloc(&card->hw.dev, end - start, 0, &card->hmc);
	if (ret == 0)
		card->page_entries = RTE_PTR_ADD(card->hmc.addr, page_entries - start);
	return ret;
}

static int
lend_segments(struct irdma_card *card, uint32_t first)
{
	uint32_t count = card->hmc.length / IRDMA_HMC_DIRECT_BP_SIZE;
	int ret = 0;

	for (uint32_t i = 0; ret == 0 && i < count; i++) {
		uint64_t iova = card->hmc.iova + (uint64_t)i * IRDMA_HMC_DIRECT_BP_SIZE;
		struct irdma_command command = {0};

		irdma_put(&command, IRDMA_CQPSQ_HMCFNID, card->function);
		irdma_put(&command, IRDMA_PFHMC_SDCMD_PMSDIDX, first + i);
		irdma_put(&command, IRDMA_PFHMC_SDCMD_PMSDPARTSEL, 1);
		irdma_put(&command, IRDMA_PFHMC_SDCMD_PMSDWR, 1);
		irdma_put(&command, IRDMA_PFHMC_SDDATALOW_PMSDVALID, 1);
		irdma_put(&command, IRDMA_PFHMC_SDDATALOW_PMSDTYPE, 1);
		irdma_put(&command, IRDMA_PFHMC_SDDATALOW_PMSDBPCOUNT, IRDMA_HMC_PD_CNT_IN_SD);
		irdma_put(&command, IRDMA_PFHMC_SDDATA_PAGE, iova >> IRDMA_HW_PAGE_SHIFT);
		ret = irdma_run(card, IRDMA_CQP_OP_UPDATE_PE_SDS, &command,
				"take memory for contexts");
	}
	return ret;
}

int
irdma_hmc_start(struct irdma_card *card)
{
	struct irdma_command allocated = {0};
	struct plan plan = {0};
	uint32_t first = 0;

	irdma_put(&allocated, IRDMA_CQPSQ_HMCFNID, card->function);
	return query(card, &plan)
		?: choose(card, &plan)
		?: commit(card, &plan, &first)
		?: lend_segments(card, first)
		?: irdma_run(card, IRDMA_CQP_OP_SHMC_PAGES_ALLOCATED, &allocated, "use its contexts");
}
