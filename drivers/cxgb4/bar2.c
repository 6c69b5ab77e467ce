/* SPDX-License-Identifier: BSD-3-Clause
 * The arithmetic is that of Linux's t4_bar2_sge_qregs() and c4iw_rdev_open().
 */

#include "bar2.h"

#include "base/log.h"

static int
locate(const struct cxgb4_bar2 *bar2, unsigned int shift, uint32_t qid, unsigned int reg,
       uint32_t qid_field, struct cxgb4_doorbell *db)
{
	uint64_t offset = (uint64_t)(qid >> shift) << bar2->page_shift;
	uint32_t index = qid & ((1U << shift) - 1);

	if (((uint64_t)index * SGE_UDB_SIZE) >> bar2->page_shift == 0) {
		offset += (uint64_t)index * SGE_UDB_SIZE;
		index = 0;
	}
	if (offset + SGE_UDB_SIZE > bar2->bar.size)
		return RNIC_FAIL(ERANGE, "the doorbell of queue %u lies outside the card's BAR2",
				 qid);
	*db = (struct cxgb4_doorbell){
		.mapped = bar2->bar.mapped ? bar2->bar.mapped + offset + reg : NULL,
		.qid = T4_SET(qid_field, index),
		.offset = offset + reg,
		.bar = &bar2->bar,
	};
	return 0;
}

int
cxgb4_egress_doorbell(const struct cxgb4_bar2 *bar2, uint32_t qid, struct cxgb4_doorbell *db)
{
	return locate(bar2, bar2->egress_shift, qid, SGE_UDB_KDOORBELL, DB_QID, db);
}

int
cxgb4_ingress_doorbell(const struct cxgb4_bar2 *bar2, uint32_t qid, struct cxgb4_doorbell *db)
{
	return locate(bar2, bar2->ingress_shift, qid, SGE_UDB_GTS, GTS_INGRESSQID, db);
}

int
cxgb4_qid_mask(const struct cxgb4_bar2 *bar2, size_t host_page_size, uint32_t *mask)
{
	size_t card_pages = host_page_size >> bar2->page_shift;

	if (card_pages == 0)
		return RNIC_FAIL(EINVAL,
				 "the card was set up for pages of %u KiB, and this host has %zu "
				 "KiB; power-cycle the card",
				 1U << (bar2->page_shift - 10), host_page_size >> 10);
	if (bar2->egress_shift != bar2->ingress_shift)
		return RNIC_FAIL(
			EINVAL,
			"the card has %u QPs but %u CQs to a page of BAR2; make them equal "
			"in the firmware's configuration file",
			1U << bar2->egress_shift, 1U << bar2->ingress_shift);
	*mask = (uint32_t)(card_pages << bar2->egress_shift) - 1;
	return 0;
}

int
cxgb4_rdma_qids(const struct cxgb4_bar2 *bar2, size_t host_page_size, struct cxgb4_range qps,
		struct cxgb4_range cqs, struct cxgb4_range *usable)
{
	uint64_t in_bar = bar2->bar.size >> bar2->page_shift << bar2->egress_shift;
	uint64_t in_requests = T4_MAX(FW_EQ_IQID) + 1;
	uint64_t first, end;
	uint32_t mask;
	int ret = cxgb4_qid_mask(bar2, host_page_size, &mask);

	if (ret < 0)
		return ret;
	if (qps.start != cqs.start || qps.size != cqs.size)
		return RNIC_FAIL(EINVAL, "the card's ranges of QP and CQ ids differ; make them "
					 "equal in the firmware's configuration file");
	first = ((uint64_t)RTE_MAX(qps.start, 1U) + mask) & ~(uint64_t)mask; /* 0 names no queue */
	end = RTE_MIN(in_bar, in_requests);
	end = RTE_MIN(end, (uint64_t)qps.start + qps.size) & ~(uint64_t)mask;
	if (end <= first)
		return RNIC_FAIL(EINVAL, "the card has no ids for QPs and CQs; give it some in the "
					 "firmware's configuration file");
	*usable = (struct cxgb4_range){(uint32_t)first, (uint32_t)(end - first)};
	return 0;
}
