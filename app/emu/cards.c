/* SPDX-License-Identifier: BSD-3-Clause
 * The cards of this build. EMU_CARDS is CARD(name) for each.
 */
#include "card.h"

#define CARD(name) extern const struct emu_card name##_card;
EMU_CARDS
#undef CARD

#define CARD(name) &name##_card,
const struct emu_card *const emu_cards[] = {EMU_CARDS NULL};
