/* SPDX-License-Identifier: BSD-3-Clause
 * Endpoints, and the address handles that are made from them.
 */

#include <rte_ip.h>

#include "base/addr.h"
#include "internal.h"

#define GRH_SOURCE_OFFSET 8

int
rnic_qp_endpoint(struct rnic_qp *qp, struct rnic_endpoint *endpoint)
{
	struct rnic_dev *dev = qp->dev;
	int ret = qp->conf.type == RNIC_QP_UD ? 0 : rnic_check_cap(dev, RNIC_CAP_CONNECT_ENDPOINT);

	if (ret < 0)
		return ret;
	memset(endpoint, 0, sizeof(*endpoint));
	rnic_dev_lock(dev);
	endpoint->qp_num = qp->num;
	endpoint->psn = qp->psn;
	endpoint->mtu = dev->info.mtu;
	dev->ops->qp_endpoint(qp, endpoint);
	rnic_dev_unlock(dev);
	return 0;
}

/* RoCEv2 puts an IPv4 header in the last 20 bytes, and leaves the rest undefined (A17.4.5.2). */
static bool
read_ipv4_header(const void *grh, struct rte_ipv4_hdr *header)
{
	memcpy(header, RTE_PTR_ADD(grh, RNIC_GRH_SIZE - sizeof(*header)), sizeof(*header));
	if (header->version_ihl != RTE_IPV4_VHL_DEF)
		return false;
	return *(const uint8_t *)grh >> 4 != 6 || rte_raw_cksum(header, sizeof(*header)) == 0xffff;
}

void
rnic_endpoint_from_wc(const struct rnic_wc *wc, const void *grh, struct rnic_endpoint *sender)
{
	struct rte_ipv4_hdr header;

	memset(sender, 0, sizeof(*sender));
	sender->qp_num = wc->src_qp_num;
	sender->lid = (uint16_t)wc->src_lid;
	if (!(wc->flags & RNIC_WC_GRH) || !grh)
		return;
	if (read_ipv4_header(grh, &header))
		memcpy(sender->gid, rnic_addr_from_ipv4(header.src_addr, 0).ip,
		       sizeof(sender->gid));
	else
		memcpy(sender->gid, RTE_PTR_ADD(grh, GRH_SOURCE_OFFSET), sizeof(sender->gid));
}

int
rnic_ah_create(struct rnic_pd *pd, const struct rnic_endpoint *peer, struct rnic_ah **ah)
{
	struct rnic_dev *dev = pd->dev;
	struct rnic_ah *created;
	int ret = rnic_check_cap(dev, RNIC_CAP_UD);

	if (ret < 0)
		return ret;
	created = rnic_object_alloc(dev->ops->ah_size, sizeof(*created));
	if (!created)
		return -ENOMEM;
	created->pd = pd;
	created->peer = *peer;
	rnic_dev_lock(dev);
	ret = rnic_check_alive(dev) ?: dev->ops->ah_create(created);
	if (ret == 0) {
		TAILQ_INSERT_TAIL(&dev->ahs, created, link);
		pd->users++;
		*ah = created;
	} else {
		free(created);
	}
	rnic_dev_unlock(dev);
	return ret;
}

void
rnic_ah_release(struct rnic_ah *ah)
{
	struct rnic_dev *dev = ah->pd->dev;

	TAILQ_REMOVE(&dev->ahs, ah, link);
	if (dev->ops->ah_destroy)
		dev->ops->ah_destroy(ah);
	ah->pd->users--;
	free(ah);
}

int
rnic_ah_destroy(struct rnic_ah *ah)
{
	struct rnic_dev *dev = ah->pd->dev;

	rnic_dev_lock(dev);
	rnic_ah_release(ah);
	rnic_dev_unlock(dev);
	return 0;
}
