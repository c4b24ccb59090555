"""A profile's functions are found in the sources, and count as edited only if their own code is."""

import pytest

from benchgate.client.git import Git
from benchgate.client.sources import Sources
from benchgate.model.profiles import Cost, Frame, Profile

PYTHON = """import functools

class Cart:
    @functools.cache
    def total(
        self,
    ):
        return 1

    def count(self):
        '''Items.'''
        # Items, not kinds.
        return 2 // 1  # Items
"""
GO = """package shop

func (c *Cart) Total() int {
\tadd := func() int {
\t\treturn 1
\t}
\treturn add()
}

func Count() int { return 2 } // Items
"""
CPP = """namespace shop {
int Total(int n);
template <class T>
int Total(const T& items)
{
  return 1;
}
int Count() { return Total(2); }
}
"""
FILES = {"shop/cart.py": PYTHON, "shop/cart.go": GO, "shop/cart.cc": CPP}


@pytest.fixture
def place(project):
    base = project.commit(files=FILES)
    edits = {
        name: "\n" + text.replace("return 1", "return 3").replace("Items", "Things")
        for name, text in FILES.items()
    }
    project.commit(files=edits)

    def place(*frame):
        profile = Profile(Cost.TIME, "s", {(Frame(*frame),): 1})
        [[found]] = Sources(Git(project.folder.resolve()), base).place(profile).stacks
        return found[1:]

    return place


def test_functions_get_their_file_and_first_line(place):
    expected = {
        ("Cart.total", "shop/cart.py", 5): ("shop/cart.py", 6, True, True),
        ("Cart.count", "/venv/site-packages/shop/cart.py", 11): ("shop/cart.py", 11, True, False),
        ("x.org/shop.(*Cart).Total.func1", "x.org/shop/cart.go", 6): ("shop/cart.go", 4, True, True),
        ("x.org/shop.Count", "shop/cart.go", 11): ("shop/cart.go", 11, True, False),
        ("int shop::Total<int>(int const&)", "shop/cart.cc", 7): ("shop/cart.cc", 5, True, True),
        ("shop::Count()", "", 0): ("shop/cart.cc", 9, True, False),
    }
    assert {frame: place(*frame) for frame in expected} == expected


def test_a_librarys_function_of_the_same_name_is_not_the_projects(place):
    assert place("Cart.total", "/usr/lib/other/cart.py", 5) == ("/usr/lib/other/cart.py", 5, False, False)
    assert place("std::Count()", "", 0) == ("", 0, False, False)


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("a.py", "SIZE: int = 10\nOTHER = 1\ndef uses(): return SIZE\ndef plain() -> int: return OTHER\n"),
        ("a.go", "const size int = 10\n\nfunc uses() int { return size }\nfunc plain() int { return 1 }\n"),
        ("a.cc", "const int kSize = 10;\n\nint uses() { return kSize; }\nint plain() { return 1; }\n"),
    ],
)
def test_a_changed_constant_edits_the_functions_that_name_it(project, file, text):
    base = project.commit(files={file: text})
    project.commit(files={file: text.replace("10", "20")})
    profile = Profile(Cost.TIME, "s", {(Frame("uses", file, 3), Frame("plain", file, 4)): 1})
    [stack] = Sources(Git(project.folder.resolve()), base).place(profile).stacks
    assert [each.in_diff for each in stack] == [True, False]
