/* SPDX-License-Identifier: BSD-3-Clause */

#include "infinihost_host.h"

#include <unistd.h>

#define DEADLINE_S      60
#define ICM_AT(page)    ((uint64_t)(page)*MTHCA_PAGE_SIZE)
#define RING_AT(member) offsetof(struct host_rings, member)
#define FILL(...)                                                           \
	ih_put_all(host.memory.mailbox, (struct ih_setting[]){__VA_ARGS__}, \
		   RTE_DIM(((struct ih_setting[]){__VA_ARGS__})))

extern const struct emu_card infinihost_card;

struct host host;

static uint64_t
iova_of(const void *bytes)
{
	return host.iova + ((const uint8_t *)bytes - (const uint8_t *)&host.memory);
}

/* Each record's index is its type. */
uint8_t *
host_record(enum mthca_record_type type)
{
	return host.memory.icm[ICM_UARS + HOST_UAR] + (size_t)type * MTHCA_RECORD_SIZE;
}

static void
prepare_memory(void)
{
	struct host_rings *rings = &host.memory.rings;

	for (uint32_t i = 0; i < HOST_ENTRIES; i++) {
		PUT(rings->cq[i], CQE_HW_OWNS, 1);
		PUT(rings->eq[i], EQE_HW_OWNS, 1);
		PUT(rings->rq[i], NEXT_ADDRESS, (i + 1) % HOST_ENTRIES);
	}
	for (int type = MTHCA_RECORD_CQ_SET_CI; type <= MTHCA_RECORD_RQ; type++) {
		PUT(host_record(type), RECORD_TYPE, type);
		PUT(host_record(type), RECORD_QN, type < MTHCA_RECORD_SQ ? HOST_CQN : HOST_QPN);
	}
	rnic_put_be64(host.memory.icm[ICM_MTT] + (size_t)IH_RESERVED_MTTS * MTHCA_MTT_SIZE,
		      iova_of(rings) | MTHCA_MTT_PRESENT);
}

static void
open_card(struct rnic_vfio *vfio)
{
	memset(&host, 0, sizeof(host));
	assert_int_equal(rnic_vfio_bar(vfio, MTHCA_BAR_REGS, &host.regs), 0);
	assert_int_equal(rnic_vfio_bar(vfio, MTHCA_BAR_UAR, &host.uars), 0);
	assert_int_equal(
		rnic_vfio_dma_map(vfio, &host.memory, sizeof(host.memory), true, &host.iova), 0);
	prepare_memory();
}

void
host_start(const char *option, const char *value)
{
	static const struct host_card card = {&infinihost_card, open_card};

	host_start_card(&card, option, value);
}

void
host_prepare_plain(enum mthca_command opcode, uint32_t modifier)
{
	memset(host.hcr, 0, sizeof(host.hcr));
	memset(host.memory.mailbox, 0, sizeof(host.memory.mailbox));
	PUT(host.hcr, HCR_OPCODE, opcode);
	PUT(host.hcr, HCR_IN_MODIFIER, modifier);
	PUT(host.hcr, HCR_IN_PARAM, iova_of(host.memory.mailbox));
	PUT(host.hcr, HCR_OUT_PARAM, iova_of(host.memory.mailbox));
	PUT(host.hcr, HCR_GO, 1);
}

/* The card keeps nothing in the firmware's areas, so ICM's pages serve for them too. */
static void
prepare_mapping(enum mthca_command opcode, uint32_t pages)
{
	host_prepare_plain(opcode, pages);
	for (size_t i = 0; i < pages; i++) {
		uint8_t *chunk = host.memory.mailbox + i * MTHCA_CHUNK_SIZE;

		PUT(chunk, CHUNK_ICM, ICM_AT(i));
		PUT(chunk, CHUNK_PAGE, iova_of(host.memory.icm[i % ICM_PAGES]) / MTHCA_PAGE_SIZE);
	}
}

