"""`lighter run --bind`"""

import functools
import os
import shutil
import unittest

from builds import CPU, SANITIZER, build, gpu_program, written
from support import BUILD, ENDLESS_STDIN, LIGHTER, Case, lighter, plain_build_only, run

SOURCE = rb"""#include <omp.h>
#include <stdio.h>
int main(void) {
  int device = -1;
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num() == 1) {
#pragma omp target map(from : device)
    device = omp_get_device_num();
  }
  printf("%d\n", device);
}
"""
RANK = "OMPI_COMM_WORLD_LOCAL_RANK"
PRINT = ["sh", "-c", "echo $OMP_DEFAULT_DEVICE"]
GPUS = {"LD_LIBRARY_PATH": str(BUILD / "tests/gpu/drivers"), "LIGHTER_DEVICES": "all"}
# Behind the checker's malloc, LeakSanitizer no longer knows the loader's own blocks.
CHECKED = {"ASAN_OPTIONS": "detect_leaks=0"}


@functools.lru_cache(None)
def program():
    return build("where", *SANITIZER, CPU, written("where.c", SOURCE))


def bound(*command, options=(), **settings):
    return lighter("run", "--bind", *options, "--", *command, env={**os.environ, **settings})


def devices_of(ranks, *command, **settings):
    return [int(bound(*command, **{RANK: str(rank)}, **settings).stdout) for rank in range(ranks)]


class Bind(Case):
    def test_ranks_share_the_devices_evenly(self):
        self.assertEqual(devices_of(7, program(), options=["--cpu-devices=3"]), [0, 1, 2, 0, 1, 2, 0])

    def test_each_launcher_is_heard_and_the_innermost_first(self):
        for variable in (RANK, "MPI_LOCALRANKID", "MV2_COMM_WORLD_LOCAL_RANK", "PALS_LOCAL_RANKID",
                         "FLUX_TASK_LOCAL_ID", "SLURM_LOCALID"):
            with self.subTest(variable):
                settings = {"SLURM_LOCALID": "1", "OMP_DEFAULT_DEVICE": "0", variable: " 6 "}
                self.assert_result(bound(program(), **settings), 0, "2\n")

    def under(self, parent, script, settings):
        """The device and the report's name of a rank that a shell starts, below a process of that name."""
        folder = self.scratch()
        (folder / parent).symlink_to(shutil.which("sh"))
        done = run(folder / parent, "-c", '"$@"; exit', parent, "sh", "-c", f'{script} "$@"; exit', "sh", LIGHTER,
                   "profile", "--bind", "--cpu-devices=8", "--json", folder / "out.json", "--", program(),
                   env={**os.environ, **settings})
        self.assertEqual(done.returncode, 0, done.stderr)
        return int(done.stdout), [path.name for path in folder.glob("out*")]

    def test_the_nearest_launcher_counts_whatever_others_have_left(self):
        launchers = {"orted": ("OMPI_COMM_WORLD_RANK", RANK), "hydra_pmi_proxy": ("PMI_RANK", "MPI_LOCALRANKID"),
                     "mpispawn": ("MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_LOCAL_RANK"),
                     "palsd": ("PALS_RANKID", "PALS_LOCAL_RANKID"), "flux-shell": ("FLUX_TASK_RANK", "FLUX_TASK_LOCAL_ID"),
                     "slurmstepd": ("SLURM_PROCID", "SLURM_LOCALID")}
        everyone = {"PMIX_RANK": "99", "SLURM_STEP_NUM_TASKS": "64"}
        for number, (in_job, on_node) in enumerate(launchers.values(), 1):
            everyone |= {in_job: str(10 + number), on_node: str(number)}
        for number, parent in enumerate(launchers, 1):
            with self.subTest(parent):
                self.assertEqual(self.under(parent, "", everyone), (number, [f"out.rank{10 + number}.json"]))
        batch = {**everyone, "SLURM_STEP_NUM_TASKS": ""}
        self.assertEqual(self.under("slurmstepd", "", batch), (6, ["out.json"]))
        self.assertEqual(self.under("slurmstepd", "PMI_RANK=7 MPI_LOCALRANKID=7", batch), (7, ["out.rank7.json"]))
        self.assertEqual(self.under("unknown", "", {"PMIX_RANK": "0", "PMI_RANK": "3", "MPI_LOCALRANKID": "1"}),
                         (1, ["out.rank3.json"]))

    def test_without_a_rank_it_warns_and_a_bad_one_is_refused(self):
        done = bound(program(), OMP_DEFAULT_DEVICE="3")
        self.assertEqual((done.returncode, done.stdout), (0, "3\n"))
        self.assertRegex(done.stderr, r"\Alighter: warning: --bind has no effect[^\n]*\n\Z")
        self.assert_refused(bound(program(), **{RANK: "-1"}), f"{RANK} is '-1'")

    def test_it_goes_with_check_and_profile(self):
        for command, settings in (("check", CHECKED), ("profile", {})):
            done = lighter(command, "--bind", "--", program(), env={**os.environ, **settings, RANK: "1"})
            self.assertEqual((done.returncode, done.stdout), (0, "1\n"), done.stderr)

    def test_ranks_write_reports_of_their_own(self):
        folder = self.scratch()
        for rank in "01":
            lighter("check", "--json", folder / "found.json", "--sarif", folder / "found", "--", program(),
                    env={**os.environ, **CHECKED, "PMI_RANK": rank})
        self.assertEqual(sorted(path.name for path in folder.iterdir()),
                         ["found.rank0", "found.rank0.json", "found.rank1", "found.rank1.json"])

    def test_gpus_are_shared_where_the_program_can_use_them(self):
        machine = {**GPUS, "STAND_IN_CUDA": "sm_80,sm_90,sm_80"}
        self.assertEqual(devices_of(4, *PRINT, **machine), [0, 1, 2, 0])
        self.assertEqual(devices_of(5, "env", program(), **machine), [0, 1, 2, 3, 0])
        self.assertEqual(devices_of(4, *PRINT, gpu_program("sm_80"), **machine), [0, 1, 0, 1])

    def test_check_counts_its_own_devices_and_not_the_gpus(self):
        machine = {**os.environ, **GPUS, "STAND_IN_CUDA": "sm_80,sm_90,sm_80", RANK: "3"}
        self.assertEqual(lighter("check", "--bind", "--", *PRINT, env=machine).stdout, "3\n")

    def test_a_script_is_bound_to_the_kind_that_it_names(self):
        machine = {**GPUS, "STAND_IN_CUDA": "sm_80,sm_80"}
        self.assertEqual(devices_of(5, *PRINT, options=["--devices=cpu"], **machine), [0, 1, 2, 3, 0])

    @plain_build_only
    def test_under_real_launchers(self):
        launchers = {"mpirun.openmpi": ["--oversubscribe", "--allow-run-as-root"], "mpirun.mpich": []}
        if not any(map(shutil.which, launchers)):
            self.skipTest("neither Open MPI nor MPICH is installed")
        for launcher in filter(shutil.which, launchers):
            done = run(launcher, *launchers[launcher], "-n", "6", LIGHTER, "run", "--bind", "--", program(),
                       stdin=ENDLESS_STDIN)
            self.assertEqual(sorted(done.stdout.split()), list("001123"), done.stderr)


if __name__ == "__main__":
    unittest.main()
