/* SPDX-License-Identifier: BSD-3-Clause
 * The switch: VSIs, and the rules that lead frames to them. It forwards by MAC address alone.
 */

#include "e810.h"

#define GROUP_BIT 1

enum ice_aq_err
e810_get_switch_config(struct intel *card, struct intel_command *command)
{
	if (!intel_answer(card, command, ICE_SW_CFG_SIZE))
		return ICE_AQ_RC_ENOMEM;
	irdma_put(command->desc, ICE_AQC_SW_CFG_ELEMENT, 0);
	irdma_put(command->desc, ICE_AQC_SW_CFG_NUM_ELEMS, 1);
	irdma_put(command->buffer, ICE_SW_CFG_TYPE, ICE_SW_CFG_PHYS_PORT);
	irdma_put(command->buffer, ICE_SW_CFG_SWID, E810_SWITCH_ID);
	return ICE_AQ_RC_OK;
}

enum ice_aq_err
e810_set_port_params(struct intel *card, struct intel_command *command)
{
	if (irdma_get(command->desc, ICE_AQC_PORT_PARAMS_FLAGS) != 0)
		return INTEL_REFUSE(card, EINVAL, "SET_PORT_PARAMS asks for what the port lacks");
	return ICE_AQ_RC_OK;
}

/* Counters, lists and profiles, none of which the model acts on. */
enum ice_aq_err
e810_allocate_resources(struct intel *card, struct intel_command *command)
{
	uint64_t count = irdma_get(command->buffer, ICE_RES_NUM_ELEMS);

	if (irdma_get(command->desc, ICE_AQC_NUM_ENTRIES) != 1)
		return INTEL_REFUSE(card, EINVAL, "ALLOC_RES has more than one request");
	/* For filter entries Linux has room for the first number only. */
	count = RTE_MIN(count, (command->length - ICE_RES_ELEMS_AT) / sizeof(uint16_t));
	for (uint64_t i = 0; i < count; i++)
		irdma_put(command->buffer, IRDMA_U16(ICE_RES_ELEMS_AT + i * sizeof(uint16_t)),
			  e810_chip(card)->next_resource++ % INTEL_QUEUES);
	return ICE_AQ_RC_OK;
}

const uint8_t *
e810_vsi(const struct intel *card, uint64_t number)
{
	uint64_t index = number - E810_FIRST_VSI;

	return index < E810_VSIS && e810_chip(card)->vsis[index].exists
		       ? e810_chip(card)->vsis[index].properties
		       : NULL;
}

static enum ice_aq_err
check_vsi(struct intel *card, const uint8_t *properties)
{
	if (irdma_get(properties, ICE_VSI_SW_ID) != E810_SWITCH_ID)
		return INTEL_REFUSE(card, EINVAL, "a VSI names a switch that is not the port's");
	if (irdma_get(properties, ICE_VSI_FIRST_RXQ) >= INTEL_QUEUES)
		return INTEL_REFUSE(card, EINVAL, "a VSI names a queue that the function lacks");
	return ICE_AQ_RC_OK;
}

enum ice_aq_err
e810_add_vsi(struct intel *card, struct intel_command *command)
{
	bool chosen = irdma_get(command->desc, ICE_AQC_VSI_IS_VALID);
	uint64_t index = chosen ? irdma_get(command->desc, ICE_AQC_VSI_NUM) - E810_FIRST_VSI : 0;
	enum ice_aq_err status = check_vsi(card, command->buffer);

	while (!chosen && index < E810_VSIS && e810_chip(card)->vsis[index].exists)
		index++;
	if (status != ICE_AQ_RC_OK || index >= E810_VSIS || e810_chip(card)->vsis[index].exists)
		return status ?: ICE_AQ_RC_ENOSPC;
	e810_chip(card)->vsis[index].exists = true;
	memcpy(e810_chip(card)->vsis[index].properties, command->buffer, ICE_VSI_PROPS_SIZE);
	irdma_put(command->desc, ICE_AQC_VSI_NUM, E810_FIRST_VSI + index);
	return ICE_AQ_RC_OK;
}

/* Returns false after a fault. */
static bool
find_vsi(struct intel *card, const struct intel_command *command, unsigned int *index)
{
	unsigned int number = irdma_get(command->desc, ICE_AQC_VSI_NUM);

	*index = number - E810_FIRST_VSI;
	if (irdma_get(command->desc, ICE_AQC_VSI_IS_VALID) && e810_vsi(card, number) != NULL)
		return true;
	emu_fault(card->dev, "VSI %u does not exist, or is not marked as valid", number);
	return false;
}

enum ice_aq_err
e810_update_vsi(struct intel *card, struct intel_command *command)
{
	/* Those that the model acts on. */
	static const uint32_t sections[][3] = {
		{ICE_VSI_PROP_VLAN_VALID, ICE_VSI_INNER_VLAN_EMODE, ICE_VSI_INGRESS_TABLE},
		{ICE_VSI_PROP_RXQ_MAP_VALID, ICE_VSI_MAPPING_FLAGS, ICE_VSI_Q_OPT_RSS},
		{ICE_VSI_PROP_Q_OPT_VALID, ICE_VSI_Q_OPT_RSS, ICE_VSI_OUTER_UP_TABLE},
	};
	uint8_t properties[ICE_VSI_PROPS_SIZE];
	enum ice_aq_err status;
	unsigned int index;

	if (!find_vsi(card, command, &index))
		return ICE_AQ_RC_ENOENT;
	memcpy(properties, e810_chip(card)->vsis[index].properties, sizeof(properties));
	intel_update_sections(properties, command->buffer, sections, RTE_DIM(sections));
	status = check_vsi(card, properties);
	if (status == ICE_AQ_RC_OK)
		memcpy(e810_chip(card)->vsis[index].properties, properties, sizeof(properties));
	return status;
}

