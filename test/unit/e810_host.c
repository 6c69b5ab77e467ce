/* SPDX-License-Identifier: BSD-3-Clause */

#include "e810_host.h"

#define MAC     UINT64_C(0x020202020202) /* the same in either order */
#define IP      0xc0000201
#define TC_TEID 2
#define WS_LEAF 2

void
host_start(const char *option, const char *value)
{
	static const struct host_chip chip = {&e810_card,
					      IRDMA_CQPHC_HW_MAJVER_GEN_2,
					      PFGEN_CTRL,
					      ICRDMA_DB_ADDR_OFFSET,
					      ICRDMA_CQPSQ_STAG_PDID,
					      PFPE_CCQPLOW,
					      PFPE_CCQPHIGH,
					      PFPE_CQPDB,
					      PFPE_CQPTAIL};

	host_start_chip(&chip, option, value);
}

static void
grow_scheduler(void)
{
	const uint32_t type = IRDMA_U8(ICE_GROUP_SIZE + ICE_NODE_SIZE - ICE_ELEM_SIZE);

	host.teid = TC_TEID;
	for (int layer = 2; layer <= ICE_SCHED_MAX_LAYERS - ICE_QGRP_LAYER_OFFSET; layer++) {
		host_admin_with(ICE_AQC_OPC_ADD_SCHED_ELEMS, ICE_GROUP_SIZE + ICE_NODE_SIZE,
				SET({ICE_AQC_NUM_ELEM_REQ, 1}),
				SET({ICE_GROUP_PARENT_TEID, host.teid}, {ICE_GROUP_NUM_ELEMS, 1},
				    {type, ICE_ELEM_TYPE_SE_GENERIC}));
		host.teid = irdma_get(memory.buffer + ICE_GROUP_SIZE, ICE_NODE_TEID);
	}
}

static void
take_lan_step(enum host_step step)
{
	const uint32_t metadata = ICE_BUF_SECTIONS_AT + ICE_SECTION_ENTRY_SIZE;

	switch (step) {
	case STEP_PF_RESET:
		host_reset_function();
		break;
	case STEP_CLEAR_CONFIG:
		host_admin(ICE_AQC_OPC_CLEAR_PF_CFG, 0, NULL);
		break;
	case STEP_CLEAR_PXE:
		host_admin(ICE_AQC_OPC_CLEAR_PXE_MODE, 0,
			   SET({ICE_AQC_CLEAR_PXE_RX_CNT, ICE_CLEAR_PXE_RX_CNT}));
		break;
	case STEP_LOCK:
		host_admin(ICE_AQC_OPC_REQ_RES, 0, SET({ICE_AQC_RES_ID, ICE_RES_ID_GLBL_LOCK}));
		break;
	case STEP_DOWNLOAD:
		host_admin_with(ICE_AQC_OPC_DOWNLOAD_PKG, ICE_PKG_BUF_SIZE,
				SET({ICE_AQC_DOWNLOAD_PKG_LAST_BUF, 1}),
				SET({ICE_BUF_SECTION_COUNT, 1},
				    {ICE_BUF_DATA_END, metadata + ICE_META_SIZE},
				    {IRDMA_U32(4), ICE_SID_METADATA}, {IRDMA_U16(8), metadata},
				    {IRDMA_U16(10), ICE_META_SIZE},
				    {IRDMA_U32(metadata), ICE_PKG_SUPP_VER}));
		break;
	case STEP_VSI:
		host_admin_with(ICE_AQC_OPC_ADD_VSI, ICE_VSI_PROPS_SIZE, NULL,
				SET({ICE_VSI_SW_ID, E810_SWITCH_ID}));
		break;
	case STEP_MAC_RULE:
		host_admin_with(ICE_AQC_OPC_ADD_SW_RULES, ICE_RULE_HDR_AT + ICE_DUMMY_ETH_HDR_LEN,
				SET({ICE_AQC_NUM_ENTRIES, 1}),
				SET({ICE_RULE_RECIPE_ID, ICE_SW_LKUP_MAC}, {ICE_RULE_ACT_VALID, 1},
				    {ICE_RULE_ACT_VSI_ID, E810_FIRST_VSI},
				    {IRDMA_U64(ICE_RULE_HDR_AT), MAC},
				    {ICE_RULE_HDR_LEN, ICE_DUMMY_ETH_HDR_LEN}));
		break;
	default:
		grow_scheduler();
	}
}

static void
manage_ws_node(uint32_t id, enum irdma_ws_node_op operation)
{
	host_cqp(IRDMA_CQP_OP_WORK_SCHED_NODE,
		 SET({IRDMA_CQPSQ_WS_NODEID, id}, {IRDMA_CQPSQ_WS_PARENTID, id == WS_LEAF},
		     {IRDMA_CQPSQ_WS_NODETYPE, id == WS_LEAF}, {IRDMA_CQPSQ_WS_NODEOP, operation},
		     {IRDMA_CQPSQ_WS_ENABLENODE, id != WS_LEAF || operation == IRDMA_MODIFY_NODE},
		     {IRDMA_CQPSQ_WS_VSI, E810_FIRST_VSI}));
}

