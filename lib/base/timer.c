/* SPDX-License-Identifier: BSD-3-Clause
 * Timers in a pairing heap. A first child's `previous` is its parent.
 */

#include "timer.h"

#include <stddef.h>

/* Joins two heaps, either of which may be empty. */
static struct rnic_timer *
meld(struct rnic_timer *a, struct rnic_timer *b)
{
	struct rnic_timer *root, *child;

	if (!a || !b)
		return a ? a : b;
	root = b->deadline < a->deadline ? b : a;
	child = root == a ? b : a;
	child->previous = root;
	child->next = root->child;
	if (root->child)
		root->child->previous = child;
	root->child = child;
	return root;
}

/* Joins siblings in pairs, and then the pairs from the last to the first. */
static struct rnic_timer *
meld_siblings(struct rnic_timer *sibling)
{
	struct rnic_timer *pairs = NULL, *root = NULL;

	while (sibling) {
		struct rnic_timer *second = sibling->next;
		struct rnic_timer *rest = second ? second->next : NULL;
		struct rnic_timer *pair = meld(sibling, second);

		pair->next = pairs;
		pairs = pair;
		sibling = rest;
	}
	while (pairs) {
		struct rnic_timer *rest = pairs->next;

		root = meld(root, pairs);
		pairs = rest;
	}
	return root;
}

void
rnic_timer_cancel(struct rnic_timers *timers, struct rnic_timer *timer)
{
	if (!timer->pending)
		return;
	timer->pending = false;
	if (timer == timers->earliest) {
		timers->earliest = NULL;
	} else {
		if (timer->previous->child == timer)
			timer->previous->child = timer->next;
		else
			timer->previous->next = timer->next;
		if (timer->next)
			timer->next->previous = timer->previous;
	}
	timers->earliest = meld(timers->earliest, meld_siblings(timer->child));
}

void
rnic_timer_set(struct rnic_timers *timers, struct rnic_timer *timer, uint64_t deadline)
{
	rnic_timer_cancel(timers, timer);
	timer->deadline = deadline;
	timer->pending = true;
	timer->child = NULL;
	timers->earliest = meld(timers->earliest, timer);
}

void
rnic_timers_run(struct rnic_timers *timers, uint64_t now)
{
	while (timers->earliest && timers->earliest->deadline <= now) {
		struct rnic_timer *timer = timers->earliest;

		rnic_timer_cancel(timers, timer);
		timer->expired(timer);
	}
}
