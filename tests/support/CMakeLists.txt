# What the tests of several subjects link.
add_library(lighter_entry STATIC $<TARGET_OBJECTS:lighter_entry_objects>)
target_link_libraries(lighter_entry PUBLIC lighter_core)
add_library(stand_in OBJECT stand_in.c)
target_link_libraries(stand_in PUBLIC lighter_entry)

if(with_programs)
  add_library(harness OBJECT harness.c)
  target_link_libraries(harness PRIVATE lighter_options)
endif()
