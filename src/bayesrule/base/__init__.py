"""What every other package stands on: errors, limits, names, files, threads and kernels."""
