/* SPDX-License-Identifier: BSD-3-Clause
 * Packets from a peer to a busy QP of the RoCE link, and frames of any bytes.
 *
 * The first byte chooses the framing and the QP's type. Then each record is an opcode, a signed
 * distance from the first PSN, a pause, a length, and that many bytes for after the BTH. The link
 * adds a good ICRC. A pause of 255 makes the bytes a whole frame.
 */

#include <rte_common.h>

#include "../unit/roce_sim.h"
#include "fuzz.h"

#define REQUESTS 6

static bool
lose_all(struct sim *sim __rte_unused, const struct sim_record *record,
	 const struct rnic_ib_packet *packet __rte_unused)
{
	FUZZ_CHECK(record->length <= RNIC_IB_MIN_MTU);
	return false;
}

static void
deliver_raw(struct sim_node *node, const uint8_t *data, size_t length)
{
	void *frame = malloc(length);

	if (frame)
		sim_deliver(node, memcpy(frame, data, length), length);
	free(frame);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const uint8_t opcodes[REQUESTS] = {RNIC_OP_SEND,      RNIC_OP_READ,
						  RNIC_OP_WRITE_IMM, RNIC_OP_FETCH_ADD,
						  RNIC_OP_READ,      RNIC_OP_CMP_SWAP};
	struct sim_pair_conf pair = {.sending = {RNIC_IB_24_BITS - 1, 4, 2, 2}, 1, 2};
	const uint8_t *end = data + size;
	unsigned int posted = 0;
	struct rnic_wc wc[64];
	struct sim_qp *qp;
	struct sim *sim;

	if (size == 0)
		return 0;
	sim = sim_create(&(struct sim_conf){RNIC_IB_MIN_MTU, .ipv6 = *data & 1,
					    .infiniband = *data & 2, .global = *data & 1},
			 2);
	sim->filter = lose_all;
	pair.type = *data++ / 4 % 3;
	qp = sim_connect(sim->nodes[0], sim->nodes[1], pair);
	for (unsigned int i = 0; i < REQUESTS; i++, posted++) {
		sim_post_recv(qp, i, 0, 100 * i);
		if (pair.type == RNIC_QP_RC)
			sim_post(qp, sim_wr(i, opcodes[i], 0, i % 2 && i > 1 ? 8 : 600));
	}
	for (size_t length; end - data >= 4; data += 4 + length) {
		/* Long enough for a full packet with its headers. */
		length = RTE_MIN(data[3] < 200 ? data[3] : data[3] + 48U, (size_t)(end - data - 4));
		sim_run(sim, data[2] * RNIC_NS_PER_US);
		if (data[2] == UINT8_MAX)
			deliver_raw(qp->node, data + 4, length);
		else
			sim_inject(qp, data[0], pair.sending.psn + (int8_t)data[1], data + 4,
				   length);
	}
	/* Nothing goes on for ever, and each request ends once. */
	FUZZ_CHECK(!sim_run(sim, 10 * RNIC_NS_PER_S));
	eng_qp_close(&qp->eng, &(struct eng_closure){.type = RNIC_EVENT_DISCONNECTED});
	FUZZ_CHECK(eng_cq_poll(&qp->node->cq, wc, RTE_DIM(wc)) ==
		   posted * (pair.type == RNIC_QP_RC ? 2 : 1));
	sim_destroy(sim);
	return 0;
}
