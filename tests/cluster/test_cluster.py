"""`--cluster`, under Open MPI and MPICH"""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
import unittest

from gpu_support import CASES, DRIVERS, PROGRAMS, Machine, in_parallel
from support import BUILD, ENDLESS_STDIN, LIGHTER, TESTS, Case, lighter, plain_build_only, run

CASES_PROGRAM = BUILD / "tests/cluster/cluster_cases"
SOURCE = TESTS / "cluster/cluster_cases.c"
WATCH = ("env", f"LD_PRELOAD={BUILD / 'tests/cluster/libmpi_watch.so'}")
HOST = re.escape(socket.gethostname())
NEEDS_SHARED_MEMORY = "pinned_and_managed_memory_need_no_map"
# The MPI libraries leak, and UCX's hooks into mmap do not go with a sanitizer's.
ENVIRONMENT = {**os.environ, "ASAN_OPTIONS": "detect_leaks=0:allocator_may_return_null=1", "UCX_MEM_EVENTS": "no",
               "LIGHTER_DEVICES": "cpu", "OMPI_MCA_pml": "ob1"}


def line_of(mark):
    lines = SOURCE.read_text().splitlines()
    return rf"\S*cluster_cases.c:{next(n for n, line in enumerate(lines, 1) if line.endswith(f'// {mark}'))}"


def messages(done):
    return [line for line in done.stderr.splitlines() if line.startswith("lighter")]


class Job(Case):
    family: str
    options: list

    def setUp(self):
        if not shutil.which(f"mpirun.{self.family}") or not (BUILD / f"lib/lighter/lighter-mpi-{self.family}.so").exists():
            self.skipTest(f"{self.family} is not installed")

    def launch(self, *words, **settings):
        return run(f"mpirun.{self.family}", *self.options, *map(str, words), env={**ENVIRONMENT, **settings},
                   stdin=ENDLESS_STDIN)

    def job(self, *command, ranks=3, **settings):
        return self.launch("-n", ranks, LIGHTER, "run", "--cluster", "--", *command, **settings)

    def case(self, name, ranks=3, **settings):
        return self.job(CASES_PROGRAM, ranks=ranks, HARNESS_CASE=name, **settings)

    def assert_says(self, done, pattern, status=1):
        self.assertEqual(len(messages(done)), 1, done.stderr)
        self.assertRegex(messages(done)[0], pattern)
        if status:
            self.assertEqual(done.returncode, status)
        else:
            self.assertNotEqual(done.returncode, 0)

    def assert_body_passes(self, build, **settings):
        if not Machine(build).is_built():
            self.skipTest(f"the test body was not built for {build}")
        names = [name for name in CASES if name != NEEDS_SHARED_MEMORY]
        outputs = {"a_kernel_prints": "number 42\n", "destructors_run_at_exit": "number 2\n"}
        results = in_parallel(lambda name: self.job(PROGRAMS / f"body.{build}", HARNESS_CASE=name, **settings), names)
        for name, done in zip(names, results):
            with self.subTest(name):
                self.assert_result(done, 0, outputs.get(name, ""))


