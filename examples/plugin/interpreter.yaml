# Copy this and the library into ~/.config/arrayjit/plugins.d/.
plugins:
  - name: interpreter
    path: interpreter.so
