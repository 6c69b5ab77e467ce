/* SPDX-License-Identifier: BSD-3-Clause
 * Two shm devices whose traffic is real, and which also scribble on what they share and say
 * anything on their sockets. The first byte chooses the settings, and the rest is steps. Each end
 * is the other's victim, and they reach no device but each other.
 */

#include <sys/mman.h>
#include <sys/socket.h>

#include "../../drivers/soft/shm_attempt.h"
#include "../unit/shm_script.h"
#include "engine/shm/internal.h"
#include "fuzz.h"
#include "rnicdev/internal.h"

#define MAX_STEPS 128

enum setting {
	TYPE = 3,
	FIRST_SHARED = 1 << 2,
	SECOND_SHARED = 1 << 3,
	BY_ADDRESS = 1 << 4, /* the first end asks, and an ANSWER step answers */
};

/* A step's `verb` is twice one of these, plus the end that acts. */
enum verb {
	POST,
	RECEIVE,
	POLL,
	SCRIBBLE,
	DRAFT,  /* changes word `where` of the message for SAY and CALL */
	SAY,    /* sends it, with type `what`, id `where` and file `how`, on channel `count` */
	CALL,   /* greets the other device on a new socket, with version `where` and file `how` */
	ANSWER, /* accepts a request, or with `how` rejects it */
	ARM,
	REBIND,
	VERBS,
};

static struct end ends[2];
static struct actor actors[2];
static struct shm_message draft;
static struct rnic_listener *listener;

/* Runs the control threads' work here and now, so that an input does the same each time. */
static void
settle(void)
{
	for (int round = 0, ready = 1; ready && round < 16; round++) {
		ready = 0;
		for (size_t i = 0; i < RTE_DIM(ends); i++) {
			rnic_dev_lock(ends[i].dev);
			ready += rnic_loop_dispatch(ends[i].dev->loop);
			rnic_dev_unlock(ends[i].dev);
		}
	}
}

/* None, one that may shrink, one too short for anything but a window, or one long enough. */
static struct rnic_pages
make_file(uint8_t choice)
{
	struct rnic_pages pages = {.fd = -1};

	if (choice % 4 == 1) {
		pages.fd = memfd_create("unsealed", MFD_CLOEXEC);
		FUZZ_CHECK(ftruncate(pages.fd, SHM_LARGE_SLAB_SIZE) == 0);
	} else if (choice % 4) {
		size_t size = choice % 4 == 2 ? REGION_SIZE : SHM_LARGE_SLAB_SIZE;

		FUZZ_CHECK(rnic_pages_create_sparse(size, -1, &pages) == 0);
	}
	return pages;
}

static void
say(const struct end *end, const struct step *step)
{
	struct rnic_pages file = make_file(step->how);
	struct shm_message message = draft;
	const struct shm_attempt *attempt;
	struct shm_channel *channel;

	rnic_dev_lock(ends[0].dev);
	attempt = shm_qp(ends[0].qp)->attempt;
	message.type = step->what;
	message.id = step->where;
	/* No fuzzer would guess these. */
	if (message.type > SHM_CM_REQUEST && attempt)
		message.id += attempt->request.id;
	if (message.type == SHM_CM_REQUEST)
		message.cm.addr.port += rnic_listener_addr(listener).port;
	rnic_dev_unlock(ends[0].dev);
	rnic_dev_lock(end->dev);
	LIST_FOREACH(channel, &shm_dev(end->dev)->host.channels, link)
		if (channel->dialled == step->count % 2)
			shm_channel_send(channel, &message, file.fd);
	rnic_dev_unlock(end->dev);
	rnic_pages_destroy(&file);
}

static void
call(const struct end *from, const struct end *to, const struct step *step)
{
	struct shm_message hello = shm_host_hello(&shm_dev(from->dev)->host);
	struct rnic_pages file = make_file(step->how);
	int fd = shm_socket_connect(SHM_NAME_LID, end_endpoint(to).lid);

	FUZZ_CHECK(fd >= 0);
	hello.type = step->what;
	hello.hello.version += step->where;
	shm_socket_send(fd, &hello, file.fd);
	send(fd, &draft, RTE_MIN(step->value, sizeof(draft)), MSG_NOSIGNAL);
	settle();
	close(fd);
	rnic_pages_destroy(&file);
}

