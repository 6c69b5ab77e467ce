/* SPDX-License-Identifier: BSD-3-Clause
 * The floor under any message between two cores: two processes that answer each other through one
 * cache line each way. Prints the mean one-way time in nanoseconds.
 */

#include <err.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "pin.h"

#define DURATION_NS (100 * RNIC_NS_PER_MS)
#define BATCH       1000
#define STOP        UINT64_MAX
#define GIVE_UP_S   30

struct line {
	_Alignas(128) uint64_t turn;
};

static void
answer(const struct line *ping, struct line *pong)
{
	for (uint64_t last = 0; last != STOP;) {
		uint64_t turn = __atomic_load_n(&ping->turn, __ATOMIC_ACQUIRE);

		if (turn != last)
			__atomic_store_n(&pong->turn, last = turn, __ATOMIC_RELEASE);
	}
}

static void
exchange(struct line *ping, const struct line *pong, uint64_t turn)
{
	__atomic_store_n(&ping->turn, turn, __ATOMIC_RELEASE);
	while (__atomic_load_n(&pong->turn, __ATOMIC_ACQUIRE) != turn)
		;
}

int
main(void)
{
	struct line *lines = mmap(NULL, 2 * sizeof(*lines), PROT_READ | PROT_WRITE,
				  MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pid_t child = lines == MAP_FAILED ? -1 : fork();
	uint64_t turns = 0, start, elapsed;

	if (child < 0)
		err(1, "cannot start the other end");
	alarm(GIVE_UP_S);
	pin(child == 0);
	if (child == 0) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		answer(&lines[0], &lines[1]);
		return 0;
	}
	exchange(&lines[0], &lines[1], STOP - 1);
	start = rnic_now_ns();
	do {
		for (int i = 0; i < BATCH; i++)
			exchange(&lines[0], &lines[1], ++turns);
	} while ((elapsed = rnic_now_ns() - start) < DURATION_NS);
	exchange(&lines[0], &lines[1], STOP);
	waitpid(child, NULL, 0);
	printf("%.1f\n", (double)elapsed / (double)(2 * turns));
	return 0;
}
