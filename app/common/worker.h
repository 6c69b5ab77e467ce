/* SPDX-License-Identifier: BSD-3-Clause
 * Polling threads: where they run, and how they start.
 */

#ifndef APP_WORKER_H
#define APP_WORKER_H

#include <pthread.h>

#include "setup.h"

struct app_worker {
	pthread_t thread;
	void (*run)(void *argument);
	void *argument;
	bool use_eal;
};

/*
 * The CPU for the program's thread number `index`. Those of the device's NUMA node come first, and
 * the numbers start again when the CPUs run out.
 */
int app_worker_cpu(const struct app_setup *setup, int numa_node, unsigned int index);

/* Runs `run` on `cpu`, as an lcore if the EAL is up. It takes no signals. */
int app_worker_start(struct app_worker *worker, const struct app_setup *setup, int cpu,
		     void (*run)(void *argument), void *argument);

void app_worker_join(struct app_worker *worker);

/* Warns if `cpu` or the touched page at `memory` is on another NUMA node than the device. */
void app_check_numa(const struct rnic_dev_info *info, int cpu, void *memory);

#endif
