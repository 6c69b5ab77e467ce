/* SPDX-License-Identifier: BSD-3-Clause
 * irdma's data path, with the test as the card: padding, polarity, and CQEs that no card should
 * give.
 */

#include <stdlib.h>

#include "check.h"
#include "irdma_rig.h"

#define SQ      RNIC_SIDE_SEND
#define RQ      RNIC_SIDE_RECV
#define WAIT_MS 60000

static struct rnic_dev *dev;
static struct rnic_pd *pd;
static struct rnic_cq *cq;
static uint8_t data[256];

static int
set_up(void **state __rte_unused)
{
	for (size_t i = 0; i < sizeof(data); i++)
		data[i] = (uint8_t)(0x80 + i);
	return rnic_dev_probe("rnic_rig0", &dev) ?: rnic_pd_create(dev, &pd) ?: rnic_cq_create(dev, NULL, &cq);
}

static int
tear_down(void **state __rte_unused)
{
	rnic_dev_close(dev);
	return 0;
}

static struct rnic_qp *
make_qp(uint32_t depth, uint32_t sges, uint32_t inline_bytes)
{
	struct rnic_qp_conf conf = rnic_qp_defaults(cq);
	struct rnic_event event;
	struct rnic_qp *qp;

	conf.send_depth = conf.recv_depth = depth;
	conf.max_send_sge = conf.max_recv_sge = sges;
	conf.max_inline = inline_bytes;
	assert_int_equal(rnic_qp_create(pd, &conf, &qp), 0);
	assert_int_equal(rnic_connect_endpoint(qp, &(struct rnic_endpoint){0}, NULL), 0);
	assert_int_equal(rnic_qp_event_get(qp, &event, 0), 0);
	return qp;
}

static void
post_send(struct rnic_qp *qp, uint64_t id, unsigned int flags)
{
	struct rnic_wr wr;

	rnic_prep_send(&wr, id, rnic_buf(NULL, data, 8), flags);
	assert_int_equal(rnic_send_burst(qp, &wr, 1), 1);
}

static void
post_receive(struct rnic_qp *qp, uint64_t id)
{
	struct rnic_recv_wr wr;

	rnic_prep_recv(&wr, id, rnic_buf(NULL, data, 8));
	assert_int_equal(rnic_recv_burst(qp, &wr, 1), 1);
}

static struct irdma_slot
cqe_for_next(struct rnic_qp *qp, enum rnic_side side)
{
	struct rig_wqe wqe;

	assert_true(rig_take_wqe(rig_queue(qp, side), &wqe));
	return rig_cqe(rnic_qp_num(qp), side, wqe.index, 8);
}

static struct rnic_wc
expect(uint64_t id, enum rnic_status status)
{
	struct rnic_wc wc;

	assert_int_equal(rnic_poll_burst(cq, &wc, 1), 1);
	assert_int_equal(wc.id, id);
	assert_int_equal(wc.status, status);
	return wc;
}

static void
expect_none(void)
{
	struct rnic_wc wc;

	assert_int_equal(rnic_poll_burst(cq, &wc, 1), 0);
}

/* A SEND of a random shape, whose `imm` tells how many quanta it must take. */
static void
make_random_send(struct rnic_wr *wr, struct rnic_sge *list, uint32_t sges, uint32_t inline_bytes)
{
	uint32_t count = 1 + random() % sges, length = random() % (inline_bytes + 1), done = 0;
	bool is_inline = random() % 2, immediate = random() % 2;

	for (uint32_t i = 0; i < count; done += list[i++].length)
		list[i] = rnic_buf(NULL, data + done,
				   i + 1 == count ? length - done : random() % (length - done + 1));
	rnic_prep_send(wr, length, list[0], is_inline ? RNIC_WR_INLINE : 0);
	if (count > 1)
		rnic_wr_set_list(wr, list, count);
	if (immediate)
		rnic_wr_set_imm(wr, 0);
	wr->imm = is_inline ? 1U + (length > 8) + (length > 39) + (length > 70)
			    : (count + immediate) / 2 + 1;
}

static void
check_inline(const struct rig_wqe *wqe, uint32_t length)
{
	const uint8_t *bytes = (const uint8_t *)wqe->quantum;

	assert_int_equal(irdma_get(bytes, IRDMAQPSQ_INLINEDATALEN), length);
	for (uint32_t i = 0; i < length; i++)
		assert_int_equal(bytes[i < 8 ? 8 + i : 32 * (1 + (i - 8) / 31) + (i - 8) % 31],
				 data[i]);
}

