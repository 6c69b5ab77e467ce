/* SPDX-License-Identifier: BSD-3-Clause
 * A queue for whole frames (Linux: irdma/puda.c). Each WQE has one quantum, and a buffer that stays
 * with its place in the ring. Sends and receives share a CQ, so that is only counted here: a
 * caller that lacks room to send can leave frames waiting, and still learn when it has room.
 */

#include "base/addr.h"
#include "hw/qpc.h"
#include "iwarp.h"

#define ENTRIES IRDMA_RAW_ENTRIES

#define IPV4_CHECKSUM_AT 10
#define STOP_WAIT_MS     1000 /* for the last frames to leave */

/* The buffers follow it, in the order of their WQEs. */
struct block {
	struct irdma_slot rings[RNIC_SIDES][ENTRIES];
	uint8_t context[IRDMA_QP_CTX_SIZE];
	uint8_t shadow[IRDMA_SHADOW_AREA_BYTES];
};

static uint64_t
iova_of(const struct irdma_raw *raw, const void *addr)
{
	return raw->dma.iova + RTE_PTR_DIFF(addr, raw->dma.addr);
}

static uint8_t *
buffer_of(const struct irdma_raw *raw, enum rnic_side side, uint64_t position)
{
	return RTE_PTR_ADD(raw->dma.addr,
			   sizeof(struct block) + ((size_t)side * ENTRIES + position % ENTRIES) *
							  raw->buffer_size);
}

static void
post(struct irdma_raw *raw, enum rnic_side side, uint64_t position, uint32_t length,
     uint64_t offloads, uint64_t header)
{
	uint64_t *wqe = ((struct block *)raw->dma.addr)->rings[side][position % ENTRIES].word;

	wqe[IRDMA_WORD(IRDMAQPSQ_FRAG_TO)] = htole64(iova_of(raw, buffer_of(raw, side, position)));
	wqe[IRDMA_WORD(IRDMAQPSQ_GEN1_FRAG_LEN)] = htole64(length);
	wqe[IRDMA_WORD(IRDMA_UDA_QPSQ_L4T)] = htole64(offloads);
	irdma_hand_over(&wqe[IRDMA_HEADER_WORD],
			header | (position / ENTRIES % 2 ? 0 : IRDMA_VALID));
}

/* A frame that the card has failed to receive counts as an empty one. */
static void
count_completions(struct irdma_card *card, struct irdma_raw *raw)
{
	struct irdma_completion_queue *cq = &raw->cq.path;
	uint64_t header;

	while (!card->hw.dead && irdma_is_new(&cq->start[cq->next.index].word[IRDMA_HEADER_WORD],
					      cq->next.valid, &header)) {
		const struct irdma_slot *cqe = &cq->start[cq->next.index];
		enum rnic_side side =
			IRDMA_GET(IRDMA_CQ_SQ, header) ? RNIC_SIDE_SEND : RNIC_SIDE_RECV;
		uint64_t posted = side == RNIC_SIDE_SEND ? raw->sent : raw->taken + ENTRIES;
		uint32_t length = irdma_get(cqe, IRDMACQ_PAYLDLEN),
			 index = raw->done[side] % ENTRIES;

		if (raw->done[side] == posted || IRDMA_GET(IRDMA_CQ_WQEIDX, header) != index ||
		    irdma_get(cqe, IRDMACQ_QPID) != raw->id) {
			rnic_hw_fail(&card->hw, "the card completed a frame that it was not given");
			return;
		}
		if (side == RNIC_SIDE_RECV)
			raw->lengths[index] =
				IRDMA_GET(IRDMA_CQ_ERROR, header) || length > raw->buffer_size
					? 0
					: length;
		raw->done[side]++;
		cq->next = irdma_cursor_after(cq->next, cq->hw.ring_entries);
	}
	irdma_give_slots_back(cq);
}

/* Counted again once armed, so that nothing falls between the two. */
void
irdma_raw_refresh(struct irdma_card *card, struct irdma_raw *raw)
{
	count_completions(card, raw);
	if (card->hw.dead)
		return;
	irdma_cq_arm(&raw->cq.path.hw.cq, false);
	count_completions(card, raw);
}

