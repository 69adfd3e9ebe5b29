# Builds OpenMP programs for the CPU device with clang, whichever compiler builds Lighter itself.
set(LIGHTER_OFFLOAD_CC clang-22 CACHE STRING "The clang that builds offloading programs")

# clang would link a sanitizer's runtime into the device image too, so it is named by hand; that one
# serves UBSan in Lighter as well. UBSan itself makes clang 22 crash on map clauses.
if(LIGHTER_SANITIZE MATCHES "address")
  execute_process(COMMAND ${LIGHTER_OFFLOAD_CC} -print-file-name=libclang_rt.asan-x86_64.so
    OUTPUT_VARIABLE sanitizer_library OUTPUT_STRIP_TRAILING_WHITESPACE)
  get_filename_component(sanitizer_folder ${sanitizer_library} DIRECTORY)
  set(sanitize_compiling -Xarch_host -fsanitize=address)
  set(sanitize_linking ${sanitizer_library} -Wl,-rpath,${sanitizer_folder})
endif()

function(add_offload_program output source)
  cmake_parse_arguments(PARSE_ARGV 2 given "" "" "COMPILE;LINK;DEPENDS")
  set(compiler ${LIGHTER_OFFLOAD_CC} -fopenmp -fopenmp-targets=x86_64-pc-linux-gnu)
  if(source MATCHES "\\.cpp$")
    list(APPEND compiler --driver-mode=g++)
  endif()
  add_custom_command(OUTPUT ${output} VERBATIM COMMAND_EXPAND_LISTS DEPENDS ${source} ${given_DEPENDS}
    COMMAND ${compiler} -fPIC ${sanitize_compiling} ${given_COMPILE}
      -c ${CMAKE_CURRENT_SOURCE_DIR}/${source} -o ${output}.o
    COMMAND ${compiler} ${sanitize_linking} ${output}.o ${given_LINK} -L${LIGHTER_LIBRARY_DIR} -o ${output})
  add_custom_target(offload_${output} ALL DEPENDS ${output})
  add_dependencies(offload_${output} omptarget)
endfunction()
