# The example plugin as a project of its own, on an installed arrayjit. With pyproject.toml, it makes a wheel.
cmake_minimum_required(VERSION 3.22)
project(arrayjit_interpreter LANGUAGES C)

find_package(arrayjit 1.0 REQUIRED)

add_library(arrayjit_interpreter MODULE interpreter.c)  # Its file's name makes it the plugin `interpreter`.
target_link_libraries(arrayjit_interpreter PRIVATE arrayjit::plugin_api m)
install(TARGETS arrayjit_interpreter DESTINATION arrayjit_interpreter)
