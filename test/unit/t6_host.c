/* SPDX-License-Identifier: BSD-3-Clause */

#include "t6_host.h"

#include <unistd.h>

#define PAGE         4096
#define RING_BYTES   (HOST_ENTRIES * SGE_EQ_IDXSIZE)
#define BUFFERS      8
#define DEADLINE_S   60
#define MAILBOX_DATA PF_REG(CXGB4_UNIFIED_PF, CIM_PF_MAILBOX_DATA_A)
#define MAILBOX_CTRL PF_REG(CXGB4_UNIFIED_PF, CIM_PF_MAILBOX_CTRL_A)
#define OUR_FUNCTION T4_SET(FW_CMD_PFN, CXGB4_UNIFIED_PF)
#define NEW_QUEUE    (FW_CMD_ALLOC | FW_CMD_START)

struct host host;

static struct {
	uint8_t rings[7][RING_BYTES];
	uint8_t buffers[BUFFERS][PAGE];
	uint8_t page[PAGE];
} memory __attribute__((aligned(PAGE)));
static uint64_t memory_iova;

static uint64_t
iova_of(const void *bytes)
{
	return memory_iova + ((const uint8_t *)bytes - (const uint8_t *)&memory);
}

static void
open_card(struct rnic_vfio *vfio)
{
	struct host_ring *rings[] = {&host.iq, &host.free_list, &host.ctrl, &host.ofld,
				     &host.cq, &host.sq,        &host.rq};

	memset(&memory, 0, sizeof(memory));
	host = (struct host){.page = memory.page, .peer = -1};
	for (size_t i = 0; i < RTE_DIM(rings); i++)
		*rings[i] = (struct host_ring){(void *)memory.rings[i], T6_QID_START + i};
	assert_int_equal(rnic_vfio_bar(vfio, T4_BAR_REGS, &host.regs), 0);
	assert_int_equal(rnic_vfio_bar(vfio, T4_BAR_DOORBELLS, &host.doorbells), 0);
	assert_int_equal(rnic_vfio_dma_map(vfio, &memory, sizeof(memory), true, &memory_iova), 0);
}

static void
close_peer(void)
{
	if (host.peer >= 0)
		close(host.peer);
}

void
host_start(const char *inject)
{
	static const struct host_card card = {&t6_card, open_card, close_peer};

	host_start_card(&card, "inject", inject);
}

int
host_command(union t6_command *cmd, enum fw_cmd_opcodes opcode, uint32_t hi, uint32_t lo,
	     size_t size)
{
	cmd->hdr = (struct fw_cmd_hdr){htobe32(T4_SET(FW_CMD_OP, opcode) | FW_CMD_REQUEST | hi),
				       htobe32(lo | T4_LEN16(size))};
	rnic_bar_read32(&host.regs, MAILBOX_CTRL);
	for (size_t i = 0; i < RTE_DIM(cmd->words); i++)
		rnic_bar_write64(&host.regs, MAILBOX_DATA + 8 * i, be64toh(cmd->words[i]));
	rnic_bar_write32(&host.regs, MAILBOX_CTRL, MBMSGVALID | MBOX_OWNER_FW);
	if (rnic_bar_read32(&host.regs, MAILBOX_CTRL) != (MBMSGVALID | MBOX_OWNER_DRV))
		return ETIMEDOUT;
	for (size_t i = 0; i < RTE_DIM(cmd->words); i++)
		cmd->words[i] = htobe64(rnic_bar_read64(&host.regs, MAILBOX_DATA + 8 * i));
	rnic_bar_write32(&host.regs, MAILBOX_CTRL, MBOX_OWNER_NONE);
	return (int)GET32(FW_CMD_RETVAL, cmd->hdr.lo);
}

static void
ring_doorbell(const struct host_ring *ring, uint32_t slots)
{
	rnic_bar_write32(&host.regs, MYPF_REG(SGE_PF_KDOORBELL_A),
			 T4_SET(DB_QID, ring->id) | slots);
}

void
host_post(struct host_ring *ring, const void *request, size_t size)
{
	uint32_t slots = RTE_ALIGN_CEIL(size, SGE_EQ_IDXSIZE) / SGE_EQ_IDXSIZE;

	assert_in_range(ring->index + slots, 0, HOST_ENTRIES - 1);
	memcpy(ring->slots[ring->index], request, size);
	ring->index += slots;
	ring_doorbell(ring, slots);
}

