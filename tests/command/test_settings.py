"""Settings as people type them, and the places and accounts that they run programs in."""

import json
import os
import re
import shutil
import subprocess
import unittest
from pathlib import Path

from support import BUILD, RUNTIME, TESTS, Case, lighter, plain_build_only, run

os.environ["LIGHTER_DEVICES"] = "cpu"  # whatever GPUs the machine has
PROBE = BUILD / "tests/fixtures/probe"
ON_LIGHTER = "device 1 of 4\n"
NOBODY = 65534
as_root = unittest.skipUnless(os.geteuid() == 0, "only root can become another user")


def with_settings(**settings):
    return {**os.environ, **settings}


class Typing(Case):
    def test_values_give_what_clean_ones_give(self):
        def devices(**settings):
            done = lighter("devices", "--json", env=with_settings(**settings))
            self.assertEqual(done.stderr, "")
            return [device["kind"] for device in json.loads(done.stdout)["devices"]]

        for typed in ("1", "on", "TRUE", " Yes ", "\tOn\r\n"):
            self.assertEqual(devices(LIGHTER_ISOLATED=typed, LIGHTER_CPU_DEVICES=" 02 ", LIGHTER_DEVICES=" CPU , "),
                             ["isolated"] * 2)
        for typed in ("0", "Off", "false ", "NO", "", "  "):
            self.assertEqual(devices(LIGHTER_ISOLATED=typed, LIGHTER_POOL_LIMIT="64 MiB"), ["cpu"] * 4)

    def test_a_misspelt_name_gets_one_warning_with_the_nearest(self):
        for typed, meant in (("LIGHTER_CPU_DEVICE", "LIGHTER_CPU_DEVICES"), ("LIGHTER_ISOALTED", "LIGHTER_ISOLATED"),
                             ("lighter_zerocopy", "LIGHTER_ZERO_COPY"), ("LIGHTER_POOL", "LIGHTER_POOL_LIMIT")):
            warning = f"lighter: warning: {typed} is not a setting, and is ignored; did you mean {meant}?\n"
            self.assert_result(lighter("run", "--", PROBE, env=with_settings(**{typed: "2"})), 0, ON_LIGHTER, warning)
            self.assert_result(run(PROBE, env=with_settings(**{typed: "2"}, LD_LIBRARY_PATH=str(RUNTIME.parent))),
                               0, ON_LIGHTER, warning)

    def test_so_does_one_that_a_script_sets(self):
        done = lighter("run", "--", "env", "LIGHTER_BIMD=1", PROBE, env=with_settings(LIGHTER_MPIX="1"))
        self.assertEqual(re.findall(r"mean (\w+)", done.stderr), ["LIGHTER_MPI", "LIGHTER_BIND"])

    def test_where_a_package_is_installed_is_no_setting(self):
        self.assert_result(lighter("run", "--", PROBE, env=with_settings(LIGHTER_ROOT="/opt", Lighter_DIR="/opt")),
                           0, ON_LIGHTER)

    def test_values_flags_and_commands_get_the_nearest_too(self):
        self.assert_refused(lighter("run", "--", PROBE, env=with_settings(LIGHTER_ISOLATED="ture")),
                            "LIGHTER_ISOLATED: 'ture' is neither on nor off; did you mean 'true'")
        self.assert_refused(lighter("run", "--cpu_device=2", PROBE), "did you mean --cpu-devices", 2)
        self.assert_refused(lighter("porfile"), "did you mean 'profile'", 2)


@plain_build_only
class Surroundings(Case):
    def install(self):
        folder = self.scratch()
        for part in ("bin", "lib"):
            shutil.copytree(BUILD / part, folder / part, symlinks=True)
        shutil.copy(PROBE, folder / "prøbe me")
        (folder / "tmp").mkdir()
        folder.chmod(0o755)
        return folder

    def assert_every_mode_works(self, folder, *wrapper, **options):
        for mode in (["run"], ["run", "--isolated"], ["check"], ["profile"]):
            with self.subTest(mode):
                done = run(*wrapper, folder / "bin/lighter", *mode, "--", folder / "prøbe me", cwd=folder,
                           env=with_settings(TMPDIR=str(folder / "tmp"), HOME="/nonexistent"), **options)
                self.assertEqual((done.returncode, done.stdout), (0, ON_LIGHTER), done.stderr)
                self.assertNotRegex(done.stderr, "(?m)^lighter: (warning|error)")

    @as_root
    def test_an_ordinary_user_in_folders_that_are_not_theirs(self):
        self.assert_every_mode_works(self.install(), user=NOBODY, group=NOBODY, extra_groups=[])

    def test_a_read_only_tree_and_noexec_temporary_folders(self):
        folder = self.install()
        # The tree is bound elsewhere first, since it lies in the temporary folder.
        mounts = ('mount --bind "$0" /mnt && mount -o remount,bind,ro /mnt && '
                  'for at in /tmp /var/tmp /dev/shm; do mount -t tmpfs -o noexec none $at; done && '
                  'mkdir -p "$0" && mount --bind /mnt "$0" && mount -t tmpfs -o noexec none "$0/tmp" && cd "$0" && exec "$@"')
        wrapper = ["unshare", "--mount", *(["--map-root-user"] if os.geteuid() else []), "sh", "-c", mounts, folder]
        if run(*wrapper, "true").returncode:
            self.skipTest("mount namespaces are not allowed here")
        self.assertNotEqual(run(*wrapper, "touch", "file").returncode, 0)
        self.assert_every_mode_works(folder, *wrapper)

    @as_root
    def test_a_setuid_program_takes_no_path_from_the_environment(self):
        folder = self.install()
        if os.statvfs(folder).f_flag & os.ST_NOSUID or "NoNewPrivs:\t1" in Path("/proc/self/status").read_text():
            self.skipTest("setuid has no effect here")
        program, target = folder / "app", folder / "tmp/written"
        subprocess.run([TESTS.parent / "scripts/offload-cc", os.environ["OFFLOAD_VERSION"], "-fopenmp",
                        "-fopenmp-targets=x86_64-pc-linux-gnu", TESTS / "fixtures/probe.c", "-o", program,
                        f"-L{RUNTIME.parent}", f"-Wl,-rpath,{folder}/lib/lighter"], check=True)
        private = dict.fromkeys(("_LIGHTER_PROFILE", "_LIGHTER_CHECK", "_LIGHTER_RANK_RECORD"), str(target))

        def opened(**settings):
            target.write_text("")
            os.utime(target, (0, 0))
            done = run(program, env=with_settings(LIBOMPTARGET_PROFILE=str(target), **settings),
                       user=NOBODY, group=NOBODY, extra_groups=[])
            return done, target.stat().st_mtime != 0

        target.touch()
        target.chmod(0o666)
        target.parent.chmod(0o777)
        done, was_written = opened()
        self.assertTrue(was_written, done.stderr)
        program.chmod(0o4755)
        for settings in ({}, {"LIGHTER_ISOLATED": "on"}):
            done, was_written = opened(**private, **settings)
            self.assertEqual((done.returncode, done.stdout, was_written), (0, ON_LIGHTER, False), done.stderr)
        self.assert_refused(opened(**private, LIGHTER_CLUSTER="on")[0], "needs the command")


if __name__ == "__main__":
    unittest.main()
