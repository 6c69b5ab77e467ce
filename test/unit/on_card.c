/* SPDX-License-Identifier: BSD-3-Clause */

#include "on_card.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <rte_common.h>

int
cards_set_up(void **state __rte_unused)
{
	static char name[] = "test", no_pci[] = "--no-pci", no_huge[] = "--no-huge",
		    quiet[] = "--log-level=*:critical";
	/* Any other EAL that starts would call ours, and the thread that answers looks like a leak.
	 */
	static char no_telemetry[] = "--no-telemetry";
	char *argv[] = {name, no_pci, no_huge, no_telemetry, quiet, NULL};
	char network[32];
	cpu_set_t cpus;
	int ret;

	snprintf(network, sizeof(network), "unit-%d", getpid());
	setenv("RNIC_EMU_NETWORK", network, 1);
	/* The cards must not inherit the one CPU to which the EAL pins us. */
	sched_getaffinity(0, sizeof(cpus), &cpus);
	ret = rnic_eal_init(RTE_DIM(argv) - 1, argv);
	sched_setaffinity(0, sizeof(cpus), &cpus);
	return ret < 0;
}

int
cards_tear_down(void **state __rte_unused)
{
	rnic_eal_cleanup();
	return 0;
}

void
card_start(struct card *card, const char *format, ...)
{
	static unsigned int started;
	static char program[] = RNIC_EMU;
	char words[256], *argv[16] = {program}, *rest = words, ready[16];
	struct pollfd lifeline = {.events = POLLIN};
	int ends[2], length;
	va_list args;

	assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends), 0);
	assert_int_equal(fcntl(ends[1], F_SETFD, 0), 0);
	*card = (struct card){.lifeline = ends[0], .number = started++};
	snprintf(card->socket, sizeof(card->socket), "@rnic-unit-%d-%u", getpid(), card->number);
	va_start(args, format);
	length = vsnprintf(words, sizeof(words), format, args);
	va_end(args);
	snprintf(words + length, sizeof(words) - length, " --socket %s --parent-fd %d",
		 card->socket, ends[1]);
	for (size_t i = 1; rest && i < RTE_DIM(argv) - 1; i++)
		argv[i] = strsep(&rest, " ");

	assert_int_equal(posix_spawn(&card->pid, program, NULL, NULL, argv, environ), 0);
	close(ends[1]);
	lifeline.fd = card->lifeline;
	assert_int_equal(poll(&lifeline, 1, CARD_WAIT_MS), 1);
	assert_true(read(card->lifeline, ready, sizeof(ready)) > 0);
}

int
card_open(struct card *card, const char *args)
{
	char devargs[256];

	snprintf(devargs, sizeof(devargs), "rnic_vfio_user%u,path=%s,%s", card->number,
		 card->socket, args);
	return rnic_dev_probe(devargs, &card->dev);
}

void
card_close(struct card *card)
{
	rnic_dev_close(card->dev);
	card->dev = NULL;
}

bool
card_stop(struct card *card)
{
	int status;

	card_close(card);
	close(card->lifeline);
	assert_int_equal(waitpid(card->pid, &status, 0), card->pid);
	card->pid = 0;
	return status == 0;
}

uint64_t
card_counter(const struct card *card, const char *name)
{
	struct rnic_counter counters[64];
	int count = rnic_dev_counters(card->dev, counters, RTE_DIM(counters));

	for (int i = 0; i < count && i < (int)RTE_DIM(counters); i++)
		if (strcmp(counters[i].name, name) == 0)
			return counters[i].value;
	fail_msg("there is no counter %s", name);
	return 0;
}

void
expect_event(struct card *card, enum rnic_event_type type, const char *words)
{
	struct rnic_event event;

	do
		assert_int_equal(rnic_event_get(card->dev, &event, CARD_WAIT_MS), 0);
	while (event.type != type);
	assert_contains(event.reason, words);
}

void
connect_with_each_setting(const char *one_model, const char *other_model,
			  const char *const settings[][2], size_t count, const char *common)
{
	struct card cards[2];
	char args[200];

	card_start(&cards[0], "%s", one_model);
	card_start(&cards[1], "%s", other_model);
	for (size_t i = 0; i < count; i++) {
		for (int side = 0; side < 2; side++) {
			snprintf(args, sizeof(args), "%s%s", settings[i][side], common);
			if (card_open(&cards[side], args) < 0)
				fail_msg("%s: %s", args, rnic_last_error());
		}
		if (!run_session(cards[0].dev, cards[1].dev) ||
		    !run_session(cards[1].dev, cards[0].dev))
			fail_msg("with %s and %s", settings[i][0], settings[i][1]);
		card_close(&cards[0]);
		card_close(&cards[1]);
	}
	assert_true(card_stop(&cards[0]));
	assert_true(card_stop(&cards[1]));
}

void
link_returns_despite_a_refusal(const char *model, const char *args)
{
	unsigned int probing;
	struct rnic_cq *cq;
	struct card card;

	card_start(&card, "%s", model);
	assert_int_equal(card_open(&card, args), 0);
	probing = (unsigned int)card_counter(&card, "commands");
	assert_true(card_stop(&card));

	card_start(&card, "%s --inject link-down@command:%u,error@after:200,link-up@after:1", model,
		   probing + 1);
	assert_int_equal(card_open(&card, args), 0);
	/* On a busy machine it may be this that is refused. */
	if (rnic_cq_create(card.dev, NULL, &cq) < 0)
		assert_contains(rnic_last_error(), "refused");
	expect_event(&card, RNIC_EVENT_LINK_DOWN, "");
	expect_event(&card, RNIC_EVENT_LINK_UP, "");
	card_stop(&card);
}
