/* SPDX-License-Identifier: BSD-3-Clause
 * Captures a RoCE link to a pcapng file, from callbacks on its DPDK port.
 */

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <unistd.h>

#include <rte_cycles.h>
#include <rte_errno.h>
#include <rte_ethdev.h>
#include <rte_pcapng.h>
#include <rte_version.h>

#include "shell.h"

#define SNAP_LENGTH    9216
#define POOL_SIZE      15
#define DEFAULT_FRAMES 100000

/* A callback cannot be freed while a thread may be in it, so they stay, and look at `recording`. */
static struct {
	pthread_mutex_t lock;
	rte_pcapng_t *file;
	bool recording;
	uint16_t port;
	uint64_t frames, limit;
	int error;
	struct rte_mempool *pool;
	bool hooked[RTE_MAX_ETHPORTS];
} capture = {PTHREAD_MUTEX_INITIALIZER};

static struct rte_mbuf *
copy_frame(uint16_t queue, const struct rte_mbuf *frame, enum rte_pcapng_direction direction)
{
	return rte_pcapng_copy(capture.port, queue, frame, capture.pool, SNAP_LENGTH,
#if RTE_VERSION < RTE_VERSION_NUM(23, 11, 0, 0)
			       rte_get_tsc_cycles(),
#endif
			       direction
#if RTE_VERSION >= RTE_VERSION_NUM(23, 3, 0, 0)
			       ,
			       NULL
#endif
	);
}

static void
record(uint16_t port, uint16_t queue, struct rte_mbuf **frames, uint16_t count,
       enum rte_pcapng_direction direction)
{
	if (count == 0 || !__atomic_load_n(&capture.recording, __ATOMIC_RELAXED))
		return;
	pthread_mutex_lock(&capture.lock);
	for (uint16_t i = 0; i < count && capture.recording && port == capture.port; i++) {
		struct rte_mbuf *copy = copy_frame(queue, frames[i], direction);

		if (copy && rte_pcapng_write_packets(capture.file, &copy, 1) >= 0)
			capture.frames++;
		else
			capture.error = copy ? rte_errno : ENOBUFS;
		rte_pktmbuf_free(copy);
		if (capture.error != 0 || capture.frames == capture.limit)
			__atomic_store_n(&capture.recording, false, __ATOMIC_RELAXED);
	}
	pthread_mutex_unlock(&capture.lock);
}

static uint16_t
on_rx(uint16_t port, uint16_t queue, struct rte_mbuf **frames, uint16_t count,
      uint16_t room __rte_unused, void *argument __rte_unused)
{
	record(port, queue, frames, count, RTE_PCAPNG_DIRECTION_IN);
	return count;
}

static uint16_t
on_tx(uint16_t port, uint16_t queue, struct rte_mbuf **frames, uint16_t count,
      void *argument __rte_unused)
{
	record(port, queue, frames, count, RTE_PCAPNG_DIRECTION_OUT);
	return count;
}

/* A RoCE link has its port's MAC address. */
static int
find_port(const struct shell_dev *dev)
{
	struct rte_ether_addr mac;
	uint16_t port;

	RTE_ETH_FOREACH_DEV(port) {
		if (rte_eth_macaddr_get(port, &mac) == 0 &&
		    memcmp(&mac, dev->info.mac, sizeof(mac)) == 0)
			return port;
	}
	return APP_FAIL("dev %u is not a RoCE link on a DPDK port, so its frames cannot be seen",
			dev->id);
}

static int
hook(uint16_t port)
{
	struct rte_eth_dev_info info;
	bool hooked = rte_eth_dev_info_get(port, &info) == 0;

	if (!capture.pool)
		capture.pool =
			rte_pktmbuf_pool_create("capture", POOL_SIZE, 0, 0,
						rte_pcapng_mbuf_size(SNAP_LENGTH), SOCKET_ID_ANY);
	if (!capture.pool)
		return APP_FAIL("cannot make the capture's mempool: %s", rte_strerror(rte_errno));
	if (capture.hooked[port])
		return 0;
	for (uint16_t queue = 0; hooked && queue < info.nb_rx_queues; queue++)
		hooked = rte_eth_add_rx_callback(port, queue, on_rx, NULL);
	for (uint16_t queue = 0; hooked && queue < info.nb_tx_queues; queue++)
		hooked = rte_eth_add_tx_callback(port, queue, on_tx, NULL);
	capture.hooked[port] = hooked;
	return hooked ? 0 : APP_FAIL("cannot watch port %u: %s", port, rte_strerror(rte_errno));
}

static rte_pcapng_t *
open_file(const char *path, uint16_t port __rte_unused)
{
	/* The frames hold keys and data, so the file is its owner's alone. */
	int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	rte_pcapng_t *file =
		fd < 0 ? NULL : rte_pcapng_fdopen(fd, NULL, NULL, "rnic-testpmd", NULL);

	if (!file) {
		app_note("cannot write %s: %s", path, strerror(errno));
		if (fd >= 0)
			close(fd);
		return NULL;
	}
#if RTE_VERSION >= RTE_VERSION_NUM(23, 3, 0, 0)
	rte_pcapng_add_interface(file, port, NULL, NULL, NULL);
#endif
	return file;
}

static int
start(struct shell *shell, const struct args *args)
{
	const struct shell_dev *dev = table_get(&shell->devs, args, "dev");
	uint64_t limit = args_number(args, "count", DEFAULT_FRAMES);
	int port = dev ? find_port(dev) : -1;
	rte_pcapng_t *file;

	if (port < 0)
		return -1;
	if (capture.file)
		return APP_FAIL("a capture is running; 'capture stop' first");
	if (limit == 0)
		return APP_FAIL("count is at least 1");
	if (hook(port) < 0)
		return -1;
	file = open_file(args_text(args, "FILE"), port);
	if (!file)
		return -1;
	pthread_mutex_lock(&capture.lock);
	capture.file = file;
	capture.port = port;
	capture.limit = limit;
	capture.frames = capture.error = 0;
	__atomic_store_n(&capture.recording, true, __ATOMIC_RELAXED);
	pthread_mutex_unlock(&capture.lock);
	printf("capturing up to %" PRIu64 " frames of dev %u\n", limit, dev->id);
	return 0;
}

int
capture_stop(void)
{
	if (!capture.file)
		return 0;
	pthread_mutex_lock(&capture.lock);
	__atomic_store_n(&capture.recording, false, __ATOMIC_RELAXED);
	rte_pcapng_close(capture.file);
	capture.file = NULL;
	pthread_mutex_unlock(&capture.lock);
	printf("captured %" PRIu64 " frames\n", capture.frames);
	return capture.error ? APP_FAIL("the capture ended early: %s", strerror(capture.error)) : 0;
}

static int
stop(struct shell *shell __rte_unused, const struct args *args __rte_unused)
{
	return capture.file ? capture_stop() : APP_FAIL("no capture is running");
}

const struct command capture_commands[] = {
	{"capture start FILE [dev DEV] [count N]",
	 "Write a RoCE link's frames to a pcapng file: the next 100000, or 'count'.", start},
	{"capture stop", "Close that file.", stop},
	{0},
};
