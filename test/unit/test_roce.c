/* SPDX-License-Identifier: BSD-3-Clause
 * The InfiniBand transport's rules, on a scripted wire with a virtual clock.
 */

#include <rte_common.h>

#include "check.h"
#include "roce_sim.h"

#define US  RNIC_NS_PER_US
#define MS  RNIC_NS_PER_MS
#define PSN 0x123456 /* the first, by default */

/* Each of `losses` loses the first frame from `from` that has its PSN, in the order given. */
static struct script {
	struct sim_node *from;
	uint32_t losses[16];
	unsigned int count, done;
} script;

static struct sim *sim;
static struct sim_qp *a, *b;

static bool
follow_script(struct sim *unused __rte_unused, const struct sim_record *record,
	      const struct rnic_ib_packet *packet __rte_unused)
{
	if (record->from != script.from || script.done == script.count ||
	    record->psn != script.losses[script.done])
		return true;
	script.done++;
	return false;
}

#define LOSE(qp, ...) \
	(script = (struct script){(qp)->node, {__VA_ARGS__}, RTE_DIM(((uint32_t[]){__VA_ARGS__}))})

static int
finish(void **state __rte_unused)
{
	if (sim)
		sim_destroy(sim);
	sim = NULL;
	return 0;
}

/* A's memory is filled from seed 1, and B's from seed 2. */
static void
begin(struct sim_conf conf, struct sim_pair_conf pair)
{
	finish(NULL);
	sim = sim_create(&conf, 2);
	sim->filter = follow_script;
	script.count = script.done = 0;
	a = sim_connect(sim->nodes[0], sim->nodes[1], pair);
	b = a->peer;
	sim_fill(a->node->memory, 32768, 1);
	sim_fill(b->node->memory, 32768, 2);
}

static void
run_to_the_end(void)
{
	assert_false(sim_run(sim, 100 * RNIC_NS_PER_S));
	assert_int_equal(script.done, script.count);
}

static struct rnic_wc
expect(struct sim_qp *qp, uint64_t id, enum rnic_status status)
{
	struct rnic_wc wc;

	assert_int_equal(eng_cq_poll(&qp->node->cq, &wc, 1), 1);
	assert_int_equal(wc.id, id);
	assert_int_equal(wc.status, status);
	return wc;
}

static void
expect_nothing(struct sim_qp *qp)
{
	assert_int_equal(eng_cq_poll(&qp->node->cq, &(struct rnic_wc){0}, 1), 0);
}

static void
expect_same(uint32_t offset, uint32_t length)
{
	assert_memory_equal(a->node->memory + offset, b->node->memory + offset, length);
}

/* The `n`th frame that `qp` sent with any of `traits`; NULL if there are fewer. */
static const struct sim_record *
sent(const struct sim_qp *qp, unsigned int traits, unsigned int n)
{
	for (const struct sim_record *record = sim->log; record < sim->log + sim->logged; record++)
		if (record->from == qp->node && (rnic_ib_opcodes[record->opcode].traits & traits) &&
		    n-- == 0)
			return record;
	return NULL;
}

static unsigned int
count_sent(const struct sim_qp *qp, unsigned int traits)
{
	unsigned int n = 0;

	while (sent(qp, traits, n))
		n++;
	return n;
}

static void
psn_wraps(void **state __rte_unused)
{
	static const uint32_t psns[] = {0xfffffe, 0xffffff, 0, 1};
	struct sim_pair_conf pair = SIM_PAIR_DEFAULTS;

	/* The last round's PSN is wider than 24 bits. */
	for (int round = 0; round < 3; round++) {
		struct sim_qp **source = round == 1 ? &b : &a;

		pair.sending.psn = round == 2 ? 0x1fffffe : 0xfffffe;
		begin((struct sim_conf){0}, pair);
		LOSE(*source, 0);
		sim_post(a, sim_wr(1, round == 1 ? RNIC_OP_READ : RNIC_OP_WRITE, 0, 4096));
		run_to_the_end();
		for (unsigned int i = 0; i < RTE_DIM(psns); i++)
			assert_int_equal(sent(*source, RNIC_IB_HAS_PAYLOAD, i)->psn, psns[i]);
		expect(a, 1, RNIC_STATUS_OK);
		expect_nothing(a);
		expect_same(0, 4096);
	}
}

