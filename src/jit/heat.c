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