static void
answer(const struct step *step)
{
	struct rnic_event event;

	if (rnic_listener_event_get(listener, &event, 0) < 0)
		return;
	if (step->how % 2)
		rnic_reject(event.request, NULL, 0);
	else
		rnic_accept(event.request, ends[1].qp, NULL);
}

static void
take_step(const struct step *step)
{
	struct actor *actor = &actors[step->verb % 2];
	struct end *end = actor->end;
	uint8_t *word = RTE_PTR_ADD(&draft, step->where % (sizeof(draft) / 8) * 8);
	uint64_t value;

	switch (step->verb / 2 % VERBS) {
	case POST:
		return act_post(actor, step);
	case RECEIVE:
		return act_receive(actor, step);
	case POLL:
		return act_poll(actor, step);
	case SCRIBBLE:
		return act_scribble(actor, step);
	case DRAFT:
		memcpy(&value, word, sizeof(value));
		value = act_word(actor, step, value);
		memcpy(word, &value, sizeof(value));
		return;
	case SAY:
		return say(end, step);
	case CALL:
		return call(end, &ends[end == ends], step);
	case ANSWER:
		return answer(step);
	case ARM:
		FUZZ_CHECK(rnic_cq_arm(end->cq, step->how % 2) == 0);
		return;
	default:
		rnic_mr_rebind(end->mr, end->bytes, REGION_SIZE, ALL_ACCESS,
			       (uint8_t)(end->mr->rkey + step->how));
	}
}

static void
set_up(uint8_t settings)
{
	static const enum rnic_qp_type types[] = {RNIC_QP_RC, RNIC_QP_RC, RNIC_QP_UC, RNIC_QP_UD};
	enum rnic_qp_type type = types[settings & TYPE];
	char address[RNIC_ADDR_STRING_SIZE];
	struct rnic_addr addr;

	for (int i = 0; i < 2; i++)
		end_open_with(&ends[i], settings & FIRST_SHARED << i ? SHARED : HEAP, type,
			      "progress=manual");
	for (int i = 0; i < 2; i++) {
		struct rnic_endpoint peer = end_endpoint(&ends[!i]);

		actors[i] = (struct actor){&ends[i], end_target(&ends[!i]), .peer_qp = peer.qp_num};
		if (type == RNIC_QP_UD)
			FUZZ_CHECK(rnic_ah_create(ends[i].pd, &peer, &actors[i].ah) == 0);
	}
	draft = (struct shm_message){.from_qp = actors[1].peer_qp, .to_qp = actors[0].peer_qp};
	FUZZ_CHECK(rnic_listen(ends[1].dev, ":0", NULL, &listener) == 0);
	addr = rnic_listener_addr(listener);
	if (type == RNIC_QP_RC && settings & BY_ADDRESS)
		FUZZ_CHECK(rnic_connect(ends[0].qp, rnic_addr_format(&addr, address), NULL) == 0);
	else if (type != RNIC_QP_UD)
		ends_connect(&ends[0], &ends[1]);
}

RTE_INIT(make_failures_findings)
{
	setenv("CMOCKA_TEST_ABORT", "1", 1);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct step step;

	if (size < 1 || size > 1 + MAX_STEPS * sizeof(step))
		return -1;
	set_up(data[0]);
	for (size_t at = 1; at + sizeof(step) <= size; at += sizeof(step)) {
		memcpy(&step, data + at, sizeof(step));
		settle();
		take_step(&step);
	}
	settle();
	for (int i = 0; i < 2; i++)
		act_finish(&actors[i]);
	rnic_listener_destroy(listener);
	for (int i = 0; i < 2; i++)
		end_close(&ends[i]);
	return 0;
}