static void
ack_timer_does_not_cut_an_rnr_wait_short(void **state __rte_unused)
{
	begin((struct sim_conf){0},
	      (struct sim_pair_conf){RNIC_QP_RC, {PSN, 8, 7, 1}, .rnr_timer = 0});
	sim_post(a, sim_wr(1, RNIC_OP_SEND, 0, 100));
	sim_run(sim, 100 * MS);
	sim_post_recv(b, 2, 0, 100);
	run_to_the_end();
	assert_int_equal(count_sent(a, RNIC_IB_IS_SEND), 2);
	assert_in_range(sent(a, RNIC_IB_IS_SEND, 1)->time, 655360 * US, 656 * MS);
	expect(a, 1, RNIC_STATUS_OK);
	expect(b, 2, RNIC_STATUS_OK);
}

static void
rnr_retries_are_counted(void **state __rte_unused)
{
	for (uint8_t retries = 0; retries <= 2; retries += 2) {
		begin((struct sim_conf){0},
		      (struct sim_pair_conf){RNIC_QP_RC, {PSN, 16, 7, retries}, 6});
		sim_post(a, sim_wr(1, RNIC_OP_SEND, 0, 100));
		run_to_the_end();
		assert_int_equal(count_sent(a, RNIC_IB_IS_SEND), retries + 1);
		expect(a, 1, RNIC_STATUS_RNR_RETRY_EXCEEDED);
	}
	begin((struct sim_conf){0}, SIM_PAIR_DEFAULTS);
	sim_post(a, sim_wr(1, RNIC_OP_SEND, 0, 100));
	while (b->link.counts[ENG_ROCE_TX_RNR_NAKS] < 50)
		assert_true(sim_run(sim, 10 * US));
	sim_post_recv(b, 2, 0, 100);
	sim_post_recv(b, 3, 0, 100);
	run_to_the_end();
	expect(a, 1, RNIC_STATUS_OK);
	expect(b, 2, RNIC_STATUS_OK);
	expect_nothing(b);
}

static bool
lose_first_pair(struct sim *unused __rte_unused, const struct sim_record *record __rte_unused,
		const struct rnic_ib_packet *packet)
{
	return rnic_ib_dest_qp(packet) != b->eng.conf.num;
}

static void
silent_peer_uses_up_the_retries(void **state __rte_unused)
{
	struct sim_pair_conf other = SIM_PAIR_DEFAULTS;
	unsigned int copies = 0;
	struct sim_qp *healthy;

	begin((struct sim_conf){0}, (struct sim_pair_conf){RNIC_QP_RC, {PSN, 16, 3, 7}});
	other.sending.psn = 0;
	healthy = sim_connect(a->node, b->node, other);
	sim->filter = lose_first_pair;
	for (uint64_t id = 1; id <= 3; id++)
		sim_post(a, sim_wr(id, RNIC_OP_WRITE, 0, 100));
	for (int i = 0; i < 10; i++) {
		sim_post(healthy, sim_wr(9, RNIC_OP_WRITE, 0, 100));
		sim_run(sim, 100 * MS);
		expect(healthy, 9, RNIC_STATUS_OK);
	}
	run_to_the_end();
	for (unsigned int i = 0; i < sim->logged; i++)
		copies += sim->log[i].psn == PSN;
	assert_int_equal(copies, 4);
	expect(a, 1, RNIC_STATUS_RETRY_EXCEEDED);
	expect(a, 2, RNIC_STATUS_FLUSHED);
	expect(a, 3, RNIC_STATUS_FLUSHED);
	assert_int_equal(a->closure.type, RNIC_EVENT_QP_ERROR);
	assert_int_equal(healthy->eng.state, ENG_QP_RUNNING);
}

