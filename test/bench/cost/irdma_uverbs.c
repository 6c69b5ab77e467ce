/* SPDX-License-Identifier: BSD-3-Clause */

#include "irdma_uverbs.h"

#include <stddef.h>

#include <rdma/ib_user_verbs.h>
#include <rdma/irdma-abi.h>

#include "irdma/datapath.h"
#include "irdma/hw/i40iw.h"
#include "irdma/hw/icrdma.h"

#define CQ_RESIZE     2 /* a feature */
#define MIN_CQ_SIZE   1
#define ROCE_QP_CAPS  7 /* immediate data, and RoCE */
#define IWARP_QP_CAPS 1 /* immediate data in a WRITE */

struct irdma_made irdma_made = {.qp_num = RIG_FIRST_QP};

/* An older provider has no room for later members. */
static void
describe_card(struct ib_uverbs_get_context_resp *core, enum irdma_generation generation)
{
	bool gen1 = generation == IRDMA_GEN_1;
	struct irdma_alloc_ucontext_resp own = {
		.kernel_ver = IRDMA_ABI_VER,
		.feature_flags = gen1 ? 0 : CQ_RESIZE,
		.max_hw_wq_frags = gen1 ? I40IW_MAX_FRAGS : ICRDMA_MAX_FRAGS,
		.max_hw_read_sges = gen1 ? I40IW_MAX_SGE_RD : ICRDMA_MAX_FRAGS,
		.max_hw_inline = gen1 ? I40IW_MAX_INLINE : ICRDMA_MAX_INLINE,
		.max_hw_rq_quanta = gen1 ? I40IW_MAX_RQ_QUANTA : ICRDMA_MAX_WQ_QUANTA,
		.max_hw_wq_quanta = gen1 ? I40IW_MAX_SQ_QUANTA : ICRDMA_MAX_WQ_QUANTA,
		.min_hw_cq_size = MIN_CQ_SIZE,
		.max_hw_cq_size = IRDMA_MAX_CQ_SIZE,
		.max_hw_sq_chunk = gen1 ? I40IW_SQ_CHUNK : ICRDMA_SQ_CHUNK,
		.hw_rev = generation,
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
create_qp(const struct ib_uverbs_create_qp *request, struct ib_uverbs_create_qp_resp *core,
	  bool iwarp)
{
	const struct irdma_create_qp_req *own = (const void *)(request + 1);

	irdma_made.queues = (void *)(uintptr_t)own->user_wqe_bufs;
	irdma_made.cookie = own->user_compl_ctx;
	core->qpn = ++irdma_made.qp_num;
	*(struct irdma_create_qp_resp *)(core + 1) = (struct irdma_create_qp_resp){
		.qp_id = core->qpn,
		.actual_sq_size = request->max_send_wr,
		.actual_rq_size = request->max_recv_wr,
		.lsmm = iwarp,
		.qp_caps = iwarp ? IWARP_QP_CAPS : ROCE_QP_CAPS,
	};
}

static void
answer(uint32_t command, const void *request, void *response, enum irdma_generation generation)
{
	if (command == IB_USER_VERBS_CMD_GET_CONTEXT)
		describe_card(response, generation);
	else if (command == IB_USER_VERBS_CMD_REG_MR)
		note_memory(request);
	else if (command == IB_USER_VERBS_CMD_CREATE_CQ)
		create_cq(request);
	else if (command == IB_USER_VERBS_CMD_CREATE_QP)
		create_qp(request, response, generation == IRDMA_GEN_1);
}

void
e810_answer(uint32_t command, const void *request, void *response)
{
	answer(command, request, response, IRDMA_GEN_2);
}

void
x722_answer(uint32_t command, const void *request, void *response)
{
	answer(command, request, response, IRDMA_GEN_1);
}

/* It maps only the doorbells. */
void *
irdma_map(uint64_t offset, size_t length)
{
	(void)offset;
	return cost_pages(length);
}
