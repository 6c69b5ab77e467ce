/* SPDX-License-Identifier: BSD-3-Clause
 * What the verbs layer promises beyond what public programs and suites try.
 */

#include <poll.h>
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"
#include "verbs_pair.h"

#define EXCHANGES 100000
/* More than a lock has seats for favourites. */
#define THREADS 10

static void
the_first_request_left_is_named(void **state __attribute__((unused)))
{
	struct ibv_send_wr wrs[PAIR_DEPTH + 4], *bad = NULL;
	struct pair *p = pair_connect(0);

	/* The peer has no receives, so none of them can finish. */
	for (int i = 0; i < PAIR_DEPTH + 4; i++)
		wrs[i] = (struct ibv_send_wr){i, i < PAIR_DEPTH + 3 ? &wrs[i + 1] : NULL,
					      .opcode = IBV_WR_SEND};
	assert_int_equal(ibv_post_send(p->end[0].qp, wrs, &bad), ENOMEM);
	assert_ptr_equal(bad, &wrs[PAIR_DEPTH]);
	wrs[0].opcode = IBV_WR_TSO;
	assert_int_equal(ibv_post_send(p->end[0].qp, wrs, &bad), EOPNOTSUPP);
	assert_ptr_equal(bad, wrs);
	pair_close(p);
}

/* Three signalled requests, numbered from 1: empty WRITEs, but for the one that `spoil` adds. */
static int
post_batch(struct end *end, uint64_t spoilt, void (*spoil)(struct ibv_qp_ex *qp))
{
	struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(end->qp);

	ibv_wr_start(qp);
	qp->wr_flags = IBV_SEND_SIGNALED;
	for (qp->wr_id = 1; qp->wr_id <= 3; qp->wr_id++) {
		if (qp->wr_id == spoilt)
			spoil(qp);
		else
			ibv_wr_rdma_write(qp, 0, 0);
	}
	return ibv_wr_complete(qp);
}

static void
add_short_atomic(struct ibv_qp_ex *qp)
{
	ibv_wr_atomic_fetch_add(qp, 0, 0, 1);
	ibv_wr_set_sge(qp, 0, 0, 4);
}

static void
add_unknown_invalidation(struct ibv_qp_ex *qp)
{
	ibv_wr_local_inv(qp, 0);
}

static void
a_batch_is_posted_whole_or_not_at_all(void **state __attribute__((unused)))
{
	struct pair *p = pair_connect(0);
	struct end *end = &p->end[0];
	struct ibv_wc wc;

	assert_int_equal(post_batch(end, 3, add_short_atomic), EINVAL);
	assert_int_equal(post_batch(end, 1, add_unknown_invalidation), EINVAL);
	assert_int_equal(end_recv(&p->end[1], 0) || end_send(end, 42, IBV_SEND_SIGNALED), 0);
	assert_true(end_wait(end, &wc));
	assert_int_equal(wc.wr_id, 42);

	assert_int_equal(post_batch(end, 2, add_unknown_invalidation), 0);
	for (uint64_t id = 1; id <= 3; id++) {
		assert_true(end_wait(end, &wc));
		assert_int_equal(wc.wr_id, id);
		if (id > 1)
			assert_int_equal(wc.status,
					 id == 2 ? IBV_WC_LOC_QP_OP_ERR : IBV_WC_WR_FLUSH_ERR);
	}
	pair_close(p);
}

static void
a_wide_psn_is_cut_to_24_bits(void **state __attribute__((unused)))
{
	struct pair *p = pair_connect(0x1fffffe);
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	assert_int_equal(ibv_query_qp(p->end[0].qp, &attr, IBV_QP_SQ_PSN, &init), 0);
	assert_int_equal(attr.sq_psn, 0xfffffe);
	assert_true(pair_exchange(p));
	pair_close(p);
}

static void
a_qp_in_error_flushes_what_is_posted_later(void **state __attribute__((unused)))
{
	struct pair *p = pair_connect(0);
	struct end *end = &p->end[0];
	struct ibv_wc wc;

	assert_int_equal(end_recv(end, 1), 0);
	assert_int_equal(ibv_modify_qp(end->qp, &(struct ibv_qp_attr){IBV_QPS_ERR}, IBV_QP_STATE),
			 0);
	assert_int_equal(end_recv(end, 2), 0);
	assert_int_equal(end_send(end, 3, 0), 0);
	for (uint64_t id = 1; id <= 3; id++) {
		assert_true(end_wait(end, &wc));
		assert_int_equal(wc.wr_id, id);
		assert_int_equal(wc.status, IBV_WC_WR_FLUSH_ERR);
	}
	assert_int_equal(ibv_poll_cq(end->cq, 1, &wc), 0);
	pair_close(p);
}

