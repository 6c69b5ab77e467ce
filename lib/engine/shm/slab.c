/* SPDX-License-Identifier: BSD-3-Clause
 * The files that hold a channel's lanes. The end that dialled makes them.
 */

#include <stdlib.h>
#include <sys/mman.h>

#include "base/log.h"
#include "internal.h"

static void
free_slab(struct shm_slab *slab)
{
	if (slab->lanes)
		munmap(slab->lanes, SHM_SLAB_SIZE);
	if (slab->large)
		munmap(slab->large, SHM_LARGE_SLAB_SIZE);
	free(slab);
}

static struct shm_slab *
add_slab(struct shm_channel *channel, uint32_t number)
{
	struct shm_slab *slab = calloc(1, sizeof(*slab));

	if (slab && shm_roster_put(&channel->slabs, number, slab) == 0)
		return slab;
	free(slab);
	return NULL;
}

int
shm_slab_make(struct shm_channel *channel, uint32_t number, int node)
{
	struct shm_message message = {.type = SHM_SLAB, .id = number};
	struct rnic_pages lanes = {.fd = -1}, large = {.fd = -1};
	struct shm_slab *slab = NULL;
	int ret;

	if (shm_roster_get(&channel->slabs, number))
		return 0;
	ret = rnic_pages_create(SHM_SLAB_SIZE, node, &lanes);
	if (ret == 0)
		ret = rnic_pages_create_sparse(SHM_LARGE_SLAB_SIZE, node, &large);
	if (ret == 0 && !(slab = add_slab(channel, number)))
		ret = RNIC_FAIL(ENOMEM, "out of memory for a QP's rings");
	if (ret == 0) {
		shm_channel_send(channel, &message, lanes.fd);
		message.type = SHM_LARGE_SLAB;
		shm_channel_send(channel, &message, large.fd);
		*slab = (struct shm_slab){lanes.addr, large.addr};
		lanes.addr = large.addr = NULL;
	}
	rnic_pages_destroy(&lanes);
	rnic_pages_destroy(&large);
	return ret;
}

bool
shm_slab_message(struct shm_channel *channel, const struct shm_message *message, int fd)
{
	struct shm_slab *slab = shm_roster_get(&channel->slabs, message->id);

	if (message->type == SHM_LARGE_SLAB) {
		if (!slab || slab->large)
			return false;
		slab->large = shm_map_file(fd, 0, SHM_LARGE_SLAB_SIZE, true);
		return slab->large != NULL;
	}
	if (slab || message->id > SHM_MAX_LANES / SHM_SLAB_LANES)
		return false;
	slab = add_slab(channel, message->id);
	if (slab)
		slab->lanes = shm_map_file(fd, 0, SHM_SLAB_SIZE, true);
	return slab && slab->lanes;
}

void
shm_slabs_close(struct shm_channel *channel)
{
	for (uint32_t i = 0; i < channel->slabs.size; i++)
		if (channel->slabs.items[i])
			free_slab(channel->slabs.items[i]);
	shm_roster_fini(&channel->slabs);
}
