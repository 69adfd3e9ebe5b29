#include "check/host_use.h"

#include "base/settings.h"
#include "check/bounds.h"
#include "check/finding.h"
#include "check/host/marks.h"
#include "check/host_memory.h"
#include "check/shadow.h"

enum { MOST_OPEN_RANGES = 4096 };

static lt_range pages_of(const lt_check_block *block) {
  return lt_pages_around(block->begin, block->end);
}

void lt_host_use_close(lt_checked_device *device) {
  if (!device->open_host_ranges) return;
  lt_shared_memory_shut_host_out(device->memory);
  device->open_host_ranges = 0;
  for (size_t i = 0; i < device->lent_to_mpi.count; i++)
    lt_shared_memory_let_host_in(device->memory, pages_of(device->lent_to_mpi.at[i]));
}

// What follows from the host's own write is no news.
static void note_write(lt_check_block *block, lt_range range) {
  if (!block || !block->shadow) return;
  lt_shadow_note_write(block, range);
  block->shadow->result.launch = 0;
  if (block->mark) lt_marks_remove(block->mark);
}

bool lt_host_use_let_in(uintptr_t address, uintptr_t pc, bool writes) {
  lt_checked_device *device = lt_check_device_of(address);
  lt_check_block *block = lt_check_block_at(device, address);
  lt_range pages = lt_pages_around(address, address + 1);
  if (block)
    pages = lt_pages_around(LT_MIN(block->begin, address), LT_MAX(block->end, address + 1));
  // MPI may have met the moment when all were shut out.
  if (block && block->is_lent_to_mpi) return lt_shared_memory_let_host_in(device->memory, pages);
  uintptr_t frames[LT_MOST_FRAMES];
  lt_finding finding = {.kind = LT_FINDING_HOST_ACCESS,
                        .name = block ? block->name : NULL,
                        .place = {NULL, frames, lt_host_frames(pc, frames), NULL}};
  lt_finding_say(&finding, "the host %s %s through a pointer to memory of device %d",
                 writes ? "writes" : "reads", block ? lt_block_label(block).text : "data",
                 device->remote->place.number);
  if (block) lt_finding_note_block(&finding, block);
  if (block && block->kind == LT_BLOCK_MAPPED)
    lt_finding_advise(&finding,
                      "use the host's own variable, after 'target update from(%s)'; or if a target "
                      "region means the device's, give it has_device_addr",
                      lt_name_in_clause(block->name).text);
  else lt_finding_advise(&finding, "copy with omp_target_memcpy, or use it in a target region");
  lt_finding_report(&finding);
  note_write(block, pages);
  if (device->open_host_ranges == MOST_OPEN_RANGES) lt_host_use_close(device);
  device->open_host_ranges++;
  return lt_shared_memory_let_host_in(device->memory, pages);
}

static void check_loan(const lt_checked_device *device, const lt_check_block *block,
                       const lt_buffer *buffer, lt_range bytes) {
  bool is_allowed = lt_environment(LT_CHECK_MPI_VARIABLE) != NULL;
  bool is_within = block && !block->is_freed && lt_block_part(block, bytes).size == bytes.size;
  if (is_allowed && is_within) return;
  uintptr_t frames[LT_MOST_FRAMES];
  lt_finding finding = lt_finding_here(LT_FINDING_HOST_ACCESS, block ? block->name : NULL, frames);
  if (!is_allowed || !block) {
    lt_finding_say(&finding, "%s is given %s in memory of device %d", buffer->mpi_routine,
                   block ? lt_block_label(block).text : "a pointer to nothing",
                   device->remote->place.number);
    if (block)
      lt_finding_advise(&finding, "if the MPI that it is meant for takes device pointers, check "
                                  "with --device-aware-mpi; else pass the host's own copy");
  } else if (block->is_freed) {
    finding.kind = LT_FINDING_USE_AFTER_UNMAP;
    lt_finding_say(&finding, "%s is given %s after it has gone", buffer->mpi_routine,
                   lt_block_label(block).text);
  } else {
    lt_range outside = {bytes.address < block->begin ? bytes.address : bytes.address + bytes.size,
                        1};
    finding.kind = LT_FINDING_OUT_OF_BOUNDS;
    lt_finding_say(&finding, "the %zu bytes that %s is given reach %s", bytes.size,
                   buffer->mpi_routine, lt_bounds_describe(block, outside).text);
    lt_finding_advise(&finding, "check the count and the datatype, or map more");
  }
  if (block) lt_finding_note_block(&finding, block);
  lt_finding_report(&finding);
}

