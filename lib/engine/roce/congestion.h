/* SPDX-License-Identifier: BSD-3-Clause
 * Congestion control for the InfiniBand transport. Times are in nanoseconds.
 *
 * RC requests are acknowledged, so a window limits them. Nothing acknowledges READ responses, UC or
 * UD, so once a CNP has come a pacer limits those.
 */

#ifndef RNIC_ENGINE_CONGESTION_H
#define RNIC_ENGINE_CONGESTION_H

#include <stdbool.h>
#include <stdint.h>

#include "base/clock.h"

#define ENG_MAX_WINDOW 1024
/* On a path that has lost nothing, a silence more likely means a peer that is not running. */
#define ENG_LOSSLESS_PATIENCE_NS (10 * RNIC_NS_PER_MS)

struct eng_window {
	uint32_t packets;
	uint32_t threshold; /* below it the window doubles every round trip */
	uint32_t credit;    /* acknowledged packets towards the next one */
	uint32_t cut_psn;   /* trouble before this PSN has been answered already */
	bool limiting;      /* the window, and not the lack of work, stopped the sender */
	bool lossy;         /* the path has lost a packet */

	/* One packet at a time is timed. */
	bool timing;
	uint32_t timed_psn;
	uint64_t timed_at;
	uint64_t rtt, rtt_deviation, min_rtt; /* 0 until measured */
};

void eng_window_init(struct eng_window *window, uint32_t psn);
/* `count` more packets, which end before `unacked_psn`, have been acknowledged. */
void eng_window_acked(struct eng_window *window, uint32_t unacked_psn, uint32_t count);
/* Ends the timing, if the timed packet has been acknowledged. */
void eng_window_measure(struct eng_window *window, uint32_t unacked_psn, uint64_t now);
/* Each shrinks the window at most once for all that was sent before `fresh_psn`. */
void eng_window_lost(struct eng_window *window, uint32_t unacked_psn, uint32_t fresh_psn);
void eng_window_marked(struct eng_window *window, uint32_t unacked_psn, uint32_t fresh_psn);
/* After how long a silence a packet is probably lost; 0 if that is not known. */
uint64_t eng_window_patience(const struct eng_window *window);

/* Unlimited when zeroed. */
struct eng_pacer {
	uint32_t allowance; /* packets per period; 0 for no limit */
	uint32_t left;
	uint64_t period_end;
	bool slowed; /* in this period */
};

void eng_pacer_slow(struct eng_pacer *pacer, uint64_t now);
/* For a pacer with an allowance: takes one packet's share, or says to wait for `period_end`. */
bool eng_pacer_take(struct eng_pacer *pacer, uint64_t now);

#endif
