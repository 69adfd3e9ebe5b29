#include "observe/profile/trace.h"

#include "base/json.h"
#include "base/source.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

// A device's lanes pass for threads, with ids above any that Linux gives out.
enum { MOST_LANES = 1024, FIRST_LANE_ID = 1 << 23 };

typedef struct {
  FILE *out;
  const lt_profile *profile;
  int process;
  uint64_t origin_ns, left_out;
  size_t written;
} trace;

// The lanes of one device. Events in a lane do not overlap.
typedef struct {
  int device, count;
  uint64_t free_at_ns[MOST_LANES];
} lane_set;

static const char *text_at(const lt_profile *profile, lt_profile_text offset) {
  size_t used = profile->text_bytes, end = LT_MIN(used, sizeof profile->texts);
  bool is_sound = offset < end && memchr(profile->texts + offset, '\0', end - offset);
  return is_sound ? profile->texts + offset : "";
}

static lt_profile_subject subject_at(const lt_profile *profile, uint32_t index) {
  if (index < profile->subject_count && index < LT_PROFILE_MOST_SUBJECTS)
    return profile->subjects[index];
  return (lt_profile_subject){.place = LT_PLACE_ROUTINE};
}

static bool is_sound(const lt_profile_event *event) {
  return event->kind <= LT_EVENT_LEVEL && event->device >= 0 &&
         event->device < LT_PROFILE_MOST_DEVICES && event->thread >= 0 &&
         event->thread < FIRST_LANE_ID && event->start_ns <= event->end_ns;
}

// Not with %f, which follows the program's locale.
static void put_time(const trace *to, const char *member, uint64_t ns) {
  fprintf(to->out, ", \"%s\": %" PRIu64 ".%03" PRIu64, member, ns / 1000, ns % 1000);
}

static void start_record(trace *to, char phase, const char *name, int track) {
  lt_json_start_item(to->out, to->written++, 1);
  fprintf(to->out, "{\"ph\": \"%c\", \"pid\": %d, \"tid\": %d", phase, to->process, track);
  lt_json_member(to->out, "name", name);
}

static void put_name(trace *to, const char *what, int track, const char *name) {
  start_record(to, 'M', what, track);
  fputs(", \"args\": {\"name\": ", to->out);
  lt_json_string(to->out, name);
  fputs("}}", to->out);
}

static void put_waste(const trace *to, unsigned waste) {
  static const struct {
    const char *name;
    unsigned bits;
  } kinds[] = {{"duplicate-transfer", 1 << LT_WASTE_DUPLICATE_IN | 1 << LT_WASTE_RESET_IN |
                                          1 << LT_WASTE_DUPLICATE_OUT |
                                          1 << LT_WASTE_RECOMPUTED_OUT},
               {"round-trip", 1 << LT_WASTE_ROUND_TRIP_OUT | 1 << LT_WASTE_ROUND_TRIP_IN},
               {"repeated-allocation", 1 << LT_WASTE_REPEATED_ALLOCATION},
               {"unused-allocation", 1 << LT_WASTE_UNUSED_ALLOCATION},
               {"unused-transfer", 1 << LT_WASTE_OVERWRITTEN_IN | 1 << LT_WASTE_RELEASED_IN}};
  size_t listed = 0;
  for (size_t i = 0; i < LT_COUNT_OF(kinds); i++)
    if (waste & kinds[i].bits)
      fprintf(to->out, "%s%s", listed++ ? ", " : ", \"waste\": \"", kinds[i].name);
  if (listed) fputc('"', to->out);
}

static void put_position(const trace *to, lt_position position) {
  char *file = position.file_length ? strndup(position.file, (size_t)position.file_length) : NULL;
  if (!file) return;
  lt_json_member(to->out, "file", file);
  fprintf(to->out, ", \"line\": %u", position.line);
  free(file);
}

