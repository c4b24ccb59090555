"""Tells whether importing a Python module may change others, as by registering a hook or patching a function.

The suite imports all its files into one process. So such a module can reach a benchmark that never imports it.
"""

import ast
from collections.abc import Iterable

_PLAIN_DECORATORS = {
    *("property", "setter", "deleter", "staticmethod", "classmethod"),
    *("abstractmethod", "overload", "override"),
    *("dataclass", "cache", "lru_cache", "cached_property", "total_ordering", "contextmanager", "final"),
}


def acts_on_import(source: str) -> bool:
    try:
        return _any_acts(ast.parse(source).body)
    except (SyntaxError, ValueError):
        return True


def _any_acts(statements: Iterable[ast.AST]) -> bool:
    return any(map(_acts, statements))


def _acts(node: ast.AST) -> bool:
    match node:
        case ast.FunctionDef() | ast.AsyncFunctionDef():
            return not all(map(_is_plain, node.decorator_list))
        case ast.ClassDef():
            return not all(map(_is_plain, node.decorator_list)) or _any_acts(node.body)
        case ast.If(test=ast.Compare(left=ast.Name(id="__name__"), ops=[ast.Eq()])):
            return _any_acts(node.orelse)
        case ast.Expr():
            return not isinstance(node.value, ast.Constant)
        case ast.Attribute() | ast.Subscript() if not isinstance(node.ctx, ast.Load):
            return True
    return _any_acts(ast.iter_child_nodes(node))


def _is_plain(decorator: ast.expr) -> bool:
    words = ast.unparse(decorator.func if isinstance(decorator, ast.Call) else decorator).split(".")
    return words[0] == "pytest" or words[-1] in _PLAIN_DECORATORS
