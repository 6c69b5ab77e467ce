/* SPDX-License-Identifier: BSD-3-Clause
 * The port's IP address and GID, which the user need not know.
 */

#include <ifaddrs.h>
#include <net/if.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/addr.h"
#include "verbs.h"

#define HOP_LIMIT          64
#define MAX_GIDS           256 /* a path names its GID in 8 bits */
#define SUBNET_PREFIX_SIZE 8

bool
verbs_id_is_ours(const struct verbs_dev *dev, const struct rdma_cm_id *id)
{
	/* librdmacm has contexts of its own. */
	return id->verbs && id->port_num == dev->port &&
	       strcmp(id->verbs->device->name, dev->context->device->name) == 0;
}

/* 1 if the port serves the address. The kernel knows, through VLANs, bonds and IPoIB alike. */
static int
serves(const struct verbs_dev *dev, struct sockaddr *address)
{
	struct rdma_cm_id *id;
	int ret = 0;

	if (rdma_create_id(dev->cm, &id, NULL, RDMA_PS_TCP) != 0)
		return verbs_fail(&dev->base, errno, "make a connection id");
	if (rdma_bind_addr(id, address) == 0)
		ret = verbs_id_is_ours(dev, id);
	else if (verbs_is_shortage(errno))
		ret = verbs_fail(&dev->base, errno, "try an address");
	rdma_destroy_id(id);
	return ret;
}

/* A link-local address needs a scope, which struct rnic_addr does not carry. */
static bool
is_usable(const struct ifaddrs *entry, int family)
{
	if (!entry->ifa_addr || entry->ifa_addr->sa_family != family)
		return false;
	return family == AF_INET ||
	       !IN6_IS_ADDR_LINKLOCAL(&((struct sockaddr_in6 *)entry->ifa_addr)->sin6_addr);
}

static void
describe_interface(struct rnic_dev *dev, const char *name)
{
	int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	struct ifreq request = {0};

	if (fd < 0)
		return;
	snprintf(request.ifr_name, sizeof(request.ifr_name), "%s", name);
	if (dev->info.transport != RNIC_TRANSPORT_INFINIBAND &&
	    ioctl(fd, SIOCGIFHWADDR, &request) == 0)
		memcpy(dev->info.mac, request.ifr_hwaddr.sa_data, sizeof(dev->info.mac));
	if (verbs_is_iwarp(dev) && ioctl(fd, SIOCGIFMTU, &request) == 0)
		dev->info.mtu = request.ifr_mtu;
	close(fd);
}

/* Takes `wanted`, or if that is NULL the port's first address of the family. 1 if it did. */
static int
find_ip(struct verbs_dev *dev, const struct ifaddrs *entries, int family,
	const struct rnic_addr *wanted)
{
	for (const struct ifaddrs *entry = entries; entry; entry = entry->ifa_next) {
		struct rnic_addr addr;
		int ret;

		if (!is_usable(entry, family))
			continue;
		addr = rnic_addr_from_sockaddr(entry->ifa_addr);
		ret = !wanted || rnic_addr_same_ip(&addr, wanted) ? serves(dev, entry->ifa_addr)
								  : 0;
		if (ret > 0) {
			dev->base.info.addr = addr;
			describe_interface(&dev->base, entry->ifa_name);
		}
		if (ret != 0)
			return ret;
	}
	return 0;
}

