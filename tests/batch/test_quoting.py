import pytest

from vkrun.batch.quoting import command_line


@pytest.mark.parametrize(
    ("word", "posix", "windows"),
    [
        ("--seed", "--seed", "--seed"),
        ("120.0", "120.0", "120.0"),
        ("1kb", "1kb", '"1kb"'),
        ("conv[T=float16,K=3]", "'conv[T=float16,K=3]'", '"conv[T=float16,K=3]"'),
        ("a,b", "a,b", '"a,b"'),
        (r"cases\conv.yaml", r"'cases\conv.yaml'", r"cases\conv.yaml"),
        (r"C:\My Cases\it's.yaml", r"""'C:\My Cases\it'"'"'s.yaml'""", r'''"C:\My Cases\it's.yaml"'''),
        ('$(x) `"', "'$(x) `\"'", '"`$(x) ```""'),
        ("a\x1b\n", r"$'a\x1b\x0a'", '"a$([char]27)$([char]10)"'),
    ],
)
def test_a_word_is_quoted_for_the_shell_of_the_system(word, posix, windows):
    assert command_line(["vkrun", word], "linux") == f"vkrun {posix}"
    assert command_line(["vkrun", word], "win32") == f"vkrun {windows}"
