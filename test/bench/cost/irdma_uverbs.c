/* SPDX-License-Identifier: BSD-3-Clause */

#include "irdma_uverbs.h"

#include <stddef.h>

#include <rdma/ib_user_verbs.h>
#include <rdma/irdma-abi.h>

#include "irdma/hw/icrdma.h"
#include "irdma/hw/wqe.h"

#define GENERATION  2
#define CQ_RESIZE   2 /* a feature */
#define MIN_CQ_SIZE 1
#define ALL_QP_CAPS 7 /* immediate data, and RoCE */

struct irdma_made irdma_made;

/* An older provider has no room for later members. */
static void
describe_card(struct ib_uverbs_get_context_resp *core)
{
	struct irdma_alloc_ucontext_resp own = {
		.kernel_ver = IRDMA_ABI_VER,
		.feature_flags = CQ_RESIZE,
		.max_hw_wq_frags = ICRDMA_MAX_FRAGS,
		.max_hw_read_sges = ICRDMA_MAX_FRAGS,
		.max_hw_inline = ICRDMA_MAX_INLINE,
		.max_hw_rq_quanta = ICRDMA_MAX_WQ_QUANTA,
		.max_hw_wq_quanta = ICRDMA_MAX_WQ_QUANTA,
		.min_hw_cq_size = MIN_CQ_SIZE,
		.max_hw_cq_size = IRDMA_MAX_CQ_SIZE,
		.max_hw_sq_chunk = ICRDMA_SQ_CHUNK,
		.hw_rev = GENERATION,
	};

	memcpy(core + 1, &own, offsetof(struct irdma_alloc_ucontext_resp, hw_rev) + 1);
}

static void
note_memory(const struct ib_uverbs_reg_mr *request)
{
	const struct irdma_mem_reg_req *own = (const void *)(request + 1);

	if (own->reg_type != IRDMA_MEMREG_TYPE_QP)
		return;
	irdma_made.sq_pages = own->sq_pages;
	irdma_made.rq_pages = own->rq_pages;
	irdma_made.block_bytes = request->length;
}

static void
create_cq(const struct ib_uverbs_create_cq *request)
{
	const struct irdma_create_cq_req *own = (const void *)(request + 1);

	irdma_made.cq = (void *)(uintptr_t)own->user_cq_buf;
	irdma_made.cq_slots = request->cqe;
}

/* The provider asks for its rings' whole sizes, and takes them from the answer. */
static void
create_qp(const struct ib_uverbs_create_qp *request, struct ib_uverbs_create_qp_resp *core)
{
	const struct irdma_create_qp_req *own = (const void *)(request + 1);

	irdma_made.queues = (void *)(uintptr_t)own->user_wqe_bufs;
	irdma_made.cookie = own->user_compl_ctx;
	core->qpn = IRDMA_QP_NUM;
	*(struct irdma_create_qp_resp *)(core + 1) = (struct irdma_create_qp_resp){
		.qp_id = IRDMA_QP_NUM,
		.actual_sq_size = request->max_send_wr,
		.actual_rq_size = request->max_recv_wr,
		.qp_caps = ALL_QP_CAPS,
	};
}

void
irdma_answer(uint32_t command, const void *request, void *response)
{
	if (command == IB_USER_VERBS_CMD_GET_CONTEXT)
		describe_card(response);
	else if (command == IB_USER_VERBS_CMD_REG_MR)
		note_memory(request);
	else if (command == IB_USER_VERBS_CMD_CREATE_CQ)
		create_cq(request);
	else if (command == IB_USER_VERBS_CMD_CREATE_QP)
		create_qp(request, response);
}

/* It maps only the doorbells. */
void *
irdma_map(uint64_t offset, size_t length)
{
	(void)offset;
	return cost_pages(length);
}
