/* SPDX-License-Identifier: BSD-3-Clause
 * What the two ends agree on for one round, which measures one size. One table describes each
 * setting to the command line, the handshake and the report.
 */

#ifndef PERF_CONFIG_H
#define PERF_CONFIG_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <rnic.h>

#define PERF_UNSET       UINT64_MAX
#define PERF_MAX_BURST   1024
#define PERF_MAX_SIZE    (UINT64_C(1) << 31)
#define PERF_ATOMIC_SIZE 8
#define PERF_MAX_SGE     32
/* Receives per QP: a ping-pong replaces one only after the next message has left. */
#define PERF_MIN_WINDOW 2

enum perf_op {
	PERF_SEND,
	PERF_WRITE,
	PERF_READ,
	PERF_ATOMIC,
};

enum perf_memory {
	PERF_MEMORY_RNIC,
	PERF_MEMORY_HEAP,
	PERF_MEMORY_THP,
};

enum perf_atomic {
	PERF_FETCH_ADD,
	PERF_CMP_SWAP,
};

#define PERF_SETTINGS 23

/* Once resolved, only one of `iters` and `duration_us` may be PERF_UNSET. */
union perf_config {
	struct {
		uint64_t test; /* 2 * enum perf_op, plus 1 for bandwidth */
		uint64_t size;
		uint64_t iters;
		uint64_t duration_us;
		uint64_t warmup;
		uint64_t burst;
		uint64_t depth;
		uint64_t signal;
		uint64_t inline_size;
		uint64_t qps;
		uint64_t threads;
		uint64_t type; /* enum rnic_qp_type */
		uint64_t memory;
		uint64_t bidirectional;
		uint64_t verify;
		uint64_t oob;
		uint64_t sge;
		uint64_t offset;
		uint64_t atomic;
		uint64_t imm;
		uint64_t srq;
		uint64_t llqp;
		uint64_t sleep;
	};
	uint64_t values[PERF_SETTINGS];
};

enum perf_kind {
	PERF_NUMBER,
	PERF_WORD,
	PERF_FLAG,
	PERF_SECONDS, /* held in microseconds */
};

struct perf_setting {
	const char *name; /* of the option, and in JSON */
	enum perf_kind kind;
	uint64_t min, max;
	const char *usage; /* the option's value, for --help */
	const char *help;
	const char *const *words;
};

/* In the order of `values`. */
extern const struct perf_setting perf_settings[PERF_SETTINGS];

#define PERF_INDEX(member) (offsetof(union perf_config, member) / sizeof(uint64_t))

static inline enum perf_op
perf_op(const union perf_config *config)
{
	return (enum perf_op)(config->test / 2);
}

static inline bool
perf_is_latency(const union perf_config *config)
{
	return config->test % 2 == 0;
}

/* Whether the peer answers each message with one of its own. */
static inline bool
perf_is_ping_pong(const union perf_config *config)
{
	return perf_is_latency(config) && perf_op(config) <= PERF_WRITE;
}

/* Whether each message takes a receive: a verified WRITE does, to say that it has arrived. */
static inline bool
perf_takes_receives(const union perf_config *config)
{
	return perf_op(config) == PERF_SEND ||
	       (perf_op(config) == PERF_WRITE && (config->verify || config->imm));
}

/* A message that can be lost carries its number as immediate data. */
static inline bool
perf_has_imm(const union perf_config *config)
{
	return config->imm ||
	       (config->type != RNIC_QP_RC && perf_takes_receives(config) && !config->llqp);
}

const char *perf_test_name(const union perf_config *config);

/* Writes a setting's value as one would type it. @return `text` */
char *perf_setting_format(unsigned int index, uint64_t value, char text[32]);

/* The longest message that the test can move on the device. */
uint64_t perf_max_size(const union perf_config *config, const struct rnic_dev_info *info);

/* Gives each unset setting its default. `test` must be set. */
void perf_config_resolve(union perf_config *config, const struct rnic_dev_info *info);

/* Refuses values out of range, and set ones that contradict each other. */
int perf_config_check(const union perf_config *config);

/* The same, and refuses a configuration that is not resolved. */
int perf_config_check_resolved(const union perf_config *config);

/* Says what the device lacks for a resolved configuration. */
int perf_config_check_device(const union perf_config *config, const struct rnic_dev_info *info);

#endif
