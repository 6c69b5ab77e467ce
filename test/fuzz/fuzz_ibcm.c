/* SPDX-License-Identifier: BSD-3-Clause
 * Frames to a station that connects and accepts: neighbours' and the connection manager's.
 *
 * The first byte chooses the IP version. Then each record is an action, a length and that many
 * bytes. The action's low bits say whether those are a frame or the start of a MAD, which gets the
 * id that the station last used; the others say what the program does next. A frame gets good
 * checksums.
 */

#include <rte_bitops.h>
#include <rte_common.h>

#include "../unit/cm_net.h"
#include "fuzz.h"
#include "mend.h"

#define MAD_LOCAL_ID  24
#define MAD_REMOTE_ID 28

static struct net net;

static void
copy_last_id(uint8_t *mad)
{
	struct net_frame *last = &net.queue[(net.tail - 1) % NET_QUEUE];
	struct rnic_ib_packet packet;

	if (rnic_roce_parse(last->bytes, last->length, &packet) == RNIC_IB_PARSED)
		memcpy(mad + MAD_REMOTE_ID,
		       (const uint8_t *)rnic_mad_frame_payload(&packet) + MAD_LOCAL_ID, 4);
}

static void
deliver(struct net_station *station, const struct rnic_ib_path *from, bool is_mad,
	const uint8_t *data, size_t length)
{
	uint8_t *bytes = calloc(1, is_mad ? RNIC_MAD_SIZE : length);

	if (!bytes)
		return;
	memcpy(bytes, data, length);
	if (is_mad) {
		copy_last_id(bytes);
		rnic_ibcm_input(station->cm, from, bytes, RNIC_MAD_SIZE);
	} else {
		mend_frame(bytes, length);
		net_deliver(station, bytes, length);
	}
	free(bytes);
}

static void
check(const struct net_qp *qp)
{
	FUZZ_CHECK(qp->establishments <= qp->starts && qp->starts <= 1 && qp->closures <= 1);
	FUZZ_CHECK(!qp->starts || (rte_is_power_of_2(qp->agreed.mtu) && qp->agreed.mtu <= 4096));
	FUZZ_CHECK(!qp->closures || !qp->conn);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const char *peer = size && *data & 1 ? "[2001:db8::2]:7000" : "192.0.2.2:7000";
	struct rnic_conn_param param = rnic_conn_defaults();
	struct net_qp active, passive = {0};
	const uint8_t *end = data + size;
	struct net_station *station;
	struct rnic_ib_path from = {0};

	if (size == 0)
		return 0;
	station = net_add(&net, *data++ & 1 ? "ip=2001:db8::1" : "ip=192.0.2.1", 2048);
	FUZZ_CHECK(rnic_addr_parse(peer, &from.dst) == 0 &&
		   net_connect(station, &active, peer, NULL) == 0);
	param.path_mtu = 1024;
	for (size_t length; end - data >= 2; data += 2 + length) {
		length = RTE_MIN((size_t)data[1], (size_t)(end - data - 2));
		deliver(station, &from, data[0] & 1, data + 2, length);
		if (data[0] & 2 && station->request && !passive.conn)
			FUZZ_CHECK(net_accept(station, &passive, &param) == 0);
		if (data[0] & 4 && station->request) {
			rnic_ibcm_reject(station->request, NULL, 0);
			station->request = NULL;
		}
		if (data[0] & 8)
			rnic_ibcm_disconnect(data[0] & 16 ? active.conn : passive.conn);
		net_run(&net, 1U << (data[0] >> 5) * 2);
		check(&active);
		check(&passive);
	}
	net_run(&net, 100000);
	FUZZ_CHECK(!net.timers.earliest);
	net_fini(&net);
	return 0;
}
