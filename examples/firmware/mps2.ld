/* The board has 4 MiB of each kind of memory. The linker is given smaller sizes, with --defsym, to stand for a real
   part: flash_bytes, ram_bytes and stack_bytes. The buffer has buffer_bytes, or else all the RAM that is left. */

MEMORY {
  flash (rx) : ORIGIN = 0x00000000, LENGTH = flash_bytes
  /* The stack comes first, so that it faults when it overflows, and overwrites nothing. */
  stack (rw) : ORIGIN = 0x20000000, LENGTH = stack_bytes
  ram (rw)   : ORIGIN = 0x20000000 + stack_bytes, LENGTH = ram_bytes - stack_bytes
}

SECTIONS {
  .text : {
    KEEP(*(.vectors))
    *(.text* .rodata*)
    *(.data..Lsrc_loc*)  /* GCC would put each std::source_location in RAM, though nothing writes it. */
    . = ALIGN(4);
    constructors_start = .;
    KEEP(*(SORT(.init_array.*) .init_array))
    constructors_end = .;
  } > flash
  .ARM.exidx : { *(.ARM.exidx*) } > flash

  stack_start = ORIGIN(stack);
  stack_end = ORIGIN(stack) + LENGTH(stack);

  .data : { data_start = .; *(.data*) . = ALIGN(4); data_end = .; } > ram AT > flash
  data_in_flash = LOADADDR(.data);
  .bss (NOLOAD) : { bss_start = .; *(.bss* COMMON) . = ALIGN(4); bss_end = .; } > ram

  end = bss_end;  /* Where `_sbrk` would start, so that a program with a heap links, and can be told so. */
  buffer_start = bss_end;
  buffer_end = DEFINED(buffer_bytes) ? buffer_start + buffer_bytes : ORIGIN(ram) + LENGTH(ram);
}

ASSERT(buffer_end <= ORIGIN(ram) + LENGTH(ram), "The buffer does not fit in RAM.")
