# `lighter run` and `lighter devices`, settings, and the files that the commands write.
add_unit_test(json_writer SOURCES ${PROJECT_SOURCE_DIR}/tools/lighter/json_writer.c
  HEADERS ${JANSSON_HEADERS} LIBRARIES ${JANSSON})

add_python_test(command)
add_python_test(bind)
add_python_test(settings)
add_python_test(report_files)
