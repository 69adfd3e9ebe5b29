// The names that Lighter takes over from libgomp, as X(name, version). tools/gomp exports them, and
// leads each to the runtime's lighter_gcc_NAME, or else to its NAME.
#ifndef LIGHTER_FRONT_GCC_ENTRIES_H
#define LIGHTER_FRONT_GCC_ENTRIES_H

// Called before any of them, perhaps by several threads. False leaves the process to libgomp.
#define LT_GCC_START "lighter_gcc_start"
#define LT_GCC_PREFIX "lighter_gcc_"

// clang-format off
#define LT_GCC_WITH_FORTRAN(X, name, version) X(name, version) X(name##_, version)

#define LT_GCC_OPENMP_ENTRIES(X)                                                                   \
  X(GOMP_target_ext, "GOMP_4.5") X(GOMP_target_data_ext, "GOMP_4.5")                               \
  X(GOMP_target_end_data, "GOMP_4.0") X(GOMP_target_update_ext, "GOMP_4.5")                        \
  X(GOMP_target_enter_exit_data, "GOMP_4.5")                                                       \
  LT_GCC_WITH_FORTRAN(X, omp_get_num_devices, "OMP_4.0")                                           \
  LT_GCC_WITH_FORTRAN(X, omp_get_initial_device, "OMP_4.5")                                        \
  LT_GCC_WITH_FORTRAN(X, omp_get_device_num, "OMP_5.0.2")                                          \
  LT_GCC_WITH_FORTRAN(X, omp_get_default_device, "OMP_4.0")                                        \
  LT_GCC_WITH_FORTRAN(X, omp_set_default_device, "OMP_4.0")                                        \
  X(omp_set_default_device_8_, "OMP_4.0")                                                          \
  LT_GCC_WITH_FORTRAN(X, omp_pause_resource, "OMP_5.0")                                            \
  LT_GCC_WITH_FORTRAN(X, omp_pause_resource_all, "OMP_5.0")                                        \
  LT_GCC_WITH_FORTRAN(X, omp_get_device_from_uid, "GOMP_6.0")                                      \
  LT_GCC_WITH_FORTRAN(X, omp_get_uid_from_device, "GOMP_6.0")                                      \
  X(omp_get_uid_from_device_8_, "GOMP_6.0")                                                        \
  X(omp_target_alloc, "OMP_4.5") X(omp_target_free, "OMP_4.5")                                     \
  X(omp_target_is_present, "OMP_4.5") X(omp_get_mapped_ptr, "OMP_5.1.1")                           \
  X(omp_target_is_accessible, "OMP_5.1.1")                                                         \
  X(omp_target_associate_ptr, "OMP_4.5") X(omp_target_disassociate_ptr, "OMP_4.5")                 \
  X(omp_target_memcpy, "OMP_4.5") X(omp_target_memcpy_async, "OMP_5.1.1")                          \
  X(omp_target_memcpy_rect, "OMP_4.5") X(omp_target_memcpy_rect_async, "OMP_5.1.1")                \
  X(omp_target_memset, "GOMP_6.0.1") X(omp_target_memset_async, "GOMP_6.0.1")                      \
  X(GOMP_interop, "GOMP_5.1.3")

