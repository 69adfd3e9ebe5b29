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
// clang-format on

#define LT_GCC_ENTRIES(X) LT_GCC_OPENMP_ENTRIES(X)

#endif
