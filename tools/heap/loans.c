#include "preloaded.h"

#include <errno.h>

enum { MOST_LOANS = 2048, SPARE = 0 };

// Addresses that only ever widen while it is taken, so that a reader needs no lock.
struct lt_loan {
  atomic_bool is_taken, is_lasting;
  _Atomic uintptr_t begin, end;
  lt_loan *earlier; // of the same call
};

// What finds no room is joined in the spare one, for good.
static lt_loan loans[MOST_LOANS];
static atomic_size_t in_use = 1; // none has ever been taken from here on

static void widen(lt_loan *loan, lt_range range) {
  uintptr_t begin = loan->begin, end = loan->end, wanted_end = range.address + range.size;
  while ((!begin || range.address < begin) &&
         !atomic_compare_exchange_weak(&loan->begin, &begin, range.address))
    continue;
  while (end < wanted_end && !atomic_compare_exchange_weak(&loan->end, &end, wanted_end)) continue;
}

static lt_loan *take(void) {
  for (size_t i = SPARE + 1; i < MOST_LOANS; i++) {
    if (loans[i].is_taken || atomic_exchange(&loans[i].is_taken, true)) continue;
    for (size_t known = in_use; known <= i;) atomic_compare_exchange_weak(&in_use, &known, i + 1);
    return &loans[i];
  }
  return NULL;
}

static void give_back(lt_loan *loan) {
  loan->end = loan->begin = 0;
  loan->is_lasting = false;
  loan->is_taken = false;
}

static bool is_lent_for_good(lt_range range) {
  for (const lt_loan *loan = loans, *end = loans + in_use; loan < end; loan++)
    if ((loan == &loans[SPARE] || loan->is_lasting) && loan->begin <= range.address &&
        range.address + range.size <= loan->end)
      return true;
  return false;
}

// A system call that is given a path or a structure uses less than this.
static lt_range extent_of(const lt_buffer *buffer) {
  enum { USUAL = 4096 };
  uintptr_t address = buffer->bytes.address;
  if (buffer->use != LT_BUFFER_UNKNOWN) return buffer->bytes;
  if (!buffer->mpi_routine) return (lt_range){address, USUAL};
  lt_range whole = lighter_heap.find(address).bytes;
  // Any variable ends within that much.
  return (lt_range){address, whole.size ? whole.address + whole.size - address : 2 * LT_GIB};
}

void lt_loan_add(lt_loan **loan, lt_buffer buffer, bool is_lasting) {
  enum { NO_ADDRESS = 65536 }; // or MPI_IN_PLACE, or a number
  if (buffer.bytes.address < NO_ADDRESS || buffer.bytes.address > PTRDIFF_MAX) return;
  int saved_errno = errno;
  buffer.bytes = extent_of(&buffer);
  buffer.bytes.size = LT_MIN(buffer.bytes.size, PTRDIFF_MAX - buffer.bytes.address);
  if (!buffer.bytes.size) return;
  if (!is_lasting || !is_lent_for_good(buffer.bytes)) {
    lt_loan *taken = take();
    widen(taken ? taken : &loans[SPARE], buffer.bytes);
    if (taken && is_lasting) {
      taken->is_lasting = true;
      lighter_heap.follow(lighter_heap.find(buffer.bytes.address).bytes.address);
    } else if (taken) {
      taken->earlier = *loan;
      *loan = taken;
    }
  }
  void (*lends)(const lt_buffer *) = lighter_heap.lends;
  if (lends) lends(&buffer);
  errno = saved_errno;
}

void lt_loan_end(lt_loan *loan) {
  for (lt_loan *earlier; loan; loan = earlier) {
    earlier = loan->earlier;
    give_back(loan);
  }
}

void lt_loans_forget(lt_range freed) {
  for (lt_loan *loan = loans, *end = loans + in_use; loan < end; loan++)
    if (loan->is_lasting && loan->begin - freed.address < freed.size) give_back(loan);
}

lt_range lt_loans_find(lt_range range) {
  lt_range first = {range.address + range.size, 0};
  for (const lt_loan *loan = loans, *last = loans + in_use; loan < last; loan++) {
    uintptr_t begin = loan->begin, end = loan->end;
    begin = LT_MAX(begin, range.address);
    end = LT_MIN(end, range.address + range.size);
    if (begin < end && begin < first.address) first = (lt_range){begin, end - begin};
  }
  return first;
}
