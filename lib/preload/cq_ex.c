/* SPDX-License-Identifier: BSD-3-Clause
 * The extended CQ interface, over the plain one.
 */

#include "preload.h"

#define HARMLESS_FLAGS (IBV_CREATE_CQ_ATTR_SINGLE_THREADED | IBV_CREATE_CQ_ATTR_IGNORE_OVERRUN)

#define READER(type, name, member)                        \
	static type name(struct ibv_cq_ex *cq)            \
	{                                                 \
		return ((struct cq *)cq)->current.member; \
	}

READER(enum ibv_wc_opcode, read_opcode, opcode)
READER(uint32_t, read_vendor_err, vendor_err)
READER(uint32_t, read_byte_len, byte_len)
READER(__be32, read_imm_data, imm_data)
READER(uint32_t, read_qp_num, qp_num)
READER(uint32_t, read_src_qp, src_qp)
READER(unsigned int, read_wc_flags, wc_flags)
READER(uint32_t, read_slid, slid)
READER(uint8_t, read_sl, sl)
READER(uint8_t, read_dlid_path_bits, dlid_path_bits)

static int
next_poll(struct ibv_cq_ex *ex)
{
	struct cq *cq = (struct cq *)ex;
	int count = cq_poll(&cq->pub, 1, &cq->current);

	if (count <= 0)
		return count ? -count : ENOENT;
	ex->status = cq->current.status;
	ex->wr_id = cq->current.wr_id;
	return 0;
}

static void
end_poll(struct ibv_cq_ex *ex)
{
	pthread_mutex_unlock(&ex->mutex);
}

static int
start_poll(struct ibv_cq_ex *ex, struct ibv_poll_cq_attr *attr)
{
	int error;

	if (attr && attr->comp_mask)
		return EINVAL;
	pthread_mutex_lock(&ex->mutex);
	error = next_poll(ex);
	if (error)
		end_poll(ex);
	return error;
}

struct ibv_cq_ex *
cq_create_ex(struct ibv_context *context, struct ibv_cq_init_attr_ex *attr)
{
	struct ibv_cq_ex *ex;

	if (attr->wc_flags & ~IBV_WC_STANDARD_FLAGS ||
	    attr->comp_mask & ~IBV_CQ_INIT_ATTR_MASK_FLAGS ||
	    (attr->comp_mask && attr->flags & ~HARMLESS_FLAGS))
		return as_pointer(NULL, -EOPNOTSUPP);
	ex = (struct ibv_cq_ex *)ibv_create_cq(context, (int)attr->cqe, attr->cq_context,
					       attr->channel, (int)attr->comp_vector);
	if (!ex)
		return NULL;
	ex->start_poll = start_poll;
	ex->next_poll = next_poll;
	ex->end_poll = end_poll;
	ex->read_opcode = read_opcode;
	ex->read_vendor_err = read_vendor_err;
	ex->read_byte_len = read_byte_len;
	ex->read_imm_data = read_imm_data;
	ex->read_qp_num = read_qp_num;
	ex->read_src_qp = read_src_qp;
	ex->read_wc_flags = read_wc_flags;
	ex->read_slid = read_slid;
	ex->read_sl = read_sl;
	ex->read_dlid_path_bits = read_dlid_path_bits;
	return ex;
}
