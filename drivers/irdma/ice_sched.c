/* SPDX-License-Identifier: BSD-3-Clause
 * The two transmit schedulers (Linux: ice_sched.c, irdma/ws.c). The port's tree has a chain of
 * nodes down to our VSI, and from there one to the LAN queue and one to the qset. The qset is the
 * leaf of the protocol engine's own tree, and carries every QP.
 */

#include "ice.h"

#define DISABLE_TIMEOUT 5 /* as Linux, in units of 100 us */

enum work_node {
	WORK_ROOT,
	WORK_VSI,
	WORK_LEAF,
	WORK_NODES,
};

static int
delete_node(struct ice_card *ice, const uint8_t *node)
{
	uint8_t group[ICE_GROUP_SIZE + sizeof(uint32_t)] = {0};
	struct irdma_admin_command command = {.buffer = group, sizeof(group), .gives = true};

	irdma_put(command.desc, ICE_AQC_NUM_ELEM_REQ, 1);
	irdma_put(group, ICE_GROUP_PARENT_TEID, irdma_get(node - ICE_NODE_SIZE, ICE_NODE_TEID));
	irdma_put(group, ICE_GROUP_NUM_ELEMS, 1);
	irdma_put(group, IRDMA_U32(ICE_GROUP_SIZE), irdma_get(node, ICE_NODE_TEID));
	return ice_run(ice, ICE_AQC_OPC_DELETE_SCHED_ELEMS, &command, "delete a scheduler node");
}

static int
count_layers(struct ice_card *ice)
{
	uint8_t resources[(1 + ICE_SCHED_MAX_LAYERS) * ICE_SCHED_RES_ENTRY_SIZE] = {0};
	struct irdma_admin_command command = {.buffer = resources, .length = sizeof(resources)};
	int ret = ice_run(ice, ICE_AQC_OPC_QUERY_SCHED_RES, &command, "describe its scheduler");

	ice->layers = irdma_get(resources, ICE_SCHED_LOGICAL_LEVELS);
	return ret;
}

/* The first branch is that of traffic class 0. It is ours to rebuild from its entry point down. */
int
ice_sched_query(struct ice_card *ice)
{
	uint8_t branch[ICE_AQ_MAX_BUF_LEN] = {0};
	struct irdma_admin_command command = {.buffer = branch, .length = sizeof(branch)};
	const uint8_t *nodes = branch + ICE_GROUP_SIZE;
	size_t count;
	int ret;

	irdma_put(command.desc, ICE_AQC_LPORT_NUM, ice->port);
	ret = count_layers(ice)
		      ?: ice_run(ice, ICE_AQC_OPC_GET_DFLT_TOPO, &command,
				 "describe its scheduler");
	if (ret < 0)
		return ret;
	count = RTE_MIN(irdma_get(branch, ICE_GROUP_NUM_ELEMS), (uint64_t)ICE_SCHED_MAX_LAYERS);
	for (size_t layer = 1; layer < count; layer++)
		if (irdma_get(nodes + (layer + 1) * ICE_NODE_SIZE - ICE_ELEM_SIZE, ICE_ELEM_TYPE) ==
		    ICE_ELEM_TYPE_ENTRY_POINT)
			ice->entry_layer = layer;
	if (!ice->entry_layer || ice->layers > ICE_SCHED_MAX_LAYERS ||
	    ice->layers <= ice->entry_layer + ICE_QGRP_LAYER_OFFSET)
		return ICE_FAIL(ice, EIO, "the firmware describes a scheduler that makes no sense");
	ice->vsi_layer = RTE_MAX(ice->layers - ICE_VSI_LAYER_OFFSET, ice->entry_layer);
	ice->class_node =
		irdma_get(nodes + (size_t)(ice->entry_layer - 1) * ICE_NODE_SIZE, ICE_NODE_TEID);
	while (ret == 0 && count > ice->entry_layer)
		ret = delete_node(ice, nodes + --count * ICE_NODE_SIZE);
	return ret;
}

/* Runs a command that adds a group of one entry under `parent`, and gives the entry's TEID. */
static int
add_entry(struct ice_card *ice, enum ice_adminq_opc opcode, uint32_t parent, const void *entry,
	  size_t size, uint32_t *id)
{
	uint8_t group[ICE_GROUP_SIZE + ICE_TXQ_SIZE] = {0};
	struct irdma_admin_command command = {
		.buffer = group, ICE_GROUP_SIZE + size, .gives = true};
	uint8_t *element = group + ICE_GROUP_SIZE + size - ICE_ELEM_SIZE;
	int ret;

	memcpy(group + ICE_GROUP_SIZE, entry, size);
	irdma_put(command.desc, ICE_AQC_NUM_ELEM_REQ, 1);
	irdma_put(group, ICE_GROUP_PARENT_TEID, parent);
	irdma_put(group, ICE_GROUP_NUM_ELEMS, 1);
	irdma_put(element, ICE_ELEM_VALID_SECTIONS, ICE_ELEM_VALID_DEFAULT);
	irdma_put(element, ICE_ELEM_CIR_BW_ALLOC, ICE_SCHED_DFLT_BW_WT);
	irdma_put(element, ICE_ELEM_EIR_BW_ALLOC, ICE_SCHED_DFLT_BW_WT);
	ret = ice_run(ice, opcode, &command, "add to its scheduler");
	*id = irdma_get(group + ICE_GROUP_SIZE, ICE_NODE_TEID);
	return ret;
}

