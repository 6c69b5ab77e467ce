/* SPDX-License-Identifier: BSD-3-Clause
 * The fields that --trace shows.
 */
#ifndef RNIC_EMU_INFINIHOST_LAYOUTS_H
#define RNIC_EMU_INFINIHOST_LAYOUTS_H

#include "kit/line.h"

extern const struct emu_field ih_chunk_fields[], ih_hca_fields[], ih_ib_fields[],
	ih_set_ib_fields[], ih_write_mtt_fields[], ih_mtt_fields[], ih_mpt_fields[],
	ih_eqc_fields[], ih_cqc_fields[], ih_resize_cq_fields[], ih_srqc_fields[], ih_qpc_fields[],
	ih_mad_fields[], ih_next_fields[], ih_wqe_fields[], ih_imm_fields[], ih_mlx_fields[],
	ih_ud_fields[], ih_raddr_fields[], ih_atomic_fields[], ih_data_fields[], ih_inline_fields[];

extern const struct emu_layout ih_send_doorbell_layout, ih_cq_doorbell_layout, ih_cqe_layout,
	ih_error_cqe_layout, ih_eqe_layout;

#endif
