/* SPDX-License-Identifier: BSD-3-Clause
 * Makes ends, and gathers their completions.
 */

#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "ends.h"

#define POLL_BURST    32
#define ROUNDS_AWAKE  50 /* then a wait naps: the device's threads may need this CPU */
#define NAP_US        20
#define SETTLE_ROUNDS 20
#define SETTLE_NS     (3 * RNIC_NS_PER_MS)

static LIST_HEAD(, end) ends;

static int
destroy_end(void *object)
{
	struct end *end = object;

	LIST_REMOVE(end, link);
	free(end->sent.entries);
	free(end->received.entries);
	return end->qp != NULL ? rnic_qp_destroy(end->qp) : 0;
}

static void
give_memory(struct end *end, const struct setup *setup)
{
	if (setup->sibling != NULL) {
		end->pd = setup->sibling->pd;
		end->buf = setup->sibling->buf;
		end->length = setup->sibling->length;
		end->mr = setup->sibling->mr;
		return;
	}
	end->pd = new_pd(end->side);
	end->length = setup->length ?: DEFAULT_LENGTH;
	end->buf = new_memory(end->side, end->length, setup->heap);
	end->mr = new_mr(end->pd, end->buf, end->length, ACCESS_ALL);
}

static void
give_cqs(struct end *end, const struct setup *setup, const struct rnic_qp_conf *conf)
{
	uint32_t receives = setup->srq ? rnic_srq_depth(setup->srq) : conf->recv_depth;
	uint32_t depth = conf->send_depth + (setup->two_cqs ? 0 : receives);

	end->cq = setup->cq ?: new_cq(end->side, setup->cq_depth ?: depth);
	end->recv_cq = setup->two_cqs ? new_cq(end->side, receives) : end->cq;
}

struct end *
new_end(enum side side, const struct setup *setup)
{
	static const struct setup defaults;
	struct rnic_qp_conf conf = rnic_qp_defaults(NULL);
	struct end *end = scratch(1, sizeof(*end));

	setup = setup ?: &defaults;
	end->side = side;
	end->param = rnic_conn_defaults();
	end->param.timeout_ms = MAX(ms_left(), 1);
	conf.type = setup->type;
	conf.send_depth = setup->send_depth ?: DEFAULT_DEPTH;
	conf.recv_depth = setup->recv_depth ?: DEFAULT_DEPTH;
	conf.max_send_sge = setup->send_sges ?: 1;
	conf.max_recv_sge = setup->recv_sges ?: 1;
	conf.max_inline = setup->max_inline ?: RNIC_AUTO;
	conf.srq = setup->srq;
	conf.qkey = QKEY;
	conf.context = end;
	give_memory(end, setup);
	give_cqs(end, setup, &conf);
	conf.cq = end->cq;
	conf.recv_cq = setup->two_cqs ? end->recv_cq : NULL;

	OK(rnic_qp_create(end->pd, &conf, &end->qp));
	end->qp_num = rnic_qp_num(end->qp);
	LIST_INSERT_HEAD(&ends, end, link);
	return own(end, destroy_end);
}

struct pair
idle_pair(const struct setup *setup)
{
	struct end *a = new_end(SIDE_A, setup);

	return (struct pair){a, new_end(SIDE_B, setup)};
}

struct rnic_qp_info
info_of(const struct end *end)
{
	struct rnic_qp_info info = {.size = sizeof(info)};

	OK(rnic_qp_info(end->qp, &info));
	return info;
}

struct rnic_qp_stats
stats_of(const struct end *end)
{
	struct rnic_qp_stats stats = {.size = sizeof(stats)};

	OK(rnic_qp_stats(end->qp, &stats));
	return stats;
}

void
destroy_qp(struct end *end)
{
	OK(rnic_qp_destroy(end->qp));
	end->qp = NULL;
}

static void
append(struct completions *list, const struct rnic_wc *wc)
{
	if (list->taken == list->count)
		list->taken = list->count = 0;
	if (list->count == list->room) {
		size_t room = 2 * list->room + POLL_BURST;
		struct rnic_wc *entries = reallocarray(list->entries, room, sizeof(*wc));

		if (entries == NULL)
			skip("out of memory");
		list->entries = entries;
		list->room = room;
	}
	list->entries[list->count++] = *wc;
}

