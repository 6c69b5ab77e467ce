/* SPDX-License-Identifier: BSD-3-Clause
 * rnic-emu: serves one emulated card until a signal comes or its parent goes.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include <rte_common.h>

#include "listener.h"
#include "options.h"

#define FAULT_STATUS 3

static struct emu_dev dev;
static volatile sig_atomic_t stopping;

/* Shutting the socket also ends a wait for a client that does not answer. */
static void
stop(int signal __rte_unused)
{
	int saved = errno;

	stopping = true;
	shutdown(dev.client.stream.fd, SHUT_RDWR);
	rnic_loop_wake(dev.loop);
	errno = saved;
}

/* A client can cut short a file that it has shared. That ends the client, not the server. */
static void
survive_truncation(int number, siginfo_t *info, void *context __rte_unused)
{
	if (info->si_code == BUS_ADRERR && emu_dma_table_rescue(&dev.dma, info->si_addr)) {
		dev.client.lost = -EFAULT;
	} else {
		signal(number, SIG_DFL);
		raise(number);
	}
}

static void
on_stop_signals(void (*handler)(int))
{
	signal(SIGINT, handler);
	signal(SIGTERM, handler);
	signal(SIGHUP, handler);
}

static void
parent_left(struct rnic_watch *watch __rte_unused, uint32_t events __rte_unused)
{
	stopping = true;
}

/* Only a hang-up is watched for, so the descriptor may be a socket or the write end of a pipe. */
static bool
greet_parent(struct rnic_watch *parent)
{
	static const char ready[] = "ready\n";

	if (rnic_loop_add(dev.loop, parent, EPOLLRDHUP) == 0 &&
	    write(parent->fd, ready, strlen(ready)) > 0)
		return true;
	emu_error(&dev, "--parent-fd %d is no socket or pipe with a reader", parent->fd);
	return false;
}

static bool
serve(const struct emu_options *options)
{
	struct rnic_watch parent = {options->parent_fd, parent_left};
	struct emu_listener listener;
	bool started;

	if (!emu_listener_open(&listener, &dev, options->socket))
		return false;
	started = parent.fd < 0 || greet_parent(&parent);
	while (started && !stopping)
		if (!emu_dev_turn(&dev) && !stopping)
			rnic_loop_sleep(dev.loop, RNIC_NEVER);
	emu_listener_close(&listener);
	return started;
}

/* Each of the card's connections takes a descriptor. */
static void
raise_descriptor_limit(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

int
main(int argc, char **argv)
{
	struct sigaction bus_error = {.sa_sigaction = survive_truncation, .sa_flags = SA_SIGINFO};
	struct emu_options options;
	bool served;

	setvbuf(stderr, NULL, _IOLBF, BUFSIZ);
	dev.log = stderr;
	emu_options_parse(argc, argv, &options, &dev);
	if (options.trace) {
		dev.trace = options.trace[0] ? fopen(options.trace, "we") : stderr;
		if (!dev.trace) {
			emu_error(&dev, "cannot write the trace to \"%s\": %m", options.trace);
			return EXIT_FAILURE;
		}
	}
	raise_descriptor_limit();
	signal(SIGPIPE, SIG_IGN);
	if (!emu_dev_start(&dev))
		return EXIT_FAILURE;
	sigaction(SIGBUS, &bus_error, NULL);
	on_stop_signals(stop);
	served = serve(&options);
	on_stop_signals(SIG_IGN);
	emu_dev_stop(&dev);
	if (!served)
		return EXIT_FAILURE;
	return dev.faults ? FAULT_STATUS : EXIT_SUCCESS;
}
