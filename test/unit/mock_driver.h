/* SPDX-License-Identifier: BSD-3-Clause
 * A driver that only records what the library asks of it. Linking it replaces the build's drivers.
 */

#ifndef MOCK_DRIVER_H
#define MOCK_DRIVER_H

#include "rnic_driver.h"

#define MOCK_MAX_DEPTH        1024
#define MOCK_MAX_READ_DEPTH   8
#define MOCK_MAX_PRIVATE_DATA 56
#define MOCK_MAX_QPS          16

struct mock_dev {
	struct rnic_dev dev;
	struct rnic_conn_param param; /* of the last connect or accept */
	cpu_set_t control_cpus;       /* those of the thread that ran `probe_timer` */
	struct rnic_timer probe_timer;
	int next_error; /* the next operation that can fail returns this */
	unsigned int next_num, disconnects, rejects;
};

/* Objects that the driver has made and not yet been asked to destroy, in every device. */
extern int mock_live_objects;

#endif
