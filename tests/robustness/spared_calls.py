"""The functions that Lighter imports and the injector does not fail, by the reason why."""

SPARED = {
    "belongs to libomp, MPI, the compiler or a sanitizer": r"""
        __kmpc_\w+ kmp_\w+ omp_\w+ ompt_\w+ MPI_\w+ ompi_\w+ _ITM_\w+ _Unwind_\w+ __[lt]san_\w+ __sanitizer_\w+
        __gmon_start__
        __libc_start_main __stack_chk_fail __tls_get_addr __assert_fail __cxa_finalize __pthread_\w+ __sigsetjmp
        __\w+[dst][if][23]""",
    "is a service of one part of Lighter to another": r"""
        __lighter_lt_\w+""",
    "reads a program's debugging information, without which messages only lack names": r"""
        dwarf_\w+ g?elf_\w+ getline __getdelim""",
    "is a variable": r"""
        _*environ stdin stdout stderr _IO_list_all __progname\w* program_invocation_\w+""",
    "only computes, or looks something up": r"""
        w?mem(?!fd_)\w+ str(?!n?dup)\w+ stp\w+ bcmp v?snprintf sscanf basename dirname fnmatch qsort bsearch tfind __ctype_\w+ __errno_location
        __sched_cpucount __libc_current_sigrt\w+ sig\w+set \w*getenv getauxval getpagesize get(e?uid|p?pid|tid|rlimit)
        pthread_(self|equal|getspecific|getcpuclockid) isatty
        sysconf clock_gettime dl_iterate_phdr _dl_find_object dl(addr1?|error|info|v?sym) backtrace msync
        mincore fileno access""",
    "cannot fail with sound arguments": r"""
        pthread_(attr_(init|getstack|setdetachstate|setstacksize)|mutex\w+|cond_\w+|once|sigmask|join|detach) sem_\w+
        posix_spawn(_file_actions_init|attr_\w+) pthread_kill tgkill _IO_list_(un)?lock
        sigaction signal sigprocmask raise kill alarm \w+context uselocale
        fstat readdir siglongjmp setvbuf __fpending __fpurge f\w*lockfile""",
    "waits, and its callers look again": r"""
        (clock_)?nanosleep usleep pause sched_yield sigtimedwait waitpid""",
    "gives something back, or ends the process": r"""
        \w+_destroy freelocale closedir tdelete unlink abort _Exit exit quick_exit""",
    "is called only under perf or Valgrind, and test_tools.py makes it fail": r"""
        mkdir mkostemps""",
    "is called only for a recording, whose failed write test_record.py tries, or only by the replayer": r"""
        pwrite mkdtemp fmemopen mallopt printf putenv""",
    "is called only for the constructors of a library that kernels call, which get the result": r"""
        ioctl lseek openat""",
    "is called only for bitcode, which the tour has none of": r"""
        __clone fdopendir flock futimens renameat unlinkat dup2 getopt_long glob globfree posix_spawnp sendfile""",
    "is linked in, but only the command calls it": r"""
        bind getsockname recv""",
    "fails only where the C library itself stops, or before the program starts": r"""
        __cxa_thread_atexit_impl __register_atfork""",
    "writes to a stream whose fclose is failed, or acts for a GPU's kernel, which gets the result": r"""
        v?fprintf fput[cs] putc fwrite fread fgets ungetc fflush\w* fseek ftell feof ferror clearerr
        remove rename system""",
}
