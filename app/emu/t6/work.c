/* SPDX-License-Identifier: BSD-3-Clause
 * Hands each request of a control, offload or Ethernet queue to the part that carries it out.
 */

#include "t6.h"

/* A CPL's place in the table. */
#define CPL(opcode) (0x100 | (opcode))

static const struct request {
	t6_work_fn *run;
	enum t6_eq_kind queue;
	size_t min_size;
} requests[CPL(0xff) + 1] = {
	[FW_ULPTX_WR] = {t6_memory_write, T6_EQ_CTRL, sizeof(struct ulp_mem_io)},
	[FW_RI_RES_WR] = {t6_rdma_resources, T6_EQ_CTRL, offsetof(struct fw_ri_res_wr, res[1])},
	[CPL(CPL_L2T_WRITE_REQ)] = {t6_tcp_write_l2t, T6_EQ_CTRL, sizeof(struct cpl_l2t_write_req)},
	[CPL(CPL_ACT_OPEN_REQ)] = {t6_tcp_connect, T6_EQ_CTRL, sizeof(struct cpl_t5_act_open_req)},
	[CPL(CPL_ACT_OPEN_REQ6)] = {t6_tcp_connect, T6_EQ_CTRL,
				    sizeof(struct cpl_t5_act_open_req6)},
	[CPL(CPL_PASS_OPEN_REQ)] = {t6_tcp_listen, T6_EQ_CTRL, sizeof(struct cpl_pass_open_req)},
	[CPL(CPL_PASS_OPEN_REQ6)] = {t6_tcp_listen, T6_EQ_CTRL, sizeof(struct cpl_pass_open_req6)},
	[CPL(CPL_CLOSE_LISTSRV_REQ)] = {t6_tcp_unlisten, T6_EQ_CTRL, sizeof(struct cpl_req)},
	[CPL(CPL_PASS_ACCEPT_RPL)] = {t6_tcp_accept, T6_EQ_CTRL,
				      sizeof(struct cpl_t5_pass_accept_rpl)},
	[CPL(CPL_RX_DATA_ACK)] = {t6_tcp_ignore, T6_EQ_CTRL, sizeof(struct cpl_rx_data_ack)},
	[CPL(CPL_TID_RELEASE)] = {t6_tcp_release, T6_EQ_CTRL, sizeof(struct cpl_req)},

	[FW_FLOWC_WR] = {t6_tcp_flowc, T6_EQ_OFLD, 16},
	[FW_OFLD_TX_DATA_WR] = {t6_tcp_send, T6_EQ_OFLD, sizeof(struct fw_ofld_tx_data_wr)},
	[FW_RI_INIT_WR] = {t6_rdma_mode, T6_EQ_OFLD, sizeof(struct fw_ri_wr)},
	[CPL(CPL_CLOSE_CON_REQ)] = {t6_tcp_close, T6_EQ_OFLD, sizeof(struct cpl_req)},
	[CPL(CPL_ABORT_REQ)] = {t6_tcp_abort, T6_EQ_OFLD, sizeof(struct cpl_abort)},
	[CPL(CPL_ABORT_RPL)] = {t6_tcp_ignore, T6_EQ_OFLD, sizeof(struct cpl_abort)},

	[FW_ETH_TX_PKT_WR] = {t6_ethernet_transmit, T6_EQ_ETH, sizeof(struct fw_eth_tx_pkt_wr)},
};

static void
dispatch(struct t6 *card, const struct t6_work *work)
{
	uint32_t opcode = GET32(FW_WR_OP, work->wr.hi), cpl = GET32(CPL_OPCODE, work->cpl.ot);
	const struct request *request = &requests[opcode == FW_TP_WR ? CPL(cpl) : opcode];
	size_t length = work->length;

	if (opcode == FW_TP_WR)
		length = RTE_MIN(length, sizeof(work->wr) + GET32(FW_WR_IMMDLEN, work->wr.hi));
	if (request->run == NULL)
		emu_fault(card->dev, "%s %#x on %s queue %u is unknown to this card",
			  opcode == FW_TP_WR ? "CPL" : "request", opcode == FW_TP_WR ? cpl : opcode,
			  t6_eq_name(work->eq), work->eq->id);
	else if (request->queue != work->eq->kind)
		emu_fault(card->dev, "%s does not belong on %s queue %u", t6_work_name(work),
			  t6_eq_name(work->eq), work->eq->id);
	else if (length < request->min_size)
		emu_fault(card->dev, "malformed %s: it has %zu bytes of %zu", t6_work_name(work),
			  length, request->min_size);
	else
		request->run(card, work);
}

void
t6_work_run(struct t6 *card, struct t6_eq *eq)
{
	struct t6_work work;

	while (!t6_halted(card) && t6_eq_fetch(card, eq, &work) > 0) {
		emu_inject_count(&card->injector, EMU_TRIGGER_REQUEST);
		if (eq->kind != T6_EQ_ETH && !t6_firmware_takes(card))
			return;
		dispatch(card, &work);
		t6_eq_report(card, &work);
	}
}

void
t6_work_reply(struct t6 *card, const struct t6_work *work, uint32_t iqid, int status)
{
	struct work_request_hdr reply = work->wr;

	if (!GET32(FW_WR_COMPL, work->wr.hi) || !t6_iq_need(card, iqid, t6_work_name(work)))
		return;
	reply.lo = htobe32(T4_SET(FW_CMD_RETVAL, status));
	t6_post_firmware(card, iqid, FW6_TYPE_WR_RPL, &reply, sizeof(reply));
}

bool
t6_work_gather(struct t6 *card, const struct t6_work *work, size_t offset, uint8_t *to,
	       size_t length)
{
	const struct ulptx_sgl *list = (const void *)(work->bytes + offset);
	const struct ulptx_sge_pair *pairs = (const void *)(list + 1);
	size_t count = GET32(ULPTX_NSGE, list->cmd_nsge), done = 0;
	size_t end = offset + sizeof(*list) + (count - 1) / 2 * sizeof(*pairs) +
		     (count - 1) % 2 * offsetof(struct ulptx_sge_pair, addr[1]);

	if (GET32(ULPTX_CMD, list->cmd_nsge) != ULP_TX_SC_DSGL || count == 0 || end > work->length)
		return T6_REFUSE(card, false, "malformed gather list in %s", t6_work_name(work));
	for (size_t i = 0; i < count && done <= length; i++) {
		size_t part = be32toh(i == 0 ? list->len0 : pairs[(i - 1) / 2].len[(i - 1) % 2]);
		__be64 address = i == 0 ? list->addr0 : pairs[(i - 1) / 2].addr[(i - 1) % 2];

		if (part <= length - done &&
		    emu_dma_read(card->dev, be64toh(address), to + done, part) < 0)
			return false;
		done += part;
	}
	if (done != length)
		return T6_REFUSE(card, false, "the gather list in %s does not hold %zu bytes",
				 t6_work_name(work), length);
	return true;
}
