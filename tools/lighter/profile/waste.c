#include "waste.h"

#include "map/item.h"

enum { IN = 1, OUT = 2 };

static const char duplicate[] = "duplicate-transfer", round_trip[] = "round-trip",
                  unused[] = "unused-transfer";

static const struct {
  const char *kind;
  unsigned direction;
} wastes[LT_WASTE_COUNT] = {
    [LT_WASTE_DUPLICATE_IN] = {duplicate, IN},
    [LT_WASTE_RESET_IN] = {duplicate, IN},
    [LT_WASTE_DUPLICATE_OUT] = {duplicate, OUT},
    [LT_WASTE_RECOMPUTED_OUT] = {duplicate, OUT},
    [LT_WASTE_ROUND_TRIP_OUT] = {round_trip, OUT},
    [LT_WASTE_ROUND_TRIP_IN] = {round_trip, IN},
    [LT_WASTE_REPEATED_ALLOCATION] = {"repeated-allocation", 0},
    [LT_WASTE_UNUSED_ALLOCATION] = {"unused-allocation", 0},
    [LT_WASTE_OVERWRITTEN_IN] = {unused, IN},
    [LT_WASTE_RELEASED_IN] = {unused, IN},
};

// The circumstances of a finding. The first are a bit for each lt_place_kind.
enum {
  TARGET = 1 << LT_PLACE_TARGET,
  ENTER = 1 << LT_PLACE_ENTER,
  EXIT = 1 << LT_PLACE_EXIT,
  UPDATE = 1 << LT_PLACE_UPDATE,
  ROUTINE = 1 << LT_PLACE_ROUTINE,
  REPEATED = ROUTINE << 1,   // the line did this work more than once
  EVERY_TIME = ROUTINE << 2, // and all of it was wasted
  ALWAYS = ROUTINE << 3,
  PRIVATE = ROUTINE << 4,
  IMPLICIT = ROUTINE << 5,
  TOFROM = ROUTINE << 6,
};

// What several fixes come down to.
static const char keep_mapped[] = "keep it mapped", drop_mapping[] = "drop the mapping";

// The first that needs no more than the circumstances is taken.
static const struct {
  lt_waste waste;
  unsigned needs;
  const char *fix;
  const char *remedy; // null if no other fix does the same
} fixes[] = {
    // clang-format off
    {LT_WASTE_DUPLICATE_IN, UPDATE, "drop this `target update`, or run it only when the host has changed the data", NULL},
    {LT_WASTE_DUPLICATE_IN, ROUTINE, "copy it once, and again only when the host has changed it", NULL},
    {LT_WASTE_DUPLICATE_IN, PRIVATE, "in place of `firstprivate`, map it once in a `target data` around the loop", NULL},
    {LT_WASTE_DUPLICATE_IN, ALWAYS, "map it once without `always`, and use `target update` when the host changes it", NULL},
    {LT_WASTE_DUPLICATE_IN, TARGET | REPEATED, "hoist into a `target data` around the loop", keep_mapped},
    {LT_WASTE_DUPLICATE_IN, REPEATED, "hoist this mapping out of the loop, so that the data stays on the device", keep_mapped},
    {LT_WASTE_DUPLICATE_IN, 0, "keep it mapped, with one `target data` around the constructs that use it", keep_mapped},

    {LT_WASTE_RESET_IN, PRIVATE, "keep its values on the device in a table, and pass the kernel an index", NULL},
    {LT_WASTE_RESET_IN, 0, "keep it mapped and initialize it on the device; the host sends the same values again", keep_mapped},

    {LT_WASTE_DUPLICATE_OUT, UPDATE, "drop this `target update`, or run it only when a kernel has changed the data", NULL},
    {LT_WASTE_DUPLICATE_OUT, ROUTINE, "copy it back once, and again only when a kernel has changed it", NULL},
    {LT_WASTE_DUPLICATE_OUT, ALWAYS, "drop `always`, and copy it back only when a kernel has changed it", NULL},
    {LT_WASTE_DUPLICATE_OUT, REPEATED, "hoist into a `target data` around the loop, so that the result comes back once", keep_mapped},
    {LT_WASTE_DUPLICATE_OUT, 0, "the host has had this result; copy it back once, at the end of one `target data`", keep_mapped},

    {LT_WASTE_RECOMPUTED_OUT, 0, "the host has had these results before; keep them there instead of fetching them again", NULL},

    {LT_WASTE_ROUND_TRIP_OUT, UPDATE | EVERY_TIME, "drop this `target update`: no kernel has changed the data", NULL},
    {LT_WASTE_ROUND_TRIP_OUT, UPDATE, "run this `target update` only when a kernel has changed the data", NULL},
    {LT_WASTE_ROUND_TRIP_OUT, ROUTINE, "copy it back only when a kernel has changed it", NULL},
    {LT_WASTE_ROUND_TRIP_OUT, EVERY_TIME | IMPLICIT, "name it in a `map(to:)`: it is `tofrom` by default, and no kernel changed it", NULL},
    {LT_WASTE_ROUND_TRIP_OUT, EVERY_TIME | TOFROM, "use `map(to:)` instead of `tofrom`: no kernel changed it", NULL},
    {LT_WASTE_ROUND_TRIP_OUT, EVERY_TIME | EXIT, "use `map(release:)` instead of `from`: no kernel changed it", NULL},
    {LT_WASTE_ROUND_TRIP_OUT, 0, "keep it in a `target data`, and use `target update from` only when it has changed", NULL},

    {LT_WASTE_ROUND_TRIP_IN, UPDATE, "drop this `target update`, or run it only when the host has changed the data", NULL},
    {LT_WASTE_ROUND_TRIP_IN, ROUTINE, "copy it to the device only when the host has changed it", NULL},
    {LT_WASTE_ROUND_TRIP_IN, ALWAYS, "drop `always`: the host sends back what it got from the device", NULL},
    {LT_WASTE_ROUND_TRIP_IN, TARGET | REPEATED, "hoist into a `target data` around the loop; `target update from` where the host reads it", keep_mapped},
    {LT_WASTE_ROUND_TRIP_IN, REPEATED, "hoist this mapping out of the loop; `target update from` where the host reads it", keep_mapped},
    {LT_WASTE_ROUND_TRIP_IN, 0, "leave it on the device, with one `target data` around the constructs that use it", keep_mapped},

    {LT_WASTE_REPEATED_ALLOCATION, TARGET | REPEATED, "hoist into a `target data` around the loop; `target update` what changes in between", keep_mapped},
    {LT_WASTE_REPEATED_ALLOCATION, REPEATED, "hoist this mapping out of the loop; `target update` what changes in between", keep_mapped},
    {LT_WASTE_REPEATED_ALLOCATION, 0, "keep it mapped, with one `target data` around the constructs that use it", keep_mapped},

    {LT_WASTE_UNUSED_ALLOCATION, ROUTINE, "drop this allocation, or make it only where a kernel follows", drop_mapping},
    {LT_WASTE_UNUSED_ALLOCATION, 0, "drop this mapping, or move it to where a kernel follows", drop_mapping},

    {LT_WASTE_OVERWRITTEN_IN, UPDATE, "drop this `target update`: another copy replaces the data before a kernel runs", NULL},
    {LT_WASTE_OVERWRITTEN_IN, ROUTINE, "drop this copy: another replaces the data before a kernel runs", NULL},
    {LT_WASTE_OVERWRITTEN_IN, 0, "use `map(alloc:)` instead of `to`: a later copy replaces the data before a kernel runs", NULL},

    {LT_WASTE_RELEASED_IN, UPDATE, "drop this `target update`: no kernel runs before the data is released", NULL},
    {LT_WASTE_RELEASED_IN, ROUTINE, "drop this copy: no kernel runs before the memory is freed", drop_mapping},
    {LT_WASTE_RELEASED_IN, 0, "drop this mapping: no kernel runs before the data is released", drop_mapping},
    // clang-format on
};

