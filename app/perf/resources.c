/* SPDX-License-Identifier: BSD-3-Clause
 * A round's buffers, lanes and QPs.
 *
 * One region holds, for each lane, the flows' mailboxes, the sources and the sinks. That layout
 * depends on the configuration alone, so an end finds the peer's buffers from its own.
 */

#include <inttypes.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include <rte_bitops.h>
#include <rte_common.h>

#include "base/clock.h"
#include "burst.h"
#include "common/cli.h"
#include "round.h"

#define PAGE           UINT64_C(4096)
#define HUGEPAGE       (UINT64_C(2) << 20)
#define VERIFY_BYTES   (UINT64_C(16) << 20) /* of slots, unless one for each flow is more */
#define MIN_SEND_DEPTH 4U
/* About what one of --depth takes: a send, two receives and their completions. */
#define QUEUE_BYTES 256

struct layout {
	uint64_t slots, slot_size;
	uint64_t mailboxes, buffers; /* a lane's bytes of mailboxes, and of sources or of sinks */
	uint64_t lane;
};

static struct layout
plan_layout(const union perf_config *config)
{
	uint64_t header = config->type == RNIC_QP_UD ? RNIC_GRH_SIZE : 0;
	struct layout layout = {.slots = 1};

	layout.slot_size =
		RTE_ALIGN_CEIL(config->offset + header + RTE_MAX(config->size, UINT64_C(1)), 64);
	layout.buffers = layout.slot_size;
	if (config->verify) {
		uint64_t fit = VERIFY_BYTES / (layout.slot_size * config->qps * config->threads);

		layout.slots = RTE_MAX(RTE_MIN(fit, config->depth), (uint64_t)PERF_MIN_WINDOW);
		layout.buffers *= layout.slots * config->qps;
	}
	layout.buffers = RTE_ALIGN_CEIL(layout.buffers, PAGE);
	layout.mailboxes = RTE_ALIGN_CEIL(config->qps * sizeof(struct perf_mailbox), PAGE);
	layout.lane = layout.mailboxes + 2 * layout.buffers;
	return layout;
}

static void *
allocate(struct rnic_dev *dev, enum perf_memory kind, uint64_t length)
{
	void *memory;

	if (kind != PERF_MEMORY_THP)
		return kind == PERF_MEMORY_HEAP ? aligned_alloc(PAGE, length)
						: rnic_mem_alloc(dev, length);
	length = RTE_ALIGN_CEIL(length, HUGEPAGE);
	memory = aligned_alloc(HUGEPAGE, length);
	if (memory && madvise(memory, length, MADV_HUGEPAGE) < 0)
		app_note("warning: no transparent hugepages: %s", strerror(errno));
	return memory;
}

