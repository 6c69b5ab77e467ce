/* SPDX-License-Identifier: BSD-3-Clause */

#include "inject.h"

#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include <rte_common.h>

#include "base/loop.h"
#include "base/text.h"

static const char *const kinds[] = {"timeout", "error",  "corrupt-cqe", "link-down", "link-up",
				    "fatal",   "remove", "kill",        NULL};
static const char *const triggers[] = {"command", "request", "cqe", "ms", "after", NULL};

static void
start_timer(struct emu_injection *injection)
{
	rnic_loop_set_timer(emu_loop(injection->injector->dev), &injection->timer,
			    rnic_deadline_ms(injection->at));
}

static void
fire(struct emu_injection *injection)
{
	struct emu_injector *injector = injection->injector;
	enum emu_injection_kind kind = injection->kind;
	struct emu_injection *next = injection + 1;

	emu_trace(injector->dev, "inject %s", kinds[kind]);
	if (next < injector->list + injector->count && next->trigger == EMU_TRIGGER_AFTER)
		start_timer(next);
	if (kind == EMU_INJECT_KILL)
		raise(SIGKILL);
	else if (kind < EMU_INJECT_LINK_DOWN)
		injector->due |= 1U << kind;
	else
		injector->act(injector, kind);
}

static void
time_has_come(struct rnic_timer *timer)
{
	fire(container_of(timer, struct emu_injection, timer));
}

static bool
add_injection(struct emu_injector *injector, char *text)
{
	int kind = rnic_find_word(strsep(&text, "@"), kinds);
	int trigger = text == NULL ? -1 : rnic_find_word(strsep(&text, ":"), triggers);
	uint64_t at;

	if (kind < 0 || trigger < 0 || text == NULL || !rnic_parse_number(text, &at) || at == 0 ||
	    at > UINT32_MAX || injector->count == EMU_MAX_INJECTIONS ||
	    (trigger == EMU_TRIGGER_AFTER && injector->count == 0))
		return false;
	injector->list[injector->count++] =
		(struct emu_injection){{.expired = time_has_come}, injector, kind, trigger, at};
	return true;
}

bool
emu_inject_init(struct emu_injector *injector, struct emu_dev *dev, emu_inject_fn *act)
{
	const char *text = emu_option(dev, "inject");
	char kind_names[128] = "", trigger_names[64] = "", *copy, *rest;
	bool good = true;

	injector->dev = dev;
	injector->act = act;
	if (text == NULL)
		return true;
	rest = copy = memcpy(emu_alloc(dev, strlen(text) + 1), text, strlen(text));
	while (good && rest != NULL)
		good = add_injection(injector, strsep(&rest, ","));
	free(copy);
	if (!good)
		emu_error(injector->dev,
			  "--inject takes up to %d of FAULT@TRIGGER:N, not \"%s\". FAULT is one of "
			  "%s; TRIGGER is one of %s; N counts from 1; \"after\" cannot come first",
			  EMU_MAX_INJECTIONS, text,
			  rnic_append_words(kind_names, sizeof(kind_names), kinds),
			  rnic_append_words(trigger_names, sizeof(trigger_names), triggers));
	return good;
}

void
emu_inject_fini(struct emu_injector *injector)
{
	for (unsigned int i = 0; i < injector->count; i++)
		rnic_loop_cancel_timer(emu_loop(injector->dev), &injector->list[i].timer);
	if (injector->count)
		emu_trace(injector->dev,
			  "counted command=%" PRIu64 " request=%" PRIu64 " cqe=%" PRIu64,
			  injector->seen[EMU_TRIGGER_COMMAND], injector->seen[EMU_TRIGGER_REQUEST],
			  injector->seen[EMU_TRIGGER_CQE]);
}

void
emu_inject_count(struct emu_injector *injector, enum emu_trigger trigger)
{
	uint64_t seen = ++injector->seen[trigger];

	for (unsigned int i = 0; i < injector->count; i++)
		if (injector->list[i].trigger == trigger && injector->list[i].at == seen)
			fire(&injector->list[i]);
}

void
emu_inject_start_clock(struct emu_injector *injector)
{
	for (unsigned int i = 0; i < injector->count && !injector->clock_runs; i++)
		if (injector->list[i].trigger == EMU_TRIGGER_MS)
			start_timer(&injector->list[i]);
	injector->clock_runs = true;
}

bool
emu_inject_take(struct emu_injector *injector, enum emu_injection_kind kind)
{
	bool due = injector->due & 1U << kind;

	injector->due &= ~(1U << kind);
	return due;
}
