/* SPDX-License-Identifier: BSD-3-Clause
 * The irdma PMD on emulated cards: each device argument, bad DDP packages, and cards that fail.
 */

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include <rte_common.h>

#include "on_card.h"

#define IP                 "ip=192.0.2.1/24"
#define HANDSHAKE_SEGMENTS 12 /* of connecting and of accepting */
#define PACKAGE_SIZE       8260

static char package[] = "/tmp/rnic-ddp-XXXXXX";
static char usual[128]; /* arguments */

static int
set_up(void **state)
{
	struct card card;

	if (close(mkstemp(package)) != 0 || cards_set_up(state) != 0)
		return -1;
	snprintf(usual, sizeof(usual), IP ",qps=16,ddp=%s", package);
	card_start(&card, "e810 --write-ddp %s", package);
	return !card_stop(&card);
}

static int
tear_down(void **state)
{
	unlink(package);
	return cards_tear_down(state);
}

static int
open_with(struct card *card, const char *args)
{
	char all[200];

	snprintf(all, sizeof(all), "%s,ddp=%s", args, package);
	return card_open(card, all);
}

static void
a_card_opens_twice(void **state __rte_unused)
{
	struct card card;

	card_start(&card, "e810");
	assert_int_equal(open_with(&card, IP), 0);
	assert_true(run_session(card.dev, card.dev));
	assert_int_equal(card_counter(&card, "mads_dropped"), 0);
	assert_int_equal(card_counter(&card, "async_events"), 0);
	card_close(&card);
	assert_int_equal(card_open(&card, usual), 0);
	assert_true(run_session(card.dev, card.dev));
	assert_true(card_stop(&card));
}

static void
two_cards_connect_with_each_setting(void **state __rte_unused)
{
	static const char *const settings[][2] = {
		{"ip=192.0.2.1,page_lists=on", "ip=192.0.2.2,qps=1"},
		{"ip=192.0.2.1,vlan=7,dscp=46,mtu=9000", "ip=192.0.2.2,vlan=7,mtu=9000"},
		{"ip=192.0.2.1,pfc=3,dcqcn=on", "ip=192.0.2.2,pfc=3,dscp=26,dcqcn=ON"},
		{"ip=192.0.2.1,pfc=5,vlan=9", "ip=192.0.2.2,pfc=5,vlan=9"},
		{"ip=2001:db8::1", "ip=2001:db8::2"},
	};
	char common[64];

	snprintf(common, sizeof(common), ",ddp=%s", package);
	connect_with_each_setting("e810", "e810", settings, RTE_DIM(settings), common);
}

static void
an_x722_connects_with_each_setting(void **state __rte_unused)
{
	static const char *const settings[][2] = {
		{"ip=192.0.2.1,page_lists=on,qps=1", "ip=192.0.2.2"},
		{"ip=192.0.2.1,qps=16,vlan=7,dscp=46,mtu=9000", "ip=192.0.2.2,vlan=7,mtu=9000"},
		{"ip=192.0.2.1,qps=16,mpa=1", "ip=192.0.2.2,mpa=1"},
		{"ip=192.0.2.1,qps=16", "ip=192.0.2.2,mtu=9000"},
		{"ip=2001:db8::1,qps=16", "ip=2001:db8::2"},
	};

	connect_with_each_setting("x722", "x722", settings, RTE_DIM(settings), "");
	connect_with_each_setting("x722", "t6", settings, RTE_DIM(settings), "");
}

/* Runs a session each way between an X722 with those options and a T6. */
static uint64_t
count_on_x722(const char *options, const char *counter)
{
	struct card x722, t6;
	uint64_t count;

	card_start(&x722, "x722 %s", options);
	card_start(&t6, "t6");
	assert_int_equal(card_open(&x722, IP ",qps=16"), 0);
	assert_int_equal(card_open(&t6, "ip=192.0.2.2"), 0);
	if (!run_session(x722.dev, t6.dev) || !run_session(t6.dev, x722.dev))
		fail_msg("with %s", options);
	count = card_counter(&x722, counter);
	assert_true(card_stop(&x722));
	assert_true(card_stop(&t6));
	return count;
}

/* Single bytes fill the IEQ many times over. */
static void
an_x722_puts_split_fpdus_together(void **state __rte_unused)
{
	assert_true(count_on_x722("--split 1", "segments_reassembled") >
		    5 * (uint64_t)SESSION_MESSAGE);
	assert_true(count_on_x722("--split 1000", "segments_reassembled") > 0);
}

static void
an_x722_connects_whichever_segment_is_lost(void **state __rte_unused)
{
	uint64_t resent = 0;

	for (int lost = 1; lost <= HANDSHAKE_SEGMENTS; lost++) {
		char options[32];

		snprintf(options, sizeof(options), "--drop %d", lost);
		resent += count_on_x722(options, "segments_resent");
	}
	assert_true(resent > 0);
}

