/* SPDX-License-Identifier: BSD-3-Clause
 * cxgb4's posting and polling, against a card that this test plays: one that reorders as the chip
 * may, and one that writes nonsense.
 */

#include <poll.h>
#include <stdlib.h>

#include "check.h"
#include "cxgb4_rig.h"
#include "rig_tests.h"

#define DEPTH      16
#define WAIT_MS    60000
#define MAX_POLLED 256

static struct rnic_qp *qp;
static struct rnic_wc polled[MAX_POLLED];
static uint8_t bytes[512];
static unsigned int seed;

static uint32_t
below(uint32_t bound)
{
	return (uint32_t)rand_r(&seed) % bound;
}

static struct rnic_qp *
make_qp(struct rnic_cq *on, uint32_t depth)
{
	return rig_new_qp(on, RNIC_QP_RC, depth, T4_MAX_SEND_SGE, T4_MAX_SEND_INLINE);
}

static int
set_up(void **state __rte_unused)
{
	seed = 1;
	for (size_t i = 0; i < sizeof(bytes); i++)
		bytes[i] = (uint8_t)(i % 255 + 1);
	rig_open("cxgb4", 4 * DEPTH);
	qp = make_qp(rig.cq, DEPTH);
	return 0;
}

/* Posts a request, and returns the CQE that the card would write for it. */
static struct t4_cqe
post(struct rnic_qp *on, enum rnic_opcode opcode, uint64_t id, unsigned int flags)
{
	struct rig_wqe wqe;
	struct rnic_wr wr;

	rnic_prep_write(&wr, id, (struct rnic_sge){bytes, 8, 0x100}, 0x1000, 0x200, flags);
	wr.opcode = opcode;
	assert_int_equal(rnic_send_burst(on, &wr, 1), 1);
	wqe = rig_take_wqe(&rig_qp(on)->card[RNIC_SIDE_SEND]);
	return rig_send_cqe(rnic_qp_num(on), &wqe);
}

static void
post_recv(struct rnic_qp *on, uint64_t id)
{
	struct rnic_recv_wr wr;

	rnic_prep_recv(&wr, id, (struct rnic_sge){bytes, 64, 0x100});
	assert_int_equal(rnic_recv_burst(on, &wr, 1), 1);
}

static void
put(struct t4_cqe cqe)
{
	rig_put_cqe(&rig_cq(rig.cq)->card, cqe);
}

/* Polls, a few at a time, until the CQ is empty. */
static unsigned int
poll_all(void)
{
	unsigned int count = 0, want, got;

	do {
		want = 1 + below(4);
		assert_in_range(count + want, 0, MAX_POLLED);
		got = rnic_poll_burst(rig.cq, polled + count, want);
		count += got;
	} while (got == want);
	assert_int_equal(rnic_poll_burst(rig.cq, polled + count, 1), 0);
	return count;
}

/* Takes the last value that was written to a doorbell. */
static uint32_t
rung(const struct cxgb4_doorbell *doorbell)
{
	return __atomic_exchange_n((uint32_t *)(uintptr_t)doorbell->mapped, 0, __ATOMIC_RELAXED);
}

static void
expect_event(enum rnic_event_type type, const char *words)
{
	struct rnic_event event;

	assert_int_equal(rnic_event_get(rig.dev, &event, WAIT_MS), 0);
	assert_int_equal(event.type, type);
	assert_contains(event.reason, words);
}

static void
a_burst_rings_once_with_its_slots(void **state __rte_unused)
{
	const struct cxgb4_doorbell *doorbell = &rig_qp(qp)->path.ring[RNIC_SIDE_SEND].doorbell;
	struct rnic_wr wr[DEPTH + 1];

	for (int i = 0; i <= DEPTH; i++)
		rnic_prep_send(&wr[i], i, rnic_buf(NULL, bytes, i == 4 ? 280 : 24), RNIC_WR_INLINE);
	assert_int_equal(rnic_send_burst(qp, wr, 0), 0);
	assert_int_equal(rung(doorbell), 0);
	assert_int_equal(rnic_send_burst(qp, wr, 3), 3);
	assert_int_equal(rung(doorbell), 3);

	wr[6].sge.length = 281;
	assert_int_equal(rnic_send_burst(qp, wr + 3, 5), 3);
	assert_int_equal(errno, EINVAL);
	assert_int_equal(rung(doorbell), 1 + 5 + 1);

	wr[6].sge.length = 25;
	assert_int_equal(rnic_send_burst(qp, wr + 6, DEPTH - 5), DEPTH - 6);
	assert_int_equal(errno, ENOSPC);
	assert_int_equal(rung(doorbell), DEPTH - 6 + 1);
}

