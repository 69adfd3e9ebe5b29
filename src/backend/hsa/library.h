// libhsa-runtime64, loaded on first need, so that neither building nor running takes ROCm.
#ifndef LIGHTER_BACKEND_HSA_LIBRARY_H
#define LIGHTER_BACKEND_HSA_LIBRARY_H

#include "backend/hsa/types.h"
#include "base/status.h"

// The result, the name without "hsa_", and the parameters.
// clang-format off
#define LT_HSA_FUNCTIONS(X) \
  X(lt_hsa_result, init, void) \
  X(lt_hsa_result, shut_down, void) \
  X(lt_hsa_result, status_string, lt_hsa_result, const char **) \
  X(lt_hsa_result, system_get_info, uint32_t, void *) \
  X(lt_hsa_result, iterate_agents, lt_hsa_result (*)(lt_hsa_agent, void *), void *) \
  X(lt_hsa_result, agent_get_info, lt_hsa_agent, uint32_t, void *) \
  X(lt_hsa_result, agent_iterate_isas, lt_hsa_agent, lt_hsa_result (*)(lt_hsa_isa, void *), \
    void *) \
  X(lt_hsa_result, isa_get_info_alt, lt_hsa_isa, uint32_t, void *) \
  X(lt_hsa_result, amd_agent_iterate_memory_pools, lt_hsa_agent, \
    lt_hsa_result (*)(lt_hsa_pool, void *), void *) \
  X(lt_hsa_result, amd_memory_pool_get_info, lt_hsa_pool, uint32_t, void *) \
  X(lt_hsa_result, amd_agent_memory_pool_get_info, lt_hsa_agent, lt_hsa_pool, uint32_t, void *) \
  X(lt_hsa_result, amd_memory_pool_allocate, lt_hsa_pool, size_t, uint32_t, void **) \
  X(lt_hsa_result, amd_memory_pool_free, void *) \
  X(lt_hsa_result, amd_agents_allow_access, uint32_t, const lt_hsa_agent *, const uint32_t *, \
    const void *) \
  X(lt_hsa_result, amd_memory_lock, void *, size_t, lt_hsa_agent *, int, void **) \
  X(lt_hsa_result, amd_memory_unlock, void *) \
  X(lt_hsa_result, amd_memory_async_copy, void *, lt_hsa_agent, const void *, lt_hsa_agent, \
    size_t, uint32_t, const lt_hsa_signal *, lt_hsa_signal) \
  X(lt_hsa_result, amd_memory_async_copy_rect, const lt_hsa_pitched *, const lt_hsa_dim3 *, \
    const lt_hsa_pitched *, const lt_hsa_dim3 *, const lt_hsa_dim3 *, lt_hsa_agent, uint32_t, \
    uint32_t, const lt_hsa_signal *, lt_hsa_signal) \
  X(lt_hsa_result, amd_register_system_event_handler, \
    lt_hsa_result (*)(const lt_hsa_event *, void *), void *) \
  X(lt_hsa_result, code_object_reader_create_from_memory, const void *, size_t, lt_hsa_reader *) \
  X(lt_hsa_result, code_object_reader_destroy, lt_hsa_reader) \
  X(lt_hsa_result, executable_create_alt, uint32_t, uint32_t, const char *, lt_hsa_executable *) \
  X(lt_hsa_result, executable_load_agent_code_object, lt_hsa_executable, lt_hsa_agent, \
    lt_hsa_reader, const char *, lt_hsa_loaded_object *) \
  X(lt_hsa_result, executable_freeze, lt_hsa_executable, const char *) \
  X(lt_hsa_result, executable_destroy, lt_hsa_executable) \
  X(lt_hsa_result, executable_get_symbol_by_name, lt_hsa_executable, const char *, \
    const lt_hsa_agent *, lt_hsa_symbol *) \
  X(lt_hsa_result, executable_symbol_get_info, lt_hsa_symbol, uint32_t, void *) \
  X(lt_hsa_result, queue_create, lt_hsa_agent, uint32_t, uint32_t, \
    void (*)(lt_hsa_result, lt_hsa_ring *, void *), void *, uint32_t, uint32_t, lt_hsa_ring **) \
  X(uint64_t, queue_add_write_index_relaxed, const lt_hsa_ring *, uint64_t) \
  X(uint64_t, queue_load_write_index_relaxed, const lt_hsa_ring *) \
  X(uint64_t, queue_load_read_index_scacquire, const lt_hsa_ring *) \
  X(lt_hsa_result, signal_create, int64_t, uint32_t, const lt_hsa_agent *, lt_hsa_signal *) \
  X(void, signal_silent_store_relaxed, lt_hsa_signal, int64_t) \
  X(void, signal_store_screlease, lt_hsa_signal, int64_t) \
  X(int64_t, signal_load_scacquire, lt_hsa_signal) \
  X(int64_t, signal_wait_scacquire, lt_hsa_signal, uint32_t, int64_t, uint64_t, uint32_t)
// clang-format on

#define LT_HSA_POINTER(result, name, ...) result (*name)(__VA_ARGS__);
typedef struct {
  LT_HSA_FUNCTIONS(LT_HSA_POINTER)
} lt_hsa_library;

// False if there is none that has all the functions. Takes the dynamic loader's lock.
bool lt_hsa_library_load(lt_hsa_library *library);

// Says once why the program gets no AMD GPU. Consumes the cause.
void lt_hsa_warn_unused(lt_status cause);

const char *lt_hsa_library_explain(const lt_hsa_library *library, lt_hsa_result result);

// A result as a status: "cannot ACTION: the library's explanation".
LT_MUST_USE static inline lt_status lt_hsa_check(const lt_hsa_library *library,
                                                 lt_hsa_result result, const char *action) {
  if (LT_LIKELY(result == LT_HSA_STATUS_SUCCESS)) return LT_OK;
  return lt_fail("cannot %s: %s", action, lt_hsa_library_explain(library, result));
}

#endif
