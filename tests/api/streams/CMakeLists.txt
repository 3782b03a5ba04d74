# These link the shared library, so they see only the public API. They are what runs under ThreadSanitizer.
arrayjit_test(streams
  SOURCES
    architecture_test.cpp backend_test.cpp context_test.cpp custom_test.cpp device_test.cpp exit_test.cpp
    extension_test.cpp failure_test.cpp float_mode_test.cpp overlap_test.cpp queue_test.cpp random_test.cpp rig.cpp
    stream_test.cpp threads_test.cpp tiered_test.cpp transfer_test.cpp
  USES arrayjit::arrayjit arrayjit_test_plugins)

add_executable(test_exiting exiting.cpp)
target_link_libraries(test_exiting PRIVATE arrayjit::arrayjit arrayjit_test_plugins)
target_compile_definitions(test_streams PRIVATE ${cpu_plugins} EXITING="$<TARGET_FILE:test_exiting>")
add_dependencies(test_streams test_exiting)
