/* SPDX-License-Identifier: BSD-3-Clause
 * One frame, to every parser of lib/wire that takes frames: as it is, and with good checksums.
 * What is parsed and built again must mean the same, and a burst's short cuts must change nothing.
 *
 * The seeds are the frames of conversations in the unit tests' simulated networks.
 */

#include <limits.h>

#include <rte_common.h>

#include "../unit/cm_net.h"
#include "../unit/roce_sim.h"
#include "base/addr.h"
#include "fuzz.h"
#include "mend.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);

static const char *corpus;

static void
save_seed(const void *frame, size_t length)
{
	static unsigned int count;
	char path[PATH_MAX];
	FILE *file;

	snprintf(path, sizeof(path), "%s/seed-%u", corpus, count++);
	/* This fails when the program is given one input, to run it again. */
	file = fopen(path, "w");
	if (file)
		FUZZ_CHECK(fwrite(frame, length, 1, file) == 1 && fclose(file) == 0);
}

static void
seed_connections(const char *client_settings, const char *server_settings, const char *address)
{
	static struct net net;
	struct net_station *client = net_add(&net, client_settings, 4096);
	struct net_station *server = net_add(&net, server_settings, 1024);
	struct net_qp ours, theirs;

	FUZZ_CHECK(net_connect(client, &ours, address, NULL) == 0);
	net_run(&net, 300);
	FUZZ_CHECK(net_accept(server, &theirs, NULL) == 0);
	net_run(&net, 1);
	rnic_ibcm_disconnect(ours.conn);
	net_run(&net, 1);
	FUZZ_CHECK(theirs.establishments == 1 && theirs.closures == 1);
	for (unsigned int i = 0; i < net.tail; i++)
		save_seed(net.queue[i].bytes, net.queue[i].length);
	net_fini(&net);
}

static bool
save_packet(struct sim *sim __rte_unused, const struct sim_record *record __rte_unused,
	    const struct rnic_ib_packet *packet)
{
	save_seed(packet->frame, packet->length);
	return true;
}

static void
seed_traffic(struct sim_conf conf)
{
	struct sim *sim = sim_create(&conf, 2);

	sim->filter = save_packet;
	sim_post(sim_connect(sim->nodes[0], sim->nodes[1], SIM_PAIR_DEFAULTS),
		 sim_wr(0, RNIC_OP_READ, 0, 5));
	sim_run(sim, RNIC_NS_PER_MS);
	sim_destroy(sim);
}

int
LLVMFuzzerInitialize(int *argc, char ***argv)
{
	corpus = (*argv)[*argc - 1];
	seed_connections("ip=192.0.2.1/24", "ip=192.0.2.2/24", "192.0.2.2:7000");
	seed_connections("ip=2001:db8::1/64,vlan=5", "ip=2001:db8::2/64,vlan=5",
			 "[2001:db8::2]:7000");
	seed_traffic((struct sim_conf){.vlan = 5});
	seed_traffic((struct sim_conf){.ipv6 = true});
	seed_traffic((struct sim_conf){.infiniband = true});
	seed_traffic((struct sim_conf){.infiniband = true, .global = true});
	return 0;
}

static void
check_neighbour_frame(const uint8_t *frame, size_t length)
{
	uint8_t rebuilt[RNIC_ARP_MAX_FRAME];
	struct rnic_arp arp, again;
	struct rnic_eth eth;
	struct rnic_ip ip;
	size_t at = rnic_eth_parse(frame, length, &eth);
	size_t size = at ? rnic_ip_parse(frame + at, length - at, &ip) : 0;

	FUZZ_CHECK(size == 0 || at + size + ip.payload_length <= length);
	if (!rnic_arp_parse(frame, length, &arp))
		return;
	FUZZ_CHECK(rnic_arp_parse(rebuilt, rnic_arp_build(rebuilt, &arp), &again));
	FUZZ_CHECK(again.is_reply == arp.is_reply &&
		   rnic_addr_same_ip(&again.sender, &arp.sender) &&
		   rnic_addr_same_ip(&again.target, &arp.target) &&
		   memcmp(again.mac, arp.mac, RNIC_MAC_SIZE) == 0);
}

static void
check_mad(const void *mad)
{
	uint8_t first[RNIC_MAD_SIZE], second[RNIC_MAD_SIZE];
	struct rnic_ibcm_msg msg;

	if (!mad || !rnic_ibcm_parse(mad, RNIC_MAD_SIZE, &msg))
		return;
	rnic_ibcm_build(first, &msg);
	FUZZ_CHECK(rnic_ibcm_parse(first, RNIC_MAD_SIZE, &msg));
	rnic_ibcm_build(second, &msg);
	FUZZ_CHECK(memcmp(first, second, RNIC_MAD_SIZE) == 0);
}

/* Returns whether it is intact. */
static bool
check_packet(const struct rnic_ib_packet *packet)
{
	struct rnic_ib_template template;
	uint8_t grh[RNIC_GRH_SIZE];
	struct rnic_ib_path back;

	rnic_ib_grh(packet, grh);
	rnic_ib_return_path(packet, &back);
	rnic_ib_template_init(&template, &back, 0);
	FUZZ_CHECK(rnic_ib_answers(packet, &template) || rnic_addr_is_ipv4(&back.dst));
	check_mad(rnic_mad_frame_payload(packet));
	return rnic_ib_verify(packet);
}

/* A frame follows one that differs from it in a byte. */
static void
check_repeat(const struct rnic_ib_packet *first, size_t length)
{
	struct rnic_ib_packet burst[2] = {*first}, alone;
	uint8_t *frame = malloc(length);

	FUZZ_CHECK(frame);
	memcpy(frame, first->frame, length);
	frame[frame[0] % length] ^= frame[1];
	mend_frame(frame, length);
	if (rnic_roce_parse_repeat(first, frame, length, &burst[1])) {
		FUZZ_CHECK(rnic_roce_parse(frame, length, &alone) == RNIC_IB_PARSED);
		rnic_ib_verify_burst(burst, 2);
		FUZZ_CHECK(alone.length == burst[1].length &&
			   rnic_ib_verify(&alone) == burst[1].verified);
	}
	free(frame);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	uint8_t *frame = malloc(size);
	struct rnic_ib_packet packet;

	FUZZ_CHECK(frame);
	memcpy(frame, data, size);
	for (int mended = 0; mended < 2; mended++) {
		check_neighbour_frame(frame, size);
		if (rnic_lrh_parse(frame, size, &packet) == RNIC_IB_PARSED)
			check_packet(&packet);
		if (rnic_roce_parse(frame, size, &packet) == RNIC_IB_PARSED) {
			FUZZ_CHECK(check_packet(&packet) || !mended);
			check_repeat(&packet, size);
		}
		FUZZ_CHECK(mended || memcmp(frame, data, size) == 0);
		mend_frame(frame, size);
	}
	free(frame);
	return 0;
}
