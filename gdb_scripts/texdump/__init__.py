"""See what a CUDA texture holds, from gdb or cuda-gdb."""
