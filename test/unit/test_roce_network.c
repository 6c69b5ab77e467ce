/* SPDX-License-Identifier: BSD-3-Clause
 * The RoCE link in a simulated network that loses, repeats, reorders and corrupts frames, and whose
 * switch fills up. Time is virtual and chance is seeded, so every figure is the same on each run.
 */

#include <stdlib.h>

#include <rte_common.h>

#include "check.h"
#include "roce_sim.h"

#define MS        RNIC_NS_PER_MS
#define KIB       1024U
#define PERCENT   10000 /* of a million */
#define SLOTS     32
#define SLOT_SIZE (16 * KIB)
#define COUNTER   (SIM_MEMORY / 2 - 8)
#define MESSAGES  300

/* One direction of mixed traffic. Each request has a slot of its own while it is under way. */
struct stream {
	struct sim_qp *qp;
	uint32_t base; /* of its half of each node's memory */
	uint64_t posted, completed, atomics;
	uint64_t next_received; /* no message before this one may arrive */
	uint64_t receives;
	enum rnic_status failure;
	struct rnic_wr wrs[MESSAGES];
};

static uint32_t
slot_offset(const struct stream *stream, uint64_t id)
{
	return stream->base + id % (SLOTS - 1) * SLOT_SIZE;
}

static void
assert_filled(const uint8_t *bytes, uint32_t length, uint64_t seed)
{
	uint8_t expected[SLOT_SIZE];

	sim_fill(expected, length, seed);
	assert_int_equal(memcmp(bytes, expected, length), 0);
}

static bool
takes_receive(const struct rnic_wr *wr)
{
	return wr->opcode == RNIC_OP_SEND_IMM || wr->opcode == RNIC_OP_WRITE_IMM;
}

static void
post_next(struct sim *sim, struct stream *stream)
{
	static const uint8_t opcodes[] = {RNIC_OP_SEND_IMM, RNIC_OP_WRITE, RNIC_OP_WRITE_IMM,
					  RNIC_OP_READ, RNIC_OP_FETCH_ADD};
	uint64_t id = stream->posted++;
	uint8_t opcode = opcodes[sim_random(sim, RTE_DIM(opcodes))];
	uint32_t length = sim_random(sim, (SLOT_SIZE >> sim_random(sim, 12)) + 1);
	uint32_t offset = slot_offset(stream, id);
	struct sim_node *source =
		opcode == RNIC_OP_READ ? stream->qp->peer->node : stream->qp->node;
	struct rnic_wr *wr = &stream->wrs[id];

	*wr = sim_wr(id, opcode, offset, opcode == RNIC_OP_FETCH_ADD ? 8 : length);
	if (opcode == RNIC_OP_FETCH_ADD)
		wr->remote_addr = SIM_BASE + stream->base + COUNTER;
	if (sim_random(sim, 16) == 0)
		wr->flags |= RNIC_WR_FENCE;
	sim_fill(source->memory + offset, length, id);
	sim_post(stream->qp, *wr);
}

/* Receives come late now and then, which gives RNR NAKs. */
static void
post_receives(struct sim *sim, struct stream *stream)
{
	for (; stream->receives < stream->posted && sim_random(sim, 4); stream->receives++)
		if (takes_receive(&stream->wrs[stream->receives]))
			sim_post_recv(stream->qp->peer, stream->receives,
				      slot_offset(stream, stream->receives), SLOT_SIZE);
}

static void
check_receive(struct stream *stream, const struct rnic_wc *wc)
{
	if (wc->status == RNIC_STATUS_FLUSHED)
		return;
	while (stream->next_received < stream->posted &&
	       !takes_receive(&stream->wrs[stream->next_received]))
		stream->next_received++;
	assert_int_equal(wc->status, RNIC_STATUS_OK);
	assert_int_equal(wc->id, stream->next_received++);
	assert_int_equal(wc->imm, wc->id);
	assert_int_equal(wc->length, stream->wrs[wc->id].sge.length);
	assert_filled(stream->qp->peer->node->memory + slot_offset(stream, wc->id), wc->length,
		      wc->id);
}

