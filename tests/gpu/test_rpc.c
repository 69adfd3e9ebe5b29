// The RPC server, with this program's threads as the warps and malloc as the device. Opcodes are
// numbers here, so that the server's own list is tested too.
#include "backend/host_calls.h"
#include "base/clock.h"
#include "kernel/llvm/rpc.h"
#include "rpc_warp.h"
#include "unit.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define LIBC(call) (0x63000000U + (call))
#define STDOUT_HANDLE 0x7f0000001002U // a device's address, marked

enum { PORTS = 8, OLD_CLIENT = 552, NEW_CLIENT = 2096 };

static atomic_int blocks;

static bool grow(lt_kernel_image *image, lt_memory *memory, size_t size) {
  (void)image;
  void *block = size < LT_GIB ? aligned_alloc(256, lt_round_up(size, 256)) : NULL;
  if (!block) return false;
  memory->address = (uintptr_t)memset(block, 0xa5, size);
  memory->size = size;
  return ++blocks;
}

static void release(lt_kernel_image *image, lt_memory memory) {
  (void)image;
  free((void *)memory.address);
  blocks--;
}

static const lt_kernel_services services = {.grow = grow, .release = release};
static const lt_kernel_device device = {.limits.resident_warps = PORTS};
static lt_kernel_image loaded = {.services = &services, .device = &device};
static size_t client_size;
static uint64_t client[NEW_CLIENT / 8];
static lt_rpc_server *server;
static warp three, one; // by their counts of lanes

static int start_kernel(void **state) {
  (void)state;
  loaded.warp_size = client_size == OLD_CLIENT ? 32 : 64;
  memset(client, 0, sizeof client);
  assert_ok(lt_rpc_open(&loaded, (lt_range){(uintptr_t)client, client_size}, &server));
  one = three =
      (warp){.client = client, .client_size = client_size, .lane_count = loaded.warp_size};
  three.lanes = 0x5 | (uint64_t)1 << (loaded.warp_size - 1);
  three.port = PORTS - 1;
  one.lanes = 1;
  lt_rpc_begin(server);
  return 0;
}

static int end_kernel(void **state) {
  (void)state;
  lt_rpc_end(server);
  lt_rpc_close(server);
  return blocks;
}

static int captured, saved, capture;

static void start_capture(FILE *stream) {
  fflush(NULL);
  saved = dup(captured = fileno(stream));
  capture = memfd_create("output", 0);
  if (saved < 0 || capture < 0 || dup2(capture, captured) < 0) abort();
}

static const char *end_capture(void) {
  static char text[1 << 16];
  fflush(NULL);
  dup2(saved, captured);
  ssize_t size = pread(capture, text, sizeof text - 1, 0);
  text[LT_MAX(size, 0)] = '\0';
  close(saved);
  close(capture);
  return text;
}

static uint64_t result_of(warp *it) {
  warp_receive(it);
  return it->packets[0][0];
}

static uint64_t call(uint32_t number, uint64_t first, uint64_t second, uint64_t third) {
  warp_open(&one, LIBC(number));
  warp_send(&one, first, second, third);
  return result_of(&one);
}

// `stream` is 0 for the calls that take none.
static uint64_t call_with_text(warp *it, uint32_t number, uint64_t stream, const char *text,
                               size_t size) {
  warp_open(it, LIBC(number));
  if (stream) warp_send(it, stream, 0, 0);
  warp_send_text(it, text, size);
  return result_of(it);
}

UNIT_TEST(the_client_is_told_by_its_size) {
  assert_int_equal(client[0], PORTS);
  if (client_size == NEW_CLIENT) assert_memory_equal((void *)client[1], (char[64]){0}, 64);
  for (size_t i = client_size == NEW_CLIENT ? 6 : 5; i < LT_COUNT_OF(client); i++)
    assert_int_equal(client[i], 0);
  lt_rpc_server *other;
  assert_fails_with(lt_rpc_open(&loaded, (lt_range){(uintptr_t)client, 560}, &other),
                    "has 560 bytes");
}

UNIT_TEST(writes_keep_their_order_with_the_hosts) {
  start_capture(stdout);
  printf("host ");
  uint64_t plain = call_with_text(&three, 2, 0, "ab", 2), line = call_with_text(&one, 5, 0, "", 0);
  uint64_t named = call_with_text(&one, 4, STDOUT_HANDLE, "c", 1), flushed = call(19, 0, 0, 0);
  off_t written = lseek(capture, 0, SEEK_CUR);
  assert_string_equal(end_capture(), "host ababab\nc");
  assert_true(plain == 2 && line == 1 && named == 1 && flushed == 0 && written == 13);
  start_capture(stderr);
  call_with_text(&one, 3, 0, "oh", 2);
  assert_string_equal(end_capture(), "oh");
}

