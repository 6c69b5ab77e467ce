/* SPDX-License-Identifier: BSD-3-Clause
 * The fields that --trace shows, under the vendor's names. A bit that no field explains is shown as
 * rest@OFFSET, or as buf@OFFSET if it lies in the command's buffer.
 */

#include "e810.h"

/* clang-format off */
#define DEC PE_DEC
#define HEX PE_HEX

#define RING DEC("lpblsize", IRDMA_CQPSQ_Q_LPBLSIZE), DEC("virtmap", IRDMA_CQPSQ_Q_VIRTMAP), \
	HEX("addr", IRDMA_CQPSQ_Q_ADDR), DEC("firstpmpblidx", IRDMA_CQPSQ_Q_FIRSTPMPBLIDX), \
	DEC("vsiidx", IRDMA_CQPSQ_VSIIDX)
#define CQ PE_FIELDS(DEC("cqid", ICRDMA_CQPSQ_CQ_CQID), DEC("cqsize", IRDMA_CQPSQ_CQ_CQSIZE), RING, \
	HEX("cqctx", IRDMA_CQPSQ_CQ_CQCTX), HEX("shadowaddr", IRDMA_CQPSQ_CQ_SHADOWADDR), \
	DEC("shadow_read_threshold", IRDMA_CQPSQ_CQ_SHADOW_READ_THRESHOLD), \
	DEC("ceqidvalid", IRDMA_CQPSQ_CQ_CEQIDVALID), DEC("ceqid", ICRDMA_CQPSQ_CQ_CEQID), \
	DEC("enceqemask", IRDMA_CQPSQ_CQ_ENCEQEMASK), DEC("chkoverflow", IRDMA_CQPSQ_CQ_CHKOVERFLOW), \
	DEC("cqresize", IRDMA_CQPSQ_CQ_CQRESIZE), DEC("avoidmemcnflct", IRDMA_CQPSQ_CQ_AVOIDMEMCNFLCT))
#define CEQ PE_FIELDS(DEC("ceqid", IRDMA_CQPSQ_CEQ_CEQID), DEC("ceqsize", IRDMA_CQPSQ_CEQ_CEQSIZE), \
	DEC("itrnoexpire", IRDMA_CQPSQ_CEQ_ITRNOEXPIRE), RING)
#define AEQ PE_FIELDS(DEC("aeqecnt", IRDMA_CQPSQ_AEQ_AEQECNT), RING)
#define QP PE_FIELDS(DEC("qpid", IRDMA_CQPSQ_QP_QPID), DEC("qptype", IRDMA_CQPSQ_QP_QPTYPE), \
	DEC("nextiwstate", IRDMA_CQPSQ_QP_NEXTIWSTATE), HEX("qpctx", IRDMA_CQPSQ_QP_QPCTX), \
	HEX("dbshadowaddr", IRDMA_CQPSQ_QP_DBSHADOWADDR), DEC("vq", IRDMA_CQPSQ_QP_VQ), \
	DEC("ordvalid", IRDMA_CQPSQ_QP_ORDVALID), DEC("cqnumvalid", IRDMA_CQPSQ_QP_CQNUMVALID), \
	DEC("macvalid", IRDMA_CQPSQ_QP_MACVALID), DEC("arptabidxvalid", IRDMA_CQPSQ_QP_ARPTABIDXVALID), \
	DEC("removehashentry", IRDMA_CQPSQ_QP_REMOVEHASHENTRY))
