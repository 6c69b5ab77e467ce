/* SPDX-License-Identifier: BSD-3-Clause
 * The settings of a round: their ranges, their defaults and the rules between them.
 */

#include "config.h"

#include <inttypes.h>

#include <rte_common.h>

#include "error.h"

#define US_PER_S UINT64_C(1000000)

/* By default, a QP has about this much under way, and a thread warms up with about as much. */
#define USUAL_BYTES (UINT64_C(16) << 20)
#define USUAL_DEPTH UINT64_C(256)
/* A stream of messages this short needs a deeper queue to cover a credit's round trip. */
#define SHORT_SIZE  256
#define SHORT_DEPTH UINT64_C(1024)

#define LLQP_MAX_SIZE (64U << 10)

static const char *const tests[] = {"send_lat", "send_bw",    "write_lat", "write_bw", "read_lat",
				    "read_bw",  "atomic_lat", "atomic_bw", NULL};
static const char *const types[] = {"rc", "uc", "ud", NULL};
static const char *const memories[] = {"rnic", "heap", "thp", NULL};
static const char *const atomics[] = {"add", "swap", NULL};

/* clang-format off */
const struct perf_setting perf_settings[PERF_SETTINGS] = {
	{"test", PERF_WORD, 0, RTE_DIM(tests) - 2, .words = tests},
	{"size", PERF_NUMBER, 0, PERF_MAX_SIZE, "BYTES",
	 "one size, a range such as 64-4k, or all (default: 64k; latency 8)"},
	{"iters", PERF_NUMBER, 1, UINT64_C(1) << 44, "N", "messages per QP and size"},
	{"duration", PERF_SECONDS, 1000, 365 * 86400 * US_PER_S, "SECONDS",
	 "time per size (default without --iters: 1; for a range 0.25)"},
	{"warmup", PERF_NUMBER, 0, UINT32_MAX, "N", "messages per QP before measuring"},
	{"burst", PERF_NUMBER, 1, PERF_MAX_BURST, "N", "requests per post (default: 32)"},
	{"depth", PERF_NUMBER, 1, 1 << 20, "N",
	 "requests under way per QP (default: 1024 to 2, by size)"},
	{"signal", PERF_NUMBER, 1, 1 << 20, "N",
	 "ask for a completion every N requests (default: depth / 4)"},
	{"inline", PERF_NUMBER, 0, 1 << 16, "BYTES",
	 "post messages up to this size inline (default: 64)"},
	{"qps", PERF_NUMBER, 1, 1 << 16, "N", "QPs per thread (default: 1)"},
	{"threads", PERF_NUMBER, 1, 256, "N", "threads per end, each with a CQ (default: 1)"},
	{"type", PERF_WORD, 0, RTE_DIM(types) - 2, "rc|uc|ud", "the QPs' type (default: rc)", types},
	{"memory", PERF_WORD, 0, RTE_DIM(memories) - 2, "KIND",
	 "rnic (rnic_mem_alloc(), the default), heap, or thp (hugepage heap)", memories},
	{"bidirectional", PERF_FLAG, 0, 1, "", "both ends send; the figures are their sum"},
	{"verify", PERF_FLAG, 0, 1, "", "check every byte of every message"},
	{"oob", PERF_FLAG, 0, 1, "", "swap endpoints over TCP, as on InfiniBand"},
	{"sge", PERF_NUMBER, 1, PERF_MAX_SGE, "N", "buffers per message, at each end (default: 1)"},
	{"offset", PERF_NUMBER, 0, 4095, "BYTES", "start each message this far from alignment"},
	{"atomic", PERF_WORD, 0, RTE_DIM(atomics) - 2, "add|swap",
	 "fetch-and-add (the default) or compare-and-swap", atomics},
	{"imm", PERF_FLAG, 0, 1, "", "SENDs and WRITEs carry immediate data"},
	{"srq", PERF_FLAG, 0, 1, "", "a thread's QPs share one receive queue"},
	{"llqp", PERF_FLAG, 0, 1, "", "send on low-latency QPs"},
	{"sleep", PERF_FLAG, 0, 1, "", "sleep on the CQ's descriptor in place of spinning"},
};
/* clang-format on */

const char *
perf_test_name(const union perf_config *config)
{
	return tests[config->test];
}

char *
perf_setting_format(unsigned int index, uint64_t value, char text[32])
{
	const struct perf_setting *setting = &perf_settings[index];

	if (value == PERF_UNSET)
		snprintf(text, 32, "none");
	else if (setting->kind == PERF_WORD)
		snprintf(text, 32, "%s", setting->words[value]);
	else if (setting->kind == PERF_FLAG)
		snprintf(text, 32, "%s", value ? "on" : "off");
	else if (setting->kind == PERF_SECONDS)
		snprintf(text, 32, "%.9g", (double)value / US_PER_S);
	else
		snprintf(text, 32, "%" PRIu64, value);
	return text;
}

uint64_t
perf_max_size(const union perf_config *config, const struct rnic_dev_info *info)
{
	if (config->type == RNIC_QP_UD)
		return info->mtu;
	return config->llqp == true ? LLQP_MAX_SIZE : info->max_message;
}