/* The card is as far behind as it can be, and takes WQEs only until one asks for a CQE. */
static void
keep_full(uint32_t depth, uint32_t sges, uint32_t inline_bytes)
{
	struct rnic_qp *qp = make_qp(depth, sges, inline_bytes);
	struct rnic_wr *posted = calloc(depth, sizeof(*posted));
	struct rig_ring *sq = rig_queue(qp, SQ);
	uint32_t head = 0, tail = 0, nops = 0;
	struct rnic_sge list[13];
	struct rig_wqe wqe;

	assert_int_equal(irdma_queue_pair(qp)->ring[SQ].size.usable, depth);
	while (tail < 5 * sq->slots) {
		for (; head - tail < depth; head++) {
			make_random_send(&posted[head % depth], list, sges, inline_bytes);
			assert_int_equal(rnic_send_burst(qp, &posted[head % depth], 1), 1);
		}
		assert_int_equal(rnic_send_burst(qp, posted, 1), 0);
		assert_int_equal(errno, ENOSPC);
		do {
			const struct rnic_wr *wr = &posted[tail++ % depth];

			assert_true(rig_take_wqe(sq, &wqe));
			assert_int_equal(wqe.quanta, wr->imm);
			assert_true(wqe.nops == 0 || (wqe.nops < wqe.quanta && wqe.index % 8 == 0));
			if (wr->flags & RNIC_WR_INLINE)
				check_inline(&wqe, wr->id);
			nops += wqe.nops;
		} while (!irdma_get(wqe.quantum, IRDMAQPSQ_SIGCOMPL));
		rig_put_cqe(rig_cq_ring(cq), rig_cqe(rnic_qp_num(qp), SQ, wqe.index, 0));
		expect_none();
		assert_int_equal(rnic_qp_send_space(qp), depth - (head - tail));
	}
	for (; tail != head; tail++)
		assert_true(rig_take_wqe(sq, &wqe));
	assert_int_equal(irdma_get(&sq->start[sq->next.index], IRDMAQPSQ_VALID), !sq->next.valid);
	assert_true(nops > 0);
	free(posted);
	assert_int_equal(rnic_qp_destroy(qp), 0);
}

static void
the_whole_reported_depth_is_usable(void **state __rte_unused)
{
	srandom(7);
	keep_full(127, 2, 39);
	keep_full(383, 1, 0);
	keep_full(63, 6, 101);
	keep_full(191, 3, 64);
	keep_full(31, 13, 101);
	keep_full(223, 7, 0);
}

static void
put_receive_with_immediate(struct rnic_qp *qp, uint32_t value)
{
	struct irdma_slot cqe = cqe_for_next(qp, RQ), extension = {0};

	irdma_put(&cqe, IRDMA_CQ_EXTCQE, 1);
	rig_put_cqe(rig_cq_ring(cq), cqe);
	irdma_put(&extension, IRDMA_CQ_IMMVALID, 1);
	irdma_put(&extension, IRDMA_CQ_IMMDATALOW32, value);
	rig_put_cqe(rig_cq_ring(cq), extension);
}

static void
a_cqe_waits_for_its_second_half_at_every_slot(void **state __rte_unused)
{
	struct rnic_qp *qp = make_qp(4, 2, 0);
	struct rig_ring *ring = rig_cq_ring(cq);

	for (uint32_t i = 0; i < 2 * ring->slots; i++) {
		struct irdma_slot *second = &ring->start[(ring->next.index + 1) % ring->slots];

		post_receive(qp, i);
		put_receive_with_immediate(qp, ~i);
		second->word[3] ^= IRDMA_VALID;
		expect_none();
		second->word[3] ^= IRDMA_VALID;
		assert_int_equal(expect(i, RNIC_STATUS_OK).imm, ~i);
		post_send(qp, i, RNIC_WR_SIGNALED);
		rig_put_cqe(ring, cqe_for_next(qp, SQ));
		expect(i, RNIC_STATUS_OK);
		assert_int_equal(*irdma_completion_queue(cq)->shadow, ring->next.index);
	}
}