static void
check_completion(struct stream *stream, const struct rnic_wc *wc)
{
	const struct rnic_wr *wr = &stream->wrs[wc->id];
	const uint8_t *local = stream->qp->node->memory + slot_offset(stream, wc->id);
	uint64_t old;

	assert_int_equal(wc->id, stream->completed++);
	if (stream->failure) {
		assert_int_equal(wc->status, RNIC_STATUS_FLUSHED);
	} else if (wc->status) {
		stream->failure = wc->status;
	} else if (wr->opcode == RNIC_OP_FETCH_ADD) {
		memcpy(&old, local, sizeof(old));
		assert_int_equal(old, stream->atomics++);
	} else {
		assert_true(!takes_receive(wr) || stream->next_received > wc->id);
		assert_filled(local, wr->sge.length, wc->id);
		assert_filled(stream->qp->peer->node->memory + slot_offset(stream, wc->id),
			      wr->sge.length, wc->id);
	}
}

static void
run_streams(struct sim *sim)
{
	struct stream *streams = sim->context;
	struct rnic_wc wc;

	for (int i = 0; i < 2; i++) {
		struct stream *stream = &streams[i];

		while (eng_cq_poll(&stream->qp->node->cq, &wc, 1)) {
			if (wc.opcode >= RNIC_OP_RECV)
				check_receive(&streams[!i], &wc);
			else
				check_completion(stream, &wc);
		}
		while (stream->posted < MESSAGES &&
		       stream->posted - stream->completed < SLOTS - 1 && !stream->failure)
			post_next(sim, stream);
		post_receives(sim, stream);
	}
}

/* Returns how many of the two directions failed. */
static unsigned int
run_mixed_traffic(struct sim_conf conf, uint8_t retry_count)
{
	struct sim *sim = sim_create(&conf, 2);
	struct sim_pair_conf pair = SIM_PAIR_DEFAULTS;
	struct stream *streams = calloc(2, sizeof(*streams));
	unsigned int failures = 0;

	sim->conf.mtu = RNIC_IB_MIN_MTU << sim_random(sim, 5);
	pair.sending.psn = RNIC_IB_24_BITS - sim_random(sim, 500);
	pair.sending.retry_count = retry_count;
	pair.read_depth = 1 + sim_random(sim, 20);
	streams[0].qp = sim_connect(sim->nodes[0], sim->nodes[1], pair);
	streams[1].qp = streams[0].qp->peer;
	streams[1].base = SIM_MEMORY / 2;
	sim->context = streams;
	sim->step = run_streams;
	assert_false(sim_run(sim, 1000 * RNIC_NS_PER_S));
	for (struct stream *stream = streams; stream < streams + 2; stream++) {
		uint64_t counter;

		memcpy(&counter, stream->qp->peer->node->memory + stream->base + COUNTER,
		       sizeof(counter));
		assert_int_equal(stream->completed, stream->posted);
		if (stream->failure) {
			assert_int_equal(stream->failure, RNIC_STATUS_RETRY_EXCEEDED);
			assert_int_equal(stream->qp->closure.status, RNIC_STATUS_RETRY_EXCEEDED);
			failures++;
		} else {
			assert_int_equal(stream->completed, MESSAGES);
			assert_int_equal(counter, stream->atomics);
		}
	}
	sim_destroy(sim);
	free(streams);
	return failures;
}

static struct sim_conf
bad_network(uint64_t seed, uint32_t rate)
{
	return (struct sim_conf){.seed = seed,
				 .drops = rate,
				 .repeats = rate,
				 .delays = rate,
				 .corruptions = rate,
				 .ipv6 = seed % 4 == 1,
				 .infiniband = seed % 4 >= 2,
				 .global = seed % 4 == 3};
}

