/* SPDX-License-Identifier: BSD-3-Clause
 * Asks the installed libirdma for QPs of many sizes, and holds the PMD's sizes to its answers: each
 * number of buffers and inline bytes, the depths around each change of a ring, and random mixes.
 */

#include <infiniband/verbs.h>
#include <rdma/irdma-abi.h>
#include <stdlib.h>

#include "irdma/datapath.h"
#include "irdma_uverbs.h"

#define RANDOM_CASES 1000
/* One past each limit. */
#define SGES         14
#define INLINE_BYTES 102
#define QUANTA       65536

const struct cost_card cost_card = {
	.modalias = IRDMA_MODALIAS,
	.abi_version = IRDMA_ABI_VER,
	.answer = irdma_answer,
	.map = irdma_map,
};

static struct ibv_pd *pd;
static struct ibv_cq *cq;
static unsigned int granted, refused;

static bool
agrees(const struct irdma_qp_layout *ours, const struct ibv_qp_cap *theirs)
{
	return ours->ring[RNIC_SIDE_SEND].usable == theirs->max_send_wr &&
	       ours->ring[RNIC_SIDE_RECV].usable == theirs->max_recv_wr &&
	       ours->rq_offset == (size_t)irdma_made.sq_pages * IRDMA_PAGE &&
	       ours->shadow_offset == ours->rq_offset + (size_t)irdma_made.rq_pages * IRDMA_PAGE &&
	       ours->bytes == irdma_made.block_bytes;
}

static void
compare(struct ibv_qp_cap cap)
{
	struct ibv_qp_init_attr attr = {
		.send_cq = cq, .recv_cq = cq, .cap = cap, .qp_type = IBV_QPT_RC};
	struct rnic_qp_conf conf = {.send_depth = cap.max_send_wr,
				    .recv_depth = cap.max_recv_wr,
				    .max_send_sge = cap.max_send_sge,
				    .max_recv_sge = cap.max_recv_sge,
				    .max_inline = cap.max_inline_data};
	struct ibv_qp *qp = ibv_create_qp(pd, &attr);
	struct irdma_qp_layout layout = {0};
	bool fits = irdma_lay_out_qp(&icrdma_queue_limits, &conf, &layout);

	if (fits != (qp != NULL) || (fits && !agrees(&layout, &attr.cap)))
		cost_fail(
			"%u sends of %u buffers or %u bytes, %u receives of %u: we hold %u and %u, "
			"and libirdma %s %u and %u",
			cap.max_send_wr, cap.max_send_sge, cap.max_inline_data, cap.max_recv_wr,
			cap.max_recv_sge, layout.ring[RNIC_SIDE_SEND].usable,
			layout.ring[RNIC_SIDE_RECV].usable, qp ? "holds" : "refuses",
			attr.cap.max_send_wr, attr.cap.max_recv_wr);
	if (qp)
		ibv_destroy_qp(qp);
	granted += fits;
	refused += !fits;
}

static void
compare_edges(uint32_t sges)
{
	for (uint32_t quanta = 512; quanta <= QUANTA; quanta *= 2) {
		for (uint32_t shift = 0; shift <= 3; shift++) {
			for (uint32_t beyond = 0; beyond <= 1; beyond++) {
				compare((struct ibv_qp_cap){
					((quanta - IRDMA_SQ_RSVD) >> shift) + beyond, 8, sges, 1});
				compare((struct ibv_qp_cap){
					1, ((quanta - IRDMA_RQ_RSVD) >> shift) + beyond, 1, sges});
			}
		}
	}
}

static uint32_t
random_depth(void)
{
	return 1 + random() % (2 << random() % 16);
}

int
main(void)
{
	struct ibv_context *context;
	struct ibv_device **list;

	cost_kernel_start();
	list = ibv_get_device_list(NULL);
	context = list && list[0] ? ibv_open_device(list[0]) : NULL;
	pd = context ? ibv_alloc_pd(context) : NULL;
	cq = pd ? ibv_create_cq(context, 1, NULL, NULL, 0) : NULL;
	if (!cq)
		cost_fail("libirdma does not start; install ibverbs-providers");
	for (uint32_t sges = 1; sges <= SGES; sges++) {
		for (uint32_t bytes = 0; bytes <= INLINE_BYTES; bytes++)
			compare((struct ibv_qp_cap){1 + bytes, 1 + bytes, sges, sges, bytes});
		compare_edges(sges);
	}
	srandom(1);
	for (int i = 0; i < RANDOM_CASES; i++)
		compare((struct ibv_qp_cap){random_depth(), random_depth(), 1 + random() % SGES,
					    1 + random() % SGES, random() % (INLINE_BYTES + 1)});
	printf("the same sizes for %u QPs, and the same refusal of %u\n", granted, refused);
	return 0;
}
