"""The modules link their own copies of some of the runtime's code, but share its state."""

import functools
import re
import unittest

from builds import CPU, SOURCES, build, check
from support import BUILD, RUNTIME, Case, lighter

# The first holds the pointer to the runtime's state, and the second never changes its variable.
MAY_BE_COPIED = {"process.c.o", "status.c.o"}


@functools.lru_cache(None)
def forks():
    return build("forks", "-g", "-rdynamic", CPU, SOURCES / "module_forks.c")


class State(Case):
    def test_no_module_links_a_file_that_has_variables(self):
        owners = {}
        for member in check("readelf", "-SsW", BUILD / "liblighter_core.a").split("\nFile: ")[1:]:
            writable = re.findall(r"\[ *(\d+)\] \.t?(?:data|bss)(?!\.rel\.ro)", member)
            symbols = re.findall(r"(?m)^ +\d+: \w+ +\w+ (\w+) +(\w+) +\w+ +(\d+) (\S+)$", member)
            if any(kind in ("OBJECT", "TLS") and section in writable for kind, _, section, _ in symbols):
                owners.update({name: re.search(r"\((\S+)\)\n", member)[1] for _, scope, _, name in symbols if scope == "GLOBAL"})
        self.assertEqual(owners["lt_readers_count"], "readers.c.o")
        for module in ("check", "observe"):
            names = check("nm", "--defined-only", "--format=just-symbols", RUNTIME.with_name(f"lighter-{module}.so")).split()
            self.assertEqual({owners[name] for name in names if name in owners}, MAY_BE_COPIED, module)

    def test_a_fork_waits_for_the_checkers_walk_of_the_loaders_list(self):
        self.assert_result(lighter("check", "--", forks(), "walk"), 0, "", "lighter: 0 errors, 0 warnings\n")

    def test_a_childs_own_device_is_not_taken_for_its_parents(self):
        self.assert_result(lighter("check", "--", forks(), "fill"), 0, "", "lighter: 0 errors, 0 warnings\n")


if __name__ == "__main__":
    unittest.main()
