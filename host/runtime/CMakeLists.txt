find_package(nlohmann_json REQUIRED)
find_package(Threads REQUIRED)

arrayjit_part(runtime
  SOURCES
    # A backend, and the modules that it compiles
    compiling/backend.cpp compiling/choose_backend.cpp compiling/inventory.cpp compiling/library.cpp
    compiling/module.cpp
    # A module and its arguments to launches
    calls/arguments.cpp calls/call.cpp calls/context.cpp calls/link.cpp calls/outputs.cpp calls/routine.cpp calls/views.cpp
    # Commands on a device, and their order
    streams/address_map.cpp streams/device.cpp streams/failures.cpp streams/memory_pool.cpp streams/native_queue.cpp
    streams/ordering.cpp streams/scheduler.cpp streams/stream.cpp streams/timeline.cpp streams/trace.cpp streams/transfer.cpp
    # The pool, and how threads end at exit
    threads/exit.cpp threads/thread_pool.cpp
  USES arrayjit_backends arrayjit_compiler nlohmann_json::nlohmann_json Threads::Threads)

# The pool's workers never stop, so their code must stay mapped even if the application closes the library.
target_link_options(arrayjit PRIVATE LINKER:-z,nodelete)
