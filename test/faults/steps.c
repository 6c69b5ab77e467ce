/* SPDX-License-Identifier: BSD-3-Clause
 * Each step makes one thing, or nothing if the device lacks it.
 */

#include "steps.h"

#include "base/addr.h"
#include "check.h"
#include "rnic_driver.h"
#include "vfio/vfio.h"

#define DEPTH       4
#define BUFFER_SIZE (256 << 10) /* long enough for shm to map the peer's memory */
#define SLICE_MS    1
/* A lost message costs this. If a loaded machine misses it too, the sweep tries again. */
#define FAULTY_TIMEOUT_MS 1000
#define PATIENCE_MS       60000

static struct side {
	struct rnic_dev *dev;
	struct rnic_pd *pd;
	uint8_t *buffer;
	const struct rnic_mr *mr, *heap_mr;
	struct rnic_cq *cq, *recv_cq;
	struct rnic_srq *srq;
	struct rnic_qp *qp, *ud_qp;
	struct rnic_ah *ah;
	struct rnic_llqp *llqp;
	struct rnic_listener *listener;
	uint64_t word;
} sides[2];

char device_args[2][DEVICE_ARGS_SIZE];

static bool
has(enum rnic_cap cap)
{
	return sides[0].dev->info.caps & cap;
}

static int
probe(int i)
{
	if (*device_args[i])
		return rnic_dev_probe(device_args[i], &sides[i].dev);
	sides[i].dev = sides[0].dev;
	return 0;
}

static int
make_pd(int i)
{
	return rnic_pd_create(sides[i].dev, &sides[i].pd);
}

static int
allocate(int i)
{
	sides[i].buffer = rnic_mem_alloc(sides[i].dev, BUFFER_SIZE);
	return sides[i].buffer ? 0 : -errno;
}

static int
register_buffer(int i)
{
	return rnic_mr_reg(sides[i].pd, sides[i].buffer, BUFFER_SIZE, RNIC_ACCESS_REMOTE_WRITE,
			   &sides[i].mr);
}

static int
register_word(int i)
{
	return rnic_mr_reg(sides[i].pd, &sides[i].word, sizeof(sides[i].word),
			   RNIC_ACCESS_LOCAL_WRITE, &sides[i].heap_mr);
}

static int
make_cq(int i)
{
	return rnic_cq_create(sides[i].dev, NULL, sides[i].cq ? &sides[i].recv_cq : &sides[i].cq);
}

static int
arm(int i)
{
	return rnic_cq_arm(sides[i].cq, false);
}

static int
make_srq(int i)
{
	struct rnic_srq_conf conf = {sizeof(conf), DEPTH, 2};

	return has(RNIC_CAP_SRQ) ? rnic_srq_create(sides[i].pd, &conf, &sides[i].srq) : 0;
}

static int
make_qp(const struct side *side, enum rnic_qp_type type, struct rnic_qp **qp)
{
	struct rnic_qp_conf conf = rnic_qp_defaults(side->cq);

	conf.type = type;
	conf.recv_cq = side->recv_cq;
	conf.srq = side->srq;
	conf.send_depth = conf.recv_depth = DEPTH;
	conf.max_send_sge = conf.max_recv_sge = 2;
	return rnic_qp_create(side->pd, &conf, qp);
}

static int
make_ud_qp(int i)
{
	return has(RNIC_CAP_UD) ? make_qp(&sides[i], RNIC_QP_UD, &sides[i].ud_qp) : 0;
}

static int
make_ah(int i)
{
	struct rnic_endpoint peer;

	if (!has(RNIC_CAP_UD))
		return 0;
	return rnic_qp_endpoint(sides[!i].ud_qp, &peer)
		       ?: rnic_ah_create(sides[i].pd, &peer, &sides[i].ah);
}

static int
make_llqp(int i)
{
	struct rnic_llqp_conf conf = rnic_llqp_defaults();

	conf.send_depth = conf.recv_depth = DEPTH;
	return rnic_llqp_create(sides[i].pd, &conf, &sides[i].llqp);
}

