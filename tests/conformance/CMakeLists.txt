arrayjit_test(conformance
  SOURCES algorithms_test.cpp errors_test.cpp examples.cpp locale_test.cpp numbers_test.cpp programs_test.cpp reductions_test.cpp
    subscripts_test.cpp
  USES arrayjit::arrayjit)
target_compile_definitions(test_conformance PRIVATE ${has_gccjit} ${cpu_plugins})
add_dependencies(test_conformance arrayjit_plugins)

command_test(two_loading_plugins NEEDS arrayjit_gccjit COMMAND test_conformance "--test-suite=fresh process")
