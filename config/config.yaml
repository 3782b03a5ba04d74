# arrayjit's defaults. To change one, put just that key in ~/.config/arrayjit/config.yaml.

default: [cc, tcc]              # one backend, or the first of a list that works here
scheduler: native               # for backend names that give none
tiered: [tcc, cc]
log_level: warning              # error, warning, info or debug
threads: auto                   # or a number
streams: only_devices_parallel  # for_parallel_copying, most_parallel_streams, or a number

cache:
  max_size: 1GiB                # the directory is $XDG_CACHE_HOME/arrayjit, or else ~/.cache/arrayjit

plugins:                        # others are added by the files in plugins.d
  - name: cc
    path: libarrayjit_cc.so
  - name: tcc
    path: libarrayjit_tcc.so
