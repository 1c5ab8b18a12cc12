/* Follows a board's memory.ld, which gives the regions FLASH and RAM, kr_stack_size, and
   kr_null_guard: how much of FLASH's start holds only vectors, so that it can be made to trap. */
ENTRY(kr_reset_handler)

SECTIONS {
  .vectors : { KEEP(*(.vectors)) KEEP(*(.vectors.board)) } > FLASH
  .text MAX(., ORIGIN(FLASH) + kr_null_guard) : {
    kr_text_start = .;
    *(.text .text.*)
    *(.rodata .rodata.* .srodata .srodata.*)
  } > FLASH
  .note.gnu.build-id : ALIGN(4) {
    kr_note_start = .;
    KEEP(*(.note.gnu.build-id))
    kr_note_end = .;
  } > FLASH
  .init_array : ALIGN(4) {
    kr_init_start = .;
    KEEP(*(SORT(.init_array.*)))
    KEEP(*(.init_array))
    kr_init_end = .;
  } > FLASH
  /DISCARD/ : { *(.fini_array*) }
  .eh_frame : { *(.eh_frame_hdr .eh_frame .gcc_except_table*) } > FLASH
  .ARM.extab : { *(.ARM.extab*) } > FLASH
  .ARM.exidx : {
    __exidx_start = .;
    *(.ARM.exidx*)
    __exidx_end = .;
  } > FLASH

  /* The stack is lowest, so that an overflow leaves RAM and traps instead of spoiling data. */
  .stack (NOLOAD) : ALIGN(16) {
    kr_stack_limit = .;
    . += kr_stack_size;
    . = ALIGN(16);
    kr_stack_top = .;
    /* Where there is a data cache, the RTT link fills an aligned region that the MPU keeps out. */
    . = ALIGN(DEFINED(kr_uncached_size) ? MAX(kr_uncached_size, 16) : 16);
    kr_uncached_start = .;
    *(.bss.kr_uncached)
    . = ALIGN(DEFINED(kr_uncached_size) ? MAX(kr_uncached_size, 16) : 16);
    kr_uncached_end = .;
    /* With a twin, one byte for each 8 of the stack. */
    kr_shadow = .;
    . += DEFINED(kr_has_twin) ? (kr_stack_size + 16) / 8 : 0;
  } > RAM
  .data : ALIGN(8) {
    kr_data_start = .;
    /* lld would put an empty .data in RAM, and objcopy would pad a binary all the way there. */
    LONG(0)
    *(.data .data.* .sdata .sdata.*)
    . = ALIGN(8);
    kr_data_end = .;
  } > RAM AT > FLASH
  kr_data_image = LOADADDR(.data);
  kr_image_end = LOADADDR(.data) + SIZEOF(.data);
  .bss (NOLOAD) : ALIGN(8) {
    kr_bss_start = .;
    *(.bss .bss.* .sbss .sbss.* COMMON)
    . = ALIGN(16);
    kr_bss_end = .;
  } > RAM AT > RAM

  kr_free_start = kr_bss_end;
  kr_free_end = ORIGIN(RAM) + LENGTH(RAM);
  ASSERT(kr_free_start + 2048 <= kr_free_end, "region `RAM' overflowed: no room for cases")
}
