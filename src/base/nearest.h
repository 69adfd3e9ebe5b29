// Which of the right words a person meant.
#ifndef LIGHTER_BASE_NEAREST_H
#define LIGHTER_BASE_NEAREST_H

#include "base/compiler.h"

// Starts zeroed, but for what was typed.
typedef struct {
  const char *typed;
  size_t length;
  const char *best; // null until a word has been offered
  size_t distance;
} lt_nearest;

// `word` is compared, in any letter case, and `meaning` is what then becomes the best.
void lt_nearest_offer_as(lt_nearest *search, const char *word, const char *meaning);

static inline void lt_nearest_offer(lt_nearest *search, const char *word) {
  lt_nearest_offer_as(search, word, word);
}

// The best word if it is near enough to be a typing error; else null.
const char *lt_nearest_suggestion(const lt_nearest *search);

#endif
