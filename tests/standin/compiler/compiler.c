/* This stands in for the driver's PTX compiler, and only says which release it is of. */
__attribute__((visibility("default"))) const char standin_compiler_release[] = RELEASE;
