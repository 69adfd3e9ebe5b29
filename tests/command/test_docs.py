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
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# These build, install or test the project, which the rest of CI does, or need another processor.
OF_THE_PROJECT = re.compile(r"^(sudo |make\b|cmake |ctest |module |git |scripts/)|aarch64-unknown", re.M)
NEEDED = ("clang-22", "flang-22", "mpirun", "mpicc", "gdb")
FORTRAN = "program app\n  !$omp target\n  !$omp end target\nend program\n"


def anchors(page):
    return {re.sub(r"[^\w\- ]", "", title).lower().replace(" ", "-") for title in re.findall(r"^#+ (.*)", page.read_text(), re.M)}


class Docs(Case):
    def test_the_settings_page_is_the_tables(self):
        self.assertEqual((ROOT / "docs/settings.md").read_text(), run(BUILD / "tests/settings_page").stdout,
                         "build the target settings-doc")

    def test_links_lead_somewhere_and_the_readme_lists_every_page(self):
        for page in PAGES:
            for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
                with self.subTest(page=page.name, link=f"{path}#{anchor}"):
                    target = page.parent / path if path else page
                    self.assertTrue(target.exists())
                    self.assertTrue(not anchor or anchor in anchors(target))
        self.assertEqual([page.name for page in PAGES[1:] if f"(docs/{page.name}" not in PAGES[0].read_text()], [])

    def run_block(self, block, app):
        folder = self.scratch()
        (folder / "build").symlink_to(BUILD)
        (folder / "examples").symlink_to(ROOT / "examples")
        shutil.copy(TESTS / "helpers/probe.c", folder / "app.c")
        (folder / "app.f90").write_text(FORTRAN)
        for name in ("app", "mpi_app"):
            shutil.copy(app, folder / name)
        # The machine's own libomp may be another version's.
        for name, choice in (("clang-22", "22"), ("flang-22", "flang")):
            block = f'{name}() {{ {shlex.quote(str(ROOT / "scripts/offload-cc"))} {choice} "$@"; }}\n{block}'
        environment = {**os.environ, "PATH": f"{BUILD / 'bin'}:{os.environ['PATH']}",
                       "LIBRARY_PATH": str(BUILD / "lib/lighter"), "OMPI_MCA_rmaps_base_oversubscribe": "1",
                       "OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
        return run("bash", "-e", "-c", block, cwd=folder, env=environment,
                   stdin=ENDLESS_STDIN if "mpirun" in block else subprocess.DEVNULL)

    def test_commands_run_as_written(self):
        if missing := [tool for tool in NEEDED if not shutil.which(tool)]:
            self.skipTest(f"missing: {missing}")
        blocks = [block for page in PAGES if page.name != "install.md"  # test_install.py runs those
                  for block in re.findall(r"^```sh\n(.*?)^```", page.read_text(), re.M | re.S)
                  if not OF_THE_PROJECT.search(block)]
        self.assertGreater(len(blocks), 8)
        for block, done in zip(blocks, in_parallel(lambda block: self.run_block(block, BUILD / "tests/probe"), blocks)):
            with self.subTest(block):
                if "body.cuda" in block and not (BUILD / "tests/gpu/body.cuda").exists():
                    self.skipTest("needs clang 19, its runtime for GPUs, and ptxas")
                self.assertEqual(done.returncode, 0, done.stderr)
                self.assertNotIn("lighter: warning", done.stderr)


if __name__ == "__main__":
    unittest.main()