static void
post_work(struct host_ring *ring, void *request, size_t size, uint8_t opcode, uint32_t hi)
{
	*(struct fw_wr_hdr *)request =
		(struct fw_wr_hdr){htobe32(T4_SET(FW_WR_OP, opcode) | hi),
				   htobe32(T4_SET(FW_WR_FLOWID, host.tid) | T4_LEN16(size))};
	host_post(ring, request, size);
}

void
host_post_cpl(struct host_ring *ring, void *cpl, size_t size, uint8_t opcode, uint32_t tid)
{
	((struct cpl_req *)cpl)->ot = t6_ot(opcode, tid);
	post_work(ring, cpl, size, FW_TP_WR, size - sizeof(struct work_request_hdr));
}

/* No test fills a ring, so every entry is on its first lap. */
static bool
has_entry(const struct host_ring *ring)
{
	const uint8_t *last_word = ring->slots[ring->index] + SGE_EQ_IDXSIZE - sizeof(uint64_t);

	return __atomic_load_n(last_word, __ATOMIC_ACQUIRE) & RSPD_GEN;
}

static const uint8_t *
next_entry(struct host_ring *ring)
{
	uint64_t deadline = rnic_deadline_ms(DEADLINE_S * 1000);

	while (!has_entry(ring)) {
		if (rnic_now_ns() > deadline)
			fail_msg("nothing came on queue %u; faults: %s", ring->id, host_faults());
		usleep(100);
	}
	return ring->slots[ring->index++];
}

const void *
host_next_cpl(enum cpl_opcode opcode)
{
	const uint8_t *entry;

	do
		entry = next_entry(&host.iq);
	while (entry[0] != opcode);
	return entry + sizeof(struct rss_header);
}

const void *
host_next_message(uint8_t fw6_type)
{
	const struct cpl_fw6_msg *message;

	do
		message = host_next_cpl(CPL_FW6_MSG);
	while (message->type != fw6_type);
	return message->data;
}

const struct t4_cqe *
host_next_cqe(void)
{
	return (const void *)next_entry(&host.cq);
}

bool
host_has_cqe(void)
{
	host_faults();
	return has_entry(&host.cq);
}

static struct fw_iq_ring
ingress_ring(uint64_t address, uint32_t type, uint16_t flags)
{
	return (struct fw_iq_ring){htobe32(type), htobe16(flags | T4_SET(FW_IQ_IQESIZE, 2)),
				   htobe16(HOST_ENTRIES), htobe64(address)};
}

static struct fw_eq_ring
egress_ring(const struct host_ring *ring, const struct host_ring *iq)
{
	return (struct fw_eq_ring){htobe32(iq->id), htobe32(HOST_ENTRIES),
				   htobe64(iova_of(ring->slots))};
}

int
host_allocate_iq(uint64_t address)
{
	union t6_command cmd = {
		.iq = {.ring = ingress_ring(address, FW_IQ_IQASYNCH | T4_SET(FW_IQ_VIID, host.viid),
					    0),
		       .fl0size = htobe16(HOST_ENTRIES),
		       .fl0addr = htobe64(iova_of(host.free_list.slots))}};
	int status = host_command(&cmd, FW_IQ_CMD, OUR_FUNCTION, NEW_QUEUE, sizeof(cmd.iq));

	if (status != 0)
		return status;
	host.iq.id = be16toh(cmd.iq.iqid);
	host.free_list.id = be16toh(cmd.iq.fl0id);
	for (size_t i = 0; i < BUFFERS; i++)
		((__be64 *)host.free_list.slots)[i] = htobe64(iova_of(memory.buffers[i]));
	ring_doorbell(&host.free_list, BUFFERS / FL_PER_EQ_UNIT);
	return 0;
}

static void
allocate_eq(struct host_ring *ring, enum fw_cmd_opcodes opcode)
{
	union t6_command cmd = {.eq.ring = egress_ring(ring, &host.iq)};

	host_command(&cmd, opcode, OUR_FUNCTION, NEW_QUEUE, sizeof(cmd.eq));
	ring->id = GET32(FW_EQ_CMD_EQID, cmd.eq.cmpliqid_eqid);
}

