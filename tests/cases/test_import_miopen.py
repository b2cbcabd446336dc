import pytest

from vkrun.frontends.cases.load import load_cases
from vkrun.ir.plan import Spec
from vkrun.ir.window import Axis

SHORT = "conv -n 2 -c 8 -H 9 -W 10 -k 6 -y 3 -x 2 -p 1 -q 0 -u 2 -v 1 -l 1 -j 3 -m conv -g 2 -F 1 -t 1"
LONG = (
    "conv --batchsize 2 --in_channels 8 --in_h 9 --in_w 10 --out_channels 6 --fil_h 3 --fil_w=2 --pad_h 1 "
    "--conv_stride_h 2 --dilation_w 3 --group_count 2 --forw 1 --verify 0 --gpualloc 1"
)


@pytest.fixture
def run_import(command, tmp_path):
    def run(text, encoding="utf-8", flags=()):
        (tmp_path / "log.txt").write_text(text, encoding=encoding)
        result = command("import", tmp_path / "log.txt", "-o", tmp_path / "out.yaml", *flags)
        return result, load_cases([tmp_path / "out.yaml"]) if result.exit_code == 0 else []

    return run


@pytest.mark.parametrize(
    "text",
    [
        SHORT,
        f"./bin/MIOpenDriver {LONG}",
        f"noise\nMIOpen(HIP): Command [LogCmdConvolution] ./bin/MIOpenDriver {SHORT}\r\nmore noise",
        f"MIOpenDriver {SHORT} --spatial_dim 2 --in_d 1 --fil_d 1 --conv_stride_d 0 --dilation_d 0 -# 0",
        f"# MIOpenDriver conv -n 7\nMIOpenDriver {SHORT} # the stem",
        f"MIOpenDriver {SHORT.replace(' -k', ' BREAK -k')} 2>&1 | tee log".replace("BREAK", "\\\n"),
        f"run `MIOpenDriver {SHORT}`, and see",
        f"MIOpenDriver {SHORT} -z same",  # which the driver ignores under dilation
        f"MIOpenDriver {SHORT}; echo done",
        f"\x1b[32mMIOpenDriver {SHORT}\x1b[0m",
        f"MIOpenDriver {SHORT}\nMIOpenDriver {LONG}",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_spellings_of_one_conv(run_import, text, encoding):
    result, (case,) = run_import(text, encoding)
    assert "left out: 0" in result.stdout
    assert case.problem.inputs == {"x": Spec((2, 8, 9, 10), "float32"), "w": Spec((6, 4, 3, 2), "float32")}
    assert case.problem.window.axes == (Axis(9, 3, 2, 1, 1, 1, 5), Axis(10, 2, 1, 3, 0, 0, 7))
    assert (case.problem.groups, case.problem.weight_layout) == (2, "oihw")


def test_3d_channels_last(run_import):
    _, (case,) = run_import(
        "MIOpenDriver convfp16 -_ 3 -n 1 -c 4 '-!' 11 -H 8 -W 7 -k 5 -@ 2 -y 3 -x 1 -# 3 -$ 1 -^ 2 -b 1 -F 1 "
        "-I NDHWC -f NDHWC -O NDHWC"
    )
    assert case.problem.window.axes[0] == Axis(11, 2, 3, 2, 1, 1, 4)
    assert case.problem.inputs["w"].shape == (5, 2, 3, 1, 4) and "bias" in case.inputs
    assert case.problem.outputs["y"] == Spec((1, 4, 6, 7, 5), "float16")


def test_the_drivers_defaults_int8_and_same_padding(run_import):
    _, (case,) = run_import("MIOpenDriver convint8 -z same -b 1")
    assert case.problem.outputs["y"] == Spec((100, 32, 32, 32), "int32")


def shapes(case):
    return {name: spec.shape for name, spec in {**case.problem.inputs, **case.problem.outputs}.items()}


@pytest.mark.parametrize(
    ("flags", "size"),
    [
        ("-u 2 -v 2 -z same", 3),
        ("-y 4 -x 4 -z same", 7),
        ("-p 2 -q 2 -z valid", 6),
        ("-p 2 -q 2 -l 2 -j 2 -z valid", 8),
    ],
)
def test_the_drivers_own_padding_modes(run_import, flags, size):
    _, (case,) = run_import(f"conv -n 1 -H 8 -W 8 -F 1 {flags}")
    assert shapes(case)["y"] == (1, 32, size, size)


def test_the_filters_layout_does_not_follow_the_inputs(run_import):
    _, (case,) = run_import("conv -c 5 -F 1 -I NHWC -O NHWC", flags=["--batch", 2, "--name", "net"])
    assert (case.id, shapes(case)) == (
        "net.line-1",
        {"x": (2, 32, 32, 5), "w": (32, 5, 3, 3), "y": (2, 30, 30, 32)},
    )


X, W, Y = (2, 12, 10, 4), (6, 3, 3, 2), (2, 6, 5, 6)
BACKWARD = "-n 2 -p 1 -q 1 -u 2 -v 2 -g 2 -I NHWC -O NHWC -f NHWC"


def test_backward_passes_in_bfloat16(run_import):
    _, cases = run_import(f"convbfp16 {BACKWARD} -c 4 -k 6 -H 12 -W 10")
    assert [(case.id, case.op, shapes(case)) for case in cases] == [
        ("log.line-1", "conv", {"x": X, "w": W, "y": Y}),
        ("log.line-1.input-grad", "conv_input_grad", {"dy": Y, "w": W, "dx": X}),
        ("log.line-1.weight-grad", "conv_weight_grad", {"x": X, "dy": Y, "dw": W}),
    ]
    assert {source.spec.dtype for case in cases for source in case.inputs.values()} == {"bfloat16"}
    assert [case.op for case in run_import("conv -F 4\nconv -F 2")[1]] == [
        "conv_weight_grad",
        "conv_input_grad",
    ]


def test_a_transposed_conv_and_its_gradients(run_import):
    _, cases = run_import(f"conv {BACKWARD} -c 6 -k 4 -H 6 -W 5 -m trans -Y 1 -X 1")
    assert [(case.op, shapes(case)) for case in cases] == [
        ("conv_transpose", {"x": Y, "w": W, "y": X}),
        ("conv", {"x": X, "w": W, "y": Y}),
        ("conv_weight_grad", {"x": X, "dy": Y, "dw": W}),
    ]


@pytest.mark.parametrize(
    ("flags", "op", "x", "y"),
    [
        ("-M 0 -n 2 -c 16 -H 13 -W 9 -y 3 -x 3 -v 2 -u 1 -m max", "max_pool", (2, 16, 13, 9), (2, 16, 6, 7)),
        ("--input 2x3x1x7 -y 1 -x 2 -m avg", "avg_pool", (2, 3, 1, 7), (2, 3, 1, 6)),
        ("-W 2x3x5x7,NHWC -p 1", "max_pool", (2, 5, 7, 3), (2, 5, 5, 3)),
        ("--input 2x3x5x7,105x35x7x1", "max_pool", (2, 3, 5, 7), (2, 3, 3, 5)),
        ("--input 2x3x5x7,105x1x21x3", "max_pool", (2, 5, 7, 3), (2, 3, 5, 3)),
        ("--input 1x2x6x5x4 -Z 2 -s 2 -o 1", "max_pool", (1, 2, 6, 5, 4), (1, 2, 4, 3, 2)),
        ("-d 3 -n 1 -c 2 -D 6 -H 5 -W 4", "max_pool", (1, 2, 6, 5, 4), (1, 2, 4, 3, 2)),
        ("--input 1x1x8x7 -u 2 -v 2 -z same", "max_pool", (1, 1, 8, 7), (1, 1, 4, 4)),
        ("--input 1x1x2x2", "max_pool", (1, 1, 2, 2), (1, 1, 1, 1)),
    ],
)
def test_pool_lines(run_import, flags, op, x, y):
    _, (case,) = run_import(f"MIOpenDriver poolfp16 {flags} -F 1 -t 1")
    assert (case.op, shapes(case), case.inputs["x"].spec.dtype) == (op, {"x": x, "y": y}, "float16")


def test_pool_lines_with_a_backward_pass(run_import):
    _, cases = run_import("pool -M 1 -m max\npool -m avg_in -p 1")
    assert [case.op for case in cases] == [
        "max_pool_with_argmax",
        "max_pool_grad",
        "avg_pool",
        "avg_pool_grad",
    ]
    assert (cases[1].attrs["index"], cases[3].attrs["count_padding"]) == ("pytorch", True)


def test_what_is_left_out_is_summed_up_by_reason(run_import):
    lines = [SHORT, *(f"conv -g {groups}" for groups in range(2, 1002)), "MIOpenDriver bnorm", SHORT]
    first, second, total = run_import("\n".join(lines))[0].stdout.splitlines()
    assert first.startswith("left out 1,000 lines (2, 3, 4, 5, 6, 7, ...): 2 groups do not divide")
    assert second.startswith("left out line 1002: the command 'bnorm'")
    assert total.endswith("cases: 1, repeated layers: 1, left out: 1001")


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("convfp8 -n 1", "'convfp8' is not one of"),
        ("bnorm -n 1", "'bnorm' is not one of"),
        ("convint8 -F 2", "no backward pass"),
        ("convfp16 --in_cast_type fp8", "a type or a layout that vkrun lacks"),
        ("conv -Z 1 -L 4", "a type or a layout that vkrun lacks"),
        ("conv -I NHWC", "each is channels first unless given"),
        ("pool --input 2x3x4x4,96x32x8x1", "not those of a dense tensor"),
        ("pool --input 2x3x4", "4 or 5 sizes"),
        ("pool --input 2x3x4x4 -O 2x3x1x1", "describes its output"),
        ("pool -m min", "max or avg or avg_in"),
        ("pool -u 0", "at least 1"),
        ("conv -r 1", "pads with zero"),
        ("conv -I NHWC -O NCHW", "differ"),
        ("conv -I CHWN", "must be NCHW or NHWC"),
        ("conv -u 0", "stride must be at least 1"),
        ("conv -g 2", "2 groups do not divide"),
        ("conv -n two", "not 'two'"),
        ("conv -n -c 3", "-n has no value"),
        ("conv --batchsiz 1", "did you mean '--batchsize'?"),
    ],
)
def test_lines_that_are_left_out(run_import, line, reason):
    result, cases = run_import(f"MIOpenDriver {SHORT}\nMIOpenDriver {line}")
    assert len(cases) == 1
    assert result.stdout.startswith("left out line 2: ") and reason in result.stdout


