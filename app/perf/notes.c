/* SPDX-License-Identifier: BSD-3-Clause
 * Credit and progress notes, which lane.h describes.
 *
 * A note is a flag and the low 31 bits of a count, which is read as the nearest to one that we
 * know.
 */

#include <errno.h>

#include "common/mailbox.h"
#include "lane.h"

#define COUNT_MASK UINT32_C(0x7fffffff)
#define FINISHED   (UINT32_C(1) << 31)

static int
post_note(struct perf_lane *lane, struct perf_flow *flow, const uint64_t *place, uint32_t value)
{
	uint64_t note = app_mailbox_word(value);
	struct rnic_wr wr;

	rnic_prep_write(&wr, 0, rnic_buf(NULL, &note, sizeof(note)), perf_peer_addr(lane, place),
			lane->peer_rkey, RNIC_WR_INLINE);
	if (rnic_send_burst(flow->note_qp, &wr, 1) == 1)
		return 1;
	return errno == ENOSPC ? 0 : perf_lane_refused(flow->note_qp, &wr);
}

/* Raises `count` to the note's, if it is valid and ahead. Returns its flag. */
static bool
read_note(const uint64_t *place, uint64_t *count)
{
	uint32_t note, ahead;

	if (!app_mailbox_read(place, &note))
		return false;
	ahead = (note - (uint32_t)*count) & COUNT_MASK;
	if (ahead <= COUNT_MASK / 2)
		*count += ahead;
	return note & FINISHED;
}

int
perf_notes_grant(struct perf_lane *lane, struct perf_flow *flow)
{
	uint64_t credit = flow->expected + lane->window;
	int posted = post_note(lane, flow, &flow->mailbox->credit, credit & COUNT_MASK);

	if (posted > 0)
		flow->granted = credit;
	else
		lane->notes_due = true;
	return posted < 0 ? -1 : 0;
}

int
perf_notes_grant_all(struct perf_lane *lane)
{
	lane->notes_due = false;
	for (struct perf_flow *flow = lane->flows; flow < lane->flows + lane->config.qps; flow++) {
		if (flow->granted != flow->expected + lane->window &&
		    perf_notes_grant(lane, flow) < 0)
			return -1;
	}
	return 0;
}

int
perf_notes_announce(struct perf_lane *lane, struct perf_flow *flow, bool finished)
{
	int posted = post_note(lane, flow, &flow->mailbox->progress,
			       (flow->posted & COUNT_MASK) | (finished ? FINISHED : 0));

	if (posted > 0)
		flow->announced = flow->posted;
	return posted;
}

void
perf_notes_read_credit(struct perf_flow *flow)
{
	read_note(&flow->mailbox->credit, &flow->credit);
}

bool
perf_notes_all_arrived(const struct perf_lane *lane, const struct perf_flow *flow)
{
	uint64_t sent = flow->expected;

	return read_note(&flow->mailbox->progress, &sent) &&
	       (lane->window == 0 || sent == flow->expected);
}

int
perf_notes_audit(struct perf_lane *lane, bool idle)
{
	for (struct perf_flow *flow = lane->flows; flow < lane->flows + lane->config.qps; flow++) {
		if (idle && flow->overdue > flow->expected) {
			flow->expected = flow->overdue;
			lane->notes_due = true;
		}
		flow->overdue = flow->expected;
		read_note(&flow->mailbox->progress, &flow->overdue);
		/* A finished flow has its last note to send, which this would overwrite. */
		if (flow->announced != flow->posted && lane->ended == 0 &&
		    perf_notes_announce(lane, flow, false) < 0)
			return -1;
	}
	return 0;
}