static const char *action_of(const lt_profile_event *event, uint32_t place) {
  static const char *const works[LT_WORK_COUNT] = {
      [LT_WORK_KERNEL] = "kernel",     [LT_WORK_COPY_IN] = "copy in",
      [LT_WORK_COPY_OUT] = "copy out", [LT_WORK_ON_DEVICE] = "copy or fill",
      [LT_WORK_ALLOCATE] = "allocate", [LT_WORK_FREE] = "free"};
  static const char *const places[] = {[LT_PLACE_TARGET] = "target",
                                       [LT_PLACE_ENTER] = "enter data",
                                       [LT_PLACE_EXIT] = "exit data",
                                       [LT_PLACE_UPDATE] = "update",
                                       [LT_PLACE_ROUTINE] = "routine"};
  return event->kind == LT_WORK_CONSTRUCT ? places[LT_MIN(place, LT_PLACE_ROUTINE)]
                                          : works[event->kind];
}

// "kernel heat.c:12", "copy in a[0:n]".
static lt_label title_of(const char *action, const char *variable, lt_position position) {
  lt_label title;
  const char *slash = memrchr(position.file, '/', (size_t)position.file_length);
  int folder = slash ? (int)(slash + 1 - position.file) : 0;
  if (!variable && position.file_length)
    snprintf(title.text, sizeof title.text, "%s %.*s:%u", action,
             LT_MIN(position.file_length - folder, 255), position.file + folder, position.line);
  else if (variable && *variable)
    snprintf(title.text, sizeof title.text, "%s %.280s", action, variable);
  else snprintf(title.text, sizeof title.text, "%s", action);
  return title;
}

static void put_work(trace *to, const lt_profile_event *event, int track) {
  lt_profile_subject subject = subject_at(to->profile, event->subject);
  const char *name = text_at(to->profile, subject.name), *action = action_of(event, subject.place),
             *kernel = text_at(to->profile, subject.kernel);
  lt_position position = lt_source_locate_kernel(text_at(to->profile, subject.site), name, kernel);
  lt_label variable = lt_source_expression(name);
  bool has_data = event->kind > LT_WORK_KERNEL;
  const char *detail = has_data ? variable.text : position.file_length ? NULL : kernel;
  start_record(to, 'X', title_of(action, detail, position).text, track);
  lt_json_member(to->out, "cat", action);
  put_time(to, "ts", event->start_ns - to->origin_ns);
  put_time(to, "dur", event->end_ns - event->start_ns);
  fprintf(to->out, ", \"args\": {\"device\": %d, \"thread\": %d", event->device, event->thread);
  put_position(to, position);
  if (!has_data && *kernel) lt_json_member(to->out, "kernel", kernel);
  if (has_data && *variable.text) lt_json_member(to->out, "variable", variable.text);
  if (has_data) fprintf(to->out, ", \"bytes\": %" PRIu64, event->bytes);
  put_waste(to, event->waste);
  fputs("}}", to->out);
}

// In the order of recording, which is that of the levels even where threads' clocks cross.
static void put_memory(trace *to, const lt_profile_event *events, size_t count) {
  uint64_t latest_ns[LT_PROFILE_MOST_DEVICES] = {0};
  for (const lt_profile_event *event = events; event < events + count; event++) {
    if (event->kind < LT_WORK_ALLOCATE) continue;
    char name[40];
    snprintf(name, sizeof name, "device %d memory", event->device);
    latest_ns[event->device] = LT_MAX(latest_ns[event->device], event->end_ns);
    start_record(to, 'C', name, to->process);
    put_time(to, "ts", latest_ns[event->device] - to->origin_ns);
    fprintf(to->out, ", \"args\": {\"bytes\": %" PRIu64 "}}", event->level);
  }
}

static int lane_id(int device, int lane) { return FIRST_LANE_ID + device * MOST_LANES + lane; }

static void name_lane(trace *to, int device, int lane) {
  char name[96];
  int length = snprintf(name, sizeof name, "device %d (%.32s)", device,
                        text_at(to->profile, to->profile->devices[device].kind));
  if (lane) snprintf(name + length, sizeof name - (size_t)length, ", lane %d", lane + 1);
  put_name(to, "thread_name", lane_id(device, lane), name);
}

