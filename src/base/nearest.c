#include "base/nearest.h"

#include "base/parse.h"

#include <string.h>

enum { LONGEST = 48 };

static bool are_same(char one, char other) {
  return lt_parse_lower(one == '-' ? '_' : one) == lt_parse_lower(other == '-' ? '_' : other);
}

// Letters added, dropped, changed or swapped. Stopping short of the word's end counts as one.
static size_t distance_between(const char *typed, size_t length, const char *word) {
  size_t width = LT_MIN(strlen(word), LONGEST), shortened = SIZE_MAX;
  unsigned char cost[LONGEST + 1][LONGEST + 1];
  for (size_t i = 0; i <= length; i++) {
    for (size_t j = 0; j <= width; j++) {
      int least = (int)(i + j);
      if (i && j)
        least = LT_MIN(LT_MIN(cost[i - 1][j], cost[i][j - 1]) + 1,
                       cost[i - 1][j - 1] + !are_same(typed[i - 1], word[j - 1]));
      if (i > 1 && j > 1 && are_same(typed[i - 1], word[j - 2]) &&
          are_same(typed[i - 2], word[j - 1]))
        least = LT_MIN(least, cost[i - 2][j - 2] + 1);
      cost[i][j] = (unsigned char)least;
      if (i == length && length) shortened = LT_MIN(shortened, 1 + (size_t)least);
    }
  }
  return LT_MIN(cost[length][width], shortened);
}

void lt_nearest_offer_as(lt_nearest *search, const char *word, const char *meaning) {
  size_t distance = distance_between(search->typed, LT_MIN(search->length, LONGEST), word);
  if (search->best && distance >= search->distance) return;
  search->best = meaning;
  search->distance = distance;
}

const char *lt_nearest_suggestion(const lt_nearest *search) {
  return search->distance <= 1 + search->length / 5 ? search->best : NULL;
}
