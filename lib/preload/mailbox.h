/* SPDX-License-Identifier: BSD-3-Clause
 * A queue behind a descriptor, as verbs' three kinds of event channel are. The program may poll the
 * descriptor or make it non-blocking. Thread-safe; its lock is taken last.
 */

#ifndef PRELOAD_MAILBOX_H
#define PRELOAD_MAILBOX_H

#include <pthread.h>
#include <stdbool.h>
#include <sys/queue.h>

/* Embed it, so that posting cannot fail. It may be posted again while it is queued. */
struct letter {
	TAILQ_ENTRY(letter) link;
	unsigned int copies;
	unsigned int *unacked; /* optional: its object's count of events that the program holds */
};

struct mailbox {
	int fd; /* a semaphore that counts the copies */
	pthread_mutex_t lock;
	TAILQ_HEAD(letters, letter) letters;
};

/* Returns 0 or a negative errno. */
int mailbox_init(struct mailbox *mailbox);
void mailbox_fini(struct mailbox *mailbox);
/* In a forked child: empties it and parts it from the parent's, under the same number. */
void mailbox_renew(struct mailbox *mailbox);

void mailbox_post(struct mailbox *mailbox, struct letter *letter);
bool mailbox_has_letters(struct mailbox *mailbox);
/* Waits as read() does. Returns NULL with errno set. */
struct letter *mailbox_take(struct mailbox *mailbox);
void mailbox_withdraw(struct mailbox *mailbox, struct letter *letter);
/* Withdraws and returns the first letter that `wanted` picks, or NULL. */
struct letter *mailbox_pick(struct mailbox *mailbox,
			    bool (*wanted)(const struct letter *letter, const void *arg),
			    const void *arg);

void events_acknowledge(unsigned int *unacked, unsigned int count);
/* Returns false if the program still holds events after some seconds. */
bool events_wait_acknowledged(const unsigned int *unacked);

#endif
