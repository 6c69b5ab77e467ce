/* SPDX-License-Identifier: BSD-3-Clause
 * Memory windows. A bind or an invalidation takes effect when it is posted.
 */

#include "preload.h"

#define REMOTE_RIGHTS  (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC)
#define KEY_INDEX(key) ((key) >> 8)

/* What an unbound window covers, with no rights. */
static char nothing;

struct ibv_mw *
window_alloc(struct ibv_pd *pd, enum ibv_mw_type type)
{
	struct window *window = calloc(1, sizeof(*window));
	struct rnic_pd *self;
	PROCESS_LOCKED;
	int ret = window ? pd_resolve(pd, &self) : -ENOMEM;

	if (ret == 0 && !(process.info.caps & RNIC_CAP_MR_REBIND))
		ret = -EOPNOTSUPP;
	if (ret == 0 && type != IBV_MW_TYPE_1 && type != IBV_MW_TYPE_2)
		ret = -EINVAL;
	if (ret == 0)
		ret = rnic_mr_reg(self, &nothing, sizeof(nothing), 0, &window->mr);
	if (ret == 0 &&
	    (ret = object_set_key(&window->object, OBJECT_WINDOW, KEY_INDEX(window->mr->rkey))) < 0)
		rnic_mr_dereg(window->mr);
	if (ret == 0) {
		window->pub = (struct ibv_mw){pd->context, pd, window->mr->rkey, .type = type};
		object_add(&window->object, OBJECT_WINDOW, pd->context);
	}
	return as_pointer(window, ret);
}

static void
note_binding(struct window *window, struct mr *mr)
{
	if (window->bound_to)
		window->bound_to->windows--;
	window->bound_to = mr;
	if (mr)
		mr->windows++;
}

int
window_dealloc(struct ibv_mw *mw)
{
	struct window *window = (struct window *)mw;
	PROCESS_LOCKED;
	int ret = window->object.inherited ? 0 : rnic_mr_dereg(window->mr);

	if (ret == 0) {
		note_binding(window, NULL);
		object_remove(&window->object);
		free(window);
	}
	return as_errno(ret);
}

static int
unbind(struct window *window, uint32_t rkey)
{
	int ret = rnic_mr_rebind(window->mr, &nothing, sizeof(nothing), 0, (uint8_t)rkey);

	if (ret == 0)
		note_binding(window, NULL);
	return ret;
}

static bool
may_cover(const struct mr *mr, const struct ibv_mw_bind_info *info)
{
	uint64_t offset = info->addr - (uintptr_t)mr->pub.addr;
	bool writes = info->mw_access_flags & (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC);

	return !mr->object.inherited && mr->access & IBV_ACCESS_MW_BIND &&
	       (!writes || mr->access & IBV_ACCESS_LOCAL_WRITE) && offset <= mr->pub.length &&
	       info->length <= mr->pub.length - offset;
}

static int
bind(struct qp *qp, struct window *window, uint32_t rkey, const struct ibv_mw_bind_info *info)
{
	struct mr *mr = (struct mr *)info->mr;
	int ret;

	if (!window || window->object.inherited || window->pub.pd != qp->pub.pd ||
	    KEY_INDEX(rkey) != KEY_INDEX(window->mr->rkey))
		return -EINVAL;
	if (info->mw_access_flags & IBV_ACCESS_ZERO_BASED)
		return -EOPNOTSUPP;
	if (info->length == 0)
		return unbind(window, rkey);
	if (!mr || mr->pub.pd != window->pub.pd || !may_cover(mr, info))
		return -EINVAL;
	ret = rnic_mr_rebind(window->mr, (void *)(uintptr_t)info->addr, info->length,
			     info->mw_access_flags & REMOTE_RIGHTS, (uint8_t)rkey);
	if (ret == 0)
		note_binding(window, mr);
	return ret;
}

static int
invalidate(struct qp *qp, uint32_t rkey)
{
	struct object *object = object_find(OBJECT_WINDOW, KEY_INDEX(rkey));
	struct window *window = object ? OUTER(object, struct window, object) : NULL;

	if (!window || window->mr->rkey != rkey || window->pub.pd != qp->pub.pd ||
	    window->pub.type != IBV_MW_TYPE_2)
		return -EINVAL;
	return unbind(window, rkey);
}

int
window_run(struct qp *qp, const struct ibv_send_wr *wr)
{
	PROCESS_LOCKED;

	if (wr->opcode == IBV_WR_LOCAL_INV)
		return invalidate(qp, wr->invalidate_rkey);
	return bind(qp, (struct window *)wr->bind_mw.mw, wr->bind_mw.rkey, &wr->bind_mw.bind_info);
}

int
window_bind_type1(struct ibv_qp *qp, struct ibv_mw *mw, struct ibv_mw_bind *bind)
{
	struct ibv_send_wr *bad, wr = {
					 .wr_id = bind->wr_id,
					 .opcode = IBV_WR_BIND_MW,
					 .send_flags = bind->send_flags,
					 .bind_mw = {mw, ibv_inc_rkey(mw->rkey), bind->bind_info},
				 };
	int error = post_send(qp, &wr, &bad);

	if (!error)
		mw->rkey = wr.bind_mw.rkey;
	return error;
}
