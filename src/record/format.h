// The file of one recorded launch; docs/contributing/recording-format.md describes it. Every field
// is a little-endian word of 64 bits, and a text is an offset into the table's last part.
#ifndef LIGHTER_RECORD_FORMAT_H
#define LIGHTER_RECORD_FORMAT_H

#include "base/batch.h"
#include "image/elf.h"

#define LT_RECORDING_MAGIC "LIGHTREC"
enum { LT_RECORDING_VERSION = 1 };

typedef struct {
  uint64_t offset, size, checksum;
} lt_stored;

typedef struct {
  char magic[8];
  uint64_t version;
  lt_stored table; // the file ends with it
} lt_recording_header;

typedef enum {
  LT_PART_PARAMETERS,
  LT_PART_REGIONS,
  LT_PART_POINTERS,
  LT_PART_IMAGES,
  LT_PART_LIBRARIES,
  LT_PART_COUNTERPARTS,
  LT_PART_TEXTS,
  LT_PART_COUNT
} lt_recording_part;

enum { LT_LAUNCH_HAS_GRID = 1, LT_LAUNCH_WAS_OVERLAPPED = 2 };

// The table starts with this, and its parts follow in their order. The kernel is in the first
// image.
typedef struct {
  uint64_t kernel, site, position; // texts: the symbol, the compiler's string, and "file:line"
  uint64_t ordinal, flags, time_ns;

  // As in lt_launch.
  uint64_t environment;
  int64_t teams, threads;
  uint64_t trip_count, team_memory, groupprivate_fallback, grid[6];

  // What else decides how the work is divided, or how deep it may go. 0 stands for unset.
  uint64_t device_number, device_count, device_threads, device_teams, device_teams_thread_limit;
  uint64_t device_thread_limit, target_thread_limit, stack_size, stack_limit;

  uint64_t counts[LT_PART_COUNT];
} lt_recorded_launch;

// A pointer that stands for an array section may lie outside its target. An *anchor* lies inside.
typedef struct {
  uint64_t value, anchor; // 0 unless it points at a region or an image
} lt_recorded_parameter;

// One that the runtime attached; or with no anchor, a word of a GPU's variable that is as the
// image's loader or constructors left it. In the order of their slots.
typedef struct {
  uint64_t slot, anchor;
} lt_recorded_pointer;

typedef enum {
  LT_REGION_DEVICE, // these three are as in lt_memory_kind
  LT_REGION_PINNED_HOST,
  LT_REGION_MANAGED,
  LT_REGION_SEGMENT,  // a writable one of a CPU's image
  LT_REGION_VARIABLE, // of a GPU's image; its name is its symbol
  LT_REGION_KINDS
} lt_region_kind;

// In the order of their addresses, and apart.
typedef struct {
  uint64_t address, size, kind;
  uint64_t image; // for the last two kinds
  uint64_t name;  // a text, as in lt_item
  lt_stored before;
  lt_stored after; // empty if it is not to be compared
} lt_recorded_region;

// A file beside the launch's, named for its checksum.
typedef struct {
  uint64_t size, checksum;
} lt_recorded_code;

enum { LT_RECORDED_TWIN = 1, LT_RECORDED_CONTAINER = 2 };

typedef struct {
  lt_recorded_code code;
  uint64_t bias, flags, clang_versions;
} lt_recorded_image;

// Each follows those that it needs.
typedef struct {
  uint64_t name;         // a text
  lt_recorded_code code; // empty for one of the system's or of Lighter's
} lt_recorded_library;

typedef struct {
  uint64_t host, device, size;
} lt_recorded_counterpart;

#define LT_RECORDED_LIST(type)                                                                     \
  struct {                                                                                         \
    const type *at;                                                                                \
    size_t count;                                                                                  \
  }

// It points into the table's bytes.
typedef struct {
  const lt_recorded_launch *launch;
  LT_RECORDED_LIST(lt_recorded_parameter) parameters;
  LT_RECORDED_LIST(lt_recorded_region) regions;
  LT_RECORDED_LIST(lt_recorded_pointer) pointers;
  LT_RECORDED_LIST(lt_recorded_image) images;
  LT_RECORDED_LIST(lt_recorded_library) libraries;
  LT_RECORDED_LIST(lt_recorded_counterpart) counterparts;
  LT_RECORDED_LIST(char) texts;
} lt_recording;

enum { LT_RECORDING_MOST_PARAMETERS = 1 << 16 };

// `start` is as much of the file's start as a header takes. On success the table lies in the file.
LT_MUST_USE lt_status lt_recording_read_header(lt_bytes start, uint64_t file_size,
                                               lt_recording_header *header);

// The bytes are aligned to 8. On success every text, index and stored range is within its bounds.
// Checksums are left to the caller.
LT_MUST_USE lt_status lt_recording_read_table(lt_bytes table, const lt_recording_header *header,
                                              lt_recording *recording);

static inline bool lt_recording_may_be_address(uint64_t word) {
  enum { LOWEST_ADDRESS = 0x10000, ADDRESS_BITS = 57 };
  return word >= LOWEST_ADDRESS && !(word >> ADDRESS_BITS);
}

// From the first to the last byte that a CPU's image loads.
static inline lt_range lt_recording_span(const lt_elf *image, uintptr_t bias) {
  uint64_t begin = UINT64_MAX, end = 0;
  LT_ELF_FOR_EACH(Elf64_Phdr, segment, lt_elf_segments(image)) {
    if (segment.p_type != PT_LOAD) continue;
    begin = LT_MIN(begin, segment.p_vaddr);
    end = LT_MAX(end, segment.p_vaddr + segment.p_memsz);
  }
  return end ? (lt_range){bias + begin, end - begin} : (lt_range){0};
}

static inline const char *lt_recording_text(const lt_recording *recording, uint64_t text) {
  return recording->texts.at + text;
}

#endif
