/* SPDX-License-Identifier: BSD-3-Clause
 * The fields that --trace shows, under the vendor's names.
 */

#include "t6.h"

/* clang-format off */
#define AT(type, member) offsetof(struct type, member), sizeof(((struct type *)0)->member)

/* A whole member, or some bits of one. S is the structure that the list describes. */
#define WHOLE(name, member, format) {name, AT(S, member), format, UINT64_MAX}
#define DEC(member)                 WHOLE(#member, member, EMU_DECIMAL)
#define HEX(member)                 WHOLE(#member, member, EMU_HEX)
#define BITS(name, member, mask)    {name, AT(S, member), EMU_DECIMAL, mask}
#define XBITS(name, member, mask)   {name, AT(S, member), EMU_HEX, mask}
#define OPCODE(member, mask)        {"", AT(S, member), EMU_HIDDEN, mask}
#define FIELDS(name, ...)           const struct emu_field name[] = {__VA_ARGS__, {NULL}}

#define IQ_RING(ring) \
	BITS("type", ring.type_to_iqandstindex, FW_IQ_TYPE), \
	BITS("iqasynch", ring.type_to_iqandstindex, FW_IQ_IQASYNCH), \
	XBITS("viid", ring.type_to_iqandstindex, FW_IQ_VIID), \
	BITS("iqandst", ring.type_to_iqandstindex, FW_IQ_IQANDST), \
	BITS("iqanus", ring.type_to_iqandstindex, FW_IQ_IQANUS), \
	BITS("iqanud", ring.type_to_iqandstindex, FW_IQ_IQANUD), \
	BITS("iqandstindex", ring.type_to_iqandstindex, FW_IQ_IQANDSTINDEX), \
	BITS("iqdroprss", ring.iqdroprss_to_iqesize, FW_IQ_IQDROPRSS), \
	BITS("iqgtsmode", ring.iqdroprss_to_iqesize, FW_IQ_IQGTSMODE), \
	BITS("iqpciech", ring.iqdroprss_to_iqesize, FW_IQ_IQPCIECH), \
	BITS("iqintcntthresh", ring.iqdroprss_to_iqesize, FW_IQ_IQINTCNTTHRESH), \
	BITS("iqo", ring.iqdroprss_to_iqesize, FW_IQ_IQO), \
	BITS("iqesize", ring.iqdroprss_to_iqesize, FW_IQ_IQESIZE), \
	WHOLE("iqsize", ring.iqsize, EMU_DECIMAL), WHOLE("iqaddr", ring.iqaddr, EMU_HEX)
#define EQ_RING(ring) \
	BITS("fetchro", ring.fetchszm_to_iqid, FW_EQ_FETCHRO), \
	BITS("hostfcmode", ring.fetchszm_to_iqid, FW_EQ_HOSTFCMODE), \
	BITS("pciechn", ring.fetchszm_to_iqid, FW_EQ_PCIECHN), \
	BITS("iqid", ring.fetchszm_to_iqid, FW_EQ_IQID), \
	BITS("fbmin", ring.dcaen_to_eqsize, FW_EQ_FBMIN), \
	BITS("fbmax", ring.dcaen_to_eqsize, FW_EQ_FBMAX), \
	BITS("cidxfthresho", ring.dcaen_to_eqsize, FW_EQ_CIDXFTHRESHO), \
	BITS("cidxfthresh", ring.dcaen_to_eqsize, FW_EQ_CIDXFTHRESH), \
	BITS("eqsize", ring.dcaen_to_eqsize, FW_EQ_EQSIZE), WHOLE("eqaddr", ring.eqaddr, EMU_HEX)

/* Mailbox commands */

