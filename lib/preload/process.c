/* SPDX-License-Identifier: BSD-3-Clause
 * The one device of the process: opening it, reading its events, and leaving it behind at a fork.
 */

#include <poll.h>
#include <strings.h>
#include <unistd.h>

#include "base/thread.h"
#include "preload.h"

#define DEFAULT_DEVICE "rnic_soft0"
#define OWN_EAL_ARGS   6
#define BLANKS         " \t\r\n"

struct process process;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static __thread unsigned int depth;
static __thread int cancel_state;

void
process_lock(void)
{
	if (depth++ > 0)
		return;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	pthread_mutex_lock(&lock);
}

void
process_unlock(void)
{
	if (--depth > 0)
		return;
	pthread_mutex_unlock(&lock);
	pthread_setcancelstate(cancel_state, NULL);
}

void
process_leave(const int *locked __attribute__((unused)))
{
	process_unlock();
}

static void
leave_device_to_parent(void)
{
	process.dev = NULL;
	objects_inherit();
	comp_channels_renew();
	owners_renew();
	process_unlock();
}

static void __attribute__((constructor)) watch_forks(void)
{
	pthread_atfork(process_lock, process_unlock, leave_device_to_parent);
}

static void *
read_events(void *dev)
{
	struct pollfd pollfd = {rnic_event_fd(dev), POLLIN};
	struct rnic_event event;

	while (poll(&pollfd, 1, -1) >= 0 || errno == EINTR) {
		/* The lock keeps the event's object from being destroyed meanwhile. */
		PROCESS_LOCKED;

		if (rnic_event_get(dev, &event, 0) == 0) {
			async_dispatch(&event);
			cm_dispatch(&event); /* last, as it may destroy the QP */
		}
	}
	return NULL;
}

struct eal_start {
	const char *device;
	int result;
};

static bool
names_a_card(const char *option)
{
	return strncmp(option, "-a", strlen("-a")) == 0 ||
	       strncmp(option, "--allow", strlen("--allow")) == 0;
}

/* Takes `options` apart. */
static int
init_eal(const char *device_option, char *options)
{
	/* Room for a word in every other character. */
	const char **argv = calloc(OWN_EAL_ARGS + strlen(options) / 2 + 2, sizeof(*argv));
	bool has_card = names_a_card(device_option);
	char lcores[32], *rest = NULL;
	int argc = 0, ret;

	if (!argv)
		return -ENOMEM;
	snprintf(lcores, sizeof(lcores), "--lcores=0@%d", sched_getcpu());
	argv[argc++] = "rnic-run";
	argv[argc++] = "--no-telemetry";
	argv[argc++] = "--log-level=lib.eal:warning";
	argv[argc++] = lcores;
	argv[argc++] = device_option;
	for (char *word = strtok_r(options, BLANKS, &rest); word;
	     word = strtok_r(NULL, BLANKS, &rest)) {
		has_card |= names_a_card(word);
		argv[argc++] = word;
	}
	/* DPDK's drivers get no PCI device that the options do not name. */
	if (!has_card)
		argv[argc++] = "--no-pci";
	ret = rnic_eal_init(argc, (char **)argv);
	free(argv);
	return ret;
}

/* On a thread of its own, because the EAL pins its caller. */
static void *
start_eal(void *arg)
{
	struct eal_start *start = arg;
	char *options = strdup(getenv("RNIC_EAL") ?: ""), *device;
	bool is_vdev = strcasestr(start->device, "rnic_") == start->device;

	start->result = -ENOMEM;
	if (options && asprintf(&device, is_vdev ? "--vdev=%s" : "--allow=%s%s", start->device,
				strcasestr(start->device, "class") ? "" : ",class=rdma") > 0) {
		start->result = init_eal(device, options);
		free(device);
	}
	free(options);
	return NULL;
}

static int
probe(const char *device, struct rnic_dev **dev)
{
	struct eal_start start = {device + strspn(device, " \t")};
	pthread_t thread;
	int ret;

	if (strcasestr(device, "rnic_ibverbs")) {
		fprintf(stderr,
			"rnic-run: a kernel device needs no rnic-run; run the program itself\n");
		return -EINVAL;
	}
	if (strcasestr(device, "rnic_soft") && !strcasestr(device, "ethdev"))
		return rnic_dev_probe(device, dev);
	ret = rnic_thread_start(&thread, "rnic-eal", start_eal, &start);
	if (ret)
		return ret;
	pthread_join(thread, NULL);
	if (start.result < 0)
		return start.result;
	*dev = rnic_dev_get(0);
	if (*dev)
		return 0;
	fprintf(stderr, "rnic-run: %s is not an RDMA device; a card's class is rdma\n", device);
	return -ENODEV;
}

/* Only a QP has an endpoint. */
static int
learn_endpoint(struct rnic_dev *dev)
{
	struct rnic_qp_conf conf;
	struct rnic_pd *pd = NULL;
	struct rnic_cq *cq = NULL;
	struct rnic_qp *qp = NULL;
	int ret;

	memcpy(process.endpoint.gid, process.info.addr.ip, sizeof(process.endpoint.gid));
	if (!(process.info.caps & RNIC_CAP_CONNECT_ENDPOINT))
		return 0;
	ret = rnic_pd_create(dev, &pd) ?: rnic_cq_create(dev, NULL, &cq);
	if (ret)
		return ret;
	conf = rnic_qp_defaults(cq);
	conf.send_depth = conf.recv_depth = 1;
	return rnic_qp_create(pd, &conf, &qp)
		       ?: rnic_qp_endpoint(qp, &process.endpoint)
		       ?: rnic_qp_destroy(qp)
		       ?: rnic_cq_destroy(cq)
		       ?: rnic_pd_destroy(pd);
}

int
process_open(void)
{
	const char *device = getenv("RNIC_DEVICE");
	struct rnic_dev *dev = NULL;
	pthread_t thread;
	int ret;

	if (process.dev)
		return 0;
	process.info.size = sizeof(process.info);
	ret = probe(device && *device ? device : DEFAULT_DEVICE, &dev)
		      ?: rnic_dev_info(dev, &process.info)
		      ?: learn_endpoint(dev)
		      ?: rnic_thread_start(&thread, "rnic-verbs", read_events, dev);
	if (ret) {
		rnic_dev_close(dev);
		return ret;
	}
	pthread_detach(thread);
	process.dev = dev;
	return 0;
}
