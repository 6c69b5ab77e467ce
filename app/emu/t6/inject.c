/* SPDX-License-Identifier: BSD-3-Clause */

#include "base/text.h"
#include "t6.h"

static const char *const kinds[] = {"timeout", "error", "corrupt-cqe", "link-down",
				    "link-up", "fatal", "remove",      NULL};
static const char *const triggers[] = {"command", "request", "cqe", "ms", NULL};

static void
fire(struct t6 *card, enum t6_injection_kind kind)
{
	emu_trace(card->dev, "inject %s", kinds[kind]);
	switch (kind) {
	case T6_INJECT_LINK_DOWN:
	case T6_INJECT_LINK_UP:
		t6_set_cable(card, kind == T6_INJECT_LINK_UP);
		break;
	case T6_INJECT_FATAL:
		t6_firmware_crash(card);
		break;
	case T6_INJECT_REMOVE:
		card->chip.removed = true;
		break;
	default:
		card->injector.due |= 1U << kind;
	}
}

static void
time_has_come(struct rnic_timer *timer)
{
	const struct t6_injection *injection = container_of(timer, struct t6_injection, timer);

	fire(injection->card, injection->kind);
}

static bool
add_injection(struct t6 *card, char *text)
{
	int kind = rnic_find_word(strsep(&text, "@"), kinds);
	int trigger = text == NULL ? -1 : rnic_find_word(strsep(&text, ":"), triggers);
	uint64_t at;

	if (kind < 0 || trigger < 0 || text == NULL || !rnic_parse_number(text, &at) || at == 0 ||
	    at > UINT32_MAX || card->injector.count == T6_MAX_INJECTIONS)
		return false;
	card->injector.list[card->injector.count++] =
		(struct t6_injection){{.expired = time_has_come}, card, kind, trigger, at};
	return true;
}

bool
t6_inject_init(struct t6 *card, const char *text)
{
	char kind_names[128] = "", trigger_names[64] = "", *copy, *rest;
	bool good = true;

	if (text == NULL)
		return true;
	rest = copy = memcpy(t6_alloc(card, strlen(text) + 1), text, strlen(text));
	while (good && rest != NULL)
		good = add_injection(card, strsep(&rest, ","));
	free(copy);
	if (!good)
		emu_error(card->dev,
			  "--inject takes up to %d of FAULT@TRIGGER:N, not \"%s\". FAULT is one of "
			  "%s; TRIGGER is one of %s; N counts from 1",
			  T6_MAX_INJECTIONS, text,
			  rnic_append_words(kind_names, sizeof(kind_names), kinds),
			  rnic_append_words(trigger_names, sizeof(trigger_names), triggers));
	return good;
}

void
t6_inject_fini(struct t6 *card)
{
	for (unsigned int i = 0; i < card->injector.count; i++)
		rnic_loop_cancel_timer(emu_loop(card->dev), &card->injector.list[i].timer);
}

void
t6_inject_count(struct t6 *card, enum t6_trigger trigger)
{
	struct t6_injector *injector = &card->injector;
	uint64_t seen = ++injector->seen[trigger];

	for (unsigned int i = 0; i < injector->count; i++)
		if (injector->list[i].trigger == trigger && injector->list[i].at == seen)
			fire(card, injector->list[i].kind);
}

void
t6_inject_start_clock(struct t6 *card)
{
	struct t6_injector *injector = &card->injector;

	for (unsigned int i = 0; i < injector->count && !injector->clock_runs; i++)
		if (injector->list[i].trigger == T6_TRIGGER_MS)
			rnic_loop_set_timer(emu_loop(card->dev), &injector->list[i].timer,
					    rnic_deadline_ms(injector->list[i].at));
	injector->clock_runs = true;
}

bool
t6_inject_take(struct t6 *card, enum t6_injection_kind kind)
{
	bool due = card->injector.due & 1U << kind;

	card->injector.due &= ~(1U << kind);
	return due;
}
