#include "mirror.h"

#include "backend/remote/access.h"
#include "interrupted.h"

#include <string.h>
#include <sys/mman.h>

enum { MOST_MIRRORS = 64, LONGEST_INSTRUCTION = 15, SLOT_SIZE = 32, SLOTS = 64 };
#define PAGE ((size_t)LT_WORKER_PAGE)
#define LARGEST_IMAGE (256 * LT_MIB)

// The page after the mirrored ones has slots for the copies of instructions.
typedef struct {
  _Atomic uintptr_t begin; // of the image; 0 if unused
  size_t size;
  uintptr_t code_begin, code_end;
  unsigned char *bytes;
  _Atomic uint64_t taken_slots;
} mirror;

static mirror mirrors[MOST_MIRRORS];
static lt_mutex adding;

static LT_THREAD_LOCAL struct {
  mirror *in; // null outside a step
  unsigned slot;
  uintptr_t original;
  size_t growth; // of the copy
} step;

static unsigned char *slot_of(const mirror *in, size_t slot) {
  return in->bytes + in->size + slot * SLOT_SIZE;
}

// A program's twin has its copies of libraries' variables among what starts as zeros.
static void copy_filled_pages(const lt_object *image, const ElfW(Phdr) *segment, mirror *into) {
  static const unsigned char zeros[PAGE];
  bool is_program = false;
  for (size_t i = 0; i < image->segment_count; i++)
    is_program |= image->segments[i].p_type == PT_INTERP;
  for (size_t at = segment->p_filesz; is_program && at < segment->p_memsz; at += PAGE) {
    const void *loaded = (const void *)(image->bias + segment->p_vaddr + at);
    size_t size = LT_MIN(PAGE, segment->p_memsz - at);
    if (memcmp(loaded, zeros, size) != 0) memcpy(into->bytes + segment->p_vaddr + at, loaded, size);
  }
}

// Constants are copied. The image takes the mirror's pages in place of its writable ones.
static bool reflect(const lt_object *image, const ElfW(Phdr) *segment, mirror *into) {
  uintptr_t begin = image->bias + segment->p_vaddr, end = begin + segment->p_memsz;
  if (segment->p_flags & PF_X) into->code_begin = begin, into->code_end = end;
  if (!(segment->p_flags & PF_R)) return true;
  memcpy(into->bytes + segment->p_vaddr, (const void *)begin, segment->p_filesz);
  if (!(segment->p_flags & PF_W)) return true;
  copy_filled_pages(image, segment, into);
  for (begin -= begin % PAGE;
       begin < end && lt_object_is_constant(image, LT_MIN(begin + PAGE, end) - 1);)
    begin += PAGE;
  return begin >= end ||
         mremap(into->bytes + (begin - image->bias), 0, lt_round_up(end - begin, PAGE),
                MREMAP_MAYMOVE | MREMAP_FIXED, (void *)begin) != MAP_FAILED;
}

