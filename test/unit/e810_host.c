/* SPDX-License-Identifier: BSD-3-Clause */

#include "e810_host.h"

#include <unistd.h>

#define DEADLINE_MS 60000
#define MAC         UINT64_C(0x020202020202) /* the same in either order */
#define IP          0xc0000201
#define TC_TEID     2
#define WS_LEAF     2
#define ALL_RIGHTS  0xf

struct host host;
struct host_memory memory;

static uint64_t memory_iova;

uint64_t
host_iova(const void *bytes)
{
	return memory_iova + ((const uint8_t *)bytes - (const uint8_t *)&memory);
}

static void
write_register(uint32_t offset, uint32_t value)
{
	rnic_bar_write32(&host.regs, offset, value);
}

/* The event ring's registers lie `offset` after the command ring's. */
static void
open_admin_ring(uint32_t offset, const void *ring)
{
	write_register(PF_FW_ATQBAH + offset, host_iova(ring) >> 32);
	write_register(PF_FW_ATQBAL + offset, host_iova(ring));
	write_register(PF_FW_ATQLEN + offset, IRDMA_MASK(PF_FW_LEN_ENABLE) | RTE_DIM(memory.admin));
}

static void
open_admin_queue(void)
{
	open_admin_ring(0, memory.admin);
	open_admin_ring(PF_FW_ARQBAL - PF_FW_ATQBAL, memory.events);
}

static void
open_card(struct rnic_vfio *vfio)
{
	memset(&memory, 0, offsetof(struct host_memory, segment));
	host = (struct host){0};
	assert_int_equal(rnic_vfio_bar(vfio, ICE_BAR_REGS, &host.regs), 0);
	assert_int_equal(rnic_vfio_dma_map(vfio, &memory, sizeof(memory), true, &memory_iova), 0);
	open_admin_queue();
}

void
host_start(const char *option, const char *value)
{
	static const struct host_card card = {&e810_card, open_card};

	host_start_card(&card, option, value);
}

static void
apply(void *descriptor, const struct setting *settings)
{
	for (; settings != NULL && settings->field != 0; settings++)
		irdma_put(descriptor, settings->field, settings->value);
}

void
host_fill(void *descriptor, size_t size, const struct setting *settings)
{
	apply(memset(descriptor, 0, size), settings);
}

int
host_admin(uint16_t opcode, size_t length, const struct setting *settings)
{
	uint8_t *desc = memory.admin[host.admin_tail];

	host_fill(desc, ICE_AQ_DESC_SIZE,
		  SET({ICE_AQ_OPCODE, opcode}, {ICE_AQ_DATALEN, length},
		      {ICE_AQ_FLAG_BUF, length != 0}, {ICE_AQ_FLAG_RD, length != 0},
		      {ICE_AQ_FLAG_LB, length > ICE_AQ_LG_BUF},
		      {ICE_AQ_ADDR_HIGH, length ? host_iova(memory.buffer) >> 32 : 0},
		      {ICE_AQ_ADDR_LOW, length ? host_iova(memory.buffer) : 0}));
	apply(desc, settings);
	host.admin_tail = (host.admin_tail + 1) % RTE_DIM(memory.admin);
	write_register(PF_FW_ATQT, host.admin_tail);
	if (rnic_bar_read32(&host.regs, PF_FW_ATQH) != host.admin_tail)
		return -ETIMEDOUT;
	assert_true(irdma_get(desc, ICE_AQ_FLAG_DD));
	return (int)irdma_get(desc, ICE_AQ_RETVAL);
}

bool
host_cqp(uint8_t opcode, const struct setting *settings)
{
	const uint32_t entries = RTE_DIM(memory.cqp);
	uint8_t *wqe = memory.cqp[host.commands % entries];

	host_fill(wqe, IRDMA_CQP_WQE_BYTES, settings);
	apply(wqe, SET({IRDMA_CQPSQ_OPCODE, opcode},
		       {IRDMA_CQPSQ_WQEVALID, host.commands / entries % 2 == 0}));
	write_register(PFPE_CQPDB, ++host.commands % entries);
	return rnic_bar_read32(&host.regs, PFPE_CQPTAIL) == host.commands % entries;
}

