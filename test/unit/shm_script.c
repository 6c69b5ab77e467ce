/* SPDX-License-Identifier: BSD-3-Clause
 * An shm end that does as it is told.
 */

#include "shm_script.h"

#include "../../drivers/soft/shm.h"
#include "engine/shm/internal.h"

#define MAX_BURST 32
#define RECEIVE   (UINT64_C(1) << 63) /* in an id */
#define GATHERED  0x80                /* in `how` */

enum area {
	RING_OUT,
	RING_IN,
	LANE_OUT,
	LANE_IN,
	DESK,
	BOARD,
	LIVE_KEY,
	AREAS,
};

/* It ends where the region does, so one byte too many is in the guard page. */
static struct rnic_sge
buffer(const struct end *end, uint32_t length)
{
	return rnic_buf(end->mr, end->bytes + REGION_SIZE - length, length);
}

static void
split(struct rnic_sge whole, struct rnic_sge halves[2])
{
	halves[0] = halves[1] = whole;
	halves[0].length /= 2;
	halves[1].addr = RTE_PTR_ADD(whole.addr, halves[0].length);
	halves[1].length -= halves[0].length;
}

void
act_post(struct actor *actor, const struct step *step)
{
	struct rnic_wr wrs[MAX_BURST], wr = {.opcode = step->what % (RNIC_OP_FETCH_ADD + 1)};
	uint32_t length = wr.opcode > RNIC_OP_READ ? 8 : step->where % (REGION_SIZE + 1);
	uint16_t count = step->count % MAX_BURST + 1;
	struct rnic_sge halves[2];

	wr.flags = (step->how & RNIC_WR_ALL_FLAGS) | RNIC_WR_SIGNALED;
	wr.sge = buffer(actor->end, length);
	split(wr.sge, halves);
	if (step->how & GATHERED)
		rnic_wr_set_list(&wr, halves, 2);
	wr.remote_addr = actor->target.addr + REGION_SIZE - length;
	wr.rkey = actor->target.rkey;
	if (actor->ah) {
		wr.opcode = step->what % 2 ? RNIC_OP_SEND_IMM : RNIC_OP_SEND;
		rnic_wr_set_ud(&wr, actor->ah, actor->peer_qp, 0);
	}
	for (uint16_t i = 0; i < count; i++) {
		wrs[i] = wr;
		wrs[i].id = actor->sends.posted + i;
	}
	actor->sends.posted += rnic_send_burst(actor->end->qp, wrs, count);
}

void
act_receive(struct actor *actor, const struct step *step)
{
	struct rnic_recv_wr wr = {.sge = buffer(actor->end, step->where % (REGION_SIZE + 1))};
	struct rnic_sge halves[2];

	split(wr.sge, halves);
	if (step->how & GATHERED)
		rnic_recv_wr_set_list(&wr, halves, 2);
	for (int i = 0; i <= step->count % MAX_BURST; i++) {
		wr.id = RECEIVE | actor->receives.posted;
		actor->receives.posted += rnic_recv_burst(actor->end->qp, &wr, 1);
	}
}

void
act_poll(struct actor *actor, const struct step *step)
{
	struct rnic_wc wc[MAX_BURST];
	uint16_t count = rnic_poll_burst(actor->end->cq, wc, step->count % MAX_BURST + 1);

	for (uint16_t i = 0; i < count; i++) {
		if (wc[i].id & RECEIVE)
			assert_int_equal(wc[i].id, RECEIVE | actor->receives.done++);
		else
			assert_int_equal(wc[i].id, actor->sends.done++);
		if (wc[i].status == RNIC_STATUS_OK && wc[i].opcode != RNIC_OP_RECV_WRITE_IMM)
			assert_true(wc[i].length <= REGION_SIZE);
		actor->succeeded += wc[i].status == RNIC_STATUS_OK;
	}
}

uint64_t
act_word(const struct actor *actor, const struct step *step, uint64_t old)
{
	const struct target own = end_target(actor->end);
	const uint64_t bases[] = {0,
				  old,
				  own.addr + REGION_SIZE,
				  actor->target.addr + REGION_SIZE,
				  own.rkey,
				  actor->target.rkey};

	return bases[step->how % RTE_DIM(bases)] + step->value;
}

static uint64_t *
word_in(void *start, size_t size, uint32_t index)
{
	return (uint64_t *)start + index % (size / sizeof(uint64_t));
}

/* A ring's words count from the responder's position, so low ones are those that it reads next. */
static uint64_t *
find_word(const struct actor *actor, const struct step *step)
{
	const struct shm_conn *conn = &shm_qp(actor->end->qp)->conn;
	const struct shm_tx *tx = LIST_FIRST(&conn->outbound);
	const struct shm_rx *rx = LIST_FIRST(&conn->inbound);
	enum area area = step->what % AREAS;
	const struct shm_end *end = tx ? &tx->end : NULL;
	struct shm_board *board;

	if (area == RING_IN || area == LANE_IN)
		end = rx ? &rx->end : NULL;
	if (!end || !end->channel->board)
		return NULL;
	board = step->count % 2 ? end->channel->host->board : end->channel->board;
	switch (area) {
	case RING_OUT:
	case RING_IN:
		return shm_record_at(end, ((uint32_t)SHM_LOAD(end->lane->ack) & ~7U) +
						  step->where * SHM_HEADER_SIZE);
	case LANE_OUT:
	case LANE_IN:
		return word_in(end->lane, offsetof(struct shm_lane, ring), step->where);
	case DESK:
		return word_in(board->desks, sizeof(*board->desks), step->where);
	case BOARD:
		return word_in(board, offsetof(struct shm_board, live), step->where);
	default:
		return &board->live[shm_key_place(actor->target.rkey)];
	}
}

void
act_scribble(struct actor *actor, const struct step *step)
{
	struct soft_cq *cq = soft_cq(actor->end->cq);
	uint64_t *word;

	soft_enter(cq);
	word = find_word(actor, step);
	if (word)
		SHM_STORE(*word, act_word(actor, step, SHM_LOAD(*word)));
	soft_leave(cq);
}

void
act_finish(struct actor *actor)
{
	const struct step poll = {.count = MAX_BURST - 1};
	uint64_t left = actor->sends.posted - actor->sends.done + actor->receives.posted -
			actor->receives.done;

	/* Else the other end would wait a second for a visit that never was. */
	SHM_STORE(shm_dev(actor->end->dev)->host.board->desks[0].visiting, 0);
	assert_int_equal(rnic_qp_drain(actor->end->qp), 0);
	for (uint64_t i = 0; i <= left / MAX_BURST + 1; i++)
		act_poll(actor, &poll);
	assert_int_equal(actor->sends.done, actor->sends.posted);
	assert_int_equal(actor->receives.done, actor->receives.posted);
}