static void
inject_rdma(uint8_t opcode, uint32_t psn, uint32_t offset, uint32_t total, uint32_t length)
{
	struct {
		struct rnic_reth reth;
		uint8_t payload[2048];
	} rest = {{htobe64(SIM_BASE + offset), htobe32(SIM_KEY), htobe32(total)}};

	memcpy(rest.payload, a->node->memory + offset, length);
	sim_inject(b, opcode, psn, &rest, sizeof(rest.reth) + length);
}

static void
repeated_read_leaves_a_write_undisturbed(void **state __rte_unused)
{
	begin((struct sim_conf){0}, SIM_PAIR_DEFAULTS);
	for (int i = 0; i < 2; i++) {
		inject_rdma(RNIC_IB_READ_REQUEST, PSN, 0, 3000, 0);
		inject_rdma(RNIC_IB_WRITE_FIRST, PSN + 3, 4096, 3072, 1024);
	}
	sim_inject(b, RNIC_IB_WRITE_MIDDLE, PSN + 4, a->node->memory + 5120, 1024);
	sim_inject(b, RNIC_IB_WRITE_LAST, PSN + 5, a->node->memory + 6144, 1024);
	assert_int_equal(count_sent(b, RNIC_IB_IS_READ), 6);
	for (unsigned int i = 0; i < 6; i++) {
		assert_int_equal(sent(b, RNIC_IB_IS_READ, i)->psn, PSN + i % 3);
		assert_int_equal(sent(b, RNIC_IB_IS_READ, i)->opcode,
				 RNIC_IB_READ_RESPONSE_FIRST + i % 3);
	}
	assert_int_equal(b->link.counts[ENG_ROCE_TX_NAKS], 0);
	assert_int_equal(sim->log[sim->logged - 1].psn, PSN + 5);
	expect_same(4096, 3072);
}

static void
read_outlives_an_ack_and_resumes_part_way(void **state __rte_unused)
{
	static const uint32_t resumed_at[] = {0, 0, 2, 4};

	begin((struct sim_conf){0}, SIM_PAIR_DEFAULTS);
	LOSE(b, PSN + 1, PSN + 2, PSN + 3, PSN + 4, PSN + 5, PSN + 3, PSN + 5, PSN + 5);
	sim_post(a, sim_wr(1, RNIC_OP_WRITE, 8192, 100));
	sim_post(a, sim_wr(2, RNIC_OP_READ, 0, 5000));
	sim_post(a, sim_wr(3, RNIC_OP_WRITE, 16384, 100));
	run_to_the_end();
	assert_int_equal(count_sent(a, RNIC_IB_IS_READ), RTE_DIM(resumed_at));
	for (unsigned int i = 0; i < RTE_DIM(resumed_at); i++) {
		const struct sim_record *request = sent(a, RNIC_IB_IS_READ, i);

		assert_int_equal(request->psn, PSN + 1 + resumed_at[i]);
		assert_int_equal(request->reth.addr, SIM_BASE + 1024 * resumed_at[i]);
		assert_int_equal(request->reth.length, 5000 - 1024 * resumed_at[i]);
	}
	for (uint64_t id = 1; id <= 3; id++)
		expect(a, id, RNIC_STATUS_OK);
	expect_same(0, 5000);
	expect_same(16384, 100);
}