static void
create_qp(void)
{
	host_fill(memory.context, sizeof(memory.context),
		  SET({IRDMAQPC_SQADDR, host_iova(memory.sq)}, {IRDMAQPC_SQSIZE, 7},
		      {IRDMAQPC_RQADDR, host_iova(memory.rq)}, {IRDMAQPC_RQSIZE, 5},
		      {IRDMAQPC_TXCQNUM, HOST_CQ}, {IRDMAQPC_RXCQNUM, HOST_CQ},
		      {IRDMAQPC_PDIDX, HOST_PD}, {IRDMAQPC_IPV4, 1},
		      {IRDMA_U32(IRDMAQPC_DESTIPADDR_AT), IP},
		      {IRDMA_U32(IRDMAQPC_LOCAL_IPADDR_AT), IP}, {IRDMAQPC_DESTQP, HOST_QP},
		      {IRDMA_BITS(IRDMAQPC_MACADDRESS_AT, 47, 0), MAC}, {IRDMAQPC_SNDMSS, 1024},
		      {IRDMAQPC_DESTPORTNUM, RNIC_ROCE_UDP_PORT}, {IRDMAQPC_PKEY, 0xffff},
		      {IRDMAQPC_QSHANDLE, host.qs_handle}, {IRDMAQPC_ORDSIZE, 1},
		      {IRDMAQPC_RDOK, 1}, {IRDMAQPC_WRRDRSPOK, 1}, {IRDMAQPC_FASTREGEN, 1},
		      {IRDMAQPC_REXMIT_THRESH, 7}));
	host_cqp(IRDMA_CQP_OP_CREATE_QP,
		 SET({IRDMA_CQPSQ_QP_QPID, HOST_QP}, {IRDMA_CQPSQ_QP_QPTYPE, IRDMA_QP_TYPE_ROCE_RC},
		     {IRDMA_CQPSQ_QP_NEXTIWSTATE, IRDMA_QP_STATE_IDLE},
		     {IRDMA_CQPSQ_QP_CQNUMVALID, 1},
		     {IRDMA_CQPSQ_QP_QPCTX, host_iova(memory.context)},
		     {IRDMA_CQPSQ_QP_DBSHADOWADDR, host_iova(memory.qp_shadow)}));
}

static void
take_qp_step(enum host_step step)
{
	switch (step) {
	case STEP_WS_NODES:
		for (uint32_t id = 0; id <= WS_LEAF; id++)
			manage_ws_node(id, IRDMA_ADD_NODE);
		host.qs_handle = irdma_get(host_last_ccq_entry(), IRDMA_CCQ_OPRETVAL);
		break;
	case STEP_QSET:
		host_admin_with(ICE_AQC_OPC_ADD_RDMA_QSET, ICE_GROUP_SIZE + ICE_QSET_SIZE,
				SET({ICE_AQC_NUM_QGRPS, 1}),
				SET({ICE_GROUP_PARENT_TEID, host.teid}, {ICE_GROUP_NUM_ELEMS, 1},
				    {IRDMA_U16(ICE_GROUP_SIZE), host.qs_handle}));
		break;
	case STEP_ENABLE_LEAF:
		manage_ws_node(WS_LEAF, IRDMA_MODIFY_NODE);
		break;
	case STEP_PE_FILTER:
		host_admin_with(ICE_AQC_OPC_UPDATE_VSI, ICE_VSI_PROPS_SIZE,
				SET({ICE_AQC_VSI_NUM, E810_FIRST_VSI}, {ICE_AQC_VSI_IS_VALID, 1}),
				SET({ICE_VSI_PROP_Q_OPT_VALID, 1}, {ICE_VSI_Q_OPT_PE_FLTR_EN, 1}));
		break;
	case STEP_CQ:
		host_create_cq(HOST_CQ, memory.cq, HOST_CQES, memory.cq_shadow);
		break;
	case STEP_REGISTER:
		host_register(HOST_STAG, NULL);
		break;
	case STEP_ARP:
		host_cqp(IRDMA_CQP_OP_MANAGE_ARP, SET({IRDMA_U64(IRDMA_CQPSQ_MAT_MACADDR_AT), MAC},
						      {IRDMA_CQPSQ_MAT_ENTRYVALID, 1}));
		break;
	case STEP_QP:
		create_qp();
		break;
	default:
		host_move_qp(step == STEP_RTR ? IRDMA_QP_STATE_RTR : IRDMA_QP_STATE_RTS);
	}
}

void
host_run(enum host_step end, enum host_step skip)
{
	for (enum host_step step = 0; step < end && *host_faults() == '\0'; step++) {
		if (step == skip)
			continue;
		if (step < STEP_CQP)
			take_lan_step(step);
		else if (step < STEP_WS_NODES)
			host_take_control_step((enum host_control)(step - STEP_CQP));
		else
			take_qp_step(step);
	}
}