bool
irdma_raw_take(struct irdma_raw *raw, uint8_t *frame, uint32_t *length)
{
	if (raw->taken == raw->done[RNIC_SIDE_RECV])
		return false;
	*length = raw->lengths[raw->taken % ENTRIES];
	memcpy(frame, buffer_of(raw, RNIC_SIDE_RECV, raw->taken), *length);
	rte_io_rmb(); /* our reads of the buffer, before the store that lets the card fill it */
	post(raw, RNIC_SIDE_RECV, raw->taken++ + ENTRIES, raw->buffer_size, 0, 0);
	return true;
}

/* One WQE is spare, as in Linux. */
uint32_t
irdma_raw_room(const struct irdma_raw *raw)
{
	return ENTRIES - 1 - (raw->sent - raw->done[RNIC_SIDE_SEND]);
}

/* The card makes the checksums, from fields that are 0. Returns the word that tells it where. */
static uint64_t
offload_checksums(uint8_t *frame, size_t headers, const struct rnic_tcp_segment *segment)
{
	bool ipv4 = rnic_addr_is_ipv4(&segment->src);
	size_t mac = RNIC_ETH_SIZE + (segment->eth.vlan_tci ? RNIC_VLAN_SIZE : 0);
	size_t ip = ipv4 ? RNIC_IPV4_SIZE : RNIC_IPV6_SIZE;

	if (ipv4)
		memset(frame + mac + IPV4_CHECKSUM_AT, 0, sizeof(uint16_t));
	memset(frame + mac + ip + RNIC_TCP_CHECKSUM_AT, 0, sizeof(uint16_t));
	return IRDMA_SET(IRDMA_UDA_QPSQ_MACLEN, mac / sizeof(uint16_t)) |
	       IRDMA_SET(IRDMA_UDA_QPSQ_IPLEN, ip / sizeof(uint32_t)) |
	       IRDMA_SET(IRDMA_GEN1_UDA_QPSQ_L4LEN, (headers - mac - ip) / sizeof(uint32_t)) |
	       IRDMA_SET(IRDMA_UDA_QPSQ_L4T, IRDMA_E_UDA_SQ_L4T_TCP) |
	       IRDMA_SET(IRDMA_UDA_QPSQ_IIPT,
			 ipv4 ? IRDMA_E_UDA_SQ_IIPT_IPV4_CSUM : IRDMA_E_UDA_SQ_IIPT_IPV6);
}

bool
irdma_raw_send(struct irdma_card *card, struct irdma_raw *raw,
	       const struct rnic_tcp_segment *segment, bool loops_back)
{
	uint8_t *frame = buffer_of(raw, RNIC_SIDE_SEND, raw->sent);
	size_t length;

	if (irdma_raw_room(raw) == 0)
		count_completions(card, raw);
	if (card->hw.dead || irdma_raw_room(raw) == 0 ||
	    RNIC_TCP_MAX_HEADERS + (uint32_t)segment->length > raw->buffer_size)
		return false;
	length = rnic_tcp_build(frame, segment);
	post(raw, RNIC_SIDE_SEND, raw->sent++, length,
	     offload_checksums(frame, length - segment->length, segment),
	     IRDMA_SET(IRDMAQPSQ_OPCODE, IRDMAQP_OP_RDMA_SEND) | IRDMA_MASK(IRDMAQPSQ_SIGCOMPL) |
		     IRDMA_SET(IRDMA_UDA_QPSQ_DOLOOPBACK, loops_back));
	irdma_write(card, card->chip->doorbell_page + IRDMA_DB_WQE_ALLOC, raw->id);
	return true;
}

static struct irdma_command
qp_command(const struct irdma_raw *raw)
{
	const struct block *block = raw->dma.addr;
	struct irdma_command command = {0};

	irdma_put(&command, IRDMA_CQPSQ_QP_QPID, raw->id);
	irdma_put(&command, IRDMA_CQPSQ_QP_QPTYPE, IRDMA_QP_TYPE_UDA);
	irdma_put(&command, IRDMA_CQPSQ_QP_QPCTX, iova_of(raw, block->context));
	irdma_put(&command, IRDMA_CQPSQ_QP_DBSHADOWADDR, iova_of(raw, block->shadow));
	return command;
}