#define FUNCTION BITS("pfn", hdr.hi, FW_CMD_PFN), BITS("vfn", hdr.hi, FW_CMD_VFN)
#define ALLOC    BITS("alloc", hdr.lo, FW_CMD_ALLOC), BITS("free", hdr.lo, FW_CMD_FREE)
#define QUEUE    FUNCTION, ALLOC, BITS("start", hdr.lo, FW_CMD_START), BITS("stop", hdr.lo, FW_CMD_STOP)
#define VIID     XBITS("viid", hdr.hi, FW_CMD_VIID)
#define EQ_CMD   QUEUE, BITS("cmpliqid", cmpliqid_eqid, FW_EQ_CTRL_CMD_CMPLIQID), \
	BITS("eqid", cmpliqid_eqid, FW_EQ_CMD_EQID), EQ_RING(ring)

#define S fw_bare_cmd
FIELDS(t6_command_header, OPCODE(hdr.hi, FW_CMD_OP), BITS("request", hdr.hi, FW_CMD_REQUEST),
	BITS("read", hdr.hi, FW_CMD_READ), BITS("write", hdr.hi, FW_CMD_WRITE),
	BITS("exec", hdr.hi, FW_CMD_EXEC), BITS("len16", hdr.lo, FW_CMD_LEN16));
static FIELDS(function, FUNCTION);
static FIELDS(vi_enable, VIID, BITS("ien", hdr.lo, FW_VI_ENABLE_CMD_IEN),
	BITS("een", hdr.lo, FW_VI_ENABLE_CMD_EEN), BITS("led", hdr.lo, FW_VI_ENABLE_CMD_LED),
	BITS("dcb_info", hdr.lo, FW_VI_ENABLE_CMD_DCB_INFO));
static FIELDS(vi_mac, VIID, BITS("freemacs", hdr.lo, FW_VI_MAC_CMD_FREEMACS),
	BITS("entry_type", hdr.lo, FW_VI_MAC_CMD_ENTRY_TYPE));
#undef S
#define S fw_hello_cmd
static FIELDS(hello, BITS("masterdis", err_to_clearinit, FW_HELLO_CMD_MASTERDIS),
	BITS("masterforce", err_to_clearinit, FW_HELLO_CMD_MASTERFORCE),
	BITS("mbmaster", err_to_clearinit, FW_HELLO_CMD_MBMASTER),
	BITS("mbasyncnot", err_to_clearinit, FW_HELLO_CMD_MBASYNCNOT),
	BITS("clearinit", err_to_clearinit, FW_HELLO_CMD_CLEARINIT));
#undef S
#define S fw_reset_cmd
static FIELDS(reset, HEX(val), HEX(halt_pkd));
#undef S
#define S fw_ldst_cmd
static FIELDS(ldst, XBITS("addrspace", hdr.hi, FW_LDST_CMD_ADDRSPACE), HEX(addr), HEX(val));
#undef S
#define S fw_caps_config_cmd
static FIELDS(caps, BITS("cfvalid", hdr.lo, FW_CAPS_CONFIG_CMD_CFVALID),
	BITS("memtype_cf", hdr.lo, FW_CAPS_CONFIG_CMD_MEMTYPE_CF),
	XBITS("memaddr64k_cf", hdr.lo, FW_CAPS_CONFIG_CMD_MEMADDR64K_CF),
	HEX(niccaps), HEX(ofldcaps), HEX(rdmacaps), HEX(cryptocaps), HEX(iscsicaps), HEX(fcoecaps));
#undef S
#define S fw_params_param
static FIELDS(param, HEX(mnem), HEX(val));
#undef S
#define S fw_hma_cmd
static FIELDS(hma, BITS("mode", mode_to_pcie_params, FW_HMA_CMD_MODE),
	BITS("soc", mode_to_pcie_params, FW_HMA_CMD_SOC),
	BITS("eoc", mode_to_pcie_params, FW_HMA_CMD_EOC), BITS("naddr", naddr_size, FW_HMA_CMD_NADDR),
	BITS("size", naddr_size, FW_HMA_CMD_SIZE),
	BITS("addr_size", addr_size_pkd, FW_HMA_CMD_ADDR_SIZE));
