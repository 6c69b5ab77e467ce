/* SPDX-License-Identifier: BSD-3-Clause */

#include "pe.h"

/* clang-format off */
const struct emu_layout pe_cqp_context = {"CREATE_CQP", PE_FIELDS(
	PE_DEC("sqsize", IRDMA_CQPHC_SQSIZE), PE_HEX("sqaddr", IRDMA_CQPHC_SQADDR),
	PE_HEX("qpctx", IRDMA_CQPHC_QPCTX), PE_DEC("protocol_used", IRDMA_CQPHC_PROTOCOL_USED),
	PE_DEC("hmc_profile", IRDMA_CQPHC_HMC_PROFILE), PE_DEC("hw_majver", IRDMA_CQPHC_HW_MAJVER),
	PE_DEC("cc_cfg_valid", IRDMA_CQPHC_CC_CFG_VALID))};

const struct emu_layout pe_cqe = {"CQE", PE_FIELDS(
	PE_DEC("qpid", IRDMACQ_QPID), PE_DEC("sq", IRDMA_CQ_SQ), PE_DEC("wqeidx", IRDMA_CQ_WQEIDX),
	PE_HEX("op", IRDMACQ_OP), PE_DEC("payldlen", IRDMACQ_PAYLDLEN),
	PE_DEC("error", IRDMA_CQ_ERROR), PE_HEX("majerr", IRDMA_CQ_MAJERR),
	PE_HEX("minerr", IRDMA_CQ_MINERR), PE_DEC("soevent", IRDMACQ_SOEVENT),
	PE_DEC("extcqe", IRDMA_CQ_EXTCQE), PE_HIDDEN(IRDMA_CQ_QPCTX), PE_HIDDEN(IRDMA_CQ_VALID),
	PE_FIELD("immdata", IRDMA_CQ_IMMDATALOW32, IRDMA_CQE_SIZE, EMU_HEX))};

const struct emu_layout pe_aeqe = {"AEQE", PE_FIELDS(
	PE_DEC("qpcqid", IRDMA_AEQE_QPCQID_LOW), PE_HEX("aecode", IRDMA_AEQE_AECODE),
	PE_DEC("aesrc", IRDMA_AEQE_AESRC), PE_DEC("wqdescidx", IRDMA_AEQE_WQDESCIDX),
	PE_DEC("iwstate", IRDMA_AEQE_IWSTATE), PE_DEC("tcpstate", IRDMA_AEQE_TCPSTATE),
	PE_DEC("q2data", IRDMA_AEQE_Q2DATA), PE_HIDDEN(IRDMA_AEQE_COMPCTX), PE_HIDDEN(IRDMA_AEQE_VALID))};

#define COUNT(name, object) PE_DEC(name, IRDMA_COMMIT_FPM_CNT(IRDMA_HMC_IW_##object))
static const struct emu_field committed[] = {
	COUNT("qp", QP), COUNT("cq", CQ), COUNT("hte", HTE), COUNT("arp", ARP), COUNT("mr", MR),
	COUNT("xf", XF), COUNT("xffl", XFFL), COUNT("q1", Q1), COUNT("q1fl", Q1FL),
	COUNT("timer", TIMER), COUNT("fsimc", FSIMC), COUNT("fsiav", FSIAV), COUNT("pble", PBLE),
	COUNT("rrf", RRF), COUNT("rrffl", RRFFL), COUNT("hdr", HDR), {NULL}};

static const struct emu_field command_header[] = {
	PE_HIDDEN(IRDMA_CQPSQ_OPCODE), PE_HIDDEN(IRDMA_CQPSQ_WQEVALID), {NULL}};

static const struct emu_field send_header[] = {
	PE_HIDDEN(IRDMAQPSQ_OPCODE), PE_DEC("sigcompl", IRDMAQPSQ_SIGCOMPL),
	PE_DEC("readfence", IRDMAQPSQ_READFENCE), PE_DEC("localfence", IRDMAQPSQ_LOCALFENCE), {NULL}};

static const struct emu_field wqe_header[] = {
	PE_DEC("valid", IRDMAQPSQ_VALID), PE_DEC("addfragcnt", IRDMAQPSQ_ADDFRAGCNT), {NULL}};

static const struct emu_field gen_1_fragment[] = {
	PE_HEX("to", IRDMAQPSQ_FRAG_TO), PE_DEC("len", IRDMAQPSQ_GEN1_FRAG_LEN),
	PE_HEX("stag", IRDMAQPSQ_GEN1_FRAG_STAG), {NULL}};

static const struct emu_field gen_2_fragment[] = {
	PE_HEX("to", IRDMAQPSQ_FRAG_TO), PE_DEC("len", IRDMAQPSQ_FRAG_LEN),
	PE_HEX("stag", IRDMAQPSQ_FRAG_STAG), PE_HIDDEN(IRDMAQPSQ_FRAG_VALID), {NULL}};

#define DATA PE_DEC("immdataflag", IRDMAQPSQ_IMMDATAFLAG), \
	PE_DEC("inlinedataflag", IRDMAQPSQ_INLINEDATAFLAG), \
	PE_DEC("inlinedatalen", IRDMAQPSQ_INLINEDATALEN)
