/* SPDX-License-Identifier: BSD-3-Clause
 * What the library does for every driver: checks, states, CQ room and events.
 */

#include <poll.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/addr.h"
#include "check.h"
#include "mock_driver.h"
#include "needs_madvise.h"

static struct rnic_dev *dev;
static struct mock_dev *mock;
static struct rnic_pd *pd;
static struct rnic_cq *cq;

static int
open_device(void **state __rte_unused)
{
	if (rnic_dev_probe("rnic_mock0", &dev) < 0)
		return -1;
	mock = (struct mock_dev *)dev;
	return rnic_pd_create(dev, &pd) ?: rnic_cq_create(dev, NULL, &cq);
}

/* Every test leaves its objects for rnic_dev_close() to destroy. */
static int
close_device(void **state __rte_unused)
{
	rnic_dev_close(dev);
	return mock_live_objects;
}

static struct rnic_qp *
new_qp(void)
{
	struct rnic_qp_conf conf = rnic_qp_defaults(cq);
	struct rnic_qp *qp;

	assert_int_equal(rnic_qp_create(pd, &conf, &qp), 0);
	return qp;
}

static int
report_request(struct rnic_listener *listener, const struct rnic_peer *peer)
{
	int ret;

	pthread_mutex_lock(&dev->lock);
	ret = rnic_report_request(listener, NULL, peer);
	pthread_mutex_unlock(&dev->lock);
	return ret;
}

static bool
event_fd_readable(void)
{
	return poll(&(struct pollfd){rnic_event_fd(dev), POLLIN}, 1, 0) == 1;
}

static void
sizes_are_granted_in_full_or_refused(void **state __rte_unused)
{
	struct rnic_qp_conf conf = rnic_qp_defaults(cq);
	struct rnic_qp_info info = {sizeof(info)};
	struct rnic_qp *qp;

	assert_int_equal(rnic_qp_info(new_qp(), &info), 0);
	assert_int_equal(info.max_inline, 32);
	conf.send_depth = MOCK_MAX_DEPTH + 1;
	assert_fails(rnic_qp_create(pd, &conf, &qp), EINVAL, "send_depth is 1025");
	conf = rnic_qp_defaults(cq);
	conf.type = RNIC_QP_UD;
	assert_fails(rnic_qp_create(pd, &conf, &qp), EOPNOTSUPP, rnic_cap_name(RNIC_CAP_UD));
	conf.size = 0;
	assert_fails(rnic_qp_create(pd, &conf, &qp), EINVAL, "`size` is 0");
}

static void
a_newer_programs_structure_is_filled_as_far_as_we_know(void **state __rte_unused)
{
	struct {
		struct rnic_dev_info info;
		uint64_t added;
	} newer = {{sizeof(newer)}, 77};

	assert_int_equal(rnic_dev_info(dev, &newer.info), 0);
	assert_int_equal(newer.info.size, sizeof(newer.info));
	assert_string_equal(newer.info.driver, "mock");
	assert_int_equal(newer.added, 77);
}

static void
a_cq_refuses_the_qp_that_could_overrun_it(void **state __rte_unused)
{
	struct rnic_qp_conf conf = rnic_qp_defaults(cq);
	struct rnic_qp *last = NULL, *qp;

	for (int i = 0; i < 4; i++)
		last = new_qp();
	assert_fails(rnic_qp_create(pd, &conf, &qp), ENOSPC, "needs 256 entries");
	assert_int_equal(rnic_qp_destroy(last), 0);
	mock->next_error = -EIO;
	assert_int_equal(rnic_qp_create(pd, &conf, &qp), -EIO);
	assert_int_equal(rnic_qp_create(pd, &conf, &qp), 0);
	assert_fails(rnic_cq_destroy(cq), EBUSY, "still uses");
	assert_fails(rnic_pd_destroy(pd), EBUSY, "still holds 4");
}

static void
an_srq_takes_room_in_a_cq_once(void **state __rte_unused)
{
	struct rnic_qp_conf conf = rnic_qp_defaults(cq);
	struct rnic_recv_wr wr = {0};
	struct rnic_qp *qps[5];

	assert_int_equal(rnic_srq_create(pd, NULL, &conf.srq), 0);
	for (int i = 0; i < 4; i++)
		assert_int_equal(rnic_qp_create(pd, &conf, &qps[i]), 0);
	assert_int_equal(rnic_qp_create(pd, &conf, &qps[4]), -ENOSPC);
	assert_int_equal(rnic_recv_burst(qps[0], &wr, 1), 0);
	assert_int_equal(errno, EINVAL);
	assert_contains(rnic_recv_wr_explain(qps[0], &wr), "SRQ");
	assert_int_equal(rnic_srq_destroy(conf.srq), -EBUSY);
	for (int i = 0; i < 4; i++)
		assert_int_equal(rnic_qp_destroy(qps[i]), 0);
	assert_int_equal(cq->reserved, 0);
}