static void
a_destroyed_qp_leaves_its_room_in_the_cq(void **state __rte_unused)
{
	struct rnic_qp *kept = make_qp(8, 1, 0);
	struct rig_ring *ring = rig_cq_ring(cq);

	for (uint32_t i = 0; i < ring->slots / 2; i++) {
		struct rnic_qp *gone = make_qp(8, 1, 0);

		post_receive(kept, i);
		put_receive_with_immediate(kept, i);
		post_receive(gone, 0);
		put_receive_with_immediate(gone, 0);
		post_send(kept, i + 1, RNIC_WR_SIGNALED);
		rig_put_cqe(ring, cqe_for_next(kept, SQ));
		post_send(gone, 0, RNIC_WR_SIGNALED);
		rig_put_cqe(ring, cqe_for_next(gone, SQ));
		post_receive(gone, 0);
		rig_put_cqe(ring, cqe_for_next(gone, RQ));
		assert_int_equal(rnic_qp_destroy(gone), 0);
		assert_int_equal((*irdma_completion_queue(cq)->shadow + 3) % ring->slots,
				 ring->next.index);
		assert_int_equal(expect(i, RNIC_STATUS_OK).imm, i);
		expect(i + 1, RNIC_STATUS_OK);
		expect_none();
	}
}

static void
a_cqe_that_fits_no_request_closes_its_qp(void **state __rte_unused)
{
	static const struct {
		enum rnic_side side;
		uint32_t index, length;
		const char *words;
	} rows[] = {
		{SQ, 2, 0, "not outstanding"}, {SQ, 0x7fff, 0, "not outstanding"},
		{SQ, 1, 0, "out of order"},    {RQ, 1, 8, "not the next"},
		{RQ, 0, 9, "beyond its end"},
	};

	for (size_t i = 0; i < RTE_DIM(rows); i++) {
		struct rnic_qp *qp = make_qp(8, 1, 0);
		struct rnic_event event;
		struct rnic_wc wc;

		for (int id = 0; id < 2; id++)
			rows[i].side == SQ ? post_send(qp, id, RNIC_WR_SIGNALED)
					   : post_receive(qp, id);
		rig_put_cqe(rig_cq_ring(cq),
			    rig_cqe(rnic_qp_num(qp), rows[i].side, rows[i].index, rows[i].length));
		assert_int_equal(rnic_poll_burst(cq, &wc, 0), 0);
		expect_none();
		assert_int_equal(rnic_qp_event_get(qp, &event, WAIT_MS), 0);
		assert_contains(event.reason, rows[i].words);
		assert_int_equal(rnic_qp_drain(qp), 0);
		expect(0, RNIC_STATUS_FLUSHED);
		expect(1, RNIC_STATUS_FLUSHED);
		expect_none();
	}
}

static void
a_cqe_of_no_qp_fails_the_device(void **state __rte_unused)
{
	struct rnic_event event;

	rig_put_cqe(rig_cq_ring(cq), rig_cqe(0xffffff, SQ, 0, 0));
	expect_none();
	assert_int_equal(rnic_event_get(dev, &event, WAIT_MS), 0);
	assert_int_equal(event.type, RNIC_EVENT_DEVICE_FATAL);
}

static void
the_dump_decodes_both_rings_and_the_cq(void **state __rte_unused)
{
	struct rnic_qp *qp = make_qp(8, 1, 16);
	char text[2048] = "";
	FILE *out = fmemopen(text, sizeof(text) - 1, "w");
	struct rnic_wr wr;

	rnic_prep_write(&wr, 5, rnic_buf(NULL, data, 10), 0x1000, 0x77,
			RNIC_WR_INLINE | RNIC_WR_SIGNALED);
	rnic_wr_set_imm(&wr, 0xabc);
	assert_int_equal(rnic_send_burst(qp, &wr, 1), 1);
	post_receive(qp, 6);
	rig_put_cqe(rig_cq_ring(cq), cqe_for_next(qp, RQ));
	rnic_qp_dump(qp, out);
	fclose(out);
	assert_contains(text, "id=5 WRITE len=10 quanta=2 remote=0x1000/0x77 imm=0xabc "
			      "inline=80818283848586878889 completion\n");
	assert_contains(text, "id=6 RECV sge=0x");
	assert_contains(text, "RQ quantum=0 opcode=0x0 len=8");
}

int
main(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
	const struct CMUnitTest tests[] = {
		TEST(the_whole_reported_depth_is_usable),
		TEST(a_cqe_waits_for_its_second_half_at_every_slot),
		TEST(a_destroyed_qp_leaves_its_room_in_the_cq),
		TEST(a_cqe_that_fits_no_request_closes_its_qp),
		TEST(a_cqe_of_no_qp_fails_the_device),
		TEST(the_dump_decodes_both_rings_and_the_cq),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
