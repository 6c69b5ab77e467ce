/* SPDX-License-Identifier: BSD-3-Clause */

#include "rig_tests.h"

#include <stdlib.h>

#include "check.h"
#include "rig.h"

#define DEPTH    8
#define CQ_DEPTH 128
#define QPS      4
#define BUFFER   64
#define SEEDS    400
#define STEPS    100
#define MAX_SGES 17
#define MAX_POLL 6

/* A queue, as its owner should see it. A request's id is its queue's address plus its position. */
struct queue {
	struct rnic_qp *qp;
	enum rnic_side side;
	uint32_t posted, served;
	uint32_t next; /* no completion may be for a request before this */
	bool signalled[STEPS * DEPTH];
};

static struct queue queues[QPS][RNIC_SIDES];
static unsigned int seed;

static uint32_t
below(uint32_t bound)
{
	return (uint32_t)rand_r(&seed) % bound;
}

static void
make_qp(size_t index, struct rnic_cq *cq, enum rnic_qp_type type)
{
	struct rnic_qp *qp = rig_new_qp(cq, type, DEPTH, 2, 32);

	for (int side = 0; side < RNIC_SIDES; side++)
		queues[index][side] = (struct queue){qp, side};
}

static uint16_t
post_send(struct queue *queue, uint64_t id, bool signalled)
{
	static uint8_t bytes[BUFFER];
	struct rnic_wr wr;

	rnic_prep_write(&wr, id, rnic_buf(NULL, bytes, 1 + below(32)), 0x1000, 0x200,
			signalled ? RNIC_WR_SIGNALED : 0);
	wr.opcode = (uint8_t[]){RNIC_OP_WRITE, RNIC_OP_SEND, RNIC_OP_READ}[below(3)];
	if (wr.opcode != RNIC_OP_READ && below(2))
		wr.flags |= RNIC_WR_INLINE;
	return rnic_send_burst(queue->qp, &wr, 1);
}

/* Returns false if the queue is full or closed. */
static bool
post(struct queue *queue, bool signalled)
{
	uint64_t id = (uintptr_t)queue + queue->posted;
	struct rnic_recv_wr receive;

	rnic_prep_recv(&receive, id, (struct rnic_sge){queues, BUFFER, 7});
	if (!(queue->side == RNIC_SIDE_SEND ? post_send(queue, id, signalled)
					    : rnic_recv_burst(queue->qp, &receive, 1)))
		return false;
	queue->signalled[queue->posted++] = signalled || queue->side == RNIC_SIDE_RECV;
	return true;
}

/* Returns false if the card has nothing to write for the queue. */
static bool
serve(struct queue *queue, void *cqe)
{
	if (queue->served == queue->posted)
		return false;
	queue->served++;
	return rig.model->serve(queue->qp, queue->side, below(BUFFER + 1), cqe);
}

static void
post_and_serve(struct queue *queue)
{
	uint64_t cqe[RIG_MAX_CQE / 8];

	assert_true(post(queue, true) && serve(queue, cqe));
	rig.model->put_cqe(queue->qp->conf.cq, cqe);
}

/* It is for a request of that CQ's, is the first for it, and passes over none that wants one. */
static void
check_completion(const struct rnic_cq *cq, const struct rnic_wc *wc)
{
	size_t offset = wc->id - (uintptr_t)queues, position = offset % sizeof(struct queue);
	struct queue *queue;

	assert_in_range(offset, 0, sizeof(queues) - 1);
	queue = RTE_PTR_ADD(queues, offset - position);
	assert_ptr_equal(queue->qp ? queue->qp->conf.cq : NULL, cq);
	assert_int_equal(wc->qp_num, queue->qp->num);
	assert_int_equal(wc->opcode >= RNIC_OP_RECV, queue->side == RNIC_SIDE_RECV);
	assert_true(position >= queue->next && position < queue->posted);
	assert_true(queue->signalled[position] || wc->status != RNIC_STATUS_OK);
	if (wc->status == RNIC_STATUS_OK && wc->opcode != RNIC_OP_RECV_WRITE_IMM)
		assert_in_range(wc->length, 0, BUFFER);
	for (; queue->next < position; queue->next++)
		assert_false(queue->signalled[queue->next]);
	queue->next++;
}

