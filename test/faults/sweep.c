/* SPDX-License-Identifier: BSD-3-Clause
 * The rules for a failed call.
 */

#include "sweep.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include <rte_common.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "check.h"
#include "holdings.h"

#define HANG_S    180
#define SETTLE_MS 500 /* for a thread that has been joined to leave /proc */
/* A table that grows once is no leak, and a time-out on a loaded machine is no finding. */
#define TRIES 3
/* Every message to a card that fails has the same effect, so a brief sweep takes one site in so
 * many. */
#define LINK_STRIDE 5

static const struct plan *plan;
static const struct fault_site *site; /* NULL in a run with no fault */
static bool is_brief;
static unsigned int errors;
static char finding[BUFSIZ], log_text[1 << 16];
static FILE *log_file;

#define FIND(...) (snprintf(finding, sizeof(finding), __VA_ARGS__), false)

bool
site_breaks_link(const struct fault_site *where)
{
	static const char *const transfers[] = {"sendmsg", "recvmsg", NULL};

	return !where->on_main_thread || rnic_find_word(where->call, transfers) >= 0;
}

static bool
names_cause(const char *text)
{
	return strstr(text, strerror(site->error)) ||
	       (site->error == ENOMEM && (strstr(text, "memory") || strstr(text, "heap has no")));
}

static bool
judge_failure(const struct step *step, int ret)
{
	const char *message = rnic_last_error();
	bool may_be_logged;

	if (!fault_has_fired())
		return FIND("%s fails by itself: %s", step->name, message);
	if (ret > 0 || !*message)
		return FIND("%s returns %d with the message \"%s\"", step->name, ret, message);
	may_be_logged = step->has_peer || site_breaks_link(site);
	if (!names_cause(message) && !(may_be_logged && names_cause(log_text)))
		return FIND("%s does not name the cause: %s", step->name, message);
	errors++;
	return true;
}

static int
run_step(const struct step *step)
{
	rnic_log_error(0, "%s", "");
	return step->run(step->side);
}

static bool
run_steps(void)
{
	char first_error[RNIC_REASON_SIZE];
	bool has_failed = false;

	for (const struct step *step = plan->steps; step->name;) {
		int ret = run_step(step);

		if (ret == 0 && is_brief && fault_has_fired() && !site_breaks_link(site))
			return true;
		if (ret == 0) {
			step++;
			continue;
		}
		if (has_failed)
			return FIND("after \"%s\", %s still fails: %s", first_error, step->name,
				    rnic_last_error());
		if (!judge_failure(step, ret))
			return false;
		has_failed = true;
		snprintf(first_error, sizeof(first_error), "%s", rnic_last_error());
		if (plan->is_dead && site_breaks_link(site) && plan->is_dead()) {
			if (is_brief)
				return true; /* the next run opens it again */
			plan->undo();
			step = plan->steps;
		}
	}
	return true;
}

static bool
run_once(void)
{
	bool ok;

	alarm(HANG_S);
	rewind(log_file);
	memset(log_text, 0, sizeof(log_text));
	ok = run_steps();
	fault_disarm();
	plan->undo();
	alarm(0);
	return ok;
}

static bool
passes(unsigned int nth)
{
	struct holdings before = count_holdings();
	char what[64];

	if (!fault_inject(run_once, site, nth))
		return false;
	for (uint64_t deadline = rnic_deadline_ms(SETTLE_MS);
	     holdings_have_grown(&before, what, sizeof(what)); usleep(1000))
		if (rnic_now_ns() > deadline)
			return FIND("%s are left", what);
	return true;
}

static bool
try_fault(unsigned int nth)
{
	for (int tries = 0; tries < TRIES; tries++)
		if (passes(nth))
			return true;
	printf("# %s\n#   when %s() fails, at call %u of %u from\n", finding, site->call, nth,
	       site->count);
	fault_print(site);
	return false;
}

/* NOLINTBEGIN(bugprone-signal-handler): the process is lost, and this is its last word */
static void
die(int number)
{
	printf("Bail out! %s when %s() fails from\n", number == SIGALRM ? "A hang" : "A crash",
	       site ? site->call : "no call");
	if (site)
		fault_print(site);
	fflush(stdout);
	signal(number, SIG_DFL);
	raise(number);
}
/* NOLINTEND(bugprone-signal-handler) */

/* The runs before the recording make what a process makes only once. */
static size_t
list_sites(const struct fault_site **sites)
{
	size_t count;

	site = NULL;
	for (int run = 0; run < 2; run++)
		if (!fault_record(run_once, sites, &count))
			fail_msg("%s", finding);
	return count;
}

static void
watch_for_trouble(void)
{
	signal(SIGALRM, die);
	signal(SIGSEGV, die);
	signal(SIGABRT, die);
	if (!log_file) {
		log_file = fmemopen(log_text, sizeof(log_text) - 1, "w");
		setbuf(log_file, NULL);
	}
	rte_openlog_stream(log_file);
	/* Why a QP closed is logged at this level. */
	rte_log_set_global_level(RTE_LOG_INFO);
	rte_log_set_level_pattern("rnic", RTE_LOG_INFO);
}

/* Past `site->count` if there is none. */
static unsigned int
next_call(unsigned int nth, bool all)
{
	if (is_brief)
		return site->count + 1;
	return all || nth < 2 ? nth + 1 : RTE_MAX(site->count, nth + 1);
}

void
sweep(const struct plan *given, bool (*wanted)(const struct fault_site *site), bool is_slow)
{
	bool all = strcmp(getenv("RNIC_FAULTS") ?: "", "all") == 0;
	unsigned int tried = 0, fired = 0, findings = 0;
	const struct fault_site *sites;
	size_t count;

	plan = given;
	errors = 0;
	is_brief = is_slow && !all;
	watch_for_trouble();
	fault_spare_threads();
	count = list_sites(&sites);
	for (site = sites; site < sites + count; site++) {
		if (is_brief && site->on_main_thread && site_breaks_link(site) &&
		    (site - sites) % LINK_STRIDE)
			continue;
		for (unsigned int nth = 1; nth <= site->count && (!wanted || wanted(site));
		     nth = next_call(nth, all)) {
			bool passed = try_fault(nth);

			tried++;
			fired += fault_has_fired();
			findings += !passed;
			if (!passed)
				break;
		}
	}
	site = NULL;
	printf("# %u faults, of which %u were reached, and %u made a step fail\n", tried, fired,
	       errors);
	assert_int_equal(findings, 0);
	/* How often a loop turns depends on timing, so a site's last call may not come. */
	assert_true(fired > tried / 2 && errors > 0);
}
