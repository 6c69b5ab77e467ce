/* SPDX-License-Identifier: BSD-3-Clause
 * Reaches a function that a vfio-user server emulates.
 */
#include "user.h"

#include <string.h>
#include <unistd.h>

#include "base/log.h"
#include "base/mapped.h"
#include "base/pages.h"
#include "user_link.h"
#include "user_version.h"

/* Above 4 GiB, so that a driver or a card that cuts an address short faults. */
#define FIRST_IOVA (UINT64_C(1) << 32)
#define END_IOVA   (UINT64_C(1) << 48)

#define COMMAND(number, request)                                         \
	{                                                                \
		.header.command = RNIC_VFU_##number, .body = &(request), \
		.body_len = sizeof(request)                              \
	}

struct user_function {
	struct rnic_vfio vfio;
	struct rnic_user_link link;
	struct rnic_vfu_limits limits;
};

static struct user_function *
user_of(struct rnic_vfio *vfio)
{
	return container_of(vfio, struct user_function, vfio);
}

/* Copies `length` bytes of the reply, from `offset` on. */
static int
query(struct rnic_vfio *vfio, struct rnic_vfu_out *command, size_t offset, void *answer,
      size_t length)
{
	struct rnic_vfu_msg *reply = NULL;
	int ret = rnic_user_link_call(&user_of(vfio)->link, command, &reply);

	if (ret == 0 && reply->len < offset + length)
		ret = -EPROTO;
	if (ret == 0)
		memcpy(answer, (const uint8_t *)reply->body + offset, length);
	rnic_vfu_msg_free(reply);
	return ret;
}

static int
order(struct rnic_vfio *vfio, struct rnic_vfu_out *command)
{
	return rnic_user_link_call(&user_of(vfio)->link, command, NULL);
}

static void
user_close(struct rnic_vfio *vfio)
{
	rnic_user_link_close(&user_of(vfio)->link);
}

static int
user_reset(struct rnic_vfio *vfio)
{
	return order(vfio, &(struct rnic_vfu_out){.header.command = RNIC_VFU_DEVICE_RESET});
}

static int
user_open_bar(struct rnic_vfio *vfio, struct rnic_bar *bar)
{
	struct vfio_region_info info = {.argsz = sizeof(info), .index = bar->index};
	struct rnic_vfu_out command = COMMAND(DEVICE_GET_REGION_INFO, info);
	int ret = query(vfio, &command, 0, &info, sizeof(info));

	bar->size = info.size;
	return ret;
}

static int
user_read(struct rnic_vfio *vfio, unsigned int region, uint64_t offset, void *data, size_t length)
{
	struct rnic_vfu_region_access access = {offset, region, length};
	struct rnic_vfu_out command = COMMAND(REGION_READ, access);

	if (length > user_of(vfio)->limits.max_data)
		return -EMSGSIZE;
	return query(vfio, &command, sizeof(access), data, length);
}

static int
user_write(struct rnic_vfio *vfio, unsigned int region, uint64_t offset, const void *data,
	   size_t length)
{
	struct rnic_vfu_region_access access = {offset, region, length};
	struct rnic_vfu_out command = COMMAND(REGION_WRITE, access);

	if (length > user_of(vfio)->limits.max_data)
		return -EMSGSIZE;
	command.data = data;
	command.data_len = length;
	if (region == VFIO_PCI_CONFIG_REGION_INDEX)
		return order(vfio, &command);
	return rnic_user_link_post(&user_of(vfio)->link, &command);
}

/* The server maps memory that has a file, and asks for the rest by message. */
static int
user_dma_map(struct rnic_vfio *vfio, const struct rnic_vfio_map *map)
{
	struct rnic_vfu_dma_map request = {sizeof(request), map->flags, 0, map->iovas.first,
					   map->length};
	struct rnic_vfu_out command = COMMAND(DMA_MAP, request);
	struct rnic_pages pages;
	int ret;

	if (!rnic_memory_looks_accessible(map->addr, map->length,
					  map->flags & VFIO_DMA_MAP_FLAG_WRITE))
		return rnic_vfio_fail_bad_memory(vfio, map);
	if (user_of(vfio)->limits.max_fds > 0 &&
	    (rnic_pages_find(map->addr, map->length, &pages) ||
	     rnic_pages_find_in_eal(map->addr, map->length, &pages))) {
		request.offset = pages.offset + RTE_PTR_DIFF(map->addr, pages.addr);
		command.fd = &pages.fd;
	}
	ret = order(vfio, &command);
	if (ret < 0)
		return RNIC_FAIL(-ret, "%s: the server does not map %zu bytes for DMA: %s",
				 vfio->name, map->length, strerror(-ret));
	return 0;
}

/* A server drops all maps with the connection. */
static int
user_dma_unmap(struct rnic_vfio *vfio, const struct rnic_vfio_map *map)
{
	struct rnic_vfu_dma_unmap request = {sizeof(request), 0, map->iovas.first, map->length};
	struct rnic_vfu_out command = COMMAND(DMA_UNMAP, request);
	int ret = order(vfio, &command);

	return rnic_user_link_is_lost(&user_of(vfio)->link) ? 0 : ret;
}

