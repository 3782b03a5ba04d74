find_package(nlohmann_json REQUIRED)

add_library(arrayjit_test_shell STATIC shell.cpp)
target_link_libraries(arrayjit_test_shell PUBLIC arrayjit_test_main)
target_compile_definitions(arrayjit_test_shell PRIVATE ARRAYJIT_BINARY="$<TARGET_FILE:arrayjit_cli>")
add_dependencies(arrayjit_test_shell arrayjit_cli arrayjit_plugins)

arrayjit_test(cli SOURCES commands_test.cpp run_test.cpp trace_test.cpp
  USES arrayjit_test_shell arrayjit_test_plugins arrayjit::arrayjit nlohmann_json::nlohmann_json)
target_compile_definitions(test_cli PRIVATE ARRAYJIT_VERSION="${PROJECT_VERSION}")
