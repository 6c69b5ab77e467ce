/* SPDX-License-Identifier: BSD-3-Clause
 * The transmit scheduler's tree. It shapes nothing, but every queue and qset must be a leaf of it.
 */

#include "e810.h"

#define ROOT_TEID   1
#define SIBLINGS    8
#define LEAF_LAYER  (ICE_SCHED_MAX_LAYERS - 1)
#define TEID_SIZE   sizeof(uint32_t)
#define ELEMENT(at) ((at)-ICE_ELEM_SIZE) /* of an entry that ends there */

static const uint8_t default_branch[] = {ICE_ELEM_TYPE_ROOT_PORT, ICE_ELEM_TYPE_TC,
					 ICE_ELEM_TYPE_ENTRY_POINT};

/* Does its work on one entry of a group. */
typedef enum ice_aq_err entry_fn(struct intel *card, const uint8_t *group, uint8_t *entry);

void
e810_scheduler_preset(struct intel *card)
{
	for (unsigned int layer = 0; layer < RTE_DIM(default_branch); layer++) {
		struct e810_node *node = &e810_chip(card)->nodes[ROOT_TEID + layer];

		node->parent = layer == 0 ? ICE_INVAL_TEID : ROOT_TEID + layer - 1;
		node->layer = layer;
		node->children = layer + 1 < RTE_DIM(default_branch);
		irdma_put(node->element, ICE_ELEM_TYPE, default_branch[layer]);
	}
}

static bool
exists(const struct intel *card, uint64_t teid)
{
	return teid < E810_NODES &&
	       irdma_get(e810_chip(card)->nodes[teid].element, ICE_ELEM_TYPE) != 0;
}

/* NULL after a fault. */
static struct e810_node *
find_node(struct intel *card, uint64_t teid)
{
	if (exists(card, teid))
		return &e810_chip(card)->nodes[teid];
	emu_fault(card->dev, "scheduler node %" PRIu64 " does not exist", teid);
	return NULL;
}

/* The same, for one that must be the child of the group's parent. */
static struct e810_node *
find_child(struct intel *card, const uint8_t *group, uint64_t teid)
{
	struct e810_node *node = find_node(card, teid);

	if (node == NULL ||
	    (node->layer > 0 && node->parent == irdma_get(group, ICE_GROUP_PARENT_TEID)))
		return node;
	emu_fault(card->dev, "scheduler node %" PRIu64 " has another parent", teid);
	return NULL;
}

enum ice_aq_err
e810_query_scheduler(struct intel *card, struct intel_command *command)
{
	if (!intel_answer(card, command, (1 + ICE_SCHED_MAX_LAYERS) * ICE_SCHED_RES_ENTRY_SIZE))
		return ICE_AQ_RC_ENOMEM;
	irdma_put(command->buffer, ICE_SCHED_PHYS_LEVELS, ICE_SCHED_MAX_LAYERS);
	irdma_put(command->buffer, ICE_SCHED_LOGICAL_LEVELS, ICE_SCHED_MAX_LAYERS);
	irdma_put(command->buffer, ICE_SCHED_RDMA_QSETS, E810_WS_NODES);
	for (size_t i = 0; i < ICE_SCHED_MAX_LAYERS; i++) {
		uint8_t *layer = command->buffer + (1 + i) * ICE_SCHED_RES_ENTRY_SIZE;

		irdma_put(layer, ICE_LAYER_LOGICAL_LAYER, i);
		irdma_put(layer, ICE_LAYER_MAX_PF_NODES, E810_NODES / ICE_SCHED_MAX_LAYERS);
		irdma_put(layer, ICE_LAYER_MAX_SIBL_GRP_SZ, SIBLINGS);
	}
	return ICE_AQ_RC_OK;
}

static void
describe_node(const struct intel *card, uint32_t teid, uint8_t *entry)
{
	irdma_put(entry, ICE_NODE_PARENT_TEID, e810_chip(card)->nodes[teid].parent);
	irdma_put(entry, ICE_NODE_TEID, teid);
	memcpy(ELEMENT(entry + ICE_NODE_SIZE), e810_chip(card)->nodes[teid].element, ICE_ELEM_SIZE);
}

