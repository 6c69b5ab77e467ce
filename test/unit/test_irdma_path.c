/* SPDX-License-Identifier: BSD-3-Clause
 * irdma's data path, with the test as the card: padding, polarity, and CQEs that no card should
 * give.
 */

#include <stdlib.h>

#include "check.h"
#include "irdma_rig.h"
#include "rig_tests.h"

#define SQ      RNIC_SIDE_SEND
#define RQ      RNIC_SIDE_RECV
#define WAIT_MS 60000

static uint8_t data[256];

/* `*state` is the rig's name. */
static int
set_up(void **state)
{
	for (size_t i = 0; i < sizeof(data); i++)
		data[i] = (uint8_t)(0x80 + i);
	rig_open(*state, 1024);
	return 0;
}

static bool
is_x722(void)
{
	return rig.dev->info.transport == RNIC_TRANSPORT_IWARP;
}

static struct rnic_qp *
make_qp(uint32_t depth, uint32_t sges, uint32_t inline_bytes)
{
	return rig_new_qp(rig.cq, RNIC_QP_RC, depth, sges, inline_bytes);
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

	assert_int_equal(rnic_poll_burst(rig.cq, &wc, 1), 1);
	assert_int_equal(wc.id, id);
	assert_int_equal(wc.status, status);
	return wc;
}

static void
expect_none(void)
{
	struct rnic_wc wc;

	assert_int_equal(rnic_poll_burst(rig.cq, &wc, 1), 0);
}

/* A SEND of a random shape, whose `imm` tells how many quanta it must take. */
static void
make_random_send(struct rnic_wr *wr, struct rnic_sge *list, uint32_t sges, uint32_t inline_bytes)
{
	uint32_t count = 1 + random() % sges, length = random() % (inline_bytes + 1), done = 0;
	bool is_inline = random() % 2, immediate = random() % 2 && !is_x722();

	for (uint32_t i = 0; i < count; done += list[i++].length)
		list[i] = rnic_buf(NULL, data + done,
				   i + 1 == count ? length - done : random() % (length - done + 1));
	rnic_prep_send(wr, length, list[0], is_inline ? RNIC_WR_INLINE : 0);
	if (count > 1)
		rnic_wr_set_list(wr, list, count);
	if (immediate)
		rnic_wr_set_imm(wr, 0);
	if (!is_inline)
		wr->imm = (count + immediate) / 2 + 1;
	else
		wr->imm = 1U +
			  (is_x722() ? length > 16 : (length > 8) + (length > 39) + (length > 70));
}

static void
check_inline(const struct rig_wqe *wqe, uint32_t length)
{
	const uint8_t *bytes = (const uint8_t *)wqe->quantum;

	assert_int_equal(irdma_get(bytes, IRDMAQPSQ_INLINEDATALEN), length);
	for (uint32_t i = 0; i < length; i++) {
		uint32_t gen1 = i < 16 ? i : 16 + i;
		uint32_t gen2 = i < 8 ? 8 + i : 32 * (1 + (i - 8) / 31) + (i - 8) % 31;

		assert_int_equal(bytes[is_x722() ? gen1 : gen2], data[i]);
	}
}

/* Not even in the other half of a cache line, which generation 1 reads with the first. */
static void
check_nothing_follows(const struct irdma_work_ring *ring)
{
	bool wraps = ring->next == ring->size.quanta;

	assert_int_equal(irdma_get(&ring->start[wraps ? 0 : ring->next], IRDMAQPSQ_VALID),
			 wraps ? ring->valid != 0 : ring->valid == 0);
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
			check_nothing_follows(&irdma_queue_pair(qp)->ring[SQ]);
		}
		assert_int_equal(rnic_send_burst(qp, posted, 1), 0);
		assert_int_equal(errno, ENOSPC);
		do {
			const struct rnic_wr *wr = &posted[tail++ % depth];

			assert_true(rig_take_wqe(sq, &wqe));
			assert_int_equal(wqe.quanta, wr->imm);
			assert_true(wqe.nops == 0 || (wqe.nops < wqe.quanta &&
						      wqe.index % (is_x722() ? 2 : 8) == 0));
			if (wr->flags & RNIC_WR_INLINE)
				check_inline(&wqe, wr->id);
			nops += wqe.nops;
		} while (!irdma_get(wqe.quantum, IRDMAQPSQ_SIGCOMPL));
		rig_put_cqe(rig_cq_ring(rig.cq), rig_cqe(rnic_qp_num(qp), SQ, wqe.index, 0));
		expect_none();
		assert_int_equal(rnic_qp_send_space(qp), depth - (head - tail));
	}
	for (; tail != head; tail++)
		assert_true(rig_take_wqe(sq, &wqe));
	assert_int_equal(irdma_get(&sq->start[sq->next.index], IRDMAQPSQ_VALID), !sq->next.valid);
	assert_true(nops > 0 || irdma_queue_pair(qp)->ring[SQ].size.shift == 0);
	free(posted);
	assert_int_equal(rnic_qp_destroy(qp), 0);
}

