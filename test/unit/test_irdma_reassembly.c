/* SPDX-License-Identifier: BSD-3-Clause
 * FPDUs from the segments that an X722 leaves to software.
 */

#include <errno.h>
#include <stdlib.h>

#include <rte_common.h>

#include "check.h"
#include "irdma/reassembly.h"
#include "wire/mpa.h"

#define MOST  128
#define FIRST (UINT32_MAX - 100) /* so that the numbers wrap */

static const uint16_t ulpdus[] = {14, 0, 19, 20, 21, MOST - 6, 18};

static struct irdma_reassembly reassembly;
static uint8_t stream[RTE_DIM(ulpdus) * MOST];
static uint32_t size, delivered, deliveries, first;

static void
start(void)
{
	irdma_reassembly_fini(&reassembly);
	reassembly = (struct irdma_reassembly){.most = MOST};
	size = delivered = 0;
	first = FIRST;
	for (size_t i = 0; i < sizeof(stream); i++)
		stream[i] = (uint8_t)(i * 7);
	for (size_t i = 0; i < RTE_DIM(ulpdus); i++)
		size += mpa_fpdu_seal(stream + size, ulpdus[i], true);
}

/* Each byte comes once, in order, and in whole FPDUs. */
static void
deliver(void *arg __rte_unused, const struct irdma_span *fpdus)
{
	uint32_t at = 0;

	assert_int_equal(fpdus->seq, (uint32_t)(FIRST + delivered));
	assert_memory_equal(fpdus->bytes, stream + delivered, fpdus->length);
	for (; at < fpdus->length; at += mpa_fpdu_size(mpa_ulpdu_length(fpdus->bytes + at)))
		assert_true(mpa_fpdu_intact(fpdus->bytes + at));
	assert_int_equal(at, fpdus->length);
	assert_true(++deliveries <= IRDMA_SPANS_PER_SEGMENT);
	delivered += at;
}

static int
give(uint32_t from, uint32_t to)
{
	deliveries = 0;
	return irdma_reassemble(&reassembly, first,
				(struct irdma_span){FIRST + from, to - from, stream + from},
				deliver, NULL);
}

static void
a_stream_may_be_cut_at_any_two_places(void **state __rte_unused)
{
	start();
	for (uint32_t one = 0; one <= size; one++) {
		for (uint32_t two = one; two <= size; two++) {
			reassembly.begun = false;
			delivered = 0;
			assert_int_equal(give(0, one) ?: give(one, two) ?: give(two, size), 0);
			assert_int_equal(delivered, size);
		}
	}
}

static void
losses_repeats_and_overlaps_change_nothing(void **state __rte_unused)
{
	for (unsigned short seed = 0; seed < 1000; seed++) {
		unsigned short random[3] = {seed, seed, seed};

		start();
		for (uint32_t next = 0; next < size;) {
			uint32_t near = RTE_MAX(next + (uint32_t)nrand48(random) % 30, 20U) - 20;
			uint32_t from = RTE_MIN(near, size - 1);
			uint32_t to = RTE_MIN(from + 1 + (uint32_t)nrand48(random) % 60, size);
			bool useful = from <= next && next < to;

			assert_int_equal(give(from, to), useful ? 0 : -EAGAIN);
			next = useful ? to : next;
		}
		assert_int_equal(delivered, size);
	}
}

static void
the_card_may_take_the_stream_back(void **state __rte_unused)
{
	start();
	assert_int_equal(give(0, 7) ?: give(7, 20), 0);
	/* It places the second FPDU, from a segment that holds part of the third. */
	delivered = 28;
	first = FIRST + delivered;
	assert_int_equal(give(20, 40) ?: give(40, size), 0);
	assert_int_equal(delivered, size);
}

static void
nothing_passes_from_a_damaged_fpdu_on(void **state __rte_unused)
{
	const uint32_t third = 28, fourth = 56;

	for (uint32_t at = third + MPA_LENGTH_SIZE; at < fourth; at++) {
		for (uint32_t cut = 1; cut < fourth + 2; cut++) {
			start();
			stream[at] ^= 1;
			assert_int_equal(give(0, cut) ?: give(cut, size), -EBADMSG);
			assert_int_equal(delivered, third);
		}
	}
}

static void
a_long_fpdu_is_refused_by_its_length(void **state __rte_unused)
{
	start();
	mpa_fpdu_seal(stream, MOST - 5, true);
	assert_int_equal(give(0, 1), 0);
	assert_int_equal(give(1, 2), -EMSGSIZE);
	reassembly.begun = false;
	assert_int_equal(give(0, MOST + 4), -EMSGSIZE);
	assert_int_equal(delivered, 0);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_stream_may_be_cut_at_any_two_places),
		cmocka_unit_test(losses_repeats_and_overlaps_change_nothing),
		cmocka_unit_test(the_card_may_take_the_stream_back),
		cmocka_unit_test(nothing_passes_from_a_damaged_fpdu_on),
		cmocka_unit_test(a_long_fpdu_is_refused_by_its_length),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
