/* SPDX-License-Identifier: BSD-3-Clause
 * Runs the emulator's server on a thread.
 */
#include "copy_server.h"

#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#include <rte_common.h>

#include "listener.h"

char copy_server_path[64];

static struct emu_dev dev;
static struct emu_listener listener;
static pthread_t thread;
static atomic_bool running;

static void *
serve(void *argument __rte_unused)
{
	for (;;) {
		bool busy = emu_dev_turn(&dev);

		if (!running)
			return NULL;
		if (!busy)
			rnic_loop_sleep(dev.loop, RNIC_NEVER);
	}
}

int
copy_server_start_card(const struct emu_card *card, const char *option, const char *value)
{
	snprintf(copy_server_path, sizeof(copy_server_path), "@rnic-test-%d-%ju", getpid(),
		 (uintmax_t)rnic_now_ns());
	dev = (struct emu_dev){.card = card, .log = tmpfile()};
	for (size_t i = 0; option && card->options[i].name; i++)
		if (strcmp(card->options[i].name, option) == 0)
			dev.options[i] = value;
	if (!dev.log || !emu_dev_start(&dev) ||
	    !emu_listener_open(&listener, &dev, copy_server_path))
		return -1;
	running = true;
	return -pthread_create(&thread, NULL, serve, NULL);
}

int
copy_server_start(void **state __rte_unused)
{
	return copy_server_start_card(&copy_card, NULL, NULL);
}

int
copy_server_stop(void **state __rte_unused)
{
	if (!atomic_exchange(&running, false))
		return 0;
	rnic_loop_wake(dev.loop);
	pthread_join(thread, NULL);
	emu_listener_close(&listener);
	emu_dev_stop(&dev);
	return fclose(dev.log);
}

const char *
copy_server_log(void)
{
	static char text[1 << 20];
	ssize_t length = pread(fileno(dev.log), text, sizeof(text) - 1, 0);

	text[RTE_MAX(length, 0)] = '\0';
	return text;
}
