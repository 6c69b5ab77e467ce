/* SPDX-License-Identifier: BSD-3-Clause
 * The least driver that brings up an emulated X722, with each step open to a test's meddling. Its
 * one QP connects through the gateway to a socket of the test's.
 */
#ifndef TEST_X722_HOST_H
#define TEST_X722_HOST_H

#include "intel_host.h"
#include "x722/x722.h"

enum host_step {
	STEP_PF_RESET,
	STEP_CLEAR_PXE,
	STEP_TCP_ENA,
	STEP_CONTROL,
	STEP_ILQ,
	STEP_IEQ,
	STEP_LOCAL_MAC,
	STEP_ARP,
	STEP_QP,
	STEP_QUAD_HASH,
	STEP_APBVT,
	STEP_SYN,
	STEP_MPA,
	STEP_RTS,
	STEP_COUNT,
};

struct host_conn {
	int listener, peer; /* the test's end */
	uint16_t port;
	uint32_t snd_nxt, rcv_nxt;
	struct {
		uint32_t sends, receives;
	} udas[IRDMA_IEQ_ID + 1];
};

extern struct host_conn conn;

/* Starts a card with that option, unless it is NULL, and opens it. */
void host_start(const char *option, const char *value);
/* The same as host_stop() and host_reopen(), with the test's sockets. */
int host_stop_conn(void **state);
void host_reopen_conn(void);

void host_take(enum host_step step);
/* Takes the steps before `end`, but for `skip`, and stops at the card's first fault. */
void host_run(enum host_step end, enum host_step skip);

/* Fills memory.context for RTS. */
void host_prepare_rts(void);
/* Only the first of `settings` counts. */
bool host_modify_qp(enum irdma_qp_state state, const struct setting *settings);
const uint8_t *host_q2(void);

/* `settings` come after those that describe the frame. */
void host_send_segment(uint32_t qp_id, const struct rnic_tcp_segment *segment,
		       const struct setting *settings);
/* Whether one has come, once the card has dealt with all that was sent. */
bool host_has_segment(uint32_t qp_id);
struct rnic_tcp_segment host_next_segment(uint32_t qp_id);

#endif
