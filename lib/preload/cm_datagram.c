/* SPDX-License-Identifier: BSD-3-Clause
 * Datagram ids. Their exchange is one request and one answer, so a QP of ours asks to connect and
 * the server rejects it with the answer. That is no standard, and so is for shared memory alone.
 */

#include "cm.h"

#define ANSWER_MAGIC 0x53494452 /* "SIDR" */

struct answer {
	uint32_t magic;
	uint32_t qkey;
	struct rnic_endpoint endpoint;
};

int
cm_datagram_connect(struct cm_id *id, struct qp **resolver)
{
	struct ibv_qp_init_attr init = {.qp_type = IBV_QPT_RC};

	cm_datagram_fini(id);
	init.send_cq = init.recv_cq = ibv_create_cq(id->pub.verbs, 1, NULL, NULL, 0);
	id->resolver = init.send_cq ? ibv_create_qp(id->pub.pd, &init) : NULL;
	*resolver = (struct qp *)id->resolver;
	if (id->resolver)
		return 0;
	if (init.send_cq)
		ibv_destroy_cq(init.send_cq);
	return -ENOMEM;
}

void
cm_datagram_fini(struct cm_id *id)
{
	struct ibv_cq *cq = id->resolver ? id->resolver->send_cq : NULL;

	if (!cq)
		return;
	ibv_destroy_qp(id->resolver);
	ibv_destroy_cq(cq);
	id->resolver = NULL;
}

int
cm_datagram_accept(struct cm_id *id, const struct rdma_conn_param *param)
{
	struct answer answer = {ANSWER_MAGIC, RDMA_UDP_QKEY, process.endpoint};
	uint32_t length = id->param.private_data_len;
	uint8_t data[RNIC_MAX_PRIVATE_DATA];

	if ((!id->pub.qp && !param) || sizeof(answer) + length > process.info.max_private_data)
		return -EINVAL;
	answer.endpoint.qp_num = id->pub.qp ? id->pub.qp->qp_num : param->qp_num;
	memcpy(data, &answer, sizeof(answer));
	if (length)
		memcpy(data + sizeof(answer), id->param.private_data, length);
	return rnic_reject(cm_use_request(id), data, sizeof(answer) + length);
}

void
cm_datagram_answered(struct cm_id *id, const struct rnic_event *event)
{
	struct rdma_cm_event news = {&id->pub, .event = RDMA_CM_EVENT_UNREACHABLE,
				     .status = event->error ?: -ECONNREFUSED};
	struct rdma_ud_param *ud = &news.param.ud;
	uint32_t skipped = 0;
	struct answer answer;

	memcpy(&answer, event->private_data, sizeof(answer));
	if (event->private_data_len >= sizeof(answer) && answer.magic == ANSWER_MAGIC) {
		news.event = RDMA_CM_EVENT_ESTABLISHED;
		news.status = 0;
		ud->qp_num = answer.endpoint.qp_num;
		ud->qkey = answer.qkey;
		ah_attr_from_endpoint(&answer.endpoint, &ud->ah_attr);
		skipped = sizeof(answer);
	}
	ud->private_data = event->private_data + skipped;
	ud->private_data_len = AT_MOST(event->private_data_len - skipped, UINT8_MAX);
	id->state = CM_CLOSED;
	cm_datagram_fini(id);
	cm_post(news);
}