static void put_on_device(trace *to, const lt_profile_event *event, lane_set *lanes) {
  if (lanes->device != event->device) lanes->count = 0;
  lanes->device = event->device;
  int lane = 0;
  while (lane < lanes->count && lanes->free_at_ns[lane] > event->start_ns) lane++;
  if (lane == MOST_LANES) {
    to->left_out++;
    return;
  }
  if (lane == lanes->count) name_lane(to, event->device, lanes->count++);
  lanes->free_at_ns[lane] = event->end_ns;
  put_work(to, event, lane_id(event->device, lane));
}

static void put_on_host(trace *to, const lt_profile_event *event, int *named_thread) {
  if (*named_thread != event->thread) {
    char name[40];
    snprintf(name, sizeof name, "host thread %d", event->thread);
    put_name(to, "thread_name", event->thread, name);
    *named_thread = event->thread;
  }
  put_work(to, event, event->thread);
}

static int track_of(const lt_profile_event *event) {
  return event->kind == LT_WORK_CONSTRUCT ? event->thread : lane_id(event->device, 0);
}

// By track and start; an event comes before those that it encloses.
static int compare_events(const void *first, const void *second) {
  const lt_profile_event *one = first, *other = second;
  if (track_of(one) != track_of(other)) return track_of(one) - track_of(other);
  if (one->start_ns != other->start_ns) return one->start_ns < other->start_ns ? -1 : 1;
  return (one->end_ns < other->end_ns) - (one->end_ns > other->end_ns);
}

static void put_tracks(trace *to, lt_profile_event *events, size_t count, uint64_t shortest_ns) {
  lane_set lanes = {0};
  int named_thread = -1;
  qsort(events, count, sizeof *events, compare_events);
  for (const lt_profile_event *event = events; event < events + count; event++) {
    if (event->kind == LT_EVENT_LEVEL || event->end_ns - event->start_ns < shortest_ns) continue;
    if (event->kind == LT_WORK_CONSTRUCT) put_on_host(to, event, &named_thread);
    else put_on_device(to, event, &lanes);
  }
}

// Works on a copy, which can be sorted and which a process that is still running cannot change.
static void put_events(trace *to, uint64_t shortest_ns) {
  size_t claimed = to->profile->event_count, recorded = LT_MIN(claimed, LT_PROFILE_MOST_EVENTS);
  size_t count = 0;
  lt_profile_event *events = malloc((recorded + 1) * sizeof *events);
  for (size_t i = 0; events && i < recorded; i++) {
    events[count] = to->profile->events[i];
    if (!is_sound(&events[count])) continue;
    to->origin_ns = LT_MIN(to->origin_ns, events[count].start_ns);
    count++;
  }
  to->left_out += recorded - count;
  if (!events) return;
  put_memory(to, events, count);
  put_tracks(to, events, count, shortest_ns);
  free(events);
}

// As an event too, since viewers show little of the rest of a file.
static void note_what_was_left_out(trace *to) {
  char note[128];
  if (!to->left_out) return;
  snprintf(note, sizeof note, "detail was dropped: %" PRIu64 " events are missing", to->left_out);
  start_record(to, 'i', note, to->process);
  fputs(", \"s\": \"p\", \"ts\": 0}", to->out);
}

void lt_trace_write(FILE *out, const lt_profile *profile, uint64_t shortest_ns) {
  trace to = {out, profile, profile->process, UINT64_MAX, profile->dropped_events, 0};
  fputs("{\"traceEvents\": [", out);
  put_name(&to, "process_name", to.process, text_at(profile, profile->program));
  put_events(&to, shortest_ns);
  note_what_was_left_out(&to);
  fprintf(out,
          "\n], \"displayTimeUnit\": \"ns\", \"otherData\": {\"producer\": \"Lighter %s\", "
          "\"dropped_events\": %" PRIu64 "}}\n",
          LIGHTER_VERSION, to.left_out);
}
