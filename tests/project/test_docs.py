"""The docs against the product: their commands run as written, and their links lead somewhere."""

import os
import re
import shlex
import shutil
import subprocess
import unittest

from gpu_support import in_parallel
from support import BUILD, ENDLESS_STDIN, TESTS, Case, run

ROOT = TESTS.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
TUTORIAL = ROOT / "docs/getting-started.md"
# These build, install or test the project, which the rest of CI does, or need another processor.
OF_THE_PROJECT = re.compile(r"^(sudo |make\b|cmake |ctest |module |git |scripts/|tests/)|aarch64-unknown", re.M)
NEEDED = ("clang-22", "flang-22", "mpirun", "mpicc", "gdb")
FORTRAN = "program app\n  !$omp target\n  !$omp end target\nend program\n"


def anchors(page):
    return {re.sub(r"[^\w\- ]", "", title).lower().replace(" ", "-") for title in re.findall(r"^#+ (.*)", page.read_text(), re.M)}


def code_blocks(page):
    """Pairs of a language and a text."""
    return re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.M | re.S)


def without_times(text):
    """Its lines, less what changes from run to run. Counts and sizes stay."""
    timed = re.compile(r"[\d.]+ ([num]?s\b|\w+/s)|\d+%")
    return [" ".join(timed.sub("TIME", line).split()) for line in text.splitlines()]


class Docs(Case):
    def test_the_settings_page_is_the_tables(self):
        self.assertEqual((ROOT / "docs/settings.md").read_text(), run(BUILD / "tests/project/settings_page").stdout,
                         "build the target settings-doc")

    def test_links_lead_somewhere_and_the_readme_lists_every_page(self):
        for page in PAGES:
            for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
                with self.subTest(page=page.name, link=f"{path}#{anchor}"):
                    target = page.parent / path if path else page
                    self.assertTrue(target.exists())
                    self.assertTrue(not anchor or anchor in anchors(target))
        readme = PAGES[0].read_text()
        self.assertEqual([page.name for page in PAGES[1:] if f"({page.relative_to(ROOT)}" not in readme], [])

    def checkout(self):
        folder = self.scratch()
        (folder / "build").symlink_to(BUILD)
        (folder / "examples").symlink_to(ROOT / "examples")
        return folder

    def shell(self, script, folder, **variables):
        # The machine's own libomp may be another version's.
        for name, choice in (("clang-22", "22"), ("flang-22", "flang")):
            script = f'{name}() {{ {shlex.quote(str(ROOT / "scripts/offload-cc"))} {choice} "$@"; }}\n{script}'
        return run("bash", "-e", "-c", script, cwd=folder, env={**os.environ, **variables},
                   stdin=ENDLESS_STDIN if "mpirun" in script else subprocess.DEVNULL)

    def test_getting_started_goes_as_told(self):
        """Makes the page's edits, runs its commands, and looks for each line of output that it shows."""
        if not shutil.which("clang-22"):
            self.skipTest("missing: ['clang-22']")
        folder, exports, printed, compared = self.checkout(), "", [], 0
        source = folder / "rod.c"
        for language, text in code_blocks(TUTORIAL):
            if language == "c":
                self.assertIn(text, (ROOT / "examples/rod.c").read_text())
            elif language == "diff":
                old, new = ("".join(line[1:] for line in text.splitlines(True) if line[0] != other) for other in "+-")
                self.assertEqual(source.read_text().count(old), 1, old)
                source.write_text(source.read_text().replace(old, new))
            elif text.startswith("export "):
                exports += text
            elif language == "sh":
                done = self.shell(f"exec 2>&1\n{exports}{text}", folder)
                self.assertEqual(done.returncode, 0, done.stdout)
                self.assertNotIn("lighter: warning", done.stdout)
                printed = without_times(done.stdout)
            else:
                self.assertEqual([line for line in without_times(text) if line not in (*printed, "...")], [], printed)
                compared += 1
        self.assertGreater(compared, 5)

    def run_block(self, block, app):
        folder = self.checkout()
        shutil.copy(TESTS / "fixtures/probe.c", folder / "app.c")
        for name, text in (("app", FORTRAN), ("main", FORTRAN), ("module", "module empty\nend module\n")):
            (folder / f"{name}.f90").write_text(text)
        for name in ("app", "mpi_app"):
            shutil.copy(app, folder / name)
        return self.shell(block, folder, PATH=f"{BUILD / 'bin'}:{os.environ['PATH']}",
                          LIBRARY_PATH=str(BUILD / "lib/lighter"), OMPI_MCA_rmaps_base_oversubscribe="1",
                          OMPI_ALLOW_RUN_AS_ROOT="1", OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1")

    def test_commands_run_as_written(self):
        if missing := [tool for tool in NEEDED if not shutil.which(tool)]:
            self.skipTest(f"missing: {missing}")
        blocks = [block for page in PAGES if page != TUTORIAL and page.name != "install.md"  # test_install.py runs those
                  for language, block in code_blocks(page) if language == "sh" and not OF_THE_PROJECT.search(block)]
        self.assertGreater(len(blocks), 8)
        probe = BUILD / "tests/fixtures/probe"
        for block, done in zip(blocks, in_parallel(lambda block: self.run_block(block, probe), blocks)):
            with self.subTest(block):
                if "body.cuda" in block and not (BUILD / "tests/gpu/body.cuda").exists():
                    self.skipTest("needs clang 19, its runtime for GPUs, and ptxas")
                self.assertEqual(done.returncode, 0, done.stderr)
                # Debian's libomp of another release has its Archer elsewhere, which the page allows for.
                self.assertNotRegex(done.stderr, "lighter: warning: (?!LLVM's libarcher)")


if __name__ == "__main__":
    unittest.main()
