/* SPDX-License-Identifier: BSD-3-Clause
 * What a program that polls on a WRITE's last byte can see, checked after every instruction.
 */

#include <signal.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"
#include "engine/shm/copy.h"

#define MAX_LENGTH 72
#define NO_TRACING 77

typedef void copy_fn(void *to, const void *from, size_t length);

static void
copy_under_trace(copy_fn *copy, uint8_t *to, const uint8_t *from, size_t length)
{
	if (ptrace(PTRACE_TRACEME, 0, NULL, NULL) < 0)
		_exit(NO_TRACING);
	raise(SIGSTOP);
	copy(to, from, length);
	raise(SIGSTOP);
	_exit(0);
}

/* Takes the message whenever its last byte is there, as a mailbox's reader does. */
static unsigned int
count_arrivals(copy_fn *copy, uint8_t *mailbox, const uint8_t *message, size_t length)
{
	unsigned int arrivals = 0;
	pid_t child = fork();
	int status;

	assert_true(child >= 0);
	if (child == 0)
		copy_under_trace(copy, mailbox, message, length);
	assert_int_equal(waitpid(child, &status, 0), child);
	if (WIFEXITED(status)) {
		print_message("# ptrace(2) is not allowed here\n");
		skip();
	}
	do {
		assert_int_equal(ptrace(PTRACE_SINGLESTEP, child, NULL, NULL), 0);
		assert_int_equal(waitpid(child, &status, 0), child);
		if (mailbox[length - 1]) {
			assert_memory_equal(mailbox, message, length);
			memset(mailbox, 0, length);
			arrivals++;
		}
	} while (WIFSTOPPED(status) && WSTOPSIG(status) == SIGTRAP);
	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
	return arrivals;
}

static void
check_lengths(copy_fn *copy)
{
	static const size_t lengths[] = {1, 2, 3, 4, 7, 8, 9, 16, 17, 32, 33, MAX_LENGTH};
	static const uint8_t zeros[MAX_LENGTH];
	uint8_t *mailbox =
		mmap(NULL, MAX_LENGTH, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	uint8_t message[MAX_LENGTH];

	assert_ptr_not_equal(mailbox, MAP_FAILED);
	memset(message, 0xa5, sizeof(message));
	/* Binds the C library's functions, which would take thousands of steps in each child. */
	copy(mailbox, message, MAX_LENGTH);
	raise(0);
	memset(mailbox, 0, MAX_LENGTH);
	for (size_t i = 0; i < RTE_DIM(lengths); i++) {
		assert_int_equal(count_arrivals(copy, mailbox, message, lengths[i]), 1);
		assert_memory_equal(mailbox, zeros, MAX_LENGTH);
	}
	munmap(mailbox, MAX_LENGTH);
}

static void
a_write_through_a_window_lands_whole_and_once(void **state __rte_unused)
{
	check_lengths(shm_copy);
}

static void
a_write_by_the_responder_lands_whole_and_once(void **state __rte_unused)
{
	check_lengths(eng_place);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_write_through_a_window_lands_whole_and_once),
		cmocka_unit_test(a_write_by_the_responder_lands_whole_and_once),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
