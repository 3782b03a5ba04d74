# A user's project in C alone, on an installed arrayjit. cases.sh takes its source from the manual.
cmake_minimum_required(VERSION 3.22)
project(application LANGUAGES C)

find_package(arrayjit 1.0 REQUIRED)

add_executable(app ${SOURCE})
target_link_libraries(app PRIVATE arrayjit::arrayjit)
