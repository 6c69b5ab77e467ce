/* SPDX-License-Identifier: BSD-3-Clause
 * mthca with no card: read depths in a context, doorbells, CQEs that make no sense,
 * and the ring dump.
 */

#include <stdlib.h>

#include "check.h"
#include "mthca/mthca.h"
#include "mthca_rig.h"
#include "rig_tests.h"

#define WAIT_MS 60000

static uint8_t bytes[1024];

static int
open_rig(void **state __rte_unused)
{
	rig_open("mthca", 1024);
	return 0;
}

static struct rnic_qp *
new_qp(enum rnic_qp_type type, uint32_t depth)
{
	return rig_new_qp(rig.cq, type, depth, 2, 300);
}

/* Posts a request, and returns the CQE that a card would write for it. */
static struct mthca_cqe
post(struct rnic_qp *qp, enum rnic_side side, uint64_t id, unsigned int flags)
{
	struct rnic_sge buffer = {bytes, 64, 7};
	struct rnic_recv_wr receive;
	struct rnic_wr send;
	struct rig_wqe wqe;

	rnic_prep_send(&send, id, buffer, flags);
	rnic_prep_recv(&receive, id, buffer);
	assert_int_equal(side == RNIC_SIDE_SEND ? rnic_send_burst(qp, &send, 1)
						: rnic_recv_burst(qp, &receive, 1),
			 1);
	wqe = rig_take_wqe(&rig_qp(qp)->card[side]);
	return rig_cqe(qp->num, side, &wqe, buffer.length);
}

static void
put(struct mthca_cqe cqe)
{
	rig_put_cqe(&rig_cq(rig.cq)->card, cqe);
}

static struct mthca_cqe
failed(struct mthca_cqe cqe, unsigned int syndrome)
{
	cqe.opcode = cqe.is_send ? MTHCA_CQE_SEND_ERROR : MTHCA_CQE_RECV_ERROR;
	mthca_put(&cqe, MTHCA_CQE_SYNDROME, syndrome);
	return cqe;
}

static void
expect(uint64_t id, enum rnic_status status)
{
	struct rnic_wc wc;

	for (uint64_t deadline = rnic_deadline_ms(WAIT_MS); !rnic_poll_burst(rig.cq, &wc, 1);
	     sched_yield())
		assert_true(rnic_now_ns() < deadline);
	assert_int_equal(wc.id, id);
	assert_int_equal(wc.status, status);
}

static void
expect_nothing(void)
{
	struct rnic_wc wc;

	assert_int_equal(rnic_poll_burst(rig.cq, &wc, 1), 0);
}

/* The places are written out, so that this does not lean on the header that it checks. */
static void
read_depths_are_the_right_way_round(void **state __rte_unused)
{
	static const uint32_t rows[][4] = {
		/* initiator, responder, and their fields */
		{1, 8, 0, 3}, {8, 1, 3, 0}, {3, 3, 2, 2}, {6, 5, 3, 3}, {4, 0, 2, 0}, {0, 4, 0, 2},
	};
	const uint32_t read = 1 << 15, write = 1 << 14, atomic = 1 << 13, params1 = 0x78 / 4,
		       params2 = 0x98 / 4;

	for (size_t i = 0; i < RTE_DIM(rows); i++) {
		__be32 context[MTHCA_QPC_SIZE / 4] = {0};

		mthca_put_initiator_depth(context, rows[i][0]);
		mthca_put_responder_depth(context, rows[i][1]);
		assert_int_equal(be32toh(context[params1]),
				 rows[i][2] << 21 | (rows[i][0] ? read | atomic : 0));
		assert_int_equal(be32toh(context[params2]),
				 rows[i][3] << 21 | (rows[i][1] ? read | atomic : 0) | write);
	}
}

static void
a_vast_receive_is_cut_to_the_longest_message(void **state __rte_unused)
{
	struct rnic_sge list[] = {{bytes, 16, 7}, {bytes, UINT32_MAX, 8}};
	struct rnic_qp *qp = new_qp(RNIC_QP_RC, 2);
	const struct mthca_data_seg *segments;
	struct rnic_recv_wr wr = {0};

	rnic_recv_wr_set_list(&wr, list, 2);
	assert_int_equal(rnic_recv_burst(qp, &wr, 1), 1);
	segments = (const void *)rig_take_wqe(&rig_qp(qp)->card[RNIC_SIDE_RECV]).bytes;
	assert_int_equal(be32toh(segments[1].byte_count), 16);
	assert_int_equal(be32toh(segments[2].byte_count), INT32_MAX - 16);
	assert_int_equal(be32toh(segments[2].lkey), 8);
}

