/* SPDX-License-Identifier: BSD-3-Clause
 * rdma_cm's event channels.
 */

#include "cm.h"

static struct mailbox *
mailbox_of(struct rdma_event_channel *channel)
{
	return &((struct cm_channel *)channel)->mailbox;
}

static struct cm_event *
event_of(const struct letter *letter)
{
	return letter ? OUTER(letter, struct cm_event, letter) : NULL;
}

struct rdma_event_channel *
rdma_create_event_channel(void)
{
	struct cm_channel *channel = calloc(1, sizeof(*channel));
	PROCESS_LOCKED;
	int ret = channel ? process_open() ?: mailbox_init(&channel->mailbox) : -ENOMEM;

	if (ret == 0) {
		channel->pub.fd = channel->mailbox.fd;
		channel->object.mailbox = &channel->mailbox;
		object_add(&channel->object, OBJECT_CM_CHANNEL, NULL);
	}
	return as_pointer(channel, ret);
}

static void
release(struct cm_channel *channel)
{
	object_remove(&channel->object);
	mailbox_fini(&channel->mailbox);
	free(channel);
}

/* Programs do destroy a channel before its ids, or while a thread still waits on it. */
void
rdma_destroy_event_channel(struct rdma_event_channel *channel)
{
	PROCESS_LOCKED;

	cm_channel_drop(channel);
}

void
cm_channel_hold(struct rdma_event_channel *channel)
{
	((struct cm_channel *)channel)->holders++;
}

void
cm_channel_drop(struct rdma_event_channel *channel)
{
	struct cm_channel *self = (struct cm_channel *)channel;

	if (self->holders-- == 0)
		release(self);
}

int
cm_post(struct rdma_cm_event event)
{
	struct cm_event *self = calloc(1, sizeof(*self));
	struct rdma_conn_param *param;

	if (!self)
		return -ENOMEM;
	self->pub = event;
	/* Both kinds of parameter start with the private data. */
	param = &self->pub.param.conn;
	if (param->private_data_len)
		memcpy(self->private_data, param->private_data, param->private_data_len);
	param->private_data = param->private_data_len ? self->private_data : NULL;
	self->letter.unacked = &to_id(event.listen_id ?: event.id)->object.unacked;
	__atomic_fetch_add(&to_id(event.id)->unread, 1, __ATOMIC_RELAXED);
	mailbox_post(mailbox_of(event.id->channel), &self->letter);
	return 0;
}

static void
drop_after_waiting(void *channel)
{
	int error = errno;

	rdma_destroy_event_channel(channel);
	errno = error;
}

int
rdma_get_cm_event(struct rdma_event_channel *channel, struct rdma_cm_event **event)
{
	struct cm_event *taken;

	process_lock();
	cm_channel_hold(channel);
	process_unlock();
	pthread_cleanup_push(drop_after_waiting, channel);
	taken = event_of(mailbox_take(mailbox_of(channel)));
	pthread_cleanup_pop(true);
	if (!taken)
		return -1;
	__atomic_fetch_sub(&to_id(taken->pub.id)->unread, 1, __ATOMIC_RELAXED);
	*event = &taken->pub;
	return 0;
}

int
rdma_ack_cm_event(struct rdma_cm_event *event)
{
	struct cm_event *self = (struct cm_event *)event;

	if (!self)
		return as_minus_one(-EINVAL);
	events_acknowledge(self->letter.unacked, 1);
	free(self);
	return 0;
}

static bool
concerns(const struct letter *letter, const void *id)
{
	return event_of(letter)->pub.id == id || event_of(letter)->pub.listen_id == id;
}

static struct cm_event *
pick(struct cm_id *id)
{
	return event_of(mailbox_pick(mailbox_of(id->pub.channel), concerns, &id->pub));
}

void
cm_discard_events(struct cm_id *id, bool was_listening)
{
	struct cm_event *event;

	/* Without the count, destroying each of many ids would search all the others' events. */
	while ((was_listening || __atomic_load_n(&id->unread, __ATOMIC_RELAXED)) &&
	       (event = pick(id))) {
		__atomic_fetch_sub(&to_id(event->pub.id)->unread, 1, __ATOMIC_RELAXED);
		if (event->pub.listen_id == &id->pub)
			rdma_destroy_id(event->pub.id);
		free(event);
	}
}

static void
set_channel(struct cm_id *id, struct rdma_event_channel *channel)
{
	cm_channel_hold(channel);
	cm_channel_drop(id->pub.channel);
	id->pub.channel = channel;
}

int
rdma_migrate_id(struct rdma_cm_id *id, struct rdma_event_channel *channel)
{
	struct cm_id *self = to_id(id);
	struct rdma_event_channel *chosen;
	struct cm_event *event;
	PROCESS_LOCKED;

	if (channel == id->channel)
		return 0;
	chosen = channel ?: rdma_create_event_channel();
	if (!chosen)
		return -1;
	while ((event = pick(self))) {
		if (event->pub.id != id)
			set_channel(to_id(event->pub.id), chosen);
		mailbox_post(mailbox_of(chosen), &event->letter);
	}
	set_channel(self, chosen);
	if (!channel)
		cm_channel_drop(chosen);
	if (channel && self->is_synchronous && id->event) {
		rdma_ack_cm_event(id->event);
		id->event = NULL;
	}
	self->is_synchronous = !channel;
	return 0;
}

int
cm_complete(struct cm_id *id, int ret)
{
	struct rdma_cm_event *event;

	if (ret < 0 || !id->is_synchronous)
		return as_minus_one(ret);
	if (id->pub.event)
		rdma_ack_cm_event(id->pub.event);
	id->pub.event = NULL;
	if (rdma_get_cm_event(id->pub.channel, &event) < 0)
		return -1;
	id->pub.event = event;
	return as_minus_one(event->event == RDMA_CM_EVENT_REJECTED ? -ECONNREFUSED
								   : -abs(event->status));
}
