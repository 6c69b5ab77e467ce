/* SPDX-License-Identifier: BSD-3-Clause
 * What the control path costs.
 *
 *	control LINK qps|connections|regions N	makes and frees N of them: ms, and KiB added
 *	control LINK bytes N			registers and deregisters that many: ns
 *	control LINK device 1			opens a device and closes it
 */

#include <err.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "ends.h"

#define REGION_SIZE   4096
#define REGISTRATIONS 1000
#define ALL_RIGHTS    (RNIC_ACCESS_REMOTE_WRITE | RNIC_ACCESS_REMOTE_READ)

struct object {
	struct rnic_qp *qps[2];
	const struct rnic_mr *mr;
};

static struct end ends[2];
static struct rnic_listener *listener;

/* Untouched, so that any memory which a region takes is the device's doing. */
static uint8_t *
reserve(size_t length)
{
	void *memory = mmap(NULL, length, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (memory == MAP_FAILED)
		err(1, "cannot map %zu bytes", length);
	return memory;
}

static void
make(const char *kind, struct object *object, uint8_t *bytes)
{
	const struct rnic_qp_conf conf = rnic_qp_defaults(ends[0].cq);

	if (strcmp(kind, "qps") == 0)
		check(rnic_qp_create(ends[0].pd, &conf, &object->qps[0]));
	else if (strcmp(kind, "connections") == 0)
		connect_pair(ends, listener, object->qps);
	else if (strcmp(kind, "regions") == 0)
		check(rnic_mr_reg(ends[0].pd, bytes, REGION_SIZE, ALL_RIGHTS, &object->mr));
	else
		errx(2, "'%s' is not qps, connections, regions, bytes or device", kind);
}

static void
destroy(const struct object *object)
{
	for (int i = 0; i < 2 && object->qps[i]; i++)
		check(rnic_qp_destroy(object->qps[i]));
	if (object->mr)
		check(rnic_mr_dereg(object->mr));
}

static double
ms_since(uint64_t start)
{
	return (double)(rnic_now_ns() - start) / RNIC_NS_PER_MS;
}

static void
time_objects(const char *kind, size_t count)
{
	struct object *objects = (struct object *)reserve(count * sizeof(*objects));
	uint8_t *bytes = reserve(count * REGION_SIZE);
	double before, make_ms, kib;
	uint64_t start;

	memset(objects, 0, count * sizeof(*objects));
	before = memory_kib();
	start = rnic_now_ns();
	for (size_t i = 0; i < count; i++)
		make(kind, &objects[i], bytes + i * REGION_SIZE);
	make_ms = ms_since(start);
	kib = memory_kib() - before;
	start = rnic_now_ns();
	for (size_t i = 0; i < count; i++)
		destroy(&objects[i]);
	printf("{\"make\": %.4f, \"free\": %.4f, \"memory\": %.0f}\n", make_ms, ms_since(start),
	       kib);
}

static void
time_registration(size_t length)
{
	uint8_t *bytes = reserve(length);
	uint64_t start = rnic_now_ns();
	const struct rnic_mr *mr;

	for (int i = 0; i < REGISTRATIONS; i++) {
		check(rnic_mr_reg(ends[0].pd, bytes, length, ALL_RIGHTS, &mr));
		check(rnic_mr_dereg(mr));
	}
	printf("{\"ns\": %.1f}\n", (double)(rnic_now_ns() - start) / REGISTRATIONS);
}

int
main(int argc, char **argv)
{
	long long count = argc == 4 ? strtoll(argv[3], NULL, 10) : 0;

	if (count < 1 || count > 1LL << 40)
		errx(2, "usage: control LINK qps|connections|regions|bytes|device N");
	open_end(0, argv[1], &ends[0]);
	if (strcmp(argv[2], "device") != 0) {
		open_end(1, argv[1], &ends[1]);
		check(rnic_listen(ends[1].dev, ":0", NULL, &listener));
		if (strcmp(argv[2], "bytes") == 0)
			time_registration(count);
		else
			time_objects(argv[2], count);
		rnic_dev_close(ends[1].dev);
	}
	rnic_dev_close(ends[0].dev);
	return 0;
}