static void
repeated_atomic_runs_once(void **state __rte_unused)
{
	struct sim_pair_conf pair = SIM_PAIR_DEFAULTS;
	struct rnic_wr second = sim_wr(2, RNIC_OP_FETCH_ADD, 8, 8);

	pair.read_depth = 2;
	begin((struct sim_conf){0}, pair);
	memcpy(b->node->memory, &(uint64_t){10}, 8);
	LOSE(b, PSN);
	second.remote_addr = SIM_BASE;
	sim_post(a, sim_wr(1, RNIC_OP_FETCH_ADD, 0, 8));
	sim_post(a, second);
	run_to_the_end();
	expect(a, 1, RNIC_STATUS_OK);
	expect(a, 2, RNIC_STATUS_OK);
	assert_memory_equal(a->node->memory, ((uint64_t[]){10, 11}), 16);
	assert_memory_equal(b->node->memory, &(uint64_t){12}, 8);
	assert_int_equal(sent(b, RNIC_IB_IS_ATOMIC, 2)->psn, PSN);
	assert_int_equal(sent(b, RNIC_IB_IS_ATOMIC, 2)->atomic_result, 10);
}

static bool
check_padding(struct sim *unused __rte_unused, const struct sim_record *record,
	      const struct rnic_ib_packet *packet)
{
	uint32_t pad = (record->flags & RNIC_BTH_PAD_MASK) >> RNIC_BTH_PAD_SHIFT;

	assert_int_equal(pad, (4 - record->length % 4) % 4);
	assert_memory_equal(packet->frame + packet->length - RNIC_ICRC_SIZE - pad, "\0\0\0", pad);
	return true;
}

static void
move_between_guards(uint32_t mtu, enum rnic_opcode opcode, uint32_t length, unsigned int packets)
{
	const struct sim_qp *source, *target;
	uint8_t expected[3 * RNIC_IB_MAX_MTU];

	begin((struct sim_conf){.mtu = mtu}, SIM_PAIR_DEFAULTS);
	sim->filter = check_padding;
	source = opcode == RNIC_OP_READ ? b : a;
	target = source->peer;
	memcpy(expected, target->node->memory, sizeof(expected));
	memcpy(expected + 33, source->node->memory + 33, length);
	sim_post_recv(b, 2, 33, length + 16);
	sim_post(a, sim_wr(1, opcode, 33, length));
	run_to_the_end();
	assert_int_equal(expect(a, 1, RNIC_STATUS_OK).length, length);
	if (opcode == RNIC_OP_SEND)
		assert_int_equal(expect(b, 2, RNIC_STATUS_OK).length, length);
	assert_int_equal(count_sent(source, RNIC_IB_HAS_PAYLOAD), packets);
	assert_int_equal(sent(source, RNIC_IB_HAS_PAYLOAD, packets - 1)->length,
			 length - (packets - 1) * mtu);
	assert_memory_equal(target->node->memory, expected, sizeof(expected));
}

static void
sizes_around_the_mtu_and_the_padding(void **state __rte_unused)
{
	for (enum rnic_opcode opcode = RNIC_OP_WRITE; opcode <= RNIC_OP_READ; opcode += 2) {
		for (uint32_t mtu = RNIC_IB_MIN_MTU; mtu <= RNIC_IB_MAX_MTU; mtu *= 2) {
			move_between_guards(mtu, opcode, mtu - 1, 1);
			move_between_guards(mtu, opcode, mtu, 1);
			move_between_guards(mtu, opcode, mtu + 1, 2);
			move_between_guards(mtu, opcode, 2 * mtu, 2);
		}
		for (uint32_t length = 0; length <= 5; length++)
			move_between_guards(1024, opcode, length, 1);
	}
}

static void
region_that_goes_during_a_message_is_left_alone(void **state __rte_unused)
{
	static const uint8_t marker[65536];

	for (enum rnic_opcode opcode = RNIC_OP_WRITE; opcode <= RNIC_OP_READ; opcode += 4) {
		begin((struct sim_conf){0}, SIM_PAIR_DEFAULTS);
		sim_post(a, sim_wr(1, opcode, 0, sizeof(marker)));
		while (b->link.counts[ENG_ROCE_RX_PACKETS] == 0)
			sim_run(sim, 100);
		eng_region_remove(&b->node->eng, SIM_KEY);
		memset(b->node->memory, 0, sizeof(marker));
		run_to_the_end();
		expect(a, 1, RNIC_STATUS_REMOTE_ACCESS);
		assert_memory_equal(b->node->memory, marker, sizeof(marker));
	}
}

