/* SPDX-License-Identifier: BSD-3-Clause
 * Taking frames from the port, and getting each to whoever may handle it.
 */

#include <stdlib.h>

#include <rte_bitops.h>
#include <rte_ethdev.h>

#include "base/addr.h"
#include "roce.h"
#include "wire/roce_fields.h"

/* While its inbox has frames, a CQ looks at the port only in one of so many polls. */
#define POLLS_PER_TURN 16

/* Frames for the QPs of one CQ. */
struct batch {
	unsigned int count;
	struct rte_mbuf *mbufs[ENG_ROCE_BURST];
	struct roce_qp *qps[ENG_ROCE_BURST]; /* not set for a packet that repeats */
	struct rnic_ib_packet packets[ENG_ROCE_BURST];
};

struct rte_ring *
roce_ring_create(unsigned int size, unsigned int flags)
{
	struct rte_ring *ring = aligned_alloc(RTE_CACHE_LINE_SIZE, rte_ring_get_memsize(size));

	if (ring && rte_ring_init(ring, "rnic", size, flags) == 0)
		return ring;
	free(ring);
	rnic_log_error(ENOMEM, "out of memory for a ring of %u frames", size);
	return NULL;
}

void
roce_ring_destroy(struct rte_ring *ring)
{
	void *mbuf;

	while (ring && rte_ring_dequeue(ring, &mbuf) == 0)
		rte_pktmbuf_free(mbuf);
	free(ring);
}

static void
discard(uint64_t *counter, struct rte_mbuf *mbuf)
{
	roce_count(counter, 1);
	rte_pktmbuf_free(mbuf);
}

void
roce_pass_to_application(struct roce_dev *dev, struct rte_mbuf *mbuf)
{
	if (rte_ring_enqueue(dev->application_ring, mbuf) != 0)
		discard(&dev->losses[ROCE_RX_APPLICATION_FULL], mbuf);
}

static void
pass_to_control(struct roce_dev *dev, struct rte_mbuf *mbuf)
{
	if (rte_ring_enqueue(dev->control_ring, mbuf) != 0)
		discard(&dev->losses[ROCE_RX_CONTROL_FULL], mbuf);
	else
		roce_control_alert(dev);
}

static void
pass_to_cq(struct roce_cq *cq, struct rte_mbuf **mbufs, unsigned int count)
{
	unsigned int room;

	for (unsigned int i = rte_ring_enqueue_burst(cq->inbox, (void **)mbufs, count, &room);
	     i < count; i++)
		discard(&cq->dev->losses[ROCE_RX_INBOX_FULL], mbufs[i]);
	/* One that has filled up all the same is not waited for. */
	if (unlikely(room < ROCE_INBOX / 2) && room)
		__atomic_store_n(&cq->dev->crowded, true, __ATOMIC_RELAXED);
	/* Orders the frames before the load below. Pairs with the fence in roce_sleep(). */
	rte_atomic_thread_fence(__ATOMIC_SEQ_CST);
	if (__atomic_load_n(&cq->sleeping, __ATOMIC_RELAXED) &&
	    __atomic_exchange_n(&cq->sleeping, false, __ATOMIC_RELAXED))
		soft_cq_kick(&cq->soft);
}

static inline bool
is_on_our_vlan(const struct roce_dev *dev, uint16_t tci)
{
	return (tci & RNIC_VLAN_ID_MASK) == dev->net.vlan;
}

static inline bool
is_for_us(const struct roce_dev *dev, const struct rnic_ib_packet *packet)
{
	const uint8_t *ip = packet->frame + packet->layout.network, *own = dev->net.ip.ip;
	bool tagged = packet->layout.network != RNIC_ETH_SIZE;

	if (memcmp(packet->frame, dev->port.mac, RNIC_MAC_SIZE) != 0 ||
	    !is_on_our_vlan(dev, tagged ? rnic_get_be16(packet->frame + RNIC_ETH_SIZE) : 0))
		return false;
	if (packet->layout.framing == RNIC_IB_OVER_IPV4)
		return dev->is_ipv4 && memcmp(ip + IPV4_DST, own + 12, sizeof(in_addr_t)) == 0;
	return !dev->is_ipv4 && memcmp(ip + IPV6_DST, own, sizeof(dev->net.ip.ip)) == 0;
}