/* The second round would run out if the first had kept keys. */
static void
an_x722_has_two_keys_for_each_of_its_regions(void **state __rte_unused)
{
	static const struct rnic_mr *mrs[256];
	static uint8_t bytes[2 * 4096];
	struct rnic_dev_info info = {sizeof(info)};
	struct rnic_pd *pd;
	struct card card;

	card_start(&card, "x722");
	assert_int_equal(card_open(&card, IP ",qps=1,page_lists=on"), 0);
	assert_int_equal(rnic_dev_info(card.dev, &info), 0);
	assert_in_range(info.max_mrs, 31, RTE_DIM(mrs));
	assert_int_equal(rnic_pd_create(card.dev, &pd), 0);
	for (int round = 0; round < 2; round++) {
		for (uint32_t i = 0; i < info.max_mrs; i++) {
			assert_int_equal(rnic_mr_reg(pd, bytes, sizeof(bytes),
						     RNIC_ACCESS_LOCAL_WRITE, &mrs[i]),
					 0);
			assert_int_not_equal(mrs[i]->lkey, mrs[i]->rkey);
		}
		assert_int_equal(rnic_mr_rebind(mrs[0], bytes, 1, RNIC_ACCESS_REMOTE_WRITE, 7), 0);
		assert_int_equal(mrs[0]->lkey, mrs[0]->rkey);
		for (uint32_t i = 0; i < info.max_mrs; i++)
			assert_int_equal(rnic_mr_dereg(mrs[i]), 0);
	}
	assert_int_equal(rnic_pd_destroy(pd), 0);
	assert_true(card_stop(&card));
}

static void
a_refused_second_key_takes_the_first_back(void **state __rte_unused)
{
	static uint8_t byte;
	const struct rnic_mr *mr;
	struct rnic_pd *pd;
	struct card card;
	unsigned int probing;

	card_start(&card, "x722");
	assert_int_equal(card_open(&card, IP ",qps=1"), 0);
	probing = card_counter(&card, "commands");
	assert_true(card_stop(&card));

	card_start(&card, "x722 --inject error@command:%u", probing + 2);
	assert_int_equal(card_open(&card, IP ",qps=1"), 0);
	assert_int_equal(rnic_pd_create(card.dev, &pd), 0);
	assert_fails(rnic_mr_reg(pd, &byte, 1, RNIC_ACCESS_LOCAL_WRITE, &mr), EIO,
		     "refused to register a region");
	assert_int_equal(card_counter(&card, "commands"), probing + 3);
	assert_int_equal(rnic_mr_reg(pd, &byte, 1, RNIC_ACCESS_LOCAL_WRITE, &mr), 0);
	assert_int_equal(rnic_mr_dereg(mr), 0);
	assert_int_equal(rnic_pd_destroy(pd), 0);
	assert_true(card_stop(&card));
}

static void
wrong_arguments_name_their_cure(void **state __rte_unused)
{
	struct card card;

	card_start(&card, "e810");
	assert_fails(open_with(&card, IP ",mtu=9601"), EINVAL, "9600");
	assert_fails(open_with(&card, IP ",pfc=8"), EINVAL, "pfc");
	assert_fails(open_with(&card, IP ",pfc=3,dscp=46"), EINVAL, "use a DSCP from 24 to 31");
	assert_fails(open_with(&card, IP ",dcqcn=perhaps"), EINVAL, "dcqcn");
	assert_fails(open_with(&card, "qps=16"), EINVAL, "ip=");
	assert_fails(open_with(&card, IP ",mpa=1"), EINVAL, "mpa= is for the X722");
	assert_true(card_stop(&card));

	card_start(&card, "x722");
	assert_fails(card_open(&card, IP ",mpa=3"), EINVAL, "mpa");
	assert_fails(card_open(&card, IP ",pfc=3"), EINVAL, "pfc= is for the E810");
	assert_true(card_stop(&card));
}

static void
rdma_that_is_switched_off_names_its_cure(void **state __rte_unused)
{
	struct card card;

	card_start(&card, "e810 --no-rdma");
	assert_fails(card_open(&card, usual), ENOTSUP,
		     "RDMA is switched off on this board; turn RDMA on");
	assert_true(card_stop(&card));
}

/* Opens the card with the first `length` bytes of the package, of which one is changed. */
static int
open_with_damage(struct card *card, size_t length, size_t at, uint8_t value)
{
	char path[] = "/tmp/rnic-ddp-XXXXXX", args[128];
	FILE *file = fopen(package, "re");
	uint8_t bytes[PACKAGE_SIZE];
	int fd = mkstemp(path), ret;

	assert_int_equal(fread(bytes, 1, sizeof(bytes), file), sizeof(bytes));
	fclose(file);
	bytes[at] = value;
	assert_int_equal(write(fd, bytes, length), length);
	close(fd);
	snprintf(args, sizeof(args), IP ",ddp=%s", path);
	ret = card_open(card, args);
	unlink(path);
	return ret;
}