#define STAG PE_FIELDS(HEX("stag", IRDMA_CQPSQ_STAG_STAG), DEC("pdid", ICRDMA_CQPSQ_STAG_PDID), \
	DEC("mr", IRDMA_CQPSQ_STAG_MR), HEX("va_fbo", IRDMA_CQPSQ_STAG_VA_FBO), \
	DEC("staglen", IRDMA_CQPSQ_STAG_STAGLEN), HEX("arights", IRDMA_CQPSQ_STAG_ARIGHTS), \
	DEC("remaccenabled", IRDMA_CQPSQ_STAG_REMACCENABLED), \
	DEC("vabasedto", IRDMA_CQPSQ_STAG_VABASEDTO), DEC("hpagesize", IRDMA_CQPSQ_STAG_HPAGESIZE), \
	DEC("lpblsize", IRDMA_CQPSQ_STAG_LPBLSIZE), HEX("pba", IRDMA_CQPSQ_STAG_PBA), \
	DEC("firstpmpblidx", IRDMA_CQPSQ_STAG_FIRSTPMPBLIDX))
#define AH PE_FIELDS(DEC("avidx", IRDMA_UDA_CQPSQ_MAV_AVIDX), \
	DEC("pdindex", IRDMA_UDA_CQPSQ_MAV_PDINDEXLO), PE_MAC("mac", IRDMA_UDA_CQPSQ_MAV_SRCMAC_AT), \
	DEC("arpindex", IRDMA_UDA_CQPSQ_MAV_ARPINDEX), DEC("ipv4valid", IRDMA_UDA_CQPSQ_MAV_IPV4VALID), \
	PE_IP("srcaddr", IRDMA_UDA_CQPSQ_MAV_SRCADDR_AT), \
	PE_IP("destaddr", IRDMA_UDA_CQPSQ_MAV_DESTADDR_AT), DEC("tc", IRDMA_UDA_CQPSQ_MAV_TC), \
	DEC("hoplimit", IRDMA_UDA_CQPSQ_MAV_HOPLIMIT), HEX("flowlabel", IRDMA_UDA_CQPSQ_MAV_FLOWLABEL), \
	DEC("insertvlantag", IRDMA_UDA_CQPSQ_MAV_INSERTVLANTAG), \
	DEC("vlantag", IRDMA_UDA_CQPSQ_MAV_VLANTAG), DEC("doloopback", IRDMA_UDA_CQPSQ_MAV_DOLOOPBACK))
#define BUFFER PE_FIELDS(DEC("hmcfnid", IRDMA_CQPSQ_HMCFNID), DEC("bufsize", IRDMA_CQPSQ_BUFSIZE), \
	HEX("addr", IRDMA_CQPSQ_PBUFADDR))
