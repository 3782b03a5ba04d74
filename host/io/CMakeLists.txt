find_package(nlohmann_json REQUIRED)

# Not libzip's own CMake package, which on Debian fails unless libzip's command-line tools are installed too.
find_package(PkgConfig REQUIRED)
pkg_check_modules(arrayjit_libzip REQUIRED IMPORTED_TARGET GLOBAL libzip)

arrayjit_part(io
  SOURCES
    dialect.cpp file.cpp headings.cpp io.cpp npy.cpp npz.cpp numeral.cpp read_table.cpp rows.cpp safetensors.cpp
    write_table.cpp
  USES arrayjit_core arrayjit_sdk_base nlohmann_json::nlohmann_json PkgConfig::arrayjit_libzip)