static void
lost_last_packet_costs_no_timeout(void **state __rte_unused)
{
	begin((struct sim_conf){0}, SIM_PAIR_DEFAULTS);
	LOSE(a, PSN + 1, PSN + 4);
	for (uint64_t id = 1; id <= 2; id++) {
		sim_post(a, sim_wr(id, RNIC_OP_WRITE, 0, id == 1 ? 4000 : 100));
		sim_run(sim, 1 * MS);
		expect(a, id, RNIC_STATUS_OK);
	}
	assert_int_equal(a->link.counts[ENG_ROCE_RETRY_NAK], 1);
	assert_int_equal(a->link.counts[ENG_ROCE_RETRY_PROBE], 1);
	assert_int_equal(a->link.counts[ENG_ROCE_RETRY_TIMEOUT], 0);
}

static void
qps_take_turns_at_a_full_port(void **state __rte_unused)
{
	struct sim_qp *other;

	begin((struct sim_conf){0}, (struct sim_pair_conf){RNIC_QP_UC});
	other = sim_connect(a->node, b->node, SIM_PAIR_DEFAULTS);
	for (int i = 0; i < 8; i++)
		sim_post(a, sim_wr(1, RNIC_OP_WRITE, 0, SIM_MEMORY));
	sim_post(other, sim_wr(2, RNIC_OP_WRITE, 0, 65536));
	sim_run(sim, 2 * MS);
	assert_int_equal(other->eng.sq.retired, 1);
	assert_in_range(a->eng.sq.retired, 1, 7);
}

static void
uc_gives_up_a_message_with_a_gap(void **state __rte_unused)
{
	begin((struct sim_conf){0}, (struct sim_pair_conf){RNIC_QP_UC, {PSN}});
	LOSE(a, PSN + 1);
	sim_post_recv(b, 7, 0, 4096);
	sim_post_recv(b, 8, 0, 4096);
	sim_post(a, sim_wr(1, RNIC_OP_SEND_IMM, 0, 3000));
	sim_post(a, sim_wr(2, RNIC_OP_SEND_IMM, 0, 2000));
	run_to_the_end();
	expect(a, 1, RNIC_STATUS_OK);
	assert_int_equal(expect(b, 7, RNIC_STATUS_OK).imm, 2);
	expect_nothing(b);
	expect_same(0, 2000);
	assert_int_equal(count_sent(b, UINT16_MAX), 0);
}

static void
datagram_tells_who_sent_it(void **state __rte_unused)
{
	static const struct sim_conf networks[] = {
		{0}, {.ipv6 = true}, {.infiniband = true}, {.infiniband = true, .global = true}};

	for (const struct sim_conf *conf = networks; conf < networks + RTE_DIM(networks); conf++) {
		struct rnic_wr wr = sim_wr(1, RNIC_OP_SEND, RNIC_GRH_SIZE, 99);
		struct rnic_ib_template template;
		struct rnic_endpoint sender;
		struct rnic_ib_path path;
		struct rnic_wc wc;

		begin(*conf, (struct sim_pair_conf){RNIC_QP_UD});
		path = sim_path(a->node, b->node);
		rnic_ib_template_init(&template, &path, 0);
		sim_post_recv(b, 2, 0, 1024);
		for (uint32_t qkey = SIM_QKEY - 1; qkey <= SIM_QKEY; qkey++) {
			rnic_wr_set_ud(&wr, (struct rnic_ah *)&template, b->eng.conf.num, qkey);
			sim_post(a, wr);
		}
		run_to_the_end();
		assert_int_equal(b->node->wire.port.drops[ENG_ROCE_DROP_QKEY], 1);
		wc = expect(b, 2, RNIC_STATUS_OK);
		assert_int_equal(wc.length, RNIC_GRH_SIZE + 99);
		expect_same(RNIC_GRH_SIZE, 99);
		rnic_endpoint_from_wc(&wc, b->node->memory, &sender);
		assert_int_equal(sender.qp_num, a->eng.conf.num);
		assert_int_equal(sender.lid, conf->infiniband ? path.src_lid : 0);
		assert_int_equal(wc.sl, conf->infiniband ? path.sl : 0);
		if (conf->infiniband && !conf->global)
			assert_int_equal(wc.flags, 0);
		else
			assert_memory_equal(sender.gid, path.src.ip, sizeof(sender.gid));
	}
}

