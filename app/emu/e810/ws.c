/* SPDX-License-Identifier: BSD-3-Clause
 * The work scheduler of generation 2: a root, a node for each VSI, and a leaf for each traffic
 * class. A QP names its leaf by the handle that is also the qset's in the LAN's scheduler.
 */

#include "e810.h"

struct e810_ws_node *
e810_ws_leaf(struct intel *card, uint64_t qs_handle)
{
	uint64_t id = qs_handle - E810_FIRST_QS;

	if (card->pe == NULL || id >= E810_WS_NODES ||
	    !e810_rdma_of(card->pe)->ws_nodes[id].is_leaf)
		return NULL;
	return &e810_rdma_of(card->pe)->ws_nodes[id];
}

static bool
add_node(struct e810_rdma *rdma, uint32_t id, struct pe_command *command)
{
	const uint8_t *wqe = command->wqe;
	struct e810_ws_node node = {.exists = true,
				    .is_leaf = irdma_get(wqe, IRDMA_CQPSQ_WS_NODETYPE),
				    .enabled = irdma_get(wqe, IRDMA_CQPSQ_WS_ENABLENODE),
				    .parent = irdma_get(wqe, IRDMA_CQPSQ_WS_PARENTID),
				    .vsi = irdma_get(wqe, IRDMA_CQPSQ_WS_VSI)};
	struct e810_ws_node *parent = &rdma->ws_nodes[node.parent % E810_WS_NODES];
	bool is_root = id == 0 && node.parent == 0 && !node.is_leaf;

	if (!is_root && (node.parent >= E810_WS_NODES || !parent->exists || parent->is_leaf ||
			 node.is_leaf == (node.parent == 0)))
		return PE_REFUSE(&rdma->pe,
				 "work scheduler node %u cannot have node %u as its parent", id,
				 node.parent);
	if (e810_vsi(intel_of(&rdma->pe), node.vsi) == NULL)
		return PE_REFUSE(&rdma->pe,
				 "work scheduler node %u names VSI %u, which does not exist", id,
				 node.vsi);
	parent->children += !is_root;
	rdma->ws_nodes[id] = node;
	command->result = node.is_leaf ? E810_FIRST_QS + id : 0;
	return true;
}

bool
e810_manage_ws_node(struct pe *pe, struct pe_command *command)
{
	uint32_t id = irdma_get(command->wqe, IRDMA_CQPSQ_WS_NODEID);
	uint32_t operation = irdma_get(command->wqe, IRDMA_CQPSQ_WS_NODEOP);
	struct e810_rdma *rdma = e810_rdma_of(pe);
	struct e810_ws_node *node = &rdma->ws_nodes[id % E810_WS_NODES];

	if (id >= E810_WS_NODES || operation > IRDMA_DEL_NODE ||
	    node->exists == (operation == IRDMA_ADD_NODE) ||
	    (operation == IRDMA_DEL_NODE && node->children != 0))
		return PE_REFUSE(pe, "work scheduler node %u cannot take operation %u", id,
				 operation);
	if (operation == IRDMA_ADD_NODE)
		return add_node(rdma, id, command);
	node->enabled = irdma_get(command->wqe, IRDMA_CQPSQ_WS_ENABLENODE);
	if (operation == IRDMA_DEL_NODE) {
		rdma->ws_nodes[node->parent].children -= id != 0;
		*node = (struct e810_ws_node){0};
	}
	return true;
}
