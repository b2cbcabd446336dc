import pytest

from vkrun.cases.load import load_cases
from vkrun.core.plan import Spec
from vkrun.core.window import Axis

SHORT = "conv -n 2 -c 8 -H 9 -W 10 -k 6 -y 3 -x 2 -p 1 -q 0 -u 2 -v 1 -l 1 -j 3 -m conv -g 2 -F 1 -t 1"
LONG = (
    "conv --batchsize 2 --in_channels 8 --in_h 9 --in_w 10 --out_channels 6 --fil_h 3 --fil_w=2 --pad_h 1 "
    "--conv_stride_h 2 --dilation_w 3 --group_count 2 --forw 0 --verify 0"
)


@pytest.fixture
def run_import(command, tmp_path):
    def run(text, encoding="utf-8"):
        (tmp_path / "log.txt").write_text(text, encoding=encoding)
        result = command("import", tmp_path / "log.txt", "-o", tmp_path / "out.yaml")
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
        "MIOpenDriver convfp16 -_ 3 -n 1 -c 4 '-!' 11 -H 8 -W 7 -k 5 -@ 2 -y 3 -x 1 -# 3 -$ 1 -^ 2 -b 1 "
        "-I NDHWC -f NDHWC -O NDHWC"
    )
    assert case.problem.window.axes[0] == Axis(11, 2, 3, 2, 1, 1, 4)
    assert case.problem.inputs["w"].shape == (5, 2, 3, 1, 4) and "bias" in case.inputs
    assert case.problem.outputs["y"] == Spec((1, 4, 6, 7, 5), "float16")


def test_the_drivers_defaults_int8_and_same_padding(run_import):
    _, (case,) = run_import("MIOpenDriver convint8 -z same -b 1")
    assert case.problem.outputs["y"] == Spec((100, 32, 32, 32), "int32")


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("convbfp16 -n 1", "'convbfp16' is not one of"),
        ("bnorm -n 1", "'bnorm' is not one of"),
        ("conv -F 2", "backward pass"),
        ("conv -m trans", "transposed"),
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


@pytest.mark.parametrize("text", ["", "hello", "MIOpenDriver conv -F 4"])
def test_no_case_leaves_the_output_alone(run_import, tmp_path, text):
    (tmp_path / "out.yaml").write_text("mine")
    result, _ = run_import(text)
    assert (result.exit_code, (tmp_path / "out.yaml").read_text()) == (2, "mine")


def test_the_source_is_never_overwritten(command, tmp_path):
    (log := tmp_path / "log.txt").write_text(SHORT)
    assert (command("import", log, "-o", log).exit_code, log.read_text()) == (2, SHORT)
