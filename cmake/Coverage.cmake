# Counts the lines that the tests run; scripts/coverage includes it. The counters live in mapped
# files, so processes that end by _exit or a signal count too.
function(count_lines)
  foreach(target ${shared_objects} lighter_entry_objects omptarget lighter_check_objects
      lighter-observe lighter-record lighter_recording lighter_binary lighter)
    target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:C>:-fcoverage-mapping
      -fprofile-instr-generate=${PROJECT_BINARY_DIR}/counts/%m.profraw -fprofile-update=atomic
      -fprofile-continuous>)
  endforeach()
  target_link_options(lighter_options INTERFACE -fprofile-instr-generate)
endfunction()
cmake_language(DEFER CALL count_lines)