static void
the_largest_burst_fits_its_doorbells(void **state __rte_unused)
{
	struct rnic_wr *wr = calloc(CXGB4_MAX_QP_DEPTH, sizeof(*wr));
	struct rnic_qp *deep;

	assert_non_null(wr);
	deep = make_qp(rig_new_cq(CXGB4_MAX_CQ_DEPTH), CXGB4_MAX_QP_DEPTH);
	for (int i = 0; i < CXGB4_MAX_QP_DEPTH; i++)
		rnic_prep_send(&wr[i], i, rnic_buf(NULL, bytes, 280), RNIC_WR_INLINE);
	assert_int_equal(rnic_send_burst(deep, wr, CXGB4_MAX_QP_DEPTH), CXGB4_MAX_QP_DEPTH);
	assert_int_equal(rung(&rig_qp(deep)->path.ring[RNIC_SIDE_SEND].doorbell),
			 CXGB4_MAX_QP_DEPTH * T4_SQ_NUM_SLOTS % T4_MAX(DB_PIDX));
	free(wr);
}

static void
inline_data_of_every_length_wraps_intact(void **state __rte_unused)
{
	static const uint8_t zeros[16];

	for (uint32_t length = 0; length <= T4_MAX_SEND_INLINE; length++) {
		struct rig_wqe wqe;
		struct rnic_wr wr;
		const uint8_t *data = (const uint8_t *)wqe.slots + sizeof(struct fw_ri_send_wr);

		rnic_prep_send(&wr, length, rnic_buf(NULL, bytes + length % 7, length),
			       RNIC_WR_INLINE | RNIC_WR_SIGNALED);
		assert_int_equal(rnic_send_burst(qp, &wr, 1), 1);
		wqe = rig_take_wqe(&rig_qp(qp)->card[RNIC_SIDE_SEND]);
		assert_int_equal(wqe.size, RTE_ALIGN_CEIL(40 + length, 16));
		assert_int_equal(be32toh(wqe.slots[0].send.plen), length);
		assert_int_equal(be32toh(wqe.slots[0].send.data.immdlen), length);
		assert_int_equal(memcmp(data, wr.sge.addr, length), 0);
		assert_int_equal(memcmp(data + length, zeros, wqe.size - 40 - length), 0);
		put(rig_send_cqe(rnic_qp_num(qp), &wqe));
		assert_int_equal(poll_all(), 1);
	}
}

static void
every_half_ring_has_a_hidden_completion(void **state __rte_unused)
{
	for (int i = 1; i <= 10 * DEPTH; i++) {
		struct rig_wqe wqe;
		struct rnic_wr wr;

		rnic_prep_send(&wr, i, rnic_buf(NULL, bytes, 8), RNIC_WR_INLINE);
		assert_int_equal(rnic_send_burst(qp, &wr, 1), 1);
		wqe = rig_take_wqe(&rig_qp(qp)->card[RNIC_SIDE_SEND]);
		assert_int_equal(rig_wants_cqe(&wqe), i % (DEPTH / 2) == 0);
		if (rig_wants_cqe(&wqe))
			put(rig_send_cqe(rnic_qp_num(qp), &wqe));
		assert_int_equal(poll_all(), 0);
		assert_int_equal(rnic_qp_send_space(qp), DEPTH - i % (DEPTH / 2));
	}
}

/* The card keeps READs in order, and the other sends, but not the one kind with the other. */
static void
completions_keep_their_order_when_cqes_do_not(void **state __rte_unused)
{
	static struct {
		struct t4_cqe cqe;
		uint64_t id;
	} due[2][DEPTH];
	uint64_t head[2] = {0}, tail[2] = {0}, id = 0;
	uint64_t expected[DEPTH] = {0}, signalled = 0, seen = 0;

	while (id < 70000 || seen < signalled) {
		int is_read = below(3) == 0;

		if (id < 70000 && below(2) && rnic_qp_send_space(qp)) {
			unsigned int flags = below(2) ? RNIC_WR_SIGNALED : 0;
			struct t4_cqe cqe =
				post(qp, is_read ? RNIC_OP_READ : RNIC_OP_WRITE, id, flags);

			if (is_read ||
			    rnic_wq_entry(&rig_qp(qp)->path.hw.wq[RNIC_SIDE_SEND], id)->span)
				due[is_read][head[is_read]++ % DEPTH] =
					(typeof(due[0][0])){cqe, id};
			if (flags)
				expected[signalled++ % DEPTH] = id;
			id++;
		} else if (below(3) && tail[is_read] != head[is_read]) {
			put(due[is_read][tail[is_read]++ % DEPTH].cqe);
		} else {
			for (int i = 0, got = rnic_poll_burst(rig.cq, polled, below(4)); i < got;
			     i++) {
				assert_int_equal(polled[i].status, RNIC_STATUS_OK);
				assert_int_equal(polled[i].id, expected[seen++ % DEPTH]);
				for (int kind = 0; kind < 2; kind++)
					assert_true(tail[kind] == head[kind] ||
						    due[kind][tail[kind] % DEPTH].id >
							    polled[i].id);
			}
		}
	}
	assert_int_equal(rnic_qp_state(qp), RNIC_QP_CONNECTED);
}

