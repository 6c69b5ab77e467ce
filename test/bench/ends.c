/* SPDX-License-Identifier: BSD-3-Clause
 * Two soft devices in one process.
 */

#include "ends.h"

#include <err.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

void
check(int ret)
{
	if (ret < 0)
		errx(1, "%s", rnic_last_error());
}

static void
start_memif_pair(void)
{
	char ports[2][80];
	const char *argv[] = {"bench", "--no-pci", "--no-telemetry", ports[0], ports[1]};

	for (int i = 0; i < 2; i++)
		snprintf(ports[i], sizeof(ports[i]),
			 "--vdev=net_memif%d,role=%s,socket=rnic-bench-%d", i,
			 i ? "client" : "server", getpid());
	check(rnic_eal_init(sizeof(argv) / sizeof(*argv), (char **)argv));
}

void
open_end(int index, const char *link, struct end *end)
{
	static uint8_t buffer[LONGEST];
	char name[RNIC_NAME_SIZE];
	struct rlimit files;

	/* link=iwarp takes a socket for each QP. */
	if (getrlimit(RLIMIT_NOFILE, &files) == 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
	snprintf(name, sizeof(name), "rnic_soft%d,link=%s", index, link);
	if (strcmp(link, "roce") == 0) {
		if (index == 0)
			start_memif_pair();
		snprintf(strchr(name, 0), sizeof(name) - strlen(name), ",ethdev=%d,ip=192.0.2.%d",
			 index, index + 1);
	}
	memset(buffer, 1, sizeof(buffer));
	check(rnic_dev_probe(name, &end->dev));
	check(rnic_pd_create(end->dev, &end->pd));
	check(rnic_cq_create(end->dev, NULL, &end->cq));
	check(rnic_mr_reg(end->pd, buffer, sizeof(buffer), RNIC_ACCESS_LOCAL_WRITE, &end->mr));
}

void
connect_pair(const struct end ends[2], struct rnic_listener *listener, struct rnic_qp *qps[2])
{
	const struct rnic_addr addr = rnic_listener_addr(listener);
	char address[RNIC_ADDR_STRING_SIZE];
	struct rnic_event event;

	for (int i = 0; i < 2; i++) {
		struct rnic_qp_conf conf = rnic_qp_defaults(ends[i].cq);

		check(rnic_qp_create(ends[i].pd, &conf, &qps[i]));
	}
	check(rnic_connect(qps[0], rnic_addr_format(&addr, address), NULL));
	if (rnic_listener_event_get(listener, &event, STALL_NS / RNIC_NS_PER_MS) < 0)
		errx(1, "the request does not arrive");
	check(rnic_accept(event.request, qps[1], NULL));
	for (int i = 0; i < 2; i++)
		check(rnic_wait_connected(qps[i], NULL));
}

double
memory_kib(void)
{
	FILE *file = fopen("/proc/self/smaps_rollup", "re");
	double total = 0;
	char line[256];

	if (!file)
		err(1, "/proc/self/smaps_rollup");
	while (fgets(line, sizeof(line), file)) {
		const char *value = strchr(line, ':');

		if (strncmp(line, "Pss:", 4) == 0 || strncmp(line, "Private_Hugetlb:", 16) == 0)
			total += strtod(value + 1, NULL);
		else if (strncmp(line, "Shared_Hugetlb:", 15) == 0)
			total += strtod(value + 1, NULL) / 2;
	}
	fclose(file);
	return total;
}