#define LT_GCC_WITH_H(X, name, version) X(name, version) X(name##_h_, version)
#define LT_GCC_OF_DATA(X, name, version)                                                           \
  X(name##_32_h_, version) X(name##_64_h_, version) X(name##_array_h_, version)
#define LT_GCC_WITH_DATA(X, name, version) X(name, version) LT_GCC_OF_DATA(X, name, version)

#define LT_GCC_OPENACC_ENTRIES(X)                                                                  \
  X(GOACC_parallel, "GOACC_2.0") X(GOACC_parallel_keyed, "GOACC_2.0.1")                            \
  X(GOACC_data_start, "GOACC_2.0") X(GOACC_data_end, "GOACC_2.0")                                  \
  X(GOACC_enter_data, "GOACC_2.0.2") X(GOACC_exit_data, "GOACC_2.0.2")                             \
  X(GOACC_enter_exit_data, "GOACC_2.0") X(GOACC_update, "GOACC_2.0")                               \
  X(GOACC_wait, "GOACC_2.0") X(GOACC_declare, "GOACC_2.0.1")                                       \
  LT_GCC_WITH_H(X, acc_get_num_devices, "OACC_2.0") LT_GCC_WITH_H(X, acc_on_device, "OACC_2.0")    \
  LT_GCC_WITH_H(X, acc_get_device_type, "OACC_2.0")                                                \
  LT_GCC_WITH_H(X, acc_set_device_type, "OACC_2.0")                                                \
  LT_GCC_WITH_H(X, acc_get_device_num, "OACC_2.0")                                                 \
  LT_GCC_WITH_H(X, acc_set_device_num, "OACC_2.0")                                                 \
  LT_GCC_WITH_H(X, acc_get_property, "OACC_2.6")                                                   \
  LT_GCC_WITH_H(X, acc_get_property_string, "OACC_2.6")                                            \
  LT_GCC_WITH_H(X, acc_init, "OACC_2.0") LT_GCC_WITH_H(X, acc_shutdown, "OACC_2.0")                \
  LT_GCC_WITH_H(X, acc_async_test, "OACC_2.0") LT_GCC_WITH_H(X, acc_async_test_all, "OACC_2.0")    \
  LT_GCC_WITH_H(X, acc_wait, "OACC_2.0") LT_GCC_WITH_H(X, acc_wait_async, "OACC_2.0")              \
  LT_GCC_WITH_H(X, acc_wait_all, "OACC_2.0") LT_GCC_WITH_H(X, acc_wait_all_async, "OACC_2.0")      \
  X(acc_async_wait, "OACC_2.0.1") X(acc_async_wait_all, "OACC_2.0.1")                              \
  LT_GCC_WITH_DATA(X, acc_copyin, "OACC_2.0") LT_GCC_WITH_DATA(X, acc_copyin_async, "OACC_2.5")    \
  LT_GCC_WITH_DATA(X, acc_create, "OACC_2.0") LT_GCC_WITH_DATA(X, acc_create_async, "OACC_2.5")    \
  LT_GCC_WITH_DATA(X, acc_present_or_copyin, "OACC_2.0") X(acc_pcopyin, "OACC_2.0.1")              \
  LT_GCC_WITH_DATA(X, acc_present_or_create, "OACC_2.0") X(acc_pcreate, "OACC_2.0.1")              \
  LT_GCC_WITH_DATA(X, acc_copyout, "OACC_2.0") LT_GCC_WITH_DATA(X, acc_copyout_async, "OACC_2.5")  \
  LT_GCC_WITH_DATA(X, acc_delete, "OACC_2.0") LT_GCC_WITH_DATA(X, acc_delete_async, "OACC_2.5")    \
  LT_GCC_WITH_DATA(X, acc_copyout_finalize, "OACC_2.5") X(acc_copyout_finalize_async, "OACC_2.5")  \
  LT_GCC_OF_DATA(X, acc_copyout_finalize_async, "OACC_2.6.1")                                      \
  LT_GCC_WITH_DATA(X, acc_delete_finalize, "OACC_2.5") X(acc_delete_finalize_async, "OACC_2.5")    \
  LT_GCC_OF_DATA(X, acc_delete_finalize_async, "OACC_2.6.1")                                       \
  LT_GCC_WITH_DATA(X, acc_update_device, "OACC_2.0")                                               \
  LT_GCC_WITH_DATA(X, acc_update_device_async, "OACC_2.5")                                         \
  LT_GCC_WITH_DATA(X, acc_update_self, "OACC_2.0")                                                 \
  LT_GCC_WITH_DATA(X, acc_update_self_async, "OACC_2.5")                                           \
  LT_GCC_WITH_DATA(X, acc_is_present, "OACC_2.0")                                                  \
  X(acc_attach, "OACC_2.6") X(acc_attach_async, "OACC_2.6")                                        \
  X(acc_detach, "OACC_2.6") X(acc_detach_async, "OACC_2.6")                                        \
  X(acc_detach_finalize, "OACC_2.6") X(acc_detach_finalize_async, "OACC_2.6")                      \
  X(acc_malloc, "OACC_2.0") X(acc_free, "OACC_2.0")                                                \
  X(acc_map_data, "OACC_2.0") X(acc_unmap_data, "OACC_2.0")                                        \
  X(acc_deviceptr, "OACC_2.0") X(acc_hostptr, "OACC_2.0")                                          \
  X(acc_memcpy_to_device, "OACC_2.0") X(acc_memcpy_to_device_async, "OACC_2.5")                    \
  X(acc_memcpy_from_device, "OACC_2.0") X(acc_memcpy_from_device_async, "OACC_2.5")                \
  X(acc_memcpy_device, "OACC_2.6.1") X(acc_memcpy_device_async, "OACC_2.6.1")                      \
  X(acc_get_current_cuda_device, "OACC_2.0") X(acc_get_current_cuda_context, "OACC_2.0")           \
  X(acc_get_cuda_stream, "OACC_2.0") X(acc_set_cuda_stream, "OACC_2.0")                            \
  X(acc_prof_register, "OACC_2.5.1") X(acc_prof_unregister, "OACC_2.5.1")                          \
  X(acc_prof_lookup, "OACC_2.5.1")
// clang-format on

#define LT_GCC_ENTRIES(X) LT_GCC_OPENMP_ENTRIES(X) LT_GCC_OPENACC_ENTRIES(X)

#endif