/* The array is as long as the poll is told, so that a sanitizer sees a store beyond it. */
static uint16_t
poll_some(struct rnic_cq *cq, uint16_t n)
{
	struct rnic_wc *wc = malloc(n * sizeof(*wc));
	uint16_t got = rnic_poll_burst(cq, wc, n);

	assert_in_range(got, 0, n);
	for (uint16_t i = 0; i < got; i++)
		check_completion(cq, &wc[i]);
	free(wc);
	return got;
}

static unsigned int
poll_all(struct rnic_cq *cq)
{
	unsigned int count = 0, got;

	while ((got = poll_some(cq, 1 + below(MAX_POLL))))
		count += got;
	return count;
}

static void
check_all_complete(void)
{
	for (size_t i = 0; i < QPS; i++)
		assert_int_equal(rnic_qp_drain(queues[i][0].qp), 0);
	for (size_t i = 0; i < QPS; i++) {
		poll_all(queues[i][0].qp->conf.cq);
		for (struct queue *queue = queues[i]; queue < queues[i] + RNIC_SIDES; queue++)
			for (; queue->next < queue->posted; queue->next++)
				assert_false(queue->signalled[queue->next]);
	}
}

static void
fill(uint8_t *bytes, size_t size)
{
	int kind = (int)below(3);

	for (size_t i = 0; i < size; i++)
		bytes[i] = kind == 0 ? 0xff : kind == 1 ? 0 : below(256);
}

/* The wrong CQE comes in place of the right one, or beside it. */
static void
put_corrupt(struct rnic_cq *cq, const uint64_t *cqe, struct rnic_cq *other_cq)
{
	size_t size = rig.model->cqe_size;
	uint64_t wrong[RIG_MAX_CQE / 8];
	uint8_t *bytes = (uint8_t *)wrong;

	memcpy(wrong, cqe, size);
	switch (below(8)) {
	case 0:
		return;
	case 1:
		rig.model->put_cqe(cq, cqe);
		break;
	case 2:
		cq = other_cq;
		break;
	case 3:
		fill(bytes, size);
		break;
	case 4:
		fill(bytes + 4 * below(size / 4), 4);
		break;
	case 5:
		bytes[below(size)] = below(256);
		break;
	default:
		for (uint32_t flips = 1 + below(3); flips; flips--)
			bytes[below(size)] ^= 1 << below(8);
	}
	rig.model->put_cqe(cq, wrong);
	if (below(2))
		rig.model->put_cqe(cq, cqe);
}

/* One CQE in `one_in` is corrupt; none is if that is 0. The last QP has a CQ of its own. */
static void
run_traffic(uint32_t one_in)
{
	struct rnic_cq *cqs[] = {rig.cq, rig_new_cq(CQ_DEPTH)};
	bool datagrams = rig.dev->info.caps & RNIC_CAP_UD;

	for (size_t i = 0; i < QPS; i++)
		make_qp(i, cqs[i == QPS - 1], datagrams && i == 0 ? RNIC_QP_UD : RNIC_QP_RC);
	for (uint32_t step = 0, written = 0; step < STEPS; step++) {
		struct queue *queue = &queues[below(QPS)][below(RNIC_SIDES)];
		struct rnic_cq *cq = queue->qp->conf.cq;
		uint64_t cqe[RIG_MAX_CQE / 8];

		if (queue->qp->conf.type == RNIC_QP_RC || queue->side == RNIC_SIDE_RECV)
			for (uint32_t left = below(4); left; left--)
				post(queue, below(2));
		/* A poll that has given the card up need not empty the ring. */
		for (uint32_t left = below(4); left && written < CQ_DEPTH - 3; left--) {
			bool corrupt = one_in && below(one_in) == 0;

			if (!serve(queue, cqe))
				continue;
			if (corrupt)
				put_corrupt(cq, cqe, cqs[cq == cqs[0]]);
			else
				rig.model->put_cqe(cq, cqe);
			written += corrupt ? 3 : 1;
		}
		if (below(3) == 0)
			poll_some(cqs[below(2)], below(MAX_POLL));
	}
}

#define ANY(...) ((const uint32_t[]){__VA_ARGS__})[below(RTE_DIM(((uint32_t[]){__VA_ARGS__})))]