static void
prepare_qp(enum mthca_command opcode)
{
	host_prepare_plain(opcode, HOST_QPN);
	FILL({MTHCA_QPC_QPN, HOST_QPN}, {MTHCA_QPC_REMOTE_QPN, HOST_QPN}, {MTHCA_QPC_UAR, HOST_UAR},
	     {MTHCA_QPC_PORT, 1}, {MTHCA_QPC_RLID, 1}, {MTHCA_QPC_MTU, 1},
	     {MTHCA_QPC_LOG_MAX_MESSAGE, 31}, {MTHCA_QPC_LOG_SQ_SIZE, 3},
	     {MTHCA_QPC_LOG_SQ_STRIDE, 2}, {MTHCA_QPC_LOG_RQ_SIZE, 3}, {MTHCA_QPC_LOG_RQ_STRIDE, 2},
	     {MTHCA_QPC_SQ_BASE, RING_AT(sq)}, {MTHCA_QPC_WQE_LKEY, HOST_KEY},
	     {MTHCA_QPC_SQ_RECORD, MTHCA_RECORD_SQ}, {MTHCA_QPC_RQ_RECORD, MTHCA_RECORD_RQ},
	     {MTHCA_QPC_SEND_CQN, HOST_CQN}, {MTHCA_QPC_RECV_CQN, HOST_CQN},
	     {MTHCA_QPC_RDB, ICM_AT(ICM_RDB)}, {MTHCA_QPC_SIGNAL_ALL_RECVS, 1},
	     {MTHCA_QPC_SEND_WRITE, 1}, {MTHCA_QPC_SEND_READ, 1}, {MTHCA_QPC_REMOTE_WRITE, 1},
	     {MTHCA_QPC_REMOTE_READ, 1});
}

static void
prepare_object(enum host_step step)
{
	if (step == STEP_MPT) {
		host_prepare_plain(MTHCA_CMD_SW2HW_MPT, HOST_MPT);
		FILL({MTHCA_MPT_SW_OWNS, 0xf}, {MTHCA_MPT_REGION, 1}, {MTHCA_MPT_LOCAL_READ, 1},
		     {MTHCA_MPT_LOCAL_WRITE, 1}, {MTHCA_MPT_REMOTE_READ, 1},
		     {MTHCA_MPT_REMOTE_WRITE, 1}, {MTHCA_MPT_INDEX, HOST_MPT},
		     {MTHCA_MPT_LENGTH, sizeof(struct host_rings)},
		     {MTHCA_MPT_MTT,
		      ICM_AT(ICM_MTT) + (uint64_t)IH_RESERVED_MTTS * MTHCA_MTT_SIZE});
	} else if (step == STEP_EQ) {
		host_prepare_plain(MTHCA_CMD_SW2HW_EQ, HOST_EQN);
		FILL({MTHCA_EQC_HW_OWNS, 1}, {MTHCA_EQC_TRANSLATE, 1}, {MTHCA_EQC_ARBEL, 1},
		     {MTHCA_EQC_STATE, MTHCA_EQ_FIRED}, {MTHCA_EQC_START, RING_AT(eq)},
		     {MTHCA_EQC_LOG_SIZE, 3}, {MTHCA_EQC_INTERRUPT, MTHCA_EQ_MSIX},
		     {MTHCA_EQC_LKEY, HOST_KEY});
	} else if (step == STEP_CQ) {
		host_prepare_plain(MTHCA_CMD_SW2HW_CQ, HOST_CQN);
		FILL({MTHCA_CQC_TRANSLATE, 1}, {MTHCA_CQC_START, RING_AT(cq)},
		     {MTHCA_CQC_LOG_SIZE, 3}, {MTHCA_CQC_UAR, HOST_UAR}, {MTHCA_CQC_EQN, HOST_EQN},
		     {MTHCA_CQC_LKEY, HOST_KEY}, {MTHCA_CQC_CQN, HOST_CQN},
		     {MTHCA_CQC_CI_RECORD, MTHCA_RECORD_CQ_SET_CI},
		     {MTHCA_CQC_ARM_RECORD, MTHCA_RECORD_CQ_ARM});
	} else {
		prepare_qp(MTHCA_CMD_RST2INIT_QP + step - STEP_INIT);
	}
}

