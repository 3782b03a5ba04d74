find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

add_executable(arrayjit_cli
  bench.cpp commands.cpp inputs.cpp main.cpp mapped_inputs.cpp outputs.cpp print.cpp request.cpp signals.cpp)
set_target_properties(arrayjit_cli PROPERTIES OUTPUT_NAME arrayjit)
target_link_libraries(arrayjit_cli PRIVATE arrayjit::arrayjit arrayjit_internal CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json)
target_compile_definitions(arrayjit_cli PRIVATE ARRAYJIT_VERSION="${PROJECT_VERSION}")
