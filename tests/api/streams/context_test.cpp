
#include "api/streams/rig.hpp"
#include "scratch.hpp"

namespace arrayjit {
namespace {

BatchOptions only(const Names& routines) {
  return {
      .filter = [routines](std::string_view name) { return std::count(routines.begin(), routines.end(), name) > 0; }};
}

TEST_CASE("a child has the buffers of its ancestors, and changes none of them") {
  on_every_backend([](const Rig& rig) {
    const Stream stream = rig.device.make_stream();
    const Context root(stream);
    const Context parent = root.with("weights", array_of(Values{1})).with("bias", array_of(Values{2}));
    const Context child = parent.with("weights", array_of(Values{3, 4})).with("extra", array_of(Values{5}));
    CHECK(root.names().empty());
    CHECK(!root.parent());
    CHECK(child.parent()->parent() == parent);
    CHECK(child.stream() == stream);
    CHECK(child.names() == Names{"bias", "extra", "weights"});
    CHECK(child.at("bias") == parent.at("bias"));
    CHECK(child.at("weights").shape() == Shape{2});
    CHECK(parent.at("weights").shape() == Shape{1});
    CHECK_REFUSED(parent.at("extra"), "the context has no array 'extra'");
    CHECK_REFUSED(child.at("wieghts"), "did you mean 'weights'?");
  });
}

TEST_CASE("a very long line of contexts can be dropped") {
  const Device device = rig_of("sync", "tcc").device;
  const std::uint64_t before = device.memory_in_use();
  {
    const Buffer buffer = device.allocate(DType::i8, {1});
    Context context(device.make_stream());
    for (int generation = 0; generation < 200'000; ++generation) context = context.with("b", buffer);
  }
  CHECK(device.memory_in_use() == before);
}

TEST_CASE("a routine knows its inputs, outputs and indices, and refuses wrong ones") {
  on_every_backend([](const Rig& rig) {
    const Lane lane(rig);
    const Routine add = lane.linked.routines.at("add");
    const Routine reset = lane.linked.routines.at("reset");
    CHECK(add.name() == "add");
    CHECK(add.inputs() == Names{"x", "gain", "y"});
    CHECK(add.outputs() == Names{"y"});
    CHECK(add.indices() == Names{"k"});
    CHECK(reset.inputs() == Names{"x"});
    CHECK(reset.indices().empty());
    CHECK_REFUSED(add.run(), "'add' takes the indices [k], but was given 0");
    CHECK_REFUSED(reset.run({0}), "but was given 1");
    CHECK_REFUSED(add.run({8}), "the index 'k' is 8, outside 0 <= k < 8");
    CHECK_REFUSED(add.run({-1}), "the index 'k' is -1");
    CHECK(lane.read("y") == Values(4));
  });
}

TEST_CASE("a batch links as a chain, whose members share what they allocate") {
  on_every_backend([](const Rig& rig) {
    CHECK(rig.module.routines() == Names{"add", "negate", "reset", "gather", "absorb"});
    const Lane lane(rig);
    const Context of_add = lane.linked.routines.at("add").context();
    const Context of_negate = lane.linked.routines.at("negate").context();
    CHECK(of_add.parent()->names() == Names{"ids", "x", "y"});
    CHECK(of_add.names() == Names{"gain", "ids", "x", "y"});
    CHECK(of_negate.parent() == of_add);
    CHECK(lane.context == lane.linked.routines.at("absorb").context());
    CHECK(lane.at("z") == of_negate.at("z"));
    CHECK(rig.module.link(lane.context).context.at("z") == lane.at("z"));
    CHECK(rig.module.link(of_add).context.at("z") != lane.at("z"));
  });
}

TEST_CASE("linking names the first array that the prior context lacks, or has in the wrong form") {
  on_every_backend([](const Rig& rig) {
    const Context empty(rig.device.make_stream());
    const Buffer four = rig.device.allocate(DType::i64, {4});
    const Context with_x = empty.with("x", four);
    const Values constants(4);
    const std::uint64_t before = rig.device.memory_in_use();
    const auto link_with_y = [&](const auto& y) { rig.module.link(with_x.with("y", y)); };
    CHECK_REFUSED(rig.module.link(empty), "the routine 'add' needs 'x', which the context does not have");
    CHECK_REFUSED(rig.module.link(with_x), "the routine 'add' needs 'y'");
    CHECK_REFUSED(link_with_y(Array(DType::i64, {4})), "the routine 'gather' needs 'ids'");
    CHECK_REFUSED(link_with_y(Array(DType::i64, {5})), "'y' is i64[5] in the context, but i64[4] in the program");
    CHECK_REFUSED(link_with_y(Array(DType::f64, {4})), "'y' is f64[4] in the context");
    CHECK_REFUSED(link_with_y(view(constants.data(), {4})), "writes 'y', which is read-only");
    CHECK_REFUSED(link_with_y(four), "writes 'y', which shares memory with 'x'");
    empty.stream().await();
    CHECK(rig.device.memory_in_use() == before);
  });
}

constexpr const char* stages = R"(
in x; out a, b
routine first { t[i] = x[i] + 1; a[i] = 2 * t[i] }
routine second { b[i] = a[i] + 1 }
)";

BatchOptions for_two_elements(BatchOptions options) {
  options.arguments = {{"x", Array(DType::i64, {2})}};
  return options;
}

TEST_CASE("a filter leaves routines out, and the rest expect their results from the prior context") {
  on_every_backend([](const Rig& rig) {
    const Module first = rig.backend.compile(stages, for_two_elements(only({"first"})));
    const Module second = rig.backend.compile(stages, for_two_elements(only({"second"})));
    CHECK(second.routines() == Names{"second"});
    const Context root = Context(rig.device.make_stream()).with("x", array_of(Values{1, 2}));
    CHECK_REFUSED(second.link(root), "the routine 'second' needs 'a'");
    const Linked early = first.link(root);
    CHECK(early.context.names() == Names{"a", "x"});
    const Linked late = second.link(early.context);
    early.routines.at("first").run();
    late.routines.at("second").run();
    CHECK(elements_of<std::int64_t>(late.context.to_host("b")) == Values{5, 7});

    const Linked none = rig.backend.compile(stages, for_two_elements(only({}))).link(root);
    CHECK(none.routines.empty());
    CHECK(none.context == root);
  });
}

TEST_CASE("lowering compiles nothing, and a batch is compiled as one module") {
  const Scratch folder;
  const std::string compiler = folder.script("cc", "printf . >>'" + (folder / "calls").string() + "'; exec cc \"$@\"");
  const std::string settings = "cache: {max_size: 0}\nplugins: [{name: cc, options: {compiler: '" + compiler + "'}}]";
  const Backend backend({.backend = "cc", .config = folder.write("config.yaml", settings)});
  const Lowered lowered = backend.lower(stages, for_two_elements({}));
  CHECK(lowered.routines() == Names{"first", "second"});
  CHECK(has(lowered.explain(), "second"));
  CHECK(has(lowered.explain(Stage::loops), "store"));
  CHECK(has(lowered.explain(Stage::source), "kernel_1"));
  CHECK(folder.read("calls").empty());
  backend.compile(lowered);
  CHECK(folder.read("calls") == ".");
}

TEST_CASE("a built program can be lowered, and can merge") {
  build::Program program;
  const build::Variable g = program.inout("g", DType::i64, {2});
  const build::Variable loss = program.inout("loss", DType::i64, {});
  const build::Index i("i");
  program.routine("gradient");
  g(i) += merged(g(1 - i));
  program.routine("total");
  loss() += merged(loss());

  const Rig& rig = rig_of("multicore", "tcc");
  const Context context = Context(rig.device.make_stream()).with("g", array_of(Values{1, 20}));
  const Linked linked =
      rig.backend.compile(rig.backend.lower(program)).link(context.with("loss", Argument(21L).array()));
  linked.context.merge_from(linked.context, "g", Merge::streaming);
  linked.routines.at("gradient").run();
  linked.context.merge_from(linked.context, "loss");
  linked.routines.at("total").run();
  CHECK(elements_of<std::int64_t>(linked.context.to_host("g")) == Values{21, 21});
  CHECK(elements_of<std::int64_t>(linked.context.to_host("loss")) == Values{42});
}

TEST_CASE("memory modes are inferred, can be set, and change no result") {
  on_every_backend([](const Rig& rig) {
    const Lowered inferred = rig.backend.lower(stages, for_two_elements({}));
    CHECK(inferred.memory_mode("t") == MemoryMode::virtual_array);
    CHECK(inferred.memory_mode("a") == MemoryMode::on_device);
    for (const MemoryMode mode :
         {MemoryMode::virtual_array, MemoryMode::local, MemoryMode::on_device, MemoryMode::hosted}) {
      const Lowered lowered = rig.backend.lower(stages, for_two_elements({.memory_modes = {{"t", mode}}}));
      CHECK(lowered.memory_mode("t") == mode);
      const Linked linked =
          rig.backend.compile(lowered).link(Context(rig.device.make_stream()).with("x", array_of(Values{1, 2})));
      linked.routines.at("first").run();
      CHECK(elements_of<std::int64_t>(linked.context.to_host("a")) == Values{4, 6});
      if (mode >= MemoryMode::on_device) {
        CHECK(elements_of<std::int64_t>(linked.context.to_host("t")) == Values{2, 3});
      } else {
        CHECK_REFUSED(linked.context.at("t"), "no array 't'");
      }
    }
  });
}

TEST_CASE("a memory mode that cannot be had is refused") {
  const Backend& backend = rig_of("sync", "tcc").backend;
  const auto lower = [&](const std::string& source, const std::string& name, MemoryMode mode) {
    return backend.lower("inout x: f32[3]\n" + source, {.memory_modes = {{name, mode}}});
  };
  const std::string rotate = "temp[i] = x[i]\nx[0] = 0\nx[i] += temp[2 - i]";
  CHECK(lower(rotate, "x", MemoryMode::on_device).memory_mode("temp") == MemoryMode::local);
  CHECK_REFUSED(lower(rotate, "temp", MemoryMode::virtual_array), "'temp' cannot be virtual");
  CHECK_REFUSED(lower(rotate, "x", MemoryMode::local), "'x' is an input or a result");
  CHECK_REFUSED(lower(rotate, "tmep", MemoryMode::local), "did you mean 'temp'?");
  CHECK_REFUSED(lower(rotate, "x", MemoryMode::hosted).memory_mode("tmep"), "did you mean 'temp'?");
  CHECK(has(lower(rotate, "x", MemoryMode::hosted).explain(), "hosted"));
  CHECK_REFUSED(lower("routine a { t = 1; x[0] = t }\nroutine b { t = 2; x[1] = t }", "t", MemoryMode::on_device),
                "several routines have an intermediate 't'");
}

TEST_CASE("a mirror holds the array that it shows, though a view of that was placed first") {
  const Rig& rig = rig_of("sync", "tcc");
  auto owner = std::make_shared<Values>(4, 5);
  const std::weak_ptr<Values> watched = owner;
  const Array mirror = [&] {
    const Buffer flat = rig.device.place(view(owner->data(), {2, 2}));
    const Lane lane(rig, {{"y", rig.device.place(Array(DType::i64, {4}, {}, owner->data(), owner))}});
    return rig.backend.compile(ledger, {.memory_modes = {{"y", MemoryMode::hosted}}})
        .link(lane.context)
        .context.mirror("y");
  }();
  owner.reset();
  REQUIRE(!watched.expired());
  CHECK(elements_of<std::int64_t>(mirror) == Values(4, 5));
}

TEST_CASE("the mirror of a hosted array follows every write, from any stream") {
  on_every_backend([](const Rig& rig) {
    const Lane lane(rig);
    const Lane other(rig, {{"y", lane.at("y")}});
    const auto mirrored = [&] { return elements_of<std::int64_t>(lane.context.mirror("y")); };
    CHECK_REFUSED(mirrored(), "'y' has no mirror");
    lane.write("y", {5, 5, 5, 5});

    const Module hosting = rig.backend.compile(ledger, {.memory_modes = {{"y", MemoryMode::hosted}}});
    submit_doomed([&] { lane.stream.host_task(mishap); });
    CHECK_REFUSED(lane.stream.await(), "a mishap");
    submit_doomed([&] { hosting.link(lane.context); });
    lane.stream.clear_error();
    hosting.link(lane.context);
    CHECK(mirrored() == Values{5, 5, 5, 5});

    const Array mirror = lane.context.mirror("y");
    CHECK(!mirror.is_writable());
    for (int round = 0; round < 50; ++round) other.add();
    CHECK(mirrored() == Values{55, 105, 155, 205});
    rig.device.copy(lane.at("y"), lane.at("x"));
    CHECK(elements_of<std::int64_t>(mirror) == Values{1, 2, 3, 4});
  });
}

}  // namespace
}  // namespace arrayjit
