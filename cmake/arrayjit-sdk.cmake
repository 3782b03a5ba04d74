# find_package(arrayjit COMPONENTS sdk) gives arrayjit::sdk, which your project builds from its C++20 source: the printer
# of C-like languages, the compiler runner, and classes over plugin.h. Any release may change them.
function(arrayjit_define_sdk)
  get_target_property(include arrayjit::plugin_api INTERFACE_INCLUDE_DIRECTORIES)
  get_filename_component(root "${include}/../share/arrayjit" ABSOLUTE)
  file(GLOB sources "${root}/sdk/*.cpp")
  add_library(arrayjit_sdk STATIC EXCLUDE_FROM_ALL ${sources})
  add_library(arrayjit::sdk ALIAS arrayjit_sdk)
  set_target_properties(arrayjit_sdk PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)
  target_compile_features(arrayjit_sdk PUBLIC cxx_std_20)
  target_include_directories(arrayjit_sdk PUBLIC "${root}")
  target_link_libraries(arrayjit_sdk PUBLIC arrayjit::plugin_api ${CMAKE_DL_LIBS})
  # Each plugin has its own copy, and must export none of it.
  target_link_options(arrayjit_sdk INTERFACE
    "$<$<NOT:$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>>:LINKER:--version-script=${root}/sdk/exports.map>")
endfunction()

if(NOT TARGET arrayjit::sdk)
  arrayjit_define_sdk()
endif()
