/* SPDX-License-Identifier: BSD-3-Clause
 * A device on the shm link: its address, and errands from the data path.
 */

#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/log.h"
#include "base/membarrier.h"
#include "internal.h"

#define ERRANDS_PER_TURN 64

/* A link-local prefix. The LID follows it. */
static const uint8_t gid_prefix[14] = {0xfe, 0x80, [8] = 'r', 'n', 'i', 'c'};

void
shm_gid(uint16_t lid, uint8_t gid[16])
{
	memcpy(gid, gid_prefix, sizeof(gid_prefix));
	gid[14] = (uint8_t)(lid >> 8);
	gid[15] = (uint8_t)lid;
}

uint16_t
shm_endpoint_lid(const struct rnic_endpoint *endpoint)
{
	uint16_t lid = endpoint->lid;

	if (memcmp(endpoint->gid, gid_prefix, sizeof(gid_prefix)) == 0)
		lid = (uint16_t)(endpoint->gid[14] << 8 | endpoint->gid[15]);
	return lid <= SHM_MAX_LID ? lid : 0;
}

void
shm_barrier_everywhere(void)
{
	rnic_membarrier(MEMBARRIER_CMD_GLOBAL_EXPEDITED);
}

void
shm_errand_post(struct shm_conn *conn)
{
	struct shm_host *host = conn->worker->host;
	bool first;

	pthread_mutex_lock(&host->errand_lock);
	first = TAILQ_EMPTY(&host->errands);
	if (!conn->has_errand)
		TAILQ_INSERT_TAIL(&host->errands, conn, errand);
	conn->has_errand = true;
	pthread_mutex_unlock(&host->errand_lock);
	if (first)
		eventfd_write(host->errand_watch.fd, 1);
}

void
shm_errand_cancel(struct shm_conn *conn)
{
	struct shm_host *host = conn->worker->host;

	pthread_mutex_lock(&host->errand_lock);
	if (conn->has_errand)
		TAILQ_REMOVE(&host->errands, conn, errand);
	conn->has_errand = false;
	pthread_mutex_unlock(&host->errand_lock);
}

static void
run_errands(struct rnic_watch *watch, uint32_t events __rte_unused)
{
	struct shm_host *host = container_of(watch, struct shm_host, errand_watch);
	eventfd_t count;

	eventfd_read(watch->fd, &count);
	for (int i = 0; i < ERRANDS_PER_TURN; i++) {
		struct shm_conn *conn;

		pthread_mutex_lock(&host->errand_lock);
		conn = TAILQ_FIRST(&host->errands);
		pthread_mutex_unlock(&host->errand_lock);
		if (!conn)
			return;
		host->ops->hold(conn->worker);
		shm_errand_cancel(conn);
		shm_conn_run_errands(conn);
		host->ops->release(conn->worker);
	}
	eventfd_write(watch->fd, 1);
}

static void
wake_worker(void *arg, uint32_t desk)
{
	struct shm_host *host = arg;
	struct shm_worker *worker = shm_roster_get(&host->workers, desk);

	if (!worker)
		return;
	/* Acquire: we then see the request for which it was set. */
	if (__atomic_exchange_n(&worker->desk->nudged, 0, __ATOMIC_ACQUIRE))
		host->ops->stand_in(worker);
	host->ops->wake(worker);
}

void
shm_host_wake_workers(struct shm_host *host)
{
	shm_bell_take(&host->board->woken, host->workers.size, wake_worker, host);
}

struct shm_conn *
shm_host_find(const struct shm_host *host, uint32_t qp_num)
{
	return shm_roster_get(&host->conns, qp_num);
}

struct shm_message
shm_host_hello(const struct shm_host *host)
{
	return (struct shm_message){.type = SHM_HELLO, .hello = {SHM_VERSION, host->lid}};
}

int
shm_host_send(struct shm_host *host, uint16_t lid, const struct shm_message *message)
{
	struct shm_channel *channel;
	int ret = shm_channel_to(host, lid, &channel);

	if (ret == 0)
		shm_channel_send(channel, message, -1);
	return ret;
}

static void
peer_entered(struct shm_door *door, int fd)
{
	shm_channel_accept(door->host, fd);
}

/* Freed numbers rest, so a few QPs that come and go reach high ones. That must not grow a table. */
#define USUAL_QP_NUMBERS 32768

static int
open_host(struct shm_host *host)
{
	int ret, fd;

	if (rnic_membarrier_register(MEMBARRIER_CMD_REGISTER_GLOBAL_EXPEDITED) < 0)
		return RNIC_FAIL(errno, "the shm link needs membarrier(2), of Linux 4.16: %m");
	host->shareable = calloc(SHM_MAX_WINDOWS, sizeof(*host->shareable));
	host->conns.items = calloc(USUAL_QP_NUMBERS, sizeof(*host->conns.items));
	if (!host->shareable || !host->conns.items)
		return RNIC_FAIL(ENOMEM, "out of memory for the shm link");
	host->conns.size = USUAL_QP_NUMBERS;
	ret = rnic_pages_create_sparse(sizeof(*host->board), -1, &host->board_pages);
	if (ret < 0)
		return ret;
	host->board = host->board_pages.addr;
	host->errand_watch.fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (host->errand_watch.fd < 0)
		return RNIC_FAIL(errno, "cannot make a descriptor for the shm link: %m");
	ret = rnic_loop_add(host->loop, &host->errand_watch, EPOLLIN);
	if (ret < 0)
		return ret;
	fd = shm_socket_listen_any(SHM_NAME_LID, 1, SHM_MAX_LID, &host->lid);
	if (fd < 0)
		return RNIC_FAIL(-fd, "cannot make the shm link's socket: %s", strerror(-fd));
	return shm_door_open(&host->door, host, fd);
}

int
shm_host_init(struct shm_host *host, const struct shm_host_ops *ops, struct eng *eng,
	      struct rnic_loop *loop)
{
	int ret;

	*host = (struct shm_host){
		.ops = ops,
		.loop = loop,
		.eng = eng,
		.board_pages.fd = -1,
		.door.entered = peer_entered,
		.errand_watch = {-1, run_errands},
	};
	pthread_mutex_init(&host->errand_lock, NULL);
	TAILQ_INIT(&host->errands);
	TAILQ_INIT(&host->callers);
	ret = open_host(host);
	if (ret < 0)
		shm_host_fini(host);
	return ret;
}

void
shm_host_fini(struct shm_host *host)
{
	shm_door_close(&host->door);
	while (!LIST_EMPTY(&host->channels))
		shm_channel_close(LIST_FIRST(&host->channels));
	if (host->errand_watch.fd >= 0) {
		rnic_loop_remove(host->loop, &host->errand_watch);
		close(host->errand_watch.fd);
	}
	rnic_pages_destroy(&host->board_pages);
	free(host->shareable);
	shm_roster_fini(&host->workers);
	shm_roster_fini(&host->conns);
	pthread_mutex_destroy(&host->errand_lock);
}
