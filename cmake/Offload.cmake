# Builds OpenMP programs for the CPU device with clang, whichever compiler builds Lighter itself.
set(LIGHTER_OFFLOAD_CC clang-22 CACHE STRING "The clang that builds offloading programs")

function(add_offload_program output source)
  cmake_parse_arguments(PARSE_ARGV 2 given "" "" "FLAGS;DEPENDS")
  set(options -fopenmp -fopenmp-targets=x86_64-pc-linux-gnu -L${LIGHTER_LIBRARY_DIR})
  if(source MATCHES "\\.cpp$")
    list(PREPEND options --driver-mode=g++)
  endif()
  if(LIGHTER_SANITIZE)
    # A device image cannot link a sanitizer's runtime, and clang 22 crashes on map clauses with
    # UBSan. The runtime that this links serves both sanitizers in Lighter all the same.
    list(APPEND options -Xarch_host -fsanitize=address -Xoffload-compiler -fno-sanitize=all)
  endif()
  add_custom_command(OUTPUT ${output} VERBATIM COMMAND_EXPAND_LISTS DEPENDS ${source} ${given_DEPENDS}
    COMMAND ${LIGHTER_OFFLOAD_CC} ${options} ${CMAKE_CURRENT_SOURCE_DIR}/${source} ${given_FLAGS} -o ${output} -lm)
  add_custom_target(offload_${output} ALL DEPENDS ${output})
  add_dependencies(offload_${output} omptarget)
endfunction()