static void
a_broken_key_is_an_event_at_the_target(void **state __attribute__((unused)))
{
	struct pair *p = pair_connect(0);
	struct ibv_sge sge = {(uintptr_t)&p->end[0].inbox, 8, p->mr->lkey};
	struct ibv_send_wr *bad, wr = {.sg_list = &sge,
				       1,
				       IBV_WR_RDMA_WRITE,
				       .wr.rdma = {(uintptr_t)&p->end[1].inbox, p->mr->rkey + 1}};
	struct ibv_async_event event;
	struct ibv_wc wc;

	assert_int_equal(ibv_post_send(p->end[0].qp, &wr, &bad), 0);
	assert_true(end_wait(&p->end[0], &wc));
	assert_int_equal(wc.status, IBV_WC_REM_ACCESS_ERR);
	assert_int_equal(poll(&(struct pollfd){p->context->async_fd, POLLIN}, 1, PAIR_TIMEOUT_MS),
			 1);
	assert_int_equal(ibv_get_async_event(p->context, &event), 0);
	assert_int_equal(event.event_type, IBV_EVENT_QP_ACCESS_ERR);
	assert_ptr_equal(event.element.qp, p->end[1].qp);
	ibv_ack_async_event(&event);
	pair_close(p);
}

static void *
echo(void *end)
{
	struct ibv_wc wc;

	for (int i = 0; i < EXCHANGES; i++)
		if (!end_wait(end, &wc) || wc.status || end_recv(end, 0) ||
		    end_send(end, wc.wr_id, 0))
			return NULL;
	return end;
}

/* end_wait() arms, polls once more and sleeps, so a lost wake-up runs into its deadline. */
static void
no_wake_up_is_lost(void **state __attribute__((unused)))
{
	struct pair *p = pair_connect(0);
	pthread_t thread;
	void *result;

	assert_int_equal(end_recv(&p->end[0], 0) || end_recv(&p->end[1], 0), 0);
	assert_int_equal(pthread_create(&thread, NULL, echo, &p->end[1]), 0);
	assert_int_equal(end_send(&p->end[0], 0, 0), 0);
	assert_non_null(echo(&p->end[0]));
	pthread_join(thread, &result);
	assert_non_null(result);
	pair_close(p);
}

/* As perftest does with events: no poll comes between the arming and the wait. */
static void
waiting_alone_brings_the_event_and_keeps_the_order(void **state __attribute__((unused)))
{
	struct pair *p = pair_connect(0);
	struct end *end = &p->end[1];
	struct ibv_wc wc[3];
	struct ibv_cq *cq;
	void *context;

	alarm(PAIR_TIMEOUT_MS / 1000);
	assert_int_equal(end_recv(end, 1) || end_recv(end, 2) || ibv_req_notify_cq(end->cq, true),
			 0);
	assert_int_equal(end_send(&p->end[0], 0, 0) || end_send(&p->end[0], 0, IBV_SEND_SOLICITED),
			 0);
	assert_int_equal(ibv_get_cq_event(end->channel, &cq, &context), 0);
	ibv_ack_cq_events(cq, 1);
	assert_int_equal(ibv_poll_cq(cq, 3, wc), 2);
	assert_true(wc[0].wr_id == 1 && wc[1].wr_id == 2);
	assert_int_equal(poll(&(struct pollfd){end->channel->fd, POLLIN}, 1, 0), 0);
	assert_int_equal(ibv_destroy_cq(cq), EBUSY);
	alarm(0);
	pair_close(p);
}

struct crowd {
	struct pair *pair;
	unsigned int next, completed;
	unsigned char seen[EXCHANGES];
};

static void *
post_and_poll(void *arg)
{
	struct crowd *crowd = arg;
	struct end *end = &crowd->pair->end[0];
	struct ibv_send_wr *bad,
		wr = {.opcode = IBV_WR_RDMA_WRITE, .send_flags = IBV_SEND_SIGNALED};
	time_t deadline = time(NULL) + PAIR_TIMEOUT_MS / 1000;
	struct ibv_wc wc;

	wr.wr_id = __atomic_fetch_add(&crowd->next, 1, __ATOMIC_RELAXED);
	while (__atomic_load_n(&crowd->completed, __ATOMIC_RELAXED) < EXCHANGES &&
	       time(NULL) < deadline) {
		if (wr.wr_id < EXCHANGES && ibv_post_send(end->qp, &wr, &bad) == 0)
			wr.wr_id = __atomic_fetch_add(&crowd->next, 1, __ATOMIC_RELAXED);
		if (ibv_poll_cq(end->cq, 1, &wc) == 1) {
			crowd->seen[wc.wr_id] += wc.status == IBV_WC_SUCCESS;
			__atomic_fetch_add(&crowd->completed, 1, __ATOMIC_RELAXED);
		}
		ibv_poll_cq(crowd->pair->end[1].cq, 1, &wc);
	}
	return NULL;
}

