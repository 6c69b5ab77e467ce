/* SPDX-License-Identifier: BSD-3-Clause
 * The control thread's part of a RoCE device: it polls the queues that no owner polls, watches the
 * link, and handles the frames of neighbours and of QP1.
 */

#include <sys/eventfd.h>
#include <unistd.h>

#include <rte_ethdev.h>

#include "base/addr.h"
#include "roce.h"

/*
 * After a frame the port is polled soon, and then a quarter later each time. If the interval
 * doubled, a late answer would be seen as late again, and two sleeping ends would keep each other
 * slow.
 */
#define BUSY_POLL_NS (16 * RNIC_NS_PER_US)
#define IDLE_POLL_NS RNIC_NS_PER_MS
/* While owners poll every queue, a look would only interrupt them. */
#define ATTENDED_POLL_NS   (8 * RNIC_NS_PER_MS)
#define LINK_UP_CHECK_NS   (100 * RNIC_NS_PER_MS)
#define LINK_DOWN_CHECK_NS (5 * RNIC_NS_PER_MS)
#define CONTROL_RING       1024

void
roce_control_alert(struct roce_dev *dev)
{
	/* Release: the control thread, which clears the flag first, sees why it was set. */
	if (!__atomic_exchange_n(&dev->alerted, true, __ATOMIC_ACQ_REL))
		eventfd_write(dev->alarm.fd, 1);
}

static void
send_neighbour_frame(void *arg, const void *frame, size_t length)
{
	roce_tx_frame(arg, frame, length);
	roce_control_alert(arg);
}

void
roce_send_mad(void *arg, const struct rnic_ib_path *path, const uint8_t mad[RNIC_MAD_SIZE])
{
	uint8_t frame[RNIC_IB_FRAME_ROOM(RNIC_MAD_SIZE)];
	struct roce_dev *dev = arg;

	roce_tx_use_path(dev, path);
	roce_tx_frame(dev, frame, rnic_mad_frame_build(frame, path, dev->mad_psn++, mad));
	roce_control_alert(dev);
}

static enum eng_roce_drop
take_mad(struct roce_dev *dev, const struct rnic_ib_packet *packet)
{
	const void *mad = rnic_mad_frame_payload(packet);
	struct rnic_ib_path from;

	if (!rnic_ib_verify(packet))
		return ENG_ROCE_DROP_CHECKSUM;
	if (!mad)
		return ENG_ROCE_DROP_MALFORMED;
	rnic_ib_return_path(packet, &from);
	return rnic_ibcm_input(dev->cm, &from, mad, RNIC_MAD_SIZE) ? ENG_ROCE_DROPS
								   : ENG_ROCE_DROP_OPCODE;
}

static void
take_frame(struct roce_dev *dev, struct rte_mbuf *mbuf)
{
	void *frame = rte_pktmbuf_mtod(mbuf, void *);
	struct rnic_ib_packet packet;
	enum eng_roce_drop reason;
	struct rnic_arp arp;

	if (rnic_arp_parse(frame, mbuf->data_len, &arp)) {
		/* A reply may answer a request of the application's. */
		if (!rnic_neigh_input(dev->neigh, frame, mbuf->data_len) || arp.is_reply) {
			roce_pass_to_application(dev, mbuf);
			return;
		}
	} else if (rnic_roce_parse(frame, mbuf->data_len, &packet) == RNIC_IB_PARSED &&
		   (reason = take_mad(dev, &packet)) != ENG_ROCE_DROPS) {
		roce_count(&dev->drops[reason], 1);
	}
	rte_pktmbuf_free(mbuf);
}

static void
take_frames(struct roce_dev *dev)
{
	void *mbuf;

	/* No more than are there now, or a flood would keep the thread here. */
	for (unsigned int left = rte_ring_count(dev->control_ring);
	     left && rte_ring_dequeue(dev->control_ring, &mbuf) == 0; left--)
		take_frame(dev, mbuf);
}

static bool
read_link(const struct roce_dev *dev, uint32_t *mbit)
{
	struct rte_eth_link link;

	if (rte_eth_link_get_nowait(dev->port.id, &link) != 0 || !link.link_status)
		return false;
	*mbit = link.link_speed == RTE_ETH_SPEED_NUM_UNKNOWN ? 0 : link.link_speed;
	return true;
}

static void
check_link(struct roce_dev *dev, uint64_t now)
{
	uint32_t mbit = 0;
	bool up = read_link(dev, &mbit);

	dev->next_link_check = now + (up ? LINK_UP_CHECK_NS : LINK_DOWN_CHECK_NS);
	if (up && !dev->announced)
		rnic_neigh_announce(dev->neigh);
	dev->announced = up;
	rnic_report_link(&dev->soft->dev, up, mbit);
}

