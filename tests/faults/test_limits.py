"""Programs and files at and past the limits, under caps on memory and processor time.

Each must work, or be refused in a few lines. The time allowed is many times what is needed: it is to catch work that
grows out of all proportion.
"""

import json
import resource
import struct
import zipfile

import pytest

MIB = 1 << 20
SUM = "in x: u8[N]; out y; y = sum[i](x[i])"


@pytest.fixture
def capped(sandbox):
    """Gives a program to a command of arrayjit's."""
    caps = {resource.RLIMIT_AS: 1024 * MIB, resource.RLIMIT_CPU: 60}

    def run(command, program, *arguments, limits=None):
        (sandbox.path / "p.aj").write_text(program)
        return sandbox.run(command, "p.aj", "--threads", 1, *arguments, limits=caps | (limits or {}))

    return run


def assert_refused(result, cause):
    assert (result.returncode, result.stdout) == (1, "")
    assert cause in result.stderr
    assert len(result.stderr) < 1000


def assert_gives(result, output):
    assert (result.returncode, result.stdout.strip()) == (0, output), result.stderr


def cases(table):
    """Named, since pytest would put a whole program into a variable of the environment."""
    return pytest.mark.parametrize(("make", "expected"), table.values(), ids=table)


def each(count, form, separator=""):
    """The form for each n below the count, where m is n + 1."""
    return separator.join(form.format(n=n, m=n + 1) for n in range(count))


def nested(count, opening, innermost, closing=")"):
    return each(count, opening) + innermost + closing * count


def balanced_sum(count, form):
    terms = each(count, form, "\n").split("\n")
    while len(terms) > 1:
        terms = ["(" + " + ".join(terms[at : at + 2]) + ")" for at in range(0, len(terms), 2)]
    return terms[0]


def chain(count, step):
    return "out y; x[i < 8] = i; t0[i] = x[i]\n" + each(count, step + "\n") + f"y = t{count}[3]"


@cases(
    {
        "text": (lambda: "y = 1\n" * 700_000, "may have up to 4194304"),
        "name": (lambda: "n" * 1_000_000 + " = 1", "a name may have up to 256 bytes"),
        "brackets": (lambda: "y = " + "(" * 2_000_000, "nested more than 256 deep"),
        "depth": (lambda: "y = 1" + "+1" * 2_000_000, "more than 1024 operations deep"),
        "rank": (lambda: "in x: f32[" + "1," * 500_000 + "]", "an array may have up to 32"),
        "indices": (lambda: f"y = sum[{each(100_000, 'k{n}', ',')}](1)", "more than 64 indices"),
        "sizes": (lambda: each(100_000, "size N{n} = N{m}\n"), "a program may have up to 4096 sizes"),
        "array": (lambda: "out y; y[i < 2 ** 46 + 1] = f32(i)", "past the limit of 256 TiB"),
        "steps": (lambda: "out y; y = sum[i < 2 ** 40, j < 2 ** 40](1)", "the range of j is too large"),
        "kernel": (
            lambda: "out y; y[i < 99] = " + balanced_sum(20_000, "f16(f32(i) * {m})"),
            "cannot compute y: its kernel would have more than 250000 instructions",
        ),
        "last of many": (lambda: each(100_000, "t{n} = 1\n") + "y = t1000000", ":100001:5: error: "),
    }
)
def test_a_program_past_a_limit_is_refused(capped, make, expected):
    assert_refused(capped("run", make()), expected)


@cases(
    {
        "text": (lambda: "out y; y = 7 #".ljust(4 * MIB, "."), "y: i64 = 7"),
        "name": (lambda: f"out y; {'n' * 256} = 7; y = {'n' * 256}", "y: i64 = 7"),
        "brackets": (lambda: "out y; x[i < 8] = i; y = " + nested(254, "abs(", "x[3]"), "y: i64 = 3"),
        "depth": (lambda: "out y; x[i < 8] = i; y = x[3]" + " + x[1]" * 1022, "y: i64 = 1025"),
        "rank": (lambda: f"out y; t[{each(32, 'k{n} < 1', ',')}] = 7; y = t[{'0,' * 32}]", "y: i64 = 7"),
        "indices": (lambda: "out y; y = " + nested(64, "sum[k{n} < 1](1 + ", "0"), "y: i64 = 64"),
        "sizes": (lambda: each(4095, "size N{m} = N{n} + 1\n") + "size N0 = 0; out y; y = N4095", "y: i64 = 4095"),
        "array": (lambda: "out y; t[i < 2 ** 45] = i; y = t[2 ** 45 - 1]", f"y: i64 = {2**45 - 1}"),
    }
)
@pytest.mark.parametrize("stack", [128 << 10, 8 * MIB])
def test_a_program_just_inside_a_limit_runs_even_on_a_small_stack(capped, make, expected, stack):
    assert_gives(capped("run", make(), "--backend", "tcc", limits={resource.RLIMIT_STACK: stack}), expected)


