/* SPDX-License-Identifier: BSD-3-Clause
 * What the device and its port say of themselves.
 */

#include <endian.h>
#include <limits.h>
#include <unistd.h>

#include "preload.h"

#define VENDOR_ID       0xffffff /* no vendor's, as with Linux's software devices */
#define GUID            UINT64_C(0x02726e6963000001) /* locally administered: "rnic" */
#define GID_TABLE_SIZE  8
#define ROCE_GID_COPIES 4 /* programs are told index 0, 1 or 3, as their last card had it */
#define WIDTH_4X        2
#define SPEED_25_GBIT   32
#define PHYS_DISABLED   3
#define PHYS_LINK_UP    5

/* libibverbs exports this for its own programs alone, so no installed header declares it. */
int ibv_query_gid_type(struct ibv_context *context, uint8_t port_num, unsigned int index,
		       int *is_roce_v2);

static bool
is_ethernet(void)
{
	return process.info.transport == RNIC_TRANSPORT_IWARP ||
	       process.info.transport == RNIC_TRANSPORT_ROCE;
}

enum ibv_mtu
mtu_code(uint32_t bytes)
{
	enum ibv_mtu code = IBV_MTU_4096;

	while (code > IBV_MTU_256 && 128U << code > bytes)
		code--;
	return code;
}

__be64
ibv_get_device_guid(struct ibv_device *device __attribute__((unused)))
{
	return htobe64(GUID);
}

int
ibv_query_device(struct ibv_context *context, struct ibv_device_attr *attr)
{
	const struct rnic_dev_info *info = &process.info;
	bool has_srq = info->caps & RNIC_CAP_SRQ, has_windows = info->caps & RNIC_CAP_MR_REBIND;

	*attr = (struct ibv_device_attr){
		.node_guid = ibv_get_device_guid(context->device),
		.sys_image_guid = ibv_get_device_guid(context->device),
		.max_mr_size = info->max_mr_length,
		.page_size_cap = ~((uint64_t)getpagesize() - 1),
		.vendor_id = VENDOR_ID,
		.max_qp = info->max_qps,
		.max_qp_wr = AT_MOST(info->max_send_depth, info->max_recv_depth),
		.device_cap_flags =
			IBV_DEVICE_SYS_IMAGE_GUID | IBV_DEVICE_PORT_ACTIVE_EVENT |
			(info->caps & RNIC_CAP_RNR_RETRY ? IBV_DEVICE_RC_RNR_NAK_GEN : 0) |
			(has_windows ? IBV_DEVICE_MEM_WINDOW : 0),
		.max_sge = AT_MOST(info->max_send_sge, info->max_recv_sge),
		.max_sge_rd = info->max_read_sge,
		.max_cq = info->max_cqs,
		.max_cqe = info->max_cq_depth,
		.max_mr = info->max_mrs,
		.max_pd = info->max_qps,
		.max_qp_rd_atom = AT_MOST(info->max_responder_depth, UINT8_MAX),
		.max_res_rd_atom =
			AT_MOST((uint64_t)info->max_responder_depth * info->max_qps, INT_MAX),
		.max_qp_init_rd_atom = AT_MOST(info->max_initiator_depth, UINT8_MAX),
		.atomic_cap = info->caps & RNIC_CAP_ATOMIC ? IBV_ATOMIC_HCA : IBV_ATOMIC_NONE,
		.max_mw = has_windows ? info->max_mrs : 0,
		.max_ah = info->caps & RNIC_CAP_UD ? info->max_qps : 0,
		.max_srq = has_srq ? info->max_qps : 0,
		.max_srq_wr = has_srq ? info->max_srq_depth : 0,
		.max_srq_sge = has_srq ? info->max_recv_sge : 0,
		.max_pkeys = 1,
		.phys_port_cnt = 1,
	};
	snprintf(attr->fw_ver, sizeof(attr->fw_ver), "%s",
		 *info->firmware ? info->firmware : rnic_version());
	return 0;
}

/* The program's structure may be older or newer than ours. */
static void
copy_sized(void *to, size_t size, const void *from, size_t own_size)
{
	memset(to, 0, size);
	memcpy(to, from, AT_MOST(size, own_size));
}

int
query_device_ex(struct ibv_context *context,
		const struct ibv_query_device_ex_input *input __attribute__((unused)),
		struct ibv_device_attr_ex *attr, size_t size)
{
	struct ibv_device_attr_ex own = {.phys_port_cnt_ex = 1};

	ibv_query_device(context, &own.orig_attr);
	own.device_cap_flags_ex = own.orig_attr.device_cap_flags;
	copy_sized(attr, size, &own, sizeof(own));
	return 0;
}