static const struct emu_field hma_address[] = {{"phy_address", 0, 8, EMU_HEX, UINT64_MAX}, {NULL}};
#undef S
#define S fw_clip_cmd
static FIELDS(clip, ALLOC, WHOLE("ip", ip, EMU_IP));
#undef S
#define S fw_ptp_cmd
static FIELDS(ptp, HEX(sc), DEC(tm));
#undef S
#define S fw_iq_cmd
static FIELDS(iq, QUEUE, DEC(iqid), DEC(fl0id), DEC(fl1id), IQ_RING(ring),
	BITS("iqflintcongen", iqns_to_fl0congen, FW_IQ_CMD_IQFLINTCONGEN),
	BITS("iqtype", iqns_to_fl0congen, FW_IQ_CMD_IQTYPE),
	BITS("fl0cngchmap", iqns_to_fl0congen, FW_IQ_CMD_FL0CNGCHMAP),
	BITS("fl0dataro", iqns_to_fl0congen, FW_IQ_CMD_FL0DATARO),
	BITS("fl0congcif", iqns_to_fl0congen, FW_IQ_CMD_FL0CONGCIF),
	BITS("fl0fetchro", iqns_to_fl0congen, FW_IQ_CMD_FL0FETCHRO),
	BITS("fl0paden", iqns_to_fl0congen, FW_IQ_CMD_FL0PADEN),
	BITS("fl0packen", iqns_to_fl0congen, FW_IQ_CMD_FL0PACKEN),
	BITS("fl0congen", iqns_to_fl0congen, FW_IQ_CMD_FL0CONGEN),
	BITS("fl0fbmin", fl0dcaen_to_fl0cidxfthresh, FW_IQ_CMD_FL0FBMIN),
	BITS("fl0fbmax", fl0dcaen_to_fl0cidxfthresh, FW_IQ_CMD_FL0FBMAX), DEC(fl0size), HEX(fl0addr));
#undef S
#define S fw_eq_cmd
static FIELDS(eq, EQ_CMD);
static FIELDS(eq_eth, EQ_CMD,
	{"autoequiqe", AT(fw_eq_eth_cmd, autoequiqe_to_viid), EMU_DECIMAL, FW_EQ_ETH_CMD_AUTOEQUIQE},
	{"autoequeqe", AT(fw_eq_eth_cmd, autoequiqe_to_viid), EMU_DECIMAL, FW_EQ_ETH_CMD_AUTOEQUEQE},
	{"viid", AT(fw_eq_eth_cmd, autoequiqe_to_viid), EMU_HEX, FW_EQ_ETH_CMD_VIID});
#undef S
#define S fw_port_cmd
static FIELDS(port, BITS("portid", hdr.hi, FW_PORT_CMD_PORTID),
	XBITS("action", hdr.lo, FW_PORT_CMD_ACTION), WHOLE("rcap32", l1cfg32.rcap32, EMU_HEX));
#undef S
#define S fw_vi_cmd
static FIELDS(vi, FUNCTION, ALLOC, XBITS("viid", type_viid, FW_CMD_VIID),
	BITS("portid", portid_pkd, FW_VI_CMD_PORTID), DEC(nmac));
#undef S
#define S fw_vi_mac_exact
static FIELDS(exact_mac, BITS("valid", valid_to_idx, FW_VI_MAC_CMD_VALID),
	BITS("smac_result", valid_to_idx, FW_VI_MAC_CMD_SMAC_RESULT),
	XBITS("idx", valid_to_idx, FW_VI_MAC_CMD_IDX), WHOLE("macaddr", macaddr, EMU_MAC));
#undef S
#define S fw_vi_rxmode_cmd
static FIELDS(rxmode, VIID, BITS("mtu", mtu_to_vlanexen, FW_VI_RXMODE_CMD_MTU),
	BITS("promiscen", mtu_to_vlanexen, FW_VI_RXMODE_CMD_PROMISCEN),
	BITS("allmultien", mtu_to_vlanexen, FW_VI_RXMODE_CMD_ALLMULTIEN),
	BITS("broadcasten", mtu_to_vlanexen, FW_VI_RXMODE_CMD_BROADCASTEN),
	BITS("vlanexen", mtu_to_vlanexen, FW_VI_RXMODE_CMD_VLANEXEN));
