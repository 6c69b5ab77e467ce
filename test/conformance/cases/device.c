/* SPDX-License-Identifier: BSD-3-Clause
 * What a device says of itself, and the lives of its objects.
 */

#include <unistd.h>

#include "cases.h"

#define MAX_COUNTERS 256

static void
limits_are_sane(void)
{
	for (int side = 0; side < SIDES; side++) {
		const struct rnic_dev_info *info = &suite.info[side];

		CHECK(rnic_dev_find(info->name) == suite.dev[side]);
		CHECK(info->driver[0] != '\0' && info->model[0] != '\0');
		CHECK(info->caps & RNIC_CAP_RC);
		CHECK(info->caps & (RNIC_CAP_CONNECT | RNIC_CAP_CONNECT_ENDPOINT));
		CHECK(info->max_qps >= 2 && info->max_cqs >= 2 && info->max_mrs >= 2);
		CHECK(info->max_send_sge >= 1 && info->max_recv_sge >= 1);
		CHECK(info->max_cq_depth >= MAX(info->max_send_depth, info->max_recv_depth));
		CHECK(info->max_message >= MIB && info->max_mr_length >= MIB);
		CHECK(info->max_private_data <= RNIC_MAX_PRIVATE_DATA);
		CHECK(info->mtu >= 256);
		if (info->caps & RNIC_CAP_READ) {
			CHECK(info->max_read_sge >= 1 && info->max_read_sge <= info->max_send_sge);
			CHECK(info->max_initiator_depth >= 1 && info->max_responder_depth >= 1);
		}
		CHECK(!(info->caps & RNIC_CAP_SRQ) || info->max_srq_depth >= 1);
		CHECK(!(info->caps & RNIC_CAP_SRQ_LIMIT) || (info->caps & RNIC_CAP_SRQ));
		CHECK(!(info->caps & RNIC_CAP_SOLICITED) || (info->caps & RNIC_CAP_CQ_WAKEUP));
	}
}

static void
check_counters(const struct rnic_counter *counters, int count)
{
	CHECK(count >= 0 && count <= MAX_COUNTERS);
	for (int i = 0; i < count; i++) {
		CHECK(counters[i].name != NULL && counters[i].name[0] != '\0');
		for (int j = 0; j < i; j++)
			if (strcmp(counters[i].name, counters[j].name) == 0)
				FAIL("two counters are named %s", counters[i].name);
	}
}

static void
counters_have_names(void)
{
	struct rnic_counter counters[MAX_COUNTERS];
	struct pair p = connected_pair(NULL);
	int count;

	expect_working(p);
	count = rnic_dev_counters(suite.dev[SIDE_A], counters, MAX_COUNTERS);
	check_counters(counters, count);
	CHECK_EQ(rnic_dev_counters(suite.dev[SIDE_A], NULL, 0), count);
	count = rnic_qp_counters(p.a->qp, counters, MAX_COUNTERS);
	check_counters(counters, count);
	CHECK_EQ(rnic_qp_counters(p.a->qp, NULL, 0), count);
}

static void
objects_in_use_stay(void)
{
	struct pair p = connected_pair(&(struct setup){.two_cqs = true});
	struct rnic_pd *pd = new_pd(SIDE_A);
	const struct rnic_mr *mr = new_mr(pd, p.a->buf, 1, 0);

	REFUSED(rnic_cq_destroy(p.a->cq), EBUSY);
	REFUSED(rnic_cq_destroy(p.a->recv_cq), EBUSY);
	REFUSED(rnic_pd_destroy(p.a->pd), EBUSY);
	REFUSED(rnic_pd_destroy(pd), EBUSY);
	release(mr);
	release(pd);
	expect_working(p);
}

static void
expect_qp_refused(const struct end *end, struct rnic_qp_conf conf)
{
	struct rnic_qp *qp;
	int result = rnic_qp_create(end->pd, &conf, &qp);

	if (result == 0)
		rnic_qp_destroy(qp);
	REFUSED(result, 0);
}

static void
sizes_past_limits_are_refused(void)
{
	const struct rnic_dev_info *info = &suite.info[SIDE_A];
	struct end *end = new_end(SIDE_A, &(struct setup){.cq_depth = 512});
	struct rnic_cq_conf cq_conf = rnic_cq_defaults();
	struct rnic_qp_conf conf;
	struct rnic_cq *cq;
	const struct {
		const char *name;
		uint32_t *member;
		uint32_t limit;
	} sizes[] = {
		{"send_depth", &conf.send_depth, info->max_send_depth},
		{"recv_depth", &conf.recv_depth, info->max_recv_depth},
		{"max_send_sge", &conf.max_send_sge, info->max_send_sge},
		{"max_recv_sge", &conf.max_recv_sge, info->max_recv_sge},
		{"max_inline", &conf.max_inline, info->max_inline},
	};

	for (size_t i = 0; i < COUNT_OF(sizes); i++) {
		step("%s", sizes[i].name);
		conf = rnic_qp_defaults(end->cq);
		*sizes[i].member = sizes[i].limit + 1;
		expect_qp_refused(end, conf);
	}
	step("CQ depth");
	cq_conf.depth = info->max_cq_depth + 1;
	REFUSED(rnic_cq_create(suite.dev[SIDE_A], &cq_conf, &cq), 0);
}

