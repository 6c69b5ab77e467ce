/* SPDX-License-Identifier: BSD-3-Clause
 * Posting: lists of requests become bursts.
 */

#include <endian.h>
#include <unistd.h>

#include "preload.h"

#define SEND_FLAGS (IBV_SEND_FENCE | IBV_SEND_SIGNALED | IBV_SEND_SOLICITED | IBV_SEND_INLINE)
#define OWN_QKEY   0x80000000U /* in a request: use the QP's (InfiniBand C10-15) */
#define NAP_US     50

_Static_assert(SEND_FLAGS == (RNIC_WR_FENCE | RNIC_WR_SIGNALED | RNIC_WR_SOLICITED |
			      RNIC_WR_INLINE) &&
		       (int)RNIC_OP_FETCH_ADD == IBV_WR_ATOMIC_FETCH_AND_ADD &&
		       sizeof(struct rnic_sge) == sizeof(struct ibv_sge),
	       "rnic lays these out as verbs does");
_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ &&
		       offsetof(struct rnic_wr, flags) == offsetof(struct rnic_wr, opcode) + 1 &&
		       offsetof(struct rnic_wr, imm) == offsetof(struct rnic_wr, opcode) + 4,
	       "the conversions below pack members into words");

static inline enum ibv_qp_state
state_of(const struct qp *qp)
{
	return __atomic_load_n(&qp->pub.state, __ATOMIC_RELAXED);
}

static inline int
may_send(const struct qp *qp)
{
	return state_of(qp) < IBV_QPS_RTS ? -EINVAL : object_usable(&qp->object);
}

/*
 * A load that spans several recent stores waits until they have all left the CPU, behind the last
 * message's. So a request is read member by member, as the program wrote it, and written in the
 * largest pieces that a driver reads.
 */
typedef uint64_t two_words __attribute__((vector_size(16)));

#define MEMBER(place) __atomic_load_n(&(place), __ATOMIC_RELAXED) /* never merged with another */

/* Returns the list's length as rnic counts it. A wrong count gives one that no device takes. */
static inline uint16_t
convert_list(const struct ibv_sge *list, int count, struct rnic_sge *sge)
{
	two_words words = {(uintptr_t)list};

	if (count == 1)
		words = (two_words){MEMBER(list->addr),
				    MEMBER(list->length) | (uint64_t)MEMBER(list->lkey) << 32};
	memcpy(sge, &words, sizeof(*sge));
	return count == 1 ? 0 : AT_MOST((unsigned int)count, UINT16_MAX);
}

static inline void
convert_send(const struct qp *qp, const struct ibv_send_wr *from, struct rnic_wr *to)
{
	uint64_t flags = (from->send_flags & SEND_FLAGS) | qp->forced_flags;
	uint64_t list_len = convert_list(from->sg_list, from->num_sge, &to->sge), head;

	to->id = from->wr_id;
	to->remote_addr = from->wr.rdma.remote_addr;
	to->rkey = from->wr.rdma.rkey;
	if (qp->pub.qp_type == IBV_QPT_UD) {
		uint32_t qkey = from->wr.ud.remote_qkey;

		rnic_wr_set_ud(to, from->wr.ud.ah ? ((struct ah *)from->wr.ud.ah)->ah : NULL,
			       from->wr.ud.remote_qpn, qkey & OWN_QKEY ? qp->attr.qkey : qkey);
	} else if (from->opcode >= IBV_WR_RDMA_READ) {
		flags &= ~RNIC_WR_INLINE;
		if (from->opcode != IBV_WR_RDMA_READ)
			to->rkey = from->wr.atomic.rkey;
		to->compare_add = MEMBER(from->wr.atomic.compare_add);
		to->swap = from->wr.atomic.swap;
	}
	head = from->opcode | flags << 8 | list_len << 16 | (uint64_t)be32toh(from->imm_data) << 32;
	memcpy((char *)to + offsetof(struct rnic_wr, opcode), &head, sizeof(head));
}

/* Where verbs differs: a QP in error takes requests, and flushes them behind what it held. */
static int
flush(struct qp *qp, struct ibv_cq *cq, uint64_t wr_id, enum ibv_wc_opcode opcode)
{
	struct ibv_wc wc = {wr_id, IBV_WC_WR_FLUSH_ERR, opcode, .qp_num = qp->pub.qp_num};

	rnic_qp_drain(qp->qp);
	return cq_append((struct cq *)cq, &wc);
}

