/* SPDX-License-Identifier: BSD-3-Clause
 * Requests that are posted in a rush share a system call.
 *
 * A write to the socket costs as much as posting a hundred requests. So once posts follow their
 * predecessors' writes faster than a write takes, the QP keeps them and asks for another turn. It
 * writes when the posts stop, when enough has gathered, or when the oldest has waited long enough.
 * One or two posts by themselves never wait.
 */

#include "conn.h"

#define HASTY_POSTS  2
#define ENOUGH_BYTES (IWARP_BATCH / 2)
#define LONGEST_NS   (50 * RNIC_NS_PER_US)
/* A program may poll once between its posts. */
#define IDLE_TURNS 1

static bool
continues_rush(struct iwarp_rush *rush, uint64_t now)
{
	uint64_t gap = now - rush->written_at;

	/* A rush that paid off survives the time that its completions take. */
	if (rush->paid_off && gap < LONGEST_NS)
		return true;
	rush->hasty = gap < rush->write_ns / 2 ? rush->hasty + 1 : 0;
	return rush->hasty >= HASTY_POSTS;
}

static bool
keeps_new_requests(struct eng_iwarp *conn)
{
	struct iwarp_rush *rush = &conn->rush;
	const struct eng_sq *sq = &conn->qp->sq;
	uint64_t now = conn->conf.clock();

	for (; rush->seen != sq->posted; rush->seen++)
		rush->bytes += eng_sq_tag(sq, rush->seen)->length;
	if (rush->posts++ == 0) {
		rush->since = now;
		rush->holding = continues_rush(rush, now);
	}
	rush->idle_turns = 0;
	return rush->holding && rush->bytes < ENOUGH_BYTES && now - rush->since < LONGEST_NS &&
	       eng_sq_space(sq);
}

bool
iwarp_awaits_more(struct eng_iwarp *conn)
{
	struct iwarp_rush *rush = &conn->rush;
	const struct eng_qp *qp = conn->qp;
	bool waits = rush->seen != qp->sq.posted ? keeps_new_requests(conn)
						 : rush->holding && rush->idle_turns++ < IDLE_TURNS;

	/* An answer will not wait, and whoever has armed a CQ is about to sleep. */
	if (waits && !iwarp_answers_due(conn) && !conn->fault.found && !qp->conf.send_cq->armed &&
	    !qp->conf.recv_cq->armed)
		return true;
	if (rush->posts)
		rush->paid_off = rush->posts > 1;
	rush->holding = false;
	rush->posts = 0;
	rush->bytes = 0;
	return false;
}
