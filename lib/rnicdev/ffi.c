/* SPDX-License-Identifier: BSD-3-Clause
 * The header's inline functions as symbols, for other languages.
 */

#pragma GCC diagnostic ignored "-Wmissing-prototypes"

#define RNIC_INLINE
#include "rnic.h"

_Static_assert(sizeof(struct rnic_wr) == 64, "a send request fills one cache line");
_Static_assert(sizeof(struct rnic_recv_wr) == 32, "two receives fill one cache line");
_Static_assert(sizeof(struct rnic_wc) == 32, "two completions fill one cache line");
