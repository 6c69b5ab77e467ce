/* SPDX-License-Identifier: BSD-3-Clause
 * The library's own threads.
 */

#ifndef RNIC_THREAD_H
#define RNIC_THREAD_H

#include <pthread.h>
#include <signal.h>

/*
 * Starts a thread that takes none of the program's signals. `name` has at most 15 characters.
 * Returns a negative errno, and logs nothing.
 */
static inline int
rnic_thread_start(pthread_t *thread, const char *name, void *(*run)(void *arg), void *arg)
{
	sigset_t all, previous;
	int error;

	sigfillset(&all);
	/* Were these blocked, a crash would pass by the program's handler. */
	sigdelset(&all, SIGSEGV);
	sigdelset(&all, SIGBUS);
	sigdelset(&all, SIGILL);
	sigdelset(&all, SIGFPE);
	pthread_sigmask(SIG_SETMASK, &all, &previous);
	error = pthread_create(thread, NULL, run, arg);
	pthread_sigmask(SIG_SETMASK, &previous, NULL);
	if (!error)
		pthread_setname_np(*thread, name);
	return -error;
}

#endif
