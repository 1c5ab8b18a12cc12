/* Both are RAM. board.c makes the first read-only. */
MEMORY {
  FLASH (rx) : ORIGIN = 0x80000000, LENGTH = 4M
  RAM (rw) : ORIGIN = 0x80400000, LENGTH = 16M
}
kr_stack_size = 16K;
kr_null_guard = 0;
