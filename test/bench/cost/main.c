/* SPDX-License-Identifier: BSD-3-Clause
 * Usage: cost_CARD ROUNDS. Prints a line of JSON for each workload and burst size.
 *
 * Each round calls end_of_count() four times: after posting and after polling, first for our
 * PMD and then for the provider. Under callgrind they cut the counts apart.
 */

#include <stdlib.h>

#include <rte_common.h>

#include "base/clock.h"
#include "cost.h"

#define MAX_WQES (COST_ROUND * 512)

static const struct cost_workload workloads[] = {
	{"inline write", RNIC_OP_WRITE, 8, 1, true, 1},
	{"send", RNIC_OP_SEND, 64, 1, false, 1},
	{"receive", RNIC_OP_RECV, 64, 1, false, 1},
	{"read", RNIC_OP_READ, 64, 1, false, 1},
	{"write, 1 in 16 signalled", RNIC_OP_WRITE, 64, 1, false, 16},
	{"send, 60 bytes inline", RNIC_OP_SEND, 60, 1, true, 1},
	{"write, 3 buffers", RNIC_OP_WRITE, 64, 3, false, 1},
	{"receive, 4 buffers", RNIC_OP_RECV, 64, 4, false, 1},
};
static const unsigned int bursts[] = {1, 8, 32};
static const struct cost_library *const libraries[COST_SIDES] = {&cost_ours, &cost_vendor};

/* The WQEs of each side's last round. */
static struct {
	size_t size;
	uint8_t bytes[MAX_WQES];
} notes[COST_SIDES];

void *
cost_buffer(unsigned int request, unsigned int index)
{
	static uint8_t buffers[COST_ROUND][COST_MAX_SGE][COST_MAX_INLINE];

	for (size_t i = 0; i < sizeof(buffers[0][0]); i++)
		buffers[request][index][i] = (uint8_t)(request + index + i + 1);
	return buffers[request][index];
}

void
cost_note_wqe(enum cost_side side, const void *wqe, size_t size)
{
	if (size > MAX_WQES - notes[side].size)
		cost_fail("a round has more bytes of WQEs than expected");
	memcpy(notes[side].bytes + notes[side].size, wqe, size);
	notes[side].size += size;
}

static __rte_noinline void
end_of_count(void)
{
	__asm__ volatile("" ::: "memory");
}

static void
check_completions(const struct cost_library *library, const struct cost_workload *workload,
		  unsigned int polled)
{
	unsigned int index = 0;

	for (unsigned int request = 0; request < COST_ROUND; request++)
		if (cost_is_signalled(workload, request) &&
		    (index >= polled || library->completed_id(index++) != request))
			cost_fail("%s: request %u did not complete", workload->name, request);
}

/* Returns the nanoseconds of the round. */
static uint64_t
run_round(enum cost_side side, const struct cost_workload *workload, unsigned int burst)
{
	const struct cost_library *library = libraries[side];
	uint64_t start = rnic_now_ns(), spent;
	unsigned int polled;

	library->post(workload, burst);
	spent = rnic_now_ns() - start;
	end_of_count();

	notes[side].size = 0;
	cost_card.complete(side, workload);

	start = rnic_now_ns();
	polled = library->poll(burst, COST_ROUND / workload->signal_every);
	spent += rnic_now_ns() - start;
	end_of_count();
	check_completions(library, workload, polled);
	return spent;
}

static void
measure(const struct cost_workload *workload, unsigned int burst, unsigned long rounds)
{
	uint64_t least[COST_SIDES] = {UINT64_MAX, UINT64_MAX};
	bool same = true;

	for (int side = 0; side < COST_SIDES; side++)
		libraries[side]->prepare(workload, burst);
	for (unsigned long round = 0; round < rounds; round++) {
		for (int side = 0; side < COST_SIDES; side++) {
			uint64_t spent = run_round(side, workload, burst);

			least[side] = RTE_MIN(least[side], spent);
		}
		same = same && notes[COST_OURS].size &&
		       notes[COST_OURS].size == notes[COST_VENDOR].size &&
		       !memcmp(notes[COST_OURS].bytes, notes[COST_VENDOR].bytes,
			       notes[COST_OURS].size);
	}
	printf("{\"workload\": \"%s\", \"burst\": %u, \"requests\": %d, \"same_wqes\": %s, "
	       "\"our_ns\": %ju, \"vendor_ns\": %ju}\n",
	       workload->name, burst, COST_ROUND, same ? "true" : "false",
	       (uintmax_t)least[COST_OURS], (uintmax_t)least[COST_VENDOR]);
}

int
main(int argc, char **argv)
{
	unsigned long rounds = argc == 2 ? strtoul(argv[1], NULL, 10) : 0;

	if (rounds == 0)
		cost_fail("usage: %s ROUNDS", argv[0]);
	for (int side = 0; side < COST_SIDES; side++)
		libraries[side]->open();
	for (size_t i = 0; i < RTE_DIM(workloads); i++)
		for (size_t j = 0; j < RTE_DIM(bursts); j++)
			measure(&workloads[i], bursts[j], rounds);
	return 0;
}
