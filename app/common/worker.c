/* SPDX-License-Identifier: BSD-3-Clause
 * Polling threads: where they run, and how they start.
 */

#include "worker.h"

#include <numa.h>
#include <numaif.h>
#include <signal.h>
#include <string.h>

#include <rte_lcore.h>

#include "cli.h"

static bool
is_remote(int node, int device_node)
{
	return device_node >= 0 && node >= 0 && node != device_node;
}

static int
node_of_cpu(int cpu)
{
	return numa_available() < 0 ? -1 : numa_node_of_cpu(cpu);
}

int
app_worker_cpu(const struct app_setup *setup, int numa_node, unsigned int index)
{
	index %= CPU_COUNT(&setup->cpus);
	for (int remote = 0; remote <= 1; remote++) {
		for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
			if (CPU_ISSET(cpu, &setup->cpus) &&
			    is_remote(node_of_cpu(cpu), numa_node) == remote && index-- == 0)
				return cpu;
		}
	}
	return 0;
}

static void *
worker_main(void *argument)
{
	struct app_worker *worker = argument;
	/* An lcore id gives the thread its own cache in each mempool. It works without one. */
	bool registered = worker->use_eal && rte_thread_register() == 0;

	worker->run(worker->argument);
	if (registered)
		rte_thread_unregister();
	return NULL;
}

int
app_worker_start(struct app_worker *worker, const struct app_setup *setup, int cpu,
		 void (*run)(void *argument), void *argument)
{
	pthread_attr_t attributes;
	sigset_t stops;
	cpu_set_t cpus;
	int error;

	worker->run = run;
	worker->argument = argument;
	worker->use_eal = setup->eal_started;
	CPU_ZERO(&cpus);
	CPU_SET(cpu, &cpus);
	sigfillset(&stops);
	sigdelset(&stops, SIGSEGV);
	sigdelset(&stops, SIGBUS);
	pthread_attr_init(&attributes);
	pthread_attr_setaffinity_np(&attributes, sizeof(cpus), &cpus);
	pthread_attr_setsigmask_np(&attributes, &stops);
	error = pthread_create(&worker->thread, &attributes, worker_main, worker);
	pthread_attr_destroy(&attributes);
	if (error != 0)
		return APP_FAIL("cannot start a thread on CPU %d: %s", cpu, strerror(error));
	return 0;
}

void
app_worker_join(struct app_worker *worker)
{
	pthread_join(worker->thread, NULL);
}

void
app_check_numa(const struct rnic_dev_info *info, int cpu, void *memory)
{
	int node = node_of_cpu(cpu);

	if (is_remote(node, info->numa_node))
		app_note("warning: CPU %d is on NUMA node %d, but %s is on node %d; run under "
			 "numactl --cpunodebind=%d",
			 cpu, node, info->name, info->numa_node, info->numa_node);
	if (get_mempolicy(&node, NULL, 0, memory, MPOL_F_NODE | MPOL_F_ADDR) == 0 &&
	    is_remote(node, info->numa_node))
		app_note(
			"warning: the buffers are on NUMA node %d, but %s is on node %d; run under "
			"numactl --membind=%d",
			node, info->name, info->numa_node, info->numa_node);
}
