/* SPDX-License-Identifier: BSD-3-Clause
 * Runs rnic-emu for as long as this process lives, however it ends.
 */

#include "emulator.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli.h"

#define EMULATOR     "rnic-emu"
#define PATIENCE_MS  30000
#define FAULT_STATUS 3

/* A build tree's programs are links in bin/, so the name that we were run by comes first. */
static const char *
find_emulator(char path[PATH_MAX])
{
	char self[PATH_MAX] = "";
	const char *programs[] = {program_invocation_name, self};

	if (readlink("/proc/self/exe", self, sizeof(self) - 1) < 0)
		self[0] = '\0';
	for (size_t i = 0; i < sizeof(programs) / sizeof(programs[0]); i++) {
		const char *slash = strrchr(programs[i], '/');

		if (!slash)
			continue;
		snprintf(path, PATH_MAX, "%.*s/" EMULATOR, (int)(slash - programs[i]), programs[i]);
		if (access(path, X_OK) == 0)
			return path;
	}
	return EMULATOR;
}

static int
spawn(struct app_emulator *emulator, const char *card, const char *socket_name,
      const char *firmware_option, int lifeline)
{
	char path[PATH_MAX], fd_text[16], firmware[32];
	const char *argv[] = {
		find_emulator(path), card,     "--socket", socket_name, "--parent-fd", fd_text,
		firmware_option,     firmware, NULL,
	};
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	int error;

	snprintf(fd_text, sizeof(fd_text), "%d", lifeline);
	posix_spawn_file_actions_init(&actions);
	/* Onto itself, which clears close-on-exec. */
	posix_spawn_file_actions_adddup2(&actions, lifeline, lifeline);
	snprintf(firmware, sizeof(firmware), APP_FIRMWARE_PATH, emulator->firmware);
	if (firmware_option)
		posix_spawn_file_actions_adddup2(&actions, emulator->firmware, emulator->firmware);
	/* Our standard output may be JSON. */
	posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
	/* A group of its own, so that the card outlives Ctrl-C until its driver has let go. */
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
	error = posix_spawnp(&emulator->pid, argv[0], &actions, &attributes, (char *const *)argv,
			     environ);
	posix_spawnattr_destroy(&attributes);
	posix_spawn_file_actions_destroy(&actions);
	if (error != 0)
		return APP_FAIL("cannot run " EMULATOR ": %s; --emulate needs it beside this "
				"program or on the PATH",
				strerror(error));
	return 0;
}

/* Returns what read() does, or -1 if the emulator stays silent. */
static ssize_t
hear(int lifeline)
{
	uint64_t deadline = rnic_deadline_ms(PATIENCE_MS);
	struct pollfd readable = {lifeline, POLLIN};
	char text[64];
	int ready;

	do {
		struct timespec left = rnic_time_left(deadline);

		ready = ppoll(&readable, 1, &left, NULL);
	} while (ready < 0 && errno == EINTR);
	return ready > 0 ? read(lifeline, text, sizeof(text)) : -1;
}

int
app_emulator_start(struct app_emulator *emulator, const char *card, const char *socket_name,
		   const char *firmware_option)
{
	int ends[2], result;

	emulator->firmware = firmware_option ? memfd_create("firmware", MFD_CLOEXEC) : -1;
	if (firmware_option && emulator->firmware < 0)
		return APP_FAIL("cannot make a file for the card's firmware: %s", strerror(errno));
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return APP_FAIL("cannot make a socket for " EMULATOR ": %s", strerror(errno));
	result = spawn(emulator, card, socket_name, firmware_option, ends[1]);
	close(ends[1]);
	if (result < 0) {
		close(ends[0]);
		emulator->pid = 0;
		return -1;
	}
	emulator->lifeline = ends[0];
	if (hear(emulator->lifeline) > 0)
		return 0;
	app_emulator_stop(emulator);
	return APP_FAIL("the emulated %s did not start", card);
}

int
app_emulator_stop(struct app_emulator *emulator)
{
	int status = 0;
	ssize_t heard;

	if (emulator->pid == 0)
		return 0;
	shutdown(emulator->lifeline, SHUT_WR);
	do
		heard = hear(emulator->lifeline);
	while (heard > 0);
	if (heard < 0)
		kill(emulator->pid, SIGKILL);
	while (waitpid(emulator->pid, &status, 0) < 0 && errno == EINTR)
		continue;
	close(emulator->lifeline);
	if (emulator->firmware >= 0)
		close(emulator->firmware);
	emulator->pid = 0;

	if (WIFSIGNALED(status))
		return APP_FAIL(EMULATOR " died: %s", strsignal(WTERMSIG(status)));
	if (WEXITSTATUS(status) == FAULT_STATUS)
		return APP_FAIL("the emulated card reported a fault of its driver");
	if (WEXITSTATUS(status) != 0)
		return APP_FAIL(EMULATOR " ended with status %d", WEXITSTATUS(status));
	return 0;
}

bool
app_emulator_serves(const char *directory)
{
	char path[PATH_MAX], id[16];
	bool found;
	FILE *file;

	snprintf(path, sizeof(path), "%s/subsystem_device", directory);
	file = fopen(path, "re");
	if (!file)
		return false;
	found = fgets(id, sizeof(id), file);
	fclose(file);
	return found && strtoul(id, NULL, 0) == APP_EMULATED_SUBSYSTEM;
}