static void
cqes_that_the_card_makes_up_are_dropped(void **state __rte_unused)
{
	uint32_t named = T4_SET(CQE_QPID, rnic_qp_num(qp));
	struct t4_cqe read = post(qp, RNIC_OP_READ, 7, RNIC_WR_SIGNALED);
	struct t4_cqe solicited = rig_recv_cqe(rnic_qp_num(qp), 1, 5);

	put((struct t4_cqe){htobe32(named | FW_RI_READ_RESP), .stag = htobe32(T4_STAG_RTR)});
	put((struct t4_cqe){htobe32(named | FW_RI_TERMINATE)});
	assert_int_equal(poll_all(), 0);
	post_recv(qp, 8);
	solicited.header = htobe32(named | FW_RI_SEND_WITH_SE);
	put(read);
	put(solicited);
	assert_int_equal(poll_all(), 2);
	assert_true(polled[0].id == 7 && polled[0].length == 8);
	assert_true(polled[1].id == 8 && polled[1].length == 5 && polled[1].opcode == RNIC_OP_RECV);
}

static void
credits_return_in_batches_and_on_arming(void **state __rte_unused)
{
	const struct cxgb4_completion_queue *path = &rig_cq(rig.cq)->path;
	uint32_t owed = 0, arm;

	for (uint32_t i = 0; i < 3 * path->hw.ring_entries + 1; i++) {
		put(post(qp, RNIC_OP_SEND, i, RNIC_WR_SIGNALED));
		assert_int_equal(poll_all(), 1);
		owed += 1 - T4_GET(GTS_CIDXINC, rung(&path->gts));
		assert_in_range(owed, 0, path->hw.ring_entries / 16 - 1);
	}
	assert_int_equal(rnic_cq_arm(rig.cq, 1), 0);
	arm = T4_SET(GTS_TIMERREG, SGE_TIMER_RSTRT_CNTR) | GTS_SEINTARM;
	assert_int_equal(rung(&path->gts), arm | owed);
}

/* Ids 0 to 3 are sends and 4 to 7 receives, each of which must complete once, and in order. */
static void
expect_each_once(unsigned int count)
{
	uint64_t next[RNIC_SIDES] = {4, 0};

	assert_int_equal(count, 8);
	for (unsigned int i = 0; i < count; i++) {
		assert_int_equal(polled[i].id, next[polled[i].opcode < RNIC_OP_RECV]++);
		if (polled[i].status == RNIC_STATUS_OK && polled[i].opcode == RNIC_OP_RECV)
			assert_in_range(polled[i].length, 0, 64);
	}
}

static struct t4_cqe
post_eight(void)
{
	struct t4_cqe first = post(qp, RNIC_OP_SEND, 0, RNIC_WR_SIGNALED);

	for (int id = 1; id < 4; id++)
		post(qp, id == 2 ? RNIC_OP_READ : RNIC_OP_WRITE, id, RNIC_WR_SIGNALED);
	for (int id = 4; id < 8; id++)
		post_recv(qp, id);
	return first;
}

static void
a_cqe_that_fits_no_request_closes_its_qp(void **state __rte_unused)
{
	for (int fault = 0; fault < 5; fault++) {
		struct t4_cqe first = post_eight(), beyond = first, of_read = first;
		uint32_t num = rnic_qp_num(qp);

		beyond.cidx = DEPTH;
		of_read.cidx = 2;
		put(first);
		put((struct t4_cqe[]){first, beyond, of_read, rig_recv_cqe(num, 17, 1),
				      rig_recv_cqe(num, 1, 65)}[fault]);
		assert_int_equal(rnic_poll_burst(rig.cq, polled, 2) > 0, true);
		expect_event(RNIC_EVENT_QP_ERROR, "fits no request");
		assert_int_equal(polled[0].status, RNIC_STATUS_OK);
		assert_int_equal(rnic_qp_drain(qp), 0);
		assert_int_equal(poll_all(), 7);
		for (int i = 0; i < 7; i++)
			assert_int_equal(polled[i].status, RNIC_STATUS_FLUSHED);
		assert_int_equal(rnic_qp_destroy(qp), 0);
		qp = make_qp(rig.cq, DEPTH);
	}
}