#undef S
#define S fw_rss_ind_tbl_cmd
static FIELDS(rss_table, VIID, DEC(niqid), DEC(startidx));
static const struct emu_field rss_word[] = {{"iq", 0, 4, EMU_HEX, UINT64_MAX}, {NULL}};
#undef S
#define S fw_rss_vi_config_cmd
static FIELDS(rss_config, VIID, BITS("defaultq", defaultq_to_udpen, FW_RSS_VI_CONFIG_CMD_DEFAULTQ),
	BITS("ip6fourtupen", defaultq_to_udpen, FW_RSS_VI_CONFIG_CMD_IP6FOURTUPEN),
	BITS("ip6twotupen", defaultq_to_udpen, FW_RSS_VI_CONFIG_CMD_IP6TWOTUPEN),
	BITS("ip4fourtupen", defaultq_to_udpen, FW_RSS_VI_CONFIG_CMD_IP4FOURTUPEN),
	BITS("ip4twotupen", defaultq_to_udpen, FW_RSS_VI_CONFIG_CMD_IP4TWOTUPEN),
	BITS("udpen", defaultq_to_udpen, FW_RSS_VI_CONFIG_CMD_UDPEN));
#undef S

#define COMMAND(name, ...) [FW_##name##_CMD] = {#name, __VA_ARGS__}

const struct emu_layout t6_command_layouts[256] = {
	COMMAND(HELLO, hello), COMMAND(BYE, NULL), COMMAND(RESET, reset), COMMAND(INITIALIZE, NULL),
	COMMAND(DEVLOG, NULL), COMMAND(LDST, ldst), COMMAND(CAPS_CONFIG, caps),
	COMMAND(PFVF, function), COMMAND(CLIP, clip), COMMAND(PTP, ptp), COMMAND(IQ, iq),
	COMMAND(EQ_CTRL, eq), COMMAND(EQ_OFLD, eq), COMMAND(EQ_ETH, eq_eth), COMMAND(PORT, port),
	COMMAND(VI, vi), COMMAND(VI_RXMODE, rxmode), COMMAND(VI_ENABLE, vi_enable),
	COMMAND(RSS_VI_CONFIG, rss_config),
	COMMAND(PARAMS, function, param, AT(fw_params_cmd, param[0])),
	COMMAND(HMA, hma, hma_address, AT(fw_hma_cmd, phy_address[0])),
	COMMAND(VI_MAC, vi_mac, exact_mac, AT(fw_vi_mac_cmd, exact[0])),
	COMMAND(RSS_IND_TBL, rss_table, rss_word, AT(fw_rss_ind_tbl_cmd, iq[0])),
};

/* Work requests */

#define COOKIE  {"cookie", AT(work_request_hdr, cookie), EMU_OPAQUE, UINT64_MAX}
#define IMMDLEN {"immdlen", AT(work_request_hdr, hi), EMU_DECIMAL, FW_WR_IMMDLEN}

#define S work_request_hdr
FIELDS(t6_work_header, OPCODE(hi, FW_WR_OP), BITS("compl", hi, FW_WR_COMPL),
	BITS("equiq", lo, FW_WR_EQUIQ), BITS("equeq", lo, FW_WR_EQUEQ),
	BITS("flowid", lo, FW_WR_FLOWID), BITS("len16", lo, FW_WR_LEN16));
