/* SPDX-License-Identifier: BSD-3-Clause */

#include "verbs_pair.h"

#include <poll.h>

#include "check.h"

#define RIGHTS (IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE)

static void
make_end(struct pair *pair, struct end *end)
{
	struct ibv_qp_init_attr_ex init = {
		.cap = {PAIR_DEPTH, PAIR_DEPTH, 1, 1, 8},
		.qp_type = IBV_QPT_RC,
		.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
		.pd = pair->mr->pd,
		.send_ops_flags = IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_RDMA_WRITE |
				  IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD | IBV_QP_EX_WITH_LOCAL_INV,
	};

	end->channel = ibv_create_comp_channel(pair->context);
	end->cq = ibv_create_cq(pair->context, 2 * PAIR_DEPTH, NULL, end->channel, 0);
	init.send_cq = init.recv_cq = end->cq;
	end->qp = ibv_create_qp_ex(pair->context, &init);
	end->lkey = pair->mr->lkey;
	assert_non_null(end->qp);
}

static void
connect_qp(struct ibv_qp *qp, uint32_t peer, uint32_t psn)
{
	static const int masks[] = {
		[IBV_QPS_INIT] = IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS,
		[IBV_QPS_RTR] = IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
				IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER,
		[IBV_QPS_RTS] = IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
				IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC,
	};
	struct ibv_qp_attr attr = {.path_mtu = IBV_MTU_1024,
				   .rq_psn = psn,
				   .sq_psn = psn,
				   .dest_qp_num = peer,
				   .qp_access_flags = RIGHTS,
				   .ah_attr.is_global = true,
				   .min_rnr_timer = 12,
				   .port_num = 1,
				   .timeout = 18,
				   .retry_cnt = 7,
				   .rnr_retry = 7};

	assert_int_equal(ibv_query_gid(qp->context, 1, 0, &attr.ah_attr.grh.dgid), 0);
	for (attr.qp_state = IBV_QPS_INIT; attr.qp_state <= IBV_QPS_RTS; attr.qp_state++) {
		assert_int_equal(ibv_modify_qp(qp, &attr, IBV_QP_STATE), EINVAL);
		assert_int_equal(ibv_modify_qp(qp, &attr, IBV_QP_STATE | masks[attr.qp_state]), 0);
	}
}

struct pair *
pair_connect(uint32_t psn)
{
	struct ibv_device **list = ibv_get_device_list(NULL);
	struct pair *pair = calloc(1, sizeof(*pair));

	if (!list || !pair)
		abort();
	pair->context = ibv_open_device(list[0]);
	ibv_free_device_list(list);
	pair->mr = ibv_reg_mr(ibv_alloc_pd(pair->context), pair, sizeof(*pair), RIGHTS);
	for (int i = 0; i < 2; i++)
		make_end(pair, &pair->end[i]);
	for (int i = 0; i < 2; i++)
		connect_qp(pair->end[i].qp, pair->end[!i].qp->qp_num, psn);
	return pair;
}

void
pair_close(struct pair *pair)
{
	assert_int_equal(ibv_close_device(pair->context), 0);
	for (int i = 0; i < 2; i++)
		assert_int_equal(ibv_destroy_comp_channel(pair->end[i].channel), 0);
	free(pair);
}

bool
pair_exchange(struct pair *pair)
{
	struct ibv_wc received, sent;

	pair->end[1].inbox = 0;
	return !end_recv(&pair->end[1], 0) && !end_send(&pair->end[0], 42, IBV_SEND_SIGNALED) &&
	       end_wait(&pair->end[1], &received) && end_wait(&pair->end[0], &sent) &&
	       !received.status && !sent.status && pair->end[1].inbox == 42;
}

int
end_recv(struct end *end, uint64_t id)
{
	struct ibv_sge sge = {(uintptr_t)&end->inbox, sizeof(end->inbox), end->lkey};
	struct ibv_recv_wr *bad, wr = {id, NULL, &sge, 1};

	return ibv_post_recv(end->qp, &wr, &bad);
}

int
end_send(struct end *end, uint64_t id, unsigned int flags)
{
	struct ibv_sge sge = {(uintptr_t)&id, sizeof(id)};
	struct ibv_send_wr *bad, wr = {id, NULL, &sge, 1, IBV_WR_SEND, flags | IBV_SEND_INLINE};

	return ibv_post_send(end->qp, &wr, &bad);
}

bool
end_wait(struct end *end, struct ibv_wc *wc)
{
	struct ibv_cq *cq;
	void *context;

	while (ibv_poll_cq(end->cq, 1, wc) == 0) {
		if (ibv_req_notify_cq(end->cq, false) != 0)
			return false;
		if (ibv_poll_cq(end->cq, 1, wc) == 1)
			break;
		if (poll(&(struct pollfd){end->channel->fd, POLLIN}, 1, PAIR_TIMEOUT_MS) != 1 ||
		    ibv_get_cq_event(end->channel, &cq, &context) != 0)
			return false;
		ibv_ack_cq_events(cq, 1);
	}
	return true;
}
