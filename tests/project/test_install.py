"""Lighter as a site gets it: from the .deb, the tarball or a clone. `make test-install` runs this."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from support import BUILD, ENDLESS_STDIN, TESTS, Case, run

SOURCE = TESTS.parent
WORK = Path(tempfile.mkdtemp(prefix="lighter-install-")).resolve()
TREE = WORK / "très léger"
CLONE = WORK / "clöne of it"
COMPILER, CORRECT, BUGGY = WORK / "clang", WORK / "saxpy", WORK / "buggy"
OFFLOADING = ["-g", "-fopenmp", "-fopenmp-targets=x86_64-pc-linux-gnu"]
PACKAGE = "lighter-offload"
LMOD = Path("/usr/share/lmod/lmod/libexec/lmod")
LAUNCHERS = {"mpich": [], "openmpi": ["--oversubscribe", "--allow-run-as-root", "--mca", "pml", "ob1"]}
# Without repeats, which Lmod would drop.
PATH = ":".join(dict.fromkeys(os.get_exec_path()))
ENVIRONMENT = {"PATH": PATH, "HOME": str(WORK), "LC_ALL": "C.UTF-8", "LIGHTER_DEVICES": "cpu",
               "LIGHTER_CPU_DEVICES": "3", "TOOLCHAINS": os.environ.get("TOOLCHAINS", "")}


def attempt(*command, **settings):
    return run(*command, env={**ENVIRONMENT, **{name: str(value) for name, value in settings.items()}},
               cwd=WORK, stdin=ENDLESS_STDIN)


def output(*command, **settings):
    done = attempt(*command, **settings)
    if done.returncode:
        raise AssertionError(f"{command} ended with {done.returncode}:\n{done.stdout}{done.stderr}")
    return done.stdout


def in_module_shell(script, **settings):
    command = LMOD if LMOD.exists() else "modulecmd"
    return output("bash", "-c", f'module() {{ eval "$({command} bash "$@")"; }}\n{script}', **settings)


def note(text):
    print(f"\nnote: {text}", file=sys.stderr)


def package(pattern):
    [path] = (BUILD / "packages").glob(pattern)
    return path


def files(root):
    return {str(path.relative_to(root)) for path in root.rglob("*") if not path.is_dir()}


def right_with(devices):
    return f"0 of 1000 wrong, with {devices} devices\n"


def help_text(*command):
    return output(TREE / "bin/lighter", *command, "--help")


def commands():
    return re.findall(r"^  ([a-z]+) ", help_text(), re.M)


def flags(*command):
    return set(re.findall(r"^  (?:-\w, )?(--[a-z-]+)", help_text(*command), re.M))


def setUpModule():
    unittest.addModuleCleanup(shutil.rmtree, WORK)
    if (SOURCE / ".git").exists():
        Clone.start()
    output("tar", "xf", package("*.tar.gz"))
    (WORK / package("*.tar.gz").name.removesuffix(".tar.gz")).rename(TREE)
    COMPILER.write_text(f'#!/bin/sh\nexec {shlex.quote(str(SOURCE / "scripts/offload-cc"))} '
                        f'{os.environ["OFFLOAD_VERSION"]} "$@"\n')
    COMPILER.chmod(0o755)
    shutil.copytree(TREE / "share/doc/lighter/examples/cmake-project", WORK / "project")
    for program, options in (CORRECT, []), (BUGGY, ["-DFORGET_A_MAP"]):
        output(COMPILER, *OFFLOADING, *options, "project/saxpy.c", f"-L{TREE}/lib/lighter", "-o", program)


class Installed(Case):
    def assert_loads_runtime_of(self, root, listing):
        found = re.findall(r"^\t(?:libomptarget\S* => )?(/.*/libomptarget\S*) \(", listing, re.M)
        self.assertEqual({Path(path).resolve().parent for path in found}, {root / "lib/lighter"}, listing)

    def assert_works(self, root):
        lighter = root / "bin/lighter"
        self.assert_loads_runtime_of(root, output(lighter, "run", "--", "ldd", CORRECT))
        self.assert_result(attempt(lighter, "run", "--", CORRECT, "1000"), 0, right_with(3))
        self.assert_result(attempt(lighter, "run", "--isolated", "--", CORRECT, "1000"), 0, right_with(3))
        checked = attempt(lighter, "check", "--", BUGGY, "1000")
        self.assertEqual(checked.returncode, 66, checked.stderr)
        self.assertRegex(checked.stderr, r"saxpy.c:\d+: error: .*'x' \[unmapped-access\]")
        profiled = attempt(lighter, "profile", "--", CORRECT, "1000")
        self.assertEqual((profiled.returncode, profiled.stdout), (0, right_with(3)), profiled.stderr)
        self.assertRegex(profiled.stderr, r"kernels .* 1 launch")
        saved = self.scratch()
        recorded = attempt(lighter, "record", "-o", saved, "--", CORRECT, "1000")
        self.assertEqual((recorded.returncode, recorded.stdout), (0, right_with(3)), recorded.stderr)
        for options in [], ["--check"]:
            replayed = attempt(lighter, "replay", *options, saved)
            self.assertEqual(replayed.returncode, 0, replayed.stderr)
            self.assertIn("results same", replayed.stdout)
        for family, options in LAUNCHERS.items():
            if (root / f"lib/lighter/lighter-mpi-{family}.so").exists() and shutil.which(f"mpirun.{family}"):
                self.assertEqual(output(f"mpirun.{family}", *options, "-n", "3", lighter, "run", "--cluster", "--",
                                        CORRECT, "1000"), right_with(2))
            elif root == TREE:
                note(f"--cluster was not tried with {family}, which is not installed")


class Tarball(Installed):
    def test_works_after_a_move(self):
        self.assert_works(TREE)

    @unittest.skipUnless(os.environ["OFFLOAD_VERSION"] == "22", "the docs name clang 22")
    def test_the_docs_commands_run_as_written(self):
        """Less those of make and apt-get, which the other tests run."""
        home = Path(tempfile.mkdtemp(dir=WORK))
        (home / "build").mkdir()
        (home / "build/packages").symlink_to(BUILD / "packages")
        (home / "examples").symlink_to(SOURCE / "examples")
        (home / "clang-22").write_text(COMPILER.read_text().replace("exec ", f"PATH={shlex.quote(PATH)} exec "))
        (home / "clang-22").chmod(0o755)
        blocks = re.findall(r"^```sh\n(.*?)^```", (SOURCE / "docs/install.md").read_text(), re.M | re.S)
        blocks.sort(key=lambda block: "tar -x" not in block)
        script = re.sub(r"^(make|apt-get) .*", "", "".join(blocks), flags=re.M)
        self.assertIn("100% tests passed", in_module_shell(f"set -e\ncd\n{script}", HOME=home, PATH=f"{home}:{PATH}"))

    def test_a_link_to_the_command_finds_the_runtime(self):
        link = self.scratch() / "lighter"
        link.symlink_to(TREE / "bin/lighter")
        self.assert_loads_runtime_of(TREE, output(link, "run", "--", "ldd", CORRECT))

    def test_is_stripped_and_does_not_name_the_checkout(self):
        for path in filter(Path.is_file, TREE.rglob("*")):
            contents = path.read_bytes()
            self.assertFalse(bytes(SOURCE) + b"/build" in contents or bytes(SOURCE) + b"/src" in contents, path)
            if contents.startswith(b"\x7fELF"):
                self.assertNotRegex(output("readelf", "--sections", "--wide", path), r"\.symtab|\.debug_", path)

    def test_the_documents_are_there_and_their_links_hold(self):
        folder = TREE / "share/doc/lighter"
        self.assertEqual(files(folder / "docs"), files(SOURCE / "docs"))
        for page in folder / "README.md", *folder.glob("docs/**/*.md"):
            for target in re.findall(r"\]\(([\w./-]+)[#)]", page.read_text()):
                if (SOURCE / page.parent.relative_to(folder) / target).exists():
                    self.assertTrue((page.parent / target).exists(), f"{page.name} links to {target}")


@unittest.skipUnless(shutil.which("dpkg"), "this system has no dpkg")
class Deb(Installed):
    def field(self, name):
        return output("dpkg-deb", "--field", package("*.deb"), name).strip()

    def unpacked(self):
        folder = self.scratch().resolve()
        output("dpkg-deb", "--raw-extract", package("*.deb"), folder)
        return folder

    def test_needs_no_mpi_and_offers_the_loader_nothing(self):
        self.assertRegex(self.field("Depends"), r"\Alibc6 \(>= 2\.\d+\)(, lib(gcc-s|dw|elf)1)*\Z")
        self.assertEqual(self.field("Architecture"), output("dpkg", "--print-architecture").strip())
        folder = self.unpacked()
        self.assertEqual(files(folder / "DEBIAN"), {"control", "md5sums"})
        self.assertEqual({path.name for path in folder.iterdir()}, {"DEBIAN", "usr"})
        self.assertEqual(files(folder / "usr"), files(TREE))
        self.assertEqual({path.parent for path in folder.rglob("*.so*")}, {folder / "usr/lib/lighter"})

    def test_works_and_leaves_other_programs_alone(self):
        as_root = [] if os.geteuid() == 0 else ["sudo", "-n"]
        if as_root and (not shutil.which("sudo") or attempt(*as_root, "true").returncode):
            note("the .deb is only unpacked, because there is neither root nor sudo")
            return self.assert_works(self.unpacked() / "usr")
        if os.path.lexists("/usr/bin/lighter") or os.path.lexists("/usr/lib/lighter"):
            note("the .deb is only unpacked, because this system has a lighter of its own")
            return self.assert_works(self.unpacked() / "usr")
        dpkg = [*as_root, "env", "PATH=/usr/sbin:/usr/bin:/sbin:/bin", "dpkg"]
        try:
            output(*dpkg, "--install", package("*.deb"))
            self.assert_works(Path("/usr"))
            self.assertNotIn("/lib/lighter", output("/sbin/ldconfig", "-N", "-X", "-v"))
            self.assertNotIn("/lib/lighter", output("ldd", CORRECT))
            self.assertEqual(Path(output("pkg-config", "--variable=libdir", "lighter").strip()).resolve(),
                             Path("/usr/lib/lighter"))
            self.assertEqual(in_module_shell('module load lighter; echo "${LOADEDMODULES%/*} $PATH"',
                                             MODULEPATH="/usr/share/modulefiles"), f"lighter {PATH}\n")
        finally:
            output(*dpkg, "--purge", PACKAGE)
        self.assertEqual([name for name in files(TREE) if os.path.lexists(f"/usr/{name}")], [])


@unittest.skipUnless((SOURCE / ".git").exists(), "these sources are no git checkout")
class Clone(Installed):
    """It builds what is committed, while the other tests run."""

    FOREIGN = {"libomptarget.so.99", "lighter-mpi-openmpi.so", "notes.txt"}

    @classmethod
    def start(cls):
        subprocess.run(["git", "clone", "--quiet", "--depth=1", SOURCE.as_uri(), CLONE], check=True)
        (CLONE / "build/lib/lighter").mkdir(parents=True)
        for name in cls.FOREIGN:
            (CLONE / "build/lib/lighter" / name).write_text("left by an earlier build")
        with open(WORK / "make.log", "w") as log:
            cls.make = subprocess.Popen(
                ["make", "install", f"DESTDIR={WORK}/stäge d", "PREFIX=/opt/où il va",
                 "CMAKE_OPTIONS=-DLIGHTER_LTO=OFF -DCMAKE_BUILD_TYPE=None -DLIGHTER_MPICC=mpicc.mpich"],
                cwd=CLONE, env=ENVIRONMENT, umask=0o077, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        unittest.addModuleCleanup(cls.make.wait)

    def test_works_after_a_move_and_without_the_clone(self):
        self.assertEqual(self.make.wait(), 0, (WORK / "make.log").read_text())
        built = files(CLONE / "build/lib/lighter")
        shutil.rmtree(CLONE)
        root = (WORK / "stäge d/opt/où il va").rename(WORK / "déplacé ici")
        self.assertEqual(files(WORK / "stäge d"), set())
        self.assertEqual(files(root / "lib/lighter"), built - self.FOREIGN)
        self.assertEqual([path for path in (root, *root.rglob("*")) if not path.stat().st_mode & 0o004], [])
        self.assert_works(root)


class Consumers(Installed):
    def assert_runs_on_lighter(self, program):
        self.assert_result(attempt(program, "1000"), 0, right_with(3))
        another_runtime = self.scratch()
        shutil.copy(TREE / "lib/lighter/libomptarget.so.22.1", another_runtime)
        self.assert_loads_runtime_of(TREE, output("ldd", program, LD_LIBRARY_PATH=another_runtime))

    def configure_with(self, body):
        folder = self.scratch()
        (folder / "CMakeLists.txt").write_text(f"cmake_minimum_required(VERSION 3.18)\nproject(Probe NONE)\n{body}\n")
        return folder, attempt("cmake", "-S", folder, "-B", folder, CMAKE_PREFIX_PATH=TREE)

    def test_find_package_and_ctest(self):
        build = WORK / "project/build"
        output("cmake", "-S", "project", "-B", build, "-DWITH_BUG=ON", CC=COMPILER, CMAKE_PREFIX_PATH=TREE)
        output("cmake", "--build", build)
        output("cmake", "--install", build, "--prefix", "project/installed")
        self.assert_runs_on_lighter(build / "saxpy")
        self.assert_runs_on_lighter(WORK / "project/installed/bin/saxpy")
        self.assert_result(attempt(build / "buggy", "1000"), 0, right_with(3))
        tested = attempt("env", "-C", build, "ctest", "--output-on-failure")
        self.assertNotEqual(tested.returncode, 0)
        self.assertRegex(tested.stdout, r"(?s)saxpy \.+ +Passed.*buggy \.+\*+Failed.*\[unmapped-access\]")

    def test_a_check_keeps_its_arguments_and_fails_if_no_kernel_ran(self):
        folder, configured = self.configure_with(
            'find_package(Lighter REQUIRED)\nfind_package(Lighter REQUIRED)\nenable_testing()\n'
            'add_executable(say IMPORTED)\nset_target_properties(say PROPERTIES IMPORTED_LOCATION /usr/bin/printf)\n'
            'lighter_add_check(NAME idle COMMAND say "<%s>" "a b" "c;d")')
        self.assertEqual(configured.returncode, 0, configured.stderr)
        self.assertRegex(attempt("env", "-C", folder, "ctest", "--output-on-failure").stdout,
                         r"(?s)idle \.+\*+Failed.*<a b><c;d>.*nothing was checked")

    def test_another_version_is_refused(self):
        _, configured = self.configure_with("find_package(Lighter 99 REQUIRED)")
        self.assertNotEqual(configured.returncode, 0)
        self.assertRegex(configured.stderr, r"LighterConfig.cmake,\s+version:\s+\d")

    def test_pkg_config(self):
        search = {"PKG_CONFIG_PATH": TREE / "lib/pkgconfig"}
        self.assertEqual("lighter " + output("pkg-config", "--modversion", "lighter", **search),
                         output(TREE / "bin/lighter", "--version"))
        output("sh", "-c", 'eval "$0 $* $(pkg-config --cflags --libs lighter)"', "./clang", *OFFLOADING,
               "project/saxpy.c", "-o", "linked", **search)
        self.assert_runs_on_lighter(WORK / "linked")


class ManPage(Case):
    def test_is_clean_and_agrees_with_the_help(self):
        shown = attempt("man", "--warnings=w", "--local-file", TREE / "share/man/man1/lighter.1", MANWIDTH=80)
        self.assertEqual((shown.returncode, shown.stderr), (0, ""))
        parts = re.split(r"^(?:   lighter )?(\w[\w ]*)\n", shown.stdout, flags=re.M)
        sections = dict(zip(parts[1::2], parts[2::2]))
        listed = {name: set(re.findall(r"^ {5,7}(?:-\w, )?(--[a-z-]+)", text, re.M)) for name, text in sections.items()}
        self.assertEqual([name for name in sections if name.islower()], commands())
        self.assertEqual(listed["OPTIONS"], flags())
        self.assertEqual(listed["SETTINGS"], flags("run") - {"--help"})
        for command in commands():
            self.assertEqual(listed[command], flags(command) - flags("run"), command)
            self.assertIn(help_text(command).splitlines()[0].removeprefix("Usage: "), sections["SYNOPSIS"])
        defaults = r"\(LIGHTER_\w+; default \w+\)"
        self.assertCountEqual(re.findall(defaults, sections["SETTINGS"]), re.findall(defaults, help_text("run")))


class Completion(Case):
    def assert_completes(self, start, cases):
        """Types each line and its key into an interactive bash, and has that print the line."""
        folder = self.scratch()
        (folder / "results").mkdir()
        (folder / "report one.json").touch()
        keys = "".join(f"{typed}\x01printf '%s|' \x05; echo\n" for typed in cases)
        done = run("bash", "--norc", "-i", input=f"{start}\n{keys}", cwd=folder, start_new_session=True,
                   env={**ENVIRONMENT, "PATH": f"{TREE}/bin:/usr/bin:/bin", "TERM": "xterm", "INPUTRC": "/dev/null",
                        "XDG_DATA_DIRS": f"{TREE}/share:/usr/share"})
        self.assertEqual(dict(zip(cases, done.stdout.splitlines())),
                         {typed: "|".join(shlex.split(line)) + "|" for typed, line in cases.items()}, done.stderr)

    def cases(self):
        all_of_them = "\x1b*"
        return {
            "lighter pro\t": "lighter profile",
            f"lighter {all_of_them}": "lighter " + " ".join(sorted(commands())),
            **{f"lighter {command} --{all_of_them}": f"lighter {command} " + " ".join(sorted(flags(command)))
               for command in commands()},
            "lighter --v\t": "lighter --version",
            "lighter run --mpi o\t": "lighter run --mpi openmpi",
            "lighter run --devices=cuda,h\t": "lighter run --devices=cuda,hsa",
            f"lighter check --color {all_of_them}": "lighter check --color always auto never",
            "lighter run --cpu-devices rep\t": "lighter run --cpu-devices rep",
            "lighter run --zero-copy=on --mpi auto --is\t": "lighter run --zero-copy=on --mpi auto --isolated",
            "lighter check --json rep\t": "lighter check --json 'report one.json'",
            "lighter devices --json --is\t": "lighter devices --json --isolated",
            "lighter inspect --extract re\t": "lighter inspect --extract results/",
            "lighter inspect rep\t": "lighter inspect 'report one.json'",
            "lighter record -o re\t": "lighter record -o results/",
            "lighter replay --repeat 2 res\t": "lighter replay --repeat 2 results/",
            "lighter wrap a.img -o rep\t": "lighter wrap a.img -o 'report one.json'",
            "lighter run --bind -- lighte\t": "lighter run --bind -- lighter",
            "lighter run -- ./app rep\t": "lighter run -- ./app 'report one.json'",
            "lighter run -- ./app --is\t": "lighter run -- ./app --is",
            "lighter nonsense --\t": "lighter nonsense --",
        }

    def test_in_plain_bash(self):
        self.assert_completes(f"source '{TREE}/share/bash-completion/completions/lighter'", self.cases())

    def test_bash_completion_loads_it(self):
        self.assert_completes("source /usr/share/bash-completion/bash_completion", self.cases())


class Module(Case):
    @classmethod
    def setUpClass(cls):
        # Lmod garbles spaces and accents in the path of any Tcl modulefile.
        cls.root = shutil.copytree(TREE, WORK / "plain", symlinks=True) if LMOD.exists() else TREE

    def test_offers_the_tools_and_changes_no_programs_runtime(self):
        root = self.root
        shown = in_module_shell(
            "module load lighter; command -v lighter; man -w lighter; pkg-config --exists lighter && echo found; "
            'echo "$CMAKE_PREFIX_PATH"; echo "$XDG_DATA_DIRS"; echo "${!LD_*}${MANPATH+set}"; '
            'module unload lighter; echo "$PATH$CMAKE_PREFIX_PATH$PKG_CONFIG_PATH"', MODULEPATH=root / "share/modulefiles")
        self.assertEqual(shown.splitlines(), [f"{root}/bin/lighter", f"{root}/share/man/man1/lighter.1", "found", str(root),
                                              f"{root}/share:/usr/local/share:/usr/share", "", PATH])

    def test_a_link_in_the_sites_folder_finds_the_tree(self):
        [modulefile] = (self.root / "share/modulefiles/lighter").iterdir()
        (WORK / "site/lighter").mkdir(parents=True)
        (WORK / "site/lighter" / modulefile.name).symlink_to(modulefile)
        self.assertEqual(in_module_shell('module load lighter; command -v lighter; echo "$MANPATH"',
                                         MODULEPATH=WORK / "site", MANPATH="/usr/share/man"),
                         f"{self.root}/bin/lighter\n{self.root}/share/man:/usr/share/man\n")


def load_tests(loader, _tests, _pattern):
    order = Tarball, Deb, Consumers, ManPage, Completion, Module, Clone
    return unittest.TestSuite(map(loader.loadTestsFromTestCase, order))


if __name__ == "__main__":
    unittest.main()
