/* SPDX-License-Identifier: BSD-3-Clause
 * rnic-perf: measures latency and bandwidth, on the public API alone.
 *
 * With no peer it runs both ends: as two processes on a software link, which is how such a link is
 * used, and as two threads on a card, which only one process can hold.
 */

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <rte_log.h>

#include "common/cli.h"
#include "common/worker.h"
#include "end.h"
#include "error.h"

static int
open_and_run(struct app_setup *setup, struct perf_end *end)
{
	int result = app_setup_open(setup, end->role) < 0 ? -1 : perf_end_run(end);

	perf_channel_close(&end->channel);
	return app_setup_close(setup) < 0 ? -1 : result;
}

static int
await_server(struct perf_end *client)
{
	if (perf_end_await_server(client) == 0)
		return 0;
	return app_interrupted() ? -1 : APP_FAIL("%s", perf_error.text);
}

static void __attribute__((noreturn))
be_server_process(struct app_setup *setup, struct perf_end *server, pid_t parent)
{
	/* The client tells it when to stop, and takes it along if it is killed. */
	signal(SIGINT, SIG_IGN);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (getppid() != parent)
		_exit(EXIT_FAILURE);
	/* The client gives the same warnings, such as that there are no hugepages. */
	rte_log_set_level_pattern("rnic", RTE_LOG_ERR);
	exit(open_and_run(setup, server) < 0 ? EXIT_FAILURE : EXIT_SUCCESS);
}

static int
run_as_processes(struct app_setup *setup, struct perf_end *server, struct perf_end *client)
{
	pid_t parent = getpid(), child;
	int result, status = 0;

	child = fork();
	if (child < 0)
		return APP_FAIL("cannot start the server's process: %s", strerror(errno));
	perf_channel_close(child == 0 ? &client->channel : &server->channel);
	if (child == 0)
		be_server_process(setup, server, parent);

	result = await_server(client) < 0 ? -1 : open_and_run(setup, client);
	/* After a failure it may be stuck or stopped, and it holds nothing that outlives it. */
	if (result < 0)
		kill(child, SIGKILL);
	while (waitpid(child, &status, 0) < 0 && errno == EINTR)
		continue;
	if (result == 0 && WIFSIGNALED(status))
		return APP_FAIL("the server's process died: %s", strsignal(WTERMSIG(status)));
	if (result == 0 && status != 0)
		return APP_FAIL("the server's process ended with status %d", WEXITSTATUS(status));
	return result;
}

static void
be_server_thread(void *server)
{
	/* The client hears of any failure. */
	perf_end_run(server);
}

static int
run_as_threads(struct app_setup *setup, struct perf_end *server, struct perf_end *client)
{
	int result = app_setup_open(setup, APP_BOTH_ENDS);
	struct app_worker worker;

	if (result == 0)
		result = app_worker_start(&worker, setup, app_worker_cpu(setup, -1, APP_SERVER),
					  be_server_thread, server);
	if (result == 0) {
		result = await_server(client) < 0 ? -1 : perf_end_run(client);
		perf_channel_close(&client->channel);
		app_worker_join(&worker);
	}
	return app_setup_close(setup) < 0 ? -1 : result;
}

static int
run(struct app_setup *setup, const struct perf_options *options)
{
	struct perf_end server = {options, setup, APP_SERVER, {options->timeout_ms, -1}};
	struct perf_end client = {options, setup, APP_CLIENT, {options->timeout_ms, -1}};
	int sockets[2];

	if (options->listen || options->connect)
		return open_and_run(setup, options->listen ? &server : &client);
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) < 0)
		return APP_FAIL("cannot make a socket: %s", strerror(errno));
	server.channel.fd = sockets[0];
	client.channel.fd = sockets[1];
	if (setup->card || (setup->eal_argc > 0 && !setup->link))
		return run_as_threads(setup, &server, &client);
	return run_as_processes(setup, &server, &client);
}

int
main(int argc, char **argv)
{
	struct perf_options options;
	struct app_setup setup;
	int result;

	app_setup_init(&setup, &argc, &argv);
	if (perf_options_parse(&options, &setup, argc, argv) < 0)
		return APP_EXIT_USAGE;
	app_catch_signals();
	result = run(&setup, &options);
	app_reraise();
	return result < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