void
host_prepare(enum host_step step)
{
	switch (step) {
	case STEP_MAP_FA:
		prepare_mapping(MTHCA_CMD_MAP_FA, 64);
		break;
	case STEP_RUN_FW:
		host_prepare_plain(MTHCA_CMD_RUN_FW, 0);
		break;
	case STEP_SET_ICM_SIZE:
		host_prepare_plain(MTHCA_CMD_SET_ICM_SIZE, 0);
		PUT(host.hcr, HCR_IN_PARAM, ICM_AT(2 * ICM_PAGES));
		break;
	case STEP_MAP_ICM_AUX:
		prepare_mapping(MTHCA_CMD_MAP_ICM_AUX, 1);
		break;
	case STEP_MAP_ICM:
		prepare_mapping(MTHCA_CMD_MAP_ICM, ICM_PAGES);
		break;
	case STEP_INIT_HCA:
		host_prepare_plain(MTHCA_CMD_INIT_HCA, 0);
		FILL({MTHCA_HCA_CQC_BASE, ICM_AT(ICM_CQ)}, {MTHCA_HCA_LOG_CQS, 8},
		     {MTHCA_HCA_QPC_BASE, ICM_AT(ICM_QP)}, {MTHCA_HCA_LOG_QPS, 5},
		     {MTHCA_HCA_EQPC_BASE, ICM_AT(ICM_EQP)}, {MTHCA_HCA_SRQC_BASE, ICM_AT(ICM_SRQ)},
		     {MTHCA_HCA_LOG_SRQS, 5}, {MTHCA_HCA_EQC_BASE, ICM_AT(ICM_EQ)},
		     {MTHCA_HCA_LOG_EQS, 5}, {MTHCA_HCA_MPT_BASE, ICM_AT(ICM_MPT)},
		     {MTHCA_HCA_LOG_MPTS, 5}, {MTHCA_HCA_MTT_BASE, ICM_AT(ICM_MTT)},
		     {MTHCA_HCA_UARC_BASE, ICM_AT(ICM_UARS)}, {MTHCA_HCA_LOG_UARS, 2});
		break;
	case STEP_MAP_EQ:
		host_prepare_plain(MTHCA_CMD_MAP_EQ, HOST_EQN);
		PUT(host.hcr, HCR_IN_PARAM, UINT64_MAX);
		break;
	case STEP_INIT_IB:
		host_prepare_plain(MTHCA_CMD_INIT_IB, 1);
		FILL({MTHCA_IB_MTU, 4}, {MTHCA_IB_PORT_WIDTH, 3}, {MTHCA_IB_VLS, 1},
		     {MTHCA_IB_GIDS, 1}, {MTHCA_IB_PKEYS, 1});
		break;
	default:
		prepare_object(step);
	}
}

int
host_run(void)
{
	uint32_t word;

	for (size_t at = 0; at < sizeof(host.hcr); at += sizeof(word))
		rnic_bar_write32(&host.regs, MTHCA_HCR + at,
				 __builtin_bswap32(rnic_get_be32(host.hcr + at)));
	word = __builtin_bswap32(
		rnic_bar_read32(&host.regs, MTHCA_HCR + MTHCA_OFFSET(MTHCA_HCR_GO)));
	return MTHCA_GET(MTHCA_HCR_GO, word) ? -1 : (int)MTHCA_GET(MTHCA_HCR_STATUS, word);
}