static __rte_noinline void
pass_foreign(struct roce_dev *dev, struct rte_mbuf *mbuf)
{
	struct rnic_arp arp;

	if (rnic_arp_parse(rte_pktmbuf_mtod(mbuf, void *), mbuf->data_len, &arp) &&
	    is_on_our_vlan(dev, arp.eth.vlan_tci))
		pass_to_control(dev, mbuf);
	else
		roce_pass_to_application(dev, mbuf);
}

/* Returns the home of the QP that the frame is for; or NULL, having disposed of the frame. */
static __rte_always_inline struct roce_cq *
classify(struct roce_dev *dev, struct rte_mbuf *mbuf, struct rnic_ib_packet *packet)
{
	enum rnic_ib_verdict verdict;
	struct roce_cq *home;
	uint32_t num;

	/* If this fails, the frame's first segment looks cut short. */
	if (unlikely(mbuf->nb_segs > 1))
		rte_pktmbuf_linearize(mbuf);
	verdict = rnic_roce_parse(rte_pktmbuf_mtod(mbuf, void *), mbuf->data_len, packet);
	if (unlikely(verdict == RNIC_IB_FOREIGN || !is_for_us(dev, packet))) {
		pass_foreign(dev, mbuf);
		return NULL;
	}
	if (unlikely(verdict == RNIC_IB_MALFORMED)) {
		discard(&dev->drops[ENG_ROCE_DROP_MALFORMED], mbuf);
		return NULL;
	}
	num = rnic_ib_dest_qp(packet);
	/* Acquire: the CQ was made before the route to it. */
	home = num < ROCE_QP_NUMS ? __atomic_load_n(&dev->routes[num].home, __ATOMIC_ACQUIRE)
				  : NULL;
	if (likely(home != NULL))
		return home;
	if (num == RNIC_IB_QP_GSI)
		pass_to_control(dev, mbuf);
	else
		discard(&dev->drops[ENG_ROCE_DROP_NO_QP], mbuf);
	return NULL;
}

/* Leaves in `batch` those of its `count` mbufs that are for `self`, and passes the others on. */
static __rte_always_inline void
sort(struct roce_dev *dev, struct roce_cq *self, struct batch *batch, unsigned int count)
{
	struct rte_mbuf *run[ENG_ROCE_BURST];
	unsigned int kept = 0, run_length = 0;
	struct roce_cq *run_home = NULL;

	for (unsigned int i = 0; i < count; i++) {
		struct rte_mbuf *mbuf = batch->mbufs[i];
		struct rnic_ib_packet *packet = &batch->packets[kept];
		struct roce_cq *home;

		if (kept && rnic_roce_parse_repeat(packet - 1, rte_pktmbuf_mtod(mbuf, uint8_t *),
						   mbuf->data_len, packet)) {
			batch->mbufs[kept++] = mbuf;
			continue;
		}
		home = classify(dev, mbuf, packet);
		if (unlikely(!home))
			continue;
		if (likely(home == self)) {
			batch->qps[kept] = dev->routes[rnic_ib_dest_qp(packet)].qp;
			batch->mbufs[kept++] = mbuf;
			continue;
		}
		if (home != run_home && run_length) {
			pass_to_cq(run_home, run, run_length);
			run_length = 0;
		}
		run_home = home;
		run[run_length++] = mbuf;
	}
	if (run_length)
		pass_to_cq(run_home, run, run_length);
	batch->count = kept;
}

static void
handle(struct roce_cq *cq, struct batch *batch)
{
	rnic_ib_verify_burst(batch->packets, batch->count);
	for (unsigned int i = 0, end; i < batch->count; i = end) {
		struct roce_qp *qp = batch->qps[i];

		for (end = i + 1; end < batch->count && batch->packets[end].repeats;)
			end++;
		/* The peer's first packet may overtake its RTU, and the program may want to answer.
		 */
		if (eng_roce_input_run(&cq->port, &qp->link, &batch->packets[i], end - i) &&
		    unlikely(qp->unconfirmed)) {
			qp->unconfirmed = false;
			rnic_report_established(&qp->soft.qp, NULL);
		}
	}
	eng_roce_flush(&cq->port);
	rte_pktmbuf_free_bulk(batch->mbufs, batch->count);
}

