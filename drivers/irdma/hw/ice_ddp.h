/* SPDX-License-Identifier: BSD-3-Clause
 * The E810's DDP package: the file, and the commands that load it (ice/ice_flex_type.h,
 * ice_flex_pipe.c, ice_adminq_cmd.h).
 */
#ifndef IRDMA_HW_ICE_DDP_H
#define IRDMA_HW_ICE_DDP_H

#include "field.h"

#define ICE_DDP_PKG_FILE "intel/ice/ddp/ice.pkg" /* under the firmware directory */

/* Versions are four bytes: major, minor, update and draft. */
#define ICE_PKG_FMT_VER  0x00000001
#define ICE_PKG_SUPP_VER 0x0301 /* major and minor */

#define ICE_PKG_FORMAT_VER    IRDMA_U32(0)
#define ICE_PKG_SEG_COUNT     IRDMA_U32(4)
#define ICE_PKG_SEG_OFFSET_AT 8 /* 4 bytes each */

/*
 * A segment. That of type ICE goes on with three tables, each a count of 4 bytes and its entries:
 * devices, flash versions and buffers.
 */
#define ICE_SEG_TYPE              IRDMA_U32(0)
#define ICE_SEG_FORMAT_VER        IRDMA_U32(4)
#define ICE_SEG_SIZE              IRDMA_U32(8)
#define ICE_SEG_NAME_AT           12
#define ICE_SEG_HEADER_SIZE       44
#define ICE_SEGMENT_TYPE_ICE      0x10
#define ICE_SEG_DEVICE_ENTRY_SIZE 8
#define ICE_SEG_NVM_ENTRY_SIZE    4
#define ICE_PKG_BUF_SIZE          4096

/* A buffer, and each entry of its table of sections. */
#define ICE_BUF_SECTION_COUNT  IRDMA_U16(0)
#define ICE_BUF_DATA_END       IRDMA_U16(2)
#define ICE_BUF_SECTIONS_AT    4
#define ICE_SECTION_ENTRY_SIZE 8
#define ICE_SECTION_TYPE       IRDMA_U32(0)
#define ICE_SECTION_OFFSET     IRDMA_U16(4)
#define ICE_SECTION_SIZE       IRDMA_U16(6)
#define ICE_METADATA_BUF       0x80000000 /* in the first type: not sent, nor are later buffers */
#define ICE_SID_METADATA       1

/* The metadata section, with which an entry of GET_PKG_INFO_LIST begins too. */
#define ICE_META_VER     IRDMA_U32(0)
#define ICE_META_NAME_AT 4
#define ICE_META_SIZE    36

/* Both sections begin with a count of 2 bytes. A label's value is a boost entry's address. */
#define ICE_SID_RXPARSER_BOOST_TCAM   56
#define ICE_BOOST_SECTION_SIZE(count) (4 + 88 * (count))
#define ICE_SID_LBL_RXPARSER_TMEM     0x80000018
#define ICE_LABEL_SECTION_SIZE(count) (2 + 66 * (count))
#define ICE_FIRST_LABEL_NAME_AT       4

#define ICE_AQC_DOWNLOAD_PKG_LAST_BUF IRDMA_BIT(16, 0)

#define ICE_PKG_INFO_COUNT     IRDMA_U32(0)
#define ICE_PKG_INFO_AT        4
#define ICE_PKG_INFO_SIZE      40
#define ICE_PKG_INFO_IS_IN_NVM IRDMA_U8(36)
#define ICE_PKG_INFO_IS_ACTIVE IRDMA_U8(37)
#define ICE_PKG_CNT            4

#endif
