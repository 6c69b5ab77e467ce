/* SPDX-License-Identifier: BSD-3-Clause
 * Making, describing and destroying queue pairs.
 */

#include "preload.h"

static int
read_type(enum ibv_qp_type type, enum rnic_qp_type *out)
{
	switch (type) {
	case IBV_QPT_RC:
		*out = RNIC_QP_RC;
		return 0;
	case IBV_QPT_UC:
		*out = RNIC_QP_UC;
		return 0;
	case IBV_QPT_UD:
		*out = RNIC_QP_UD;
		return 0;
	default:
		return -EOPNOTSUPP;
	}
}

static int
start(struct qp *qp, struct ibv_pd *pub, const struct ibv_qp_init_attr *init)
{
	struct cq *send_cq = (struct cq *)init->send_cq, *recv_cq = (struct cq *)init->recv_cq;
	struct rnic_qp_conf conf = rnic_qp_defaults(NULL);
	struct srq *srq = (struct srq *)init->srq;
	struct owner *owner;
	struct rnic_pd *pd;
	int ret = read_type(init->qp_type, &conf.type) ?: pd_resolve(pub, &pd);

	if (ret < 0)
		return ret;
	if (!send_cq || !recv_cq)
		return -EINVAL;
	if (send_cq->object.inherited || recv_cq->object.inherited ||
	    (srq && srq->object.inherited))
		return -ENODEV;
	conf.cq = send_cq->cq;
	conf.recv_cq = recv_cq->cq;
	conf.srq = srq ? srq->srq : NULL;
	conf.send_depth = init->cap.max_send_wr ?: 1;
	conf.recv_depth = init->cap.max_recv_wr;
	conf.max_send_sge = init->cap.max_send_sge;
	conf.max_recv_sge = init->cap.max_recv_sge;
	conf.max_inline = AT_MOST(init->cap.max_inline_data, RNIC_AUTO - 1) ?: RNIC_AUTO;
	conf.context = qp;
	qp->owner = send_cq->owner;
	owner_join(qp->owner, recv_cq->owner);
	if (srq)
		owner_join(qp->owner, srq->owner);
	owner = owner_lock(qp->owner);
	ret = rnic_qp_create(pd, &conf, &qp->qp);
	if (ret == 0 && (ret = object_set_key(&qp->object, OBJECT_QP, rnic_qp_num(qp->qp))) < 0)
		rnic_qp_destroy(qp->qp);
	owner_unlock(owner);
	return ret;
}

/* An iWARP QP takes receives from the start. */
enum ibv_qp_state
qp_first_state(void)
{
	return process.info.transport == RNIC_TRANSPORT_IWARP ? IBV_QPS_INIT : IBV_QPS_RESET;
}

struct ibv_qp *
ibv_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *qp_init_attr)
{
	struct rnic_qp_info info = {sizeof(info)};
	struct qp *qp = calloc(1, sizeof(*qp));
	PROCESS_LOCKED;
	int ret = qp ? start(qp, pd, qp_init_attr) : -ENOMEM;

	if (ret < 0)
		return as_pointer(qp, ret);
	rnic_qp_info(qp->qp, &info);
	qp_init_attr->cap = (struct ibv_qp_cap){info.send_depth, info.recv_depth, info.max_send_sge,
						info.max_recv_sge, info.max_inline};
	qp->pub = (struct ibv_qp){pd->context,
				  qp_init_attr->qp_context,
				  pd,
				  qp_init_attr->send_cq,
				  qp_init_attr->recv_cq,
				  qp_init_attr->srq,
				  .qp_num = info.qp_num,
				  .state = qp_first_state(),
				  .qp_type = qp_init_attr->qp_type,
				  .mutex = PTHREAD_MUTEX_INITIALIZER};
	qp->attr.cap = qp_init_attr->cap;
	qp->forced_flags = qp_init_attr->sq_sig_all ? RNIC_WR_SIGNALED : 0;
	object_add(&qp->object, OBJECT_QP, pd->context);
	return &qp->pub;
}

struct ibv_qp *
qp_create_ex(struct ibv_context *context __attribute__((unused)), struct ibv_qp_init_attr_ex *attr)
{
	const uint32_t known = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_CREATE_FLAGS |
			       IBV_QP_INIT_ATTR_MAX_TSO_HEADER | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
	bool extended = attr->comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
	struct ibv_qp *qp;
	int ret = 0;

	if (attr->comp_mask & ~known ||
	    (attr->comp_mask & IBV_QP_INIT_ATTR_CREATE_FLAGS && attr->create_flags) ||
	    (attr->comp_mask & IBV_QP_INIT_ATTR_MAX_TSO_HEADER && attr->max_tso_header) ||
	    (extended && attr->send_ops_flags & ~qp_extended_ops()))
		ret = -EOPNOTSUPP;
	else if (!(attr->comp_mask & IBV_QP_INIT_ATTR_PD))
		ret = -EINVAL;
	/* The extended attributes start with the plain ones. */
	qp = ret < 0 ? as_pointer(NULL, ret)
		     : ibv_create_qp(attr->pd, (struct ibv_qp_init_attr *)attr);
	if (qp && extended)
		qp_extend((struct qp *)qp);
	return qp;
}

struct qp *
qp_find(uint32_t qp_num)
{
	struct object *object = object_find(OBJECT_QP, qp_num);

	return object ? OUTER(object, struct qp, object) : NULL;
}

int
ibv_query_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask __attribute__((unused)),
	     struct ibv_qp_init_attr *init)
{
	struct qp *self = (struct qp *)qp;
	PROCESS_LOCKED;

	if (self->object.inherited)
		return as_errno(-ENODEV);
	if (rnic_qp_state(self->qp) == RNIC_QP_CLOSED)
		qp_set_state(self, IBV_QPS_ERR);
	*attr = self->attr;
	attr->qp_state = attr->cur_qp_state = qp->state;
	*init = (struct ibv_qp_init_attr){qp->qp_context,
					  qp->send_cq,
					  qp->recv_cq,
					  qp->srq,
					  self->attr.cap,
					  qp->qp_type,
					  self->forced_flags != 0};
	return 0;
}

/* Cards promise no order within a message, so nor do we. */
int
ibv_query_qp_data_in_order(struct ibv_qp *qp __attribute__((unused)),
			   enum ibv_wr_opcode opcode __attribute__((unused)),
			   uint32_t flags __attribute__((unused)))
{
	return 0;
}

void
qp_forget_work(struct qp *qp)
{
	cm_forget_qp(qp);
	cq_forget_qp((struct cq *)qp->pub.send_cq, qp);
	cq_forget_qp((struct cq *)qp->pub.recv_cq, qp);
	async_withdraw(&qp->object, &qp->error);
	async_withdraw(&qp->object, &qp->last_wqe);
}

int
ibv_destroy_qp(struct ibv_qp *qp)
{
	struct qp *self = (struct qp *)qp;

	process_lock();
	if (!self->object.inherited) {
		struct owner *owner = owner_lock(self->owner);

		qp_forget_work(self);
		rnic_qp_destroy(self->qp);
		owner_unlock(owner);
	}
	cm_forget_qp(self);
	object_remove(&self->object);
	process_unlock();
	free(self->batch.records);
	object_free(&self->object, self);
	return 0;
}
