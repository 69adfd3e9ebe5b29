// OpenMP's routines, where libgomp's differ from those in src/api, and their Fortran forms.
#include "api/routines.h"
#include "front/gcc/export.h"
#include "front/gcc/objects.h"
#include "front/gcc/openmp.h"
#include "front/gcc/statics.h"

static int narrow(int64_t value) { return (int)LT_MAX(LT_MIN(value, INT_MAX), INT_MIN); }

#define QUERY(name, answer)                                                                        \
  LT_GCC_ENTRY(int, name)(void) { return answer; }                                                 \
  LT_GCC_ENTRY(int, name##_)(void) { return answer; }
QUERY(omp_get_num_devices, lt_dispatch_device_count())
QUERY(omp_get_initial_device, lt_dispatch_device_count())
QUERY(omp_get_device_num, lt_dispatch_device_count())
QUERY(omp_get_default_device, lt_libgomp_default_device())

LT_GCC_ENTRY(void, omp_set_default_device)(int number) { lt_libgomp_set_default_device(number); }

LT_GCC_ENTRY(void, omp_set_default_device_)(const int32_t *number) {
  lt_libgomp_set_default_device(*number);
}

LT_GCC_ENTRY(void, omp_set_default_device_8_)(const int64_t *number) {
  lt_libgomp_set_default_device(narrow(*number));
}

// The variable may be in a library that has just been opened.
LT_GCC_ENTRY(void *, omp_get_mapped_ptr)(const void *host, int device) {
  lt_gcc_objects_catch_up(LT_GCC_CALLER);
  void *mapped = omp_get_mapped_ptr(host, lt_gcc_device_number(device));
  return mapped ? mapped : lt_gcc_statics_address(host, lt_gcc_device_number(device));
}

LT_GCC_ENTRY(int, omp_target_is_present)(const void *host, int device) {
  lt_gcc_objects_catch_up(LT_GCC_CALLER);
  return !host || omp_target_is_present(host, lt_gcc_device_number(device)) ||
         lt_gcc_statics_address(host, lt_gcc_device_number(device));
}

LT_GCC_ENTRY(int, omp_pause_resource)(int kind, int device) {
  bool is_host = device == LT_GOMP_INITIAL_DEVICE || device == lt_dispatch_device_count();
  return is_host ? lt_libgomp_host.pause(kind)
                 : tgt_pause_resource(kind, lt_gcc_device_number(device));
}

LT_GCC_ENTRY(int, omp_pause_resource_all)(int kind) {
  int failure = lt_libgomp_host.pause(kind);
  for (int device = 0; device < lt_devices.count; device++)
    failure |= tgt_pause_resource(kind, device);
  return failure;
}

LT_GCC_ENTRY(int, omp_pause_resource_)(const int32_t *kind, const int32_t *device) {
  return lighter_gcc_omp_pause_resource(*kind, *device);
}

LT_GCC_ENTRY(int, omp_pause_resource_all_)(const int32_t *kind) {
  return lighter_gcc_omp_pause_resource_all(*kind);
}

LT_GCC_ENTRY(const char *, omp_get_uid_from_device)(int device) {
  return omp_get_uid_from_device(lt_gcc_device_number(device));
}

LT_GCC_ENTRY(int, omp_get_device_from_uid)(const char *uid) {
  int device = omp_get_device_from_uid(uid);
  return device == LT_DEVICE_INVALID ? LT_GOMP_INVALID_DEVICE : device;
}

LT_GCC_ENTRY(void, omp_get_uid_from_device_)(const char **uid, size_t *length, int32_t device) {
  *uid = lighter_gcc_omp_get_uid_from_device(device);
  *length = *uid ? strlen(*uid) : 0;
}

LT_GCC_ENTRY(void, omp_get_uid_from_device_8_)(const char **uid, size_t *length, int64_t device) {
  lighter_gcc_omp_get_uid_from_device_(uid, length, narrow(device));
}

LT_GCC_ENTRY(int, omp_get_device_from_uid_)(const char *uid, size_t length) {
  char text[sizeof lt_devices.slots->traits.uid] = "";
  if (length < sizeof text) memcpy(text, uid, length);
  return lighter_gcc_omp_get_device_from_uid(text);
}
