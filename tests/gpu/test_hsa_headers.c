// Lighter's declarations of HSA against the vendor's headers.
#include "backend/hsa/library.h"
#include "unit.h"

#include <stdio.h>

#if __has_include(<hsa/hsa_ext_amd.h>)
#include <dlfcn.h>
#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>

#define EXPECT(condition, name) expect(condition, #name)
static void expect(bool holds, const char *name) {
  if (!holds) fail_msg("%s differs from the vendor's", name);
}

#define SAME_CONSTANT(name, value) EXPECT((long)LT_##name == (long)name, name);

UNIT_TEST(constants){LT_HSA_CONSTANTS(SAME_CONSTANT)
#if HSA_AMD_INTERFACE_VERSION_MAJOR > 1 || HSA_AMD_INTERFACE_VERSION_MINOR >= 5
                         LT_HSA_NEWER_CONSTANTS(SAME_CONSTANT)
#endif
}

#define SAME_TYPE(own, real)                                                                       \
  EXPECT(sizeof(own) == sizeof(real) && _Alignof(own) == _Alignof(real), own)
#define SAME_FIELD(own, real, field)                                                               \
  EXPECT(offsetof(own, field) == offsetof(real, field) &&                                          \
             sizeof(__typeof__(((own *)0)->field)) == sizeof(__typeof__(((real *)0)->field)),      \
         own.field)
#define SAME_HANDLE(own, real) (SAME_TYPE(own, real), SAME_FIELD(own, real, handle))

UNIT_TEST(handles) {
  SAME_TYPE(lt_hsa_result, hsa_status_t);
  SAME_HANDLE(lt_hsa_agent, hsa_agent_t);
  SAME_HANDLE(lt_hsa_isa, hsa_isa_t);
  SAME_HANDLE(lt_hsa_pool, hsa_amd_memory_pool_t);
  SAME_HANDLE(lt_hsa_signal, hsa_signal_t);
  SAME_HANDLE(lt_hsa_reader, hsa_code_object_reader_t);
  SAME_HANDLE(lt_hsa_executable, hsa_executable_t);
  SAME_HANDLE(lt_hsa_loaded_object, hsa_loaded_code_object_t);
  SAME_HANDLE(lt_hsa_symbol, hsa_executable_symbol_t);
}

#define DIM3(field) SAME_FIELD(lt_hsa_dim3, hsa_dim3_t, field)
#define PITCHED(field) SAME_FIELD(lt_hsa_pitched, hsa_pitched_ptr_t, field)
#define RING(field) SAME_FIELD(lt_hsa_ring, hsa_queue_t, field)
#define EVENT(field) SAME_FIELD(lt_hsa_event, hsa_amd_event_t, field)

UNIT_TEST(structures) {
  SAME_TYPE(lt_hsa_dim3, hsa_dim3_t);
  DIM3(x), DIM3(y), DIM3(z);
  SAME_TYPE(lt_hsa_pitched, hsa_pitched_ptr_t);
  PITCHED(base), PITCHED(pitch), PITCHED(slice);
  SAME_TYPE(lt_hsa_ring, hsa_queue_t);
  RING(type), RING(features), RING(base_address), RING(doorbell_signal), RING(size);
  RING(reserved1), RING(id);
  SAME_TYPE(lt_hsa_event, hsa_amd_event_t);
  EVENT(event_type), EVENT(memory_fault.agent), EVENT(memory_fault.virtual_address);
  EVENT(memory_fault.fault_reason_mask);
}

#define DISPATCH(field) SAME_FIELD(lt_hsa_dispatch, hsa_kernel_dispatch_packet_t, field)
#define BARRIER(field) SAME_FIELD(lt_hsa_barrier, hsa_barrier_and_packet_t, field)

UNIT_TEST(packets) {
  SAME_TYPE(lt_hsa_packet, hsa_kernel_dispatch_packet_t);
  SAME_TYPE(lt_hsa_dispatch, hsa_kernel_dispatch_packet_t);
  DISPATCH(header), DISPATCH(setup), DISPATCH(reserved0), DISPATCH(reserved2);
  DISPATCH(workgroup_size_x), DISPATCH(workgroup_size_y), DISPATCH(workgroup_size_z);
  DISPATCH(grid_size_x), DISPATCH(grid_size_y), DISPATCH(grid_size_z);
  DISPATCH(private_segment_size), DISPATCH(group_segment_size), DISPATCH(kernel_object);
  DISPATCH(kernarg_address), DISPATCH(completion_signal);
  SAME_TYPE(lt_hsa_barrier, hsa_barrier_and_packet_t);
  BARRIER(header), BARRIER(reserved0), BARRIER(reserved1), BARRIER(dep_signal), BARRIER(reserved2);
  BARRIER(completion_signal);
  // What the driver relies on without naming it.
  assert_int_equal(HSA_PACKET_HEADER_TYPE, 0);
  assert_int_equal(HSA_KERNEL_DISPATCH_PACKET_SETUP_DIMENSIONS, 0);
  assert_int_equal(HSA_FENCE_SCOPE_NONE, 0);
  assert_int_equal(offsetof(lt_hsa_barrier, completion_signal),
                   offsetof(lt_hsa_dispatch, completion_signal));
}

// The tests above have shown these to be the same.
#define lt_hsa_agent hsa_agent_t
#define lt_hsa_isa hsa_isa_t
#define lt_hsa_pool hsa_amd_memory_pool_t
#define lt_hsa_signal hsa_signal_t
#define lt_hsa_reader hsa_code_object_reader_t
#define lt_hsa_executable hsa_executable_t
#define lt_hsa_loaded_object hsa_loaded_code_object_t
#define lt_hsa_symbol hsa_executable_symbol_t
#define lt_hsa_dim3 hsa_dim3_t
#define lt_hsa_pitched hsa_pitched_ptr_t
#define lt_hsa_ring hsa_queue_t
#define lt_hsa_event hsa_amd_event_t

#define SAME_SIGNATURE(result, name, ...)                                                          \
  EXPECT(__builtin_types_compatible_p(__typeof__(hsa_##name), result(__VA_ARGS__)), hsa_##name);

UNIT_TEST(signatures){LT_HSA_FUNCTIONS(SAME_SIGNATURE)}

UNIT_TEST(the_vendors_library_has_every_function) {
  SKIP_UNLESS(dlopen("libhsa-runtime64.so.1", RTLD_LAZY), "libhsa-runtime-dev is missing");
  lt_hsa_library library;
  assert_true(lt_hsa_library_load(&library));
  assert_fails_with(lt_hsa_check(&library, LT_HSA_STATUS_ERROR_OUT_OF_RESOURCES, "go on"),
                    "cannot go on: HSA_STATUS_ERROR_OUT_OF_RESOURCES");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(constants),  cmocka_unit_test(handles),
      cmocka_unit_test(structures), cmocka_unit_test(packets),
      cmocka_unit_test(signatures), cmocka_unit_test(the_vendors_library_has_every_function),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
#else
int main(void) { puts("skipped: all: libhsa-runtime-dev is missing"); }
#endif
