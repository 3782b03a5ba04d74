find_package(Threads REQUIRED)

arrayjit_part(runtime
  SOURCES
    arguments.cpp backend.cpp binding.cpp command.cpp context.cpp device.cpp einsum.cpp function.cpp inventory.cpp
    module.cpp processors.cpp routine.cpp scheduler.cpp stream.cpp thread_pool.cpp transfer.cpp
  USES arrayjit_backends arrayjit_compiler Threads::Threads)

# The pool's workers never stop, so their code must stay mapped even if the application closes the library.
target_link_options(arrayjit PRIVATE LINKER:-z,nodelete)