const uint8_t *
host_last_ccq_entry(void)
{
	size_t next = 1;

	while (next < RTE_DIM(memory.ccq) && irdma_get(memory.ccq[next], IRDMA_CQ_VALID) ==
						     irdma_get(memory.ccq[0], IRDMA_CQ_VALID))
		next++;
	return memory.ccq[next - 1];
}

bool
host_move_qp(enum irdma_qp_state state)
{
	return host_cqp(IRDMA_CQP_OP_MODIFY_QP,
			SET({IRDMA_CQPSQ_QP_QPID, HOST_QP}, {IRDMA_CQPSQ_QP_NEXTIWSTATE, state},
			    {IRDMA_CQPSQ_QP_QPCTX, host_iova(memory.context)}));
}

bool
host_register(uint32_t key, const struct setting *settings)
{
	struct setting all[16] =
		{
			{IRDMA_CQPSQ_STAG_STAG, key},
			{IRDMA_CQPSQ_STAG_MR, 1},
			{ICRDMA_CQPSQ_STAG_PDID, HOST_PD},
			{IRDMA_CQPSQ_STAG_VA_FBO, HOST_VA},
			{IRDMA_CQPSQ_STAG_VABASEDTO, 1},
			{IRDMA_CQPSQ_STAG_STAGLEN, HOST_PAGE},
			{IRDMA_CQPSQ_STAG_ARIGHTS, ALL_RIGHTS},
			{IRDMA_CQPSQ_STAG_REMACCENABLED, 1},
			{IRDMA_CQPSQ_STAG_PBA, host_iova(memory.data[0])},
		},
		       *end = all;

	while (end->field != 0)
		end++;
	while (settings != NULL && settings->field != 0)
		*end++ = *settings++;
	return host_cqp(IRDMA_CQP_OP_REG_MR, all);
}

static void
admin_with(uint16_t opcode, size_t length, const struct setting *desc, const struct setting *buffer)
{
	host_fill(memory.buffer, sizeof(memory.buffer), buffer);
	host_admin(opcode, length, desc);
}

