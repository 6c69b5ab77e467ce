/* SPDX-License-Identifier: BSD-3-Clause
 * One engine QP on the iWARP link, set up as a card would: memory by callback, chosen keys. The
 * other end of its socket is the test's. A failed assumption aborts.
 */

#ifndef TEST_IWARP_END_H
#define TEST_IWARP_END_H

#include "engine/iwarp/iwarp.h"

#define END_MEMORY 2048
#define END_DEPTH  16
#define END_BASE   UINT64_C(0x7000000000) /* the address of `memory` */
#define END_KEY    0x1234                 /* all of it, with every right */
#define END_SPARE  0x1356                 /* the same, and it may be invalidated */

struct end {
	struct eng eng;
	struct eng_worker worker;
	struct eng_cq cq;
	struct eng_qp qp;
	struct eng_iwarp *conn;
	int fd, wire;
	uint8_t memory[END_MEMORY];

	struct rnic_wc wc[4 * END_DEPTH];
	unsigned int completions;
	unsigned int closures, local_requests;
	struct eng_closure why;
};

/* Sets `fd` and `buffers` of `conf`. Both read depths are 2. */
struct end *end_open(struct eng_iwarp_conf conf);
void end_close(struct end *end);

struct rnic_sge end_buf(uint32_t offset, uint32_t length);
void end_post(struct end *end, struct rnic_wr wr);
void end_post_recv(struct end *end, uint32_t offset, uint32_t length);

/* Runs the end until it has nothing to do. */
void end_run(struct end *end);
/* Sends it bytes, and runs it. */
void end_feed(struct end *end, const void *bytes, size_t length);
/* Runs it, and takes what it has sent. */
size_t end_output(struct end *end, void *bytes, size_t room);

#endif