static void
missing_features_are_refused(void)
{
	const uint64_t missing = ~suite.info[SIDE_A].caps;
	struct pair p = connected_pair(NULL);
	struct end *idle = new_end(SIDE_A, &(struct setup){.cq_depth = 512});
	struct rnic_qp_conf conf = rnic_qp_defaults(idle->cq);
	struct rnic_endpoint endpoint = {0};
	struct rnic_listener *listener;
	struct rnic_srq *srq;

	for (int opcode = 0; opcode <= RNIC_OP_FETCH_ADD; opcode++)
		if (missing & cap_of(opcode))
			expect_post_refused(p.a, request(p.a, opcode, 1, 0, 8), EINVAL);
	for (conf.type = RNIC_QP_UC; conf.type <= RNIC_QP_UD; conf.type++)
		if (missing & (conf.type == RNIC_QP_UC ? RNIC_CAP_UC : RNIC_CAP_UD))
			expect_qp_refused(idle, conf);
	if (missing & RNIC_CAP_SRQ)
		REFUSED(rnic_srq_create(idle->pd, NULL, &srq), 0);
	if (missing & RNIC_CAP_CQ_WAKEUP)
		REFUSED(rnic_cq_arm(idle->cq, 0), 0);
	if (missing & RNIC_CAP_SOLICITED)
		REFUSED(rnic_cq_arm(idle->cq, 1), 0);
	if (missing & RNIC_CAP_CONNECT)
		REFUSED(rnic_listen(suite.dev[SIDE_A], ":0", NULL, &listener), 0);
	if (missing & RNIC_CAP_CONNECT_ENDPOINT)
		REFUSED(rnic_connect_endpoint(idle->qp, &endpoint, NULL), 0);
	expect_working(p);
}

static void
allocated_memory_is_zeroed(void)
{
	static const size_t lengths[] = {1, 4097, 2 * MIB + 1};

	for (size_t i = 0; i < COUNT_OF(lengths); i++) {
		uint8_t *memory = rnic_mem_alloc(suite.dev[SIDE_A], lengths[i]);
		bool aligned = (uintptr_t)memory % getpagesize() == 0;
		uint8_t bits = 0;

		CHECK(memory != NULL);
		for (size_t j = 0; j < lengths[i]; j++)
			bits |= memory[j];
		memset(memory, GUARD, lengths[i]);
		rnic_mem_free(memory);
		CHECK(aligned);
		CHECK_EQ(bits, 0);
	}
}

static void
objects_can_be_made_again(void)
{
	struct pair keeper = connected_pair(&(struct setup){.cq_depth = 4 * DEFAULT_DEPTH});

	for (uint32_t round = 0; round < effort(40, 4); round++) {
		struct pair p = {
			new_end(SIDE_A, &(struct setup){.sibling = keeper.a, .cq = keeper.a->cq}),
			new_end(SIDE_B, &(struct setup){.sibling = keeper.b, .cq = keeper.b->cq}),
		};

		step("round %u", round);
		connect_pair(p);
		expect_working(p);
		post_recv(p.a, 1, buf_at(p.a, 0, 8));
		post_recv(p.b, 1, buf_at(p.b, 0, 8));
		release(round % 2 ? p.a : p.b);
		release(round % 2 ? p.b : p.a);
	}
	expect_working(keeper);
}

static int
close_file(void *file)
{
	return fclose(file) == 0 ? 0 : -errno;
}

static void
expect_dump(const struct end *end, FILE *out)
{
	long before = ftell(out);

	rnic_qp_dump(end->qp, out);
	CHECK(ftell(out) > before);
}

static void
dump_works_in_every_state(void)
{
	struct pair p = idle_pair(NULL);
	FILE *out = fmemopen(NULL, MIB, "w+");

	CHECK(out != NULL);
	own(out, close_file);
	post_recv(p.a, 1, buf_at(p.a, 0, 8));
	expect_dump(p.a, out);
	connect_pair(p);
	post(p.a, request(p.a, RNIC_OP_WRITE, 2, 0, 8));
	expect_dump(p.a, out);
	expect_sent(p.a, 2, RNIC_OP_WRITE);
	OK(rnic_qp_drain(p.a->qp));
	expect_dump(p.a, out);
}

static void
exchange_on_thread(void *shared, unsigned int index)
{
	struct pair p = ((struct pair *)shared)[index];

	for (uint32_t round = 0; round < effort(100, 5); round++) {
		const struct rnic_mr *mr;

		OK(rnic_mr_reg(p.a->pd, p.a->buf + round, 1, ACCESS_ALL, &mr));
		OK(rnic_mr_dereg(mr));
		expect_working(p);
	}
}

static void
threads_share_a_device(void)
{
	struct pair pairs[3];

	for (size_t i = 0; i < COUNT_OF(pairs); i++)
		pairs[i] = connected_pair(NULL);
	run_threads(exchange_on_thread, pairs, COUNT_OF(pairs));
}

const struct test_case device_cases[] = {
	{"limits", "The limits and capabilities agree with each other", limits_are_sane},
	{"counters", "Counters have distinct names", counters_have_names},
	{"busy", "An object in use cannot be destroyed", objects_in_use_stay},
	{"past_limits", "A size past its limit is refused, not shrunk",
	 sizes_past_limits_are_refused},
	{"missing_features", "What the device lacks is refused", missing_features_are_refused},
	{"mem_alloc", "rnic_mem_alloc() gives zeroed, aligned memory", allocated_memory_is_zeroed},
	{"churn", "QPs come and go on a CQ, and give their room back", objects_can_be_made_again},
	{"dump", "A QP can be dumped in every state", dump_works_in_every_state},
	{"threads", "Threads with their own CQs share a device", threads_share_a_device},
	{0},
};
