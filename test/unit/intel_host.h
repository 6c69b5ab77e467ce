/* SPDX-License-Identifier: BSD-3-Clause
 * What the least drivers of an emulated E810 and X722 share.
 */
#ifndef TEST_INTEL_HOST_H
#define TEST_INTEL_HOST_H

#include "card_host.h"
#include "intel/intel.h"

#define HOST_PAGE     4096
#define HOST_QP       3
#define HOST_CQ       3
#define HOST_PD       9
#define HOST_CQES     8
#define HOST_STAG     0x12345 /* of the first page of data, at HOST_VA */
#define HOST_VA       0x70000
#define HOST_UNMAPPED UINT64_C(0x7fff00000000)

/* The steps that bring up the protocol engine, in their order. */
enum host_control {
	CONTROL_CQP,
	CONTROL_QUERY_FPM,
	CONTROL_COMMIT_FPM,
	CONTROL_SEGMENTS,
	CONTROL_PAGES_ALLOCATED,
	CONTROL_CCQ,
	CONTROL_CEQ,
	CONTROL_AEQ,
	CONTROL_COUNT,
};

/* Registers and fields that each card has in a place of its own. */
struct host_chip {
	const struct emu_card *card;
	uint32_t version, pf_control, doorbell_page, stag_pdid;
	uint32_t cqp_low, cqp_high, cqp_doorbell, cqp_tail;
};

/* A field and its value. A list of them ends with a field of 0. */
struct setting {
	uint32_t field;
	uint64_t value;
};
#define SET(...) ((const struct setting[]){__VA_ARGS__, {0}})

struct host_memory {
	uint8_t data[2][HOST_PAGE];
	uint64_t pbles[IRDMA_PBLE_PER_PAGE], page_table[IRDMA_HMC_PD_CNT_IN_SD];
	uint8_t spare[3][2 * HOST_PAGE]; /* an X722's Q2, ILQ and IEQ */
	uint8_t buffer[ICE_AQ_MAX_BUF_LEN];
	uint8_t sq[512][IRDMA_QUANTUM], rq[128][IRDMA_QUANTUM];
	uint8_t admin[32][ICE_AQ_DESC_SIZE], events[32][ICE_AQ_DESC_SIZE];
	uint8_t cqp[32][IRDMA_CQP_WQE_BYTES];
	uint8_t ccq[32][IRDMA_CQE_SIZE], cq[HOST_CQES][IRDMA_CQE_SIZE];
	uint8_t ceq[32][IRDMA_CEQE_SIZE], aeq[16][IRDMA_AEQE_SIZE];
	uint8_t context[IRDMA_QP_CTX_SIZE];
	uint8_t cq_shadow[IRDMA_SHADOW_AREA_BYTES], qp_shadow[IRDMA_SHADOW_AREA_BYTES];
	uint8_t ccq_shadow[IRDMA_SHADOW_AREA_BYTES];
	/* Every segment is this one, since the card never reads its objects back. */
	uint8_t segment[IRDMA_HMC_DIRECT_BP_SIZE] __attribute__((aligned(HOST_PAGE)));
};

struct host {
	struct rnic_bar regs;
	uint32_t admin_tail, commands, sq_head, rq_head, cqes, aeqes;
	uint32_t teid, qs_handle;
	uint64_t pble_base;
};

extern struct host host;
extern struct host_memory memory;

/* Starts a card with that option, unless it is NULL, and opens it. */
void host_start_chip(const struct host_chip *which, const char *option, const char *value);

void host_reset_function(void);
void host_take_control_step(enum host_control step);
void host_create_cq(uint32_t id, const void *ring, uint32_t entries, const void *shadow);
void host_expect_fault(const char *text);

uint64_t host_iova(const void *bytes);
/* The second zeroes the descriptor first. `settings` may be NULL, here and below. */
void host_apply(void *descriptor, const struct setting *settings);
void host_fill(void *descriptor, size_t size, const struct setting *settings);

/* With `length`, it has memory.buffer. Returns the firmware's status, or -ETIMEDOUT. */
int host_admin(uint16_t opcode, size_t length, const struct setting *settings);
void host_admin_with(uint16_t opcode, size_t length, const struct setting *desc,
		     const struct setting *buffer);
/* Returns whether the command succeeded. */
bool host_cqp(uint8_t opcode, const struct setting *settings);
const uint8_t *host_last_ccq_entry(void);
bool host_move_qp(enum irdma_qp_state state);
/* `settings` come after those of a region like HOST_STAG's. */
bool host_register(uint32_t key, const struct setting *settings);

/* Each posts a valid WQE of one quantum. A send is signalled, and rung for. */
void host_post_send(uint8_t opcode, const struct setting *settings);
void host_post_receive(const struct setting *settings);

/* Each waits for the next such entry. */
const uint8_t *host_next_cqe(void);
const uint8_t *host_next_aeqe(void);
void host_await(const void *descriptor, uint32_t field, uint64_t value);

#endif
