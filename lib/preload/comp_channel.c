/* SPDX-License-Identifier: BSD-3-Clause
 * Completion channels: arming a CQ, and waiting for its event.
 */

#include <fcntl.h>

#include "base/clock.h"
#include "preload.h"

/* About what a wake-up by way of the control thread takes. */
#define SPIN_NS (20 * RNIC_NS_PER_US)
/* A waiter looks after no more CQs than this, so that a wait costs the same with thousands. */
#define MOST_TENDED 8

struct ibv_comp_channel *
ibv_create_comp_channel(struct ibv_context *context)
{
	struct comp_channel *channel = calloc(1, sizeof(*channel));
	PROCESS_LOCKED;
	int ret = channel ? mailbox_init(&channel->mailbox) : -ENOMEM;

	if (ret == 0) {
		channel->pub = (struct ibv_comp_channel){context, channel->mailbox.fd};
		pthread_mutex_init(&channel->lock, NULL);
		channel->object.mailbox = &channel->mailbox;
		object_add(&channel->object, OBJECT_COMP_CHANNEL, context);
	}
	return as_pointer(channel, ret);
}

int
ibv_destroy_comp_channel(struct ibv_comp_channel *channel)
{
	struct comp_channel *self = (struct comp_channel *)channel;
	PROCESS_LOCKED;

	if (channel->refcnt)
		return as_errno(-EBUSY);
	object_remove(&self->object);
	mailbox_fini(&self->mailbox);
	free(self);
	return 0;
}

static struct mailbox *
mailbox_of(struct ibv_comp_channel *channel)
{
	return &((struct comp_channel *)channel)->mailbox;
}

void
comp_channel_add(struct cq *cq)
{
	struct comp_channel *channel = (struct comp_channel *)cq->pub.channel;

	rnic_cq_set_waker(cq->cq, cq_wake, cq);
	pthread_mutex_lock(&channel->lock);
	channel->pub.refcnt++;
	LIST_INSERT_HEAD(&channel->cqs, cq, on_channel);
	pthread_mutex_unlock(&channel->lock);
}

int
comp_channel_remove(struct cq *cq, int (*destroy)(struct cq *cq))
{
	struct comp_channel *channel = (struct comp_channel *)cq->pub.channel;
	int ret;

	pthread_mutex_lock(&channel->lock);
	ret = destroy(cq);
	if (ret == 0) {
		mailbox_withdraw(&channel->mailbox, &cq->wakeup);
		LIST_REMOVE(cq, on_channel);
		channel->pub.refcnt--;
	}
	pthread_mutex_unlock(&channel->lock);
	return ret;
}

void
comp_channels_renew(void)
{
	struct object *object;

	FOR_EACH_OBJECT(object, OBJECT_COMP_CHANNEL)
		pthread_mutex_init(&OUTER(object, struct comp_channel, object)->lock, NULL);
}

/* Once for each arming, whether the device or cq_append() comes first. */
void
cq_wake(void *cq)
{
	struct cq *self = cq;

	/* The mailbox's lock orders the completion before the event. */
	if (__atomic_exchange_n(&self->armed, false, __ATOMIC_RELAXED))
		mailbox_post(mailbox_of(self->pub.channel), &self->wakeup);
}

int
cq_notify(struct ibv_cq *cq, int solicited_only)
{
	struct cq *self = (struct cq *)cq;
	struct owner *owner;
	int ret = object_usable(&self->object);

	if (ret < 0 || !cq->channel)
		return as_errno(ret);
	owner = owner_lock(self->owner);
	/* The driver's arming orders this before any wake-up. */
	__atomic_store_n(&self->armed, true, __ATOMIC_RELAXED);
	self->solicited_only = solicited_only && process.info.caps & RNIC_CAP_SOLICITED;
	ret = rnic_cq_arm(self->cq, self->solicited_only);
	owner_unlock(owner);
	return as_errno(ret);
}

/* Polls the armed CQs empty. Just after arming, that hands their work to the control thread. */
static void
tend(struct comp_channel *channel, bool hand_over)
{
	struct cq *cq;

	LIST_FOREACH(cq, &channel->cqs, on_channel) {
		struct owner *owner;

		if (cq->object.inherited || !__atomic_load_n(&cq->armed, __ATOMIC_RELAXED))
			continue;
		owner = owner_lock(cq->owner);
		if (hand_over)
			rnic_cq_arm(cq->cq, cq->solicited_only);
		cq_hold_all(cq);
		owner_unlock(owner);
	}
}

/*
 * A software device works while it is polled, and expects an empty poll before a sleep. Verbs asks
 * for none, so the event would wait until the device noticed that its owner had gone.
 */
static void
work_before_sleeping(struct comp_channel *channel)
{
	uint64_t deadline = rnic_now_ns() + SPIN_NS;

	if (pthread_mutex_trylock(&channel->lock) != 0)
		return;
	for (bool last = channel->pub.refcnt > MOST_TENDED;
	     !last && !mailbox_has_letters(&channel->mailbox);) {
		last = rnic_now_ns() >= deadline;
		tend(channel, last);
	}
	pthread_mutex_unlock(&channel->lock);
}

int
ibv_get_cq_event(struct ibv_comp_channel *channel, struct ibv_cq **cq, void **cq_context)
{
	struct letter *letter;

	if (!mailbox_has_letters(mailbox_of(channel)) && strcmp(process.info.driver, "soft") == 0 &&
	    !(fcntl(channel->fd, F_GETFL) & O_NONBLOCK))
		work_before_sleeping((struct comp_channel *)channel);
	letter = mailbox_take(mailbox_of(channel));
	if (!letter)
		return -1;
	*cq = &OUTER(letter, struct cq, wakeup)->pub;
	*cq_context = (*cq)->cq_context;
	return 0;
}

void
ibv_ack_cq_events(struct ibv_cq *cq, unsigned int nevents)
{
	events_acknowledge(&((struct cq *)cq)->object.unacked, nevents);
}
