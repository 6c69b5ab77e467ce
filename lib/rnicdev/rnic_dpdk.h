/* SPDX-License-Identifier: BSD-3-Clause */

/**
 * @file
 * Sharing the DPDK port of a `link=roce` device.
 *
 * The device polls the port. It keeps RoCEv2 frames for its own address, and the ARP requests and
 * neighbour solicitations that it has answered. Every other frame waits for rnic_eth_rx_burst(), up
 * to 511 of them. While the device is open, use these functions in place of rte_eth_rx_burst() and
 * rte_eth_tx_burst().
 *
 * If the program has configured and started the port before it opens the device, the device uses
 * the port's queues as they are, and leaves it running. Otherwise it starts the port, and stops it
 * unless it is a memif.
 *
 * Any thread may call these at any time. On other devices they fail with ENOTSUP.
 */

#ifndef RNIC_DPDK_H
#define RNIC_DPDK_H

#include <rnic.h>

#ifdef __cplusplus
extern "C" {
#endif

struct rte_mbuf;

/** @return The id of the device's port, or a negative errno. */
int rnic_eth_port(struct rnic_dev *dev);

/** Takes up to `n` frames that are not the device's, oldest first. @return How many it took. */
uint16_t rnic_eth_rx_burst(struct rnic_dev *dev, struct rte_mbuf **mbufs, uint16_t n);

/** Sends up to `n` frames. @return How many the port took; the rest stay the caller's. */
uint16_t rnic_eth_tx_burst(struct rnic_dev *dev, struct rte_mbuf **mbufs, uint16_t n);

#ifdef __cplusplus
}
#endif

#endif