static FIELDS(flowc, BITS("nparams", hi, FW_FLOWC_WR_NPARAMS));
static FIELDS(resources, BITS("nres", hi, FW_RI_RES_WR_NRES), COOKIE);
#undef S
#define S fw_flowc_mnemval
static FIELDS(mnemval, DEC(mnemonic), DEC(val));
#undef S
#define S fw_ofld_tx_data_wr
static FIELDS(tx_data, IMMDLEN, DEC(plen), BITS("shove", tunnel_to_proxy, FW_OFLD_TX_DATA_WR_SHOVE),
	BITS("flush", tunnel_to_proxy, FW_OFLD_TX_DATA_WR_FLUSH));
#undef S
#define S fw_eth_tx_pkt_wr
static FIELDS(tx_pkt, IMMDLEN, XBITS("opcode", c.ctrl0, TXPKT_OPCODE),
	BITS("intf", c.ctrl0, TXPKT_INTF), BITS("pf", c.ctrl0, TXPKT_PF),
	WHOLE("len", c.len, EMU_DECIMAL), BITS("l4csum_dis", c.ctrl1, TXPKT_L4CSUM_DIS),
	BITS("ipcsum_dis", c.ctrl1, TXPKT_IPCSUM_DIS), BITS("csum_type", c.ctrl1, TXPKT_CSUM_TYPE),
	BITS("vlan_vld", c.ctrl1, TXPKT_VLAN_VLD), BITS("vlan", c.ctrl1, TXPKT_VLAN));
#undef S
#define S ulp_mem_io
static FIELDS(mem_write, COOKIE, XBITS("cmd", cmd, ULPTX_CMD), BITS("imm", cmd, T5_ULP_MEMIO_IMM),
	WHOLE("ulp_len16", len16, EMU_DECIMAL), DEC(dlen), XBITS("addr", lock_addr, ULP_MEMIO_ADDR),
	XBITS("sc_cmd", idata.cmd_more, ULPTX_CMD), WHOLE("sc_len", idata.len, EMU_DECIMAL));
#undef S
#define S fw_ri_tpte
FIELDS(t6_tpt_entry, BITS("valid", valid_to_pdid, FW_RI_TPTE_VALID),
	XBITS("stagkey", valid_to_pdid, FW_RI_TPTE_STAGKEY),
	BITS("stagstate", valid_to_pdid, FW_RI_TPTE_STAGSTATE),
	BITS("stagtype", valid_to_pdid, FW_RI_TPTE_STAGTYPE),
	BITS("pdid", valid_to_pdid, FW_RI_TPTE_PDID), XBITS("perm", locread_to_qpid, FW_RI_TPTE_PERM),
	BITS("reminvdis", locread_to_qpid, FW_RI_TPTE_REMINVDIS),
	BITS("addrtype", locread_to_qpid, FW_RI_TPTE_ADDRTYPE),
	BITS("mwbinden", locread_to_qpid, FW_RI_TPTE_MWBINDEN),
	BITS("ps", locread_to_qpid, FW_RI_TPTE_PS),
	XBITS("pbladdr", nosnoop_pbladdr, FW_RI_TPTE_PBLADDR),
	DEC(len_hi), DEC(len_lo), HEX(va_hi), HEX(va_lo_fbo));
#undef S
#define S fw_ri_res
FIELDS(t6_ri_cq, DEC(restype), DEC(op), DEC(qid), IQ_RING(iq));
FIELDS(t6_ri_eq, DEC(restype), DEC(op), DEC(qid), EQ_RING(eq));
#undef S
#define S fw_ri_wr
#define INIT(member, format) WHOLE(#member, init.member, format)
static FIELDS(ri_init, COOKIE, BITS("mpareqbit", init.mpareqbit_p2ptype, FW_RI_WR_MPAREQBIT),
	BITS("p2ptype", init.mpareqbit_p2ptype, FW_RI_WR_P2PTYPE), INIT(mpa_attrs, EMU_HEX),
	INIT(qp_caps, EMU_HEX), INIT(nrqe, EMU_DECIMAL), INIT(pdid, EMU_DECIMAL), INIT(qpid, EMU_DECIMAL),
	INIT(sq_eqid, EMU_DECIMAL), INIT(rq_eqid, EMU_DECIMAL), INIT(scqid, EMU_DECIMAL),
	INIT(rcqid, EMU_DECIMAL), INIT(ord_max, EMU_DECIMAL), INIT(ird_max, EMU_DECIMAL),
	INIT(iss, EMU_DECIMAL), INIT(irs, EMU_DECIMAL), INIT(hwrqsize, EMU_DECIMAL),
	INIT(hwrqaddr, EMU_HEX), WHOLE("rtr_opcode", init.read.hdr.opcode, EMU_HEX),
	WHOLE("rtr_len16", init.read.hdr.len16, EMU_DECIMAL));