static void
every_message_arrives_once_and_in_order(void **state __rte_unused)
{
	const char *more = getenv("RNIC_SEEDS");

	for (uint64_t seed = 0; seed < (more ? strtoull(more, NULL, 0) : 40); seed++)
		assert_int_equal(run_mixed_traffic(bad_network(seed, seed % 5 * 2 * PERCENT), 7),
				 0);
}

static void
hopeless_network_fails_the_qp(void **state __rte_unused)
{
	unsigned int failures = 0;

	for (uint64_t seed = 0; seed < 24; seed++)
		failures += run_mixed_traffic(bad_network(seed, 35 * PERCENT), seed % 3);
	assert_true(failures >= 24);
}

/* Node 0 is the sink of one QP from each other node, and keeps each of them busy. */
struct bulk {
	enum rnic_opcode opcode;
	uint32_t size;
	uint64_t bytes[SIM_MAX_NODES];
};

struct outcome {
	double gbit, least_share; /* the share is 1 if all get the same */
	uint64_t switch_drops, cnps;
};

static void
keep_busy(struct sim *sim)
{
	struct bulk *bulk = sim->context;
	bool pulls = bulk->opcode == RNIC_OP_READ;
	struct rnic_wc wc;

	for (unsigned int i = 0; i < sim->node_count; i++) {
		while (eng_cq_poll(&sim->nodes[i]->cq, &wc, 1)) {
			struct sim_qp *qp =
				&sim->nodes[i]
					 ->qps[i ? 0
						 : wc.qp_num - sim->nodes[0]->qps[0].eng.conf.num];

			assert_int_equal(wc.status, RNIC_STATUS_OK);
			if (wc.opcode == RNIC_OP_RECV_WRITE_IMM)
				sim_post_recv(qp, wc.id, 0, 0);
			else
				sim_post(qp, sim_wr(wc.id, bulk->opcode, 0, bulk->size));
			if (pulls || wc.opcode == RNIC_OP_RECV_WRITE_IMM)
				bulk->bytes[wc.id] += wc.length;
		}
	}
}

/* Counts whole messages at the sink, from a cold start. */
static struct outcome
run_bulk(struct sim_conf conf, unsigned int senders, enum rnic_qp_type type, struct bulk bulk)
{
	const uint64_t time = 50 * MS;
	struct sim *sim = sim_create(&conf, 1 + senders);
	struct sim_pair_conf pair = SIM_PAIR_DEFAULTS;
	struct outcome outcome = {0};
	uint64_t total = 0, least = UINT64_MAX;

	pair.type = type;
	for (unsigned int i = 1; i <= senders; i++) {
		struct sim_qp *qp = sim_connect(sim->nodes[i], sim->nodes[0], pair);

		for (int j = 0; j < 64; j++) {
			sim_post_recv(qp->peer, i, 0, 0);
			sim_post(bulk.opcode == RNIC_OP_READ ? qp->peer : qp,
				 sim_wr(i, bulk.opcode, 0, bulk.size));
		}
	}
	sim->context = &bulk;
	sim->step = keep_busy;
	sim_run(sim, time);
	for (unsigned int i = 1; i <= senders; i++) {
		total += bulk.bytes[i];
		least = RTE_MIN(least, bulk.bytes[i]);
		outcome.cnps += sim->nodes[i]->qps[0].link.counts[ENG_ROCE_RX_CNPS];
	}
	outcome.gbit = (double)total * 8 / (double)time;
	outcome.least_share = (double)least * senders / (double)total;
	outcome.switch_drops = sim->switch_drops;
	sim_destroy(sim);
	return outcome;
}

static const struct bulk writes = {RNIC_OP_WRITE_IMM, 64 * KIB}, reads = {RNIC_OP_READ, 64 * KIB};
static const struct sim_conf networks[] = {{.gbit = 10, .mtu = 1024}, {.gbit = 25, .mtu = 4096}};

