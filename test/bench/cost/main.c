/* SPDX-License-Identifier: BSD-3-Clause
 * Usage: cost_PMD CARD ROUNDS WORKLOAD..., or cost_PMD CARD destroy QPS...
 *
 * A workload is the first members of struct cost_workload, with commas between. Each gets a line of
 * JSON. A round calls end_of_count() four times: after posting and after polling, first for our PMD
 * and then for the provider. Under callgrind they cut the counts apart.
 */

#include <stdlib.h>

#include "base/clock.h"
#include "cost.h"

#define MIN_ROUND      256
#define MAX_DEPTH      512
#define LEAST_SGES     4
#define LEAST_INLINE   64
#define MAX_NOTE_BYTES (COST_MAX_ROUND * 1024)

static const struct cost_library *const libraries[COST_SIDES] = {&cost_ours, &cost_vendor};
static const struct cost_card *card = cost_cards;

/* The WQEs of each side's last round. */
static struct {
	size_t size;
	uint8_t bytes[MAX_NOTE_BYTES];
} notes[COST_SIDES];

void *
cost_buffer(unsigned int request, unsigned int index)
{
	static uint8_t bytes[COST_MAX_ROUND + (COST_MAX_BUFFERS + 1) * COST_MAX_BUFFER];

	for (size_t i = 0; !bytes[sizeof(bytes) - 1]; i++)
		bytes[i] = i % 251 + 1;
	return &bytes[request + (size_t)index * COST_MAX_BUFFER];
}

struct cost_request
cost_request(const struct cost_workload *workload, unsigned int index)
{
	unsigned int burst = workload->burst, turn = burst * workload->qps;
	unsigned int ordinal = index / turn * burst + index % burst + 1;
	bool reads = workload->read_every && ordinal % workload->read_every == 0;
	bool last = ordinal == workload->requests / workload->qps;

	return (struct cost_request){
		.qp = index % turn / burst,
		.opcode = reads ? RNIC_OP_READ : workload->opcode,
		.buffers = reads ? 1 : workload->buffers,
		.is_inline = workload->is_inline && !reads,
		.signalled = last || ordinal % workload->signal_every == 0,
		.last = last,
	};
}

void
cost_note_wqe(enum cost_side side, const void *wqe, size_t size)
{
	if (size > MAX_NOTE_BYTES - notes[side].size)
		cost_fail("a round has more bytes of WQEs than expected");
	memcpy(notes[side].bytes + notes[side].size, wqe, size);
	notes[side].size += size;
}

static bool
notes_agree(void)
{
	const uint8_t *ours = notes[COST_OURS].bytes, *theirs = notes[COST_VENDOR].bytes;
	size_t size = notes[COST_OURS].size, at = 0;

	if (size && size == notes[COST_VENDOR].size && memcmp(ours, theirs, size) == 0)
		return true;
	while (at < size && ours[at] == theirs[at])
		at++;
	fprintf(stderr, "byte %zu of the round's WQEs is 0x%02x, and the provider's 0x%02x\n", at,
		ours[at], theirs[at]);
	return false;
}

static __rte_noinline void
end_of_count(void)
{
	__asm__ volatile("" ::: "memory");
}

/* Returns how many completions are due, and marks their requests. */
static unsigned int
play_card(enum cost_side side, const struct cost_workload *workload, bool *due)
{
	unsigned int burst = workload->burst, qps = workload->qps, count = 0;

	notes[side].size = 0;
	for (unsigned int i = 0; i < workload->requests; i++) {
		unsigned int ordinal = i / qps;
		unsigned int index = (ordinal / burst * qps + i % qps) * burst + ordinal % burst;
		struct cost_request request = cost_request(workload, index);

		card->complete(side, workload, &request);
		due[index] = request.signalled;
		count += request.signalled;
	}
	return count;
}