class WithEitherMpi:
    def test_devices_are_listed_with_host_and_rank(self):
        table = self.launch("-n", 3, LIGHTER, "devices", "--cluster")
        self.assertRegex(table.stdout, rf"\ADEVICE +HOST +RANK +KIND .*\n0 +{HOST} +1 +cpu .*\n1 +{HOST} +2 +cpu .*\n\Z")
        self.assertEqual((table.returncode, table.stderr), (0, ""))

    def test_cases(self):
        printed = "".join(f"h{i} d{i} " for i in range(6)) + "".join(f"{i:9}\n" for i in range(20000)) + "end\n"
        for name, output in {"each_device_is_another_process": "2 devices\n", "output_keeps_its_order": printed,
                             "nowait_regions_overlap": "", "many_threads_offload_at_once": "",
                             "payloads_of_every_size_arrive": "", "boxes_go_between_devices": "",
                             "the_programs_signal_handlers_stay": "", "main_ends_by_pthread_exit": "ran\n",
                             "main_returns_with_regions_queued": "", "an_update_reads_before_it_writes": ""}.items():
            with self.subTest(name):
                self.assert_result(self.case(name, MEETING=str(self.scratch())), 0, output)

    def test_one_thread_keeps_16_workers_busy(self):
        """A construct that held its device's only runner would wait for the other for ever."""
        if int(os.environ["OFFLOAD_VERSION"]) < 17:
            self.skipTest("before clang 17, each construct holds a thread")
        done = self.case("each_worker_is_busy_with_two_regions", ranks=17, MEETING=str(self.scratch()),
                         LIBOMP_NUM_HIDDEN_HELPER_THREADS="1")
        self.assert_result(done, 0, "32 regions\n")

    def test_asynchronous_routines_give_their_thread_back(self):
        if int(os.environ["OFFLOAD_VERSION"]) < 17:
            self.skipTest("before clang 17, each construct holds a thread")
        done = self.case("asynchronous_routines_give_their_thread_back", LIBOMP_NUM_HIDDEN_HELPER_THREADS="1")
        self.assert_result(done, 0, "....abcd\n")

    def test_the_status_is_the_programs(self):
        for done, status in ((self.case("ends_with_42"), 42), (self.case("a_kernel_calls_exit"), 43),
                             (self.job("sh", "-c", "exit 44"), 44), (self.case("ends_suddenly_with_45"), 45),
                             (self.job("./no-such-program"), 127)):
            self.assertEqual((done.returncode, done.stdout), (status, ""), done.stderr)

    def test_a_fault_names_rank_host_and_line(self):
        done = self.case("a_kernel_faults")
        self.assert_says(done, rf"error: {line_of('faults')}: device 1: rank 2 on {HOST}: a kernel wrote to 0x")
        self.assertEqual(done.stdout, "before\n")

    def test_a_killed_worker_does_too(self):
        self.assert_says(self.case("a_worker_is_killed"),
                         rf"error: {line_of('killed')}: rank 2 on {HOST}: the worker died in or after this kernel: Killed", 0)

    @plain_build_only
    def test_and_a_silent_one(self):
        self.assert_says(self.case("a_worker_freezes", LIGHTER_CLUSTER_TIMEOUT="2"),
                         rf"error: {line_of('frozen')}: device 1: rank 2 on {HOST}: the worker is lost: nothing", 0)

    @plain_build_only
    def test_a_program_that_starts_mpi_is_sent_to_bind(self):
        program = self.scratch() / "ping-pong"
        built = run(f"mpicc.{self.family}", TESTS.parent / "bench/mpi/ping_pong.c", "-o", program)
        self.assertEqual(built.returncode, 0, built.stderr)
        done = self.job(program)
        self.assertEqual((done.returncode, done.stdout), (1, ""))
        self.assertRegex(messages(done)[0], "error: the program calls MPI_Init_thread itself.*'lighter run --bind'")

    @plain_build_only
    def test_mpi_ends_on_its_first_thread_with_nothing_left_and_before_its_exit_handlers(self):
        program = ("run", "--cluster", "--", CASES_PROGRAM)
        for words, name, status, output in (
                (program, "an_ended_thread_was_first_and_an_exit_handler_is_last", 0, "ran\nat exit\n"),
                (program, "main_ends_by_pthread_exit", 0, "ran\n"),
                (program, "a_plugins_constructor_is_first", 0, "constructor\n"),
                (program, "fails_beside_a_running_kernel", 1, "ran\n"),
                (("run", "--cluster", "--", "true"), "", 0, ""),
                (("devices", "--cluster"), "", 0, None)):
            with self.subTest(name or words[-1]):
                done = self.launch("-n", 2, *WATCH, LIGHTER, *words, HARNESS_CASE=name,
                                   PLUGIN=str(BUILD / "tests/cluster/cluster_plugin.so"))
                self.assertEqual((done.returncode, done.stdout), (status, output or done.stdout), done.stderr)
                self.assertEqual(sorted(re.findall("^watch: (.*)", done.stderr, re.M)),
                                 ["exit handlers came last"] * (not status) +
                                 [f"rank {rank} ends on the first thread, after 0 exit handlers, with 0 requests"
                                  for rank in (0, 1)])

    def test_an_error_inside_dlopen_still_ends_the_job(self):
        """MPI's main thread cannot unload libraries then."""
        done = self.case("a_plugins_constructor_fails", ranks=2, LIGHTER_CLUSTER_TIMEOUT="0",
                         PLUGIN=str(BUILD / "tests/cluster/cluster_plugin.so"))
        self.assert_says(done, "there is no device 77")

    @plain_build_only
    def test_workers_add_nothing_to_the_message_of_a_rank_that_stops_while_they_join(self):
        done = self.launch("-n", 2, *WATCH, LIGHTER, "run", "--cluster", "--", CASES_PROGRAM,
                           HARNESS_CASE="ends_with_42", WATCH_BREAK="1")
        self.assert_says(done, "the real cause", 0)

    def test_the_rank_is_this_launchers_whatever_others_have_left(self):
        stale = {"SLURM_PROCID": 0, "SLURM_STEP_NUM_TASKS": 1, "FLUX_TASK_RANK": 0, "PALS_RANKID": 0, **self.others}
        done = self.launch("-n", 3, "env", *(f"{name}={value}" for name, value in stale.items()), LIGHTER, "run",
                           "--cluster", "--", CASES_PROGRAM, HARNESS_CASE="each_device_is_another_process")
        self.assert_result(done, 0, "2 devices\n")

    def installed(self):
        folder = self.scratch()
        for part in ("bin", "lib"):
            shutil.copytree(BUILD / part, folder / part, symlinks=True)
        return folder

    def test_the_other_mpis_module_is_refused(self):
        other = "mpich" if self.family == "openmpi" else "openmpi"
        folder = self.installed()
        own, others = (folder / f"lib/lighter/lighter-mpi-{family}.so" for family in (self.family, other))
        if not others.exists():
            self.skipTest(f"{other} is not installed")
        command = ("-n", 2, folder / "bin/lighter", "devices", "--cluster")
        attempts = [(self.launch(*command, "--mpi", other), "but the launcher is")]
        own.unlink()
        attempts.append((self.launch(*command), "was built with only that for"))
        shutil.copy(others, own)
        attempts.append((self.launch(*command), "finds it to be rank 0 of 1"))
        for done, cause in attempts:
            # A worker that cannot join ends by a signal, which each launcher reports in its own way.
            self.assertIn(done.returncode, (1, signal.SIGTERM, 128 + signal.SIGTERM, signal.SIGKILL), done.stderr)
            self.assertIn(cause, "".join(messages(done)))