const char *lt_waste_kind(lt_waste waste) { return wastes[waste].kind; }

lt_waste lt_waste_foremost(const lt_row *finding) {
  lt_waste foremost = 0;
  for (lt_waste waste = 0; waste < LT_WASTE_COUNT; waste++)
    if (finding->waste[waste].count > finding->waste[foremost].count) foremost = waste;
  // Keeping the data on the device ends the trips both ways.
  bool goes_both_ways =
      foremost == LT_WASTE_ROUND_TRIP_OUT &&
      2 * finding->waste[LT_WASTE_ROUND_TRIP_IN].count >= finding->waste[foremost].count;
  return goes_both_ways ? LT_WASTE_ROUND_TRIP_IN : foremost;
}

const char *lt_waste_direction(const lt_row *finding) {
  static const char *const names[] = {
      [IN] = "to-device", [OUT] = "from-device", [IN | OUT] = "both"};
  unsigned directions = 0;
  for (lt_waste waste = 0; waste < LT_WASTE_COUNT; waste++)
    if (finding->waste[waste].count) directions |= wastes[waste].direction;
  return names[directions];
}

static unsigned circumstances_of(const lt_row *finding, lt_waste waste) {
  static const lt_work works[] = {LT_WORK_ALLOCATE, [IN] = LT_WORK_COPY_IN,
                                  [OUT] = LT_WORK_COPY_OUT};
  uint64_t times = finding->work[works[wastes[waste].direction]].count;
  uint32_t flags = finding->origin.item_flags;
  return 1U << finding->origin.construct | (times > 1 ? REPEATED : 0) |
         (finding->waste[waste].count >= times ? EVERY_TIME : 0) |
         (flags & LT_ITEM_ALWAYS ? ALWAYS : 0) | (flags & LT_ITEM_PRIVATE ? PRIVATE : 0) |
         (flags & LT_ITEM_IMPLICIT ? IMPLICIT : 0) |
         ((flags & LT_ITEM_TO) && (flags & LT_ITEM_FROM) ? TOFROM : 0);
}

// Each waste has one that needs nothing.
static size_t choose_fix(const lt_row *finding) {
  lt_waste waste = lt_waste_foremost(finding);
  unsigned circumstances = circumstances_of(finding, waste);
  size_t i = 0;
  while (i + 1 < LT_COUNT_OF(fixes) && (fixes[i].waste != waste || fixes[i].needs & ~circumstances))
    i++;
  return i;
}

lt_sentence lt_waste_fix(const lt_row *finding) {
  return lt_dialect_translate(finding->origin.dialect, fixes[choose_fix(finding)].fix);
}

const char *lt_waste_remedy(const lt_row *finding) {
  size_t chosen = choose_fix(finding);
  return fixes[chosen].remedy ? fixes[chosen].remedy : fixes[chosen].fix;
}
