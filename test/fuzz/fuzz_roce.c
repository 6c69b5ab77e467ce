/* SPDX-License-Identifier: BSD-3-Clause
 * Packets from a peer to a busy QP of the RoCE link.
 *
 * The first byte chooses the framing, how memory is reached, and the QP's type. Then each record is
 * a packet, which gets a good ICRC. Packets with no pause between them arrive as one burst.
 */

#include <rte_common.h>

#include "../unit/roce_sim.h"
#include "fuzz.h"
#include "mend.h"

#define REQUESTS 6

struct record {
	uint8_t opcode;
	int8_t distance; /* from the first PSN */
	uint8_t pause_us;
	uint8_t flip_at, flip; /* bits to invert, anywhere in the frame */
	uint8_t length;        /* of `rest`, which follows the BTH */
	uint8_t rest[];
};

static struct rnic_ib_packet burst[ENG_ROCE_BURST];
static unsigned int burst_size, completions;

static bool
lose_all(struct sim *sim __rte_unused, const struct sim_record *record,
	 const struct rnic_ib_packet *packet __rte_unused)
{
	FUZZ_CHECK(record->length <= RNIC_IB_MIN_MTU);
	return false;
}

/* Each frame has a buffer of its own size, so that a read past its end is found. */
static void
add_to_burst(struct sim_qp *qp, const struct record *record, size_t length)
{
	uint8_t built[RNIC_IB_FRAME_ROOM(2 * RNIC_IB_MIN_MTU)] = {0}, *frame;
	struct rnic_ib_packet *slot = &burst[burst_size];
	struct rnic_ib_packet packet =
		sim_compose(qp, record->opcode, RNIC_IB_24_BITS - 1 + record->distance,
			    record->rest, length, built);
	bool parsed;

	built[record->flip_at] ^= record->flip;
	mend_template(&packet);
	rnic_ib_seal(&packet, 1);
	frame = malloc(packet.length);
	FUZZ_CHECK(frame);
	memcpy(frame, built, packet.length);
	if (rnic_ib_has_lrh(packet.layout))
		parsed = rnic_lrh_parse(frame, packet.length, slot) == RNIC_IB_PARSED;
	else
		parsed = (burst_size &&
			  rnic_roce_parse_repeat(slot - 1, frame, packet.length, slot)) ||
			 rnic_roce_parse(frame, packet.length, slot) == RNIC_IB_PARSED;
	burst_size += parsed;
	if (!parsed)
		free(frame);
}

/* As the soft device does it, inside a poll. */
static void
deliver_burst(struct sim_qp *qp)
{
	struct eng_roce_port *port = &qp->node->wire.port;
	struct rnic_wc wc[4];

	eng_cq_open(&qp->node->cq, wc, RTE_DIM(wc));
	rnic_ib_verify_burst(burst, burst_size);
	for (unsigned int i = 0, end; i < burst_size; i = end) {
		for (end = i + 1; end < burst_size && burst[end].repeats;)
			end++;
		eng_roce_input_run(port, &qp->link, &burst[i], end - i);
	}
	eng_roce_flush(port);
	completions += eng_cq_close(&qp->node->cq, wc);
	while (burst_size)
		free(burst[--burst_size].frame);
}

/* Returns how many completions are due. Pointers are what the link's fast paths need. */
static unsigned int
make_busy(struct sim_qp *qp, bool pointers)
{
	static const uint8_t opcodes[REQUESTS] = {RNIC_OP_SEND,      RNIC_OP_READ,
						  RNIC_OP_WRITE_IMM, RNIC_OP_FETCH_ADD,
						  RNIC_OP_READ,      RNIC_OP_CMP_SWAP};
	static struct eng_ops without_callbacks;
	struct eng *eng = &qp->node->eng;
	struct eng_region region = *eng_region_find(eng, SIM_KEY);
	bool reliable = qp->eng.conf.type == RNIC_QP_RC;

	if (pointers) {
		without_callbacks.closed = eng->ops->closed;
		eng->ops = &without_callbacks;
		region.start = (uintptr_t)qp->node->memory;
		eng_region_add(eng, &region);
	}
	for (unsigned int i = 0; i < REQUESTS; i++) {
		struct rnic_wr wr = sim_wr(i, opcodes[i], 0, i % 2 && i > 1 ? 8 : 600);
		struct rnic_recv_wr recv = {i, {sim_buf(0, 100 * (i + 1))}};

		wr.sge.addr = recv.sge.addr = (void *)(uintptr_t)region.start;
		FUZZ_CHECK(eng_rq_post(&qp->eng, &recv, 1) == 1);
		if (reliable)
			sim_post(qp, wr);
	}
	return REQUESTS * (reliable ? 2 : 1);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct sim_pair_conf pair = {.sending = {RNIC_IB_24_BITS - 1, 4, 2, 2}, 1, 2};
	const uint8_t *end = data + size;
	struct rnic_wc wc[64];
	struct sim_qp *qp;
	unsigned int due;
	struct sim *sim;

	if (size == 0)
		return 0;
	sim = sim_create(&(struct sim_conf){RNIC_IB_MIN_MTU, .memory = 4096, .ipv6 = *data & 1,
					    .infiniband = *data & 2, .global = *data & 1},
			 2);
	sim->filter = lose_all;
	pair.type = *data / 8 % 3;
	qp = sim_connect(sim->nodes[0], sim->nodes[1], pair);
	due = make_busy(qp, *data++ & 4);
	completions = 0;
	for (size_t length; (size_t)(end - data) >= sizeof(struct record); data += length) {
		const struct record *record = (const struct record *)data;

		data = record->rest;
		/* Long enough for a full packet with its headers. */
		length = RTE_MIN(record->length + (record->length < 200 ? 0U : 48U),
				 (size_t)(end - data));
		if (record->pause_us || burst_size == ENG_ROCE_BURST) {
			deliver_burst(qp);
			sim_run(sim, record->pause_us * RNIC_NS_PER_US);
		}
		add_to_burst(qp, record, length);
	}
	deliver_burst(qp);
	/* Nothing goes on for ever, and each request ends once. */
	FUZZ_CHECK(!sim_run(sim, 10 * RNIC_NS_PER_S));
	eng_qp_close(&qp->eng, &(struct eng_closure){.type = RNIC_EVENT_DISCONNECTED});
	FUZZ_CHECK(completions + eng_cq_poll(&qp->node->cq, wc, RTE_DIM(wc)) == due);
	sim_destroy(sim);
	return 0;
}
