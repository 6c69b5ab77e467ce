/* SPDX-License-Identifier: BSD-3-Clause
 * Giving frames to the port.
 *
 * What a full queue refuses waits in a backlog, and QPs build no more data until that has gone. So
 * a port that is merely slower than we are loses nothing. One that takes nothing for a long time
 * counts as a wire that drops everything, so that the transport's own timeouts can run.
 */

#include <rte_ethdev.h>

#include "base/addr.h"
#include "roce.h"

#define STALL_NS (500 * RNIC_NS_PER_MS)

static unsigned int
backlog_size(const struct roce_queue *queue)
{
	return __atomic_load_n(&queue->backlog_count, __ATOMIC_RELAXED);
}

static void
drop(struct roce_dev *dev, struct rte_mbuf **mbufs, unsigned int count)
{
	roce_count(&dev->losses[ROCE_TX_STALLED], count);
	rte_pktmbuf_free_bulk(mbufs, count);
}

/* With the queue's lock, here and below. */
static uint16_t
offer(struct roce_dev *dev, struct roce_queue *queue, struct rte_mbuf **mbufs, uint16_t count)
{
	uint16_t sent = unlikely(queue->tx_paused)
				? 0
				: rte_eth_tx_burst(dev->port.id, queue->id, mbufs, count);

	if (likely(sent))
		queue->stalled_since = 0;
	else if (queue->stalled_since == 0)
		queue->stalled_since = rnic_now_ns();
	return sent;
}

static bool
offer_backlog(struct roce_dev *dev, struct roce_queue *queue)
{
	uint16_t count = queue->backlog_count, sent;

	if (likely(count == 0))
		return true;
	sent = offer(dev, queue, queue->backlog, count);
	if (sent == 0 && rnic_now_ns() - queue->stalled_since > STALL_NS) {
		drop(dev, queue->backlog, count);
		sent = count;
	}
	memmove(queue->backlog, queue->backlog + sent, (count - sent) * sizeof(struct rte_mbuf *));
	__atomic_store_n(&queue->backlog_count, count - sent, __ATOMIC_RELAXED);
	return sent == count;
}

static __rte_noinline void
keep(struct roce_dev *dev, struct roce_queue *queue, struct rte_mbuf **mbufs, unsigned int count)
{
	unsigned int kept = RTE_MIN(count, (unsigned int)(ROCE_BACKLOG - queue->backlog_count));

	memcpy(queue->backlog + queue->backlog_count, mbufs, kept * sizeof(struct rte_mbuf *));
	__atomic_store_n(&queue->backlog_count, queue->backlog_count + kept, __ATOMIC_RELAXED);
	drop(dev, mbufs + kept, count - kept);
}

/* Returns how many frames are left for the port. */
static __rte_noinline unsigned int
loop_back(struct roce_dev *dev, struct rte_mbuf **mbufs, unsigned int count)
{
	unsigned int left = 0;

	for (unsigned int i = 0; i < count; i++)
		if (!roce_loop_back(dev, mbufs[i]))
			mbufs[left++] = mbufs[i];
	return left;
}

static void
send_mbufs(struct roce_dev *dev, struct roce_queue *queue, struct rte_mbuf **mbufs,
	   unsigned int count)
{
	uint16_t sent = 0;

	if (unlikely(__atomic_load_n(&dev->loopback, __ATOMIC_RELAXED)))
		count = loop_back(dev, mbufs, count);
	if (count == 0)
		return;
	roce_lock(&queue->tx_lock);
	if (offer_backlog(dev, queue))
		sent = offer(dev, queue, mbufs, (uint16_t)count);
	if (unlikely(sent < count))
		keep(dev, queue, mbufs + sent, count - sent);
	rte_spinlock_unlock(&queue->tx_lock);
}

bool
roce_tx_retry(struct roce_dev *dev, struct roce_queue *queue)
{
	bool empty;

	if (likely(backlog_size(queue) == 0))
		return true;
	roce_lock(&queue->tx_lock);
	empty = offer_backlog(dev, queue);
	rte_spinlock_unlock(&queue->tx_lock);
	return empty;
}

/* The mbufs are taken raw, since those that stay unused need not be touched. */
static unsigned int
reserve(struct eng_roce_port *port, bool urgent)
{
	struct roce_cq *cq = container_of(port, struct roce_cq, port);

	/* An acknowledgement that waits costs far less than one that is dropped. */
	if (!roce_tx_retry(cq->dev, cq->queue) &&
	    (!urgent || backlog_size(cq->queue) > ROCE_BACKLOG - ENG_ROCE_BURST))
		return 0;
	if (unlikely(rte_mempool_get_bulk(cq->dev->port.pool, port->buffers, ENG_ROCE_BURST) != 0))
		return 0;
	return ENG_ROCE_BURST;
}

static void
transmit(struct eng_roce_port *port)
{
	struct roce_cq *cq = container_of(port, struct roce_cq, port);
	struct rte_mbuf *mbufs[ENG_ROCE_BURST];
	unsigned int count = port->count;

	for (unsigned int i = 0; i < count; i++) {
		struct rte_mbuf *mbuf = mbufs[i] = port->buffers[i];

		/* An mbuf in a pool is one segment, with one reference. */
		mbuf->data_off = RTE_PKTMBUF_HEADROOM;
		mbuf->ol_flags = 0;
		mbuf->pkt_len = mbuf->data_len = port->out[i].length;
	}
	send_mbufs(cq->dev, cq->queue, mbufs, count);
	if (count < port->room)
		rte_mempool_put_bulk(cq->dev->port.pool, port->buffers + count, port->room - count);
	cq->was_busy = true;
}

void
roce_tx_init(struct roce_cq *cq)
{
	eng_roce_port_init(&cq->port, &cq->soft.worker);
	cq->port.reserve = reserve;
	cq->port.transmit = transmit;
	cq->port.clock = rnic_now_ns;
	cq->port.headroom = sizeof(struct rte_mbuf) + RTE_PKTMBUF_HEADROOM;
	cq->port.ah_offset = offsetof(struct roce_ah, template);
}

void
roce_tx_frame(struct roce_dev *dev, const void *frame, size_t length)
{
	struct rte_mbuf *mbuf = rte_pktmbuf_alloc(dev->port.pool);

	if (!mbuf) {
		roce_count(&dev->losses[ROCE_TX_NO_MBUF], 1);
		return;
	}
	memcpy(rte_pktmbuf_mtod(mbuf, void *), frame, length);
	mbuf->pkt_len = mbuf->data_len = (uint16_t)length;
	send_mbufs(dev, &dev->queues[0], &mbuf, 1);
}

uint16_t
roce_tx_shared(struct roce_dev *dev, struct rte_mbuf **mbufs, uint16_t n)
{
	struct roce_queue *queue = &dev->queues[rte_lcore_id() % dev->port.queue_count];

	roce_lock(&queue->tx_lock);
	offer_backlog(dev, queue);
	n = n ? offer(dev, queue, mbufs, n) : 0;
	rte_spinlock_unlock(&queue->tx_lock);
	return n;
}

void
roce_tx_use_path(struct roce_dev *dev, const struct rnic_ib_path *path)
{
	if (rnic_addr_same_ip(&path->dst, &dev->net.ip))
		__atomic_store_n(&dev->loopback, true, __ATOMIC_RELAXED);
}
