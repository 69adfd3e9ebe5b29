// A library with a device variable and no kernel.
double weights[3] = {0.25, 0.5, 0.25};
#pragma omp declare target(weights)
