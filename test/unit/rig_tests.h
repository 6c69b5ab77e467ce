/* SPDX-License-Identifier: BSD-3-Clause
 * What every PMD must stand: invalid requests, corrupt CQEs, a ring of nonsense, and QPs that are
 * destroyed while their CQEs wait. These are cmocka tests, whose state is a rig's name.
 */

#ifndef RIG_TESTS_H
#define RIG_TESTS_H

void bursts_refuse_what_is_explained(void **state);
void sound_cqes_close_nothing(void **state);
void corrupt_cqes_complete_each_request_once(void **state);
void a_ring_of_nonsense_completes_each_request_once(void **state);
void destroyed_qps_leave_nothing_behind(void **state);
void a_destroyed_qp_hides_no_stray_cqe(void **state);

#define RIG_TEST(rig, test)                                       \
	{                                                         \
#test " on " rig, test, NULL, NULL, (void *)(rig) \
	}
#define RIG_TESTS(rig)                                                                           \
	RIG_TEST(rig, bursts_refuse_what_is_explained), RIG_TEST(rig, sound_cqes_close_nothing), \
		RIG_TEST(rig, corrupt_cqes_complete_each_request_once),                          \
		RIG_TEST(rig, a_ring_of_nonsense_completes_each_request_once),                   \
		RIG_TEST(rig, destroyed_qps_leave_nothing_behind),                               \
		RIG_TEST(rig, a_destroyed_qp_hides_no_stray_cqe)

#endif
