// For strays.c. Only the first routine has a size, since assembly is often written without.
  .text
#ifdef __riscv
  .globl read_after, write_after, change_core_register
  .type read_after, @function
read_after:
  add a0, a0, a1
  lbu a0, 1(a0)  // riscv read
  ret
  .size read_after, . - read_after
write_after:
  add a0, a0, a1
  sh zero, 2(a0)  // riscv write
  ret
change_core_register:
  li s11, 0
  ret
#else
  .syntax unified
  .thumb
  .macro routine name
  .globl \name
  .thumb_func
\name:
  .endm
routine read_after
  adds r0, r1
  ldrb r0, [r0, #1]  // arm read
  bx lr
  .size read_after, . - read_after
routine write_after
  adds r0, r1
  strh r1, [r0, #2]  // arm write
  bx lr
routine change_core_register
  mov r11, r0
  bx lr
#ifdef __ARM_FP
routine change_float_register
  vmov s19, r0
  bx lr
routine change_float_mode
  vmrs r0, fpscr
  orr r0, #1 << 24
  vmsr fpscr, r0
  bx lr
#endif
#ifdef __ARM_FEATURE_MVE
routine vector_load
  vctp.8 r1
  vpst
  vldrbt.u8 q0, [r0]  // vector
  bx lr
#endif
#endif