/* Adds `count` nodes under `*node`, each under the one before, and gives the last. */
static int
add_chain(struct ice_card *ice, uint32_t count, uint32_t *node)
{
	int ret = 0;

	for (; ret == 0 && count; count--) {
		uint8_t entry[ICE_NODE_SIZE] = {0};

		irdma_put(entry, ICE_NODE_PARENT_TEID, *node);
		irdma_put(entry + ICE_NODE_SIZE - ICE_ELEM_SIZE, ICE_ELEM_TYPE,
			  ICE_ELEM_TYPE_SE_GENERIC);
		ret = add_entry(ice, ICE_AQC_OPC_ADD_SCHED_ELEMS, *node, entry, sizeof(entry),
				node);
	}
	return ret;
}

int
ice_sched_add_vsi(struct ice_card *ice)
{
	ice->vsi_node = ice->class_node;
	return add_chain(ice, ice->vsi_layer - ice->entry_layer + 1, &ice->vsi_node);
}

int
ice_sched_add_leaf(struct ice_card *ice, struct ice_leaf *leaf, const void *entry, size_t size)
{
	uint32_t teid;
	int ret;

	leaf->parent = ice->vsi_node;
	leaf->id = irdma_get(entry, ICE_LEAF_ID);
	ret = add_chain(ice, ice->layers - ICE_QGRP_LAYER_OFFSET - ice->vsi_layer, &leaf->parent)
		      ?: add_entry(ice,
				   leaf == &ice->qset ? ICE_AQC_OPC_ADD_RDMA_QSET
						      : ICE_AQC_OPC_ADD_TXQS,
				   leaf->parent, entry, size, &teid);
	leaf->added = ret == 0;
	return ret;
}

void
ice_sched_remove_leaf(struct ice_card *ice, struct ice_leaf *leaf)
{
	uint8_t item[ICE_Q_DIS_IDS_AT + sizeof(uint16_t)] = {0};
	struct irdma_admin_command command = {.buffer = item, sizeof(item), .gives = true};

	if (!leaf->added)
		return;
	irdma_put(command.desc, ICE_AQC_Q_DIS_CMD_TYPE, ICE_Q_DIS_CMD_FLUSH_PIPE);
	irdma_put(command.desc, ICE_AQC_Q_DIS_NUM_ENTRIES, 1);
	irdma_put(command.desc, ICE_AQC_Q_DIS_TIMEOUT, DISABLE_TIMEOUT);
	irdma_put(item, ICE_GROUP_PARENT_TEID, leaf->parent);
	irdma_put(item, ICE_Q_DIS_NUM_QS, 1);
	irdma_put(item, IRDMA_U16(ICE_Q_DIS_IDS_AT),
		  leaf->id | (leaf == &ice->qset ? ICE_Q_DIS_ID_RDMA_QSET : 0));
	ice_undo(ice, ICE_AQC_OPC_DIS_TXQS, &command, "stop a transmit queue");
	leaf->added = false;
}

/* The leaf is enabled only once the port's scheduler has its qset. */
static struct irdma_command
work_node_command(struct ice_card *ice, enum work_node node, enum irdma_ws_node_op operation)
{
	struct irdma_command command = {0};

	irdma_put(&command, IRDMA_CQPSQ_WS_NODEOP, operation);
	irdma_put(&command, IRDMA_CQPSQ_WS_NODEID, node);
	irdma_put(&command, IRDMA_CQPSQ_WS_PARENTID, node == WORK_ROOT ? node : node - 1);
	irdma_put(&command, IRDMA_CQPSQ_WS_NODETYPE, node == WORK_LEAF);
	irdma_put(&command, IRDMA_CQPSQ_WS_ENABLENODE,
		  node != WORK_LEAF || operation != IRDMA_ADD_NODE);
	irdma_put(&command, IRDMA_CQPSQ_WS_PRIOTYPE, IRDMA_PRIO_WEIGHTED_RR);
	irdma_put(&command, IRDMA_CQPSQ_WS_WEIGHT, 1);
	irdma_put(&command, IRDMA_CQPSQ_WS_VSI, ice_common(ice)->vsi);
	return command;
}

int
ice_sched_add_rdma(struct ice_card *ice)
{
	uint8_t qset[ICE_QSET_SIZE] = {0};
	struct irdma_command command;

	for (; ice->work_nodes < WORK_NODES; ice->work_nodes++) {
		int ret;

		command = work_node_command(ice, ice->work_nodes, IRDMA_ADD_NODE);
		ret = irdma_run(ice_common(ice), IRDMA_CQP_OP_WORK_SCHED_NODE, &command,
				"add to its scheduler");
		if (ret < 0)
			return ret;
		ice_common(ice)->qset_handle = (uint16_t)command.result;
	}
	irdma_put(qset, ICE_LEAF_ID, ice_common(ice)->qset_handle);
	command = work_node_command(ice, WORK_LEAF, IRDMA_MODIFY_NODE);
	return ice_sched_add_leaf(ice, &ice->qset, qset, sizeof(qset))
		       ?: irdma_run(ice_common(ice), IRDMA_CQP_OP_WORK_SCHED_NODE, &command,
				    "start its scheduler");
}

void
ice_sched_remove_rdma(struct ice_card *ice)
{
	ice_sched_remove_leaf(ice, &ice->qset);
	while (ice->work_nodes) {
		struct irdma_command command =
			work_node_command(ice, --ice->work_nodes, IRDMA_DEL_NODE);

		irdma_insist(ice_common(ice), IRDMA_CQP_OP_WORK_SCHED_NODE, &command,
			     "delete a scheduler node");
	}
}
