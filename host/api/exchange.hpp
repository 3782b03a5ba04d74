#pragma once

#include <memory>
#include <string>
#include <vector>

#include "arrayjit/exchange.hpp"
#include "runtime/compiling/backend.hpp"

namespace arrayjit::runtime {

/// What an exchange needs of a function.
class Callable {
public:
  virtual ~Callable() = default;

  virtual const std::vector<Parameter>& parameters() const = 0;
  virtual const Backend& backend() const = 0;
  /// Reads the elements of no argument but a size.
  virtual std::shared_ptr<Module> module_to_call(const Arguments& arguments) = 0;
  /// Kernels can use each resident as it is: it is dense, has the declared type, and overlaps nothing that is written.
  virtual Results run(const std::shared_ptr<Module>& module, const Arguments& arguments,
                      const internal::Residents& residents) = 0;
  /// Another program on the same backend.
  virtual std::shared_ptr<Callable> sibling(const std::string& source) const = 0;
};

/// As `internal::exchange_of`.
std::shared_ptr<const internal::Exchange> make_exchange(std::shared_ptr<Callable> function);

}  // namespace arrayjit::runtime
