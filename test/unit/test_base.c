/* SPDX-License-Identifier: BSD-3-Clause
 * lib/base: text, addresses, allocators, timers and pages.
 */

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include <rte_common.h>

#include "base/addr.h"
#include "base/ids.h"
#include "base/pages.h"
#include "base/text.h"
#include "base/timer.h"
#include "check.h"

#define ROUNDS 20000
#define SLOTS  64

static void
numbers_read_as_people_type_them(void **state __rte_unused)
{
	static const char *const good[] = {"4096",    " 4k ",   "4K",   "4 KiB",
					   "4kb\r\n", "0x1000", "04096"};
	static const char *const bad[] = {"", "k", "-1", "4x", "4kk", "1.5k", "16777216t"};
	uint64_t value;

	for (size_t i = 0; i < RTE_DIM(good); i++) {
		assert_true(rnic_parse_number(good[i], &value));
		assert_int_equal(value, 4096);
	}
	for (size_t i = 0; i < RTE_DIM(bad); i++)
		assert_false(rnic_parse_number(bad[i], &value));
}

static void
addresses_come_back_in_their_plain_form(void **state __rte_unused)
{
	static const char *const forms[][2] = {
		{" 192.0.2.1 : 7000\r\n", "192.0.2.1:7000"},
		{"LocalHost:1", "127.0.0.1:1"},
		{"[2001:DB8::1]:65535", "[2001:db8::1]:65535"},
		{"2001:db8::1", "2001:db8::1"},
	};
	static const char *const bad[] = {"192.0.2.1:65536", "192.0.2", "[::1", "a.example:1"};
	struct rnic_addr addr;

	for (size_t i = 0; i < RTE_DIM(forms); i++) {
		assert_int_equal(rnic_addr_parse(forms[i][0], &addr), 0);
		assert_string_equal(RNIC_ADDR_TEXT(&addr), forms[i][1]);
	}
	for (size_t i = 0; i < RTE_DIM(bad); i++)
		assert_fails(rnic_addr_parse(bad[i], &addr), EINVAL, bad[i]);
}

static void
a_freed_id_is_reused_last(void **state __rte_unused)
{
	struct rnic_ids ids;
	uint32_t id;

	assert_int_equal(rnic_ids_init(&ids, 10, 3), 0);
	assert_int_equal(rnic_ids_take(&ids, &id), 0);
	rnic_ids_give(&ids, id);
	for (uint32_t i = 1; i <= 3; i++) {
		assert_int_equal(rnic_ids_take(&ids, &id), 0);
		assert_int_equal(id, 10 + i % 3);
	}
	assert_int_equal(rnic_ids_take(&ids, &id), -ENOSPC);
	rnic_ids_fini(&ids);
}

static void
a_short_quarantine_keeps_ids_dense(void **state __rte_unused)
{
	struct rnic_ids ids;
	uint32_t id;

	assert_int_equal(rnic_ids_init(&ids, 10, 1000), 0);
	ids.quarantine = 4;
	for (uint32_t i = 0; i < 100; i++) {
		assert_int_equal(rnic_ids_take(&ids, &id), 0);
		assert_int_equal(id, 10 + i % 5);
		rnic_ids_give(&ids, id);
	}
	rnic_ids_fini(&ids);
}

/* Where a search from the bottom finds room; `space` if it finds none. */
static uint64_t
first_fit(const bool *used, uint64_t space, uint64_t length, uint64_t align)
{
	for (uint64_t start = 0; start + length <= space; start += align)
		if (!memchr(used + start, true, length))
			return start;
	return space;
}

static void
ranges_never_overlap_and_merge_again(void **state __rte_unused)
{
	enum {
		SPACE = 1024
	};
	struct range {
		uint64_t start, length;
	} held[SLOTS] = {0};
	struct rnic_ranges ranges = {0};
	bool used[SPACE] = {0};
	unsigned int seed = 1;
	uint64_t start;

	assert_int_equal(rnic_ranges_add(&ranges, 0, SPACE), 0);
	for (int round = 0; round < ROUNDS; round++) {
		struct range *range = &held[rand_r(&seed) % SLOTS];
		uint64_t length = 1 + rand_r(&seed) % 50, align = 1U << rand_r(&seed) % 5;

		if (range->length) {
			rnic_ranges_give(&ranges, range->start, range->length);
			memset(used + range->start, false, range->length);
			range->length = 0;
		} else if (rnic_ranges_take(&ranges, length, align, &start) == 0) {
			assert_int_equal(start, first_fit(used, SPACE, length, align));
			memset(used + start, true, length);
			*range = (struct range){start, length};
		} else {
			assert_int_equal(first_fit(used, SPACE, length, align), SPACE);
		}
	}
	for (int i = 0; i < SLOTS; i++)
		if (held[i].length)
			rnic_ranges_give(&ranges, held[i].start, held[i].length);
	assert_int_equal(rnic_ranges_take(&ranges, SPACE, 1, &start), 0);
	rnic_ranges_fini(&ranges);
}

static uint64_t last_fired;

static void
fire_in_order(struct rnic_timer *timer)
{
	assert_true(timer->deadline >= last_fired);
	last_fired = timer->deadline;
}

static void
timers_fire_earliest_first(void **state __rte_unused)
{
	struct rnic_timer all[SLOTS] = {0};
	struct rnic_timers timers = {0};
	unsigned int seed = 2;

	for (uint64_t now = 0; now < ROUNDS; now++) {
		struct rnic_timer *timer = &all[rand_r(&seed) % SLOTS];
		uint64_t earliest = RNIC_NEVER;

		timer->expired = fire_in_order;
		if (rand_r(&seed) % 4 == 0)
			rnic_timer_cancel(&timers, timer);
		else
			rnic_timer_set(&timers, timer, now + rand_r(&seed) % 100);
		rnic_timers_run(&timers, now);
		for (int i = 0; i < SLOTS; i++)
			if (all[i].pending)
				earliest = RTE_MIN(earliest, all[i].deadline);
		assert_true(earliest > now);
		assert_int_equal(rnic_timers_next(&timers), earliest);
	}
	assert_true(last_fired > 0);
}

static void
allocations_are_sealed_and_found_by_address(void **state __rte_unused)
{
	size_t length = 3 << 20;
	char *memory = rnic_mem_alloc(NULL, length);
	struct rnic_pages pages;

	assert_true(rnic_pages_find(memory + 1, length - 1, &pages));
	assert_ptr_equal(pages.addr, memory);
	assert_int_equal(memory[length - 1], 0);
	assert_int_equal(ftruncate(pages.fd, 0), -1);
	assert_false(rnic_pages_find(memory + 1, pages.length, &pages));
	rnic_mem_free(memory);
	assert_fails(rnic_pages_free(memory), EINVAL, "already freed");
	assert_null(rnic_mem_alloc(NULL, SIZE_MAX));
	assert_int_equal(errno, ENOMEM);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(numbers_read_as_people_type_them),
		cmocka_unit_test(addresses_come_back_in_their_plain_form),
		cmocka_unit_test(a_freed_id_is_reused_last),
		cmocka_unit_test(a_short_quarantine_keeps_ids_dense),
		cmocka_unit_test(ranges_never_overlap_and_merge_again),
		cmocka_unit_test(timers_fire_earliest_first),
		cmocka_unit_test(allocations_are_sealed_and_found_by_address),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