static void
default_to(uint64_t *setting, uint64_t value)
{
	if (*setting == PERF_UNSET)
		*setting = value;
}

static uint64_t
clamp(uint64_t value, uint64_t min, uint64_t max)
{
	value = value < max ? value : max;
	return value > min ? value : min;
}

static uint64_t
default_depth(const union perf_config *config, const struct rnic_dev_info *info)
{
	uint64_t depth =
		config->size <= SHORT_SIZE && !perf_is_latency(config)
			? SHORT_DEPTH
			: clamp(USUAL_BYTES / clamp(config->size, 1, UINT64_MAX), 2, USUAL_DEPTH);

	/* Many QPs share the caches, and a CQ that must have room for all of their queues. */
	depth = clamp(depth, 1, clamp(64 * USUAL_DEPTH / config->qps, 16, SHORT_DEPTH));
	depth = clamp(depth, 1, config->llqp ? RNIC_LLQP_MAX_DEPTH : info->max_send_depth / 2);
	if (!(info->caps & RNIC_CAP_CQ_BACKPRESSURE))
		depth = clamp(depth, 1, info->max_cq_depth / (8 * (config->qps + 1)));
	if (config->burst != PERF_UNSET)
		depth = clamp(depth, config->burst, UINT64_MAX);
	if (config->signal != PERF_UNSET)
		depth = clamp(depth, config->signal, UINT64_MAX);
	return depth;
}

void
perf_config_resolve(union perf_config *config, const struct rnic_dev_info *info)
{
	bool latency = perf_is_latency(config);

	default_to(&config->type, RNIC_QP_RC);
	default_to(&config->memory, PERF_MEMORY_RNIC);
	default_to(&config->bidirectional, false);
	default_to(&config->verify, false);
	default_to(&config->oob, !(info->caps & RNIC_CAP_CONNECT));
	default_to(&config->sge, 1);
	default_to(&config->offset, 0);
	default_to(&config->atomic, PERF_FETCH_ADD);
	default_to(&config->imm, false);
	default_to(&config->srq, false);
	default_to(&config->llqp, false);
	default_to(&config->sleep, false);
	default_to(&config->qps, 1);
	default_to(&config->threads, 1);
	default_to(&config->size, latency || perf_op(config) == PERF_ATOMIC
					  ? PERF_ATOMIC_SIZE
					  : clamp(65536, 1, perf_max_size(config, info)));
	if (config->iters == PERF_UNSET)
		default_to(&config->duration_us, US_PER_S);
	default_to(&config->depth, default_depth(config, info));
	default_to(&config->burst, latency ? 1 : clamp(32, 1, config->depth));
	default_to(&config->signal, latency ? 1 : clamp(config->depth / 4, 1, UINT64_MAX));
	default_to(&config->inline_size, clamp(64, 0, info->max_inline));
	/* Twice round the rings, so that no page of theirs is first touched while measuring. */
	default_to(&config->warmup,
		   clamp(USUAL_BYTES / clamp(config->size * config->qps, 1, UINT64_MAX), 1,
			 clamp(2 * config->depth, 1, config->iters)));
}

static bool
is_set_above(uint64_t setting, uint64_t limit)
{
	return setting != PERF_UNSET && setting > limit;
}

static bool
is_on(uint64_t flag)
{
	return flag == true;
}

static int
check_llqp(const union perf_config *config)
{
	if (perf_op(config) != PERF_SEND || config->type == RNIC_QP_UC ||
	    (config->type == RNIC_QP_UD && !perf_is_latency(config)))
		return PERF_FAIL("--llqp is for send_bw on rc, and for send_lat on rc or ud");
	if (is_on(config->imm) || is_on(config->srq) || is_on(config->bidirectional) ||
	    is_set_above(config->sge, 1) || is_set_above(config->qps, 1))
		return PERF_FAIL("--llqp sends plain messages one way, on one QP per thread; leave "
				 "out --imm, --srq, --sge, --qps and --bidirectional");
	if (is_set_above(config->depth, RNIC_LLQP_MAX_DEPTH) ||
	    is_set_above(config->burst, RNIC_LLQP_MAX_DEPTH))
		return PERF_FAIL("with --llqp, --depth and --burst are at most %d",
				 RNIC_LLQP_MAX_DEPTH);
	return 0;
}

/* Refuses the options that mean nothing to the test's operation. */
static int
check_features(const union perf_config *config)
{
	enum perf_op op = perf_op(config);
	bool received = op == PERF_SEND || (op == PERF_WRITE && is_on(config->imm));

	if (is_on(config->imm) && op > PERF_WRITE)
		return PERF_FAIL("only SENDs and WRITEs carry immediate data; leave out --imm");
	if (config->atomic == PERF_CMP_SWAP && op != PERF_ATOMIC)
		return PERF_FAIL("--atomic is for atomic_lat and atomic_bw");
	if (is_set_above(config->sge, 1) && op == PERF_ATOMIC)
		return PERF_FAIL("an atomic has one buffer; leave out --sge");
	if (is_on(config->srq) && !received)
		return PERF_FAIL("--srq needs messages that take a receive: SENDs, or WRITEs with "
				 "--imm");
	if (perf_is_ping_pong(config) && !received && (config->size == 0 || is_on(config->sleep)))
		return PERF_FAIL("write_lat watches a message's last byte, so %s without --imm",
				 config->size == 0 ? "--size cannot be 0" : "it cannot --sleep");
	return is_on(config->llqp) ? check_llqp(config) : 0;
}

