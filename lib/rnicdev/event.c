/* SPDX-License-Identifier: BSD-3-Clause
 * A device's queue of events. Each object holds the slots of its own, so none is lost or leaked.
 */

#include <sys/eventfd.h>
#include <unistd.h>

#include "internal.h"

typedef struct rnic_event_slot *next_event_fn(void *object);

int
rnic_events_init(struct rnic_dev *dev)
{
	pthread_mutex_init(&dev->events.lock, NULL);
	rnic_cond_init(&dev->events.posted);
	TAILQ_INIT(&dev->events.queue);
	dev->events.fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (dev->events.fd < 0)
		return RNIC_FAIL(errno, "%s: cannot make the event descriptor: %m", dev->info.name);
	return 0;
}

void
rnic_events_fini(struct rnic_dev *dev)
{
	if (dev->events.fd >= 0)
		close(dev->events.fd);
}

int
rnic_event_fd(struct rnic_dev *dev)
{
	return dev->events.fd;
}

void
rnic_event_post(struct rnic_dev *dev, struct rnic_event_slot *slot, enum rnic_event_type type,
		void *object)
{
	int saved_errno = errno; /* a burst may be about to return with it */

	rnic_event_withdraw(dev, slot);
	if (TAILQ_EMPTY(&dev->events.queue))
		eventfd_write(dev->events.fd, 1);
	*slot = (struct rnic_event_slot){.object = object, .type = type, .queued = true};
	TAILQ_INSERT_TAIL(&dev->events.queue, slot, link);
	pthread_cond_broadcast(&dev->events.posted);
	errno = saved_errno;
}

void
rnic_event_withdraw(struct rnic_dev *dev, struct rnic_event_slot *slot)
{
	struct rnic_request *request = slot->object;
	eventfd_t count;

	if (!slot->queued)
		return;
	slot->queued = false;
	TAILQ_REMOVE(&dev->events.queue, slot, link);
	if (slot->type == RNIC_EVENT_CONNECT_REQUEST) {
		TAILQ_REMOVE(&request->listener->unread, request, listener_link);
		TAILQ_INSERT_TAIL(&request->listener->read, request, listener_link);
	}
	if (TAILQ_EMPTY(&dev->events.queue))
		eventfd_read(dev->events.fd, &count);
}

static void
describe_peer(const struct rnic_peer *peer, bool with_data, struct rnic_event *event)
{
	event->local = peer->local;
	event->peer = peer->addr;
	if (!with_data)
		return;
	event->peer_initiator_depth = peer->initiator_depth;
	event->peer_responder_depth = peer->responder_depth;
	event->private_data_len = peer->private_data_len;
	memcpy(event->private_data, peer->private_data, peer->private_data_len);
}

static void
describe_qp(struct rnic_qp *qp, const struct rnic_event_slot *slot, struct rnic_event *event)
{
	const struct rnic_qp_history *history = qp->history;

	event->qp = qp;
	event->srq = slot == &history->last_wqe ? qp->conf.srq : NULL;
	event->context = qp->conf.context;
	describe_peer(&history->peer,
		      slot->type == RNIC_EVENT_ESTABLISHED || slot->type == RNIC_EVENT_REJECTED,
		      event);
	if (slot == &history->closed) {
		event->error = history->error;
		event->status = history->status;
		memcpy(event->reason, history->reason, sizeof(event->reason));
	}
}

void
rnic_event_take(struct rnic_dev *dev, struct rnic_event_slot *slot, struct rnic_event *event)
{
	memset(event, 0, sizeof(*event));
	event->type = slot->type;
	switch (event->type) {
	case RNIC_EVENT_CONNECT_REQUEST:
		event->request = slot->object;
		event->listener = event->request->listener;
		event->context = event->listener->context;
		describe_peer(&event->request->peer, true, event);
		break;
	case RNIC_EVENT_SRQ_LIMIT:
		event->srq = slot->object;
		event->context = event->srq->context;
		break;
	case RNIC_EVENT_DEVICE_FATAL:
		event->error = -ENODEV;
		memcpy(event->reason, dev->events.fatal_reason, sizeof(event->reason));
		break;
	case RNIC_EVENT_LINK_UP:
	case RNIC_EVENT_LINK_DOWN:
		break;
	default:
		describe_qp(slot->object, slot, event);
	}
	rnic_event_withdraw(dev, slot);
}

static int
get(struct rnic_dev *dev, next_event_fn *next, void *object, struct rnic_event *event,
    int timeout_ms)
{
	uint64_t deadline = rnic_deadline_ms(timeout_ms);
	struct rnic_event_slot *slot;
	bool failed;

	pthread_mutex_lock(&dev->events.lock);
	while (!(slot = next(object)) && !dev->events.fatal.object &&
	       rnic_cond_wait(&dev->events.posted, &dev->events.lock, deadline))
		;
	if (slot)
		rnic_event_take(dev, slot, event);
	failed = dev->events.fatal.object;
	pthread_mutex_unlock(&dev->events.lock);
	if (slot)
		return 0;
	return failed ? rnic_check_alive(dev) : -ETIMEDOUT;
}

static struct rnic_event_slot *
next_of_dev(void *object)
{
	return TAILQ_FIRST(&((struct rnic_dev *)object)->events.queue);
}

static struct rnic_event_slot *
next_of_qp(void *object)
{
	struct rnic_qp_history *history = ((struct rnic_qp *)object)->history;

	if (history->established.queued)
		return &history->established;
	if (history->closed.queued)
		return &history->closed;
	return history->last_wqe.queued ? &history->last_wqe : NULL;
}

static struct rnic_event_slot *
next_of_listener(void *object)
{
	struct rnic_request *request = TAILQ_FIRST(&((struct rnic_listener *)object)->unread);

	return request ? &request->event : NULL;
}

int
rnic_event_get(struct rnic_dev *dev, struct rnic_event *event, int timeout_ms)
{
	return get(dev, next_of_dev, dev, event, timeout_ms);
}

int
rnic_qp_event_get(struct rnic_qp *qp, struct rnic_event *event, int timeout_ms)
{
	return get(qp->dev, next_of_qp, qp, event, timeout_ms);
}

int
rnic_listener_event_get(struct rnic_listener *listener, struct rnic_event *event, int timeout_ms)
{
	return get(listener->dev, next_of_listener, listener, event, timeout_ms);
}

void
rnic_report_link(struct rnic_dev *dev, bool up, uint32_t mbit)
{
	bool changed = up != dev->info.link_up;

	dev->info.link_up = up;
	dev->info.link_mbit = mbit;
	/* The state that probing finds is no change. */
	if (!changed || !dev->control.running)
		return;
	pthread_mutex_lock(&dev->events.lock);
	rnic_event_post(dev, up ? &dev->events.link_up : &dev->events.link_down,
			up ? RNIC_EVENT_LINK_UP : RNIC_EVENT_LINK_DOWN, dev);
	pthread_mutex_unlock(&dev->events.lock);
}