int
query_port(struct ibv_context *context __attribute__((unused)), uint8_t port_num,
	   struct ibv_port_attr *attr, size_t size)
{
	struct rnic_dev_info info = {sizeof(info)};
	struct ibv_port_attr own;
	PROCESS_LOCKED;
	int ret = port_num == PORT_NUM ? process_open() ?: rnic_dev_info(process.dev, &info)
				       : -EINVAL;

	if (ret < 0)
		return as_errno(ret);
	own = (struct ibv_port_attr){
		.state = info.link_up ? IBV_PORT_ACTIVE : IBV_PORT_DOWN,
		.max_mtu = IBV_MTU_4096,
		.active_mtu = mtu_code(info.mtu),
		.gid_tbl_len = GID_TABLE_SIZE,
		.port_cap_flags = info.caps & RNIC_CAP_CONNECT ? IBV_PORT_CM_SUP : 0,
		.max_msg_sz = info.max_message,
		.pkey_tbl_len = 1,
		.lid = process.endpoint.lid,
		.max_vl_num = 1,
		.active_width = WIDTH_4X,
		.active_speed = SPEED_25_GBIT,
		.phys_state = info.link_up ? PHYS_LINK_UP : PHYS_DISABLED,
		.link_layer = is_ethernet() ? IBV_LINK_LAYER_ETHERNET : IBV_LINK_LAYER_INFINIBAND,
	};
	copy_sized(attr, size, &own, sizeof(own));
	return 0;
}

#undef ibv_query_port
int
ibv_query_port(struct ibv_context *context, uint8_t port_num, struct _compat_ibv_port_attr *attr)
{
	return query_port(context, port_num, (struct ibv_port_attr *)attr,
			  offsetof(struct ibv_port_attr, port_cap_flags2));
}

int
_ibv_query_gid_ex(struct ibv_context *context __attribute__((unused)), uint32_t port_num,
		  uint32_t index, struct ibv_gid_entry *entry, uint32_t flags, size_t size)
{
	bool is_roce = process.info.transport == RNIC_TRANSPORT_ROCE;
	struct ibv_gid_entry own = {.gid_index = index,
				    .port_num = port_num,
				    .gid_type = is_roce ? IBV_GID_TYPE_ROCE_V2 : IBV_GID_TYPE_IB};
	PROCESS_LOCKED;
	int ret =
		port_num != PORT_NUM || index >= GID_TABLE_SIZE || flags ? -EINVAL : process_open();

	if (ret == 0 && index >= (is_roce ? ROCE_GID_COPIES : 1))
		ret = -ENODATA;
	if (ret == 0) {
		memcpy(own.gid.raw, process.endpoint.gid, sizeof(own.gid.raw));
		copy_sized(entry, size, &own, sizeof(own));
	}
	return as_errno(ret);
}

ssize_t
_ibv_query_gid_table(struct ibv_context *context, struct ibv_gid_entry *entries, size_t max_entries,
		     uint32_t flags, size_t size)
{
	struct ibv_gid_entry entry;
	size_t count = 0;
	int error;

	while (!(error = ibv_query_gid_ex(context, PORT_NUM, count, &entry, flags))) {
		if (count == max_entries)
			return -EINVAL;
		copy_sized((char *)entries + count++ * size, size, &entry, sizeof(entry));
	}
	return error == ENODATA ? (ssize_t)count : -error;
}

/* These two show an empty entry as zeros. */

int
ibv_query_gid(struct ibv_context *context, uint8_t port_num, int index, union ibv_gid *gid)
{
	struct ibv_gid_entry entry = {0};
	int error = ibv_query_gid_ex(context, port_num, index, &entry, 0);

	*gid = entry.gid;
	return error && error != ENODATA ? -1 : 0;
}

int
ibv_query_gid_type(struct ibv_context *context, uint8_t port_num, unsigned int index,
		   int *is_roce_v2)
{
	struct ibv_gid_entry entry = {0};
	int error = ibv_query_gid_ex(context, port_num, index, &entry, 0);

	*is_roce_v2 = entry.gid_type == IBV_GID_TYPE_ROCE_V2;
	return error && error != ENODATA ? -1 : 0;
}

int
ibv_query_pkey(struct ibv_context *context __attribute__((unused)), uint8_t port_num, int index,
	       __be16 *pkey)
{
	*pkey = htobe16(DEFAULT_PKEY);
	return as_minus_one(port_num == PORT_NUM && index == 0 ? 0 : -EINVAL);
}

int
ibv_get_pkey_index(struct ibv_context *context __attribute__((unused)), uint8_t port_num,
		   __be16 pkey)
{
	return as_minus_one(port_num == PORT_NUM && pkey == htobe16(DEFAULT_PKEY) ? 0 : -ENOENT);
}