@pytest.mark.parametrize("text", ["", "hello", "MIOpenDriver conv -F 8"])
def test_no_case_leaves_the_output_alone(run_import, tmp_path, text):
    (tmp_path / "out.yaml").write_text("mine")
    result, _ = run_import(text)
    assert (result.exit_code, (tmp_path / "out.yaml").read_text()) == (2, "mine")


def test_the_source_is_never_overwritten(command, tmp_path):
    (log := tmp_path / "log.txt").write_text(SHORT)
    assert (command("import", log, "-o", log).exit_code, log.read_text()) == (2, SHORT)


def test_a_line_of_miopens_tests_is_counted(run_import):
    test = "./bin/test_conv2d --float --cmode conv --input 1, 8, 9, 9 --weights 4, 8, 3, 3"
    result, (_,) = run_import(f"{test}\nMIOpenDriver {SHORT}")
    assert "left out: 1" in result.stdout and "test_conv2d" in result.output


@pytest.mark.parametrize(("prefix", "channels"), [("", 6), ("MIOpen(HIP): Command [LogCmdConvolution] ", 12)])
def test_the_filters_of_a_grouped_transposed_conv(run_import, prefix, channels):
    _, (case,) = run_import(f"{prefix}./bin/MIOpenDriver {SHORT.replace('-m conv', '-m trans')}")
    assert case.problem.inputs["w"].shape == (8, channels // 2, 3, 2)
    assert case.problem.outputs["y"].shape[1] == channels
