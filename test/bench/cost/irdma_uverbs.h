/* SPDX-License-Identifier: BSD-3-Clause
 * What Linux's irdma tells libirdma of an E810 and of an X722, for a struct cost_card.
 */

#ifndef IRDMA_UVERBS_H
#define IRDMA_UVERBS_H

#include "cost.h"

#define E810_MODALIAS "pci:v00008086d00001592sv00008086sd00000000bc02sc00i00"
#define X722_MODALIAS "pci:v00008086d000037D0sv00008086sd00000000bc02sc00i00"

/* The provider's last CQ and QP. */
extern struct irdma_made {
	void *cq, *queues;
	uint32_t cq_slots, qp_num, sq_pages, rq_pages;
	uint64_t block_bytes, cookie;
} irdma_made;

void e810_answer(uint32_t command, const void *request, void *response);
void x722_answer(uint32_t command, const void *request, void *response);
void *irdma_map(uint64_t offset, size_t length);

#endif
