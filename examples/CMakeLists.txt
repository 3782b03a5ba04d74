add_executable(train_fashion_mnist fashion_mnist/train.cpp)
target_link_libraries(train_fashion_mnist PRIVATE arrayjit::arrayjit)
set_property(TARGET train_fashion_mnist PROPERTY RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

# Plugin authors build this by hand, as docs/plugins.md shows. Here it is only held to the warnings and the linter.
add_library(example_plugin OBJECT plugin/interpreter.c)
target_link_libraries(example_plugin PRIVATE arrayjit_plugin_api)