static FIELDS(ri_fini, COOKIE, OPCODE(type, UINT8_MAX));
static FIELDS(ri_terminate, COOKIE, OPCODE(type, UINT8_MAX),
	WHOLE("immdlen", terminate.immdlen, EMU_DECIMAL),
	WHOLE("layer_etype", terminate.termmsg[0], EMU_HEX),
	WHOLE("ecode", terminate.termmsg[1], EMU_HEX));
#undef S

const struct emu_layout t6_ri_layouts[3] = {
	[FW_RI_TYPE_INIT] = {"RI_INIT", ri_init},
	[FW_RI_TYPE_FINI] = {"RI_FINI", ri_fini},
	[FW_RI_TYPE_TERMINATE] = {"RI_TERMINATE", ri_terminate},
};

/* WQEs and CQEs. Drivers leave a WQE's reserved bytes as they find them. */

#define S fw_ri_wqe_hdr
FIELDS(t6_wqe_header, OPCODE(opcode, UINT8_MAX), HEX(flags), WHOLE("wrid", wrid, EMU_OPAQUE),
	DEC(len16));
#undef S
#define S fw_ri_data
FIELDS(t6_inline_data, WHOLE("data", op, EMU_HEX), DEC(nsge), DEC(immdlen));
#undef S
#define S fw_ri_sge
FIELDS(t6_sge, HEX(stag), DEC(len), HEX(to));
#undef S
#define S fw_ri_rdma_write_wr
static FIELDS(rdma_write, HEX(imm_data32), DEC(plen), HEX(stag_sink), HEX(to_sink));
#undef S
#define S fw_ri_send_wr
static FIELDS(rdma_send, BITS("sendop", sendop_pkd, FW_RI_SEND_WR_SENDOP), HEX(stag_inv), DEC(plen));
#undef S
#define S fw_ri_rdma_read_wr
static FIELDS(rdma_read, HEX(stag_sink), HEX(to_sink_hi), HEX(to_sink_lo), DEC(plen), HEX(stag_src),
	HEX(to_src_hi), HEX(to_src_lo));
#undef S
#define S t4_cqe
FIELDS(t6_cqe, BITS("qpid", header, CQE_QPID), BITS("type", header, CQE_TYPE),
	BITS("opcode", header, CQE_OPCODE), XBITS("status", header, CQE_STATUS), DEC(len), HEX(stag),
	DEC(msn), WHOLE("cidx", cidx, EMU_OPAQUE), HEX(imm_data32));
#undef S

const struct emu_layout t6_work_layouts[256] = {
	[FW_FLOWC_WR] = {"FLOWC", flowc, mnemval, AT(fw_flowc_wr, mnemval[0])},
	[FW_OFLD_TX_DATA_WR] = {"TX_DATA", tx_data, .payload_at = sizeof(struct fw_ofld_tx_data_wr)},
	[FW_ETH_TX_PKT_WR] = {"ETH_TX_PKT", tx_pkt, .payload_at = sizeof(struct fw_eth_tx_pkt_wr)},
	[FW_ULPTX_WR] = {"MEM_WRITE", mem_write},
	[FW_RI_RES_WR] = {"RI_RES", resources},
	[FW_RI_RDMA_WRITE_WR] = {"WRITE", rdma_write},
	[FW_RI_SEND_WR] = {"SEND", rdma_send},
	[FW_RI_RDMA_READ_WR] = {"READ", rdma_read},
	[FW_RI_RECV_WR] = {"RECV"},
};