static void
threads_may_share_a_qp_and_a_cq(void **state __attribute__((unused)))
{
	static struct crowd crowd;
	pthread_t threads[THREADS];

	crowd.pair = pair_connect(0);
	for (int i = 0; i < THREADS; i++)
		assert_int_equal(pthread_create(&threads[i], NULL, post_and_poll, &crowd), 0);
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	for (int i = 0; i < EXCHANGES; i++)
		assert_int_equal(crowd.seen[i], 1);
	pair_close(crowd.pair);
}

/*
 * The SEND wakes the channel from inside the library, where write() could be cancelled. This has a
 * frame of its own because ASan does not clear the guards of a frame that is cancelled.
 */
static __attribute__((noinline)) void
post_and_wake(struct crowd *crowd)
{
	struct end *ends = crowd->pair->end;
	struct ibv_wc wc;

	ibv_req_notify_cq(ends[1].cq, false);
	end_recv(&ends[1], 0);
	end_send(&ends[0], 0, IBV_SEND_SIGNALED);
	ibv_poll_cq(ends[0].cq, 1, &wc);
	if (ibv_poll_cq(ends[1].cq, 1, &wc) == 1)
		__atomic_fetch_add(&crowd->completed, 1, __ATOMIC_RELAXED);
}

static void *
post_until_cancelled(void *crowd)
{
	for (;; pthread_testcancel())
		post_and_wake(crowd);
	return NULL;
}

static void
a_cancelled_thread_leaves_no_lock_held(void **state __attribute__((unused)))
{
	static struct crowd crowd;
	time_t deadline = time(NULL) + PAIR_TIMEOUT_MS / 1000;
	pthread_t thread;

	crowd.pair = pair_connect(0);
	assert_int_equal(pthread_create(&thread, NULL, post_until_cancelled, &crowd), 0);
	while (__atomic_load_n(&crowd.completed, __ATOMIC_RELAXED) < 1000) {
		assert_true(time(NULL) < deadline);
		sched_yield();
	}
	assert_int_equal(pthread_cancel(thread) || pthread_join(thread, NULL), 0);
	alarm(PAIR_TIMEOUT_MS / 1000);
	pair_close(crowd.pair);
	alarm(0);
}

static void
both_processes_work_after_a_fork(void **state __attribute__((unused)))
{
	struct pair *p = pair_connect(0);
	int status;

	if (fork() == 0) {
		bool refused = end_send(&p->end[0], 0, 0) == ENODEV;
		bool works = pair_exchange(pair_connect(0));

		pair_close(p);
		_exit(!(refused && works));
	}
	assert_true(pair_exchange(p));
	wait(&status);
	assert_int_equal(status, 0);
	assert_true(pair_exchange(p));
	pair_close(p);
}

static void *
read_affinity(void *cpus)
{
	sched_getaffinity(0, sizeof(cpu_set_t), cpus);
	return NULL;
}

static bool
leaves_affinity_and_signals_alone(void)
{
	cpu_set_t before, after, of_thread;
	sigset_t blocked;
	pthread_t thread;

	read_affinity(&before);
	if (!pair_exchange(pair_connect(0)))
		return false;
	read_affinity(&after);
	pthread_create(&thread, NULL, read_affinity, &of_thread);
	pthread_join(thread, NULL);
	pthread_sigmask(SIG_BLOCK, NULL, &blocked);
	return CPU_EQUAL(&before, &after) && CPU_EQUAL(&before, &of_thread) &&
	       !sigismember(&blocked, SIGINT);
}

/* The RoCE link, looped on a ring, is a device that starts the EAL. */
static void
affinity_and_signals_are_left_alone(void **state __attribute__((unused)))
{
	int status;

	assert_true(leaves_affinity_and_signals_alone());
	if (fork() == 0) {
		setenv("RNIC_DEVICE", "rnic_soft0,link=roce,ethdev=net_ring0,ip=192.0.2.1/24",
		       true);
		setenv("RNIC_EAL", "--vdev net_ring0", true);
		_exit(!leaves_affinity_and_signals_alone());
	}
	wait(&status);
	assert_int_equal(status, 0);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_first_request_left_is_named),
		cmocka_unit_test(a_batch_is_posted_whole_or_not_at_all),
		cmocka_unit_test(a_wide_psn_is_cut_to_24_bits),
		cmocka_unit_test(a_qp_in_error_flushes_what_is_posted_later),
		cmocka_unit_test(a_broken_key_is_an_event_at_the_target),
		cmocka_unit_test(no_wake_up_is_lost),
		cmocka_unit_test(waiting_alone_brings_the_event_and_keeps_the_order),
		cmocka_unit_test(threads_may_share_a_qp_and_a_cq),
		cmocka_unit_test(both_processes_work_after_a_fork),
		cmocka_unit_test(affinity_and_signals_are_left_alone),
		/* Last, since the process has no favourites after it. */
		cmocka_unit_test(a_cancelled_thread_leaves_no_lock_held),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