static void
an_error_cqe_blames_its_request(void **state __rte_unused)
{
	struct t4_cqe cqe = post_eight();

	cqe.header |= htobe32(T4_SET(CQE_STATUS, T4_ERR_STAG));
	put(cqe);
	assert_int_equal(rnic_poll_burst(rig.cq, polled, 1), 0);
	expect_event(RNIC_EVENT_QP_ERROR, "unknown key");
	assert_int_equal(rnic_qp_drain(qp), 0);
	expect_each_once(poll_all());
	for (int i = 0; i < 8; i++) {
		assert_int_equal(polled[i].status,
				 polled[i].id ? RNIC_STATUS_FLUSHED : RNIC_STATUS_LOCAL_PROTECTION);
		assert_int_equal(polled[i].vendor_error, polled[i].id ? 0 : T4_ERR_STAG);
	}
}

static void
a_ring_of_all_ones_fails_the_device(void **state __rte_unused)
{
	const struct rig_cq_ring *ring = &rig_cq(rig.cq)->card;

	post_eight();
	memset(ring->start, 0xff, RTE_PTR_DIFF(ring->end, ring->start));
	assert_int_equal(rnic_poll_burst(rig.cq, polled, 1), 0);
	expect_event(RNIC_EVENT_QP_ERROR, "not on its CQ");
	expect_event(RNIC_EVENT_DEVICE_FATAL, "not on its CQ");
	assert_int_equal(rnic_qp_drain(qp), 0);
	expect_each_once(poll_all());
}

static void
a_busy_neighbour_does_not_put_off_a_flush(void **state __rte_unused)
{
	struct pollfd wakeup = {rnic_cq_fd(rig.cq), POLLIN};
	struct rnic_qp *busy = make_qp(rig.cq, DEPTH);
	uint32_t turns = 0;

	post_recv(qp, 1);
	assert_int_equal(rnic_cq_arm(rig.cq, 1), 0);
	assert_int_equal(rnic_disconnect(qp), 0);
	assert_int_equal(poll(&wakeup, 1, 0), 1);
	do {
		assert_in_range(++turns, 0, 2 * rig_cq(rig.cq)->path.hw.ring_entries);
		put(post(busy, RNIC_OP_SEND, 2, RNIC_WR_SIGNALED));
		assert_int_equal(rnic_poll_burst(rig.cq, polled, 1), 1);
	} while (polled[0].id == 2);
	assert_int_equal(polled[0].status, RNIC_STATUS_FLUSHED);
}

static void
the_dump_decodes_wqes_and_cqes(void **state __rte_unused)
{
	char text[4096] = "";
	FILE *out = fmemopen(text, sizeof(text) - 1, "w");
	struct rnic_wr wr;

	put(post_eight());
	rnic_prep_send(&wr, 9, rnic_buf(NULL, bytes, 100), RNIC_WR_INLINE | RNIC_WR_FENCE);
	assert_int_equal(rnic_send_burst(qp, &wr, 1), 1);
	rnic_qp_dump(qp, out);
	fclose(out);
	assert_contains(text, "SQ: 5 of 16 outstanding, 85 slots, next slot 7");
	assert_contains(text, "pending id=1 WRITE len=8 to=0x1000/0x200 sge=0x");
	assert_contains(text, "id=2 READ len=8 from=0x1000/0x200");
	assert_contains(text,
			"id=9 SEND len=100 inline=0102030405060708090a0b0c0d0e0f10... fence\n");
	assert_contains(text, "id=7 RECV sge=0x");
	assert_contains(text, "SQ SEND status=0x0 index=0");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, rig_close)

int
main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_burst_rings_once_with_its_slots),
		TEST(the_largest_burst_fits_its_doorbells),
		TEST(inline_data_of_every_length_wraps_intact),
		TEST(every_half_ring_has_a_hidden_completion),
		TEST(completions_keep_their_order_when_cqes_do_not),
		TEST(cqes_that_the_card_makes_up_are_dropped),
		TEST(credits_return_in_batches_and_on_arming),
		TEST(a_cqe_that_fits_no_request_closes_its_qp),
		TEST(an_error_cqe_blames_its_request),
		TEST(a_ring_of_all_ones_fails_the_device),
		TEST(a_busy_neighbour_does_not_put_off_a_flush),
		TEST(the_dump_decodes_wqes_and_cqes),
		RIG_TESTS("cxgb4"),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
