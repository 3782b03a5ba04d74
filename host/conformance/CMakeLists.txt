arrayjit_part(conformance
  SOURCES
    check_plugin.cpp instructions.cpp isolate.cpp machine.cpp operations.cpp products.cpp programs.cpp slots.cpp
    streams.cpp suite.cpp trial.cpp workgroups.cpp
  USES arrayjit_api)

# The suite's time goes into plugins, and its bytes into every install.
target_compile_options(arrayjit_conformance PRIVATE $<$<CONFIG:Release>:-Os>)
