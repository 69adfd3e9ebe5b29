# Deferred constructs.
add_program_test(nowait.c ISOLATED HOST_LIBRARIES host_tasks)
add_program_test(deferred.c)
add_program_test(deferred_by_libomp.c)