@cases(
    {
        "doubling": (lambda: chain(60, "t{m}[i] = t{n}[i] + t{n}[i]"), f"y: i64 = {3 << 60}"),
        "stencils": (lambda: chain(60, "t{m}[i < 8] = max(pad(t{n}[i - 1], 0), pad(t{n}[i + 1], 0))"), "y: i64 = 7"),
        "gathers": (lambda: chain(50, "t{m}[i] = x[t{n}[i]]"), "y: i64 = 3"),
        "padded gathers": (
            lambda: "out x, y; x[i < 8] = i; y[i < 2] = " + nested(50, "pad(x[", "i", "], 0)"),
            "x: i64[8] = [0 1 2 3 4 5 6 7]\ny: i64[2] = [0 1]",
        ),
        "powers": (lambda: "out y; x[i < 2] = -i; y = " + nested(100, "(", "x[1]", ") ** 3"), "y: i64 = -1"),
        "many terms": (
            lambda: "out y; x[i < 8] = i\n" + each(2500, "t{n}[i] = x[i]\n") + "y = " + balanced_sum(2500, "t{n}[3]"),
            "y: i64 = 7500",
        ),
    }
)
def test_shared_formulas_are_not_written_out_again_and_again(capped, make, expected):
    assert_gives(capped("run", make(), "--backend", "tcc"), expected)


def test_a_chain_of_large_products_is_stored_and_not_nested(capped):
    products = each(20, "t{m}[i, j] = sum[k](t{n}[i, k] * t{n}[k, j])\n")
    result = capped("explain", f"in x: f32[5000]; out y; t0[i, j] = x[i] * x[j]\n{products}y = sum[i, j](t20[i, j])")
    assert result.returncode == 0
    assert "t10: f32[5000, 5000] is local" in result.stdout


@pytest.mark.parametrize("count", [3000, pytest.param(100_000, marks=pytest.mark.slow)])
@pytest.mark.parametrize("step", ["t{m}[i] = t{n}[i] + 1", "t{m}[i < 8] = t{n}[7 - i] + 1"])
def test_a_program_may_have_very_many_statements(capped, step, count):
    result = capped("run", chain(count, step), "--backend", "tcc", limits={resource.RLIMIT_AS: 8192 * MIB})
    assert_gives(result, f"y: i64 = {3 + count}")


def test_einsum_takes_64_operands_and_refuses_more(sandbox):
    script = """
        import numpy, arrayjit
        def product(count):
            return arrayjit.einsum(",".join("i" * count), *[numpy.ones(3)] * count)
        print(float(product(64)))
        try:
            product(100_000)
        except Exception as error:
            print(error)
        """
    result = sandbox.python(script, limits={resource.RLIMIT_CPU: 60})
    assert result.stdout.startswith("3.0\neinsum:1:129: error: there may be up to 64 operands\n"), result.stderr
    assert len(result.stdout) < 1000


def npy_header(shape):
    text = str({"descr": "|u1", "fortran_order": False, "shape": shape}).encode()
    return b"\x93NUMPY\x02\x00" + struct.pack("<I", len(text)) + text


def safetensors(shape, end):
    text = json.dumps({"x": {"dtype": "U8", "shape": shape, "data_offsets": [0, end]}}).encode()
    return struct.pack("<Q", len(text)) + text


@cases(
    {
        "npy shape": (lambda: ("npy", npy_header((2**60,))), "is cut short"),
        "npy axes": (lambda: ("npy", npy_header((1,) * 100_000)), "up to 64 axes"),
        "npy header": (lambda: ("npy", b"\x93NUMPY\x02\x00\xff\xff\xff\xff{"), "cut short within its header"),
        "tensor shape": (lambda: ("safetensors", safetensors([2**60], 2**60)), "is cut short"),
        "tensor axes": (lambda: ("safetensors", safetensors([1] * 100_000, 1)), "up to 64 axes"),
        "tensor nesting": (lambda: ("safetensors", struct.pack("<Q", MIB) + b"[" * MIB), "not valid JSON"),
        "long cell": (lambda: ("csv", b"1\n" + b"9" * MIB), "line 2, column 1: '999"),
        "long exponent": (lambda: ("csv", b"1.000e" + b"0" * MIB + b";1"), "is ambiguous"),
        "open quote": (lambda: ("csv", b'1\n"' + b"2\n" * MIB), "a quote is never closed"),
        "many headings": (lambda: ("csv", b"title\n" * 50_000 + b"1\nx"), "skipped 50000 lines in all"),
    }
)
def test_a_file_of_absurd_proportions_is_refused(sandbox, capped, make, expected):
    extension, content = make()
    (sandbox.path / f"x.{extension}").write_bytes(content)
    assert_refused(capped("run", SUM, f"x=x.{extension}"), expected)


def test_a_header_past_the_limit_of_safetensors_is_not_parsed(sandbox, capped):
    with (sandbox.path / "x.safetensors").open("wb") as file:
        file.write(struct.pack("<Q", 100_000_001))
        file.truncate(8 + 100_000_001)
    assert_refused(capped("run", SUM, "x=x.safetensors"), "may have up to 100000000")


def test_an_npz_that_inflates_to_more_than_memory_is_refused(sandbox, capped):
    with (
        zipfile.ZipFile(sandbox.path / "x.npz", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("x.npy", "w") as member,
    ):
        member.write(npy_header((256 * MIB,)))
        for _ in range(256):
            member.write(bytes(MIB))
    result = capped("run", SUM, "x=x.npz", limits={resource.RLIMIT_AS: 256 * MIB})
    assert_refused(result, "x.npz: array 'x': out of memory")


def test_a_table_may_be_one_very_long_line(sandbox, capped):
    (sandbox.path / "x.csv").write_text("1," * 299_999 + "1")
    assert_gives(capped("run", SUM, "x=x.csv", "--backend", "tcc"), "y: i64 = 300000")
