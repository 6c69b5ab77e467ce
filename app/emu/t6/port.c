/* SPDX-License-Identifier: BSD-3-Clause
 * Ports, their links and their virtual interfaces.
 */

#include "t6.h"

#define DEFAULT_MTU      1500
#define IQS_PER_RSS_WORD 3
#define PAUSE            (FW_PORT_CAP32_FC_RX | FW_PORT_CAP32_FC_TX)

static const uint8_t no_mac[RNIC_MAC_SIZE];

/* An interface's number is not its port's, so that a driver cannot mistake one for the other. */
static uint32_t
viid_of(unsigned int port)
{
	return T4_SET(FW_VIID_PFN, CXGB4_UNIFIED_PF) | T4_SET(FW_VIID_VIN, T6_PORTS + port);
}

unsigned int
t6_source_mac_index(const struct t6 *card, unsigned int port)
{
	return t6_is_t5(card) ? T5_SMT_IDX(viid_of(port)) : T6_SMT_IDX(viid_of(port));
}

struct t6_port *
t6_port_of_vi(struct t6 *card, uint32_t viid)
{
	for (unsigned int i = 0; i < T6_PORTS; i++)
		if (card->chip.ports[i].has_vi && viid_of(i) == viid)
			return &card->chip.ports[i];
	emu_fault(card->dev, "virtual interface %#x has not been allocated", viid);
	return NULL;
}

static struct t6_port *
port_of_command(struct t6 *card, const union t6_command *cmd)
{
	return t6_port_of_vi(card, GET32(FW_CMD_VIID, cmd->hdr.hi));
}

static uint32_t
possible_caps(const struct t6 *card)
{
	return (t6_is_t5(card) ? FW_PORT_CAP32_SPEED_10G : FW_PORT_CAP32_SPEED_25G) | PAUSE |
	       FW_PORT_CAP32_802_3_PAUSE | FW_PORT_CAP32_802_3_ASM_DIR | FW_PORT_CAP32_ANEG;
}

static void
describe_link(const struct t6 *card, unsigned int index, struct fw_port_cmd *cmd)
{
	const struct t6_port *port = &card->chip.ports[index];
	uint32_t type = t6_is_t5(card) ? FW_PORT_TYPE_SFP : FW_PORT_TYPE_SFP28;
	uint32_t advertised = port->advertised ? port->advertised : possible_caps(card);
	bool up = port->trained && !card->cable_out;

	cmd->info32.lstatus32_to_cbllen32 =
		htobe32(T4_SET(FW_PORT_CMD_LSTATUS32, up) | FW_PORT_CMD_DCBXDIS32 |
			T4_SET(FW_PORT_CMD_PORTTYPE32, type) |
			T4_SET(FW_PORT_CMD_MODTYPE32, FW_PORT_MOD_TYPE_TWINAX_PASSIVE));
	cmd->info32.auxlinfo32_mtu32 = htobe32(port->mtu);
	cmd->info32.linkattr32 = htobe32(up ? advertised & (FW_PORT_CAP32_SPEED | PAUSE) : 0);
	cmd->info32.pcaps32 = htobe32(possible_caps(card));
	cmd->info32.acaps32 = htobe32(advertised);
	cmd->info32.lpacaps32 = htobe32(up ? possible_caps(card) : 0);
}

static void
announce_link(struct t6 *card, unsigned int index)
{
	struct fw_port_cmd event = {
		.hdr.hi = htobe32(T4_SET(FW_CMD_OP, FW_PORT_CMD) | FW_CMD_READ | index),
		.hdr.lo = htobe32(T4_SET(FW_PORT_CMD_ACTION, FW_PORT_ACTION_GET_PORT_INFO32) |
				  T4_LEN16(sizeof(event))),
	};

	describe_link(card, index, &event);
	t6_post_firmware(card, card->chip.event_iq, FW6_TYPE_CMD_RPL, &event, sizeof(event));
}

void
t6_set_cable(struct t6 *card, bool plugged)
{
	card->cable_out = !plugged;
	for (unsigned int i = 0; i < T6_PORTS; i++)
		if (card->chip.ports[i].trained)
			announce_link(card, i);
}

static int
configure_link(struct t6 *card, unsigned int index, uint32_t wanted)
{
	uint32_t impossible =
		wanted & ~(possible_caps(card) | FW_PORT_CAP32_FORCE_PAUSE | FW_PORT_CAP32_MDIAUTO);

	if (impossible != 0 || !(wanted & FW_PORT_CAP32_SPEED))
		return T6_REFUSE(card, EINVAL, "port %u cannot be configured as %#x", index,
				 wanted);
	card->chip.ports[index].advertised = wanted;
	return 0;
}

