"""The kit for GPU machines, moved elsewhere and run over the stand-in. Its figures mean nothing here."""

import os
import shutil
import subprocess
import unittest

from support import BUILD, TESTS, Case

KIT = BUILD / "gpu-kit"


class Kit(Case):
    def play(self, kit, machine):
        twin = kit.parent / "twin"
        subprocess.run([TESTS.parent / "scripts/offload-cc", "19", "-O2", "-fopenmp", "-fopenmp-targets=x86_64-pc-linux-gnu",
                        TESTS.parent / "bench/gpu.c", TESTS / "gpu/programs/floor_twin.c", "-o", twin], check=True)
        environment = {"PATH": os.environ["PATH"], "BENCH_MS": "1", "ROUNDS": "1",
                       "LD_LIBRARY_PATH": str(BUILD / "tests/gpu/drivers"), "STAND_IN_CUDA": machine,
                       "STAND_IN_TWINS": f"/proc/self/exe:{twin}"}
        done = subprocess.run([kit / "run", "report.txt"], cwd=kit.parent, env=environment, capture_output=True,
                              text=True, timeout=300, check=False)
        self.assertEqual((kit.parent / "report.txt").read_text(), done.stdout)
        return done

    def moved_kit(self):
        return shutil.copytree(KIT, self.scratch() / "kit", symlinks=True)

    def test_is_under_60_mib(self):
        self.assertLess(sum(path.lstat().st_size for path in KIT.rglob("*")), 60 << 20)

    def test_every_test_passes_and_every_scenario_runs(self):
        done = self.play(self.moved_kit(), "sm_90:packed,sm_90")
        self.assertEqual(done.returncode, 0, done.stdout)
        self.assertRegex(done.stdout, r"\npass clang19\.")
        self.assertRegex(done.stdout, r"\nresident launch over the bare driver's +\d")
        self.assertRegex(done.stdout, r"\npass edges19\.handlers_and_destructors_offload_at_exit\n")
        self.assertRegex(done.stdout, r"\nblocking-wait +\d+%: it (spins|sleeps)")
        if os.environ.get("GPU_RUNTIME_22"):
            self.assertRegex(done.stdout, r"(?s)\npass clang22\..*\nresident launch, clang 22's over 19's +\d")
        if any((KIT / "peer").iterdir()):
            self.assertNotIn("not measured", done.stdout)

    def test_goes_on_after_failures(self):
        kit = self.moved_kit()
        for path in (kit / "peer").iterdir():
            path.unlink()
        done = self.play(kit, "sm_75")
        self.assertEqual(done.returncode, 1)
        self.assertRegex(done.stdout, r"(?s)\nFAIL clang19\..*the machine has sm_75.*passed, [1-9].*not measured.*This took")


if __name__ == "__main__":
    unittest.main()
