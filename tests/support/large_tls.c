/* A library whose thread-local data must be placed when the program starts, as an allocator's is.
 */
_Thread_local char large_tls[64 << 10] __attribute__((tls_model("initial-exec")));

__attribute__((constructor)) static void touch(void)
{
    large_tls[sizeof large_tls - 1] = 1;
}