/* Returns whether anything moved. */
static bool
poll_queues(struct roce_dev *dev)
{
	uint32_t unattended = 0;
	bool busy = false;

	for (unsigned int i = 0; i < dev->port.queue_count; i++) {
		struct roce_queue *queue = &dev->queues[i];

		roce_tx_retry(dev, queue);
		if (__atomic_exchange_n(&queue->attended, false, __ATOMIC_RELAXED))
			continue;
		unattended |= 1U << i;
		busy |= roce_steer_queue(dev, queue) > 0;
	}
	if (unattended != dev->unattended)
		__atomic_store_n(&dev->unattended, unattended, __ATOMIC_RELAXED);
	return busy;
}

static void
poll_timer_expired(struct rnic_timer *timer)
{
	struct roce_dev *dev = container_of(timer, struct roce_dev, poll_timer);
	bool busy = poll_queues(dev);
	uint64_t now = rnic_now_ns(), longest = dev->unattended ? IDLE_POLL_NS : ATTENDED_POLL_NS;

	if (now >= dev->next_link_check)
		check_link(dev, now);
	/* The inbox's owner may be waiting for our CPU, and the port keeps frames meanwhile. */
	if (__atomic_exchange_n(&dev->crowded, false, __ATOMIC_RELAXED)) {
		busy = false;
		dev->poll_interval = IDLE_POLL_NS;
	}
	dev->poll_interval =
		busy ? BUSY_POLL_NS : RTE_MIN(dev->poll_interval + dev->poll_interval / 4, longest);
	/* Not `now` itself, so that the loop gets to its descriptors in between. */
	rnic_loop_set_timer(dev->soft->dev.loop, timer, now + (busy ? 1 : dev->poll_interval));
}

static void
alarm_ready(struct rnic_watch *watch, uint32_t events __rte_unused)
{
	struct roce_dev *dev = container_of(watch, struct roce_dev, alarm);
	uint64_t soon = rnic_now_ns() + BUSY_POLL_NS;
	eventfd_t count;

	eventfd_read(watch->fd, &count);
	/* Acquire: pairs with roce_control_alert(). */
	if (__atomic_exchange_n(&dev->alerted, false, __ATOMIC_ACQ_REL)) {
		take_frames(dev);
		roce_tell_peers(dev);
	}
	dev->poll_interval = BUSY_POLL_NS;
	if (soon < dev->poll_timer.deadline)
		rnic_loop_set_timer(dev->soft->dev.loop, &dev->poll_timer, soon);
}

int
roce_control_init(struct roce_dev *dev)
{
	struct rnic_dev *handle = &dev->soft->dev;
	struct rnic_cm_clock clock = {.loop = handle->loop};
	struct rnic_neigh_conf neigh = {dev->net, {0}, clock, send_neighbour_frame, dev};
	int ret;

	memcpy(neigh.mac, dev->port.mac, RNIC_MAC_SIZE);
	dev->control_ring = roce_ring_create(CONTROL_RING, RING_F_SC_DEQ);
	if (!dev->control_ring)
		return -ENOMEM;
	dev->alarm = (struct rnic_watch){eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), alarm_ready};
	if (dev->alarm.fd < 0)
		return RNIC_FAIL(errno, "%s: cannot make an eventfd: %m", handle->info.name);
	ret = rnic_loop_add(handle->loop, &dev->alarm, EPOLLIN)
		      ?: rnic_neigh_create(&neigh, &dev->neigh)
		      ?: rnic_ibcm_create(&(struct rnic_ibcm_conf){&roce_cm_ops, dev, clock, dev->neigh,
								   dev->path, handle->info.mtu},
					  &dev->cm);
	if (ret < 0)
		return ret;
	handle->info.link_up = read_link(dev, &handle->info.link_mbit);
	dev->poll_interval = BUSY_POLL_NS;
	dev->poll_timer.expired = poll_timer_expired;
	rnic_loop_set_timer(handle->loop, &dev->poll_timer, 0);
	return 0;
}

void
roce_control_fini(struct roce_dev *dev)
{
	struct rnic_loop *loop = dev->soft->dev.loop;

	rnic_ibcm_linger(dev->cm, &dev->soft->dev);
	rnic_loop_cancel_timer(loop, &dev->poll_timer);
	rnic_ibcm_destroy(dev->cm);
	rnic_neigh_destroy(dev->neigh);
	if (dev->alarm.fd >= 0) {
		rnic_loop_remove(loop, &dev->alarm);
		close(dev->alarm.fd);
	}
	roce_ring_destroy(dev->control_ring);
}