#define RDMA PE_FIELDS(DATA, PE_HEX("remstag", IRDMAQPSQ_REMSTAG), PE_HEX("remto", IRDMAQPSQ_REMTO))
#define SEND PE_FIELDS(DATA, PE_DEC("streammode", IRDMAQPSQ_STREAMMODE), \
	PE_DEC("waitforrcvpdu", IRDMAQPSQ_WAITFORRCVPDU), PE_HEX("ahid_or_stag", IRDMAQPSQ_REMSTAG), \
	PE_DEC("destqpn", IRDMAQPSQ_DESTQPN), PE_HEX("destqkey", IRDMAQPSQ_DESTQKEY))
static const struct emu_layout requests[PE_OPCODES] = {
	[IRDMAQP_OP_RDMA_WRITE] = {"RDMA_WRITE", RDMA},
	[IRDMAQP_OP_RDMA_WRITE_SOL] = {"RDMA_WRITE_SOL", RDMA},
	[IRDMAQP_OP_RDMA_READ] = {"RDMA_READ", RDMA},
	[IRDMAQP_OP_RDMA_SEND] = {"SEND", SEND},
	[IRDMAQP_OP_RDMA_SEND_INV] = {"SEND_INV", SEND},
	[IRDMAQP_OP_RDMA_SEND_SOL_EVENT] = {"SEND_SOL_EVENT", SEND},
	[IRDMAQP_OP_RDMA_SEND_SOL_EVENT_INV] = {"SEND_SOL_EVENT_INV", SEND},
	[IRDMAQP_OP_FAST_REGISTER] = {"FAST_REGISTER"},
	[IRDMAQP_OP_LOCAL_INVALIDATE] = {"LOCAL_INVALIDATE"},
	[IRDMAQP_OP_NOP] = {"NOP"},
};
static const struct emu_field immediate[] = {PE_HEX("immdata", IRDMAQPSQ_IMMDATA), {NULL}};
/* clang-format on */

void
pe_trace_start(struct emu_line *line, const char *source, const char *name, const void *bytes,
	       size_t length)
{
	emu_line_start(line, source, name, bytes, length);
	line->little_endian = true;
}

void
pe_trace(struct emu_dev *dev, const char *source, const struct emu_layout *layout,
	 const void *bytes, size_t length)
{
	struct emu_line line;

	if (!emu_tracing(dev))
		return;
	pe_trace_start(&line, source, layout->name, bytes, length);
	emu_line_layout(&line, layout);
	emu_line_rest(&line);
	emu_trace(dev, "%s", line.text);
}

void
pe_trace_command(struct pe *pe, const struct pe_command *command, bool succeeded)
{
	uint64_t opcode = irdma_get(command->wqe, IRDMA_CQPSQ_OPCODE);
	const struct emu_layout *layout = &pe->generation->layouts[opcode];
	struct emu_line line;

	if (!emu_tracing(pe->dev))
		return;
	pe_trace_start(&line, "cqp", emu_layout_name(layout), command->wqe, sizeof(command->wqe));
	if (layout->name != NULL)
		emu_line_fields(&line, command_header, 0, -1);
	emu_line_layout(&line, layout);
	emu_line_rest(&line);
	emu_line_continue(&line, command->context, sizeof(command->context));
	if (opcode == IRDMA_CQP_OP_CREATE_QP || opcode == IRDMA_CQP_OP_MODIFY_QP)
		emu_line_fields(&line, pe->generation->qp_context, 0, -1);
	else if (opcode == IRDMA_CQP_OP_COMMIT_FPM_VAL)
		emu_line_fields(&line, committed, 0, -1);
	emu_line_rest_as(&line, "buf");
	emu_trace(pe->dev, "%s -> %d", line.text, succeeded ? 0 : IRDMA_CQPSQ_MAJ_ERROR);
}

static void
show_data(const struct pe *pe, struct emu_line *line, const uint8_t *wqe)
{
	const struct emu_field *fragment = pe->generation->version == IRDMA_CQPHC_HW_MAJVER_GEN_1
						   ? gen_1_fragment
						   : gen_2_fragment;
	int first = irdma_get(wqe, IRDMAQPSQ_IMMDATAFLAG);
	int last = irdma_get(wqe, IRDMAQPSQ_ADDFRAGCNT);

	if (first != 0)
		emu_line_fields(line, immediate, 0, -1);
	for (int i = first; i <= last && !irdma_get(wqe, IRDMAQPSQ_INLINEDATAFLAG); i++)
		emu_line_fields(line, fragment, IRDMA_FRAG_OFFSET(i), i);
	emu_line_hide(line, 0, IRDMA_FRAG_SIZE);
	emu_line_hide(line, IRDMA_QUANTUM, line->length);
}

void
pe_trace_wqe(const struct pe_qp *qp, bool is_send, const uint8_t *wqe, unsigned int quanta)
{
	const struct emu_layout *layout = &requests[irdma_get(wqe, IRDMAQPSQ_OPCODE)];
	struct emu_line line;

	if (!emu_tracing(qp->pe->dev))
		return;
	pe_trace_start(&line, is_send ? "sq" : "rq", is_send ? emu_layout_name(layout) : "RECV",
		       wqe, (size_t)quanta * IRDMA_QUANTUM);
	emu_line_append(&line, " qp=%u index=%u", qp->id, (is_send ? qp->sq : qp->rq).ring.index);
	emu_line_fields(&line, wqe_header, 0, -1);
	if (is_send) {
		emu_line_fields(&line, send_header, 0, -1);
		emu_line_layout(&line, layout);
	}
	if (!is_send || layout->fields != NULL)
		show_data(qp->pe, &line, wqe);
	emu_line_rest(&line);
	emu_trace(qp->pe->dev, "%s", line.text);
}
