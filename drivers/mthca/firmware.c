/* SPDX-License-Identifier: BSD-3-Clause
 * Starting and stopping the firmware, in Linux's order (mthca_init_arbel(), mthca_close_hca()). The
 * card has no memory of its own, so even its firmware runs in pages that we lend it.
 */

#include "mthca.h"
#include "wire/ib.h"

#define MAX_ERROR_WORDS 256
#define MAX_EQS         32
#define MIN_WQE_SIZE    128
#define MAX_AUX_PAGES   (1 << 18)

static int
implausible(struct mthca_hca *hca, const char *what)
{
	return MTHCA_FAIL(hca, EPROTO, "the firmware reports %s that cannot be right", what);
}

static bool
within_registers(const void *answer, uint32_t field, uint64_t size)
{
	uint64_t reg = mthca_get(answer, field) % MTHCA_REGS_SIZE;

	return reg % sizeof(uint32_t) == 0 && reg + size <= MTHCA_REGS_SIZE;
}

static int
query_firmware(struct mthca_hca *hca)
{
	struct rnic_dev_info *info = &hca->hw.dev.info;
	uint8_t answer[MTHCA_QUERY_SIZE];
	uint64_t words;
	int ret = MTHCA_CALL(hca, QUERY_FW, .out = hca->outbox_iova);

	if (ret < 0)
		return ret;
	/* A copy, which the card cannot change after the checks. */
	memcpy(answer, hca->outbox, sizeof(answer));
	words = mthca_get(answer, MTHCA_FW_CATAS_WORDS);
	if (words > MAX_ERROR_WORDS ||
	    !within_registers(answer, MTHCA_FW_CATAS_BASE, words * sizeof(uint32_t)) ||
	    !within_registers(answer, MTHCA_FW_EQ_ARM_BASE, sizeof(uint64_t)) ||
	    !within_registers(answer, MTHCA_FW_EQ_SET_CI_BASE, MAX_EQS * MTHCA_EQ_SET_CI_STRIDE))
		return implausible(hca, "a register");
	if (mthca_get(answer, MTHCA_FW_PAGES) == 0)
		return implausible(hca, "a size");
	memcpy(hca->firmware, answer, sizeof(answer));
	snprintf(info->firmware, sizeof(info->firmware), "%u.%u.%u",
		 (unsigned int)mthca_get(answer, MTHCA_FW_MAJOR),
		 (unsigned int)mthca_get(answer, MTHCA_FW_MINOR),
		 (unsigned int)mthca_get(answer, MTHCA_FW_SUBMINOR));
	return 0;
}

/* Some boards have memory after all, which the firmware then uses as a cache. */
static int
enable_attached_memory(struct mthca_hca *hca)
{
	int ret = MTHCA_CALL(hca, ENABLE_LAM, .out = hca->outbox_iova,
			     .tolerated = MTHCA_STATUS_LAM_NOT_PRE);

	hca->has_attached_memory = ret == 0;
	return RTE_MIN(ret, 0);
}

static int
run_firmware(struct mthca_hca *hca)
{
	return mthca_lend(hca, (struct mthca_call){MTHCA_CMD_MAP_FA, "MAP_FA"}, 0,
			  mthca_get(hca->firmware, MTHCA_FW_PAGES) * MTHCA_PAGE_SIZE,
			  &hca->firmware_area)
		       ?: MTHCA_CALL(hca, RUN_FW);
}

static int
query_limits(struct mthca_hca *hca)
{
	int ret = MTHCA_CALL(hca, QUERY_DEV_LIM, .out = hca->outbox_iova);

	if (ret < 0)
		return ret;
	memcpy(hca->limits, hca->outbox, sizeof(hca->limits));
	if (mthca_limit(hca, MTHCA_LIM_LOG_PAGE_SIZE) > MTHCA_PAGE_SHIFT ||
	    mthca_limit(hca, MTHCA_LIM_SQ_WQE_SIZE) < MIN_WQE_SIZE ||
	    mthca_limit(hca, MTHCA_LIM_RQ_WQE_SIZE) < MIN_WQE_SIZE ||
	    !rnic_ib_mtu_bytes(mthca_limit(hca, MTHCA_LIM_MTU)))
		return implausible(hca, "a limit");
	if (hca->port.number > mthca_limit(hca, MTHCA_LIM_PORTS))
		return MTHCA_FAIL(hca, EINVAL, "port=%u, but the card has %u", hca->port.number,
				  mthca_limit(hca, MTHCA_LIM_PORTS));
	return 0;
}

/* The firmware keeps its map of ICM in an auxiliary area. */
static int
make_icm(struct mthca_hca *hca)
{
	uint64_t size = 0, pages = 0;
	int ret = mthca_plan_tables(hca, &size)
			  ?: MTHCA_CALL(hca, SET_ICM_SIZE, size, .result = &pages);

	if (ret < 0)
		return ret;
	if (pages == 0 || pages > MAX_AUX_PAGES)
		return implausible(hca, "a size");
	return mthca_lend(hca, (struct mthca_call){MTHCA_CMD_MAP_ICM_AUX, "MAP_ICM_AUX"}, 0,
			  pages * MTHCA_PAGE_SIZE, &hca->auxiliary_area)
		       ?: mthca_tables_create(hca);
}

static int
init_hca(struct mthca_hca *hca)
{
	void *inbox = mthca_new_inbox(hca);
	int ret;

	mthca_put(inbox, MTHCA_HCA_BIG_ENDIAN_HOST, RTE_BYTE_ORDER == RTE_BIG_ENDIAN);
	mthca_put(inbox, MTHCA_HCA_CHECK_AV_PORT, 1);
	mthca_describe_tables(hca, inbox);
	ret = MTHCA_CALL(hca, INIT_HCA, hca->inbox_iova);
	hca->running = ret == 0;
	return ret;
}

int
mthca_firmware_start(struct mthca_hca *hca)
{
	return query_firmware(hca)
		?: enable_attached_memory(hca)
		?: run_firmware(hca)
		?: query_limits(hca)
		?: make_icm(hca)
		?: init_hca(hca);
}

void
mthca_firmware_stop(struct mthca_hca *hca)
{
	if (hca->running)
		MTHCA_TAKE_BACK(hca, CLOSE_HCA);
	mthca_tables_destroy(hca);
	if (hca->auxiliary_area.addr)
		MTHCA_TAKE_BACK(hca, UNMAP_ICM_AUX);
	rnic_dma_free(&hca->hw.dev, &hca->auxiliary_area);
	if (hca->firmware_area.addr)
		MTHCA_TAKE_BACK(hca, UNMAP_FA);
	rnic_dma_free(&hca->hw.dev, &hca->firmware_area);
	if (hca->has_attached_memory)
		MTHCA_TAKE_BACK(hca, DISABLE_LAM);
}
