/* SPDX-License-Identifier: BSD-3-Clause
 * One end of an shm connection, for tests.
 */

#include "shm_end.h"

#include <stdio.h>
#include <sys/mman.h>

#include <rte_common.h>

#define GUARD_SIZE ((size_t)getpagesize())
#define TOTAL_SIZE (REGION_SIZE + 2 * GUARD_SIZE)

static uint8_t *
allocate_between_guards(enum memory memory)
{
	uint8_t *all = memory == SHARED ? rnic_mem_alloc(NULL, TOTAL_SIZE)
					: mmap(NULL, TOTAL_SIZE, PROT_READ | PROT_WRITE,
					       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	assert_true(all && all != MAP_FAILED);
	assert_int_equal(mprotect(all, GUARD_SIZE, PROT_NONE), 0);
	assert_int_equal(mprotect(all + GUARD_SIZE + REGION_SIZE, GUARD_SIZE, PROT_NONE), 0);
	return all + GUARD_SIZE;
}

void
end_open(struct end *end, enum memory memory, enum rnic_qp_type type)
{
	end_open_with(end, memory, type, "link=shm");
}

void
end_open_with(struct end *end, enum memory memory, enum rnic_qp_type type, const char *args)
{
	static unsigned int opened;
	char name[128];

	*end = (struct end){.bytes = allocate_between_guards(memory), .memory = memory};
	snprintf(name, sizeof(name), "rnic_soft%u,%s", opened++, args);
	assert_int_equal(rnic_dev_probe(name, &end->dev), 0);
	assert_int_equal(rnic_pd_create(end->dev, &end->pd), 0);
	assert_int_equal(rnic_cq_create(end->dev, NULL, &end->cq), 0);
	assert_int_equal(rnic_mr_reg(end->pd, end->bytes, REGION_SIZE, ALL_ACCESS, &end->mr), 0);
	end_new_qp(end, type);
}

void
end_close(struct end *end)
{
	uint8_t *all = end->bytes - GUARD_SIZE;

	rnic_dev_close(end->dev);
	if (end->memory == SHARED)
		rnic_mem_free(all);
	else
		munmap(all, TOTAL_SIZE);
}

void
end_new_qp(struct end *end, enum rnic_qp_type type)
{
	struct rnic_qp_conf conf = rnic_qp_defaults(end->cq);

	conf.type = type;
	conf.max_send_sge = conf.max_recv_sge = 16;
	if (end->qp)
		assert_int_equal(rnic_qp_destroy(end->qp), 0);
	assert_int_equal(rnic_qp_create(end->pd, &conf, &end->qp), 0);
}

struct rnic_endpoint
end_endpoint(const struct end *end)
{
	struct rnic_endpoint endpoint;

	assert_int_equal(rnic_qp_endpoint(end->qp, &endpoint), 0);
	return endpoint;
}

struct target
end_target(const struct end *end)
{
	return (struct target){(uintptr_t)end->mr->addr, end->mr->rkey};
}

void
ends_connect(struct end *a, struct end *b)
{
	struct rnic_endpoint of_a = end_endpoint(a), of_b = end_endpoint(b);
	struct rnic_conn_param param = rnic_conn_defaults();

	param.ack_timeout = 0;
	assert_int_equal(rnic_connect_endpoint(a->qp, &of_b, &param), 0);
	assert_int_equal(rnic_connect_endpoint(b->qp, &of_a, &param), 0);
}

uint64_t
dev_counter(const struct end *end, const char *name)
{
	struct rnic_counter counters[32];
	int count = rnic_dev_counters(end->dev, counters, RTE_DIM(counters));

	for (int i = 0; i < count && i < (int)RTE_DIM(counters); i++)
		if (strcmp(counters[i].name, name) == 0)
			return counters[i].value;
	fail_msg("there is no counter %s", name);
	return 0;
}

void
post_recv(struct end *end, uint32_t length)
{
	struct rnic_recv_wr wr;

	rnic_prep_recv(&wr, 0, rnic_buf(end->mr, end->bytes, length));
	assert_int_equal(rnic_recv_burst(end->qp, &wr, 1), 1);
}

void
post(struct end *end, const struct rnic_wr *wr)
{
	assert_int_equal(rnic_send_burst(end->qp, wr, 1), 1);
}

void
post_send(struct end *end, uint32_t length)
{
	struct rnic_wr wr = {0};

	rnic_prep_send(&wr, 0, rnic_buf(end->mr, end->bytes, length), RNIC_WR_SIGNALED);
	post(end, &wr);
}

void
post_write(struct end *end, uint32_t length, struct target target)
{
	struct rnic_wr wr = {0};

	rnic_prep_write(&wr, 0, rnic_buf(end->mr, end->bytes, length), target.addr, target.rkey,
			RNIC_WR_SIGNALED);
	post(end, &wr);
}

struct rnic_wc
expect(struct end *end, enum rnic_status status)
{
	struct rnic_wc wc;

	assert_int_equal(rnic_poll_wait(end->cq, &wc, 1, PATIENCE_MS), 1);
	assert_string_equal(rnic_status_name(wc.status), rnic_status_name(status));
	return wc;
}

static bool
write_finds_window(struct end *end, struct target target)
{
	post_write(end, 8, target);
	expect(end, RNIC_STATUS_OK);
	return dev_counter(end, "mapped_regions") > 0;
}

void
open_window(struct end *end, struct target target)
{
	EVENTUALLY(write_finds_window(end, target));
}
