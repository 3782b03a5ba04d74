#pragma once

#include "request.hpp"

/// Each prints to standard output, and throws on failure.
namespace arrayjit::cli {

void run(const Request& request);
void bench(const Request& request);
void explain(const Request& request);
void compile(const Request& request);
void backends(const Request& request);
void check(const Request& request);
void cache(const Request& request);

}  // namespace arrayjit::cli
