/* SPDX-License-Identifier: BSD-3-Clause
 * The engine's core, with no link.
 */

#include <stdlib.h>

#include <rte_common.h>

#include "check.h"
#include "engine/link.h"

#define QPS   5
#define DEPTH 24

static struct eng eng;
static struct eng_worker worker;
static struct eng_cq cq;
static struct eng_qp qps[QPS];

static void
create_qp(uint32_t num)
{
	const struct eng_qp_conf conf = {&worker, &cq, &cq, .num = num};

	assert_int_equal(eng_qp_init(&eng, &qps[num], &conf), 0);
}

/* The model is a plain list. The ring's positions pass 2^32 on the way. */
static void
destroying_a_qp_takes_only_its_completions(void **state __rte_unused)
{
	struct rnic_wc model[DEPTH], wc[DEPTH];
	unsigned int seed = 1, count = 0;

	eng_worker_init(&worker);
	assert_int_equal(eng_cq_init(&cq, DEPTH), 0);
	cq.head = cq.tail = UINT32_MAX - 1000;
	for (uint32_t num = 0; num < QPS; num++)
		create_qp(num);
	for (uint64_t id = 0; id < 100000; id++) {
		uint32_t num = rand_r(&seed) % QPS, choice = rand_r(&seed) % 10, kept = 0;

		if (choice == 0) {
			eng_qp_fini(&qps[num]);
			create_qp(num);
			for (unsigned int i = 0; i < count; i++)
				if (model[i].qp_num != num)
					model[kept++] = model[i];
			count = kept;
		} else if (choice == 1) {
			uint16_t got = eng_cq_poll(&cq, wc, (uint16_t)(2 * num));

			assert_int_equal(got, RTE_MIN(2 * num, count));
			assert_memory_equal(wc, model, got * sizeof(*wc));
			count -= got;
			memmove(model, model + got, count * sizeof(*model));
		} else if (eng_cq_has_room(&cq)) {
			model[count] = (struct rnic_wc){id, num};
			eng_cq_push(&cq, &qps[num], &model[count++]);
		}
		assert_int_equal(count == 0, cq.head == cq.tail);
	}
	for (uint32_t num = 0; num < QPS; num++)
		eng_qp_fini(&qps[num]);
	eng_cq_fini(&cq);
}

static void
streaming_copies_exactly_at_any_alignment(void **state __rte_unused)
{
	uint8_t from[400], to[500], right[sizeof(to)];

	for (size_t i = 0; i < sizeof(from); i++)
		from[i] = (uint8_t)(i % 251 + 1);
	for (size_t offset = 0; offset < 70; offset++) {
		for (size_t length = RTE_CACHE_LINE_SIZE; length < 300; length++) {
			memset(to, 0, sizeof(to));
			memset(right, 0, sizeof(right));
			memcpy(right + offset, from + offset / 3, length);
			eng_stream(to + offset, from + offset / 3, length);
			assert_memory_equal(to, right, sizeof(to));
		}
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(destroying_a_qp_takes_only_its_completions),
		cmocka_unit_test(streaming_copies_exactly_at_any_alignment),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
