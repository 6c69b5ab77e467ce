/* SPDX-License-Identifier: BSD-3-Clause
 * Bit fields of the Chelsio T5 and T6, and the conventions of the headers in this directory.
 *
 * Registers are little-endian and descriptors big-endian. A field is a mask over a word in host
 * order, so a one-bit field is also its own flag. Names are the vendor's, less its _S/_M/_V/_F
 * suffixes, and with the register's name in front where they would be ambiguous. Each header
 * names the files of Linux 6.1 that its facts come from: "cxgb4/" is in
 * drivers/net/ethernet/chelsio, and "iw_cxgb4/" is drivers/infiniband/hw/cxgb4.
 */
#ifndef CXGB4_HW_FIELD_H
#define CXGB4_HW_FIELD_H

#include <endian.h>
#include <linux/types.h>
#include <stdint.h>

#define T4_FIELD(shift, width)   ((uint32_t)T4_FIELD64(shift, width))
#define T4_FIELD64(shift, width) (((UINT64_C(1) << (width)) - 1) << (shift))

#define T4_SHIFT(field) __builtin_ctzll(field)
#define T4_MAX(field)   ((field) >> T4_SHIFT(field))

/* A value in its field's place, cut to the field's width. */
#define T4_SET(field, value) (((__typeof__(field))(value) << T4_SHIFT(field)) & (field))
/* A field's value in a word of host order. */
#define T4_GET(field, word) (((word) & (field)) >> T4_SHIFT(field))

#define T4_ASSERT_SIZE(name, bytes) _Static_assert(sizeof(struct name) == (bytes), #name)

/* The length of a command or work request, in the 16-byte units of its header. */
#define T4_LEN16(bytes) (((bytes) + 15) / 16)

#endif