/*
 * Deals with a send that rnic refused. Returns 1 if it is done with, or 0 to try it again: verbs
 * lets a QP send once it has accepted, which is just before rnic has made the connection.
 */
static int
refused_send(struct qp *qp, uint64_t wr_id, int error)
{
	if (error != ENOTCONN)
		return error == ENOSPC ? -ENOMEM : -error;
	if (rnic_qp_state(qp->qp) == RNIC_QP_IDLE)
		return -EINVAL;
	if (rnic_qp_state(qp->qp) == RNIC_QP_CLOSED || state_of(qp) == IBV_QPS_ERR)
		return flush(qp, qp->pub.send_cq, wr_id, IBV_WC_SEND) ?: 1;
	/* The connection's own timeout ends this. */
	usleep(NAP_US);
	return 0;
}

/* Posts up to the first request that is not for the wire, and moves `*next` past what it took. */
static inline __attribute__((always_inline)) int
post_plain(struct qp *qp, struct ibv_send_wr **next)
{
	struct rnic_wr batch[BATCH];

	while (*next && (*next)->opcode <= IBV_WR_ATOMIC_FETCH_AND_ADD) {
		struct ibv_send_wr *wr = *next;
		uint16_t count = 0, taken;
		int ret;

		for (; wr && count < BATCH && wr->opcode <= IBV_WR_ATOMIC_FETCH_AND_ADD;
		     wr = wr->next)
			convert_send(qp, wr, &batch[count++]);
		taken = rnic_send_burst(qp->qp, batch, count);
		if (taken == count) {
			*next = wr;
			continue;
		}
		ret = refused_send(qp, batch[taken].id, errno);
		for (taken += ret > 0; taken > 0 && *next; taken--)
			*next = (*next)->next;
		if (ret < 0)
			return ret;
	}
	return 0;
}

static int
post_stand_in(struct qp *qp, const struct ibv_send_wr *wr)
{
	struct stand_in *stand_in = malloc(sizeof(*stand_in));
	struct owner *owner;
	struct rnic_wr empty;
	int ret = 0;

	if (!stand_in)
		return -ENOMEM;
	*stand_in = (struct stand_in){
		.qp = qp,
		.wr_id = wr->wr_id,
		.opcode = wr->opcode == IBV_WR_BIND_MW ? IBV_WC_BIND_MW : IBV_WC_LOCAL_INV,
		.signaled = (wr->send_flags | qp->forced_flags) & IBV_SEND_SIGNALED,
	};
	rnic_prep_write(&empty, (uintptr_t)stand_in, rnic_buf(NULL, NULL, 0), 0, 0,
			RNIC_WR_SIGNALED);
	owner = owner_lock(qp->owner);
	while (ret == 0 && rnic_send_burst(qp->qp, &empty, 1) == 0)
		ret = refused_send(qp, wr->wr_id, errno);
	if (ret == 0)
		LIST_INSERT_HEAD(&((struct cq *)qp->pub.send_cq)->stand_ins, stand_in, link);
	else
		free(stand_in);
	owner_unlock(owner);
	return AT_MOST(ret, 0);
}

static int
post_local(struct qp *qp, const struct ibv_send_wr *wr)
{
	if (wr->opcode != IBV_WR_BIND_MW && wr->opcode != IBV_WR_LOCAL_INV)
		return -EOPNOTSUPP;
	if (qp->pub.qp_type == IBV_QPT_UD)
		return -EINVAL;
	return window_run(qp, wr) ?: post_stand_in(qp, wr);
}

int
post_send(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad)
{
	struct qp *self = (struct qp *)qp;
	int ret = may_send(self);

	while (ret == 0 && wr) {
		struct owner *owner = owner_lock(self->owner);

		ret = post_plain(self, &wr);
		owner_unlock(owner);
		if (ret == 0 && wr && (ret = post_local(self, wr)) == 0)
			wr = wr->next;
	}
	if (ret < 0)
		*bad = wr;
	return as_errno(ret);
}

