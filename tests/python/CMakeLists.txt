python_test(python test_binding.py test_einsum.py test_jit.py test_process.py)
python_test(gpt2 test_gpt2.py)
python_test(gpt2_real test_gpt2_real.py)
python_test(python_torch test_torch.py)
python_test(python_jax test_jax.py)
python_test(python_dask test_dask.py)
python_test(python_install test_install.py)
set_property(TEST gpt2_real python_torch python_jax python_dask python_install PROPERTY LABELS slow)
set_tests_properties(python_install PROPERTIES TIMEOUT 1800 PROCESSORS 2)  # It builds the project twice.
