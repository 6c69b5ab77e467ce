/* SPDX-License-Identifier: BSD-3-Clause
 * The least driver that an emulated InfiniHost accepts, for tests that break one rule at a time.
 */
#ifndef TEST_INFINIHOST_HOST_H
#define TEST_INFINIHOST_HOST_H

#include "card_host.h"
#include "infinihost/infinihost.h"

/* The steps of bring-up, in order. */
enum host_step {
	STEP_MAP_FA,
	STEP_RUN_FW,
	STEP_SET_ICM_SIZE,
	STEP_MAP_ICM_AUX,
	STEP_MAP_ICM,
	STEP_INIT_HCA,
	STEP_MPT,
	STEP_EQ,
	STEP_MAP_EQ,
	STEP_INIT_IB,
	STEP_CQ,
	STEP_INIT,
	STEP_RTR,
	STEP_RTS,
	STEPS,
};

#define HOST_QPN     20
#define HOST_CQN     128
#define HOST_EQN     1
#define HOST_MPT     16
#define HOST_KEY     (HOST_MPT << 8)
#define HOST_UAR     1
#define HOST_ENTRIES 8 /* of each ring */
#define HOST_STRIDE  64

/* ICM has a page for each of these, and then one for each UAR. */
enum {
	ICM_CQ = 0,
	ICM_QP = 4,
	ICM_EQP = 6,
	ICM_SRQ,
	ICM_EQ,
	ICM_MPT,
	ICM_MTT,
	ICM_RDB,
	ICM_UARS,
	ICM_PAGES = 16
};

/* The one region covers `rings`, from address 0. Its QP is connected to itself. */
struct host_memory {
	uint8_t icm[ICM_PAGES][MTHCA_PAGE_SIZE];
	uint8_t mailbox[MTHCA_MAILBOX_SIZE];
	struct host_rings {
		uint8_t rq[HOST_ENTRIES][HOST_STRIDE], sq[HOST_ENTRIES][HOST_STRIDE];
		uint8_t cq[HOST_ENTRIES][MTHCA_ENTRY_SIZE], eq[HOST_ENTRIES][MTHCA_ENTRY_SIZE];
		uint64_t source, sink;
	} rings;
} __attribute__((aligned(MTHCA_PAGE_SIZE)));

extern struct host {
	struct rnic_bar regs, uars;
	struct host_memory memory;
	uint64_t iova;
	uint8_t hcr[MTHCA_HCR_SIZE];           /* the next command */
	uint8_t doorbell[MTHCA_DOORBELL_SIZE]; /* the next one */
	uint16_t sends, receives;
	uint32_t cqes, eqes;
} host;

/* `option` may be NULL. */
void host_start(const char *option, const char *value);

/* Fills `hcr` and the mailbox, and host_run() gives the status, or -1 if the command hangs. */
void host_prepare(enum host_step step);
void host_prepare_plain(enum mthca_command opcode, uint32_t modifier);
int host_run(void);
/* Runs the steps before `end`. */
void host_bring_up(enum host_step end);

uint8_t *host_record(enum mthca_record_type type);
/* Writes a signalled request for the 8 bytes of `source`, with its link, record and `doorbell`. */
uint8_t *host_prepare_send(enum mthca_opcode opcode);
void host_ring(uint32_t uar, uint32_t offset);
void host_post_receive(void);
/* Each waits for the next entry, and leaves it to the caller to give back. */
uint8_t *host_next_cqe(void);
uint8_t *host_next_eqe(void);

#endif