#define SEGMENT(n) \
	PE_FIELD("pmsdidx" #n, IRDMA_PFHMC_SDCMD_PMSDIDX, IRDMA_UPESD_OFFSET(n), EMU_DECIMAL), \
	PE_FIELD("pmsdvalid" #n, IRDMA_PFHMC_SDDATALOW_PMSDVALID, IRDMA_UPESD_OFFSET(n), EMU_DECIMAL), \
	PE_FIELD("pmsdtype" #n, IRDMA_PFHMC_SDDATALOW_PMSDTYPE, IRDMA_UPESD_OFFSET(n), EMU_DECIMAL), \
	PE_FIELD("page" #n, IRDMA_PFHMC_SDDATA_PAGE, IRDMA_UPESD_OFFSET(n), EMU_HEX)
#define CQP(name, fields) [IRDMA_CQP_OP_##name] = {#name, fields}

const struct emu_layout e810_cqp_layouts[PE_OPCODES] = {
	CQP(CREATE_QP, QP), CQP(MODIFY_QP, QP), CQP(DESTROY_QP, QP),
	CQP(CREATE_CQ, CQ), CQP(MODIFY_CQ, CQ), CQP(DESTROY_CQ, CQ),
	CQP(CREATE_CEQ, CEQ), CQP(DESTROY_CEQ, CEQ), CQP(CREATE_AEQ, AEQ), CQP(DESTROY_AEQ, AEQ),
	CQP(ALLOC_STAG, STAG), CQP(REG_MR, STAG), CQP(DEALLOC_STAG, STAG),
	CQP(CREATE_ADDR_HANDLE, AH), CQP(MODIFY_ADDR_HANDLE, AH), CQP(DESTROY_ADDR_HANDLE, AH),
	CQP(QUERY_FPM_VAL, BUFFER), CQP(COMMIT_FPM_VAL, BUFFER), CQP(SHMC_PAGES_ALLOCATED, BUFFER),
	CQP(QUERY_RDMA_FEATURES, BUFFER), CQP(GATHER_STATS, BUFFER), CQP(NOP, NULL),
	CQP(UPDATE_PE_SDS, PE_FIELDS(SEGMENT(0), SEGMENT(1), SEGMENT(2),
		DEC("entry_count", IRDMA_CQPSQ_UPESD_ENTRY_COUNT), HEX("buf", IRDMA_CQPSQ_UPESD_BUF))),
	CQP(MANAGE_ARP, PE_FIELDS(DEC("arpentryidx", IRDMA_CQPSQ_MAT_ARPENTRYIDX),
		DEC("entryvalid", IRDMA_CQPSQ_MAT_ENTRYVALID), PE_MAC("mac", IRDMA_CQPSQ_MAT_MACADDR_AT),
		DEC("permanent", IRDMA_CQPSQ_MAT_PERMANENT), DEC("reachmax", IRDMA_CQPSQ_MAT_REACHMAX))),
	CQP(FLUSH_WQES, PE_FIELDS(DEC("qpid", IRDMA_CQPSQ_QP_QPID),
		DEC("flushsq", IRDMA_CQPSQ_FWQE_FLUSHSQ), DEC("flushrq", IRDMA_CQPSQ_FWQE_FLUSHRQ),
		DEC("userflcode", IRDMA_CQPSQ_FWQE_USERFLCODE), DEC("sqmjerr", IRDMA_CQPSQ_FWQE_SQMJERR),
		DEC("sqmnerr", IRDMA_CQPSQ_FWQE_SQMNERR), DEC("rqmjerr", IRDMA_CQPSQ_FWQE_RQMJERR),
		DEC("rqmnerr", IRDMA_CQPSQ_FWQE_RQMNERR), DEC("generate_ae", IRDMA_CQPSQ_FWQE_GENERATE_AE))),
	CQP(WORK_SCHED_NODE, PE_FIELDS(DEC("nodeop", IRDMA_CQPSQ_WS_NODEOP),
		DEC("nodeid", IRDMA_CQPSQ_WS_NODEID), DEC("parentid", IRDMA_CQPSQ_WS_PARENTID),
		DEC("nodetype", IRDMA_CQPSQ_WS_NODETYPE), DEC("enablenode", IRDMA_CQPSQ_WS_ENABLENODE),
		DEC("tc", IRDMA_CQPSQ_WS_TC), DEC("priotype", IRDMA_CQPSQ_WS_PRIOTYPE),
		DEC("weight", IRDMA_CQPSQ_WS_WEIGHT), DEC("vsi", IRDMA_CQPSQ_WS_VSI))),
};

const struct emu_field e810_qp_context[] = {
	HEX("sqaddr", IRDMAQPC_SQADDR), DEC("sqsize", IRDMAQPC_SQSIZE), HEX("rqaddr", IRDMAQPC_RQADDR),
	DEC("rqsize", IRDMAQPC_RQSIZE), DEC("rqwqesize", IRDMAQPC_RQWQESIZE),
	DEC("txcqnum", IRDMAQPC_TXCQNUM), DEC("rxcqnum", IRDMAQPC_RXCQNUM), DEC("pdidx", IRDMAQPC_PDIDX),
	HEX("qpcompctx", IRDMAQPC_QPCOMPCTX), DEC("qshandle", IRDMAQPC_QSHANDLE),
	PE_MAC("macaddress", IRDMAQPC_MACADDRESS_AT), DEC("arpidx", IRDMAQPC_ARPIDX),
	DEC("ipv4", IRDMAQPC_IPV4), PE_IP("local_ipaddr", IRDMAQPC_LOCAL_IPADDR_AT),
	PE_IP("destipaddr", IRDMAQPC_DESTIPADDR_AT), DEC("insertvlantag", IRDMAQPC_INSERTVLANTAG),
	DEC("vlantag", IRDMAQPC_VLANTAG), DEC("tos", IRDMAQPC_TOS), DEC("ttl", IRDMAQPC_TTL),
	HEX("flowlabel", IRDMAQPC_FLOWLABEL), DEC("srcportnum", IRDMAQPC_SRCPORTNUM),
	DEC("destportnum", IRDMAQPC_DESTPORTNUM), DEC("sndmss", IRDMAQPC_SNDMSS),
	DEC("destqp", IRDMAQPC_DESTQP), HEX("pkey", IRDMAQPC_PKEY), HEX("qkey", IRDMAQPC_QKEY),
	HEX("epsn", IRDMAQPC_EPSN), HEX("psnnxt", IRDMAQPC_PSNNXT), HEX("psnuna", IRDMAQPC_PSNUNA),
	HEX("psnmax", IRDMAQPC_PSNMAX), HEX("lsn", IRDMAQPC_LSN), DEC("cwndroce", IRDMAQPC_CWNDROCE),
	DEC("ackcredits", IRDMAQPC_ACKCREDITS), DEC("rexmit_thresh", IRDMAQPC_REXMIT_THRESH),
	DEC("rnrnak_thresh", IRDMAQPC_RNRNAK_THRESH), DEC("rtomin", IRDMAQPC_RTOMIN),
	DEC("ordsize", IRDMAQPC_ORDSIZE), DEC("irdsize", IRDMAQPC_IRDSIZE),
	DEC("wrrdrspok", IRDMAQPC_WRRDRSPOK), DEC("rdok", IRDMAQPC_RDOK), DEC("binden", IRDMAQPC_BINDEN),
	DEC("fastregen", IRDMAQPC_FASTREGEN), DEC("priven", IRDMAQPC_PRIVEN),
	DEC("udprivcqenable", IRDMAQPC_UDPRIVCQENABLE), DEC("dcqcnenable", IRDMAQPC_DCQCNENABLE),
	DEC("isqp1", IRDMAQPC_ISQP1), DEC("remendpointidx", IRDMAQPC_REMENDPOINTIDX), {NULL}};

const struct emu_layout e810_rxq_context = {"ENABLE_RXQ", PE_FIELDS(
	HEX("base", ICE_RLAN_CTX_BASE), DEC("qlen", ICE_RLAN_CTX_QLEN), DEC("dbuf", ICE_RLAN_CTX_DBUF),
	DEC("dsize", ICE_RLAN_CTX_DSIZE), DEC("crcstrip", ICE_RLAN_CTX_CRCSTRIP),
	DEC("l2tsel", ICE_RLAN_CTX_L2TSEL), DEC("showiv", ICE_RLAN_CTX_SHOWIV),
	DEC("rxmax", ICE_RLAN_CTX_RXMAX), DEC("lrxqthresh", ICE_RLAN_CTX_LRXQTHRESH),
	DEC("prefena", ICE_RLAN_CTX_PREFENA))};

const struct emu_layout e810_tx_descriptor = {"TX_PKT", PE_FIELDS(
	HEX("addr", ICE_TXD_BUF_ADDR), DEC("buf_sz", ICE_TXD_BUF_SZ), DEC("eop", ICE_TXD_CMD_EOP),
	DEC("rs", ICE_TXD_CMD_RS), DEC("iipt", ICE_TXD_CMD_IIPT), DEC("l4t", ICE_TXD_CMD_L4T),
	DEC("il2tag1", ICE_TXD_CMD_IL2TAG1), DEC("l2tag1", ICE_TXD_L2TAG1))};

static const struct emu_field admin_header[] = {
	DEC("buf", ICE_AQ_FLAG_BUF), DEC("rd", ICE_AQ_FLAG_RD), DEC("lb", ICE_AQ_FLAG_LB),
	DEC("si", ICE_AQ_FLAG_SI), DEC("datalen", ICE_AQ_DATALEN), PE_HIDDEN(ICE_AQ_COOKIE), {NULL}};
static const struct emu_field buffer_address[] = {
	PE_HIDDEN(ICE_AQ_ADDR_HIGH), PE_HIDDEN(ICE_AQ_ADDR_LOW), {NULL}};

#define FIRST(name, field, at) PE_FIELD(name, field, ICE_GROUP_SIZE + (at), EMU_DECIMAL)
#define ELEMENT(size) FIRST("elem_type", ICE_ELEM_TYPE, (size) - ICE_ELEM_SIZE), \
	FIRST("valid_sections", ICE_ELEM_VALID_SECTIONS, (size) - ICE_ELEM_SIZE), \
	FIRST("cir_bw_alloc", ICE_ELEM_CIR_BW_ALLOC, (size) - ICE_ELEM_SIZE), \
	FIRST("eir_bw_alloc", ICE_ELEM_EIR_BW_ALLOC, (size) - ICE_ELEM_SIZE)
#define GROUP DEC("parent_teid", ICE_GROUP_PARENT_TEID), DEC("num_elems", ICE_GROUP_NUM_ELEMS)
#define TLAN(name, field) FIRST(name, ICE_TLAN_CTX_##field, ICE_TXQ_CTX_AT)
#define LOCK PE_FIELDS(DEC("res_id", ICE_AQC_RES_ID), DEC("access_type", ICE_AQC_RES_ACCESS_TYPE), \
	DEC("timeout", ICE_AQC_RES_TIMEOUT))
#define ENTRIES PE_FIELDS(DEC("num_entries", ICE_AQC_NUM_ENTRIES))
#define NODES   PE_FIELDS(DEC("num_elem_req", ICE_AQC_NUM_ELEM_REQ))
#define QGRPS   PE_FIELDS(DEC("num_qgrps", ICE_AQC_NUM_QGRPS))
#define RESOURCE PE_FIELDS(HEX("res_type", ICE_RES_TYPE), DEC("num_elems", ICE_RES_NUM_ELEMS))
#define VSI PE_FIELDS(DEC("vsi_num", ICE_AQC_VSI_NUM), DEC("is_valid", ICE_AQC_VSI_IS_VALID), \
	DEC("type", ICE_AQC_VSI_TYPE))
#define PROPERTIES PE_FIELDS(HEX("valid_sections", ICE_VSI_VALID_SECTIONS), \
	DEC("sw_id", ICE_VSI_SW_ID), DEC("allow_lb", ICE_VSI_SW_FLAG_ALLOW_LB), \
	DEC("src_prune", ICE_VSI_SW_FLAG_SRC_PRUNE), DEC("lan_ena", ICE_VSI_SW_FLAG_LAN_ENA), \
	DEC("vlan_tx_mode", ICE_VSI_INNER_VLAN_TX_MODE), DEC("vlan_emode", ICE_VSI_INNER_VLAN_EMODE), \
	HEX("ingress_table", ICE_VSI_INGRESS_TABLE), HEX("egress_table", ICE_VSI_EGRESS_TABLE), \
	HEX("outer_up_table", ICE_VSI_OUTER_UP_TABLE), DEC("first_rxq", ICE_VSI_FIRST_RXQ), \
	DEC("num_rxqs", ICE_VSI_NUM_RXQS), HEX("tc0_mapping", ICE_VSI_TC0_MAPPING), \
	DEC("pe_fltr_en", ICE_VSI_Q_OPT_PE_FLTR_EN))
#define RULE PE_FIELDS(DEC("type", ICE_RULE_TYPE), DEC("recipe_id", ICE_RULE_RECIPE_ID), \
	DEC("src", ICE_RULE_SRC), HEX("act", ICE_RULE_ACT), DEC("index", ICE_RULE_INDEX), \
	DEC("hdr_len", ICE_RULE_HDR_LEN), {"mac", ICE_RULE_HDR_AT, RNIC_MAC_SIZE, EMU_MAC, 0})
