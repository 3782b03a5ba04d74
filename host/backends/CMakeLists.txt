arrayjit_part(backends
  SOURCES log.cpp
  USES arrayjit_compiler arrayjit_plugin_api)