static void
memory_must_have_the_rights_that_it_grants(void **state __rte_unused)
{
	size_t page = getpagesize();
	char *pages = mmap(NULL, page, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	const struct rnic_mr *mr;

	needs_madvise();
	assert_fails(rnic_mr_reg(pd, pages, 1, RNIC_ACCESS_REMOTE_WRITE, &mr), EFAULT, "writable");
	munmap(pages, page);
}

static void
memory_must_be_mapped(void **state __rte_unused)
{
	size_t page = getpagesize();
	char *pages = mmap(NULL, 3 * page, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	const struct rnic_mr *mr;

	assert_fails(rnic_mr_reg(pd, pages, 0, 0, &mr), EINVAL, "length is 0");
	assert_int_equal(rnic_mr_reg(pd, pages + 1, 3 * page - 1, RNIC_ACCESS_REMOTE_READ, &mr), 0);
	mock->next_error = -EBUSY;
	assert_int_equal(rnic_mr_dereg(mr), -EBUSY);
	assert_int_equal(rnic_mr_dereg(mr), 0);
	munmap(pages + page, page);
	assert_fails(rnic_mr_reg(pd, pages, 3 * page, 0, &mr), EFAULT, "not all mapped");
	munmap(pages, 3 * page);
}

static void
bursts_follow_the_state(void **state __rte_unused)
{
	struct rnic_recv_wr recv = {0};
	struct rnic_qp *qp = new_qp();
	struct rnic_wr wr = {0};

	assert_int_equal(rnic_recv_burst(qp, &recv, 1), 1);
	assert_int_equal(rnic_connect(qp, ":7000", NULL), 0);
	assert_int_equal(rnic_send_burst(qp, &wr, 1), 0);
	assert_int_equal(errno, ENOTCONN);
	assert_fails(rnic_connect(qp, ":7000", NULL), EISCONN, "one connection");
	rnic_report_established(qp, NULL);
	assert_int_equal(rnic_send_burst(qp, &wr, 1), 1);
	assert_int_equal(rnic_disconnect(qp), 0);
	assert_int_equal(rnic_send_burst(qp, &wr, 1) + rnic_recv_burst(qp, &recv, 1), 0);
	assert_int_equal(rnic_qp_drain(qp), 0);
	assert_int_equal(rnic_qp_state(qp), RNIC_QP_CLOSED);
	assert_int_equal(mock->disconnects, 1);
}

static void
a_connect_that_fails_at_once_leaves_the_qp_idle(void **state __rte_unused)
{
	struct rnic_qp *qp = new_qp();

	assert_fails(rnic_connect(qp, "192.0.2.1", NULL), EINVAL, "no port");
	assert_fails(rnic_connect(qp, "[2001:db8::1]:1", NULL), EOPNOTSUPP, "lacks");
	mock->next_error = -ENETUNREACH;
	assert_int_equal(rnic_connect(qp, "192.0.2.1:1", NULL), -ENETUNREACH);
	assert_int_equal(rnic_qp_state(qp), RNIC_QP_IDLE);
	assert_int_equal(rnic_wait_connected(qp, NULL), -ENOTCONN);
}

static void
a_qp_closes_once_and_keeps_its_events_in_order(void **state __rte_unused)
{
	struct rnic_closure why = {RNIC_EVENT_QP_ERROR, -EACCES, RNIC_STATUS_REMOTE_ACCESS};
	struct rnic_qp *other = new_qp(), *qp = new_qp();
	struct rnic_event event;

	assert_false(event_fd_readable());
	rnic_report_established(other, NULL);
	rnic_report_established(qp,
				&(struct rnic_peer){.private_data_len = 2, .private_data = "hi"});
	assert_true(rnic_report_closed(qp, &why, "key %d", 5));
	assert_false(rnic_report_closed(qp, &why, "again"));
	assert_int_equal(rnic_wait_connected(qp, &event), 0);
	assert_memory_equal(event.private_data, "hi", event.private_data_len);
	assert_int_equal(rnic_qp_event_get(qp, &event, 0), 0);
	assert_int_equal(event.status, RNIC_STATUS_REMOTE_ACCESS);
	assert_string_equal(event.reason, "key 5");
	assert_int_equal(rnic_qp_event_get(qp, &event, 1), -ETIMEDOUT);
	assert_true(event_fd_readable());
	assert_int_equal(rnic_qp_destroy(other), 0);
	assert_false(event_fd_readable());
}

static void
accept_mirrors_the_peers_read_depths(void **state __rte_unused)
{
	struct rnic_listener *listener;
	struct rnic_qp *qp = new_qp();
	struct rnic_event event;
	struct rnic_wr wr = {.opcode = RNIC_OP_READ};

	assert_int_equal(rnic_listen(dev, ":1", NULL, &listener), 0);
	assert_int_equal(report_request(listener, &(struct rnic_peer){.initiator_depth = 100}), 0);
	assert_int_equal(rnic_event_get(dev, &event, 0), 0);
	assert_int_equal(rnic_accept(event.request, qp, NULL), 0);
	assert_int_equal(mock->param.initiator_depth, 0);
	assert_int_equal(mock->param.responder_depth, MOCK_MAX_READ_DEPTH);
	assert_null(rnic_wr_explain(qp, &wr));
	rnic_report_established(qp, NULL);
	assert_contains(rnic_wr_explain(qp, &wr), "initiator depth is 0");
}

static void
default_initiator_depth_suits_a_like_device(void **state __rte_unused)
{
	dev->info.max_responder_depth = 2;
	assert_int_equal(rnic_connect(new_qp(), "192.0.2.2:1", NULL), 0);
	assert_int_equal(mock->param.initiator_depth, 2);
}

static void
every_request_gets_one_answer(void **state __rte_unused)
{
	struct rnic_listen_conf conf = {sizeof(conf), 3};
	struct rnic_conn_param param = rnic_conn_defaults();
	struct rnic_listener *listener;
	struct rnic_peer peer = {0};
	struct rnic_event event;

	assert_int_equal(rnic_listen(dev, " :1\r\n", &conf, &listener), 0);
	assert_string_equal(RNIC_ADDR_TEXT(&listener->addr), "127.0.0.1:1");
	for (int i = 0; i < 3; i++)
		assert_int_equal(report_request(listener, &peer), 0);
	assert_int_equal(report_request(listener, &peer), -ENOSPC);
	assert_int_equal(rnic_listener_event_get(listener, &event, 0), 0);
	rnic_listener_destroy(listener);
	assert_int_equal(mock->rejects, 2);
	assert_false(event_fd_readable());
	param.private_data = &peer;
	param.private_data_len = MOCK_MAX_PRIVATE_DATA + 1;
	assert_fails(rnic_accept(event.request, new_qp(), &param), EINVAL, "private data");
	assert_int_equal(mock->rejects, 3);
}

static void
a_failed_device_closes_its_qps_and_refuses_new_ones(void **state __rte_unused)
{
	struct rnic_qp *qp = new_qp();
	struct rnic_event event;
	struct rnic_cq *another;
	struct rnic_srq *srq;

	dev->info.caps |= RNIC_CAP_SRQ_LIMIT;
	assert_int_equal(rnic_srq_create(pd, NULL, &srq), 0);
	pthread_mutex_lock(&dev->lock);
	rnic_report_fatal(dev, "on fire");
	pthread_mutex_unlock(&dev->lock);
	assert_int_equal(rnic_qp_event_get(qp, &event, 0), 0);
	assert_int_equal(event.status, RNIC_STATUS_FATAL);
	assert_int_equal(rnic_event_get(dev, &event, 0), 0);
	assert_int_equal(event.type, RNIC_EVENT_DEVICE_FATAL);
	assert_fails(rnic_event_get(dev, &event, RNIC_FOREVER), ENODEV, "on fire");
	assert_fails(rnic_cq_create(dev, NULL, &another), ENODEV, "on fire");
	assert_fails(rnic_srq_arm(srq, 1), ENODEV, "on fire");
}

static void
a_flapping_link_ends_on_its_last_state(void **state __rte_unused)
{
	struct rnic_event event;

	pthread_mutex_lock(&dev->lock);
	for (int i = 0; i < 5; i++)
		rnic_report_link(dev, i % 2 == 0, 0);
	pthread_mutex_unlock(&dev->lock);
	assert_int_equal(rnic_event_get(dev, &event, 0), 0);
	assert_int_equal(event.type, RNIC_EVENT_LINK_DOWN);
	assert_int_equal(rnic_event_get(dev, &event, 0), 0);
	assert_int_equal(event.type, RNIC_EVENT_LINK_UP);
	assert_int_equal(rnic_event_get(dev, &event, 0), -ETIMEDOUT);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, open_device, close_device)

int
main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(sizes_are_granted_in_full_or_refused),
		TEST(a_newer_programs_structure_is_filled_as_far_as_we_know),
		TEST(a_cq_refuses_the_qp_that_could_overrun_it),
		TEST(an_srq_takes_room_in_a_cq_once),
		TEST(memory_must_have_the_rights_that_it_grants),
		TEST(memory_must_be_mapped),
		TEST(bursts_follow_the_state),
		TEST(a_connect_that_fails_at_once_leaves_the_qp_idle),
		TEST(a_qp_closes_once_and_keeps_its_events_in_order),
		TEST(accept_mirrors_the_peers_read_depths),
		TEST(default_initiator_depth_suits_a_like_device),
		TEST(every_request_gets_one_answer),
		TEST(a_failed_device_closes_its_qps_and_refuses_new_ones),
		TEST(a_flapping_link_ends_on_its_last_state),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
