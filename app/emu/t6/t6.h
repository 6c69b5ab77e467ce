/* SPDX-License-Identifier: BSD-3-Clause
 * An emulated Chelsio T6 or T5, as Linux's cxgb4 and iw_cxgb4 expect it to behave.
 *
 *   card.c                          PCI identity, reset, and the turn of the loop
 *   regs.c                          BAR0 and BAR2
 *   firmware.c, params.c, port.c    mailbox commands
 *   queues.c, rings.c               making rings; reading and writing them
 *   work.c                          requests on control, offload and Ethernet queues
 *   ethernet.c                      frames
 *   tcp_listen.c, tcp_open.c, tcp.c offloaded connections
 *   memory.c, rdma.c, wqe.c, cqe.c  regions, QPs and their requests, on lib/engine
 *   trace.c, layouts.c              --trace
 */
#ifndef RNIC_EMU_T6_H
#define RNIC_EMU_T6_H

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include <rte_common.h>

#include "base/addr.h"
#include "base/ids.h"
#include "card.h"
#include "cxgb4/hw/params.h"
#include "cxgb4/hw/port.h"
#include "cxgb4/hw/regs.h"
#include "kit/inject.h"
#include "lan/lan.h"
#include "rdma.h"
#include "rings.h"
#include "tcp.h"
#include "trace.h"

/* The firmware's configuration. Few ranges start at 0, to catch a driver that assumes so. */
#define T6_PORTS        2
#define T6_VECTORS      32
#define T6_IQ_START     16
#define T6_IQS          240
#define T6_EQ_START     64
#define T6_EQS          448
#define T6_QID_START    1024 /* CQs, and apart from them SQs and RQs */
#define T6_QID_END      32768
#define T6_HPFILTERS    64 /* these take a T6's first connection ids */
#define T6_TIDS         32768
#define T6_STID_START   (T6_HPFILTERS + T6_TIDS)
#define T6_STIDS        1024
#define T6_FILTER_START (T6_STID_START + T6_STIDS)
#define T6_FILTERS      32
#define T6_L2T_START    0 /* Linux names an entry by its offset in the range, so it must */
#define T6_L2TS         2048
#define T6_CLIPS        32
#define T6_MACS         64
#define T6_RSS_SIZE     64
#define T6_MAX_ORDIRD   32
#define T6_STAG_START   (16U << 20)
#define T6_STAGS        (1U << 17)
#define T6_PBL_START    (T6_STAG_START + T6_STAGS * (uint32_t)sizeof(struct fw_ri_tpte))
#define T6_PBL_SIZE     (64U << 20)
#define T6_RQT_START    (128U << 20)
#define T6_RQT_SIZE     (512U << 20)

#define T6_FW_VERSION 0x01170300 /* 1.23.3.0, which Linux takes with no firmware file */
#define T6_TP_VERSION 0x00011702

#define T6_BAR0_SIZE (512U << 10)
#define T6_BAR2_SIZE (16U << 20)
#define T6_VPD_SIZE  0x800

/* A field of a big-endian word. */
#define GET16(field, word) T4_GET(field, be16toh(word))
#define GET32(field, word) T4_GET(field, be32toh(word))
#define GET64(field, word) T4_GET(field, be64toh(word))

/* Reports the driver's fault, and is `error`: a firmware status, so a positive errno. */
#define T6_REFUSE(card, error, ...) (emu_fault((card)->dev, __VA_ARGS__), (error))

/* A cold start passes through each. */
enum t6_stage {
	T6_POWERED,
	T6_WAS_RESET,
	T6_CAPS_READ,
	T6_CAPS_WRITTEN,
	T6_INITIALISED,
};

/* A port, and the one virtual interface that it may have. */
struct t6_port {
	bool has_vi;
	bool receives, transmits; /* FW_VI_ENABLE_CMD */
	bool trained;             /* it was enabled once, so the link follows the cable */
	bool promiscuous, broadcast, strips_vlan;
	bool has_source_mac;
	uint8_t source_mac[RNIC_MAC_SIZE];
	uint8_t macs[T6_MACS][RNIC_MAC_SIZE]; /* zero where free */
	uint16_t mtu;
	uint16_t default_iq;
	uint32_t advertised;
	struct rnic_addr announced[2]; /* its last IPv4 and IPv6 address in an ARP frame */
};

struct t6_l2t {
	bool valid;
	uint8_t port; /* L2T_W_PORT */
	uint16_t vlan_tci;
	uint8_t mac[RNIC_MAC_SIZE];
};

/* All that a reset clears. */
struct t6_chip {
	uint32_t regs[T6_BAR0_SIZE / sizeof(uint32_t)];
	uint32_t mtus[NMTUS];
	uint32_t tp_pio[2]; /* from TP_VLAN_PRI_MAP_A */
	uint32_t flash_command, flash_address;

	enum t6_stage stage;
	bool greeted;
	bool port_caps32;
	bool removed;
	bool hung; /* the firmware answers nothing, and shows no error */
	uint16_t ofld_caps, rdma_caps;
	uint64_t clock_offset;
	uint32_t event_iq;

	struct t6_port ports[T6_PORTS];
	struct t6_l2t l2t[T6_L2TS];
	uint8_t clip[T6_CLIPS][16]; /* zero where free */