static void
a_long_burst_takes_several_doorbells(void **state __rte_unused)
{
	static struct rnic_wr wr[400];
	struct rnic_qp *qp = new_qp(RNIC_QP_RC, 300);
	const void *doorbell = rig_qp(qp)->path.uar.bar.mapped + MTHCA_SEND_DOORBELL;

	for (size_t i = 0; i < RTE_DIM(wr); i++)
		rnic_prep_send(&wr[i], i, rnic_buf(NULL, bytes, 8), 0);
	rnic_prep_read(&wr[255], 255, rnic_buf(NULL, bytes, 8), 0, 0, RNIC_WR_FENCE);
	assert_int_equal(rnic_send_burst(qp, wr, RTE_DIM(wr)), 300);
	assert_int_equal(errno, ENOSPC);
	assert_int_equal(mthca_get(doorbell, MTHCA_U32(0)),
			 45 << 24 | 255 << 8 | 0x20 | MTHCA_OP_READ);
	assert_int_equal(mthca_get(doorbell, MTHCA_U32(4)), qp->num << 8 | 3);
	assert_int_equal(be32toh(rig_qp(qp)->records[RNIC_SIDE_SEND].counter), 300);
	for (int i = 0; i < 300; i++)
		assert_int_equal(rig_take_wqe(&rig_qp(qp)->card[RNIC_SIDE_SEND]).fence, i == 255);
}

static void
a_failure_spares_the_sends_before_it(void **state __rte_unused)
{
	struct rnic_qp *qp = new_qp(RNIC_QP_RC, 16);
	struct mthca_cqe receive = post(qp, RNIC_SIDE_RECV, 9, 0);

	post(qp, RNIC_SIDE_SEND, 1, 0);
	put(failed(post(qp, RNIC_SIDE_SEND, 2, 0), MTHCA_SYNDROME_REMOTE_ACCESS));
	put(failed(post(qp, RNIC_SIDE_SEND, 3, 0), MTHCA_SYNDROME_FLUSHED));
	/* As old firmware does. */
	receive.wqe = UINT32_MAX;
	put(failed(receive, MTHCA_SYNDROME_FLUSHED));
	expect(2, RNIC_STATUS_REMOTE_ACCESS);
	assert_int_equal(rnic_qp_state(qp), RNIC_QP_CLOSED);
	expect(9, RNIC_STATUS_FLUSHED);
	expect(3, RNIC_STATUS_FLUSHED);
	expect_nothing();
}

static void
a_senseless_cqe_gives_the_card_up(void **state __rte_unused)
{
	for (int fault = 0; fault < 6; fault++) {
		struct rnic_qp *qp = new_qp(RNIC_QP_RC, 16);
		struct mthca_cqe receive = post(qp, RNIC_SIDE_RECV, 1, 0);
		struct mthca_cqe first = post(qp, RNIC_SIDE_SEND, 2, RNIC_WR_SIGNALED);
		struct mthca_cqe second = post(qp, RNIC_SIDE_SEND, 3, RNIC_WR_SIGNALED);
		struct mthca_cqe cqes[] = {first, first, first, second, receive, receive};
		struct rnic_event event;

		cqes[0].qpn = htobe32(qp->num + 1);
		cqes[1].qpn = UINT32_MAX;
		cqes[2].wqe = htobe32(be32toh(first.wqe) + 4096);
		cqes[4].wqe = htobe32(64);
		cqes[5].byte_count = htobe32(65);
		put(cqes[fault]);
		for (uint64_t id = 1; id <= 3; id++)
			expect(id, RNIC_STATUS_FLUSHED);
		expect_nothing();
		do
			assert_int_equal(rnic_event_get(rig.dev, &event, WAIT_MS), 0);
		while (event.type != RNIC_EVENT_DEVICE_FATAL);
		assert_contains(event.reason, "fits no outstanding request");
		rig_close(NULL);
		assert_int_equal(open_rig(NULL), 0);
	}
}

static void
the_dump_decodes_the_rings(void **state __rte_unused)
{
	struct rnic_qp *qp = new_qp(RNIC_QP_RC, 8);
	struct rnic_wr wr[2];
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	put(post(qp, RNIC_SIDE_RECV, 5, 0));
	rnic_prep_cmp_swap(&wr[0], 6, (struct rnic_sge){(void *)0x100, 8, 7}, 0x2000, 0x33, 4, 5,
			   RNIC_WR_SIGNALED | RNIC_WR_FENCE);
	rnic_prep_send(&wr[1], 7, rnic_buf(NULL, "ab", 2), RNIC_WR_INLINE);
	rnic_wr_set_imm(&wr[1], 9);
	assert_int_equal(rnic_send_burst(qp, wr, 2), 2);
	rnic_qp_dump(qp, out);
	fclose(out);
	assert_contains(text, "pending id=6 CMP_SWAP remote=0x2000/0x33 operand=0x5 compare=0x4 "
			      "sge=0x100+8/0x7 completion fence\n");
	assert_contains(text, "pending id=7 SEND_IMM imm=0x9 inline=6162\n");
	assert_contains(text, "id=5 RECV sge=");
	assert_contains(text, "RQ slot=0 opcode=0x4 len=64\n");
	free(text);
}

#define ON_RIG(test) cmocka_unit_test_setup_teardown(test, open_rig, rig_close)

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(read_depths_are_the_right_way_round),
		ON_RIG(a_vast_receive_is_cut_to_the_longest_message),
		ON_RIG(a_long_burst_takes_several_doorbells),
		ON_RIG(a_failure_spares_the_sends_before_it),
		ON_RIG(a_senseless_cqe_gives_the_card_up),
		ON_RIG(the_dump_decodes_the_rings),
		RIG_TESTS("mthca"),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