static int
user_set_msix(struct rnic_vfio *vfio, unsigned int count, const int *eventfds)
{
	struct vfio_irq_set set = {
		.argsz = sizeof(set),
		.flags = VFIO_IRQ_SET_DATA_EVENTFD | VFIO_IRQ_SET_ACTION_TRIGGER,
		.index = VFIO_PCI_MSIX_IRQ_INDEX,
		.count = 1,
	};
	struct rnic_vfu_out command = COMMAND(DEVICE_SET_IRQS, set);
	int ret = 0;

	/* From the last down, so that asking for too many turns none on. */
	while (ret == 0 && count > 0) {
		set.start = --count;
		command.fd = &eventfds[count];
		ret = order(vfio, &command);
	}
	return ret;
}

static void
user_set_cpus(struct rnic_vfio *vfio, const cpu_set_t *cpus)
{
	if (!rnic_user_link_is_lost(&user_of(vfio)->link))
		pthread_setaffinity_np(user_of(vfio)->link.thread, sizeof(*cpus), cpus);
}

static const struct rnic_vfio_ops user_ops = {
	.close = user_close,
	.reset = user_reset,
	.open_bar = user_open_bar,
	.read = user_read,
	.write = user_write,
	.dma_map = user_dma_map,
	.dma_unmap = user_dma_unmap,
	.set_msix = user_set_msix,
	.set_cpus = user_set_cpus,
};

static int
agree_on_version(struct user_function *user)
{
	struct rnic_vfu_out command = {.header.command = RNIC_VFU_VERSION};
	struct rnic_vfu_msg *reply = NULL;
	int ret;

	rnic_vfu_version_fill(&command);
	ret = rnic_user_link_call(&user->link, &command, &reply);
	if (ret == 0)
		ret = rnic_vfu_version_parse(reply->body, reply->len, &user->limits);
	rnic_vfu_msg_free(reply);
	if (ret == -ECONNRESET)
		return RNIC_FAIL(EBUSY,
				 "%s: the server hung up; a card serves one process at a time, so "
				 "stop the other or start a second rnic-emu",
				 user->vfio.name);
	if (ret < 0)
		return RNIC_FAIL(-ret, "%s: the server does not answer as vfio-user %d does: %s",
				 user->vfio.name, RNIC_VFU_MAJOR, strerror(-ret));
	return 0;
}

static int
identify_and_reset(struct rnic_vfio *vfio)
{
	struct rnic_vfu_device_info info = {.argsz = sizeof(info)};
	struct rnic_vfu_out command = COMMAND(DEVICE_GET_INFO, info);
	uint16_t ids[2] = {0};
	int ret = query(vfio, &command, 0, &info, sizeof(info));

	if (ret == 0 && !(info.flags & VFIO_DEVICE_FLAGS_PCI))
		ret = -ENODEV;
	if (ret == 0 && info.flags & VFIO_DEVICE_FLAGS_RESET)
		ret = user_reset(vfio);
	if (ret == 0)
		ret = user_read(vfio, VFIO_PCI_CONFIG_REGION_INDEX, PCI_VENDOR_ID, ids,
				sizeof(ids));
	if (ret < 0)
		return RNIC_FAIL(-ret, "%s: the server offers no working PCI function: %s",
				 vfio->name, strerror(-ret));
	vfio->identity.vendor = rte_le_to_cpu_16(ids[0]);
	vfio->identity.device = rte_le_to_cpu_16(ids[1]);
	return 0;
}

int
rnic_vfio_open_socket(int fd, const char *name, struct rnic_vfio **out)
{
	struct rnic_vfio *vfio;
	int ret = rnic_vfio_create(&user_ops, sizeof(struct user_function), name, &vfio);

	if (ret < 0) {
		close(fd);
		return ret;
	}
	ret = rnic_user_link_open(&user_of(vfio)->link, vfio, fd);
	if (ret < 0)
		ret = RNIC_FAIL(-ret, "%s: cannot start a thread: %s", name, strerror(-ret));
	if (ret == 0)
		ret = rnic_ranges_add(&vfio->free_iovas, FIRST_IOVA, END_IOVA - FIRST_IOVA);
	if (ret == 0)
		ret = agree_on_version(user_of(vfio));
	if (ret == 0)
		ret = identify_and_reset(vfio);
	return rnic_vfio_finish_open(vfio, ret, out);
}

int
rnic_vfio_open_user(const char *path, struct rnic_vfio **out)
{
	int fd = rnic_vfu_connect(path);

	if (fd == -ENOENT || fd == -ECONNREFUSED)
		return RNIC_FAIL(-fd,
				 "%s: no vfio-user server listens there; "
				 "start one with \"rnic-emu CARD --socket %s\"",
				 path, path);
	if (fd < 0)
		return RNIC_FAIL(-fd, "cannot connect to the socket \"%s\": %s", path,
				 strerror(-fd));
	/* The server gets to read and write this process's memory. */
	if (!rnic_vfu_peer_is_own_user(fd)) {
		int ret =
			errno == EACCES
				? RNIC_FAIL(
					  EACCES,
					  "%s: the server is another user's; run both as one user",
					  path)
				: RNIC_FAIL(errno, "%s: cannot tell whose server it is: %m", path);

		close(fd);
		return ret;
	}
	return rnic_vfio_open_socket(fd, path, out);
}
