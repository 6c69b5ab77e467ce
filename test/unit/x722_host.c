/* SPDX-License-Identifier: BSD-3-Clause */

#include "x722_host.h"

#include <unistd.h>

#define IP         0xc0000201
#define GATEWAY_IP 0xc00002fe
#define LOCAL_PORT 7000
#define MSS        1460
#define UDA_DEPTH  16
#define UDA_CODE   2 /* of that depth */
#define FRAME_SIZE 256

struct host_conn conn = {.listener = -1, .peer = -1};

struct uda {
	uint8_t cq[2 * UDA_DEPTH][IRDMA_CQE_SIZE];
	uint8_t sq[UDA_DEPTH][IRDMA_QUANTUM], rq[UDA_DEPTH][IRDMA_QUANTUM];
	uint8_t frames[UDA_DEPTH][FRAME_SIZE], sent[FRAME_SIZE];
	uint8_t qp_shadow[FRAME_SIZE / 2], cq_shadow[FRAME_SIZE / 2];
};

static uint32_t mac_index;

static struct uda *
uda_of(uint32_t id)
{
	_Static_assert(sizeof(struct uda) <= sizeof(memory.spare[0]), "a UDA QP must fit");
	return (struct uda *)memory.spare[id];
}

const uint8_t *
host_q2(void)
{
	return memory.spare[0];
}

static void
close_sockets(void)
{
	close(conn.listener);
	close(conn.peer);
	conn = (struct host_conn){.listener = -1, .peer = -1};
}

void
host_start(const char *option, const char *value)
{
	static const struct host_chip chip = {&x722_card,           IRDMA_CQPHC_HW_MAJVER_GEN_1,
					      I40E_PFGEN_CTRL,      I40IW_DB_ADDR_OFFSET,
					      I40E_CQPSQ_STAG_PDID, I40E_PFPE_CCQPLOW,
					      I40E_PFPE_CCQPHIGH,   I40E_PFPE_CQPDB,
					      I40E_PFPE_CQPTAIL};

	host_start_chip(&chip, option, value);
}

int
host_stop_conn(void **state)
{
	close_sockets();
	return host_stop(state);
}

void
host_reopen_conn(void)
{
	close_sockets();
	host_reopen();
}

static void
create_qp(uint32_t id, enum irdma_qp_type type, enum irdma_qp_state state, const void *shadow)
{
	host_cqp(IRDMA_CQP_OP_CREATE_QP,
		 SET({IRDMA_CQPSQ_QP_QPID, id}, {IRDMA_CQPSQ_QP_QPTYPE, type},
		     {IRDMA_CQPSQ_QP_NEXTIWSTATE, state}, {IRDMA_CQPSQ_QP_CQNUMVALID, 1},
		     {IRDMA_CQPSQ_QP_QPCTX, host_iova(memory.context)},
		     {IRDMA_CQPSQ_QP_DBSHADOWADDR, host_iova(shadow)}));
}

static void
create_uda(uint32_t id)
{
	struct uda *uda = uda_of(id);

	for (size_t i = 0; i < UDA_DEPTH; i++)
		host_fill(uda->rq[i], IRDMA_QUANTUM,
			  SET({IRDMAQPSQ_FRAG_TO, host_iova(uda->frames[i])},
			      {IRDMAQPSQ_GEN1_FRAG_LEN, FRAME_SIZE}, {IRDMAQPSQ_VALID, 1}));
	host_create_cq(id, uda->cq, RTE_DIM(uda->cq), uda->cq_shadow);
	host_fill(memory.context, sizeof(memory.context),
		  SET({IRDMAQPC_SQADDR, host_iova(uda->sq)}, {IRDMAQPC_SQSIZE, UDA_CODE},
		      {IRDMAQPC_RQADDR, host_iova(uda->rq)}, {IRDMAQPC_RQSIZE, UDA_CODE},
		      {IRDMAQPC_TXCQNUM, id}, {IRDMAQPC_RXCQNUM, id}, {IRDMAQPC_PRIVEN, 1},
		      {IRDMA_UDAQPC_PRIVHDRGENENABLE, 1}, {IRDMAQPC_QSHANDLE, X722_QS_HANDLE}));
	create_qp(id, IRDMA_QP_TYPE_UDA, IRDMA_QP_STATE_RTS, uda->qp_shadow);
}

