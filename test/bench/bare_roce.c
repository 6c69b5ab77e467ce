/* SPDX-License-Identifier: BSD-3-Clause
 * bare_roce SIZE prints how many messages a second two processes move over memif, if all that they
 * do is what no RoCE implementation can avoid: copy, checksum and send; receive, checksum and copy.
 * The frames have the sizes of a WRITE's. Nothing is parsed, checked or acknowledged.
 */

#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <isa-l/crc.h>
#include <rte_ethdev.h>

#include "base/clock.h"
#include "wire/roce.h"

#define MTU        4096U
#define BURST      32
#define HEADERS    (RNIC_ETH_SIZE + RNIC_IPV4_SIZE + RNIC_UDP_SIZE + sizeof(struct rnic_bth))
#define BUFFER     4224
#define WARM_UP_NS (100 * RNIC_NS_PER_MS)
#define MEASURE_NS (250 * RNIC_NS_PER_MS)
#define TIMEOUT_S  30

static struct rte_mempool *pool;
static uint8_t *message;
static uint32_t size;

static void
must(bool condition, const char *what)
{
	if (!condition) {
		fprintf(stderr, "bare_roce: cannot %s\n", what);
		exit(EXIT_FAILURE);
	}
}

static int
allowed_cpu(int index)
{
	cpu_set_t cpus;

	sched_getaffinity(0, sizeof(cpus), &cpus);
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
		if (CPU_ISSET(cpu, &cpus) && index-- == 0)
			return cpu;
	must(false, "find two CPUs");
	return -1;
}

static void
open_port(bool server, pid_t id)
{
	char lcores[32], vdev[128];
	const char *argv[] = {"bare_roce", "--no-huge",      "--no-shconf",       "-m256",
			      "--no-pci",  "--no-telemetry", "--log-level=error", lcores,
			      vdev};

	snprintf(lcores, sizeof(lcores), "--lcores=0@%d", allowed_cpu(server));
	snprintf(vdev, sizeof(vdev), "--vdev=net_memif0,role=%s,socket=rnic-bare-%d,bsize=%d",
		 server ? "server" : "client", id, BUFFER);
	must(rte_eal_init(RTE_DIM(argv), (char **)argv) >= 0, "start the EAL");
	pool = rte_pktmbuf_pool_create("frames", 2047, 256, 0, RTE_PKTMBUF_HEADROOM + BUFFER,
				       SOCKET_ID_ANY);
	must(pool && rte_eth_dev_configure(0, 1, 1, &(struct rte_eth_conf){0}) == 0 &&
		     rte_eth_rx_queue_setup(0, 0, 1024, SOCKET_ID_ANY, NULL, pool) == 0 &&
		     rte_eth_tx_queue_setup(0, 0, 1024, SOCKET_ID_ANY, NULL) == 0,
	     "set the port up");
	message = aligned_alloc(MTU, RTE_ALIGN(size, MTU));
	must(message, "allocate a message");
	memset(message, 1, size);
}

static uint32_t
checksum(const struct rte_mbuf *mbuf)
{
	return crc32_gzip_refl(0, rte_pktmbuf_mtod_offset(mbuf, uint8_t *, RNIC_ETH_SIZE),
			       mbuf->data_len - RNIC_ETH_SIZE - RNIC_ICRC_SIZE);
}

static uint32_t
header_size(uint32_t offset)
{
	return HEADERS + (offset == 0 ? sizeof(struct rnic_reth) : 0);
}

static void
send_for_ever(void)
{
	struct rte_mbuf *mbufs[BURST];

	for (uint32_t offset = 0;;) {
		must(rte_pktmbuf_alloc_bulk(pool, mbufs, BURST) == 0, "get mbufs");
		for (unsigned int i = 0; i < BURST; i++) {
			uint32_t length = RTE_MIN(size - offset, MTU),
				 headers = header_size(offset), crc;
			uint8_t *frame = rte_pktmbuf_mtod(mbufs[i], uint8_t *);

			mbufs[i]->pkt_len = mbufs[i]->data_len = headers + length + sizeof(crc);
			memcpy(frame + headers, message + offset, length);
			crc = checksum(mbufs[i]);
			memcpy(frame + headers + length, &crc, sizeof(crc));
			offset = offset + length == size ? 0 : offset + length;
		}
		for (uint16_t sent = 0; sent < BURST;)
			sent += rte_eth_tx_burst(0, 0, mbufs + sent, BURST - sent);
	}
}

/* Returns the number of messages. Its time starts with the first frame. */
static uint64_t
receive_for(uint64_t ns)
{
	static uint32_t offset;
	uint64_t end = RNIC_NEVER, messages = 0;
	struct rte_mbuf *mbufs[BURST];

	while (rnic_now_ns() < end) {
		uint16_t count = rte_eth_rx_burst(0, 0, mbufs, BURST);

		if (count && end == RNIC_NEVER)
			end = rnic_now_ns() + ns;
		for (unsigned int i = 0; i < count; i++) {
			uint32_t length = RTE_MIN(size - offset, MTU), crc = checksum(mbufs[i]);
			uint8_t *payload =
				rte_pktmbuf_mtod_offset(mbufs[i], uint8_t *, header_size(offset));

			must(memcmp(payload + length, &crc, sizeof(crc)) == 0,
			     "receive intact frames");
			memcpy(message + offset, payload, length);
			offset = offset + length == size ? 0 : offset + length;
			messages += offset == 0;
		}
		rte_pktmbuf_free_bulk(mbufs, count);
	}
	return messages;
}

int
main(int argc, char **argv)
{
	pid_t id = getpid(), sender;
	int ready[2];
	char byte = 0;

	size = argc == 2 ? (uint32_t)strtoul(argv[1], NULL, 0) : 0;
	must(size > 0, "run without a size in bytes");
	sender = pipe(ready) == 0 ? fork() : -1;
	must(sender >= 0, "start the sender");
	alarm(TIMEOUT_S);
	open_port(sender != 0, id);
	if (sender == 0) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		must(read(ready[0], &byte, 1) == 1 && rte_eth_dev_start(0) == 0,
		     "reach the receiver");
		send_for_ever();
	}
	must(rte_eth_dev_start(0) == 0 && write(ready[1], &byte, 1) == 1, "start the port");
	receive_for(WARM_UP_NS);
	printf("%.0f\n", (double)receive_for(MEASURE_NS) * RNIC_NS_PER_S / MEASURE_NS);
	kill(sender, SIGKILL);
	waitpid(sender, NULL, 0);
	return 0;
}