/* Returns the nanoseconds of the round. */
static uint64_t
run_round(enum cost_side side, const struct cost_workload *workload)
{
	const struct cost_library *library = libraries[side];
	uint64_t start = rnic_now_ns(), spent;
	unsigned int expected, polled;
	bool due[COST_MAX_ROUND];

	library->post(workload);
	spent = rnic_now_ns() - start;
	end_of_count();

	expected = play_card(side, workload, due);

	start = rnic_now_ns();
	polled = library->poll(workload->burst, expected);
	spent += rnic_now_ns() - start;
	end_of_count();

	if (polled != expected)
		cost_fail("side %d polled %u of %u completions", side, polled, expected);
	for (unsigned int i = 0; i < polled; i++) {
		uint64_t id = library->completed_id(i);

		if (id >= workload->requests || !due[id])
			cost_fail("completion %u of side %d is no success, or a second", i, side);
		due[id] = false;
	}
	return spent;
}

/* A QP has room for more than its requests need, as most programs' have. */
static struct cost_workload
parse_workload(const char *text)
{
	const struct rnic_dev_info *info = &rig.dev->info;
	struct cost_workload w = {0};

	/* NOLINTNEXTLINE(cert-err34-c): the values are checked below */
	if (sscanf(text, "%u,%u,%u,%u,%u,%u,%u,%u,%u", &w.type, &w.opcode, &w.size, &w.buffers,
		   &w.is_inline, &w.signal_every, &w.read_every, &w.qps, &w.burst) != 9 ||
	    w.size > COST_MAX_BUFFER || w.buffers > COST_MAX_BUFFERS || !w.signal_every ||
	    w.qps - 1 >= COST_MAX_QPS || w.burst - 1 >= COST_MAX_ROUND / w.qps)
		cost_fail("\"%s\" is no workload, or too large a one", text);
	w.requests = RTE_ALIGN_MUL_CEIL(MIN_ROUND, w.qps * w.burst);
	w.depth = RTE_MIN(2 * w.requests / w.qps, (unsigned int)MAX_DEPTH);
	w.max_sge = RTE_MAX(w.buffers, RTE_MIN(info->max_recv_sge, (uint32_t)LEAST_SGES));
	w.max_inline = RTE_MAX(w.is_inline * w.size * w.buffers,
			       RTE_MIN(info->max_inline, (uint32_t)LEAST_INLINE));
	return w;
}

static void
measure(const struct cost_workload *workload, unsigned long rounds)
{
	uint64_t least[COST_SIDES] = {UINT64_MAX, UINT64_MAX};
	bool same = true;

	for (int side = 0; side < COST_SIDES; side++)
		libraries[side]->prepare(workload);
	for (unsigned int qp = 0; qp < workload->qps; qp++) {
		for (int side = 0; side < COST_SIDES; side++)
			libraries[side]->add_qp(workload, qp);
		card->attach(qp, cost_our_qp(qp));
	}
	for (unsigned long round = 0; round < rounds; round++) {
		for (int side = 0; side < COST_SIDES; side++) {
			uint64_t spent = run_round(side, workload);

			least[side] = RTE_MIN(least[side], spent);
		}
		same = same && notes_agree();
	}
	for (unsigned int qp = 0; qp < workload->qps; qp++)
		rnic_qp_destroy(cost_our_qp(qp));
	printf("{\"requests\": %u, \"same_wqes\": %s, \"our_ns\": %ju, \"vendor_ns\": %ju}\n",
	       workload->requests, same ? "true" : "false", (uintmax_t)least[COST_OURS],
	       (uintmax_t)least[COST_VENDOR]);
}

int
main(int argc, char **argv)
{
	unsigned long rounds = argc > 2 ? strtoul(argv[2], NULL, 10) : 0;

	while (argc > 2 && card->rig && strcmp(card->rig, argv[1]) != 0)
		card++;
	if (argc < 3 || !card->rig || (rounds == 0 && strcmp(argv[2], "destroy") != 0))
		cost_fail("usage: %s CARD ROUNDS WORKLOAD... | CARD destroy QPS...", argv[0]);
	rig_open(card->rig, 1);
	cost_open_vendor(card);
	for (int i = 3; i < argc; i++) {
		if (rounds) {
			struct cost_workload workload = parse_workload(argv[i]);

			measure(&workload, rounds);
		} else {
			cost_destroy_qps(strtoul(argv[i], NULL, 10));
			end_of_count();
		}
	}
	return 0;
}