int
t6_port_cmd(struct t6 *card, union t6_command *cmd)
{
	unsigned int index = GET32(FW_PORT_CMD_PORTID, cmd->hdr.hi);
	uint32_t action = GET32(FW_PORT_CMD_ACTION, cmd->hdr.lo);

	if (index >= T6_PORTS)
		return T6_REFUSE(card, EINVAL, "the card has no port %u", index);
	if (action != FW_PORT_ACTION_GET_PORT_INFO32 && action != FW_PORT_ACTION_L1_CFG32)
		return EOPNOTSUPP;
	if (!card->chip.port_caps32)
		return T6_REFUSE(card, EINVAL, "PORT in its 32-bit form before PORT_CAPS32 is set");
	if (action == FW_PORT_ACTION_L1_CFG32)
		return configure_link(card, index, be32toh(cmd->port.l1cfg32.rcap32));
	describe_link(card, index, &cmd->port);
	return 0;
}

static int
allocate_vi(struct t6 *card, struct fw_vi_cmd *cmd)
{
	unsigned int index = T4_GET(FW_VI_CMD_PORTID, cmd->portid_pkd);

	if (index >= T6_PORTS)
		return T6_REFUSE(card, EINVAL, "the card has no port %u", index);
	if (card->chip.ports[index].has_vi || cmd->nmac != 0)
		return ENOMEM;
	card->chip.ports[index].has_vi = true;
	card->chip.ports[index].broadcast = true;
	card->chip.ports[index].mtu = DEFAULT_MTU;
	lan_mac(card->lan, index, cmd->mac);
	cmd->type_viid = htobe16(viid_of(index));
	cmd->rsssize_pkd = htobe16(T6_RSS_SIZE);
	cmd->hdr.lo |= htobe32(T4_SET(FW_VI_CMD_VIN, T4_GET(FW_VIID_VIN, viid_of(index))));
	return 0;
}

int
t6_vi_cmd(struct t6 *card, union t6_command *cmd)
{
	struct t6_port *port;

	if (GET32(FW_CMD_ALLOC, cmd->hdr.lo))
		return allocate_vi(card, &cmd->vi);
	if (!GET32(FW_CMD_FREE, cmd->hdr.lo))
		return EOPNOTSUPP;
	port = t6_port_of_vi(card, GET16(FW_CMD_VIID, cmd->vi.type_viid));
	if (port == NULL)
		return EINVAL;
	*port = (struct t6_port){0};
	return 0;
}

/* T6_MACS if there is none. */
static unsigned int
find_mac(const struct t6_port *port, const uint8_t *mac)
{
	unsigned int slot = 0;

	while (slot < T6_MACS && memcmp(port->macs[slot], mac, RNIC_MAC_SIZE) != 0)
		slot++;
	return slot;
}

bool
t6_port_has_mac(const struct t6_port *port, const uint8_t *mac)
{
	return memcmp(mac, no_mac, RNIC_MAC_SIZE) != 0 && find_mac(port, mac) < T6_MACS;
}

static void
change_mac(struct t6_port *port, unsigned int first_index, struct fw_vi_mac_exact *entry)
{
	uint32_t index = GET16(FW_VI_MAC_CMD_IDX, entry->valid_to_idx);
	bool frees = index == FW_VI_MAC_MAC_BASED_FREE;
	unsigned int slot = t6_in_range(index, first_index, T6_MACS)
				    ? index - first_index
				    : find_mac(port, entry->macaddr);

	if (slot == T6_MACS && !frees)
		slot = find_mac(port, no_mac);
	entry->valid_to_idx &= ~htobe16(FW_VI_MAC_CMD_IDX);
	entry->valid_to_idx |= htobe16(slot < T6_MACS ? first_index + slot : FW_VI_MAC_ADD_MAC);
	if (slot < T6_MACS)
		memcpy(port->macs[slot], frees ? no_mac : entry->macaddr, RNIC_MAC_SIZE);
	if (GET16(FW_VI_MAC_CMD_SMAC_RESULT, entry->valid_to_idx) == FW_VI_MAC_SMT_AND_MPSTCAM) {
		memcpy(port->source_mac, entry->macaddr, RNIC_MAC_SIZE);
		port->has_source_mac = true;
	}
}

