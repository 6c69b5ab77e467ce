/* SPDX-License-Identifier: BSD-3-Clause
 * The parts of WQEs, for post.c. These check nothing, and write every byte that the card reads.
 */

#ifndef CXGB4_WQE_H
#define CXGB4_WQE_H

#include "datapath.h"
#include "pmd/burst.h"

#define DATA_OFFSET  sizeof(struct fw_ri_send_wr) /* a WRITE's data starts there too */
#define SLOT_INLINE  (SGE_EQ_IDXSIZE - DATA_OFFSET)
#define ONE_SGE_SEND (DATA_OFFSET + sizeof(struct fw_ri_sge))
#define LIST_PADDING 8 /* makes a SEND or WRITE whole units of 16 bytes */

_Static_assert(sizeof(struct fw_ri_rdma_write_wr) == DATA_OFFSET, "SEND and WRITE share code");

/* The first 16 bytes of a WQE of the SQ with one buffer, less its index and immediate data. */
struct wqe_start {
	struct fw_ri_wqe_hdr hdr;
	__be32 sendop;
	__be32 zero;
} __rte_aligned(16);

#define CARD_FLAGS(flags)                                         \
	(((flags)&RNIC_WR_FENCE ? FW_RI_READ_FENCE_FLAG : 0) |    \
	 ((flags)&RNIC_WR_SIGNALED ? FW_RI_COMPLETION_FLAG : 0) | \
	 ((flags)&RNIC_WR_SOLICITED ? FW_RI_SOLICITED_EVENT_FLAG : 0))
#define HEADER(opcode, flags, bytes)                    \
	{                                               \
		opcode, flags, .len16 = T4_LEN16(bytes) \
	}

#define START_WRITE(flags)                                                   \
	{                                                                    \
		HEADER(FW_RI_RDMA_WRITE_WR, CARD_FLAGS(flags), ONE_SGE_SEND) \
	}
#define START_WRITE_IMM(flags)                                                                   \
	{                                                                                        \
		HEADER(FW_RI_RDMA_WRITE_WR, CARD_FLAGS(flags) | FW_RI_RDMA_WRITE_WITH_IMMEDIATE, \
		       ONE_SGE_SEND)                                                             \
	}
#define START_SEND(flags)                                                        \
	{                                                                        \
		HEADER(FW_RI_SEND_WR, CARD_FLAGS(flags), ONE_SGE_SEND),          \
			(flags)&RNIC_WR_SOLICITED ? RTE_BE32(FW_RI_SEND_WITH_SE) \
						  : RTE_BE32(FW_RI_SEND)         \
	}
/* The card completes every READ, so it takes no FW_RI_COMPLETION_FLAG. */
#define START_READ(flags)                                                     \
	{                                                                     \
		HEADER(FW_RI_RDMA_READ_WR, CARD_FLAGS((flags)&RNIC_WR_FENCE), \
		       sizeof(struct fw_ri_rdma_read_wr))                     \
	}

#define FOR_4_FLAGS(start, n) start(n), start(n + 1), start(n + 2), start(n + 3)
#define FOR_ALL_FLAGS(start)                                                         \
	{                                                                            \
		FOR_4_FLAGS(start, 0), FOR_4_FLAGS(start, 4), FOR_4_FLAGS(start, 8), \
			FOR_4_FLAGS(start, 12)                                       \
	}

static const struct wqe_start wqe_starts[RNIC_OP_READ + 1][RNIC_WR_ALL_FLAGS + 1] = {
	[RNIC_OP_WRITE] = FOR_ALL_FLAGS(START_WRITE),
	[RNIC_OP_WRITE_IMM] = FOR_ALL_FLAGS(START_WRITE_IMM),
	[RNIC_OP_SEND] = FOR_ALL_FLAGS(START_SEND),
	[RNIC_OP_READ] = FOR_ALL_FLAGS(START_READ),
};