/* Destroying may fail, if the fault strikes there, but the object is gone all the same. */
static void
drop_connection(struct side *side)
{
	if (side->listener)
		rnic_listener_destroy(side->listener);
	if (side->qp)
		rnic_qp_destroy(side->qp);
	side->listener = NULL;
	side->qp = NULL;
}

static int
make_rc_qps(void)
{
	drop_connection(&sides[0]);
	drop_connection(&sides[1]);
	return make_qp(&sides[0], RNIC_QP_RC, &sides[0].qp)
		       ?: make_qp(&sides[1], RNIC_QP_RC, &sides[1].qp);
}

/* Fails with the reason why a QP has closed, or because the time has run out. */
static int
check_progress(uint64_t deadline)
{
	struct rnic_event event;

	for (int i = 0; i < 2; i++)
		while (rnic_qp_event_get(sides[i].qp, &event, 0) == 0)
			if (*event.reason)
				return RNIC_FAIL(EPIPE, "a QP has closed: %s", event.reason);
	return rnic_now_ns() < deadline ? 0 : RNIC_FAIL(ETIMEDOUT, "nothing happens");
}

static int
expect_completion(struct rnic_cq *cq)
{
	uint64_t deadline = rnic_deadline_ms(PATIENCE_MS);
	struct rnic_wc wc;
	int ret;

	while ((ret = rnic_poll_wait(cq, &wc, 1, SLICE_MS)) == 0)
		if ((ret = check_progress(deadline)) < 0)
			break;
	if (ret < 0 || wc.status == RNIC_STATUS_OK)
		return RTE_MIN(ret, 0);
	return check_progress(deadline) ?: RNIC_FAIL(EIO, "%s", rnic_status_name(wc.status));
}

/* A link may leave a part of its set-up to the first requests. */
static int
move_data(void)
{
	struct side *from = &sides[0], *to = &sides[1];
	struct rnic_recv_wr receive;
	struct rnic_wr wr[2];
	int ret;

	from->buffer[BUFFER_SIZE - 1] = (uint8_t)++from->word;
	rnic_prep_recv(&receive, 0, rnic_buf(to->heap_mr, &to->word, sizeof(to->word)));
	rnic_prep_write(&wr[0], 0, rnic_buf(from->mr, from->buffer, BUFFER_SIZE),
			(uintptr_t)to->buffer, to->mr->rkey, 0);
	rnic_prep_send(&wr[1], 0, rnic_buf(from->heap_mr, &from->word, sizeof(from->word)),
		       RNIC_WR_SIGNALED);
	if (!(to->srq ? rnic_srq_recv_burst(to->srq, &receive, 1)
		      : rnic_recv_burst(to->qp, &receive, 1)) ||
	    rnic_send_burst(from->qp, wr, RTE_DIM(wr)) != RTE_DIM(wr))
		return check_progress(RNIC_NEVER) ?: RNIC_FAIL(errno, "cannot post: %m");
	ret = expect_completion(to->recv_cq) ?: expect_completion(from->cq);
	if (ret == 0) {
		assert_int_equal(to->word, from->word);
		assert_int_equal(to->buffer[BUFFER_SIZE - 1], (uint8_t)from->word);
	}
	return ret;
}

static int
try_connecting(uint32_t timeout_ms)
{
	uint64_t deadline = rnic_deadline_ms(PATIENCE_MS);
	struct rnic_conn_param param = rnic_conn_defaults();
	struct rnic_event event;
	struct rnic_addr addr;
	int ret = make_rc_qps() ?: rnic_listen(sides[1].dev, ":0", NULL, &sides[1].listener);

	if (ret < 0)
		return ret;
	param.timeout_ms = timeout_ms;
	addr = rnic_listener_addr(sides[1].listener);
	ret = rnic_connect(sides[0].qp, RNIC_ADDR_TEXT(&addr), &param);
	while (ret == 0 && rnic_listener_event_get(sides[1].listener, &event, SLICE_MS) < 0)
		ret = check_progress(deadline);
	return ret
		       ?: rnic_accept(event.request, sides[1].qp, &param)
		       ?: rnic_wait_connected(sides[1].qp, NULL)
		       ?: rnic_wait_connected(sides[0].qp, NULL);
}

