/* The Secure aliases of SSRAM1, and of SSRAM2 and SSRAM3. */
MEMORY {
  FLASH (rx) : ORIGIN = 0x10000000, LENGTH = 4M
  RAM (rw) : ORIGIN = 0x38000000, LENGTH = 4M
}
kr_stack_size = 16K;
kr_null_guard = 0;
