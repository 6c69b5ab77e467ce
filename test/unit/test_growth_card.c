/* SPDX-License-Identifier: BSD-3-Clause
 * Ten times the regions, CQs, QPs and connections take at most twelve times the commands and
 * memory.
 *
 *   test_growth_card [FEW [PATTERN]]
 */

#include <stdlib.h>

#include <rte_common.h>

#include "holdings.h"
#include "on_card.h"

struct model {
	const char *name, *args;
	const char *counter; /* of commands */
};

struct cost {
	uint64_t commands;
	struct holdings held;
};

static unsigned int few = 30;

/* Two QPs that share a CQ of their own, each with a receive that only closing will complete. */
static void
add_connection(struct rnic_dev *dev, struct rnic_pd *pd)
{
	static uint8_t bytes[64];
	struct rnic_cq_conf cq_conf = rnic_cq_defaults();
	const struct rnic_mr *mr;
	struct rnic_qp_conf conf;
	struct rnic_qp *qps[2];
	struct rnic_recv_wr wr;
	struct rnic_cq *cq;

	cq_conf.depth = 8;
	assert_int_equal(rnic_mr_reg(pd, bytes, sizeof(bytes), RNIC_ACCESS_LOCAL_WRITE, &mr), 0);
	assert_int_equal(rnic_cq_create(dev, &cq_conf, &cq), 0);
	conf = rnic_qp_defaults(cq);
	conf.send_depth = conf.recv_depth = 2;
	rnic_prep_recv(&wr, 0, rnic_buf(mr, bytes, sizeof(bytes)));
	for (size_t i = 0; i < RTE_DIM(qps); i++) {
		assert_int_equal(rnic_qp_create(pd, &conf, &qps[i]), 0);
		assert_int_equal(rnic_recv_burst(qps[i], &wr, 1), 1);
	}
	assert_int_equal(connect_qps(qps[0], qps[1], dev), 0);
}

static struct cost
cost_so_far(const struct card *card, const struct model *model)
{
	return (struct cost){card_counter(card, model->counter), count_holdings()};
}

#define assert_linear(member) \
	assert_in_range(end.member - start.member, 0, 12 * (tenth.member - start.member))

static void
costs_grow_with_the_objects(void **state)
{
	const struct model *model = *state;
	struct cost start, tenth = {0}, end;
	struct rnic_pd *pd;
	struct card card;

	card_start(&card, "%s", model->name);
	assert_int_equal(card_open(&card, model->args), 0);
	assert_int_equal(rnic_pd_create(card.dev, &pd), 0);
	start = cost_so_far(&card, model);
	for (unsigned int count = 1; count <= 10 * few; count++) {
		add_connection(card.dev, pd);
		if (count == few)
			tenth = cost_so_far(&card, model);
	}
	end = cost_so_far(&card, model);
	assert_linear(commands);
	assert_linear(held.heap_bytes);
	assert_linear(held.rings);
	assert_linear(held.dma_maps);
	assert_int_equal(end.held.descriptors, start.held.descriptors);
	assert_true(card_stop(&card));
}

int
main(int argc, char **argv)
{
	static struct model t6 = {"t6", "ip=192.0.2.1/24", "work_requests"},
			    x722 = {"x722", "ip=192.0.2.1/24", "commands"},
			    infinihost = {"infinihost", "reset=pci", "commands"};
	const struct CMUnitTest tests[] = {
		{t6.name, costs_grow_with_the_objects, .initial_state = &t6},
		{x722.name, costs_grow_with_the_objects, .initial_state = &x722},
		{infinihost.name, costs_grow_with_the_objects, .initial_state = &infinihost},
	};

	if (argc > 1) {
		few = strtoul(argv[1], NULL, 10);
		cmocka_set_test_filter(argv[2]);
	}
	return cmocka_run_group_tests(tests, cards_set_up, cards_tear_down);
}
