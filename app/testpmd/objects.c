/* SPDX-License-Identifier: BSD-3-Clause
 * Commands that make and destroy regions, CQs and QPs, and that fill and show a region's bytes.
 */

#include <ctype.h>
#include <stdlib.h>

#include "shell.h"

#define DEFAULT_BUFFER (64U << 10)
#define DUMP_LENGTH    UINT64_C(64)
#define DUMP_WIDTH     16

int
shell_open_devices(struct shell *shell)
{
	struct rnic_dev *opened;

	while ((opened = rnic_dev_get(shell->devs.count))) {
		struct shell_dev *dev = table_add(&shell->devs, sizeof(*dev));

		if (!dev)
			return -1;
		dev->dev = opened;
		dev->info.size = sizeof(dev->info);
		if (rnic_dev_info(opened, &dev->info) < 0 || rnic_pd_create(opened, &dev->pd) < 0)
			return -1;
	}
	return 0;
}

static int
create_mr(struct shell *shell, const struct args *args)
{
	static const unsigned int rights[] = {
		RNIC_ACCESS_REMOTE_WRITE | RNIC_ACCESS_REMOTE_READ | RNIC_ACCESS_REMOTE_ATOMIC,
		RNIC_ACCESS_LOCAL_WRITE,
		RNIC_ACCESS_LOCAL_WRITE | RNIC_ACCESS_REMOTE_READ,
		RNIC_ACCESS_REMOTE_WRITE,
	};
	struct shell_dev *dev = table_get(&shell->devs, args, "dev");
	size_t length = args_number(args, "BYTES", 0);
	struct shell_mr *mr = dev ? table_add(&shell->mrs, sizeof(*mr)) : NULL;
	void *memory;

	if (!mr)
		return -1;
	mr->dev = dev;
	mr->access = rights[args_choice(args, "access")];
	memory = rnic_mem_alloc(dev->dev, length);
	if (!memory || rnic_mr_reg(dev->pd, memory, length, mr->access, &mr->mr) < 0) {
		rnic_mem_free(memory);
		table_remove(&shell->mrs, mr, true);
		return -1;
	}
	printf("mr %u: %zu bytes at %p, lkey %#x, rkey %#x\n", mr->id, length, memory, mr->mr->lkey,
	       mr->mr->rkey);
	return 0;
}

static int
release_mr(struct shell *shell, struct shell_mr *mr)
{
	void *memory = mr->mr->addr;

	if (rnic_mr_dereg(mr->mr) < 0)
		return -1;
	rnic_mem_free(memory);
	table_remove(&shell->mrs, mr, false);
	return 0;
}

static int
destroy_mr(struct shell *shell, const struct args *args)
{
	struct shell_mr *mr = table_get(&shell->mrs, args, "MR");

	return mr ? release_mr(shell, mr) : -1;
}

static struct shell_cq *
new_cq(struct shell *shell, struct shell_dev *dev, uint32_t depth)
{
	struct shell_cq *cq = table_add(&shell->cqs, sizeof(*cq));
	struct rnic_cq_conf conf = {sizeof(conf), depth};

	if (!cq)
		return NULL;
	cq->dev = dev;
	if (rnic_cq_create(dev->dev, &conf, &cq->cq) == 0)
		return cq;
	table_remove(&shell->cqs, cq, true);
	return NULL;
}

static int
create_cq(struct shell *shell, const struct args *args)
{
	struct shell_dev *dev = table_get(&shell->devs, args, "dev");
	struct shell_cq *cq =
		dev ? new_cq(shell, dev, args_number(args, "depth", rnic_cq_defaults().depth))
		    : NULL;

	if (!cq)
		return -1;
	printf("cq %u: depth %u\n", cq->id, rnic_cq_depth(cq->cq));
	return 0;
}

static int
release_cq(struct shell *shell, struct shell_cq *cq, bool undo)
{
	if (rnic_cq_destroy(cq->cq) < 0)
		return -1;
	table_remove(&shell->cqs, cq, undo);
	return 0;
}