enum ice_aq_err
e810_get_topology(struct intel *card, struct intel_command *command)
{
	size_t count = 0;

	if (!intel_answer(card, command, ICE_GROUP_SIZE + ICE_SCHED_MAX_LAYERS * ICE_NODE_SIZE))
		return ICE_AQ_RC_ENOMEM;
	for (; count < RTE_DIM(default_branch) && exists(card, ROOT_TEID + count); count++)
		describe_node(card, ROOT_TEID + count,
			      command->buffer + ICE_GROUP_SIZE + count * ICE_NODE_SIZE);
	irdma_put(command->desc, ICE_AQC_TOPO_NUM_BRANCHES, 1);
	irdma_put(command->buffer, ICE_GROUP_PARENT_TEID, ICE_INVAL_TEID);
	irdma_put(command->buffer, ICE_GROUP_NUM_ELEMS, count);
	return ICE_AQ_RC_OK;
}

/* How a command's buffer is laid out. With no header, the descriptor counts entries. */
struct shape {
	uint32_t groups; /* the field of the descriptor that counts them */
	size_t header;
	uint32_t entries; /* the field of a header that counts them */
	size_t entry;
};

static enum ice_aq_err
for_each_entry(struct intel *card, struct intel_command *command, struct shape shape, entry_fn *act)
{
	uint64_t groups = irdma_get(command->desc, shape.groups);
	enum ice_aq_err status = ICE_AQ_RC_OK;
	size_t at = 0;

	for (uint64_t i = 0; i < groups && status == ICE_AQ_RC_OK; i++) {
		const uint8_t *group = command->buffer + at;
		uint64_t count = 1;

		at += shape.header;
		if (shape.header != 0 && at <= command->length)
			count = irdma_get(group, shape.entries);
		if (at + count * shape.entry > command->length)
			return INTEL_REFUSE(card, EINVAL, "%s counts more than its buffer has",
					    intel_admin_name(card, command->desc));
		for (; count > 0 && status == ICE_AQ_RC_OK; count--, at += shape.entry)
			status = act(card, group, command->buffer + at);
		at = RTE_ALIGN_CEIL(at, TEID_SIZE);
	}
	if (status == ICE_AQ_RC_OK && shape.groups == ICE_AQC_NUM_ELEM_REQ)
		irdma_put(command->desc, ICE_AQC_NUM_ELEM_RESP, groups);
	return status;
}

static enum ice_aq_err
check_parent(struct intel *card, const struct e810_node *parent, bool of_leaf)
{
	if (parent == NULL)
		return ICE_AQ_RC_ENOENT;
	if (of_leaf ? parent->layer != LEAF_LAYER - 1 : parent->layer >= LEAF_LAYER - 1)
		return INTEL_REFUSE(card, EINVAL, "a scheduler node of layer %u cannot have a %s",
				    parent->layer, of_leaf ? "queue or qset" : "node below it");
	if (parent->children == SIBLINGS)
		return INTEL_REFUSE(card, ENOSPC, "a scheduler node has more than %d children",
				    SIBLINGS);
	return ICE_AQ_RC_OK;
}

/* Gives the entry, of `size` bytes, its TEID. */
static enum ice_aq_err
grow(struct intel *card, const uint8_t *group, uint8_t *entry, size_t size, enum ice_elem_type type)
{
	uint32_t parent_teid = irdma_get(group, ICE_GROUP_PARENT_TEID);
	uint32_t teid = ROOT_TEID + RTE_DIM(default_branch);
	struct e810_node *parent = find_node(card, parent_teid), *node;
	enum ice_aq_err status = check_parent(card, parent, type == ICE_ELEM_TYPE_LEAF);

	while (exists(card, teid))
		teid++;
	if (status != ICE_AQ_RC_OK || teid == E810_NODES)
		return status ?: ICE_AQ_RC_ENOSPC;
	node = &e810_chip(card)->nodes[teid];
	*node = (struct e810_node){.parent = parent_teid, .layer = parent->layer + 1};
	memcpy(node->element, ELEMENT(entry + size), ICE_ELEM_SIZE);
	irdma_put(node->element, ICE_ELEM_TYPE, type);
	irdma_put(entry, ICE_NODE_TEID, teid);
	parent->children++;
	return ICE_AQ_RC_OK;
}