static warp_string string_of(const void *bytes, size_t size) {
  warp_string string = {.size = size};
  memcpy(string.bytes, bytes, size);
  return string;
}

// The lanes differ in how many strings they have, and in how many packets those take.
UNIT_TEST(printf_serves_lanes_that_differ) {
  char wide[300] = "", expected[400];
  memset(wide, 'w', sizeof wide - 1);
  snprintf(expected, sizeof expected, "7 0.5\n%s|(null)|end\nplain\n", wide);
  for (uint32_t number = 21; number <= 26; number++) {
    warp_string formats[WARP_MOST_LANES] = {0}, arguments[WARP_MOST_LANES] = {0};
    formats[0] = string_of("%d %.1f\n", 9);
    arguments[0] = string_of(&(int){7}, sizeof(int));
    memcpy(&arguments[0].bytes[number >= 24 ? 4 : 8], &(double){0.5}, sizeof(double));
    formats[2] = string_of("%s|%s|%s\n", 10);
    arguments[2] = string_of((const char *[]){wide, NULL, "end"}, 24);
    formats[three.lane_count - 1] = string_of("plain\n", 7);
    start_capture(number % 3 == 1 ? stderr : stdout);
    warp_open(&three, LIBC(number));
    if (number % 3 == 2) warp_send(&three, STDOUT_HANDLE, 0, 0);
    warp_printf(&three, formats, arguments);
    assert_string_equal(end_capture(), expected);
    assert_int_equal(three.packets[0][0], 6);
    assert_int_equal(three.packets[2][0], 311);
  }
}

static void *print_lines(void *port) {
  warp own = one;
  own.port = (size_t)port;
  for (int i = 0; i < 50; i++) {
    lt_rpc_begin(server);
    call_with_text(&own, 5, 0, "line", 4);
    lt_rpc_end(server);
  }
  return NULL;
}

UNIT_TEST(kernels_of_several_threads_overlap) {
  pthread_t threads[4];
  lt_rpc_end(server);
  start_capture(stdout);
  for (size_t i = 0; i < 4; i++) pthread_create(&threads[i], NULL, print_lines, (void *)i);
  for (size_t i = 0; i < 4; i++) pthread_join(threads[i], NULL);
  lt_rpc_begin(server);
  assert_int_equal(strlen(end_capture()), 4 * 50 * 5);
}

UNIT_TEST(a_kernel_works_with_a_file) {
  char name[64], new_name[72], text[200];
  size_t name_size = (size_t)snprintf(name, sizeof name, "rpc-%d.txt", getpid()) + 1;
  memset(text, 'x', sizeof text);
  text[2] = '\n';
  warp_open(&one, LIBC(8));
  warp_send_text(&one, name, name_size);
  warp_send(&one, 'w' | '+' << 8, 0, 0);
  uint64_t file = result_of(&one);
  assert_int_equal(call_with_text(&one, 4, file, text, sizeof text), sizeof text);
  assert_int_equal(call(18, file, 0, 0), sizeof text);
  assert_int_equal(call(17, file, 1, SEEK_SET), 0);
  assert_int_equal(call(20, 'u', file, 0), 'u');
  warp_string got[1];
  warp_open(&one, LIBC(7));
  warp_send(&one, 100, file, 0);
  warp_receive_strings(&one, got);
  assert_string_equal(got->bytes, "ux\n");
  warp_open(&one, LIBC(6));
  warp_send(&one, 400, file, 0);
  warp_receive_strings(&one, got);
  assert_int_equal(result_of(&one), sizeof text - 3);
  assert_memory_equal(got->bytes, text + 3, sizeof text - 3);
  assert_true(call(14, file, 0, 0) && !call(15, file, 0, 0));
  call(16, file, 0, 0);
  assert_false(call(14, file, 0, 0));
  assert_int_equal(call(9, file, 0, 0), 0);
  assert_int_equal((int)call(9, 0, 0, 0), EOF);
  snprintf(new_name, sizeof new_name, "%s~", name);
  warp_open(&one, LIBC(28));
  warp_send_text(&one, name, name_size);
  warp_send_text(&one, new_name, name_size + 1);
  assert_int_equal(result_of(&one), 0);
  assert_int_equal(call_with_text(&one, 27, 0, new_name, name_size + 1), 0);
  assert_int_equal(call_with_text(&one, 29, 0, "exit 3", 7), 3 << 8);
}