int
t6_vi_mac_cmd(struct t6 *card, union t6_command *cmd)
{
	struct t6_port *port = port_of_command(card, cmd);
	unsigned int index;

	if (port == NULL)
		return EINVAL;
	/* Every group address is let in, so the hash filter has nothing to add. */
	if (GET32(FW_VI_MAC_CMD_ENTRY_TYPE, cmd->hdr.lo) != 0)
		return 0;
	if (GET32(FW_VI_MAC_CMD_FREEMACS, cmd->hdr.lo))
		memset(port->macs, 0, sizeof(port->macs));
	index = port - card->chip.ports;
	for (size_t i = 0; i < RTE_DIM(cmd->mac.exact); i++)
		if (GET16(FW_VI_MAC_CMD_VALID, cmd->mac.exact[i].valid_to_idx))
			change_mac(port, index * T6_MACS, &cmd->mac.exact[i]);
	cmd->hdr.hi |= htobe32(T4_SET(FW_VI_MAC_CMD_SMTID, t6_source_mac_index(card, index)));
	return 0;
}

static uint32_t
setting(uint32_t field, uint32_t word, uint32_t present)
{
	return (word & field) == field ? present : T4_GET(field, word);
}

int
t6_vi_rxmode_cmd(struct t6 *card, union t6_command *cmd)
{
	struct t6_port *port = port_of_command(card, cmd);
	uint32_t word = be32toh(cmd->rxmode.mtu_to_vlanexen);

	if (port == NULL || setting(FW_VI_RXMODE_CMD_MTU, word, 0) > T4_MAX_MTU)
		return EINVAL;
	port->mtu = setting(FW_VI_RXMODE_CMD_MTU, word, port->mtu);
	port->promiscuous = setting(FW_VI_RXMODE_CMD_PROMISCEN, word, port->promiscuous);
	port->broadcast = setting(FW_VI_RXMODE_CMD_BROADCASTEN, word, port->broadcast);
	port->strips_vlan = setting(FW_VI_RXMODE_CMD_VLANEXEN, word, port->strips_vlan);
	return 0;
}

int
t6_vi_enable_cmd(struct t6 *card, union t6_command *cmd)
{
	struct t6_port *port = port_of_command(card, cmd);

	if (port == NULL)
		return EINVAL;
	if (GET32(FW_VI_ENABLE_CMD_LED, cmd->hdr.lo))
		return 0;
	port->receives = GET32(FW_VI_ENABLE_CMD_IEN, cmd->hdr.lo);
	port->transmits = GET32(FW_VI_ENABLE_CMD_EEN, cmd->hdr.lo);
	if (port->receives || port->transmits) {
		port->trained = true;
		announce_link(card, port - card->chip.ports);
		emu_inject_start_clock(&card->injector);
	}
	return 0;
}

/* No hash is computed, so the table is checked and every frame goes to the default queue. */
int
t6_rss_table_cmd(struct t6 *card, union t6_command *cmd)
{
	static const uint32_t fields[IQS_PER_RSS_WORD] = {
		FW_RSS_IND_TBL_CMD_IQ0, FW_RSS_IND_TBL_CMD_IQ1, FW_RSS_IND_TBL_CMD_IQ2};
	uint32_t count = be16toh(cmd->rss_table.niqid), start = be16toh(cmd->rss_table.startidx);

	if (port_of_command(card, cmd) == NULL)
		return EINVAL;
	if (count > FW_RSS_IND_TBL_CMD_MAX || start + count > T6_RSS_SIZE)
		return T6_REFUSE(card, EINVAL, "RSS_IND_TBL has %u entries from %u", count, start);
	for (uint32_t i = 0; i < count; i++) {
		uint32_t field = fields[i % IQS_PER_RSS_WORD];

		if (!t6_iq_need(card, GET32(field, cmd->rss_table.iq[i / IQS_PER_RSS_WORD]),
				"RSS_IND_TBL"))
			return EINVAL;
	}
	return 0;
}

int
t6_rss_config_cmd(struct t6 *card, union t6_command *cmd)
{
	struct t6_port *port = port_of_command(card, cmd);
	__be32 *word = &cmd->rss_config.defaultq_to_udpen;

	if (port == NULL)
		return EINVAL;
	if (GET32(FW_CMD_WRITE, cmd->hdr.hi))
		port->default_iq = GET32(FW_RSS_VI_CONFIG_CMD_DEFAULTQ, *word);
	else
		*word = htobe32(T4_SET(FW_RSS_VI_CONFIG_CMD_DEFAULTQ, port->default_iq));
	return 0;
}
