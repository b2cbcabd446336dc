"""Where vkrun's own files are, in a checkout and in a wheel."""

from pathlib import Path

from vkrun.ir.errors import UsageError, unknown

PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries glsl/ and configs/ inside the package; a checkout has them beside it.
_ROOT = PACKAGE / "bundled" if (PACKAGE / "bundled").is_dir() else PACKAGE.parent

GLSL = _ROOT / "glsl"
CONFIGS = _ROOT / "configs"
SUITE = CONFIGS / "suite"
SETTINGS = Path("vkrun.toml")  # in the working directory
_BUNDLED = "bundled:"


def expand_bundled(path: Path) -> Path:
    """`bundled:smoke` is configs/smoke.yaml, and `bundled:bench` that folder. Any other path is itself."""
    text = path.as_posix()
    if not text.startswith(_BUNDLED) or path.exists():
        return path
    named = {_bundled_name(file): file for file in sorted(CONFIGS.rglob("*.yaml"))}
    named = {
        _bundled_name(file.parent): file.parent for file in named.values() if file.parent != CONFIGS
    } | named
    if (name := text.removesuffix(".yaml")) not in named:
        raise UsageError(unknown("bundled file or folder", text, named))
    return named[name]


def portable_name(file: Path) -> str:
    """How to name a file from here so that, where possible, the name also works on another machine."""
    file = file.absolute()
    if file.is_relative_to(CONFIGS) and file.suffix == ".yaml" and not CONFIGS.parent.samefile(Path.cwd()):
        return _bundled_name(file)
    text = str(file.relative_to(Path.cwd()) if file.is_relative_to(Path.cwd()) else file)
    return f"./{text}" if text.startswith("-") else text


def _bundled_name(path: Path) -> str:
    return _BUNDLED + path.relative_to(CONFIGS).as_posix().removesuffix(".yaml")


def cache_folder() -> Path:
    """The user's cache folder for vkrun. It may not exist yet."""
    from platformdirs import user_cache_path

    return user_cache_path("vkrun", appauthor=False)
