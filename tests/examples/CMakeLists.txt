add_test(NAME readme_example
  COMMAND ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/arrayjit run examples/softmax.aj x=examples/scores.csv
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
set_property(TEST readme_example PROPERTY PASS_REGULAR_EXPRESSION "0\\.0900305[0-9]* +0\\.244728[0-9]* +0\\.665240")

# The examples' script works on build/, wherever this build is.
add_test(NAME fashion_mnist COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/fashion_mnist.sh)
set_property(TEST fashion_mnist PROPERTY LABELS slow)

keep_from_user_files(readme_example fashion_mnist)