static void
prune(struct intel *card, struct e810_node *node)
{
	e810_chip(card)->nodes[node->parent].children--;
	*node = (struct e810_node){0};
}

static enum ice_aq_err
add_node(struct intel *card, const uint8_t *group, uint8_t *entry)
{
	if (irdma_get(ELEMENT(entry + ICE_NODE_SIZE), ICE_ELEM_TYPE) != ICE_ELEM_TYPE_SE_GENERIC)
		return INTEL_REFUSE(card, EINVAL,
				    "a new scheduler node is not of the generic type");
	return grow(card, group, entry, ICE_NODE_SIZE, ICE_ELEM_TYPE_SE_GENERIC);
}

enum ice_aq_err
e810_add_nodes(struct intel *card, struct intel_command *command)
{
	struct shape shape = {ICE_AQC_NUM_ELEM_REQ, ICE_GROUP_SIZE, ICE_GROUP_NUM_ELEMS,
			      ICE_NODE_SIZE};

	return for_each_entry(card, command, shape, add_node);
}

static enum ice_aq_err
get_node(struct intel *card, const uint8_t *group __rte_unused, uint8_t *entry)
{
	if (find_node(card, irdma_get(entry, ICE_NODE_TEID)) == NULL)
		return ICE_AQ_RC_ENOENT;
	describe_node(card, irdma_get(entry, ICE_NODE_TEID), entry);
	return ICE_AQ_RC_OK;
}

enum ice_aq_err
e810_get_nodes(struct intel *card, struct intel_command *command)
{
	return for_each_entry(card, command,
			      (struct shape){ICE_AQC_NUM_ELEM_REQ, .entry = ICE_NODE_SIZE},
			      get_node);
}

static enum ice_aq_err
move_node(struct intel *card, const uint8_t *group, uint8_t *entry)
{
	uint32_t to = irdma_get(group, ICE_MOVE_GROUP_DEST_TEID);
	struct e810_node *node = find_child(card, group, irdma_get(entry, IRDMA_U32(0)));
	struct e810_node *parent = find_node(card, to);

	if (node == NULL || parent == NULL)
		return ICE_AQ_RC_ENOENT;
	if (parent->layer + 1 != node->layer || parent->children == SIBLINGS)
		return INTEL_REFUSE(card, EINVAL, "scheduler node %u is full or of another layer",
				    to);
	e810_chip(card)->nodes[node->parent].children--;
	parent->children++;
	node->parent = to;
	return ICE_AQ_RC_OK;
}

enum ice_aq_err
e810_move_nodes(struct intel *card, struct intel_command *command)
{
	struct shape shape = {ICE_AQC_NUM_ELEM_REQ, ICE_MOVE_GROUP_SIZE, ICE_MOVE_GROUP_NUM_ELEMS,
			      TEID_SIZE};

	return for_each_entry(card, command, shape, move_node);
}

static enum ice_aq_err
check_node(struct intel *card, const uint8_t *group __rte_unused, uint8_t *entry)
{
	return find_node(card, irdma_get(entry, IRDMA_U32(0))) ? ICE_AQ_RC_OK : ICE_AQ_RC_ENOENT;
}

/* And resumes them. Linux suspends only nodes whose queues it has stopped. */
enum ice_aq_err
e810_suspend_nodes(struct intel *card, struct intel_command *command)
{
	return for_each_entry(card, command,
			      (struct shape){ICE_AQC_NUM_ELEM_REQ, .entry = TEID_SIZE}, check_node);
}

static enum ice_aq_err
delete_node(struct intel *card, const uint8_t *group, uint8_t *entry)
{
	uint32_t teid = irdma_get(entry, IRDMA_U32(0));
	struct e810_node *node = find_child(card, group, teid);

	if (node == NULL)
		return ICE_AQ_RC_ENOENT;
	if (node->children != 0 || node->layer == LEAF_LAYER)
		return INTEL_REFUSE(card, EBUSY, "scheduler node %u is a leaf or has children",
				    teid);
	prune(card, node);
	return ICE_AQ_RC_OK;
}

