/* SPDX-License-Identifier: BSD-3-Clause
 * The port, its virtual interface and its link (Linux: t4_init_portinfo() and link_start()).
 */

#include <rte_bitops.h>

#include "base/addr.h"
#include "cxgb4.h"
#include "hw/port.h"

#define MAX_PORTS   4
#define KEEP(field) (field) /* in FW_VI_RXMODE_CMD */

/* The two kinds of error correction that Linux asks for: Reed-Solomon, and BASE-R's. */
#define CAP32_FEC_KNOWN T4_SET(FW_PORT_CAP32_FEC, 3)

static int
get_port_info(struct cxgb4_adapter *adapter, struct fw_port_cmd *cmd)
{
	*cmd = (struct fw_port_cmd){
		.hdr = CXGB4_CMD(fw_port_cmd, FW_PORT_CMD, FW_CMD_READ | adapter->port.index,
				 T4_SET(FW_PORT_CMD_ACTION, FW_PORT_ACTION_GET_PORT_INFO32)),
	};
	return cxgb4_command(adapter, cmd, sizeof(*cmd), "describe the port");
}

/* The port= argument counts the ports that this function has. */
static int
choose_port(struct cxgb4_adapter *adapter)
{
	uint32_t count = 0;

	for (uint32_t port = 0; port < MAX_PORTS; port++) {
		if ((adapter->res.port_mask >> port & 1) && count++ == adapter->port.index) {
			adapter->port.index = port;
			return 0;
		}
	}
	return CXGB4_FAIL(adapter, EINVAL, "port=%u, but the card has %u ports, numbered from 0",
			  adapter->port.index, count);
}

static int
allocate_vi(struct cxgb4_adapter *adapter)
{
	struct cxgb4_port *port = &adapter->port;
	struct fw_vi_cmd cmd = {
		.hdr = CXGB4_CMD(fw_vi_cmd, FW_VI_CMD,
				 FW_CMD_WRITE | FW_CMD_EXEC | T4_SET(FW_CMD_PFN, adapter->pf),
				 FW_CMD_ALLOC),
		.portid_pkd = T4_SET(FW_VI_CMD_PORTID, port->index),
	};
	int ret = cxgb4_command(adapter, &cmd, sizeof(cmd), "make an interface on the port");

	if (ret < 0)
		return ret;
	port->has_vi = true;
	port->viid = T4_GET(FW_CMD_VIID, be16toh(cmd.type_viid));
	port->rss_size = T4_GET(FW_VI_CMD_RSSSIZE, be16toh(cmd.rsssize_pkd));
	if (adapter->res.opaque_viid) {
		port->vin = T4_GET(FW_VI_CMD_VIN, be32toh(cmd.hdr.lo));
		port->vin_valid = T4_GET(FW_VI_CMD_VFVLD, be32toh(cmd.hdr.lo));
	} else {
		port->vin = T4_GET(FW_VIID_VIN, port->viid);
		port->vin_valid = T4_GET(FW_VIID_VIVLD, port->viid);
	}
	memcpy(adapter->hw.dev.info.mac, cmd.mac, sizeof(cmd.mac));
	return 0;
}

int
cxgb4_port_create(struct cxgb4_adapter *adapter)
{
	struct fw_port_cmd info;
	int ret = choose_port(adapter) ?: cxgb4_set_param(adapter, FW_PARAM_PFVF(PORT_CAPS32), 1);

	if (ret > 0)
		return CXGB4_FAIL(adapter, ENOTSUP,
				  "the firmware is too old for 32-bit port capabilities; bind the "
				  "card to Linux's cxgb4 once, which updates it");
	ret = ret ?: get_port_info(adapter, &info);
	if (ret < 0)
		return ret;
	adapter->port.caps = be32toh(info.info32.pcaps32);
	adapter->port.default_caps = be32toh(info.info32.acaps32);
	return allocate_vi(adapter);
}

