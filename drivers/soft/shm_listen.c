/* SPDX-License-Identifier: BSD-3-Clause
 * link=shm: the side that listens.
 */

#include <stdlib.h>
#include <unistd.h>

#include "base/addr.h"
#include "shm_attempt.h"

/* A request that awaits the program's answer. */
struct shm_caller {
	uint16_t lid;
	uint32_t qp_num, id, path_mtu;
};

static void
tell_lid(struct shm_door *door, int fd)
{
	struct shm_message hello = shm_host_hello(door->host);

	shm_socket_send(fd, &hello, -1);
	close(fd);
}

int
shm_listen(struct rnic_listener *handle)
{
	struct shm_listener *listener = (struct shm_listener *)handle;
	struct shm_dev *dev = shm_dev(handle->dev);
	struct rnic_addr *addr = &handle->addr;
	int ret;

	if (!shm_is_local(*addr))
		ret = -EADDRNOTAVAIL;
	else if (addr->port)
		ret = shm_socket_listen(SHM_NAME_PORT, addr->port);
	else
		ret = shm_socket_listen_any(SHM_NAME_PORT, SHM_FIRST_FREE_PORT, SHM_LAST_FREE_PORT,
					    &addr->port);
	if (ret < 0)
		return RNIC_FAIL(-ret, "%s: cannot listen on %s: %s", handle->dev->info.name,
				 RNIC_ADDR_TEXT(addr), strerror(-ret));
	listener->door.entered = tell_lid;
	ret = shm_door_open(&listener->door, &dev->host, ret);
	if (ret == 0)
		LIST_INSERT_HEAD(&dev->listeners, listener, link);
	return ret;
}

void
shm_unlisten(struct rnic_listener *handle)
{
	struct shm_listener *listener = (struct shm_listener *)handle;

	shm_door_close(&listener->door);
	LIST_REMOVE(listener, link);
}

static struct rnic_listener *
find_listener(struct shm_dev *dev, const struct rnic_addr *addr)
{
	struct shm_listener *each;

	LIST_FOREACH(each, &dev->listeners, link) {
		const struct rnic_addr *own = &each->listener.addr;

		if (own->port == addr->port &&
		    (rnic_addr_is_any(own) || rnic_addr_same_ip(own, addr)))
			return &each->listener;
	}
	return NULL;
}

void
shm_take_request(struct shm_dev *dev, uint16_t lid, const struct shm_message *message)
{
	struct shm_message no = {SHM_CM_NO_ENTRY, message->id, .to_qp = message->from_qp};
	struct rnic_listener *listener = find_listener(dev, &message->cm.addr);
	struct shm_caller *caller = listener ? malloc(sizeof(*caller)) : NULL;
	struct rnic_peer peer = shm_read_peer(message);

	peer.local = message->cm.addr;
	peer.addr = shm_caller_addr(peer.local, message->from_qp);
	if (caller) {
		*caller = (struct shm_caller){lid, message->from_qp, message->id,
					      message->cm.path_mtu};
		if (rnic_report_request(listener, caller, &peer) == 0)
			return;
	} else if (listener) {
		rnic_log_error(ENOMEM, "out of memory for a connection request");
	}
	free(caller);
	shm_host_send(&dev->host, lid, &no);
}

int
shm_accept(struct rnic_qp *handle, void *conn, const struct rnic_conn_param *param)
{
	struct shm_qp *qp = shm_qp(handle);
	struct shm_caller *caller = conn;
	struct shm_message accept;
	int ret = shm_begin_attempt(qp, param);

	if (ret < 0)
		return ret;
	soft_hold(qp->qp.home);
	shm_agree_mtu(handle, caller->path_mtu);
	soft_qp_agree(&qp->qp);
	accept = shm_describe(handle, SHM_CM_ACCEPT, param);
	accept.id = caller->id;
	accept.to_qp = caller->qp_num;
	ret = shm_conn_connect(&qp->conn, caller->lid, caller->qp_num, param);
	qp->by_address = ret == 0;
	if (ret < 0)
		shm_end_attempt(qp);
	else if (!qp->conn.tx || shm_host_send(&shm_dev(handle->dev)->host, caller->lid, &accept))
		shm_peer_left(&qp->conn, true);
	soft_release(qp->qp.home);
	if (ret == 0)
		free(caller);
	return ret;
}

void
shm_reject(struct rnic_dev *dev, void *conn, const void *private_data, uint32_t length)
{
	struct shm_caller *caller = conn;
	struct shm_message reject = {SHM_CM_REJECT, caller->id, .to_qp = caller->qp_num};

	shm_put_private_data(&reject, private_data, length);
	shm_host_send(&shm_dev(dev)->host, caller->lid, &reject);
	free(caller);
}
