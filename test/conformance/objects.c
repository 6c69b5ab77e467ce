/* SPDX-License-Identifier: BSD-3-Clause
 * The library's objects, and memory, owned by the running case.
 */

#include <sys/mman.h>

#include "ends.h"

struct mapping {
	void *addr;
	size_t length;
};

static int
destroy_pd(void *pd)
{
	return rnic_pd_destroy(pd);
}

struct rnic_pd *
new_pd(enum side side)
{
	struct rnic_pd *pd;

	OK(rnic_pd_create(suite.dev[side], &pd));
	return own(pd, destroy_pd);
}

static int
destroy_cq(void *cq)
{
	return rnic_cq_destroy(cq);
}

struct rnic_cq *
new_cq(enum side side, uint32_t depth)
{
	struct rnic_cq_conf conf = rnic_cq_defaults();
	struct rnic_cq *cq;

	conf.depth = depth;
	OK(rnic_cq_create(suite.dev[side], &conf, &cq));
	own(cq, destroy_cq);
	CHECK(rnic_cq_depth(cq) >= depth);
	return cq;
}

static int
destroy_srq(void *srq)
{
	return rnic_srq_destroy(srq);
}

struct rnic_srq *
new_srq(struct rnic_pd *pd, uint32_t depth, uint32_t max_sge, void *context)
{
	struct rnic_srq_conf conf = rnic_srq_defaults();
	struct rnic_srq *srq;

	conf.depth = depth;
	conf.max_sge = max_sge;
	conf.context = context;
	OK(rnic_srq_create(pd, &conf, &srq));
	own(srq, destroy_srq);
	CHECK(rnic_srq_depth(srq) >= depth);
	return srq;
}

static int
destroy_ah(void *ah)
{
	return rnic_ah_destroy(ah);
}

struct rnic_ah *
new_ah(struct rnic_pd *pd, const struct rnic_endpoint *peer)
{
	struct rnic_ah *ah;

	OK(rnic_ah_create(pd, peer, &ah));
	return own(ah, destroy_ah);
}

static int
destroy_mr(void *mr)
{
	return rnic_mr_dereg(mr);
}

void
own_mr(const struct rnic_mr *mr)
{
	own((void *)mr, destroy_mr);
}

const struct rnic_mr *
new_mr(struct rnic_pd *pd, void *addr, size_t length, unsigned int access)
{
	const struct rnic_mr *mr;

	OK(rnic_mr_reg(pd, addr, length, access, &mr));
	own_mr(mr);
	CHECK(mr->addr == addr);
	CHECK_EQ(mr->length, length);
	return mr;
}

static int
destroy_listener(void *listener)
{
	rnic_listener_destroy(listener);
	return 0;
}

struct rnic_listener *
new_listener(const struct rnic_listen_conf *conf)
{
	struct rnic_listener *listener;

	OK(rnic_listen(suite.dev[SIDE_B], suite.address, conf, &listener));
	return own(listener, destroy_listener);
}

static int
destroy_mapping(void *object)
{
	const struct mapping *mapping = object;

	return munmap(mapping->addr, mapping->length) == 0 ? 0 : -errno;
}

uint8_t *
new_mapping(size_t length)
{
	struct mapping *mapping = scratch(1, sizeof(*mapping));

	mapping->length = length;
	mapping->addr = mmap(NULL, length, PROT_READ | PROT_WRITE,
			     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (mapping->addr == MAP_FAILED)
		skip("cannot map %zu bytes: %m", length);
	own(mapping, destroy_mapping);
	return mapping->addr;
}

static int
destroy_memory(void *memory)
{
	rnic_mem_free(memory);
	return 0;
}

uint8_t *
new_memory(enum side side, size_t length, bool heap)
{
	uint8_t *memory;

	if (heap || suite.heap)
		return memset(new_mapping(length), GUARD, length);
	memory = rnic_mem_alloc(suite.dev[side], length);
	if (memory == NULL)
		FAIL("rnic_mem_alloc() of %zu bytes: %s", length, rnic_last_error());
	return memset(own(memory, destroy_memory), GUARD, length);
}