static void
make_any_request(const struct rnic_qp *qp, struct rnic_ah *ah, struct rnic_wr *wr,
		 struct rnic_sge *list)
{
	static uint8_t bytes[1024];
	uint32_t most = qp->conf.max_inline, sges = qp->conf.max_send_sge;
	uint32_t count = ANY(0, 0, 0, 1, 2, sges, sges + 1);

	*wr = (struct rnic_wr){below(UINT32_MAX), ANY(0, 0, 1, 2, 2, 3, 4, 5, 6, 7, 34, 128),
			       below(18), .ah = below(8) ? ah : NULL};
	for (uint32_t i = 0; i <= count; i++)
		list[i] = (struct rnic_sge){
			bytes, below(count + 2) ? ANY(0, 1, 8, 8, 17)
						: ANY(25, 256, 257, most, most + 1, INT32_MAX,
						      1U << 31, (1U << 31) + 1, UINT32_MAX)};
	wr->sge = list[0];
	if (count)
		rnic_wr_set_list(wr, list, count);
}

/* A burst ends at its first invalid request, and the card finds just the ones before that. */
static unsigned int
post_any_burst(struct rnic_qp *qp, struct rnic_ah *ah)
{
	struct rnic_sge lists[DEPTH / 2][MAX_SGES + 2];
	unsigned int n = 1 + below(DEPTH / 2), valid = 0;
	struct rnic_wr wr[DEPTH / 2];

	for (unsigned int i = 0; i < n; i++)
		do
			make_any_request(qp, ah, &wr[i], lists[i]);
		while (rnic_wr_explain(qp, &wr[i]) && i + 1 < n && below(16));
	while (valid < n && !rnic_wr_explain(qp, &wr[valid]))
		valid++;
	assert_int_equal(rnic_send_burst(qp, wr, n), valid);
	assert_true(valid == n || errno == EINVAL);
	for (unsigned int i = 0; i < valid; i++) {
		uint64_t cqe[RIG_MAX_CQE / 8];
		struct rnic_wc wc[2];

		if (rig.model->serve(qp, RNIC_SIDE_SEND, 0, cqe))
			rig.model->put_cqe(rig.cq, cqe);
		assert_int_equal(rnic_poll_burst(rig.cq, wc, 2),
				 !!(wr[i].flags & RNIC_WR_SIGNALED));
		assert_true(!(wr[i].flags & RNIC_WR_SIGNALED) || wc->id == wr[i].id);
	}
	return valid;
}

void
bursts_refuse_what_is_explained(void **state)
{
	static const uint64_t caps[] = {
		[RNIC_QP_RC] = RNIC_CAP_RC, [RNIC_QP_UC] = RNIC_CAP_UC, [RNIC_QP_UD] = RNIC_CAP_UD};

	seed = 1;
	rig_open(*state, 4 * CQ_DEPTH);
	for (int round = 0; round < 18; round++) {
		const struct rnic_dev_info *info = &rig.dev->info;
		enum rnic_qp_type type = round % RTE_DIM(caps);
		unsigned int taken = 0;
		struct rnic_ah *ah = NULL;
		struct rnic_qp *qp;

		if (!(info->caps & caps[type]))
			continue;
		if (type == RNIC_QP_UD)
			assert_int_equal(rnic_ah_create(rig.pd, &(struct rnic_endpoint){0}, &ah),
					 0);
		qp = rig_new_qp(rig.cq, type, DEPTH,
				RTE_MIN(ANY(1, 2, MAX_SGES), info->max_send_sge),
				RTE_MIN(ANY(0, 28, 300), info->max_inline));
		for (int i = 0; i < 1000; i++)
			taken += post_any_burst(qp, ah);
		assert_in_range(taken, 200, 2400);
		assert_int_equal(rnic_qp_state(qp), RNIC_QP_CONNECTED);
	}
	rig_close(NULL);
}

void
sound_cqes_close_nothing(void **state)
{
	for (unsigned int round = 0; round < SEEDS / 10; round++) {
		seed = round;
		rig_open(*state, CQ_DEPTH);
		run_traffic(0);
		assert_null(rig_dev(rig.dev)->hw.distrust);
		for (size_t i = 0; i < QPS; i++)
			assert_int_equal(rnic_qp_state(queues[i][0].qp), RNIC_QP_CONNECTED);
		check_all_complete();
		rig_close(NULL);
	}
}

