/* SPDX-License-Identifier: BSD-3-Clause
 * Connects a round's QPs: by address where that is possible, and otherwise
 * from endpoints that go over the channel.
 */

#include <endian.h>
#include <errno.h>
#include <stdlib.h>

#include "base/clock.h"
#include "common/cli.h"
#include "round.h"

#define GLANCE_MS 100
/* Connections under way. One at a time, most of the time goes on waking threads. */
#define AT_ONCE 32U

static int
connect_endpoint(struct perf_round *round, struct perf_flow *flow, enum rnic_qp_type type,
		 const struct rnic_conn_param *param)
{
	struct perf_message message = {.type = PERF_ENDPOINT};
	struct rnic_endpoint endpoint;

	if (PERF_CALL(rnic_qp_endpoint(flow->qp, &endpoint)) < 0)
		return -1;
	app_endpoint_encode(&endpoint, message.endpoint);
	if (perf_channel_swap(&round->end->channel, &message) < 0)
		return -1;
	endpoint = app_endpoint_decode(message.endpoint);
	flow->peer_qp_num = endpoint.qp_num;
	if (type == RNIC_QP_UD)
		return PERF_CALL(rnic_ah_create(round->pd, &endpoint, &flow->ah));
	return PERF_CALL(rnic_connect_endpoint(flow->qp, &endpoint, param));
}

/* Each is known by a key in its private data: `first_key` plus its index. */
struct batch {
	struct perf_flow *flows;
	uint32_t count;
	uint64_t first_key;
};

/* Takes the request of any QP of the batch that is still idle, and rejects anyone else's. */
static int
accept_request(struct perf_end *end, const struct batch *batch, const struct rnic_conn_param *param)
{
	uint64_t deadline = rnic_deadline_ms(end->channel.timeout_ms), key;
	struct rnic_event event;

	while (rnic_now_ns() < deadline) {
		int result = rnic_listener_event_get(end->listener, &event, GLANCE_MS);

		if (result == -ETIMEDOUT) {
			if (perf_channel_check(&end->channel) < 0)
				return -1;
			continue;
		}
		if (PERF_CALL(result) < 0)
			return -1;
		memcpy(&key, event.private_data, sizeof(key));
		key = le64toh(key) - batch->first_key;
		if (event.private_data_len >= sizeof(key) && key < batch->count &&
		    rnic_qp_state(batch->flows[key].qp) == RNIC_QP_IDLE)
			return PERF_CALL(rnic_accept(event.request, batch->flows[key].qp, param));
		rnic_reject(event.request, NULL, 0);
	}
	return perf_channel_silent(&end->channel);
}

/* The connection's own timeout ends this, if the peer's failure does not. */
static int
await_connection(struct perf_end *end, struct rnic_qp *qp)
{
	struct rnic_event event;
	int result;

	while ((result = rnic_qp_event_get(qp, &event, GLANCE_MS)) == -ETIMEDOUT) {
		if (perf_channel_check(&end->channel) < 0)
			return -1;
	}
	if (PERF_CALL(result) < 0)
		return -1;
	if (event.type != RNIC_EVENT_ESTABLISHED)
		return PERF_FAIL("QP %u did not connect: %s", rnic_qp_num(qp), event.reason);
	return 0;
}

static int
connect_addresses(struct perf_end *end, const struct batch *batch, struct rnic_conn_param param)
{
	uint64_t key;

	if (end->role == APP_CLIENT) {
		param.private_data = &key;
		param.private_data_len = sizeof(key);
	}
	for (uint32_t i = 0; i < batch->count; i++) {
		key = htole64(batch->first_key + i);
		if ((end->role == APP_SERVER ? accept_request(end, batch, &param)
					     : PERF_CALL(rnic_connect(batch->flows[i].qp,
								      end->address, &param))) < 0)
			return -1;
	}
	for (uint32_t i = 0; i < batch->count; i++) {
		if (await_connection(end, batch->flows[i].qp) < 0)
			return -1;
	}
	return 0;
}

static int
connect_lane(struct perf_round *round, struct perf_lane *lane, const struct rnic_conn_param *param)
{
	const union perf_config *config = &round->config;
	const struct perf_offer *server =
		round->end->role == APP_SERVER ? &round->offer : &round->peer_offer;
	uint64_t first_key = server->token + (uint64_t)(lane - round->lanes) * round->qps_per_lane;

	for (uint32_t i = 0, count; i < round->qps_per_lane; i += count) {
		enum rnic_qp_type type = i < config->qps ? config->type : RNIC_QP_RC;
		bool by_endpoint = config->oob || type != RNIC_QP_RC;
		int result;

		count = by_endpoint ? 1 : RTE_MIN(round->qps_per_lane - i, AT_ONCE);
		result = by_endpoint ? connect_endpoint(round, &lane->flows[i], type, param)
				     : connect_addresses(round->end,
							 &(struct batch){&lane->flows[i], count,
									 first_key + i},
							 *param);
		if (result < 0)
			return -1;
		if (app_interrupted())
			return PERF_FAIL("interrupted");
	}
	return 0;
}

static int
swap_offers(struct perf_round *round)
{
	const struct rnic_dev_info *info = &round->end->info;
	struct perf_message message = {.type = PERF_OFFER};

	round->offer = (struct perf_offer){
		.addr = (uintptr_t)round->memory,
		.rkey = round->mr->rkey,
		.responder_depth =
			RTE_MIN(round->config.depth, (uint64_t)info->max_responder_depth),
		.emulated = app_is_emulated(info),
	};
	/* A card has only so much room for READs under way, which other tests need not take. */
	if (perf_op(&round->config) < PERF_READ)
		round->offer.responder_depth = RTE_MIN(round->offer.responder_depth, UINT64_C(1));
	arc4random_buf(&round->offer.token, sizeof(round->offer.token));
	message.offer = round->offer;
	if (perf_channel_swap(&round->end->channel, &message) < 0)
		return -1;
	round->peer_offer = message.offer;
	return 0;
}

int
perf_round_connect(struct perf_round *round)
{
	const union perf_config *config = &round->config;
	struct rnic_conn_param param = rnic_conn_defaults();
	struct perf_end *end = round->end;

	if (swap_offers(round) < 0)
		return -1;
	param.timeout_ms = end->channel.timeout_ms;
	param.responder_depth = round->offer.responder_depth;
	param.initiator_depth =
		RTE_MIN(round->peer_offer.responder_depth, (uint64_t)end->info.max_initiator_depth);

	for (struct perf_lane *lane = round->lanes; lane < round->lanes + config->threads; lane++) {
		if (connect_lane(round, lane, &param) < 0)
			return -1;
		lane->peer_offset = round->peer_offer.addr - round->offer.addr;
		lane->peer_rkey = round->peer_offer.rkey;
		perf_requests_init(lane);
	}
	return perf_channel_swap(&end->channel, &(struct perf_message){.type = PERF_READY});
}