/* `self` is NULL for a thread that only steers. */
static unsigned int
take_queue(struct roce_dev *dev, struct roce_queue *queue, struct roce_cq *self)
{
	struct batch batch;
	unsigned int count;

	if (!rte_spinlock_trylock(&queue->rx_lock))
		return 0;
	count = unlikely(queue->rx_paused)
			? 0
			: rte_eth_rx_burst(dev->port.id, queue->id, batch.mbufs, ENG_ROCE_BURST);
	/* What another thread has steered here came first. */
	if (count && self && !rte_ring_empty(self->inbox))
		self = NULL;
	sort(dev, self, &batch, count);
	rte_spinlock_unlock(&queue->rx_lock);
	if (batch.count)
		handle(self, &batch);
	return count;
}

static unsigned int
take_inbox(struct roce_cq *cq)
{
	struct batch batch;
	unsigned int count =
		rte_ring_sc_dequeue_burst(cq->inbox, (void **)batch.mbufs, ENG_ROCE_BURST, NULL);

	/* A QP may have gone since its frame was steered. */
	sort(cq->dev, cq, &batch, count);
	handle(cq, &batch);
	return count;
}

unsigned int
roce_steer_queue(struct roce_dev *dev, struct roce_queue *queue)
{
	return take_queue(dev, queue, NULL);
}

bool
roce_loop_back(struct roce_dev *dev, struct rte_mbuf *mbuf)
{
	struct rnic_ib_packet packet;
	struct roce_cq *home;

	if (rnic_roce_parse(rte_pktmbuf_mtod(mbuf, void *), mbuf->data_len, &packet) !=
		    RNIC_IB_PARSED ||
	    !is_for_us(dev, &packet))
		return false;
	home = classify(dev, mbuf, &packet);
	if (home)
		pass_to_cq(home, &mbuf, 1);
	return true;
}

void
roce_await_steering(struct roce_dev *dev)
{
	for (unsigned int i = 0; i < dev->port.queue_count; i++) {
		roce_lock(&dev->queues[i].rx_lock);
		rte_spinlock_unlock(&dev->queues[i].rx_lock);
	}
}

void
roce_catch_up(struct roce_cq *cq)
{
	struct roce_dev *dev = cq->dev;

	/* They may have come on another queue than the frame that asks for this. */
	for (unsigned int i = 0; i < dev->port.queue_count; i++)
		for (unsigned int taken = 0; taken < ENG_MAX_WINDOW; taken += ENG_ROCE_BURST)
			if (roce_steer_queue(dev, &dev->queues[i]) < ENG_ROCE_BURST)
				break;
	roce_await_steering(dev);
	for (int left = (int)rte_ring_count(cq->inbox); left > 0; left -= ENG_ROCE_BURST)
		take_inbox(cq);
}

unsigned int
roce_take_frames(struct roce_cq *cq)
{
	struct roce_dev *dev = cq->dev;
	struct roce_queue *queue = cq->queue;
	uint32_t others = __atomic_load_n(&dev->unattended, __ATOMIC_RELAXED) & ~(1U << queue->id);
	unsigned int count = 0;

	/* An inbox that others keep full is work enough, unless we fill it ourselves. */
	if (unlikely(!rte_ring_empty(cq->inbox))) {
		count = take_inbox(cq);
		if (!rte_ring_empty(cq->inbox) && cq->polls % POLLS_PER_TURN)
			return count;
	}
	if (!__atomic_load_n(&queue->attended, __ATOMIC_RELAXED) && !cq->soft.adopted)
		__atomic_store_n(&queue->attended, true, __ATOMIC_RELAXED);
	count += take_queue(dev, queue, cq);
	for (; unlikely(others); others &= others - 1)
		count += take_queue(dev, &dev->queues[rte_bsf32(others)], cq);
	return count;
}