static void
make_rdma_queues(void)
{
	struct fw_ri_res_wr request = {
		.res = {{FW_RI_RES_TYPE_CQ, .qid = htobe32(host.cq.id),
			 .iq = ingress_ring(iova_of(host.cq.slots), 0, FW_IQ_IQDROPRSS)},
			{FW_RI_RES_TYPE_SQ, .qid = htobe32(host.sq.id),
			 .eq = egress_ring(&host.sq, &host.cq)},
			{FW_RI_RES_TYPE_RQ, .qid = htobe32(host.rq.id),
			 .eq = egress_ring(&host.rq, &host.cq)}}};

	post_work(&host.ctrl, &request, sizeof(request), FW_RI_RES_WR, RTE_DIM(request.res));
}

static void
write_card_memory(uint32_t address, const void *data)
{
	struct {
		struct ulp_mem_io io;
		uint8_t data[T4_ULPTX_MIN_IO];
	} request = {
		{.cmd = htobe32(T4_SET(ULPTX_CMD, ULP_TX_MEM_WRITE) | T5_ULP_MEMIO_IMM),
		 .len16 = htobe32(T4_LEN16(sizeof(request) - sizeof(request.io.wr))),
		 .dlen = htobe32(1),
		 .lock_addr = htobe32(address / T4_ULPTX_MIN_IO),
		 .idata = {htobe32(T4_SET(ULPTX_CMD, ULP_TX_SC_IMM)), htobe32(T4_ULPTX_MIN_IO)}}};

	memcpy(request.data, data, sizeof(request.data));
	post_work(&host.ctrl, &request, sizeof(request), FW_ULPTX_WR, 0);
}

/* A page of 0 means host.page. */
void
host_register(uint64_t page, uint32_t rights)
{
	__be64 pages[T4_ULPTX_MIN_IO / sizeof(__be64)] = {htobe64(page ?: iova_of(host.page))};
	struct fw_ri_tpte entry = {
		.valid_to_pdid = htobe32(FW_RI_TPTE_VALID | FW_RI_TPTE_STAGSTATE |
					 T4_SET(FW_RI_TPTE_STAGKEY, HOST_STAG)),
		.locread_to_qpid = htobe32(T4_SET(FW_RI_TPTE_PERM, rights) | FW_RI_TPTE_ADDRTYPE),
		.len_lo = htobe32(PAGE),
		.va_lo_fbo = htobe32(HOST_VA),
	};

	write_card_memory(T6_PBL_START, pages);
	write_card_memory(T6_STAG_START + T4_GET(T4_STAG_INDEX, HOST_STAG) * sizeof(entry), &entry);
}

static void
write_gateway_entry(void)
{
	struct cpl_l2t_write_req request = {.params = htobe16(L2T_W_NOREPLY),
					    .vlan = htobe16(CPL_L2T_VLAN_NONE),
					    .dst_mac = {0x02, 0x72, 0x6e, 0x63, 0xff, 0xfe}};

	host_post_cpl(&host.ctrl, &request, sizeof(request), CPL_L2T_WRITE_REQ, 0);
}

static void
open_connection(void)
{
	static const struct timeval patience = {.tv_sec = DEADLINE_S};
	struct sockaddr_in address = {AF_INET, 0, {htobe32(INADDR_LOOPBACK)}};
	struct cpl_t6_act_open_req request = {
		.t5 = {.local_port = htobe16(1234),
		       .local_ip = htobe32(0xc0000201),
		       .peer_ip = htobe32(0xc00002fe),
		       .opt0 = htobe64(T4_SET(OPT0_MSS_IDX, 8) |
				       T4_SET(OPT0_ULP_MODE, ULP_MODE_TCPDDP) |
				       T4_SET(OPT0_SMAC_SEL, T6_SMT_IDX(host.viid))),
		       .opt2 = htobe32(OPT2_RSS_QUEUE_VALID | host.iq.id)}};
	socklen_t size = sizeof(address);
	int listener = socket(AF_INET, SOCK_STREAM, 0);

	assert_int_equal(bind(listener, (struct sockaddr *)&address, size), 0);
	assert_int_equal(getsockname(listener, (struct sockaddr *)&address, &size), 0);
	assert_int_equal(setsockopt(listener, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience)),
			 0);
	assert_int_equal(listen(listener, 1), 0);
	request.t5.peer_port = address.sin_port;
	host_post_cpl(&host.ctrl, &request, sizeof(request), CPL_ACT_OPEN_REQ,
		      T4_SET(TID_QID, host.iq.id));
	if (*host_faults() == '\0') {
		const struct cpl_establish *established = host_next_cpl(CPL_ACT_ESTABLISH);

		host.peer = accept(listener, NULL, NULL);
		host.tid = GET32(CPL_TID, established->ot);
		host.snd_nxt = be32toh(established->snd_isn);
		host.rcv_nxt = be32toh(established->rcv_isn);
	}
	close(listener);
}

