# How the runtime and its modules are linked.
#
# What one part of Lighter takes from another in the same process. A module links no copy of these,
# so a name that it uses and that is not listed here is undefined.
set(services
  # From the runtime.
  lt_amd_code_check_host_calls lt_amd_code_may_use
  lt_amd_kernels_read lt_backends lt_backoff_wait lt_backoff_would_sleep lt_btree_clear lt_btree_put
  lt_btree_remove lt_convention_of lt_convention_refuse lt_copy lt_copy_rows lt_cpu_backend lt_elf_bytes_of
  lt_elf_locate lt_elf_section_bytes lt_elf_section_name
  lt_elf_open lt_elf_segment lt_environment lt_extents_give lt_extents_take lt_fail lt_flush_before_death
  lt_flush_streams lt_follow_exit lt_hash lt_host_in_use lt_host_call_handlers lt_icvs_initial_count
  lt_image_moved lt_intern lt_intern_forget lt_is_system_library lt_journal_append
  lt_json_member lt_json_start_item lt_json_string lt_log_error lt_log_warning
  lt_module_load_path lt_module_look_up lt_module_open_driver lt_mutex_wait lt_mutex_wake
  lt_object_containing lt_object_end lt_object_path_beside_lighter lt_object_path_of lt_object_segment lt_object_walk_lock
  lt_out_of_memory lt_output_finish lt_output_is_stream lt_output_start lt_output_vet lt_page_size
  lt_pages_are_mapped lt_parse_count lt_parse_word lt_rank_of_program lt_reader_ticket
  lt_readers_count lt_readers_draw_ticket lt_requirements_possible lt_rwlock_wait_for_readers
  lt_rwlock_wait_for_writer lt_setting_allows_kind lt_setting_value lt_settings lt_shared_object_drop_needs
  lt_shared_object_imports lt_shared_object_needs lt_shared_object_open lt_slab_clear lt_slab_grow
  lt_source_declaration lt_source_expression lt_source_kernel_line lt_source_locate lt_source_locate_kernel
  lt_dialect_at lt_dialect_translate lt_source_dialect lt_source_make_name lt_source_make_site
  lt_source_symbol_is_users lt_source_symbol_variable
  lt_source_position lt_source_variable lt_stack_room lt_starting_processors lt_status_free lt_status_text
  lt_status_wrap lt_target_parse lt_thread_examine lt_thread_start lt_try_yield lt_vector_grow
  lt_image_open lt_log_report lt_setting_peek lt_symbols_of_section lt_symbols_read lt_target_name
  lt_caller lt_object_is_constant lt_watch_add lt_watch_begin lt_watch_begin_operation lt_watch_end lt_watch_end_operation lt_watchers
  # From the runtime, for the recorder.
  lt_copy_watcher lt_icvs_initial lt_icvs_initial_stack_size lt_log_report lt_source_describe
  # From lighter-remote.so, for the cluster, the checker and the recorder.
  lt_remote_libraries_drop_unused lt_remote_libraries_of
  lt_access_decode lt_area_back lt_area_drop lt_area_is_possible lt_call_ask lt_call_end lt_call_once lt_call_read
  lt_call_reserve lt_local_link_close lt_remote_find_global lt_remote_find_kernel lt_remote_finish
  lt_remote_image_bias lt_remote_load_image lt_remote_start_image lt_remote_stop_image lt_remote_submit
  lt_remote_test lt_remote_unload_image lt_shared_memory_let_host_in lt_shared_memory_shut_host_out
  lt_shared_memory_widen_spare
  # From the modules of the back ends, for the runtime.
  lt_cluster_backend lt_cuda_backend lt_hsa_backend lt_isolated_backend)

# The loader prefers a program's own function of the same name, whatever the symbol's version. So
# these are linked under reserved names, which src/api/exports.map exports.
list(TRANSFORM services REPLACE ".+" "#pragma redefine_extname \\0 __lighter_\\0\n")
list(JOIN services "" renamings)
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/services.h CONTENT "${renamings}")
target_compile_options(lighter_options INTERFACE
  "$<$<COMPILE_LANGUAGE:C>:SHELL:-include \"${PROJECT_BINARY_DIR}/services.h\">")

set(exports ${PROJECT_SOURCE_DIR}/src/api/exports.map)

# For the objects that define services. A version script hides the rest of their names.
function(offer_services target)
  set_target_properties(${target} PROPERTIES C_VISIBILITY_PRESET default)
  target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:C>:-fno-semantic-interposition>)
endfunction()

# It is never unloaded, because its threads and exit handlers outlive any dlclose.
function(link_as_part target)
  target_link_libraries(${target} PRIVATE lighter_options)
  target_link_options(${target} PRIVATE "LINKER:--version-script=${exports}"
    LINKER:-Bsymbolic,--as-needed,-z,nodelete,-z,relro)
  set_target_properties(${target} PROPERTIES LINK_DEPENDS ${exports}
    LIBRARY_OUTPUT_DIRECTORY ${LIGHTER_LIBRARY_DIR})
endfunction()

set(release ${PROJECT_BINARY_DIR}/release.c)
file(CONFIGURE OUTPUT ${release} CONTENT
  "__attribute__((visibility(\"default\"))) const char lighter_release[] = LIGHTER_VERSION;\n")

# Builds lighter-NAME.so and lighter-NAME-scope.so, and adds both to `modules`. The first does not
# list the runtime, and the second lists both; src/base/module.c says why.
function(add_module name)
  cmake_parse_arguments(PARSE_ARGV 1 module "" "" USES)
  add_library(lighter-${name} SHARED ${release} ${module_UNPARSED_ARGUMENTS})
  link_as_part(lighter-${name})
  target_link_libraries(lighter-${name} PRIVATE ${module_USES})
  target_link_options(lighter-${name} PRIVATE LINKER:--disable-new-dtags)

  add_library(lighter-${name}-scope MODULE ${release})
  target_link_libraries(lighter-${name}-scope PRIVATE lighter-${name} ${module_USES} omptarget)
  target_link_options(lighter-${name}-scope PRIVATE LINKER:--no-as-needed,--disable-new-dtags)
  if(NOT LIGHTER_SANITIZE)
    target_link_options(lighter-${name}-scope PRIVATE LINKER:--no-allow-shlib-undefined)
  endif()

  # As an RPATH, which unlike a RUNPATH wins over another Lighter in LD_LIBRARY_PATH.
  set_target_properties(lighter-${name} lighter-${name}-scope PROPERTIES INSTALL_RPATH $ORIGIN
    BUILD_WITH_INSTALL_RPATH ON)
  set(modules ${modules} ${name} ${name}-scope PARENT_SCOPE)
endfunction()
