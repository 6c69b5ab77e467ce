/* SPDX-License-Identifier: BSD-3-Clause
 * Checks of the API's arguments, and the allocation that follows them.
 */

#include <inttypes.h>

#include "base/addr.h"
#include "internal.h"

static int
wrong_size(uint32_t size, size_t own_size)
{
	return RNIC_FAIL(
		EINVAL,
		"a structure's `size` is %u where rnic %s has %zu; set it to the sizeof, or "
		"start from the structure's defaults",
		size, rnic_version(), own_size);
}

int
rnic_copy_in(void *own, size_t own_size, const void *given, size_t least_size)
{
	uint32_t size;

	if (!given)
		return 0;
	size = *(const uint32_t *)given;
	if (size < least_size || size > own_size)
		return wrong_size(size, own_size);
	memcpy(own, given, size);
	*(uint32_t *)own = own_size;
	return 0;
}

int
rnic_copy_out(void *given, size_t least_size, const void *own, size_t own_size)
{
	uint32_t size = *(const uint32_t *)given;

	if (size < least_size)
		return wrong_size(size, own_size);
	size = RTE_MIN(size, own_size);
	memcpy(given, own, size);
	*(uint32_t *)given = size;
	return 0;
}

int
rnic_check_range(const struct rnic_dev *dev, const char *name, uint64_t value, uint64_t least,
		 uint64_t most)
{
	if (value >= least && value <= most)
		return 0;
	return RNIC_FAIL(EINVAL, "%s: %s is %" PRIu64 ", but must be from %" PRIu64 " to %" PRIu64,
			 dev->info.name, name, value, least, most);
}

int
rnic_check_cap(const struct rnic_dev *dev, enum rnic_cap cap)
{
	if (dev->info.caps & cap)
		return 0;
	return RNIC_FAIL(EOPNOTSUPP, "%s (%s) lacks the capability \"%s\"", dev->info.name,
			 dev->info.model, rnic_cap_name(cap));
}

int
rnic_check_alive(const struct rnic_dev *dev)
{
	if (!dev->failed)
		return 0;
	return RNIC_FAIL(ENODEV, "%s has failed (%s); close it and probe it again", dev->info.name,
			 dev->events.fatal_reason);
}

int
rnic_check_room(const struct rnic_dev *dev, const char *objects, uint32_t count, uint32_t most)
{
	if (count < most)
		return rnic_check_alive(dev);
	return RNIC_FAIL(ENOSPC, "%s already has its limit of %u %s", dev->info.name, most,
			 objects);
}

void *
rnic_object_alloc(size_t driver_size, size_t library_size)
{
	size_t size = RTE_CACHE_LINE_ROUNDUP(RTE_MAX(driver_size, library_size));
	void *object = aligned_alloc(RTE_CACHE_LINE_SIZE, size);

	if (object)
		return memset(object, 0, size);
	rnic_log_error(ENOMEM, "out of memory for an object of %zu bytes", size);
	return NULL;
}

int
rnic_check_private_data(const struct rnic_dev *dev, const void *data, uint32_t length)
{
	if (length && !data)
		return RNIC_FAIL(EINVAL, "%s: private data has a length but no address",
				 dev->info.name);
	return rnic_check_range(dev, "the private data's length", length, 0,
				dev->info.max_private_data);
}

int
rnic_read_address(const struct rnic_dev *dev, const char *text, struct rnic_addr *addr)
{
	int ret = rnic_addr_parse(text, addr);

	if (ret < 0)
		return ret;
	/* "[::]" is all zeros too, but means every address. */
	if (rnic_addr_is_any(addr) && !rnic_addr_is_ipv4(addr) && !strstr(text, "::"))
		memcpy(addr->ip, dev->info.addr.ip, sizeof(addr->ip));
	if (rnic_addr_is_ipv4(addr) || rnic_addr_is_any(addr))
		return 0;
	return rnic_check_cap(dev, RNIC_CAP_IPV6);
}