static void free_on_device(uint64_t address) {
  warp_open(&one, LIBC(11));
  warp_send(&one, address, 0, 0);
}

UNIT_TEST(freed_memory_is_reused_and_goes_back_when_no_kernel_runs) {
  int before = blocks;
  uint64_t first = call(10, 1000, 0, 0), second = call(10, 1000, 0, 0);
  assert_true(first && second && first != second);
  assert_int_equal(call(10, LT_GIB, 0, 0), 0);
  free_on_device(first);
  assert_int_equal(call(10, 900, 0, 0), first);
  start_capture(stderr);
  free_on_device(first);
  if (client_size == OLD_CLIENT) free_on_device(first);
  lt_rpc_end(server);
  assert_int_equal(strstr(end_capture(), "not a block from its malloc") != NULL,
                   client_size == OLD_CLIENT);
  assert_int_equal(blocks, before + 1);
  lt_rpc_begin(server);
}

static unsigned long long length_of(void *text) { return strlen(text); }

UNIT_TEST(a_kernel_calls_a_host_function) {
  for (int i = 0; i < 2; i++) {
    warp_open(&one, i ? 0x6f000000 : LIBC(12));
    warp_send_text(&one, "seven..", 8);
    warp_send(&one, (uintptr_t)length_of, 0, 0);
    assert_int_equal(result_of(&one), 7);
  }
}

UNIT_TEST(an_unknown_opcode_is_answered_and_reported_once) {
  start_capture(stderr);
  warp_open(&one, LIBC(99));
  warp_send_text(&one, (char[200]){1}, 200);
  uint64_t answers = result_of(&one);
  answers |= result_of(&one);
  const char *text = end_capture();
  assert_int_equal(answers, 0);
  if (client_size == OLD_CLIENT) {
    assert_non_null(strstr(text, "opcode 0x63000063"));
    text += strcspn(text, "\n") + 1;
  }
  assert_string_equal(text, "");
  assert_int_equal(call(19, STDOUT_HANDLE, 0, 0), 0);
}

UNIT_TEST(a_kernel_that_dies_in_an_exchange_leaves_nobody_waiting) {
  call(19, STDOUT_HANDLE, 0, 0);
  start_capture(stdout);
  warp_open(&three, LIBC(2));
  warp_send(&three, UINT64_MAX, 0, 0);
  lt_rpc_end(server);
  assert_string_equal(end_capture(), "");
  lt_rpc_begin(server);
}

static double seconds_used_in_a_nap(void) {
  clock_t before = clock();
  nanosleep(&(struct timespec){.tv_nsec = 200000000}, NULL);
  return (double)(clock() - before) / CLOCKS_PER_SEC;
}

UNIT_TEST(it_polls_gently_and_only_while_kernels_run) {
  call(19, STDOUT_HANDLE, 0, 0);
  assert_true(seconds_used_in_a_nap() < 0.05);
  lt_rpc_end(server);
  seconds_used_in_a_nap();
  warp_open(&one, LIBC(0));
  warp_send(&one, 0, 0, 0);
  seconds_used_in_a_nap();
  assert_true(*one.inbox != *one.outbox);
  lt_rpc_begin(server);
  warp_receive(&one);
}

static long sleeps_of_the_server(void) {
  struct rusage all, own;
  getrusage(RUSAGE_SELF, &all);
  getrusage(RUSAGE_THREAD, &own);
  return all.ru_nvcsw - own.ru_nvcsw;
}

// The thread looks by itself a hundred times a second, and a sanitizer has one that does so too.
UNIT_TEST(launches_do_not_wake_it_before_the_first_call) {
  long before = sleeps_of_the_server();
  uint64_t start = lt_now_ns();
  for (int i = 0; i < 200; i++) {
    lt_rpc_end(server);
    lt_sleep_ns(100000);
    lt_rpc_begin(server);
  }
  assert_true(sleeps_of_the_server() - before < 20 + (long)((lt_now_ns() - start) / 5000000));
  assert_int_equal(call(19, STDOUT_HANDLE, 0, 0), 0);
}

// As LLVM's header lays it out.
typedef struct {
  const uint64_t *process;
  uint64_t lane_mask;
  uint32_t lane_size, index, out;
  bool receive, owns_buffer;
} llvm_port;

enum { DOUBLE = 1, NOTE = 2 };
static atomic_int asked_first, noted;

