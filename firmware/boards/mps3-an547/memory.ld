/* The vectors must be in the ITCM at 0, whose 512 kB are too few for a library with every
   operator. So the code is in the 2 MB of SRAM at 16 MB. */
MEMORY {
  FLASH (rx) : ORIGIN = 0x00000000, LENGTH = 18M
  RAM (rw) : ORIGIN = 0x21000000, LENGTH = 4M
}
kr_stack_size = 16K;
kr_null_guard = 16M;
