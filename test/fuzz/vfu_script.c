/* SPDX-License-Identifier: BSD-3-Clause
 * A scripted vfio-user peer.
 */
#include "vfu_script.h"

#include <sys/mman.h>
#include <unistd.h>

#include <rte_common.h>

#define RECORD_HEADER 3
#define FILE_SIZE     65536
#define PATIENCE_MS   3

enum option {
	REPLY = 0x01, /* to the other side's next command that wants one */
	POSTED = 0x02,
	FAILED = 0x04, /* a reply whose errno is the command's number */
	WITH_FILE = 0x08,
	RAW = 0x80, /* the rest of the input, with no framing */
};

static int
make_file(void)
{
	int fd = memfd_create("fuzz", MFD_CLOEXEC);

	FUZZ_CHECK(ftruncate(fd, FILE_SIZE) == 0);
	return fd;
}

/* Returns false if the other side hangs up, or has nothing to ask. */
static bool
await_question(struct vfu_script *script, struct rnic_vfu_header *header)
{
	struct rnic_vfu_stream *stream = &script->stream;
	struct rnic_vfu_msg *msg;

	do {
		while (!(msg = rnic_vfu_next(stream, &stream->commands)))
			if (rnic_vfu_receive(stream, PATIENCE_MS) < 0)
				return false;
		*header = msg->header;
		rnic_vfu_msg_free(msg);
	} while (header->flags & RNIC_VFU_NO_REPLY);
	return true;
}

static bool
play_record(struct vfu_script *script, int file)
{
	const uint8_t *record = script->next, *body = record + RECORD_HEADER;
	struct rnic_vfu_out out = {
		.header = {.command = record[1],
			   .flags = record[0] & POSTED ? RNIC_VFU_NO_REPLY : 0},
		.body = body,
		.body_len = RTE_MIN(record[2], script->end - body),
		.fd = record[0] & WITH_FILE ? &file : NULL,
	};
	struct rnic_vfu_header question;

	if (record[0] & RAW) {
		send(script->stream.fd, body, script->end - body, MSG_NOSIGNAL);
		return false;
	}
	script->next = body + out.body_len;
	if (!(record[0] & REPLY))
		return rnic_vfu_send(&script->stream, &out) == 0;
	return await_question(script, &question) &&
	       rnic_vfu_reply(&script->stream, &question, record[0] & FAILED ? -record[1] : 0,
			      &out) == 0;
}

static void *
play(void *argument)
{
	struct vfu_script *script = argument;
	char ignored[BUFSIZ];
	int file = make_file();

	while (script->end - script->next >= RECORD_HEADER && play_record(script, file))
		;
	shutdown(script->stream.fd, SHUT_WR);
	while (read(script->stream.fd, ignored, sizeof(ignored)) > 0)
		;
	close(file);
	return NULL;
}

int
vfu_script_start(struct vfu_script *script, const uint8_t *data, size_t size)
{
	int fds[2];

	FUZZ_CHECK(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, fds) == 0);
	script->next = data;
	script->end = data + size;
	rnic_vfu_stream_open(&script->stream, fds[0]);
	script->stream.receives_while_sending = true;
	FUZZ_CHECK(pthread_create(&script->thread, NULL, play, script) == 0);
	return fds[1];
}

void
vfu_script_finish(struct vfu_script *script)
{
	pthread_join(script->thread, NULL);
	rnic_vfu_stream_close(&script->stream);
}