/* Every frame that no connection takes goes to our one Ethernet queue. */
static int
steer_frames(struct cxgb4_adapter *adapter)
{
	const struct cxgb4_port *port = &adapter->port;
	uint32_t queue = adapter->iq[CXGB4_IQ_ETHERNET].abs_id;
	struct fw_rss_vi_config_cmd config = {
		.hdr = CXGB4_CMD(fw_rss_vi_config_cmd, FW_RSS_VI_CONFIG_CMD,
				 FW_CMD_WRITE | port->viid, 0),
		.defaultq_to_udpen = htobe32(
			T4_SET(FW_RSS_VI_CONFIG_CMD_DEFAULTQ, queue) |
			FW_RSS_VI_CONFIG_CMD_IP6FOURTUPEN | FW_RSS_VI_CONFIG_CMD_IP6TWOTUPEN |
			FW_RSS_VI_CONFIG_CMD_IP4FOURTUPEN | FW_RSS_VI_CONFIG_CMD_IP4TWOTUPEN |
			FW_RSS_VI_CONFIG_CMD_UDPEN),
	};
	int ret = 0;

	for (uint32_t start = 0; ret == 0 && start < port->rss_size;
	     start += FW_RSS_IND_TBL_CMD_MAX) {
		uint32_t count = RTE_MIN(port->rss_size - start, (uint32_t)FW_RSS_IND_TBL_CMD_MAX);
		struct fw_rss_ind_tbl_cmd table = {
			.hdr = CXGB4_CMD(fw_rss_ind_tbl_cmd, FW_RSS_IND_TBL_CMD,
					 FW_CMD_WRITE | port->viid, 0),
			.niqid = htobe16(count),
			.startidx = htobe16(start),
		};

		for (uint32_t i = 0; 3 * i < count; i++)
			table.iq[i] = htobe32(T4_SET(FW_RSS_IND_TBL_CMD_IQ0, queue) |
					      T4_SET(FW_RSS_IND_TBL_CMD_IQ1, queue) |
					      T4_SET(FW_RSS_IND_TBL_CMD_IQ2, queue));
		ret = cxgb4_command(adapter, &table, sizeof(table), "fill the RSS table");
	}
	return ret ?: cxgb4_command(adapter, &config, sizeof(config), "set the default queue");
}

static int
set_receive_mode(struct cxgb4_adapter *adapter, uint32_t mode)
{
	struct fw_vi_rxmode_cmd cmd = {
		.hdr = CXGB4_CMD(fw_vi_rxmode_cmd, FW_VI_RXMODE_CMD,
				 FW_CMD_WRITE | adapter->port.viid, 0),
		.mtu_to_vlanexen = htobe32(mode),
	};

	return cxgb4_command(adapter, &cmd, sizeof(cmd), "set the port's MTU and filters");
}

static int
set_mac(struct cxgb4_adapter *adapter)
{
	struct cxgb4_port *port = &adapter->port;
	struct fw_vi_mac_cmd cmd = {
		.hdr = {htobe32(T4_SET(FW_CMD_OP, FW_VI_MAC_CMD) | FW_CMD_REQUEST | FW_CMD_WRITE |
				port->viid),
			htobe32(T4_LEN16(sizeof(cmd.hdr) + sizeof(cmd.exact[0])))},
		.exact = {{htobe16(FW_VI_MAC_CMD_VALID | FW_VI_MAC_ADD_PERSIST_MAC |
				   T4_SET(FW_VI_MAC_CMD_SMAC_RESULT, FW_VI_MAC_SMT_AND_MPSTCAM))}},
	};
	int ret;

	memcpy(cmd.exact[0].macaddr, adapter->hw.dev.info.mac, RNIC_MAC_SIZE);
	ret = cxgb4_command(adapter, &cmd, sizeof(cmd), "take the port's MAC address");
	if (ret < 0)
		return ret;
	if (T4_GET(FW_VI_MAC_CMD_IDX, be16toh(cmd.exact[0].valid_to_idx)) >=
	    NUM_MPS_T5_CLS_SRAM_L_INSTANCES)
		return CXGB4_FAIL(
			adapter, ENOSPC,
			"the card's table of MAC addresses is full; power-cycle the card");
	if (adapter->res.opaque_viid)
		port->smt_index = T4_GET(FW_VI_MAC_CMD_SMTID, be32toh(cmd.hdr.hi));
	else if (adapter->chip == CHELSIO_T6)
		port->smt_index = T6_SMT_IDX(port->viid);
	else
		port->smt_index = T5_SMT_IDX(port->viid);
	return 0;
}

/* Linux's defaults: every speed, pause both ways, and the module's error correction. */
static int
configure_link(struct cxgb4_adapter *adapter)
{
	const struct cxgb4_port *port = &adapter->port;
	uint32_t wanted = FW_PORT_CAP32_FC_RX | FW_PORT_CAP32_FC_TX | FW_PORT_CAP32_802_3_PAUSE |
			  (port->default_caps & CAP32_FEC_KNOWN);
	struct fw_port_cmd cmd = {
		.hdr = CXGB4_CMD(fw_port_cmd, FW_PORT_CMD, FW_CMD_EXEC | port->index,
				 T4_SET(FW_PORT_CMD_ACTION, FW_PORT_ACTION_L1_CFG32)),
	};

	if (port->caps & FW_PORT_CAP32_ANEG)
		wanted = port->caps & (wanted | FW_PORT_CAP32_SPEED | FW_PORT_CAP32_ANEG |
				       FW_PORT_CAP32_MDIAUTO);
	else
		wanted = (port->caps & wanted) | FW_PORT_CAP32_FORCE_PAUSE;
	cmd.l1cfg32.rcap32 = htobe32(wanted);
	return cxgb4_command(adapter, &cmd, sizeof(cmd), "configure the link");
}

