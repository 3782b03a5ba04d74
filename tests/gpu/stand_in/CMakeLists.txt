# The cuda and hip plugins on stand-ins for their vendors' libraries, which run kernels on the CPU.
# core/ is the emulated GPU, and core/settings.hpp lists the variables that shape it. drivers/ has the vendors' calls.

find_package(Boost QUIET COMPONENTS context)

foreach(vendor cuda hip)
  if(NOT TARGET arrayjit_${vendor})
    set(missing "the ${vendor} plugin")
  elseif(NOT TARGET Boost::context)
    set(missing Boost.Context)
  else()
    list(APPEND vendors ${vendor})
    continue()
  endif()
  skipped_test(stand_in_${vendor} "${missing}")
endforeach()
if(NOT vendors)
  return()
endif()

add_library(stand_in_core STATIC core/compiler.cpp core/driver.cpp core/gemm.cpp core/grid.cpp core/memory.cpp
  core/module.cpp)
target_include_directories(stand_in_core PUBLIC .)
target_link_libraries(stand_in_core PUBLIC arrayjit_sdk Boost::context)
set(prelude ${CMAKE_CURRENT_SOURCE_DIR}/core/prelude.hpp)
target_compile_definitions(stand_in_core PRIVATE STAND_IN_COMPILER="${CMAKE_CXX_COMPILER}" STAND_IN_PRELUDE="${prelude}")

# They have the real libraries' names, so they lie where nothing finds them unless LD_LIBRARY_PATH says so.
set(libraries ${CMAKE_CURRENT_BINARY_DIR}/libraries)
file(MAKE_DIRECTORY ${libraries})
add_custom_target(stand_ins)

function(add_stand_in name version headers)
  add_library(stand_in_${name} SHARED ${ARGN})
  set_target_properties(stand_in_${name} PROPERTIES OUTPUT_NAME ${name} SOVERSION ${version}
    LIBRARY_OUTPUT_DIRECTORY ${libraries} CXX_VISIBILITY_PRESET default)
  target_include_directories(stand_in_${name} SYSTEM PUBLIC ${headers})
  target_link_libraries(stand_in_${name} PRIVATE stand_in_core)
  target_link_options(stand_in_${name} PRIVATE
    LINKER:-z,nodelete,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/drivers/exports.map)
  # The kernel cache tells compilers apart by their files.
  set_property(TARGET stand_in_${name} PROPERTY LINK_DEPENDS ${prelude})
  add_dependencies(stand_ins stand_in_${name})
endfunction()

function(read_number file macro result)
  file(STRINGS ${file} line REGEX "^#define ${macro} ")
  string(REGEX MATCH "[0-9]+" number "${line}")
  set(${result} ${number} PARENT_SCOPE)
endfunction()

if(cuda IN_LIST vendors)
  read_number(${ARRAYJIT_CUDA_INCLUDE_DIR}/cuda.h CUDA_VERSION version)
  math(EXPR major "${version} / 1000")
  add_stand_in(cuda 1 ${ARRAYJIT_CUDA_INCLUDE_DIR} drivers/cuda.cpp)
  add_stand_in(nvrtc ${major} ${ARRAYJIT_CUDA_INCLUDE_DIR} drivers/nvrtc.cpp)
  # Each vendor's BLAS is its driver under another name.
  if(EXISTS ${ARRAYJIT_CUDA_INCLUDE_DIR}/cublas_v2.h)
    target_sources(stand_in_cuda PRIVATE drivers/cublas.cpp)
    file(CREATE_LINK libcuda.so.1 ${libraries}/libcublas.so.${major} SYMBOLIC)
    set(has_cublas ON)
  endif()
endif()

if(hip IN_LIST vendors)
  read_number(${ARRAYJIT_HIP_INCLUDE_DIR}/hip/hip_version.h HIP_VERSION_MAJOR major)
  add_compile_definitions(__HIP_PLATFORM_AMD__ __HIP_DISABLE_CPP_FUNCTIONS__)
  add_stand_in(amdhip64 ${major} ${ARRAYJIT_HIP_INCLUDE_DIR} drivers/hip.cpp drivers/rocblas.cpp)
  math(EXPR rocblas_version "${major} - 2")
  file(CREATE_LINK libamdhip64.so.${major} ${libraries}/librocblas.so.${rocblas_version} SYMBOLIC)
  foreach(processor gfx908 gfx90a)
    file(WRITE ${libraries}/rocblas/library/TensileLibrary_lazy_${processor}.dat "")
  endforeach()
  if(major LESS 6)
    target_sources(stand_in_amdhip64 PRIVATE drivers/hiprtc.cpp)
  else()
    add_stand_in(hiprtc ${major} ${ARRAYJIT_HIP_INCLUDE_DIR} drivers/hiprtc.cpp)
  endif()
