"""What a function's own code says, without its comments, docstring, layout or place."""

import ast
import dis
import linecache
import warnings
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from types import CodeType

_READS = ("LOAD_GLOBAL", "LOAD_NAME", "LOAD_DEREF")
_ATTRIBUTES = ("LOAD_ATTR", "LOAD_METHOD")
_PADDING = ("NOP", "EXTENDED_ARG")


def statements(code: CodeType) -> str:
    """Return its source in a standard form, which outlasts an upgrade of Python, or else its bytecode.

    The source is used only if it compiles to this very code. It may have been edited since it was imported.
    """
    linecache.checkcache(code.co_filename)
    bytecode = _bytecode(code)
    return _bodies("".join(linecache.getlines(code.co_filename))).get(bytecode, bytecode)


def names_read(code: CodeType) -> list[tuple[str, ...]]:
    """List the outer names that it reads, each with the attributes that follow: ("helper", "make")."""
    chains: list[list[str]] = []
    for each in _nested(code):
        chain: list[str] = []
        for step in dis.get_instructions(each):
            if step.opname in _READS:
                chains.append(chain := [step.argval])
            elif step.opname in _ATTRIBUTES:
                chain.append(step.argval)
            elif step.opname not in _PADDING:
                chain = []
    return sorted(set(map(tuple, chains)))


def modules_imported(code: CodeType) -> list[str]:
    """List the modules that it imports as it runs."""
    steps = (step for each in _nested(code) for step in dis.get_instructions(each))
    return sorted({step.argval for step in steps if step.opname == "IMPORT_NAME"})


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def _bytecode(code: CodeType) -> str:
    steps = []
    for step in dis.get_instructions(code):
        value = code.co_consts[step.arg or 0] if step.opcode in dis.hasconst else step.argval
        if isinstance(value, CodeType):
            value = _bytecode(value)
        elif isinstance(value, frozenset):
            value = sorted(map(repr, value))
        if step.opname not in _PADDING:
            steps.append((step.opname, value))
    return repr([code.co_qualname, code.co_varnames, code.co_exceptiontable, steps])


@lru_cache(maxsize=64)
def _bodies(source: str) -> dict[str, str]:
    """Return the body of each function in a file, by its bytecode."""
    try:
        with warnings.catch_warnings(action="ignore"):
            tree, module = ast.parse(source), compile(source, "", "exec", dont_inherit=True)
    except SyntaxError:
        return {}
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef | ast.ClassDef) and ast.get_docstring(node) is not None:
            del node.body[0]
    bodies: dict[tuple[int, str], str] = defaultdict(str)
    for node in ast.walk(tree):
        if isinstance(node, ast.Lambda):
            bodies[node.lineno, "<lambda>"] += ast.unparse(node)
        elif isinstance(node, ast.FunctionDef):
            line = node.decorator_list[0].lineno if node.decorator_list else node.lineno
            bodies[line, node.name] = "\n".join(map(ast.unparse, node.body))
    places = {_bytecode(code): (code.co_firstlineno, code.co_name) for code in _nested(module)}
    return {bytecode: bodies[place] for bytecode, place in places.items() if place in bodies}
