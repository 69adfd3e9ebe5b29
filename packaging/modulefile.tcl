#%Module1.0
# It leaves LD_LIBRARY_PATH alone, which would put every offloading program on Lighter.

module-whatis "Lighter: an OpenMP offload runtime with a mapping checker and a profiler"
conflict lighter

proc ModulesHelp {} {
  puts stderr "Run a program on Lighter with 'lighter run -- PROGRAM'; see 'man lighter'."
  puts stderr "Loading this module does not change the runtime of any other program."
}

# Tcl follows links in all but a path's last part, and a site may link to this file.
set root [file normalize $ModulesCurrentModulefile/../../../..]

# These are searched already, and moving them to the front would hide other modules' programs.
if {$root ni {/usr /usr/local}} {
  prepend-path PATH $root/bin
  prepend-path CMAKE_PREFIX_PATH $root
  prepend-path PKG_CONFIG_PATH $root/lib/pkgconfig
  # Without MANPATH, man looks beside PATH; setting it would hide the system's pages.
  if {[info exists env(MANPATH)]} {
    prepend-path MANPATH $root/share/man
  }
  # For the completion. The variable's default holds only while it is unset.
  if {![info exists env(XDG_DATA_DIRS)]} {
    append-path XDG_DATA_DIRS /usr/local/share:/usr/share
  }
  prepend-path XDG_DATA_DIRS $root/share
}