static void
grow_scheduler(void)
{
	const uint32_t type = IRDMA_U8(ICE_GROUP_SIZE + ICE_NODE_SIZE - ICE_ELEM_SIZE);

	host.teid = TC_TEID;
	for (int layer = 2; layer <= ICE_SCHED_MAX_LAYERS - ICE_QGRP_LAYER_OFFSET; layer++) {
		admin_with(ICE_AQC_OPC_ADD_SCHED_ELEMS, ICE_GROUP_SIZE + ICE_NODE_SIZE,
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
		write_register(PFGEN_CTRL, IRDMA_MASK(PFGEN_CTRL_PFSWR));
		open_admin_queue();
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
		admin_with(ICE_AQC_OPC_DOWNLOAD_PKG, ICE_PKG_BUF_SIZE,
			   SET({ICE_AQC_DOWNLOAD_PKG_LAST_BUF, 1}),
			   SET({ICE_BUF_SECTION_COUNT, 1},
			       {ICE_BUF_DATA_END, metadata + ICE_META_SIZE},
			       {IRDMA_U32(4), ICE_SID_METADATA}, {IRDMA_U16(8), metadata},
			       {IRDMA_U16(10), ICE_META_SIZE},
			       {IRDMA_U32(metadata), ICE_PKG_SUPP_VER}));
		break;
	case STEP_VSI:
		admin_with(ICE_AQC_OPC_ADD_VSI, ICE_VSI_PROPS_SIZE, NULL,
			   SET({ICE_VSI_SW_ID, E810_SWITCH_ID}));
		break;
	case STEP_MAC_RULE:
		admin_with(ICE_AQC_OPC_ADD_SW_RULES, ICE_RULE_HDR_AT + ICE_DUMMY_ETH_HDR_LEN,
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

/* With 16 QPs, and as much of everything else as the card allows. */
static void
commit_objects(void)
{
	uint8_t *buffer = memory.buffer, limits[IRDMA_FPM_BUF_SIZE];

	memcpy(limits, buffer, sizeof(limits));
	for (unsigned int i = 0; i < IRDMA_HMC_WORDS; i++)
		irdma_put(buffer, IRDMA_U64(8 * i), irdma_get(limits, IRDMA_QUERY_FPM_MAX_CNT(i)));
	irdma_put(buffer, IRDMA_COMMIT_FPM_CNT(IRDMA_HMC_IW_QP), 16);
	host_cqp(IRDMA_CQP_OP_COMMIT_FPM_VAL, SET({IRDMA_CQPSQ_PBUFADDR, host_iova(buffer)}));
	host.pble_base =
		irdma_get(buffer, IRDMA_COMMIT_FPM_BASE(IRDMA_HMC_IW_PBLE)) * IRDMA_FPM_BASE_UNIT;
}

/* The last is paged, and has the first page of PBLEs only. */
static void
lend_segments(void)
{
	uint64_t last = host.pble_base / IRDMA_HMC_DIRECT_BP_SIZE;

	memory.page_table[host.pble_base % IRDMA_HMC_DIRECT_BP_SIZE / HOST_PAGE] =
		htole64(host_iova(memory.pbles) | IRDMA_HMC_PD_VALID);
	for (uint64_t i = 0; i <= last; i++) {
		const void *start = i < last ? (void *)memory.segment : (void *)memory.page_table;

		host_cqp(IRDMA_CQP_OP_UPDATE_PE_SDS,
			 SET({IRDMA_PFHMC_SDCMD_PMSDIDX, i}, {IRDMA_PFHMC_SDCMD_PMSDWR, 1},
			     {IRDMA_PFHMC_SDCMD_PMSDPARTSEL, 1},
			     {IRDMA_PFHMC_SDDATALOW_PMSDVALID, 1},
			     {IRDMA_PFHMC_SDDATALOW_PMSDTYPE, i < last},
			     {IRDMA_PFHMC_SDDATALOW_PMSDBPCOUNT, IRDMA_HMC_PD_CNT_IN_SD},
			     {IRDMA_PFHMC_SDDATA_PAGE, host_iova(start) / HOST_PAGE}));
	}
}

static void
create_cq(uint32_t id, const void *ring, uint32_t entries, const void *shadow)
{
	host_cqp(IRDMA_CQP_OP_CREATE_CQ,
		 SET({ICRDMA_CQPSQ_CQ_CQID, id}, {IRDMA_CQPSQ_Q_ADDR, host_iova(ring)},
		     {IRDMA_CQPSQ_CQ_CQSIZE, entries},
		     {IRDMA_CQPSQ_CQ_SHADOWADDR, host_iova(shadow)}, {IRDMA_CQPSQ_CQ_CQCTX, id},
		     {IRDMA_CQPSQ_CQ_CEQIDVALID, 1}, {IRDMA_CQPSQ_CQ_CHKOVERFLOW, id != 0},
		     {IRDMA_CQPSQ_CQ_ENCEQEMASK, id != 0}));
}

static void
take_control_step(enum host_step step)
{
	switch (step) {
	case STEP_CQP:
		host_fill(memory.context, IRDMA_CQP_CTX_BYTES,
			  SET({IRDMA_CQPHC_SQADDR, host_iova(memory.cqp)}, {IRDMA_CQPHC_SQSIZE, 4},
			      {IRDMA_CQPHC_PROTOCOL_USED, IRDMA_ROCE_PROTOCOL_ONLY},
			      {IRDMA_CQPHC_HW_MAJVER, IRDMA_CQPHC_HW_MAJVER_GEN_2}));
		write_register(PFPE_CCQPHIGH, host_iova(memory.context) >> 32);
		write_register(PFPE_CCQPLOW, host_iova(memory.context));
		break;
	case STEP_QUERY_FPM:
		host_cqp(IRDMA_CQP_OP_QUERY_FPM_VAL,
			 SET({IRDMA_CQPSQ_PBUFADDR, host_iova(memory.buffer)}));
		break;
	case STEP_COMMIT_FPM:
		commit_objects();
		break;
	case STEP_SEGMENTS:
		lend_segments();
		break;
	case STEP_PAGES_ALLOCATED:
		host_cqp(IRDMA_CQP_OP_SHMC_PAGES_ALLOCATED, NULL);
		break;
	case STEP_CCQ:
		create_cq(0, memory.ccq, RTE_DIM(memory.ccq), memory.ccq_shadow);
		break;
	case STEP_CEQ:
		host_cqp(IRDMA_CQP_OP_CREATE_CEQ,
			 SET({IRDMA_CQPSQ_Q_ADDR, host_iova(memory.ceq)},
			     {IRDMA_CQPSQ_CEQ_CEQSIZE, RTE_DIM(memory.ceq)}));
		break;
	default:
		host_cqp(IRDMA_CQP_OP_CREATE_AEQ,
			 SET({IRDMA_CQPSQ_Q_ADDR, host_iova(memory.aeq)},
			     {IRDMA_CQPSQ_AEQ_AEQECNT, RTE_DIM(memory.aeq)}));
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
		admin_with(ICE_AQC_OPC_ADD_RDMA_QSET, ICE_GROUP_SIZE + ICE_QSET_SIZE,
			   SET({ICE_AQC_NUM_QGRPS, 1}),
			   SET({ICE_GROUP_PARENT_TEID, host.teid}, {ICE_GROUP_NUM_ELEMS, 1},
			       {IRDMA_U16(ICE_GROUP_SIZE), host.qs_handle}));
		break;
	case STEP_ENABLE_LEAF:
		manage_ws_node(WS_LEAF, IRDMA_MODIFY_NODE);
		break;
	case STEP_PE_FILTER:
		admin_with(ICE_AQC_OPC_UPDATE_VSI, ICE_VSI_PROPS_SIZE,
			   SET({ICE_AQC_VSI_NUM, E810_FIRST_VSI}, {ICE_AQC_VSI_IS_VALID, 1}),
			   SET({ICE_VSI_PROP_Q_OPT_VALID, 1}, {ICE_VSI_Q_OPT_PE_FLTR_EN, 1}));
		break;
	case STEP_CQ:
		create_cq(HOST_CQ, memory.cq, HOST_CQES, memory.cq_shadow);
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
			take_control_step(step);
		else
			take_qp_step(step);
	}
}

void
host_post_send(uint8_t opcode, const struct setting *settings)
{
	uint8_t *wqe = memory.sq[host.sq_head++];

	host_fill(wqe, IRDMA_QUANTUM, settings);
	apply(wqe, SET({IRDMAQPSQ_OPCODE, opcode}, {IRDMAQPSQ_SIGCOMPL, 1}, {IRDMAQPSQ_VALID, 1}));
	write_register(ICRDMA_DB_ADDR_OFFSET + IRDMA_DB_WQE_ALLOC, HOST_QP);
	/* The card has taken it before the next is written. */
	host_faults();
}

void
host_post_receive(const struct setting *settings)
{
	host_fill(memory.rq[host.rq_head], IRDMA_QUANTUM, settings);
	irdma_put(memory.rq[host.rq_head++], IRDMAQPSQ_VALID, 1);
}

void
host_await(const void *descriptor, uint32_t field, uint64_t value)
{
	uint64_t deadline = rnic_deadline_ms(DEADLINE_MS);

	/* The read of a register lets the card's writes land. */
	while (host_faults(), irdma_get(descriptor, field) != value)
		assert_true(rnic_now_ns() < deadline);
	host_faults();
}

const uint8_t *
host_next_cqe(void)
{
	const uint8_t *cqe = memory.cq[host.cqes % HOST_CQES];

	host_await(cqe, IRDMA_CQ_VALID, host.cqes / HOST_CQES % 2 == 0);
	irdma_put(memory.cq_shadow, IRDMA_CQ_DBSA_CQEIDX, ++host.cqes % HOST_CQES);
	return cqe;
}

const uint8_t *
host_next_aeqe(void)
{
	host_await(memory.aeq[host.aeqes], IRDMA_AEQE_VALID, 1);
	return memory.aeq[host.aeqes++];
}
