function(training_example name job library)
  add_executable(${name} fashion_mnist/train.cpp fashion_mnist/${job})
  target_link_libraries(${name} PRIVATE ${library})
  set_property(TARGET ${name} PROPERTY RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endfunction()

training_example(train_fashion_mnist alone.cpp arrayjit::arrayjit)
if(TARGET arrayjit::mpi)
  training_example(train_fashion_mnist_mpi mpi.cpp arrayjit::mpi)
endif()

# Plugin authors build this by hand, as docs/plugins.md shows. Here it is only held to the warnings and the linter.
add_library(example_plugin OBJECT plugin/interpreter.c)
target_link_libraries(example_plugin PRIVATE arrayjit_plugin_api)