static void
send_flowc(void)
{
	const uint32_t values[FW_FLOWC_MNEM_MSS + 1] = {[FW_FLOWC_MNEM_PFNVFN] = OUR_FUNCTION,
							[FW_FLOWC_MNEM_IQID] = host.iq.id,
							[FW_FLOWC_MNEM_SNDNXT] = host.snd_nxt,
							[FW_FLOWC_MNEM_RCVNXT] = host.rcv_nxt};
	struct fw_flowc_wr request = {0};

	for (size_t i = 0; i < RTE_DIM(values); i++)
		request.mnemval[i] = (struct fw_flowc_mnemval){i, .val = htobe32(values[i])};
	post_work(&host.ofld, &request, sizeof(request), FW_FLOWC_WR, RTE_DIM(values));
}

static void
exchange_mpa(void)
{
	struct mpa_frame frame = {.crc = true, .revision = 1};
	struct {
		struct fw_ofld_tx_data_wr wr;
		uint8_t data[MPA_MAX_FRAME];
	} request = {.wr.plen = htobe32(MPA_HEADER_SIZE)};
	uint8_t bytes[MPA_MAX_FRAME];

	mpa_frame_build(&frame, request.data);
	post_work(&host.ofld, &request, sizeof(request.wr) + MPA_HEADER_SIZE, FW_OFLD_TX_DATA_WR,
		  MPA_HEADER_SIZE);
	if (*host_faults() != '\0')
		return;
	assert_int_equal(recv(host.peer, bytes, MPA_HEADER_SIZE, MSG_WAITALL), MPA_HEADER_SIZE);
	assert_memory_equal(bytes, request.data, MPA_HEADER_SIZE);
	frame.is_reply = true;
	assert_int_equal(send(host.peer, bytes, mpa_frame_build(&frame, bytes), 0),
			 MPA_HEADER_SIZE);
	host_next_cpl(CPL_RX_DATA);
	assert_memory_equal(memory.buffers[0] + sizeof(struct cpl_rx_data), bytes, MPA_HEADER_SIZE);
	host.snd_nxt += MPA_HEADER_SIZE;
	host.rcv_nxt += MPA_HEADER_SIZE;
}

void
host_ri(enum fw_ri_type type)
{
	struct fw_ri_wr request = {.type = type};

	if (type == FW_RI_TYPE_INIT)
		request.init = (struct fw_ri_init){
			.mpareqbit_p2ptype = FW_RI_WR_MPAREQBIT | FW_RI_INIT_P2PTYPE_DISABLED,
			.mpa_attrs = FW_RI_MPA_IETF_ENABLE | FW_RI_MPA_CRC_ENABLE,
			.qpid = htobe32(host.sq.id),
			.sq_eqid = htobe32(host.sq.id),
			.rq_eqid = htobe32(host.rq.id),
			.scqid = htobe32(host.cq.id),
			.rcqid = htobe32(host.cq.id),
			.ord_max = htobe32(1),
			.iss = htobe32(host.snd_nxt),
			.irs = htobe32(host.rcv_nxt),
			.hwrqsize = htobe32(T4_RQT_MIN_ENTRIES),
		};
	post_work(&host.ofld, &request, sizeof(request), FW_RI_INIT_WR, 0);
}

