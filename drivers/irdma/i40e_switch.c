/* SPDX-License-Identifier: BSD-3-Clause
 * The VSI that the X722's firmware has made for the function, and the filters that lead frames to
 * it (Linux: i40e_setup_pf_switch(), i40e_client.c). The next reset takes the filters away.
 */

#include "base/addr.h"
#include "i40e.h"

#define SW_CFG_BUFFER 512

static int
find_vsi(struct irdma_card *card)
{
	uint8_t elements[SW_CFG_BUFFER] = {0};
	struct irdma_admin_command command = {.buffer = elements, .length = sizeof(elements)};
	int ret = irdma_admin_run(card, ICE_AQC_OPC_GET_SW_CFG, &command, "describe its switch");
	uint64_t count = RTE_MIN(irdma_get(elements, I40E_SW_NUM_REPORTED),
				 sizeof(elements) / I40E_SW_ELEM_SIZE - 1);

	for (size_t i = 1; ret == 0 && i <= count; i++) {
		const uint8_t *element = elements + i * I40E_SW_ELEM_SIZE;

		if (irdma_get(element, I40E_SW_ELEM_TYPE) == I40E_SW_ELEM_TYPE_VSI) {
			i40e_card(card)->seid = irdma_get(element, I40E_SW_ELEM_SEID);
			return 0;
		}
	}
	return ret ?: IRDMA_FAIL(card, ENODEV, "the firmware gives this function no VSI");
}

/* The quad hash keeps its least size, as under Linux. */
static void
enable_filters(const struct irdma_card *card)
{
	const uint32_t sizes =
		IRDMA_MASK(I40E_PFQF_CTL_0_PEHSIZE) | IRDMA_MASK(I40E_PFQF_CTL_0_PEDSIZE);

	irdma_write(card, I40E_PFQF_CTL_0,
		    (irdma_read(card, I40E_PFQF_CTL_0) & ~sizes) |
			    IRDMA_MASK(I40E_PFQF_CTL_0_ETYPE_ENA) |
			    IRDMA_MASK(I40E_PFQF_CTL_0_MACVLAN_ENA));
}

static int
run_on_vsi(struct irdma_card *card, uint16_t opcode, void *properties, const char *purpose)
{
	struct irdma_admin_command command = {
		.buffer = properties, I40E_VSI_SIZE, .gives = opcode == ICE_AQC_OPC_UPDATE_VSI};

	irdma_put(command.desc, I40E_AQC_SEID, i40e_card(card)->seid);
	return irdma_admin_run(card, opcode, &command, purpose);
}

/* One queue, and VLAN tags left in the frames. */
static int
configure_vsi(struct irdma_card *card)
{
	uint8_t properties[I40E_VSI_SIZE] = {0};
	int ret = run_on_vsi(card, I40E_AQC_OPC_GET_VSI, properties, "describe its VSI");

	card->qset_handle = irdma_get(properties, I40E_VSI_QS_HANDLE(0));
	if (ret == 0 && card->qset_handle == I40E_VSI_QS_HANDLE_INVALID)
		return IRDMA_FAIL(card, EIO, "the firmware gives the VSI no queue set");
	irdma_put(properties, I40E_VSI_VALID_SECTIONS, 0);
	irdma_put(properties, I40E_VSI_PROP_VLAN_VALID, 1);
	irdma_put(properties, I40E_VSI_PVLAN_MODE, I40E_VSI_PVLAN_MODE_ALL);
	irdma_put(properties, I40E_VSI_PVLAN_EMOD, I40E_VSI_PVLAN_EMOD_NOTHING);
	irdma_put(properties, I40E_VSI_PROP_QUEUE_MAP_VALID, 1);
	irdma_put(properties, I40E_VSI_QUE_MAP_NONCONTIG, 0);
	irdma_put(properties, I40E_VSI_FIRST_QUEUE, IRDMA_LAN_QUEUE);
	irdma_put(properties, I40E_VSI_TC0_QUEUES, 0);
	return ret ?: run_on_vsi(card, ICE_AQC_OPC_UPDATE_VSI, properties, "set up its VSI");
}

static int
add_mac_filter(struct irdma_card *card, const uint8_t mac[RNIC_MAC_SIZE])
{
	uint8_t filter[I40E_MACVLAN_SIZE] = {0};
	struct irdma_admin_command command = {.buffer = filter, sizeof(filter), .gives = true};

	memcpy(filter, mac, RNIC_MAC_SIZE);
	irdma_put(filter, I40E_MACVLAN_PERFECT_MATCH, 1);
	irdma_put(filter, I40E_MACVLAN_ADD_IGNORE_VLAN, 1);
	irdma_put(filter, I40E_MACVLAN_RESULT, I40E_MACVLAN_RESULT_NO_RES);
	irdma_put(command.desc, I40E_AQC_MACVLAN_COUNT, 1);
	irdma_put(command.desc, I40E_AQC_MACVLAN_SEID, i40e_card(card)->seid);
	irdma_put(command.desc, I40E_AQC_MACVLAN_SEID_VALID, 1);
	return irdma_admin_run(card, I40E_AQC_OPC_ADD_MACVLAN, &command, "add a MAC filter");
}

/* ARP asks by broadcast, and IPv6 in a group. */
static int
admit_neighbours(struct irdma_card *card)
{
	struct irdma_admin_command command = {0};
	uint8_t group[RNIC_MAC_SIZE];

	rnic_arp_group_mac(&card->net.ip, group);
	if (!rnic_addr_is_ipv4(&card->net.ip))
		return add_mac_filter(card, group);
	irdma_put(command.desc, I40E_AQC_PROMISC_MODES, I40E_PROMISC_BROADCAST);
	irdma_put(command.desc, I40E_AQC_PROMISC_VALID, I40E_PROMISC_BROADCAST);
	irdma_put(command.desc, I40E_AQC_PROMISC_SEID, i40e_card(card)->seid);
	return irdma_admin_run(card, I40E_AQC_OPC_SET_VSI_PROMISC, &command, "let broadcasts in");
}

int
i40e_vsi_start(struct irdma_card *card)
{
	enable_filters(card);
	return find_vsi(card)
		?: configure_vsi(card)
		?: add_mac_filter(card, card->hw.dev.info.mac)
		?: admit_neighbours(card);
}

int
i40e_vsi_admit_rdma(struct irdma_card *card)
{
	uint8_t properties[I40E_VSI_SIZE] = {0};
	int ret = run_on_vsi(card, I40E_AQC_OPC_GET_VSI, properties, "describe its VSI");

	irdma_put(properties, I40E_VSI_VALID_SECTIONS, IRDMA_MASK(I40E_VSI_PROP_QUEUE_OPT_VALID));
	irdma_put(properties, I40E_VSI_QUE_OPT_TCP_ENA, 1);
	return ret
		       ?: run_on_vsi(card, ICE_AQC_OPC_UPDATE_VSI, properties,
				     "let TCP reach its RDMA engine");
}
