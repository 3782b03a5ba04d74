arrayjit_part(compiler
  SOURCES
    ir/builder.cpp ir/value.cpp
  USES arrayjit_language arrayjit_plugin_api)