static void
the_whole_reported_depth_is_usable(void **state __rte_unused)
{
	srandom(7);
	if (is_x722()) {
		keep_full(254, 1, 16);
		keep_full(127, 1, 17);
		keep_full(127, 2, 0);
		keep_full(383, 3, 48);
		return;
	}
	keep_full(127, 2, 39);
	keep_full(383, 1, 0);
	keep_full(63, 6, 101);
	keep_full(191, 3, 64);
	keep_full(31, 13, 101);
	keep_full(223, 7, 0);
}

/* Its fragments have been written by the time that their sum is known. */
static void
a_refused_list_leaves_no_valid_bit(void **state __rte_unused)
{
	struct rnic_sge list[] = {{data, 1}, {data, UINT32_MAX}, {data, 1, UINT32_MAX}};
	struct rnic_qp *qp = make_qp(8, 3, 0);
	struct rnic_wr wr;

	rnic_prep_send(&wr, 0, list[0], 0);
	rnic_wr_set_list(&wr, list, 3);
	for (uint32_t i = 0; i < 3 * rig_queue(qp, SQ)->slots; i++) {
		assert_int_equal(rnic_send_burst(qp, &wr, 1), 0);
		post_send(qp, i, RNIC_WR_SIGNALED);
		check_nothing_follows(&irdma_queue_pair(qp)->ring[SQ]);
		rig_put_cqe(rig_cq_ring(rig.cq), cqe_for_next(qp, SQ));
		expect(i, RNIC_STATUS_OK);
	}
}

static void
a_vast_receive_is_cut_to_its_field(void **state __rte_unused)
{
	struct rnic_qp *qp = make_qp(8, 1, 0);
	struct rnic_recv_wr wr;
	struct rig_wqe wqe;

	rnic_prep_recv(&wr, 0, (struct rnic_sge){data, 1U << 31, 7});
	assert_int_equal(rnic_recv_burst(qp, &wr, 1), 1);
	assert_true(rig_take_wqe(rig_queue(qp, RQ), &wqe));
	assert_int_equal(wqe.quantum[0].word[1], is_x722() ? 0x77fffffff : 0xffffffff00000007);
}

static void
put_receive_with_immediate(struct rnic_qp *qp, uint32_t value)
{
	struct irdma_slot cqe = cqe_for_next(qp, RQ), extension = {0};

	irdma_put(&cqe, IRDMA_CQ_EXTCQE, 1);
	rig_put_cqe(rig_cq_ring(rig.cq), cqe);
	irdma_put(&extension, IRDMA_CQ_IMMVALID, 1);
	irdma_put(&extension, IRDMA_CQ_IMMDATALOW32, value);
	rig_put_cqe(rig_cq_ring(rig.cq), extension);
}

static void
a_cqe_waits_for_its_second_half_at_every_slot(void **state __rte_unused)
{
	struct rnic_qp *qp = make_qp(4, 2, 0);
	struct rig_ring *ring = rig_cq_ring(rig.cq);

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
		assert_int_equal(*irdma_completion_queue(rig.cq)->shadow, ring->next.index);
	}
}

