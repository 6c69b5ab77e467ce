/* SPDX-License-Identifier: BSD-3-Clause
 * How long pieces are copied into a ring.
 *
 * Between cores that share a cache, ordinary stores are the fastest. Between others, the reader
 * gets lines from memory three times as fast as from the writer, so stores should go past the
 * caches. Threads move, so every so many laps of a large ring the writer times both ways.
 */

#include "internal.h"

#define LAPS_PER_TRIAL 256

/* Each way has one lap to bring the ring's lines to where it keeps them, and one that counts. */
enum lap {
	CACHED_WARM_UP,
	CACHED,
	STREAMED_WARM_UP,
	STREAMED,
	TRIAL_LAPS,
};

static void
copy(struct shm_end *end, void *to, const void *from, uint32_t length, bool streams)
{
	if (streams) {
		/* The last line has the next header, so it goes through the cache. */
		shm_claim_line(RTE_PTR_ADD(to, length));
		eng_stream(to, from, length);
		end->unfenced = true;
		return;
	}
	for (uint32_t offset = 0; offset <= RTE_MIN(length, SHM_MAX_LINES * SHM_LINE);
	     offset += SHM_LINE)
		shm_claim_line(RTE_PTR_ADD(to, offset));
	memcpy(to, from, length);
}

static bool
streaming_won(const struct shm_trial *trial)
{
	return (uint64_t)trial->ns[1] * trial->bytes[0] < (uint64_t)trial->ns[0] * trial->bytes[1];
}

static enum lap
lap_of(const struct shm_end *end)
{
	return end->position / SHM_LARGE_RING % LAPS_PER_TRIAL;
}

bool
shm_fill_may_stream(const struct shm_end *end)
{
	return lap_of(end) < TRIAL_LAPS || streaming_won(&end->trial);
}

void
shm_fill(struct shm_end *end, void *to, const void *from, uint32_t length)
{
	enum lap lap = lap_of(end);
	struct shm_trial *trial = &end->trial;
	bool streams = lap >= STREAMED_WARM_UP;
	uint64_t start;

	if (likely(lap >= TRIAL_LAPS)) {
		copy(end, to, from, length, streaming_won(trial));
	} else if (lap == CACHED_WARM_UP || lap == STREAMED_WARM_UP) {
		trial->ns[streams] = trial->bytes[streams] = 0;
		copy(end, to, from, length, streams);
	} else {
		start = rnic_now_ns();
		copy(end, to, from, length, streams);
		/* The stores must have left the core when the clock is read. */
		__atomic_thread_fence(__ATOMIC_SEQ_CST);
		trial->ns[streams] += (uint32_t)(rnic_now_ns() - start);
		trial->bytes[streams] += length;
	}
}