static int
destroy_cq(struct shell *shell, const struct args *args)
{
	struct shell_cq *cq = table_get(&shell->cqs, args, "CQ");

	return cq ? release_cq(shell, cq, false) : -1;
}

static int
attach_cq(struct shell *shell, struct shell_qp *qp, const struct args *args, uint64_t entries)
{
	if (args_find(args, "cq")) {
		qp->cq = table_get(&shell->cqs, args, "cq");
	} else {
		qp->cq = new_cq(shell, qp->dev,
				RTE_MIN(entries + 1, (uint64_t)qp->dev->info.max_cq_depth));
		if (qp->cq)
			qp->cq->implicit = true;
	}
	if (!qp->cq)
		return -1;
	qp->cq->users++;
	if (qp->cq->dev != qp->dev)
		return APP_FAIL("cq %u is on dev %u, not on dev %u", qp->cq->id, qp->cq->dev->id,
				qp->dev->id);
	return 0;
}

struct shell_qp *
shell_qp_create(struct shell *shell, struct shell_dev *dev, const struct args *args)
{
	struct shell_qp *qp = table_add(&shell->qps, sizeof(*qp));
	uint32_t buffer = RTE_MAX(DEFAULT_BUFFER, shell->traffic.size);
	struct rnic_qp_conf conf = rnic_qp_defaults(NULL);

	if (!qp)
		return NULL;
	qp->dev = dev;
	qp->oob_listener = -1;
	qp->stream.mode = shell->traffic.mode;
	conf.type = qp->type = args_choice(args, "type");
	conf.send_depth = conf.recv_depth = args_number(args, "depth", conf.send_depth);
	conf.max_inline = args_number(args, "inline", conf.max_inline);
	conf.qkey = SHELL_QKEY;
	conf.context = qp;
	if (attach_cq(shell, qp, args, (uint64_t)conf.send_depth + conf.recv_depth) == 0) {
		conf.cq = qp->cq->cq;
		if (rnic_qp_create(dev->pd, &conf, &qp->qp) == 0 &&
		    stream_create(qp, args_number(args, "buffer", buffer)) == 0) {
			printf("qp %u: %s on dev %u, cq %u, number %u\n", qp->id,
			       rnic_qp_type_name(qp->type), dev->id, qp->cq->id,
			       rnic_qp_num(qp->qp));
			return qp;
		}
	}
	shell_qp_destroy(shell, qp, true);
	return NULL;
}

void
shell_qp_destroy(struct shell *shell, struct shell_qp *qp, bool undo)
{
	shell_stop_listening(qp);
	if (qp->qp)
		rnic_qp_destroy(qp->qp);
	if (qp->ah)
		rnic_ah_destroy(qp->ah);
	stream_destroy(&qp->stream);
	if (qp->cq && --qp->cq->users == 0 && qp->cq->implicit)
		release_cq(shell, qp->cq, undo);
	free(qp->baseline.counters);
	table_remove(&shell->qps, qp, undo);
}

static int
create_qp(struct shell *shell, const struct args *args)
{
	struct shell_dev *dev = table_get(&shell->devs, args, "dev");

	if (dev && args_find(args, "cq") && !args_find(args, "dev")) {
		const struct shell_cq *cq = table_get(&shell->cqs, args, "cq");

		dev = cq ? cq->dev : NULL;
	}
	return dev && shell_qp_create(shell, dev, args) ? 0 : -1;
}

static int
release_qp(struct shell *shell, void *qp)
{
	shell_qp_destroy(shell, qp, false);
	return 0;
}

static int
destroy_qp(struct shell *shell, const struct args *args)
{
	return table_visit(shell, &shell->qps, args, "QP", release_qp);
}

