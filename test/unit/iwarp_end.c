/* SPDX-License-Identifier: BSD-3-Clause */

#include "iwarp_end.h"

#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include <rte_common.h>

#define REQUIRE(condition) \
	((condition) ? (void)0 : (fprintf(stderr, "failed: %s\n", #condition), abort()))

static int
read_memory(const struct eng_region *region, uint64_t offset, void *to, size_t length)
{
	REQUIRE(offset <= END_MEMORY && length <= END_MEMORY - offset);
	memcpy(to, (uint8_t *)region->context + offset, length);
	return 0;
}

static int
write_memory(const struct eng_region *region, uint64_t offset, const void *from, size_t length)
{
	REQUIRE(offset <= END_MEMORY && length <= END_MEMORY - offset);
	memcpy((uint8_t *)region->context + offset, from, length);
	return 0;
}

static void
closed(struct eng_qp *qp, const struct eng_closure *why)
{
	struct end *end = container_of(qp, struct end, qp);

	end->closures++;
	end->why = *why;
}

static enum eng_fault
run_local(struct eng_qp *qp, const struct rnic_wr *wr)
{
	container_of(qp, struct end, qp)->local_requests++;
	eng_region_remove(qp->eng, wr->imm);
	return ENG_FAULT_NONE;
}

static void
deliver(struct eng_cq *cq, struct eng_qp *qp __rte_unused, const struct rnic_wc *wc)
{
	struct end *end = container_of(cq, struct end, cq);

	REQUIRE(end->completions < RTE_DIM(end->wc));
	end->wc[end->completions++] = *wc;
}

static void
add_region(struct end *end, uint32_t key, uint32_t more_access)
{
	eng_region_add(&end->eng,
		       &(struct eng_region){
			       .start = END_BASE,
			       .length = END_MEMORY,
			       .access = (RNIC_ACCESS_REMOTE_ATOMIC * 2 - 1) | more_access,
			       .key = key,
			       .context = end->memory,
		       });
}

struct end *
end_open(struct eng_iwarp_conf conf)
{
	static const struct eng_ops ops = {read_memory, write_memory, closed,
					   .run_local = run_local};
	static struct eng_iwarp_buffers *buffers; /* ends of one thread may share them */
	struct end *end = calloc(1, sizeof(*end));
	int fds[2];

	REQUIRE(end && socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, fds) == 0);
	REQUIRE(eng_init(&end->eng, &ops, 256) == 0 && eng_cq_init(&end->cq, 0) == 0);
	end->cq.deliver = deliver;
	eng_worker_init(&end->worker);
	add_region(end, END_KEY, 0);
	add_region(end, END_SPARE, ENG_ACCESS_INVALIDATE);
	REQUIRE(eng_qp_init(&end->eng, &end->qp,
			    &(struct eng_qp_conf){&end->worker, &end->cq, &end->cq, .num = 1024,
						  .send_depth = END_DEPTH, .recv_depth = END_DEPTH,
						  .max_send_sge = 2, .max_inline = 16}) == 0);
	end->qp.initiator_depth = end->qp.responder_depth = 2;
	conf.fd = end->fd = fds[0];
	end->wire = fds[1];
	conf.buffers = buffers = buffers ?: eng_iwarp_buffers_create();
	REQUIRE(conf.buffers && eng_iwarp_start(&end->qp, &conf, &end->conn) == 0);
	return end;
}

void
end_close(struct end *end)
{
	eng_qp_fini(&end->qp);
	eng_iwarp_destroy(end->conn);
	eng_cq_fini(&end->cq);
	eng_fini(&end->eng);
	close(end->fd);
	close(end->wire);
	free(end);
}

struct rnic_sge
end_buf(uint32_t offset, uint32_t length)
{
	return (struct rnic_sge){(void *)(uintptr_t)(END_BASE + offset), length, END_KEY};
}

void
end_post(struct end *end, struct rnic_wr wr)
{
	wr.id = end->qp.sq.posted;
	wr.flags |= RNIC_WR_SIGNALED;
	REQUIRE(eng_sq_post(&end->qp, &wr, 1) == 1);
}

void
end_post_recv(struct end *end, uint32_t offset, uint32_t length)
{
	const struct rnic_recv_wr wr = {.id = end->qp.rq->posted, .sge = end_buf(offset, length)};

	REQUIRE(eng_rq_post(&end->qp, &wr, 1) == 1);
}

void
end_run(struct end *end)
{
	eng_iwarp_ready(end->conn, EPOLLIN | EPOLLOUT);
	while (eng_worker_run(&end->worker))
		;
	if (end->closures)
		eng_iwarp_flush(end->conn);
}

void
end_feed(struct end *end, const void *bytes, size_t length)
{
	REQUIRE(write(end->wire, bytes, length) == (ssize_t)length);
	end_run(end);
}

size_t
end_output(struct end *end, void *bytes, size_t room)
{
	ssize_t got;

	end_run(end);
	got = read(end->wire, bytes, room);
	return got > 0 ? (size_t)got : 0;
}