static void
start_firmware(enum host_step step)
{
	union t6_command cmd = {0};

	if (step == STEP_HELLO) {
		host_command(&cmd, FW_HELLO_CMD, FW_CMD_WRITE, 0, sizeof(cmd.hello));
	} else if (step == STEP_RESET) {
		cmd.reset.val = htobe32(PIORST | PIORSTMODE);
		host_command(&cmd, FW_RESET_CMD, FW_CMD_WRITE, 0, sizeof(cmd.reset));
	} else if (step == STEP_READ_CAPS || step == STEP_WRITE_CAPS) {
		cmd.caps.ofldcaps = cmd.caps.rdmacaps = UINT16_MAX;
		host_command(&cmd, FW_CAPS_CONFIG_CMD,
			     step == STEP_READ_CAPS ? FW_CMD_READ : FW_CMD_WRITE, 0,
			     sizeof(cmd.caps));
	} else if (step == STEP_PAGE_SIZE) {
		rnic_bar_write32(&host.regs, SGE_HOST_PAGE_SIZE_A, 0x22222222);
		rnic_bar_write32(&host.regs, SGE_FL_BUFFER_SIZE_A(0), PAGE);
	} else {
		host_command(&cmd, FW_INITIALIZE_CMD, FW_CMD_WRITE, 0, sizeof(struct fw_bare_cmd));
	}
}

static void
take_step(enum host_step step)
{
	static void (*const plain[STEP_COUNT])(void) = {
		[STEP_RDMA_QUEUES] = make_rdma_queues,
		[STEP_L2T] = write_gateway_entry,
		[STEP_OPEN] = open_connection,
		[STEP_FLOWC] = send_flowc,
		[STEP_MPA] = exchange_mpa,
	};
	union t6_command cmd = {0};

	switch (step) {
	case STEP_HELLO ... STEP_INITIALIZE:
		start_firmware(step);
		break;
	case STEP_VI:
		host_command(&cmd, FW_VI_CMD, OUR_FUNCTION, FW_CMD_ALLOC, sizeof(cmd.vi));
		host.viid = be16toh(cmd.vi.type_viid);
		break;
	case STEP_IQ:
		host_allocate_iq(iova_of(host.iq.slots));
		break;
	case STEP_EGRESS_QUEUES:
		allocate_eq(&host.ctrl, FW_EQ_CTRL_CMD);
		allocate_eq(&host.ofld, FW_EQ_OFLD_CMD);
		break;
	case STEP_VI_MAC:
		cmd.mac.exact[0] = (struct fw_vi_mac_exact){
			htobe16(FW_VI_MAC_CMD_VALID | FW_VI_MAC_ADD_MAC |
				T4_SET(FW_VI_MAC_CMD_SMAC_RESULT, FW_VI_MAC_SMT_AND_MPSTCAM)),
			{0x02, 0, 0, 0, 0, 1}};
		host_command(&cmd, FW_VI_MAC_CMD, host.viid, 0, sizeof(cmd.mac));
		break;
	case STEP_VI_ENABLE:
		host_command(&cmd, FW_VI_ENABLE_CMD, host.viid,
			     FW_VI_ENABLE_CMD_IEN | FW_VI_ENABLE_CMD_EEN,
			     sizeof(struct fw_vi_enable_cmd));
		break;
	case STEP_REGISTER:
		host_register(0, T4_MAX(FW_RI_TPTE_PERM));
		break;
	case STEP_RI_INIT:
		host_ri(FW_RI_TYPE_INIT);
		break;
	default:
		plain[step]();
	}
}

void
host_run(enum host_step end, enum host_step skip)
{
	for (enum host_step step = 0; step < end && *host_faults() == '\0'; step++)
		if (step != skip)
			take_step(step);
}

void
host_connect(void)
{
	host_run(STEP_COUNT, STEP_COUNT);
	assert_string_equal(host_faults(), "");
}

void
peer_send(const void *ulpdu, size_t length)
{
	uint8_t fpdu[PAGE];
	size_t size;

	memcpy(fpdu + MPA_LENGTH_SIZE, ulpdu, length);
	size = mpa_fpdu_seal(fpdu, length, true);
	assert_int_equal(send(host.peer, fpdu, size, 0), size);
}

const void *
peer_receive(void)
{
	static uint8_t fpdu[MPA_MAX_FPDU];
	size_t rest;

	assert_int_equal(recv(host.peer, fpdu, MPA_LENGTH_SIZE, MSG_WAITALL), MPA_LENGTH_SIZE);
	rest = mpa_fpdu_size(mpa_ulpdu_length(fpdu)) - MPA_LENGTH_SIZE;
	assert_int_equal(recv(host.peer, fpdu + MPA_LENGTH_SIZE, rest, MSG_WAITALL), rest);
	assert_true(mpa_fpdu_intact(fpdu));
	return fpdu + MPA_LENGTH_SIZE;
}
