/* SPDX-License-Identifier: BSD-3-Clause
 * Asks the installed libirdma for QPs of many sizes, and holds the PMD's sizes to its answers: each
 * number of buffers and inline bytes, the depths around each change of a ring, and random mixes.
 * The argument is e810 or x722.
 */

#include <infiniband/verbs.h>
#include <rdma/irdma-abi.h>
#include <stdlib.h>

#include "irdma/datapath.h"
#include "irdma_uverbs.h"

#define RANDOM_CASES 1000
#define QUANTA       65536 /* past each limit */

static const struct irdma_queue_limits *limits;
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
	struct ibv_qp *qp = ibv_create_qp(cost_vendor_pd, &attr);
	struct irdma_qp_layout layout = {0};
	bool fits = irdma_lay_out_qp(limits, &conf, &layout);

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
main(int argc, char **argv)
{
	static const struct cost_card e810 = {NULL, E810_MODALIAS, IRDMA_ABI_VER, e810_answer,
					      irdma_map};
	static const struct cost_card x722 = {NULL, X722_MODALIAS, IRDMA_ABI_VER, x722_answer,
					      irdma_map};
	uint32_t most_sges, most_bytes;

	if (argc != 2 || (strcmp(argv[1], "e810") != 0 && strcmp(argv[1], "x722") != 0))
		cost_fail("usage: %s e810|x722", argv[0]);
	limits = strcmp(argv[1], "e810") == 0 ? &icrdma_queue_limits : &i40iw_queue_limits;
	cost_open_vendor(limits->generation == IRDMA_GEN_1 ? &x722 : &e810);
	cq = ibv_create_cq(cost_vendor_pd->context, 1, NULL, NULL, 0);
	if (!cq)
		cost_fail("libirdma cannot make a CQ: %m");
	/* One past each limit. */
	most_sges = limits->max_sge + 1;
	most_bytes = limits->max_inline + 1;
	if (most_sges == 0 || most_bytes == UINT32_MAX)
		return 1;
	for (uint32_t sges = 1; sges <= most_sges; sges++) {
		for (uint32_t bytes = 0; bytes <= most_bytes; bytes++)
			compare((struct ibv_qp_cap){1 + bytes, 1 + bytes, sges, sges, bytes});
		compare_edges(sges);
	}
	srandom(1);
	for (int i = 0; i < RANDOM_CASES; i++)
		compare((struct ibv_qp_cap){random_depth(), random_depth(),
					    1 + random() % most_sges, 1 + random() % most_sges,
					    random() % (most_bytes + 1)});
	printf("the same sizes for %u QPs, and the same refusal of %u\n", granted, refused);
	return 0;
}