enum ice_aq_err
e810_free_vsi(struct intel *card, struct intel_command *command)
{
	unsigned int index;

	if (!find_vsi(card, command, &index))
		return ICE_AQ_RC_ENOENT;
	e810_chip(card)->vsis[index].exists = false;
	return ICE_AQ_RC_OK;
}

/* Rules about lists of VSIs come one to a command, and are passed over. */
static enum ice_aq_err
for_each_rule(struct intel *card, struct intel_command *command,
	      enum ice_aq_err (*act)(struct intel *card, uint8_t *rule))
{
	uint64_t count = irdma_get(command->desc, ICE_AQC_NUM_ENTRIES);
	enum ice_aq_err status = ICE_AQ_RC_OK;

	if (irdma_get(command->buffer, ICE_RULE_TYPE) > ICE_SW_RULES_T_LKUP_TX)
		return ICE_AQ_RC_OK;
	for (size_t at = 0, size; count > 0 && status == ICE_AQ_RC_OK; count--, at += size) {
		size = ICE_RULE_HDR_AT;
		if (at + size <= command->length)
			size += irdma_get(command->buffer + at, ICE_RULE_HDR_LEN);
		if (at + size > command->length)
			return INTEL_REFUSE(card, EINVAL,
					    "a switch rule is longer than its buffer");
		status = act(card, command->buffer + at);
	}
	return status;
}

static bool
forwards_to_one(const uint8_t *rule)
{
	return irdma_get(rule, ICE_RULE_ACT_TYPE) == 0 && irdma_get(rule, ICE_RULE_ACT_VALID) &&
	       !irdma_get(rule, ICE_RULE_ACT_VSI_LIST) && !irdma_get(rule, ICE_RULE_ACT_DROP);
}

static enum ice_aq_err
add_rule(struct intel *card, uint8_t *rule)
{
	struct e810_chip *chip = e810_chip(card);
	uint32_t index = 0;

	if (irdma_get(rule, ICE_RULE_HDR_LEN) < ICE_DUMMY_ETH_HDR_LEN)
		return INTEL_REFUSE(card, EINVAL, "a switch rule has no frame to match");
	if (forwards_to_one(rule) && e810_vsi(card, irdma_get(rule, ICE_RULE_ACT_VSI_ID)) == NULL)
		return INTEL_REFUSE(card, ENOENT,
				    "a switch rule leads to a VSI that does not exist");
	while (chip->rule_exists[index])
		if (++index == E810_RULES)
			return ICE_AQ_RC_ENOSPC;
	irdma_put(rule, ICE_RULE_INDEX, index);
	memcpy(chip->rules[index], rule, sizeof(chip->rules[index]));
	chip->rule_exists[index] = true;
	chip->rules_end = RTE_MAX(chip->rules_end, index + 1);
	return ICE_AQ_RC_OK;
}

static enum ice_aq_err
update_rule(struct intel *card, uint8_t *rule)
{
	unsigned int index = irdma_get(rule, ICE_RULE_INDEX);

	if (index >= E810_RULES || !e810_chip(card)->rule_exists[index])
		return INTEL_REFUSE(card, ENOENT, "switch rule %u does not exist", index);
	irdma_put(e810_chip(card)->rules[index], ICE_RULE_ACT, irdma_get(rule, ICE_RULE_ACT));
	return ICE_AQ_RC_OK;
}

static enum ice_aq_err
remove_rule(struct intel *card, uint8_t *rule)
{
	enum ice_aq_err status = update_rule(card, rule);

	if (status == ICE_AQ_RC_OK)
		e810_chip(card)->rule_exists[irdma_get(rule, ICE_RULE_INDEX)] = false;
	return status;
}

enum ice_aq_err
e810_add_rules(struct intel *card, struct intel_command *command)
{
	return for_each_rule(card, command, add_rule);
}

enum ice_aq_err
e810_update_rules(struct intel *card, struct intel_command *command)
{
	return for_each_rule(card, command, update_rule);
}

enum ice_aq_err
e810_remove_rules(struct intel *card, struct intel_command *command)
{
	return for_each_rule(card, command, remove_rule);
}

/* A promiscuous rule has an address of the kind that it takes. */
static bool
matches(const uint8_t *rule, const uint8_t *mac)
{
	switch (irdma_get(rule, ICE_RULE_RECIPE_ID)) {
	case ICE_SW_LKUP_MAC:
		return memcmp(rule + ICE_RULE_HDR_AT, mac, RNIC_MAC_SIZE) == 0;
	case ICE_SW_LKUP_PROMISC:
	case ICE_SW_LKUP_PROMISC_VLAN:
		return !((rule[ICE_RULE_HDR_AT] ^ mac[0]) & GROUP_BIT);
	case ICE_SW_LKUP_DFLT:
		return irdma_get(rule, ICE_RULE_TYPE) == ICE_SW_RULES_T_LKUP_RX;
	default:
		return false;
	}
}

const uint8_t *
e810_steer(const struct intel *card, const uint8_t mac[RNIC_MAC_SIZE])
{
	for (uint32_t i = 0; i < e810_chip(card)->rules_end; i++) {
		const uint8_t *rule = e810_chip(card)->rules[i];

		if (e810_chip(card)->rule_exists[i] && forwards_to_one(rule) && matches(rule, mac))
			return e810_vsi(card, irdma_get(rule, ICE_RULE_ACT_VSI_ID));
	}
	return NULL;
}