static int
check_test(const union perf_config *config)
{
	const char *test = perf_test_name(config);
	enum perf_op op = perf_op(config);

	if ((config->type == RNIC_QP_UC && op > PERF_WRITE) ||
	    (config->type == RNIC_QP_UD && op > PERF_SEND))
		return PERF_FAIL("%s cannot run on --type %s; use rc", test, types[config->type]);
	if (op == PERF_ATOMIC && config->size != PERF_UNSET && config->size != PERF_ATOMIC_SIZE)
		return PERF_FAIL("an atomic is 8 bytes long; leave out --size");
	if (check_features(config) < 0)
		return -1;
	if (!perf_is_latency(config))
		return 0;
	if (is_set_above(config->bidirectional, 0) || is_set_above(config->burst, 1) ||
	    is_set_above(config->signal, 1))
		return PERF_FAIL("%s has one message under way; --bidirectional, --burst and "
				 "--signal are for the _bw tests",
				 test);
	return 0;
}

int
perf_config_check(const union perf_config *config)
{
	for (unsigned int i = 0; i < PERF_SETTINGS; i++) {
		const struct perf_setting *setting = &perf_settings[i];

		if (config->values[i] < setting->min ||
		    is_set_above(config->values[i], setting->max))
			return PERF_FAIL("%s is out of range", setting->name);
	}
	if (is_set_above(config->burst, config->depth))
		return PERF_FAIL("--burst cannot be more than --depth");
	if (is_set_above(config->signal, config->depth))
		return PERF_FAIL("--signal cannot be more than --depth");
	return config->test == PERF_UNSET ? 0 : check_test(config);
}

int
perf_config_check_resolved(const union perf_config *config)
{
	size_t spare = config->iters == PERF_UNSET ? PERF_INDEX(iters) : PERF_INDEX(duration_us);

	for (unsigned int i = 0; i < PERF_SETTINGS; i++) {
		if (config->values[i] == PERF_UNSET && i != spare)
			return PERF_FAIL("%s is missing", perf_settings[i].name);
	}
	return perf_config_check(config);
}

static uint64_t
needed_caps(const union perf_config *config)
{
	static const uint64_t by_type[] = {
		[RNIC_QP_UC] = RNIC_CAP_UC | RNIC_CAP_CONNECT_ENDPOINT,
		[RNIC_QP_UD] = RNIC_CAP_UD,
	};
	static const uint64_t by_op[] = {
		[PERF_READ] = RNIC_CAP_READ,
		[PERF_ATOMIC] = RNIC_CAP_ATOMIC,
	};
	uint64_t caps = RNIC_CAP_RC | by_type[config->type] | by_op[perf_op(config)];

	caps |= (config->srq ? RNIC_CAP_SRQ : 0) | (config->sleep ? RNIC_CAP_CQ_WAKEUP : 0);
	if (perf_has_imm(config))
		caps |= perf_op(config) == PERF_SEND ? RNIC_CAP_SEND_IMM : RNIC_CAP_WRITE_IMM;
	return caps | (config->oob ? RNIC_CAP_CONNECT_ENDPOINT : RNIC_CAP_CONNECT);
}

static int
check_limit(const struct rnic_dev_info *info, const char *what, uint64_t value, uint64_t limit)
{
	if (value > limit)
		return PERF_FAIL("%s is %" PRIu64 ", but %s takes at most %" PRIu64, what, value,
				 info->name, limit);
	return 0;
}

int
perf_config_check_device(const union perf_config *config, const struct rnic_dev_info *info)
{
	uint64_t missing = needed_caps(config) & ~info->caps;
	uint32_t max_sge = perf_op(config) == PERF_READ ? info->max_read_sge : info->max_send_sge;

	if (missing)
		return PERF_FAIL("%s (%s) lacks the capability '%s', which %s needs with these "
				 "options",
				 info->name, info->model, rnic_cap_name(missing & -missing),
				 perf_test_name(config));
	if (check_limit(info, config->type == RNIC_QP_UD ? "--size on UD" : "--size", config->size,
			perf_max_size(config, info)) < 0 ||
	    check_limit(info, "--depth", config->depth, info->max_send_depth) < 0 ||
	    (config->sge > 1 && check_limit(info, "--sge", config->sge, max_sge) < 0) ||
	    (config->srq && check_limit(info, "--qps with --srq", config->qps,
					info->max_srq_depth / PERF_MIN_WINDOW) < 0) ||
	    check_limit(info, "--inline", config->inline_size, info->max_inline) < 0)
		return -1;
	return check_limit(info, "--qps times --threads", config->qps * config->threads,
			   info->max_qps);
}
