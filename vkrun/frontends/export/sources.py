"""Copying the files that a shader case names, so that it no longer depends on where they were."""

import os
import sys
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from vkrun.frontends.cases.neighbours import importing_from
from vkrun.frontends.cases.shader_setup import Hook, ShaderSetup
from vkrun.host.files import write_atomically
from vkrun.spirv.source import Source, read


def copy_sources(setup: ShaderSetup, folder: Path) -> ShaderSetup:
    """The same setup, on copies in the folder. They keep their places relative to each other."""
    sources = [step.source for step in setup.steps]
    hooks = [*setup.pack.values(), *setup.unpack.values(), *filter(None, [setup.reference])]
    files = [path for each in sources for path in _shader_files(each)]
    files += _python_files(each for each in hooks if not each.pickled)
    folders = [path.parent for path in files] + [path for each in sources for path in each.include_dirs]
    root = os.path.commonpath(map(_plain, folders))

    def copy_of(path: Path) -> Path:
        return folder / _plain(path).relative_to(root)

    for path, content in {copy_of(path): read(path) for path in files}.items():
        write_atomically(path, content)
    for path in (path for each in sources for path in each.include_dirs):
        if not copy_of(path).is_dir():  # it must exist, and archives drop an empty folder
            write_atomically(copy_of(path) / ".keep", b"")

    def source(each: Source) -> Source:
        return replace(each, file=copy_of(each.file), include_dirs=tuple(map(copy_of, each.include_dirs)))

    def hook(each: Hook) -> Hook:
        if not each.pickled:
            return replace(each, file=copy_of(each.file))
        file = folder / f"pickled_{hooks.index(each)}.py"  # a program gave the function itself
        write_atomically(file, f"import pickle\n\nfunction = pickle.loads({each.pickled!r})\n")
        return Hook(file, "function")

    return replace(
        setup,
        steps=tuple(replace(step, source=source(step.source)) for step in setup.steps),
        pack={name: hook(each) for name, each in setup.pack.items()},
        unpack={name: hook(each) for name, each in setup.unpack.items()},
        reference=setup.reference and hook(setup.reference),
    )


def _plain(path: Path) -> Path:
    """Absolute and with no "..", but with its links, since an #include goes by the names."""
    return Path(os.path.normpath(path.absolute()))


def _shader_files(source: Source) -> list[Path]:
    return [source.file] if source.file.suffix.lower() == ".spv" else source.named_files()


def _python_files(hooks: Iterable[Hook]) -> Iterator[Path]:
    """With the modules that they have imported from beside them."""
    for hook in hooks:
        yield hook.file
        outer = dict(sys.modules)
        with importing_from(hook.file.parent):
            own = [module for name, module in sys.modules.items() if outer.get(name) is not module]
        yield from (Path(file) for module in own if (file := getattr(module, "__file__", None)))
