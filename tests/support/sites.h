/*
 * PTX for kernels that can be observed on the stand-in (standin/body.h). Each SITE_ is one
 * instruction, whose operands do not matter there. SITE_LINE gives those after it a line in the
 * file that PTX_FILE names.
 *
 *     PTX_HEAD PTX_FILE("blur.cu") KERNEL_WITH_SITES("blur", PARAMETERS_2,
 *                                                    SITE_LINE(41) SITE_FETCH_2D SITE_STORE)
 */
#ifndef SITES_H
#define SITES_H

#define PTX_FILE(name) ".file 1 \"" name "\"\n"
#define SITE_LINE(line) ".loc 1 " #line " 1\n"

#define PARAMETERS_1 ".param .u64 a"
#define PARAMETERS_2 PARAMETERS_1 ", .param .u64 b"
#define PARAMETERS_3 PARAMETERS_2 ", .param .u64 c"

/* %rd1 is a handle or an address. %f1-%f4 and %r1-%r4 take results, and the higher ones are inputs.
 */
#define KERNEL_WITH_SITES(name, parameters, sites)                                                 \
    ".visible .entry " name "(" parameters ")\n{\n"                                                \
    ".reg .b64 %rd<4>;\n.reg .f32 %f<12>;\n.reg .b32 %r<12>;\n"                                    \
    "ld.param.u64 %rd1, [a];\n" sites "ret;\n}\n"

/* These fetch floats, of which only the first channel is used. */
#define SITE_FETCH(geometry, operands)                                                             \
    "tex." geometry " {%f1, %f2, %f3, %f4}, " operands ";\nmov.f32 %f11, %f1;\n"
#define SITE_FETCH_2D SITE_FETCH("2d.v4.f32.f32", "[%rd1, {%f5, %f6}]")
#define SITE_FETCH_LAYERED SITE_FETCH("a2d.v4.f32.f32", "[%rd1, {%r5, %f5, %f6, %f6}]")
#define SITE_FETCH_LEVEL SITE_FETCH("level.2d.v4.f32.f32", "[%rd1, {%f5, %f6}], %f7")

/* These move four bytes. */
#define SITE_SURFACE_READ "suld.b.2d.b32.trap {%r1}, [%rd1, {%r5, %r6}];\n"
#define SITE_SURFACE_WRITE "sust.b.2d.b32.trap [%rd1, {%r5, %r6}], {%r7};\n"
#define SITE_SURFACE_WRITE_LAYERED "sust.b.a2d.b32.trap [%rd1, {%r8, %r5, %r6, %r6}], {%r7};\n"
#define SITE_LOAD "ld.global.f32 %f1, [%rd1];\n"
#define SITE_VOLATILE_LOAD "ld.volatile.global.u32 %r1, [%rd1];\n"
#define SITE_STORE "st.global.f32 [%rd1], %f5;\n"

#endif
