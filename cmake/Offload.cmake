# Builds OpenMP programs for the CPU device with clang, whichever compiler builds Lighter itself.
set(LIGHTER_OFFLOAD_VERSION 22 CACHE STRING "The version of clang that builds offloading programs")
set(LIGHTER_READY_VERSIONS "" CACHE STRING "All versions to test with, separated by spaces")
set(offload_cc ${PROJECT_SOURCE_DIR}/scripts/offload-cc)

set(offload_flags -fopenmp -fopenmp-targets=x86_64-pc-linux-gnu)
if(machine STREQUAL "aarch64")
  set(offload_flags -fopenmp -fopenmp-targets=aarch64-unknown-linux-gnu)
endif()
if(CMAKE_CROSSCOMPILING)
  # Only the package for development has the name that -lomp finds, and that one is vast.
  find_library(CROSS_LIBOMP NAMES libomp.so libomp.so.5 REQUIRED)
  file(CREATE_LINK ${CROSS_LIBOMP} ${PROJECT_BINARY_DIR}/libomp.so SYMBOLIC)
  # Up to 20, clang asks for the GPUs' runtime even when it builds for the CPU alone.
  file(WRITE ${PROJECT_BINARY_DIR}/libomptarget.devicertl.a "!<arch>\n")
  list(APPEND offload_flags --target=${machine}-linux-gnu -L${PROJECT_BINARY_DIR})
endif()

# clang would link a sanitizer's runtime into the device image too, so it is named by hand; that one
# serves UBSan in Lighter as well. UBSan itself makes clang 22 crash on map clauses.
if(LIGHTER_SANITIZE MATCHES "address")
  set(sanitize_compiling -Xarch_host -fsanitize=address)
  set(sanitize_linking ${sanitizer_library} -Wl,-rpath,${sanitizer_folder})
endif()

# VERSION is that of the clang, by default the main one.
function(add_offload_program output source)
  cmake_parse_arguments(PARSE_ARGV 2 given "HOST_ONLY" "VERSION" "COMPILE;LINK;DEPENDS")
  if(NOT given_VERSION)
    set(given_VERSION ${LIGHTER_OFFLOAD_VERSION})
  endif()
  get_filename_component(source ${source} ABSOLUTE)
  set(compiler ${offload_cc} ${given_VERSION} ${offload_flags})
  if(given_HOST_ONLY)
    list(FILTER compiler EXCLUDE REGEX "^-fopenmp-targets")
  endif()
  if(source MATCHES "\\.cpp$")
    list(APPEND compiler --driver-mode=g++)
  endif()
  add_custom_command(OUTPUT ${output} VERBATIM COMMAND_EXPAND_LISTS DEPENDS ${source} ${given_DEPENDS}
    COMMAND ${compiler} -fPIC ${sanitize_compiling} ${given_COMPILE}
      -c ${source} -o ${output}.o
    COMMAND ${compiler} ${sanitize_linking} ${output}.o ${given_LINK} -L${LIGHTER_LIBRARY_DIR} -o ${output})
  string(MAKE_C_IDENTIFIER offload_${output} target)
  add_custom_target(${target} ALL DEPENDS ${output})
  add_dependencies(${target} omptarget)
endfunction()