/* CPLs to the card */

#define REQUEST(id) IMMDLEN, COOKIE, OPCODE(ot, CPL_OPCODE), id
#define TID         BITS("tid", ot, CPL_TID)
#define ATID        BITS("qid", ot, TID_QID), BITS("tid", ot, TID_TID)
#define TUPLE       DEC(local_port), DEC(peer_port), WHOLE("local_ip", local_ip, EMU_IP), \
	WHOLE("peer_ip", peer_ip, EMU_IP)
#define OPTIONS \
	BITS("mss_idx", opt0, OPT0_MSS_IDX), BITS("keep_alive", opt0, OPT0_KEEP_ALIVE), \
	BITS("wnd_scale", opt0, OPT0_WND_SCALE), BITS("l2t_idx", opt0, OPT0_L2T_IDX), \
	BITS("smac_sel", opt0, OPT0_SMAC_SEL), BITS("dscp", opt0, OPT0_DSCP), \
	BITS("rcv_bufsiz", opt0, OPT0_RCV_BUFSIZ), BITS("ulp_mode", opt0, OPT0_ULP_MODE), \
	BITS("delack", opt0, OPT0_DELACK), BITS("tx_chan", opt0, OPT0_TX_CHAN), \
	BITS("opt_2_valid", opt2, OPT2_T5_OPT_2_VALID), BITS("sack_en", opt2, OPT2_SACK_EN), \
	BITS("tstamps_en", opt2, OPT2_TSTAMPS_EN), BITS("wnd_scale_en", opt2, OPT2_WND_SCALE_EN), \
	BITS("t5_iss", opt2, OPT2_T5_ISS), BITS("cong_cntrl", opt2, OPT2_CONG_CNTRL), \
	BITS("rss_queue_valid", opt2, OPT2_RSS_QUEUE_VALID), \
	BITS("rss_queue", opt2, OPT2_RSS_QUEUE), DEC(iss)
#define ACT_OPEN  REQUEST(ATID), TUPLE, OPTIONS, XBITS("filter_tuple", params, FILTER_TUPLE)
#define PASS_OPEN REQUEST(TID), TUPLE, BITS("tx_chan", opt0, OPT0_TX_CHAN), \
	BITS("conn_policy", opt1, OPT1_CONN_POLICY), \
	BITS("syn_rss_enable", opt1, OPT1_SYN_RSS_ENABLE), \
	BITS("syn_rss_queue", opt1, OPT1_SYN_RSS_QUEUE)

#define S cpl_req
static FIELDS(plain_request, REQUEST(TID));
#undef S
#define S cpl_l2t_write_req
static FIELDS(l2t_write, REQUEST(ATID), BITS("noreply", params, L2T_W_NOREPLY),
	BITS("port", params, L2T_W_PORT), DEC(l2t_idx), DEC(vlan), WHOLE("dst_mac", dst_mac, EMU_MAC));
#undef S
#define S cpl_t5_act_open_req
static FIELDS(act_open, ACT_OPEN);
#undef S
#define S cpl_t5_act_open_req6
static FIELDS(act_open6, ACT_OPEN);
#undef S
#define S cpl_pass_open_req
static FIELDS(pass_open, PASS_OPEN);
#undef S
#define S cpl_pass_open_req6
static FIELDS(pass_open6, PASS_OPEN);
#undef S
#define S cpl_close_listsvr_req
static FIELDS(close_listsrv, REQUEST(TID), BITS("no_reply", reply_ctrl, LISTSVR_NO_REPLY),
	BITS("ipv6", reply_ctrl, LISTSVR_IPV6), BITS("queueno", reply_ctrl, LISTSVR_QUEUENO));
