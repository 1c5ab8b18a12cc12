MEMORY {
  FLASH (rx) : ORIGIN = 0x08000000, LENGTH = 512K
  RAM (rw) : ORIGIN = 0x20000000, LENGTH = 128K
}
kr_stack_size = 8K;
kr_null_guard = 0;