static void
a_destroyed_qp_leaves_its_room_in_the_cq(void **state __rte_unused)
{
	struct rnic_qp *kept = make_qp(8, 1, 0);
	struct rig_ring *ring = rig_cq_ring(rig.cq);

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
		assert_int_equal(rnic_qp_destroy(make_qp(8, 1, 0)), 0);
		assert_int_equal((*irdma_completion_queue(rig.cq)->shadow + 3) % ring->slots,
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
		{SQ, 3, 0, "not outstanding"}, {SQ, 0x7fff, 0, "not outstanding"},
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
		rig_put_cqe(rig_cq_ring(rig.cq),
			    rig_cqe(rnic_qp_num(qp), rows[i].side,
				    rows[i].index +
					    (rows[i].index == 1 && rows[i].side == SQ && is_x722()),
				    rows[i].length));
		assert_int_equal(rnic_poll_burst(rig.cq, &wc, 0), 0);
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

	rig_put_cqe(rig_cq_ring(rig.cq), rig_cqe(0xffffff, SQ, 0, 0));
	expect_none();
	assert_int_equal(rnic_event_get(rig.dev, &event, WAIT_MS), 0);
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
	rig_put_cqe(rig_cq_ring(rig.cq), cqe_for_next(qp, RQ));
	rnic_qp_dump(qp, out);
	fclose(out);
	assert_contains(text, "id=5 WRITE len=10 quanta=2 remote=0x1000/0x77 imm=0xabc "
			      "inline=80818283848586878889 completion\n");
	assert_contains(text, "id=6 RECV sge=0x");
	assert_contains(text, "RQ quantum=0 opcode=0x0 len=8");
}

/* The places are written out, so that this does not lean on the header that it checks. */
static void
the_opening_wqe_is_no_request(void **state __rte_unused)
{
	static const uint64_t words[][4] = {
		[IRDMA_OPEN_LSMM] = {0x1000, 0x7700000018, 0, 0x8c00000300000000},
		[IRDMA_OPEN_READ] = {0, 0xabcd00000000, 0, 0x8000000100001234},
		[IRDMA_OPEN_WRITE] = {0, 0, 0, 0x8000000000000000},
		[IRDMA_OPEN_NOP] = {0, 0, 0, 0x8000000c00000000},
	};

	for (size_t opening = 0; opening < RTE_DIM(words); opening++) {
		struct rnic_qp *qp = make_qp(8, 1, 0);

		irdma_put_opening(irdma_queue_pair(qp), opening,
				  opening == IRDMA_OPEN_LSMM
					  ? &(struct rnic_sge){(void *)0x1000, 24, 0x77}
					  : NULL);
		post_send(qp, 1, RNIC_WR_SIGNALED);
		assert_memory_equal(rig_queue(qp, SQ)->start, words[opening], sizeof(words[0]));
		rig_put_cqe(rig_cq_ring(rig.cq), rig_cqe(rnic_qp_num(qp), SQ, 0, 0));
		expect_none();
		rig_put_cqe(rig_cq_ring(rig.cq), cqe_for_next(qp, SQ));
		expect(1, RNIC_STATUS_OK);
		assert_int_equal(rnic_qp_state(qp), RNIC_QP_CONNECTED);
	}
}

static void
the_x722s_dump_decodes_its_own_wqes(void **state __rte_unused)
{
	struct rnic_sge list[] = {{(void *)0x100, 8, 7}, {(void *)0x200, 9, 0x80000006}};
	struct rnic_qp *qp = make_qp(8, 3, 48);
	char text[2048] = "";
	FILE *out = fmemopen(text, sizeof(text) - 1, "w");
	struct rnic_wr wr[2];

	rnic_prep_send(&wr[0], 5, rnic_buf(NULL, data, 3), RNIC_WR_INLINE);
	rnic_prep_write(&wr[1], 6, list[0], 0x1000, 0x77, RNIC_WR_SOLICITED);
	rnic_wr_set_list(&wr[1], list, 2);
	assert_int_equal(rnic_send_burst(qp, wr, 2), 2);
	rnic_qp_dump(qp, out);
	fclose(out);
	assert_contains(text, "id=5 SEND len=3 quanta=1 inline=808182\n");
	assert_contains(text, "id=6 WRITE len=17 quanta=2 remote=0x1000/0x77 sge=0x100+8/0x7 "
			      "sge=0x200+9/0x80000006\n");
}

int
main(void)
{
#define ON(card, test)                                                   \
	{                                                                \
#test " on " card, test, set_up, rig_close, (void *)card \
	}
#define ON_BOTH(test) ON("e810", test), ON("x722", test)
	const struct CMUnitTest tests[] = {
		ON_BOTH(the_whole_reported_depth_is_usable),
		ON_BOTH(a_refused_list_leaves_no_valid_bit),
		ON_BOTH(a_vast_receive_is_cut_to_its_field),
		ON("e810", a_cqe_waits_for_its_second_half_at_every_slot),
		ON("e810", a_destroyed_qp_leaves_its_room_in_the_cq),
		ON_BOTH(a_cqe_that_fits_no_request_closes_its_qp),
		ON_BOTH(a_cqe_of_no_qp_fails_the_device),
		ON("e810", the_dump_decodes_both_rings_and_the_cq),
		ON("x722", the_opening_wqe_is_no_request),
		ON("x722", the_x722s_dump_decodes_its_own_wqes),
		RIG_TESTS("e810"),
		RIG_TESTS("x722"),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