static int
choose_ip(struct verbs_dev *dev, const char *text)
{
	const char *name = dev->base.info.name, *kernel_name = dev->context->device->name;
	struct rnic_addr given, *wanted = text ? &given : NULL;
	struct ifaddrs *entries;
	const char *lack;
	int found = 0;

	if (text && rnic_addr_parse(text, &given) < 0)
		return -EINVAL;
	if (getifaddrs(&entries) != 0)
		return verbs_fail(&dev->base, errno, "list the host's addresses");
	dev->cm = rdma_create_event_channel();
	if (dev->cm)
		found = find_ip(dev, entries, AF_INET, wanted)
				?: find_ip(dev, entries, AF_INET6, wanted);
	else if (verbs_is_shortage(errno))
		found = verbs_fail(&dev->base, errno, "open the connection manager");
	freeifaddrs(entries);
	if (found < 0)
		return found;
	if (found) {
		dev->base.info.caps |= RNIC_CAP_CONNECT | RNIC_CAP_IPV6;
		return 0;
	}
	if (dev->cm && text)
		return RNIC_FAIL(EADDRNOTAVAIL,
				 "%s: %s is not an address of %s; see \"ip address\"", name, text,
				 kernel_name);
	lack = dev->cm ? "give its interface an IP address and bring it up"
		       : "run \"modprobe rdma_ucm\"";
	if (text || verbs_is_iwarp(&dev->base))
		return RNIC_FAIL(EADDRNOTAVAIL, "%s: %s cannot connect by address; %s", name,
				 kernel_name, lack);
	RNIC_LOG(NOTICE, "%s: %s connects only out of band; to connect by address, %s", name,
		 kernel_name, lack);
	return 0;
}

/* RoCEv2 before v1, and of those the GID that is the device's IP address. */
static int
rank_gid(const struct verbs_dev *dev, const struct ibv_gid_entry *entry)
{
	return 2 * (entry->gid_type == IBV_GID_TYPE_ROCE_V2) +
	       (memcmp(entry->gid.raw, dev->base.info.addr.ip, sizeof(entry->gid.raw)) == 0);
}

static int
choose_gid(struct verbs_dev *dev, uint32_t wanted)
{
	struct ibv_port_attr port;
	int best = -1, error = ibv_query_port(dev->context, dev->port, &port);

	if (error)
		return verbs_fail(&dev->base, error, "query the port");
	for (int index = 0; index < RTE_MIN(port.gid_tbl_len, MAX_GIDS); index++) {
		struct ibv_gid_entry entry;

		if (wanted != RNIC_AUTO && (uint32_t)index != wanted)
			continue;
		error = ibv_query_gid_ex(dev->context, dev->port, index, &entry, 0);
		if (verbs_is_shortage(error))
			return verbs_fail(&dev->base, error, "query a GID");
		if (error || rank_gid(dev, &entry) <= best)
			continue;
		best = rank_gid(dev, &entry);
		dev->gid = entry.gid;
		dev->gid_index = index;
	}
	if (best >= 0)
		return 0;
	return RNIC_FAIL(
		EADDRNOTAVAIL, "%s: port %u of %s has no %s; \"ibv_devinfo -v\" lists them",
		dev->base.info.name, dev->port, dev->context->device->name,
		wanted == RNIC_AUTO ? "GID until its interface is up" : "GID of that index");
}

int
verbs_find_addresses(struct verbs_dev *dev, const struct rnic_devargs *args)
{
	uint32_t gid_index = RNIC_AUTO;

	return rnic_devargs_uint(args, "gid_index", 0, UINT8_MAX, &gid_index)
		       ?: choose_ip(dev, rnic_devargs_text(args, "ip"))
		       ?: (verbs_is_iwarp(&dev->base) ? 0 : choose_gid(dev, gid_index));
}

struct ibv_ah_attr
verbs_path_to(const struct verbs_dev *dev, const struct rnic_endpoint *peer)
{
	static const uint8_t no_prefix[SUBNET_PREFIX_SIZE];
	struct ibv_ah_attr path = {
		.grh = {.sgid_index = dev->gid_index,
			.hop_limit = HOP_LIMIT,
			.traffic_class = dev->traffic_class},
		.dlid = peer->lid,
		.port_num = dev->port,
	};

	memcpy(path.grh.dgid.raw, peer->gid, sizeof(peer->gid));
	/* Within an InfiniBand subnet the LID is enough. */
	path.is_global = dev->base.info.transport == RNIC_TRANSPORT_ROCE ||
			 (memcmp(peer->gid, dev->gid.raw, SUBNET_PREFIX_SIZE) != 0 &&
			  memcmp(peer->gid, no_prefix, SUBNET_PREFIX_SIZE) != 0);
	return path;
}
