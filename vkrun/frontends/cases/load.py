"""Files and folders to cases. Every mistake is found here, before anything runs."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from pathlib import Path
from typing import Any

from vkrun.frontends.cases.build import build_case
from vkrun.frontends.cases.case import Case
from vkrun.frontends.cases.document import Document, read_document
from vkrun.frontends.cases.in_memory import as_written
from vkrun.frontends.cases.model import FileModel
from vkrun.frontends.cases.shader_setup import Hook
from vkrun.frontends.cases.sweep import (
    Product,
    combinations,
    count_cases,
    make_template,
    read_sweep,
    unused_variables,
    with_defaults,
)
from vkrun.frontends.cases.tensors import TensorReader
from vkrun.frontends.cases.validation import validate
from vkrun.frontends.cases.write import plain
from vkrun.host import paths as bundled
from vkrun.host.collector import collector_paused
from vkrun.ir.errors import Location, ProblemError, UsageError, unknown

CASE_LIMIT = 500_000  # in one file
SUFFIXES = (".yaml", ".yml")
_TENSORS = ("inputs", "expect", "outputs", "scratch")
_TEXT_KEYS = (
    *("name", "model", "tags", "expect_error", "shader.file", "shader.entry", "shader.include_dirs"),
    *(f"{tensors}.*.{key}" for tensors in _TENSORS for key in ("file", "key")),
)
_TEXT_PLACES = [f"{entries}.{key}" for entries in ("cases", "defaults") for key in _TEXT_KEYS]


def load_cases(sources: Sequence[Path | Mapping[str, Any]]) -> Sequence[Case]:
    """The cases of files, folders and dicts in order, or with none of these those of the bundled suite."""
    cases: dict[str, Case] = {}
    with collector_paused():
        for case in _all_cases(sources or [bundled.SUITE]):
            if (first := cases.setdefault(case.id, case)) is not case:
                place = f"{case.file}:{case.line}" if case.file else "the dict"
                earlier = f", first at {first.file}:{first.line}" if first.file else ""
                raise UsageError(f"{place}: duplicate case id {case.id!r}{earlier}")
    return list(cases.values())


def select(cases: Sequence[Case], keywords: Sequence[str] = (), tags: Sequence[str] = ()) -> Sequence[Case]:
    """The cases with one of the keywords in their id, and with one of the tags. To find none is an error.

    A keyword that is a whole id means that case alone.
    """
    whole = set(keywords).intersection(case.id for case in cases)
    parts = [keyword for keyword in keywords if keyword not in whole]
    chosen = [
        case
        for case in cases
        if (not keywords or case.id in whole or any(part in case.id for part in parts))
        and (not tags or any(tag in case.tags for tag in tags))
    ]
    if chosen:
        return chosen
    known_tags = sorted({tag for case in cases for tag in case.tags})
    hints = [f": {unknown('tag', tag, known_tags)}" for tag in tags if tag not in known_tags]
    wanted = " ".join([*(f"-k {keyword!r}" for keyword in keywords), *(f"--tag {tag!r}" for tag in tags)])
    raise UsageError(f"no case of {len(cases)} matches {wanted}{hints[0] if hints else ''}")


def case_from_document(document: Mapping[str, object], folder: Path = Path()) -> Case:
    """One unswept case from plain data, as `write_cases` would write it. A mistake is a ProblemError."""
    return build_case(plain(document), "", {}, TensorReader(folder), None, 0)


def _model_case(file: Path) -> Case:
    try:
        return build_case({"name": file.stem, "model": file.name}, "", {}, TensorReader(file.parent), file, 1)
    except ProblemError as error:
        raise UsageError(str(error)) from None


def _all_cases(sources: Sequence[Path | Mapping[str, Any]]) -> Iterator[Case]:
    seen, numbers = set(), count(1)
    for source in sources:
        if isinstance(source, Mapping):
            yield from _file_cases(_given(source, numbers))
            continue
        for file in _case_files(Path(source)):
            if file.resolve() not in seen:
                seen.add(file.resolve())
                is_model = file.suffix.lower() == ".onnx"
                yield from [_model_case(file)] if is_model else _file_cases(read_document(file, _TEXT_PLACES))


def _given(source: Mapping[str, Any], numbers: Iterator[int]) -> Document:
    """A whole file's keys, or one case. A case with no name gets a number."""
    functions: dict[str, Hook] = {}
    try:
        data = as_written(source, functions)
    except ProblemError as error:
        raise UsageError(f"the dict: {error}") from None
    data = data if "cases" in data else {"cases": [data]}
    for entry in data["cases"] if isinstance(data["cases"], list) else ():
        if isinstance(entry, dict):
            entry.setdefault("name", f"case-{next(numbers)}")
    return Document(None, data, None, functions)