#undef S
#define S cpl_t5_pass_accept_rpl
static FIELDS(pass_accept_rpl, REQUEST(TID), OPTIONS);
#undef S
#define S cpl_rx_data_ack
static FIELDS(rx_data_ack, REQUEST(TID), BITS("dack_change", credit_dack, RX_DACK_CHANGE),
	BITS("dack_mode", credit_dack, RX_DACK_MODE), BITS("force_ack", credit_dack, RX_FORCE_ACK),
	BITS("credits", credit_dack, RX_CREDITS));
#undef S
#define S cpl_abort
static FIELDS(abort_request, REQUEST(TID), DEC(cmd));
#undef S

/* CPLs to the host */

#define S cpl_status
static FIELDS(tid_only, TID);
static FIELDS(status, TID, DEC(status));
#undef S
#define S cpl_act_open_rpl
static FIELDS(act_open_rpl, TID, XBITS("atid", atid_status, AOPEN_ATID),
	BITS("status", atid_status, AOPEN_STATUS));
#undef S
#define S cpl_establish
static FIELDS(establish, TID, XBITS("opener", tos_tid, PASS_OPEN_TID),
	BITS("mss_idx", tcp_opt, TCPOPT_MSS), DEC(snd_isn), DEC(rcv_isn));
#undef S
#define S cpl_pass_accept_req
static FIELDS(pass_accept_req, TID, BITS("stid", tos_stid, PASS_OPEN_TID),
	BITS("tos", tos_stid, PASS_OPEN_TOS), BITS("intf", l2info, SYN_INTF), DEC(vlan), DEC(mss));
#undef S
#define S cpl_rx_data
static FIELDS(rx_data, TID, DEC(len), DEC(seq));
#undef S
#define S cpl_rx_pkt
static FIELDS(rx_pkt, BITS("iff", info, RX_PKT_IFF), BITS("vlan_ex", info, RX_PKT_VLAN_EX),
	DEC(vlan), DEC(len));
#undef S
#define S cpl_sge_egr_update
static FIELDS(egr_update, BITS("eq", ot, CPL_TID), DEC(cidx));
#undef S
#define S cpl_fw6_msg
static FIELDS(fw6_msg, DEC(type), WHOLE("hi", wr_rpl.hi, EMU_HEX), WHOLE("lo", wr_rpl.lo, EMU_HEX));
#undef S

#define CPL(name, fields) [CPL_##name] = {#name, fields}

const struct emu_layout t6_cpl_layouts[256] = {
	CPL(L2T_WRITE_REQ, l2t_write), CPL(ACT_OPEN_REQ, act_open), CPL(ACT_OPEN_REQ6, act_open6),
	CPL(PASS_OPEN_REQ, pass_open), CPL(PASS_OPEN_REQ6, pass_open6),
	CPL(CLOSE_LISTSRV_REQ, close_listsrv), CPL(PASS_ACCEPT_RPL, pass_accept_rpl),
	CPL(RX_DATA_ACK, rx_data_ack), CPL(TID_RELEASE, plain_request),
	CPL(CLOSE_CON_REQ, plain_request), CPL(ABORT_REQ, abort_request),
	CPL(ABORT_RPL, abort_request),

	CPL(L2T_WRITE_RPL, tid_only), CPL(ACT_OPEN_RPL, act_open_rpl), CPL(ACT_ESTABLISH, establish),
	CPL(PASS_OPEN_RPL, status), CPL(CLOSE_LISTSRV_RPL, status),
	CPL(PASS_ACCEPT_REQ, pass_accept_req), CPL(PASS_ESTABLISH, establish), CPL(RX_DATA, rx_data),
	CPL(FW4_ACK, tid_only), CPL(PEER_CLOSE, tid_only), CPL(CLOSE_CON_RPL, status),
	CPL(ABORT_REQ_RSS, status), CPL(ABORT_RPL_RSS, status), CPL(RDMA_TERMINATE, tid_only),
	CPL(RX_PKT, rx_pkt), CPL(SGE_EGR_UPDATE, egr_update), CPL(FW6_MSG, fw6_msg),
};
/* clang-format on */