static void
sort_completion(const struct rnic_cq *cq, const struct rnic_wc *wc)
{
	bool is_receive = wc->opcode >= RNIC_OP_RECV;
	struct end *end;

	LIST_FOREACH(end, &ends, link) {
		if (end->qp != NULL && end->qp_num == wc->qp_num &&
		    cq == (is_receive ? end->recv_cq : end->cq)) {
			append(is_receive ? &end->received : &end->sent, wc);
			return;
		}
	}
	FAIL("a completion (%s %" PRIu64 ", %s) names QP %u, which has no such queue on that CQ",
	     rnic_opcode_name(wc->opcode), wc->id, rnic_status_name(wc->status), wc->qp_num);
}

static void
empty_cq(struct rnic_cq *cq)
{
	struct rnic_wc wc[POLL_BURST];
	uint16_t n;

	do {
		n = rnic_poll_burst(cq, wc, POLL_BURST);
		CHECK(n <= POLL_BURST);
		for (uint16_t i = 0; i < n; i++)
			sort_completion(cq, &wc[i]);
	} while (n == POLL_BURST && ms_left() > 0);
}

void
attend(struct end *end)
{
	empty_cq(end->cq);
	if (end->recv_cq != end->cq)
		empty_cq(end->recv_cq);
}

static void
attend_others(const struct end *except)
{
	struct end *end;

	if (!on_main_thread())
		return;
	LIST_FOREACH(end, &ends, link)
		if (end != except && !end->unattended)
			attend(end);
}

static const char *
name_of(const struct end *end)
{
	return end->side == SIDE_A ? "A" : "B";
}

static _Noreturn void
fail_waiting(const struct end *end, const char *what)
{
	struct rnic_event event;

	if (end == NULL || end->qp == NULL)
		FAIL("time ran out waiting for %s", what);
	if (rnic_qp_event_get(end->qp, &event, 0) == 0)
		FAIL("time ran out waiting for %s at %s, which has the event %s: %s", what,
		     name_of(end), rnic_event_name(event.type), event.reason);
	FAIL("time ran out waiting for %s at %s, whose QP is %s", what, name_of(end),
	     rnic_qp_state_name(rnic_qp_state(end->qp)));
}

void
keep_waiting(struct end *end, unsigned int *rounds, const char *what)
{
	if (ms_left() == 0)
		fail_waiting(end, what);
	if (++*rounds > ROUNDS_AWAKE)
		usleep(NAP_US);
	attend_others(end);
	if (end != NULL)
		attend(end);
}

void
settle(void)
{
	uint64_t until = rnic_now_ns() + SETTLE_NS;

	for (int round = 0; round < SETTLE_ROUNDS || rnic_now_ns() < until; round++) {
		attend_others(NULL);
		usleep(NAP_US);
	}
}

static struct rnic_wc
next_of(struct end *end, struct completions *list, const char *what)
{
	for (unsigned int rounds = 0; unseen(list) == 0;)
		keep_waiting(end, &rounds, what);
	return list->entries[list->taken++];
}

struct rnic_wc
next_sent(struct end *end)
{
	return next_of(end, &end->sent, "a send queue completion");
}

struct rnic_wc
next_received(struct end *end)
{
	return next_of(end, &end->received, "a receive completion");
}

static void
expect_none(const struct end *end, const struct completions *list, bool allow_flushed)
{
	for (size_t i = list->taken; i < list->count; i++) {
		const struct rnic_wc *wc = &list->entries[i];

		if (!allow_flushed || wc->status != RNIC_STATUS_FLUSHED)
			FAIL("%s has a completion too many: %s %" PRIu64 ", %s", name_of(end),
			     rnic_opcode_name(wc->opcode), wc->id, rnic_status_name(wc->status));
	}
}

void
expect_quiet(struct end *end)
{
	settle();
	attend(end);
	expect_none(end, &end->sent, false);
	expect_none(end, &end->received, false);
}

void
expect_no_stray_completions(void)
{
	struct end *end;

	attend_others(NULL);
	LIST_FOREACH(end, &ends, link) {
		expect_none(end, &end->sent, true);
		expect_none(end, &end->received, true);
	}
}

void
dump_ends(FILE *out)
{
	struct end *end;

	LIST_FOREACH(end, &ends, link) {
		if (end->qp != NULL) {
			fprintf(out, "%s: ", name_of(end));
			rnic_qp_dump(end->qp, out);
		}
	}
}
