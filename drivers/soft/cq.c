/* SPDX-License-Identifier: BSD-3-Clause
 * CQs, and the polls that the fast path leaves out.
 */

#include "core.h"

static void
wake(struct eng_cq *eng)
{
	rnic_report_cq_wakeup(&container_of(eng, struct soft_cq, eng)->cq);
}

int
soft_cq_create(struct rnic_cq *handle)
{
	const struct soft_link *link = soft_dev(handle->dev)->link;
	struct soft_cq *cq = soft_cq(handle);
	int ret = eng_cq_init(&cq->eng, handle->depth);

	if (ret < 0)
		return ret;
	cq->eng.wake = wake;
	cq->wakeup.fd = -1;
	eng_worker_init(&cq->worker);
	cq->worker.now = rnic_now_ns();
	ret = link->cq_init(cq);
	if (ret == 0 && (ret = soft_progress_add(cq)) < 0)
		link->cq_fini(cq);
	if (ret < 0)
		eng_cq_fini(&cq->eng);
	return ret;
}

void
soft_cq_destroy(struct rnic_cq *handle)
{
	struct soft_cq *cq = soft_cq(handle);

	soft_progress_remove(cq);
	soft_dev(handle->dev)->link->cq_fini(cq);
	eng_cq_fini(&cq->eng);
}

void
soft_cq_update_special(struct soft_cq *cq)
{
	cq->special = cq->eng.armed || !LIST_EMPTY(&cq->homes);
}

/* With progress=manual, nobody has been watching. */
static void
have_watched(struct soft_cq *cq)
{
	if (!cq->adopted && !__atomic_load_n(&cq->is_watched, __ATOMIC_RELAXED))
		soft_cq_kick(cq);
}

int
soft_cq_arm(struct rnic_cq *handle, bool solicited_only)
{
	struct soft_cq *cq = soft_cq(handle);
	uint8_t wanted = solicited_only ? ENG_ARM_SOLICITED : ENG_ARM_ANY;

	soft_enter(cq);
	__atomic_store_n(&cq->eng.armed, RTE_MAX(cq->eng.armed, wanted), __ATOMIC_RELAXED);
	cq->about_to_sleep = true;
	soft_cq_update_special(cq);
	soft_visit_homes(cq, have_watched);
	soft_leave(cq);
	return 0;
}

static void
make_progress(struct soft_cq *cq)
{
	if (cq->adopted)
		soft_take_back(cq);
	__atomic_store_n(&cq->polled, true, __ATOMIC_RELAXED);
	soft_dev(cq->cq.dev)->link->progress(cq);
	if (eng_worker_has_work(&cq->worker))
		eng_worker_run(&cq->worker);
}

/*
 * A sleeper is woken by way of the control thread, which takes far longer than a peer does to
 * reply. So the last poll before a sleep waits a little, as long as that tends to pay.
 */
static uint16_t
linger(struct soft_cq *cq, struct rnic_wc *wc, uint16_t n)
{
	uint64_t deadline;
	uint16_t got;

	if (!soft_linger_is_due(&cq->linger))
		return 0;
	deadline = rnic_now_ns() + SOFT_LINGER_NS;
	do {
		soft_visit_homes(cq, make_progress);
		got = eng_cq_poll(&cq->eng, wc, n);
	} while (got == 0 && rnic_now_ns() < deadline);
	soft_linger_ended(&cq->linger, got > 0);
	return got;
}

uint16_t
soft_poll_special(struct soft_cq *cq, struct rnic_wc *wc, uint16_t n)
{
	uint16_t got;

	if (!cq->eng.armed) {
		soft_cq_update_special(cq);
		eng_cq_open(&cq->eng, wc, n);
		soft_visit_homes(cq, make_progress);
		return eng_cq_close(&cq->eng, wc);
	}
	got = eng_cq_poll(&cq->eng, wc, n);
	soft_visit_homes(cq, make_progress);
	got += eng_cq_poll(&cq->eng, wc + got, n - got);
	if (got == 0 && n > 0 && cq->about_to_sleep)
		got = linger(cq, wc, n);
	/* The owner will now sleep, and its wake-up should not have to wait for the tick. */
	if (got == 0 && cq->about_to_sleep) {
		cq->about_to_sleep = false;
		soft_visit_homes(cq, soft_give_up);
	}
	return got;
}