static int
create_qp(struct irdma_card *card, struct irdma_raw *raw)
{
	struct irdma_command command = qp_command(raw);
	struct block *block = raw->dma.addr;
	uint32_t size_code = rte_log2_u32(ENTRIES / IRDMA_WQ_QUANTA(0));

	irdma_put(block->context, IRDMAQPC_SQADDR, iova_of(raw, block->rings[RNIC_SIDE_SEND]));
	irdma_put(block->context, IRDMAQPC_RQADDR, iova_of(raw, block->rings[RNIC_SIDE_RECV]));
	irdma_put(block->context, IRDMAQPC_SQSIZE, size_code);
	irdma_put(block->context, IRDMAQPC_RQSIZE, size_code);
	irdma_put(block->context, IRDMAQPC_SNDMSS, raw->buffer_size);
	irdma_put(block->context, IRDMA_UDAQPC_PRIVHDRGENENABLE, 1);
	irdma_put(block->context, IRDMAQPC_TXCQNUM, raw->id);
	irdma_put(block->context, IRDMAQPC_RXCQNUM, raw->id);
	irdma_put(block->context, IRDMAQPC_PRIVEN, 1);
	irdma_put(block->context, IRDMAQPC_QSHANDLE, card->qset_handle);
	irdma_put(&command, IRDMA_CQPSQ_QP_CQNUMVALID, 1);
	irdma_put(&command, IRDMA_CQPSQ_QP_NEXTIWSTATE, IRDMA_QP_STATE_RTS);
	return irdma_run(card, IRDMA_CQP_OP_CREATE_QP, &command, "make a queue for frames");
}

int
irdma_raw_start(struct irdma_card *card, struct irdma_raw *raw, uint32_t id, uint32_t buffer_size,
		void (*notified)(struct irdma_card *card))
{
	struct rnic_dev *dev = &card->hw.dev;
	int ret;

	raw->id = id;
	raw->buffer_size = RTE_ALIGN_CEIL(buffer_size, RTE_CACHE_LINE_MIN_SIZE);
	raw->cq.path.hw.cq = (struct rnic_cq){.dev = dev, .depth = RNIC_SIDES * ENTRIES};
	raw->cq.notified = notified;
	ret = rnic_dma_alloc(dev,
			     sizeof(struct block) + (size_t)RNIC_SIDES * ENTRIES * raw->buffer_size,
			     0, &raw->dma)
		      ?: irdma_cq_create_numbered(&raw->cq, id);
	raw->has_cq = ret == 0;
	ret = ret ?: create_qp(card, raw);
	if (ret < 0)
		return ret;
	raw->has_qp = true;
	card->cqs[id] = &raw->cq;
	for (uint32_t i = 0; i < ENTRIES; i++)
		post(raw, RNIC_SIDE_RECV, i, raw->buffer_size, 0, 0);
	return irdma_cq_arm(&raw->cq.path.hw.cq, false);
}

static void
await_sends(struct irdma_card *card, struct irdma_raw *raw)
{
	uint64_t deadline = rnic_deadline_ms(STOP_WAIT_MS);

	for (unsigned int pause_us = 0;; rnic_hw_pause(&pause_us)) {
		count_completions(card, raw);
		if (card->hw.dead || raw->done[RNIC_SIDE_SEND] == raw->sent ||
		    rnic_now_ns() >= deadline)
			return;
	}
}

void
irdma_raw_stop(struct irdma_card *card, struct irdma_raw *raw)
{
	if (raw->has_qp) {
		struct irdma_command command = qp_command(raw);

		await_sends(card, raw);
		irdma_put(&command, IRDMA_CQPSQ_QP_REMOVEHASHENTRY, 1);
		irdma_insist(card, IRDMA_CQP_OP_DESTROY_QP, &command, "destroy a queue for frames");
	}
	if (raw->has_cq)
		irdma_cq_destroy_numbered(&raw->cq);
	rnic_dma_free(&card->hw.dev, &raw->cq.dma);
	rnic_dma_free(&card->hw.dev, &raw->dma);
}