static int
enable(struct cxgb4_adapter *adapter, bool on)
{
	struct fw_vi_enable_cmd cmd = {
		.hdr = CXGB4_CMD(fw_vi_enable_cmd, FW_VI_ENABLE_CMD,
				 FW_CMD_EXEC | adapter->port.viid,
				 on ? FW_VI_ENABLE_CMD_IEN | FW_VI_ENABLE_CMD_EEN : 0),
	};
	int ret = cxgb4_try_command(adapter, &cmd, sizeof(cmd));

	adapter->port.enabled = on && ret == 0;
	return ret;
}

/* The card finds connections by a short name for each of its own IPv6 addresses. */
static int
set_clip(struct cxgb4_adapter *adapter, bool on)
{
	struct fw_clip_cmd cmd = {
		.hdr = CXGB4_CMD(fw_clip_cmd, FW_CLIP_CMD, on ? FW_CMD_WRITE : FW_CMD_READ,
				 on ? FW_CMD_ALLOC : FW_CMD_FREE),
	};
	int ret;

	memcpy(cmd.ip, adapter->net.ip.ip, sizeof(cmd.ip));
	ret = cxgb4_try_command(adapter, &cmd, sizeof(cmd));
	adapter->port.has_clip = on && ret == 0;
	return ret;
}

int
cxgb4_port_start(struct cxgb4_adapter *adapter)
{
	bool ipv6 = !rnic_addr_is_ipv4(&adapter->net.ip);
	/* VLAN tags stay in the frames. Neighbour discovery needs multicast. */
	uint32_t sizes = T4_SET(FW_VI_RXMODE_CMD_MTU, adapter->net.mtu) |
			 KEEP(FW_VI_RXMODE_CMD_PROMISCEN) | KEEP(FW_VI_RXMODE_CMD_ALLMULTIEN) |
			 KEEP(FW_VI_RXMODE_CMD_BROADCASTEN);
	uint32_t filters = KEEP(FW_VI_RXMODE_CMD_MTU) | KEEP(FW_VI_RXMODE_CMD_VLANEXEN) |
			   T4_SET(FW_VI_RXMODE_CMD_ALLMULTIEN, ipv6) |
			   T4_SET(FW_VI_RXMODE_CMD_BROADCASTEN, 1);
	struct fw_port_cmd info;
	int ret = steer_frames(adapter)
			  ?: set_receive_mode(adapter, sizes)
			  ?: set_mac(adapter)
			  ?: configure_link(adapter)
			  ?: cxgb4_required(adapter, enable(adapter, true), "enable the port")
			  ?: set_receive_mode(adapter, filters)
			  ?: cxgb4_required(adapter, ipv6 ? set_clip(adapter, true) : 0, "take an IPv6 address")
			  ?: get_port_info(adapter, &info);

	if (ret == 0)
		cxgb4_port_news(adapter, &info);
	return ret;
}

void
cxgb4_port_stop(struct cxgb4_adapter *adapter)
{
	if (adapter->port.has_clip)
		set_clip(adapter, false);
	if (adapter->port.enabled)
		enable(adapter, false);
}

void
cxgb4_port_destroy(struct cxgb4_adapter *adapter)
{
	struct fw_vi_cmd cmd = {
		.hdr = CXGB4_CMD(fw_vi_cmd, FW_VI_CMD,
				 FW_CMD_EXEC | T4_SET(FW_CMD_PFN, adapter->pf), FW_CMD_FREE),
		.type_viid = htobe16(adapter->port.viid),
	};

	if (adapter->port.has_vi)
		cxgb4_try_command(adapter, &cmd, sizeof(cmd));
}

static uint32_t
link_mbit(uint32_t attributes)
{
	static const uint32_t speeds[] = {100,   1000,   10000,  25000, 40000,
					  50000, 100000, 200000, 400000};
	uint32_t fastest = rte_fls_u32(T4_GET(FW_PORT_CAP32_SPEED, attributes));

	return fastest && fastest <= RTE_DIM(speeds) ? speeds[fastest - 1] : 0;
}

void
cxgb4_port_news(struct cxgb4_adapter *adapter, const void *command)
{
	struct rnic_dev *dev = &adapter->hw.dev;
	struct fw_port_cmd cmd;
	bool up, changed;

	memcpy(&cmd, command, sizeof(cmd));
	if (T4_GET(FW_CMD_OP, be32toh(cmd.hdr.hi)) != FW_PORT_CMD ||
	    T4_GET(FW_PORT_CMD_PORTID, be32toh(cmd.hdr.hi)) != adapter->port.index ||
	    T4_GET(FW_PORT_CMD_ACTION, be32toh(cmd.hdr.lo)) != FW_PORT_ACTION_GET_PORT_INFO32)
		return;
	up = be32toh(cmd.info32.lstatus32_to_cbllen32) & FW_PORT_CMD_LSTATUS32;
	changed = up != dev->info.link_up;
	adapter->counters.link_changes += changed;
	rnic_report_link(dev, up, up ? link_mbit(be32toh(cmd.info32.linkattr32)) : 0);
	if (up && changed)
		rnic_neigh_announce(adapter->neigh);
}