void
shell_free_objects(struct shell *shell)
{
	struct table *tables[] = {&shell->qps, &shell->mrs, &shell->cqs, &shell->devs};
	struct shell_dev *dev;
	void *item;

	TABLE_FOREACH(item, &shell->qps)
		release_qp(shell, item);
	TABLE_FOREACH(item, &shell->mrs)
		release_mr(shell, item);
	TABLE_FOREACH(dev, &shell->devs)
		free(dev->baseline.counters);
	for (size_t i = 0; i < RTE_DIM(tables); i++) {
		TABLE_FOREACH(item, tables[i])
			free(item);
		free(tables[i]->items);
	}
}

int
shell_find_bytes(struct shell *shell, const struct args *args, uint64_t length,
		 struct shell_mr **mr, struct rnic_sge *buf)
{
	uint64_t offset = args_number(args, "offset", 0), size;

	*mr = table_get(&shell->mrs, args, "MR");
	if (!*mr)
		return -1;
	size = (*mr)->mr->length;
	if (offset <= size)
		length = args_number(args, "length", length == SHELL_REST ? size - offset : length);
	if (offset > size || length > size - offset)
		return APP_FAIL("mr %u has only %zu bytes", (*mr)->id, (*mr)->mr->length);
	*buf = rnic_buf((*mr)->mr, (uint8_t *)(*mr)->mr->addr + offset, length);
	return 0;
}

static int
fill_mr(struct shell *shell, const struct args *args)
{
	const char *text = args_text(args, "TEXT");
	size_t length = strlen(text);
	struct shell_mr *mr;
	struct rnic_sge buf;

	if (shell_find_bytes(shell, args, length, &mr, &buf) < 0)
		return -1;
	for (uint32_t i = 0; i < buf.length; i++)
		((char *)buf.addr)[i] = length > 0 ? text[i % length] : '\0';
	return 0;
}

static int
dump_mr(struct shell *shell, const struct args *args)
{
	struct shell_mr *mr;
	struct rnic_sge buf;

	if (shell_find_bytes(shell, args, SHELL_REST, &mr, &buf) < 0)
		return -1;
	if (!args_find(args, "length"))
		buf.length = RTE_MIN((uint64_t)buf.length, DUMP_LENGTH);
	for (uint64_t at = 0; at < buf.length && !app_interrupted(); at += DUMP_WIDTH) {
		const uint8_t *row = (const uint8_t *)buf.addr + at;
		int width = (int)RTE_MIN(buf.length - at, (uint64_t)DUMP_WIDTH);

		printf("%08tx ", row - (const uint8_t *)mr->mr->addr);
		for (int i = 0; i < width; i++)
			printf(" %02x", row[i]);
		printf("%*s  |", 3 * (DUMP_WIDTH - width), "");
		for (int i = 0; i < width; i++)
			putchar(isprint(row[i]) ? row[i] : '.');
		printf("|\n");
	}
	return 0;
}

#define QP_OPTIONS "[type rc|uc|ud] [depth N] [inline BYTES] [buffer BYTES]"

const struct command object_commands[] = {
	{"create mr BYTES [dev DEV] [access all|local|read|write]",
	 "Allocate and register a zeroed region. 'access' is what a peer may do to it.", create_mr},
	{"create cq [dev DEV] [depth N]", "Make a completion queue.", create_cq, NEEDS_STOP},
	{"create qp [dev DEV] [cq CQ] " QP_OPTIONS,
	 "Make a QP, with a CQ of its own unless one is named. 'buffer' bounds its traffic's size.",
	 create_qp, NEEDS_STOP},
	{"create pair " QP_OPTIONS,
	 "Make two QPs and connect them, across two devices if there are.", shell_create_pair,
	 NEEDS_STOP},
	{"destroy mr MR", "Deregister and free a region.", destroy_mr},
	{"destroy cq CQ", "Destroy a CQ that no QP uses.", destroy_cq, NEEDS_STOP},
	{"destroy qp QP|all", "Disconnect and destroy.", destroy_qp, NEEDS_STOP},
	{"fill mr MR TEXT [offset BYTES] [length BYTES]",
	 "Store the text in a region, repeated up to 'length'.", fill_mr},
	{"dump mr MR [offset BYTES] [length BYTES]", "Show a region's bytes.", dump_mr},
	{0},
};
