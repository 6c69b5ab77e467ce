/* SPDX-License-Identifier: BSD-3-Clause
 * The mthca PMD on emulated cards: starting, device arguments, limits, and cards that fail.
 */

#include <signal.h>

#include <rte_common.h>

#include "on_card.h"
#include "rnic_driver.h"

#define MODEL "infinihost"
#define QUICK "reset=pci" /* the chip's own takes a second */

static struct rnic_qp *
new_qp(struct rnic_dev *dev)
{
	struct rnic_qp_conf conf;
	struct rnic_pd *pd;
	struct rnic_cq *cq;
	struct rnic_qp *qp;

	assert_int_equal(rnic_pd_create(dev, &pd), 0);
	assert_int_equal(rnic_cq_create(dev, NULL, &cq), 0);
	conf = rnic_qp_defaults(cq);
	assert_int_equal(rnic_qp_create(pd, &conf, &qp), 0);
	return qp;
}

static void
two_cards_connect_after_either_reset(void **state __rte_unused)
{
	struct card one, other;

	card_start(&one, MODEL);
	card_start(&other, MODEL);
	assert_int_equal(card_open(&one, "port=1"), 0);
	for (int again = 0; again < 2; again++) {
		assert_int_equal(card_open(&other, QUICK), 0);
		assert_true(run_session(one.dev, other.dev) && run_session(other.dev, one.dev));
		card_close(&other);
	}
	assert_true(card_stop(&one));
	assert_true(card_stop(&other));
}

static void
wrong_arguments_name_their_cure(void **state __rte_unused)
{
	struct rnic_dev_info info = {sizeof(info)};
	struct rnic_conn_param param = rnic_conn_defaults();
	struct rnic_endpoint own;
	struct rnic_qp *qp;
	struct card card;

	card_start(&card, MODEL);
	assert_fails(card_open(&card, QUICK ",port=2"), EINVAL, "the card has 1");
	assert_fails(card_open(&card, "port=0"), EINVAL, "port");
	assert_fails(card_open(&card, "reset=never"), EINVAL, "chip");
	assert_int_equal(card_open(&card, QUICK), 0);
	assert_int_equal(rnic_dev_info(card.dev, &info), 0);
	qp = new_qp(card.dev);
	assert_int_equal(rnic_qp_endpoint(qp, &own), 0);

	param.initiator_depth = info.max_initiator_depth + 1;
	assert_fails(rnic_connect_endpoint(qp, &own, &param), EINVAL, "initiator_depth");
	param.initiator_depth = info.max_initiator_depth;
	param.responder_depth = info.max_responder_depth + 1;
	assert_fails(rnic_connect_endpoint(qp, &own, &param), EINVAL, "responder_depth");
	param.responder_depth = info.max_responder_depth;
	assert_int_equal(rnic_connect_endpoint(qp, &own, &param), 0);
	assert_true(card_stop(&card));
}

static void
a_port_with_no_manager_says_so(void **state __rte_unused)
{
	struct rnic_dev_info info = {sizeof(info)};
	struct rnic_endpoint own;
	struct rnic_qp *qp;
	struct card card;

	card_start(&card, MODEL " --wait-for-sm");
	assert_int_equal(card_open(&card, QUICK), 0);
	assert_int_equal(rnic_dev_info(card.dev, &info), 0);
	assert_false(info.link_up);
	qp = new_qp(card.dev);
	assert_int_equal(rnic_qp_endpoint(qp, &own), 0);
	assert_fails(rnic_connect_endpoint(qp, &own, NULL), EINVAL, "subnet manager");
	assert_true(card_stop(&card));
}

/* The device has no function, so the driver must say this before it touches one. */
static void
other_infinihosts_are_told_apart(void **state __rte_unused)
{
	extern const struct rnic_driver rnic_mthca_driver;
	unsigned int refused = 0;

	for (const struct rnic_pci_id *id = rnic_mthca_driver.pci_ids; id->vendor; id++) {
		struct rnic_dev *dev;

		if (id->first_device == 0x6282)
			continue;
		dev = test_calloc(1, rnic_mthca_driver.dev_size + RTE_CACHE_LINE_SIZE);
		RTE_PTR_ALIGN(dev, RTE_CACHE_LINE_SIZE)->pci_id = id;
		assert_fails(rnic_mthca_driver.probe(RTE_PTR_ALIGN(dev, RTE_CACHE_LINE_SIZE), NULL),
			     ENOTSUP, "only the mem-free InfiniHost III Ex");
		test_free(dev);
		refused++;
	}
	assert_int_equal(refused, 8);
}

static void
silent_firmware_has_its_own_message(void **state __rte_unused)
{
	struct card card;

	card_start(&card, MODEL " --inject timeout@command:1");
	assert_fails(card_open(&card, QUICK ",fw_timeout_ms=100"), ETIMEDOUT,
		     "the firmware did not answer QUERY_FW within 100 ms; power-cycle");
	assert_true(card_stop(&card));
}

static void
a_card_that_goes_away_is_reported(void **state __rte_unused)
{
	struct card card;

	card_start(&card, MODEL);
	assert_int_equal(card_open(&card, QUICK), 0);
	assert_int_equal(kill(card.pid, SIGKILL), 0);
	expect_event(&card, RNIC_EVENT_DEVICE_FATAL, "the card");
	card_stop(&card);
}

static void
a_refused_query_does_not_keep_the_link_down(void **state __rte_unused)
{
	link_returns_despite_a_refusal(MODEL, QUICK);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(two_cards_connect_after_either_reset),
		cmocka_unit_test(wrong_arguments_name_their_cure),
		cmocka_unit_test(a_port_with_no_manager_says_so),
		cmocka_unit_test(other_infinihosts_are_told_apart),
		cmocka_unit_test(silent_firmware_has_its_own_message),
		cmocka_unit_test(a_card_that_goes_away_is_reported),
		cmocka_unit_test(a_refused_query_does_not_keep_the_link_down),
	};

	return cmocka_run_group_tests(tests, cards_set_up, cards_tear_down);
}
