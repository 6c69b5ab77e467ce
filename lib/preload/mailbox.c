/* SPDX-License-Identifier: BSD-3-Clause */

#include "mailbox.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/eventfd.h>
#include <sys/uio.h>
#include <unistd.h>

#define ACK_WAIT_MS 5000

int
mailbox_init(struct mailbox *mailbox)
{
	pthread_mutex_init(&mailbox->lock, NULL);
	TAILQ_INIT(&mailbox->letters);
	mailbox->fd = eventfd(0, EFD_CLOEXEC | EFD_SEMAPHORE);
	return mailbox->fd < 0 ? -errno : 0;
}

void
mailbox_fini(struct mailbox *mailbox)
{
	close(mailbox->fd);
}

void
mailbox_renew(struct mailbox *mailbox)
{
	int fd = mailbox->fd, flags = fcntl(fd, F_GETFL);
	struct letter *letter;

	TAILQ_FOREACH(letter, &mailbox->letters, link)
		letter->copies = 0;
	if (mailbox_init(mailbox) == 0) {
		fcntl(mailbox->fd, F_SETFL, flags);
		dup3(mailbox->fd, fd, O_CLOEXEC);
		close(mailbox->fd);
	}
	mailbox->fd = fd;
}

void
mailbox_post(struct mailbox *mailbox, struct letter *letter)
{
	pthread_mutex_lock(&mailbox->lock);
	if (letter->copies++ == 0)
		TAILQ_INSERT_TAIL(&mailbox->letters, letter, link);
	pthread_mutex_unlock(&mailbox->lock);
	eventfd_write(mailbox->fd, 1);
}

bool
mailbox_has_letters(struct mailbox *mailbox)
{
	bool has;

	pthread_mutex_lock(&mailbox->lock);
	has = !TAILQ_EMPTY(&mailbox->letters);
	pthread_mutex_unlock(&mailbox->lock);
	return has;
}

struct letter *
mailbox_take(struct mailbox *mailbox)
{
	struct letter *letter = NULL;
	eventfd_t one;

	/* The letter that was counted may have been withdrawn since. */
	while (!letter && eventfd_read(mailbox->fd, &one) == 0) {
		pthread_mutex_lock(&mailbox->lock);
		letter = TAILQ_FIRST(&mailbox->letters);
		if (letter && --letter->copies == 0)
			TAILQ_REMOVE(&mailbox->letters, letter, link);
		if (letter && letter->unacked)
			__atomic_fetch_add(letter->unacked, 1, __ATOMIC_RELAXED);
		pthread_mutex_unlock(&mailbox->lock);
	}
	return letter;
}

static void
remove_copies(struct mailbox *mailbox, struct letter *letter)
{
	eventfd_t one;

	if (letter->copies)
		TAILQ_REMOVE(&mailbox->letters, letter, link);
	/* Never waiting, since a reader may have taken the count already. */
	for (; letter->copies; letter->copies--)
		preadv2(mailbox->fd, &(struct iovec){&one, sizeof(one)}, 1, -1, RWF_NOWAIT);
}

void
mailbox_withdraw(struct mailbox *mailbox, struct letter *letter)
{
	pthread_mutex_lock(&mailbox->lock);
	remove_copies(mailbox, letter);
	pthread_mutex_unlock(&mailbox->lock);
}

struct letter *
mailbox_pick(struct mailbox *mailbox, bool (*wanted)(const struct letter *letter, const void *arg),
	     const void *arg)
{
	struct letter *letter;

	pthread_mutex_lock(&mailbox->lock);
	TAILQ_FOREACH(letter, &mailbox->letters, link)
		if (wanted(letter, arg))
			break;
	if (letter)
		remove_copies(mailbox, letter);
	pthread_mutex_unlock(&mailbox->lock);
	return letter;
}

void
events_acknowledge(unsigned int *unacked, unsigned int count)
{
	/* Release: the program has finished with the object. */
	__atomic_fetch_sub(unacked, count, __ATOMIC_RELEASE);
}

bool
events_wait_acknowledged(const unsigned int *unacked)
{
	for (int ms = 0; (int)__atomic_load_n(unacked, __ATOMIC_ACQUIRE) > 0; ms++) {
		if (ms == ACK_WAIT_MS)
			return false;
		usleep(1000);
	}
	return true;
}