static void
invalid_request_gets_a_nak_and_closes_the_qp(void **state __rte_unused)
{
	static const struct {
		uint8_t opcode;
		uint32_t total, length;
	} requests[] = {
		{RNIC_IB_WRITE_ONLY, 8, 12},
		{RNIC_IB_WRITE_ONLY, 16, 12},
		{RNIC_IB_WRITE_ONLY, 1028, 1028},
		{RNIC_IB_WRITE_FIRST, 4096, 512},
		{RNIC_IB_WRITE_FIRST, 1024, 1024},
		{RNIC_IB_WRITE_LAST, 0, 0},
		{RNIC_IB_READ_REQUEST, 8, 4},
		{RNIC_IB_READ_REQUEST, 0x80000001, 0},
		{0x1f, 0, 0},
	};
	uint8_t before[4096];

	sim_fill(before, sizeof(before), 2);
	for (unsigned int i = 0; i < RTE_DIM(requests); i++) {
		begin((struct sim_conf){0}, SIM_PAIR_DEFAULTS);
		inject_rdma(requests[i].opcode, PSN, 0, requests[i].total, requests[i].length);
		assert_int_equal(sim->logged, 1);
		assert_int_equal(sim->log[0].syndrome, RNIC_AETH_NAK_INVALID);
		assert_int_equal(sim->log[0].psn, PSN);
		assert_int_equal(b->eng.state, ENG_QP_CLOSED);
		assert_memory_equal(b->node->memory, before, sizeof(before));
	}
}

static void
stray_packets_are_counted_and_change_nothing(void **state __rte_unused)
{
	const uint64_t *drops;

	begin((struct sim_conf){0}, SIM_PAIR_DEFAULTS);
	drops = b->node->wire.port.drops;
	sim_inject(b, RNIC_IB_WRITE_ONLY, PSN, "shor", 4);
	sim_inject(b, RNIC_IB_SEND_ONLY, PSN, "odd", 3);
	assert_int_equal(drops[ENG_ROCE_DROP_MALFORMED], 2);
	sim_inject(b, RNIC_IB_UC | RNIC_IB_SEND_ONLY, PSN, "", 0);
	assert_int_equal(drops[ENG_ROCE_DROP_OPCODE], 1);
	sim_inject(b, RNIC_IB_ACK, PSN, "\x62\0\0", 4);
	assert_int_equal(drops[ENG_ROCE_DROP_SEQUENCE], 1);
	b->link.pkey = 0x8001;
	sim_inject(b, RNIC_IB_SEND_ONLY, PSN, "", 0);
	assert_int_equal(drops[ENG_ROCE_DROP_PKEY], 1);
	b->peer = b;
	sim_inject(b, RNIC_IB_SEND_ONLY, PSN, "", 0);
	assert_int_equal(drops[ENG_ROCE_DROP_SENDER], 1);
	assert_int_equal(sim->logged, 0);
	assert_int_equal(b->eng.state, ENG_QP_RUNNING);
}