static void
a_missing_or_bad_package_names_its_cure(void **state __rte_unused)
{
	/* The top bytes of the version, of each count and offset, of the segment's type and size.
	 */
	static const size_t fields[] = {3, 7, 11, 15, 23, 59, 63, 67};
	static const size_t lengths[] = {0, 3, 7, 11, 55, 67, PACKAGE_SIZE - 1};
	struct card card;

	card_start(&card, "e810");
	if (access("/lib/firmware/intel/ice", F_OK) != 0 &&
	    access("/lib/firmware/updates/intel/ice", F_OK) != 0)
		assert_fails(card_open(&card, IP), ENOENT,
			     "without a DDP package, and /lib/firmware has none; install");
	assert_fails(card_open(&card, IP ",ddp=/nonexistent"), ENOENT, "firmware-misc-nonfree");
	assert_fails(card_open(&card, IP ",ddp=/tmp"), EISDIR, "cannot read");
	assert_fails(card_open(&card, IP ",ddp=/dev/zero"), EFBIG, "cannot read");
	for (size_t i = 0; i < RTE_DIM(fields); i++)
		assert_fails(open_with_damage(&card, PACKAGE_SIZE, fields[i], 0xff), EINVAL,
			     "is not a DDP package");
	for (size_t i = 0; i < RTE_DIM(lengths); i++)
		assert_fails(open_with_damage(&card, lengths[i], 0, 1), EINVAL,
			     "is not a DDP package");
	assert_fails(open_with_damage(&card, PACKAGE_SIZE, 71, 0xff), EINVAL,
		     "the firmware refused the DDP package");
	assert_fails(open_with_damage(&card, PACKAGE_SIZE, 81, 9), ENOTSUP, "runs DDP package 1.9");
	assert_true(card_stop(&card));
}

static void
an_idle_card_is_watched(void **state __rte_unused)
{
	struct card card;

	card_start(&card, "e810");
	assert_int_equal(card_open(&card, usual), 0);
	assert_int_equal(kill(card.pid, SIGKILL), 0);
	expect_event(&card, RNIC_EVENT_DEVICE_FATAL, "the card");
	card_stop(&card);
}

static void
a_link_flap_gives_events(void **state __rte_unused)
{
	struct rnic_dev_info info = {sizeof(info)};
	struct rnic_cq *cq;
	struct card card;
	unsigned int probing;

	card_start(&card, "e810");
	assert_int_equal(card_open(&card, usual), 0);
	probing = card_counter(&card, "commands");
	assert_true(card_stop(&card));

	/* The driver asks for the link's state between the two. */
	card_start(&card, "e810 --inject link-down@command:%u,link-up@command:%u", probing + 1,
		   probing + 3);
	assert_int_equal(card_open(&card, usual), 0);
	assert_int_equal(rnic_cq_create(card.dev, NULL, &cq), 0);
	expect_event(&card, RNIC_EVENT_LINK_DOWN, "");
	assert_int_equal(rnic_cq_destroy(cq), 0);
	expect_event(&card, RNIC_EVENT_LINK_UP, "");
	assert_int_equal(rnic_dev_info(card.dev, &info), 0);
	assert_int_equal(info.link_mbit, 100000);
	assert_true(card_stop(&card));
}

static void
a_refused_query_does_not_hide_the_link(void **state __rte_unused)
{
	link_returns_despite_a_refusal("e810", usual);
	link_returns_despite_a_refusal("x722", IP ",qps=16");
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_card_opens_twice),
		cmocka_unit_test(two_cards_connect_with_each_setting),
		cmocka_unit_test(an_x722_connects_with_each_setting),
		cmocka_unit_test(an_x722_puts_split_fpdus_together),
		cmocka_unit_test(an_x722_connects_whichever_segment_is_lost),
		cmocka_unit_test(an_x722_has_two_keys_for_each_of_its_regions),
		cmocka_unit_test(a_refused_second_key_takes_the_first_back),
		cmocka_unit_test(wrong_arguments_name_their_cure),
		cmocka_unit_test(rdma_that_is_switched_off_names_its_cure),
		cmocka_unit_test(a_missing_or_bad_package_names_its_cure),
		cmocka_unit_test(an_idle_card_is_watched),
		cmocka_unit_test(a_link_flap_gives_events),
		cmocka_unit_test(a_refused_query_does_not_hide_the_link),
	};

	return cmocka_run_group_tests(tests, set_up, tear_down);
}
