#include "jit/heat.h"

#include <string.h>

static bool stays_steady(lt_heat *heat, size_t parameter, uint64_t value) {
  for (size_t i = 0; i < heat->counts[parameter]; i++)
    if (heat->seen[parameter][i] == value) return true;
  if (heat->counts[parameter] == LT_HEAT_MOST_VALUES) return false;
  heat->seen[parameter][heat->counts[parameter]++] = value;
  return true;
}

struct lt_heat_record *lt_heat_add(lt_heat *heat, lt_arguments arguments, uint64_t spent_ns) {
  LT_FOR_EACH_BIT(i, heat->steady) {
    if (stays_steady(heat, i, lt_argument(arguments, (int)i))) continue;
    heat->steady &= ~((uint64_t)1 << i);
    memset(heat->records, 0, sizeof heat->records);
  }
  if (!heat->steady) return NULL;
  struct lt_heat_record *found = NULL, *coldest = heat->records;
  for (struct lt_heat_record *record = heat->records;
       !found && record < heat->records + LT_HEAT_MOST_VALUES; record++) {
    if (record->launches && lt_values_match(&record->values, arguments)) found = record;
    if (record->spent_ns < coldest->spent_ns) coldest = record;
  }
  if (!found) {
    found = coldest;
    *found = (struct lt_heat_record){.values.fixed = heat->steady};
    LT_FOR_EACH_BIT(i, heat->steady) found->values.values[i] = lt_argument(arguments, (int)i);
  }
  found->launches++;
  found->spent_ns += spent_ns;
  return found;
}

// Compiling stalls a program that uses every core. So each variant of an image must have been four
// times as hot as the one before, and a program of many lukewarm kernels soon stops asking.
bool lt_heat_is_enough(const struct lt_heat_record *record, size_t bitcode_size,
                       unsigned variant_count) {
  enum {
    LEAST_LAUNCHES = 3,
    LEAST_NS = 10000000,
    NS_PER_BYTE = 1000, // more bitcode takes longer to compile
    MOST_RAISES = 3,    // the last asks for several times as long as compiling takes
  };
  uint64_t first = LT_MAX(LEAST_NS, bitcode_size * NS_PER_BYTE);
  return record->launches >= LEAST_LAUNCHES &&
         record->spent_ns >= first << 2 * LT_MIN(variant_count, MOST_RAISES);
}
