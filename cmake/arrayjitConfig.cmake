# find_package(arrayjit) gives arrayjit::plugin_api for plugins, which link nothing. Where the runtime component is
# installed too, it gives arrayjit::arrayjit.
include("${CMAKE_CURRENT_LIST_DIR}/arrayjitPluginTargets.cmake")
if(EXISTS "${CMAKE_CURRENT_LIST_DIR}/../../libarrayjit.so")  # A link to the runtime's library.
  include("${CMAKE_CURRENT_LIST_DIR}/arrayjitTargets.cmake")
elseif(NOT arrayjit_FIND_QUIETLY)
  message(STATUS "arrayjit: the runtime component is not installed, so there is no target arrayjit::arrayjit")
endif()

# A component with a library of its own brings a file that defines its target.
foreach(arrayjit_component IN LISTS arrayjit_FIND_COMPONENTS)
  include("${CMAKE_CURRENT_LIST_DIR}/arrayjit-${arrayjit_component}.cmake" OPTIONAL)
  if(TARGET arrayjit::${arrayjit_component})
    set(arrayjit_${arrayjit_component}_FOUND TRUE)
  elseif(arrayjit_FIND_REQUIRED_${arrayjit_component})
    set(arrayjit_FOUND FALSE)
    set(arrayjit_NOT_FOUND_MESSAGE "its component '${arrayjit_component}', or a library that it needs, is not installed")
  endif()
endforeach()
unset(arrayjit_component)