#define ADMIN(name, ...) {ICE_AQC_OPC_##name, #name, __VA_ARGS__}

/* Of a buffer with several entries, the first is decoded. */
static const struct admin_layout {
	uint16_t opcode;
	const char *name;
	const struct emu_field *descriptor, *buffer;
	bool is_data; /* its buffer is left out */
} admin_layouts[] = {
	ADMIN(GET_VER), ADMIN(LIST_FUNC_CAPS), ADMIN(LIST_DEV_CAPS), ADMIN(CLEAR_PF_CFG),
	ADMIN(MANAGE_MAC_READ), ADMIN(MANAGE_MAC_WRITE), ADMIN(GET_SW_CFG), ADMIN(QUERY_SCHED_RES),
	ADMIN(GET_DFLT_TOPO), ADMIN(GET_PKG_INFO_LIST), ADMIN(LLDP_STOP), ADMIN(LLDP_START),
	ADMIN(LLDP_SET_LOCAL_MIB), ADMIN(REQ_RES, LOCK), ADMIN(RELEASE_RES, LOCK),
	ADMIN(DRIVER_VER, PE_FIELDS(HEX("version", ICE_AQC_DRIVER_VER)), NULL, true),
	ADMIN(Q_SHUTDOWN, PE_FIELDS(DEC("driver_unloading", ICE_AQC_DRIVER_UNLOADING))),
	ADMIN(CLEAR_PXE_MODE, PE_FIELDS(DEC("rx_cnt", ICE_AQC_CLEAR_PXE_RX_CNT))),
	ADMIN(NVM_READ, PE_FIELDS(HEX("offset", ICE_AQC_NVM_OFFSET), DEC("length", ICE_AQC_NVM_LENGTH),
		DEC("last_cmd", ICE_AQC_NVM_LAST_CMD), DEC("flash_only", ICE_AQC_NVM_FLASH_ONLY))),
	ADMIN(DOWNLOAD_PKG, PE_FIELDS(DEC("last_buf", ICE_AQC_DOWNLOAD_PKG_LAST_BUF)), NULL, true),
	ADMIN(GET_PHY_CAPS, PE_FIELDS(DEC("report_mode", ICE_AQC_PHY_REPORT_MODE))),
	ADMIN(SET_PHY_CFG, NULL, PE_FIELDS(HEX("phy_type_low", ICE_PHY_TYPE_LOW),
		HEX("caps", ICE_PHY_CAPS))),
	ADMIN(SET_MAC_CFG, PE_FIELDS(DEC("max_frame_size", ICE_AQC_MAC_MAX_FRAME_SIZE))),
	ADMIN(RESTART_AN, PE_FIELDS(DEC("link_restart", ICE_AQC_RESTART_AN_LINK_RESTART),
		DEC("link_enable", ICE_AQC_RESTART_AN_LINK_ENABLE))),
	ADMIN(GET_LINK_STATUS, PE_FIELDS(DEC("lse", ICE_AQC_LSE))),
	ADMIN(SET_EVENT_MASK, PE_FIELDS(HEX("event_mask", ICE_AQC_EVENT_MASK))),
	ADMIN(SET_PFC_MODE, PE_FIELDS(DEC("pfc_mode", ICE_AQC_PFC_MODE))),
	ADMIN(SET_PORT_PARAMS, PE_FIELDS(HEX("cmd_flags", ICE_AQC_PORT_PARAMS_FLAGS))),
	ADMIN(ALLOC_RES, ENTRIES, RESOURCE), ADMIN(FREE_RES, ENTRIES, RESOURCE),
	ADMIN(ADD_VSI, VSI, PROPERTIES), ADMIN(UPDATE_VSI, VSI, PROPERTIES), ADMIN(FREE_VSI, VSI),
	ADMIN(ADD_SW_RULES, ENTRIES, RULE), ADMIN(UPDATE_SW_RULES, ENTRIES, RULE),
	ADMIN(REMOVE_SW_RULES, ENTRIES, RULE),
	ADMIN(ADD_SCHED_ELEMS, NODES, PE_FIELDS(GROUP,
		FIRST("node_parent_teid", ICE_NODE_PARENT_TEID, 0), ELEMENT(ICE_NODE_SIZE))),
	ADMIN(GET_SCHED_ELEMS, NODES, PE_FIELDS(DEC("teid", ICE_NODE_TEID))),
	ADMIN(DELETE_SCHED_ELEMS, NODES, PE_FIELDS(GROUP, FIRST("teid", IRDMA_U32(0), 0))),
	ADMIN(MOVE_SCHED_ELEMS, NODES), ADMIN(SUSPEND_SCHED_ELEMS, NODES),
	ADMIN(RESUME_SCHED_ELEMS, NODES),
	ADMIN(ADD_TXQS, QGRPS, PE_FIELDS(GROUP, FIRST("txq_id", ICE_LEAF_ID, 0), TLAN("base", BASE),
		TLAN("qlen", QLEN), TLAN("src_vsi", SRC_VSI), TLAN("vmvf_type", VMVF_TYPE),
		TLAN("tso_ena", TSO_ENA), TLAN("tso_qnum", TSO_QNUM), TLAN("legacy_int", LEGACY_INT),
		ELEMENT(ICE_TXQ_SIZE))),
	ADMIN(ADD_RDMA_QSET, QGRPS, PE_FIELDS(GROUP, FIRST("qset_id", ICE_LEAF_ID, 0),
		ELEMENT(ICE_QSET_SIZE))),
	ADMIN(DIS_TXQS, PE_FIELDS(HEX("cmd_type", ICE_AQC_Q_DIS_CMD_TYPE),
		DEC("num_entries", ICE_AQC_Q_DIS_NUM_ENTRIES), DEC("timeout", ICE_AQC_Q_DIS_TIMEOUT)),
		PE_FIELDS(DEC("parent_teid", ICE_GROUP_PARENT_TEID), DEC("num_qs", ICE_Q_DIS_NUM_QS),
		HEX("q_id", IRDMA_U16(ICE_Q_DIS_IDS_AT)))),
};
/* clang-format on */