static unsigned know_nothing(void *port, unsigned lane_count) {
  (void)port, (void)lane_count;
  asked_first++;
  return 0x1001;
}

// It answers one opcode, and only receives the other.
static unsigned double_or_note(void *argument, unsigned lane_count) {
  llvm_port *port = argument;
  const uint64_t *arrays = &port->process[client_size == OLD_CLIENT ? 1 : 2];
  _Atomic uint32_t *inbox = (_Atomic uint32_t *)arrays[0] + port->index;
  _Atomic uint32_t *outbox = (_Atomic uint32_t *)arrays[1] + port->index;
  const uint64_t *header = (uint64_t *)arrays[2] + (size_t)2 * port->index;
  uint64_t (*packets)[8] = (uint64_t (*)[8])arrays[3] + (size_t)port->index * port->lane_size;
  if (header[1] != DOUBLE && header[1] != NOTE) return 0x1001;
  if (!port->owns_buffer || port->receive || *inbox == port->out || *outbox != port->out) abort();
  if (header[1] == NOTE) {
    noted += (int)packets[0][0];
    port->receive = true;
    return 0;
  }
  for (unsigned lane = 0; lane < lane_count; lane++)
    if (header[0] >> lane & 1) packets[lane][0] *= 2;
  port->owns_buffer = false;
  *outbox = port->out = !port->out;
  return 0;
}

UNIT_TEST(the_programs_handlers_come_first_and_in_order) {
  for (int i = 0; i < 2; i++) {
    assert_ok(lt_host_calls_register(know_nothing));
    assert_ok(lt_host_calls_register(double_or_note));
  }
  asked_first = noted = 0;
  for (int i = 0; i < 2; i++) {
    warp_open(&one, NOTE);
    warp_send(&one, 5, 0, 0);
    lt_rpc_end(server);
    assert_int_equal(noted, 5 * (i + 1));
    lt_rpc_begin(server);
    warp_open(&three, DOUBLE);
    warp_send(&three, 21, 0, 0);
    warp_receive(&three);
    FOR_EACH_LANE(lane, &three) { assert_int_equal(three.packets[lane][0], 42); }
  }
  assert_int_equal(call(19, STDOUT_HANDLE, 0, 0), 0);
  assert_int_equal(asked_first, 5);
}

static int status_after(uint32_t number) {
  start_capture(stdout);
  pid_t child = fork();
  if (!child) {
    start_kernel(NULL);
    call_with_text(&one, 2, 0, "last words", 10);
    call(number, 0, 0, 0);
    warp_send(&one, 42, 0, 0);
    lt_rpc_end(server);
    _exit(0);
  }
  int status = 0;
  waitpid(child, &status, 0);
  assert_string_equal(end_capture(), "last words");
  return status;
}

UNIT_TEST(exit_and_abort_end_the_process_with_its_output_flushed) {
  assert_int_equal(status_after(1), 42 << 8);
  assert_int_equal(status_after(13) & 0x7f, SIGABRT);
}

#define IN_KERNEL(test) cmocka_unit_test_setup_teardown(test, start_kernel, end_kernel)

// A warning comes once in a process, so the tests expect theirs with the first client.
int main(void) {
  const struct CMUnitTest tests[] = {
      IN_KERNEL(the_client_is_told_by_its_size),
      IN_KERNEL(writes_keep_their_order_with_the_hosts),
      IN_KERNEL(printf_serves_lanes_that_differ),
      IN_KERNEL(kernels_of_several_threads_overlap),
      IN_KERNEL(a_kernel_works_with_a_file),
      IN_KERNEL(freed_memory_is_reused_and_goes_back_when_no_kernel_runs),
      IN_KERNEL(a_kernel_calls_a_host_function),
      IN_KERNEL(an_unknown_opcode_is_answered_and_reported_once),
      IN_KERNEL(a_kernel_that_dies_in_an_exchange_leaves_nobody_waiting),
      IN_KERNEL(it_polls_gently_and_only_while_kernels_run),
      IN_KERNEL(launches_do_not_wake_it_before_the_first_call),
      IN_KERNEL(the_programs_handlers_come_first_and_in_order),
      cmocka_unit_test(exit_and_abort_end_the_process_with_its_output_flushed),
  };
  client_size = OLD_CLIENT;
  int failures = cmocka_run_group_tests_name("without a doorbell", tests, NULL, NULL);
  client_size = NEW_CLIENT;
  return failures + cmocka_run_group_tests_name("with a doorbell", tests, NULL, NULL);
}
