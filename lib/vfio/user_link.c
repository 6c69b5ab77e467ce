/* SPDX-License-Identifier: BSD-3-Clause
 * Matches a vfio-user server's replies to commands, and serves its DMA by message.
 */
#include "user_link.h"

#include <errno.h>
#include <sys/eventfd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/mapped.h"
#include "base/thread.h"

/* Ends the connection, for the first reason given. Returns that reason. */
static int
lose(struct rnic_user_link *link, int error)
{
	pthread_mutex_lock(&link->state_lock);
	if (link->lost == 0) {
		/* Callers see only a function that is gone, so this is what tells why. */
		if (error != -ESHUTDOWN)
			RNIC_LOG(ERR, "%s: the connection with the server is lost: %s",
				 link->vfio->name, strerror(-error));
		link->lost = error;
		shutdown(link->stream.fd, SHUT_RDWR);
		eventfd_write(link->vfio->removal_fd, 1);
		pthread_cond_broadcast(&link->changed);
	}
	error = link->lost;
	pthread_mutex_unlock(&link->state_lock);
	return error;
}

bool
rnic_user_link_is_lost(struct rnic_user_link *link)
{
	bool lost;

	pthread_mutex_lock(&link->state_lock);
	lost = link->lost != 0;
	pthread_mutex_unlock(&link->state_lock);
	return lost;
}

/* Nothing pins the memory, so the process may have unmapped or protected it since. */
static uint8_t *
translate(struct rnic_vfio *vfio, uint64_t iova, size_t length, bool write)
{
	const struct rnic_vfio_map *map = rnic_vfio_find_map(vfio, iova);
	uint8_t *addr;

	if (!map || (write && !(map->flags & VFIO_DMA_MAP_FLAG_WRITE)) ||
	    length - 1 > map->iovas.last - iova)
		return NULL;
	addr = map->addr + (iova - map->iovas.first);
	if (rnic_memory_is_accessible(addr, length, write))
		return addr;
	RNIC_LOG(ERR, "%s: the card cannot reach the %zu bytes at %p: %m", vfio->name, length,
		 addr);
	return NULL;
}

/* Returns the error for the server. */
static int
do_dma(struct rnic_vfio *vfio, const struct rnic_vfu_msg *msg, struct rnic_vfu_out *reply)
{
	const struct rnic_vfu_dma_access *access = (const void *)msg->body;
	bool write = msg->header.command == RNIC_VFU_DMA_WRITE;
	uint8_t *addr;

	if (!write && msg->header.command != RNIC_VFU_DMA_READ)
		return -ENOTSUP;
	if (msg->len < sizeof(*access) || access->count > RNIC_VFU_MAX_DATA ||
	    msg->len != sizeof(*access) + (write ? access->count : 0))
		return -EINVAL;
	addr = translate(vfio, access->iova, access->count, write);
	if (!addr)
		return -EFAULT;
	reply->body = access;
	reply->body_len = sizeof(*access);
	if (write) {
		rnic_vfu_dma_store(addr, access + 1, access->count);
	} else {
		reply->data = addr;
		reply->data_len = access->count;
	}
	return 0;
}

static int
serve_command(struct rnic_user_link *link, struct rnic_vfu_msg *msg)
{
	struct rnic_vfu_out reply = {0};
	int ret;

	pthread_mutex_lock(&link->vfio->maps_lock);
	ret = do_dma(link->vfio, msg, &reply);
	pthread_mutex_lock(&link->send_lock);
	ret = rnic_vfu_reply(&link->stream, &msg->header, ret, &reply);
	pthread_mutex_unlock(&link->send_lock);
	pthread_mutex_unlock(&link->vfio->maps_lock);
	rnic_vfu_msg_free(msg);
	return ret;
}

static int
deliver_reply(struct rnic_user_link *link, struct rnic_vfu_msg *msg)
{
	bool awaited;

	pthread_mutex_lock(&link->state_lock);
	awaited = link->awaiting;
	if (awaited) {
		link->awaiting = false;
		link->reply = msg;
	}
	pthread_mutex_unlock(&link->state_lock);
	if (!awaited) {
		rnic_vfu_msg_free(msg);
		return -EPROTO;
	}
	pthread_cond_broadcast(&link->changed);
	return 0;
}

