/* SPDX-License-Identifier: BSD-3-Clause
 * How the two ends meet and agree on each round.
 */

#include "end.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/clock.h"
#include "common/cli.h"
#include "error.h"
#include "round.h"

/* Scripts start both ends at once, so a client gives its server a moment to listen. */
#define RETRY_FOR_MS 5000
#define RETRY_US     100000

static bool
is_out_of_band(const struct perf_end *end)
{
	return end->options->config.oob == true || !(end->info.caps & RNIC_CAP_CONNECT);
}

static int
await_link(struct perf_end *end)
{
	if (!app_await_link(end->dev, end->options->timeout_ms))
		return PERF_FAIL("the link of %s is down; check the cable and the other end",
				 end->info.name);
	/* The MTU may have changed with it. */
	return PERF_CALL(rnic_dev_info(end->dev, &end->info));
}

static int
listen_on_device(struct perf_end *end, const char *address)
{
	struct rnic_addr bound;

	if (PERF_CALL(rnic_listen(end->dev, address, NULL, &end->listener)) < 0)
		return -1;
	bound = rnic_listener_addr(end->listener);
	rnic_addr_format(&bound, end->address);
	return 0;
}

static int
accept_client(struct perf_end *end)
{
	const char *address = end->options->listen;
	struct rnic_addr bound;
	int listener, fd;

	if (!is_out_of_band(end)) {
		if (listen_on_device(end, address) < 0)
			return -1;
		app_note("listening on %s", end->address);
		return perf_channel_accept(&end->channel, end->dev, end->listener);
	}
	listener = app_oob_listen(address, &bound);
	if (listener < 0)
		return PERF_FAIL("cannot listen on TCP %s: %s", address, strerror(-listener));
	app_note("listening on %s (TCP)", rnic_addr_format(&bound, end->address));
	fd = app_oob_accept(listener, RNIC_NEVER);
	close(listener);
	if (fd < 0)
		return PERF_FAIL("cannot accept a client: %s", strerror(-fd));
	end->channel.fd = fd;
	return 0;
}

static int
connect_once(struct perf_end *end)
{
	int fd;

	if (!is_out_of_band(end))
		return perf_channel_connect(&end->channel, end->dev, end->address);
	fd = app_oob_connect(end->address, rnic_deadline_ms(end->options->timeout_ms));
	if (fd >= 0)
		end->channel.fd = fd;
	else if (fd != -ECONNREFUSED)
		return PERF_FAIL("cannot connect to TCP %s: %s", end->address, strerror(-fd));
	return fd < 0 ? fd : 0;
}

static int
connect_to_server(struct perf_end *end)
{
	uint64_t deadline = rnic_deadline_ms(RTE_MIN(RETRY_FOR_MS, end->options->timeout_ms));
	int result;

	snprintf(end->address, sizeof(end->address), "%s", end->options->connect);
	while ((result = connect_once(end)) == -ECONNREFUSED) {
		if (app_interrupted() || rnic_now_ns() > deadline)
			return PERF_FAIL("%s refused the connection; is rnic-perf --listen running "
					 "there, on the same kind of device?",
					 end->address);
		usleep(RETRY_US);
	}
	return result < 0 ? -1 : 0;
}

/* The server of a client in the same program tells it where to connect. */
static int
announce_server(struct perf_end *end)
{
	struct perf_message message = {.type = PERF_LISTENING};

	if (!is_out_of_band(end) && listen_on_device(end, ":0") < 0)
		return -1;
	snprintf(message.text, sizeof(message.text), "%s", end->address);
	return perf_channel_send(&end->channel, &message);
}

int
perf_end_await_server(struct perf_end *end)
{
	struct perf_message message;

	if (perf_channel_expect(&end->channel, PERF_LISTENING, &message) < 0)
		return -1;
	snprintf(end->address, sizeof(end->address), "%s", message.text);
	return 0;
}

/* A listener takes any test, except that what its own command line says must hold. */
static int
check_wishes(const struct perf_options *options, const union perf_config *asked)
{
	for (unsigned int i = 0; i < PERF_SETTINGS; i++) {
		uint64_t ours = options->config.values[i], theirs = asked->values[i];
		char our_text[32], their_text[32];

		if (ours == PERF_UNSET || ours == theirs ||
		    (i == PERF_INDEX(size) && theirs >= ours && theirs <= options->last_size))
			continue;
		return PERF_FAIL("the listener has %s %s, but the client asks for %s; the client's "
				 "options are enough",
				 perf_settings[i].name, perf_setting_format(i, ours, our_text),
				 perf_setting_format(i, theirs, their_text));
	}
	return 0;
}

static int
serve(struct perf_end *end)
{
	struct perf_message message;

	if ((perf_end_is_alone(end) ? accept_client(end) : announce_server(end)) < 0)
		return -1;
	while (perf_channel_expect(&end->channel, 0, &message) == 0) {
		if (message.type == PERF_BYE)
			return 0;
		if (message.type != PERF_ROUND)
			return PERF_FAIL("the peer sent a message out of turn");
		if (message.config.oob != is_out_of_band(end))
			return PERF_FAIL("only one end connects out of band; give both --oob");
		if (check_wishes(end->options, &message.config) < 0 || await_link(end) < 0)
			return -1;
		/* The client knows only its own device, and the ends need not agree on this. */
		message.config.inline_size =
			RTE_MIN(message.config.inline_size, (uint64_t)end->info.max_inline);
		if (perf_config_check_device(&message.config, &end->info) < 0 ||
		    perf_round_run(end, &message.config) < 0)
			return -1;
	}
	return -1;
}

static int
plan_round(const struct perf_end *end, uint64_t size, struct perf_message *message)
{
	*message = (struct perf_message){.type = PERF_ROUND};
	message->config = end->options->config;
	message->config.size = size;
	perf_config_resolve(&message->config, &end->info);
	if (perf_config_check_resolved(&message->config) < 0)
		return -1;
	return perf_config_check_device(&message->config, &end->info);
}

static int
lead(struct perf_end *end)
{
	const struct perf_options *options = end->options;
	uint64_t size = options->config.size, last = options->last_size;
	struct perf_message message;

	if (await_link(end) < 0)
		return -1;
	if (options->all_sizes)
		last = RTE_MAX(size, RTE_MIN(last, perf_max_size(&options->config, &end->info)));
	/* The last size is the likeliest to be refused, and that should not take a run to learn. */
	if (plan_round(end, last, &message) < 0 ||
	    (perf_end_is_alone(end) && connect_to_server(end) < 0))
		return -1;
	for (;; size = size ? RTE_MIN(2 * size, last) : 1) {
		if (plan_round(end, size, &message) < 0 ||
		    perf_channel_send(&end->channel, &message) < 0 ||
		    perf_round_run(end, &message.config) < 0)
			return -1;
		if (size == last)
			break;
	}
	/* The server may close before it has acknowledged this, which is no failure. */
	perf_channel_send(&end->channel, &(struct perf_message){.type = PERF_BYE});
	return 0;
}

int
perf_end_run(struct perf_end *end)
{
	int result;

	end->dev = end->setup->dev[end->role];
	end->info.size = sizeof(end->info);
	result = PERF_CALL(rnic_dev_info(end->dev, &end->info));
	if (result == 0)
		result = end->role == APP_SERVER ? serve(end) : lead(end);
	if (result < 0) {
		perf_channel_abort(&end->channel);
		if (perf_end_speaks(end) && !perf_error.logged && !app_interrupted())
			app_note("%s", perf_error.text);
	}
	perf_channel_close(&end->channel);
	if (end->listener)
		rnic_listener_destroy(end->listener);
	return result;
}