void
host_bring_up(enum host_step end)
{
	for (enum host_step step = 0; step < end; step++) {
		host_prepare(step);
		assert_int_equal(host_run(), MTHCA_STATUS_OK);
	}
	assert_string_equal(host_faults(), "");
}

static uint8_t *
put_segment(uint8_t *segment, uint32_t key, uint64_t address)
{
	*(struct mthca_data_seg *)segment =
		(struct mthca_data_seg){htobe32(sizeof(uint64_t)), htobe32(key), htobe64(address)};
	return segment + sizeof(struct mthca_data_seg);
}

uint8_t *
host_prepare_send(enum mthca_opcode opcode)
{
	uint8_t *wqe = host.memory.rings.sq[host.sends % HOST_ENTRIES];
	uint8_t *before = host.memory.rings.sq[(host.sends + HOST_ENTRIES - 1) % HOST_ENTRIES];
	uint8_t *at = wqe + sizeof(struct mthca_next_seg);
	size_t size;

	if (opcode != MTHCA_OP_SEND) {
		PUT(at, RADDR_ADDRESS, RING_AT(sink));
		PUT(at, RADDR_RKEY, HOST_KEY);
		at += sizeof(struct mthca_raddr_seg);
	}
	size = (put_segment(at, HOST_KEY, RING_AT(source)) - wqe) / MTHCA_WQE_UNIT;
	PUT(wqe, WQE_SIGNALED, 1);
	PUT(wqe, WQE_ALWAYS, 1);
	PUT(before, NEXT_ADDRESS, (wqe - (uint8_t *)&host.memory.rings) / MTHCA_WQE_ALIGN);
	PUT(before, NEXT_OPCODE, opcode);
	PUT(before, NEXT_SIZE, size);
	PUT(before, NEXT_DBD, 1);
	memset(host.doorbell, 0, sizeof(host.doorbell));
	PUT(host.doorbell, SEND_DB_COUNT, 1);
	PUT(host.doorbell, SEND_DB_HEAD, host.sends);
	PUT(host.doorbell, SEND_DB_OPCODE, opcode);
	PUT(host.doorbell, SEND_DB_QPN, HOST_QPN);
	PUT(host.doorbell, SEND_DB_SIZE, size);
	PUT(host_record(MTHCA_RECORD_SQ), RECORD_COUNTER, ++host.sends);
	return wqe;
}

void
host_ring(uint32_t uar, uint32_t offset)
{
	rnic_bar_write64(&host.uars, uar * MTHCA_PAGE_SIZE + offset,
			 __builtin_bswap64(rnic_get_be64(host.doorbell)));
	host_faults();
}

void
host_post_receive(void)
{
	uint8_t *wqe = host.memory.rings.rq[host.receives % HOST_ENTRIES];

	put_segment(put_segment(wqe + sizeof(struct mthca_next_seg), HOST_KEY, RING_AT(sink)),
		    MTHCA_INVALID_LKEY, 0);
	/* Release: the card reads the WQE once it sees the count. */
	__atomic_store_n((uint32_t *)host_record(MTHCA_RECORD_RQ), htobe32(++host.receives),
			 __ATOMIC_RELEASE);
}

static uint8_t *
await(uint8_t *entry)
{
	uint64_t deadline = rnic_now_ns() + DEADLINE_S * RNIC_NS_PER_S;

	/* Acquire: the entry is read after its owner. */
	while (__atomic_load_n(&entry[MTHCA_ENTRY_SIZE - 1], __ATOMIC_ACQUIRE) & MTHCA_OWNER_HW) {
		assert_true(rnic_now_ns() < deadline);
		host_faults();
	}
	return entry;
}

uint8_t *
host_next_cqe(void)
{
	return await(host.memory.rings.cq[host.cqes++ % HOST_ENTRIES]);
}

uint8_t *
host_next_eqe(void)
{
	return await(host.memory.rings.eq[host.eqes++ % HOST_ENTRIES]);
}
