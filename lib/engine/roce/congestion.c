/* SPDX-License-Identifier: BSD-3-Clause
 * The window grows by addition and shrinks by multiplication, and the round-trip time sets the size
 * of both steps. A loss costs this transport everything in flight, so once a queue has formed the
 * window grows slowly. A loss with no queue is not congestion, so the window then shrinks little.
 */

#include "congestion.h"

#include <rte_common.h>

#define FIRST_WINDOW 16U
#define MIN_WINDOW   2U /* a loss shows only if another packet follows it */
#define QUEUE_BRAKE  16 /* round trips per packet of growth while there is a queue */

#define PACE_PERIOD_NS (50 * RNIC_NS_PER_US)
#define MAX_ALLOWANCE  2048U

void
eng_window_init(struct eng_window *window, uint32_t psn)
{
	*window = (struct eng_window){
		.packets = FIRST_WINDOW,
		.threshold = ENG_MAX_WINDOW,
		.cut_psn = psn,
	};
}

static bool
has_queue(const struct eng_window *window)
{
	return window->rtt > window->min_rtt + window->min_rtt / 2;
}

void
eng_window_acked(struct eng_window *window, uint32_t unacked_psn, uint32_t count)
{
	uint32_t price;

	/* Keeps it within reach of comparisons that wrap. */
	if ((int32_t)(unacked_psn - window->cut_psn) > 0)
		window->cut_psn = unacked_psn;
	if (!window->limiting || window->packets == ENG_MAX_WINDOW)
		return;
	if (window->packets < window->threshold) {
		window->packets = RTE_MIN(window->packets + count, window->threshold);
		return;
	}
	price = window->packets * (has_queue(window) ? QUEUE_BRAKE : 1);
	window->credit += count;
	if (window->credit >= price) {
		window->credit = 0;
		window->packets++;
	}
}

/* The averages are those of RFC 6298. */
void
eng_window_measure(struct eng_window *window, uint32_t unacked_psn, uint64_t now)
{
	uint64_t sample, error;

	if (!window->timing || (int32_t)(unacked_psn - window->timed_psn) <= 0)
		return;
	window->timing = false;
	sample = now > window->timed_at ? now - window->timed_at : 1;
	if (window->rtt == 0) {
		window->rtt = window->min_rtt = sample;
		window->rtt_deviation = sample / 2;
	}
	error = sample > window->rtt ? sample - window->rtt : window->rtt - sample;
	window->rtt_deviation = (3 * window->rtt_deviation + error) / 4;
	window->rtt = (7 * window->rtt + sample) / 8;
	window->min_rtt = RTE_MIN(window->min_rtt, sample);
}

static void
cut(struct eng_window *window, uint32_t unacked_psn, uint32_t fresh_psn, uint32_t packets)
{
	if ((int32_t)(unacked_psn - window->cut_psn) < 0)
		return;
	window->cut_psn = fresh_psn;
	window->packets = window->threshold = RTE_MAX(packets, MIN_WINDOW);
	window->credit = 0;
}

void
eng_window_lost(struct eng_window *window, uint32_t unacked_psn, uint32_t fresh_psn)
{
	uint32_t packets = window->packets, most = packets - RTE_MAX(packets / 8, 1U);
	/* What the path holds without the queue. */
	uint32_t fitting = window->rtt ? (uint32_t)(packets * window->min_rtt / window->rtt) : 0;

	fitting = RTE_MAX(fitting, packets / 2);
	cut(window, unacked_psn, fresh_psn, RTE_MIN(fitting, most));
}

void
eng_window_marked(struct eng_window *window, uint32_t unacked_psn, uint32_t fresh_psn)
{
	/* A window that was never filled says nothing of the rate. */
	uint32_t used = RTE_MIN(window->packets, 2 * (fresh_psn - unacked_psn) + FIRST_WINDOW);

	cut(window, unacked_psn, fresh_psn, used * 3 / 4);
}

uint64_t
eng_window_patience(const struct eng_window *window)
{
	uint64_t patience = 2 * window->rtt + 4 * window->rtt_deviation;

	return window->lossy || patience == 0 ? patience
					      : RTE_MAX(patience, ENG_LOSSLESS_PATIENCE_NS);
}

/*
 * A period with a CNP leaves seven eighths of what was sent in it. One without adds a little, until
 * there is no limit again.
 */
static void
advance(struct eng_pacer *pacer, uint64_t now)
{
	while (pacer->allowance && now >= pacer->period_end) {
		uint32_t sent = pacer->allowance - pacer->left;

		if (pacer->slowed)
			pacer->allowance =
				RTE_MAX(RTE_MAX(sent, pacer->allowance / 16) * 7 / 8, 1U);
		else
			pacer->allowance += pacer->allowance / 32 + 1;
		if (pacer->allowance > MAX_ALLOWANCE)
			pacer->allowance = 0;
		pacer->slowed = false;
		pacer->left = pacer->allowance;
		pacer->period_end += PACE_PERIOD_NS;
	}
}

void
eng_pacer_slow(struct eng_pacer *pacer, uint64_t now)
{
	advance(pacer, now);
	if (pacer->allowance == 0)
		*pacer = (struct eng_pacer){MAX_ALLOWANCE, MAX_ALLOWANCE, now + PACE_PERIOD_NS};
	pacer->slowed = true;
}

bool
eng_pacer_take(struct eng_pacer *pacer, uint64_t now)
{
	advance(pacer, now);
	if (pacer->allowance && pacer->left == 0)
		return false;
	pacer->left--;
	return true;
}
