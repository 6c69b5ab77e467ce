/* SPDX-License-Identifier: BSD-3-Clause
 * A session's plan, memory and QP.
 */

#include "session.h"

#include <err.h>
#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>

#include <rte_common.h>

#define LINE           64
#define DEREG_ATTEMPTS 60 /* each waits a second for a stopped peer */
#define POISON         0xdb

static const struct {
	uint32_t max_length, max_messages;
} sizes[] = {{40, 2000}, {300, 2000}, {300, 4}, {5000, 500}, {5000, 20}, {70000, 60}, {400000, 12}};

void
session_fail(const struct session *session, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vwarnx(format, arguments);
	va_end(arguments);
	warnx("in the %s end of session %#" PRIx64 ": ending %d, %u of %u messages received",
	      session->outgoing ? "connecting" : "accepting", session->seed, session->ending,
	      session->received, session->messages);
	if (session->qp)
		rnic_qp_dump(session->qp, stderr);
	exit(1);
}

static void
must(const struct session *session, int result)
{
	if (result < 0)
		session_fail(session, "%s", rnic_last_error());
}

size_t
session_slot(const struct session *session, enum session_area area, uint32_t index)
{
	uint32_t count = area == AREA_INBOX ? SESSION_WINDOW : SESSION_DEPTH;

	/* The stride is odd, so slots have every alignment. */
	return LINE + (size_t)(area + index % count) * ((session->max_length + LINE) | 1);
}

static size_t
memory_size(const struct session *session)
{
	return session_slot(session, AREA_END, 0);
}

static void
plan(struct session *session)
{
	uint64_t dice = session->seed;
	uint32_t size = session_roll(&dice, RTE_DIM(sizes));

	session->max_length = sizes[size].max_length;
	session->messages = 1 + session_roll(&dice, sizes[size].max_messages);
	session->ending = session_roll(&dice, 3) ? ENDING_ORDERLY
						 : ENDING_DISCONNECT + session_roll(&dice, 2);
	session->cut_at = session_roll(&dice, session->messages);
	session->dice = session_mix(dice + session->outgoing);
	session->on_heap = session_roll(&session->dice, 2);
}

void
session_open(struct session *session, struct session_host *host, uint64_t seed, bool outgoing)
{
	struct rnic_qp_conf conf = rnic_qp_defaults(host->cq);
	unsigned int access = RNIC_ACCESS_REMOTE_WRITE | RNIC_ACCESS_REMOTE_READ;

	*session = (struct session){.host = host, .seed = seed, .outgoing = outgoing};
	plan(session);
	session->memory = session->on_heap ? calloc(1, memory_size(session))
					   : rnic_mem_alloc(host->dev, memory_size(session));
	if (!session->memory)
		session_fail(session, "no memory: %s", strerror(errno));
	if (host->info.caps & RNIC_CAP_ATOMIC)
		access |= RNIC_ACCESS_REMOTE_ATOMIC;
	must(session,
	     rnic_mr_reg(host->pd, session->memory, memory_size(session), access, &session->mr));
	conf.send_depth = SESSION_DEPTH;
	conf.recv_depth = SESSION_WINDOW;
	conf.max_send_sge = conf.max_recv_sge = SESSION_MAX_SGE;
	conf.context = session;
	must(session, rnic_qp_create(host->pd, &conf, &session->qp));
	session_post_receives(session);
}

struct session_hello
session_hello(const struct session *session)
{
	return (struct session_hello){session->seed, (uintptr_t)session->memory, session->mr->rkey};
}

bool
session_is_over(const struct session *session)
{
	const struct session_shared *shared = (const void *)session->memory;

	if (session->ending != ENDING_ORDERLY)
		return session->received >= session->cut_at;
	return session->received == session->messages && session->sent == session->messages &&
	       __atomic_load_n(&shared->checked, __ATOMIC_RELAXED) == (uint8_t)session->messages;
}

void
session_free(struct session *session)
{
	int result;

	must(session, rnic_qp_destroy(session->qp));
	session->qp = NULL;
	for (int attempt = 1; (result = rnic_mr_dereg(session->mr)) == -EBUSY; attempt++) {
		if (attempt == DEREG_ATTEMPTS)
			break;
	}
	must(session, result);
	/* A peer that still reads our buffers must not take these bytes for a message. */
	for (size_t at = 0; at < memory_size(session); at += 509)
		((volatile uint8_t *)session->memory)[at] = POISON;
	if (session->on_heap)
		free(session->memory);
	else
		rnic_mem_free(session->memory);
}
