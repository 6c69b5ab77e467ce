/* SPDX-License-Identifier: BSD-3-Clause
 * Subnet management packets, and the attributes that describe a port (InfiniBand Architecture,
 * volume 1, sections 14.2.1 and 14.2.5). They are big-endian.
 */

#ifndef RNIC_WIRE_SMP_H
#define RNIC_WIRE_SMP_H

#include "ib.h"

#define RNIC_SMP_VERSION  1
#define RNIC_SMP_MAX_HOPS 64

enum rnic_smp_class {
	RNIC_SMP_LID_ROUTED = 0x01,
	RNIC_SMP_DIRECTED = 0x81,
};

enum rnic_smp_method {
	RNIC_SMP_GET = 0x01,
	RNIC_SMP_SET = 0x02,
	RNIC_SMP_TRAP = 0x05,
	RNIC_SMP_TRAP_REPRESS = 0x07,
	RNIC_SMP_RESPONSE = 0x81,
};

enum rnic_smp_status {
	RNIC_SMP_BAD_VERSION = 0x0004,
	RNIC_SMP_UNSUPPORTED = 0x000c,
	RNIC_SMP_BAD_VALUE = 0x001c,
	RNIC_SMP_RETURNING = 0x8000, /* a directed packet on its way back */
};

enum rnic_smp_attribute {
	RNIC_SMP_NODE_DESCRIPTION = 0x0010,
	RNIC_SMP_NODE_INFO = 0x0011,
	RNIC_SMP_GUID_INFO = 0x0014,
	RNIC_SMP_PORT_INFO = 0x0015,
	RNIC_SMP_PKEY_TABLE = 0x0016,
	RNIC_SMP_SM_INFO = 0x0020,
	RNIC_SMP_FIRST_VENDOR_ATTRIBUTE = 0xff00,
};

/* The members that speak of hops and paths are reserved in a packet that is routed by LID. */
struct rnic_smp {
	uint8_t base_version, class, class_version, method;
	uint16_t status;
	uint8_t hop_pointer, hop_count;
	uint64_t transaction;
	uint16_t attribute, reserved;
	uint32_t modifier;
	uint64_t m_key;
	uint16_t directed_slid, directed_dlid;
	uint8_t reserved2[28];
	uint8_t data[64];
	uint8_t initial_path[RNIC_SMP_MAX_HOPS], return_path[RNIC_SMP_MAX_HOPS];
} __attribute__((packed, may_alias));

_Static_assert(sizeof(struct rnic_smp) == RNIC_MAD_SIZE, "an SMP is a MAD");

/* The start of PortInfo. A name of two parts has the first in its high four bits. */
struct rnic_port_info {
	uint64_t m_key;
	uint8_t gid_prefix[8];
	uint16_t lid, manager_lid;
	uint8_t unused[11];
	uint8_t width; /* bit 0 is one lane, then 4, 8 and 12 */
	uint8_t speeds_state;
	uint8_t unused2[2];
	uint8_t speed_enabled; /* the active one is in units of 2.5 Gbit/s a lane */
	uint8_t mtu_sl;        /* the neighbour's MTU, and the manager's service level */
} __attribute__((packed, may_alias));

#define RNIC_PORT_ACTIVE 4

#endif
