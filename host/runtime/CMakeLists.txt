find_package(nlohmann_json REQUIRED)
find_package(Threads REQUIRED)

arrayjit_part(runtime
  SOURCES
    address_map.cpp arguments.cpp backend.cpp choose_backend.cpp context.cpp device.cpp direct.cpp exit.cpp failures.cpp
    inventory.cpp link.cpp module.cpp native_queue.cpp ordering.cpp routine.cpp scheduler.cpp stream.cpp
    thread_pool.cpp timeline.cpp trace.cpp transfer.cpp
  USES arrayjit_backends arrayjit_compiler nlohmann_json::nlohmann_json Threads::Threads)

# The pool's workers never stop, so their code must stay mapped even if the application closes the library.
target_link_options(arrayjit PRIVATE LINKER:-z,nodelete)