static void
one_percent_loss_keeps_half_the_goodput(void **state __rte_unused)
{
	for (unsigned int i = 0; i < 2 * RTE_DIM(networks); i++) {
		struct sim_conf conf = networks[i / 2];
		struct bulk bulk = i % 2 ? reads : writes;
		double lossless = run_bulk(conf, 1, RNIC_QP_RC, bulk).gbit, lossy;

		conf.drops = PERCENT;
		lossy = run_bulk(conf, 1, RNIC_QP_RC, bulk).gbit;
		printf("# %u Gb/s, MTU %u, %s: %.2f Gb/s lossless, %.0f%% of that at 1%% loss\n",
		       conf.gbit, conf.mtu, i % 2 ? "READ" : "WRITE", lossless,
		       100 * lossy / lossless);
		assert_true(lossless >= 0.9 * conf.gbit);
		assert_true(lossy >= lossless / 2);
	}
}

static struct outcome
run_incast(struct sim_conf conf, enum rnic_qp_type type, struct bulk bulk, const char *label)
{
	struct outcome outcome = run_bulk(conf, 8, type, bulk);

	printf("# %u Gb/s, MTU %u, %s: 8 senders fill %.0f%% of the link; the slowest gets %.0f%% "
	       "of a fair share; %ju drops\n",
	       conf.gbit, conf.mtu, label, 100 * outcome.gbit / conf.gbit,
	       100 * outcome.least_share, (uintmax_t)outcome.switch_drops);
	return outcome;
}

static void
eight_senders_share_a_shallow_queue(void **state __rte_unused)
{
	for (unsigned int i = 0; i < 2 * RTE_DIM(networks); i++) {
		struct sim_conf conf = networks[i / 2];
		struct outcome outcome;

		conf.queue = 32 * conf.mtu;
		outcome = run_incast(conf, RNIC_QP_RC, i % 2 ? reads : writes,
				     i % 2 ? "READ" : "WRITE");
		assert_true(outcome.switch_drops > 0);
		assert_true(outcome.gbit >= 0.8 * conf.gbit);
		assert_true(outcome.least_share >= 0.5);
	}
}

static void
ecn_marks_slow_senders_before_the_queue_overflows(void **state __rte_unused)
{
	struct sim_conf conf = {.gbit = 10, .mtu = 1024, .queue = 512 * KIB, .mark_at = 32 * KIB};

	for (int i = 0; i < 2; i++) {
		struct outcome outcome;

		conf.ipv6 = i;
		outcome = run_incast(conf, RNIC_QP_RC, i ? reads : writes,
				     i ? "READ with ECN" : "WRITE with ECN");
		assert_int_equal(outcome.switch_drops, 0);
		assert_true(outcome.cnps > 0 && outcome.gbit >= 0.8 * conf.gbit);
		assert_true(outcome.least_share >= 0.5);
	}
}

/* Nothing but a CNP tells a UC sender of congestion. */
static void
cnps_pace_unreliable_senders(void **state __rte_unused)
{
	struct sim_conf conf = {.gbit = 10, .mtu = 1024, .queue = 512 * KIB};
	struct outcome unmarked = run_bulk(conf, 8, RNIC_QP_UC, writes), marked;

	conf.mark_at = 32 * KIB;
	marked = run_incast(conf, RNIC_QP_UC, writes, "UC with ECN");
	assert_true(marked.switch_drops < unmarked.switch_drops / 20);
	assert_true(marked.gbit >= 0.7 * conf.gbit);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_message_arrives_once_and_in_order),
		cmocka_unit_test(hopeless_network_fails_the_qp),
		cmocka_unit_test(one_percent_loss_keeps_half_the_goodput),
		cmocka_unit_test(eight_senders_share_a_shallow_queue),
		cmocka_unit_test(ecn_marks_slow_senders_before_the_queue_overflows),
		cmocka_unit_test(cnps_pace_unreliable_senders),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
