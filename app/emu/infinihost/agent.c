/* SPDX-License-Identifier: BSD-3-Clause
 * The firmware's subnet management agent. It sees only what the driver passes to MAD_IFC.
 */

#include "infinihost.h"
#include "smp.h"

#define MELLANOX_OUI 0x0002c9

/* 14.2.4.1: what PortInfo's M_Key protection does to a Get with the wrong key. */
enum {
	MKEY_HIDDEN = 1,
	MKEY_GET_REFUSED = 2,
};

static void
describe_node(const struct ih *card, uint8_t *data)
{
	const struct ih_setting settings[] = {
		{NODE_BASE_VERSION, RNIC_SMP_VERSION},
		{NODE_CLASS_VERSION, RNIC_SMP_VERSION},
		{NODE_TYPE, NODE_TYPE_ADAPTER},
		{NODE_PORTS, 1},
		{NODE_SYSTEM_GUID, ih_node_guid(card)},
		{NODE_GUID, ih_node_guid(card)},
		{NODE_PORT_GUID, rnic_get_be64(card->chip.port.guids)},
		{NODE_PKEYS, IH_PKEYS},
		{NODE_DEVICE, MTHCA_DEVICE_ARBEL},
		{NODE_REVISION, IH_REVISION},
		{NODE_LOCAL_PORT, IH_PORT},
		{NODE_VENDOR, MELLANOX_OUI},
	};

	ih_put_all(data, settings, RTE_DIM(settings));
}

/* Returns the MAD's status. The state may go down, or up by one step from INIT. */
static uint16_t
set_port_info(struct ih *card, const uint8_t *given)
{
	static const uint32_t writable[] = {PORT_MKEY,
					    PORT_MKEY_LEASE,
					    PORT_MKEY_PROTECTION,
					    PORT_GID_PREFIX,
					    PORT_LID,
					    PORT_LMC,
					    PORT_SM_LID,
					    PORT_SM_SL,
					    PORT_NEIGHBOR_MTU,
					    PORT_SUBNET_TIMEOUT,
					    PORT_ERROR_THRESHOLDS};
	struct ih_port *port = &card->chip.port;
	unsigned int now = mthca_get(port->info, PORT_STATE), state = mthca_get(given, PORT_STATE);

	if ((state > PORT_DOWN && (state != now + 1 || now == PORT_DOWN || state > PORT_ACTIVE)) ||
	    mthca_get(given, PORT_LID) >= PORT_FIRST_MULTICAST_LID ||
	    mthca_get(given, PORT_NEIGHBOR_MTU) - 1 >= mthca_get(port->info, PORT_MTU_CAP))
		return RNIC_SMP_BAD_VALUE;
	for (size_t i = 0; i < RTE_DIM(writable); i++)
		mthca_put(port->info, writable[i], mthca_get(given, writable[i]));
	port->managed = true;
	if (state == PORT_DOWN)
		ih_port_retrain(card);
	else if (state != 0)
		ih_port_set_state(card, state);
	return 0;
}

/* Fills the answer's zeroed `data`, and returns the MAD's status. `given` is NULL for a Get. */
static uint16_t
answer(struct ih *card, uint16_t attribute, uint32_t modifier, const uint8_t *given, uint8_t *data)
{
	struct ih_port *port = &card->chip.port;
	uint16_t status = 0;

	if (attribute == RNIC_SMP_NODE_DESCRIPTION && given == NULL) {
		snprintf((char *)data, IH_SMP_DATA_SIZE, "emulated InfiniHost III Ex");
	} else if (attribute == RNIC_SMP_NODE_INFO && given == NULL) {
		describe_node(card, data);
	} else if (attribute == RNIC_SMP_PORT_INFO) {
		if (modifier > IH_PORT)
			return RNIC_SMP_BAD_VALUE;
		status = given != NULL ? set_port_info(card, given) : 0;
		memcpy(data, port->info, IH_SMP_DATA_SIZE);
	} else if (attribute == RNIC_SMP_GUID_INFO || attribute == RNIC_SMP_PKEY_TABLE) {
		uint8_t *block = attribute == RNIC_SMP_GUID_INFO ? port->guids : port->pkeys;
		size_t fixed = attribute == RNIC_SMP_GUID_INFO ? sizeof(uint64_t) : 0;

		/* Each table is one block. Only a switch reads the modifier's upper half. */
		if ((uint16_t)modifier != 0)
			return RNIC_SMP_BAD_VALUE;
		if (given != NULL)
			memcpy(block + fixed, given + fixed, IH_SMP_DATA_SIZE - fixed);
		memcpy(data, block, IH_SMP_DATA_SIZE);
	} else {
		return RNIC_SMP_UNSUPPORTED;
	}
	return status;
}

int
ih_mad_ifc(struct ih *card, struct ih_command *cmd)
{
	const struct rnic_smp *smp = (const struct rnic_smp *)cmd->in;
	struct rnic_smp *reply = (struct rnic_smp *)cmd->out;
	uint16_t attribute = be16toh(smp->attribute), status = RNIC_SMP_BAD_VERSION;
	uint64_t mkey = mthca_get(card->chip.port.info, PORT_MKEY);
	uint64_t protection = mthca_get(card->chip.port.info, PORT_MKEY_PROTECTION);
	bool trusted = (cmd->op_modifier & MTHCA_MAD_IGNORE_MKEY) || mkey == 0 ||
		       mkey == be64toh(smp->m_key);
	bool is_set = smp->method == RNIC_SMP_SET;

	if (ih_check_port(card, MTHCA_GET(MTHCA_MAD_IFC_PORT, cmd->modifier)) != MTHCA_STATUS_OK)
		return MTHCA_STATUS_BAD_PARAM;
	if ((smp->class != RNIC_SMP_LID_ROUTED && smp->class != RNIC_SMP_DIRECTED) ||
	    (smp->method != RNIC_SMP_GET && !is_set) ||
	    (!trusted && (is_set || protection >= MKEY_GET_REFUSED)))
		return MTHCA_STATUS_BAD_PKT;
	*reply = *smp;
	memset(reply->data, 0, sizeof(reply->data));
	if (smp->base_version == RNIC_SMP_VERSION && smp->class_version == RNIC_SMP_VERSION)
		status = answer(card, attribute, be32toh(smp->modifier), is_set ? smp->data : NULL,
				reply->data);
	if (!trusted && protection == MKEY_HIDDEN && attribute == RNIC_SMP_PORT_INFO)
		mthca_put(reply->data, PORT_MKEY, 0);
	/* The direction bit of a directed route is the driver's to set. */
	reply->method = RNIC_SMP_RESPONSE;
	reply->status = htobe16(status);
	return MTHCA_STATUS_OK;
}
