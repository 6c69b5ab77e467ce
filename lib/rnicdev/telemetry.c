/* SPDX-License-Identifier: BSD-3-Clause
 * Answers dpdk-telemetry.py: /rnic/list, /rnic/info,DEVICE and /rnic/stats,DEVICE[,QP].
 */

#include <rte_telemetry.h>
#include <rte_version.h>

#include "base/addr.h"
#include "base/text.h"
#include "internal.h"

#if RTE_VERSION < RTE_VERSION_NUM(23, 3, 0, 0)
#define rte_tel_data_add_dict_uint  rte_tel_data_add_dict_u64
#define rte_tel_data_add_array_uint rte_tel_data_add_array_u64
#define RTE_TEL_UINT_VAL            RTE_TEL_U64_VAL
#endif

struct query {
	int (*answer)(struct rnic_dev *dev, const struct query *query);
	struct rte_tel_data *reply;
	const char *device; /* a name or an index; empty for the first */
	const char *qp;     /* its number, or NULL */
	uint64_t index;     /* of the device being visited */
	int result;
};

/* Adds an empty array to the reply, which owns it from then on. */
static struct rte_tel_data *
add_array(struct rte_tel_data *reply, const char *name, enum rte_tel_value_type type)
{
	struct rte_tel_data *array = rte_tel_data_alloc();

	if (array && rte_tel_data_start_array(array, type) == 0 &&
	    rte_tel_data_add_dict_container(reply, name, array, 0) == 0)
		return array;
	rte_tel_data_free(array);
	return NULL;
}

#define ADD_NUMBER(reply, from, member) rte_tel_data_add_dict_uint(reply, #member, (from).member)

static void
add_limits(struct rte_tel_data *reply, const struct rnic_dev_info *info)
{
	ADD_NUMBER(reply, *info, max_qps);
	ADD_NUMBER(reply, *info, max_cqs);
	ADD_NUMBER(reply, *info, max_mrs);
	ADD_NUMBER(reply, *info, max_send_depth);
	ADD_NUMBER(reply, *info, max_recv_depth);
	ADD_NUMBER(reply, *info, max_cq_depth);
	ADD_NUMBER(reply, *info, max_inline);
	ADD_NUMBER(reply, *info, max_message);
}

static int
answer_info(struct rnic_dev *dev, const struct query *query)
{
	struct rte_tel_data *reply = query->reply, *caps, *qps;
	struct rnic_dev_info info = {sizeof(info)};
	struct rnic_qp *qp;

	if (query->qp || rnic_dev_info(dev, &info) < 0)
		return -EINVAL;
	rte_tel_data_add_dict_string(reply, "name", info.name);
	rte_tel_data_add_dict_string(reply, "driver", info.driver);
	rte_tel_data_add_dict_string(reply, "model", info.model);
	rte_tel_data_add_dict_string(reply, "firmware", info.firmware);
	rte_tel_data_add_dict_string(reply, "transport", rnic_transport_name(info.transport));
	rte_tel_data_add_dict_string(reply, "address", RNIC_ADDR_TEXT(&info.addr));
	rte_tel_data_add_dict_int(reply, "numa_node", info.numa_node);
	ADD_NUMBER(reply, info, link_up);
	ADD_NUMBER(reply, info, link_mbit);
	ADD_NUMBER(reply, info, mtu);
	add_limits(reply, &info);

	caps = add_array(reply, "capabilities", RTE_TEL_STRING_VAL);
	for (uint64_t left = info.caps; caps && left; left &= left - 1)
		rte_tel_data_add_array_string(caps, rnic_cap_name(left & -left));
	/* An array holds the first RTE_TEL_MAX_ARRAY_ENTRIES. */
	qps = add_array(reply, "qp_nums", RTE_TEL_UINT_VAL);
	rnic_dev_lock(dev);
	TAILQ_FOREACH(qp, &dev->qps, link) {
		if (!qps || rte_tel_data_add_array_uint(qps, qp->num) < 0)
			break;
	}
	rnic_dev_unlock(dev);
	return 0;
}