static int
create_region(struct perf_round *round, uint64_t length)
{
	static const unsigned int by_op[] = {
		[PERF_READ] = RNIC_ACCESS_REMOTE_READ,
		[PERF_ATOMIC] = RNIC_ACCESS_REMOTE_ATOMIC,
	};
	uint64_t limit = (uint64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / 3;
	const union perf_config *config = &round->config;
	uint64_t needed = length + config->threads * config->qps * config->depth * QUEUE_BYTES;
	struct rnic_dev *dev = round->end->dev;

	/* The peer may have chosen the size, and the other end may be on this machine too. */
	if (needed > limit)
		return PERF_FAIL("this needs %" PRIu64
				 " MiB of buffers and queues, over a third of the memory; "
				 "lower --size, --depth, --qps or --threads",
				 needed >> 20);
	round->memory = allocate(dev, round->config.memory, length);
	if (!round->memory)
		return PERF_FAIL("cannot allocate %" PRIu64 " bytes: %s", length, strerror(errno));
	/* Untouched pages would fault while measured, or all be the kernel's one page of zeros. */
	explicit_bzero(round->memory, length);
	if (PERF_CALL(rnic_pd_create(dev, &round->pd)) < 0)
		return -1;
	return PERF_CALL(rnic_mr_reg(round->pd, round->memory, length,
				     RNIC_ACCESS_REMOTE_WRITE | by_op[perf_op(&round->config)],
				     &round->mr));
}

/*
 * A waiting thread rests if that lets someone else work: an emulator, or a thread that has no CPU
 * of its own. On a card it also rests after a long wait, which costs nothing in proportion. A
 * software device works while it is polled, so there it never does.
 */
static void
plan_waiting(struct perf_lane *lane, const struct perf_end *end)
{
	uint64_t threads = lane->config.threads * (perf_end_is_alone(end) ? 1 : 2);
	bool crowded =
		app_is_emulated(&end->info) || threads > (uint64_t)CPU_COUNT(&end->setup->cpus);

	lane->timeout_ns = end->options->timeout_ms * RNIC_NS_PER_MS;
	lane->full_budget = lane->budget = crowded ? 128 : 2048;
	if (crowded)
		lane->nap_after_ns = 10 * RNIC_NS_PER_US;
	else
		lane->nap_after_ns =
			strcmp(end->info.driver, "soft") ? 2 * RNIC_NS_PER_MS : RNIC_NEVER;
}

static void
plan_lane(struct perf_lane *lane, const struct perf_round *round, const struct layout *layout)
{
	const union perf_config *config = &round->config;
	const struct rnic_dev_info *info = &round->end->info;
	bool is_client = round->end->role == APP_CLIENT;
	bool receives = perf_takes_receives(config);

	lane->config = *config;
	lane->mr = round->mr;
	lane->sends = is_client || config->bidirectional;
	lane->serves = !is_client || config->bidirectional;
	lane->lossy = config->type != RNIC_QP_RC && !config->llqp;
	lane->uniform = !config->verify && !(lane->lossy && receives) && !config->llqp;
	lane->wr_flags =
		config->size > 0 && config->size <= config->inline_size ? RNIC_WR_INLINE : 0;
	lane->wrs_per_message =
		perf_op(config) == PERF_WRITE && receives && !perf_has_imm(config) ? 2 : 1;
	lane->slots = layout->slots;
	lane->slot_size = layout->slot_size;
	lane->depth = config->verify ? RTE_MIN(config->depth, layout->slots) : config->depth;
	lane->signal = RTE_MIN(config->signal, (uint64_t)lane->depth);
	if (receives && (lane->serves || perf_is_ping_pong(config))) {
		lane->window = config->verify ? layout->slots : 2 * config->depth;
		lane->window = RTE_MIN(lane->window,
				       config->srq ? info->max_srq_depth / (uint32_t)config->qps
						   : info->max_recv_depth);
		lane->notes_due = !perf_is_latency(config);
	}
	plan_waiting(lane, round->end);
}

static int
create_srq(struct perf_lane *lane, struct rnic_pd *pd)
{
	struct rnic_srq_conf conf = rnic_srq_defaults();

	lane->number_mask = rte_align32pow2(2 * lane->config.qps) - 1;
	lane->by_number = calloc(lane->number_mask + 1, sizeof(struct perf_flow *));
	if (!lane->by_number)
		return PERF_FAIL("out of memory");
	conf.depth = lane->window * lane->config.qps;
	conf.max_sge = perf_op(&lane->config) == PERF_SEND ? lane->config.sge : 1;
	return PERF_CALL(rnic_srq_create(pd, &conf, &lane->srq));
}

static int
create_qps(struct perf_lane *lane, const struct perf_round *round)
{
	const struct rnic_dev_info *info = &round->end->info;
	struct rnic_qp_conf conf = rnic_qp_defaults(NULL);
	struct rnic_cq_conf cq_conf = rnic_cq_defaults();
	uint64_t entries;

	conf.type = lane->config.type;
	conf.send_depth = RTE_MAX(lane->depth * lane->wrs_per_message, MIN_SEND_DEPTH);
	conf.send_depth = RTE_MIN(conf.send_depth, info->max_send_depth);
	conf.recv_depth = RTE_MAX(lane->window, 1U);
	conf.max_inline = RTE_MAX(lane->config.inline_size, sizeof(lane->flows->mailbox->credit));
	conf.max_send_sge = lane->config.sge;
	conf.max_recv_sge = perf_op(&lane->config) == PERF_SEND ? lane->config.sge : 1;
	conf.qkey = PERF_QKEY;
	entries = (uint64_t)round->qps_per_lane * (conf.send_depth + conf.recv_depth);
	if (entries > info->max_cq_depth && !(info->caps & RNIC_CAP_CQ_BACKPRESSURE))
		return PERF_FAIL(
			"a thread's QPs need a CQ of %" PRIu64 " entries, but %s has at "
			"most %u; lower --depth or --qps, or share the QPs among --threads",
			entries, info->name, info->max_cq_depth);
	cq_conf.depth = RTE_MIN(entries, (uint64_t)info->max_cq_depth);
	if (PERF_CALL(rnic_cq_create(round->end->dev, &cq_conf, &lane->cq)) < 0)
		return -1;
	if (lane->config.srq && lane->window > 0 && create_srq(lane, round->pd) < 0)
		return -1;
	conf.cq = lane->cq;
	conf.srq = lane->srq;
	for (uint32_t i = 0; i < round->qps_per_lane; i++) {
		if (i == lane->config.qps) {
			conf.type = RNIC_QP_RC;
			conf.recv_depth = 1;
			conf.srq = NULL;
		}
		if (PERF_CALL(rnic_qp_create(round->pd, &conf, &lane->flows[i].qp)) < 0)
			return -1;
	}
	return 0;
}

static int
create_lane(struct perf_round *round, unsigned int index, const struct layout *layout)
{
	const union perf_config *config = &round->config;
	uint64_t spacing = config->verify ? layout->slots * layout->slot_size : 0;
	uint8_t *memory = round->memory + index * layout->lane;
	struct perf_lane *lane = &round->lanes[index];
	bool samples = perf_is_latency(config) && round->end->role == APP_CLIENT;

	plan_lane(lane, round, layout);
	lane->flows = calloc(config->qps + 1, sizeof(*lane->flows));
	lane->wr = aligned_alloc(64, config->burst * lane->wrs_per_message * sizeof(*lane->wr));
	lane->samples = samples ? malloc(sizeof(*lane->samples)) : NULL;
	lane->lists = calloc((PERF_POLL_BATCH + config->burst) * config->sge, sizeof(*lane->lists));
	if (!lane->flows || !lane->wr || !lane->lists || (samples && !lane->samples))
		return PERF_FAIL("out of memory");
	memset(lane->wr, 0, config->burst * lane->wrs_per_message * sizeof(*lane->wr));
	if (samples)
		explicit_bzero(lane->samples, sizeof(*lane->samples));
	if ((config->llqp ? perf_llqp_create(lane, round->pd) : create_qps(lane, round)) < 0)
		return -1;

	for (uint32_t i = 0; i < config->qps; i++) {
		struct perf_flow *flow = &lane->flows[i];

		flow->index = i;
		flow->qp_num = rnic_qp_num(flow->qp);
		if (lane->srq)
			*perf_flow_by_number(lane, flow->qp_num) = flow;
		flow->credit = perf_takes_receives(config) ? 0 : UINT64_MAX;
		flow->note_qp = lane->lossy ? lane->flows[config->qps].qp : flow->qp;
		flow->mailbox = (struct perf_mailbox *)memory + i;
		flow->source = memory + layout->mailboxes + i * spacing + config->offset;
		flow->sink = flow->source + layout->buffers;
		flow->stream = 2 * (index * config->qps + i) + round->end->role;
		if (i == 0)
			perf_requests_fill_receives(lane, flow, PERF_POLL_BATCH);
		if (!config->llqp && perf_replenish(lane, flow) < 0)
			return -1;
	}
	return 0;
}

int
perf_resources_create(struct perf_round *round)
{
	const union perf_config *config = &round->config;
	struct layout layout = plan_layout(config);

	round->qps_per_lane = config->qps + (config->type != RNIC_QP_RC && !config->llqp);
	round->lanes = aligned_alloc(RTE_CACHE_LINE_SIZE, config->threads * sizeof(*round->lanes));
	if (!round->lanes)
		return PERF_FAIL("out of memory");
	memset(round->lanes, 0, config->threads * sizeof(*round->lanes));
	if (create_region(round, config->threads * layout.lane) < 0)
		return -1;
	for (unsigned int i = 0; i < config->threads; i++) {
		if (create_lane(round, i, &layout) < 0)
			return -1;
	}
	return 0;
}

static void
destroy_lane(struct perf_lane *lane, uint32_t qps)
{
	for (uint32_t i = 0; lane->flows && i < qps; i++) {
		if (lane->llqp)
			rnic_llqp_destroy(lane->llqp);
		else if (lane->flows[i].qp)
			rnic_qp_destroy(lane->flows[i].qp);
		if (lane->flows[i].ah)
			rnic_ah_destroy(lane->flows[i].ah);
	}
	if (lane->srq)
		rnic_srq_destroy(lane->srq);
	if (lane->cq && !lane->llqp)
		rnic_cq_destroy(lane->cq);
	free(lane->flows);
	free(lane->by_number);
	free(lane->wr);
	free(lane->lists);
	free(lane->samples);
}

void
perf_resources_destroy(struct perf_round *round)
{
	for (unsigned int i = 0; round->lanes && i < round->config.threads; i++)
		destroy_lane(&round->lanes[i], round->qps_per_lane);
	free(round->lanes);
	/* A region that stays registered keeps its memory, until the device closes. */
	if (round->mr && rnic_mr_dereg(round->mr) < 0)
		return;
	if (round->pd)
		rnic_pd_destroy(round->pd);
	if (round->config.memory != PERF_MEMORY_RNIC)
		free(round->memory);
	else
		rnic_mem_free(round->memory);
}