/* With the owner's lock. Says why the device would stop somewhere in the list. */
static int
check_whole(struct qp *qp, const struct ibv_send_wr *list, uint32_t count)
{
	enum rnic_qp_state state = rnic_qp_state(qp->qp);
	struct rnic_wr wr;

	if (state == RNIC_QP_CLOSED)
		return 0;
	if (count > rnic_qp_send_space(qp->qp))
		return -ENOMEM;
	for (; list; list = list->next) {
		if (list->opcode > IBV_WR_ATOMIC_FETCH_AND_ADD) {
			if (qp->pub.qp_type == IBV_QPT_UD)
				return -EINVAL;
			continue;
		}
		convert_send(qp, list, &wr);
		/* Until the connection is made, the device does not know whether it may READ. */
		if (state != RNIC_QP_CONNECTED && wr.opcode >= RNIC_OP_READ)
			continue;
		if (rnic_wr_explain(qp->qp, &wr))
			return -EINVAL;
	}
	return 0;
}

/* Too late to refuse it, so as on a card it fails, and takes the QP with it. */
static void
fail_posted(struct qp *qp, const struct ibv_send_wr *wr)
{
	struct ibv_wc wc = {
		wr->wr_id, wr->opcode == IBV_WR_BIND_MW ? IBV_WC_MW_BIND_ERR : IBV_WC_LOC_QP_OP_ERR,
		.qp_num = qp->pub.qp_num};
	struct owner *owner = owner_lock(qp->owner);

	rnic_qp_drain(qp->qp);
	cq_append((struct cq *)qp->pub.send_cq, &wc);
	owner_unlock(owner);
}

int
post_send_whole(struct qp *qp, struct ibv_send_wr *list, uint32_t count)
{
	int ret = may_send(qp);
	struct ibv_send_wr *rest = list, *bad = list;
	struct owner *owner;

	if (ret < 0)
		return -ret;
	owner = owner_lock(qp->owner);
	ret = (count > 1 ? check_whole(qp, list, count) : 0) ?: post_plain(qp, &rest);
	owner_unlock(owner);
	if (ret < 0 && rest == list)
		return -ret;
	/* What is left starts with a window's request, which is judged only when its turn comes. */
	for (; rest && (ret = post_send(&qp->pub, rest, &bad)) != 0; rest = bad->next) {
		if (bad == list)
			return ret;
		fail_posted(qp, bad);
	}
	return 0;
}

/* To a QP, or else to an SRQ. */
static inline __attribute__((always_inline)) int
post_receives(struct qp *qp, struct srq *srq, struct ibv_recv_wr **next)
{
	struct rnic_recv_wr batch[BATCH];

	while (*next) {
		struct ibv_recv_wr *wr = *next;
		uint16_t count = 0, taken;
		int ret;

		for (; wr && count < BATCH; wr = wr->next, count++) {
			batch[count].id = wr->wr_id;
			batch[count].list_len =
				convert_list(wr->sg_list, wr->num_sge, &batch[count].sge);
		}
		taken = qp ? rnic_recv_burst(qp->qp, batch, count)
			   : rnic_srq_recv_burst(srq->srq, batch, count);
		if (taken == count) {
			*next = wr;
			continue;
		}
		if (qp && errno == ENOTCONN)
			ret = flush(qp, qp->pub.recv_cq, batch[taken].id, IBV_WC_RECV);
		else
			ret = errno == ENOSPC ? -ENOMEM : -errno;
		for (taken += ret == 0; taken > 0 && *next; taken--)
			*next = (*next)->next;
		if (ret < 0)
			return ret;
	}
	return 0;
}

int
post_recv(struct ibv_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad)
{
	struct qp *self = (struct qp *)qp;
	int ret = state_of(self) == IBV_QPS_RESET ? -EINVAL : object_usable(&self->object);

	if (ret == 0) {
		struct owner *owner = owner_lock(self->owner);

		ret = post_receives(self, NULL, &wr);
		owner_unlock(owner);
	}
	if (ret < 0)
		*bad = wr;
	return as_errno(ret);
}

int
post_srq_recv(struct ibv_srq *srq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad)
{
	struct srq *self = (struct srq *)srq;
	int ret = object_usable(&self->object);

	if (ret == 0) {
		struct owner *owner = owner_lock(self->owner);

		ret = post_receives(NULL, self, &wr);
		owner_unlock(owner);
	}
	if (ret < 0)
		*bad = wr;
	return as_errno(ret);
}