static void
send_with_invalidate_removes_the_region(void **state __rte_unused)
{
	struct rnic_wr wr = sim_wr(1, (enum rnic_opcode)ENG_OP_SEND_INV, 0, 3000);

	begin((struct sim_conf){0}, SIM_PAIR_DEFAULTS);
	wr.imm = SIM_KEY;
	sim_post_recv(b, 2, 0, 3000);
	sim_post(a, wr);
	run_to_the_end();
	expect(a, 1, RNIC_STATUS_OK);
	assert_int_equal(expect(b, 2, RNIC_STATUS_OK).imm, SIM_KEY);
	expect_same(0, 3000);
	assert_null(eng_region_find(&b->node->eng, SIM_KEY));
}

static void
qp_that_leaves_an_srq_returns_its_half_used_buffer(void **state __rte_unused)
{
	struct sim_pair_conf pair = SIM_PAIR_DEFAULTS;
	struct sim_qp *survivor;
	struct eng_rq srq;

	assert_int_equal(eng_rq_init(&srq, 8, 1), 0);
	pair.srq = &srq;
	begin((struct sim_conf){0}, pair);
	survivor = sim_connect(sim->nodes[0], sim->nodes[1], pair);
	for (uint32_t i = 0; i < 8; i++)
		assert_int_equal(
			eng_srq_post(&srq, &(struct rnic_recv_wr){i, {sim_buf(2048 * i, 2048)}}, 1),
			1);
	sim_inject(b, RNIC_IB_SEND_FIRST, PSN, a->node->memory, 1024);
	expect_nothing(b);
	eng_qp_close(&b->eng, &(struct eng_closure){RNIC_EVENT_DISCONNECTED});
	assert_int_equal(b->last_wqes, 1);
	assert_int_equal(expect(b, 0, RNIC_STATUS_FLUSHED).qp_num, b->eng.conf.num);
	sim_inject(b, RNIC_IB_SEND_LAST, PSN + 1, a->node->memory, 1024);
	for (uint32_t i = 1; i < 8; i++)
		sim_post(survivor, sim_wr(i, RNIC_OP_SEND, 2048 * i, 2048));
	run_to_the_end();
	for (uint32_t i = 1; i < 8; i++)
		assert_int_equal(expect(b, i, RNIC_STATUS_OK).qp_num, survivor->peer->eng.conf.num);
	expect_nothing(b);
	expect_same(2048, 7 * 2048);
	assert_true(b->last_wqes == 1 && survivor->peer->last_wqes == 0);
	finish(NULL);
	eng_rq_fini(&srq);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(psn_wraps),
		cmocka_unit_test(ack_timer_does_not_cut_an_rnr_wait_short),
		cmocka_unit_test(rnr_retries_are_counted),
		cmocka_unit_test(silent_peer_uses_up_the_retries),
		cmocka_unit_test(repeated_read_leaves_a_write_undisturbed),
		cmocka_unit_test(read_outlives_an_ack_and_resumes_part_way),
		cmocka_unit_test(repeated_atomic_runs_once),
		cmocka_unit_test(sizes_around_the_mtu_and_the_padding),
		cmocka_unit_test(region_that_goes_during_a_message_is_left_alone),
		cmocka_unit_test(lost_last_packet_costs_no_timeout),
		cmocka_unit_test(qps_take_turns_at_a_full_port),
		cmocka_unit_test(uc_gives_up_a_message_with_a_gap),
		cmocka_unit_test(datagram_tells_who_sent_it),
		cmocka_unit_test(invalid_request_gets_a_nak_and_closes_the_qp),
		cmocka_unit_test(stray_packets_are_counted_and_change_nothing),
		cmocka_unit_test(send_with_invalidate_removes_the_region),
		cmocka_unit_test(qp_that_leaves_an_srq_returns_its_half_used_buffer),
	};

	return cmocka_run_group_tests(tests, NULL, finish);
}
