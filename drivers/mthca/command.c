/* SPDX-License-Identifier: BSD-3-Clause
 * The command register, through which all but data reaches the firmware (Linux: mthca_cmd_poll()).
 * One command runs at a time, and its caller waits for it.
 */

#include "mthca.h"

#define HCR(field)   (MTHCA_HCR + MTHCA_OFFSET(MTHCA_HCR_##field))
#define QUICK_CHECKS 16 /* before the first sleep */

static const struct refusal {
	int error;
	const char *text;
} refusals[] = {
	[MTHCA_STATUS_INTERNAL_ERR] = {EIO, "it had an internal error"},
	[MTHCA_STATUS_BAD_OP] = {ENOTSUP, "it does not know the command"},
	[MTHCA_STATUS_BAD_PARAM] = {EINVAL, "a parameter is wrong"},
	[MTHCA_STATUS_BAD_SYS_STATE] = {EIO, "the card is in the wrong state"},
	[MTHCA_STATUS_BAD_RESOURCE] = {EIO, "the object is reserved or absent"},
	[MTHCA_STATUS_RESOURCE_BUSY] = {EBUSY, "the object is busy"},
	[MTHCA_STATUS_EXCEED_LIM] = {ENOSPC, "it is past the card's limits"},
	[MTHCA_STATUS_BAD_RES_STATE] = {EIO, "the object is in the wrong state"},
	[MTHCA_STATUS_BAD_NVMEM] = {EIO, "its flash image is damaged"},
	[MTHCA_STATUS_BAD_QP_STATE] = {EINVAL, "the QP is in the wrong state"},
};

int
mthca_mailboxes_create(struct mthca_hca *hca)
{
	int ret = rnic_dma_alloc(&hca->hw.dev, 2 * MTHCA_MAILBOX_SIZE, 0, &hca->mailboxes);

	if (ret < 0)
		return ret;
	hca->inbox = hca->mailboxes.addr;
	hca->inbox_iova = hca->mailboxes.iova;
	hca->outbox = RTE_PTR_ADD(hca->inbox, MTHCA_MAILBOX_SIZE);
	hca->outbox_iova = hca->inbox_iova + MTHCA_MAILBOX_SIZE;
	return 0;
}

void *
mthca_new_inbox(struct mthca_hca *hca)
{
	return memset(hca->inbox, 0, MTHCA_MAILBOX_SIZE);
}

/* Until QUERY_FW has answered, the error buffer has no words. */
int
mthca_check_health(struct mthca_hca *hca)
{
	uint32_t buffer = mthca_firmware_reg(hca, MTHCA_FW_CATAS_BASE);
	uint32_t words = mthca_get(hca->firmware, MTHCA_FW_CATAS_WORDS);

	for (uint32_t i = 0; i < words; i++) {
		uint32_t first;

		if (mthca_read(hca, buffer + i * sizeof(uint32_t)) == 0)
			continue;
		first = mthca_read(hca, buffer);
		if (first == UINT32_MAX)
			return rnic_hw_fail_absent(&hca->hw);
		return rnic_hw_fail(&hca->hw,
				    "the firmware has stopped with a fatal error of type %u; probe "
				    "the device again, or power-cycle the card",
				    (unsigned int)MTHCA_GET(MTHCA_CATAS_TYPE, first));
	}
	return 0;
}

/* Returns the register's status once it is ours. A card that keeps it may DMA at any time. */
static int
await_register(struct mthca_hca *hca, const struct mthca_call *call)
{
	uint64_t deadline = rnic_deadline_ms(hca->timeout_ms);
	unsigned int pause_us = 0;
	bool late = false;

	for (unsigned int checks = 0; !late; checks++) {
		uint32_t word;

		late = rnic_now_ns() >= deadline;
		word = mthca_read(hca, HCR(GO));
		if (word == UINT32_MAX)
			return rnic_hw_fail_absent(&hca->hw);
		if (!MTHCA_GET(MTHCA_HCR_GO, word))
			return (int)MTHCA_GET(MTHCA_HCR_STATUS, word);
		if (checks < QUICK_CHECKS)
			continue;
		if (mthca_check_health(hca) < 0)
			return -EIO;
		rnic_hw_pause(&pause_us);
	}
	rnic_hw_fail(&hca->hw, "the firmware did not answer %s within %u ms; power-cycle the card",
		     call->name, hca->timeout_ms);
	return -ETIMEDOUT;
}

static void
post(struct mthca_hca *hca, const struct mthca_call *call)
{
	mthca_write(hca, HCR(IN_PARAM), call->in >> 32);
	mthca_write(hca, HCR(IN_PARAM) + 4, (uint32_t)call->in);
	mthca_write(hca, HCR(IN_MODIFIER), call->modifier);
	mthca_write(hca, HCR(OUT_PARAM), call->out >> 32);
	mthca_write(hca, HCR(OUT_PARAM) + 4, (uint32_t)call->out);
	mthca_write(hca, HCR(TOKEN), MTHCA_SET(MTHCA_HCR_TOKEN, MTHCA_POLL_TOKEN));
	mthca_write(hca, HCR(GO),
		    MTHCA_MASK(MTHCA_HCR_GO) | MTHCA_SET(MTHCA_HCR_OP_MODIFIER, call->op_modifier) |
			    call->opcode);
}

static int
refused(struct mthca_hca *hca, const struct mthca_call *call, unsigned int status)
{
	struct refusal refusal = {EIO, "of an unknown reason"};

	if (status < RTE_DIM(refusals) && refusals[status].text)
		refusal = refusals[status];
	return mthca_check_health(hca)
		       ?: MTHCA_FAIL(hca, refusal.error,
				     "the firmware refused %s because %s (status 0x%02x)",
				     call->name, refusal.text, status);
}

int
mthca_call(struct mthca_hca *hca, const struct mthca_call *call)
{
	int status;

	if (hca->hw.dead)
		return rnic_hw_refuse(&hca->hw);
	/* Later commands find the register free, since each waits for its own end. */
	status = hca->counters.commands++ == 0 ? await_register(hca, call) : 0;
	if (status < 0)
		return status;
	post(hca, call);
	status = await_register(hca, call);
	if (status > 0 && status != (int)call->tolerated)
		return refused(hca, call, status);
	if (status == 0 && call->result) {
		*call->result = (uint64_t)mthca_read(hca, HCR(OUT_PARAM)) << 32;
		*call->result |= mthca_read(hca, HCR(OUT_PARAM) + 4);
	}
	return status;
}

/* A dead card does no DMA, which is as good. */
void
mthca_take_back(struct mthca_hca *hca, const struct mthca_call *call)
{
	if (!hca->hw.dead && mthca_call(hca, call) < 0 && !hca->hw.dead)
		rnic_hw_fail(&hca->hw, "the firmware refused %s, and so keeps memory that is gone",
			     call->name);
}
