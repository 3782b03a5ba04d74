#include "runtime/routine.hpp"

#include <doctest/doctest.h>

#include <cstdlib>
#include <new>

#include "runtime/backend.hpp"
#include "runtime/fixtures.hpp"
#include "runtime/transfer.hpp"

namespace arrayjit::runtime {
namespace {

std::shared_ptr<const Module> compile_on(const Backend& backend, const std::string& text) {
  return backend.compile(language::check(*language::parse({"p.aj", text}), {}));
}

Context context_holding(const Backend& backend, const std::string& name, const Array& array) {
  const std::shared_ptr<Stream> stream = backend.make_stream();
  return Context(stream).child({{name, from_host(*stream, array)}});
}

Floats read_back(const Context& context, const std::string& name) {
  return elements_of<float>(to_host(*context.stream(), *context.find(name)));
}

TEST_CASE("a child context shares its parent's buffers, and leaves the parent as it was") {
  for (const std::string name : every_kind_of_backend) {
    CAPTURE(name);
    const Backend backend = start_backend(on(name));
    Floats x = {1, 2};
    const Context root = context_holding(backend, "x", view_of(x));
    const Linked first = link(root, compile_on(backend, "in x: f32[2]; out y\ny[i] = x[i] + 1"));
    const Linked second = link(first.context, compile_on(backend, "in x, y: f32[2]; out z\nz[i] = x[i] * y[i]"));
    first.routines[0].run({});
    second.routines[0].run({});
    CHECK(read_back(second.context, "z") == Floats{2, 6});
    CHECK(root.find("y") == nullptr);
  }
}

TEST_CASE("linking names an array that the context lacks, or has in another shape") {
  const Backend backend = start_backend(on("tcc"));
  const Context context = context_holding(backend, "x", Array(DType::f32, {3}));
  CHECK_REFUSED(link(context, compile_on(backend, "in w: f32[3]; out y\ny = w[0]")), "'w'");
  CHECK_REFUSED(link(context, compile_on(backend, "in x: f32[4]; out y\ny = x[0]")),
                "'x' is f32[3] in the context, but f32[4] in the program");
}

TEST_CASE("a device that uses host memory takes a dense array with no copy") {
  Floats x = {1, 2};
  const Context context = context_holding(start_backend(on("tcc")), "x", view_of(x));
  CHECK(to_host(*context.stream(), *context.find("x")).data() == x.data());
}

TEST_CASE("a queued command holds its buffers and code, and its stream waits for it in the end") {
  Floats x = {1, 2};
  std::shared_ptr<Stream> stream;
  {
    const Backend backend = start_backend(on("native_queued"));
    const Context context = context_holding(backend, "x", view_of(x));
    link(context, compile_on(backend, "inout x: f32[2]; out y\ny[i < 2] = x[1 - i]\nx[i] = y[i]")).routines[0].run({});
    stream = context.stream();
  }
  CHECK(x == Floats{1, 2});
  stream.reset();
  CHECK(x == Floats{2, 1});
}

thread_local std::size_t allocations = 0;

TEST_CASE("a warm launch allocates nothing") {
  const Backend backend = start_backend({.backend = "sync_tcc", .threads = 2});
  const Context context = context_holding(backend, "ids", Array(DType::i32, {200'000}));
  const Linked linked = link(context, compile_on(backend,
                                                 "in ids: i32[200000]; index k < 2; out y\n"
                                                 "y[i] = exp(ids[ids[i]] + k)"));
  const std::vector<std::int64_t> indices = {1};
  linked.routines[0].run(indices);
  const std::size_t before = allocations;
  linked.routines[0].run(indices);
  linked.context.stream()->await();
  const std::size_t after = allocations;
  CHECK(before > 0);
  CHECK(after == before);
}

}  // namespace
}  // namespace arrayjit::runtime

// Out of line, or the compiler would see `free` paired with `new`, and warn.
[[gnu::noinline]] void* operator new(std::size_t bytes, const std::nothrow_t&) noexcept {
  ++arrayjit::runtime::allocations;
  return std::malloc(bytes);
}
[[gnu::noinline]] void* operator new(std::size_t bytes) {
  if (void* const memory = operator new(bytes, std::nothrow)) return memory;
  throw std::bad_alloc();
}
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::size_t) noexcept { std::free(memory); }
