/* SPDX-License-Identifier: BSD-3-Clause */

#include "intel_host.h"

#define DEADLINE_MS 60000
#define ALL_RIGHTS  0xf

struct host host;
struct host_memory memory;

static const struct host_chip *chip;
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
host_start_chip(const struct host_chip *which, const char *option, const char *value)
{
	static struct host_card card = {.opened = open_card};

	chip = which;
	card.card = chip->card;
	host_start_card(&card, option, value);
}

void
host_reset_function(void)
{
	write_register(chip->pf_control, IRDMA_MASK(PFGEN_CTRL_PFSWR));
	open_admin_queue();
}

void
host_expect_fault(const char *text)
{
	if (strstr(host_faults(), text) == NULL)
		fail_msg("expected \"%s\", but the card said: %s", text, host_faults());
}

void
host_apply(void *descriptor, const struct setting *settings)
{
	for (; settings != NULL && settings->field != 0; settings++)
		irdma_put(descriptor, settings->field, settings->value);
}

void
host_fill(void *descriptor, size_t size, const struct setting *settings)
{
	host_apply(memset(descriptor, 0, size), settings);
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
	host_apply(desc, settings);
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
	host_apply(wqe, SET({IRDMA_CQPSQ_OPCODE, opcode},
			    {IRDMA_CQPSQ_WQEVALID, host.commands / entries % 2 == 0}));
	write_register(chip->cqp_doorbell, ++host.commands % entries);
	return rnic_bar_read32(&host.regs, chip->cqp_tail) == host.commands % entries;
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
			{chip->stag_pdid, HOST_PD},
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

void
host_admin_with(uint16_t opcode, size_t length, const struct setting *desc,
		const struct setting *buffer)
{
	host_fill(memory.buffer, sizeof(memory.buffer), buffer);
	host_admin(opcode, length, desc);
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

void
host_create_cq(uint32_t id, const void *ring, uint32_t entries, const void *shadow)
{
	host_cqp(IRDMA_CQP_OP_CREATE_CQ,
		 SET({ICRDMA_CQPSQ_CQ_CQID, id}, {IRDMA_CQPSQ_Q_ADDR, host_iova(ring)},
		     {IRDMA_CQPSQ_CQ_CQSIZE, entries},
		     {IRDMA_CQPSQ_CQ_SHADOWADDR, host_iova(shadow)}, {IRDMA_CQPSQ_CQ_CQCTX, id},
		     {IRDMA_CQPSQ_CQ_CEQIDVALID, 1}, {IRDMA_CQPSQ_CQ_CHKOVERFLOW, id != 0},
		     {IRDMA_CQPSQ_CQ_ENCEQEMASK, id != 0}));
}

void
host_take_control_step(enum host_control step)
{
	switch (step) {
	case CONTROL_CQP:
		host_fill(memory.context, IRDMA_CQP_CTX_BYTES,
			  SET({IRDMA_CQPHC_SQADDR, host_iova(memory.cqp)}, {IRDMA_CQPHC_SQSIZE, 4},
			      {IRDMA_CQPHC_PROTOCOL_USED,
			       chip->version ? IRDMA_ROCE_PROTOCOL_ONLY : 0},
			      {IRDMA_CQPHC_HW_MAJVER, chip->version}));
		write_register(chip->cqp_high, host_iova(memory.context) >> 32);
		write_register(chip->cqp_low, host_iova(memory.context));
		break;
	case CONTROL_QUERY_FPM:
		host_cqp(IRDMA_CQP_OP_QUERY_FPM_VAL,
			 SET({IRDMA_CQPSQ_PBUFADDR, host_iova(memory.buffer)}));
		break;
	case CONTROL_COMMIT_FPM:
		commit_objects();
		break;
	case CONTROL_SEGMENTS:
		lend_segments();
		break;
	case CONTROL_PAGES_ALLOCATED:
		host_cqp(IRDMA_CQP_OP_SHMC_PAGES_ALLOCATED, NULL);
		break;
	case CONTROL_CCQ:
		host_create_cq(0, memory.ccq, RTE_DIM(memory.ccq), memory.ccq_shadow);
		break;
	case CONTROL_CEQ:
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

void
host_post_send(uint8_t opcode, const struct setting *settings)
{
	uint8_t *wqe = memory.sq[host.sq_head++];

	host_fill(wqe, IRDMA_QUANTUM, settings);
	host_apply(wqe,
		   SET({IRDMAQPSQ_OPCODE, opcode}, {IRDMAQPSQ_SIGCOMPL, 1}, {IRDMAQPSQ_VALID, 1}));
	write_register(chip->doorbell_page + IRDMA_DB_WQE_ALLOC, HOST_QP);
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
