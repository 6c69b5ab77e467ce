/* SPDX-License-Identifier: BSD-3-Clause
 * Listeners, and the requests that await an answer.
 */

#include "internal.h"

int
rnic_listen(struct rnic_dev *dev, const char *address, const struct rnic_listen_conf *conf,
	    struct rnic_listener **listener)
{
	struct rnic_listen_conf own = rnic_listen_defaults();
	struct rnic_listener *created;
	struct rnic_addr addr;
	int ret = rnic_check_cap(dev, RNIC_CAP_CONNECT)
			  ?: RNIC_COPY_IN(&own, conf, context)
			  ?: rnic_check_range(dev, "backlog", own.backlog, 1, UINT32_MAX)
			  ?: rnic_read_address(dev, address ?: "", &addr);

	if (ret)
		return ret;
	created = rnic_object_alloc(dev->ops->listener_size, sizeof(*created));
	if (!created)
		return -ENOMEM;
	*created = (struct rnic_listener){dev, addr, own.backlog, .context = own.context};
	TAILQ_INIT(&created->unread);
	TAILQ_INIT(&created->read);
	rnic_dev_lock(dev);
	ret = rnic_check_alive(dev) ?: dev->ops->listen(created);
	if (ret == 0) {
		TAILQ_INSERT_TAIL(&dev->listeners, created, link);
		*listener = created;
	} else {
		free(created);
	}
	rnic_dev_unlock(dev);
	return ret;
}

struct rnic_addr
rnic_listener_addr(const struct rnic_listener *listener)
{
	return listener->addr;
}

/* The oldest request whose event the program has not taken, and now cannot; or NULL. */
static struct rnic_request *
withdraw_unread(struct rnic_listener *listener)
{
	struct rnic_request *request;

	pthread_mutex_lock(&listener->dev->events.lock);
	request = TAILQ_FIRST(&listener->unread);
	if (request)
		rnic_event_withdraw(listener->dev, &request->event);
	pthread_mutex_unlock(&listener->dev->events.lock);
	return request; /* NOLINT(clang-analyzer-unix.Malloc): withdrawing unlinks it */
}

void
rnic_listener_release(struct rnic_listener *listener)
{
	struct rnic_dev *dev = listener->dev;
	struct rnic_request *request;

	TAILQ_REMOVE(&dev->listeners, listener, link);
	dev->ops->unlisten(listener);
	while ((request = withdraw_unread(listener)))
		rnic_request_reject(request, NULL, 0);
	TAILQ_FOREACH(request, &listener->read, listener_link)
		request->listener = NULL;
	free(listener);
}

void
rnic_listener_destroy(struct rnic_listener *listener)
{
	struct rnic_dev *dev = listener->dev;

	rnic_dev_lock(dev);
	rnic_listener_release(listener);
	rnic_dev_unlock(dev);
}

int
rnic_report_request(struct rnic_listener *listener, void *conn, const struct rnic_peer *peer)
{
	struct rnic_dev *dev = listener->dev;
	struct rnic_request *request;

	if (listener->unanswered >= listener->backlog ||
	    peer->private_data_len > RNIC_MAX_PRIVATE_DATA)
		return -ENOSPC;
	request = rnic_object_alloc(0, sizeof(*request));
	if (!request)
		return -ENOMEM;
	*request = (struct rnic_request){dev, listener, conn, *peer};
	TAILQ_INSERT_TAIL(&dev->requests, request, link);
	listener->unanswered++;
	pthread_mutex_lock(&dev->events.lock);
	rnic_event_post(dev, &request->event, RNIC_EVENT_CONNECT_REQUEST, request);
	TAILQ_INSERT_TAIL(&listener->unread, request, listener_link);
	pthread_mutex_unlock(&dev->events.lock);
	return 0;
}

void
rnic_request_release(struct rnic_request *request)
{
	TAILQ_REMOVE(&request->dev->requests, request, link);
	if (request->listener) {
		request->listener->unanswered--;
		pthread_mutex_lock(&request->dev->events.lock);
		TAILQ_REMOVE(&request->listener->read, request, listener_link);
		pthread_mutex_unlock(&request->dev->events.lock);
	}
	free(request);
}

void
rnic_request_reject(struct rnic_request *request, const void *private_data, uint32_t length)
{
	request->dev->ops->reject(request->dev, request->conn, private_data, length);
	rnic_request_release(request);
}

int
rnic_reject(struct rnic_request *request, const void *private_data, uint32_t length)
{
	struct rnic_dev *dev = request->dev;
	int ret = rnic_check_private_data(dev, private_data, length);

	rnic_dev_lock(dev);
	rnic_request_reject(request, private_data, ret == 0 ? length : 0);
	rnic_dev_unlock(dev);
	return ret;
}
