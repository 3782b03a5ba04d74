if(NOT TARGET arrayjit_python)
  # Reported as not run. scripts/test sets up a Python, and turns ARRAYJIT_PYTHON on.
  add_test(NAME python COMMAND false)
  set_property(TEST python PROPERTY DISABLED true)
  return()
endif()

function(python_test name)
  add_test(NAME ${name} COMMAND ${Python_EXECUTABLE} -B -m pytest --quiet ${ARGN}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  keep_from_user_files(${name})
  set_property(TEST ${name} APPEND PROPERTY ENVIRONMENT PYTHONPATH=${PROJECT_BINARY_DIR}/python)
  set_property(TEST ${name} PROPERTY SKIP_RETURN_CODE 5)  # pytest's status when a whole file skips itself.
endfunction()

python_test(python test_binding.py test_einsum.py test_jit.py test_process.py)
python_test(gpt2 test_gpt2.py)
python_test(gpt2_real test_gpt2_real.py)
python_test(python_torch test_torch.py)
python_test(python_jax test_jax.py)
python_test(python_dask test_dask.py)
python_test(python_install test_install.py)
set_property(TEST gpt2_real python_torch python_jax python_dask python_install PROPERTY LABELS slow)
set_tests_properties(python_install PROPERTIES TIMEOUT 1800 PROCESSORS 2)  # It builds the project twice.
