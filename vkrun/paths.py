"""Where vkrun's own files are, in a checkout and in a wheel."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
# A wheel carries glsl/ and configs/ inside the package; a checkout has them beside it.
_ROOT = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parent

GLSL = _ROOT / "glsl"
CONFIGS = _ROOT / "configs"
SUITE = CONFIGS / "suite"


def cache_folder() -> Path:
    """The user's cache folder for vkrun. It may not exist yet."""
    from platformdirs import user_cache_path

    return user_cache_path("vkrun", appauthor=False)
