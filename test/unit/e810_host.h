/* SPDX-License-Identifier: BSD-3-Clause
 * The least driver that brings up an emulated E810, with each step open to a test's meddling. Its
 * one QP is connected to itself.
 */
#ifndef TEST_E810_HOST_H
#define TEST_E810_HOST_H

#include "e810/e810.h"
#include "intel_host.h"

enum host_step {
	STEP_PF_RESET,
	STEP_CLEAR_CONFIG,
	STEP_CLEAR_PXE,
	STEP_LOCK,
	STEP_DOWNLOAD,
	STEP_VSI,
	STEP_MAC_RULE,
	STEP_SCHEDULER,
	STEP_CQP,
	STEP_QUERY_FPM,
	STEP_COMMIT_FPM,
	STEP_SEGMENTS,
	STEP_PAGES_ALLOCATED,
	STEP_CCQ,
	STEP_CEQ,
	STEP_AEQ,
	STEP_WS_NODES,
	STEP_QSET,
	STEP_ENABLE_LEAF,
	STEP_PE_FILTER,
	STEP_CQ,
	STEP_REGISTER,
	STEP_ARP,
	STEP_QP,
	STEP_RTR,
	STEP_RTS,
	STEP_COUNT,
};

/* Starts a card with that option, unless it is NULL, and opens it. */
void host_start(const char *option, const char *value);

/* Takes the steps before `end`, but for `skip`, and stops at the card's first fault. */
void host_run(enum host_step end, enum host_step skip);

#endif
