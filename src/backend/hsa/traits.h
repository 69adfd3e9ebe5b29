// What is known of a GPU without opening it.
#ifndef LIGHTER_BACKEND_HSA_TRAITS_H
#define LIGHTER_BACKEND_HSA_TRAITS_H

#include "backend/hsa/context.h"

// `index` is that of one of the system's GPUs.
lt_device_traits lt_hsa_traits_read(const lt_hsa_system *system, size_t index);

void lt_hsa_describe(int index, lt_device_info *info);

#endif