// A request may outlast any number of constructs, so the block stays open until it goes.
void lt_host_use_lend(const lt_buffer *buffer) {
  lt_checked_device *device = lt_check_device_of(buffer->bytes.address);
  lt_check_block *block = lt_check_block_at(device, buffer->bytes.address);
  lt_range bytes = buffer->bytes;
  if (buffer->use == LT_BUFFER_UNKNOWN)
    bytes.size = block && bytes.address < block->end ? block->end - bytes.address : 1;
  check_loan(device, block, buffer, bytes);
  if (!block || block->is_freed || lt_block_part(block, bytes).size != bytes.size) {
    device->open_host_ranges++;
    lt_shared_memory_let_host_in(device->memory,
                                 lt_range_pages(lt_range_common(bytes, device->memory->all)));
    if (!block || block->is_freed) return;
  }
  if (buffer->use == LT_BUFFER_WRITTEN || buffer->use == LT_BUFFER_UNKNOWN)
    note_write(block, bytes);
  else if (block->shadow) block->shadow->result.launch = 0;
  if (block->is_lent_to_mpi || !LT_VECTOR_RESERVE(device->lent_to_mpi, 1)) return;
  LT_VECTOR_NEXT(device->lent_to_mpi) = block;
  block->is_lent_to_mpi = true;
  lt_shared_memory_let_host_in(device->memory, pages_of(block));
}

void lt_host_use_take_back(lt_checked_device *device, lt_check_block *block) {
  if (!block->is_lent_to_mpi) return;
  block->is_lent_to_mpi = false;
  device->open_host_ranges++;
  for (size_t i = 0; i < device->lent_to_mpi.count; i++)
    if (device->lent_to_mpi.at[i] == block)
      device->lent_to_mpi.at[i] = device->lent_to_mpi.at[--device->lent_to_mpi.count];
}

static void explain_free(lt_finding *finding, const char *routine, uintptr_t address, int number) {
  const lt_checked_device *owner = lt_check_device_of(address);
  const lt_check_block *block = owner ? lt_check_block_at(owner, address) : NULL;
  if (!block) {
    lt_finding_say(finding, "%s is given %p, which is no live allocation of device %d", routine,
                   (void *)address, number);
    lt_finding_advise(finding, lt_host_object_at(address).size
                                   ? "it is the host's own memory"
                                   : "pass what omp_target_alloc returned, and only once");
    return;
  }
  lt_label name = lt_block_label(block);
  int its_number = owner->remote->place.number;
  finding->name = block->name;
  lt_finding_note_block(finding, block);
  if (block->kind != LT_BLOCK_ALLOCATED) {
    lt_finding_say(finding, "%s is given the device's copy of %s, which a map clause made", routine,
                   name.text);
    lt_finding_advise(finding, "end it with 'target exit data map(delete: %s)'",
                      lt_name_in_clause(block->name).text);
  } else if (address != block->begin) {
    lt_finding_say(finding, "%s is given a pointer to byte %td of %s", routine,
                   (ptrdiff_t)(address - block->begin), name.text);
    lt_finding_advise(finding, "pass what omp_target_alloc returned");
  } else if (block->is_freed && its_number == number) {
    finding->kind = LT_FINDING_DOUBLE_FREE;
    lt_finding_say(finding, "%s is given %s that has been freed already", routine, name.text);
    lt_finding_advise(finding, "remove one of the two calls");
  } else {
    lt_finding_say(finding, "%s is given %s of device %d as %s", routine, name.text, its_number,
                   number < 0 ? "the host's" : "another device's");
    lt_finding_advise(finding, "use omp_target_free with the device number %d", its_number);
  }
}

void lt_host_use_refuse_free(const char *routine, uintptr_t address, int number) {
  uintptr_t frames[LT_MOST_FRAMES];
  lt_check_lock();
  lt_finding finding = lt_finding_here(LT_FINDING_FOREIGN_FREE, NULL, frames);
  explain_free(&finding, routine, address, number);
  lt_finding_report(&finding);
  lt_check_unlock();
}

bool lt_host_use_takes_free(uintptr_t address) {
  if (!lt_check_device_of(address)) return false;
  lt_host_use_refuse_free("free", address, -1);
  return true;
}
