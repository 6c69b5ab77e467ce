/* SPDX-License-Identifier: BSD-3-Clause
 * What the files of lib/rnicdev share. Drivers use rnic_driver.h.
 */

#ifndef RNIC_INTERNAL_H
#define RNIC_INTERNAL_H

#include <stdlib.h>

#include <rte_common.h>

#include "rnic_driver.h"

/* How long a peer gets to close in order, before the connection is aborted. */
#define RNIC_DRAIN_MS 5000

#define RNIC_FIRST_PSN_MASK 0xffffffU

/* What a QP's events will tell. `dev->events.lock` guards it, and each change of the QP's state. */
struct rnic_qp_history {
	struct rnic_event_slot established, closed, last_wqe;
	bool was_established;
	bool receive_only; /* between the two halves of connecting out of band */
	bool closing;      /* the driver has been asked to disconnect */
	uint64_t connect_deadline;
	int error;
	enum rnic_status status;
	struct rnic_peer peer;
	char reason[RNIC_REASON_SIZE];
};

struct rnic_request {
	struct rnic_dev *dev;
	struct rnic_listener *listener; /* NULL once that is destroyed */
	void *conn;                     /* the driver's */
	struct rnic_peer peer;
	struct rnic_event_slot event;
	TAILQ_ENTRY(rnic_request) link;
	TAILQ_ENTRY(rnic_request) listener_link; /* in `unread` while the event is queued */
};

/* Arguments (args.c) */

/*
 * Copy a structure that starts with its size from or to the program. `last` is the last member of
 * its first release. What an older program's structure lacks keeps its value in `*own`.
 */
#define RNIC_SIZE_UP_TO(object, last) (offsetof(typeof(*(object)), last) + sizeof((object)->last))
#define RNIC_COPY_IN(own, given, last) \
	rnic_copy_in(own, sizeof(*(own)), given, RNIC_SIZE_UP_TO(own, last))
#define RNIC_COPY_OUT(given, own, last) \
	rnic_copy_out(given, RNIC_SIZE_UP_TO(own, last), own, sizeof(*(own)))

/* A NULL `given` changes nothing. */
int rnic_copy_in(void *own, size_t own_size, const void *given, size_t least_size);
int rnic_copy_out(void *given, size_t least_size, const void *own, size_t own_size);

int rnic_check_range(const struct rnic_dev *dev, const char *name, uint64_t value, uint64_t least,
		     uint64_t most);
int rnic_check_cap(const struct rnic_dev *dev, enum rnic_cap cap);
int rnic_check_private_data(const struct rnic_dev *dev, const void *data, uint32_t length);
/* As rnic_addr_parse(), with the own address of the device where `text` has none. */
int rnic_read_address(const struct rnic_dev *dev, const char *text, struct rnic_addr *addr);

/* These need `dev->lock`. */
int rnic_check_alive(const struct rnic_dev *dev);
int rnic_check_room(const struct rnic_dev *dev, const char *objects, uint32_t count, uint32_t most);

/* Zeroed and cache-aligned, of the larger size. Logs, and returns NULL, if memory is short. */
void *rnic_object_alloc(size_t driver_size, size_t library_size);

/* The control thread (control.c) */

/* `cpu` is RNIC_AUTO for the CPUs on which the process started. */
int rnic_control_start(struct rnic_dev *dev, uint32_t cpu);
void rnic_control_stop(struct rnic_dev *dev);

/* Takes `dev->lock` ahead of the control thread's next turn, however busy that is. */
void rnic_dev_lock(struct rnic_dev *dev);
void rnic_dev_unlock(struct rnic_dev *dev);

void rnic_cond_init(pthread_cond_t *cond);
/* Returns false once `deadline` has passed. */
bool rnic_cond_wait(pthread_cond_t *cond, pthread_mutex_t *lock, uint64_t deadline);

/* Devices (dev.c, probe.c) */

/* Reserves `dev->info.name`, which is refused if it is in use. The device is not yet listed. */
int rnic_dev_enter(struct rnic_dev *dev);
void rnic_dev_publish(struct rnic_dev *dev);
/* Calls `visit` for each open device, which cannot close meanwhile. */
void rnic_dev_visit(void (*visit)(struct rnic_dev *dev, void *arg), void *arg);
/* Releases all that the library holds for a device which its driver has left or never had. */
void rnic_dev_free(struct rnic_dev *dev);

/* Events (event.c). All but the first two need `dev->events.lock`. */

int rnic_events_init(struct rnic_dev *dev);
void rnic_events_fini(struct rnic_dev *dev);
/* A slot that is queued already moves to the end. */
void rnic_event_post(struct rnic_dev *dev, struct rnic_event_slot *slot, enum rnic_event_type type,
		     void *object);
/* Does nothing to a slot that is not queued. */
void rnic_event_withdraw(struct rnic_dev *dev, struct rnic_event_slot *slot);
/* Describes the slot's event, and withdraws it. */
void rnic_event_take(struct rnic_dev *dev, struct rnic_event_slot *slot, struct rnic_event *event);

/* A QP's state (qp_state.c) */

/* Installs the refusals of a QP that is not connected yet. */
void rnic_qp_start_idle(struct rnic_qp *qp);
/* After the driver has made the QP: a UD QP is connected at once, with no event. */
void rnic_qp_finish_creating(struct rnic_qp *qp);
/* These need `dev->lock`. */
int rnic_qp_begin_connecting(struct rnic_qp *qp, uint32_t timeout_ms);
void rnic_qp_cancel_connecting(struct rnic_qp *qp);
void rnic_qp_begin_closing(struct rnic_qp *qp);
void rnic_qp_withdraw_events(struct rnic_qp *qp);

/* Room in CQs (cq.c). These need `dev->lock`. */

int rnic_cq_attach(const struct rnic_qp *qp);
void rnic_cq_detach(const struct rnic_qp *qp);

/* Each destroys an object that nothing uses, with `dev->lock` held. */

int rnic_qp_release(struct rnic_qp *qp, uint64_t drain_deadline);
void rnic_cq_release(struct rnic_cq *cq);
void rnic_srq_release(struct rnic_srq *srq);
void rnic_ah_release(struct rnic_ah *ah);
int rnic_region_release(struct rnic_region *region, bool force);
void rnic_pd_release(struct rnic_pd *pd);
void rnic_listener_release(struct rnic_listener *listener);
void rnic_request_release(struct rnic_request *request);
void rnic_request_reject(struct rnic_request *request, const void *private_data, uint32_t length);

#endif