void
corrupt_cqes_complete_each_request_once(void **state)
{
	for (unsigned int round = 0; round < SEEDS; round++) {
		seed = round;
		rig_open(*state, CQ_DEPTH);
		run_traffic(2U << round % 5);
		check_all_complete();
		rig_close(NULL);
	}
}

/* It may also be met by the purge for a new QP, and by a dump. */
void
a_ring_of_nonsense_completes_each_request_once(void **state)
{
	FILE *nowhere = fopen("/dev/null", "we");

	for (unsigned int round = 0; round < SEEDS / 4; round++) {
		struct rig_memory ring;
		struct rnic_qp *spare;

		seed = round;
		rig_open(*state, CQ_DEPTH);
		spare = rig_new_qp(rig.cq, RNIC_QP_RC, 1, 1, 0);
		run_traffic(0);
		ring = rig_memory_of(rig.cq);
		fill(ring.start, ring.size);
		rnic_qp_dump(queues[1][0].qp, nowhere);
		if (below(2))
			assert_int_equal(rnic_qp_destroy(spare), 0);
		if (below(2))
			rig_new_qp(rig.cq, RNIC_QP_RC, 1, 1, 0);
		for (int again = 0; again < 3; again++) {
			poll_all(rig.cq);
			fill(ring.start, ring.size);
		}
		check_all_complete();
		rig_close(NULL);
	}
	fclose(nowhere);
}

/* Their numbers and their room go to new QPs, on either CQ, whether or not a poll comes between. */
void
destroyed_qps_leave_nothing_behind(void **state)
{
	struct rnic_cq *cqs[2];

	seed = 1;
	rig_open(*state, QPS * RNIC_SIDES * DEPTH);
	cqs[0] = rig.cq;
	cqs[1] = rig_new_cq(rig.cq->depth);
	for (size_t i = 0; i < QPS; i++)
		make_qp(i, rig.cq, RNIC_QP_RC);
	for (int step = 0; step < 5000; step++) {
		size_t i = below(QPS);
		struct queue *pair = queues[i];

		if (!pair->qp) {
			make_qp(i, cqs[below(4) == 0], RNIC_QP_RC);
		} else if (below(2)) {
			assert_int_equal(rnic_qp_destroy(pair->qp), 0);
			pair[0].qp = pair[1].qp = NULL;
		} else {
			for (uint32_t left = below(DEPTH + 1); left; left--)
				for (int side = 0; side < RNIC_SIDES; side++)
					if (pair[side].posted - pair[side].next < DEPTH)
						post_and_serve(&pair[side]);
		}
		if (below(8) == 0)
			poll_some(rig.cq, below(MAX_POLL));
		if (below(32) == 0)
			assert_int_equal(rnic_cq_arm(rig.cq, 0), 0);
		if (below(32) || !queues[0][0].qp)
			continue;
		poll_all(queues[0][0].qp->conf.cq);
		for (int side = 0; side < RNIC_SIDES; side++)
			assert_int_equal(queues[0][side].next, queues[0][side].posted);
		assert_int_equal(rnic_qp_state(queues[0][0].qp), RNIC_QP_CONNECTED);
	}
	assert_null(rig_dev(rig.dev)->hw.distrust);
	rig_close(NULL);
}

/* It may stand in place of a request's own CQE. A poll meets it first, or the purge for arming. */
void
a_destroyed_qp_hides_no_stray_cqe(void **state)
{
	for (int purged = 0; purged < 2; purged++) {
		struct queue *stranger = &queues[1][RNIC_SIDE_RECV];
		uint64_t cqe[RIG_MAX_CQE / 8];

		rig_open(*state, CQ_DEPTH);
		make_qp(0, rig.cq, RNIC_QP_RC);
		make_qp(1, rig_new_cq(CQ_DEPTH), RNIC_QP_RC);
		post_and_serve(&queues[0][RNIC_SIDE_RECV]);
		assert_int_equal(rnic_qp_destroy(queues[0][0].qp), 0);
		assert_true(post(stranger, true) && serve(stranger, cqe));
		rig.model->put_cqe(rig.cq, cqe);
		if (purged)
			assert_int_equal(rnic_cq_arm(rig.cq, 0), 0);
		assert_int_equal(poll_all(rig.cq), 0);
		assert_non_null(rig_dev(rig.dev)->hw.distrust);
		rig_close(NULL);
	}
}
