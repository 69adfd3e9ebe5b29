# What a program leaves in files and on its streams, whichever process runs its kernels.
if(NOT LIGHTER_SANITIZE)
  add_python_test(effects)
endif()
