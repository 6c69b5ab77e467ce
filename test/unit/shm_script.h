/* SPDX-License-Identifier: BSD-3-Clause
 * An shm end that does as it is told: real traffic, and stray words in the memory that it shares.
 * Any bytes make a step, so they may come from a fuzzer or from chance.
 */

#ifndef TEST_SHM_SCRIPT_H
#define TEST_SHM_SCRIPT_H

#include "shm_end.h"

struct step {
	uint8_t verb; /* the caller's */
	uint8_t what, how, count;
	uint32_t where;
	uint64_t value;
};

struct actor {
	struct end *end;
	struct target target; /* the other end's region */
	struct rnic_ah *ah;   /* UD */
	uint32_t peer_qp;
	struct {
		uint64_t posted, done;
	} sends, receives;
	uint64_t succeeded;
};

/* `count` requests with opcode `what`, flags `how` and `where` bytes, at the regions' ends. */
void act_post(struct actor *actor, const struct step *step);
/* `count` receives of `where` bytes. */
void act_receive(struct actor *actor, const struct step *step);
/* Polls for `count` completions, and checks that each is the next that is due. */
void act_poll(struct actor *actor, const struct step *step);
/* Stores act_word() in word `where` of the shared area `what`. */
void act_scribble(struct actor *actor, const struct step *step);
/* `value`, plus what `how` chooses: nothing, `old`, or a region's end or key. */
uint64_t act_word(const struct actor *actor, const struct step *step, uint64_t old);

/* Closes the QP, and checks that each request has completed once. */
void act_finish(struct actor *actor);

#endif
