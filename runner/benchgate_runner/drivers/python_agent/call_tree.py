"""Records what each thread spends in each stack of functions, with Python's hooks for tracing and profiling."""

from __future__ import annotations

import math
import sys
import time
from collections.abc import Callable, Iterator
from types import CodeType, FrameType
from typing import Any

Hook = Callable[[FrameType, str, Any], Any]


class Node:
    """A function, as reached by one stack. One that calls itself stays in its node."""

    __slots__ = ("calls", "children", "cost", "function")

    def __init__(self, function: CodeType | str) -> None:
        self.function = function  # its code, or the name of one that is built in
        self.children: dict[object, Node] = {}
        self.cost: float = 0
        self.calls = 0

    def enter(self, key: object, function: CodeType | str) -> Node:
        node = self if function is self.function else self.children.get(key)
        if node is None:
            node = self.children[key] = Node(function)
        node.calls += 1
        return node


class CallTree:
    def __init__(self) -> None:
        self._root = Node("")
        self.deadline = math.inf  # at which a thread stops counting bytecodes

    def take(self) -> Iterator[tuple[tuple[CodeType | str, ...], float, int]]:
        """Yields each stack with its own cost and its calls, since the last time."""
        pending: list[tuple[Node, tuple[CodeType | str, ...]]] = [(self._root, ())]
        while pending:
            node, stack = pending.pop()
            if stack and (node.cost or node.calls):
                yield stack, node.cost, node.calls
            node.cost = node.calls = 0
            pending += [(each, (*stack, each.function)) for each in list(node.children.values())]

    def clocked(self, clock: Callable[[], float]) -> Hook:
        """Returns one thread's hook for `sys.setprofile`, which charges what the clock advances outside the hook."""
        stack, last = [self._root], clock()

        def hook(frame: FrameType, event: str, function: Any) -> None:
            nonlocal last
            spent = clock() - last
            stack[-1].cost += spent
            if event == "call":
                code = frame.f_code
                stack.append(stack[-1].enter(id(code), code))
            elif event == "c_call":
                name, module = function.__qualname__, getattr(function, "__module__", None)
                name = f"{module}.{name}" if module else name
                stack.append(stack[-1].enter(name, name))
            elif len(stack) > 1:
                stack.pop()
            last = clock()

        return hook

    def counting(self) -> Hook:
        """Returns one thread's hook for `sys.settrace`, which charges each bytecode."""
        stack = [self._root]

        def hook(frame: FrameType, _event: str, _value: object) -> Hook:
            frame.f_trace = step  # Python 3.13 ignores the next line in a frame that has no hook yet
            frame.f_trace_opcodes, frame.f_trace_lines = True, False
            code = frame.f_code
            stack.append(stack[-1].enter(id(code), code))
            return step

        def step(_frame: FrameType, event: str, _value: object) -> Hook:
            if event == "opcode":
                node = stack[-1]
                node.cost += 1
                if not node.cost % 1024 and time.perf_counter() > self.deadline:
                    sys.settrace(None)
            elif event == "return" and len(stack) > 1:
                stack.pop()
            return step

        sys._getframe().f_trace_opcodes = True  # Python 3.12 must see this before the hook is set
        return hook
