/* SPDX-License-Identifier: BSD-3-Clause
 * The limits that the ibverbs driver finds by trying. The verbs layer stands in for a provider.
 */

#include <errno.h>

#include <infiniband/verbs.h>
#include <rte_common.h>

#include "check.h"

static uint32_t provider_inline;

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's names */
__typeof__(ibv_create_qp) __real_ibv_create_qp, __wrap_ibv_create_qp;

struct ibv_qp *
__wrap_ibv_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *attr)
{
	if (attr->cap.max_inline_data <= provider_inline)
		return __real_ibv_create_qp(pd, attr);
	errno = EINVAL;
	return NULL;
}
/* NOLINTEND(bugprone-reserved-identifier) */

static void
the_inline_limit_is_found_to_the_byte(void **state __rte_unused)
{
	static const uint32_t limits[] = {0, 1, 48, 101, 280, 511, 512, 1000};

	for (size_t i = 0; i < RTE_DIM(limits); i++) {
		struct rnic_dev_info info = {sizeof(info)};
		struct rnic_dev *dev;

		provider_inline = limits[i];
		assert_int_equal(rnic_dev_probe("rnic_ibverbs0,ip=127.0.0.1", &dev), 0);
		assert_int_equal(rnic_dev_info(dev, &info), 0);
		assert_int_equal(info.max_inline, RTE_MIN(limits[i], 512U));
		rnic_dev_close(dev);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_inline_limit_is_found_to_the_byte),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
