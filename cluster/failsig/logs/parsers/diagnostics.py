"""Compilers, linkers and linters: whatever reports a place in a source file."""

import re

from failsig.logs.findings import Finding, Kind
from failsig.logs.messages import bare, first_sentence
from failsig.logs.parsers.base import BLANK, Findings, Head, Lines, before, end_of_block, line_at, parser, until
from failsig.support.lazy_patterns import regex

_FILE = r"(?:file://|[A-Za-z]:)?[^\s:(\[\"'=,]{1,400}?\.[A-Za-z][\w+]{0,9}"
_PLACE = r"(?::\d+(?::\d+(?:-\d+)?)?|\(\d+(?:, ?\d+)*\) ?| (?=: error [A-Z]+\d))"
_JAVAC_DETAIL = regex(r"(?:\[ERROR\])?\s+(?:(?:symbol *|reason|missing type):|(?=class file (?:has|for) ))(.*)")
_NEXT_DIAGNOSTIC = regex(rf"\s*(?:\[\w+\] )?{_FILE}:\[?\d|\[INFO\]")
_NO_FAULT = regex(r"(?i)[\s:-]*(?:\[?(?:\w*warn(?:ing)?|note|info|remark|help)\b|(?:in|required|recursively) |\d+$)")
_ARROW = regex(rf"\s*(?:-->|┌─) ({_FILE})(:\d+:\d+)")
_NOT_DIFF = regex(r"(?![-+ \\]|@@|$|diff --git|index |(?:new|deleted) file mode|(?:old|new) mode)")
_NOT_A_TABLE = regex(r"(?!\s*[|│+├└])")
_HOOK_ID = regex(r"- hook id: (\S+)")
_FILE_HEADING = regex(rf"({_FILE})$")
_PROJECT_SUFFIX = regex(r" \[[^\[\]]+\.\w*proj\]$")
_LINT_TITLE = regex(r"\s+(?:Error|Warning|Advice) \(")


def _with_javac_detail(message: str, lines: Lines, index: int) -> tuple[str, int]:
    """javac names the missing symbol a few lines under "cannot find symbol"."""
    for position in range(index + 1, until(lines, index + 1, _NEXT_DIAGNOSTIC, reach=4)):
        if detail := _JAVAC_DETAIL.match(lines[position]):
            return f"{message.rstrip(';')}: {detail[1].strip()}", position + 1
    return message, index + 1


@parser("sourceplace error", rf"\s*+(?:\[(?:ERROR|error)\]|e:|ERROR:|❌) ++({_FILE})(?::\[\d+(?:,\d+)?\]|: ?\(?\d+).")
def levelled_diagnostic(lines: Lines, index: int, head: Head) -> Findings:
    """javac under Maven, scalac, kotlinc, Bazel and xcpretty put the level first."""
    message, end = _with_javac_detail(first_sentence([lines[index][head.start(1) :]]), lines, index)
    yield Finding(Kind.COMPILE, index, end, message, file=head[1])


@parser(
    "error",
    rf"\s*+(?:\[\w+\] +|\d+>)?({_FILE}){_PLACE}(?::| -) (?:[fF]atal |[sS]yntax |[pP]arse )?(?:error|Error|ERROR)\b(.*)",
)
def compiler_error(lines: Lines, index: int, head: Head) -> Findings:
    """gcc, clang, MSVC, javac, tsc, mypy, GHC and others."""
    message = _PROJECT_SUFFIX.sub("", lines[index][head.start(1) :])
    if re.fullmatch(r":?(?: \[.*\])?", head[2]):
        message = f"{message} {first_sentence(lines[index + 1 : index + 5])}"
    message, end = _with_javac_detail(message, lines, index)
    yield Finding(Kind.COMPILE, index, end, message, file=head[1])


@parser("error", r"\s*+(error(?:\[[\w-]+\])?: .*)")
def arrow_diagnostic(lines: Lines, index: int, head: Head) -> Findings:
    """rustc, and the tools that copy its layout."""
    if place := _ARROW.match(line_at(lines, index + 1)):
        end = until(lines, index + 1, BLANK)
        yield Finding(Kind.COMPILE, index, end, f"{place[1]}{place[2]}: {head[1]}", file=place[1])


@parser("sourceplace", _ARROW.pattern)
def arrow_lint(lines: Lines, index: int, head: Head) -> Findings:
    """Ruff's rule, by its code or its name, stands where rustc has the word "error"."""
    title = line_at(lines, index - 1)
    end = until(lines, index + 1, BLANK)
    if re.match(r"[A-Z]{1,5}\d{3,4} |[a-z][a-z-]+: ", title) and not _NO_FAULT.match(title):
        yield Finding(Kind.LINT, index - 1, end, f"{head[1]}{head[2]}: {title}", file=head[1])
    else:
        yield Finding(Kind.NOISE, index, end)


@parser("undefined multiple", r".{0,600}?\b((?:undefined reference to|undefined symbol:|multiple definition of) .*)")
def linker_error(lines: Lines, index: int, head: Head) -> Findings:
    if "Error: " not in lines[index]:
        yield Finding(Kind.COMPILE, index, index + 1, head[1])