@plain_build_only
class OpenMpi(WithEitherMpi, Job):
    family = "openmpi"
    others = {"PMI_RANK": 0, "PMI_SIZE": 1, "MPI_LOCALRANKID": 0}
    options = ["--oversubscribe", "--allow-run-as-root", "--bind-to", "none", "--mca", "odls_base_sigkill_timeout", "0"]

    def test_the_body_passes(self):
        self.assert_body_passes("cpu", OMP_DEFAULT_DEVICE="1")


class Mpich(WithEitherMpi, Job):
    """It starts sooner, so what does not depend on the MPI is here."""

    family = "mpich"
    others = {"PMIX_RANK": 0, "OMPI_COMM_WORLD_RANK": 0, "OMPI_COMM_WORLD_SIZE": 1}
    options = []

    def gpus(self, machine):
        return {"LD_LIBRARY_PATH": str(DRIVERS), "LIGHTER_DEVICES": "all", "STAND_IN_CUDA": machine,
                "STAND_IN_CODE": str(PROGRAMS / "body.cuda")}

    def test_the_body_passes(self):
        self.assert_body_passes("cpu")

    @plain_build_only
    def test_the_body_passes_on_a_workers_gpu(self):
        self.options = ["-n", "1", "-env", "LIGHTER_DEVICES", "cpu", LIGHTER, "run", "--cluster", "--", PROGRAMS / "body.cuda", ":"]
        self.assert_body_passes("cuda", ranks=1, **self.gpus("sm_80,sm_90"))

    def test_memory_that_both_sides_reach_is_refused(self):
        if not Machine("cpu").is_built():
            self.skipTest("the test body was not built")
        done = self.job(PROGRAMS / "body.cpu", HARNESS_CASE=NEEDS_SHARED_MEMORY)
        self.assertIn("no memory that it shares with the host", messages(done)[0])

    def test_each_gpu_of_a_node_is_offered_once(self):
        def listed(*first):
            command = (LIGHTER, "devices", "--cluster", "--json")
            done = self.launch("-n", 1, *command, *first, ":", "-n", 3, *command, **self.gpus("sm_80,sm_90"))
            return [(device["rank"], device["arch"]) for device in json.loads(done.stdout)["devices"]]

        self.assertEqual(listed(), [(0, "sm_80"), (0, "sm_90"), (1, "x86-64"), (2, "x86-64"), (3, "x86-64")])
        self.assertEqual(listed("--devices=cpu"), [(1, "sm_80"), (2, "sm_90"), (3, "x86-64")])

    @plain_build_only
    def test_amd_gpus_without_a_uuid_are_told_apart_unless_they_are_one(self):
        if not (DRIVERS / "libhsa-runtime64.so.1").exists():
            self.skipTest("the stand-in for AMD's runtime was not built")
        first, second = "gfx90a:nameless,gfx90a:hidden", "gfx90a:hidden,gfx90a:nameless"
        ranks = [word for gpus, host in (("", "a"), (first, "a"), (second, "a"), (second, "a"), (first, "b"))
                 for word in (":", "-n", 1, *WATCH, f"STAND_IN_HSA={gpus}", f"WATCH_HOST={host}", LIGHTER,
                              "devices", "--cluster", "--json", "--devices=hsa")]
        done = self.launch(*ranks[1:], LD_LIBRARY_PATH=str(DRIVERS))
        self.assertEqual([(device["rank"], device["uid"]) for device in json.loads(done.stdout)["devices"]],
                         [(1, "GPU-XX-0000:01:00.0"), (2, "GPU-XX-0000:02:00.0"), (4, "GPU-XX-0000:01:00.0-rank4")])

    def test_crays_gpu_library_is_not_asked_for(self):
        done = self.job("sh", "-c", "echo $MPICH_GPU_SUPPORT_ENABLED", ranks=2, MPICH_GPU_SUPPORT_ENABLED="1")
        self.assertEqual((done.returncode, done.stdout), (0, "0\n"), done.stderr)

    def test_relative_paths_fail_on_a_worker_that_lacks_the_folder(self):
        done = self.case("relative_paths_fail_where_the_folder_is_missing", ranks=2, MEETING=str(self.scratch()))
        self.assertEqual(done.stdout, "3 0 3 ", done.stderr)
        self.assertEqual((done.returncode, len(messages(done))), (0, 1), done.stderr)
        self.assertRegex(messages(done)[0], "warning: .*relative paths")

    def test_a_mixed_job_runs_and_copies_between_all_its_devices(self):
        program = PROGRAMS / "machine.fat"
        if not program.exists():
            self.skipTest("the program for several kinds of device was not built")
        nodes = [("hsa", "gfx942"), ("cpu", ""), ("gpu", "gfx942,gfx942,gfx90a")]
        ranks = [word for kinds, amd in nodes for word in
                 (":", "-n", 1, "-env", "STAND_IN_HSA", amd or "gfx942", LIGHTER, "run", "--cluster", "--devices", kinds, "--", program)]
        done = self.launch(*ranks[1:], LD_LIBRARY_PATH=str(DRIVERS), STAND_IN_CUDA="sm_80,sm_80",
                           STAND_IN_CODE=str(program), LAST_DEVICE_FIRST="1")
        self.assert_result(done, 0, "copies\n" * (6 if Machine("cuda").is_built() else 4))

    @plain_build_only
    def test_a_construct_is_one_request_and_copies_bypass_rank_0(self):
        done = self.job("env", f"LD_PRELOAD={BUILD / 'tests/cluster/libmpi_spy.so'}", CASES_PROGRAM, HARNESS_CASE="traffic")
        self.assert_result(done, 0, "transient 1 0\nenter 1 0\nstrided 1 0\nresident 1 0\nexit 1 0\nnowait 1 1\nacross 2 0\n")

    @plain_build_only
    def test_a_payload_passes_2_gib(self):
        if os.sysconf("SC_AVPHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") < 6 << 30:
            self.skipTest("it needs 6 GiB of free memory")
        self.assert_result(self.case("a_payload_passes_2_gib", ranks=2), 0, "")

    def test_waiting_sleeps_and_is_no_loss(self):
        self.assert_result(self.case("waiting_uses_little_of_a_core", ranks=2), 0, "")
        self.assert_result(self.case("silence_is_no_loss", ranks=2, LIGHTER_CLUSTER_TIMEOUT="1"), 0, "")

    def test_the_job_lasts_as_long_as_the_programs_threads(self):
        done = self.case("a_thread_that_starts_beside_mpi_is_the_programs")
        self.assertEqual((done.returncode, sorted(done.stdout.split())), (0, ["outlived", "ran"]), done.stderr)

    def test_workers_check_addresses(self):
        done = self.case("copies_beyond_the_devices_memory_are_refused")
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertRegex(messages(done)[0], rf"warning: .*rank 1 on {HOST}: 8 bytes at 0x1000 are not all memory of")

    def test_a_child_of_fork_is_refused(self):
        done = self.case("a_child_of_fork_is_refused_and_leaves_the_job_alone")
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertRegex(done.stderr, rf"\Alighter: error: {line_of('forked')}: device 0: the child of a fork[^\n]*\n\Z")

    def test_only_one_process_of_a_script_gets_the_workers(self):
        done = self.job("sh", "-c", '"$0" && "$0"', CASES_PROGRAM, HARNESS_CASE="each_device_is_another_process")
        self.assertEqual(done.stdout, "2 devices\n")
        self.assert_says(done, "another process has used this job's workers")

    def test_another_version_is_refused(self):
        folder = self.installed()
        version = lighter("--version").stdout.split()[1].encode()
        for part in (folder / "bin/lighter", *(folder / "lib/lighter").glob("lighter-*")):
            part.write_bytes(part.read_bytes().replace(b"(protocol ", b"(Protocol "))
        command = ("run", "--cluster", "--", CASES_PROGRAM)
        done = self.launch("-n", 2, LIGHTER, *command, ":", "-n", 1, folder / "bin/lighter", *command,
                           HARNESS_CASE="ends_with_42")
        self.assert_says(done, rf"rank 2 on {HOST}: it runs Lighter {version.decode()} \(Protocol .*but rank 0 runs")

    def test_profile_works(self):
        report = self.scratch() / "profile.json"
        done = self.launch("-n", 3, LIGHTER, "profile", "--cluster", "--json", report, "--", CASES_PROGRAM,
                           HARNESS_CASE="payloads_of_every_size_arrive")
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertRegex(done.stderr, r"kernels .* 17 launches on 2 devices")
        self.assertEqual([path.name for path in report.parent.iterdir()], [report.name])

    @plain_build_only
    def test_a_cut_link_ends_the_job(self):
        names = [f"lighter-{os.getpid()}-{rank}" for rank in (0, 1, 2, "switch")]
        if not shutil.which("ip") or run("ip", "netns", "add", names[0]).returncode:
            self.skipTest("network namespaces are not allowed here, or iproute2 is missing")
        for name in names:
            self.addCleanup(run, "ip", "netns", "delete", name)
        steps = [f"netns add {name}" for name in names[1:]] + [f"-n {names[3]} link add net type bridge"]
        for rank in range(3):
            steps += [f"-n {names[3]} link add to{rank} type veth peer name net netns {names[rank]}",
                      f"-n {names[3]} link set to{rank} master net up",
                      f"-n {names[rank]} address add 10.77.0.{rank + 1}/24 dev net"]
        for step in steps + [f"-n {name} link set {link} up" for name in names for link in ("lo", "net")]:
            if (done := run("ip", *step.split())).returncode:
                self.skipTest(f"'ip {step}' is not allowed here: {done.stderr}")
        ranks = [word for name in names[:3] for word in
                 (":", "-n", "1", "ip", "netns", "exec", name, LIGHTER, "run", "--cluster", "--", CASES_PROGRAM)]
        over_tcp = {"MPIR_CVAR_NOLOCAL": "1", "UCX_TLS": "tcp,self", "UCX_NET_DEVICES": "net",
                    "LIGHTER_CLUSTER_TIMEOUT": "2", "HARNESS_CASE": "goes_on_until_a_link_is_cut"}
        with subprocess.Popen(["timeout", "60", "mpirun.mpich", *ranks[1:]], env={**ENVIRONMENT, **over_tcp}, text=True,
                              stdin=ENDLESS_STDIN, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as job:
            first = job.stdout.readline()
            run("ip", "-n", names[3], "link", "set", "to2", "down")
            done = subprocess.CompletedProcess(ranks, None, *job.communicate())
        self.assertEqual(first, "working\n", done.stderr)
        done.returncode = job.returncode
        self.assert_says(done, rf"error: {line_of('cut')}: device 1: rank 2 on {HOST}: the worker is lost")


class WithoutMpi(Case):
    def alone(self, *words, **settings):
        return lighter(*words, "--", CASES_PROGRAM, env={**ENVIRONMENT, "HARNESS_CASE": "ends_with_42", **settings})

    def test_alone_it_warns_and_runs_on_its_own_devices(self):
        done = self.alone("run", "--cluster")
        self.assertEqual(done.returncode, 42)
        self.assertRegex(done.stderr, r"\Alighter: warning: --cluster has no effect[^\n]*\n\Z")

    def test_what_cannot_go_with_it_is_refused(self):
        self.assert_refused(self.alone("run", "--cluster", "--bind"), "choose one")
        self.assert_refused(self.alone("check", "--cluster"), "cannot go with check", 2)
        self.assert_refused(self.alone("run", "--mpi=lam"), "not openmpi, mpich or auto", 2)
        self.assert_refused(run(CASES_PROGRAM, env={**ENVIRONMENT, "HARNESS_CASE": "ends_with_42", "LIGHTER_CLUSTER": "on",
                                                    "LD_LIBRARY_PATH": str(BUILD / "lib/lighter")}), "needs the command")


if __name__ == "__main__":
    unittest.main()
