# Waiting, containers, report files, and the parsers of text.
add_unit_test(backoff)
add_unit_test(btree)
add_unit_test(output)
add_unit_test(text)
