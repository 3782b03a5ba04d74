# Faults that take a whole process to show. test_NAME.py is the test faults_NAME, less its cases that are marked slow.
file(GLOB files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} test_*.py)
foreach(file IN LISTS files)
  string(REGEX REPLACE "^test_(.*)\\.py$" "faults_\\1" name ${file})
  python_test(${name} -m "not slow" ${file})
endforeach()
set_property(TEST faults_cache faults_leaks faults_limits PROPERTY LABELS thorough)

python_test(faults_slow -m slow)
set_tests_properties(faults_slow PROPERTIES LABELS slow TIMEOUT 3600 COST 1000)  # The longest, so it starts first.
