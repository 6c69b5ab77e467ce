/* SPDX-License-Identifier: BSD-3-Clause
 * Turns a fuzzer's input into what a vfio-user peer sends.
 *
 * The input is a row of records: a byte of options, a command's number, a length, and that many
 * bytes. Most get a correct header, so that the fuzzer's effort goes into their bodies.
 */
#ifndef TEST_VFU_SCRIPT_H
#define TEST_VFU_SCRIPT_H

#include <pthread.h>

#include "fuzz.h"
#include "vfio/user_stream.h"

struct vfu_script {
	const uint8_t *next, *end;
	struct rnic_vfu_stream stream;
	pthread_t thread;
};

/* Plays the input on a thread, and then hangs up. Returns the socket of the side under test. */
int vfu_script_start(struct vfu_script *script, const uint8_t *data, size_t size);

/* The side under test must have closed its socket. */
void vfu_script_finish(struct vfu_script *script);

#endif