@parser("cmake", r"\s*+CMake Error(?: at \S+ \(\w+\)| in \S+)?:(.*)")
def cmake_error(lines: Lines, index: int, head: Head) -> Findings:
    end = end_of_block(lines, index)
    paragraph = lines[index + 1 : min(until(lines, index + 1, BLANK), end, index + 4)]
    yield Finding(Kind.BUILD, index, end, " ".join(["CMake Error:", *" ".join([head[1], *paragraph]).split()]))


@parser(
    "sourceplace",
    rf"(?:Error: )?({_FILE})(?::\d+:\d+:?|:\d+(?= [A-Z].*\([\w/-]+\)$)|: ?\d+:(?= \[?[A-Z]{{1,5}}\d{{3}})) (.*)",
)
def lint_line(lines: Lines, index: int, head: Head) -> Findings:
    """flake8, Ruff, RuboCop, the Go compiler, golangci-lint and others."""
    if not _NO_FAULT.match(head[2]):
        yield Finding(Kind.LINT, index, index + 1, bare(lines[index]), file=head[1])


@parser("error crossmark", r"\s*+(\d+:\d+) ++(?:error|✖) ++(.*)")
def lint_table_row(lines: Lines, index: int, head: Head) -> Findings:
    """ESLint and Stylelint list problems under the file's name."""
    heading = before(lines, index, _FILE_HEADING, reach=100)
    file = heading[1] if heading else ""
    yield Finding(Kind.LINT, index, index + 1, f"{file}:{head[1]}: {' '.join(head[2].split())}".lstrip(":"), file=file)


@parser("lint", r">>> Lint for (\S+):")
def lintrunner_report(lines: Lines, index: int, head: Head) -> Findings:
    end = end_of_block(lines, index)
    title = next((line.strip() for line in lines[index + 1 : end] if _LINT_TITLE.match(line)), "")
    yield Finding(Kind.LINT, index, end, f"{head[0]} {title}".strip(), file=head[1])


@parser("diff reformat", rf"(?:Diff in|[wW]ould reformat:?) ({_FILE})(?: at line \d+:|:\d+:)?$")
def formatter_report(lines: Lines, index: int, head: Head) -> Findings:
    """rustfmt, Black and Ruff."""
    yield Finding(Kind.LINT, index, index + 1, lines[index][: head.end(1)], file=head[1])


@parser("crate", r"Crate: +(\S+)$")
def cargo_audit_advisory(lines: Lines, index: int, head: Head) -> Findings:
    end = until(lines, index, BLANK)
    fields = {name: value.strip() for name, _, value in (line.partition(":") for line in lines[index:end])}
    if "ID" in fields and "Warning" not in fields:
        yield Finding(
            Kind.LINT, index, end, f"{fields['ID']} in {head[1]}: {fields.get('Title', '')}", file=fields["ID"]
        )
    else:
        yield Finding(Kind.NOISE, index, end)


@parser("diff", r"diff --git a/(\S+) b/")
def changed_files(lines: Lines, index: int, head: Head) -> Findings:
    end = until(lines, index + 1, _NOT_DIFF, reach=5000)
    yield Finding(Kind.DIFF, index, end, f"Unexpected changes in {head[1]}")


@parser("line", r"In (\S+) line (\d+):$")
def shellcheck_report(lines: Lines, index: int, head: Head) -> Findings:
    if rule := re.search(r"SC\d{4}\b.*", line_at(lines, index + 2)):
        yield Finding(Kind.LINT, index, index + 3, f"{head[1]}:{head[2]}: {rule[0]}", file=head[1])


@parser("issues", r"(?:\[warn\] )?(Code style issues found) in ")
def prettier_report(lines: Lines, index: int, head: Head) -> Findings:
    file = line_at(lines, index - 1).removeprefix("[warn] ")
    yield Finding(Kind.LINT, index, index + 1, f"Prettier: {head[1]} in {file}", file=file)


@parser("modified", r"- files were modified by this hook")
def pre_commit_fix(lines: Lines, index: int, head: Head) -> Findings:
    if hook := before(lines, index, _HOOK_ID, reach=3):
        yield Finding(Kind.LINT, index, index + 1, f"pre-commit: files were modified by {hook[1]}")


@parser("error", r"\s*+[|│](?:[\w ]++[|│])*? *+Errors?(?: Type)? *+[|│]")
def error_table(lines: Lines, index: int, head: Head) -> Findings:
    """A table whose heading says that its rows are errors, as Dependabot's does."""
    end = until(lines, index + 1, _NOT_A_TABLE)
    for position in range(index + 2, end) if not re.search(r"\w", line_at(lines, index + 1)) else ():
        cells = [cell.strip() for cell in re.split("[|│]", lines[position])[1:-1]]
        if cells and re.search("[a-z]", cells[0]) and not any(cell.isdigit() for cell in cells):
            yield Finding(Kind.BUILD, position, end, ": ".join(filter(None, cells)))