enum ice_aq_err
e810_delete_nodes(struct intel *card, struct intel_command *command)
{
	struct shape shape = {ICE_AQC_NUM_ELEM_REQ, ICE_GROUP_SIZE, ICE_GROUP_NUM_ELEMS, TEID_SIZE};

	return for_each_entry(card, command, shape, delete_node);
}

/* Where the TEID of a queue, or of a qset with ICE_Q_DIS_ID_RDMA_QSET, is kept; or NULL. */
static uint32_t *
teid_of_leaf(struct intel *card, uint32_t id)
{
	uint32_t qset = id - ICE_Q_DIS_ID_RDMA_QSET - E810_FIRST_QS;

	if (id < INTEL_QUEUES)
		return &e810_chip(card)->txq_teids[id];
	return qset < E810_WS_NODES ? &e810_chip(card)->qset_teids[qset] : NULL;
}

static enum ice_aq_err
add_leaf(struct intel *card, const uint8_t *group, uint8_t *entry, size_t size, uint32_t *teid)
{
	enum ice_aq_err status = grow(card, group, entry, size, ICE_ELEM_TYPE_LEAF);

	if (status == ICE_AQ_RC_OK)
		*teid = irdma_get(entry, ICE_NODE_TEID);
	return status;
}

static enum ice_aq_err
add_txq(struct intel *card, const uint8_t *group, uint8_t *entry)
{
	uint32_t id = irdma_get(entry, ICE_LEAF_ID);

	if (id >= INTEL_QUEUES || e810_chip(card)->txq_teids[id] != 0)
		return INTEL_REFUSE(card, EINVAL, "transmit queue %u is unknown or enabled", id);
	if (!e810_start_txq(card, id, entry + ICE_TXQ_CTX_AT))
		return ICE_AQ_RC_EINVAL;
	return add_leaf(card, group, entry, ICE_TXQ_SIZE, &e810_chip(card)->txq_teids[id]);
}

enum ice_aq_err
e810_add_txqs(struct intel *card, struct intel_command *command)
{
	struct shape shape = {ICE_AQC_NUM_QGRPS, ICE_GROUP_SIZE, ICE_GROUP_NUM_ELEMS, ICE_TXQ_SIZE};

	return for_each_entry(card, command, shape, add_txq);
}

static enum ice_aq_err
add_qset(struct intel *card, const uint8_t *group, uint8_t *entry)
{
	uint32_t handle = irdma_get(entry, ICE_LEAF_ID);
	uint32_t *teid = teid_of_leaf(card, handle | ICE_Q_DIS_ID_RDMA_QSET);

	if (e810_ws_leaf(card, handle) == NULL || *teid != 0)
		return INTEL_REFUSE(card, EINVAL,
				    "qset %u is added twice, or is no leaf of the work scheduler",
				    handle);
	return add_leaf(card, group, entry, ICE_QSET_SIZE, teid);
}

enum ice_aq_err
e810_add_qsets(struct intel *card, struct intel_command *command)
{
	struct shape shape = {ICE_AQC_NUM_QGRPS, ICE_GROUP_SIZE, ICE_GROUP_NUM_ELEMS,
			      ICE_QSET_SIZE};

	return for_each_entry(card, command, shape, add_qset);
}

static enum ice_aq_err
disable_leaf(struct intel *card, const uint8_t *group, uint8_t *entry)
{
	uint32_t id = irdma_get(entry, IRDMA_U16(0)), *teid = teid_of_leaf(card, id);
	struct e810_node *node;

	if (teid == NULL || *teid == 0)
		return INTEL_REFUSE(card, ENOENT, "DIS_TXQS names %#x, which is not enabled", id);
	node = find_child(card, group, *teid);
	if (node == NULL)
		return ICE_AQ_RC_ENOENT;
	prune(card, node);
	*teid = 0;
	if (id < INTEL_QUEUES)
		card->chip->txqs[id].entries = 0;
	return ICE_AQ_RC_OK;
}

enum ice_aq_err
e810_disable_leaves(struct intel *card, struct intel_command *command)
{
	struct shape shape = {ICE_AQC_Q_DIS_NUM_ENTRIES, ICE_Q_DIS_IDS_AT, ICE_Q_DIS_NUM_QS,
			      sizeof(uint16_t)};

	return for_each_entry(card, command, shape, disable_leaf);
}
