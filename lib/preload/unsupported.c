/* SPDX-License-Identifier: BSD-3-Clause
 * Calls that we lack. The real libraries would misread our objects, so each must be defined. None
 * looks at its arguments, and the headers that declare them are left out.
 */

#include <errno.h>
#include <stddef.h>

#define REFUSE(type, name, result)  \
	type name(void);            \
	type name(void)             \
	{                           \
		errno = EOPNOTSUPP; \
		return result;      \
	}

REFUSE(int, ibv_attach_mcast, EOPNOTSUPP)
REFUSE(int, ibv_detach_mcast, EOPNOTSUPP)
REFUSE(int, ibv_query_ece, EOPNOTSUPP)
REFUSE(int, ibv_set_ece, EOPNOTSUPP)
REFUSE(int, ibv_resolve_eth_l2_from_gid, -EOPNOTSUPP)
REFUSE(void *, ibv_reg_dmabuf_mr, NULL)
REFUSE(void *, ibv_import_device, NULL)
REFUSE(void *, ibv_import_dm, NULL)
REFUSE(void *, ibv_import_mr, NULL)
REFUSE(void *, ibv_import_pd, NULL)
REFUSE(void, ibv_unimport_dm, )
REFUSE(void, ibv_unimport_mr, )
REFUSE(void, ibv_unimport_pd, )

REFUSE(int, rdma_join_multicast, -1)
REFUSE(int, rdma_join_multicast_ex, -1)
REFUSE(int, rdma_leave_multicast, -1)
REFUSE(int, rdma_get_remote_ece, -1)
REFUSE(int, rdma_set_local_ece, -1)
REFUSE(int, rsocket, -1)
