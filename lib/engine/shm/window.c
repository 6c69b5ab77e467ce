/* SPDX-License-Identifier: BSD-3-Clause
 * Letting a peer map a region, mapping a peer's, and taking a region back.
 *
 * A visitor stores `visiting` and then loads `live` (shm_visit()). The owner clears `live`, calls
 * shm_barrier_everywhere() and then loads `visiting`. So the visitor stays out, or is waited for.
 */

#include <poll.h>
#include <sys/mman.h>

#include "internal.h"

#define EVICTION_NS     RNIC_NS_PER_S
#define EVICTION_NAP_NS (50 * RNIC_NS_PER_US)
#define MAX_PREFAULT    (64U << 20)
#define PEER_WRITES     (RNIC_ACCESS_REMOTE_WRITE | RNIC_ACCESS_REMOTE_ATOMIC)

static bool
was_granted(const struct shm_channel *channel, uint32_t key)
{
	return shm_tag_has_key(channel->granted[shm_key_place(key)], key);
}

static const struct eng_region *
find_pages(const struct shm_host *host, uint32_t key, struct rnic_pages *pages)
{
	const struct eng_region *region = eng_region_find(host->eng, key);

	if (!region || region->length == 0 ||
	    !rnic_pages_find((void *)(uintptr_t)region->start, region->length, pages))
		return NULL;
	return region;
}

void
shm_region_share(struct shm_host *host, uint32_t key)
{
	uint64_t *shareable = &host->shareable[shm_key_place(key)];
	struct rnic_pages pages;

	/* A region whose place is taken is reached through the rings. */
	if (!find_pages(host, key, &pages) || *shareable)
		return;
	host->serial = host->serial % INT32_MAX + 1;
	SHM_STORE(*shareable, (uint64_t)host->serial << 32 | key);
	shm_region_unbar(host, key);
}

void
shm_region_unbar(struct shm_host *host, uint32_t key)
{
	if (shm_is_shareable(host, key))
		SHM_STORE(host->board->live[shm_key_place(key)],
			  host->shareable[shm_key_place(key)]);
}

void
shm_region_bar(struct shm_host *host, uint32_t key)
{
	struct shm_channel *channel;

	if (!shm_is_shareable(host, key))
		return;
	SHM_STORE(host->board->live[shm_key_place(key)], 0);
	LIST_FOREACH(channel, &host->channels, link) {
		if (was_granted(channel, key)) {
			shm_barrier_everywhere();
			return;
		}
	}
}

/* Whether a thread of the peer is on a visit that has `value` in the bits of `mask`. */
static bool
is_visiting(const struct shm_channel *channel, uint64_t mask, uint64_t value)
{
	uint32_t count = SHM_LOAD(channel->board->desk_count);

	for (uint32_t i = 0; i < count && i < SHM_MAX_DESKS; i++) {
		/* Acquire: a visitor that has left has made all its stores. */
		uint64_t visiting = SHM_ACQUIRE(channel->board->desks[i].visiting);

		if (visiting && (visiting & mask) == value)
			return true;
	}
	return false;
}

bool
shm_region_visited(struct shm_host *host, uint32_t key)
{
	struct shm_channel *channel;

	if (!shm_is_shareable(host, key))
		return false;
	LIST_FOREACH(channel, &host->channels, link)
		if (!channel->dialled && was_granted(channel, key) &&
		    is_visiting(channel, UINT32_MAX, key))
			return true;
	return false;
}

void
shm_windows_evict(struct shm_channel *channel, uint32_t qp_num)
{
	uint64_t deadline = rnic_now_ns() + EVICTION_NS;
	const struct timespec nap = rnic_timespec(EVICTION_NAP_NS);
	struct pollfd death = {channel->process.fd, POLLIN};

	/* A peer that has died inside stays there for ever. */
	if (channel->grant_count == 0 || (channel->ending && death.fd < 0))
		return;
	shm_barrier_everywhere();
	while (is_visiting(channel, (uint64_t)UINT32_MAX << 32, (uint64_t)qp_num << 32) &&
	       rnic_now_ns() < deadline && ppoll(&death, 1, &nap, NULL) <= 0)
		;
}