static const struct admin_layout *
admin_layout(uint16_t opcode)
{
	static const struct admin_layout unknown = {.name = "UNKNOWN", .is_data = true};

	for (size_t i = 0; i < RTE_DIM(admin_layouts); i++)
		if (admin_layouts[i].opcode == opcode)
			return &admin_layouts[i];
	return &unknown;
}

const char *
e810_admin_name(uint16_t opcode)
{
	return admin_layout(opcode)->name;
}

void
e810_trace_admin(struct e810 *card, const struct e810_command *request, enum ice_aq_err status)
{
	static const struct emu_field shown[] = {HEX("opcode", ICE_AQ_OPCODE), {NULL}};
	static const struct emu_field hidden[] = {PE_HIDDEN(ICE_AQ_OPCODE), {NULL}};
	const struct admin_layout *layout = admin_layout(irdma_get(request->desc, ICE_AQ_OPCODE));
	struct emu_line line;

	if (!emu_tracing(card->dev))
		return;
	pe_trace_start(&line, "admin", layout->name, request->desc, sizeof(request->desc));
	emu_line_fields(&line, layout->opcode != 0 ? hidden : shown, 0, -1);
	emu_line_fields(&line, admin_header, 0, -1);
	if (request->length != 0)
		emu_line_fields(&line, buffer_address, 0, -1);
	emu_line_fields(&line, layout->descriptor, 0, -1);
	emu_line_rest(&line);
	if (!layout->is_data) {
		emu_line_continue(&line, request->buffer, request->length);
		emu_line_fields(&line, layout->buffer, 0, -1);
		emu_line_rest_as(&line, "buf");
	}
	emu_trace(card->dev, "%s -> %d", line.text, status);
}
