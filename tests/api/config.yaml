plugins:
  - {name: queued, path: libtest_plugin_queued.so}
  - {name: discrete, path: libtest_plugin_discrete.so}
  - {name: blocking, path: libtest_plugin_blocking.so}
