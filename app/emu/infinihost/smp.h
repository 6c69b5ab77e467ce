/* SPDX-License-Identifier: BSD-3-Clause
 * The agent's attributes (InfiniBand Architecture, volume 1, 14.2.5), as fields for mthca_get() and
 * mthca_put().
 */
#ifndef RNIC_EMU_INFINIHOST_SMP_H
#define RNIC_EMU_INFINIHOST_SMP_H

#include "mthca/hw/field.h"
#include "wire/smp.h"

#define SMP_VL 15

#define NODE_BASE_VERSION  MTHCA_BITS(0, 31, 24)
#define NODE_CLASS_VERSION MTHCA_BITS(0, 23, 16)
#define NODE_TYPE          MTHCA_BITS(0, 15, 8)
#define NODE_PORTS         MTHCA_BITS(0, 7, 0)
#define NODE_SYSTEM_GUID   MTHCA_U64(4)
#define NODE_GUID          MTHCA_U64(12)
#define NODE_PORT_GUID     MTHCA_U64(20)
#define NODE_PKEYS         MTHCA_BITS(28, 31, 16)
#define NODE_DEVICE        MTHCA_BITS(28, 15, 0)
#define NODE_REVISION      MTHCA_U32(32)
#define NODE_LOCAL_PORT    MTHCA_BITS(36, 31, 24)
#define NODE_VENDOR        MTHCA_BITS(36, 23, 0)
#define NODE_TYPE_ADAPTER  1

#define PORT_MKEY             MTHCA_U64(0)
#define PORT_GID_PREFIX       MTHCA_U64(8)
#define PORT_LID              MTHCA_BITS(16, 31, 16)
#define PORT_SM_LID           MTHCA_BITS(16, 15, 0)
#define PORT_CAPABILITIES     MTHCA_U32(20)
#define PORT_MKEY_LEASE       MTHCA_BITS(24, 15, 0)
#define PORT_NUMBER           MTHCA_BITS(28, 31, 24)
#define PORT_WIDTH_ENABLED    MTHCA_BITS(28, 23, 16)
#define PORT_WIDTH_SUPPORTED  MTHCA_BITS(28, 15, 8)
#define PORT_WIDTH            MTHCA_BITS(28, 7, 0)
#define PORT_SPEED_SUPPORTED  MTHCA_BITS(32, 31, 28)
#define PORT_STATE            MTHCA_BITS(32, 27, 24)
#define PORT_PHYSICAL_STATE   MTHCA_BITS(32, 23, 20)
#define PORT_DOWN_DEFAULT     MTHCA_BITS(32, 19, 16)
#define PORT_MKEY_PROTECTION  MTHCA_BITS(32, 15, 14)
#define PORT_LMC              MTHCA_BITS(32, 10, 8)
#define PORT_SPEED            MTHCA_BITS(32, 7, 4)
#define PORT_SPEED_ENABLED    MTHCA_BITS(32, 3, 0)
#define PORT_NEIGHBOR_MTU     MTHCA_BITS(36, 31, 28)
#define PORT_SM_SL            MTHCA_BITS(36, 27, 24)
#define PORT_VL_CAP           MTHCA_BITS(36, 23, 20)
#define PORT_MTU_CAP          MTHCA_BITS(40, 19, 16)
#define PORT_OPERATIONAL_VLS  MTHCA_BITS(40, 7, 4)
#define PORT_GUID_CAP         MTHCA_BITS(48, 15, 8)
#define PORT_SUBNET_TIMEOUT   MTHCA_BITS(48, 4, 0)
#define PORT_RESPONSE_TIME    MTHCA_BITS(52, 28, 24)
#define PORT_ERROR_THRESHOLDS MTHCA_BITS(52, 23, 16)

enum {
	PORT_DOWN = 1,
	PORT_INIT = 2,
	PORT_ARMED = 3,
	PORT_ACTIVE = RNIC_PORT_ACTIVE,

	PORT_POLLING = 2,
	PORT_DISABLED = 3,
	PORT_LINK_UP = 5,

	PORT_WIDTH_4X = 2,
	PORT_WIDTHS_1X_4X = 3,
	PORT_SPEED_SDR = 1,
	PORT_ONLY_VL0 = 1,
	PORT_HAS_SYSTEM_GUID = 1 << 11,
};

#define PORT_DEFAULT_PREFIX      UINT64_C(0xfe80000000000000)
#define PORT_FIRST_MULTICAST_LID 0xc000

#endif
