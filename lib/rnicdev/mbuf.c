/* SPDX-License-Identifier: BSD-3-Clause
 * Requests on mbufs.
 */

#include <rte_mbuf.h>

#include "internal.h"
#include "rnic_mbuf.h"

#define BATCH      32
#define BATCH_SGES (4 * RNIC_MBUF_MAX_SEGS)

static inline uint32_t
room(const struct rte_mbuf *segment)
{
	return segment->buf_len - segment->data_off;
}

/* Lists each segment's data, or for a receive its room. Returns how many, or -EINVAL. */
static inline int
list_segments(const struct rnic_mempool *pool, const struct rte_mbuf *mbuf, bool receive,
	      struct rnic_sge *sges)
{
	int most = RTE_MIN(mbuf->nb_segs, RNIC_MBUF_MAX_SEGS), count = 0;

	for (; mbuf && count < most; mbuf = mbuf->next) {
		void *data = rte_pktmbuf_mtod(mbuf, void *);
		uint32_t length = receive ? room(mbuf) : mbuf->data_len;
		const struct rnic_mr *mr = rnic_mempool_mr(pool, data, length);

		if (unlikely(!mr))
			return RNIC_FAIL(EINVAL,
					 "an mbuf of %s has data outside the registered pool",
					 mbuf->pool->name);
		sges[count++] = rnic_buf(mr, data, length);
	}
	if (unlikely(mbuf))
		return RNIC_FAIL(EINVAL, "an mbuf chain has more than %d segments", most);
	return count;
}

int
rnic_wr_set_mbuf(struct rnic_wr *wr, const struct rnic_mempool *pool, struct rte_mbuf *mbuf,
		 struct rnic_sge *sges)
{
	int count = list_segments(pool, mbuf, false, sges);

	if (count < 0)
		return count;
	wr->id = (uintptr_t)mbuf;
	wr->flags |= RNIC_WR_SIGNALED;
	wr->sge = sges[0];
	wr->list_len = 0;
	if (count > 1)
		rnic_wr_set_list(wr, sges, count);
	return 0;
}

static inline int
prep_recv(struct rnic_recv_wr *wr, const struct rnic_mempool *pool, struct rte_mbuf *mbuf,
	  struct rnic_sge *sges)
{
	int count = list_segments(pool, mbuf, true, sges);

	if (count < 0)
		return count;
	rnic_prep_recv(wr, (uintptr_t)mbuf, sges[0]);
	if (count > 1)
		rnic_recv_wr_set_list(wr, sges, count);
	return 0;
}

static __rte_always_inline uint16_t
post(struct rnic_qp *qp, const struct rnic_mempool *pool, struct rte_mbuf *const *mbufs, uint16_t n,
     bool receive)
{
	struct rnic_recv_wr recvs[BATCH];
	struct rnic_sge sges[BATCH_SGES];
	struct rnic_wr sends[BATCH];
	uint16_t taken = 0;
	int ret = 0;

	while (taken < n && ret == 0) {
		uint16_t count = 0, used = 0, posted;

		while (taken + count < n && count < BATCH &&
		       used + RNIC_MBUF_MAX_SEGS <= BATCH_SGES) {
			struct rte_mbuf *mbuf = mbufs[taken + count];

			if (receive) {
				ret = prep_recv(&recvs[count], pool, mbuf, sges + used);
			} else {
				rnic_prep_send(&sends[count], 0, rnic_buf(NULL, NULL, 0), 0);
				ret = rnic_wr_set_mbuf(&sends[count], pool, mbuf, sges + used);
			}
			if (ret < 0)
				break;
			used += mbuf->nb_segs;
			count++;
		}
		posted = receive ? rnic_recv_burst(qp, recvs, count)
				 : rnic_send_burst(qp, sends, count);
		taken += posted;
		if (posted < count)
			return taken;
	}
	if (ret < 0)
		errno = -ret;
	return taken;
}

uint16_t
rnic_mbuf_send_burst(struct rnic_qp *qp, const struct rnic_mempool *pool,
		     struct rte_mbuf *const *mbufs, uint16_t n)
{
	return post(qp, pool, mbufs, n, false);
}

uint16_t
rnic_mbuf_recv_burst(struct rnic_qp *qp, const struct rnic_mempool *pool,
		     struct rte_mbuf *const *mbufs, uint16_t n)
{
	return post(qp, pool, mbufs, n, true);
}

struct rte_mbuf *
rnic_mbuf_from_wc(const struct rnic_wc *wc)
{
	struct rte_mbuf *head = (struct rte_mbuf *)(uintptr_t)wc->id, *last = head;
	/* A WRITE with immediate data takes a receive but puts nothing in it. */
	uint32_t left = wc->status == RNIC_STATUS_OK && wc->opcode == RNIC_OP_RECV ? wc->length : 0;

	if (wc->opcode < RNIC_OP_RECV)
		return head;
	head->pkt_len = left;
	for (head->nb_segs = 1; left > room(last) && last->next; head->nb_segs++) {
		last->data_len = room(last);
		left -= last->data_len;
		last = last->next;
	}
	last->data_len = left;
	while (last->next) {
		struct rte_mbuf *unused = last->next;

		last->next = unused->next;
		rte_pktmbuf_free_seg(unused);
	}
	return head;
}