void
shm_region_withdraw(struct shm_host *host, uint32_t key)
{
	struct shm_message revoke = {.type = SHM_REVOKE,
				     .grant.tag = host->shareable[shm_key_place(key)]};
	struct shm_channel *channel;

	if (!shm_is_shareable(host, key))
		return;
	SHM_STORE(host->shareable[shm_key_place(key)], 0);
	LIST_FOREACH(channel, &host->channels, link) {
		if (was_granted(channel, key)) {
			SHM_STORE(channel->granted[shm_key_place(key)], 0);
			channel->grant_count--;
			shm_channel_send(channel, &revoke, -1);
		}
	}
}

void
shm_window_grant(struct shm_channel *channel, uint32_t key)
{
	struct shm_message message = {.type = SHM_GRANT};
	const struct shm_host *host = channel->host;
	const struct eng_region *region;
	struct rnic_pages pages;
	uint64_t offset;

	if (!shm_is_shareable(host, key) || was_granted(channel, key))
		return;
	message.grant.tag = host->shareable[shm_key_place(key)];
	SHM_STORE(channel->granted[shm_key_place(key)], message.grant.tag);
	channel->grant_count++;
	region = find_pages(host, key, &pages);
	if (!region)
		return;
	offset = region->start - (uintptr_t)pages.addr;
	message.grant.start = region->start;
	message.grant.length = region->length;
	message.grant.map_offset = offset % pages.page_size;
	message.grant.file_offset = offset - message.grant.map_offset;
	message.grant.map_length =
		RTE_ALIGN_CEIL(message.grant.map_offset + region->length, pages.page_size);
	/* The responder of our lanes only reads what they refer to. */
	message.grant.access = channel->dialled ? 0 : region->access;
	message.grant.domain = region->pd;
	shm_channel_send(channel, &message, pages.fd);
}

static bool
map_window(struct shm_channel *channel, const struct shm_message *message, int fd)
{
	struct shm_message mapped = {.type = SHM_MAPPED, .grant.tag = message->grant.tag};
	struct shm_window *window = &channel->windows[shm_key_place((uint32_t)mapped.grant.tag)];
	uint64_t offset = message->grant.map_offset, size = message->grant.map_length;

	if (window->tag || offset > size || message->grant.length > size - offset)
		return false;
	window->map = shm_map_file(fd, message->grant.file_offset, size,
				   message->grant.access & PEER_WRITES);
	if (!window->map)
		return true; /* the rings will do */
	/* Spares the data path a fault on each page. A larger region may be sparse. */
	if (size <= MAX_PREFAULT)
		madvise(window->map, size, MADV_POPULATE_READ);
	window->map_length = size;
	window->bytes = (uint8_t *)window->map + offset;
	window->start = message->grant.start;
	window->length = message->grant.length;
	window->access = message->grant.access;
	window->domain = message->grant.domain;
	LIST_INSERT_HEAD(&channel->mapped, window, link);
	channel->host->counts.windows++;
	/* Release: a worker that finds the tag finds the members above. */
	SHM_RELEASE(window->tag, mapped.grant.tag);
	shm_channel_send(channel, &mapped, -1);
	return true;
}

static void
unmap_window(struct shm_channel *channel, struct shm_window *window)
{
	munmap(window->map, window->map_length);
	LIST_REMOVE(window, link);
	channel->host->counts.windows--;
}

bool
shm_window_message(struct shm_channel *channel, const struct shm_message *message, int fd)
{
	uint64_t tag = message->grant.tag;
	uint32_t place = shm_key_place((uint32_t)tag);

	if (tag == 0)
		return false;
	if (message->type == SHM_GRANT)
		return map_window(channel, message, fd);
	if (message->type == SHM_MAPPED && channel->granted[place] == tag)
		SHM_STORE(channel->granted[place], tag | SHM_GRANT_MAPPED);
	if (message->type == SHM_REVOKE && channel->windows[place].tag == tag) {
		SHM_STORE(channel->windows[place].tag, 0);
		channel->host->ops->quiesce(channel->host);
		unmap_window(channel, &channel->windows[place]);
	}
	return true;
}

void
shm_windows_close(struct shm_channel *channel)
{
	while (!LIST_EMPTY(&channel->mapped))
		unmap_window(channel, LIST_FIRST(&channel->mapped));
}
