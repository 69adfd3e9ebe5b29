# The program behind `lighter replay`, and what it shares with the command.
add_library(lighter_recording STATIC src/record/folder.c src/record/format.c src/record/stream.c)
target_link_libraries(lighter_recording PUBLIC lighter_core)
target_link_libraries(lighter PRIVATE lighter_recording)

# Like the worker, it gives images the device runtime's names itself.
find_sources(replay_sources tools/replay/*.c tools/worker/interrupted_*.c)
set(from_command command file options profile/cell recording replay_request source/kernel_name terminal)
list(TRANSFORM from_command REPLACE ".+" "tools/lighter/\\0.c")
add_executable(lighter-replay ${replay_sources} ${from_command} tools/worker/host_code.c
  "$<FILTER:$<TARGET_OBJECTS:lighter_entry_objects>,INCLUDE,/(device_runtime|indirect|output)\\.c>")
add_dependencies(lighter-replay lighter_entry_objects)
if(TARGET lighter_check_objects)
  target_sources(lighter-replay PRIVATE $<TARGET_OBJECTS:lighter_check_objects>)
endif()
target_link_libraries(lighter-replay PRIVATE lighter_recording lighter_binary)
target_link_options(lighter-replay PRIVATE -rdynamic -pie LINKER:--disable-new-dtags
  "LINKER:--version-script=${PROJECT_SOURCE_DIR}/tools/worker/exports.map")
if(NOT LIGHTER_SANITIZE)
  # Where no program or worker has its code or its heap, even without address randomization.
  target_link_options(lighter-replay PRIVATE LINKER:-Ttext-segment=0x1000000000)
endif()
set_target_properties(lighter-replay PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${LIGHTER_LIBRARY_DIR}
  COMPILE_OPTIONS -fPIC INSTALL_RPATH $ORIGIN BUILD_WITH_INSTALL_RPATH ON)
add_dependencies(lighter lighter-replay)
