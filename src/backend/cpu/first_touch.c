#include "backend/cpu/first_touch.h"

#include "base/settings.h"

#include <string.h>
#include <sys/mman.h>

typedef struct {
  const lt_op *op;
  bool carries_out;
} touching;

// Threads that fault in one huge page together would each clear a page, and all but one in vain.
static size_t share_start(const lt_op *op, size_t thread, size_t threads) {
  size_t each = op->size / threads;
  if (thread == 0 || thread == threads) return thread ? op->size : 0;
  size_t unit = each >= LT_HUGE_PAGE ? LT_HUGE_PAGE : lt_page_size();
  uintptr_t start = (op->to + thread * each + unit / 2) & -unit;
  return start > op->to ? LT_MIN(start - op->to, op->size) : 0;
}

static void touch_share(void *argument, int thread, int thread_count) {
  const touching *work = argument;
  const lt_op *op = work->op;
  size_t threads = (size_t)thread_count, page = lt_page_size();
  size_t start = share_start(op, (size_t)thread, threads);
  size_t end = share_start(op, (size_t)thread + 1, threads);
  char *to = (char *)op->to;
  if (op->kind == LT_OP_FILL) memset(to + start, (int)op->from, end - start);
  else if (work->carries_out) memcpy(to + start, (const char *)op->from + start, end - start);
  else
    for (size_t at = start; at < end; at += page) to[at] = 0;
}

static bool is_untouched(const lt_op *op) {
  unsigned char is_resident = 1;
  mincore((void *)((op->to + op->size / 2) & -lt_page_size()), 1, &is_resident);
  return !(is_resident & 1);
}

bool lt_cpu_touch_first(lt_cpu_device *device, const lt_op *op) {
  bool overlaps =
      op->kind != LT_OP_FILL && (op->to - op->from < op->size || op->from - op->to < op->size);
  // In a team of the host's, each thread tends to have arrays of its own.
  if (!device->has_forking_image || overlaps || lt_cpu_self.device || lt_host.is_in_team() ||
      !is_untouched(op))
    return false;
  int threads = lt_host.kernels->count_threads(device);
  if (threads == 1) return false;
  touching work = {op, op->kind == LT_OP_FILL ||
                           (uint64_t)threads <= lt_setting_value(LT_SETTING_COPY_THREADS)};
  lt_host.run_team(threads, touch_share, &work);
  return work.carries_out;
}