/* The device's counters and the sums over its QPs; or one QP's. Needs `dev->lock`. */
static int
gather_stats(struct rnic_dev *dev, const uint64_t *qp_num, struct rnic_counter_list *list)
{
	struct rnic_qp_stats sum = {0};
	struct rnic_qp *qp, *found = NULL;

	TAILQ_FOREACH(qp, &dev->qps, link) {
		struct rnic_qp_stats stats = {sizeof(stats)};

		if (qp_num && qp->num != *qp_num)
			continue;
		found = qp;
		dev->ops->qp_stats(qp, &stats);
		sum.sends_posted += stats.sends_posted;
		sum.sends_done += stats.sends_done;
		sum.recvs_posted += stats.recvs_posted;
		sum.recvs_done += stats.recvs_done;
		sum.failed += stats.failed;
	}
	rnic_counter_add(list, "sends_posted", sum.sends_posted);
	rnic_counter_add(list, "sends_done", sum.sends_done);
	rnic_counter_add(list, "recvs_posted", sum.recvs_posted);
	rnic_counter_add(list, "recvs_done", sum.recvs_done);
	rnic_counter_add(list, "failed", sum.failed);
	if (qp_num) {
		if (found && dev->ops->qp_counters)
			dev->ops->qp_counters(found, list);
		return found ? 0 : -ENOENT;
	}
	rnic_counter_add(list, "qps", dev->qp_count);
	rnic_counter_add(list, "cqs", dev->cq_count);
	rnic_counter_add(list, "regions", dev->region_count);
	if (dev->ops->dev_counters)
		dev->ops->dev_counters(dev, list);
	return 0;
}

static int
answer_stats(struct rnic_dev *dev, const struct query *query)
{
	struct rnic_counter counters[RTE_TEL_MAX_DICT_ENTRIES];
	struct rnic_counter_list list = {counters, RTE_DIM(counters)};
	uint64_t qp_num;
	int result;

	if (query->qp && !rnic_parse_number(query->qp, &qp_num))
		return -EINVAL;
	rnic_dev_lock(dev);
	result = gather_stats(dev, query->qp ? &qp_num : NULL, &list);
	rnic_dev_unlock(dev);
	for (unsigned int i = 0; i < list.count && i < list.room; i++)
		rte_tel_data_add_dict_uint(query->reply, counters[i].name, counters[i].value);
	return result;
}

static void
answer_if_named(struct rnic_dev *dev, void *argument)
{
	struct query *query = argument;
	uint64_t index = 0;
	bool by_index = !query->device[0] || rnic_parse_number(query->device, &index);

	if (by_index ? index == query->index : strcasecmp(query->device, dev->info.name) == 0)
		query->result = query->answer(dev, query);
	query->index++;
}

static int
ask(struct query query, const char *parameters)
{
	char text[2 * RNIC_NAME_SIZE], *rest = text;

	snprintf(text, sizeof(text), "%s", parameters ? parameters : "");
	query.device = rnic_trim(strsep(&rest, ","));
	query.qp = rest;
	query.result = -ENODEV;
	rte_tel_data_start_dict(query.reply);
	rnic_dev_visit(answer_if_named, &query);
	return query.result;
}

static int
handle_info(const char *command __rte_unused, const char *parameters, struct rte_tel_data *reply)
{
	return ask((struct query){answer_info, reply}, parameters);
}

static int
handle_stats(const char *command __rte_unused, const char *parameters, struct rte_tel_data *reply)
{
	return ask((struct query){answer_stats, reply}, parameters);
}

static void
add_name(struct rnic_dev *dev, void *reply)
{
	rte_tel_data_add_array_string(reply, dev->info.name);
}

static int
handle_list(const char *command __rte_unused, const char *parameters __rte_unused,
	    struct rte_tel_data *reply)
{
	rte_tel_data_start_array(reply, RTE_TEL_STRING_VAL);
	rnic_dev_visit(add_name, reply);
	return 0;
}

RTE_INIT(rnic_telemetry_init)
{
	rte_telemetry_register_cmd("/rnic/list", handle_list,
				   "Returns the names of the RDMA devices. No parameters");
	rte_telemetry_register_cmd("/rnic/info", handle_info,
				   "Describes an RDMA device. Parameters: its name or index");
	rte_telemetry_register_cmd(
		"/rnic/stats", handle_stats,
		"Returns counters. Parameters: device name or index[,QP number]");
}