void
host_send_segment(uint32_t qp_id, const struct rnic_tcp_segment *segment,
		  const struct setting *settings)
{
	struct uda *uda = uda_of(qp_id);
	uint8_t *wqe = uda->sq[conn.udas[qp_id].sends++];
	size_t length = rnic_tcp_build(uda->sent, segment);
	size_t tcp_size = length - segment->length - RNIC_ETH_SIZE - RNIC_IPV4_SIZE;

	host_fill(wqe, IRDMA_QUANTUM,
		  SET({IRDMAQPSQ_FRAG_TO, host_iova(uda->sent)}, {IRDMAQPSQ_GEN1_FRAG_LEN, length},
		      {IRDMA_UDA_QPSQ_MACLEN, RNIC_ETH_SIZE / 2},
		      {IRDMA_UDA_QPSQ_IPLEN, RNIC_IPV4_SIZE / 4},
		      {IRDMA_GEN1_UDA_QPSQ_L4LEN, tcp_size / 4},
		      {IRDMA_UDA_QPSQ_L4T, IRDMA_E_UDA_SQ_L4T_TCP},
		      {IRDMA_UDA_QPSQ_IIPT, IRDMA_E_UDA_SQ_IIPT_IPV4_CSUM},
		      {IRDMA_UDA_QPSQ_DOLOOPBACK, qp_id == IRDMA_IEQ_ID},
		      {IRDMAQPSQ_OPCODE, IRDMAQP_OP_RDMA_SEND}));
	host_apply(wqe, settings);
	irdma_put(wqe, IRDMAQPSQ_VALID, 1);
	rnic_bar_write32(&host.regs, I40E_PFPE_WQEALLOC, qp_id);
	/* The card has taken the frame before the next is written. */
	host_faults();
}

bool
host_has_segment(uint32_t qp_id)
{
	host_faults();
	return irdma_get(uda_of(qp_id)->cq[conn.udas[qp_id].receives], IRDMA_CQ_VALID);
}

struct rnic_tcp_segment
host_next_segment(uint32_t qp_id)
{
	uint32_t index = conn.udas[qp_id].receives++;
	struct uda *uda = uda_of(qp_id);
	struct rnic_tcp_segment segment;

	assert_true(index < UDA_DEPTH);
	host_await(uda->cq[index], IRDMA_CQ_VALID, 1);
	assert_true(rnic_tcp_parse(uda->frames[index], irdma_get(uda->cq[index], IRDMACQ_PAYLDLEN),
				   &segment));
	return segment;
}

static void
send_to_peer(uint8_t flags, const void *data, uint16_t length)
{
	struct rnic_tcp_segment segment = {
		.eth = {.dst = {0x02, 0x72, 0x6e, 0x63, 0xff, 0xfe}, .src = {0x02}},
		.src = rnic_addr_from_ipv4(htobe32(IP), LOCAL_PORT),
		.dst = rnic_addr_from_ipv4(htobe32(GATEWAY_IP), conn.port),
		.flags = flags,
		.seq = conn.snd_nxt,
		.ack = conn.rcv_nxt,
		.mss = flags & RNIC_TCP_SYN ? MSS : 0,
		.data = data,
		.length = length,
	};

	host_send_segment(IRDMA_ILQ_ID, &segment, NULL);
	conn.snd_nxt += length;
}