endif()

add_executable(test_stand_in architecture_test.cpp bad_input_test.cpp custom_test.cpp pool_test.cpp
  strictness_test.cpp toolkit_test.cpp vendors.cpp)
target_link_libraries(test_stand_in PRIVATE arrayjit_test_main arrayjit::arrayjit arrayjit_test_shell stand_in_core
  arrayjit_driver_sdk)
target_compile_definitions(test_stand_in PRIVATE STAND_IN_KERNELS="${CMAKE_CURRENT_SOURCE_DIR}/kernels.cu"
  STAND_IN_LIBRARIES="${libraries}")
if(cuda IN_LIST vendors)
  target_compile_definitions(test_stand_in PRIVATE CUDA_PLUGIN="$<TARGET_FILE:arrayjit_cuda>")
endif()
add_dependencies(test_stand_in stand_ins)
target_sources(test_stand_in PRIVATE blas_test.cpp)
target_compile_definitions(test_stand_in PRIVATE HAS_CUBLAS=$<BOOL:${has_cublas}>)
command_test(stand_in COMMAND test_stand_in --test-suite-exclude=forking WITH LD_LIBRARY_PATH=${libraries})
command_test(stand_in_faults COMMAND test_stand_in --test-suite=forking WITH LD_LIBRARY_PATH=${libraries})

# Adds the test stand_in_VENDOR_NAME, under every scheduler.
function(vendor_test vendor name order)
  command_test(stand_in_${vendor}_${name} ${ARGN}
    WITH LD_LIBRARY_PATH=${libraries} STAND_IN_ORDER=${order} ARRAYJIT_TEST_BACKENDS=${vendor})
endfunction()

set(driver_of_cuda stand_in_cuda)
set(driver_of_hip stand_in_amdhip64)
set(label_of_hip THOROUGH)  # It shares most of its code with cuda.
foreach(vendor IN LISTS vendors)
  target_sources(test_stand_in PRIVATE ${vendor}_test.cpp)
  target_link_libraries(test_stand_in PRIVATE ${driver_of_${vendor}})

  set(check_plugin arrayjit_cli check-plugin $<TARGET_FILE:arrayjit_${vendor}>)
  if(has_asan)
    list(APPEND check_plugin --timeout 600)  # Instrumented, the emulated GPU can take minutes over one check.
  endif()
  vendor_test(${vendor} check_plugin_descending descending ${label_of_${vendor}} COMMAND ${check_plugin})
  vendor_test(${vendor} check_plugin_ascending ascending SLOW COMMAND ${check_plugin})
  foreach(order ascending descending)
    vendor_test(${vendor} quick_examples_${order} ${order} COMMAND test_conformance --test-suite=quick)
    vendor_test(${vendor} examples_${order} ${order} SLOW COMMAND test_conformance --test-suite-exclude=quick)
  endforeach()
  if(TARGET arrayjit_python)
    python_test(stand_in_${vendor}_arrays ../test_device_arrays.py)
    set_property(TEST stand_in_${vendor}_arrays PROPERTY LABELS slow)
    set_property(TEST stand_in_${vendor}_arrays APPEND PROPERTY ENVIRONMENT
      LD_LIBRARY_PATH=${libraries} STAND_IN_ORDER=descending ARRAYJIT_TEST_BACKENDS=${vendor})
  endif()
  vendor_test(${vendor} random ascending ${label_of_${vendor}} COMMAND test_compiler --no-skip --test-suite=random_runtime)
  vendor_test(${vendor} streams ascending SLOW
    COMMAND test_streams --source-file-exclude=*/exit_test.cpp,*/queue_test.cpp,*/tiered_test.cpp)
endforeach()
