cmake_minimum_required(VERSION 3.18)
project(Lighter VERSION 0.1.0 LANGUAGES C ASM)

option(LIGHTER_TESTS "Build the tests, which need cmocka and a clang that offloads" OFF)
option(LIGHTER_UNIT_TESTS "Build the unit tests alone, which need only cmocka" OFF)
option(LIGHTER_WERROR "Treat compiler warnings as errors" OFF)
option(LIGHTER_LTO "Optimize the runtime as a whole" ON)
set(LIGHTER_SANITIZE "" CACHE STRING "Sanitizers, as for -fsanitize=; needs clang")

if(CMAKE_SYSTEM_NAME STREQUAL "Linux" AND CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
  set(machine x86_64)
  set(foreign_files "_aarch64\\.[cS]$")
elseif(CMAKE_SYSTEM_NAME STREQUAL "Linux" AND CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  set(machine aarch64)
  # `lighter check`, `lighter wrap` and GCC's programs are for x86-64 alone.
  set(foreign_files "_x86_64\\.[cS]$|^src/(wrap|front/gcc)/|^tools/lighter/(check/|wrap\\.c)")
else()
  message(FATAL_ERROR "Lighter runs on Linux for x86-64 or aarch64 only")
endif()

# Lists the files under the patterns, less those of the other processor.
function(find_sources variable)
  file(GLOB_RECURSE found CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${ARGN})
  list(FILTER found EXCLUDE REGEX ${foreign_files})
  set(${variable} ${found} PARENT_SCOPE)
endfunction()

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

set(LIGHTER_RUNTIME_FILE libomptarget.so.22.1)
set(LIGHTER_REDIRECT_FILE lighter-redirect.so)
set(LIGHTER_CHECKER_FILE lighter-check.so)
set(LIGHTER_OBSERVERS_FILE lighter-observe.so)
set(LIGHTER_HEAP_FILE lighter-heap.so)
set(LIGHTER_GOMP_FILE lighter-gomp.so)
set(LIGHTER_MPI_GUARD_FILE lighter-mpi-guard.so)
set(LIGHTER_WORKER_FILE lighter-worker)
set(LIGHTER_COMPILER_FILE lighter-jit)
set(LIGHTER_LIBRARY_DIR ${PROJECT_BINARY_DIR}/lib/lighter)

add_compile_definitions(_GNU_SOURCE LIGHTER_VERSION="${PROJECT_VERSION}"
  LIGHTER_RUNTIME_FILE="${LIGHTER_RUNTIME_FILE}" LIGHTER_REDIRECT_FILE="${LIGHTER_REDIRECT_FILE}"
  LIGHTER_CHECKER_FILE="${LIGHTER_CHECKER_FILE}" LIGHTER_HEAP_FILE="${LIGHTER_HEAP_FILE}"
  LIGHTER_OBSERVERS_FILE="${LIGHTER_OBSERVERS_FILE}" LIGHTER_WORKER_FILE="${LIGHTER_WORKER_FILE}"
  LIGHTER_MPI_GUARD_FILE="${LIGHTER_MPI_GUARD_FILE}" LIGHTER_GOMP_FILE="${LIGHTER_GOMP_FILE}"
  LIGHTER_JIT_FILE="lighter-jit.so" LIGHTER_COMPILER_FILE="${LIGHTER_COMPILER_FILE}"
  LIGHTER_GCC_NAMES_FILE="lighter-gcc-names.so" LIGHTER_GOMP_ALIAS="lighter-gomp-alias.so")
add_compile_options(-Wall -Wextra -Wshadow -Wconversion -Wformat=2 -Wundef -Wstrict-prototypes
  -Wmissing-prototypes -Wimplicit-fallthrough $<$<BOOL:${LIGHTER_WERROR}>:-Werror>)

# What everything but the audit module is built with.
add_library(lighter_options INTERFACE)
target_include_directories(lighter_options INTERFACE src)
find_package(Threads REQUIRED)
target_link_libraries(lighter_options INTERFACE Threads::Threads ${CMAKE_DL_LIBS})
if(LIGHTER_SANITIZE)
  set(sanitize -fsanitize=${LIGHTER_SANITIZE} -fno-sanitize-recover=all)
  target_compile_options(lighter_options INTERFACE ${sanitize} -fno-omit-frame-pointer -UNDEBUG)
  target_link_options(lighter_options INTERFACE ${sanitize})
  if(LIGHTER_SANITIZE MATCHES "address")
    target_compile_definitions(lighter_options INTERFACE LIGHTER_ADDRESS_SANITIZER)
  endif()
else()
  # Reading two fields as one vector just after they were written apart stalls the processor.
  target_compile_options(lighter_options INTERFACE -fno-tree-slp-vectorize)
endif()

include(cmake/Services.cmake)

find_sources(core_sources src/*.c src/*.S)
list(FILTER core_sources EXCLUDE REGEX "^src/(api|binary|check|front|jit|kernel|observe|record|wrap)/")
list(FILTER core_sources EXCLUDE REGEX "^src/backend/(cluster/|cuda/|gpu/|hsa/|remote/|backends)")
find_sources(gpu_sources src/kernel/*.c src/backend/gpu/*.c src/backend/cuda/*.c src/backend/hsa/*.c)
# CPU devices need this one too.
list(REMOVE_ITEM gpu_sources src/kernel/llvm/convention.c)
list(APPEND core_sources src/kernel/llvm/convention.c)
find_sources(remote_sources src/backend/remote/*.c)
find_sources(cluster_sources src/backend/cluster/*.c)
set(shared_objects "")
foreach(part core gpu remote cluster)
  add_library(lighter_${part}_objects OBJECT ${${part}_sources})
  target_link_libraries(lighter_${part}_objects PUBLIC lighter_options)
  offer_services(lighter_${part}_objects)
  list(APPEND shared_objects lighter_${part}_objects)
endforeach()

# The command, the worker and the unit tests load no module. They take the parts that they refer to.
list(TRANSFORM shared_objects REPLACE ".+" "$<TARGET_OBJECTS:\\0>" OUTPUT_VARIABLE all_objects)
add_library(lighter_core STATIC ${all_objects} src/backend/backends_linked.c)
target_link_libraries(lighter_core PUBLIC lighter_options)

# These change libomp's symbols, so their own calls of it must be bound before that.
file(GLOB nowait_sources CONFIGURE_DEPENDS src/host/libomp/nowait/*.c)
set_source_files_properties(${nowait_sources} PROPERTIES COMPILE_OPTIONS -fno-plt)
find_sources(entry_sources src/api/*.c src/front/*.c)
list(FILTER entry_sources EXCLUDE REGEX "^src/front/gcc/debug/")
add_library(lighter_entry_objects OBJECT ${entry_sources})
target_link_libraries(lighter_entry_objects PUBLIC lighter_options)
add_library(omptarget SHARED src/backend/backends.c $<TARGET_OBJECTS:lighter_entry_objects>
  $<TARGET_OBJECTS:lighter_core_objects>)
link_as_part(omptarget)
set_target_properties(omptarget PROPERTIES VERSION 22.1 C_VISIBILITY_PRESET default)
set(LIGHTER_OTHER_SONAMES 15 16 17 18.1 19.1 20.1 21.1 23.1)
foreach(version ${LIGHTER_OTHER_SONAMES})
  add_custom_command(TARGET omptarget POST_BUILD VERBATIM COMMAND ${CMAKE_COMMAND} -E create_symlink
    ${LIGHTER_RUNTIME_FILE} ${LIGHTER_LIBRARY_DIR}/libomptarget.so.${version})
endforeach()

add_library(lighter-redirect MODULE tools/redirect/redirect.c)
target_compile_options(lighter-redirect PRIVATE -ffreestanding -fno-builtin -fno-stack-protector)
target_link_options(lighter-redirect PRIVATE -nostdlib LINKER:-z,defs)
set_target_properties(lighter-redirect PROPERTIES PREFIX ""
  LIBRARY_OUTPUT_DIRECTORY ${LIGHTER_LIBRARY_DIR})

# Loaded on first need, so that a program starts with only what it uses.
set(modules "")
add_module(gpu $<TARGET_OBJECTS:lighter_gpu_objects>)
add_module(remote $<TARGET_OBJECTS:lighter_remote_objects>)
add_module(cluster $<TARGET_OBJECTS:lighter_cluster_objects> USES lighter-remote)
find_sources(observe_sources src/observe/*.c)
add_module(observe ${observe_sources})
add_module(record src/record/code.c src/record/folder.c src/record/module.c src/record/snapshot.c
  src/record/stream.c src/record/turn.c USES lighter-remote)
find_sources(jit_sources src/jit/*.c)
add_module(jit ${jit_sources})
if(machine STREQUAL "x86_64")
  find_sources(check_sources src/check/*.c)
  add_library(lighter_check_objects OBJECT ${check_sources})
  target_link_libraries(lighter_check_objects PUBLIC lighter_options)
  add_module(check $<TARGET_OBJECTS:lighter_check_objects> src/base/stack_x86_64.S USES lighter-remote)
  include(cmake/Gomp.cmake)
endif()

if(TARGET lighter-check)
  # It is preloaded into every program, so it cannot use a sanitizer.
  find_sources(heap_sources tools/heap/*.c)
  add_library(lighter-heap MODULE ${heap_sources} src/base/backoff.c
    src/base/btree.c src/base/journal.c src/base/mutex.c src/base/pages.c
    src/base/slab.c)
  target_include_directories(lighter-heap PRIVATE src)
  target_compile_options(lighter-heap PRIVATE -fno-builtin)
  target_link_libraries(lighter-heap PRIVATE ${CMAKE_DL_LIBS})
  target_link_options(lighter-heap PRIVATE
    LINKER:--version-script=${PROJECT_SOURCE_DIR}/tools/heap/versions.map)
  list(APPEND modules heap)
endif()
list(TRANSFORM modules PREPEND lighter-)
set_target_properties(${modules} PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${LIGHTER_LIBRARY_DIR})

# Images take the device runtime's names from the worker itself, since those work on its own CPU
# back end. For its address, see tools/worker/layout.h.
find_sources(worker_sources tools/worker/*.c)
add_executable(${LIGHTER_WORKER_FILE} ${worker_sources}
  "$<FILTER:$<TARGET_OBJECTS:lighter_entry_objects>,INCLUDE,/(device_runtime|indirect|output)\\.c>")
add_dependencies(${LIGHTER_WORKER_FILE} lighter_entry_objects)
target_link_libraries(${LIGHTER_WORKER_FILE} PRIVATE lighter_core)
target_link_options(${LIGHTER_WORKER_FILE} PRIVATE -rdynamic -no-pie
  "LINKER:--version-script=${PROJECT_SOURCE_DIR}/tools/worker/exports.map")
if(LIGHTER_SANITIZE MATCHES "address")
  # The tests' images list this library.
  execute_process(COMMAND ${CMAKE_C_COMPILER} -print-file-name=libclang_rt.asan-${machine}.so
    OUTPUT_VARIABLE sanitizer_library OUTPUT_STRIP_TRAILING_WHITESPACE)
  get_filename_component(sanitizer_folder ${sanitizer_library} DIRECTORY)
  target_link_options(${LIGHTER_WORKER_FILE} PRIVATE -shared-libasan LINKER:-rpath,${sanitizer_folder})
elseif(NOT LIGHTER_SANITIZE)
  target_link_options(${LIGHTER_WORKER_FILE} PRIVATE LINKER:-Ttext-segment=0x7e000000)
endif()
set_target_properties(${LIGHTER_WORKER_FILE} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${LIGHTER_LIBRARY_DIR}
  COMPILE_OPTIONS -fPIC)

find_sources(compiler_sources tools/jit/*.c)
add_executable(lighter-compiler ${compiler_sources})
target_link_libraries(lighter-compiler PRIVATE lighter_core)
set_target_properties(lighter-compiler PROPERTIES OUTPUT_NAME ${LIGHTER_COMPILER_FILE}
  RUNTIME_OUTPUT_DIRECTORY ${LIGHTER_LIBRARY_DIR})

# Only the command reads and writes whole files, so this stays out of the runtime.
find_sources(binary_sources src/binary/*.c src/wrap/*.c src/wrap/*.S)
add_library(lighter_binary STATIC ${binary_sources})
target_link_libraries(lighter_binary PUBLIC lighter_core)

find_sources(command_sources tools/lighter/*.c)
set(page ${PROJECT_SOURCE_DIR}/tools/lighter/profile/page)
file(GLOB page_parts CONFIGURE_DEPENDS ${page}/*.html ${page}/*.css ${page}/*.js)
set_source_files_properties(${page}/embed.S PROPERTIES INCLUDE_DIRECTORIES ${page}
  OBJECT_DEPENDS "${page_parts}")
add_executable(lighter ${command_sources} ${page}/embed.S src/observe/profile/trace.c
  src/jit/installed.c src/jit/process.c)
# The archive comes first, so that the command runs wherever the runtime does.
find_library(JANSSON NAMES libjansson.a jansson REQUIRED)
find_path(JANSSON_HEADERS jansson.h REQUIRED)
target_include_directories(lighter SYSTEM PRIVATE ${JANSSON_HEADERS})
target_link_libraries(lighter PRIVATE lighter_binary ${JANSSON})
set_target_properties(lighter PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
add_dependencies(lighter omptarget lighter-redirect ${modules} ${LIGHTER_WORKER_FILE} lighter-compiler)

include(cmake/Replay.cmake)
include(cmake/Mpi.cmake)

add_executable(floor EXCLUDE_FROM_ALL tools/gpu-kit/floor.c)
target_link_libraries(floor PRIVATE lighter_core)
set_target_properties(floor PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# A launch passes through a dozen small files. Only the runtime, the back ends and the worker need
# the long link, and gcc can make objects that serve the others without it.
if(LIGHTER_LTO AND NOT LIGHTER_SANITIZE)
  include(CheckIPOSupported)
  check_ipo_supported(RESULT has_lto LANGUAGES C)
endif()
if(has_lto)
  set(whole ${shared_objects} lighter_entry_objects lighter_core omptarget lighter-gpu lighter-remote
    lighter-cluster ${LIGHTER_WORKER_FILE})
  set_target_properties(${whole} PROPERTIES INTERPROCEDURAL_OPTIMIZATION ON)
  if(CMAKE_C_COMPILER_ID STREQUAL "GNU")
    foreach(target ${shared_objects} lighter_entry_objects lighter_core)
      target_compile_options(${target} PRIVATE -ffat-lto-objects)
    endforeach()
    set(others $<NOT:$<BOOL:$<TARGET_PROPERTY:INTERPROCEDURAL_OPTIMIZATION>>>)
    target_link_options(lighter_options INTERFACE $<${others}:-fno-lto>)
  else()
    target_link_options(lighter_options INTERFACE -flto=thin)
  endif()
endif()

include(cmake/Install.cmake)

if(LIGHTER_TESTS OR LIGHTER_UNIT_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