static void fill(const lt_object *image, mirror *into) {
  into->size = lt_round_up(lt_object_end(image) - image->bias, PAGE);
  if (into->size > LARGEST_IMAGE) return;
  into->bytes = mmap(NULL, into->size + PAGE, PROT_READ | PROT_WRITE,
                     MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (into->bytes == MAP_FAILED) return;
  // NOLINTNEXTLINE(clang-analyzer-security.MmapWriteExec): threads share the page
  bool is_whole = mprotect(slot_of(into, 0), PAGE, PROT_READ | PROT_WRITE | PROT_EXEC) == 0;
  for (size_t i = 0; is_whole && i < image->segment_count; i++)
    if (image->segments[i].p_type == PT_LOAD) is_whole = reflect(image, &image->segments[i], into);
  if (is_whole) into->begin = image->bias;
  else munmap(into->bytes, into->size + PAGE);
}

void lt_mirror_add(const lt_object *image) {
  lt_mutex_lock(&adding);
  mirror *unused = mirrors;
  while (unused < mirrors + MOST_MIRRORS && unused->begin) unused++;
  if (unused < mirrors + MOST_MIRRORS) fill(image, unused);
  lt_mutex_unlock(&adding);
}

static mirror *find(uintptr_t address) {
  for (mirror *each = mirrors; each < mirrors + MOST_MIRRORS; each++) {
    uintptr_t begin = each->begin;
    if (begin && address - begin < each->size) return each;
  }
  return NULL;
}

void lt_mirror_remove(const lt_object *image) {
  lt_mutex_lock(&adding);
  mirror *found = find(image->bias);
  if (found) {
    found->begin = 0;
    munmap(found->bytes, found->size + PAGE);
  }
  lt_mutex_unlock(&adding);
}

// Gives the operand a displacement of 32 bits that leads to the mirror. What follows the
// instruction is copied too, since its length is unknown, but never runs.
static bool rewrite(const mirror *in, const unsigned char *code, size_t operand_at,
                    unsigned char *copy) {
  enum { HAS_INDEX = 4, NO_BASE = 5, LONG_MODE = 0x80 };
  size_t size = LT_MIN(in->code_end - (uintptr_t)code, LONGEST_INSTRUCTION), at = operand_at + 1;
  unsigned mode = code[operand_at] >> 6, base = code[operand_at] & 7U;
  bool is_relative = mode == 0 && base == NO_BASE;
  if (base == HAS_INDEX) base = code[at++] & 7U;
  size_t old_size = mode == 1 ? 1 : mode == 2 || base == NO_BASE ? sizeof(int32_t) : 0;
  if (at + old_size > size) return false;
  int32_t displacement = 0;
  if (old_size == 1) displacement = code[at] < 0x80 ? code[at] : code[at] - 0x100;
  else memcpy(&displacement, code + at, old_size);
  int64_t moved = displacement + (int64_t)((uintptr_t)in->bytes - in->begin) +
                  (is_relative ? (int64_t)((uintptr_t)code - (uintptr_t)copy) : 0);
  if (moved < INT32_MIN || moved > INT32_MAX) return false;
  displacement = (int32_t)moved;
  memcpy(copy, code, at);
  if (old_size < sizeof displacement) copy[operand_at] = (code[operand_at] & 0x3f) | LONG_MODE;
  memcpy(copy + at, &displacement, sizeof displacement);
  memcpy(copy + at + sizeof displacement, code + at + old_size, size - at - old_size);
  step.growth = sizeof displacement - old_size;
  return true;
}

bool lt_mirror_begin_step(mcontext_t *thread, uintptr_t address) {
  mirror *in = find(address);
  uintptr_t instruction = lt_interrupted_instruction(thread);
  if (!in || instruction < in->code_begin || instruction >= in->code_end) return false;
  const unsigned char *code = (const unsigned char *)instruction;
  lt_access access = lt_access_decode(code, thread->gregs);
  if (!access.operand_at || access.calls) return false; // it would return to the copy
  unsigned slot = 0;
  while (slot < SLOTS && atomic_fetch_or(&in->taken_slots, 1ULL << slot) >> slot & 1) slot++;
  if (slot == SLOTS) return false;
  if (!rewrite(in, code, access.operand_at, slot_of(in, slot))) {
    in->taken_slots &= ~(1ULL << slot);
    return false;
  }
  step.in = in, step.slot = slot, step.original = instruction;
  lt_interrupted_jump(thread, (uintptr_t)slot_of(in, slot));
  lt_interrupted_begin_step(thread);
  return true;
}

bool lt_mirror_end_step(mcontext_t *thread) {
  if (!step.in) return false;
  // It has not moved if it failed, and is elsewhere after a jump.
  size_t moved = lt_interrupted_instruction(thread) - (uintptr_t)slot_of(step.in, step.slot);
  if (moved < SLOT_SIZE)
    lt_interrupted_jump(thread, step.original + (moved ? moved - step.growth : 0));
  lt_interrupted_end_step(thread);
  step.in->taken_slots &= ~(1ULL << step.slot);
  step.in = NULL;
  return true;
}
