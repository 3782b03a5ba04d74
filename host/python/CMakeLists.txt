find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module NumPy)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_folder OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind 2.15 CONFIG REQUIRED HINTS ${nanobind_folder})

nanobind_add_module(arrayjit_python NB_DOMAIN arrayjit NB_SUPPRESS_WARNINGS NOMINSIZE
  arrays.cpp binding.cpp device_array.cpp function.cpp lists.cpp module.cpp torch.cpp values.cpp xla.cpp)
target_link_libraries(arrayjit_python PRIVATE arrayjit::arrayjit arrayjit_internal Python::NumPy)
target_compile_definitions(arrayjit_python PRIVATE ARRAYJIT_PYTHON_VERSION="${PROJECT_VERSION}")
# A RUNPATH would hide the interpreter's own RPATH. Under conda, the system's C++ runtime would then be loaded in place of
# the newer one that other packages need.
target_link_options(arrayjit_python PRIVATE LINKER:--disable-new-dtags)
add_dependencies(arrayjit_python arrayjit_cli)

# The build tree's package, for PYTHONPATH=build/python.
set(package ${PROJECT_BINARY_DIR}/python/arrayjit)
set_target_properties(arrayjit_python PROPERTIES
  OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY $<1:${package}> INSTALL_RPATH $ORIGIN/lib)
foreach(file __init__.py __main__.py _core.pyi _einsum.py _jit.py _operators.py _plugins.py _results.py _signature.py
    jax.py py.typed torch.py)
  configure_file(arrayjit/${file} ${package}/${file} COPYONLY)
endforeach()
file(CREATE_LINK ../../bin ${package}/bin SYMBOLIC)

if(SKBUILD)
  install(TARGETS arrayjit_python DESTINATION . COMPONENT python)
  install(CODE "set(library \"$<TARGET_FILE:arrayjit>\")" SCRIPT carry_libraries.cmake COMPONENT python)

  execute_process(OUTPUT_VARIABLE licence COMMAND_ERROR_IS_FATAL ANY COMMAND ${Python_EXECUTABLE} -c
    "import importlib.metadata as m; print(next(f for f in m.files('nanobind') if f.name == 'LICENSE').read_text())")
  arrayjit_notice(python nanobind BSD-3-Clause https://github.com/wjakob/nanobind TEXT "${licence}")
  arrayjit_notice(python robin-map MIT https://github.com/Tessil/robin-map
    HEADER ${nanobind_folder}/../ext/robin_map/include/tsl/robin_map.h)
endif()
