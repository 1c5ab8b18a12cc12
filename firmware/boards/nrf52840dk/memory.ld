MEMORY {
  FLASH (rx) : ORIGIN = 0x00000000, LENGTH = 1M
  RAM (rw) : ORIGIN = 0x20000000, LENGTH = 256K
}
kr_stack_size = 8K;
kr_null_guard = 4K;