	struct t6_iq *iqs[T6_QID_END];
	struct t6_eq *eqs[T6_QID_END];
	struct t6_conn *conns[T6_STID_START];
	struct t6_listener *listeners[T6_STIDS];
	void *open_tuples; /* a tsearch() tree of connections */
};

struct t6 {
	struct emu_dev *dev;
	struct lan *lan;
	unsigned int version; /* CHELSIO_T5 or CHELSIO_T6 */
	bool warm;
	uint32_t hma_mib;
	uint64_t busy_hellos; /* that are still to be refused */
	bool cable_out;
	uint32_t connections_made;
	uint8_t vpd[T6_VPD_SIZE];
	struct emu_injector injector;
	struct rnic_ids tids;
	struct t6_rdma rdma;
	struct t6_chip chip;
};

extern const struct emu_card t6_card, t5_card;

static inline bool
t6_is_t5(const struct t6 *card)
{
	return card->version == CHELSIO_T5;
}

static inline uint32_t *
t6_reg(struct t6 *card, uint32_t address)
{
	return &card->chip.regs[address / sizeof(uint32_t)];
}

static inline bool
t6_halted(struct t6 *card)
{
	return card->chip.removed || (*t6_reg(card, PCIE_FW_A) & PCIE_FW_ERR);
}

static inline bool
t6_in_range(uint32_t value, uint32_t start, uint32_t count)
{
	return value - start < count;
}

/* card.c */

/* As after power-on, but with the firmware uninitialised even on a warm card. */
void t6_reset_chip(struct t6 *card);

/* regs.c */

void t6_regs_preset(struct t6 *card);
/* What a driver writes on a cold start, for a host with 4 KiB pages. */
void t6_regs_preset_host(struct t6 *card);
uint64_t t6_bar_read(void *opaque, unsigned int bar, uint64_t offset, unsigned int size);
void t6_bar_write(void *opaque, unsigned int bar, uint64_t offset, unsigned int size,
		  uint64_t value);
unsigned int t6_page_shift(struct t6 *card);
void t6_interrupt(struct t6 *card, unsigned int vector);

/* firmware.c and its commands, which answer in place and return a firmware status. */

union t6_command {
	uint64_t words[MBOX_LEN / sizeof(uint64_t)];
	struct fw_cmd_hdr hdr;
	struct fw_hello_cmd hello;
	struct fw_reset_cmd reset;
	struct fw_ldst_cmd ldst;
	struct fw_caps_config_cmd caps;
	struct fw_params_cmd params;
	struct fw_pfvf_cmd pfvf;
	struct fw_hma_cmd hma;
	struct fw_clip_cmd clip;
	struct fw_ptp_cmd ptp;
	struct fw_iq_cmd iq;
	struct fw_eq_cmd eq;
	struct fw_eq_eth_cmd eth;
	struct fw_port_cmd port;
	struct fw_vi_cmd vi;
	struct fw_vi_mac_cmd mac;
	struct fw_vi_rxmode_cmd rxmode;
	struct fw_rss_ind_tbl_cmd rss_table;
	struct fw_rss_vi_config_cmd rss_config;
};

typedef int t6_command_fn(struct t6 *card, union t6_command *cmd);

t6_command_fn t6_params_cmd, t6_iq_cmd, t6_eq_cmd, t6_port_cmd, t6_vi_cmd, t6_vi_mac_cmd,
	t6_vi_rxmode_cmd, t6_vi_enable_cmd, t6_rss_table_cmd, t6_rss_config_cmd;

/* Counts a command or a request for --inject. Returns false if the firmware never gets to it. */
bool t6_firmware_takes(struct t6 *card);
/* For one whose reply has a status: whether --inject makes it fail. */
bool t6_firmware_refuses(struct t6 *card);
/* Returns false if the firmware does not answer. */
bool t6_firmware_run(struct t6 *card, union t6_command *cmd);
void t6_firmware_warm_start(struct t6 *card);
void t6_firmware_crash(struct t6 *card);
bool t6_clip_has(const struct t6 *card, const struct rnic_addr *addr);

/* port.c */

/* NULL after a fault. */
struct t6_port *t6_port_of_vi(struct t6 *card, uint32_t viid);
unsigned int t6_source_mac_index(const struct t6 *card, unsigned int port);
bool t6_port_has_mac(const struct t6_port *port, const uint8_t *mac);
void t6_set_cable(struct t6 *card, bool plugged);

/* work.c */

/* One request, out of its ring. */
struct t6_work {
	struct t6_eq *eq;
	size_t length;
	union {
		uint8_t bytes[SGE_MAX_WR_LEN];
		struct work_request_hdr wr;
		struct cpl_req cpl;
		struct fw_ri_wqe_hdr wqe;
	};
};

/* Carries out all that has been rung on a control, offload or Ethernet queue. */
void t6_work_run(struct t6 *card, struct t6_eq *eq);
/* Sends FW6_TYPE_WR_RPL if the request asked for it. */
void t6_work_reply(struct t6 *card, const struct t6_work *work, uint32_t iqid, int status);
/* Reads the `length` bytes that the ulptx_sgl at `offset` lists. Returns false after a fault. */
bool t6_work_gather(struct t6 *card, const struct t6_work *work, size_t offset, uint8_t *to,
		    size_t length);

/* ethernet.c */

t6_work_fn t6_ethernet_transmit;
void t6_ethernet_receive(void *opaque, const uint8_t *frame, size_t length);

#endif