def _case_files(path: Path) -> list[Path]:
    path = bundled.expand_bundled(path)
    if not path.is_dir():
        return [path]
    files = sorted(
        file
        for file in path.rglob("*")
        if file.suffix.lower() in SUFFIXES
        and not any(part.startswith(".") for part in file.relative_to(path).parts)
        and not file.is_dir()
    )
    if not files:
        raise UsageError(f"{path}: the folder has no case files ({' or '.join(SUFFIXES)})")
    return files


def _file_cases(document: Document) -> Iterator[Case]:
    written = _read_file(document)
    entries = [with_defaults(written.defaults or {}, entry) for entry in written.cases]
    sweeps, total = [], 0
    for number, entry in enumerate(entries):
        try:
            sweeps.append(read_sweep(entry.pop("sweep", None)))
            total += count_cases(sweeps[-1])
            if total > CASE_LIMIT:
                raise ProblemError(
                    f"the sweep takes the file past the limit of {CASE_LIMIT:,} cases", ("sweep",)
                )
        except ProblemError as error:
            raise _located(error, document, number, entry) from None
    for number, (entry, sweep) in enumerate(zip(entries, sweeps, strict=True)):
        yield from _entry_cases(document, number, entry, sweep)


def _read_file(document: Document) -> FileModel:
    if document.data is None:
        raise UsageError(f"{document.path}: the file is empty; it needs a list of cases under 'cases'")
    try:
        if not isinstance(document.data, dict):
            raise ProblemError("a case file is a map, with a list of cases under the key 'cases'")
        written = validate(FileModel, document.data)
        if not written.cases:
            raise ProblemError("the list of cases is empty", ("cases",))
    except ProblemError as error:
        raise UsageError(f"{document.place(document.find(error.where)[1])}: {error}") from None
    return written


def _entry_cases(
    document: Document, number: int, entry: dict[str, Any], sweep: list[Product]
) -> Iterator[Case]:
    reader = TensorReader(document.path.parent if document.path else Path(), document.functions)
    _, line = document.find(("cases", number))
    # A name is text as it stands, whatever signs are in it.
    name = entry.get("name")
    escaped = {**entry, "name": name.replace("$", "$$")} if isinstance(name, str) else entry
    suffix = ""
    try:
        for product in sweep:
            suffix = ""
            template = make_template(escaped, product)
            warnings = unused_variables(product, template)
            for suffix, variables in combinations(product):
                filled = template.fill_in(variables)
                yield build_case(filled, suffix, variables, reader, document.path, line, warnings)
    except ProblemError as error:
        raise _located(error, document, number, entry, suffix) from None


def _located(
    error: ProblemError, document: Document, number: int, entry: Mapping[str, Any], suffix: str = ""
) -> UsageError:
    """Name the line of the culprit, which may have come from the defaults."""
    case: Location = ("cases", number)
    own_depth, own_line = document.find((*case, *error.where))
    default_depth, default_line = document.find(("defaults", *error.where))
    line = default_line if default_depth - 1 > own_depth - len(case) else own_line
    subject = repr(f"{entry['name']}{suffix}") if entry.get("name") else f"number {number + 1}"
    return UsageError(f"{document.place(line)}: case {subject}: {error}")