/* `position` comes back in the CQE. */
static __rte_always_inline void
put_start(union cxgb4_slot *wqe, size_t opcode, size_t flags, uint64_t position)
{
	memcpy(wqe, &wqe_starts[opcode][flags], sizeof(struct wqe_start));
	wqe->hdr.wrid = (uint16_t)position;
}

/* Two big-endian words with one store. */
static __rte_always_inline void
put_pair(void *to, uint32_t first, uint32_t second)
{
	uint64_t pair = htobe64((uint64_t)first << 32 | second);

	memcpy(to, &pair, sizeof(pair));
}

static __rte_always_inline void
put_list_header(struct fw_ri_data *data, uint32_t count)
{
	put_pair(data, (uint32_t)FW_RI_DATA_ISGL << 24 | count, 0);
}

static __rte_always_inline void
put_inline_header(struct fw_ri_data *data, uint32_t length)
{
	*data = (struct fw_ri_data){FW_RI_DATA_IMMD, .immdlen = htobe32(length)};
}

/* Leaves out empty buffers. Returns the bytes written after `data`. */
static __rte_always_inline uint32_t
put_list(struct fw_ri_data *data, const struct rnic_sge *sges, size_t count, uint64_t *length)
{
	uint32_t bytes =
		RTE_PTR_DIFF(rnic_put_be_sges(data + 1, sges, count, true, length), data + 1);

	put_list_header(data, bytes / sizeof(struct fw_ri_sge));
	return bytes;
}

/* Returns the data's length, or SIZE_MAX if that is more than `room`. */
static __rte_always_inline size_t
put_inline(union cxgb4_slot *wqe, const struct rnic_sge *sges, size_t count, size_t room)
{
	size_t length = count == 1 ? sges->length : rnic_sges_length(sges, count);

	if (unlikely(length > room))
		return SIZE_MAX;
	/* The WQE's last 16 bytes, so that its padding is zero. */
	memset(RTE_PTR_ADD(wqe, (DATA_OFFSET + length - 1) & ~(size_t)15), 0, 16);
	put_inline_header(&wqe->send.data, length);
	rnic_gather_inline(RTE_PTR_ADD(wqe, DATA_OFFSET), sges, count, SIZE_MAX);
	return length;
}

/* What lies between the start of a SEND or WRITE and its data. */
static __rte_always_inline void
put_message_fields(union cxgb4_slot *wqe, const struct rnic_wr *wr, unsigned int opcode,
		   uint32_t length)
{
	if (opcode == RNIC_OP_SEND) {
		put_pair(&wqe->send.plen, length, 0);
		wqe->send.r4 = 0;
		return;
	}
	if (opcode == RNIC_OP_WRITE_IMM)
		wqe->write.imm_data32 = htobe32(wr->imm);
	wqe->write.plen = htobe32(length);
	wqe->write.stag_sink = htobe32(wr->rkey);
	wqe->write.to_sink = htobe64(wr->remote_addr);
}

/* What follows the start of a READ. Its addresses are not aligned to 8 bytes. */
static __rte_always_inline void
put_read_fields(struct fw_ri_rdma_read_wr *read, struct rnic_sge sink, uint64_t source,
		uint32_t rkey)
{
	uint64_t to_sink = htobe64((uintptr_t)sink.addr), to_source = htobe64(source);

	read->stag_sink = htobe32(sink.lkey);
	memcpy(RTE_PTR_ADD(read, offsetof(struct fw_ri_rdma_read_wr, to_sink_hi)), &to_sink, 8);
	read->plen = htobe32(sink.length);
	read->stag_src = htobe32(rkey);
	memcpy(RTE_PTR_ADD(read, offsetof(struct fw_ri_rdma_read_wr, to_src_hi)), &to_source, 8);
	read->r5 = 0;
}

static __rte_always_inline void
put_recv_header(union cxgb4_slot *wqe, uint64_t position, uint32_t bytes)
{
	uint64_t header = htole64(FW_RI_RECV_WR | (uint64_t)T4_LEN16(bytes) << 56);

	memcpy(&wqe->hdr, &header, sizeof(header));
	wqe->hdr.wrid = (uint16_t)position;
}

#endif
