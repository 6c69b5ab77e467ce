/* SPDX-License-Identifier: BSD-3-Clause
 * Makes N objects in each of several shapes, and destroys them in a random order; then 10 N.
 *
 *	growth N
 *
 * It prints a line for each such lap, which callgrind can count with --dump-after=end_lap.
 */

#include <err.h>
#include <stdlib.h>

#include <rte_common.h>

#include "base/ids.h"
#include "ends.h"

#define DEPTH 2

struct object {
	struct rnic_cq *cq;
	struct rnic_srq *srq;
	struct rnic_qp *qp, *peer;
	const struct rnic_mr *mr;
	uint64_t start, length;
};

static struct end ends[2];
static struct rnic_srq *shared_srq;
static struct rnic_listener *shared_listener;
static struct rnic_ranges ranges;

/* It has been polled, as a CQ in use has. */
static struct rnic_cq *
new_cq(struct object *object)
{
	check(rnic_cq_create(ends[0].dev,
			     &(struct rnic_cq_conf){sizeof(struct rnic_cq_conf), DEPTH},
			     &object->cq));
	rnic_poll_burst(object->cq, &(struct rnic_wc){0}, 1);
	return object->cq;
}

static void
new_qp(struct object *object, struct rnic_cq *cq, struct rnic_cq *recv_cq, struct rnic_srq *srq)
{
	struct rnic_qp_conf conf = rnic_qp_defaults(cq);

	conf.recv_cq = recv_cq;
	conf.srq = srq;
	conf.send_depth = conf.recv_depth = DEPTH;
	check(rnic_qp_create(ends[0].pd, &conf, &object->qp));
}

static void
cqs_and_regions(struct object *object)
{
	new_cq(object);
	check(rnic_mr_reg(ends[0].pd, object, sizeof(*object), 0, &object->mr));
}

static void
cqs_tied_by_a_cq(struct object *object)
{
	new_qp(object, new_cq(object), ends[0].cq, NULL);
}

static void
cqs_tied_by_an_srq(struct object *object)
{
	new_qp(object, new_cq(object), NULL, shared_srq);
}

static void
srqs_on_one_cq(struct object *object)
{
	check(rnic_srq_create(ends[0].pd,
			      &(struct rnic_srq_conf){sizeof(struct rnic_srq_conf), DEPTH},
			      &object->srq));
	new_qp(object, ends[0].cq, NULL, object->srq);
}

/* Their last events are never read. */
static void
connections(struct object *object)
{
	struct rnic_qp *qps[2];

	connect_pair(ends, shared_listener, qps);
	object->qp = qps[0];
	object->peer = qps[1];
}

/* As a card's IOVAs: each leaves a gap that is too short for the next. */
static void
aligned_ranges(struct object *object)
{
	object->length = 3;
	check(rnic_ranges_take(&ranges, object->length, 4, &object->start));
}

static void
destroy(const struct object *object)
{
	if (object->qp)
		check(rnic_qp_destroy(object->qp));
	if (object->peer)
		check(rnic_qp_destroy(object->peer));
	if (object->mr)
		check(rnic_mr_dereg(object->mr));
	if (object->srq)
		check(rnic_srq_destroy(object->srq));
	if (object->cq)
		check(rnic_cq_destroy(object->cq));
	if (object->length)
		rnic_ranges_give(&ranges, object->start, object->length);
}

void end_lap(const char *name, size_t count);

__rte_noinline void
end_lap(const char *name, size_t count)
{
	printf("%s %zu\n", name, count);
}

static void
lap(const char *name, void (*make)(struct object *object), size_t count)
{
	struct object *objects = calloc(count, sizeof(*objects));
	unsigned int seed = 1;

	if (!objects)
		err(1, "calloc");
	for (size_t i = 0; i < count; i++)
		make(&objects[i]);
	for (size_t left = count; left > 0; left--) {
		struct object *chosen = &objects[rand_r(&seed) % left];

		destroy(chosen);
		*chosen = objects[left - 1];
	}
	free(objects);
	end_lap(name, count);
}

/* The first lap pays for what is made only once. */
#define LAPS(shape, few) \
	(lap(#shape, shape, 1), lap(#shape, shape, few), lap(#shape, shape, 10 * (few)))

int
main(int argc, char **argv)
{
	size_t few = argc == 2 ? strtoul(argv[1], NULL, 10) : 0;

	if (few == 0)
		errx(2, "usage: growth N");
	/* No takeover then tidies up after the polls, and no count depends on time. */
	open_end(0, "shm,progress=manual", &ends[0]);
	open_end(1, "shm,progress=manual", &ends[1]);
	check(rnic_srq_create(ends[0].pd, NULL, &shared_srq));
	check(rnic_listen(ends[1].dev, ":0", NULL, &shared_listener));
	check(rnic_ranges_add(&ranges, 0, UINT32_MAX));
	LAPS(cqs_and_regions, few);
	LAPS(cqs_tied_by_a_cq, few);
	LAPS(cqs_tied_by_an_srq, few);
	LAPS(srqs_on_one_cq, few);
	LAPS(connections, few);
	LAPS(aligned_ranges, few);
	return 0;
}