static void
listen_for_card(void)
{
	static const struct timeval patience = {.tv_sec = 60};
	struct sockaddr_in address = {AF_INET, 0, {htobe32(INADDR_LOOPBACK)}};
	socklen_t size = sizeof(address);

	conn.listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	setsockopt(conn.listener, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
	assert_int_equal(bind(conn.listener, (struct sockaddr *)&address, size), 0);
	assert_int_equal(listen(conn.listener, 1), 0);
	assert_int_equal(getsockname(conn.listener, (struct sockaddr *)&address, &size), 0);
	conn.port = be16toh(address.sin_port);
}

/* The peer may repeat a segment meanwhile. */
static void
exchange_mpa_frames(void)
{
	uint8_t frame[MPA_MAX_FRAME], request[MPA_MAX_FRAME];
	size_t length = mpa_frame_build(&(struct mpa_frame){.crc = true, .revision = 1}, frame);
	struct rnic_tcp_segment segment = host_next_segment(IRDMA_ILQ_ID);

	assert_int_equal(segment.flags, RNIC_TCP_SYN | RNIC_TCP_ACK);
	assert_int_equal(segment.ack, ++conn.snd_nxt);
	conn.rcv_nxt = segment.seq + 1;
	send_to_peer(RNIC_TCP_ACK, frame, length);
	conn.peer = accept4(conn.listener, NULL, NULL, SOCK_CLOEXEC);
	assert_int_equal(recv(conn.peer, request, length, MSG_WAITALL), length);
	assert_memory_equal(request, frame, length);
	mpa_frame_build(&(struct mpa_frame){.is_reply = true, .crc = true, .revision = 1}, frame);
	assert_int_equal(send(conn.peer, frame, length, 0), length);
	while (segment.length == 0)
		segment = host_next_segment(IRDMA_ILQ_ID);
	assert_int_equal(segment.length, length);
	assert_memory_equal(segment.data, frame, length);
	conn.rcv_nxt += length;
}

void
host_prepare_rts(void)
{
	host_fill(memory.context, sizeof(memory.context),
		  SET({IRDMAQPC_SQADDR, host_iova(memory.sq)}, {IRDMAQPC_SQSIZE, 7},
		      {IRDMAQPC_RQADDR, host_iova(memory.rq)}, {IRDMAQPC_RQSIZE, 5},
		      {IRDMAQPC_TXCQNUM, HOST_CQ}, {IRDMAQPC_RXCQNUM, HOST_CQ},
		      {IRDMAQPC_PDIDX, HOST_PD}, {IRDMAQPC_IPV4, 1},
		      {IRDMA_U32(IRDMAQPC_LOCAL_IPADDR_AT), IP}, {IRDMAQPC_SRCPORTNUM, LOCAL_PORT},
		      {IRDMA_U32(IRDMAQPC_DESTIPADDR_AT), GATEWAY_IP},
		      {IRDMAQPC_DESTPORTNUM, conn.port}, {IRDMAQPC_SNDMSS, MSS},
		      {IRDMAQPC_QSHANDLE, X722_QS_HANDLE}, {IRDMAQPC_WRRDRSPOK, 1},
		      {IRDMAQPC_IWARPMODE, 1}, {IRDMAQPC_DDP_VER, 1}, {IRDMAQPC_RDMAP_VER, 1},
		      {IRDMAQPC_TCPSTATE, IRDMA_TCP_STATE_ESTABLISHED}, {IRDMAQPC_RCVWND, 65535},
		      {IRDMAQPC_SNDNXT, conn.snd_nxt}, {IRDMAQPC_SNDUNA, conn.snd_nxt},
		      {IRDMAQPC_RCVNXT, conn.rcv_nxt}, {IRDMAQPC_GEN1_SRCMACADDRIDX, mac_index},
		      {IRDMAQPC_EXCEPTION_LAN_QUEUE, IRDMA_IEQ_ID},
		      {IRDMAQPC_Q2ADDR, host_iova(host_q2()) >> IRDMA_Q2_SHIFT}));
}

bool
host_modify_qp(enum irdma_qp_state state, const struct setting *settings)
{
	const struct setting *last = settings != NULL ? settings : SET({0});

	return host_cqp(IRDMA_CQP_OP_MODIFY_QP,
			SET({IRDMA_CQPSQ_QP_QPID, HOST_QP}, {IRDMA_CQPSQ_QP_NEXTIWSTATE, state},
			    {IRDMA_CQPSQ_QP_QPCTX, host_iova(memory.context)},
			    {IRDMA_CQPSQ_QP_TOECTXVALID, 1}, {IRDMA_CQPSQ_QP_ORDVALID, 1},
			    {IRDMA_CQPSQ_QP_ARPTABIDXVALID, 1}, *last));
}

static void
take_bring_up_step(enum host_step step)
{
	switch (step) {
	case STEP_PF_RESET:
		host_reset_function();
		break;
	case STEP_CLEAR_PXE:
		host_admin(ICE_AQC_OPC_CLEAR_PXE_MODE, 0,
			   SET({ICE_AQC_CLEAR_PXE_RX_CNT, ICE_CLEAR_PXE_RX_CNT}));
		break;
	case STEP_TCP_ENA:
		host_admin_with(
			ICE_AQC_OPC_UPDATE_VSI, I40E_VSI_SIZE, SET({I40E_AQC_SEID, X722_VSI_SEID}),
			SET({I40E_VSI_PROP_QUEUE_OPT_VALID, 1}, {I40E_VSI_QUE_OPT_TCP_ENA, 1}));
		break;
	case STEP_CONTROL:
		for (enum host_control each = 0; each < CONTROL_COUNT; each++)
			host_take_control_step(each);
		break;
	case STEP_LOCAL_MAC:
		host_cqp(IRDMA_CQP_OP_ALLOCATE_LOC_MAC_TABLE_ENTRY, NULL);
		mac_index = irdma_get(host_last_ccq_entry(), IRDMA_CCQ_OPRETVAL);
		host_cqp(IRDMA_CQP_OP_MANAGE_LOC_MAC_TABLE,
			 SET({IRDMA_CQPSQ_MLM_TABLEIDX, mac_index}));
		break;
	case STEP_ARP:
		host_cqp(IRDMA_CQP_OP_MANAGE_ARP, SET({IRDMA_CQPSQ_MAT_ENTRYVALID, 1}));
		break;
	default:
		create_uda(step == STEP_ILQ ? IRDMA_ILQ_ID : IRDMA_IEQ_ID);
	}
}

void
host_take(enum host_step step)
{
	switch (step) {
	case STEP_QP:
		listen_for_card();
		host_create_cq(HOST_CQ, memory.cq, HOST_CQES, memory.cq_shadow);
		host_register(HOST_STAG, NULL);
		host_prepare_rts();
		create_qp(HOST_QP, IRDMA_QP_TYPE_IWARP, IRDMA_QP_STATE_IDLE, memory.qp_shadow);
		break;
	case STEP_QUAD_HASH:
		host_cqp(IRDMA_CQP_OP_MANAGE_QUAD_HASH_TABLE_ENTRY,
			 SET({IRDMA_CQPSQ_QHASH_MANAGE, IRDMA_QHASH_MANAGE_TYPE_ADD},
			     {IRDMA_CQPSQ_QHASH_ENTRYTYPE, IRDMA_QHASH_TYPE_TCP_ESTABLISHED},
			     {IRDMA_CQPSQ_QHASH_QPN, IRDMA_ILQ_ID},
			     {IRDMA_CQPSQ_QHASH_IPV4VALID, 1},
			     {IRDMA_CQPSQ_QHASH_QS_HANDLE, X722_QS_HANDLE},
			     {IRDMA_U32(IRDMA_CQPSQ_QHASH_DESTADDR_AT), IP},
			     {IRDMA_CQPSQ_QHASH_DEST_PORT, LOCAL_PORT},
			     {IRDMA_U32(IRDMA_CQPSQ_QHASH_SRCADDR_AT), GATEWAY_IP},
			     {IRDMA_CQPSQ_QHASH_SRC_PORT, conn.port}));
		break;
	case STEP_APBVT:
		host_cqp(IRDMA_CQP_OP_MANAGE_APBVT,
			 SET({IRDMA_CQPSQ_MAPT_PORT, LOCAL_PORT}, {IRDMA_CQPSQ_MAPT_ADDPORT, 1}));
		break;
	case STEP_SYN:
		send_to_peer(RNIC_TCP_SYN, NULL, 0);
		break;
	case STEP_MPA:
		exchange_mpa_frames();
		break;
	case STEP_RTS:
		host_prepare_rts();
		host_modify_qp(IRDMA_QP_STATE_RTS, NULL);
		break;
	default:
		take_bring_up_step(step);
	}
}

void
host_run(enum host_step end, enum host_step skip)
{
	for (enum host_step step = 0; step < end && *host_faults() == '\0'; step++)
		if (step != skip)
			host_take(step);
}