/* Commands go first: a register read does not overtake the DMA writes before it. */
static void *
receive_until_lost(void *argument)
{
	struct rnic_user_link *link = argument;
	struct rnic_vfu_stream *stream = &link->stream;
	struct rnic_vfu_msg *msg;
	int ret = 0;

	while (ret == 0) {
		if ((msg = rnic_vfu_next(stream, &stream->commands)))
			ret = serve_command(link, msg);
		else if ((msg = rnic_vfu_next(stream, &stream->replies)))
			ret = deliver_reply(link, msg);
		else if ((ret = rnic_vfu_receive(stream, -1)) == -ETIMEDOUT)
			ret = 0;
	}
	lose(link, ret);
	return NULL;
}

static void
release(struct rnic_user_link *link)
{
	rnic_vfu_stream_close(&link->stream);
	pthread_cond_destroy(&link->changed);
	pthread_mutex_destroy(&link->state_lock);
	pthread_mutex_destroy(&link->send_lock);
	pthread_mutex_destroy(&link->call_lock);
	link->vfio = NULL;
}

int
rnic_user_link_open(struct rnic_user_link *link, struct rnic_vfio *vfio, int fd)
{
	int ret;

	*link = (struct rnic_user_link){
		.vfio = vfio,
		.call_lock = PTHREAD_MUTEX_INITIALIZER,
		.send_lock = PTHREAD_MUTEX_INITIALIZER,
		.state_lock = PTHREAD_MUTEX_INITIALIZER,
		.changed = PTHREAD_COND_INITIALIZER,
	};
	rnic_vfu_stream_open(&link->stream, fd);
	ret = rnic_thread_start(&link->thread, "rnic-vfio-user", receive_until_lost, link);
	if (ret < 0)
		release(link);
	return ret;
}

void
rnic_user_link_close(struct rnic_user_link *link)
{
	if (!link->vfio)
		return;
	lose(link, -ESHUTDOWN);
	pthread_join(link->thread, NULL);
	release(link);
}

static int
send_command(struct rnic_user_link *link, struct rnic_vfu_out *command, uint32_t flags)
{
	int ret;

	pthread_mutex_lock(&link->send_lock);
	command->header.id = link->next_id++;
	command->header.flags = RNIC_VFU_COMMAND | flags;
	ret = rnic_vfu_send(&link->stream, command);
	if (ret < 0)
		ret = lose(link, ret);
	pthread_mutex_unlock(&link->send_lock);
	return ret;
}

int
rnic_user_link_post(struct rnic_user_link *link, struct rnic_vfu_out *command)
{
	return send_command(link, command, RNIC_VFU_NO_REPLY);
}

/* NULL if the connection is lost or the time runs out. */
static struct rnic_vfu_msg *
exchange(struct rnic_user_link *link, struct rnic_vfu_out *command)
{
	struct timespec deadline = rnic_timespec(rnic_deadline_ms(RNIC_VFU_TIMEOUT_MS));
	struct rnic_vfu_msg *reply;
	int ret;

	pthread_mutex_lock(&link->state_lock);
	link->awaiting = true;
	pthread_mutex_unlock(&link->state_lock);
	ret = send_command(link, command, 0);
	pthread_mutex_lock(&link->state_lock);
	while (ret == 0 && link->awaiting && link->lost == 0)
		ret = pthread_cond_clockwait(&link->changed, &link->state_lock, CLOCK_MONOTONIC,
					     &deadline);
	reply = link->reply;
	link->reply = NULL;
	link->awaiting = false;
	pthread_mutex_unlock(&link->state_lock);
	return reply;
}

int
rnic_user_link_call(struct rnic_user_link *link, struct rnic_vfu_out *command,
		    struct rnic_vfu_msg **out)
{
	struct rnic_vfu_msg *reply;
	int ret;

	pthread_mutex_lock(&link->call_lock);
	reply = exchange(link, command);
	ret = reply ? rnic_vfu_reply_status(reply, &command->header) : lose(link, -ETIMEDOUT);
	if (ret == -EPROTO)
		lose(link, ret);
	pthread_mutex_unlock(&link->call_lock);
	if (ret == 0 && out)
		*out = reply;
	else
		rnic_vfu_msg_free(reply);
	return ret;
}