static int
connect_by_address(int unused __rte_unused)
{
	if (!has(RNIC_CAP_CONNECT))
		return 0;
	return try_connecting(fault_may_fire() ? FAULTY_TIMEOUT_MS : PATIENCE_MS) ?: move_data();
}

static int
connect_out_of_band(int unused __rte_unused)
{
	struct rnic_endpoint near, far;

	if (!has(RNIC_CAP_CONNECT_ENDPOINT))
		return 0;
	return make_rc_qps()
		       ?: rnic_qp_endpoint(sides[0].qp, &near)
		       ?: rnic_qp_endpoint(sides[1].qp, &far)
		       ?: rnic_connect_endpoint(sides[1].qp, &near, NULL)
		       ?: rnic_connect_endpoint(sides[0].qp, &far, NULL)
		       ?: move_data();
}

/* A card that is gone is reported a moment after the call that noticed. */
static bool
is_dead(void)
{
	struct rnic_event event;

	if (!sides[0].dev || !sides[0].dev->pci ||
	    rnic_vfio_config_read(sides[0].dev->pci, 0, &event, sizeof(uint32_t)) == 0)
		return false;
	do
		assert_int_equal(rnic_event_get(sides[0].dev, &event, PATIENCE_MS), 0);
	while (event.type != RNIC_EVENT_DEVICE_FATAL);
	return true;
}

#define DESTROY(destroy, object) ((object) ? (void)destroy(object) : (void)0)

static void
destroy_objects(struct side *side)
{
	drop_connection(side);
	DESTROY(rnic_llqp_destroy, side->llqp);
	DESTROY(rnic_qp_destroy, side->ud_qp);
	DESTROY(rnic_ah_destroy, side->ah);
	DESTROY(rnic_srq_destroy, side->srq);
	DESTROY(rnic_mr_dereg, side->heap_mr);
	DESTROY(rnic_mr_dereg, side->mr);
	/* These would be busy if a failed step had kept a reference. */
	if (side->recv_cq)
		assert_int_equal(rnic_cq_destroy(side->recv_cq), 0);
	if (side->cq)
		assert_int_equal(rnic_cq_destroy(side->cq), 0);
	if (side->pd && rnic_pd_destroy(side->pd) < 0)
		assert_true(side->dev->failed);
}

static void
undo(void)
{
	destroy_objects(&sides[0]);
	destroy_objects(&sides[1]);
	if (sides[1].dev != sides[0].dev)
		rnic_dev_close(sides[1].dev);
	rnic_dev_close(sides[0].dev);
	rnic_mem_free(sides[0].buffer);
	rnic_mem_free(sides[1].buffer);
	memset(sides, 0, sizeof(sides));
}

/* clang-format off */
#define BOTH(step) STEP(step, 0), STEP(step, 1)

/* Only the second side has two CQs and an SRQ. */
const struct plan whole_set_up = {
	(const struct step[]){
		BOTH(probe),
		BOTH(make_pd),
		BOTH(allocate),
		BOTH(register_buffer),
		BOTH(register_word),
		BOTH(make_cq),
		STEP(make_cq, 1),
		STEP(arm, 0),
		STEP(make_srq, 1),
		BOTH(make_ud_qp),
		STEP(make_ah, 0),
		STEP(make_llqp, 0),
		STEP(connect_by_address, .has_peer = true),
		STEP(connect_out_of_band, .has_peer = true),
		{NULL},
	},
	is_dead,
	undo,
};

const struct plan probe_alone = {(const struct step[]){STEP(probe, 0), {NULL}}, NULL, undo};
/* clang-format on */
