/* SPDX-License-Identifier: BSD-3-Clause */

/**
 * @file
 * Sending from and receiving into DPDK's mbufs, chains too, with no copy.
 *
 * A request that these functions make carries its mbuf as its `id` and is signalled, so each mbuf
 * comes back in exactly one completion. rnic_mbuf_from_wc() hands it over again.
 */

#ifndef RNIC_MBUF_H
#define RNIC_MBUF_H

#include <rnic.h>

#ifdef __cplusplus
extern "C" {
#endif

#define RNIC_MBUF_MAX_SEGS 32 /**< No longer chain is posted, whatever the QP allows. */

struct rte_mbuf;
struct rte_mempool;
struct rnic_mempool; /**< The regions that cover a mempool. */

/** Registers all of a populated mempool, with bits of enum rnic_access besides local writing. */
int rnic_mempool_reg(struct rnic_pd *pd, struct rte_mempool *mempool, unsigned int access,
		     struct rnic_mempool **pool);

/** On failure, what is left stays registered and the call may be repeated. */
int rnic_mempool_dereg(struct rnic_mempool *pool);

/** The region that holds the `length` bytes at `addr`, or NULL. */
const struct rnic_mr *rnic_mempool_mr(const struct rnic_mempool *pool, const void *addr,
				      uint32_t length);

/**
 * Makes a chain's data the buffers of a filled request, such as a WRITE, and signals it.
 *
 * @param sges Room for one entry per segment. It is read until the request is posted.
 * @return 0, or -EINVAL for a segment whose data is outside the pool.
 */
int rnic_wr_set_mbuf(struct rnic_wr *wr, const struct rnic_mempool *pool, struct rte_mbuf *mbuf,
		     struct rnic_sge *sges);

/** Posts each chain as a SEND. @return As rnic_send_burst(). */
uint16_t rnic_mbuf_send_burst(struct rnic_qp *qp, const struct rnic_mempool *pool,
			      struct rte_mbuf *const *mbufs, uint16_t n);

/**
 * Posts each chain as a receive, which fills every segment from the start of its data to the end
 * of its buffer. On a UD QP the first RNIC_GRH_SIZE bytes are the header.
 *
 * @return As rnic_recv_burst().
 */
uint16_t rnic_mbuf_recv_burst(struct rnic_qp *qp, const struct rnic_mempool *pool,
			      struct rte_mbuf *const *mbufs, uint16_t n);

/**
 * The chain of a completion, which is the program's again to use or free. That of a receive has
 * the message's length, or none if it failed; the segments that it did not need are freed.
 */
struct rte_mbuf *rnic_mbuf_from_wc(const struct rnic_wc *wc);

#ifdef __cplusplus
}
#endif

#endif
