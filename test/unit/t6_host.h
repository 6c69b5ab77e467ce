/* SPDX-License-Identifier: BSD-3-Clause
 * The least driver that connects an emulated T6, with each step open to a test's meddling. Its
 * peer is a plain socket of the test, which the card reaches through its gateway.
 */
#ifndef TEST_T6_HOST_H
#define TEST_T6_HOST_H

#include "card_host.h"
#include "t6/t6.h"

#define HOST_ENTRIES  128 /* in every ring, with its status page */
#define HOST_STAG     0x12345
#define HOST_VA       0x70000
#define HOST_UNMAPPED UINT64_C(0x7fff00000000)

enum host_step {
	STEP_HELLO,
	STEP_RESET,
	STEP_READ_CAPS,
	STEP_WRITE_CAPS,
	STEP_PAGE_SIZE,
	STEP_INITIALIZE,
	STEP_VI,
	STEP_IQ,
	STEP_EGRESS_QUEUES,
	STEP_VI_MAC,
	STEP_VI_ENABLE,
	STEP_RDMA_QUEUES,
	STEP_REGISTER,
	STEP_L2T,
	STEP_OPEN,
	STEP_FLOWC,
	STEP_MPA,
	STEP_RI_INIT,
	STEP_COUNT,
};

struct host_ring {
	uint8_t (*slots)[SGE_EQ_IDXSIZE];
	uint32_t id, index;
};

struct host {
	struct rnic_bar regs, doorbells;
	struct host_ring iq, free_list, ctrl, ofld, cq, sq, rq;
	uint8_t *page; /* HOST_STAG's, at HOST_VA */
	uint32_t viid, tid, snd_nxt, rcv_nxt;
	int peer;
};

extern struct host host;

/* Starts a card with --inject, unless that is NULL, and opens it. */
void host_start(const char *inject);

/* Takes the steps before `end`, but for `skip`, and stops at the card's first fault. */
void host_run(enum host_step end, enum host_step skip);
void host_connect(void);

/* Returns the firmware's status, or ETIMEDOUT. */
int host_command(union t6_command *cmd, enum fw_cmd_opcodes opcode, uint32_t hi, uint32_t lo,
		 size_t size);
int host_allocate_iq(uint64_t address);
void host_register(uint64_t page, uint32_t rights);
void host_ri(enum fw_ri_type type);

/* Copies a request, as it is, to the ring and rings for it. */
void host_post(struct host_ring *ring, const void *request, size_t size);
/* Fills in the header first. */
void host_post_cpl(struct host_ring *ring, void *cpl, size_t size, uint8_t opcode, uint32_t tid);

/* Each waits for the next such entry. */
const void *host_next_cpl(enum cpl_opcode opcode);
const void *host_next_message(uint8_t fw6_type);
const struct t4_cqe *host_next_cqe(void);
bool host_has_cqe(void);

void peer_send(const void *ulpdu, size_t length);
/* The next FPDU's ULPDU. Its CRC must be right. */
const void *peer_receive(void);

#endif
