// The kernel that tools/gpu-kit/floor.c has in PTX, which has no bitcode for the simulator.
#ifdef __NVPTX__
__attribute__((nvptx_kernel)) void floor_kernel(long *array) {
  array[__nvvm_read_ptx_sreg_tid_x()]++;
}
#endif
