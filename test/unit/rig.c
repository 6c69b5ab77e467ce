/* SPDX-License-Identifier: BSD-3-Clause */

#include "rig.h"

#include <stdlib.h>

#define PAGE       4096
#define READ_DEPTH 16

struct rig rig;

/* A queue's pieces of memory are noted behind the PMD's own structure. */
static struct rig_memory *
cq_note(struct rnic_cq *cq)
{
	return RTE_PTR_ADD(cq, rig_dev(cq->dev)->model->cq_size);
}

static struct rig_memory *
qp_notes(struct rnic_qp *qp)
{
	return RTE_PTR_ADD(qp, rig_dev(qp->dev)->model->qp_size);
}

/* No longer than asked, so that a sanitizer sees an access beyond the ring. */
static void *
allocate(struct rig_memory *note, size_t size)
{
	if (posix_memalign(&note->start, PAGE, size) != 0)
		abort();
	note->size = size;
	return memset(note->start, 0, size);
}

void *
rig_cq_memory(struct rnic_cq *cq, size_t size)
{
	return allocate(cq_note(cq), size);
}

void *
rig_qp_memory(struct rnic_qp *qp, enum rnic_side side, size_t size)
{
	return allocate(&qp_notes(qp)[side], size);
}

struct rig_memory
rig_memory_of(struct rnic_cq *cq)
{
	return *cq_note(cq);
}

static int
cq_create(struct rnic_cq *cq)
{
	rig_dev(cq->dev)->model->start_cq(cq);
	return 0;
}

static void
cq_destroy(struct rnic_cq *cq)
{
	free(cq_note(cq)->start);
}

static struct rnic_hw_qp *
hw_qp(struct rnic_qp *qp)
{
	return container_of(qp, struct rnic_hw_qp, qp);
}

static int
qp_create(struct rnic_qp *qp)
{
	struct rig_dev *dev = rig_dev(qp->dev);
	uint64_t number;

	if (rnic_ranges_take(&dev->qp_numbers, dev->model->numbers_per_qp, 1, &number) < 0 ||
	    rnic_hw_qp_init(hw_qp(qp)) < 0)
		abort();
	qp->num = number;
	dev->model->start_qp(qp);
	rnic_hw_qp_publish(hw_qp(qp), &dev->hw.qp_table);
	return 0;
}

static void
qp_destroy(struct rnic_qp *qp)
{
	struct rig_dev *dev = rig_dev(qp->dev);

	dev->model->stop_qp(qp);
	rnic_hw_qp_fini(hw_qp(qp), &dev->hw.qp_table);
	rnic_ranges_give(&dev->qp_numbers, qp->num, dev->model->numbers_per_qp);
	for (int side = 0; side < RNIC_SIDES; side++)
		free(qp_notes(qp)[side].start);
}

static int
qp_drain(struct rnic_qp *qp, uint64_t deadline __rte_unused)
{
	rnic_hw_qp_release(hw_qp(qp));
	return 0;
}

static void
qp_disconnect(struct rnic_qp *qp)
{
	rnic_report_closed(qp, &(struct rnic_closure){RNIC_EVENT_DISCONNECTED}, "disconnected");
	rnic_hw_qp_release(hw_qp(qp));
}

static void
abort_qp(struct rnic_hw_qp *qp)
{
	qp_disconnect(&qp->qp);
}

static int
connect_endpoint(struct rnic_qp *qp __rte_unused, const struct rnic_endpoint *peer __rte_unused,
		 const struct rnic_conn_param *param __rte_unused)
{
	return 0;
}

static int
ah_create(struct rnic_ah *ah __rte_unused)
{
	return 0;
}

static void
close_dev(struct rnic_dev *base)
{
	struct rig_dev *dev = rig_dev(base);

	rnic_hw_dev_fini(&dev->hw);
	rnic_ranges_fini(&dev->qp_numbers);
	free(dev->bar.mapped);
}

int
rig_probe(struct rnic_dev *base, const struct rig_model *model)
{
	static const struct rnic_hw_ops hw_ops = {.abort_qp = abort_qp};
	struct rnic_dev_info *info = &base->info;
	struct rig_dev *dev = rig_dev(base);

	dev->model = model;
	dev->ops = (struct rnic_dev_ops){
		.cq_size = model->cq_size + sizeof(struct rig_memory),
		.qp_size = model->qp_size + RNIC_SIDES * sizeof(struct rig_memory),
		.ah_size = model->ah_size,
		.close = close_dev,
		.cq_create = cq_create,
		.cq_destroy = cq_destroy,
		.cq_arm = model->cq_arm,
		.qp_create = qp_create,
		.qp_disconnect = qp_disconnect,
		.qp_drain = qp_drain,
		.qp_destroy = qp_destroy,
		.qp_stats = rnic_hw_qp_stats,
		.qp_dump = model->qp_dump,
		.ah_create = ah_create,
		.connect_endpoint = connect_endpoint,
	};
	base->ops = &dev->ops;
	info->caps |= RNIC_CAP_CONNECT_ENDPOINT;
	info->mtu = 256;
	info->max_qps = info->max_cqs = RIG_QP_NUMBERS / model->numbers_per_qp;
	info->max_initiator_depth = info->max_responder_depth = READ_DEPTH;
	dev->bar = (struct rnic_bar){calloc(1, model->bar_size), model->bar_size};
	if (!dev->bar.mapped)
		abort();
	return rnic_ranges_add(&dev->qp_numbers, RIG_FIRST_QP, RIG_QP_NUMBERS)
		?: rnic_hw_dev_init(&dev->hw, &hw_ops)
		?: rnic_qp_table_init(&dev->hw.qp_table, RIG_FIRST_QP, RIG_QP_NUMBERS);
}

static void
must(int result)
{
	if (result >= 0)
		return;
	fprintf(stderr, "%s\n", rnic_last_error());
	abort();
}

void
rig_open(const char *driver, uint32_t cq_depth)
{
	char name[RNIC_NAME_SIZE];

	snprintf(name, sizeof(name), "rnic_%s0", driver);
	must(rnic_dev_probe(name, &rig.dev));
	must(rnic_pd_create(rig.dev, &rig.pd));
	rig.cq = rig_new_cq(cq_depth);
	rig.model = rig_dev(rig.dev)->model;
}

int
rig_close(void **state __rte_unused)
{
	rnic_dev_close(rig.dev);
	return 0;
}

struct rnic_cq *
rig_new_cq(uint32_t depth)
{
	struct rnic_cq_conf conf = {sizeof(conf), depth};
	struct rnic_cq *cq;

	must(rnic_cq_create(rig.dev, &conf, &cq));
	return cq;
}

struct rnic_qp *
rig_new_qp(struct rnic_cq *cq, enum rnic_qp_type type, uint32_t depth, uint32_t sges,
	   uint32_t inline_bytes)
{
	struct rnic_qp_conf conf = rnic_qp_defaults(cq);
	struct rnic_qp *qp;

	conf.type = type;
	conf.send_depth = conf.recv_depth = depth;
	conf.max_send_sge = sges;
	conf.max_recv_sge = RTE_MIN(sges, rig.dev->info.max_recv_sge);
	conf.max_inline = inline_bytes;
	must(rnic_qp_create(rig.pd, &conf, &qp));
	if (type != RNIC_QP_UD) {
		must(rnic_connect_endpoint(qp, &(struct rnic_endpoint){0}, NULL));
		must(rnic_wait_connected(qp, NULL));
	}
	return qp;
}
