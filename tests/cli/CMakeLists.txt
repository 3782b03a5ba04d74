find_package(nlohmann_json REQUIRED)

arrayjit_test(cli SOURCES commands_test.cpp run_test.cpp shell.cpp USES arrayjit::arrayjit nlohmann_json::nlohmann_json)
target_compile_definitions(test_cli PRIVATE ARRAYJIT_BINARY="$<TARGET_FILE:arrayjit_cli>")
add_dependencies(test_cli arrayjit_cli arrayjit_plugins)
